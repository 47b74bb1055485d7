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
        ("twitter", 1, "CREATE TABLE t (id bigint DEFAULT {})"),
        ("twitter", 1, "CREATE TABLE t (id numeric(19) UNIQUE DEFAULT {})"),
        ("twitter", 1, "CREATE TABLE t (tenant int DEFAULT 1, id bigint DEFAULT {}, PRIMARY KEY (tenant, id))"),
        (
            "discord",
            1,
            """CREATE FUNCTION inner_id() RETURNS bigint LANGUAGE plpgsql AS $$ BEGIN RETURN {}; END $$;
            CREATE FUNCTION next_id() RETURNS bigint RETURN inner_id(); CREATE TABLE t (id bigint DEFAULT next_id())""",
        ),
        (
            "discord",
            1,
            """CREATE FUNCTION fill() RETURNS trigger LANGUAGE plpgsql
                AS $$ BEGIN NEW.id := coalesce(NEW.id, {}); RETURN NEW; END $$;
            CREATE TABLE t (id bigint); CREATE TRIGGER fill BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION fill()""",
        ),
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


def test_what_cannot_be_read_is_a_warning_with_its_cure(shared_server, db, new_role):
    role, key = new_role(), "id bigint DEFAULT snowflake_nextval()"
    db.run(f"""
        CREATE TABLE secret ({key} UNIQUE); CREATE TABLE guarded ({key} UNIQUE); CREATE TABLE busy ({key} UNIQUE);
        CREATE TABLE spelled (id text DEFAULT 'no. ' || snowflake_nextval()); CREATE TABLE fine ({key} UNIQUE, n int);
        ALTER TABLE guarded ENABLE ROW LEVEL SECURITY; GRANT pg_monitor TO {role}; INSERT INTO spelled DEFAULT VALUES;
        GRANT SELECT ON guarded, busy, spelled TO {role}; GRANT SELECT (id) ON fine TO {role}""")
    for table in ["secret", "guarded", "busy"]:
        db.run(f"INSERT INTO {table} (id) VALUES ({ahead(37)})")
    db.run("BEGIN; LOCK busy")
    session = shared_server.connect(db.database, role)
    session.run("BEGIN")
    status, detail, hint = session.findings()["stored_keys"]
    assert (status, detail) == (
        "warning",
        "No key that was read lies above the next ID. Passed over: public.busy.id (locked); "
        "public.guarded.id (row security); public.secret.id (no right to read it); "
        "public.spelled.id (not plain numbers).",
    )
    assert all(cure in hint for cure in ("SELECT on the key", "BYPASSRLS", "Try again", "snowflake_advance"))
    users_tables = "SELECT FROM pg_class WHERE oid = relation AND relkind = 'r' AND oid >= 16384"
    assert session.rows(f"SELECT FROM pg_locks WHERE pid = pg_backend_pid() AND EXISTS ({users_tables})") == []
    assert session.value("SELECT seq_scan FROM pg_stat_xact_user_tables WHERE relname = 'fine'") == 0


def test_a_default_that_only_a_view_has_is_a_warning(db):
    db.run("CREATE TABLE t (id bigint); CREATE VIEW v AS TABLE t; ALTER VIEW v ALTER id SET DEFAULT gen_snowflake()")
    assert "public.v.id" in db.findings()["stored_keys"][1]
    db.run("ALTER TABLE t ALTER id SET DEFAULT gen_snowflake()")
    assert db.findings() == {}


# A row to a page, so that the table is more than health scans.
LARGE = """CREATE UNLOGGED TABLE t (tenant {}, region int DEFAULT 1, id bigint DEFAULT snowflake_nextval(),
    filler char(900) DEFAULT '')
    WITH (fillfactor = 10); INSERT INTO t (tenant) SELECT n % {} FROM generate_series(1, 17000) AS n"""


@pytest.mark.parametrize(
    ("kind", "index", "tenant"),
    [("int", "tenant, id", "7"), ("text", "tenant DESC, id DESC", "NULL"), ("text", "tenant, region, id", "'7'")],
)
@pytest.mark.native_only("region")
def test_a_large_table_is_read_tenant_by_tenant(db, kind, index, tenant):
    db.run(f"{LARGE.format(kind, 300)}; CREATE INDEX ON t ({index})")
    assert db.findings() == {}
    db.run(f"INSERT INTO t (tenant, id) VALUES ('8', {ahead(37, by='1 min')}), ('9', {ahead(38, by='2 hours')})")
    key = db.value(f"INSERT INTO t (tenant, id) VALUES ({tenant}, {ahead(37)}) RETURNING id")
    assert f"holds {key}." in db.findings()["stored_keys"][1]


@pytest.mark.parametrize("index", ["", "CREATE INDEX ON t (tenant, id)"], ids=["none", "too many tenants"])
def test_catching_up_scans_what_is_too_large_for_health(new_server, index):
    session = new_server().connect()
    session.run(f"{LARGE.format('int', 20000)}; {index}")
    key = session.value(f"INSERT INTO t (tenant, id) VALUES (16990, {ahead()}) RETURNING id")
    status, detail, hint = session.findings()["stored_keys"]
    assert status == "warning" and "too large" in detail and "index" in hint
    session.run("SELECT snowflake_catch_up(); CREATE INDEX ON t (id)")
    assert session.next_id() > key and check(session)[0] == "ok"


def test_catching_up_fails_for_what_it_cannot_read(new_server):
    session = new_server().connect()
    session.run(
        f"{TABLE}; CREATE TABLE a (id text DEFAULT 'no. ' || snowflake_nextval()); INSERT INTO a DEFAULT VALUES"
    )
    key = session.value(f"INSERT INTO t VALUES ({ahead()}) RETURNING id")
    assert "public.a.id" in session.fails("55000", "SELECT snowflake_catch_up()").message_primary
    assert session.next_id() > key


def test_catching_up_waits_for_locks(new_server, background, edition):
    server = new_server()
    session, other = server.connect(), server.connect()
    session.run(TABLE)
    session.run(f"BEGIN ISOLATION LEVEL {'REPEATABLE READ' if edition == 'native' else 'READ COMMITTED'}; SELECT 1")
    other.run("BEGIN; LOCK t")
    key = other.value(f"INSERT INTO t VALUES ({ahead()}) RETURNING id")
    call = background.submit(session.run, "SELECT snowflake_catch_up()")
    eventually(lambda: other.value("SELECT pg_blocking_pids($1) <> '{}'", session.pid))
    other.run("COMMIT")
    call.result()
    assert session.next_id() > key and session.notices == []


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
