from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest

from harness.system import eventually

AT = datetime(2020, 2, 29, 12, 0, 0, 120000, UTC)


def backfill(session, count, at=AT, layout="twitter"):
    return session.column("SELECT snowflake_backfill($1, 900, $2) FROM generate_series(1, $3::int)", at, layout, count)


def test_rows_keep_their_own_times(db):
    times = [AT + timedelta(days=days) for days in (5, 0, 9, 0)]
    rows = db.rows(
        "SELECT d.* FROM unnest($1::timestamptz[]) at, snowflake_decode(snowflake_backfill(at, 900)) d", times
    )
    assert [(row[0], row[1], row[4]) for row in rows] == list(zip(times, [900] * 4, [0, 0, 0, 1], strict=True))


@pytest.mark.parametrize(("layout", "last_ms"), [("twitter", 4), ("sonyflake", 780)])
def test_one_timestamp_in_many_batches_and_sessions_spills(shared_server, db, layout, last_ms):
    def batches(_):
        session = shared_server.connect(db.database)
        return [one for _ in range(5) for one in backfill(session, 1000, layout=layout)]

    with ThreadPoolExecutor(4) as pool:
        ids = [one for part in pool.map(batches, range(4)) for one in part]
    assert len(set(ids)) == 20000
    span = db.row("SELECT snowflake_time($1, $3), snowflake_time($2, $3)", min(ids), max(ids), layout)
    assert span == (AT, AT + timedelta(milliseconds=last_ms))
    assert backfill(db, 1, AT + timedelta(milliseconds=last_ms // 2), layout) > [max(ids)]


def test_a_batch_is_not_planned_for_each_row(db):
    backfill(db, 1)
    db.run("SET debug_print_plan = on; SET client_min_messages = log")
    backfill(db, 100)
    assert 0 < sum(notice.startswith("LOG: plan") for notice in db.notices) < 100


@pytest.mark.parametrize("earlier_calls", [0, 2])
def test_an_old_snapshot_gets_a_serialization_failure(shared_server, db, earlier_calls):
    backfill(db, earlier_calls)
    db.run("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
    backfill(shared_server.connect(db.database), 1)
    backfill(db, earlier_calls, AT - timedelta(days=1))
    db.fails("40001", "SELECT snowflake_backfill($1, 900)", AT)


def test_so_does_one_that_is_older_than_the_extension(shared_server, db):
    db.run("DROP EXTENSION snowflake_id")
    db.run("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
    shared_server.run("CREATE EXTENSION snowflake_id", db.database)
    db.fails("40001", "SELECT snowflake_backfill($1, 900)", AT)


def test_so_does_a_call_that_meets_a_restore_of_its_row(shared_server, db, background):
    backfill(db, 1)
    db.run("BEGIN")
    db.run("""INSERT INTO snowflake_backfill_ledger
        SELECT time_ms, wanted_ms, shard_id, tick_ms, capacity, 1 FROM snowflake_backfill_ledger""")
    other = shared_server.connect(db.database)
    theirs = background.submit(other.fails, "40001", "SELECT snowflake_backfill($1, 900)", AT)
    eventually(lambda: db.value("SELECT pg_blocking_pids($1) <> '{}'", other.pid))
    db.run("COMMIT")
    assert theirs.result().message_hint and backfill(other, 1) == [db.value("SELECT snowflake_make($1, 900, 2)", AT)]


def test_a_role_with_no_grant_never_queues_for_a_shard(shared_server, db, new_role):
    backfill(db, 1)
    stranger = shared_server.connect(db.database, new_role(), "-c lock_timeout=10s")
    db.run("BEGIN")
    backfill(db, 1)
    stranger.fails("42501", "SELECT _snowflake_record_backfill($1, 900, 'twitter')", AT)


def test_a_shard_is_locked_again_after_a_rollback_to_a_savepoint(shared_server, db, background):
    backfill(db, 1)
    db.run("BEGIN; SAVEPOINT before")
    backfill(db, 2)
    db.run("ROLLBACK TO before")
    mine, other = backfill(db, 2), shared_server.connect(db.database)
    theirs = background.submit(backfill, other, 1)
    eventually(lambda: db.value("SELECT pg_blocking_pids($1) <> '{}'", other.pid))
    db.run("COMMIT")
    assert theirs.result() == [max(mine) + 1]


def test_the_state_survives_an_owners_dump_and_restore(shared_server, db, new_role):
    owner, copy = new_role(), f"{db.database}_copy"
    db.run(f"ALTER DATABASE {db.database} OWNER TO {owner}")
    db.run(f"CREATE DATABASE {copy} OWNER {owner}")
    before = backfill(db, 5000)
    shared_server.psql(shared_server.dump(db.database, user=owner), copy, owner)
    assert backfill(shared_server.connect(copy), 1) == [max(before) + 1]


def test_execute_is_the_only_grant_needed(shared_server, db, new_role):
    role = new_role()
    db.run(f"GRANT EXECUTE ON FUNCTION snowflake_backfill TO {role}")
    assert len(backfill(shared_server.connect(db.database, role), 2)) == 2


def test_refusals(db, new_role):
    db.run(f"ALTER ROLE {new_role()} IN DATABASE {db.database} SET snowflake_id.shard_id = 901")
    db.run("SET snowflake_id.shard_id = 902")
    for sqlstate, at, shard in [
        ("22023", "tomorrow", 900),
        ("22023", "infinity", 900),
        ("22003", "2010-01-01", 900),
        ("22003", "-infinity", 900),
        ("22003", "2020-01-01", 1024),
        ("22003", "2020-01-01", -(2**63)),
        *[("22023", "2020-01-01", live) for live in (37, 15, 901, 902)],
    ]:
        assert db.fails(sqlstate, "SELECT snowflake_backfill($1, $2)", at, shard).message_hint
    assert db.value("SELECT count(*) FROM snowflake_backfill_ledger") == 0


@pytest.mark.parametrize("layout", ["twitter", "sonyflake", '{"epoch_ms": 0, "sequence_bits": 1}'])
@pytest.mark.parametrize("run", [1, 300])
def test_spills_that_run_into_each_other_give_distinct_ids_at_any_isolation_level(db, layout, run):
    call = f"snowflake_backfill(timestamptz '2020-01-01' + n * n % 7 * interval '3 ms', 900 + n % 2, '{layout}')"
    query = f"SELECT {call} FROM generate_series(1, 3000) i, LATERAL (SELECT i / {run}) AS runs (n)"
    db.run("SELECT snowflake_backfill('2019-01-01', 900)")
    outcomes = []
    for isolation in ["READ COMMITTED", "REPEATABLE READ"]:
        db.run(f"BEGIN ISOLATION LEVEL {isolation}")
        outcomes.append((db.column(query), db.rows("SELECT * FROM snowflake_backfill_ledger l ORDER BY l")))
        db.run("ROLLBACK")
    assert outcomes[0] == outcomes[1] and len(set(outcomes[0][0])) == 3000


def test_it_checks_rights_and_survives_a_rollback_of_the_ledger(db, new_role):
    role, batch = new_role(), "SELECT snowflake_backfill('2020-01-01', 900) FROM generate_series(1, 3)"
    db.run("BEGIN; SAVEPOINT before")
    first = db.column(batch)
    db.run("ROLLBACK TO before")
    assert db.column(batch) == first
    db.run("SAVEPOINT after; SET TRANSACTION READ ONLY")
    db.fails("25006", batch)
    db.run(f"ROLLBACK TO after; SET ROLE {role}")
    db.fails("42501", batch)


def test_a_layout_with_one_shard_names_another_way(db):
    db.run("SET snowflake_id.shard_id = 0")
    for shard in (0, 1):
        assert (
            "snowflake_make("
            in db.fails("22023", "SELECT snowflake_backfill('2020-01-01', $1, 'mastodon')", shard).message_hint
        )
