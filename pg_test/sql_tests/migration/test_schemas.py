"""snowflake_keys(), the key_overflow check, and adopting a whole schema."""

import pytest

pytestmark = pytest.mark.both_editions

KEYS = "SELECT tbl::text, col, type::text, source, layout::text, percent_used::float FROM snowflake_keys()"


def test_keys(migration, db, new_role):
    db.run("""
        CREATE TABLE a (id serial PRIMARY KEY, position serial, n int DEFAULT 0 UNIQUE, note text DEFAULT md5(''));
        CREATE TABLE b (id smallint GENERATED ALWAYS AS IDENTITY (START -1 INCREMENT -1 MAXVALUE -1));
        CREATE TABLE c (id bigint DEFAULT snowflake_nextval('js53')) PARTITION BY HASH (id);
        CREATE TABLE c0 PARTITION OF c FOR VALUES WITH (MODULUS 1, REMAINDER 0);
        CREATE TABLE d (id bigint PRIMARY KEY DEFAULT txid_current(), at int DEFAULT length(''));
        CREATE SEQUENCE wide; CREATE TABLE e (id int PRIMARY KEY DEFAULT nextval('wide'::text));
        ALTER SEQUENCE wide OWNED BY e.id;
        SELECT setval('a_id_seq', 1073741824), setval('b_id_seq', -8192), setval('wide', 214748365, false)""")
    migration.connect(new_role()).run("CREATE TEMP TABLE theirs (id serial PRIMARY KEY)")
    lifetime = db.value("SELECT 100.0 * snowflake_min_id(now(), 'js53') / 2 ^ 53")
    assert db.rows(KEYS) == [
        ("a", "id", "integer", "sequence", None, 50),
        ("b", "id", "smallint", "identity", None, 25),
        ("c", "id", "bigint", "snowflake", "js53", pytest.approx(float(lifetime), abs=0.011)),
        ("d", "id", "bigint", "other", None, None),
        ("e", "id", "integer", "sequence", None, 10),
    ]


@pytest.mark.parametrize(
    ("percent", "status"), [(74.9, None), (75.1, "warning"), (94.9, "warning"), (99.7, "critical")]
)
@pytest.mark.parametrize("column", ["id serial PRIMARY KEY", "id int GENERATED ALWAYS AS IDENTITY, n text PRIMARY KEY"])
def test_overflow_and_its_cure(db, percent, status, column):
    db.run(f"CREATE TABLE t ({column}); ALTER SEQUENCE t_id_seq RESTART {int(2**31 * percent / 100)}")
    finding = db.findings().get("key_overflow")
    assert (finding and finding[0]) == status
    if finding:
        assert f"public.t.id has used {percent}%" in finding[1]
        db.follow(finding[2])
        assert "key_overflow" not in db.findings()


def test_sequences_that_cannot_be_read_are_named_and_block_nothing(migration, db, new_role):
    role = new_role()
    db.run(f"CREATE TABLE secret (id serial); CREATE TABLE busy (id serial); GRANT SELECT ON busy_id_seq TO {role}")
    db.run(f"GRANT pg_monitor TO {role}")
    db.run("BEGIN; DROP TABLE busy")
    row = migration.connect(role).row("SELECT status, detail FROM snowflake_health() WHERE check_name = 'key_overflow'")
    assert row[0] == "warning" and row[1].endswith(": public.busy_id_seq; public.secret_id_seq.")


@pytest.mark.parametrize(
    ("column", "options", "value", "status"),
    [
        ("bigint", "MINVALUE 844424930131969 MAXVALUE 1125899906842625", 844424930131999, None),
        ("bigint", "MINVALUE 844424930131969 MAXVALUE 1125899906842625", 1125899906842000, "critical"),
        ("integer", "INCREMENT -1 MINVALUE 1 MAXVALUE 1000", 200, "warning"),
        ("integer", "MINVALUE -2147483648", 0, None),
        ("numeric(9)", "", 999000000, "critical"),
        ("amount", "", 8000, "warning"),
        ("numeric", "", 999000000, None),
    ],
)
def test_overflow_goes_by_both_ends_of_the_sequence_and_of_the_column(db, column, options, value, status):
    db.run(f"""CREATE DOMAIN amount AS numeric(6, 2); CREATE SEQUENCE s {options}; SELECT setval('s', {value});
        CREATE TABLE t (id {column} PRIMARY KEY DEFAULT nextval('s'))""")
    assert db.findings().get("key_overflow", [None])[0] == status
    if column == "numeric(9)":
        db.follow(db.findings()["key_overflow"][2])
        assert db.findings() == {}


@pytest.mark.parametrize("default", ["nextval('s'::text)", "next_number()", "nextval('s') + 1"])
def test_overflow_finds_a_sequence_behind_text_or_a_function(db, default):
    db.run(f"""CREATE SEQUENCE s; SELECT setval('s', 2147483000);
        CREATE FUNCTION next_number() RETURNS int LANGUAGE sql AS $$ SELECT nextval('s') $$;
        CREATE TABLE t (id int PRIMARY KEY DEFAULT {default})""")
    assert db.findings()["key_overflow"][0] == "critical"


def test_a_monitor_is_warned_until_it_may_read_a_sequence(migration, db, new_role):
    role = new_role()
    db.run("CREATE TABLE t (id serial PRIMARY KEY); SELECT setval('t_id_seq', 2147400000)")
    monitor = migration.connect(role)
    for _ in ("pg_monitor", "the sequence"):
        status, _, hint = monitor.findings()["key_overflow"]
        assert status == "warning"
        db.follow(hint)
    assert monitor.findings()["key_overflow"][0] == "critical"


def chain(count):
    """Each table has a key, and references the two before it."""
    kinds = ["serial", "int GENERATED ALWAYS AS IDENTITY", "bigserial"]
    return ";".join(
        f"""CREATE TABLE t{n} (id {kinds[n % 3]} PRIMARY KEY, a int REFERENCES t{max(n - 1, 0)},
            b smallint REFERENCES t{max(n - 2, 0)}); INSERT INTO t{n} (a, b) VALUES (1, 1)"""
        for n in range(count)
    )


@pytest.mark.parametrize("count", [6, 60])
def test_a_schema_is_adopted_with_one_rewrite_for_each_table(migration, db, owner, count):
    owner.run(f"""{chain(count)}; CREATE VIEW v AS SELECT t1.id, t2.a FROM t1, t2; CREATE SEQUENCE both_use;
        CREATE TABLE x (id int PRIMARY KEY DEFAULT nextval('both_use'), line serial);
        CREATE TABLE y (LIKE x INCLUDING ALL)""")
    db.run("""
        CREATE SCHEMA apart; CREATE TABLE apart.t (id serial PRIMARY KEY); CREATE TABLE apart.rewrites (tbl oid);
        CREATE FUNCTION apart.note() RETURNS event_trigger SECURITY DEFINER LANGUAGE plpgsql
            AS 'BEGIN INSERT INTO apart.rewrites VALUES (pg_event_trigger_table_rewrite_oid()); END';
        CREATE EVENT TRIGGER noted ON table_rewrite EXECUTE FUNCTION apart.note()""")
    warnings = "\n".join(owner.column("SELECT warning FROM snowflake_schema_plan('public') WHERE warning IS NOT NULL"))
    assert len(set(warnings.splitlines())) == len(warnings.splitlines()) and "public.x.line" in warnings
    owner.run("SELECT snowflake_adopt_schema('public', 'discord')")
    assert db.row("SELECT count(*), count(DISTINCT tbl) FROM apart.rewrites") == (count + 2, count + 2)
    sources = db.rows("SELECT source, layout::text, count(*) FROM snowflake_keys() GROUP BY 1, 2 ORDER BY 1")
    assert sources == [("sequence", None, 1), ("snowflake", "discord", count + 2)]
    owner.fails("42P01", "SELECT nextval('both_use')")
    assert owner.row("INSERT INTO y DEFAULT VALUES RETURNING snowflake_shard(id, 'discord'), line") == (37, 1)
    assert owner.rows("SELECT * FROM snowflake_schema_plan('public')") == [] and "old_sequence" not in db.findings()
    owner.run("SELECT snowflake_adopt_schema('public')")


def test_a_saved_schema_plan_runs_in_a_copy_of_the_database(migration, shared_server, db):
    db.run(f"{chain(4)}; CREATE VIEW z AS TABLE t1; CREATE VIEW a AS TABLE t2")
    script = "\n".join(db.column("SELECT sql FROM snowflake_schema_plan('public')"))
    copy, _ = migration.restore()
    shared_server.psql(f"BEGIN; {script} COMMIT;", copy)
    assert shared_server.ask("SELECT count(*) FROM snowflake_keys() WHERE source = 'snowflake'", copy) == 4
    db.run(f"DROP DATABASE {copy} WITH (FORCE)")


def test_a_schema_is_refused_with_all_that_stands_in_the_way(migration, db):
    db.run("""
        CREATE TABLE fine (id serial PRIMARY KEY); CREATE TABLE spread (id serial PRIMARY KEY) PARTITION BY HASH (id);
        CREATE TABLE derived (id serial PRIMARY KEY, twice bigint GENERATED ALWAYS AS (id * 2) STORED)""")
    schema = migration.schema()
    message = db.fails("0A000", "SELECT snowflake_adopt_schema('public')").message_primary
    assert "spread.id" in message and "twice" in message and migration.schema() == schema and db.notices == []
