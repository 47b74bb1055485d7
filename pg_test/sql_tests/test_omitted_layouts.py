"""A call with no layout means 'twitter', and fails where that would be wrong."""

import pytest

pytestmark = pytest.mark.both_editions

CUTOFF = "now() - interval '90 days'"
CUSTOM = "snowflake_layout(1700000000000)"
# Each default, and what the error must name.
OTHERS = {
    "gen_snowflake('sonyflake')": "'sonyflake'",
    "snowflake_nextval(layout => 'discord')": "'discord'",
    f"gen_snowflake({CUSTOM})": '"epoch_ms":1700000000000',
    "gen_snowflake(named())": "'discord'",
    "wrapped()": "'discord'",
}
FUNCTIONS = """
    CREATE FUNCTION named() RETURNS snowflake_layout IMMUTABLE LANGUAGE sql AS $$ SELECT 'discord'::snowflake_layout $$;
    CREATE FUNCTION wrapped() RETURNS bigint LANGUAGE plpgsql AS $$ BEGIN RETURN gen_snowflake('discord'); END $$;"""
CALLS = [
    "snowflake_time(1::bigint << 60)",
    "snowflake_shard(1::bigint << 60)",
    "snowflake_decode(1::bigint << 60)",
    "snowflake_within(1, now(), now())",
    "snowflake_min_id('2026-01-01')",
    "snowflake_max_id(now())",
    "snowflake_make(now(), 1, 1)",
    "snowflake_make_shard(1, 1)",
    "snowflake_advance(1)",
    "snowflake_assert_after(1)",
]
# In the SQL edition the statement's text must show the call beside the column.
PLAIN = [
    f"DELETE FROM {{t}} WHERE id < snowflake_min_id({CUTOFF})",
    "delete from {t} x where SNOWFLAKE_MAX_ID ('2026-01-01') >= x.ID -- old ones",
    "SELECT FROM {t} WHERE id BETWEEN snowflake_min_id('2026-01-01') AND 9e18",
    "DELETE FROM {t} WHERE id < (SELECT snowflake_min_id('2026-01-01'))",
    f"DELETE FROM {{t}} WHERE snowflake_time(id) < {CUTOFF}",
    f"DELETE FROM {{t}} WHERE snowflake_within(id, '-infinity', {CUTOFF})",
    "SELECT snowflake_time(max(id)), snowflake_shard(min(id)::bigint) FROM {t}",
    "DELETE FROM {t} WHERE id::numeric BETWEEN 0 AND snowflake_min_id('2026-01-01')",
    "SELECT d.* FROM {t}, snowflake_decode(id => id) d",
    "SELECT snowflake_time(parent) FROM {t}_lines",
    "SELECT snowflake_time(key) FROM {t}_view",
    f"DELETE FROM {{t}}_outer WHERE snowflake_within(id, '-infinity', {CUTOFF})",
    "SELECT snowflake_shard(a.id) FROM {t} AS a JOIN {other} b ON a.n = b.n",
    f"DO $$ BEGIN DELETE FROM {{t}} WHERE id < snowflake_min_id({CUTOFF}); END $$",
    "SELECT purge_{t}('2026-01-01')",
]
PARSED = [
    "UPDATE {t} SET tweet = snowflake_backfill(now() - interval '1 day', 999)",
    "SELECT FROM {t} WHERE id < snowflake_min_id('2026-01-01') - 1 OR n = 7",
    "SELECT FROM {t} WHERE (id, n) < (snowflake_min_id('2026-01-01'), 1)",
    "SELECT FROM {t} WHERE id = ANY (ARRAY[snowflake_make(now(), 1, 1)])",
    "SELECT WHERE snowflake_min_id('2026-01-01') > ALL (SELECT id FROM {t})",
    "SELECT snowflake_time((SELECT max(id) FROM {t}))",
    "SELECT snowflake_time(id) FROM (SELECT id FROM {t} UNION SELECT 5) u",
    "SELECT snowflake_time(id), count(*) FROM {t} JOIN {t} AS twin USING (id) GROUP BY id",
    "WITH c AS MATERIALIZED (SELECT snowflake_min_id('2026-01-01') AS b) DELETE FROM {t} USING c WHERE id < b",
    "WITH gone AS (DELETE FROM {t} WHERE false RETURNING id) SELECT snowflake_time(id) FROM gone",
    "DELETE FROM {t} USING snowflake_min_id('2026-01-01') AS b WHERE id < b",
    "DELETE FROM {t} WHERE id IN (SELECT id FROM {t} WHERE id < snowflake_min_id('2026-01-01') LIMIT 10)",
    "DELETE FROM {t} WHERE id < cutoff()",
    "DELETE FROM {t} WHERE is_old(id)",
    "INSERT INTO {t} (id) VALUES (gen_snowflake()), (snowflake_nextval())",
    "UPDATE {t} SET n = 1, id = gen_snowflake()",
    "MERGE INTO {t} USING (SELECT 1) s ON false WHEN NOT MATCHED THEN INSERT (id) VALUES (gen_snowflake())",
    "SELECT snowflake_time(key) FROM unnest(ARRAY(SELECT id FROM {t})) AS key",
    "ALTER TABLE {t} ADD at timestamptz GENERATED ALWAYS AS (snowflake_time(id)) STORED",
]


def table(name, default):
    return f"""
        CREATE TABLE {name} (id bigint PRIMARY KEY DEFAULT {default}, n int, tweet bigint);
        CREATE TABLE {name}_lines (parent bigint REFERENCES {name});
        CREATE VIEW {name}_inner AS SELECT * FROM {name};
        CREATE VIEW {name}_view AS SELECT id AS key FROM {name};
        CREATE VIEW {name}_outer AS SELECT * FROM {name}_inner;
        CREATE FUNCTION purge_{name}(at timestamptz) RETURNS void LANGUAGE plpgsql
            AS 'BEGIN DELETE FROM {name} WHERE id < snowflake_min_id(at); END';
        INSERT INTO {name} DEFAULT VALUES;"""


@pytest.fixture
def mixed(db):
    db.run(f"""{table("tw", "gen_snowflake()")} {table("js", "gen_snowflake('discord')")}
        CREATE FUNCTION cutoff() RETURNS bigint STABLE LANGUAGE sql AS $$ SELECT snowflake_min_id({CUTOFF}) $$;
        CREATE FUNCTION is_old(id bigint) RETURNS boolean STABLE RETURN snowflake_time(id) < {CUTOFF}""")


@pytest.mark.parametrize("default", OTHERS)
def test_it_fails_where_all_columns_have_other_layouts(shared_server, db, default):
    db.run(FUNCTIONS + table("t", default))
    queries = [f"SELECT {call}" for call in CALLS] + [
        "DO $$ DECLARE at timestamptz := now(); bound bigint; BEGIN bound := snowflake_min_id(at); END $$",
        "PREPARE p AS DELETE FROM t WHERE id < $1; EXECUTE p (snowflake_min_id('2026-01-01'))",
        "CREATE INDEX ON t (snowflake_time(id))",
    ]
    if db.edition == "native":
        queries += ["SELECT gen_snowflake()", "SELECT snowflake_nextvals(2::bigint)", "SELECT snowflake_nextval_for(1)"]
    for query in queries:
        assert OTHERS[default] in db.fails("22023", query).message_hint, query
    first = shared_server.connect(db.database)
    first.fails("22023", "DELETE FROM t WHERE id < snowflake_min_id($1)", "2026-01-01")
    assert db.value("SELECT count(*) FROM t") == 1


@pytest.mark.parametrize("is_first", [True, False])
def test_it_fails_on_a_column_of_another_layout_and_on_no_other(shared_server, db, mixed, is_first):
    for shape in PLAIN + (PARSED if db.edition == "native" else []):
        sessions = [shared_server.connect(db.database) if is_first else db for _ in range(2)]
        assert "'discord'" in sessions[0].fails("22023", shape.format(t="js", other="tw")).message_hint, shape
        sessions[1].run(shape.format(t="tw", other="js"))
        assert sessions[1].notices == []
        if is_first:
            for session in sessions:
                session.close()
    assert db.value("SELECT count(*) FROM js") == 1 and db.value("SELECT count(*) FROM tw") >= 1


@pytest.mark.parametrize(
    "query",
    [
        *(f"SELECT {call}" for call in CALLS),
        "SELECT gen_snowflake()",
        "SELECT id, snowflake_time(tweet) FROM js",
        "SELECT snowflake_time(id) FROM (SELECT tweet AS id FROM js) renamed",
        "SELECT snowflake_time(tw.id), snowflake_time(js.id, 'discord') FROM tw, js WHERE js.id > 5",
        "SELECT 'js: snowflake_time(id)', snowflake_time(1) /* js.id < snowflake_min_id(now()) */",
        "BEGIN; TABLE js; SELECT snowflake_time(id) FROM tw; COMMIT",
        "INSERT INTO tw (n) SELECT n FROM js WHERE id > 5",
        "CREATE VIEW v AS SELECT tweet AS id FROM js WHERE id > 5; SELECT snowflake_time(id) FROM v",
        "CREATE VIEW v AS SELECT (id >> 1) AS id FROM js; SELECT snowflake_time(id) FROM v",
        "CREATE VIEW v AS SELECT tw.id FROM tw, js WHERE js.id > 5; SELECT snowflake_time(id) FROM v",
        "UPDATE js SET tweet = made FROM (SELECT gen_snowflake() AS made OFFSET 0) s",
        "SELECT snowflake_time(id, 'twitter') FROM js",
    ],
)
def test_right_uses_beside_another_layout_go_on(db, mixed, query):
    db.run("INSERT INTO tw DEFAULT VALUES")
    db.run(query)
    assert db.value("SELECT bool_and(snowflake_time(id) > now() - interval '1 hour') FROM tw")


@pytest.mark.parametrize(
    "definition",
    [
        "CREATE TABLE new (id bigint DEFAULT snowflake_nextval())",
        """CREATE TABLE new (id bigint DEFAULT gen_snowflake(),
            at timestamptz GENERATED ALWAYS AS (snowflake_time(id)) STORED)""",
        "CREATE TABLE new AS SELECT 1 AS n; ALTER TABLE new ADD id bigint DEFAULT snowflake_nextval()",
        "CREATE DOMAIN key AS bigint DEFAULT gen_snowflake(); CREATE TABLE new (id key)",
        "CREATE TABLE new (id serial PRIMARY KEY); SELECT snowflake_adopt('new', 'id')",
        """CREATE FUNCTION mine() RETURNS bigint LANGUAGE plpgsql AS 'BEGIN RETURN snowflake_nextval(); END';
            CREATE TABLE new (id bigint DEFAULT mine())""",
    ],
)
def test_a_new_column_may_have_the_plain_default_and_sessions_follow(shared_server, db, definition):
    other, call = shared_server.connect(db.database), "SELECT snowflake_min_id(now())"
    other.run(call)
    db.run(table("t", "gen_snowflake('discord')"))
    other.fails("22023", call)
    db.run(definition)
    other.run(f"INSERT INTO new DEFAULT VALUES; {call}")
    assert other.value("SELECT bool_and(snowflake_time(id) > now() - interval '1 hour') FROM new")
    db.run("DROP TABLE new")
    other.fails("22023", call)


def test_another_sessions_temporary_table_does_not_count(shared_server, db):
    other = shared_server.connect(db.database)
    other.run("CREATE TEMP TABLE t (id bigint DEFAULT gen_snowflake('discord'))")
    other.fails("22023", "SELECT snowflake_min_id(now())")
    assert db.value("SELECT snowflake_min_id(now()) > 0")


def test_a_generated_column_is_refused_in_a_new_table_too(db, mixed):
    columns = [
        "id bigint DEFAULT gen_snowflake('discord')",
        "at timestamptz GENERATED ALWAYS AS (snowflake_time(id)) STORED",
    ]
    for order in (columns, columns[::-1]):
        assert (
            "id, which needs 'discord'" in db.fails("22023", f"CREATE TABLE new ({', '.join(order)})").message_primary
        )


def test_a_dump_restores_in_whatever_order_it_makes_its_tables(shared_server, db):
    db.run("""CREATE TABLE z (id bigint DEFAULT gen_snowflake()); CREATE TABLE a (id bigint DEFAULT
        gen_snowflake('discord'));
        CREATE TABLE b (tweet bigint, at timestamptz GENERATED ALWAYS AS (snowflake_time(tweet)) STORED);
        INSERT INTO b VALUES (gen_snowflake())""")
    shared_server.run(f"CREATE DATABASE {db.database}_copy")
    shared_server.psql(shared_server.dump(db.database), f"{db.database}_copy")
    assert shared_server.connect(f"{db.database}_copy").rows("TABLE b") == db.rows("TABLE b")
