"""Tools that set every sequence of a database, and so the generator's."""

import pytest

from harness import sql_edition
from harness.ledger import Ledger

FROZEN = "2030-01-01 00:00:00"
# Each reads the sequences, and gives the statements that it runs later.
TOOLS = {
    "adds 1": lambda it: sql_edition.saved_sequences(it, "last_value + 1"),
    "adds 100": lambda it: sql_edition.saved_sequences(it, "last_value + 100"),
    "adds 2^20": lambda it: sql_edition.saved_sequences(it, "last_value + 1048576"),
    "sets to 1": lambda it: sql_edition.saved_sequences(it, "1"),
    "restarts": lambda it: {name: f"ALTER SEQUENCE {name} RESTART" for name in sql_edition.saved_sequences(it)},
    "draws": lambda it: {name: f"SELECT nextval('{name}')" for name in sql_edition.saved_sequences(it)},
}


def shards(ledger):
    return {one >> 12 & 1023 for one in ledger.ids()}


@pytest.mark.parametrize("tool", TOOLS)
def test_each_sequence_is_set_within_the_open_tick_and_an_hour_ahead_of_the_clock(new_server, tool):
    server = new_server(clock=0, shard_id=7)
    session, ledgers = server.connect(), [Ledger(), Ledger("sonyflake")]

    def issue():
        for ledger in ledgers:
            ledger.issue(session, 150)

    issue()
    server.set_clock(-3600)
    for name in TOOLS[tool](session):
        statement = TOOLS[tool](session)[name]
        issue()
        session.run(statement)
        issue()
    for ledger in ledgers:
        ledger.check()
    assert shards(ledgers[0]) == {7}


def sweep(session, ledger, tool, calls_until):
    """Runs a tool. Calls come between its reading and its writing, and between its first few writes."""
    statements = TOOLS[tool](session)
    ledger.issue(session, 5000)
    for done, statement in enumerate(statements.values()):
        session.run(statement)
        if done < calls_until:
            ledger.issue(session, 3000)
    ledger.issue(session, 5000)
    ledger.check()


@pytest.mark.parametrize("tool", TOOLS)
@pytest.mark.parametrize("calls_until", [0, 7])
def test_all_are_set_while_calls_go_on_for_a_part_of_the_way(new_server, tool, calls_until):
    session, ledger = new_server(clock=FROZEN, shard_id=7).connect(), Ledger()
    ledger.issue(session)
    sweep(session, ledger, tool, calls_until)
    # A fence that was raised by a quarter of an hour is obeyed, so the clock is then behind.
    assert shards(ledger) == {7} and list(session.findings()) == (["clock"] if tool == "adds 2^20" else [])


def test_all_are_shifted_again_and_again_with_the_clock_an_hour_behind(new_server):
    server, ledger = new_server(clock=0), Ledger()
    session = server.connect()
    ledger.issue(session)
    server.set_clock(-3600)
    for calls_until in [6, 3, 0, 12]:
        sweep(session, ledger, "adds 1", calls_until)


def test_the_highest_values_are_refused_until_the_clock_is_reset(db):
    for name in sql_edition.saved_sequences(db):
        db.run("SELECT setval($1, 9223372036854775806)", name)
    assert db.findings()["fence"][0] == "critical"
    db.follow(db.findings()["fence"][2])
    assert db.value("SELECT snowflake_shard(snowflake_nextval())") == 37


def test_the_note_stands_in_for_a_lowered_fence_when_a_lane_is_lost_too(new_server):
    server, ledger = new_server(clock=0), Ledger()
    session = server.connect()
    ledger.issue(session)
    server.set_clock(-3600)
    session.run("SELECT setval('snowflake_fence', 1), setval('_snowflake_lane_1', 1)")
    ledger.issue(session)
    ledger.check()


@pytest.mark.parametrize("by", ["setval", "a data-only restore"])
def test_a_physical_copy_keeps_its_own_shard_when_its_origins_sequences_arrive(new_server, by):
    origin = new_server(clock=FROZEN, shard_id=7)
    origin.connect().next_id()
    copy = new_server(clock="2030-01-01 00:01:00", start=False).copy_from(origin).start()
    session, ledger = copy.connect(), Ledger()
    session.run("SELECT snowflake_set_shard(8)")
    ledger.issue(session, 5000)
    if by == "setval":
        copy.psql(";".join(sql_edition.saved_sequences(origin.connect()).values()))
    else:
        copy.psql(origin.dump("postgres", "--data-only"))
    ledger.issue(session, 5000)
    ledger.check()
    assert shards(ledger) == {8} and copy.connect().status("shard_id") == 8


@pytest.mark.parametrize("source", ["has no shard", "has issued nothing", "has crashed"])
def test_sequences_from_a_database_with_empty_lanes_are_not_taken_for_a_crash(new_server, source):
    other = new_server(clock=FROZEN, start=False).start()
    sql_edition.install(other, shard=None if source == "has no shard" else 3)
    if source == "has crashed":
        other.psql("SELECT snowflake_nextval(); CHECKPOINT")
        other.restart("immediate")
    session, ledger = new_server(clock="2030-01-01 00:01:00").connect(), Ledger()
    ledger.issue(session, 5000)
    session.run(";".join(sql_edition.saved_sequences(other.connect()).values()))
    ledger.issue(session, 5000)
    ledger.check()


def test_the_note_stands_in_for_a_lowered_fence_after_a_crash(new_server):
    server, ledger = new_server(clock=0), Ledger()
    ledger.issue(server.connect())
    server.psql("SELECT setval('snowflake_fence', 1); CHECKPOINT")
    server.set_clock(-3600)
    server.restart("immediate")
    ledger.issue(server.connect())
    ledger.check()


def test_an_older_dump_of_its_own_data_brings_back_no_former_shard(new_server):
    server, ledger = new_server(shard_id=7), Ledger()
    session = server.connect()
    session.next_id()
    dump = server.dump("postgres", "--data-only")
    session.run("SELECT snowflake_set_shard(8)")
    ledger.issue(session)
    server.psql(dump)
    ledger.issue(session)
    ledger.check()
    assert shards(ledger) == {8}


@pytest.mark.parametrize("mode", ["fast", "immediate"])
def test_a_restart_is_not_taken_for_a_tool(new_server, mode):
    server = new_server()
    server.connect().next_id()
    server.restart(mode)
    # The refresh of a materialized view runs under restrictions, which the first call must not trip over.
    server.psql("CREATE MATERIALIZED VIEW first AS SELECT snowflake_nextval() AS id")
    assert server.ask("SELECT snowflake_time(id) <= now() + interval '1 s' FROM first")


def test_old_and_new_sessions_agree_again_after_a_reset_of_the_statistics(new_server):
    server, ledger = new_server(), Ledger()
    old = server.connect()
    ledger.issue(old)
    old.run("SELECT pg_stat_reset_shared('bgwriter')")
    new = server.connect()
    for session in [new, old] * 40:
        ledger.issue(session)
    ledger.check()
    assert new.value("SELECT snowflake_time(snowflake_nextval()) < now() + interval '3 s'")


@pytest.mark.parametrize(("hours_ahead", "is_passed"), [(0.5, True), (2, False)])
def test_a_fence_that_is_lost_with_its_lanes_heals_from_the_stored_keys(new_server, hours_ahead, is_passed):
    server = new_server(clock=0, shard_id=7)
    owner = server.connect(user=sql_edition.OWNER)
    owner.run(
        "CREATE TABLE t (id bigint PRIMARY KEY DEFAULT snowflake_nextval()); CREATE TABLE hidden (LIKE t INCLUDING ALL)"
    )
    stored = owner.value("INSERT INTO t DEFAULT VALUES RETURNING id")
    for statement in TOOLS["sets to 1"](owner).values():
        owner.run(statement)
    server.psql("CREATE ROLE stranger LOGIN")
    server.set_clock(-3600 * hours_ahead)
    server.restart()
    server.connect().run("BEGIN; LOCK hidden")
    stranger = server.connect(user="stranger", options="-c client_min_messages=log")
    assert (stranger.next_id() > stored) == is_passed
    assert "hidden.id (locked)" in server.log() and "hidden" not in "".join(stranger.notices)
