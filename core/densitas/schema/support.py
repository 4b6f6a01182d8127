"""How far beyond the training rows a column's samples, quantiles and cdf may go.

A density needs heavy tails, so that one stray row cannot cost it without limit. But a sample from those tails is no
row that could have happened, such as a negative fare. So beyond the data, values are drawn in by a rising map. It moves
about 1/n of the probability, and the log-density, which stays finite out there, does not follow it.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from densitas.arrays import Floats
from densitas.stored import Stored

# The room left free beyond the data, as a share of the way from the median to the last row. It is more when the rows
# are few, since fresh ones then often lie well beyond them.
_ROOM, _FEW_ROWS = 0.25, 30
_SHARES = (1.0, 100.0)  # the upper limits of a fraction and of a percentage
_NEAR_A_LIMIT = 0.9  # of it, that a column must reach to be taken for a share, and not just for small numbers


@dataclass(frozen=True)
class Tail(Stored, kind="tail"):
    """An upper tail. Beyond `start` it grows as scale·log(1 + excess/scale), and it never passes `limit`.

    A lower tail is the upper tail of the negated values.
    """

    start: float
    scale: float
    limit: float

    @classmethod
    def of(cls, ordered: Floats, limit: float) -> Self:
        """For a column's ascending values."""
        last, reach = ordered[-1], ordered[-1] - ordered[len(ordered) // 2]
        scale = float((reach or last - ordered[0] or 1.0) * _ROOM * (1 + _FEW_ROWS / len(ordered)))
        return cls(float(min(last + scale, last + (limit - last) / 2)), scale, limit)

    def draw_in(self, x: Floats) -> Floats:
        """The values that the density's `x` stand for."""
        excess, room = self.scale * np.log1p(np.maximum(x - self.start, 0) / self.scale), self.limit - self.start
        if room == np.inf:
            return np.where(x > self.start, self.start + excess, x)
        # It is start + room·excess/(room + excess), measured from the nearer end so that no digit is lost.
        share = room / np.maximum(room + excess, 1e-300)
        return np.where(
            x > self.start, np.where(excess < room, self.start + excess * share, self.limit - room * share), x
        )

    def let_out(self, x: Floats) -> Floats:
        """The greatest value that `draw_in` takes to each x or less."""
        room = self.limit - self.start
        with np.errstate(all="ignore"):
            excess = (x - self.start) * (1 if room == np.inf else room / (self.limit - x))
            out = np.where(x > self.start, self.start + self.scale * np.expm1(excess / self.scale), x)
        return np.where(x > self.limit, np.inf, np.where((x == self.limit) & (room > 0), np.inf, out))


def natural_limits(least: float, greatest: float) -> tuple[float, float]:
    """The limits that a column's range suggests: it keeps its sign, and a share stays a share."""
    if least < 0:
        return -np.inf, 0.0 if greatest <= 0 else np.inf
    return 0.0, next((share for share in _SHARES if _NEAR_A_LIMIT * share <= greatest <= share), np.inf)
