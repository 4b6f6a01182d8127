"""Kernel density estimates beside KeOps, scipy, scikit-learn and KDEpy."""

import numpy as np
import pykeops
from KDEpy import FFTKDE, NaiveKDE
from pykeops.numpy import LazyTensor
from scipy.ndimage import map_coordinates
from scipy.special import logsumexp
from scipy.stats import gaussian_kde
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KernelDensity

import densitas
from benchmarks.harness import best_seconds, report
from densitas.machine import cpu_count
from densitas.numerics.compact import KERNELS
from densitas.numerics.parallel import SerialBlas

EXP_OPERATIONS = 14  # multiply-adds for a term's exponent and its polynomial
# Each compact kernel's name in KDEpy, and in scikit-learn, which has no biweight.
KDEPY_NAMES = {"epanechnikov": "epa", "triangular": "tri", "uniform": "box", "biweight": "biweight"}
SKLEARN_NAMES = {"epanechnikov": "epanechnikov", "triangular": "linear", "uniform": "tophat"}


def keops_log_density(x: np.ndarray, points: np.ndarray, h: float) -> np.ndarray:
    distances = ((LazyTensor(points[:, None] / h) - LazyTensor(x[None] / h)) ** 2).sum(-1)
    return (-0.5 * distances).logsumexp(1)[:, 0] - np.log(len(x)) - x.shape[1] * np.log(2 * np.pi * h * h) / 2


def multiply_adds_per_second() -> float:
    """The machine's limit: what BLAS reaches on one core, times the cores."""
    matrix = np.ones((1200, 1200))
    other = matrix.copy()
    with SerialBlas():
        return 1200**3 / best_seconds(lambda: matrix @ other, 5) * cpu_count()


def exact_sums(d: int, peak: float, n: int = 20_000, h: float = 0.5) -> None:
    rng = np.random.default_rng(d)
    x, points = rng.normal(size=(n, d)), rng.normal(size=(10_000, d))
    # scipy's kernel is a multiple of the covariance, so with whitened rows it is everyone's round kernel.
    x = (x - x.mean(0)) @ np.linalg.inv(np.linalg.cholesky(np.cov(x.T))).T
    few, model = points[:500], densitas.fit(x, "kde", {"bandwidth": h})
    theirs, tree = gaussian_kde(x.T, h), KernelDensity(bandwidth=h).fit(x)
    answer = model.log_density(points)
    gap = max(abs(answer - keops_log_density(x, points, h)).max(), abs(answer[:500] - theirs.logpdf(few.T)).max())
    ours = best_seconds(lambda: model.log_density(points), 5) / len(points)
    limit = n * (d + EXP_OPERATIONS) / peak
    detail = f"{ours / n * 1e9:.2f} ns a pair, {limit / ours:.0%} of the limit, equal to {gap:.0e}"
    keops = best_seconds(lambda: keops_log_density(x, points, h)) / len(points)
    report(f"exact KDE, {n:,} × {d}: speed over KeOps", keops / ours, at_least=3, detail=detail)
    for name, run in (("scipy", lambda: theirs.logpdf(few.T)), ("scikit-learn", lambda: tree.score_samples(few))):
        report(f"exact KDE, {n:,} × {d}: speed over {name}", best_seconds(run, 2) / len(few) / ours, at_least=15)


def compact_errors(n: int = 20_000, h: float = 0.1) -> None:
    x, points = np.random.default_rng(0).normal(size=n), np.linspace(-5, 5, 500)
    for kernel, name in KDEPY_NAMES.items():
        ours = densitas.fit(x, "kde", {"kernel": kernel, "bandwidth": h}).density(points)
        error = abs(ours - NaiveKDE(name, bw=h).fit(x).evaluate(points)).max()
        report(f"{kernel} KDE, {n:,} × 1: worst difference from NaiveKDE", error, at_most=1e-8)


def compact_speed(kernel: str, d: int, n: int = 20_000) -> None:
    """At Scott's bandwidth. scikit-learn's is the kernel's radius, so it gets the half-width.

    Its ball then holds fewer rows than our box does, so in several columns it has less to sum.
    """
    rng, h = np.random.default_rng(d), n ** (-1 / (d + 4))
    x, points = rng.normal(size=(n, d)), rng.normal(size=(10_000, d))
    model, few = densitas.fit(x, "kde", {"kernel": kernel, "bandwidth": h}), points[:500]
    tree = KernelDensity(kernel=SKLEARN_NAMES[kernel], bandwidth=h * KERNELS[kernel].half_width).fit(x)
    ours = best_seconds(lambda: model.log_density(points)) / len(points)
    theirs = best_seconds(lambda: tree.score_samples(few), 2) / len(few)
    detail = f"{ours * 1e6:.1f} µs a point"
    report(f"{kernel} KDE, {n:,} × {d}: speed over scikit-learn", theirs / ours, at_least=5, detail=detail)


def compact_kernels() -> None:
    compact_errors()
    for kernel in SKLEARN_NAMES:
        for d in range(1, 6):
            compact_speed(kernel, d)


def cross_validation() -> None:
    x, grid = np.random.default_rng(0).normal(size=(5000, 5)), np.geomspace(0.1, 2, 20)
    ours = best_seconds(lambda: densitas.fit(x, "kde", {"bandwidth": grid}))
    theirs = best_seconds(lambda: GridSearchCV(KernelDensity(), {"bandwidth": grid}, cv=5).fit(x), 1)
    report(
        "20 bandwidths × 5 folds, 5,000 × 5: speed over GridSearchCV",
        theirs / ours,
        at_least=20,
        detail=f"{ours:.2f} s",
    )


def binned_log_density(x: np.ndarray, points: np.ndarray, h: float) -> np.ndarray:
    d = x.shape[1]
    grid, values = FFTKDE(bw=h).fit(x).evaluate((1024,) * d if d > 1 else 2**14)
    grid = grid.reshape(-1, d)
    size = round(len(grid) ** (1 / d))
    cells = (points - grid[0]) / (grid[-1] - grid[0]) * (size - 1)
    return np.log(np.maximum(map_coordinates(values.reshape((size,) * d), cells.T, order=1), 1e-300))


def million_rows(d: int, h: float = 0.1) -> None:
    rng = np.random.default_rng(d)
    x, points = np.split(rng.normal(size=(1_100_000, d)) + 3 * rng.integers(2, size=(1_100_000, 1)), [1_000_000])
    ours = best_seconds(lambda: densitas.fit(x, "kde", {"bandwidth": h}).log_density(points), 7)
    theirs = best_seconds(lambda: binned_log_density(x, points, h), 7)
    name = f"a million rows × {d}"
    report(
        f"{name}, fit and 100,000 queries: speed over FFTKDE",
        theirs / ours,
        at_least=2 if d == 2 else None,
        detail=f"{ours:.3f} s",
    )

    model, probes = densitas.fit(x, "kde", {"bandwidth": h}), np.r_[points[:100], rng.uniform(-7, 10, (400, d))]
    exact = [logsumexp(-((x - probe) ** 2).sum(1) / (2 * h * h)) for probe in probes]
    error = abs(model.log_density(probes) + np.log(len(x)) + d * np.log(2 * np.pi * h * h) / 2 - exact).max()
    report(f"{name}: worst error, tails included, nats", error, at_most=1e-4)


def one_column_queries() -> None:
    rng = np.random.default_rng(0)
    points = rng.lognormal(size=100_000)
    for n in (1000, 40_000, 1_000_000):
        for method, params in (("kde", {"bandwidth": 0.1}), ("auto", None)):
            model = densitas.fit(rng.lognormal(size=n), method, params)
            first, later = (best_seconds(lambda m=model: m.log_density(points), k) / len(points) * 1e9 for k in (1, 3))
            report(
                f"one column, {n:,} rows, {method}: ns a query", later, at_most=200, detail=f"first batch {first:.0f}"
            )


def main() -> None:
    pykeops.set_verbose(False)
    peak = multiply_adds_per_second()
    for d in (3, 5, 10, 20):
        exact_sums(d, peak)
    compact_kernels()
    cross_validation()
    million_rows(2)
    million_rows(1)
    one_column_queries()


if __name__ == "__main__":
    main()
