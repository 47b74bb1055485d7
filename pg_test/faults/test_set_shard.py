"""snowflake_set_shard() in the extension."""

import pytest

from harness.system import eventually

SHARD = "SELECT snowflake_shard(snowflake_nextval())"
STORED = "SELECT name, setting FROM pg_file_settings WHERE sourcefile LIKE '%auto.conf' AND name LIKE 'snowflake%'"


def test_the_next_statement_issues_and_so_does_the_next_run(new_server):
    server = new_server(shard_id=None)
    session, other = server.connect(), server.connect()
    assert "snowflake_set_shard(" in other.fails("55000", SHARD).message_hint
    for shard in (37, 0, 38):
        assert session.value(f"{SHARD} FROM (SELECT snowflake_set_shard($1) OFFSET 0) AS first", shard) == shard
        assert server.ask(SHARD) == shard
    assert eventually(lambda: other.value(SHARD) == 38) and session.notices == []
    server.restart("immediate")
    assert server.ask(SHARD) == 38


@pytest.mark.parametrize("source", [{"shard_id": 5}, {"shard_id": None, "shard_map": "here=5"}])
def test_the_shard_that_it_has_changes_no_configuration(new_server, source):
    session = new_server(config={"cluster_name": "here"}, **source).connect()
    session.run("SELECT snowflake_set_shard(5), snowflake_set_shard(5, false)")
    assert session.rows(STORED) == []
    session.run("SELECT snowflake_set_shard(5, keep_in_copies => true); SELECT snowflake_set_shard(5)")
    assert session.rows(STORED) == [("snowflake_id.keep_in_copies", "true")]


@pytest.mark.parametrize(
    ("settings", "named"),
    [({"shard_map": "here=5"}, "shard_map"), ({"lease_pool": "1-4", "etcd_endpoints": "http://127.0.0.1:1"}, "lease")],
)
def test_it_refuses_what_would_conflict(new_server, settings, named):
    server = new_server(shard_id=None, config={"cluster_name": "here", "max_worker_processes": 0}, **settings)
    session = server.connect()
    assert named in session.fails("55000", "SELECT snowflake_set_shard(6)").message_primary
    assert session.rows(STORED) == []


def test_it_refuses_where_another_setting_would_win(new_server):
    server = new_server()
    server.run("ALTER DATABASE postgres SET snowflake_id.shard_id = 9")
    session = server.connect()
    assert "a database" in session.fails("55000", "SELECT snowflake_set_shard(6)").message_primary
    assert session.rows(STORED) == []


def test_it_takes_the_right_to_set_the_parameter(new_server):
    server = new_server()
    server.run("CREATE ROLE operator LOGIN")
    admin, operator = server.connect(), server.connect(user="operator")
    for shard in (1, 2):
        assert "ALTER SYSTEM" in operator.fails("42501", "SELECT snowflake_set_shard($1)", shard).message_hint
    admin.run("LOAD 'snowflake_id'; GRANT ALTER SYSTEM ON PARAMETER snowflake_id.shard_id TO operator")
    operator.fails("42501", "SELECT snowflake_set_shard(3, true)")
    assert admin.rows(STORED) == []
    operator.run("SELECT snowflake_set_shard(2)")
    assert operator.value(SHARD) == 2
    for arguments in ("-1", "NULL", "2, NULL"):
        assert operator.fails("22023", f"SELECT snowflake_set_shard({arguments})").message_hint
    if server.installation.major >= 17:
        server.config["allow_alter_system"] = "off"
        server.reload()
        admin.fails("0A000", "SELECT snowflake_set_shard(4)")
        admin.run("SELECT snowflake_set_shard(2)")


def test_it_tells_of_standbys_and_works_on_one(new_server):
    primary = new_server(shard_id=None)
    standby = new_server(shard_id=None, start=False).copy_from(primary, standby=True).start()
    eventually(lambda: primary.ask("SELECT count(*) FROM pg_stat_replication"))
    session = primary.connect()
    session.run("SELECT snowflake_set_shard(3)")
    assert session.notices == ["WARNING: the standbys of this server, of which one is connected, need a shard too"]
    standby.psql("SELECT snowflake_set_shard(3); SELECT pg_promote()")
    assert standby.ask(SHARD) == 3
