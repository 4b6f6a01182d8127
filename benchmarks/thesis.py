"""Chapter 3 of Rao's 2019 thesis: KDE, SME and AME compared, on a fitted Gaussian base and with its own set-up.

python -m benchmarks.thesis [--only fitted] [--out docs/images] [--repeats 3]
"""

import argparse
import time
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from scipy import stats

import densitas
from benchmarks.distributions import Truth, from_scipy, gaussians, two_gaussians
from densitas.fitting.pipeline import warm_up

UNIVARIATE = {
    "Exponential": from_scipy(stats.expon()),
    "Normal": from_scipy(stats.norm()),
    "Cauchy": from_scipy(stats.cauchy(0, 2)),
    "Mixture of normals": gaussians(1, [0, 4], [1, 2]),
}
MULTIVARIATE = {"Normal": lambda d: gaussians(d, [0], [1]), "Two Gaussians": two_gaussians}
SIZES, DIMENSIONS = (100, 250, 500, 1000), (1, 2, 5, 10, 15, 20)

# The thesis searched s in 0.1 … 1.9 and λ in 0.1 … 1, and went outside them where that did much better.
# Here the grids extend by themselves.
BASE = {"base": {"mean": 0, "variance": 100}}
SETUPS = {
    "KDE": {"method": "kde", "transform": "none"},
    "SME": {"method": "sme", "params": BASE, "cv": {"criterion": "score_objective"}},
    "AME": {"method": "ame", "params": BASE, "cv": {"criterion": "score_objective"}},
    "default": {},
}
RULE = {"KDE, h*": {"method": "kde", "params": {"bandwidth": "silverman"}}}
# The comparison that suits any table. No method gets a mixture or a warp to lean on, so each earns its own figure.
PLAIN_KDE = {"warp": "linear", "adaptive": False, "shrunk": False}
KERNELS = ("gaussian", "epanechnikov", "triangular", "uniform", "biweight")
FITTED = {
    **{f"KDE, {kernel}": {"method": "kde", "params": PLAIN_KDE | {"kernel": kernel}} for kernel in KERNELS},
    "SME": {"method": "sme", "params": {"base": "gaussian"}},
    "AME": {"method": "ame", "params": {"base": "gaussian"}},
    "default": {},
}
MEASURES = ("score objective", "correlation", "seconds")


def measure(truth: Truth, n: int, setup: dict, seed: int) -> tuple[float, float, float]:
    """On 10,000 fresh rows. A fit that fails gives NaN."""
    rng = np.random.default_rng([n, seed])
    x, fresh, start = truth.sample(n, rng), truth.sample(10_000, rng), time.perf_counter()
    try:
        model = densitas.fit(x, **setup)
    except densitas.FitError as error:
        print(f"failed at {x.shape}, {setup}: {error}")
        return np.nan, np.nan, np.nan
    seconds, figures = time.perf_counter() - start, model.metrics(fresh, np.exp(truth.log_density(fresh)))
    return figures.score_objective, figures.correlation, seconds


def cv_error(truth: Truth, setup: dict, seed: int) -> float:
    """The mean of (p − p₀)² over held-out rows, in five folds of 500."""
    folds, errors = np.split(truth.sample(500, np.random.default_rng(seed)), 5), []
    for k, test in enumerate(folds):
        model = densitas.fit(np.concatenate(folds[:k] + folds[k + 1 :]), **setup)
        errors.append(model.metrics(test, np.exp(truth.log_density(test))).mse)
    return float(np.mean(errors))


def divergence(truth: Truth, setup: dict | None, seed: int) -> float:
    """The KL divergence from the truth of a fit to 500 rows, on 5,000 fresh ones. No `setup` is one plain Gaussian."""
    rng = np.random.default_rng(seed)
    x, fresh = truth.sample(500, rng), truth.sample(5000, rng)
    if setup is None:
        fitted = stats.multivariate_normal(x.mean(axis=0), np.cov(x.T, ddof=0)).logpdf(fresh)
    else:
        fitted = densitas.fit(x, **setup).log_density(fresh)
    return float(np.mean(truth.log_density(fresh) - fitted))


def print_fitted_table(repeats: int) -> None:
    """Each method's median divergence, with SME and AME on a fitted Gaussian base."""
    truths = UNIVARIATE | {f"{name}, d = 5": truth_in(5) for name, truth_in in MULTIVARIATE.items()}
    print("| Method |", " | ".join(truths), "|\n|" + "---|" * (len(truths) + 1))
    for name, setup in ({"The base alone": None} | FITTED).items():
        medians = [np.median([divergence(truth, setup, seed) for seed in range(repeats)]) for truth in truths.values()]
        print(f"| {name} |", " | ".join(f"{median:.3f}" for median in medians), "|", flush=True)


def print_table(repeats: int) -> None:
    """The thesis's Table 3.1."""
    setups = RULE | SETUPS
    print("| Distribution |", " | ".join(setups), "|\n|" + "---|" * (len(setups) + 1))
    for name, truth in UNIVARIATE.items():
        errors = [np.median([cv_error(truth, setup, seed) for seed in range(repeats)]) for setup in setups.values()]
        print(f"| {name} |", " | ".join(f"{error:.1e}" for error in errors), "|", flush=True)


def draw(panels: dict[str, list[tuple[int, Truth, int]]], path: Path, repeats: int) -> None:
    """A column for each panel of (position, truth, rows), and a row for each measure. Points are medians."""
    figure = Figure(figsize=(3.1 * len(panels), 7.2), layout="constrained")
    for axes, (title, cases) in zip(figure.subplots(3, len(panels), sharex="col").T, panels.items(), strict=True):
        for name, setup in SETUPS.items():
            runs = [[measure(truth, n, setup, seed) for seed in range(repeats)] for _, truth, n in cases]
            medians = np.nanmedian(runs, axis=1).T
            print(title, name, np.round(medians, 3).tolist(), flush=True)
            for axis, values in zip(axes, medians, strict=True):
                axis.plot([position for position, _, _ in cases], values, marker="o", markersize=3, label=name)
        title, _, along = title.partition(" against ")
        axes[0].set_title(title, fontsize=10)
        axes[2].set(xlabel=along, yscale="log")
        if np.ptp(axes[0].get_ylim()) > 30:
            axes[0].set_yscale("symlog")
        for axis in axes:
            axis.spines[["top", "right"]].set_visible(False)
    for axis, label in zip(figure.axes[:: len(panels)], MEASURES, strict=True):
        axis.set_ylabel(label)
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=4, frameon=False)
    figure.savefig(path, dpi=100)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("docs/images"))
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--only", choices=["fitted"], help="stop after the table for a fitted Gaussian base")
    arguments = parser.parse_args()
    print_fitted_table(arguments.repeats)
    if arguments.only:
        return
    warm_up()
    print_table(arguments.repeats)
    panels = {f"{name} against n": [(n, truth, n) for n in SIZES] for name, truth in UNIVARIATE.items()}
    draw(panels, arguments.out / "thesis-univariate.png", arguments.repeats)
    panels = {}
    for name, truth_in in MULTIVARIATE.items():
        panels[f"{name}, n = 500 against d"] = [(d, truth_in(d), 500) for d in DIMENSIONS]
        panels[f"{name}, d = 10 against n"] = [(n, truth_in(10), n) for n in SIZES]
    draw(panels, arguments.out / "thesis-multivariate.png", arguments.repeats)


if __name__ == "__main__":
    main()
