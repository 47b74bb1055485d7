"""Copies of a server under snowflake_id.shard_map, and the recipes of docs/sharding.md."""

import os

import pytest

from harness import manual
from harness.installation import Installation
from harness.ledger import Ledger
from harness.system import as_server_user, eventually, run

TABLE = "CREATE TABLE t (id bigint PRIMARY KEY DEFAULT snowflake_nextval())"
INSERT = "INSERT INTO t SELECT FROM generate_series(1, 20) RETURNING id"
NEXT = "SELECT snowflake_nextval()"
LOGICAL = {"wal_level": "logical"}


def recipe(server, name, variables=""):
    page = "docs/high-availability.md" if name == "check" else "docs/sharding.md"
    return manual.run_sql(server, variables + manual.named(page, name))


@pytest.fixture
def on_host(new_server):
    """Makes a server that has this host name: a copy of `origin`, or else one with the manual's map."""

    def make(host, origin=None, standby=False, **options):
        server = new_server(shard_id=None, start=False, **options).with_host_name(host)
        if origin:
            return server.copy_from(origin, standby).start()
        server.start().psql(f"CREATE EXTENSION snowflake_id; {TABLE}")
        assert recipe(server, "map").endswith("|map")
        return server

    return make


def write_to_all(servers, ledger=None):
    ledger = ledger or Ledger()
    first, second = servers
    with ledger.writers(first, 2, INSERT), ledger.writers(second, 2, INSERT):
        ledger.await_calls(200)
    assert ledger.errors == []
    ledger.check_unique()
    return ledger


def test_a_promoted_standby_with_a_slow_clock_beside_its_old_primary(on_host):
    primary = on_host("db1.example.com")
    standby = on_host("DB2", primary, standby=True, clock=-600)
    assert recipe(standby, "check").splitlines()[0] == "ok|shard 2, from the map"
    replayed = primary.connect().column(INSERT)
    standby.catch_up_with(primary)
    standby.psql("SELECT pg_promote()")
    assert standby.ask(NEXT) > max(replayed)
    write_to_all([primary, standby])
    assert standby.ask("SELECT array_agg(DISTINCT snowflake_shard(id)) FROM t") == [1, 2]
    assert "critical" not in recipe(standby, "check")


def test_a_restored_backup_refuses_without_an_entry(on_host):
    copy = on_host("staging", on_host("db1"), config={"cluster_name": "shop"}, logical_shards="7")
    session = copy.connect()
    for call in (INSERT, "SELECT snowflake_nextval_for(7)", "SELECT snowflake_backfill('2020-01-01', 9)"):
        hint = session.fails("55000", call).message_hint
        assert f'"staging:{copy.port}", then "staging", then "shop"' in hint
    assert session.findings()["shard"] == ("critical", "this server is not in snowflake_id.shard_map", hint)
    assert session.row("SELECT shard_id, shard_source FROM snowflake_status") == (None, "map")


@pytest.mark.parametrize("source", ["shard_id", "map", pytest.param("lease", marks=pytest.mark.full)])
def test_a_copy_for_staging_has_its_own_shard_on_any_host_and_takes_no_lease(new_server, new_etcd, source):
    etcd = new_etcd() if source == "lease" else None
    settings = etcd.settings if etcd else {"shard_map": "db1=1"} if source == "map" else {"shard_id": 1}
    options = {"shard_id": None, "logical_shards": "2000", "start": False} | settings
    origin = new_server(**options).with_host_name("db1").start()
    origin.psql(f"CREATE EXTENSION snowflake_id; {NEXT}")
    copy = new_server(**options).with_host_name("elsewhere").copy_from(origin)
    with (copy.data / "postgresql.auto.conf").open("a") as file:
        file.write(manual.named("docs/backups.md", "staging"))
    session = copy.start().connect()
    assert session.value("SELECT snowflake_shard(snowflake_nextval())") == 1000 and "shard" not in session.findings()
    assert not etcd or origin.ask("SELECT count(*) FROM snowflake_leases()") == 1


def test_the_check_finds_a_standby_that_has_no_shard(new_server):
    primary = new_server(shard_id=None)
    standby = new_server(shard_id=None, start=False).copy_from(primary, standby=True).start()
    primary.psql(f"SELECT snowflake_set_shard(37); {NEXT}")
    assert recipe(standby, "check").startswith("critical")
    standby.psql("SELECT snowflake_set_shard(37)")
    assert [line[:2] for line in recipe(standby, "check").splitlines()] == ["ok", "ok"]
    standby.psql("SELECT pg_promote()")
    assert standby.ask("SELECT snowflake_shard(snowflake_nextval())") == 37


@pytest.mark.full
def test_pg_createsubscriber_and_then_two_way_replication(on_host, scratch):
    options = {"installed": Installation.of_version(18, scratch), "config": LOGICAL}
    first = on_host("db1", **options)
    second = on_host("db2", first, standby=True, **options)
    second.stop()
    path = f"{second.installation.bin}:{os.environ['PATH']}"
    user = as_server_user(PATH=path, PGDATA=str(second.data), DB1=first.conninfo(), PGUSER="postgres")
    run(["sh", "-c", manual.named("docs/sharding.md", "create-subscriber")], **user | {"cwd": second.folder})
    recipe(second.start(), "two-way-publish")
    recipe(second, "two-way-origin")
    recipe(first, "two-way-subscribe", f"SELECT $${second.conninfo()}$$ AS other \\gset\n")
    rows = len(write_to_all([first, second]).ids())
    for server in (first, second):
        eventually(lambda server=server: server.ask("SELECT count(*) FROM t") == rows)
        assert "critical" not in recipe(server, "check") and "duplicate key" not in server.log()


def test_a_reload_changes_the_shard_of_open_sessions_and_repeats_nothing(new_server):
    server, ledger = new_server(shard_id=None, shard_map="a=1", config={"cluster_name": "a"}), Ledger()
    session = server.connect()
    session.run(TABLE)
    with ledger.writers(server, 2, INSERT):
        for shard in (2, 1, 513, 1):
            server.set(shard_map=f"b=9, A = {shard},")
            assert session.value("SELECT snowflake_shard(snowflake_nextval())") == shard
            ledger.await_calls(20)
    assert ledger.errors == [] and "shared_shard" not in session.findings()
    ledger.check_unique()


@pytest.mark.parametrize("preloaded", ["", "snowflake_id"])
def test_a_bad_map_in_the_file_stops_issuing_with_no_way_round(new_server, preloaded):
    server = new_server(shard_map="a=1", config={"cluster_name": "a", "shared_preload_libraries": preloaded})
    session = server.connect()
    session.run(f"{NEXT}; CREATE ROLE app LOGIN")
    for settings, named in [
        ({"shard_map": "a=1, b=1"}, '"a=1" and "b=1"'),
        ({"shard_map": "a=1, b"}, '"b" is not'),
        ({"shard_map": "a=2"}, "shard_id is 1, but"),
        ({"shard_map": "a=1, b=5", "logical_shards": "4-6"}, "shard 5 is both"),
        ({"shard_map": "a=1 b=2", "logical_shards": None}, '"a=1 b=2"'),
    ]:
        server.set(**settings)
        for caller in (session, server.connect(user="app")):
            assert named in caller.fails("55000", NEXT).message_primary
        assert named in session.findings()["shard"][1]
    server.restart()
    server.connect().fails("55000", NEXT)
    if not preloaded:
        server.connect(user="app", options="-c snowflake_id.shard_map=").fails("55000", NEXT)
        server.connect(user="app").fails("55000", f"SET snowflake_id.shard_map = 'a=1'; {NEXT}")


def test_alter_system_refuses_a_bad_map(db):
    refusal = db.fails("22023", "ALTER SYSTEM SET snowflake_id.shard_map = 'a=1, b=1'")
    assert "have the same shard" in refusal.message_detail


def test_no_shard_of_the_map_is_for_backfills_and_each_must_fit(new_server):
    session = new_server(shard_id=None, shard_map="a=40, b=2", config={"cluster_name": "a"}).connect()
    session.fails("22023", "SELECT snowflake_backfill('2020-01-01', 2)")
    assert session.value("SELECT snowflake_shard(snowflake_backfill('2020-01-01', 3))") == 3
    assert "shard_map" in session.fails("22003", "SELECT snowflake_nextval('js53')").message_hint


@pytest.mark.full
def test_with_leases_a_copy_of_the_same_name_is_refused(new_server, new_etcd):
    options = {"shard_id": None, "shard_map": "a=7", "etcd_endpoints": new_etcd().endpoints}
    origin, copy = (new_server(config={"cluster_name": "a"}, **options) for _ in range(2))
    assert origin.ask("SELECT snowflake_shard(snowflake_nextval())") == 7
    assert "held by" in copy.connect().fails("55000", NEXT).message_primary
    origin.set(shard_map="b=7")
    assert "not in" in origin.connect().fails("55000", NEXT).message_primary
    eventually(lambda: "shard" not in copy.connect().findings())


def test_a_cluster_name_that_would_let_copies_in_is_reported(new_server):
    server = new_server(shard_id=None, shard_map="db1=1", config={"cluster_name": "db1"}, start=False)
    session = server.with_host_name("db1").start().new_database("app")
    assert session.findings()["shard"][:1] == ("warning",)
    server.set(shard_map=f"db1:{server.port}=1")
    copy = new_server(shard_id=None, start=False, config=server.config).copy_from(server).with_host_name("staging")
    assert session.findings() == {}
    copy.start().connect("app").fails("55000", "SELECT snowflake_nextval()")


def test_a_reload_does_not_revive_a_session_that_hid_the_map(new_server):
    server = new_server(shard_id=None, shard_map="elsewhere=1")
    session = server.connect(options="-c snowflake_id.shard_map=")
    for _ in range(2):
        assert "has lost" in session.fails("55000", "SELECT snowflake_nextval()").message_primary
        server.reload()
