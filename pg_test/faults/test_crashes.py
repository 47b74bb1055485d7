import time

import pytest

from harness.ledger import Ledger
from harness.system import eventually

HOUR = 3600
LAYOUTS = ["twitter", "sonyflake", "js53", '{"epoch_ms": 0, "time_bits": 33, "tick_ms": 1000}']
# With the WAL writer asleep, a record reaches the disk only if its backend flushes it.
NO_HELP_WITH_WAL = {"wal_writer_delay": "10s", "bgwriter_delay": "10s"}


def crash(server, session, how):
    if how == "kill":
        server.kill_backend(session.pid)
    else:
        server.restart(how)


@pytest.mark.parametrize("preload", ["", "snowflake_id"])
@pytest.mark.parametrize("how", ["immediate", "kill", "fast"])
def test_a_restart_with_the_clock_an_hour_behind(new_server, how, preload):
    server = new_server(clock=0, config=NO_HELP_WITH_WAL | {"shared_preload_libraries": preload})
    ledgers = [Ledger(layout) for layout in LAYOUTS]
    for hours, order in [(1, ledgers), (2, ledgers[::-1])]:
        session = server.connect()
        # Never committed: these IDs are known only to the client.
        session.run("BEGIN")
        for ledger in order:
            ledger.issue(session, 3000)
        server.set_clock(-hours * HOUR)
        crash(server, session, how)
    session = server.connect()
    for ledger in ledgers:
        ledger.issue(session)
        ledger.check()


def test_a_crash_under_load_after_bare_selects_and_rollbacks(new_server):
    server = new_server(clock=0, config=NO_HELP_WITH_WAL)
    server.psql("CREATE TABLE t (id bigint PRIMARY KEY DEFAULT snowflake_nextval())")
    ledger = Ledger()
    for hours in (1, 2, 0):
        session = server.connect()
        with ledger.writers(server, 4), ledger.writers(server, 4, "INSERT INTO t DEFAULT VALUES RETURNING id"):
            session.run("BEGIN")
            ledger.issue(session)
            session.run("ROLLBACK")
            server.stop("immediate")
        server.set_clock(-hours * HOUR)
        server.start()
    ledger.check()
    assert "23505" not in {error.sqlstate for error in ledger.errors}


def test_ticks_borrowed_just_before_a_crash_are_not_reused(new_server, background):
    """The clock never steps back, but it stands still, so the restart is quicker than the lead."""
    server = new_server(clock="2030-01-01 00:00:00")
    ledger = Ledger("sonyflake")
    ledger.issue(server.connect(), 256 * 50)
    server.restart("immediate")
    call = background.submit(ledger.issue, server.connect())
    eventually(lambda: call.done() or server.ask("SELECT waits FROM snowflake_status"))
    server.set_clock("2030-01-01 00:00:01")
    call.result()
    ledger.check()


@pytest.mark.parametrize("policy", ["continue", "wait", "error"])
@pytest.mark.full
def test_twenty_quick_restarts_do_not_ratchet_time(new_server, policy):
    server = new_server(clock_policy=policy)
    ledger = Ledger()
    for restart in range(20):
        session = server.connect()
        last = ledger.issue(session)[-1]
        assert session.value("SELECT snowflake_time($1)", last).timestamp() <= time.time() + 0.5
        assert session.row("SELECT clock_regressions, clock_behind_ms FROM snowflake_status") == (0, 0)
        server.restart("immediate" if restart % 2 else "fast")
    ledger.check()


def test_new_connections_do_not_move_time(new_server):
    server = new_server()
    server.new_database("other").close()
    for database in ["postgres", "other"] * 50:
        assert server.ask("SELECT snowflake_time(snowflake_nextval()) <= clock_timestamp()", database)
    assert server.connect().status("waits") == 0


@pytest.mark.parametrize("cure", ["clock", "reset"])
def test_a_start_far_behind_the_fence_fails_with_both_cures(new_server, cure):
    server = new_server(clock=0)
    before = server.connect().next_id()
    server.set_clock(-30 * 24 * HOUR)
    server.restart()
    session = server.connect()
    error = session.fails("55000", "SELECT snowflake_nextval()")
    assert "Correct the clock" in error.message_hint and session.findings()["fence"][0] == "critical"
    if cure == "clock":
        # To this run of the server, the correction is a jump.
        server.set_clock(0)
        error = session.fails("55000", "SELECT snowflake_nextval()")
    session.follow(error.message_hint)
    assert (session.next_id() > before) == (cure == "clock")


def test_a_running_server_goes_on_however_far_the_clock_falls(new_server):
    server = new_server(clock=0)
    session = server.connect()
    before = session.next_id()
    server.set_clock(-3650 * 24 * HOUR)
    assert before < session.next_id() < server.connect().next_id()
