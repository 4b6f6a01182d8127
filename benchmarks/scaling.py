"""The default fits: their time beside scikit-learn's mixtures, and how time, memory and quality grow with the rows."""

import multiprocessing
import resource
import time
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Any

from sklearn.mixture import GaussianMixture

import densitas
from benchmarks.distributions import curved_table, mixed_table
from benchmarks.harness import best_seconds, report
from densitas.fitting.pipeline import warm_up

SIZES = (10_000, 100_000, 1_000_000)


def beside_scikit_learn() -> None:
    warm_up()
    x = curved_table(10_000, 10)
    ours = best_seconds(lambda: densitas.fit(x), 2)
    theirs = best_seconds(lambda: [GaussianMixture(2**power, random_state=0).fit(x) for power in range(7)], 2)
    report(
        "default fit, 10,000 × 10: time over GaussianMixture(1 … 64)",
        ours / theirs,
        at_most=0.5,
        detail=f"{ours:.1f} s",
    )
    for d in (2, 10):
        small = curved_table(300, d)
        report(f"default fit, 300 × {d}: seconds", best_seconds(lambda x=small: densitas.fit(x)))


def measure(method: str, table: Callable[..., Any], n: int) -> tuple[float, float, float]:
    """Seconds, the whole process's peak memory in GB, and the log-likelihood of fresh rows."""
    warm_up()
    x, start = table(n), time.perf_counter()
    model = densitas.fit(x, method)
    seconds, peak = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    return seconds, peak, model.log_density(table(5000, seed=1), marginalize_missing=True).mean()


def growth(label: str, method: str, table: Callable[..., Any], most_gigabytes: float) -> None:
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        runs = [pool.apply(measure, (method, table, n)) for n in SIZES]
    seconds, peaks, likelihoods = zip(*runs, strict=True)
    for name, values, unit in (("time", seconds, "s"), ("memory", peaks, "GB")):
        worst = max(after / before for before, after in pairwise(values))
        detail = ", ".join(f"{value:.3g}" for value in values) + f" {unit}"
        report(f"{label}: worst growth of {name} for 10× the rows", worst, at_most=10, detail=detail)
    report(f"{label}: memory at 1,000,000 rows, GB", peaks[-1], at_most=most_gigabytes)
    gain, detail = min(b - a for a, b in pairwise(likelihoods)), ", ".join(f"{value:.3f}" for value in likelihoods)
    report(f"{label}: least gain in log-likelihood for 10× the rows", gain, at_least=0, detail=detail)


def main() -> None:
    beside_scikit_learn()
    growth("auto, 15 mixed columns with blanks", "auto", partial(mixed_table, d=15, blank=0.1), 3)
    for method in ("auto", "mixture", "kde", "sme", "ame"):
        growth(method, method, partial(curved_table, d=10), 2)


if __name__ == "__main__":
    main()
