"""Either way gives the answers of before, or refuses by name."""

import pytest

pytestmark = pytest.mark.both_editions

TABLE = "CREATE TABLE t (id serial PRIMARY KEY, n int); INSERT INTO t (n) VALUES (1), (2)"
WAYS = ["SELECT snowflake_adopt('t', 'id')", "CALL snowflake_online_migrate('t', 'id')"]
OVERLOADS = """CREATE FUNCTION shown(int) RETURNS boolean IMMUTABLE RETURN $1 > 1;
    CREATE FUNCTION shown(bigint) RETURNS boolean IMMUTABLE RETURN true"""
CHANGING = {
    "an overload": f"{OVERLOADS}; CREATE VIEW culprit AS SELECT id FROM t WHERE shown(id)",
    "an overload in an index": f"{OVERLOADS}; CREATE INDEX culprit ON t (n) WHERE shown(id)",
    "a function for any type": """CREATE FUNCTION hex(anyelement) RETURNS text LANGUAGE sql AS 'SELECT to_hex($1)';
        CREATE VIEW culprit AS SELECT hex(id) FROM t""",
    "a shift": "CREATE VIEW culprit AS SELECT id << 31 AS shifted FROM t",
    "to_hex": "CREATE INDEX culprit ON t (to_hex(id))",
    "a join's whole row": """CREATE TABLE u (id int); CREATE VIEW culprit AS SELECT to_json(j)
        FROM (t JOIN u USING (id)) j;
        ALTER TABLE u ADD secret text""",
}
STAYING = """
    CREATE FUNCTION wide(bigint) RETURNS bigint IMMUTABLE RETURN $1; CREATE TABLE u (id int);
    CREATE VIEW v AS SELECT wide(id), id + 1 AS next, to_hex(n), n << 2 AS shifted, to_json(j)->>'n' AS whole
        FROM (t JOIN u USING (id)) j;
    CREATE VIEW report AS SELECT sum(id) > 0 AS has_any, sum(id >> 1) + 1 AS total FROM t;
    CREATE INDEX ON t ((id % 7)) WHERE id > 0; INSERT INTO u VALUES (1)"""
TRIGGER = """CREATE FUNCTION fill() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN {} RETURN NEW; END $$;
    CREATE TRIGGER fill BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION fill()"""


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("case", CHANGING)
def test_what_would_answer_otherwise_is_refused_before_any_change(migration, db, way, case):
    db.run(f"{TABLE}; {CHANGING[case]}")
    schema = migration.schema()
    assert "culprit" in db.fails("0A000", way).message_primary and migration.schema() == schema


@pytest.mark.parametrize("way", WAYS)
def test_what_answers_alike_goes_through(db, way):
    db.run(f"{TABLE}; {STAYING}")
    rows = db.rows("TABLE v")
    db.run(way)
    assert db.rows("TABLE v") == rows != []


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize(
    "body",
    [
        "NEW.id := nextval('t_id_seq');",
        "DECLARE x int; BEGIN SELECT nextval('t_id_seq') INTO x; NEW.id := x; END;",
        "NEW.id := coalesce(NEW.id, next_key());",
        "IF NEW.id IS NULL THEN\r\n SELECT NEXTVAL ('t_id_seq') INTO new.\"id\"; END IF;",
    ],
)
def test_a_trigger_that_counts_the_key_is_refused(db, way, body):
    db.run(f"{TABLE}; {TRIGGER.format(body)}; CREATE FUNCTION next_key() RETURNS int RETURN nextval('t_id_seq'::text)")
    assert "trigger fill" in db.fails("0A000", way).message_primary
    db.run("SELECT snowflake_widen('t', 'id')")


@pytest.mark.parametrize(
    "body",
    [
        "NEW.n := nextval('other'); -- NEW.id := nextval('other');\n",
        "NEW.id := snowflake_nextval();",
        "DECLARE x int; BEGIN x := nextval('other'); NEW.n := x; NEW.id := gen_snowflake(); END;",
        "IF NEW.id = 0 THEN NEW.n := nextval('other'); END IF;",
    ],
)
def test_other_triggers_are_not(migration, db, body):
    db.run(f"{TABLE}; CREATE SEQUENCE other; {TRIGGER.format(body)}")
    migration.adopt("t")


def test_so_is_contribs_autoinc(db):
    db.run(f"""{TABLE}; CREATE EXTENSION autoinc;
        CREATE TRIGGER fill BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION autoinc(id, t_id_seq)""")
    assert "trigger fill" in db.fails("0A000", WAYS[0]).message_primary


def test_columns_of_other_types_that_hold_the_key_are_named(migration, db):
    narrow, wide = ["numeric(10)", "varchar(12)", "float8", "numeric(20, 2)"], ["numeric(19)", "text", "varchar(19)"]
    db.run(TABLE + "".join(f"; CREATE TABLE u{n} (t_id {it})" for n, it in enumerate(narrow + wide)))
    warnings = migration.warnings("t")
    assert [n for n in range(7) if f"public.u{n}.t_id" in warnings] == [0, 1, 2, 3] and "jump" in warnings


def test_a_check_that_needs_the_search_path_is_refused_at_the_start(migration, db):
    db.run(f"""{TABLE}; CREATE TABLE allowed AS SELECT 1 AS n;
        CREATE FUNCTION is_allowed(int) RETURNS boolean LANGUAGE plpgsql AS 'BEGIN RETURN EXISTS (TABLE allowed); END';
        ALTER TABLE t ADD CHECK (is_allowed(n))""")
    schema = migration.schema()
    assert "is_allowed" in db.fails("0A000", WAYS[1]).message_detail and migration.schema() == schema
    db.run("ALTER FUNCTION is_allowed SET search_path = public")
    db.run(WAYS[1])


def test_the_new_table_has_statistics_by_the_settings_of_the_old(db):
    db.run(f"""{TABLE}; INSERT INTO t (n) SELECT generate_series(3, 5000);
        ALTER TABLE t ALTER n SET STATISTICS 7, ALTER n SET (n_distinct = 42)""")
    db.run(WAYS[1])
    statistics = (
        "SELECT n_distinct, cardinality(histogram_bounds) FROM pg_stats WHERE (tablename, attname) = ('t', 'n')"
    )
    assert db.row(statistics) == (42, 8)


def test_an_invalid_index_is_no_obstacle_offline(db):
    db.run(TABLE)
    db.fails("23505", "CREATE UNIQUE INDEX CONCURRENTLY bad ON t ((id * 0 + n / 2 * 0))")
    db.run(f"DELETE FROM t WHERE id = 2; {WAYS[0]}")


def test_the_comment_on_a_views_row_type_is_not_lost_in_silence(db):
    db.run(f"{TABLE}; CREATE VIEW v AS TABLE t; COMMENT ON TYPE v IS 'kept'")
    assert "type public.v" in db.fails("0A000", WAYS[0]).message_primary


def test_keys_with_a_node_in_their_top_bits_get_a_way_on(db):
    db.run(f"CREATE TABLE t (id bigint PRIMARY KEY); INSERT INTO t VALUES ({(1000 << 53) + 5})")
    assert "new key column" in db.fails("55000", "SELECT snowflake_adopt('t', 'id', 'twitter')").message_hint


def test_a_partitions_not_null_keeps_its_name_or_the_plan_says_so(migration, db):
    db.run("""CREATE TABLE t (id serial, n int) PARTITION BY LIST (n); CREATE TABLE p (id int NOT NULL, n int);
        ALTER TABLE t ATTACH PARTITION p DEFAULT""")
    names = "SELECT conname FROM pg_constraint WHERE conrelid = 'p'::regclass"
    before, warnings = db.column(names), migration.warnings("t")
    db.run(WAYS[0])
    assert (db.column(names) != before) == ("parent's name" in warnings)
