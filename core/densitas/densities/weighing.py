"""Weighing a mixture's components at the rows of a batch, in one of two ways that give the same answer.

The *quick* way, in `numerics/quadratics.py`, is for a large mixture and many rows with the same gaps. The *careful*
way, in `numerics/components.py`, takes any rows, and serves wherever the quick one would lose digits or underflow.
"""

from collections.abc import Callable
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from densitas.arrays import Floats, Ints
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


class Weighed(NamedTuple):
    """For n rows and K components. The arrays may have some padding after the K-th column."""

    log_density: Floats  # (n,)
    resp: Floats  # (n, K), if they were asked for: each component's share of the density
    locations: Floats  # (n, K), if there is a target: of that column, given the row's observed numbers
    squared_scales: Floats


_NOTHING = np.empty((0, 0))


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
    def _marginals(self) -> Callable[[bytes, int], tuple[Quadratics, Regressions | None]] | None:
        """For the quick way, from the bytes of a mask of the gaps, and a target column or −1."""
        if self._size < _FEWEST_QUICK_COMPONENTS:
            return None
        precisions = Precisions.of(self._log_weights, self._means, self._factors, self._whitenings, self._dofs)
        if precisions is None:
            return None

        @lru_cache(_CACHED_MARGINALS)
        def marginal(gaps: bytes, target: int) -> tuple[Quadratics, Regressions | None]:
            columns = np.flatnonzero(~np.frombuffer(gaps, bool))
            return precisions.quadratics(columns), precisions.regressions(columns, target) if target >= 0 else None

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

    def weigh(self, x: Floats, take: Callable[[Places, Weighed], object], resp: bool = False, target: int = -1) -> None:
        """Call `take` with each block of the rows `x`, in any order and perhaps in threads, and with its weights.

        `resp` asks for the responsibilities. A `target` column must be unobserved.
        """
        careful: Places = slice(None)
        if self._marginals is not None:
            groups, careful = _common_gaps(np.isnan(x[:, : self._d]))
            for gaps, rows in groups:
                self._weigh_group(x, rows, self._marginals(gaps, target), take, resp, target)
        if len(rest := x[careful]):
            self.in_careful_blocks(
                lambda block: take(_within(careful, block), self._carefully(rest[block], target)), len(rest)
            )

    def _weigh_group(
        self,
        x: Floats,
        rows: Places,
        marginal: tuple[Quadratics, Regressions | None],
        take: Callable[[Places, Weighed], object],
        resp: bool,
        target: int,
    ) -> None:
        def work(block: slice) -> None:
            some = _within(rows, block)
            take(some, self._quickly(x[some], *marginal, resp) or self._carefully(x[some], target))

        height = max(_FEWEST_BLOCK_ROWS, _QUICK_BLOCK_FLOATS // max(self._size, len(marginal[0].coefficients)))
        for_blocks(work, len(x) if isinstance(rows, slice) else len(rows), self.quick_cost, height)

    def _quickly(self, x: Floats, form: Quadratics, regressions: Regressions | None, resp: bool) -> Weighed | None:
        """None if a row is too far from every component."""
        # One allocation, which the allocator keeps from block to block. It would hand several back to the system.
        terms, *conditionals = np.empty((1 if regressions is None else 3, len(x), self._size))
        (locations, squared_scales), totals = conditionals or (_NOTHING, _NOTHING), np.empty(len(x))
        with np.errstate(all="ignore"):
            np.matmul(pairwise_products(x, form.columns, form.centre), form.coefficients, out=terms)
            if regressions is not None:
                cells = np.column_stack([np.ones(len(x)), x[:, form.columns] - form.centre])
                np.matmul(cells, regressions.coefficients, out=locations)
                np.multiply(terms, regressions.squared_scales, out=squared_scales)
        to_densities(terms, form.peaks, form.run_starts, form.exponents, totals)
        if self._states is not None:
            self._states.multiply_by_probabilities(x[:, self._d :], terms)
            totals = terms.sum(axis=1)
        if not totals.min() > _LEAST_TOTAL:
            return None
        if resp:
            terms *= 1 / totals[:, None]
        return Weighed(np.log(totals) + form.log_scale, terms, locations, squared_scales)

    def _carefully(self, x: Floats, target: int) -> Weighed:
        terms, log_density, locations, scales = self.state_terms(x), np.empty(len(x)), _NOTHING, _NOTHING
        if target < 0:
            components.add_log_terms(x, self.precise_tiles if np.isnan(x[:, : self._d]).any() else self.tiles, terms)
        else:
            locations, scales = np.empty((2, *terms.shape))
            components.condition(x, self.precise_tiles, target, terms, locations, scales)
        components.responsibilities(terms, log_density)
        return Weighed(log_density, terms, locations, scales**2)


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
