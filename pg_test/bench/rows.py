"""The calls that run for each row of a response or a load, beside PostgreSQL's nearest."""

from collections.abc import Iterator
from functools import partial

from harness.server import Server
from harness.session import Session

from .measure import Row, compared, interleave, seconds

ROWS = 300_000
SETUP = f"""
    CREATE TABLE sample AS SELECT id, id::text AS digits, snowflake_to_text(id) AS code,
        ulid, ulid::text AS ulid_text, ulid::uuid AS uuid, ulid::uuid::text AS uuid_text
    FROM (SELECT snowflake_nextval() AS id, gen_ulid() AS ulid FROM generate_series(1, {ROWS})) made"""
KEY = r"'\x000102030405060708090a0b0c0d0e0f'"
# Our call and its column; the rival's name, call and column.
PAIRS = {
    "snowflake_scramble": (f"snowflake_scramble(id, {KEY})", "id", "md5", "md5(digits)", "digits"),
    "snowflake_unscramble": (f"snowflake_unscramble(id, {KEY})", "id", "md5", "md5(digits)", "digits"),
    "snowflake_from_text": ("snowflake_from_text(code)", "code", "text::bigint", "digits::bigint", "digits"),
    "snowflake_to_text": ("snowflake_to_text(id)", "id", "bigint::text", "id::text", "id"),
    "ulid input": ("ulid_text::ulid", "ulid_text", "uuid's", "uuid_text::uuid", "uuid_text"),
    "ulid output": ("ulid::text", "ulid", "uuid's", "uuid::text", "uuid"),
}
TIMES = {"distinct times": "timestamptz '2020-01-01' + n * interval '1 s'", "one time": "timestamptz '2020-01-01'"}


def net_ns(session: Session, call: str, column: str) -> float:
    gross, reading = (seconds(session, f"SELECT count({it}) FROM sample") for it in (call, column))
    return (gross - reading) / ROWS * 1e9


def update_us(session: Session, time: str, call: str) -> float:
    count = 50_000
    session.run(f"""DROP TABLE IF EXISTS old; TRUNCATE snowflake_backfill_ledger;
        CREATE TABLE old AS SELECT {time} AS at, NULL::bigint AS id FROM generate_series(1, {count}) n""")
    return seconds(session, f"UPDATE old SET id = {call}") / count * 1e6


def rows(server: Server) -> Iterator[Row]:
    session = server.connect(options="-c max_parallel_workers_per_gather=0")
    session.run(f"{SETUP}; SELECT snowflake_backfill('2020-01-01', 1023)")
    session.run("VACUUM FREEZE sample")
    for work, (call, column, rival, *theirs) in PAIRS.items():
        trials = {"ours": partial(net_ns, session, call, column), rival: partial(net_ns, session, *theirs)}
        yield compared(work, interleave(work, 15, trials), "{:.0f} ns")
    for name, time in TIMES.items():
        calls = {"ours": "snowflake_backfill(at, 1023)", "snowflake_make": "snowflake_make(at, 1023, 0)"}
        updates = {it: partial(update_us, session, time, call) for it, call in calls.items()}
        yield compared(f"snowflake_backfill in an UPDATE, {name}", interleave(name, 5, updates), "{:.1f} us")
