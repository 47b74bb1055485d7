"""Keeps every ID that a test sees, and checks the promises over all of them."""

import itertools
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import psycopg

from .server import Server
from .session import Session
from .system import eventually


@dataclass(frozen=True)
class Call:
    started: float
    ended: float
    ids: list[int]


class Ledger:
    def __init__(self, layout: str = "twitter") -> None:
        self.layout = layout
        self.calls: list[Call] = []
        self.errors: list[psycopg.Error] = []

    def record(self, session: Session, sql: str) -> list[int]:
        started = time.monotonic()
        ids = session.column(sql)
        self.calls.append(Call(started, time.monotonic(), ids))
        return ids

    def issue(self, session: Session, count: int = 100) -> list[int]:
        return self.record(session, f"SELECT snowflake_nextvals({count}, '{self.layout}')")

    def ids(self) -> list[int]:
        return [one for call in self.calls for one in call.ids]

    @contextmanager
    def writers(self, server: Server, count: int = 8, sql: str = "", database: str = "postgres") -> Iterator[None]:
        """Sessions that issue IDs until the block ends. Their errors are kept, not raised."""
        sql = sql or f"SELECT snowflake_nextvals(50, '{self.layout}')"
        stop = threading.Event()

        def write(session: Session) -> None:
            while not stop.wait(0.002) and not session.connection.closed:
                try:
                    self.record(session, sql)
                except psycopg.Error as error:
                    self.errors.append(error)
                    stop.wait(0.02)

        threads = [threading.Thread(target=write, args=[server.connect(database)], daemon=True) for _ in range(count)]
        for thread in threads:
            thread.start()
        try:
            self.await_calls()
            yield
        finally:
            stop.set()
            eventually(lambda: not any(thread.is_alive() for thread in threads), seconds=30)

    def await_calls(self, count: int = 40) -> None:
        """Returns once that many more calls have succeeded."""
        goal = len(self.calls) + count
        eventually(lambda: len(self.calls) >= goal)

    def check_unique(self) -> None:
        ids = self.ids()
        assert ids, "no ID was issued"
        assert len(set(ids)) == len(ids), f"{len(ids) - len(set(ids))} of {len(ids)} IDs are duplicates"

    def check(self) -> None:
        """No duplicate; and a call that began after another had ended got larger IDs."""
        self.check_unique()
        by_end = sorted(self.calls, key=lambda call: call.ended)
        ended, highest = 0, -1
        for call in sorted(self.calls, key=lambda call: call.started):
            while by_end[ended].ended < call.started:
                highest = max(highest, by_end[ended].ids[-1])
                ended += 1
            for earlier, later in itertools.pairwise([highest, *call.ids]):
                assert earlier < later, f"the IDs stepped back from {earlier} to {later}"
