"""The charts of docs/performance.md. They are written to target/."""

import math
from collections.abc import Collection, Mapping, Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from harness.system import REPOSITORY

from .measure import progress


def _new(title: str) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(8, 4.2), dpi=100, layout="constrained")
    axes = figure.subplots()
    axes.set_title(title, loc="left")
    axes.spines[["top", "right"]].set_visible(False)
    return figure, axes


def _save(figure: Figure, name: str) -> None:
    figure.savefig(REPOSITORY / "target" / name, metadata={"Software": None})
    progress(f"drew target/{name}")


def call_costs(costs_ns: Mapping[str, float], ours: Collection[str]) -> None:
    figure, axes = _new("Time to make one key (ours in blue; shorter is better)")
    names = sorted(costs_ns, key=lambda name: -costs_ns[name])
    colours = ["tab:blue" if name in ours else "darkgray" for name in names]
    axes.bar_label(axes.barh(names, [costs_ns[name] for name in names], color=colours), fmt="%.0f", padding=3)
    axes.set_xlabel("nanoseconds a call, net of the loop")
    _save(figure, "calls.png")


def insert_rates(millions: Sequence[float], rates: Mapping[str, Sequence[float]]) -> None:
    figure, axes = _new("Insert rate as the primary key outgrows shared_buffers")
    for (name, values), marker in zip(rates.items(), "osD^v", strict=False):
        axes.plot(millions, [rate / 1000 for rate in values], label=name, marker=marker, markersize=4)
    axes.set(xlabel="million rows in the table", ylabel="thousand rows a second", ylim=(0, None))
    figure.legend(loc="outside right center", frameon=False)
    _save(figure, "index.png")


def latency(timings: Mapping[str, Sequence[tuple[float, float]]]) -> None:
    figure, axes = _new("The application's slowest transaction in each second of a migration")
    for (name, transactions), style in zip(timings.items(), ["--", "-"], strict=False):
        worst_ms: dict[int, float] = {}
        for began, took in transactions:
            for second in range(math.floor(began), math.floor(began + took) + 1):
                worst_ms[second] = max(worst_ms.get(second, 0), took * 1000)
        seconds = sorted(worst_ms)
        axes.step(seconds, [worst_ms[second] for second in seconds], style, where="post", label=name)
    axes.set(xlabel="seconds from the start", ylabel="milliseconds", yscale="log")
    axes.legend(frameon=False)
    _save(figure, "online.png")
