"""The two editions side by side, on seeded random input."""

import random
import uuid

import psycopg
import pytest

PRESETS = ["twitter", "discord", "instagram", "sonyflake", "mastodon", "pgedge", "js53"]
TIMES = ["infinity", "-infinity", "epoch", "1969-12-31 23:59:59.9999Z", "294276-12-31 23:59:59.9999Z", "0044-03-15 BC"]


@pytest.fixture
def compare(shared_server, db):
    native = shared_server.new_database(f"{db.database}_native")

    def outcome(session, sql, parameters):
        try:
            return session.value(f"SELECT ({sql})::text", *parameters)
        except psycopg.Error as error:
            return error.sqlstate, bool(error.diag.message_hint)

    def check(sql, *parameters):
        assert outcome(db, sql, parameters) == outcome(native, sql, parameters), (sql, parameters)

    yield check
    db.run(f"DROP DATABASE {db.database}_native WITH (FORCE)")


def some_layout(rng):
    shard, sequence, tick = rng.randint(0, 31), rng.randint(0, 21), rng.choice([1, 10, 100, 1000])
    time = rng.choice([63 - shard - sequence, rng.randint(1, 63 - shard - sequence)])
    return f"""{{"epoch_ms": {rng.getrandbits(rng.choice([8, 31, 37])) * tick}, "time_bits": {time},
        "shard_bits": {shard}, "sequence_bits": {sequence}, "tick_ms": {tick},
        "datacenter_bits": {rng.randint(0, shard)}, "sequence_first": {rng.choice(["true", "false"])}}}"""


def test_decoders_and_builders(compare):
    rng = random.Random(16)
    widest = '{"epoch_ms": 0, "time_bits": 63, "shard_bits": 0, "sequence_bits": 0, "tick_ms": 1000}'
    for layout in [*PRESETS, widest, *(some_layout(rng) for _ in range(60))]:
        compare("snowflake_layout_info($1)", layout)
        for _ in range(6):
            number = rng.choice([-1, 0, 2**63 - 1, rng.getrandbits(63), rng.getrandbits(rng.randint(1, 63))])
            at = rng.choice([rng.choice(TIMES), f"{rng.randint(1969, 2200)}-03-01 01:02:03.{rng.getrandbits(19)}Z"])
            small = [rng.getrandbits(rng.randint(1, 12)) - 1 for _ in range(2)]
            for function in ["decode", "time", "shard"]:
                compare(f"snowflake_{function}($1::bigint, $2)", number, layout)
            compare("snowflake_min_id($1, $2), snowflake_max_id($1, $2)", at, layout)
            compare("snowflake_within($1::bigint, $2, 'infinity', $3)", number, at, layout)
            compare("snowflake_make($1, $2::bigint, $3::bigint, $4)", at, *small, layout)
            compare("snowflake_make_shard($1::bigint, $2::bigint, $3)", *small, layout)


def test_layouts_as_people_type_them(compare):
    fields = ["", '"tick_ms": 0', '"tick_ms": 1.0', '"tick_ms": "1"', '"tick_ms": true', '"tick_ms": null', '"x": 1']
    fields += ['"sequence_first": 1', '"time_bits": 2147483648', '"time_bits": -2147483648', '"Time_Bits"\t:\r\n40']
    texts = [f'{{"epoch_ms": 10, {field}}}' for field in fields]
    texts += ["", " ", "\tJS53\r\n", "js 53", "{", "{ }", "[]", '{"epoch_ms": 01}', '{"epoch_ms": 1} x', "'; --"]
    texts += ['{"epoch_ms": 9223372036854775807}', '{"epoch_ms": 9223372036854775808}', "{" + " " * 2000 + "}"]
    for text in texts:
        compare("snowflake_layout_info($1)", text)
    compare("snowflake_layout(0), snowflake_layout(1288834974657, datacenter_bits => 5), snowflake_layout(NULL, 1)")


def test_uuids(compare):
    rng = random.Random(7)
    for _ in range(400):
        compare("uuid_time($1)", uuid.UUID(int=rng.getrandbits(128) & ~(8 << 76) | rng.getrandbits(1) << 63))
    for at in [*TIMES, "10889-08-02 05:31:50.6559Z", "10889-08-02 05:31:50.656Z", "2026-01-01 00:00:00.0019Z"]:
        compare("uuid_v7_min($1), uuid_v7_max($1), uuid_time(uuid_v7($1::timestamptz))", at)


def test_under_one_clock_both_issue_the_same_ids(new_server):
    server = new_server(clock="2030-01-01 00:00:00", shard_id=0)
    ours, native = server.connect(), server.new_database("native")
    for second, layout in enumerate(PRESETS, 1):
        shard = 0 if layout == "mastodon" else 21
        ours.run("SELECT snowflake_set_shard($1)", shard)
        native.run(f"SET snowflake_id.shard_id = {shard}")
        server.set_clock(f"2030-01-01 00:00:{second * 5:02}")
        # Each starts somewhere in the lower half of the first tick.
        count = 40000 if layout == "mastodon" else 5000
        one, other = sorted(it.column(f"SELECT snowflake_nextvals({count}, '{layout}')") for it in (ours, native))
        skipped = one.index(other[0])
        assert one[skipped:] == other[: count - skipped], layout
