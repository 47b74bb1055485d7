"""The planner derives a range of keys from a filter on their time, and never changes a result by it."""

import random
import re
from datetime import UTC, datetime, timedelta

import pytest

from harness.system import REPOSITORY, run

CUSTOM = '{"epoch_ms": 1735689600000, "time_bits": 20, "tick_ms": 100}'
DECODERS = {layout: f"snowflake_time(id, '{layout}')" for layout in ["twitter", "sonyflake", "js53", CUSTOM]}
DECODERS["ulid"] = "ulid_time(id)"
MIDNIGHT = datetime(2025, 1, 2, tzinfo=UTC)
FAR = ["infinity", "-infinity", "1969-12-31", "2000-01-01", "12000-01-01", "294276-12-31", "4713-01-01 BC"]


@pytest.fixture
def events(db):
    """A row every ten minutes for thirty days, with a partition for each day."""
    db.run("""
        CREATE TABLE events (id bigint PRIMARY KEY DEFAULT snowflake_nextval(), note text) PARTITION BY RANGE (id);
        SELECT snowflake_create_partitions('events', '2025-06-01', '2025-07-01', '1 day');
        INSERT INTO events SELECT snowflake_min_id(generate_series('2025-06-01'::date, '2025-06-30 23:59', '10 min'));
        CREATE VIEW dated AS SELECT *, snowflake_time(id) AS created_at FROM events; ANALYZE events""")


def scanned(plan):
    return set(re.findall(r"Scan.* on events_p202506(\d+)(?: |$)", plan, re.M))


@pytest.mark.parametrize("kind", ["timestamptz", "timestamp", "date"])
def test_each_form_prunes_in_a_sessions_first_query(shared_server, db, events, kind):
    def day(number):
        return f"{kind} '2025-06-{number}'"

    for statement, days in [
        (f"SELECT * FROM dated WHERE created_at >= {day(29)}", {"29", "30"}),
        (f"SELECT * FROM dated WHERE {day(30)} < created_at", {"30"}),
        (f"SELECT * FROM dated WHERE NOT created_at >= {day(2)}", {"01"}),
        (f"SELECT min(id) FROM dated WHERE {day(2)} >= created_at", {"01", "02"}),
        (f"UPDATE dated SET note = 'x' WHERE created_at = {day(10)}", {"10"}),
        (f"DELETE FROM events WHERE snowflake_time(id) BETWEEN {day(10)} AND {day(11)}", {"10", "11"}),
        (f"SELECT * FROM (SELECT) one LEFT JOIN dated ON created_at > {day(30)}", {"30"}),
        (f"SELECT * FROM (SELECT DISTINCT created_at, id FROM dated) d WHERE created_at > {day(30)}", {"30"}),
    ]:
        session = shared_server.connect(db.database)
        assert scanned(session.plan(statement)) == days, statement
        session.close()


def test_parameters_and_stable_times_prune_at_run_time(db, events):
    db.run("SET plan_cache_mode = force_generic_plan")
    db.run("PREPARE since (timestamptz) AS SELECT * FROM dated WHERE created_at >= $1")
    assert scanned(db.plan("EXECUTE since ('2025-06-30')")) == {"30"}
    assert scanned(db.plan("SELECT * FROM dated WHERE created_at >= now() - interval '1 hour'")) == set()
    plan = db.plan("SELECT * FROM dated WHERE created_at >= (SELECT timestamptz '2025-06-30')", "ANALYZE, COSTS OFF")
    assert len(re.findall(r" on events_p.*never executed", plan)) == 29


@pytest.mark.parametrize("table", ["events", "plain"])
@pytest.mark.parametrize("test", [">= '2025-06-28 12:00'", "BETWEEN '2025-06-03 06:00' AND '2025-06-09'"])
def test_the_estimate_follows_the_range(db, events, table, test):
    db.run("CREATE TABLE plain AS TABLE events; ALTER TABLE plain ADD PRIMARY KEY (id); ANALYZE plain")
    query = f"SELECT * FROM {table} WHERE snowflake_time(id) {test}"
    estimate = db.value(f"EXPLAIN (FORMAT json) {query}")[0]["Plan"]["Plan Rows"]
    assert estimate == pytest.approx(len(db.rows(query)), rel=0.05)


@pytest.mark.parametrize(
    "test",
    [
        "snowflake_time(id) >= clock_timestamp()",
        "snowflake_time(id) >= now() OR note = 'x'",
        "snowflake_time(id) <> now()",
        "snowflake_time(id) >= note::timestamptz",
        "snowflake_time(id + 1) >= now()",
        "snowflake_time(id, note::snowflake_layout) >= now()",
        "(snowflake_time(id) >= now()) IS NOT TRUE",
        "look_alike.snowflake_time(id, 'twitter') >= now()",
    ],
)
def test_in_doubt_nothing_is_derived(db, events, test):
    db.run("""CREATE SCHEMA look_alike; CREATE FUNCTION look_alike.snowflake_time(bigint, snowflake_layout)
        RETURNS timestamptz IMMUTABLE LANGUAGE plpgsql AS $$ BEGIN RETURN 'infinity'; END $$""")
    plan = db.plan(f"SELECT * FROM events WHERE {test}")
    assert len(scanned(plan)) == 30 and "_key_bound" not in plan


def random_filter(rng):
    """With {} for the decoded time."""

    def time():
        near = MIDNIGHT + timedelta(
            milliseconds=rng.choice([-100, -10, -1, 0, 1, 10, 100]), microseconds=rng.randint(-1, 1)
        )
        kind = rng.choice(["timestamptz", "timestamptz", "timestamp", "date"])
        far = rng.choice([*FAR, "5874897-12-31"] if kind == "date" else FAR[:5] if kind == "timestamptz" else FAR)
        value = rng.choices([f"'{near.isoformat()}'", f"'{far}'", "NULL"], [12, 4, 1])[0]
        return rng.choice(["{}::{}", "{}::text::{}", "(SELECT {}::{})"]).format(value, kind)

    def comparison():
        operator = rng.choice(["<", "<=", "=", ">=", ">"])
        forms = [f"{{0}} {operator} {time()}", f"{time()} {operator} {{0}}", f"{{0}} BETWEEN {time()} AND {time()}"]
        return rng.choice(["", "", "NOT "]) + rng.choice(forms)

    return rng.choice([comparison(), f"({comparison()} {rng.choice(['AND', 'OR'])} {comparison()})"])


SHAPES = [
    "SELECT id FROM t WHERE {}",
    "SELECT id FROM t WHERE ({}) IS NULL",
    "SELECT n, id FROM numbers LEFT JOIN t ON n = k AND {}",
    "SELECT n, id FROM numbers LEFT JOIN t ON n = k WHERE {}",
    "SELECT n, id FROM t LEFT JOIN numbers ON n = k AND {}",
    "SELECT n, id FROM t FULL JOIN numbers ON n = k AND {}",
    "SELECT n FROM numbers WHERE NOT EXISTS (SELECT FROM t WHERE n = k AND {})",
    "SELECT max(id) FROM t WHERE {}",
    "UPDATE t SET k = k WHERE {} RETURNING id",
]


@pytest.mark.parametrize("layout", DECODERS)
def test_results_equal_those_of_the_plain_filter(db, new_role, layout):
    role, rng = new_role(), random.Random(layout)
    key, ends = ("bigint", f"snowflake_min_id(at, '{layout}'), snowflake_max_id(at, '{layout}')")
    far = "'-infinity', 'infinity'"
    if layout == "ulid":
        key, ends, far = "ulid", "ulid_min(at), ulid_max(at)", "'epoch', '10889-08-02 05:31:50.655Z'"
    db.run(f"""
        CREATE TABLE t (id {key} UNIQUE, k serial); CREATE TABLE numbers AS SELECT generate_series(0, 70, 2) AS n;
        INSERT INTO t SELECT DISTINCT unnest(ARRAY[{ends}, NULL]) FROM unnest(ARRAY[{far}]::timestamptz[] || ARRAY(
            SELECT timestamptz '{MIDNIGHT}' + sign * ms * interval '1 ms'
            FROM unnest('{{0, 1, 2, 10, 11, 100, 101, 3600000}}'::int[]) ms, unnest('{{-1, 1}}'::int[]) sign)) at;
        CREATE FUNCTION opaque(it timestamptz) RETURNS timestamptz LANGUAGE plpgsql STABLE AS 'BEGIN RETURN it; END';
        ALTER TABLE t ENABLE ROW LEVEL SECURITY; CREATE POLICY some_rows ON t USING (k % 7 <> 0);
        GRANT ALL ON t, numbers TO {role}; SET enable_seqscan = off""")
    derived = 0
    for _ in range(400):
        db.run(f"SET ROLE {rng.choice([role, 'NONE'])}; SET timezone = '{rng.choice(['UTC', 'UTC', '+01', '-14'])}'")
        shape, test = rng.choice(SHAPES), random_filter(rng)
        query, plain = (shape.format(test.format(it)) for it in (DECODERS[layout], f"opaque({DECODERS[layout]})"))
        assert sorted(map(str, db.rows(query))) == sorted(map(str, db.rows(plain))), query
        derived += bool(re.search(r"\bid [<>]= ", db.plan(query)))
    assert derived > 120


def test_a_role_that_may_not_call_the_bound_gets_the_plain_filter(db, events, new_role):
    role = new_role()
    db.run(f"""REVOKE ALL ON ALL FUNCTIONS IN SCHEMA public FROM PUBLIC; GRANT SELECT ON dated TO {role};
        GRANT EXECUTE ON FUNCTION snowflake_time TO {role};
        PREPARE last_day AS SELECT count(*) FROM dated WHERE created_at >= date '2025-06-30'""")
    for who in ("NONE", role):
        db.run(f"SET ROLE {who}")
        assert db.value("EXECUTE last_day") == 144


def test_any_role_can_turn_the_ranges_off_even_before_the_library_loads(shared_server, db, events, new_role):
    role, query = new_role(), "SELECT * FROM dated WHERE created_at >= '2025-06-30'"
    db.run(f"GRANT SELECT ON dated TO {role}")
    session = shared_server.connect(db.database, role, "-c snowflake_id.enable_time_ranges=off")
    assert len(scanned(session.plan(query))) == 30 and session.next_id()
    session.run("SET snowflake_id.enable_time_ranges = on")
    assert scanned(session.plan(query)) == {"30"}


HOOKS = """
    #include "postgres.h"
    #include "fmgr.h"
    #include "catalog/objectaccess.h"
    #include "optimizer/pathnode.h"
    #include "optimizer/plancat.h"
    #include "utils/selfuncs.h"
    PG_MODULE_MAGIC;
    #if PG_VERSION_NUM >= 190000
    #define get_relation_info_hook build_simple_rel_hook
    static void table(PlannerInfo *root, RelOptInfo *rel, RangeTblEntry *entry) { elog(NOTICE, "table"); }
    #else
    static void table(PlannerInfo *root, Oid id, bool parent, RelOptInfo *rel) { elog(NOTICE, "table"); }
    #endif
    static bool statistics(PlannerInfo *root, RangeTblEntry *entry, AttrNumber column, VariableStatData *data)
    { elog(NOTICE, "statistics"); return false; }
    static void object(ObjectAccessType access, Oid catalog, Oid id, int part, void *details)
    { elog(NOTICE, "object"); }
    void _PG_init(void)
    {
        get_relation_info_hook = table; get_relation_stats_hook = statistics;
        object_access_hook = object;
    }
"""


def test_the_hooks_of_another_extension_still_run(shared_server, installation, db, events):
    library = shared_server.folder / "hooks.so"
    run(
        [
            "cc",
            "-shared",
            "-fPIC",
            "-xc",
            "-",
            f"-I{installation.headers}",
            f"-I{REPOSITORY}/target/include",
            "-o",
            library,
        ],
        input=HOOKS,
        umask=0o022,
    )
    session = shared_server.connect(db.database)
    session.run(f"LOAD '{library}'")
    session.run("LOAD 'snowflake_id'")
    session.notices.clear()
    assert scanned(session.plan("SELECT * FROM dated WHERE created_at >= '2025-06-30'")) == {"30"}
    assert set(session.notices) == {"NOTICE: table", "NOTICE: statistics", "NOTICE: object"}


@pytest.mark.parametrize("default", ["gen_snowflake('discord')", "snowflake_nextval(snowflake_layout(1420070400000))"])
def test_a_wrong_layout_that_was_passed_is_warned_of_once_in_a_statement(shared_server, db, default):
    db.run(f"CREATE TABLE t (id bigint PRIMARY KEY DEFAULT {default}, other bigint); CREATE VIEW v AS TABLE t")
    for query, warnings in [
        ("SELECT snowflake_time(id, 'twitter'), snowflake_shard(id, 'twitter') FROM v", 1),
        ("SELECT d.* FROM t, snowflake_decode(id, 'twitter') d", 1),
        ("SELECT FROM t WHERE snowflake_within(id, '2020-01-01', now(), 'twitter')", 1),
        ("DELETE FROM t WHERE id < snowflake_min_id(now(), 'twitter')", 1),
        ("SELECT snowflake_time(id, 'discord'), snowflake_time(other, 'twitter') FROM t", 0),
        ("DELETE FROM t WHERE id < snowflake_min_id(now(), snowflake_layout_of('t', 'id'))", 0),
    ]:
        session = shared_server.connect(db.database)
        session.run(query)
        assert [it[:40] for it in session.notices] == ["WARNING: t.id is read in layout twitter,"] * warnings, query


def test_an_invalid_default_fails_no_query_that_passes_a_layout(db):
    db.run("CREATE TABLE t (id bigint DEFAULT snowflake_nextval(snowflake_layout(-1))); INSERT INTO t VALUES (2 ^ 40)")
    assert db.value("SELECT snowflake_shard(id, 'twitter') FROM t") == 0 and db.notices == []


def test_an_identity_column_of_a_half_detached_partition_can_be_decoded(shared_server, db):
    db.run("""CREATE TABLE t (id bigint GENERATED BY DEFAULT AS IDENTITY) PARTITION BY RANGE (id);
        CREATE TABLE part PARTITION OF t FOR VALUES FROM (MINVALUE) TO (MAXVALUE); INSERT INTO t VALUES (2 ^ 40)""")
    reader = shared_server.connect(db.database)
    reader.run("BEGIN; TABLE t")
    db.run("SET statement_timeout = '300ms'")
    db.fails("57014", "ALTER TABLE t DETACH PARTITION part CONCURRENTLY")
    reader.run("COMMIT")
    assert reader.value("SELECT inhdetachpending FROM pg_inherits WHERE inhrelid = 'part'::regclass")
    assert reader.row("SELECT snowflake_shard(id), snowflake_shard(id, 'discord') FROM part") == (0, 0)


@pytest.mark.parametrize(
    "source",
    [
        "(SELECT id FROM events UNION ALL SELECT id FROM plain) u WHERE snowflake_time(id)",
        "(SELECT snowflake_time(id) AS at FROM events UNION ALL SELECT snowflake_time(id) FROM plain) u WHERE at",
        """(SELECT id FROM plain UNION ALL (SELECT id FROM (SELECT id FROM events UNION ALL SELECT 5::bigint) inside)) u
            WHERE snowflake_time(id)""",
    ],
)
def test_each_branch_of_a_union_all_gets_its_range(shared_server, db, events, new_role, source):
    role = new_role()
    db.run(f"""CREATE TABLE plain (id bigint PRIMARY KEY); INSERT INTO plain SELECT id FROM events; ANALYZE plain;
        GRANT SELECT ON events, plain TO {role}""")
    query, session = f"SELECT count(*) FROM {source} >= '2025-06-30 12:00'", shared_server.connect(db.database, role)
    plan = session.plan(query)
    assert scanned(plan) == {"30"} and "plain_pkey" in plan
    db.run("ALTER TABLE plain ENABLE ROW LEVEL SECURITY; CREATE POLICY some_rows ON plain USING (id % 3 = 0)")
    with_ranges = session.value(query)
    session.run("SET snowflake_id.enable_time_ranges = off")
    assert 0 < with_ranges == session.value(query)
