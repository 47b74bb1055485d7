"""make soak: a seeded random mix of faults under load, with every ID checked."""

import argparse
import random
import shutil
import threading
import time
from collections import Counter
from concurrent.futures import Future, ProcessPoolExecutor, ThreadPoolExecutor, wait
from contextlib import ExitStack, closing, suppress
from functools import partial
from typing import Any

import numpy as np
import psycopg
from numpy.typing import NDArray

from harness import sql_edition
from harness.installation import Installation
from harness.server import Server
from harness.session import Session
from harness.system import run, scratch_folder

# For each layout, the IDs in a call. The narrow ones wait for ticks all the time.
BATCHES = {"twitter": 40_000, "instagram": 10_000, "js53": 2000, "sonyflake": 400}
LAYOUTS = [*BATCHES, "twitter", "twitter"]
ENDINGS = ["COMMIT", "ROLLBACK", None]
CRASHES = ("immediate stop", "backend killed")
FENCE_CHANGES = {
    "fence altered and rolled back": "BEGIN; ALTER SEQUENCE snowflake_fence RESTART; ROLLBACK",
    "fence restarted": "ALTER SEQUENCE snowflake_fence RESTART WITH {ms}",
    "fence set": "SELECT setval('snowflake_fence', {ms})",
    "fence set, not called": "SELECT setval('snowflake_fence', {ms}, false)",
    "advance": "SELECT snowflake_advance({ms}::bigint << 16, 'mastodon')",
    "catch up": "SELECT snowflake_catch_up()",
}
FAULTS = [*CRASHES * 10, "fast restart", *["clock step"] * 8, "clock jump", *FENCE_CHANGES]
EXTENSION_FAULTS = [*FAULTS, "new settings", *["copy", "fence lost"] * 2]
SQL_EDITION_FAULTS = [*FAULTS, *["all sequences shifted", "a sequence set"] * 4, "statistics reset"]
# A crash has no code; the others are a refusal of the clock, and three forms of a shutdown.
EXPECTED_ERRORS = {None, "55000", "57P01", "57P02", "57P03"}
LONGEST_STALL_S = 30


class Checker:
    """Checks the IDs of one layout as they come. A call must lie above all that had ended when it began,
    so it can share an ID only with those that it overlapped, and only those are kept."""

    def __init__(self) -> None:
        self.counts: Counter[str] = Counter({"IDs": 0, "duplicates": 0, "steps back": 0})
        self._lock, self.highest = threading.Lock(), -1
        # For each writer in a call: the highest ID when it began, and the calls that have ended since.
        self._open: dict[int, tuple[int, list[NDArray[np.int64]]]] = {}

    def begin(self, writer: int) -> None:
        with self._lock:
            self._open[writer] = (self.highest, [])

    def end(self, writer: int, ids: NDArray[np.int64] | None) -> None:
        with self._lock:
            floor, overlapped = self._open.pop(writer)
            if ids is None:
                return
            self.counts["IDs"] += len(ids)
            self.counts["steps back"] += int((np.diff(ids, prepend=floor) <= 0).any())
            for other in overlapped:
                self.counts["duplicates"] += int((ids.take(ids.searchsorted(other), mode="clip") == other).sum())
            self.highest = max(self.highest, int(ids.max()))
            for _, others in self._open.values():
                others.append(ids)


class Soak:
    def __init__(self, server: Server, seed: int, is_native: bool) -> None:
        self.server, self.seed, self.is_native = server, seed, is_native
        # Before 17, the SQL edition promises only the IDs of transactions that have committed.
        self.must_commit = not is_native and server.installation.major < 17
        self.random = random.Random(seed)
        self.checkers = {layout: Checker() for layout in BATCHES}
        self.faults: Counter[str] = Counter()
        self.unexpected: list[psycopg.Error] = []
        self.last_error: psycopg.Error | None = None
        self.last_served = time.monotonic()
        self.done, self.paused = threading.Event(), threading.Event()
        self.turns = [threading.Lock() for _ in range(4)]
        self.offset = self.highest_offset = 0.0

    def issued(self) -> int:
        return sum(checker.counts["IDs"] for checker in self.checkers.values())

    def crashes(self) -> int:
        return sum(self.faults[crash] for crash in CRASHES)

    def write(self, writer: int) -> None:
        choices = random.Random(f"{self.seed} {writer}")
        while not self.done.is_set():
            try:
                with closing(Session(self.server.conninfo())) as session:
                    for _ in range(20):
                        while self.paused.is_set():
                            time.sleep(0.01)
                        with self.turns[writer]:
                            self.issue(writer, session, choices.choice(LAYOUTS), choices.choice(ENDINGS))
            except psycopg.Error as error:
                self.last_error = error
                if error.sqlstate not in EXPECTED_ERRORS:
                    self.unexpected.append(error)
                time.sleep(0.03)

    def issue(self, writer: int, session: Session, layout: str, ending: str | None) -> None:
        if session.connection.info.transaction_status == psycopg.pq.TransactionStatus.IDLE:
            session.run("BEGIN")
        sql = "SELECT string_agg(int8send(id), '') FROM (SELECT snowflake_nextvals($1, $2) id) s"
        count, ids = BATCHES[layout] // (1 if self.is_native else 10), None
        self.checkers[layout].begin(writer)
        try:
            ((packed,),) = session.connection.execute(sql, [count, layout], binary=True).fetchall()
            if self.must_commit:
                session.run("COMMIT")
            ids = np.frombuffer(packed, ">i8").astype(np.int64)
            self.last_served = time.monotonic()
        finally:
            self.checkers[layout].end(writer, ids)
        if ending and not self.must_commit:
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
            self.highest_offset = max(self.highest_offset, self.offset)
            server.set_clock(self.offset)
        elif fault == "clock jump":
            # A server takes the clock of its first call on trust, so no restart may see the jump.
            # The SQL edition also does so after the fence was set.
            server.ask("SELECT uuid_v7()" if self.is_native else "SELECT snowflake_accept_clock()")
            for offset in (self.offset + 10 * 365 * 86400, self.offset):
                server.set_clock(offset)
                time.sleep(2.1)
        elif fault == "new settings":
            server.set(max_lead=self.random.choice([0, 50, 500, 500]))
            # The strict policies refuse for as long as the clock is behind, which here is hours.
            for policy in (self.random.choice(["wait", "error"]), "continue"):
                server.set(clock_policy=policy)
                time.sleep(0.5)
        elif fault == "copy":
            self.start_a_copy()
        elif fault == "fence lost":
            self.lose_the_fence()
        elif fault == "statistics reset":
            server.ask("SELECT pg_stat_reset_shared('bgwriter')")
        elif fault in ("all sequences shifted", "a sequence set"):
            with closing(Session(server.conninfo())) as session:
                self.set_sequences(session, all_of_them=fault.startswith("all"))
        else:
            # Well above the fence, which goes on rising meanwhile: to lower it would void the promise.
            fence_ms = server.ask("SELECT last_value FROM snowflake_fence")
            ms = max(fence_ms, int((time.time() + self.highest_offset) * 1000)) + 10_000
            with closing(Session(server.conninfo())) as session, suppress(psycopg.errors.ObjectNotInPrerequisiteState):
                session.run(FENCE_CHANGES[fault].format(ms=ms))

    def start_a_copy(self) -> None:
        """A copy of the data directory takes the server's place. It must issue nothing until it is confirmed."""
        server, origin = self.server, self.server.data.with_name("origin")
        server.ask("SELECT snowflake_nextval('twitter')")
        server.stop(self.random.choice(["fast", "immediate"]))
        run(["cp", "-a", server.data.rename(origin), server.data])
        shutil.rmtree(origin)
        with closing(Session(server.start().conninfo())) as session:
            refusal = session.fails("55000", "SELECT snowflake_nextval('twitter')")
            assert "is a copy" in str(refusal.message_primary)
            session.run("SELECT snowflake_set_shard(1)")

    def lose_the_fence(self) -> None:
        """As after logical replication: the rows are there, the fence is not, and the clock is slow."""
        server = self.server
        with ExitStack() as stack:
            self.paused.set()
            stack.callback(self.paused.clear)
            for turn in self.turns:
                stack.enter_context(turn)
            session, latest = stack.enter_context(closing(Session(server.conninfo()))), 0.0
            for layout, checker in self.checkers.items():
                session.run(f"CREATE TABLE IF NOT EXISTS {layout} (id bigint DEFAULT gen_snowflake('{layout}'))")
                key = max(checker.highest, session.next_id(layout))
                session.run(f"INSERT INTO {layout} VALUES ({key})")
                latest = max(latest, session.value("SELECT snowflake_time($1, $2)", key, layout).timestamp())
            session.run("SELECT setval('snowflake_fence', 0)")
            server.stop("immediate")
            self.offset = latest - time.time() - self.random.choice([0.3, 5, 1800])
            self.highest_offset = max(self.highest_offset, latest - time.time())
            server.set_clock(self.offset)
            server.start().ask("SELECT snowflake_nextval('twitter')")

    def set_sequences(self, session: Session, all_of_them: bool) -> None:
        if all_of_them:
            sql_edition.shift_sequences(session, self.random.choice([1, 100, 1000, 10_000]))
        else:
            name = self.random.choice(list(sql_edition.saved_sequences(session)))
            session.run("SELECT setval($1, $2, $3)", name, self.random.randrange(10**12), self.random.random() < 0.5)
        # The writers get their turn to notice. A crash before the fence is put right would void the promise.
        time.sleep(0.3)
        with suppress(psycopg.errors.ObjectNotInPrerequisiteState):
            session.run("SELECT snowflake_accept_clock()")

    def await_fault(self, fault: Future[None]) -> None:
        """A server that issues nothing would pass every other check. Its own timeouts go by a faked clock."""
        while time.monotonic() - self.last_served < LONGEST_STALL_S:
            if wait([fault], timeout=1).done:
                return fault.result()
        waits = self.server.psql("SELECT wait_event, query FROM pg_stat_activity WHERE state = 'active'")
        raise RuntimeError(f"seed {self.seed} has stalled; last error: {self.last_error}\n{waits}")

    def run(self, ids: int, crashes: int) -> None:
        writers = [threading.Thread(target=self.write, args=[writer], daemon=True) for writer in range(4)]
        for writer in writers:
            writer.start()
        faults, inflicter = EXTENSION_FAULTS if self.is_native else SQL_EDITION_FAULTS, ThreadPoolExecutor(1)
        history: list[str] = []
        while (self.issued() < ids or self.crashes() < crashes) and not self.unexpected:
            time.sleep(self.random.uniform(0.3, 1.5))
            broken = [name for name, it in self.checkers.items() if it.counts["steps back"] or it.counts["duplicates"]]
            if broken:
                print(f"seed {self.seed}: {broken} broke after {history[-8:]}", flush=True)
                break
            history.append(self.random.choice(faults))
            self.await_fault(inflicter.submit(self.inflict, history[-1]))
            if self.faults.total() % 50 == 0:
                print(f"seed {self.seed}: {self.issued():,} IDs, {self.crashes()} crashes", flush=True)
        self.done.set()
        self.server.stop("immediate")
        for writer in writers:
            writer.join()


def soak_one(options: Any, seed: int) -> tuple[Counter[str], Counter[str], list[str]]:
    """The counts of IDs and violations, those of faults, and the unexpected errors."""
    with scratch_folder() as scratch:
        server = Server(Installation.chosen(scratch), wal_writer_delay="10s")
        server.set(shard_id=1)
        # Uncached, a reading would cost 10 us. Cached, each process sees a step at its own moment.
        server.set_clock(0, cached=True)
        soak = Soak(server, seed, is_native=not options.sql_edition)
        try:
            if options.sql_edition:
                sql_edition.install(server.start())
            else:
                server.start().psql("CREATE EXTENSION snowflake_id")
            soak.run(-(-options.ids // options.servers), -(-options.crashes // options.servers))
        finally:
            server.destroy()
    counts = sum((checker.counts for checker in soak.checkers.values()), Counter[str]())
    return counts, soak.faults, [repr(error) for error in soak.unexpected]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--ids", type=int, default=100_000_000)
    parser.add_argument("--crashes", type=int, default=100)
    parser.add_argument("--servers", type=int, default=1, help="share the work, each with a seed of its own")
    parser.add_argument("--sql-edition", action="store_true")
    options, started = parser.parse_args(), time.monotonic()
    with ProcessPoolExecutor(options.servers) as pool:
        outcomes = list(pool.map(partial(soak_one, options), range(options.seed, options.seed + options.servers)))
    counts = sum((it[0] for it in outcomes), Counter[str]())
    faults = sum((it[1] for it in outcomes), Counter[str]())
    unexpected = [error for *_, errors in outcomes for error in errors]
    print(f"seed {options.seed}, {time.monotonic() - started:.0f} s, faults: {dict(faults)}")
    print(f"{counts['IDs']:,} IDs, {counts['duplicates']} duplicates, {counts['steps back']} steps back")
    if unexpected or counts["duplicates"] or counts["steps back"]:
        raise SystemExit(f"FAILED; unexpected errors: {unexpected}")


if __name__ == "__main__":
    main()
