"""Any role can call any function, also through an HTTP gateway. These tests call all that are installed."""

import psycopg
import pytest

pytestmark = pytest.mark.both_editions

SCHEMA = """
    CREATE SCHEMA probe; GRANT USAGE ON SCHEMA probe TO PUBLIC;
    CREATE SEQUENCE probe.trips; GRANT ALL ON probe.trips TO PUBLIC;
    CREATE FUNCTION probe.trip() RETURNS text LANGUAGE sql RETURN nextval('probe.trips');
    CREATE TABLE secret_counted (id serial PRIMARY KEY, secret_column integer);
    SELECT setval('secret_counted_id_seq', 2147000000);
    CREATE TABLE secret_parted (id bigint PRIMARY KEY DEFAULT snowflake_nextval()) PARTITION BY RANGE (id);
    SELECT snowflake_create_partitions('secret_parted', '2024-01-01', '2024-01-02', '1 day');
    CREATE TABLE secret_midway (id serial PRIMARY KEY)"""
TABLES = ["secret_counted", "secret_parted", "secret_midway"]
# A whole statement, an expression, and ways out of a literal and of a quoted name.
MARKERS = [
    "SELECT probe.trip()",
    "probe.trip()",
    "id'); SELECT probe.trip(); --",
    "id' || probe.trip() || '",
    'id"; SELECT probe.trip(); --',
    "id; SELECT probe.trip(); --",
]
ROUTINES = """
    SELECT prokind::text, proname, ARRAY(SELECT unnest(proargtypes)::regtype::text) FROM pg_proc
    WHERE pronamespace = 'public'::regnamespace AND prokind IN ('f', 'p') AND proname NOT LIKE '\\_snowflake\\_sync\\_%'
        AND NOT proargtypes::oid[] && '{internal, cstring, pg_node_tree}'::regtype[]::oid[]"""
FIELDS = """
    SELECT typrelid::regclass::text, array_agg(atttypid::regtype::text ORDER BY attnum)
    FROM pg_type JOIN pg_attribute ON attrelid = typrelid WHERE typname LIKE '\\_snowflake%' GROUP BY 1"""
HELD = """
    SELECT locktype, relation::regclass::text FROM pg_locks WHERE pid = $1
        AND (locktype = 'advisory' OR relation::regclass::text LIKE 'secret%')"""
PLAIN = {
    "boolean": "true",
    "interval": "'1 hour'",
    "snowflake_layout": "'twitter'",
    "regnamespace": "'public'",
    "regtype": "'integer'",
    "uuid": "gen_random_uuid()",
    "ulid": "gen_random_uuid()",
    "bytea": "'0123456789abcdef'",
    '"char"': "'D'",
    "date": "'2100-01-01'",
    "timestamp with time zone": "'2100-01-01'",
    "timestamp without time zone": "'2100-01-01'",
    "smallint": "1",
    "integer": "1",
    "bigint": "1",
    "double precision": "1",
    "xid": "'3'",
    "xid8": "'3'",
    "pg_proc": "SELECT p FROM pg_proc p WHERE proname = 'trip'",
    "aclitem": "'=r/postgres'",
}


def calls(db, table, marker):
    """A call of each routine, with the marker for every text, and the table for every relation."""
    literal, oid = db.row("SELECT quote_literal($1), $2::regclass::oid", marker, table)
    as_json = f"json_build_object('next', 0, 'end', 1, 'file', {literal})"
    samples = PLAIN | {"text": literal, "name": literal, "oid": oid, "regclass": oid, "json": as_json, "jsonb": as_json}
    records = dict(db.rows(FIELDS))

    def sample(type_):
        if type_ == "anycompatible":
            return f"{literal}::varchar"
        if type_.endswith("[]"):
            return f"ARRAY[{sample(type_[:-2])}]"
        if type_ in records:
            return f"ROW({', '.join(map(sample, records[type_]))})::{type_}"
        return f"({samples[type_]})::{type_}"

    for kind, name, types in db.rows(ROUTINES):
        call = f"{name}({', '.join(map(sample, types))})"
        yield f"CALL {call}" if kind == "p" else f"SELECT ({call})::text"


def all_that_is_said(session, call):
    """The SQLSTATE of a call, and its rows, notices and errors."""
    session.notices.clear()
    try:
        result = session.connection.execute(call)
        return None, str([result.description and result.fetchall(), session.notices])
    except psycopg.Error as error:
        return error.sqlstate, f"{error} {session.notices}"


@pytest.fixture
def stranger(shared_server, db, new_role):
    db.run(SCHEMA)
    db.run(db.value("SELECT sql FROM snowflake_online_plan('secret_midway', 'id') WHERE step = 1"))
    return shared_server.connect(db.database, new_role())


def test_a_role_without_rights_runs_nothing_waits_for_nothing_and_learns_nothing(db, stranger):
    everything = [call for table in TABLES for marker in MARKERS for call in calls(db, table, marker)]
    assert len(everything) > 100 * len(TABLES) * len(MARKERS)
    stranger.run("SET statement_timeout = '20s'")
    # Whatever asks for a lock on these now waits, and so runs into the timeout.
    db.run(f"BEGIN; LOCK TABLE {', '.join(TABLES)}")
    for call in dict.fromkeys(everything):
        stranger.run("BEGIN")
        sqlstate, said = all_that_is_said(stranger, call)
        assert sqlstate not in ("57014", "55P03", "XX000") and "secret" not in said, f"{call}: {said}"
        assert sqlstate or db.rows(HELD, stranger.pid) == [], call
        stranger.run("ROLLBACK")
    db.run("ROLLBACK")
    assert db.value("SELECT is_called FROM probe.trips") is False


@pytest.mark.full
def test_no_function_runs_text_even_for_an_owner(db, stranger):
    role = stranger.value("SELECT current_user")
    db.run(f"GRANT CREATE ON SCHEMA public TO {role}")
    for table in TABLES:
        db.run(f"ALTER TABLE {table} OWNER TO {role}")
    stranger.run("SET statement_timeout = '200ms'")
    for call in dict.fromkeys(call for table in TABLES for marker in MARKERS for call in calls(db, table, marker)):
        stranger.run("BEGIN")
        all_that_is_said(stranger, call)
        stranger.run("ROLLBACK")
        assert db.value("SELECT is_called FROM probe.trips") is False, call


def test_a_monitoring_role_sees_every_table_and_others_are_told_that_they_do_not(db, stranger):
    hint = "SELECT hint FROM snowflake_health() WHERE check_name = 'key_overflow'"
    assert "pg_monitor" in stranger.value(hint)
    db.run(f"GRANT pg_monitor TO {stranger.value('SELECT current_user')}")
    assert set(stranger.column("SELECT tbl::text FROM snowflake_keys()")) == set(TABLES)
