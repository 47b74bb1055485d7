"""make bench-online: the online migration beside the offline one, under writers."""

import argparse
import time
from collections.abc import Callable
from dataclasses import dataclass

from harness.installation import Installation
from harness.server import Server
from harness.session import Session
from harness.system import scratch_folder
from harness.traffic import Traffic

from . import busy, charts
from .measure import DURABLE, print_table, progress
from .memory import private_kb

# Migrates, and returns the memory of its backend after a copy, if it makes one.
Way = Callable[[Session, Traffic], float | None]

SCHEMA = """
    CREATE TABLE orders (id serial, customer int DEFAULT 1, placed timestamptz DEFAULT now(),
        note text DEFAULT md5(''));
    CREATE TABLE items (order_id int NOT NULL, quantity int DEFAULT 1);
    INSERT INTO orders SELECT FROM generate_series(1, {rows}); INSERT INTO items SELECT id FROM orders;
    ALTER TABLE orders ADD PRIMARY KEY (id); CREATE INDEX ON items (order_id);
    ALTER TABLE items ADD FOREIGN KEY (order_id) REFERENCES orders ON DELETE CASCADE;
    CREATE VIEW lines AS SELECT id, customer, quantity FROM orders JOIN items ON order_id = id"""
AUDITED = """
    CREATE FUNCTION touch() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.placed := now(); RETURN NEW; END';
    CREATE TRIGGER touch BEFORE UPDATE ON orders FOR EACH ROW EXECUTE FUNCTION touch()"""


@dataclass(frozen=True)
class Outcome:
    seconds: float
    wal_mb: float
    transactions: int
    failures: int
    worst_ms: float
    memory_mb: float | None
    # When each transaction began, from the start, and how long it took.
    timings: list[tuple[float, float]]


def transactions(rows: int) -> list[list[str]]:
    any_key = f"(SELECT 1 + (random() * {rows - 1})::int)"
    parent_first = ["INSERT INTO orders DEFAULT VALUES", f"INSERT INTO items (order_id) {any_key}"]
    child_first = [f"INSERT INTO items (order_id) {any_key}", f"UPDATE orders SET customer = 2 WHERE id = {any_key}"]
    return [parent_first, child_first] * 2 + [[f"SELECT * FROM lines WHERE id = {any_key}"]]


def offline(session: Session, _: Traffic) -> None:
    session.run("SELECT snowflake_adopt('orders', 'id')")


def online(session: Session, traffic: Traffic) -> float:
    memory_kb = 0
    for phase, sql in session.rows("SELECT phase, sql FROM snowflake_online_plan('orders', 'id')"):
        started = time.monotonic()
        session.run(sql)
        seconds = time.monotonic() - started
        traffic.await_more(10)
        progress(
            f"  {phase}: {seconds:.2f} s; longest transaction {max(traffic.durations_since(started)) * 1000:.0f} ms"
        )
        memory_kb = private_kb(session.pid) if phase == "copy" else memory_kb
    return memory_kb / 1000


def measure(server: Server, way: Way, rows: int, extra: str) -> Outcome:
    loader = server.new_database("shop")
    loader.run(f"{SCHEMA.format(rows=rows)}; {extra}")
    loader.run("VACUUM ANALYZE")
    loader.run("CHECKPOINT")
    session = server.connect("shop")
    with Traffic(lambda: server.connect("shop"), transactions(rows)) as traffic:
        position, started = session.value("SELECT pg_current_wal_lsn()"), time.monotonic()
        memory_mb = way(session, traffic)
        seconds = time.monotonic() - started
        wal_mb = float(session.value("SELECT pg_current_wal_lsn() - $1", position)) / 1e6
        traffic.await_more()
    took = traffic.durations_since(started)
    timings = [(began - started, duration) for began, duration in traffic.timings]
    outcome = Outcome(seconds, wal_mb, len(took), len(traffic.errors), max(took) * 1000, memory_mb, timings)
    server.psql("DROP DATABASE shop WITH (FORCE)")
    return outcome


def make_spare_wal(server: Server) -> None:
    """As a server has that has been busy. Otherwise commits wait for new files."""
    server.psql(
        "SELECT pg_logical_emit_message(false, '', ''), pg_switch_wal() FROM generate_series(1, 64); CHECKPOINT"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=2_000_000, help="in each of the two tables")
    parser.add_argument("--trials", type=int, default=5, choices=range(2, 6), help="how many rows of the table to run")
    options = parser.parse_args()
    rows = options.rows
    # Commits that do not wait for the disk show what is due to locks alone.
    no_flush = "ALTER DATABASE shop SET synchronous_commit = off"
    trials = [
        ("offline", offline, rows, ""),
        ("online", online, rows, ""),
        ("online", online, rows // 10, ""),
        ("online, no flush", online, rows, no_flush),
        ("online, no flush, trigger", online, rows, f"{no_flush}; {AUDITED}"),
    ]
    table = [("way", "rows", "time", "WAL", "transactions", "failed", "longest", "memory")]
    timings: dict[str, list[tuple[float, float]]] = {}
    with scratch_folder() as scratch:
        server = Server(
            Installation.chosen(scratch), **DURABLE, shared_buffers="1GB", autovacuum="on", min_wal_size="1GB"
        )
        server.set(shard_id=1)
        try:
            print(server.start().ask("SELECT version()"))
            make_spare_wal(server)
            for name, way, count, extra in trials[: options.trials]:
                progress(f"{name}, {count:,} rows")
                it = measure(server, way, count, extra)
                timings.setdefault(name, it.timings)
                costs = (f"{it.seconds:.1f} s", f"{it.wal_mb:,.0f} MB")
                writers = (f"{it.transactions:,}", str(it.failures), f"{it.worst_ms:,.0f} ms")
                table.append((name, f"{count:,}", *costs, *writers, f"{it.memory_mb:.0f} MB" if it.memory_mb else ""))
            hard_cases = busy.table(server)
        finally:
            server.destroy()
    print_table(table)
    print_table(hard_cases)
    charts.latency({name: timings[name] for name in ("offline", "online")})


if __name__ == "__main__":
    main()
