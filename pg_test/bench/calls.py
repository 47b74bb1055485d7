"""The cost of one call, net of the loop around it."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from harness.server import Server
from harness.session import Session

from .measure import interleave, seconds

# Short bursts keep a pair of trials close in time. Each fills 25 ticks, well inside max_lead.
BURST = 100_000
MILLION = 1_000_000
WIDE = "snowflake_layout(1288834974657, shard_bits => 1, sequence_bits => 21)"
SETUP = """
    CREATE SEQUENCE plain; CREATE SEQUENCE cached CACHE 1000; CREATE SEQUENCE counter;
    CREATE FUNCTION plpgsql_id() RETURNS bigint LANGUAGE plpgsql AS $$ BEGIN
        RETURN ((date_part('epoch', clock_timestamp()) * 1000)::bigint - 1314220021721 << 23)
            + 1024 + nextval('counter') % 1024;
    END $$"""
OURS = {
    "snowflake_nextval()": "snowflake_nextval()",
    "with a layout": "snowflake_nextval('discord')",
    "with a logical shard": "snowflake_nextval_for(700)",
    "uuid_v7()": "uuid_v7()",
    "gen_ulid()": "gen_ulid()",
    "snowflake_time()": "snowflake_time(n)",
}
OTHERS = {
    "returning a uuid": "uuid_v7_min(now())",
    "nextval()": "nextval('plain')",
    "nextval(), CACHE 1000": "nextval('cached')",
    "clock_timestamp()": "clock_timestamp()",
    "SQL with to_timestamp": "to_timestamp(((n >> 22) + 1288834974657)::float8 / 1000)",
    "SQL with an interval": "timestamptz '2010-11-04 01:42:54.657Z' + (n >> 22) * interval '1 ms'",
}
SLOW = {"PL/pgSQL function": "plpgsql_id()", "gen_random_uuid()": "gen_random_uuid()"}
# Measured where the server has them: by extension, a name and a call.
EXTENSIONS = {
    "snowflake": ("pgEdge snowflake", "snowflake.nextval('edge')"),
    "pg_uuidv7": ("pg_uuidv7", "uuid_generate_v7()"),
}


def loop(call: str, rows: int) -> str:
    """The numbers are large enough to hold a time."""
    return f"SELECT count({call}) FROM (SELECT generate_series({2**60 + 1}, {2**60 + rows}) n) s"


def net_ns(session: Session, call: str, rows: int = BURST) -> float:
    time.sleep(session.status("lead_ms") / 1000)
    return (seconds(session, loop(call, rows)) - seconds(session, loop("n", rows))) / rows * 1e9


def one_session(server: Server, leased: Server) -> dict[str, Callable[[], float]]:
    """A trial for each way to make or read a key."""
    session, slow = server.connect(), dict(SLOW)
    session.run(SETUP)
    if server.installation.major >= 18:
        slow["uuidv7()"] = "uuidv7()"
    for extension in session.column("SELECT name FROM pg_available_extensions WHERE name = ANY ($1)", list(EXTENSIONS)):
        session.run(f"CREATE EXTENSION {extension}; CREATE SEQUENCE IF NOT EXISTS edge")
        slow.update([EXTENSIONS[extension]])
    trials = {name: partial(net_ns, session, call) for name, call in (OURS | OTHERS).items()}
    trials |= {name: partial(net_ns, session, call, BURST // 5) for name, call in slow.items()}
    trials["with a lease"] = partial(net_ns, leased.connect(), "snowflake_nextval()")
    return dict(trials)


def two_sessions(server: Server, rounds: int) -> dict[str, list[float]]:
    sessions, rows = [server.connect(), server.connect()], 2 * MILLION

    def together(call: str) -> float:
        with ThreadPoolExecutor(2) as pool:
            return sum(pool.map(lambda session: seconds(session, loop(call, rows)), sessions)) / 2 / rows * 1e9

    calls = {"loop": "n", "two sessions at once": f"snowflake_nextval({WIDE})", "nextval()": "nextval('plain')"}
    gross = interleave("two sessions", rounds, {name: partial(together, it) for name, it in calls.items()})
    return {name: [ns - loop for ns, loop in zip(it, gross["loop"], strict=True)] for name, it in gross.items()}


def sustained_per_second(server: Server) -> float:
    """Timed inside one statement, from the moment when the lead is long used up."""
    warm_up, rows = 4 * MILLION, 20 * MILLION
    marks = f"""SELECT clock_timestamp() FROM (SELECT generate_series(1, {warm_up + rows}) n) s
        WHERE snowflake_nextval() < 0 OR n IN ({warm_up}, {warm_up + rows})"""
    start, end = server.connect().column(marks)
    return float(rows / (end - start).total_seconds())
