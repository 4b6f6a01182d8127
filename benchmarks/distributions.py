"""Known distributions to draw benchmark data from."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats
from scipy.special import logsumexp


class Truth(NamedTuple):
    sample: Callable[[int, np.random.Generator], np.ndarray]
    log_density: Callable[[np.ndarray], np.ndarray]


def from_scipy(distribution: stats.rv_continuous) -> Truth:
    return Truth(lambda n, rng: distribution.rvs((n, 1), random_state=rng), lambda x: distribution.logpdf(x[:, 0]))


def gaussians(d: int, means: list[float], sds: list[float]) -> Truth:
    """Equally weighted round components, each with one mean for all columns."""

    def sample(n: int, rng: np.random.Generator) -> np.ndarray:
        chosen = rng.integers(len(means), size=(n, 1))
        return np.array(means)[chosen] + np.array(sds)[chosen] * rng.normal(size=(n, d))

    def log_density(x: np.ndarray) -> np.ndarray:
        parts = [stats.norm.logpdf(x, mean, sd).sum(1) for mean, sd in zip(means, sds, strict=True)]
        return logsumexp(parts, axis=0) - np.log(len(means))

    return Truth(sample, log_density)


def two_gaussians(d: int) -> Truth:
    return gaussians(d, [2, 5], [1, 1])


def curved_table(n: int, d: int, seed: int = 0) -> np.ndarray:
    """Like a real table: clusters, curved dependence, uneven noise and skewed columns. The seed picks the rows only."""
    shape, rng = np.random.default_rng(d), np.random.default_rng(seed)
    hidden = rng.normal(size=(n, 3)) + 2.5 * shape.normal(size=(4, 3))[rng.integers(4, size=n)]
    table = np.empty((n, d))
    for j in range(d):
        signal = np.sin(hidden @ shape.normal(size=3) / 2) + hidden @ shape.normal(size=3) / 4
        column = signal + rng.normal(size=n) * (0.1 + 0.1 * np.abs(hidden[:, j % 3]))
        table[:, j] = np.exp(column / 2) if j % 3 == 0 else column
    return table


def mixed_table(n: int, d: int, seed: int = 0, blank: float = 0.0) -> pd.DataFrame:
    """The curved table as an export would hold it: money, categories, counts and zeros, with a share of cells blank."""
    rng, columns = np.random.default_rng([seed, 1]), {}
    for j, x in enumerate(curved_table(n, d, seed).T):
        is_blank = rng.random(n) < blank
        if j % 5 in (1, 3):
            size = (3, 200, 12)[j % 3]
            codes = np.where(is_blank, -1, (size * stats.norm.cdf(x)).astype(int).clip(max=size - 1))
            columns[f"x{j}"] = pd.Categorical.from_codes(codes, [f"level {code}" for code in range(size)])
        else:
            values = {0: (10 * x).round(2), 2: np.exp(x).round(), 4: x.clip(0).round(3)}[j % 5]
            columns[f"x{j}"] = np.where(is_blank, np.nan, values)
    return pd.DataFrame(columns)
