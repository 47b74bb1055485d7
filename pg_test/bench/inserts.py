"""Inserts into a table keyed by bigserial, and into one keyed by snowflakes."""

import statistics
import time
from dataclasses import dataclass
from functools import partial

from harness.server import Server
from harness.session import Session
from harness.system import private_file

from .measure import interleave, medians, seconds

KEYS = {"ours": "bigint DEFAULT snowflake_nextval()", "bigserial": "bigserial"}
ROWS = 1_000_000


@dataclass(frozen=True)
class Load:
    seconds: float
    wal_mb: float
    index_mb: float


@dataclass(frozen=True)
class Latency:
    per_second: list[float]
    p50_us: float
    p99_us: float
    p999_us: float


def new_table(session: Session, key: str) -> None:
    session.run(f"DROP TABLE IF EXISTS t; CREATE TABLE t (id {key} PRIMARY KEY, item text)")
    session.run("CHECKPOINT")


def load(session: Session, sql: str) -> Load:
    start = session.value("SELECT pg_current_wal_insert_lsn()")
    elapsed = seconds(session, sql)
    wal, index = session.row("SELECT (pg_current_wal_insert_lsn() - $1)::bigint, pg_relation_size('t_pkey')", start)
    return Load(elapsed, wal / 1e6, index / 1e6)


def bulk(server: Server, rounds: int) -> dict[str, dict[str, Load]]:
    session, rows = server.connect(), private_file(server.folder / "rows", "x\n" * ROWS)

    def trial(key: str, sql: str) -> Load:
        new_table(session, key)
        return load(session, sql)

    results = {}
    for title, sql in {
        "INSERT ... SELECT": f"INSERT INTO t (item) SELECT 'x' FROM generate_series(1, {ROWS})",
        "COPY": f"COPY t (item) FROM '{rows}'",
    }.items():
        loads = interleave(title, rounds, {name: partial(trial, key, sql) for name, key in KEYS.items()})
        results[title] = {name: sorted(all_, key=lambda it: it.seconds)[rounds // 2] for name, all_ in loads.items()}
    return results


def single_rows(server: Server, clients: int, rounds: int, keys: dict[str, str] = KEYS) -> dict[str, Latency]:
    session, duration = server.connect(), 2
    script = private_file(server.folder / "insert.sql", "INSERT INTO t (item) VALUES ('x');")

    def trial(key: str) -> list[int]:
        new_table(session, key)
        options = ["-n", "-M", "prepared", "-f", str(script), f"-c{clients}", f"-T{duration}"]
        server.installation.run("pgbench", *options, "-l", f"--log-prefix={server.folder}/pgbench", server.conninfo())
        (log,) = server.folder.glob("pgbench.*")
        latencies = [int(line.split()[2]) for line in log.read_text().splitlines()]
        log.unlink()
        return latencies

    def summary(runs: list[list[int]]) -> Latency:
        cuts = statistics.quantiles([latency for run in runs for latency in run], n=1000)
        return Latency([len(run) / duration for run in runs], cuts[499], cuts[989], cuts[998])

    runs = interleave(f"pgbench -c{clients}", rounds, {name: partial(trial, key) for name, key in keys.items()})
    return {name: summary(all_) for name, all_ in runs.items()}


def first_after_idle_us(server: Server, rounds: int) -> dict[str, float]:
    session = server.connect()

    def trial(key: str) -> float:
        new_table(session, key)
        insert = "INSERT INTO t (item) VALUES ('x')"
        session.run(insert)
        time.sleep(1.05)
        return seconds(session, insert) * 1e6

    return medians(
        interleave("after an idle second", rounds, {name: partial(trial, key) for name, key in KEYS.items()})
    )
