"""The steps that a column's values keep to: whole numbers, cents, halves, multiples of five."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from densitas.arrays import Floats, Ints
from densitas.stored import Stored

_MOST_DECIMALS = 9  # beyond which rounding is too fine to matter, and too fine to tell from a float's own
_ON_STEP = 0.99  # of the rows. The few others are typing slips or averages, and do not set the step
_COARSER = (1000, 500, 250, 100, 50, 25, 20, 10, 5, 2)  # multiples that nearly all rows may keep to
_JUDGED_VALUES = 2000  # enough to see a share of 1% that is off the step
_EXACT_INTEGERS = 2.0**52
_SINGLE_PRECISION = 2.0**-23
_MOST_SLACK = 0.01  # of a step: a float that is less sure than this says nothing of steps


@dataclass(frozen=True)
class Steps(Stored, kind="steps"):
    """The values origin + k·size, for whole k, which have `decimals` digits after the point."""

    size: float
    origin: float
    decimals: int

    @classmethod
    def find(cls, values: Floats, counts: Ints, share: float = _ON_STEP) -> Self | None:
        """The coarsest steps that `share` of the rows keep to, from their distinct `values`; None if there are none."""
        every = slice(None, None, 1 + len(values) // _JUDGED_VALUES)
        values, shares = values[every], counts[every] / counts[every].sum()
        with np.errstate(over="ignore"):
            is_single = np.array_equal(values, values.astype(np.float32))
        middle = values[np.searchsorted(np.cumsum(shares), 0.5)]
        for decimals in range(_MOST_DECIMALS + 1):
            scaled = values * 10.0**decimals
            slack = np.abs(scaled) * (_SINGLE_PRECISION if is_single else 4 * np.finfo(float).eps)
            is_on = (np.abs(scaled - np.rint(scaled)) <= np.where(slack < _MOST_SLACK, slack, 0)) & (
                np.abs(values - middle) * 10.0**decimals < _EXACT_INTEGERS
            )
            if decimals:
                is_on &= slack < _MOST_SLACK
            if shares[is_on].sum() < share - 1e-9 or is_on.sum() < 2:
                continue
            whole, on_shares = np.rint(scaled[is_on]), shares[is_on]
            anchor = whole[on_shares.argmax()]
            size = float(np.gcd.reduce((whole - anchor).astype(np.int64)))
            for multiple in _COARSER:
                keeps = whole % multiple == 0
                if multiple > size and keeps.sum() > 2 and on_shares[keeps].sum() >= share - 1e-9:
                    size, anchor = float(multiple), 0.0
                    break
            return cls(size / 10**decimals, float(anchor % size) / 10**decimals, decimals) if size else None
        return None

    def _value(self, count: Floats) -> Floats:
        value = self.origin + self.size * count + 0.0  # adding 0 turns −0 into 0
        return np.where(np.abs(value) < _EXACT_INTEGERS, np.round(value.clip(-1e200, 1e200), self.decimals), value)

    def nearest(self, x: Floats) -> Floats:
        """Each value, rounded to a step."""
        return self._value(np.rint((x - self.origin) / self.size))

    def at_or_below(self, x: Floats) -> Floats:
        """The greatest step that is no greater than each value, which may have come through single precision."""
        slack = np.minimum(np.abs(x) * _SINGLE_PRECISION / self.size, _MOST_SLACK)
        return self._value(np.floor((x - self.origin) / self.size + slack))

    def at_or_above(self, x: Floats) -> Floats:
        """The least step that is no less than each value."""
        return 0.0 - Steps(self.size, -self.origin, self.decimals).at_or_below(-x)
