"""From a score to the share of held-out rows that score as high."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from densitas.arrays import Floats
from densitas.numerics.statistics import effective_size
from densitas.stored import Stored

_EMPIRICAL_ROWS = 3  # a p-value that would rest on fewer held-out rows is extrapolated
_TAIL_SHAPE = 0.1  # a little heavier than the exponential tail of a well-fitted model's scores
_LEAST_TAIL_SCALE = 0.5  # nats. The top scores may happen to lie close together, and then say nothing of the scale
_ROUNDING = 1e-9  # scores this close are tied


@dataclass(frozen=True, eq=False)
class ScoreTail(Stored, kind="score_tail"):
    """The distribution of held-out rows' scores. Past the last few, a generalised Pareto tail takes over."""

    scores: Floats  # ascending
    survival: Floats  # the p-value of a score just under each

    @classmethod
    def of(cls, scores: Floats, weights: Floats, most_units: float = np.inf) -> Self:
        """From the rows' scores, their weights in any scale, and the number of independent groups that they make."""
        order, size = np.argsort(scores), min(effective_size(weights), most_units)
        beyond = np.cumsum(weights[order][::-1])[::-1] / weights.sum()
        return cls(scores[order], np.minimum((beyond * size + 1) / (size + 1), 1))

    @cached_property
    def _pareto(self) -> tuple[int, float]:
        """The place of the score at which the tail starts, and its scale."""
        # The k-th row from the top has the p-value (k + 1)/(n + 1). A thousandth is allowed for rounding.
        least = 0.999 * self.survival[-1] * (_EMPIRICAL_ROWS + 1) / 2
        last = max(int((self.survival >= least).sum()) - 1, 0)
        # The scale is an exponential's, from the median of the top 1.5·√n scores: enough to be steady, yet in the tail.
        top = self.scores[max(0, last - 3 * int(np.sqrt(len(self.scores)) / 2 + 1)) :]
        median_excess = float(np.median(top[1:] - top[0])) if len(top) > 1 else 0.0
        return last, max(median_excess / np.log(2), _LEAST_TAIL_SCALE)

    def _nats_beyond(self, scores: Floats) -> Floats:
        last, scale = self._pareto
        excess = np.maximum(scores - _ROUNDING - self.scores[last], 0)
        return np.asarray(np.log1p(_TAIL_SHAPE * excess / scale) / _TAIL_SHAPE)

    def p_values(self, scores: Floats) -> Floats:
        """The share of held-out rows that score as high, with the row itself counted among them."""
        places = np.searchsorted(self.scores, scores - _ROUNDING).clip(max=self._pareto[0])
        return np.asarray(np.minimum(self.survival[places], 1) * np.exp(-self._nats_beyond(scores)))

    @cached_property
    def _knots(self) -> tuple[Floats, Floats]:
        scores, firsts = np.unique(self.scores[: self._pareto[0] + 1], return_index=True)
        return scores, -np.log(self.survival[firsts])

    def nats(self, scores: Floats) -> Floats:
        """−log of the p-value, but joined up between the held-out scores, so that it ranks rows as they do."""
        return np.asarray(np.interp(scores, *self._knots) + self._nats_beyond(scores))
