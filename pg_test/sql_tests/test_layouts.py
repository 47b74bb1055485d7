from datetime import UTC, datetime

import pytest

pytestmark = pytest.mark.both_editions

PRESETS = {
    "twitter": (1288834974657, 41, 10, 12, 1, 5, False, 1024, 4096000, 2080),
    "discord": (1420070400000, 41, 10, 12, 1, 5, False, 1024, 4096000, 2084),
    "instagram": (1314220021721, 40, 13, 10, 1, 0, False, 8192, 1024000, 2046),
    "sonyflake": (1409529600000, 39, 16, 8, 10, 0, True, 65536, 25600, 2188),
    "mastodon": (0, 47, 0, 16, 1, 0, False, 1, 65536000, 6429),
    "pgedge": (1672531200000, 41, 10, 12, 1, 0, False, 1024, 4096000, 2092),
    "js53": (1288834974657, 41, 5, 7, 1, 0, False, 32, 128000, 2080),
}


def test_presets(db):
    listed = {name: (*fields, end.year) for name, _, *fields, _, end in db.rows("TABLE snowflake_layouts")}
    assert listed == PRESETS
    assert db.value("SELECT snowflake_max_id('infinity', 'js53')") == 2**53 - 1


def test_known_values(db):
    tweet = (datetime(2022, 6, 28, 16, 7, 40, 105000, UTC), 378, 11, 26, 0)
    assert db.row("SELECT * FROM snowflake_decode(1541815603606036480)") == tweet
    assert db.row("SELECT snowflake_time(1541815603606036480), snowflake_shard(1541815603606036480)") == tweet[:2]
    assert db.value("SELECT snowflake_make($1, snowflake_make_shard(11, 26), 0)", tweet[0]) == 1541815603606036480
    message = (datetime(2016, 4, 30, 11, 18, 25, 796000, UTC), 32, 1, 0, 7)
    assert db.row("SELECT * FROM snowflake_decode(175928847299117063, 'discord')") == message
    assert db.row("SELECT datacenter_id, worker_id FROM snowflake_decode(1, 'instagram')") == (None, None)


def test_argument_names(db):
    made = "snowflake_make(created_at => '2024-01-01 00:00:00.019999Z', shard_id => 9, sequence => 3, layout => $1)"
    row = db.row(
        f"SELECT created_at, shard_id, sequence FROM snowflake_decode(id => {made}, layout => $1)", "sonyflake"
    )
    assert row == (datetime(2024, 1, 1, 0, 0, 0, 10000, UTC), 9, 3)


def test_null_gives_null(db):
    calls = "snowflake_time(NULL), snowflake_shard(NULL), snowflake_decode(NULL), snowflake_make(NULL, 1, 1)"
    assert db.row(f"SELECT {calls}, snowflake_time(1, NULL)") == (None,) * 5


BAD_CALLS = {
    "22003": [
        "snowflake_advance(-1)",
        "snowflake_time(9007199254740992, 'js53')",
        "snowflake_time(9223372036854775807, snowflake_layout(0, 63, 0, 0, 1000))",
        "snowflake_make('2010-01-01', 0, 0)",
        "snowflake_make('2081-01-01', 0, 0)",
        "snowflake_make('infinity', 0, 0, snowflake_layout(0, 63, 0, 0, 1000))",
        "snowflake_make('-infinity', 0, 0)",
        "snowflake_make(now(), 1024, 0)",
        "snowflake_make(now(), -1, 0)",
        "snowflake_make(now(), 0, 4096)",
        "snowflake_make_shard(32, 0)",
        "snowflake_make_shard(0, -1)",
    ],
    "22023": [
        "snowflake_make_shard(0, 0, 'instagram')",
        "snowflake_layout(0, time_bits => 42)",
        "snowflake_layout(0, time_bits => 0)",
        "snowflake_layout(0, 2147483647, 2147483647, 2147483647)",
        "snowflake_layout(0, 20, 32, 0)",
        "snowflake_layout(0, 20, 0, 22)",
        "snowflake_layout(0, tick_ms => 5)",
        "snowflake_layout(1, tick_ms => 10)",
        "snowflake_layout(0, datacenter_bits => 11)",
        "snowflake_layout(-1)",
        """'{"epoch_ms": 0, "shard_bits": -1}'::snowflake_layout""",
    ],
    "22P02": [
        "''::snowflake_layout",
        "'{}'::snowflake_layout",
        """'{"epoch_ms": 0, "epoch_ms": 1}'::snowflake_layout""",
        """'{"epoch_ms": 0.5}'::snowflake_layout""",
        "repeat('{', 1000000)::snowflake_layout",
        "repeat('x', 1000000)::snowflake_layout",
    ],
}


@pytest.mark.parametrize("sqlstate", BAD_CALLS)
def test_bad_input_gets_its_sqlstate_and_a_hint(db, sqlstate):
    for call in BAD_CALLS[sqlstate]:
        # In the SQL edition a layout is checked where it is used, not where it is cast.
        error = db.fails(sqlstate, f"SELECT snowflake_time(0, {call})" if "::" in call else f"SELECT {call}")
        assert error.message_hint and len(error.message_primary) < 300, call


@pytest.mark.native_only
def test_a_typo_fails_at_create_table_and_lists_the_presets(db):
    error = db.fails("22P02", "CREATE TABLE t (id bigint DEFAULT snowflake_nextval('dicsord'))")
    assert "dicsord" in error.message_primary and all(name in error.message_hint for name in PRESETS)
    db.run("CREATE TABLE t (id bigint DEFAULT snowflake_nextval(' Discord\r\n'))")
    assert (
        db.value("SELECT pg_get_expr(adbin, adrelid) FROM pg_attrdef WHERE adnum = 1")
        == "snowflake_nextval('discord'::snowflake_layout)"
    )


def test_json(db):
    error = db.fails("22P02", """SELECT snowflake_time(0, '{"epoch_ms": 0, "shardbits": 3}')""")
    assert "shardbits" in error.message_primary
    assert db.value("""SELECT '{"Epoch_ms": 1672531200000}'::snowflake_layout = ' PgEdge\r\n'""")
    if db.edition == "native":
        assert db.value("""SELECT '{"Epoch_ms": 1672531200000}'::snowflake_layout::text""") == "pgedge"
    assert db.value("SELECT snowflake_layout(1000, 30, 4, 3, 1000, 2, true)::text::json") == {
        "epoch_ms": 1000,
        "time_bits": 30,
        "shard_bits": 4,
        "sequence_bits": 3,
        "tick_ms": 1000,
        "datacenter_bits": 2,
        "sequence_first": True,
    }
    assert db.value("SELECT snowflake_layout(1672531200000) = 'pgedge' AND 'js53' <> 'twitter'::snowflake_layout")


@pytest.mark.native_only
def test_binary_copy_checks_what_it_receives(db):
    db.run("CREATE TABLE layouts (layout snowflake_layout)")
    source = "SELECT layout FROM snowflake_layouts UNION ALL SELECT snowflake_layout(5)"
    binary = db.copy_out(f"COPY ({source}) TO STDOUT (FORMAT binary)")
    db.copy_in("COPY layouts FROM STDIN (FORMAT binary)", binary)
    assert db.rows("TABLE layouts") == db.rows(source)
    too_many_bits = binary.replace(bytes([41, 10, 12, 5]), bytes([42, 10, 12, 5]))
    with pytest.raises(Exception, match="invalid binary snowflake layout"):
        db.copy_in("COPY layouts FROM STDIN (FORMAT binary)", too_many_bits)
