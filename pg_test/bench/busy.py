"""The online migration of many tables, under sessions that leave it no gap, and what it costs a writer."""

import itertools
import random
import threading
import time
from contextlib import suppress
from pathlib import Path

import psycopg

from harness.server import Server
from harness.session import Session
from harness.traffic import Traffic

MIGRATE = "CALL snowflake_online_migrate('parent', 'id'{})"


def family(server: Server, children: int) -> Session:
    server.psql("DROP DATABASE IF EXISTS family WITH (FORCE)")
    session = server.new_database("family")
    session.run(
        "CREATE TABLE parent (id serial PRIMARY KEY, n int); INSERT INTO parent (n) SELECT generate_series(1, 9999)"
    )
    for number in range(children):
        session.run(f"CREATE TABLE child_{number} (id serial PRIMARY KEY, parent_id int REFERENCES parent)")
    session.run("VACUUM ANALYZE")
    return session


def run_until(session: Session, last: str) -> None:
    steps = session.rows("SELECT phase, sql FROM snowflake_online_plan('parent', 'id')")
    for _, sql in itertools.takewhile(lambda step: step[0] != last, steps):
        session.run(sql)


def longest_wait(server: Server) -> str:
    session = family(server, 100)
    with Traffic(
        lambda: server.connect("family"), [["TABLE child_7"], ["INSERT INTO parent DEFAULT VALUES"]]
    ) as traffic:
        session.run(MIGRATE.format(""))
    return f"{max(traffic.durations_since(0)) * 1000:.0f} ms"


def crowd(server: Server) -> tuple[str, str]:
    """The application's share of its rate while a cut-over tries, and how long one with force_after takes."""
    session, rng = family(server, 24), random.Random(1)
    run_until(session, "cut over")
    reads = [
        [it for child in rng.sample(range(24), 3) for it in (f"TABLE child_{child}", "SELECT pg_sleep(0.003)")]
        for _ in range(16)
    ]
    with Traffic(lambda: server.connect("family"), reads, pause=0) as traffic:
        seconds, first = 20, len(traffic.timings)
        time.sleep(seconds)
        usual = len(traffic.timings) - first
        timer = threading.Timer(seconds, session.connection.cancel)
        timer.start()
        with suppress(psycopg.errors.QueryCanceled):
            session.run(MIGRATE.format(""))
        timer.join()
        share = f"{(len(traffic.timings) - first - usual) / usual:.0%}, {len(traffic.errors)} failed"
        started = time.monotonic()
        session.run(MIGRATE.format(", force_after => '2 s'"))
        return share, f"{time.monotonic() - started:.1f} s, {len(traffic.errors)} failed"


def update_cpu_us(session: Session, is_inside: bool) -> float:
    def spent_ns() -> int:
        return int(Path(f"/proc/{session.pid}/schedstat").read_text().split()[0])

    before = spent_ns()
    if is_inside:
        session.run(
            "DO $$ BEGIN FOR key IN 1..5000 LOOP UPDATE parent SET n = n + 1 WHERE id = key; COMMIT; END LOOP; END $$"
        )
    else:
        for key in range(1, 5001):
            session.connection.execute("UPDATE parent SET n = n + 1 WHERE id = $1", [key], prepare=True)
    return (spent_ns() - before) / 5e6


def mirror_cost(server: Server) -> str:
    session = family(server, 1)
    session.run("SET synchronous_commit = off")

    def costs() -> list[float]:
        return [min(update_cpu_us(session, is_inside) for _ in range(3)) for is_inside in (False, True)]

    usual = costs()
    run_until(session, "cut over")
    return "; ".join(
        f"{now:.0f} us, {now / then:.1f} times the usual" for then, now in zip(usual, costs(), strict=True)
    )


def table(server: Server) -> list[tuple[str, str]]:
    share, forced = crowd(server)
    return [
        ("case", "result"),
        ("longest transaction, with 100 referencing tables", longest_wait(server)),
        ("rate of 16 sessions that leave no gap, while the cut-over tries", share),
        ("the same cut-over with force_after => '2 s'", forced),
        ("CPU for a one-row UPDATE from the phase validate on: from a client; in a procedure", mirror_cost(server)),
    ]
