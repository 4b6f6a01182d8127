"""One column by itself: its histogram in the training rows, and how a batch's differs."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import ndtr, ndtri

from densitas.arrays import Floats, Ints
from densitas.inference.drift.two_sample import (
    counts_test,
    design_effects,
    discounted,
    least_of,
    mean_test,
    power_sums,
    share_sums,
)
from densitas.stored import Stored

# The quantiles at which a number is cut: a fifth of a normal's standard deviation apart.
_CUTS = ndtr(np.linspace(-2.8, 2.8, 29))
_TIED_ROWS = 5  # a value that so many rows share gets a bin to itself, so that even a slight move off it shows
_SAME_VALUE = 2e-7  # relatively: a value that has been through single precision stays in its bin
_DESIGN_LEVELS = 6  # the commonest of a category, whose design effects stand for all of them
_DISTANCE_GROUPS = 12  # that rare levels are gathered into for the distance, which chance would otherwise inflate


@dataclass(frozen=True, eq=False)
class Histogram(Stored, kind="histogram"):
    """The training rows' counts in one column.

    Attributes:
        edges: Between a number's bins, of which the first and last lie beyond all the rows. None for a category, which
            has a bin for each level and one for new levels.
        counts: Of each bin, and last of the blanks. Weighted rows count by their effective number.
        singletons: The count of the rows whose level no other row, or group, has: as many new levels are to be
            expected (Good and Turing).
        knots, knot_scores: Some of a number's quantiles, and their normal scores.
        design_effect, blanks_design_effect: Of the values, and of whether a cell is blank.
    """

    edges: Floats | None
    counts: Floats
    singletons: float
    knots: Floats
    knot_scores: Floats
    design_effect: float = 1.0
    blanks_design_effect: float = 1.0

    @classmethod
    def of_category(cls, codes: Floats, weights: Floats, groups: Ints | None, n_levels: int) -> Self:
        """From the levels' numbers, with NaN for a blank. `groups` is as for `design_effects`."""
        bins, size = np.nan_to_num(codes, nan=n_levels + 1).astype(np.int64), n_levels + 2
        counts = np.bincount(bins, weights, size).astype(np.float64)
        holders = np.bincount(bins if groups is None else np.unique(groups * size + bins) % size, minlength=size)
        histogram = cls(None, counts, float(counts[:-1][holders[:-1] == 1].sum()), np.empty(0), np.empty(0))
        return histogram._allowing_for(groups, codes, weights)

    @classmethod
    def of_number(cls, x: Floats, weights: Floats, groups: Ints | None) -> Self:
        """From the values, with NaN for a blank. `groups` is as for `design_effects`."""
        known = ~np.isnan(x)
        if not known.any():
            return cls(np.empty(0), np.array([0, weights.sum()]), 0.0, np.zeros(1), np.zeros(1))
        values, index, rows = np.unique(x[known], return_inverse=True, return_counts=True)
        shares = np.bincount(index, weights[known]) / weights[known].sum()
        cumulative, gaps = np.cumsum(shares), np.diff(values, prepend=-np.inf, append=np.inf)
        cuts = np.unique(np.searchsorted(cumulative, _CUTS).clip(max=len(values) - 1))
        margins = np.minimum(_SAME_VALUE * np.abs(values), np.minimum(gaps[:-1], gaps[1:]) / 4) + 1e-300
        tied = cuts[rows[cuts] >= _TIED_ROWS]
        below, above = values - margins, values + margins
        edges = np.unique(np.r_[below[0], below[tied], above[cuts], above[-1]])
        edges = np.where(np.isin(edges, above[cuts]) | (edges == above[-1]), edges, np.nextafter(edges, -np.inf))
        counts = np.bincount(_bins(edges, x), weights, len(edges) + 2)
        histogram = cls(edges, counts.astype(np.float64), 0.0, values[cuts], _normal_scores(shares)[cuts])
        return histogram._allowing_for(groups, x, weights)

    def _allowing_for(self, groups: Ints | None, x: Floats, weights: Floats) -> Self:
        """With the greatest design effect of a number's location and spread, or of a category's common levels."""
        if groups is None:
            return self
        if self.edges is None:
            statistics = np.where(np.isnan(x)[:, None], np.nan, x[:, None] == self.commonest_levels(_DESIGN_LEVELS))
        else:
            statistics = self.normal_scores(x)[:, None] ** [1, 2]
        *of_values, of_blanks = design_effects(np.column_stack([statistics, np.isnan(x)]), weights, groups).tolist()
        return replace(self, design_effect=max(of_values, default=1.0), blanks_design_effect=of_blanks)

    def commonest_levels(self, most: int) -> Ints:
        """A category's, in falling order. They are never all of its levels, since the others imply the last."""
        counts = self.counts[:-1]
        return np.argsort(-counts, kind="stable")[: np.clip(np.count_nonzero(counts) - 1, 0, most)]

    def count(self, x: Floats) -> Floats:
        """A batch's counts in the same bins."""
        size = len(self.counts)
        bins = np.nan_to_num(x, nan=size - 1).astype(np.int64) if self.edges is None else _bins(self.edges, x)
        return np.bincount(bins, minlength=size).astype(np.float64)

    def normal_scores(self, x: Floats) -> Floats:
        """A number's values, mapped so that the training rows are about standard normal."""
        return np.where(np.isnan(x), np.nan, np.interp(x, self.knots, self.knot_scores))

    def value_tests(self, batch: Floats) -> tuple[float, list[float]]:
        """P-values from a batch's counts: that of the test which most changes show in, and those of the others.

        For a number the first is of its location, and the others are of its spread, its shape, any one bin, and values
        beyond the training rows'. For a category they are of all its levels together, of any one, and of new ones.
        """
        ours, theirs = self.counts[:-1], batch[:-1]
        if not (ours.sum() and theirs.sum()):
            return np.nan, []
        singletons = float(discounted(np.array(self.singletons), ours.sum(), self.design_effect))
        ours, theirs = (discounted(counts, counts.sum(), self.design_effect) for counts in (ours, theirs))
        inner = slice(-1) if self.edges is None else slice(1, -1)
        any_bin = least_of(mean_test(share_sums(ours[inner], ours.sum()), share_sums(theirs[inner], theirs.sum())))
        new = share_sums(singletons, ours.sum()), share_sums(np.delete(theirs, inner).sum(), theirs.sum())
        novelty, shape = float(mean_test(*new, alternative="greater")), counts_test(ours, theirs)
        if self.edges is None:
            return (any_bin, [novelty]) if np.isnan(shape) else (shape, [any_bin, novelty])
        scores = _normal_scores((ours + theirs) / (ours + theirs).sum())[:, None] ** [1, 2]
        location, spread = mean_test(power_sums(scores, ours), power_sums(scores, theirs)).tolist()
        return location, [spread, shape, any_bin, novelty]

    @cached_property
    def _distance_groups(self) -> Ints:
        """A group for each level, with the rare ones gathered; and one for new levels."""
        shares = self.counts[:-2] / max(self.counts[:-2].sum(), 1e-300)
        order, groups = np.argsort(-shares, kind="stable"), np.full(len(shares) + 1, _DISTANCE_GROUPS + 1)
        groups[order] = (np.cumsum(shares[order]) - shares[order]) * _DISTANCE_GROUPS
        return np.arange(len(groups)) if len(shares) <= _DISTANCE_GROUPS else groups

    def first_sightings(self, batch: Floats, dropped: float) -> list[float]:
        """One-sided p-values of blanks in a column that had none, and of new levels in one that had no rare level."""
        found = [(batch[-1], self.blanks_design_effect)] if not (self.counts[-1] or dropped) else []
        found += [(batch[-2], self.design_effect)] if self.edges is None and not self.singletons else []
        ours = share_sums(0, self.counts.sum())
        return [
            float(mean_test(ours, share_sums(count, batch.sum()), design_effect, alternative="greater"))
            for count, design_effect in found
            if count
        ]

    def value_distance(self, batch: Floats) -> float:
        """Kolmogorov's distance for a number, or the total variation for a category, over the cells that are filled."""
        ours, theirs = self.counts[:-1], batch[:-1]
        if not (ours.sum() and theirs.sum()):
            return 0.0
        gaps = theirs / theirs.sum() - ours / ours.sum()
        if self.edges is None:
            return float(np.abs(np.bincount(self._distance_groups, gaps)).sum() / 2)
        return float(np.abs(np.cumsum(gaps)).max())

    def blanks_test(self, blanks: float, rows: float, dropped: float) -> tuple[float, float]:
        """The p-value and the size of a change in the share of blanks, for a batch with so many `blanks` and `rows`.

        The fit left out a share `dropped` of the table's rows, of which any number may have been blank in this column.
        """
        total, share = self.counts.sum() / (1 - dropped), blanks / rows
        expected = float(np.clip(share, self.counts[-1] / total, self.counts[-1] / total + dropped))
        p_value = mean_test(share_sums(expected * total, total), share_sums(blanks, rows), self.blanks_design_effect)
        return float(p_value), abs(float(share) - expected)


def _bins(edges: Floats, x: Floats) -> Ints:
    return np.where(np.isnan(x), len(edges) + 1, np.searchsorted(edges, x))


def _normal_scores(shares: Floats) -> Floats:
    """The normal quantile at the middle of each of some ordered shares, which sum to 1."""
    return np.asarray(ndtri((np.cumsum(shares) - shares / 2).clip(1e-9, 1 - 1e-9)))
