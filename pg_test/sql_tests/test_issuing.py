import uuid
from contextlib import ExitStack

import pytest

from harness.ledger import Ledger
from harness.system import eventually

pytestmark = pytest.mark.both_editions


@pytest.mark.native_only
def test_eight_sessions_two_tables_two_databases(new_server):
    server = new_server()
    sessions = [server.new_database(name) for name in ("a", "b")]
    ledger = Ledger()
    with ExitStack() as writers:
        for name, session in zip("ab", sessions, strict=True):
            for table in ("t1", "t2"):
                session.run(f"CREATE TABLE {table} (id bigint PRIMARY KEY DEFAULT snowflake_nextval(), n int)")
                insert = f"INSERT INTO {table} (n) SELECT generate_series(1, 500) RETURNING id"
                writers.enter_context(ledger.writers(server, 2, insert, database=name))
        ledger.await_calls(300)
    assert ledger.errors == []
    ledger.check()
    stored = [session.column("SELECT id FROM t1 UNION ALL SELECT id FROM t2") for session in sessions]
    assert sorted(stored[0] + stored[1]) == sorted(ledger.ids())


@pytest.mark.parametrize("call", ["snowflake_nextval()", "uuid_v7()", "gen_ulid()::uuid"])
@pytest.mark.native_only("ulid")
def test_sessions_that_take_turns_see_increasing_keys(shared_server, db, call):
    sessions = [shared_server.connect(db.database) for _ in range(3)]
    keys = [session.value(f"SELECT {call}") for _ in range(300) for session in sessions]
    assert keys == sorted(set(keys))


def test_an_id_holds_the_shard_and_the_time_of_the_call(db):
    before = db.value("SELECT date_trunc('milliseconds', clock_timestamp())")
    created_at, *fields, _ = db.row("SELECT * FROM snowflake_decode(snowflake_nextval())")
    assert fields == [37, 1, 5]
    assert before <= created_at <= db.value("SELECT clock_timestamp() + '500 ms'")


def test_nextvals(db):
    ids = db.column("SELECT * FROM snowflake_nextvals(20000)")
    assert len(ids) == 20000 and ids == sorted(set(ids))
    assert db.rows("SELECT snowflake_nextvals(0)") == []
    db.fails("22023", "SELECT snowflake_nextvals(-1)")
    assert len(db.rows("SELECT snowflake_nextvals(2000000000) LIMIT 5")) == 5


@pytest.mark.native_only
def test_nextvals_issues_no_more_than_is_read(db):
    db.next_id()
    issued = db.value("SELECT ids_issued FROM snowflake_backends WHERE pid = pg_backend_pid()")
    assert len(db.rows("SELECT snowflake_nextvals(2000000000) LIMIT 5")) == 5
    assert db.value("SELECT ids_issued FROM snowflake_backends WHERE pid = pg_backend_pid()") == issued + 5


@pytest.mark.native_only
def test_lastval_belongs_to_the_transaction(db):
    db.fails("55000", "SELECT snowflake_lastval()")
    db.run("BEGIN")
    db.next_id()
    last = db.next_id("discord")
    assert db.value("SELECT snowflake_lastval()") == last
    db.run("COMMIT")
    db.fails("55000", "SELECT snowflake_lastval()")


@pytest.mark.native_only
def test_issuing_leaves_the_lastval_of_sequences_alone(db):
    db.run("CREATE SEQUENCE counter START 5; SELECT nextval('counter'), snowflake_nextval()")
    assert db.value("SELECT lastval()") == 5


@pytest.mark.native_only
def test_an_unset_shard_is_an_error_whose_hint_works(new_server):
    server = new_server(shard_id=None)
    error = server.connect().fails("55000", "SELECT snowflake_nextval()")
    assert isinstance(server.ask("SELECT uuid_v7()"), uuid.UUID)
    admin = server.connect()
    admin.follow(error.message_hint)
    eventually(lambda: admin.value("SHOW snowflake_id.shard_id") == "1")
    assert admin.value("SELECT snowflake_shard(snowflake_nextval())") == 1


@pytest.mark.parametrize("layout", ["js53", "mastodon"])
def test_a_shard_too_wide_is_an_error_whose_hint_works(new_server, layout):
    session = new_server(shard_id=37).connect()
    error = session.fails("22003", "SELECT snowflake_nextval($1)", layout)
    assert "37" in error.message_primary
    session.follow(error.message_hint)
    eventually(lambda: session.status("shard_id") != 37)
    assert session.next_id(layout) > 0


@pytest.mark.native_only
def test_a_change_of_shard_takes_effect_at_once(db):
    db.run("SELECT snowflake_nextval(); BEGIN; SET LOCAL snowflake_id.shard_id = 38")
    assert db.value("SELECT snowflake_shard(snowflake_nextval())") == 38
    db.run("ROLLBACK")
    assert db.value("SELECT snowflake_shard(snowflake_nextval())") == 37


def test_a_future_epoch_is_refused_when_issuing(db):
    layout = db.value("SELECT snowflake_layout(4102444800000)::text")
    assert "2100-01-01" in db.fails("22003", "SELECT snowflake_nextval($1)", layout).message_detail
    assert db.value("SELECT extract(year FROM snowflake_time(1::bigint << 36, $1))", layout) == 2100


def test_spellings_of_one_layout_stay_unique(db):
    spelled_out = "snowflake_layout(1288834974657, time_bits => 41)"
    pairs = db.rows(f"SELECT snowflake_nextval(), snowflake_nextval({spelled_out}) FROM generate_series(1, 5000)")
    ids = [one for pair in pairs for one in pair]
    assert ids == sorted(set(ids))
