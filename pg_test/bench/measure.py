"""Timing, and showing what was measured."""

import statistics
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

from harness.session import Session

T = TypeVar("T")
Row = tuple[str, str, str, str]
DURABLE = {"fsync": "on", "max_wal_size": "8GB", "checkpoint_timeout": "30min"}


def progress(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def seconds(session: Session, sql: str) -> float:
    started = time.perf_counter()
    session.run(sql)
    return time.perf_counter() - started


def interleave(title: str, rounds: int, trials: Mapping[str, Callable[[], T]]) -> dict[str, list[T]]:
    """Runs every trial once in each round, in alternating order, so that drift hits all alike."""
    results: dict[str, list[T]] = {name: [] for name in trials}
    for number in range(rounds):
        progress(f"{title}: round {number + 1} of {rounds}")
        for name in reversed(list(trials)) if number % 2 else trials:
            results[name].append(trials[name]())
    return results


def medians(results: Mapping[str, Sequence[float]]) -> dict[str, float]:
    return {name: statistics.median(values) for name, values in results.items()}


def median_ratio(these: Sequence[float], those: Sequence[float]) -> float:
    """Of trials from the same round, as the machine's speed drifts between rounds."""
    return statistics.median(this / that for this, that in zip(these, those, strict=True))


def compared(work: str, results: Mapping[str, Sequence[float]], form: str) -> Row:
    """Our trials, which come first, as a multiple of a rival's."""
    (_, ours), (rival, theirs) = results.items()
    mine, other = (form.format(statistics.median(it)) for it in (ours, theirs))
    return work, mine, f"{rival}: {other}", f"{median_ratio(ours, theirs):.2f} of it"


def print_table(rows: Sequence[Sequence[str]]) -> None:
    """As Markdown; the first row is the heading."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in [rows[0], ["-" * width for width in widths], *rows[1:]]:
        print("| " + " | ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)) + " |")
