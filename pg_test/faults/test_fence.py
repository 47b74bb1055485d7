"""What happens to the fence's own storage."""

import os
import signal
import time

import psycopg
import pytest

from harness.ledger import Ledger
from harness.system import eventually

HOUR = 3600


def check_after_a_crash(server, ledger):
    server.stop("immediate")
    server.set_clock(-HOUR)
    ledger.issue(server.start().connect())
    ledger.check()


def frozen_server(new_server, **options):
    """Steady time stands still, so a session never looks at the fence again of its own accord."""
    return new_server(clock=time.strftime("%Y-%m-%d %H:%M:%S", time.gmtime(time.time() + HOUR)), **options)


def test_drop_and_create_extension_while_other_sessions_live(new_server):
    server = frozen_server(new_server)
    admin, bystander, ledger = server.connect(), server.connect(), Ledger()
    ledger.issue(bystander)
    admin.run("DROP EXTENSION snowflake_id; CREATE EXTENSION snowflake_id")
    ledger.issue(bystander)
    check_after_a_crash(server, ledger)


@pytest.mark.parametrize("undo", ["ROLLBACK", "ROLLBACK TO before_alter"])
@pytest.mark.parametrize(
    "change", ["ALTER SEQUENCE snowflake_fence RESTART", "DROP EXTENSION snowflake_id; CREATE EXTENSION snowflake_id"]
)
def test_a_rolled_back_change_of_the_fence(new_server, change, undo):
    server = frozen_server(new_server)
    session, ledger = server.connect(), Ledger()
    session.run(f"BEGIN; SAVEPOINT before_alter; {change}")
    ledger.issue(session)
    session.run(undo)
    ledger.issue(session)
    check_after_a_crash(server, ledger)


def test_an_unlogged_fence_is_refused(db):
    db.next_id()
    db.run("ALTER SEQUENCE snowflake_fence SET UNLOGGED")
    db.fails("55000", "SELECT snowflake_nextval()")
    assert db.findings()["fence"][0] == "critical"
    db.run("ALTER SEQUENCE snowflake_fence SET LOGGED")
    assert db.next_id() > 0


def test_prepared_transactions_block_nobody_and_keep_their_ids(new_server):
    server = new_server(clock=0, config={"max_prepared_transactions": 2})
    session, ledger = server.connect(), Ledger()
    session.run("CREATE TABLE t (id bigint PRIMARY KEY DEFAULT snowflake_nextval())")
    for name, offset in [("kept", 10), ("dropped", 20)]:
        session.run("BEGIN")
        ledger.record(session, "INSERT INTO t DEFAULT VALUES RETURNING id")
        session.run(f"PREPARE TRANSACTION '{name}'")
        server.set_clock(offset)
        ledger.issue(server.connect())
    check_after_a_crash(server, ledger)
    server.psql("COMMIT PREPARED 'kept'; ROLLBACK PREPARED 'dropped'")
    assert server.ask("SELECT array_agg(id) FROM t") == ledger.calls[0].ids


def test_a_database_made_from_a_template_carries_the_fence(new_server):
    server = new_server(clock=0)
    origin, ledger = server.new_database("origin"), Ledger()
    ledger.issue(origin)
    origin.close()
    server.new_database("copy", "TEMPLATE origin")
    server.set_clock(-HOUR)
    server.restart()
    for database in ["copy", "origin", "copy"]:
        ledger.issue(server.connect(database))
    ledger.check()


@pytest.mark.parametrize("custom_format", [False, True])
def test_an_owner_who_is_no_superuser_dumps_and_restores(new_server, custom_format):
    old, new = new_server(), new_server(clock=-HOUR)
    for server in (old, new):
        server.psql("CREATE ROLE owner LOGIN; CREATE DATABASE app OWNER owner")
    session, ledger = old.connect("app", "owner"), Ledger("discord")
    session.run(
        "CREATE EXTENSION snowflake_id; CREATE TABLE t (id bigint PRIMARY KEY DEFAULT snowflake_nextval('discord'))"
    )
    insert = "INSERT INTO t SELECT FROM generate_series(1, 100) RETURNING id"
    ledger.record(session, insert)
    ledger.issue(session)
    if custom_format:
        old.dump("app", "-Fc", f"--file={old.folder}/dump", user="owner")
        new.installation.run("pg_restore", "--exit-on-error", "-d", new.conninfo("app", "owner"), old.folder / "dump")
    else:
        new.psql(old.dump("app", user="owner"), "app", "owner")
    ledger.record(new.connect("app", "owner"), insert)
    ledger.check()


def test_a_restored_fence_far_ahead_stops_only_its_database(new_server):
    wrong, server = new_server(clock=3650 * 24 * HOUR), new_server()
    wrong.connect().next_id()
    restored, other = server.new_database("restored"), server.connect()
    server.psql(wrong.dump("postgres"), "restored")
    error = restored.fails("55000", "SELECT snowflake_nextval()")
    is_truthful = "SELECT snowflake_time(snowflake_nextval()) <= clock_timestamp() + interval '500 ms'"
    assert other.value(is_truthful) and other.findings() == {}
    restored.follow(error.message_hint)
    assert restored.value(is_truthful) and "may now be issued a second time" in restored.notices[-1]


@pytest.mark.parametrize(
    "copy",
    [
        "SELECT setval('snowflake_fence', {} + 1, false)",
        "SELECT setval('snowflake_fence', {}, true)",
        "ALTER SEQUENCE snowflake_fence RESTART WITH {}",
        "SELECT nextval('snowflake_fence'), {}",
    ],
)
def test_what_sequence_copying_scripts_send_keeps_the_fence(new_server, copy):
    server = new_server(clock=0)
    session, ledger = server.connect(), Ledger()
    ledger.issue(session)
    session.run(copy.format(session.value("SELECT last_value FROM snowflake_fence")))
    assert session.status("fence_time") > session.value("SELECT snowflake_time($1)", ledger.ids()[-1])
    check_after_a_crash(server, ledger)


def test_a_fence_that_cannot_be_read_is_an_error(db):
    db.run("ALTER SEQUENCE snowflake_fence RENAME TO moved")
    for look_alike in ["", "CREATE TABLE snowflake_fence AS SELECT 0::bigint AS last_value"]:
        db.run(f"{look_alike};")
        for call in ["SELECT snowflake_nextval()", "TABLE snowflake_status", "SELECT snowflake_health()"]:
            assert "fence" in db.fails("55000", call).message_primary


def test_a_message_that_arrives_during_a_raise_hides_no_later_one(new_server, background):
    server = frozen_server(new_server)
    admin, bystander, ledger = server.connect(), server.connect(), Ledger()
    # setval looks into pg_sequence, and takes in the message about this GRANT once it may.
    admin.run("BEGIN; LOCK pg_sequence; GRANT USAGE ON snowflake_fence TO pg_monitor")
    first = background.submit(ledger.issue, bystander)
    eventually(lambda: admin.value("SELECT pg_blocking_pids($1) <> '{}'", bystander.pid))
    admin.run("COMMIT")
    first.result()
    admin.run("DROP EXTENSION snowflake_id; CREATE EXTENSION snowflake_id")
    ledger.issue(bystander)
    check_after_a_crash(server, ledger)


@pytest.mark.parametrize("layout", ["twitter", "sonyflake", '{"epoch_ms": 0, "time_bits": 33, "tick_ms": 1000}'])
def test_an_owner_who_keeps_raising_the_fence_holds_up_no_other_database(new_server, layout):
    server = new_server()
    server.new_database("noisy").close()
    bystander, ledger = server.connect(), Ledger(layout)
    ledger.issue(bystander, 1)
    raise_and_call = """SELECT snowflake_nextval() FROM (SELECT setval('snowflake_fence',
        (extract(epoch FROM clock_timestamp()) * 1000)::bigint + 990) OFFSET 0) s"""
    noisy = server.connect("noisy")
    with ledger.writers(server, 1, f"SELECT snowflake_nextval('{layout}')"):
        own_waits = "SELECT waits FROM snowflake_backends WHERE pid = pg_backend_pid()"
        eventually(lambda: noisy.value(raise_and_call) and noisy.value(own_waits) == 4)
        waits = dict(bystander.rows("SELECT pid, waits FROM snowflake_backends"))
    assert waits.pop(noisy.pid) == 4 and set(waits.values()) == {0}
    ledger.check()


SLOW_FLUSH = {"fsync": "on", "commit_delay": 100_000, "commit_siblings": 0}
FENCE_LOCKS = "SELECT pid FROM pg_locks WHERE locktype = 'object' AND objid = 'snowflake_fence'::regclass AND "


def test_a_slow_flush_trips_no_lock_timeout_and_its_wait_can_be_cancelled(new_server, background):
    server = new_server(config=SLOW_FLUSH)
    admin, holder, waiter = server.connect(), server.connect(), server.connect(options="-c lock_timeout=20ms")

    def stop_the_holder_in_its_flush():
        call = background.submit(holder.next_id)
        while not call.done() and not admin.column(FENCE_LOCKS + "granted"):
            pass
        os.kill(holder.pid, signal.SIGSTOP)
        if admin.column(FENCE_LOCKS + "granted"):
            return call
        os.kill(holder.pid, signal.SIGCONT)
        call.result()

    long_waiters = FENCE_LOCKS + "waitstart < clock_timestamp() - interval '200 ms'"
    held = eventually(stop_the_holder_in_its_flush)
    try:
        for is_cancelled in (True, False):
            call = background.submit(waiter.next_id)
            eventually(lambda call=call: call.done() or admin.column(long_waiters))
            if is_cancelled:
                admin.run("SELECT pg_cancel_backend($1)", waiter.pid)
                assert isinstance(call.exception(), psycopg.errors.QueryCanceled)
    finally:
        os.kill(holder.pid, signal.SIGCONT)
    assert call.result() != held.result()
    admin.run("BEGIN; LOCK pg_ts_config")
    waiter.fails("55P03", "TABLE pg_ts_config")
