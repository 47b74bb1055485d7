"""The library finds each SQL function that src/pg/names.rs lists. It would do without one in silence."""

from functools import partial

import pytest


def refuses(db, query="SELECT snowflake_time(id) FROM t", default="snowflake_nextval('discord')"):
    """Beside a 'twitter' column, so that only the call's own column can be the reason."""
    db.run(f"CREATE TABLE t (id bigint DEFAULT {default}, other bigint DEFAULT gen_snowflake())")
    return "t.id, which needs '" in db.fails("22023", query).message_primary


def plans(db, query, part):
    db.run("CREATE TABLE t (id bigint DEFAULT gen_snowflake())")
    return part in db.plan(query, "VERBOSE")


def derives_a_range(db, key="bigint", test="snowflake_time(id) >= now()"):
    db.run(f"CREATE TABLE t (id {key})")
    return "(id >= " in db.plan(f"SELECT FROM t WHERE {test}")


ulid_range = partial(derives_a_range, key="ulid", test="ulid_time(id) >= now()")

# What happens only if the library knows the function: one effect for each signature or use.
EFFECTS = {
    "snowflake_nextval": [refuses],
    "snowflake_nextval_for": [partial(refuses, default="snowflake_nextval_for(1, 'discord')")],
    "gen_snowflake": [partial(refuses, default="gen_snowflake('discord')")],
    "snowflake_layout": [partial(refuses, default="snowflake_nextval(snowflake_layout(1420070400000))")],
    "snowflake_layout_since": [partial(refuses, default="gen_snowflake(snowflake_layout_since('2015-01-01Z'))")],
    "snowflake_nextvals": [partial(refuses, query="INSERT INTO t SELECT snowflake_nextvals(1)")],
    "snowflake_backfill": [partial(refuses, query="UPDATE t SET id = snowflake_backfill(now(), 9)")],
    "snowflake_make": [partial(refuses, query="SELECT FROM t WHERE id = snowflake_make(now(), 1, 1)")],
    "snowflake_layout_of": [partial(plans, query="SELECT snowflake_layout_of('t', 'id')", part="'twitter'")],
    "_snowflake_omitted_layout": [partial(refuses, query="SELECT FROM t WHERE id = snowflake_min_id('2026-01-01')")],
    "_snowflake_omitted_issuing_layout": [partial(refuses, query="INSERT INTO t VALUES (gen_snowflake())")],
    "_snowflake_layouts_through_functions": [partial(refuses, default="wrapped()")],
    "_snowflake_require_old": [
        partial(plans, query="DELETE FROM t WHERE id < snowflake_min_id(now())", part="require_old")
    ],
    "snowflake_time": [refuses, derives_a_range],
    "snowflake_shard": [partial(refuses, query="SELECT snowflake_shard(id) FROM t")],
    "snowflake_decode": [partial(refuses, query="SELECT snowflake_decode(id) FROM t")],
    "snowflake_within": [partial(refuses, query="SELECT snowflake_within(id, '2020-01-01', '2021-01-01') FROM t")],
    "snowflake_min_id": [partial(refuses, query="SELECT FROM t WHERE id < snowflake_min_id(now())")],
    "snowflake_max_id": [partial(refuses, query="SELECT FROM t WHERE id < snowflake_max_id(now())")],
    "ulid_time": [ulid_range],
    "_snowflake_instant": [
        partial(derives_a_range, test="snowflake_time(id) >= current_date"),
        partial(derives_a_range, test="snowflake_time(id) >= localtimestamp"),
    ],
    "_snowflake_key_bound": [derives_a_range, ulid_range],
}


@pytest.mark.parametrize("name", EFFECTS)
def test_the_library_finds(db, name):
    db.run("CREATE FUNCTION wrapped() RETURNS bigint RETURN gen_snowflake('discord')")
    for effect in EFFECTS[name]:
        assert effect(db)
        db.run("DROP TABLE t")


def test_every_function_that_copy_can_batch_has_its_twin(db):
    """test_copy.py shows that the library uses them."""
    twins = db.rows("""
        SELECT f.proname, twin.prorettype = f.prorettype FROM pg_proc f LEFT JOIN pg_proc twin
            ON twin.proname = '_' || f.proname || '_for_copy'
            AND (twin.pronamespace, twin.probin) = (f.pronamespace, f.probin)
            AND twin.proargtypes::text = concat_ws(' ', nullif(f.proargtypes::text, ''), 'internal'::regtype::oid)
        WHERE f.probin LIKE '%snowflake_id' AND f.prosupport <> 0 AND f.provolatile = 'v' AND NOT f.proretset""")
    assert twins and [name for name, is_found in twins if not is_found] == []


def test_every_forwarder_has_its_reader(db):
    # A pair of the test's own shows that the query below follows the library's rule.
    db.run("""
        CREATE FUNCTION _snowflake_example(integer) RETURNS text STABLE LANGUAGE sql RETURN 'found';
        CREATE FUNCTION _snowflake_latest_example(integer) RETURNS text
            LANGUAGE c AS 'snowflake_id', 'snowflake_latest_wrapper'""")
    assert db.value("SELECT _snowflake_latest_example(1)") == "found"
    readers = db.rows("""
        SELECT f.proname, (reader.prorettype, reader.proretset) = (f.prorettype, f.proretset)
        FROM pg_proc f LEFT JOIN pg_proc reader ON (reader.proname, reader.pronamespace, reader.proargtypes)
            = (replace(f.proname, '_snowflake_latest_', '_snowflake_'), f.pronamespace, f.proargtypes)
            AND reader.oid <> f.oid
        WHERE f.prosrc = 'snowflake_latest_wrapper'""")
    assert readers and [name for name, is_found in readers if not is_found] == []
