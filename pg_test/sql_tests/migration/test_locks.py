"""Adopting and reverting beside other sessions."""

from datetime import timedelta

import psycopg
import pytest

from harness.session import WITH_TOOLS
from harness.system import eventually
from harness.traffic import Traffic

pytestmark = pytest.mark.both_editions

SCHEMA = """
    CREATE TABLE users (id serial PRIMARY KEY, name text); CREATE TABLE posts (user_id int REFERENCES users);
    CREATE TABLE tags (name text); CREATE VIEW v AS SELECT id, name FROM users LEFT JOIN tags USING (name);
    CREATE MATERIALIZED VIEW m AS SELECT user_id FROM posts; INSERT INTO users DEFAULT VALUES"""
ADOPT, REVERT = (f"SELECT snowflake_{call}('users', 'id')" for call in ("adopt", "revert"))
NEW_USER, NEW_POST = "INSERT INTO users DEFAULT VALUES", "INSERT INTO posts VALUES (1)"


def start_waiting(background, session, sql, holder):
    """Runs it in the background, and returns once it has named the holder."""
    call = background.submit(session.run, sql)
    eventually(lambda: call.done() or any(f"process {holder.pid}" in notice for notice in session.notices))
    assert not call.done(), call.exception()
    return call


def holding(migration, sql):
    session = migration.connect()
    session.run(f"BEGIN; {sql}")
    return session


@pytest.mark.parametrize("rows", [1000, 10_000])
@pytest.mark.parametrize("how", ["call", "saved plan"])
def test_no_transaction_fails_whichever_table_it_takes_first(migration, owner, how, rows):
    owner.run(f"{SCHEMA}; INSERT INTO posts SELECT 1 FROM generate_series(1, {rows})")
    transactions = [
        [NEW_USER, NEW_POST],
        [NEW_POST, NEW_USER],
        ["SELECT count(*) FROM v"],
        ["TABLE m LIMIT 1", NEW_USER],
    ]
    with Traffic(migration.connect, transactions) as traffic:
        for change in (ADOPT if how == "call" else migration.script("users"), REVERT):
            owner.run(change)
            traffic.await_more()
    assert traffic.errors == []


@pytest.mark.parametrize("held", ["TABLE posts", "TABLE v", "TABLE m", "SELECT nextval('users_id_seq')", "LOCK tags"])
def test_behind_a_long_transaction_it_holds_nothing_and_stands_in_no_queue(migration, owner, background, held):
    owner.run(SCHEMA)
    holder, app = holding(migration, held), migration.connect(options="-c lock_timeout=1")
    call = background.submit(owner.run, ADOPT)
    eventually(lambda: any("waiting for a lock" in notice for notice in owner.notices))
    assert f"process {holder.pid}" in owner.notices[-1]
    app.run(f"{NEW_USER}; {NEW_POST}")
    users_relations = "relation >= 16384 AND relation::regclass::text !~ '^_?snowflake_'"
    assert app.rows(f"SELECT FROM pg_locks WHERE pid = $1 AND {users_relations}", owner.pid) == []
    holder.run("COMMIT")
    call.result()
    assert app.value(f"{NEW_USER} RETURNING snowflake_shard(id)") == 37


def test_the_other_tables_of_a_view_are_only_read(migration, owner):
    owner.run(f"{SCHEMA}; SET lock_timeout = '20s'")
    holding(migration, "INSERT INTO tags DEFAULT VALUES")
    owner.run(ADOPT)


def test_an_attempt_ends_before_any_waiter_looks_for_a_deadlock(migration, db, background):
    db.run(f"{SCHEMA}; INSERT INTO tags DEFAULT VALUES")
    holding(migration, "UPDATE tags SET name = 'x'")
    waiter = migration.connect()
    background.submit(waiter.run, "UPDATE tags SET name = 'y'")
    since = "SELECT waitstart FROM pg_locks WHERE pid = $1 AND waitstart < clock_timestamp() - interval '700 ms'"
    due = eventually(lambda: db.column(since, waiter.pid))[0] + timedelta(seconds=1)
    db.run(WITH_TOOLS)
    now, until = db.row("SELECT clock_timestamp(), _snowflake_safe_until('400 ms')")
    assert until < due or now > due


@pytest.mark.parametrize("change", [ADOPT, REVERT])
@pytest.mark.parametrize(("setting", "sqlstate"), [("lock_timeout", "55P03"), ("statement_timeout", "57014")])
def test_timeouts_are_obeyed(migration, db, change, setting, sqlstate):
    db.run(f"{SCHEMA}; {ADOPT if change == REVERT else ''}")
    schema, holder = migration.schema(), holding(migration, "TABLE users")
    db.run(f"SET {setting} = '1500ms'")
    error = db.fails(sqlstate, change)
    assert setting == "statement_timeout" or f"process {holder.pid}" in error.message_primary
    assert db.value(f"SHOW {setting}") == "1500ms" and migration.schema() == schema


def test_with_nothing_to_do_nothing_is_locked(migration, db):
    db.run(f"{SCHEMA}; {ADOPT}; CREATE TABLE plain (id serial); SET lock_timeout = '5s'")
    holding(migration, "TABLE users; TABLE plain")
    db.run(f"{ADOPT}; SELECT snowflake_revert('plain', 'id'), snowflake_widen('users', 'id')")


def test_it_gives_way_to_one_who_waits_for_our_callers_earlier_lock(migration, db, background):
    db.run(SCHEMA)
    app = holding(migration, NEW_POST)
    db.run("BEGIN; INSERT INTO users VALUES (99)")
    blocked = background.submit(app.run, "INSERT INTO users VALUES (99)")
    assert f"process {app.pid}" in db.fails("40P01", ADOPT).message_primary
    db.run("ROLLBACK")
    blocked.result()


def test_autovacuum_is_made_to_give_way(own_migration):
    migration = own_migration(autovacuum="on", autovacuum_naptime=1)
    db = migration.db
    db.run("""CREATE TABLE users (id bigserial, pad char(500) DEFAULT '')
        WITH (autovacuum_vacuum_cost_delay = 100, autovacuum_vacuum_cost_limit = 1);
        INSERT INTO users SELECT FROM generate_series(1, 50000); DELETE FROM users WHERE id % 2 = 0""")
    db.run("SELECT pg_stat_force_next_flush()")
    eventually(lambda: db.rows("SELECT FROM pg_locks WHERE relation = 'users'::regclass AND mode LIKE 'ShareUpdate%'"))
    db.run(f"SET statement_timeout = '60s'; {ADOPT}")
    assert "canceling autovacuum task" in migration.server.log()


def test_a_table_that_is_dropped_as_it_waits(migration, db, background):
    db.run(SCHEMA)
    holder = holding(migration, "TABLE users")
    call = start_waiting(background, db, ADOPT, holder)
    holder.run("DROP TABLE users CASCADE; COMMIT")
    assert call.exception().sqlstate in ("42P01", "22023")


def test_two_at_once(migration, db, background):
    db.run(SCHEMA)
    holder, sessions = holding(migration, "TABLE posts"), [migration.connect(), migration.connect()]
    calls = [start_waiting(background, session, ADOPT, holder) for session in sessions]
    holder.run("COMMIT")
    assert [call.result() for call in calls] == [None, None]
    assert sum("snowflake key already" in session.notices[-1] for session in sessions) == 1


CHANGES = {
    "REVOKE SELECT ON v FROM pg_monitor": "SELECT NOT has_table_privilege('pg_monitor', 'v', 'SELECT')",
    "GRANT INSERT ON v TO pg_monitor": "SELECT has_table_privilege('pg_monitor', 'v', 'INSERT')",
    "GRANT UPDATE (name) ON v TO pg_monitor": "SELECT has_column_privilege('pg_monitor', 'v', 'name', 'UPDATE')",
    "COMMENT ON MATERIALIZED VIEW m IS 'new'": "SELECT obj_description('m'::regclass) = 'new'",
    "CREATE VIEW later AS TABLE v": "SELECT pg_typeof(max(id)) = 'bigint'::regtype FROM later",
    "CREATE TABLE likes (u int REFERENCES users)": "SELECT pg_typeof(max(u)) = 'bigint'::regtype FROM likes",
    "ALTER TABLE posts RENAME CONSTRAINT posts_user_id_fkey TO new": (
        "SELECT count(*) = 1 FROM pg_constraint WHERE conname = 'new'"
    ),
}


@pytest.mark.parametrize("isolation", ["READ COMMITTED", "REPEATABLE READ"])
@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.native_only("REPEATABLE")
def test_what_commits_while_it_waits_is_kept(migration, db, background, change, isolation):
    db.run(f"{SCHEMA}; GRANT SELECT ON v TO pg_monitor")
    holder, other, session = holding(migration, "TABLE posts"), migration.connect(), migration.connect()
    call = start_waiting(background, session, f"BEGIN ISOLATION LEVEL {isolation}; {ADOPT}; COMMIT", holder)
    holder.run(f"{change}; COMMIT")
    if isinstance(call.exception(), psycopg.errors.SerializationFailure):
        assert isolation == "REPEATABLE READ" and ("CONSTRAINT" in change or "REFERENCES" in change)
        other.run(ADOPT)
    else:
        call.result()
    assert db.value(CHANGES[change])


@pytest.mark.parametrize("change", list(CHANGES)[:4])
def test_a_grant_that_is_open_as_it_starts_is_kept(migration, db, background, change):
    db.run(f"{SCHEMA}; GRANT SELECT ON v TO pg_monitor")
    granter, session = holding(migration, change), migration.connect()
    call = background.submit(session.run, ADOPT)
    # From PostgreSQL 18 on, GRANT takes a lock. Before, only its row in the catalog is in the way.
    blockers = f"SELECT pg_blocking_pids({session.pid})"
    eventually(lambda: call.done() or granter.pid in db.value(blockers) or "waiting" in "".join(session.notices))
    granter.run("COMMIT")
    call.result()
    assert db.value(CHANGES[change])


@pytest.mark.parametrize("change", list(CHANGES)[:3])
def test_no_grant_slips_in_between_the_steps_of_a_saved_plan(migration, db, change):
    db.run(f"{SCHEMA}; GRANT SELECT ON v TO pg_monitor")
    db.run(f"BEGIN; {migration.plan('users')[0][1]}")
    migration.connect(options="-c lock_timeout=100").fails("55P03", change)


@pytest.mark.parametrize("change", [it for it in CHANGES if "CONSTRAINT" not in it])
def test_a_saved_plan_refuses_once_it_is_out_of_date(migration, db, change):
    db.run(f"{SCHEMA}; GRANT SELECT ON v TO pg_monitor")
    script = migration.script("users")
    db.run(change)
    assert "retry" in db.fails("40001", script).message_hint
    db.run(migration.script("users"))
    assert db.value(CHANGES[change])


@pytest.mark.parametrize("isolation", ["REPEATABLE READ", "SERIALIZABLE"])
@pytest.mark.native_only
def test_keys_that_committed_after_the_snapshot_count(migration, db, owner, isolation):
    owner.run(SCHEMA)
    begin = f"BEGIN ISOLATION LEVEL {isolation}; SELECT 1"
    owner.run(begin)
    db.run("INSERT INTO users VALUES (7)")
    owner.run(f"{ADOPT}; COMMIT")
    owner.run(begin)
    high = db.value("INSERT INTO users VALUES (snowflake_min_id(now() + interval '1 hour')) RETURNING id")
    owner.run(f"{REVERT}; COMMIT")
    assert db.value(f"{NEW_USER} RETURNING id") == high + 1
    owner.run(begin)
    db.run("INSERT INTO users VALUES (snowflake_min_id(now() + interval '1 day'))")
    assert "lies above" in owner.fails("55000", ADOPT).message_primary
