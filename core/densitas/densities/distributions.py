"""One-column distributions, one for each row of a query: what cdfs, quantiles and predictions are read from."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import expit, logit

from densitas.arrays import Floats, Ints
from densitas.numerics import student
from densitas.numerics.parallel import for_blocks
from densitas.numerics.roots import solve_rising
from densitas.numerics.statistics import log_sum_exp

_COMPONENT_NS = 3  # to read one component's cdf off its table
_ROW_TOLERANCE = 5e-4  # for a row's own quantiles. One more step then brings them as near as the cdf's tables are
_LEAST_LEVEL = 1e-15  # that a reweighted distribution's base is asked for
_PROBE = 0.5  # log-odds, across which the slope of a cdf is guessed: about as far as a guess may be from its quantile


class Distributions(ABC):
    """Continuous distributions, numbered from 0. Each method takes, beside each argument, its distribution's number."""

    @abstractmethod
    def cdf(self, rows: Ints, x: Floats) -> Floats:
        """The probability at or below each x. It is NaN for NaN."""

    @abstractmethod
    def quantile(self, rows: Ints, levels: Floats) -> Floats:
        """The value at which the cdf reaches each level, which is strictly between 0 and 1."""

    def rough_quantile(self, rows: Ints, levels: Floats) -> Floats:
        """A guess at `quantile`, for a solver to start from, if that is much quicker. It rises with the level."""
        return self.quantile(rows, levels)


@dataclass(frozen=True)
class StudentMixtures(Distributions):
    """Mixtures of Student-t components."""

    components: student.RowMixtures
    tables: Floats  # from `student.cdf_tables`

    @classmethod
    def join(cls, parts: Sequence[student.RowMixtures], tables: Floats) -> Self:
        """From consecutive blocks of rows."""
        starts = np.concatenate([[0], *(np.diff(part.starts) for part in parts)]).cumsum()
        fields = [np.concatenate(field) for field in list(zip(*parts, strict=True))[1:]]
        return cls(student.RowMixtures(starts, *fields), tables)

    @property
    def _cost(self) -> float:
        return _COMPONENT_NS * (1 + len(self.components.weights) / len(self.components.starts))

    def cdf(self, rows: Ints, x: Floats) -> Floats:
        out = np.empty(len(x))
        for_blocks(lambda at: student.cdf(self.components, self.tables, rows[at], x[at], out[at]), len(x), self._cost)
        return out

    @cached_property
    def _centres_and_scales(self) -> tuple[Floats, Floats]:
        return student.centres_and_scales(self.components)

    def rough_quantile(self, rows: Ints, levels: Floats) -> Floats:
        centres, scales = self._centres_and_scales
        return np.asarray(centres[rows] + scales[rows] * logit(levels))

    def quantile(self, rows: Ints, levels: Floats) -> Floats:
        guesses, scales = self.rough_quantile(rows, levels), self._centres_and_scales[1][rows]
        return solve_rising(lambda at, x: self.cdf(rows[at], x), levels, guesses, scales, _ROW_TOLERANCE)


@dataclass(frozen=True)
class Histograms(Distributions):
    """Distributions that are uniform between shared edges."""

    edges: Floats  # (m,)
    cumulative: Floats  # (n, m), rising from 0 to 1

    @classmethod
    def of(cls, edges: Floats, log_densities: Floats) -> tuple[Self, Floats]:
        """From an unnormalised log-density in each bin, (bins, n). Also returns the logarithm of each row's total."""
        log_masses = log_densities + np.log(np.diff(edges))[:, None]
        log_totals = log_sum_exp(log_masses)
        cumulative = np.pad(np.cumsum(np.exp(log_masses - log_totals).T, axis=1), ((0, 0), (1, 0)))
        return cls(edges, cumulative / cumulative[:, -1:]), log_totals

    def cdf(self, rows: Ints, x: Floats) -> Floats:
        places = np.interp(x, self.edges, np.arange(len(self.edges)))
        below = np.nan_to_num(places).astype(np.int64).clip(max=len(self.edges) - 2)
        low, high = self.cumulative[rows, below], self.cumulative[rows, below + 1]
        return np.asarray(low + (places - below) * (high - low))

    def quantile(self, rows: Ints, levels: Floats) -> Floats:
        # Adding each row's number makes one rising sequence of them all.
        rising = (self.cumulative + np.arange(len(self.cumulative))[:, None]).ravel()
        above = (np.searchsorted(rising, rows + levels) - rows * len(self.edges)).clip(1, len(self.edges) - 1)
        low, high = self.cumulative[rows, above - 1], self.cumulative[rows, above]
        shares = ((levels - low) / np.maximum(high - low, 1e-300)).clip(0, 1)
        return np.asarray(self.edges[above - 1] + shares * np.diff(self.edges)[above - 1])


@dataclass(frozen=True)
class Reweighted(Distributions):
    """Distributions under which the cdf of `base` at a value is not uniform, but follows `levels`."""

    base: Distributions
    levels: Histograms

    @classmethod
    def of(cls, base: Distributions, edges: Floats, log_ratios: Floats) -> tuple[Self, Floats]:
        """`base` times a ratio in each bin between its levels `edges`, (bins, n); and log of each row's mean ratio."""
        levels, log_means = Histograms.of(edges, log_ratios)
        return cls(base, levels), log_means

    def cdf(self, rows: Ints, x: Floats) -> Floats:
        return self.levels.cdf(rows, self.base.cdf(rows, x))

    def quantile(self, rows: Ints, levels: Floats) -> Floats:
        return self.base.quantile(rows, self.levels.quantile(rows, levels).clip(_LEAST_LEVEL, 1 - _LEAST_LEVEL))


@dataclass(frozen=True)
class AveragedDistributions(Distributions):
    """For each row, a weighted average of several distributions."""

    members: Sequence[Distributions]
    weights: Floats  # (members, n), summing to 1 for each row
    tolerance: float = _ROW_TOLERANCE

    def cdf(self, rows: Ints, x: Floats) -> Floats:
        parts = (weight[rows] * member.cdf(rows, x) for member, weight in zip(self.members, self.weights, strict=True))
        return np.asarray(np.minimum(sum(parts), 1.0))

    def rough_quantile(self, rows: Ints, levels: Floats) -> Floats:
        """That of each row's heaviest member."""
        out, heaviest = np.empty(len(rows)), self.weights.argmax(axis=0)[rows]
        for number, member in enumerate(self.members):
            if len(own := np.flatnonzero(heaviest == number)):
                out[own] = member.rough_quantile(rows[own], levels[own])
        return out

    def quantile(self, rows: Ints, levels: Floats) -> Floats:
        """A row with one member gets that member's own answer, as it would in a batch that needed no other."""
        out, is_shared = np.empty(len(rows)), np.ones(len(rows), bool)
        for member, is_sole in zip(self.members, self.weights == 1, strict=True):
            if is_sole.any() and len(own := np.flatnonzero(is_sole[rows] & is_shared)):
                out[own], is_shared[own] = member.quantile(rows[own], levels[own]), False
        if is_shared.any():
            out[is_shared] = self._solve(rows[is_shared], levels[is_shared])
        return out

    def _solve(self, rows: Ints, levels: Floats) -> Floats:
        guesses, inward = self.rough_quantile(rows, levels), np.where(levels < 0.5, _PROBE, -_PROBE)
        scales = np.abs(self.rough_quantile(rows, expit(logit(levels) + inward)) - guesses) / _PROBE
        return solve_rising(lambda at, x: self.cdf(rows[at], x), levels, guesses, scales, self.tolerance)


@dataclass(frozen=True)
class Interleaved(Distributions):
    """Distributions that were found in parts, and in another order: `parts[i]` has those of the rows `numbers[i]`."""

    parts: Sequence[Distributions]
    numbers: Sequence[Ints]

    @cached_property
    def _places(self) -> Ints:
        return np.argsort(np.concatenate(self.numbers))

    def _ask(self, methods: Sequence[Callable[[Ints, Floats], Floats]], rows: Ints, x: Floats) -> Floats:
        places, out = self._places[rows], np.empty(len(x))
        if len(methods) == 1:
            return methods[0](places, x)
        for method, numbers in zip(methods, self.numbers, strict=True):
            own = (places >= 0) & (places < len(numbers))
            out[own], places = method(places[own], x[own]), places - len(numbers)
        return out

    def cdf(self, rows: Ints, x: Floats) -> Floats:
        return self._ask([part.cdf for part in self.parts], rows, x)

    def quantile(self, rows: Ints, levels: Floats) -> Floats:
        return self._ask([part.quantile for part in self.parts], rows, levels)

    def rough_quantile(self, rows: Ints, levels: Floats) -> Floats:
        return self._ask([part.rough_quantile for part in self.parts], rows, levels)
