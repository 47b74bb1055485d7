"""make bench: one table that compares ways to make a key."""

import argparse
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from statistics import median

from harness.etcd import Etcd
from harness.installation import Installation
from harness.server import Server
from harness.system import scratch_folder

from . import calls, charts, inserts, memory, rows, sql_edition, time_queries
from .measure import DURABLE, Row, compared, interleave, median_ratio, medians, print_table, progress

PARTS = ["calls", "rows", "inserts", "memory", "time-queries", "sql-edition"]
PLAIN = "snowflake_nextval()"
SNOWFLAKE_RIVALS = ["nextval()", "nextval(), CACHE 1000", "pgEdge snowflake", "PL/pgSQL function"]
UUID_RIVALS = ["uuidv7()", "pg_uuidv7", "gen_random_uuid()"]


def faster(ours: str, rival: str, runs: list[dict[str, list[float]]]) -> Row:
    ratios = sorted(median_ratio(run[rival], run[ours]) for run in runs)
    span = " to ".join(dict.fromkeys(f"{it:.1f}" for it in (ratios[0], ratios[-1])))
    mine, theirs = (median(ns for run in runs for ns in run[name]) for name in (ours, rival))
    return ours, f"{mine:.0f} ns", f"{rival}: {theirs:.0f} ns", f"{span} times as fast"


def share(work: str, ours: float, rival: str, theirs: float, form: str) -> Row:
    return work, form.format(ours), f"{rival}: {form.format(theirs)}", f"{ours / theirs:.2f} of it"


def call_rows(server: Server, leased: Server) -> Iterator[Row]:
    trials, costs = calls.one_session(server, leased), dict[str, float]()

    def pair(ours: str, rival: str) -> dict[str, list[float]]:
        results = interleave(f"{ours} and {rival}", 21, {name: trials[name] for name in (ours, rival)})
        costs.update(medians(results))
        return results

    decoders = ["SQL with to_timestamp", "SQL with an interval"]
    rivals = {
        PLAIN: SNOWFLAKE_RIVALS,
        "uuid_v7()": UUID_RIVALS,
        "gen_ulid()": ["uuidv7()"],
        "snowflake_time()": decoders,
    }
    for ours, names in rivals.items():
        for rival in filter(trials.__contains__, names):
            # The first rival of each is a headline, which is given as a range.
            yield faster(ours, rival, [pair(ours, rival) for _ in range(5 if rival == names[0] else 1)])
    variants = ["uuid_v7()", "gen_ulid()", "returning a uuid", "with a layout", "with a logical shard", "with a lease"]
    for ours, rival in [(PLAIN, "clock_timestamp()"), *((it, PLAIN) for it in variants)]:
        yield compared(ours, pair(ours, rival), "{:.0f} ns")
    drawn = [PLAIN, "uuid_v7()", "gen_ulid()", *SNOWFLAKE_RIVALS, *UUID_RIVALS]
    charts.call_costs({name: costs[name] for name in drawn if name in costs}, calls.OURS)

    together = calls.two_sessions(server, rounds=5)
    yield faster("two sessions at once", "nextval()", [together])
    progress("sustained rate")
    yield share("sustained", calls.sustained_per_second(server) / 1e6, "the layout's limit", 4.096, "{:.3f}M/s")


def insert_rows(server: Server) -> Iterator[Row]:
    for title, loads in inserts.bulk(server, rounds=5).items():
        ours, serial = loads["ours"], loads["bigserial"]
        yield share(f"{title}, 1M rows", ours.seconds, "bigserial", serial.seconds, "{:.2f} s")
        yield share("its WAL", ours.wal_mb, "bigserial", serial.wal_mb, "{:.1f} MB")
        yield share("its index", ours.index_mb, "bigserial", serial.index_mb, "{:.1f} MB")
    for clients in (1, 2, 8):
        runs = inserts.single_rows(server, clients, rounds=5)
        rates = {name: it.per_second for name, it in runs.items()}
        yield compared(f"single rows, pgbench -c{clients}", rates, "{:,.0f}/s")
        tails = {name: f"{it.p50_us:.0f}, {it.p99_us:.0f}, {it.p999_us:.0f} us" for name, it in runs.items()}
        yield "its p50, p99, p99.9", tails["ours"], f"bigserial: {tails['bigserial']}", ""
    idle = inserts.first_after_idle_us(server, rounds=9)
    yield share("first insert after an idle second", idle["ours"], "bigserial", idle["bigserial"], "{:.0f} us")


def memory_rows(server: Server) -> Iterator[Row]:
    progress("memory")
    shared_kb, connections = memory.shared_kb(server)
    yield f"shared memory, max_connections = {connections}", f"{shared_kb:.0f} kB", "", ""
    early, late = memory.backend_kb(server)
    yield share("a backend's memory after 10M IDs", late, "after 1M", early, "{:.0f} kB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls-only", dest="parts", action="store_const", const=["calls"])
    parser.add_argument("--parts", nargs="+", choices=PARTS)
    options = parser.parse_args()
    with scratch_folder() as scratch, ExitStack() as cleanup:
        installation, etcd = Installation.chosen(scratch), Etcd(scratch)
        cleanup.callback(etcd.stop)
        server, leased = [Server(installation, **DURABLE, shared_buffers=size) for size in ("1GB", "32MB")]
        server.config["snowflake.node"] = 1
        server.set(shard_id=1, logical_shards="100-199, 300-399, 500-999")
        leased.set(etcd_endpoints=etcd.start().endpoints)
        for each in (server, leased):
            cleanup.callback(each.destroy)
            each.start().psql("CREATE EXTENSION snowflake_id; SELECT snowflake_nextval()")
        plain = Server(installation, **DURABLE, shared_buffers="1GB")
        cleanup.callback(plain.destroy)
        parts: dict[str, Callable[[], Iterator[Row]]] = {
            "calls": lambda: call_rows(server, leased),
            "rows": lambda: rows.rows(server),
            "inserts": lambda: insert_rows(server),
            "memory": lambda: memory_rows(server),
            "time-queries": lambda: time_queries.rows(server),
            "sql-edition": lambda: sql_edition.rows(plain.start()),
        }
        table = [row for part in options.parts or PARTS for row in parts[part]()]
        print(server.ask("SELECT version()"))
    print_table([("work", "snowflake_id", "compared with", "ratio"), *table])


if __name__ == "__main__":
    main()
