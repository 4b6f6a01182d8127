"""A numeric column: how its values become a batch's cells, and how a density's numbers become values it can hold."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from densitas.arrays import Floats
from densitas.schema.steps import Steps, least_readings
from densitas.schema.support import Tail
from densitas.stored import Stored

FARTHEST = 1e140  # beyond it squares overflow, and the log-density stops falling


@dataclass(frozen=True)
class Period(Stored, kind="period"):
    """A column that wraps round from start + length to `start`. It is unrolled at `cut`, where rows are sparsest."""

    start: float
    length: float
    cut: float

    def wrap(self, x: Floats) -> Floats:
        """Into the turn that the user named."""
        return wrap(x, self.start, self.length)


def wrap(x: Floats, start: float, length: float) -> Floats:
    """Each value, moved by whole turns to between `start` and start + length. One already there is untouched."""
    turned = x - length * np.floor((x - start) / length)
    return np.where((turned < start) | (turned >= start + length), start, turned)


@dataclass(frozen=True, eq=False)
class NumberColumn(Stored, kind="number_column"):
    """The defaults leave a column just as it is.

    If it has `masses`, it has a state in the batch: which of them a row is at or, one past them, that it is at none.
    Only then does the row have a number. The masses' cells are cut out of that number's line, so the two never
    overlap, unless the column wraps round. A few-valued column is all masses, and has no number.
    """

    bounds: tuple[float, float] = (-np.inf, np.inf)  # outside them the density is 0
    margins: tuple[float, float] = (0.0, 0.0)  # by which the cell of a value on each bound reaches beyond it
    masses: Floats = field(default_factory=lambda: np.empty(0))  # ascending
    mass_widths: Floats = field(default_factory=lambda: np.empty(0))  # each one's density is its probability over this
    has_number: bool = True
    unseen: float = 0.0  # with no number: the probability of a value at none of the masses
    centre: float = 0.0  # of the values that have a number. Cuts close toward it, so a far mass costs no digits
    offset: float = 0.0  # taken off the number, if that is needed for floats to resolve it
    period: Period | None = None
    steps: Steps | None = None
    # (m, 3): a value, and the left and right ends of the cell that is rounded to it, where that is not just a step
    cells: Floats = field(default_factory=lambda: np.empty((0, 3)))
    tails: tuple[Tail, Tail] | None = None  # the lower, of the negated values, and the upper
    limits: tuple[float, float] = (-np.inf, np.inf)  # the least and the greatest value that a number may become
    is_heaped: bool = False  # whether some values are favoured over their neighbours, so that the density is a comb

    @property
    def n_states(self) -> int:
        """How many values its state takes; 0 if it has none."""
        return len(self.masses) and len(self.masses) + self.has_number

    @property
    def is_identity(self) -> bool:
        """Whether each value is its own number."""
        return not (len(self.masses) or self.period or self.offset or np.isfinite(self.bounds).any())

    @property
    def extent(self) -> tuple[float, float]:
        """The least and the greatest value that it can hold, which may be infinite."""
        ends = [*self.masses.tolist(), *(self.limits if self.has_number else ())]
        return min(ends), max(ends)

    @property
    def outer_bounds(self) -> tuple[float, float]:
        """The bounds of the density, which gives a value on a bound a whole cell like any other."""
        return self.bounds[0] - self.margins[0], self.bounds[1] + self.margins[1]

    @cached_property
    def first_edge(self) -> float:
        """For a column that wraps round: the least number that becomes the first value of the user's turn."""
        assert self.period is not None
        start, steps = self.period.start, self.steps
        edge = start if steps is None else float(steps.at_or_above(np.asarray(start))) - steps.size / 2
        return min([edge, *self.cells[:1, 1].tolist(), *(self.masses - self.mass_widths / 2)[:1].tolist()])

    @cached_property
    def shifts(self) -> Floats:
        """What is taken off a value to make its number, by how many masses lie below it."""
        if self.period is not None:
            return np.zeros(len(self.masses) + 1)
        below = int(np.searchsorted(self.masses, self.centre))
        closed = -np.cumsum(self.mass_widths[:below][::-1])[::-1], [0], np.cumsum(self.mass_widths[below:])
        return self.offset + np.concatenate(closed)

    @cached_property
    def _cuts(self) -> Floats:
        """The number at which each mass's cell was cut out."""
        return np.where(
            self.masses < self.centre,
            self.masses - self.shifts[1:] + self.mass_widths / 2,
            self.masses - self.shifts[:-1] - self.mass_widths / 2,
        )

    def to_number(self, x: Floats) -> Floats:
        """Where values lie on the number's line. Those of a column that wraps round stay in the turn they are in."""
        if self.period is not None:
            return x
        below = np.searchsorted(self.masses, x)
        cuts = np.r_[-np.inf, self._cuts, np.inf]
        return np.clip(x - self.shifts[below], cuts[below], cuts[below + 1])

    def from_number(self, y: Floats) -> Floats:
        """The values that a density's numbers stand for. It never falls as they rise, unless the column wraps round."""
        shifts, y = self.shifts[np.searchsorted(self._cuts, y)], y.clip(-FARTHEST, FARTHEST)
        if self.offset and self.steps is not None:  # round first, while floats still hold a fraction of a step
            y = self.steps.size * np.rint(y / self.steps.size)
        x = y + shifts
        if self.period is not None:
            return self.period.wrap(self._rounded(wrap(x, self.first_edge, self.period.length)))
        if self.tails is not None:
            x = self.tails[1].draw_in(-self.tails[0].draw_in(-x))
        return self._rounded(x).clip(*self.limits)

    def _rounded(self, x: Floats) -> Floats:
        rounded = x if self.steps is None else self.steps.nearest(x)
        if not len(self.cells):
            return rounded
        value, left, right = self.cells[np.searchsorted(self.cells[:, 2], x).clip(max=len(self.cells) - 1)].T
        return np.where((left <= x) & (x <= right), value, rounded)

    def number_at_or_below(self, x: Floats) -> Floats:
        """The greatest number that `from_number` takes to each x or less, within one turn if the column wraps round."""
        x = x.clip(-FARTHEST, FARTHEST)
        edge, half_step = (x, 0.0) if self.steps is None else (self.steps.at_or_below(x), self.steps.size / 2)
        if self.offset:  # floats cannot hold half a step there, and the tails start beyond the steps that they can
            return np.where(x < self.limits[0], -np.inf, self._let_out(edge) + half_step)
        edge = edge + half_step
        if len(self.cells):
            below = np.searchsorted(least_readings(self.cells[:, 0], self.cells[:, 2] - self.cells[:, 1]), x, "right")
            edge = np.clip(edge, np.r_[-np.inf, self.cells[:, 2]][below], np.r_[self.cells[:, 1], np.inf][below])
        return np.where(x < self.limits[0], -np.inf, np.where(x >= self.limits[1], np.inf, self._let_out(edge)))

    def _let_out(self, x: Floats) -> Floats:
        return self.to_number(x if self.tails is None else self.tails[1].let_out(-self.tails[0].let_out(-x)))

    @property
    def unseen_scale(self) -> float:
        """With no number: the scale of the Cauchy density, about `centre`, of a value at none of the masses."""
        return float(np.median(np.abs(self.masses - self.centre)) + self.mass_widths.min())

    def nearest_unseen(self, x: Floats) -> Floats:
        """With no number: the nearest values that are at none of the masses; or `x`, if the bounds leave none."""
        beside = np.r_[self.masses - self.mass_widths, self.masses + self.mass_widths]
        is_free = (np.abs(beside[:, None] - self.masses) > self.mass_widths / 2).all(axis=1)
        free = beside[is_free & (self.bounds[0] <= beside) & (beside <= self.bounds[1])]
        return free[np.abs(x[:, None] - free).argmin(axis=1)] if len(free) else x

    def unseen_derivatives(self, x: Floats) -> tuple[Floats, Floats]:
        """The first and second derivatives of the logarithm of that Cauchy density."""
        distance = (self.to_number(x.clip(-FARTHEST, FARTHEST)) - self.centre) / self.unseen_scale
        share = 1 / (1 + distance**2)
        return -2 * distance * share / self.unseen_scale, 2 * share * (1 - 2 * share) / self.unseen_scale**2
