"""The steps that a column's values keep to: whole numbers, cents, multiples of five, thirds, sixtieths."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from densitas.arrays import Floats, Ints
from densitas.stored import Stored

_MOST_DECIMALS = 9  # beyond which rounding is too fine to matter, and too fine to tell from a float's own
_ON_STEP = 0.99  # of the rows. The few others are typing slips or averages, and do not set the step
_COARSER = (1000, 500, 250, 100, 50, 25, 20, 10, 5, 2)  # multiples that nearly all rows may keep to
_LOG_ODDS = np.log(1e4)  # against sparse values' sharing a factor by chance, before it is taken for their step
_JUDGED_VALUES = 2000  # enough to see a share of 1% that is off the step
_EXACT_INTEGERS = 2.0**52
_SINGLE_PRECISION = 2.0**-23
_MOST_SLACK = 0.01  # of a step: a float that is less sure than this says nothing of steps
_EVEN_SLACK = 1e-3  # of a step that is no decimal, within which a value is on it
_FEWEST_EVEN, _MOST_EVEN = 4, 1e5  # values that show such a step, and steps that they may span


@dataclass(frozen=True)
class Steps(Stored, kind="steps"):
    """The values origin + k·size, for whole k. They have `decimals` digits after the point, unless that is None."""

    size: float
    origin: float
    decimals: int | None

    @classmethod
    def find(cls, values: Floats, counts: Ints, share: float = _ON_STEP) -> Self | None:
        """The coarsest steps that `share` of the rows keep to, from their distinct `values`; None if there are none."""
        every, least = slice(None, None, 1 + len(values) // _JUDGED_VALUES), share - 1e-9
        steps = cls._decimal(values[every], counts[every] / counts[every].sum(), least)
        return steps or (cls._even(values, counts / counts.sum(), least) if counts.max() > 1 else None)

    @classmethod
    def _decimal(cls, values: Floats, shares: Floats, least: float) -> Self | None:
        """Steps with the fewest decimals that a share `least` of the rows have, in double or in single precision."""
        with np.errstate(over="ignore"):
            is_single = np.array_equal(values, values.astype(np.float32))
        middle = values[np.searchsorted(np.cumsum(shares), 0.5)]
        for decimals in range(_MOST_DECIMALS + 1):
            scaled = values * 10.0**decimals
            slack = np.abs(scaled) * (_SINGLE_PRECISION if is_single else 4 * np.finfo(float).eps)
            is_on = (slack < _MOST_SLACK) & (np.abs(scaled - np.rint(scaled)) <= slack)
            if decimals == 0:  # a whole number is one, however few digits its float has to spare
                is_on |= values == np.rint(values)
            is_on &= np.abs(values - middle) * 10.0**decimals < _EXACT_INTEGERS
            if shares[is_on].sum() >= least and len(np.unique(whole := np.rint(scaled[is_on]))) > 1:
                size, origin = _whole_step(whole, shares[is_on], least)
                return cls(size / 10**decimals, origin / 10**decimals, decimals)
        return None

    @classmethod
    def _even(cls, values: Floats, shares: Floats, least: float) -> Self | None:
        """Steps of any size, as rescaling a count leaves. The size is the gap between the commonest two neighbours."""
        if len(values) < _FEWEST_EVEN:
            return None
        first = int(np.minimum(shares[1:], shares[:-1]).argmax())
        origin, size = float(values[first]), float(values[first + 1] - values[first])
        counts = ((values - origin).clip(-_MOST_EVEN * size, _MOST_EVEN * size)) / size
        is_on = (np.abs(counts - np.rint(counts)) < _EVEN_SLACK) & (np.abs(counts) < _MOST_EVEN - 1)
        whole = np.rint(counts[is_on])
        if shares[is_on].sum() < least or len(np.unique(whole)) < max(is_on.sum(), _FEWEST_EVEN):
            return None
        size = float((values[is_on] - origin) @ whole / (whole @ whole))
        return cls(size, 0.0 if abs(origin / size - round(origin / size)) < _EVEN_SLACK / 10 else origin, None)

    def _value(self, count: Floats) -> Floats:
        """The float that a reader would make of that step. Adding 0 turns −0 into 0."""
        if self.decimals is None:
            return self.origin + self.size * count + 0.0
        value = self.origin + self.size * count
        return (
            np.where(np.abs(value) < _EXACT_INTEGERS, np.round(value.clip(-1e200, 1e200), self.decimals), value) + 0.0
        )

    def nearest(self, x: Floats) -> Floats:
        """Each value, rounded to a step."""
        return self._value(np.rint((x - self.origin) / self.size))

    def at_or_below(self, x: Floats) -> Floats:
        """The greatest step that is no greater than each value, which may have come through single precision."""
        slack = np.minimum(np.abs(x) * _SINGLE_PRECISION / self.size, _MOST_SLACK)
        slack = slack if self.decimals is not None else np.maximum(slack, 2 * _EVEN_SLACK)
        return self._value(np.floor((x - self.origin) / self.size + slack))

    def at_or_above(self, x: Floats) -> Floats:
        """The least step that is no less than each value."""
        return 0.0 - Steps(self.size, -self.origin, self.decimals).at_or_below(-x)


def least_readings(values: Floats, widths: Floats) -> Floats:
    """The least that each value may have become in single precision, given the width of its cell."""
    return values - np.minimum(_SINGLE_PRECISION * np.abs(values), _MOST_SLACK * widths)


def _whole_step(whole: Floats, shares: Floats, least: float) -> tuple[float, float]:
    """The size and the origin of the steps that ascending whole numbers keep to."""
    anchor = whole[shares.argmax()]
    size = float(np.gcd.reduce((whole - anchor).astype(np.int64)))
    for multiple in _COARSER:
        keeps = whole % multiple == 0
        if multiple > size and keeps.sum() > 2 and shares[keeps].sum() >= least:
            return float(multiple), 0.0
    is_chance = (len(whole) - 1) * np.log(size) < _LOG_ODDS and not (np.diff(whole) == size).any()
    return (1.0, 0.0) if is_chance else (size, float(anchor % size))
