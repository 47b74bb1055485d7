"""The online way's result, and what it refuses."""

import pytest

from harness import manual
from harness.session import ODD_SETTINGS
from harness.system import eventually

pytestmark = pytest.mark.both_editions

PHASES = ["add shadows", "copy", "index", "validate", "cut over", "clean up"]
SMALL = "CREATE TABLE orders (id serial PRIMARY KEY, n int); INSERT INTO orders (n) SELECT generate_series(1, 100)"
MIGRATE = "CALL snowflake_online_migrate('orders', 'id')"


def both_ways(migration, twin, schema, way, offline):
    """Loads a schema here and in the twin, as the same role, and migrates the two."""
    role = way.session.value("SELECT current_user")
    if role != "postgres":
        twin.run(f"GRANT CREATE ON SCHEMA public TO {role}")
    for session in (way.session, migration.server.connect(twin.database, role)):
        session.run(schema)
    twin.run(f"SELECT {offline}")
    assert list(dict.fromkeys(phase for phase, _ in way.steps())) == PHASES
    way.run()
    assert migration.schema() == migration.schema(twin.database)
    assert migration.contents(migration.db) == migration.contents(twin)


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
def test_the_result_is_the_offline_ways(migration, db, twin, owner, new_role, online, arguments, offline, key):
    schema = migration.schema_sql("shop", reader=new_role()).replace("id serial", f"id {key}")
    both_ways(migration, twin, schema, online(owner, arguments), offline)
    for table in ("orders", "twin"):
        insert = f"INSERT INTO {table} DEFAULT VALUES RETURNING least(id, 9999)"
        assert db.value(insert) == twin.value(insert)


@pytest.mark.parametrize("who", ["owner", "creator"])
def test_so_it_is_for_all_that_depends_on_a_whole_table(request, migration, db, twin, new_role, online, who):
    schema, way = migration.schema_sql("library", reader=new_role()), online(request.getfixturevalue(who))
    both_ways(migration, twin, schema, way, "snowflake_adopt('orders', 'id')")
    assert db.value("SELECT min(customer) FROM buyers") == 700
    db.run("UPDATE orders SET customer = 777 WHERE id = 9")
    assert db.row("SELECT what, id, customer FROM history") == ("UPDATE", 9, 777)
    assert db.row("INSERT INTO orders (customer) VALUES (800) RETURNING number, ticket") == (350, 301)


@pytest.mark.parametrize("schema", ["partitions", "views"])
def test_so_it_is_for_partitions_and_views(migration, db, twin, new_role, online, schema):
    reader = new_role()
    sql = migration.schema_sql(schema, reader=reader) + f"; GRANT SELECT ON t TO {reader}"
    both_ways(migration, twin, sql, online(db, table="t"), "snowflake_adopt('t', 'id')")
    assert db.column("SELECT conname FROM pg_constraint WHERE NOT convalidated AND conparentid = 0") == []


@pytest.mark.parametrize(
    ("strategy", "bounds"),
    [
        ("HASH", ["WITH (MODULUS 2, REMAINDER 0)", "WITH (MODULUS 2, REMAINDER 1)"]),
        ("RANGE", ["FROM (MINVALUE) TO (50)", "FROM (50) TO (MAXVALUE)"]),
    ],
)
def test_the_key_may_be_the_partition_key(migration, db, creator, online, strategy, bounds):
    for table, column in {"orders": "id serial PRIMARY KEY", "items": "id int REFERENCES orders"}.items():
        creator.run(f"CREATE TABLE {table} ({column}) PARTITION BY {strategy} (id)")
        for number, bound in enumerate(bounds):
            creator.run(f"CREATE TABLE {table}_{number} PARTITION OF {table} FOR VALUES {bound}")
    creator.run("INSERT INTO orders SELECT FROM generate_series(1, 100); INSERT INTO items TABLE orders")
    before = migration.contents(db)
    online(creator).run()
    assert migration.contents(db) == before
    key = creator.value("INSERT INTO orders DEFAULT VALUES RETURNING id")
    creator.run("INSERT INTO items VALUES ($1)", key)
    creator.fails("23503", "INSERT INTO items VALUES (101)")
    creator.fails("23503", "DELETE FROM orders WHERE id = 7")
    assert key > 2**40 and db.value(
        "SELECT convalidated FROM pg_constraint WHERE conrelid = 'items'::regclass AND conparentid = 0"
    )


@pytest.mark.parametrize("name", ["online", "online-psql"])
def test_the_manuals_runbooks(migration, shared_server, db, owner, online, name):
    owner.run(SMALL)
    shared_server.psql(manual.named("docs/migration.md", name), db.database, owner.role)
    assert online(owner).steps() == []
    assert owner.value("INSERT INTO orders DEFAULT VALUES RETURNING snowflake_shard(id)") == 37


@pytest.mark.parametrize("col", ["'id'", "'id'::name", "'id'::text", "'id'::varchar", "col => ' ID '"])
def test_the_plan_takes_its_arguments_in_every_form(db, col):
    db.run(SMALL)
    for rest in ["", ", adopt => true", ", subscribers_ready => true"]:
        assert db.column(f"SELECT phase FROM snowflake_online_plan('orders', {col}{rest})") == PHASES


@pytest.mark.parametrize(
    "settings", [ODD_SETTINGS, "SET default_transaction_isolation = serializable; SET search_path = ''"]
)
def test_the_callers_settings_do_no_harm(migration, owner, settings):
    owner.run(f"""{SMALL}; CREATE VIEW v AS SELECT id, '{{a,NULL}}'::text[] AS list FROM orders;
        CREATE INDEX partial ON orders (id) WHERE n::text <> ALL ('{{a,NULL}}')""")
    index = "SELECT pg_get_indexdef('partial'::regclass)"
    before = migration.db.value(index)
    owner.run(settings)
    owner.run(MIGRATE.replace("snowflake", "public.snowflake").replace("orders", "public.orders"))
    assert migration.db.row("SELECT pg_typeof(id)::text, list FROM v LIMIT 1") == ("bigint", ["a", None])
    assert migration.db.value(index) == before


def test_odd_names_are_quoted(db, creator):
    table, key = '"a b%s"."it\'s \\ ""$body$"" %I"', '"before ""x"" $$"'
    creator.run(
        f'CREATE SCHEMA "a b%s"; CREATE TABLE {table} ({key} serial PRIMARY KEY, "into" int, file int, new int)'
    )
    call = db.value("SELECT format('%L, %L', $1::text, $2::text)", table, key)
    for phase, sql in creator.rows(f"SELECT phase, sql FROM snowflake_online_plan({call})"):
        creator.run(f"INSERT INTO {table} VALUES (DEFAULT, 1, 2, 3)")
        creator.run(sql)
        assert phase in PHASES
    assert db.row(f'SELECT count(*), sum("into" + file + new), max({key}) > 2 ^ 40 FROM {table}') == (6, 36, True)


def test_a_bigint_key_needs_only_the_cut_over(db, online):
    db.run("""CREATE TABLE orders (n int, id bigserial, PRIMARY KEY (n, id)) PARTITION BY HASH (n);
        CREATE TABLE part PARTITION OF orders FOR VALUES WITH (MODULUS 1, REMAINDER 0)""")
    assert [phase for phase, _ in online(db).steps()] == ["cut over"] and online(db, ", adopt => false").steps() == []
    db.run("INSERT INTO orders VALUES (1, snowflake_min_id(now() + interval '1 day'))")
    assert "lies above" in db.fails("55000", online(db).step("cut over")).message_primary
    db.run("DELETE FROM orders")
    online(db).run()
    assert db.value("INSERT INTO orders VALUES (1) RETURNING snowflake_shard(id)") == 37


def test_the_cut_over_builds_nothing(migration, db, new_role, online):
    migration.load("shop", reader=new_role())
    way = online(db)
    way.run(until="cut over")
    files = "SELECT relfilenode FROM pg_class WHERE relkind IN ('r', 'i')"
    before = set(db.column(files))
    db.run(way.step("cut over"))
    assert set(db.column(files)) <= before


def test_a_materialized_view_is_filled_while_writers_go_on(migration, db, creator, online, background):
    creator.run(f"""{SMALL}; CREATE VIEW v AS TABLE orders;
        CREATE MATERIALIZED VIEW m AS SELECT count(id), pg_advisory_xact_lock(7)::text FROM v""")
    way = online(creator)
    way.run(until="cut over")
    db.run("SELECT pg_advisory_lock(7); SET lock_timeout = '5s'; INSERT INTO orders DEFAULT VALUES")
    cut_over = background.submit(creator.run, way.step("cut over"))
    eventually(lambda: db.value("SELECT pg_blocking_pids($1) <> '{}'", creator.pid))
    db.run("INSERT INTO orders DEFAULT VALUES; TABLE m")
    db.run("SELECT pg_advisory_unlock(7)")
    cut_over.result()
    assert db.row("SELECT (SELECT count FROM m), (SELECT count(*) FROM v)") == (101, 102)


@pytest.mark.parametrize("phase", PHASES[1:5])
@pytest.mark.parametrize("who", ["owner", "creator"])
def test_an_abort_leaves_all_as_it_was(request, migration, db, new_role, online, phase, who):
    owner = request.getfixturevalue(who)
    owner.run(migration.schema_sql("shop", reader=new_role()))
    before, way = (migration.schema(), migration.contents(db)), online(owner)
    way.run(until=phase)
    assert way.progress()["orders"] == [phase, 0 if phase == "copy" else 100]
    owner.run("SELECT snowflake_online_abort('orders', 'id')")
    assert (migration.schema(), migration.contents(db)) == before and way.progress() == {}
    owner.run("SELECT snowflake_online_abort('orders', 'id')")
    assert "no online migration" in owner.notices[-1]


def test_after_the_cut_over_there_is_no_abort(db, online):
    db.run(SMALL)
    online(db).run(until="clean up")
    assert online(db).progress() == {"orders": ["clean up", 100]}
    db.fails("55000", "SELECT snowflake_online_abort('orders', 'id')")


def test_an_abort_drops_no_table_that_a_strangers_notes_name(db, owner, online):
    db.run(SMALL)
    owner.run("""CREATE TABLE _snowflake_log_1 ();
        COMMENT ON TABLE _snowflake_log_1 IS '{"name": "orders", "key": {"relation": 1, "number": 1}}';
        CREATE TABLE _snowflake_log_99999999999 (); COMMENT ON TABLE _snowflake_log_99999999999 IS '{' """)
    db.run("SELECT snowflake_online_abort('orders', 'id')")
    assert db.value("SELECT count(*) FROM orders") == 100 and online(db).progress() == {}


@pytest.mark.parametrize("who", ["owner", "creator"])
def test_shadow_and_log_show_no_role_more_than_the_table(request, migration, db, new_role, online, who):
    owner, reader = request.getfixturevalue(who), new_role()
    db.run(f"GRANT pg_read_all_data TO {reader}")
    owner.run(";".join(f"ALTER DEFAULT PRIVILEGES GRANT ALL ON {it} TO {reader}" for it in ["TABLES", "FUNCTIONS"]))
    owner.run(f"{SMALL}; ALTER TABLE orders ENABLE ROW LEVEL SECURITY; CREATE POLICY own ON orders USING (n = 0)")
    online(owner).run(until="validate")
    app = migration.connect(reader)
    app.run("INSERT INTO orders VALUES (500, 0)")
    ours = db.column(
        "SELECT oid::regclass::text FROM pg_class WHERE relkind = 'r' AND oid::regclass::text ~ 'snowflake_'"
    )
    assert [db.value(f"SELECT count(*) > 0 FROM {it}") for it in ours] == [True, True]
    for table in ours:
        assert app.rows(f"TABLE {table}") == []
        app.fails("42501", f"TRUNCATE {table}")
    assert (
        app.column("SELECT has_function_privilege(oid, 'EXECUTE') FROM pg_proc WHERE proname ~ '^_snowflake_sync_'")
        == [False] * 2
    )
    online(owner).run()
    assert app.column("SELECT id FROM orders") == [500]


def test_forced_row_security_needs_a_role_that_bypasses_it(db, owner, online):
    owner.run(f"""{SMALL}; ALTER TABLE orders ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
        CREATE POLICY few ON orders USING (n < 3)""")
    assert "BYPASSRLS" in owner.fails("0A000", MIGRATE).message_primary
    online(db).run(until="cut over")
    owner.run("UPDATE orders SET n = 0")
    online(db).run()
    assert owner.column("SELECT n FROM orders") == [0, 0] and db.value("SELECT count(*) FROM orders") == 100


def test_it_warns_before_it_starts(migration, db, online):
    unset = {
        "native": "SET snowflake_id.shard_id = -1",
        "sql": "ALTER FUNCTION _snowflake_stored_shard RESET application_name",
    }
    db.run(f"{SMALL}; {unset[db.edition]}")
    schema = migration.schema()
    warning = db.value("SELECT warning FROM snowflake_online_plan('orders', 'id') WHERE step = 1")
    for words in ["kB of extra disk", "prepared", "shard_id is not set"]:
        assert words in warning
    assert db.notices == [f"WARNING: {warning}"] and migration.schema() == schema


@pytest.mark.parametrize(
    ("obstacle", "name"),
    [
        ("CREATE TABLE child () INHERITS (orders)", "child inherits"),
        ("CREATE FUNCTION f(int) RETURNS int IMMUTABLE RETURN $1; CREATE INDEX by_f ON orders (f(id))", "by_f"),
        ("CREATE FUNCTION f(int) RETURNS int RETURN $1; CREATE VIEW with_f AS SELECT f(id) FROM orders", "with_f"),
        ("ALTER TABLE orders ADD twice bigint GENERATED ALWAYS AS (id * 2) STORED", "twice"),
        ("CREATE TABLE archive (whole orders)", "archive.whole"),
        ("CREATE TYPE pair AS (whole orders)", "pair"),
        ("CREATE DOMAIN checked AS orders", "checked"),
        ("CREATE TABLE watched (tbl regclass); INSERT INTO watched VALUES ('orders')", "watched.tbl"),
        ("CREATE TABLE parts (o int REFERENCES orders) PARTITION BY RANGE (o)", "parts has no partition"),
        ("RESET ROLE; CREATE VIEW theirs AS SELECT n FROM orders", "theirs belongs to"),
        ("RESET ROLE; CREATE PUBLICATION feed FOR TABLE orders", "publication feed belongs to"),
        ("RESET ROLE; CREATE PUBLICATION feed FOR TABLES IN SCHEMA public", "CREATE on the database"),
        (
            """GRANT SELECT ON orders TO pg_monitor WITH GRANT OPTION;
            SET ROLE pg_monitor; GRANT SELECT ON orders TO PUBLIC""",
            "orders has a privilege that pg_monitor granted to PUBLIC",
        ),
    ],
)
def test_what_it_cannot_do_exactly_is_refused_by_name(migration, db, owner, obstacle, name):
    db.run(f"SET ROLE {owner.role}; {SMALL}; {obstacle}; RESET ROLE")
    schema = migration.schema()
    error = owner.fails("0A000", MIGRATE)
    assert name in error.message_primary and error.message_hint and migration.schema() == schema


def test_two_keys_of_one_table_take_turns(db, online):
    db.run(f"{SMALL}; CREATE TABLE users (id serial PRIMARY KEY); ALTER TABLE orders ADD buyer int REFERENCES users")
    online(db).run(until="index")
    db.follow(db.fails("55000", "SELECT * FROM snowflake_online_plan('users', 'id')").message_hint)
    online(db, table="users").run(until="clean up")
    db.run(MIGRATE)
    online(db, table="users").run()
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
    assert db.fails("22023", "CALL snowflake_online_migrate('orders', 'id', subscribers_ready => NULL)").message_hint
