"""The files are replaced under sessions that go on running a release's library."""

from contextlib import ExitStack
from pathlib import Path

import pytest

from harness import manual
from harness.ledger import Ledger

UPDATE = manual.named("docs/operations.md", "upgrade")
WORK = {
    "twitter": "INSERT INTO t SELECT FROM generate_series(1, 300) RETURNING id",
    "sonyflake": "SELECT snowflake_nextvals(20, 'sonyflake')",
    "logical": "SELECT snowflake_nextval_for(2000, 'instagram') FROM generate_series(1, 300)",
    # As a number, which sorts as the UUID does.
    "uuid": """SELECT ('x' || left(hex, 12))::bit(48)::bigint * 1e20 + ('x' || substr(hex, 13, 12))::bit(48)::bigint
        FROM replace(uuid_v7()::text, '-', '') AS hex""",
}


def runs_replaced_library(pid):
    return "snowflake_id.so (deleted)" in Path(f"/proc/{pid}/maps").read_text()


@pytest.mark.parametrize("leased", [False, True])
def test_old_and_new_sessions_issue_side_by_side(new_server, new_etcd, released, leased):
    lease = {"etcd_endpoints": new_etcd().endpoints, "lease_ttl": "3s", "shard_id": None} if leased else {}
    server = new_server(installed=released, clock=0, logical_shards="2000", **lease)
    old, ledgers = server.connect(), {name: Ledger() for name in WORK}
    old.run("CREATE TABLE t (id bigint PRIMARY KEY DEFAULT snowflake_nextval()); INSERT INTO t DEFAULT VALUES")

    def more_calls():
        for ledger in ledgers.values():
            ledger.await_calls(60)

    with ExitStack() as writers:
        for name, ledger in ledgers.items():
            writers.enter_context(ledger.writers(server, 1, WORK[name]))
        released.install()
        for name, ledger in ledgers.items():
            writers.enter_context(ledger.writers(server, 1, WORK[name]))
        new = server.connect()
        new.next_id()
        assert runs_replaced_library(old.pid) and not runs_replaced_library(new.pid)
        more_calls()

        assert "Reconnect" in old.fails("55000", UPDATE).message_hint
        new.run(UPDATE)
        server.set_clock(-5)
        more_calls()
        if leased:
            # Its successor runs the new library, and takes the lease over from the old one.
            worker = "SELECT pid FROM pg_stat_activity WHERE backend_type LIKE 'snowflake_id%'"
            assert runs_replaced_library(new.value(worker))
            new.run(manual.named("docs/operations.md", "restart-worker"))
            more_calls()
            assert not runs_replaced_library(new.value(worker))
        assert "critical" not in new.column("SELECT status FROM snowflake_health()")
        for session in (old, new):
            assert session.status("clock_regressions") == 1
            assert {old.pid, new.pid} <= set(session.column("SELECT pid FROM snowflake_backends"))
        assert old.row("SELECT shard_id, shard_source FROM snowflake_status") == (
            (0, "lease") if leased else (1, "setting")
        )

    server.set_clock(-3600)
    server.restart("fast" if leased else "immediate")
    ledgers["twitter"].record(server.connect(), WORK["twitter"])
    for ledger in ledgers.values():
        assert ledger.errors == []
        ledger.check()


def test_an_old_session_obeys_a_fence_that_a_new_one_inherited(new_server, released):
    server = new_server(installed=released)
    server.new_database("other")
    old = server.connect("other")
    old.run("SELECT uuid_v7()")
    released.install()
    new = server.connect("other")
    stored = new.value("SELECT setval('snowflake_fence', (extract(epoch FROM now()) * 1000)::bigint + 60000)")
    ids = [session.next_id() for session in (new, old, new, old)]
    assert ids == sorted(set(ids)) and new.value("SELECT snowflake_time($1)", ids[0]).timestamp() * 1000 >= stored - 0.1


def test_a_preloaded_library_runs_on_until_a_restart(new_server, released):
    server = new_server(installed=released, config={"shared_preload_libraries": "snowflake_id"})
    ledger = Ledger()
    ledger.issue(server.connect())
    released.install()
    session = server.connect()
    assert "restart the server" in session.fails("55000", UPDATE).message_hint
    ledger.issue(session)
    server.restart()
    session = server.connect()
    session.run(UPDATE)
    ledger.issue(session)
    ledger.check()


@pytest.mark.parametrize("version", ["0.1.0", "0.2.0"])
def test_a_map_comes_in_beside_old_sessions(new_server, released):
    server, ledger = new_server(installed=released, config={"cluster_name": "a"}), Ledger()
    old = server.connect()
    old.run("CREATE TABLE t (id bigint PRIMARY KEY DEFAULT snowflake_nextval()); INSERT INTO t DEFAULT VALUES")
    released.install()
    new = server.connect()
    new.run(UPDATE)
    server.set(shard_map="a=1, b=2")
    for session in (old, new) * 50:
        ledger.record(session, WORK["twitter"])
    ledger.check()
    assert new.status("shard_source") == "map" and "shared_shard" not in new.findings()
    server.set(shard_id=None)
    old.fails("55000", WORK["twitter"])
    assert new.value("SELECT snowflake_shard(snowflake_nextval())") == 1
