"""Nothing that a session sets lets it issue in a shard that the server has not leased."""

import json

import psycopg
import pytest

from harness.system import eventually

ISSUE = "SELECT snowflake_nextval()"
HELD = json.dumps(
    {"format": 1, "holder": "x", "host": "rival", "floor_ms": 0, "ceiling_ms": 2**42, "ttl_ms": 86400000, "beat": 1}
)


@pytest.mark.parametrize("user", ["postgres", "visitor"])
def test_emptying_the_endpoints_before_the_library_loads(new_member, store, user):
    store.put(5, HELD)
    server = new_member(shard_id=5)
    server.psql("CREATE ROLE visitor LOGIN")
    error = server.connect(user=user, options=f"-c snowflake_id.{store.setting}=").fails("55000", ISSUE)
    assert f"snowflake_id.{store.setting}" in error.message_primary

    session = server.connect(user=user)
    session.run(f"SET snowflake_id.{store.setting} = ''")
    assert "held by host rival" in session.fails("55000", ISSUE).message_primary


def test_invalid_endpoints_in_the_file_do_not_mean_no_store(new_server, store):
    server = new_server(
        config={"shared_preload_libraries": "snowflake_id"}, **{store.setting: "ftp://" + store.endpoints}
    )
    session = server.connect()
    assert f"snowflake_id.{store.setting}" in session.fails("55000", ISSUE).message_primary
    server.set(**store.settings)
    assert session.next_id() and store.record(1)["holder"]


@pytest.mark.parametrize("pinned", [None, 5])
def test_a_session_with_another_shard_is_refused(new_member, pinned):
    server = new_member(shard_id=pinned, lease_pool="5")
    server.psql(
        "CREATE ROLE visitor LOGIN; CREATE ROLE special LOGIN; ALTER ROLE special SET snowflake_id.shard_id = 7"
    )
    option = "-c snowflake_id.shard_id=7"
    session = server.connect()
    session.next_id()
    session.fails("55000", "SELECT snowflake_nextval_for(7)")
    session.run("SET snowflake_id.shard_id = 7")
    for refused in [
        session,
        server.connect(user="special"),
        server.connect(options=option),
        server.connect(user="visitor", options=option),
    ]:
        refused.fails("55000", ISSUE)
        refused.fails("55000", "SELECT snowflake_nextval_for(7)")


@pytest.mark.parametrize("settings", [{"lease_pool": "0-100"}, {"lease_pool": "0-9", "shard_id": 100}])
def test_a_pool_that_overlaps_the_logical_shards_is_refused(new_member, store, settings):
    server = new_member(logical_shards="100-199", **settings)
    session = server.connect()
    for call in [ISSUE, "SELECT snowflake_nextval_for(150)"]:
        assert "shard 100" in session.fails("55000", call).message_primary
    server.set(lease_pool="0-99", shard_id=None)
    assert session.row("SELECT snowflake_shard(snowflake_nextval()), snowflake_shard(snowflake_nextval_for(150))") == (
        0,
        150,
    )
    session.fails("22023", "SELECT snowflake_backfill('2020-01-01', 99)")


def test_a_statement_from_before_the_store_was_configured_obeys_the_worker(background, new_server, store):
    store.put(1, HELD)
    server = new_server()
    session = server.connect()
    running = background.submit(session.run, "SELECT snowflake_nextval(), pg_sleep(0.01) FROM generate_series(1, 3000)")
    eventually(lambda: server.ask("SELECT ids_issued FROM snowflake_status"))
    server.set(**store.settings)
    server.connect().fails("55000", ISSUE)
    assert isinstance(running.exception(), psycopg.errors.ObjectNotInPrerequisiteState)
