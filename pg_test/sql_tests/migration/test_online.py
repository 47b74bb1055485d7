"""The online way's result, and what it refuses."""

from collections import Counter

import pytest

from harness import manual
from harness.session import ODD_SETTINGS

pytestmark = pytest.mark.both_editions

PHASES = ["add shadows", "copy", "index", "validate", "cut over", "clean up"]
TABLES = ["orders", "items", '"Odd "" name"', "wide", "twin", "audit"]
SMALL = "CREATE TABLE orders (id serial PRIMARY KEY, n int); INSERT INTO orders (n) SELECT generate_series(1, 100)"
INDEX_COLUMNS = """SELECT indexrelid::regclass::text, array_agg(attname::text ORDER BY attnum) FROM pg_index
    JOIN pg_attribute ON attrelid = indexrelid
    WHERE indexrelid >= 16384 AND indexrelid::regclass::text !~ 'toast' GROUP BY 1 ORDER BY 1"""


def values(session):
    """By column name, so that order does not matter."""
    return {table: session.column(f"SELECT to_jsonb(t)::text FROM {table} t ORDER BY 1") for table in TABLES}


@pytest.mark.parametrize(
    ("arguments", "offline", "key"),
    [
        ("", "snowflake_adopt('orders', 'id')", "serial"),
        (", 'discord'", "snowflake_adopt('orders', 'id', 'discord')", "int GENERATED ALWAYS AS IDENTITY"),
        (", adopt => false", "snowflake_widen('orders', 'id')", "serial"),
        (", adopt => false", "snowflake_widen('orders', 'id')", "smallint GENERATED ALWAYS AS IDENTITY"),
        ("", "snowflake_adopt('orders', 'id')", "bigserial"),
    ],
)
def test_the_result_is_the_offline_ways(migration, shared_server, db, owner, new_role, online, arguments, offline, key):
    owner.run(migration.schema_sql("shop", reader=new_role()).replace("id serial", f"id {key}"))
    before, (copy, other) = values(db), migration.restore()
    other.run(f"SELECT {offline}")

    way = online(owner, arguments)
    assert list(dict.fromkeys(phase for phase, _ in way.steps())) == PHASES
    way.run()
    ours, theirs = Counter(migration.schema()), Counter(migration.schema(copy))
    assert (ours - theirs, theirs - ours) == (Counter(), Counter())
    assert values(db) == before and db.rows(INDEX_COLUMNS) == other.rows(INDEX_COLUMNS)
    insert = "INSERT INTO {} DEFAULT VALUES RETURNING least(id, 9999)"
    assert [db.value(insert.format(it)) for it in ("orders", "twin")] == [
        other.value(insert.format(it)) for it in ("orders", "twin")
    ]
    db.run(f"DROP DATABASE {copy} WITH (FORCE)")


def test_the_manuals_runbook_in_psql(migration, shared_server, db, owner, online):
    owner.run(SMALL)
    shared_server.psql(manual.named("docs/migration.md", "online"), db.database, owner.role)
    assert online(owner).steps() == []
    assert owner.value("INSERT INTO orders DEFAULT VALUES RETURNING snowflake_shard(id)") == 37


@pytest.mark.parametrize(
    "settings", [ODD_SETTINGS, "SET default_transaction_isolation = serializable; SET search_path = ''"]
)
@pytest.mark.native_only("serializable")
def test_the_callers_settings_do_no_harm(migration, owner, online, settings):
    owner.run(f"{SMALL}; CREATE VIEW v AS SELECT id, '{{a,NULL}}'::text[] AS list FROM orders")
    steps = online(owner).steps()
    owner.run(settings)
    for _, sql in steps:
        owner.run(sql)
    assert migration.db.row("SELECT pg_typeof(id)::text, list FROM v LIMIT 1") == ("bigint", ["a", None])


def test_an_index_whose_constants_were_misread_is_built_again(db, migration, online):
    db.run(f"{SMALL}; CREATE INDEX partial ON orders (id) WHERE n::text <> ALL ('{{a,NULL}}')")
    definition, odd = db.value("SELECT pg_get_indexdef('partial'::regclass)"), migration.connect()
    odd.run("SET array_nulls = off")
    online(odd).run(until="cut over")
    db.fails("55000", online(db).step("cut over"))
    online(db).run()
    assert db.value("SELECT pg_get_indexdef('partial'::regclass)") == definition


def test_a_bigint_key_needs_only_the_cut_over(db, online):
    db.run("""CREATE TABLE orders (n int, id bigserial, PRIMARY KEY (n, id)) PARTITION BY HASH (n);
        CREATE TABLE part PARTITION OF orders FOR VALUES WITH (MODULUS 1, REMAINDER 0)""")
    assert [phase for phase, _ in online(db).steps()] == ["cut over"] and online(db, ", adopt => false").steps() == []
    db.run("INSERT INTO orders VALUES (1, snowflake_min_id(now() + interval '1 day'))")
    assert "lies above" in db.fails("55000", online(db).step("cut over")).message_primary
    db.run("DELETE FROM orders")
    online(db).run()
    assert db.value("INSERT INTO orders VALUES (1) RETURNING snowflake_shard(id)") == 37


def test_the_cut_over_scans_and_builds_nothing(migration, db, new_role, online):
    migration.load("shop", reader=new_role())
    way = online(db)
    way.run(until="cut over")
    cut_over, session = way.step("cut over"), migration.connect()
    files = "SELECT relfilenode FROM pg_class WHERE relkind IN ('r', 'i')"
    before = set(db.column(files))
    session.run(f"BEGIN; {cut_over}")
    assert session.value("SELECT sum(seq_tup_read + coalesce(idx_tup_fetch, 0)) FROM pg_stat_xact_user_tables") == 0
    assert set(session.column(files)) <= before


@pytest.mark.parametrize("phase", PHASES[1:5])
def test_an_abort_leaves_all_as_it_was(migration, db, owner, new_role, online, phase):
    owner.run(migration.schema_sql("shop", reader=new_role()))
    before, way = (migration.schema(), values(db)), online(owner)
    way.run(until=phase)
    assert way.progress()["orders"] == [phase, 0 if phase == "copy" else 100]
    owner.run("SELECT snowflake_online_abort('orders', 'id')")
    assert (migration.schema(), values(db)) == before and way.progress() == {}
    owner.run("SELECT snowflake_online_abort('orders', 'id')")
    assert "no online migration" in owner.notices[-1]


def test_after_the_cut_over_there_is_no_abort(db, online):
    db.run(SMALL)
    online(db).run(until="clean up")
    assert online(db).progress() == {"orders": ["clean up", 100]}
    db.fails("55000", "SELECT snowflake_online_abort('orders', 'id')")


def test_it_warns_before_it_starts(migration, db, online):
    unset = {"native": "SET snowflake_id.shard_id = -1", "sql": "SELECT setval('_snowflake_home_shard', 0, false)"}
    db.run(f"{SMALL}; {unset[db.edition]}")
    schema = migration.schema()
    warning = db.value("SELECT warning FROM snowflake_online_plan('orders', 'id') WHERE step = 1")
    for words in [
        "kB of extra disk",
        "SELECT *",
        "prepared",
        "move to the end",
        "public.orders.id",
        "shard_id is not set",
    ]:
        assert words in warning
    assert db.notices == [f"WARNING: {warning}"] and migration.schema() == schema


@pytest.mark.parametrize(
    ("obstacle", "name"),
    [
        ("CREATE TABLE parts (o int REFERENCES orders, n int) PARTITION BY HASH (n)", "parts is partitioned"),
        ("CREATE TABLE child () INHERITS (orders)", "child inherits"),
        ("CREATE PUBLICATION feed FOR TABLE orders", "published by feed"),
        ("CREATE MATERIALIZED VIEW m AS TABLE orders", "m is a materialized view"),
        ("ALTER TABLE orders ADD CONSTRAINT later UNIQUE (n, id) DEFERRABLE", "later"),
        ("ALTER TABLE orders ADD CONSTRAINT apart EXCLUDE (id WITH =)", "apart"),
        ("ALTER TABLE orders ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY", "row security"),
        (
            'CREATE TRIGGER "é" BEFORE UPDATE ON orders FOR EACH ROW '
            "EXECUTE FUNCTION suppress_redundant_updates_trigger()",
            "é",
        ),
        ("CREATE FUNCTION f(int) RETURNS int IMMUTABLE RETURN $1; CREATE INDEX by_f ON orders (f(id))", "by_f"),
        ("ALTER TABLE orders ADD twice bigint GENERATED ALWAYS AS (id * 2) STORED", "twice"),
    ],
)
def test_what_it_cannot_do_safely_is_refused_by_name(migration, db, owner, obstacle, name):
    db.run(f"GRANT CREATE ON DATABASE {db.database} TO {owner.role}")
    owner.run(f"{SMALL}; {obstacle}")
    schema = migration.schema()
    error = owner.fails("0A000", "SELECT * FROM snowflake_online_plan('orders', 'id')")
    assert name in error.message_primary and migration.schema() == schema
    assert name in ("by_f", "twice") or "snowflake_adopt" in error.message_hint


def test_two_keys_of_one_table_take_turns(db, online):
    db.run(f"{SMALL}; CREATE TABLE users (id serial PRIMARY KEY); ALTER TABLE orders ADD buyer int REFERENCES users")
    online(db).run(until="index")
    db.follow(db.fails("55000", "SELECT * FROM snowflake_online_plan('users', 'id')").message_hint)
    for sql in db.column("SELECT sql FROM snowflake_online_plan('users', 'id') WHERE phase <> 'clean up'"):
        db.run(sql)
    db.run("SELECT _snowflake_revalidate('users'), _snowflake_finish('users')")
    online(db).run(until="index")
    db.run("SELECT snowflake_online_abort('orders', 'id')")
    online(db).run()
    assert db.value("SELECT bool_and(convalidated) FROM pg_constraint WHERE conrelid = 'orders'::regclass")


def test_bad_arguments(db):
    db.run(SMALL)
    for sqlstate, call in [
        ("42703", "plan('orders', 'nope')"),
        ("22023", "plan(NULL, 'id')"),
        ("22023", "plan('orders', 'id', adopt => NULL)"),
        ("22023", "plan('orders', 'id', pause => '-1 s')"),
        ("42703", "abort('orders', 'nope')"),
        ("22023", "abort(NULL, 'id')"),
    ]:
        assert db.fails(sqlstate, f"SELECT * FROM snowflake_online_{call}").message_hint
