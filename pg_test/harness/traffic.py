"""An application that keeps running transactions while a test changes its tables."""

import threading
import time
from collections.abc import Callable, Sequence

import psycopg

from .session import Session
from .system import eventually


class Traffic:
    def __init__(
        self, connect: Callable[[], Session], transactions: Sequence[Sequence[str]], pause: float = 0.002
    ) -> None:
        """A session for each transaction, which sends it statement by statement, over and over."""
        self.errors: list[psycopg.Error] = []
        # When each transaction began, and how many seconds it took.
        self.timings: list[tuple[float, float]] = []
        self._pause, self._stop = pause, threading.Event()
        self._threads = [threading.Thread(target=self._run, args=[connect(), it], daemon=True) for it in transactions]

    def _run(self, session: Session, statements: Sequence[str]) -> None:
        while not self._stop.wait(self._pause) and not session.connection.closed:
            started = time.monotonic()
            try:
                with session.connection.transaction():
                    for statement in statements:
                        session.run(statement)
            except psycopg.Error as error:
                self.errors.append(error)
            self.timings.append((started, time.monotonic() - started))
        session.close()

    def durations_since(self, moment: float) -> list[float]:
        return [took for began, took in self.timings if began + took >= moment]

    def await_more(self, count: int = 40) -> None:
        goal = len(self.timings) + count
        eventually(lambda: len(self.timings) >= goal)

    def __enter__(self) -> "Traffic":
        for thread in self._threads:
            thread.start()
        self.await_more()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        eventually(lambda: not any(thread.is_alive() for thread in self._threads))
