import random
import uuid
from datetime import UTC, datetime, timedelta

import pytest

pytestmark = pytest.mark.both_editions

RFC_TIME = datetime(2022, 2, 22, 19, 22, 22, tzinfo=UTC)
DECODED = {
    "c232ab00-9414-11ec-b3c8-9f6bdeced846": (1, "rfc9562", RFC_TIME, 0x33C8, "9f:6b:de:ce:d8:46"),
    "000003e8-9414-21ec-b300-9f6bdeced846": (2, "rfc9562", None, None, "9f:6b:de:ce:d8:46"),
    "5df41881-3aed-3515-88a7-2f4a814cf09e": (3, "rfc9562", None, None, None),
    "1ec9414c-232a-6b00-b3c8-9f6bdeced846": (6, "rfc9562", RFC_TIME, 0x33C8, "9f:6b:de:ce:d8:46"),
    "017f22e2-79b0-7cc3-98c4-dc0c0c07398f": (7, "rfc9562", RFC_TIME, None, None),
    "017f22e2-79b0-8cc3-98c4-dc0c0c07398f": (8, "rfc9562", None, None, None),
    "00000000-0000-1000-8000-000000000000": (1, "rfc9562", datetime(1582, 10, 15, tzinfo=UTC), 0, "00:00:00:00:00:00"),
    "017f22e2-79b0-7cc3-c8c4-dc0c0c07398f": (None, "microsoft", None, None, None),
    "00000000-0000-0000-0000-000000000000": (None, "ncs", None, None, None),
    "ffffffff-ffff-ffff-ffff-ffffffffffff": (None, "future", None, None, None),
}


def test_known_values(db):
    for text, fields in DECODED.items():
        assert db.edition == "sql" or db.row("SELECT * FROM uuid_decode($1)", text) == fields
        assert db.value("SELECT uuid_time($1)", text) == fields[2]


@pytest.mark.native_only
def test_any_uuid_decodes_as_python_and_postgresql_18_read_it(db, installation):
    generator = random.Random(9562)
    uuids = [uuid.UUID(int=generator.getrandbits(128)) for _ in range(5000)]
    decoded = db.rows("SELECT version, clock_sequence FROM unnest($1::uuid[]) u, uuid_decode(u)", uuids)
    assert decoded == [(it.version, it.clock_seq if it.version in (1, 6) else None) for it in uuids]
    if installation.major >= 18:
        differing = """SELECT u FROM unnest($1::uuid[]) u, uuid_decode(u)
            WHERE version IS DISTINCT FROM uuid_extract_version(u)
                OR uuid_extract_timestamp(u) IS NOT NULL AND created_at IS DISTINCT FROM uuid_extract_timestamp(u)"""
        assert db.rows(differing, uuids) == []


@pytest.mark.parametrize("version", [1, 4, 6, 7])
@pytest.mark.native_only("1", "4", "6")
def test_generated_versions(db, version):
    before = datetime.now(UTC) - timedelta(milliseconds=1)
    made = db.column(f"SELECT uuid_v{version}() FROM generate_series(1, 70000)")
    assert len(set(made)) == len(made) and {(it.version, it.variant) for it in made} == {(version, uuid.RFC_4122)}
    if version != 4:
        assert before <= db.value("SELECT uuid_time($1)", made[0]) <= datetime.now(UTC)
    if version in (1, 6):
        assert all(it.node >> 40 & 1 for it in made) and len({it.node for it in made}) > 69000
    if version in (6, 7):
        assert made == sorted(made)


@pytest.mark.native_only
def test_every_random_bit_varies_and_backends_differ(shared_server, db):
    tails = [it.int % 2**58 for it in db.column("SELECT uuid_v7() FROM generate_series(1, 4000)")]
    assert all(1600 < sum(tail >> bit & 1 for tail in tails) < 2400 for bit in range(58))
    assert len({shared_server.ask("SELECT uuid_v4()", db.database) for _ in range(20)}) == 20


@pytest.mark.parametrize("encoding", ["UTF8", "LATIN1", "SQL_ASCII"])
@pytest.mark.native_only
def test_names_hash_alike_and_bad_text_is_an_error_in_any_encoding(shared_server, encoding):
    session = shared_server.new_database(f"in_{encoding.lower()}", f"TEMPLATE template0 ENCODING '{encoding}'")
    for name in ["www.example.com", "", "Müller "]:
        made = session.row("SELECT uuid_v3($1, $2), uuid_v5($1, $2)", uuid.NAMESPACE_DNS, name)
        assert made == (uuid.uuid3(uuid.NAMESPACE_DNS, name), uuid.uuid5(uuid.NAMESPACE_DNS, name))
    for call in ["'é'::ulid", "'é'::snowflake_layout", "snowflake_from_text('é')"]:
        assert r"\u{e9}" in session.fails("22P02", f"SELECT {call}").message_primary


@pytest.mark.parametrize(("make", "decode"), [("uuid_v7", "uuid_time"), ("gen_ulid", "ulid_time")])
@pytest.mark.native_only("ulid")
def test_a_given_time_is_exact_and_leaves_the_live_order_alone(db, make, decode):
    for zone in ["UTC", "Asia/Kathmandu", "America/St_Johns"]:
        db.run(f"SET timezone = '{zone}'")
        for at in ["1970-01-01 00:00:00Z", "1999-12-31 23:59:59.9999Z", "2100-01-01 00:00:00.123Z", "10889-01-01Z"]:
            assert db.value(f"SELECT {decode}({make}(at => $1)) = date_trunc('milliseconds', $1::timestamptz)", at)
    db.run(f"SELECT {make}(now() + interval '9 s')")
    assert db.value(f"SELECT {decode}({make}()) <= clock_timestamp()")
    assert db.value(f"SELECT count(DISTINCT {make}(now())) FROM generate_series(1, 1000)") == 1000


@pytest.mark.native_only("ulid")
@pytest.mark.parametrize("function", ["uuid_v7", "uuid_v7_min", "uuid_v7_max", "gen_ulid", "ulid_min", "ulid_max"])
def test_times_that_do_not_fit_are_errors(db, function):
    for at in ["1969-12-31 23:59:59.9999Z", "11000-01-01", "infinity", "-infinity"]:
        assert "1970-01-01" in db.fails("22003", f"SELECT {function}($1)", at).message_hint


@pytest.mark.native_only("ulid")
@pytest.mark.parametrize(
    ("kind", "bounds"),
    [
        ("uuid_v7", ("017f22e2-79b0-7000-8000-000000000000", "017f22e2-79b0-7fff-bfff-ffffffffffff")),
        ("ulid", ("01FWHE4YDG0000000000000000", "01FWHE4YDGZZZZZZZZZZZZZZZZ")),
    ],
)
def test_bounds(db, kind, bounds):
    assert db.row(f"SELECT {kind}_min($1)::text, {kind}_max($1)::text", RFC_TIME) == bounds


@pytest.mark.native_only
def test_version_2_holds_its_domain_and_local_id(db):
    for domain, local_id in [(0, 0), (1, 1000), (255, 2**32 - 1)]:
        made, like = db.row("SELECT uuid_v2(domain => $1::int, local_id => $2::bigint), uuid_v1()", domain, local_id)
        assert (made.version, made.clock_seq_low, made.time_low, made.node >> 40 & 1) == (2, domain, local_id, 1)
        assert (like.time >> 32) - (made.time >> 32) in (0, 1)
        version, node = db.row("SELECT version, node FROM uuid_decode($1)", made)
        assert (version, int(node.replace(":", ""), 16)) == (2, made.node)
    assert db.value("SELECT count(DISTINCT uuid_v2(0, 0)) FROM generate_series(1, 5000)") == 5000
    for arguments in ["-1, 0", "256, 0", "0, -1", "0, 4294967296"]:
        assert db.fails("22003", f"SELECT uuid_v2({arguments})").message_hint
