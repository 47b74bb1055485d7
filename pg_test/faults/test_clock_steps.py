import time
from datetime import datetime, timedelta

import pytest

from harness.ledger import Ledger
from harness.system import eventually

HOUR = 3600
TEN_YEARS = 10 * 365 * 86400
STEP_LOGGED = "the clock stepped back"


def ahead_of_real_time(session, one, layout="twitter"):
    return session.value("SELECT snowflake_time($1, $2)", one, layout).timestamp() - time.time()


@pytest.mark.parametrize("policy", ["continue", "wait", "error"])
@pytest.mark.parametrize("step", [0.005, 5, HOUR])
def test_a_step_back_under_eight_writers(new_server, policy, step):
    # The clock moves only when it is set, so that even the smallest step cannot fall between two calls.
    def set_clock(seconds):
        server.set_clock(f"{datetime(2030, 1, 1) + timedelta(seconds=seconds):%Y-%m-%d %H:%M:%S.%f}")

    server = new_server(clock="2029-12-31 23:59:59", clock_policy=policy)
    session, ledger = server.connect(), Ledger()
    session.run("CREATE TABLE t (id bigint PRIMARY KEY DEFAULT snowflake_nextval())")
    asleep = "SELECT count(*) FROM pg_stat_activity WHERE wait_event_type = 'Extension'"
    with ledger.writers(server, sql="INSERT INTO t SELECT FROM generate_series(1, 20) RETURNING id"):
        for seconds in (-0.005, 0):
            set_clock(seconds)
            ledger.await_calls()
        set_clock(-step)
        if policy == "wait" and step < 0.5:
            eventually(lambda: session.value(asleep) == 8)
        elif policy != "continue":
            eventually(lambda: len(ledger.errors) >= 8)
        else:
            ledger.await_calls(100)
        set_clock(0.001)
        ledger.await_calls()
    ledger.check()
    assert {error.sqlstate for error in ledger.errors} <= {"55000"}
    if policy == "continue" or (policy == "wait" and step < 0.5):
        assert ledger.errors == []
    assert session.status("clock_regressions") == server.log().count(f"snowflake_id: {STEP_LOGGED}") == 1


def test_inserts_go_on_far_past_max_lead_but_no_faster_than_real_time(new_server):
    server = new_server(clock=0)
    session, ledger = server.connect(), Ledger("sonyflake")
    ledger.issue(session)
    server.set_clock(-HOUR)
    with ledger.writers(server, sql="SELECT snowflake_nextvals(500, 'sonyflake')"):
        ledger.await_calls(160)
    ledger.check()
    ids = ledger.ids()
    assert ledger.errors == [] and (max(ids) >> 24) - (min(ids) >> 24) >= 300
    assert ahead_of_real_time(session, max(ids), "sonyflake") <= 0.55
    assert session.findings()["clock"][0] == "warning" and session.status("clock_behind_ms") > 3500_000


def test_contention_alone_never_looks_like_a_step(new_server):
    server = new_server(clock_policy="error")
    ledger = Ledger()
    with ledger.writers(server, sql="SELECT max(snowflake_nextval()) FROM generate_series(1, 50000)"):
        ledger.await_calls(200)
    assert ledger.errors == [] and server.connect().status("clock_regressions") == 0


def test_a_refused_call_does_not_reset_the_counter(new_server):
    server = new_server(clock="2030-01-01 00:00:01", clock_policy="error")
    session = server.connect()
    first = session.next_id()
    server.set_clock("2030-01-01 00:00:00")
    error = session.fails("55000", "SELECT snowflake_nextval()")
    assert session.findings()["clock"] == ("critical", error.message_primary, error.message_hint)
    server.set_clock("2030-01-01 00:00:01")
    assert session.next_id() == first + 1
    server.set_clock("2030-01-01 00:00:00")
    session.follow(error.message_hint)
    eventually(lambda: session.value("SHOW snowflake_id.clock_policy") == "continue")
    assert session.next_id() == first + 2


def test_the_wait_policy_sleeps_out_what_max_clock_wait_allows(new_server):
    server = new_server(clock=0, clock_policy="wait", max_clock_wait="1min")
    session = server.connect()
    first = session.next_id()
    server.set_clock(-2)
    assert session.next_id() > first
    assert session.row("SELECT clock_behind_ms, waits FROM snowflake_status") == (0, 1)


def test_a_jump_ahead_fails_calls_and_leaves_no_trace(new_server):
    server = new_server(clock=0, clock_policy="error")
    session, ledger = server.connect(), Ledger()
    with ledger.writers(server):
        server.set_clock(TEN_YEARS)
        eventually(lambda: len(ledger.errors) >= 8)
        server.connect().fails("55000", "SELECT snowflake_nextval()")
        assert session.findings()["clock"][0] == "critical"
        server.set_clock(0)
        ledger.await_calls()
    assert all("jumped ahead" in str(error) for error in ledger.errors)
    assert session.status("clock_regressions") == 0
    server.restart("immediate")
    session = server.connect()
    assert ahead_of_real_time(session, ledger.issue(session)[-1]) <= 0.5
    ledger.check()


def test_a_jump_that_is_right_can_be_accepted(new_server):
    server = new_server(clock=0, max_clock_jump="1h")
    session = server.connect()
    session.next_id()
    server.set_clock(HOUR / 2)
    session.next_id()
    server.set_clock(2 * HOUR)
    session.follow(session.fails("55000", "SELECT snowflake_nextval()").message_hint)
    assert ahead_of_real_time(session, session.next_id()) > 1.9 * HOUR and session.findings() == {}


def test_a_reset_takes_back_a_wrong_clock_for_every_session(new_server):
    server = new_server(clock=HOUR)
    other_database, admin, bystander = server.new_database("other"), server.connect(), server.connect()
    wrong = [session.next_id() for session in (other_database, bystander)]
    server.set_clock(0)
    admin.follow(admin.findings()["clock"][2])
    assert "may now be issued a second time" in admin.notices[0]
    assert ahead_of_real_time(admin, bystander.next_id()) <= 0.5
    # Its fence was not reset, so it counts as a floor again.
    assert other_database.next_id() > max(wrong)


def test_uuids_keep_their_order_through_a_small_step_and_follow_a_large_one(new_server):
    server = new_server(clock=0)
    session = server.connect()
    first = session.value("SELECT uuid_v7()")
    server.set_clock(-5)
    assert session.value("SELECT uuid_v7()") > first
    server.set_clock(-HOUR)
    assert session.value("SELECT uuid_time(uuid_v7()) <= clock_timestamp()")


def test_advance_outlasts_a_crash(new_server):
    server = new_server()
    session = server.connect()
    foreign = session.value("SELECT snowflake_max_id(now() + interval '1 day', 'sonyflake')")
    session.run("BEGIN")
    session.run("SELECT snowflake_advance($1, 'sonyflake')", foreign)
    server.restart("immediate")
    assert server.connect().next_id("sonyflake") > foreign


def test_advance_refuses_what_would_stop_calls(new_server):
    server = new_server(clock_policy="error")
    session = server.connect()
    session.fails("22023", "SELECT snowflake_advance(snowflake_min_id(now() + interval '8 days'))")
    session.fails("55000", "SELECT snowflake_advance(snowflake_min_id(now() + interval '1 hour'))")
    session.fails("22003", "SELECT snowflake_advance(-1)")
    session.run("SELECT snowflake_advance(1)")
    assert ahead_of_real_time(session, session.next_id()) <= 0
    close = session.value("SELECT snowflake_max_id(now() + interval '400 ms')")
    session.run("SELECT snowflake_advance($1)", close)
    assert session.next_id() > close
