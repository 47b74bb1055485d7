"""make soak: a seeded random mix of faults under load, with every ID checked."""

import argparse
import random
import threading
import time
from collections import Counter
from contextlib import closing
from dataclasses import dataclass

import numpy as np
import psycopg
from numpy.typing import NDArray

from harness.installation import Installation
from harness.server import Server
from harness.session import Session
from harness.system import scratch_folder

# For each layout, the IDs in a call. The narrow ones wait for ticks all the time.
BATCHES = {"twitter": 40_000, "instagram": 10_000, "js53": 2000, "sonyflake": 400}
ENDINGS = ["COMMIT", "ROLLBACK", None]
CRASHES = ("immediate stop", "backend killed")
FAULTS = [*CRASHES * 4, "fast restart", *["clock step"] * 6, "clock jump", "new settings", "fence altered"]
# A crash has no code; the others are a refusal of the clock, and three forms of a shutdown.
EXPECTED_ERRORS = {None, "55000", "57P01", "57P02", "57P03"}


@dataclass(frozen=True)
class Call:
    started: float
    ended: float
    ids: NDArray[np.int64]


class Soak:
    def __init__(self, server: Server, seed: int) -> None:
        self.server, self.seed = server, seed
        self.random = random.Random(seed)
        self.calls: dict[str, list[Call]] = {layout: [] for layout in BATCHES}
        self.faults: Counter[str] = Counter()
        self.unexpected: list[psycopg.Error] = []
        self.done = threading.Event()
        self.offset = 0.0

    def issued(self) -> int:
        return sum(len(calls) * BATCHES[layout] for layout, calls in self.calls.items())

    def crashes(self) -> int:
        return sum(self.faults[crash] for crash in CRASHES)

    def write(self, writer: int) -> None:
        choices = random.Random(f"{self.seed} {writer}")
        while not self.done.is_set():
            try:
                with closing(Session(self.server.conninfo())) as session:
                    for _ in range(20):
                        self.issue(session, choices.choice(list(BATCHES)), choices.choice(ENDINGS))
            except psycopg.Error as error:
                if error.sqlstate not in EXPECTED_ERRORS:
                    self.unexpected.append(error)
                time.sleep(0.03)

    def issue(self, session: Session, layout: str, ending: str | None) -> None:
        if session.connection.info.transaction_status == psycopg.pq.TransactionStatus.IDLE:
            session.run("BEGIN")
        started = time.monotonic()
        sql = "SELECT string_agg(int8send(id), '') FROM (SELECT snowflake_nextvals($1, $2) id) s"
        ((packed,),) = session.connection.execute(sql, [BATCHES[layout], layout], binary=True).fetchall()
        self.calls[layout].append(Call(started, time.monotonic(), np.frombuffer(packed, ">i8").astype(np.int64)))
        if ending:
            session.run(ending)

    def inflict(self, fault: str) -> None:
        server = self.server
        self.faults[fault] += 1
        if fault == "backend killed":
            server.kill_backend(server.connect().pid)
        elif fault in ("immediate stop", "fast restart"):
            server.restart(fault.split()[0])
        elif fault == "clock step":
            self.offset += self.random.choice([0.005, 0.3, 5, 3600]) * self.random.choice([-1, -1, 1])
            server.set_clock(self.offset)
        elif fault == "clock jump":
            # A server takes the clock of its first call on trust, so no restart may see the jump.
            server.ask("SELECT uuid_v7()")
            for offset in (self.offset + 10 * 365 * 86400, self.offset):
                server.set_clock(offset)
                time.sleep(2.1)
        elif fault == "new settings":
            policy = self.random.choice(["continue"] * 6 + ["wait", "error"])
            server.set(clock_policy=policy, max_lead=self.random.choice([0, 50, 500, 500]))
        else:
            server.psql("BEGIN; ALTER SEQUENCE snowflake_fence RESTART; ROLLBACK")

    def run(self, ids: int, crashes: int) -> None:
        writers = [threading.Thread(target=self.write, args=[writer], daemon=True) for writer in range(4)]
        for writer in writers:
            writer.start()
        while (self.issued() < ids or self.crashes() < crashes) and not self.unexpected:
            time.sleep(self.random.uniform(0.3, 1.5))
            self.inflict(self.random.choice(FAULTS))
            print(f"\r{self.issued():,} IDs, {self.crashes()} crashes", end="", flush=True)
        self.done.set()
        self.server.stop("immediate")
        for writer in writers:
            writer.join()


def count_violations(calls: list[Call]) -> tuple[int, int]:
    """The duplicates, and the calls whose IDs did not rise above those of every call that had ended."""
    ids = np.sort(np.concatenate([call.ids for call in calls]))
    by_end = sorted(calls, key=lambda call: call.ended)
    highest = np.maximum.accumulate([-1, *(call.ids.max() for call in by_end)])
    ended_before = np.searchsorted([call.ended for call in by_end], [call.started for call in calls])
    rising = [(np.diff(call.ids, prepend=highest[n]) > 0).all() for call, n in zip(calls, ended_before, strict=True)]
    return int((ids[1:] == ids[:-1]).sum()), len(calls) - int(np.sum(rising))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--ids", type=int, default=100_000_000, help="each takes 16 bytes of memory")
    parser.add_argument("--crashes", type=int, default=100)
    options = parser.parse_args()
    started = time.monotonic()
    with scratch_folder() as scratch:
        server = Server(Installation.chosen(scratch), wal_writer_delay="10s")
        server.set(shard_id=1)
        # Uncached, a reading would cost 10 us. Cached, each process sees a step at its own moment.
        server.set_clock(0, cached=True)
        soak = Soak(server, options.seed)
        try:
            server.start().psql("CREATE EXTENSION snowflake_id")
            soak.run(options.ids, options.crashes)
        finally:
            server.destroy()
    print(f"\nseed {options.seed}, {time.monotonic() - started:.0f} s, faults: {dict(soak.faults)}")
    failed = bool(soak.unexpected)
    for layout, calls in soak.calls.items():
        duplicates, steps_back = count_violations(calls)
        print(f"{layout}: {len(calls) * BATCHES[layout]:,} IDs, {duplicates} duplicates, {steps_back} steps back")
        failed |= duplicates + steps_back > 0
    if failed:
        raise SystemExit(f"FAILED; unexpected errors: {soak.unexpected}")


if __name__ == "__main__":
    main()
