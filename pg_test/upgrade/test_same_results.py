"""Seeded random text, numbers and keys give what each release gave, errors included."""

import random

OUTCOME = """
    CREATE FUNCTION outcome(call text, input text, other text) RETURNS text LANGUAGE plpgsql AS $$
    DECLARE
        result text; detail text; hint text;
    BEGIN
        EXECUTE format('SELECT (%s)::text', call) INTO result USING input, other;
        RETURN result;
    EXCEPTION WHEN data_exception THEN
        GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL, hint = PG_EXCEPTION_HINT;
        RETURN concat_ws(' | ', 'failed', SQLSTATE, SQLERRM, detail, hint);
    END $$"""
DIGITS = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
STRAYS = [*DIGITS, *" \t\r\n-+_./:@[`{\x7f\xa0\xe9\xff\u0131\u0130\u0141\u200b\ufeff\uff11\U0001f600", "0x", ""]
SHAPES = {"hex": ("0123456789abcdefABCDEF", 16), "base32": (DIGITS, 13), "base36": (DIGITS, 13), "base62": (DIGITS, 11)}


def nearly_valid(rng, alphabet, width):
    text = [rng.choice("0011778Aa"), *rng.choices(alphabet if rng.random() < 0.8 else alphabet[-2:], k=width - 1)]
    for _ in range(rng.choice([0, 0, 1, 1, 2, 5])):
        place = rng.choice([0, width - 1, rng.randrange(width)])
        text[place] = rng.choice(STRAYS) + rng.choice(["", text[place]])
    return "".join(text)


def cases(rng):
    name, (alphabet, width) = rng.choice(list(SHAPES.items()))
    typed = rng.choice([name] * 8 + [f" {name.upper()}\n", name[:-1]])
    number = str(rng.choice([-1, 0, 2**63 - 1, *(rng.getrandbits(bits) for bits in (63, 63, 32, 9))]))
    key = rng.randbytes(rng.choice([16, 16, 24, 32, 15])).hex()
    yield "snowflake_from_text($1, $2)", nearly_valid(rng, alphabet, width), typed
    yield "snowflake_to_text($1::bigint, $2)", number, typed
    yield "$1::ulid, $1::ulid::uuid", nearly_valid(rng, DIGITS.replace("U", "").replace("u", ""), 26), ""
    yield f"snowflake_{rng.choice(['scramble', 'unscramble'])}($1::bigint, decode($2, 'hex'))", number, key
    yield "uuid_v7_min(to_timestamp($1::float8)), uuid_v7_max(to_timestamp($1::float8))", number[:11], ""


def test_parsers_printers_and_scrambling(released, new_server):
    rng = random.Random(18)
    inputs = [case for _ in range(20_000) for case in cases(rng)]
    columns = [list(column) for column in zip(*inputs, strict=True)]
    query = "SELECT outcome(a, b, c) FROM unnest($1::text[], $2::text[], $3::text[]) AS given (a, b, c)"
    server = new_server(installed=released)
    server.psql(OUTCOME)
    before = server.connect().column(query, *columns)
    released.install()
    server.psql("ALTER EXTENSION snowflake_id UPDATE")
    after = server.connect().column(query, *columns)
    assert [(case, old, new) for case, old, new in zip(inputs, before, after, strict=True) if old != new][:5] == []
    assert 0.1 < sum(it.startswith("failed") for it in after) / len(after) < 0.5
