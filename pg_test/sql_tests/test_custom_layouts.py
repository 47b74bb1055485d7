"""Building a layout of one's own, naming it once, and reading it back from a default."""

import re

import pytest

pytestmark = pytest.mark.both_editions

WANTED = "snowflake_layout(1767225600000, shard_bits => 8)"
SINCE = "snowflake_layout_since('2026-01-01 00:00Z', shard_bits => 8)"
BODIES = [
    f"RETURN {SINCE}",
    f"BEGIN ATOMIC SELECT {WANTED}; END",
    "LANGUAGE sql AS $$ -- ours\n select PUBLIC.SNOWFLAKE_LAYOUT (1767225600::bigint * 1000, 41, 8) as it; $$",
    """LANGUAGE sql AS $$ SELECT '{"epoch_ms": 1767225600000, "shard_bits": 8}'::snowflake_layout $$""",
    f"LANGUAGE plpgsql AS $$ BEGIN RETURN {SINCE}; END $$",
    "RETURN base()",
]


def name_it(db, body, kind="IMMUTABLE"):
    db.run(f"""CREATE FUNCTION base() RETURNS snowflake_layout IMMUTABLE RETURN {WANTED};
        CREATE FUNCTION "Our layout"() RETURNS snowflake_layout {kind} {body};
        CREATE TABLE t (id bigint PRIMARY KEY DEFAULT gen_snowflake("Our layout"())) PARTITION BY RANGE (id)""")


@pytest.mark.parametrize("body", BODIES)
def test_a_layout_that_is_named_once_is_understood(db, body):
    name_it(db, body)
    assert db.value(f"SELECT snowflake_layout_of('t', 'id') = {WANTED}")
    db.run(
        "SELECT snowflake_create_partitions('t', current_date, current_date + 3, '1 day'); INSERT INTO t DEFAULT VALUES"
    )
    assert db.findings() == {} and db.rows("""SELECT snowflake_migration_plan('t', 'id', "Our layout"())""") == []
    assert "1767225600000" in db.fails("22023", "SELECT snowflake_time(id) FROM t").message_hint
    if db.edition == "native":
        assert "Subplans Removed: 2" in db.plan("""SELECT FROM t WHERE snowflake_time(id, "Our layout"()) = now()""")


@pytest.mark.parametrize(
    ("body", "kind"),
    [
        (f"RETURN {WANTED}", "STABLE"),
        ("LANGUAGE plpgsql AS $$ BEGIN RAISE 'ran'; RETURN 'discord'; END $$", "IMMUTABLE"),
        ("LANGUAGE sql AS $$ SELECT snowflake_layout(pg_backend_pid()) $$", "IMMUTABLE"),
        ("LANGUAGE sql AS $$ SELECT snowflake_layout_since('2026-01-01') $$", "IMMUTABLE"),
        ('LANGUAGE plpgsql AS $$ BEGIN RETURN "Our layout"(); END $$', "IMMUTABLE"),
    ],
)
def test_one_that_is_no_constant_is_neither_run_nor_guessed(db, body, kind):
    name_it(db, body, kind)
    assert db.value("SELECT snowflake_layout_of('t', 'id')") is None
    status, detail, _ = db.findings()["stored_keys"]
    assert status == "warning" and "not a constant" in detail
    db.fails("22023", "SELECT snowflake_time(id) FROM t")


def test_the_epoch_may_be_a_time(db):
    assert db.value(f"SELECT {SINCE} = {WANTED}")
    assert db.value("SELECT snowflake_layout_since('2015-01-01 01:00+01', datacenter_bits => 5)::text") == "discord"
    for bad in ("'infinity'", "'-infinity'", "'1969-12-31Z'", "'2026-01-01 00:00:00.5Z', tick_ms => 1000"):
        db.fails("22023", f"SELECT snowflake_layout_since({bad})")


@pytest.mark.parametrize(
    "layout",
    ["snowflake_layout(1767225600)", "snowflake_layout(1767225600::bigint, 41)", """'{"epoch_ms": 1767225600}'"""],
)
def test_an_epoch_in_seconds_is_refused_with_the_number_to_pass(db, layout):
    error = db.fails("22023", f"SELECT gen_snowflake({layout})")
    assert error.message_primary.endswith("pass 1767225600000")
    in_full = re.search("'(.*)'", error.message_hint)[1]
    assert db.value("SELECT snowflake_time(gen_snowflake($1), $1) > now() - interval '1 min'", in_full)


@pytest.mark.native_only
@pytest.mark.parametrize(
    "test",
    [
        "snowflake_time(id, {}) > now()",
        "snowflake_within(id, now(), 'infinity', {})",
        "id > snowflake_min_id(now(), {})",
    ],
)
def test_a_filter_that_asks_the_column_for_its_layout_uses_the_index_and_follows_a_change(shared_server, db, test):
    db.run("""CREATE TABLE t (id bigint PRIMARY KEY DEFAULT gen_snowflake('discord'));
        INSERT INTO t SELECT snowflake_min_id('2026-01-01', 'discord') + generate_series(1, 5000); ANALYZE t""")
    session = shared_server.connect(db.database)
    query = "SELECT FROM t WHERE " + test.format("snowflake_layout_of('t', 'id')")
    plan = session.plan(query)
    assert "Index Cond" in plan and "layout_of" not in plan
    session.run("PREPARE p AS SELECT snowflake_layout_of('t', 'id')::text; EXECUTE p")
    db.run("ALTER TABLE t ALTER id SET DEFAULT gen_snowflake('pgedge')")
    assert session.value("EXECUTE p") == "pgedge"


def test_a_huge_layout_is_bad_text(db):
    db.fails("22P02", "SELECT snowflake_min_id(now(), repeat('x', 200000000)::snowflake_layout)")


def test_a_default_whose_epoch_follows_the_clock_is_refused_or_critical(db):
    db.run("CREATE TABLE t (id bigint DEFAULT gen_snowflake(snowflake_layout_since(current_date - 1)))")
    assert db.findings()["layout_lifetime"][0] == "critical"
    if db.edition == "native":
        assert "would repeat" in db.fails("22023", "INSERT INTO t DEFAULT VALUES").message_primary


def test_within_uses_the_index_with_the_columns_layout_in_both_editions(db):
    db.run("""CREATE TABLE t (id bigint PRIMARY KEY DEFAULT gen_snowflake('discord'));
        INSERT INTO t SELECT snowflake_min_id('2026-01-01', 'discord') + generate_series(1, 5000); ANALYZE t""")
    within = "snowflake_within(id, now(), 'infinity', snowflake_layout_of('t', 'id'))"
    assert "Index Cond" in db.plan(f"SELECT FROM t WHERE {within}")
