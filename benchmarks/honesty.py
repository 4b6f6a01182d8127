"""Whether the default model's own figures hold on fresh rows, over generated tables of many kinds."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.signal import lfilter

import densitas
from benchmarks.harness import report

Rng = np.random.Generator
Draw = Callable[[Rng, int], Any]

FRESH_ROWS, RATE = 5000, 0.01


def banana(r: Rng, n: int) -> Any:
    x = r.normal(size=n)
    return np.column_stack([x, x**2 + r.normal(0, 0.3, n)])


def helix(r: Rng, n: int) -> Any:
    t = r.uniform(0, 12, n)
    return np.column_stack([np.sin(t), np.cos(t), t]) + r.normal(0, 0.05, (n, 3))


def surface(r: Rng, n: int) -> Any:
    """A curved sheet of three dimensions, in eight columns."""
    return np.sin(r.normal(size=(n, 3)) @ np.random.default_rng(0).normal(size=(3, 8))) + r.normal(0, 0.05, (n, 8))


def rides(r: Rng, n: int) -> Any:
    distance, is_cash = r.lognormal(0.5, 0.8, n), r.random(n) < 0.3
    fare = np.round(2 * (3 + 2.5 * distance + r.gamma(2, 0.5, n))) / 2
    tip = np.where(is_cash, 0, fare * r.beta(8, 32, n)).round(2)
    return {"distance": distance.round(2), "fare": fare, "tip": tip, "payment": np.where(is_cash, "cash", "card")}


def with_blanks(r: Rng, n: int) -> Any:
    x = r.normal(size=(n, 1)) + r.normal(0, 0.5, (n, 4))
    x[:, 1:][r.random((n, 3)) < np.where(x[:, :1] > 0, 0.4, 0.1)] = np.nan
    return x


def rare_levels(r: Rng, n: int) -> Any:
    codes = r.zipf(1.7, n)
    return {"product": [f"item {code}" for code in codes], "price": r.normal(np.log(codes), 0.5)}


def answers(r: Rng, n: int) -> Any:
    agrees = r.normal(size=(n, 1)) + r.normal(size=(n, 10)) > 0
    return {f"q{j}": np.where(column, "agree", "disagree") for j, column in enumerate(agrees.T)}


def by_store(r: Rng, n: int) -> Any:
    codes = np.sort(r.integers(25, size=n))
    return {"store": [f"store {code}" for code in codes], "sales": r.normal(3 * np.sin(codes), 0.3)}


def subjects(r: Rng, n: int) -> Any:
    return np.repeat(r.normal(size=(n // 5, 3)), 5, axis=0) + r.normal(0, 0.05, (n, 3))


# Each kind's number of training rows, and how rows are drawn.
KINDS: dict[str, tuple[int, Draw]] = {
    "few normal rows": (60, lambda r, n: r.normal(size=(n, 3))),
    "twenty columns": (300, lambda r, n: r.normal(size=(n, 20)) + r.normal(size=(n, 1))),
    "skewed": (400, lambda r, n: r.lognormal(0, 1.5, (n, 2))),
    "heavy tails": (400, lambda r, n: r.standard_t(2, (n, 2))),
    "uniform": (400, lambda r, n: r.random((n, 3))),
    "clusters": (500, lambda r, n: r.normal(size=(n, 2)) + 6 * r.integers(3, size=(n, 2))),
    "banana": (300, banana),
    "helix": (500, helix),
    "curved sheet": (800, surface),
    "rounded": (400, lambda r, n: r.normal(50, 10, (n, 2)).round()),
    "counts": (400, lambda r, n: r.poisson(r.gamma(2, 1, (n, 1)), (n, 3))),
    "zeros": (500, lambda r, n: r.lognormal(3, 1, (n, 2)).round(2) * (r.random((n, 2)) < 0.4)),
    "heaps": (600, lambda r, n: np.where(r.random(n) < 0.5, 5 * r.poisson(6, n), r.gamma(6, 5, n).round(1))),
    "magnitudes": (400, lambda r, n: 10 ** -r.exponential(10, n)),
    "rides": (500, rides),
    "blanks": (400, with_blanks),
    "rare levels": (500, rare_levels),
    "categories alone": (400, answers),
    "sorted by a category": (500, by_store),
    "sorted by a number": (400, lambda r, n: (x := banana(r, n))[np.argsort(x[:, 0])]),
    "single-precision copies": (400, lambda r, n: np.r_[(x := r.normal(size=(n // 2, 2))), x.astype("f4")]),
    "repeated subjects": (500, subjects),
    "repeated subjects, shuffled": (500, lambda r, n: r.permutation(subjects(r, n))),
    "Markov chain": (1000, lambda r, n: lfilter([0.44], [1, -0.9], r.normal(size=(n, 2)), axis=0)),
}


def main(seeds: int = 3) -> None:
    errors, alarms = [], []
    for place, (name, (n, draw)) in enumerate(KINDS.items()):
        for seed in range(seeds):
            r = np.random.default_rng([place, seed])
            model, fresh = densitas.fit(draw(r, n)), draw(r, FRESH_ROWS)
            metrics, truth = model.metrics(), model.log_density(fresh, marginalize_missing=True).mean()
            errors.append((metrics.log_likelihood - truth) / metrics.log_likelihood_se)
            alarms.append(model.outliers(fresh, RATE).is_outlier.mean())
        detail = f"{np.mean(alarms[-seeds:]):.2%} flagged"
        report(f"{name}: reported less fresh, in standard errors", np.mean(errors[-seeds:]), detail=detail)
    report(
        "mean error, in standard errors, either way", abs(np.mean(errors)), at_most=1, detail=f"{np.mean(errors):+.2f}"
    )
    report("mean absolute error, in standard errors (0.8 by chance)", np.abs(errors).mean(), at_most=1)
    report("false alarms over their stated rate", np.mean(alarms) / RATE, at_most=1.25)


if __name__ == "__main__":
    main()
