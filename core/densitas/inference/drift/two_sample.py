"""Tests that two samples, the training rows and a batch, come from one distribution. They need only sums and counts.

Each approximates a permutation test, so it allows for chance in both samples, and ties do not upset it. A test that
the samples leave no room for, such as one of blanks where neither has any, gives NaN.

Rows that come in groups, such as one subject's or one stretch of a series, are worth fewer independent ones. As in
survey sampling, both samples' sums and counts are then divided by a *design effect* (Kish; Rao and Scott).
"""

from typing import Literal

import numpy as np
from scipy.special import betainc, chdtrc, xlogy

from densitas.arrays import Floats, Ints

POWERS = 5  # of a statistic that are summed over the rows: from the 0th, which counts them, to the 4th
_LEAST_EXPECTED = 5  # rows in each cell of a χ² test: Cochran's rule
_LEAST_VARIANCE = 1e-10  # of the mean square, under which a statistic is constant but for rounding


def power_sums(values: Floats, weights: Floats) -> Floats:
    """(POWERS, statistics): the weighted sums of the powers of `values`, (rows, statistics), passing over NaN."""
    power, known = (~np.isnan(values)).astype(np.float64), np.nan_to_num(values)
    sums = np.empty((POWERS, values.shape[1]))
    for line in sums:
        line[:] = weights @ power
        power *= known
    return sums


def share_sums(counts: Floats | float, total: Floats | float) -> Floats:
    """The `power_sums` of a statistic that is 1 in `counts` rows out of `total`, and 0 in the others."""
    return np.array(np.broadcast_arrays(total, *[counts] * (POWERS - 1)), np.float64)


def design_effects(values: Floats, weights: Floats, groups: Ints | None) -> Floats:
    """For each statistic, its mean's variance over what that would be if the rows were independent; at least 1.

    `values` is (rows, statistics), in which NaN is passed over. Rows of one group share a label in `groups`.
    """
    if groups is None or not np.ptp(groups):
        return np.ones(values.shape[1])
    groups = np.unique(groups, return_inverse=True)[1]
    count, total = power_sums(values, weights)[:2]
    deviations = np.nan_to_num(values - total / count.clip(1e-300)) * weights[:, None]
    by_group = np.array([np.bincount(groups, column) for column in deviations.T])
    variances = by_group.var(axis=1, ddof=1) * by_group.shape[1]
    independent = (deviations**2).sum(axis=0)
    is_constant = independent <= _LEAST_VARIANCE * (weights**2 @ np.nan_to_num(values) ** 2)
    return np.asarray(variances / np.where(is_constant, np.inf, independent)).clip(1)


def discounted(sums: Floats, rows: Floats | float, design_effect: Floats | float) -> Floats:
    """The sums or counts of that many `rows`, as of the independent ones that they are worth, which is at least one."""
    return np.asarray(sums / np.minimum(design_effect, np.maximum(rows, 1)))


def mean_test(
    reference: Floats,
    batch: Floats,
    design_effect: Floats | float = 1.0,
    *,
    alternative: Literal["two-sided", "greater"] = "two-sided",
) -> Floats:
    """P-values for a change in each statistic's mean, from its `power_sums` in the two samples.

    A normal approximation would raise false alarms for a small batch, or a statistic that is nearly always 0. So the
    pooled deviations are likened to `jumps` equal ones with the same second and fourth moments, each of which falls
    in the smaller sample by chance. That is a binomial tail, which is exact for rare events and normal for common ones.
    """
    reference, batch = (discounted(sums, sums[0], design_effect) for sums in (reference, batch))
    with np.errstate(divide="ignore", invalid="ignore"):
        total = reference[0] + batch[0]
        _, mean, square, cube, fourth = (reference + batch) / total
        variance = square - mean**2
        skew = (cube - 3 * mean * square + 2 * mean**3) / variance
        kurtosis = (fourth - 4 * mean * cube + 6 * mean**2 * square - 3 * mean**4) / variance
        excess, share = batch[1] - batch[0] * mean, batch[0] / total
        is_long_side = excess * skew * (0.5 - share) >= 0
        jump = np.sqrt(np.maximum(np.where(is_long_side, kurtosis, kurtosis - skew**2), variance))
        jumps, chance = total * variance / jump**2, np.minimum(share, 1 - share)
        fallen = np.minimum(jumps * chance + np.abs(excess) / jump, jumps)
        tail = betainc(fallen, jumps - fallen + 1, chance)
    p_values = np.minimum(2 * tail, 1) if alternative == "two-sided" else np.where(excess > 0, tail, 1.0)
    return np.where((variance > _LEAST_VARIANCE * square) & (chance > 0), p_values, np.nan)


def counts_test(reference: Floats, batch: Floats) -> float:
    """The p-value of the χ² test on two rows of counts, with the cells that are too rare for it made into one.

    Cells that the reference lacks are among those, since a cell for all new levels may be large only by its making.
    """
    table = np.array([reference, batch])
    shares = table.sum(axis=1, keepdims=True) / max(table.sum(), 1)
    is_common = (table.sum(axis=0) * shares.min() >= _LEAST_EXPECTED) & (reference > 0)
    table = np.column_stack([table[:, is_common], table[:, ~is_common].sum(axis=1)])
    expected = shares * table.sum(axis=0)
    kept = expected.min(axis=0) >= _LEAST_EXPECTED
    if kept.sum() < 3:  # `mean_test` does better on two cells
        return np.nan
    table, expected = table[:, kept], expected[:, kept]
    # Far in the tail, Pearson's statistic overstates a full cell, and the likelihood ratio an empty one.
    pearson = ((table - expected) ** 2 / expected).sum()
    likelihood_ratio = 2 * (xlogy(table, table / expected) - table + expected).sum()
    return float(chdtrc(kept.sum() - 1, max(min(pearson, likelihood_ratio), 0)))


def least_of(p_values: Floats) -> float:
    """The least p-value, with Bonferroni's correction for the others."""
    known = p_values[~np.isnan(p_values)]
    return min(float(known.min()) * len(known), 1.0) if len(known) else np.nan
