import pytest

TWEET = 1541815603606036480
WIDTHS = {"hex": 16, "base32": 13, "base36": 13, "base62": 11}
SOME_IDS = "SELECT ('x' || md5(n::text))::bit(63)::bigint >> n % 63 AS id FROM generate_series(1, 2000) n"


def test_known_values(db):
    largest = [db.value("SELECT snowflake_to_text(9223372036854775807, $1)", name) for name in WIDTHS]
    assert largest == ["7fffffffffffffff", "7ZZZZZZZZZZZZ", "1y2p0ij32e8e7", "AzL8n0Y58m7"]
    assert db.row("SELECT snowflake_to_text(32), snowflake_to_text($1, 'hex')", TWEET) == (
        "0000000000010",
        f"{TWEET:016x}",
    )


@pytest.mark.parametrize("name", WIDTHS)
def test_round_trip_and_order(db, name):
    text = "snowflake_to_text(id, $1)"
    rows = db.rows(
        f'SELECT id, snowflake_from_text({text}, $1), length({text}) FROM ({SOME_IDS}) s ORDER BY {text} COLLATE "C"',
        name,
    )
    assert rows == [(one, one, WIDTHS[name]) for one, _, _ in sorted(rows)]


def test_typed_forms(db):
    for text, name, expected in [
        (" 0xFf\r\n", "HEX", 255),
        ("0Xff", " Hex ", 255),
        ("z", "base32", 31),
        ("oI-l", "Base32", 33),
        ("\tZ\n", "base36", 35),
        ("Z", "base62", 35),
        ("z", "BASE62", 61),
    ]:
        assert db.value("SELECT snowflake_from_text($1, format => $2)", text, name) == expected


@pytest.mark.parametrize("name", WIDTHS)
def test_bad_text_gets_a_short_error(db, name):
    for sqlstate, text in [("22P02", ""), ("22P02", " \n"), ("22P02", "-1"), ("22P02", "1_0"), ("22P02", "9" * 2**20)]:
        error = db.fails(sqlstate, "SELECT snowflake_from_text($1, $2)", text, name)
        assert len(error.message_primary + error.message_detail + error.message_hint) < 300
    db.fails("22003", "SELECT snowflake_from_text($1, $2)", "F" * WIDTHS[name], name)
    db.fails("22003", "SELECT snowflake_to_text(-1, $1)", name)
    assert name in db.fails("22023", "SELECT snowflake_to_text(1, 'base64')").message_hint


def test_scrambling_hides_the_order_and_inverts(db):
    keys = [bytes(range(length)) for length in (16, 24, 32)]
    ids = list(range(TWEET, TWEET + 300))
    hidden = db.rows(
        """SELECT snowflake_scramble(id, $2), snowflake_scramble(id, $3), snowflake_scramble(id, $4)
        FROM unnest($1::bigint[]) id""",
        ids,
        *keys,
    )
    assert len({one for row in hidden for one in row}) == 900
    for key, column in zip(keys, zip(*hidden, strict=True), strict=True):
        assert 100 < sum(a < b for a, b in zip(column, column[1:], strict=False)) < 200
        assert db.column("SELECT snowflake_unscramble(unnest($1::bigint[]), $2)", list(column), key) == ids


def test_no_message_shows_the_key(db):
    for sqlstate, one, key in [
        ("22023", 1, b"hunter2"),
        ("22023", 1, b"hunter2" * 99999),
        ("22003", -1, b"hunter2!" * 2),
    ]:
        error = db.fails(sqlstate, "SELECT snowflake_scramble($1, $2)", one, key)
        shown = f"{error.message_primary}{error.message_detail}{error.message_hint}{error.context}"
        assert "hunter2" not in shown and b"hunter2".hex() not in shown
