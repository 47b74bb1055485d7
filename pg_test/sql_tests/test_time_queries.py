import re
from datetime import UTC, datetime

import pytest

from harness import manual

pytestmark = pytest.mark.both_editions

# For each type: the first key of a time, the last key of a time, and the decoder.
KEYS = {
    "bigint": ("snowflake_min_id", "snowflake_max_id", "snowflake_time"),
    "uuid": ("uuid_v7_min", "uuid_v7_max", "uuid_time"),
    "ulid": ("ulid_min", "ulid_max", "ulid_time"),
}
each_key = pytest.mark.parametrize("key", KEYS)


def between(key, start, end):
    first = KEYS[key][0]
    return (
        f"snowflake_within(id, {start}, {end})"
        if key == "bigint"
        else f"id >= {first}({start}) AND id < {first}({end})"
    )


def partitioned(db, key, name="events"):
    default = "DEFAULT snowflake_nextval()" if key == "bigint" else ""
    db.run(f"CREATE TABLE {name} (id {key} PRIMARY KEY {default}) PARTITION BY RANGE (id)")


def create(db, start, end, step="1 day", table="events"):
    return db.column("SELECT snowflake_create_partitions($1, $2, $3, $4)::text", table, start, end, step)


def scanned(plan):
    return set(re.findall(r" on (events_p\d+)(?: |$)", plan, re.M))


@each_key
@pytest.mark.native_only("ulid")
def test_a_day_is_an_index_range_scan(db, key):
    db.run(f"""
        CREATE TABLE events (id {key} PRIMARY KEY, note text);
        INSERT INTO events SELECT {KEYS[key][0]}(generate_series(timestamptz '2025-01-01', '2026-01-01', '30 min'));
        ANALYZE events""")
    query = f"""SELECT * FROM events WHERE {between(key, "'2025-06-03'", "'2025-06-04'")}"""
    assert re.search(r"Index Cond: \(\(id >= '.*\) AND \(id < '", db.plan(query))
    assert len(db.rows(query)) == 48


@each_key
@pytest.mark.native_only("ulid")
def test_partitions_are_pruned_at_plan_time_and_at_run_time(db, key):
    partitioned(db, key)
    create(db, "2025-06-01", "2025-06-11")
    plan = db.plan(f"""SELECT * FROM events WHERE {between(key, "'2025-06-03'", "'2025-06-04'")}""")
    assert scanned(plan) == {"events_p20250603"} and "Subplans Removed" not in plan

    db.run("SET plan_cache_mode = force_generic_plan")
    db.run(f"PREPARE day (timestamptz, timestamptz) AS SELECT * FROM events WHERE {between(key, '$1', '$2')}")
    plan = db.plan("EXECUTE day ('2025-06-03', '2025-06-04')")
    assert scanned(plan) == {"events_p20250603"} and "Subplans Removed: 9" in plan

    db.run("SELECT snowflake_create_partitions('events', current_date - 4, current_date + 5, '1 day')")
    plan = db.plan(f"""SELECT * FROM events WHERE {between(key, "now() - interval '1 day'", "now()")}""")
    assert "Subplans Removed: 17" in plan


@each_key
@pytest.mark.native_only("ulid")
def test_decoders_in_indexes_generated_columns_and_parallel_plans(db, key):
    first, _, decode = KEYS[key]
    db.run(f"""
        CREATE TABLE events (id {key}, at timestamptz GENERATED ALWAYS AS ({decode}(id)) STORED);
        INSERT INTO events SELECT {first}(generate_series(timestamptz '2025-01-01', '2025-02-01', '5 min'));
        CREATE INDEX by_time ON events ({decode}(id)); ANALYZE events""")
    query = f"SELECT at FROM events WHERE {decode}(id) = '2025-01-02'"
    assert "by_time" in db.plan(query) and db.value(query) == datetime(2025, 1, 2, tzinfo=UTC)
    db.run("SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0; SET min_parallel_table_scan_size = 0")
    query = f"SELECT count(*), count(DISTINCT ref) FROM (SELECT uuid_v7() ref FROM events WHERE {decode}(id) = at) s"
    assert "Gather" in db.plan(query) and db.row(query) == (8929, 8929)


@each_key
@pytest.mark.parametrize(
    ("start", "end", "hours"), [("03-29", "04-01", [24, 23, 24]), ("10-25", "10-28", [24, 25, 24])]
)
@pytest.mark.native_only("ulid")
def test_edges_across_a_daylight_saving_change(db, key, start, end, hours):
    first, last, decode = KEYS[key]
    partitioned(db, key)
    db.run("SET timezone = 'Europe/Berlin'")
    parts = create(db, f"2025-{start}", f"2025-{end}")
    db.run(f"""
        INSERT INTO events SELECT unnest(ARRAY[{first}(day), {last}(day + interval '1 day' - interval '1 ms')])
        FROM generate_series(timestamptz '2025-{start}', timestamptz '2025-{end}' - interval '1 day', '1 day') day""")
    spans = f"SELECT count(*), round(extract(epoch FROM max({decode}(id)) - min({decode}(id))) / 3600) FROM "
    assert [db.row(spans + part) for part in parts] == [(2, length) for length in hours]
    db.fails("23514", f"INSERT INTO events VALUES ({first}('2025-{end}'))")
    db.fails("23514", f"INSERT INTO events VALUES ({last}(timestamptz '2025-{start}' - interval '1 ms'))")


def test_the_repeated_hour_gets_a_partition_of_its_own(db):
    partitioned(db, "bigint")
    db.run("SET timezone = 'Europe/Berlin'")
    assert len(set(create(db, "2025-10-26", "2025-10-27", "1 hour"))) == 25


@each_key
@pytest.mark.native_only("ulid")
def test_it_is_idempotent_and_fills_only_gaps(db, key):
    partitioned(db, key)
    db.run(f"CREATE TABLE ancient PARTITION OF events FOR VALUES FROM (MINVALUE) TO ({KEYS[key][0]}('2025-01-02'))")
    db.run("CREATE TABLE rest PARTITION OF events DEFAULT")
    parts = create(db, "2025-01-01", "2025-01-04")
    assert parts == ["ancient", "events_p20250102", "events_p20250103"] == create(db, "2025-01-01", "2025-01-04")
    create(db, "2025-01-06", "2025-01-07")
    create(db, "2025-01-02 09:30", "2025-01-08", "23 hours")
    db.run(
        f"INSERT INTO events SELECT {KEYS[key][0]}(generate_series(timestamptz '2025-01-01', '2025-01-08', '10 min'))"
    )
    assert db.value("SELECT count(*) FROM rest") == 0


@each_key
@pytest.mark.native_only("ulid")
@pytest.mark.parametrize("step", ["1 day", "1 week", "1 month", "6 hours"])
def test_a_job_that_passes_the_present_continues_the_steps(db, key, step):
    partitioned(db, key)
    db.run("SET timezone = 'Europe/Berlin'")
    db.run(f"""SELECT snowflake_create_partitions('events', at, at + 3 * interval '{step}', '{step}')
        FROM generate_series(timestamptz '2025-03-27 10:17:05.123456', '2025-04-02', '3 hours 7 min') AS at""")
    spans = db.rows(f"""SELECT from_time + interval '{step}' = to_time,
        lead(from_time) OVER (ORDER BY from_time) = to_time
        FROM snowflake_partitions('events')""")
    assert spans == [(True, True)] * (len(spans) - 1) + [(True, None)]


def test_months_do_not_drift_and_layouts_count(db):
    partitioned(db, "bigint")
    parts = db.column(
        "SELECT snowflake_create_partitions('events', '2025-01-31', '2025-04-01', '1 month', 'sonyflake')::text"
    )
    assert parts == ["events_p20250131", "events_p20250228", "events_p20250331"]
    insert = (
        "INSERT INTO events VALUES (snowflake_min_id('2025-03-30', 'sonyflake')) RETURNING tableoid::regclass::text"
    )
    assert db.value(insert) == "events_p20250228"


def test_names_are_quoted_and_shortened(db, new_role):
    owner, table = new_role(), '"My ""S"""."a\'; DROP TABLE x; --%s' + "é" * 20 + '"'
    db.run('CREATE SCHEMA "My ""S"""')
    partitioned(db, "bigint", table)
    db.run(f"ALTER TABLE {table} OWNER TO {owner}")
    parts = create(db, "2025-01-01", "2025-01-03", table=table)
    assert [part[-11:] for part in parts] == ['_p20250101"', '_p20250102"']
    assert db.value("SELECT relowner::regrole::text FROM pg_class WHERE oid = $1::regclass", parts[0]) == owner


def test_bad_arguments_create_nothing(db):
    partitioned(db, "bigint")
    db.run("CREATE TABLE plain (id bigint); CREATE TABLE dated (id date) PARTITION BY RANGE (id)")
    for sqlstate, *arguments in [
        ("22023", "events", "2025-01-01", "2025-01-02", "0"),
        ("22023", "events", "2025-01-01", "2025-01-02", "-1 day"),
        ("22023", "events", "2025-01-01", "2026-01-01", "1 month -30 days"),
        ("22023", "events", "2025-01-01", "2075-01-01", "1 second"),
        ("22023", "events", "2025-01-01", "2025-01-01 00:00:00.002", "0.4 ms"),
        ("22023", "events", "2025-01-01", "infinity", "1 day"),
        ("22023", "events", "2025-01-02", "2025-01-01", "1 day"),
        ("22023", "events", None, "2025-01-01", "1 day"),
        ("22023", "plain", "2025-01-01", "2025-01-02", "1 day"),
        ("22023", "dated", "2025-01-01", "2025-01-02", "1 day"),
        ("22003", "events", "2009-01-01", "2012-01-01", "1 year"),
    ]:
        assert db.fails(sqlstate, "SELECT snowflake_create_partitions($1, $2, $3, $4)", *arguments).message_hint
    assert db.value("SELECT count(*) FROM pg_inherits") == 0


def test_bounds_hold_their_tick_and_clamp(db):
    low, high = db.row("SELECT snowflake_min_id($1), snowflake_max_id($1)", "2022-06-28 16:07:40.1059Z")
    assert (low, high) == (1541815603606036480 >> 22 << 22, 1541815603606036480 | (1 << 22) - 1)
    assert db.row("SELECT snowflake_min_id('-infinity'), snowflake_min_id('1999-01-01')") == (0, 0)
    assert db.row("SELECT snowflake_max_id('infinity'), snowflake_max_id('2999-01-01')") == (2**63 - 1,) * 2


def test_uuid_v7_within_leaves_out_other_versions(shared_server, db):
    db.run("""
        CREATE TABLE users (id uuid PRIMARY KEY DEFAULT gen_random_uuid(), created_at timestamptz DEFAULT '2020-01-01');
        CREATE TABLE posts (user_id uuid REFERENCES users ON UPDATE CASCADE);
        INSERT INTO users SELECT FROM generate_series(1, 20000); INSERT INTO posts SELECT id FROM users LIMIT 5""")
    shared_server.psql(manual.named("docs/time-queries.md", "v4-to-v7"), db.database)
    db.run("INSERT INTO users SELECT FROM generate_series(1, 100); ANALYZE users")
    assert db.value("SELECT count(*) FROM users WHERE id >= uuid_v7_min(now() - interval '1 hour')") > 19000
    for span in ["now() - interval '1 hour', 'infinity'", "'-infinity', now() + interval '1 s'"]:
        assert db.value(f"SELECT count(*) FROM users WHERE uuid_v7_within(id, {span})") == 100
    assert "Index Cond" in db.plan("SELECT * FROM users WHERE uuid_v7_within(id, now() - interval '1 hour', now())")
    shared_server.psql(manual.named("docs/time-queries.md", "rekey"), db.database)
    assert db.value("SELECT count(*) FROM posts WHERE uuid_v7_within(user_id, '2020-01-01', '2020-01-02')") == 5
    edges = """SELECT uuid_v7_within(uuid_v7_min(at), at, at + '1 ms'),
        uuid_v7_within(uuid_v7_max(at), '-infinity', at),
        uuid_v7_within(NULL, at, at), uuid_v7_within(uuid_v7(at), NULL, 'infinity'),
        uuid_v7_within('01900000-0000-7000-c000-000000000000', '-infinity', 'infinity') FROM now() AS at"""
    assert db.row(edges) == (True, False, None, None, False)


def test_what_the_manual_says_is_refused(installation, db):
    virtual = "CREATE TABLE t (id bigint, at timestamptz GENERATED ALWAYS AS (snowflake_time(id)) VIRTUAL)"
    db.fails("0A000" if installation.major >= 18 else "42601", virtual)
