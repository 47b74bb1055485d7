"""Keys that are too small to hold a time, as those from before an adoption are."""

import pytest

pytestmark = pytest.mark.both_editions

CUTOFF = "now() - interval '90 days'"
ADOPTED = """
    CREATE TABLE t (id serial PRIMARY KEY, created_at timestamptz DEFAULT now());
    CREATE TABLE lines (parent int REFERENCES t ON DELETE CASCADE);
    INSERT INTO t SELECT FROM generate_series(1, 30); INSERT INTO lines SELECT id FROM t;
    SELECT snowflake_adopt('t', 'id'); INSERT INTO t DEFAULT VALUES"""
DELETES = [
    f"DELETE FROM t WHERE id < snowflake_min_id({CUTOFF})",
    f"DELETE FROM t WHERE id < snowflake_min_id({CUTOFF}, (SELECT snowflake_layout_of('t', 'id')))",
    "DELETE FROM t WHERE snowflake_max_id('2026-01-01', 'twitter') >= id",
    "DELETE FROM t WHERE NOT id >= snowflake_min_id('2026-01-01') OR created_at IS NULL",
    "DELETE FROM t WHERE id IN (SELECT id FROM t WHERE id < snowflake_min_id('2026-01-01') ORDER BY id LIMIT 100)",
    "WITH gone AS (DELETE FROM t WHERE id < snowflake_min_id('2026-01-01') RETURNING id) SELECT count(*) FROM gone",
    """WITH old AS (SELECT id FROM t WHERE id < snowflake_min_id('2026-01-01') LIMIT 100 FOR UPDATE SKIP LOCKED)
        DELETE FROM t USING old WHERE t.id = old.id""",
    "DELETE FROM t WHERE id <= (SELECT max(id) FROM t WHERE id < snowflake_min_id('2026-01-01'))",
    "DELETE FROM t WHERE ctid = ANY (ARRAY(SELECT DISTINCT ctid FROM t WHERE id < snowflake_min_id('2026-01-01')))",
    f"""CREATE VIEW old WITH (security_barrier) AS SELECT * FROM t WHERE id < snowflake_min_id({CUTOFF});
        DELETE FROM old""",
    "DELETE FROM t USING (SELECT snowflake_min_id('2026-01-01') AS bound) c WHERE id < bound",
    "DELETE FROM t WHERE id < (SELECT snowflake_min_id('2026-01-01'))",
    "DELETE FROM t WHERE id <= snowflake_min_id(clock_timestamp() - interval '90 days')",
    f"DO $$ DECLARE bound bigint := snowflake_min_id({CUTOFF}); BEGIN DELETE FROM t WHERE id < bound; END $$",
    f"MERGE INTO t USING (SELECT 1) s ON id < snowflake_min_id({CUTOFF}) WHEN MATCHED THEN DELETE",
    f"""WITH s (b) AS MATERIALIZED (SELECT snowflake_min_id({CUTOFF}))
        MERGE INTO t USING s ON id < b WHEN MATCHED THEN DELETE""",
    f"MERGE INTO t USING (SELECT 1) s ON true WHEN MATCHED AND id < snowflake_min_id({CUTOFF}) THEN DELETE",
]


def test_in_every_preset_small_and_negative_keys_read_as_null(db):
    assert db.column("""
        SELECT DISTINCT num_nonnulls(snowflake_time(key, layout), snowflake_shard(key, layout), created_at, shard_id,
            datacenter_id, worker_id, sequence) + snowflake_within(key, '-infinity', 'infinity', layout)::int
        FROM snowflake_layouts, unnest('{-9223372036854775808, -1, 0, 1, 2147483647, 68719476735}'::bigint[]) AS key,
            snowflake_decode(key, layout)""") == [0]
    assert db.value("""SELECT bool_and(snowflake_time(key, layout) - starts_at < '5 hours'
        AND snowflake_within(key, '-infinity', 'infinity', layout)) FROM snowflake_layouts, CAST(2 ^ 36
            AS bigint) key""")


@pytest.mark.parametrize("shape", ["41, 10, 12", "41, 6, 6", "31, 6, 0, 1000", "20, 22, 21"])
@pytest.mark.parametrize("age", ["-1 min", "2 s", "10 s", "10 min", "60 days"])
def test_no_id_that_is_issued_reads_as_null(db, shape, age):
    epoch = f"date_trunc('second', now() + '1 s') - interval '{age}'"
    layout = db.value(f"SELECT snowflake_layout_since({epoch}, {shape})::text")
    if age == "-1 min":
        assert "in the future" in db.fails("22003", "SELECT gen_snowflake($1)", layout).message_primary
    elif db.value("SELECT ends_at > now() + '1 min' FROM snowflake_layout_info($1)", layout):
        assert db.value("SELECT snowflake_time(gen_snowflake($1), $1) >= now() - interval '1 s'", layout)
    else:
        db.fails("2200H", "SELECT gen_snowflake($1)", layout)


def test_none_is_issued_in_a_layouts_first_second(db):
    db.fails("22003", "SELECT gen_snowflake(snowflake_layout_since(clock_timestamp() + '100 ms'))")
    assert db.value("""SELECT snowflake_time(snowflake_make(starts_at + '999 ms', 0, 0, it), it) IS NULL
        AND snowflake_time(snowflake_make(starts_at + '1 s', 0, 0, it), it) = starts_at + '1 s'
        FROM snowflake_layout_since('2027-01-01Z') AS it, snowflake_layout_info(it)""")


@pytest.mark.native_only
def test_a_backfill_issues_no_such_id_either(db):
    db.fails("22003", "SELECT snowflake_backfill(starts_at, 999) FROM snowflake_layout_info('twitter')")


@pytest.mark.parametrize("test", [f"snowflake_time(id) < {CUTOFF}", f"snowflake_within(id, '-infinity', {CUTOFF})"])
def test_retention_by_time_keeps_the_rows_from_before_an_adoption(db, test):
    db.run(f"{ADOPTED}; INSERT INTO t VALUES (snowflake_min_id('2025-01-01')), (-5)")
    assert db.column(f"DELETE FROM t WHERE {test} RETURNING snowflake_time(id) = '2025-01-01'") == [True]
    assert any("hold no time" in it and "created_at" in it for it in db.notices)


@pytest.mark.native_only
@pytest.mark.parametrize("is_first", [True, False])
@pytest.mark.parametrize("delete", DELETES)
def test_a_delete_by_a_bound_fails_until_the_old_keys_are_known_to_be_older(shared_server, db, delete, is_first):
    def session():
        return shared_server.connect(db.database) if is_first else db

    db.run(ADOPTED)
    assert "snowflake_within" in session().fails("22023", delete).message_hint
    db.run("INSERT INTO t VALUES (snowflake_min_id('2025-01-01'))")
    session().run(delete)
    assert db.value("SELECT count(*) FROM t") == 1


@pytest.mark.native_only
def test_it_guards_references_parameters_partitions_and_plain_roles(shared_server, db, new_role):
    role = new_role()
    db.run(f"""{ADOPTED}; CREATE TABLE parts (n int, id bigint DEFAULT gen_snowflake()) PARTITION BY RANGE (id);
        CREATE TABLE rest (id bigint, n int); ALTER TABLE parts ATTACH PARTITION rest DEFAULT;
        INSERT INTO parts (id) SELECT generate_series(1, 100000); GRANT SELECT, DELETE ON t, lines, parts TO {role}""")
    session = shared_server.connect(db.database, role)
    for mode in ("custom", "generic"):
        session.run(f"SET plan_cache_mode = force_{mode}_plan")
        for start in ("t WHERE id", "lines WHERE parent", "parts WHERE id"):
            session.fails("22023", f"DELETE FROM {start} < snowflake_min_id($1, $2)", "2026-01-01", "twitter")


@pytest.mark.native_only
@pytest.mark.parametrize(
    ("delete", "left"),
    [
        (f"DELETE FROM t WHERE id < snowflake_min_id({CUTOFF}) AND created_at < {CUTOFF}", 31),
        (
            f"DELETE FROM t WHERE id < snowflake_min_id({CUTOFF}) AND NOT EXISTS (SELECT FROM lines WHERE parent = id)",
            31,
        ),
        (f"DELETE FROM t WHERE id BETWEEN snowflake_min_id('2020-01-01') AND snowflake_max_id({CUTOFF})", 31),
        (f"DELETE FROM t WHERE id >= snowflake_min_id({CUTOFF})", 30),
        ("DELETE FROM t WHERE id <= snowflake_max_id(now() + '1 s')", 0),
        ("DELETE FROM t WHERE id < 11", 21),
        ("DELETE FROM t WHERE id < 68719476736", 1),
        ("DELETE FROM t WHERE id < (SELECT max(id) FROM t)", 1),
        (
            f"""MERGE INTO t USING (SELECT 1) s ON id < snowflake_min_id({CUTOFF})
                WHEN MATCHED AND created_at < {CUTOFF} THEN DELETE WHEN MATCHED THEN UPDATE SET created_at = now()""",
            31,
        ),
        (f"SELECT FROM t WHERE id < snowflake_min_id({CUTOFF})", 31),
    ],
)
def test_it_stops_no_other_statement(db, delete, left):
    db.run(f"{ADOPTED}; {delete}")
    assert db.value("SELECT count(*) FROM t") == left


@pytest.mark.parametrize(
    ("reached", "layout"), [(10**12, "'twitter'"), (10**7, "snowflake_layout(1797000000000, 41, 6, 6)")]
)
def test_a_sequence_whose_keys_would_read_as_times_is_not_adopted(db, reached, layout):
    db.run(f"CREATE TABLE t (id bigserial PRIMARY KEY); INSERT INTO t VALUES ({reached})")
    for call in ("SELECT snowflake_adopt", "CALL snowflake_online_migrate"):
        assert "would read as made on" in db.fails("55000", f"{call}('t', 'id', {layout})").message_primary
    assert any(
        "will fail" in (it or "")
        for it in db.column(f"SELECT warning FROM snowflake_migration_plan('t', 'id', {layout})")
    )


def test_a_layout_that_would_change_the_times_of_stored_keys_is_refused(db):
    db.run("CREATE TABLE t (id bigint PRIMARY KEY DEFAULT gen_snowflake('discord')); INSERT INTO t DEFAULT VALUES")
    for call in ("SELECT snowflake_adopt", "CALL snowflake_online_migrate"):
        assert "other times" in db.fails("55000", f"{call}('t', 'id', 'twitter')").message_primary
    db.run("SELECT snowflake_adopt('t', 'id', snowflake_layout(1420070400000, 41, 12, 10))")
    db.run("UPDATE t SET id = 7; SELECT snowflake_adopt('t', 'id', 'twitter')")
    assert db.value("SELECT snowflake_layout_of('t', 'id')::text") == "twitter"
