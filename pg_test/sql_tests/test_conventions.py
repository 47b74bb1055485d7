"""What PostgreSQL's users expect of any extension."""

import pytest

from harness.session import ODD_SETTINGS

GOOD = {"ulid": "01ARZ3NDEKTSV4RRFFQ69G5FAV", "snowflake_layout": "discord"}
BAD = [("ulid", "bad"), ("ulid", "8" * 26), ("snowflake_layout", "bad"), ("snowflake_layout", '{"epoch_ms": -1}')]


@pytest.mark.parametrize(("kind", "bad"), BAD)
def test_input_errors_are_soft_where_postgresql_asks_for_that(installation, db, kind, bad):
    hard = db.fails("22023" if "epoch" in bad else "22P02", f"SELECT $1::text::{kind}", bad)
    if installation.major >= 16:
        assert db.row("SELECT pg_input_is_valid($1, $3), pg_input_is_valid($2, $3)", bad, GOOD[kind], kind) == (
            False,
            True,
        )
        soft = db.row("SELECT * FROM pg_input_error_info($1, $2)", bad, kind)
        assert soft == (hard.message_primary, hard.message_detail, hard.message_hint, hard.sqlstate)
    if installation.major >= 17:
        db.run(f"CREATE TABLE t (value {kind})")
        db.copy_in("COPY t FROM STDIN (ON_ERROR ignore)", f"{bad}\n{GOOD[kind]}\n{bad}\n")
        assert db.column("SELECT value::text FROM t") == [GOOD[kind]]


def test_the_library_names_itself(installation, db):
    db.next_id()
    version = db.value("SELECT extversion FROM pg_extension WHERE extname = 'snowflake_id'")
    if installation.major >= 18:
        assert ("snowflake_id", version) in db.rows("SELECT module_name, version FROM pg_get_loaded_modules()")
    else:
        assert db.value("SELECT to_regproc('pg_get_loaded_modules')") is None


@pytest.mark.parametrize(
    ("query", "rows"),
    [
        ("SELECT snowflake_nextvals(7)", 7),
        ("SELECT * FROM snowflake_nextvals(layout => 'discord', count => 50000 * 2)", 100000),
        ("SELECT * FROM snowflake_nextvals(length(current_schema()))", 6),
        ("SELECT * FROM snowflake_nextvals(-1)", 1),
        ("SELECT * FROM snowflake_nextvals((random() * 9)::int)", 1000),
    ],
)
def test_nextvals_is_estimated_at_its_count(db, query, rows):
    assert db.value(f"EXPLAIN (FORMAT json) {query}")[0]["Plan"]["Plan Rows"] == rows


def test_no_backtrace_reaches_a_client(new_server):
    server = new_server(start=False)
    server.environment["RUST_BACKTRACE"] = "full"
    admin = server.start().new_database("app")
    admin.run("BEGIN; ALTER SEQUENCE snowflake_fence CACHE 1")
    session = server.connect("app", options="-c lock_timeout=10ms")
    assert session.fails("55P03", "SELECT snowflake_nextval()").message_detail is None
    assert session.fails("22003", "SELECT snowflake_make(now(), -1, 0)").message_detail is None


def test_health_and_partitions_ignore_the_callers_settings(shared_server, db):
    db.run("""CREATE TABLE narrow (id int DEFAULT snowflake_nextval('js53'));
        CREATE TABLE t (id bigint PRIMARY KEY DEFAULT snowflake_nextval()) PARTITION BY RANGE (id);
        CREATE TABLE old PARTITION OF t FOR VALUES FROM (MINVALUE) TO (0)""")
    odd = shared_server.connect(db.database)
    odd.run(ODD_SETTINGS)
    health = "SELECT * FROM snowflake_health() WHERE check_name <> 'lead'"
    assert odd.rows(health) == db.rows(health)
    create = "SELECT snowflake_create_partitions('t', '2030-01-01', '2030-01-03', '1 day')::oid"
    made = odd.column(create)
    assert len(made) == 2 and odd.column(create) == made == db.column(create) and odd.notices == []
