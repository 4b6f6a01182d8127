"""Timing and reporting, shared by the benchmarks."""

import argparse
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")


def best_seconds(run: Callable[[], object], repeats: int = 3, budget: float = 10.0) -> float:
    """The fastest of `repeats` runs, or of fewer once `budget` seconds are spent."""
    times: list[float] = []
    while len(times) < repeats and sum(times) < budget:
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return min(times)


def report(
    name: str, value: float, *, at_least: float | None = None, at_most: float | None = None, detail: str = ""
) -> None:
    """Print one figure beside its target, if it has one."""
    if at_least is not None and at_most is not None:
        verdict = f"target {at_least:g} to {at_most:g}: {'met' if at_least <= value <= at_most else 'MISSED'}"
    elif at_least is not None:
        verdict = f"target ≥ {at_least:g}: {'met' if value >= at_least else 'MISSED'}"
    elif at_most is not None:
        verdict = f"target ≤ {at_most:g}: {'met' if value <= at_most else 'MISSED'}"
    else:
        verdict = ""
    print(f"{name:<66} {value:>10.4g}  {verdict:<24} {detail}".rstrip(), flush=True)


def data_folder() -> Path | None:
    """The `--data DIR` option: the public data that docs/performance.md lists."""
    parser = argparse.ArgumentParser(add_help=False)
    parser.add_argument("--data", type=Path)
    folder = parser.parse_known_args()[0].data
    if folder is None:
        print("No --data DIR, so the benchmarks on public data are skipped.")
    return folder


def timed(run: Callable[[], T]) -> tuple[T, float]:
    """The result of one run, and its seconds."""
    start = time.perf_counter()
    return run(), time.perf_counter() - start
