"""Adopting keys that are snowflakes already, ours or another generator's."""

import pytest

pytestmark = pytest.mark.both_editions

DEFAULT = "SELECT pg_get_expr(adbin, adrelid) FROM pg_attrdef WHERE adrelid = $1::regclass"
TSID = "snowflake_layout(1577836800000)"


@pytest.mark.parametrize(
    "call",
    [
        "gen_snowflake({})",
        "gen_snowflake(layout => {})",
        "coalesce(nullif(current_setting('app.id', true), ')')::bigint, snowflake_nextval({}))",
        "snowflake_nextval_for(7, {})",
        "snowflake_nextval_for(layout => {}, shard_id => 7)",
        "snowflake_nextval_for((ARRAY[6, 7])[2], {})",
    ],
)
@pytest.mark.native_only("nextval_for")
def test_a_new_layout_keeps_the_call_and_its_other_arguments(migration, db, call):
    db.run(f"""CREATE TABLE t (id bigint PRIMARY KEY DEFAULT {call.format("'discord'")});
        SELECT snowflake_adopt('t', 'id', 'twitter')""")
    assert (
        db.value(DEFAULT, "t").lower().startswith(call.split("(")[0] + "(")
        and migration.plan("t", "id", "twitter") == []
    )
    shard, is_recent = db.row("""INSERT INTO t DEFAULT VALUES
        RETURNING snowflake_shard(id), snowflake_time(id) > now() - interval '1 minute'""")
    assert is_recent and shard == (7 if "_for" in call else 37)


@pytest.mark.native_only
def test_each_partition_keeps_its_logical_shard(db):
    db.run("""CREATE TABLE t (id bigint DEFAULT gen_snowflake('discord'), n int) PARTITION BY LIST (n);
        CREATE TABLE one PARTITION OF t (id DEFAULT snowflake_nextval_for(1, 'discord')) FOR VALUES IN (1);
        CREATE TABLE two PARTITION OF t (id DEFAULT snowflake_nextval_for(2, 'discord')) FOR VALUES IN (2);
        SELECT snowflake_adopt('t', 'id', 'twitter')""")
    for table, n, shard in [("t", 1, 37), ("one", 1, 1), ("two", 2, 2)]:
        assert db.value(f"INSERT INTO {table} (n) VALUES ({n}) RETURNING snowflake_shard(id)") == shard
        assert db.value("SELECT snowflake_layout_of($1, 'id')::text", table) == "twitter"


@pytest.mark.native_only
def test_a_logical_shard_that_does_not_fit_the_new_layout_is_refused(db):
    db.run("CREATE TABLE t (id bigint DEFAULT snowflake_nextval_for(2000, 'instagram'))")
    assert "does not fit" in db.fails("22003", "SELECT snowflake_adopt('t', 'id', 'twitter')").message_primary


def test_keys_of_another_epoch_make_it_ask_for_the_layout(migration, db):
    db.run(f"CREATE TABLE t (id bigint PRIMARY KEY); INSERT INTO t VALUES (snowflake_min_id(now(), {TSID}))")
    assert "too high for a counter" in migration.warnings("t")
    assert TSID in migration.refused("55000", "t").message_hint
    db.fails("55000", migration.script("t"))
    db.run(f"SELECT snowflake_adopt('t', 'id', {TSID}); INSERT INTO t DEFAULT VALUES")
    assert db.value(f"SELECT bool_and(snowflake_time(id, {TSID}) > now() - interval '1 minute') FROM t")


@pytest.mark.parametrize(("key", "layout"), [("snowflake_min_id('2019-01-01')", "twitter"), ("10 ^ 13", None)])
def test_old_keys_whose_layout_is_given_and_large_counters_are_adopted(migration, db, key, layout):
    db.run(f"CREATE TABLE t (id bigint PRIMARY KEY); INSERT INTO t VALUES ({key})")
    migration.adopt("t", layout=layout)


def near_its_end(db, sequence_bits):
    """Makes a table whose layout has some days left, and returns the hint for it."""
    epoch_ms = db.value("SELECT (extract(epoch FROM now()) * 1000)::bigint") - 2**39 + 10**9
    layout = f"snowflake_layout({epoch_ms}, 39, 10, {sequence_bits})"
    db.run(f"CREATE TABLE t (id bigint PRIMARY KEY DEFAULT gen_snowflake({layout})); INSERT INTO t DEFAULT VALUES")
    return db.findings()["layout_lifetime"][2]


def test_a_layout_near_its_end_gets_the_spare_bits(db):
    db.follow(near_its_end(db, sequence_bits=12))
    assert "layout_lifetime" not in db.findings()
    assert db.value("SELECT max(id) FROM t") < db.value("INSERT INTO t DEFAULT VALUES RETURNING id")


def test_one_of_63_bits_is_advised_no_adoption(db):
    hint = near_its_end(db, sequence_bits=14)
    assert "snowflake_adopt" not in hint and "When a layout ends" in hint
