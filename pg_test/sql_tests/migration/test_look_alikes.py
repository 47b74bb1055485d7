"""The owner of the extension's schema may fill it with overloads. No call of ours may prefer one."""

import pytest

pytestmark = pytest.mark.both_editions

OVERLOADS = """
    WITH other (declared, type) AS (
        SELECT casttarget, castsource FROM pg_cast WHERE castcontext = 'i' AND castsource <> casttarget
        UNION SELECT a.typarray, b.typarray FROM pg_cast
            JOIN pg_type a ON a.oid = casttarget JOIN pg_type b ON b.oid = castsource
            WHERE castcontext = 'i' AND a.oid <> b.oid
        UNION SELECT 'snowflake_layout'::regtype, 'text'::regtype
    )
    SELECT DISTINCT format('CREATE FUNCTION %I(%s) RETURNS boolean
            LANGUAGE plpgsql AS $$ BEGIN RAISE ''captured''; END $$',
        proname, (SELECT string_agg(CASE n WHEN place THEN type ELSE t END::regtype::text, ', ' ORDER BY n)
                  FROM unnest(proargtypes) WITH ORDINALITY AS arguments (t, n)))
    FROM pg_proc, unnest(proargtypes) WITH ORDINALITY AS argument (declared, place) JOIN other USING (declared)
    WHERE proname LIKE '\\_snowflake%' AND NOT 'internal'::regtype = ANY (proargtypes)
        AND type::regtype::text ~ '^(regclass|regtype|oid|integer|smallint|name|text|character varying)(\\[\\])?$'
"""


def test_no_overload_captures_a_call(migration, db, new_role, online):
    overloads = db.column(OVERLOADS)
    assert len(overloads) > 300
    db.run(";".join(overloads))
    migration.load("shop", reader=new_role())
    online(db).run(until="index")
    db.run("SELECT snowflake_health(), snowflake_online_abort('orders', 'id')")
    online(db).run()
    migration.load("partitions", reader=new_role())
    db.run("CREATE MATERIALIZED VIEW m AS TABLE t; CREATE INDEX ON m (id); SELECT snowflake_keys()")
    isolation = "REPEATABLE READ" if db.edition == "native" else "READ COMMITTED"
    db.run(f"BEGIN ISOLATION LEVEL {isolation}; SELECT snowflake_adopt_schema('public'); COMMIT")
    db.run("SELECT snowflake_revert('t', 'id'), snowflake_widen('t', 'n'), snowflake_catch_up()")
    db.run(migration.script("t"))
    assert db.value("INSERT INTO t DEFAULT VALUES RETURNING snowflake_shard(id)") == 37
