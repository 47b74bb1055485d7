"""A filter on a key's time, beside the range of keys that it stands for."""

from collections.abc import Iterator
from contextlib import closing
from functools import partial

from harness.server import Server
from harness.session import Session

from .measure import Row, compared, interleave, seconds

SETUP = """
    CREATE TABLE events (id bigint PRIMARY KEY DEFAULT snowflake_nextval(), n int) PARTITION BY RANGE (id);
    SELECT snowflake_create_partitions('events', '2025-01-01', '2025-01-31', '1 day');
    INSERT INTO events SELECT snowflake_make(timestamptz '2025-01-01' + n * interval '1 s', 1, 0), n
    FROM generate_series(0, 30 * 86400 - 1) n;
    CREATE TABLE other (id bigint PRIMARY KEY, at timestamptz); ANALYZE events, other"""
HOUR = "'2025-01-10 10:00'", "'2025-01-10 11:00'"
FILTERS = {
    "ours": f"snowflake_time(id) >= {HOUR[0]} AND snowflake_time(id) < {HOUR[1]}",
    "snowflake_within": f"snowflake_within(id, {HOUR[0]}, {HOUR[1]})",
}
UNRELATED = "SELECT * FROM other a JOIN other b USING (id) WHERE a.at > now() AND b.id > 5"


def each_us(session: Session, query: str, times: int) -> float:
    return (
        seconds(session, f"DO $do$ BEGIN FOR i IN 1..{times} LOOP EXECUTE $q${query}$q$; END LOOP; END $do$")
        / times
        * 1e6
    )


def rows(server: Server) -> Iterator[Row]:
    session = server.connect()
    session.run(SETUP)
    trials = {
        name: partial(each_us, session, f"SELECT sum(n) FROM events WHERE {it}", 100) for name, it in FILTERS.items()
    }
    yield compared("an hour of 30 days, by snowflake_time", interleave("time filter", 21, trials), "{:,.0f} us")

    def planning_us(first: str) -> float:
        with closing(server.connect()) as fresh:
            fresh.run(f"{first}; {UNRELATED}")
            return min(each_us(fresh, UNRELATED, 50) for _ in range(5))

    firsts = {"ours": "LOAD 'snowflake_id'", "without the library": "SELECT"}
    loaded = {name: partial(planning_us, first) for name, first in firsts.items()}
    yield compared("planning and running another query", interleave("planning", 201, loaded), "{:.1f} us")
    session.run("DROP TABLE events, other")
