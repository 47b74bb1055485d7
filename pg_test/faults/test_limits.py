"""Full ticks, waits that must be interruptible, layouts that run out, and many backends."""

from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from harness.ledger import Ledger
from harness.system import eventually

FROZEN = "2030-01-01 00:00:00"
ONE_A_SECOND = '{"epoch_ms": 0, "time_bits": 40, "sequence_bits": 0, "tick_ms": 1000}'


def waiting_on(session, pid):
    sql = "SELECT wait_event FROM pg_stat_activity WHERE pid = $1 AND wait_event_type IN ('Extension', 'Lock')"
    return eventually(lambda: session.column(sql, pid))[0]


@pytest.mark.parametrize(("max_lead", "ticks"), [(0, 1), (30, 4), (500, 51)])
def test_a_full_tick_borrows_up_to_max_lead_and_then_waits(background, new_server, max_lead, ticks):
    server = new_server(clock=FROZEN, max_lead=max_lead)
    session, watcher, ledger = server.connect(), server.connect(), Ledger("sonyflake")
    (first,) = ledger.issue(session, 1)
    ledger.issue(session, 256 * ticks - 1 - session.value("SELECT (snowflake_decode($1, 'sonyflake')).sequence", first))
    state = "SELECT lead_ms, sequence_overflows, waits FROM snowflake_status"
    assert watcher.row(state) == (max_lead, ticks - 1, 0)
    blocked = background.submit(ledger.issue, session, 1)
    waiting_on(watcher, session.pid)
    assert watcher.row(state) == (max_lead, ticks - 1, 1)
    server.set_clock(FROZEN + ".015")
    assert blocked.result()[0] >> 24 == (ledger.ids()[0] >> 24) + ticks
    ledger.check()


def test_the_lead_stays_within_bounds_under_load(new_server):
    server = new_server(max_lead=100)
    ledger = Ledger("js53")
    leads = """SELECT id FROM (SELECT snowflake_nextvals(3000, 'js53') id OFFSET 0) s
        WHERE snowflake_time(id, 'js53') <= clock_timestamp() + interval '100 ms'"""
    with ledger.writers(server, sql=leads):
        pass
    ledger.check()
    assert {len(call.ids) for call in ledger.calls} == {3000} and server.connect().status("waits") > 0


def make_it_wait(kind, new_server, new_etcd):
    """A server, a statement that waits there for a long time, and the name of its wait event."""
    if kind == "tick":
        # One expression: between rows, PostgreSQL would notice the interrupt for us.
        calls = ", ".join([f"snowflake_nextval('{ONE_A_SECOND}')"] * 1000)
        return new_server(), f"SELECT ARRAY[{calls}]", "SnowflakeIdClock"
    if kind == "clock":
        server = new_server(clock=0, clock_policy="wait", max_clock_wait="2h")
        server.connect().next_id()
        server.set_clock(-3600)
        return server, "SELECT snowflake_nextval()", "SnowflakeIdClock"
    if kind == "fence":
        server = new_server()
        server.connect().run("BEGIN; ALTER SEQUENCE snowflake_fence CACHE 1")
        return server, "SELECT snowflake_nextval()", "relation"
    server = new_server(config={"max_worker_processes": 0}, etcd_endpoints=new_etcd().endpoints)
    return server, "SELECT snowflake_nextval()", "SnowflakeIdLease"


@pytest.mark.parametrize("kind", ["tick", "clock", "fence", pytest.param("lease", marks=pytest.mark.full)])
def test_a_timeout_a_cancel_and_a_fast_shutdown_interrupt_every_wait(background, new_server, new_etcd, kind):
    server, statement, event = make_it_wait(kind, new_server, new_etcd)
    session, admin = server.connect(), server.connect()
    session.run("SET statement_timeout = '200ms'")
    session.fails("57014", statement)
    session.run("RESET statement_timeout")
    cancelled = background.submit(session.fails, "57014", statement)
    named = server.installation.major >= 17 or kind == "fence"
    assert waiting_on(admin, session.pid) == (event if named else "Extension")
    admin.run("SELECT pg_cancel_backend($1)", session.pid)
    cancelled.result()

    ended = background.submit(session.run, statement)
    waiting_on(admin, session.pid)
    server.stop("fast")
    assert isinstance(ended.exception(), psycopg.errors.AdminShutdown)


def test_a_layout_warns_for_five_years_and_then_fails(new_server):
    # 2^31 seconds from 1970 end at 2038-01-19 03:14:08.
    layout = '{"epoch_ms": 0, "time_bits": 31, "shard_bits": 31, "sequence_bits": 1, "tick_ms": 1000}'
    server = new_server(clock="2033-01-01 00:00:00", max_clock_jump="3650d")
    session, ledger = server.connect(), Ledger(layout)
    for clock, warnings in [
        ("2033-01-01 00:00:00", 0),
        ("2033-02-01 00:00:00", 1),
        ("2033-02-01 00:59:00", 1),
        ("2038-01-19 03:14:07.9", 2),
    ]:
        server.set_clock(clock)
        ledger.issue(server.connect(), 2)
        assert server.log().count("runs out at 2038-01-19 03:14:08") == warnings
    # Only the layout's end keeps this call from borrowing the next tick.
    session.fails("2200H", "SELECT snowflake_nextval($1)", layout)
    server.set_clock("2039-01-01 00:00:00")
    session.fails("2200H", "SELECT snowflake_nextval($1)", layout)
    ledger.check()
    assert ledger.ids()[-1] >> 32 == 2**31 - 1 and session.next_id() > 0


@pytest.mark.parametrize("preload", ["", "snowflake_id"])
@pytest.mark.full
def test_500_connections_and_reused_slots_keep_the_totals(new_server, preload):
    server = new_server(config={"max_connections": 510, "shared_preload_libraries": preload})
    watcher, ledger = server.connect(), Ledger()
    for wave in (1, 2):
        sessions = [server.connect() for _ in range(500)]
        with ThreadPoolExecutor(16) as pool:
            list(pool.map(ledger.issue, sessions))
        rows = watcher.rows("SELECT pid, ids_issued FROM snowflake_backends WHERE last_id IS NOT NULL")
        assert sorted(rows) == sorted((session.pid, 100) for session in sessions)
        for session in sessions:
            session.close()
        eventually(
            lambda: watcher.value("SELECT count(*) FROM pg_stat_activity WHERE backend_type = 'client backend'") == 1
        )
        assert watcher.rows("SELECT FROM snowflake_backends WHERE last_id IS NOT NULL") == []
        assert watcher.status("ids_issued") == wave * 50000
    ledger.check()
