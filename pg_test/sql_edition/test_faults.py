"""The numbers are those of the argument in sql/core/portable/generator.sql."""

import random
import re
import time
from contextlib import suppress
from datetime import timedelta

import psycopg
import pytest

from harness import sql_edition
from harness.ledger import Ledger
from harness.system import eventually

FROZEN = "2030-01-01 00:00:00"
HEAD_START_MS = 25
# Four IDs to a tick, so that sessions often meet at its end.
NARROW = '{"epoch_ms": 0, "time_bits": 47, "sequence_bits": 2}'
STALLS = """
    CREATE SCHEMA stall;
    CREATE FUNCTION stall.sometimes(value bigint) RETURNS bigint LANGUAGE plpgsql AS $$
    BEGIN
        IF random() < 0.05 THEN PERFORM pg_sleep(random() * 0.004); END IF;
        RETURN value;
    END $$;
    CREATE FUNCTION stall.nextval(regclass) RETURNS bigint RETURN stall.sometimes(nextval($1));
    CREATE FUNCTION stall.pg_sequence_last_value(regclass) RETURNS bigint
        RETURN stall.sometimes(pg_sequence_last_value($1));
    CREATE FUNCTION stall.setval(regclass, bigint, boolean DEFAULT true) RETURNS bigint
        RETURN stall.sometimes(setval($1, stall.sometimes($2), $3));
"""


@pytest.fixture
def stalling(new_server):
    """A server whose generator may stall before and after each step on its state."""
    server = new_server(start=False).start()
    generator = re.compile(r"-- sql/core/portable/(state|fence|flush|generator|issuing)\.sql.*?(?=-- sql/)", re.S)
    steps = re.compile(r"(?:pg_catalog\.)?\b(nextval|setval|pg_sequence_last_value)\(")
    source = generator.sub(lambda it: steps.sub(r"stall.\1(", it[0]), sql_edition.script())
    assert source.count("stall.") > 10
    sql_edition.install(server, source=STALLS + source)
    return server


@pytest.mark.parametrize("layout", ["twitter", NARROW])
def test_stalls_and_cancels_at_every_step(stalling, layout):
    ledger, admin, rng = Ledger(layout), stalling.connect(), random.Random(1)
    others = "SELECT pid FROM pg_stat_activity WHERE backend_type = 'client backend' AND pid <> pg_backend_pid()"
    with ledger.writers(stalling, 8, f"SELECT snowflake_nextvals(3, '{layout}')"):
        writers = admin.column(others)
        while len(ledger.calls) < 1200 or len(ledger.errors) < 100:
            admin.run("SELECT pg_cancel_backend($1)", rng.choice(writers))
            time.sleep(0.01)
    assert {error.sqlstate for error in ledger.errors} == {"57014"}
    ledger.check()
    assert (
        admin.rows("SELECT FROM pg_locks WHERE relation = 'snowflake_layouts'::regclass AND mode <> 'AccessShareLock'")
        == []
    )


@pytest.mark.parametrize("layout", ["twitter", NARROW])
def test_stalls_at_every_step_while_a_script_shifts_the_sequences(stalling, layout):
    ledger, admin = Ledger(layout), stalling.connect()
    with ledger.writers(stalling, 8, f"SELECT snowflake_nextvals(30, '{layout}')"):
        for amount in [100, 1, 1000, 1_000_000] * 2:
            sql_edition.shift_sequences(admin, amount)
            ledger.await_calls(16)
    assert ledger.errors == []
    ledger.check()
    assert admin.column("SELECT DISTINCT snowflake_shard(unnest($1::bigint[]), $2)", ledger.ids(), layout) == [1]


@pytest.mark.parametrize("layout", ["twitter", "discord"])
def test_a_tick_is_opened_early_only_while_callers_crowd(new_server, background, layout):
    server = new_server(clock=FROZEN)
    session, holder = server.connect(), server.connect()
    lead = f"SELECT snowflake_time(snowflake_nextval('{layout}'), '{layout}') - now()"
    assert session.value(lead) == timedelta(0)
    server.set_clock("2030-01-01 00:00:10")
    holder.run("BEGIN; SELECT _snowflake_lock()")
    call = background.submit(session.value, lead)
    eventually(lambda: holder.value("SELECT pg_blocking_pids($1) <> '{}'", session.pid))
    holder.run("COMMIT")
    assert call.result() == session.value(lead) == timedelta(milliseconds=HEAD_START_MS)
    # It stays so for as long as each tick is busy and follows the last.
    for clock, is_busy, lead_ms in [("10.030", True, HEAD_START_MS), ("10.060", False, 0)]:
        session.run(f"SELECT snowflake_nextvals({100 * is_busy}, '{layout}')")
        server.set_clock(f"2030-01-01 00:00:{clock}")
        assert abs(session.value(lead) - timedelta(milliseconds=lead_ms)) <= timedelta(milliseconds=1)


def test_an_open_transaction_holds_up_nobody(new_server):
    server = new_server()
    first, second = server.connect(), server.connect(options="-c statement_timeout=20s")
    first.run("BEGIN; SELECT snowflake_set_shard(1), snowflake_advance(1), snowflake_accept_clock()")
    assert first.next_id(NARROW) < second.column(f"SELECT snowflake_nextvals(50, '{NARROW}')")[0]


@pytest.mark.parametrize("layout", ["twitter", "discord"])
@pytest.mark.parametrize(
    "name", ["snowflake_fence", "_snowflake_own_fence", "_snowflake_fence_lsn", "_snowflake_home_shard"]
)
def test_a_waiting_alter_sequence_locks_no_two_callers_against_each_other(shared_server, db, background, name, layout):
    options = "-c deadlock_timeout=1h -c statement_timeout=20s"
    first, altering, second = (shared_server.connect(db.database, options=options) for _ in range(3))
    first.run("BEGIN")
    first.next_id(layout)
    waiting = []
    for session, sql in [
        (altering, f"ALTER SEQUENCE {name} CACHE 1"),
        (second, f"SELECT pg_sleep(1.1), snowflake_nextval('{layout}')"),
    ]:
        waiting.append(background.submit(session.run, sql))
        eventually(lambda it=session: waiting[-1].done() or db.value("SELECT pg_blocking_pids($1) <> '{}'", it.pid))
    assert first.next_id(layout)
    first.run("COMMIT")
    assert [it.exception() for it in waiting] == [None, None]


@pytest.mark.parametrize("layout", ["twitter", "discord"])
@pytest.mark.parametrize("wasted", [2**21, 2**25])
def test_millions_of_wasted_draws_count_for_nothing(new_server, layout, wasted):
    session, ledger = new_server(clock=FROZEN).connect(), Ledger(layout)
    ledger.issue(session)
    lane = "SELECT setval('_snowflake_lane_1', last_value + _snowflake_stride() * $1) FROM _snowflake_lane_1"
    session.run(lane, wasted - 100)
    ledger.issue(session, 5000)
    ledger.check()


@pytest.mark.parametrize(("layout", "count"), [("twitter", 8), ("sonyflake", 300), (NARROW, 8)])
def test_steps_of_the_clock_and_crashes(new_server, layout, count):
    server, ledger, rng = new_server(clock=0), Ledger(layout), random.Random(3)
    for mode in ["immediate", "fast", "immediate"]:
        with ledger.writers(server, 3, f"SELECT snowflake_nextvals({count}, '{layout}')"):
            server.set_clock(rng.uniform(-3600, -1))
            ledger.await_calls()
        server.stop(mode)
        server.set_clock(-7200)
        server.start()
    ledger.issue(server.connect())
    assert ledger.errors == []
    ledger.check()


def test_a_wait_for_sonyflakes_tick_ends_though_the_clock_stands(new_server):
    session, ledger = new_server(clock=FROZEN).connect(), Ledger("sonyflake")
    # 256 to a tick, and ticks are waited for from 500 ms ahead on.
    ledger.issue(session, 52 * 256)
    ledger.check()
    assert session.value("SELECT snowflake_time($1, 'sonyflake') > now() + interval '500 ms'", ledger.ids()[-1])


@pytest.mark.parametrize("commits", [True, False])
def test_the_fence_reaches_the_disk(new_server, installation, commits):
    server, ledger = new_server(clock=FROZEN, config={"wal_writer_delay": "10s"}), Ledger()
    first, second = server.connect(), server.connect()
    first.run("CHECKPOINT; BEGIN")
    # Before 17, only the IDs of a transaction that commits are promised.
    (ledger if installation.major >= 17 else Ledger()).issue(first)
    if commits or installation.major < 17:
        ledger.issue(second)
    server.kill_backend(first.pid)
    ledger.issue(server.connect(), 500)
    ledger.check()


@pytest.mark.parametrize("restart", [False, True])
@pytest.mark.parametrize(
    "change", ["SELECT setval('snowflake_fence', {}, false)", "ALTER SEQUENCE snowflake_fence RESTART WITH {}"]
)
def test_a_fence_that_was_set_but_not_called_counts(new_server, change, restart):
    server = new_server(clock=0)
    session = server.connect()
    session.next_id()
    fence_ms = session.value("SELECT last_value FROM snowflake_fence") + 60_000
    session.run(change.format(fence_ms))
    if restart:
        server.set_clock(-3600)
        server.restart("immediate")
    session = server.connect()
    assert round(session.status("fence_time").timestamp() * 1000) == fence_ms
    assert round(session.value("SELECT snowflake_time(snowflake_nextval())").timestamp() * 1000) >= fence_ms


def test_a_promoted_standby_with_a_slow_clock_goes_on_above(new_server):
    primary, ledger = new_server(), Ledger()
    standby = new_server(clock=-3600, start=False).copy_from(primary, standby=True).start()
    ledger.issue(primary.connect(), 10000)
    standby.catch_up_with(primary)
    session = standby.connect()
    session.fails("25006", "SELECT snowflake_nextval()")
    assert set(session.findings()) == {"clock"} and session.value("SELECT uuid_v7()")
    primary.stop("immediate")
    session.run("SELECT pg_promote()")
    ledger.issue(session, 10000)
    ledger.check()


def test_a_clock_that_was_far_ahead_and_its_cure(new_server):
    server = new_server(clock=30 * 86400)
    ahead = server.connect().next_id()
    server.set_clock(0)
    assert server.connect().next_id() > ahead and server.connect().findings()["clock"][0] == "warning"
    server.restart("immediate")
    session = server.connect()
    assert session.findings()["fence"][0] == "critical"
    session.follow(session.fails("55000", "SELECT snowflake_nextval()").message_hint)
    assert "a second time" in session.notices[-1]
    assert session.next_id() < ahead
    eventually(lambda: session.findings() == {})


def test_a_needless_reset_repeats_nothing(new_server):
    session, ledger = new_server(clock=FROZEN).connect(), Ledger(NARROW)
    for _ in range(3):
        ledger.issue(session, 40)
        session.run("SELECT snowflake_reset_clock()")
    ledger.check()
    assert session.notices == []


def test_a_jump_of_years_is_refused_until_it_is_accepted(new_server):
    server = new_server(clock=0)
    session = server.connect()
    first = session.next_id()
    server.set_clock(10 * 365 * 86400)
    hint = session.fails("55000", "SELECT snowflake_nextval()").message_hint
    server.set_clock(0)
    assert first < session.next_id() < first + (60_000 << 22)
    server.set_clock(10 * 365 * 86400)
    assert session.findings()["clock"][0] == "critical"
    session.follow(hint)
    assert session.next_id() > first + (86_400_000 << 22)


def test_a_jump_that_lasts_for_one_reading_of_the_clock_moves_nothing(db, owner):
    db.next_id()
    owner.run("""CREATE TEMP SEQUENCE readings;
        CREATE OR REPLACE FUNCTION _snowflake_now() RETURNS bigint LANGUAGE sql VOLATILE AS $$
            SELECT public._snowflake_now_us() / 1000
                + (nextval('pg_temp.readings') = 0)::int * 10::bigint * 365 * 86400000 $$;
        ALTER SEQUENCE readings MINVALUE -100""")
    for call in ["snowflake_nextval('discord')", "snowflake_advance(1)"]:
        for reading in range(5):
            # With this, the call has to raise the fence.
            owner.run("SELECT setval('readings', 1), snowflake_accept_clock()")
            eventually(lambda: db.value("SELECT last_value < _snowflake_now_us() / 1000 FROM snowflake_fence"))
            owner.run("SELECT setval('readings', $1, false)", -reading)
            with suppress(psycopg.errors.ObjectNotInPrerequisiteState):
                owner.run(f"SELECT {call}")
            assert db.value("SELECT last_value < _snowflake_now_us() / 1000 + 60000 FROM snowflake_fence")


def test_advancing_within_the_open_tick_and_too_far(new_server):
    session = new_server(clock=FROZEN).connect()
    theirs = session.next_id() + (5 << 12)
    session.run("SELECT snowflake_advance($1)", theirs)
    assert session.next_id() > theirs
    assert session.fails("22023", "SELECT snowflake_advance(snowflake_min_id('2030-02-01'))").message_hint


@pytest.mark.parametrize(
    "change",
    [
        "snowflake_fence SET UNLOGGED",
        "_snowflake_own_fence SET UNLOGGED",
        "_snowflake_seal_1 SET LOGGED",
        "_snowflake_lane_1 CACHE 10",
        "_snowflake_lane_1 INCREMENT 1",
    ],
)
def test_an_altered_sequence_is_refused_until_it_is_put_back(db, owner, change):
    owner.run(f"ALTER SEQUENCE {change}")
    assert db.findings()["fence"][0] == "critical"
    owner.follow(db.fails("55000", "SELECT snowflake_nextval()").message_hint)
    assert db.next_id()
