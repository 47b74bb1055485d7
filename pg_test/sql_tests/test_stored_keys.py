"""The stored_keys check and snowflake_catch_up(). faults/test_cut_over.py has the whole runbook."""

import pytest

from harness.ledger import Ledger
from harness.system import eventually

pytestmark = pytest.mark.both_editions

TABLE = "CREATE TABLE t (id bigint PRIMARY KEY DEFAULT snowflake_nextval())"


def ahead(shard=1, layout="twitter", by="1 hour"):
    return f"snowflake_make(now() + interval '{by}', {shard}, 5, '{layout}')"


def check(session):
    return session.row("SELECT status, detail FROM snowflake_health() WHERE check_name = 'stored_keys'")


@pytest.mark.parametrize(
    ("layout", "shard", "table"),
    [
        ("twitter", 1, "CREATE TABLE t (id bigint PRIMARY KEY DEFAULT {})"),
        ("sonyflake", 1, "CREATE TABLE t (n int, id bigint DEFAULT {}); CREATE INDEX ON t (id DESC, n)"),
        ("js53", 9, "CREATE DOMAIN key AS bigint DEFAULT {}; CREATE TABLE t (id key UNIQUE)"),
        (
            "discord",
            1,
            """CREATE TABLE t (id bigint PRIMARY KEY DEFAULT {}, n int) PARTITION BY RANGE (id);
            CREATE TABLE part (n int, id bigint NOT NULL); ALTER TABLE t ATTACH PARTITION part DEFAULT""",
        ),
    ],
)
@pytest.mark.native_only("js53")
def test_a_key_ahead_and_its_cure(new_server, layout, shard, table):
    server = new_server(logical_shards="9")
    session = server.connect()
    call = f"snowflake_nextval('{layout}')" if shard == 1 else f"snowflake_nextval_for({shard}, '{layout}')"
    session.run(table.format(call))
    session.run(f"INSERT INTO t (id) VALUES ({call}), ({ahead(2, layout, '2 hours')})")
    assert check(session)[0] == "ok"
    key = session.value(f"INSERT INTO t (id) VALUES ({ahead(shard, layout)}) RETURNING id")
    status, detail, hint = session.findings()["stored_keys"]
    assert status == "critical" and f".id holds {key}." in detail
    session.follow(hint)
    server.restart("immediate")
    session = server.connect()
    assert check(session)[0] == "ok"
    assert key < session.value(f"SELECT {call}") < session.value("SELECT max(id) FROM t")


def test_catching_up_also_fences_keys_that_the_clock_has_passed(new_server):
    server = new_server(clock=0)
    session = server.connect()
    session.run(TABLE)
    key = session.value(f"INSERT INTO t VALUES ({ahead(by='-1 min')}) RETURNING id")
    session.run("SELECT snowflake_catch_up()")
    server.set_clock(-3600)
    server.restart("immediate")
    assert server.connect().next_id() > key


@pytest.mark.full
def test_keys_being_issued_raise_no_alarm(new_server):
    server, ledger = new_server(), Ledger("sonyflake")
    session = server.connect()
    session.run("CREATE TABLE t (id bigint PRIMARY KEY DEFAULT snowflake_nextval('sonyflake'))")
    with ledger.writers(server, 3, "INSERT INTO t SELECT FROM generate_series(1, 500) RETURNING id"):
        assert {check(session)[0] for _ in range(100)} == {"ok"}


def test_what_cannot_be_read_by_index_is_passed_over_by_name(shared_server, db, new_role):
    role, key = new_role(), "id bigint DEFAULT snowflake_nextval()"
    db.run(f"""
        CREATE TABLE bare ({key}); CREATE TABLE second (n int DEFAULT 1, {key}, PRIMARY KEY (n, id));
        CREATE TABLE partial ({key}); CREATE INDEX ON partial (id) WHERE id > 0;
        CREATE INDEX ON partial USING hash (id);
        CREATE TABLE secret ({key} UNIQUE); CREATE TABLE guarded ({key} UNIQUE); CREATE TABLE busy ({key} UNIQUE);
        CREATE TABLE spelled (id text UNIQUE DEFAULT snowflake_nextval()); CREATE TABLE fine ({key} UNIQUE, n int);
        ALTER TABLE guarded ENABLE ROW LEVEL SECURITY; GRANT pg_monitor TO {role};
        GRANT SELECT ON bare, second, partial, guarded, busy, spelled TO {role}; GRANT SELECT (id) ON fine TO {role}""")
    for table in ["bare", "second", "partial", "secret", "guarded", "busy"]:
        db.run(f"INSERT INTO {table} (id) VALUES ({ahead(37)})")
    db.run("BEGIN; LOCK busy")
    session = shared_server.connect(db.database, role)
    session.run("BEGIN")
    assert check(session) == (
        "ok",
        "No key that was read lies above the next ID. Passed over: public.bare.id (no index); public.busy.id (locked); "
        "public.guarded.id (row security); public.partial.id (no index); public.second.id (no index); "
        "public.secret.id (no right to read it); public.spelled.id (not a bigint).",
    )
    users_tables = "SELECT FROM pg_class WHERE oid = relation AND relkind = 'r' AND oid >= 16384"
    assert session.rows(f"SELECT FROM pg_locks WHERE pid = pg_backend_pid() AND EXISTS ({users_tables})") == []
    assert session.value("SELECT sum(seq_scan) FROM pg_stat_xact_user_tables") == 0


def test_catching_up_waits_for_locks_and_names_what_it_passed_over(new_server, background, edition):
    server = new_server()
    session, other = server.connect(), server.connect()
    session.run(f"{TABLE}; CREATE TABLE bare (LIKE t INCLUDING DEFAULTS)")
    session.run(f"BEGIN ISOLATION LEVEL {'REPEATABLE READ' if edition == 'native' else 'READ COMMITTED'}; SELECT 1")
    other.run("BEGIN; LOCK t")
    key = other.value(f"INSERT INTO t VALUES ({ahead()}) RETURNING id")
    call = background.submit(session.run, "SELECT snowflake_catch_up()")
    eventually(lambda: other.value("SELECT pg_blocking_pids($1) <> '{}'", session.pid))
    other.run("COMMIT")
    call.result()
    assert session.next_id() > key and session.notices == ["WARNING: passed over public.bare.id: no index"]


def test_catching_up_refuses_without_a_shard_and_for_a_key_out_of_reach(new_server):
    server = new_server(shard_id=None)
    session = server.connect()
    session.run(f"{TABLE}; INSERT INTO t VALUES ({ahead(by='1 year')})")
    error = session.fails("55000", "SELECT snowflake_catch_up()")
    assert "shard_id" in error.message_primary
    session.follow(error.message_hint)
    eventually(lambda: session.status("shard_id") == 1)
    assert "public.t.id holds" in session.fails("22023", "SELECT snowflake_catch_up()").message_primary


def test_no_code_of_the_tables_owner_runs(db, new_role):
    db.run(f"""{TABLE}; CREATE FUNCTION mine() RETURNS bigint IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN 1; END';
        CREATE INDEX ON t ((id + mine())); INSERT INTO t VALUES ({ahead(37)});
        CREATE OR REPLACE FUNCTION mine() RETURNS bigint IMMUTABLE LANGUAGE plpgsql AS $$ BEGIN RAISE 'ran'; END $$;
        ALTER TABLE t OWNER TO {new_role()}""")
    status, detail = check(db)
    assert status == "critical" if db.edition == "native" else "public.t.id (only its owner" in detail
    db.fails("P0001", "SELECT max(id) FROM t")
