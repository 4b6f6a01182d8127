"""Weighing a mixture's components at the rows of a batch, in one of two ways that give the same answer.

The *quick* way, in `numerics/quadratics.py`, is for a large mixture and many rows with the same gaps. The *careful*
way, in `numerics/components.py`, takes any rows, and serves wherever the quick one would lose digits or underflow.
"""

from collections.abc import Callable
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from densitas.arrays import Bools, Floats, Ints
from densitas.densities.states import StateTrees
from densitas.numerics import components
from densitas.numerics.components import Tiles
from densitas.numerics.parallel import for_blocks
from densitas.numerics.quadratics import Precisions, Quadratics, Regressions, pairwise_products, to_densities
from densitas.numerics.triangular import inverses

# Rows are taken in blocks that fit the cache, but that are tall enough for BLAS to run at speed. The quick way goes
# through Python between its steps, so its blocks are larger, or its threads would wait on one another.
_BLOCK_FLOATS, _QUICK_BLOCK_FLOATS, _FEWEST_BLOCK_ROWS = 40_000, 250_000, 32
_FEWEST_QUICK_COMPONENTS = 24  # under which a row's pairwise products cost more than they save
_FEWEST_QUICK_ROWS = 48  # with the same gaps, which repay the making of their marginal
_CACHED_MARGINALS = 4  # each up to a third of the mixture's size. Point masses give a few patterns that recur
_LEAST_TOTAL = 1e-200  # of a quick sum, under which some of its terms may have underflowed
# Measured nanoseconds: for a row, and for each component's power, or logarithm and exponential, and multiply-add.
_ROW_NS, _POWER_NS, _LOG_EXP_NS, _MULTIPLY_ADD_NS = 30, 1.2, 5, 0.055

Places = slice | Ints
_Marginal = tuple[Quadratics, dict[int, Regressions]]  # of the observed columns, and for each target column


class Weighed(NamedTuple):
    """For n rows and K components. The arrays may have some padding after the K-th column."""

    log_density: Floats  # (n,)
    resp: Floats  # (n, K), if they were asked for: each component's share of the density
    # For each target column: its locations and squared scales, (rows that want it, K), given their observed numbers.
    conditionals: dict[int, tuple[Floats, Floats]]


class Weigher:
    """What the queries of one mixture derive from its parameters, and keep."""

    def __init__(
        self, log_weights: Floats, means: Floats, factors: Floats, dofs: Floats, states: StateTrees | None
    ) -> None:
        self._log_weights, self._means, self._factors, self._dofs = log_weights, means, factors, dofs
        self._states, self._size, self._d = states, len(means), int(means.shape[1])

    @cached_property
    def _whitenings(self) -> Floats:
        return inverses(self._factors)

    @cached_property
    def precisions(self) -> Floats:
        """(K, d, d): the inverses of the scale matrices."""
        return np.asarray(self._whitenings.swapaxes(1, 2) @ self._whitenings)

    @cached_property
    def tiles(self) -> Tiles:
        """For the careful way, on complete rows."""
        return Tiles.of(self._log_weights, self._means, self._whitenings, self._dofs)

    @cached_property
    def precise_tiles(self) -> Tiles:
        """For the careful way, with gaps or derivatives."""
        return self.tiles.with_precisions()

    @cached_property
    def _marginals(self) -> Callable[[bytes], _Marginal] | None:
        """For the quick way, from the bytes of a mask of the gaps, which a mask of the targets may follow."""
        if self._size < _FEWEST_QUICK_COMPONENTS:
            return None
        precisions = Precisions.of(self._log_weights, self._means, self._factors, self._whitenings, self._dofs)
        if precisions is None:
            return None

        @lru_cache(_CACHED_MARGINALS)
        def marginal(masks: bytes) -> _Marginal:
            gaps, targets = np.split(np.frombuffer(masks, bool), [self._d])
            columns = np.flatnonzero(~gaps)
            regressions = {j: precisions.regressions(columns, j) for j in np.flatnonzero(targets).tolist()}
            return precisions.quadratics(columns), regressions

        return marginal

    @cached_property
    def quick_cost(self) -> float:
        """Rough nanoseconds to weigh a complete row."""
        if self._marginals is None:
            return self.careful_cost
        states = 0 if self._states is None else self._states.cost
        return _ROW_NS + self._size * (_POWER_NS + _MULTIPLY_ADD_NS * (self._d + 1) * (self._d + 2) / 2) + states

    @cached_property
    def careful_cost(self) -> float:
        """The same, by the careful way."""
        states = 0 if self._states is None else self._states.cost
        return _ROW_NS + self._size * (_LOG_EXP_NS + self._d / 2 + _MULTIPLY_ADD_NS * self._d**2) + 2 * states

    def in_careful_blocks(self, work: Callable[[slice], object], count: int, passes: float = 1) -> None:
        """Call `work` on slices of that many rows, of the size that suits the tiles."""
        height = _BLOCK_FLOATS // max(self.tiles.whitened_means[0].size, self.tiles.dofs.size)
        for_blocks(work, count, passes * self.careful_cost, max(_FEWEST_BLOCK_ROWS, height))

    def state_terms(self, x: Floats) -> Floats:
        """(n, K and some padding): the log-probability of each row's states in each component."""
        terms = np.zeros((len(x), self.tiles.dofs.size))
        if self._states is not None:
            self._states.add_log_probabilities(x[:, self._d :], terms)
        return terms

    def weigh(
        self, x: Floats, take: Callable[[Places, Weighed], object], resp: bool = False, targets: Bools | None = None
    ) -> None:
        """Call `take` with each block of the rows `x`, in any order and perhaps in threads, and with its weights.

        `resp` asks for the responsibilities. `targets`, (n, d), marks unobserved numbers whose conditionals are wanted.
        """
        targets = targets if targets is not None and targets.any() else None

        def carefully(rows: Places) -> Weighed:
            return self._carefully(x[rows], None if targets is None else targets[rows])

        def weigh_group(rows: Places, form: Quadratics, regressions: dict[int, Regressions]) -> None:
            def work(block: slice) -> None:
                some = _within(rows, block)
                take(some, self._quickly(x[some], form, regressions, resp) or carefully(some))

            height = _QUICK_BLOCK_FLOATS // max(self._size * max(len(regressions), 1), len(form.coefficients))
            for_blocks(work, _count(rows, x), self.quick_cost, max(_FEWEST_BLOCK_ROWS, height))

        rest: Places = slice(None)
        if self._marginals is not None:
            gaps = np.isnan(x[:, : self._d])
            groups, rest = _common_gaps(gaps if targets is None else np.hstack([gaps, targets]))
            for masks, rows in groups:
                weigh_group(rows, *self._marginals(masks))
        if count := _count(rest, x):
            self.in_careful_blocks(lambda block: take(_within(rest, block), carefully(_within(rest, block))), count)

    def _quickly(self, x: Floats, form: Quadratics, regressions: dict[int, Regressions], resp: bool) -> Weighed | None:
        """None if a row is too far from every component."""
        # One allocation, which the allocator keeps from block to block. It would hand several back to the system.
        room, totals = np.empty((1 + 2 * len(regressions), len(x), self._size)), np.empty(len(x))
        terms, conditionals = room[0], {j: (room[2 * at + 1], room[2 * at + 2]) for at, j in enumerate(regressions)}
        with np.errstate(all="ignore"):
            np.matmul(pairwise_products(x, form.columns, form.centre), form.coefficients, out=terms)
            for j, (locations, squared_scales) in conditionals.items():
                cells = np.column_stack([np.ones(len(x)), x[:, form.columns] - form.centre])
                np.matmul(cells, regressions[j].coefficients, out=locations)
                np.multiply(terms, regressions[j].squared_scales, out=squared_scales)
        to_densities(terms, form.peaks, form.run_starts, form.exponents, totals)
        if self._states is not None:
            self._states.multiply_by_probabilities(x[:, self._d :], terms)
            totals = terms.sum(axis=1)
        if not totals.min() > _LEAST_TOTAL:
            return None
        if resp:
            terms *= 1 / totals[:, None]
        return Weighed(np.log(totals) + form.log_scale, terms, conditionals)

    def _carefully(self, x: Floats, targets: Bools | None) -> Weighed:
        terms, log_density, conditionals = self.state_terms(x), np.empty(len(x)), {}
        if targets is None:
            components.add_log_terms(x, self.precise_tiles if np.isnan(x[:, : self._d]).any() else self.tiles, terms)
        else:
            ends = np.cumsum(targets.T).reshape(targets.T.shape)  # the targets are numbered column by column
            locations, squared_scales = np.empty((2, ends[-1, -1], terms.shape[1]))
            lines = np.ascontiguousarray(np.where(targets, ends.T - 1, -1))
            components.condition(x, self.precise_tiles, lines, terms, locations, squared_scales)
            for j, (start, end) in enumerate(pairwise([0, *ends[:, -1].tolist()])):
                if end > start:
                    conditionals[j] = locations[start:end], squared_scales[start:end]
        components.responsibilities(terms, log_density)
        return Weighed(log_density, terms, conditionals)


def _count(rows: Places, x: Floats) -> int:
    return len(x) if isinstance(rows, slice) else len(rows)


def _within(rows: Places, block: slice) -> Places:
    return block if isinstance(rows, slice) else rows[block]


def _common_gaps(gaps: np.ndarray) -> tuple[list[tuple[bytes, Places]], Places]:
    """The complete rows, and those of each common pattern of `gaps`, each with its mask's bytes; and the other rows."""
    if len(gaps) and (gaps == gaps[0]).all() and (len(gaps) >= _FEWEST_QUICK_ROWS or not gaps[0].any()):
        return [(gaps[0].tobytes(), slice(None))], np.empty(0, np.int64)
    if len(gaps) < 2:
        return [], slice(None)
    order = np.lexsort(np.packbits(gaps, axis=1).T)
    starts = np.flatnonzero(np.r_[True, (gaps[order[1:]] != gaps[order[:-1]]).any(axis=1), True])
    is_common = np.diff(starts) >= _FEWEST_QUICK_ROWS
    is_common[0] |= not gaps[order[0]].any()
    ends = zip(starts[:-1][is_common], starts[1:][is_common], strict=True)
    groups: list[tuple[bytes, Places]] = [(gaps[order[start]].tobytes(), order[start:end]) for start, end in ends]
    return groups, order[np.repeat(~is_common, np.diff(starts))]
