"""The training rows as an estimator sees them: any subset, behind any warp."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from enum import IntEnum
from functools import cached_property
from typing import Self

import numpy as np

from densitas.arrays import Floats, Ints, has_nan
from densitas.densities.base import Density
from densitas.densities.heaped import Heaped
from densitas.densities.mixture import Mixture
from densitas.densities.mixture_fitting import fit_mixture, states_of
from densitas.densities.stack import Stack
from densitas.densities.states import StateTrees
from densitas.densities.warp import Warp
from densitas.densities.warped import behind
from densitas.numerics.states.tree import Tree, count_factors, edge_gains, fit_tree
from densitas.numerics.statistics import effective_size, robust_scale, systematic
from densitas.reports import PointMass
from densitas.schema import NumberColumn, Schema
from densitas.schema.learning import NumberEvidence
from densitas.selection.collinearity import thicknesses
from densitas.selection.heaps import fit_heaps
from densitas.selection.warps import WarpKind, column_edges, fit_warp

_SUMMARY_ROWS = 100_000  # that warps, heaps and trees are fitted to: more would not change them
# The background is this much wider than the rows, with these degrees of freedom, and has the weight of half a row.
_BACKGROUND_WIDTH, _BACKGROUND_DOF, _BACKGROUND_ROWS, _MOST_BACKGROUND = 1.5, 4, 0.5, 0.002
_BACKGROUND_SUMMARY_ROWS = 10_000  # which place its centre and its width to about 1%
_CLUSTER_ROWS, _MOST_CLUSTERS = 2000, 6  # of the small mixtures that give a kernel its shape, and gaps a guess
_CLUSTER_DOF = 15  # of its components: nearly Gaussian, but not stretched by a stray row
_INSET_SAMPLES = 4000  # enough to place a quantile of 0.3%


class Stream(IntEnum):
    """Purposes for `Rows.rng`. The numbers are part of each seed, so changing one changes what a fit draws."""

    FOLDS = 0
    CLUSTER_SHAPE = 1
    TILT_SEARCH = 2
    HELD_OUT_GROUPS = 3
    INSETS = 4
    REFIT_GAIN = 5
    TIES = 6
    OUTLIER_CENTRES = 10
    BLANKS = 11


@dataclass(frozen=True, eq=False)
class Source:
    """What all subsets of a fit's rows share. Arrays have an entry for every row, and lists one for every number."""

    schema: Schema
    values: Floats  # as they were sent
    x: Floats  # their batch, with ties spread
    log_terms: Floats  # what the schema adds to a row's log-density
    find_groups: Callable[[], Ints | None]  # a fit with no search may never need them
    lone_values: Mapping[int, Floats]  # for each column that is all states, by place: those of only one row or group
    spikes: list[Floats]  # (2, m): both ends of each point mass that is not a state
    heaps: list[Floats]  # (m, 2): both ends of each cell that may be a heap
    evidence: list[NumberEvidence]
    point_masses: list[PointMass]
    least_kappa: float  # the least distance over which a warp opens a bound
    transforms: bool

    @cached_property
    def groups(self) -> Ints | None:
        """Labels that rows share if they must share a fold."""
        return self.find_groups()

    @cached_property
    def resolutions(self) -> Floats:
        """For each number, the width of the ties and collinearity that were not spread. Any finer is a spike."""
        if self.transforms:
            return np.zeros(len(self.evidence))
        ties = [0.0 if number.ties is None else number.ties.resolution for number in self.evidence]
        return np.maximum(ties, thicknesses(self.x[:, : len(ties)]))


@dataclass(frozen=True, eq=False)
class Rows:
    """Some or all of the training rows."""

    source: Source
    index: Ints  # each row's place in the source
    x: Floats  # the batch, with ties spread
    given_weights: Floats | None  # summing to 1
    seed: int
    _warped: dict[WarpKind, "WarpedRows"] = field(default_factory=dict, init=False)

    def __len__(self) -> int:
        return len(self.x)

    @cached_property
    def weights(self) -> Floats:
        """Summing to 1."""
        return np.full(len(self), 1 / len(self)) if self.given_weights is None else self.given_weights

    @cached_property
    def effective_size(self) -> float:
        """How many rows of equal weight these are worth."""
        return len(self) if self.given_weights is None else effective_size(self.given_weights)

    @property
    def n_numbers(self) -> int:
        """How many of the batch's columns are numbers."""
        return len(self.source.evidence)

    @property
    def n_states(self) -> int:
        """How many of the batch's columns are states."""
        return int(self.x.shape[1]) - self.n_numbers

    @cached_property
    def has_gaps(self) -> bool:
        """Whether any number is unobserved."""
        return has_nan(self.x[:, : self.n_numbers])

    @property
    def is_plain(self) -> bool:
        """Whether the batch is all numbers, and has no gap."""
        return not (self.n_states or self.has_gaps)

    @property
    def is_bounded(self) -> bool:
        """Whether any number has a bound."""
        return bool(np.isfinite(self.source.schema.number_bounds).any())

    @property
    def plain_warp(self) -> WarpKind:
        """The simplest warp that the options allow."""
        return "linear" if self.source.transforms else "none"

    @property
    def groups(self) -> Ints | None:
        """Labels that rows share if they must share a fold."""
        return None if self.source.groups is None else self.source.groups[self.index]

    @property
    def fresh_values(self) -> Floats:
        """The rows as they were sent, and as a model that never saw them would read them: a lone value is unseen."""
        values = self.source.values[self.index]
        for j, lone in self.source.lone_values.items():
            column, rows = self.source.schema.columns[j], np.isin(values[:, j], lone)
            values[rows, j] = (
                column.nearest_unseen(values[rows, j]) if isinstance(column, NumberColumn) else column.n_states
            )
        return values

    def rng(self, *purpose: int) -> np.random.Generator:
        """A stream of its own for each purpose, so that results do not depend on the order in which threads run."""
        return np.random.default_rng([self.seed, *purpose])

    def take(self, rows: Ints, weights: Floats | None = None) -> Self:
        """The rows at those places, with their own weights or with `weights`."""
        if weights is None and self.given_weights is not None:
            weights = self.given_weights[rows]
        seed = int(self.rng(len(rows), int(rows.sum())).integers(2**63))
        weights = None if weights is None else weights / weights.sum()
        return replace(self, index=self.index[rows], x=self.x[rows], given_weights=weights, seed=seed)

    def draw(self, count: int, *purpose: int) -> tuple[Ints, Floats]:
        """The places of at most `count` rows that stand for them all, and their weights, in any scale."""
        if len(self) <= count:
            return np.arange(len(self)), self.weights
        order = self.rng(count, *purpose).permutation(len(self))
        if self.given_weights is None:
            return np.sort(order[:count]), np.ones(count)
        rows = np.unique(order[systematic(self.given_weights[order], count)])
        return rows, np.maximum(self.given_weights[rows], 1 / count)  # weight over the chance of being drawn

    def subsample(self, count: int) -> Self:
        """At most `count` rows that stand for them all."""
        if len(self) <= count:
            return self
        rows, weights = self.draw(count)
        return self.take(rows, None if self.given_weights is None else weights)

    def warped(self, kind: WarpKind) -> "WarpedRows":
        """These rows behind a warp that is fitted to them."""
        if kind not in self._warped:
            self._warped[kind] = WarpedRows(self, kind, *self._fit_warps(kind))
        return self._warped[kind]

    def _fit_warps(self, kind: WarpKind) -> tuple[Warp | None, Warp | None]:
        if not self.n_numbers or (kind == "none" and not self.is_bounded):
            return None, None
        # The linear warp leaves heaps alone, so that it keeps any exact sum among the columns.
        source, part, heaps = self.source, self._summary, self._heaps if kind in ("power", "quantile") else None
        x = (part.x if heaps is None else heaps.forward(part.x)[0])[:, : self.n_numbers]
        edges = column_edges(x, part.weights, source.schema.number_bounds, source.least_kappa)
        return heaps, fit_warp(kind, x, part.weights, edges, source.spikes)

    @cached_property
    def _summary(self) -> "Rows":
        return replace(self.subsample(_SUMMARY_ROWS))  # a copy, since a cycle would keep a fold alive after its use

    @cached_property
    def _heaps(self) -> Warp | None:
        part = self._summary
        return fit_heaps(part.x, part.weights * part.effective_size, self.source.heaps)

    @cached_property
    def _states(self) -> tuple[Ints, Floats, Ints]:
        part = self._summary
        return states_of(part.x, self.n_numbers), part.weights * part.effective_size, self.source.schema.state_sizes

    @cached_property
    def edge_gains(self) -> Floats:
        """For each pair of states, the nats that an edge between them would gain."""
        return edge_gains(*self._states)

    @cached_property
    def best_tree(self) -> Tree:
        """The Chow–Liu tree over the states."""
        return self.tree(self.edge_gains)

    def tree(self, gains: Floats, preference: Floats | None = None) -> Tree:
        """The tree over the states with the greatest total `gains`: see `fit_tree`."""
        return fit_tree(*self._states, gains, preference)


@dataclass(frozen=True, eq=False)
class WarpedRows:
    """Training rows behind their warps. An estimator fits `z`, and the warps are put back around what it makes."""

    rows: Rows
    kind: WarpKind
    heaps: Warp | None
    warp: Warp | None

    def forward(self, x: Floats) -> tuple[Floats, Floats]:
        """A batch behind the warps, and the log-Jacobian of each row."""
        log_jacobian = np.zeros(len(x))
        for warp in (self.heaps, self.warp):
            if warp is not None:
                x, own = warp.forward(x)
                log_jacobian += own
        return x, log_jacobian

    @cached_property
    def z(self) -> Floats:
        """The training batch behind the warps."""
        return self.forward(self.rows.x)[0]

    def draw(self, count: int, *purpose: int) -> tuple[Floats, Floats]:
        """At most `count` rows of `z` that stand for them all, and their weights, in any scale."""
        rows, weights = self.rows.draw(count, *purpose)
        return self.z if len(rows) == len(self.rows) else self.forward(self.rows.x[rows])[0], weights

    @cached_property
    def background(self) -> Mixture:
        """Broad and heavy-tailed, with independent states. A trace of it bounds what one stray row can cost."""
        rows, (z, weights) = self.rows, self.draw(_BACKGROUND_SUMMARY_ROWS)
        centre, scale = robust_scale(z[:, : rows.n_numbers], weights)
        numbers = Mixture.round(centre[None], _BACKGROUND_WIDTH * scale, _BACKGROUND_DOF)
        if not rows.n_states:
            return numbers
        tree = rows.tree(np.zeros((rows.n_states, rows.n_states)))
        return replace(numbers, states=StateTrees.of(tree, np.ones((count_factors(tree.layout), 1))))

    @property
    def background_weight(self) -> float:
        """The background's share of a searched model."""
        return min(_BACKGROUND_ROWS / self.rows.effective_size, _MOST_BACKGROUND)

    def with_background(self, latent: Density) -> Density:
        """A density of `z`, with its trace of background."""
        return Stack.of([latent, self.background], [1 - self.background_weight, self.background_weight])

    @cached_property
    def cluster_covariance(self) -> Floats:
        """The shape of plain rows within their clusters, which far-apart modes and stray rows do not disturb."""
        rows = self.rows
        size = int(min(_MOST_CLUSTERS, 1 + rows.effective_size / (10 + 5 * rows.n_numbers)))
        covariance = fit_mixture(
            *self.draw(_CLUSTER_ROWS), size, rows.rng(Stream.CLUSTER_SHAPE), dof=_CLUSTER_DOF
        ).pooled_covariance
        return np.asarray(covariance + 1e-10 * np.diag(np.diag(covariance)))

    @cached_property
    def gaussian(self) -> Mixture:
        """One Gaussian over the numbers, gaps and all. It is fitted as a Student-t, which stray rows do not stretch."""
        z, weights = self.draw(_CLUSTER_ROWS)
        fitted = fit_mixture(z[:, : self.rows.n_numbers], weights, 1, self.rows.rng(Stream.CLUSTER_SHAPE))
        return fitted.widened(1.0, np.inf)

    def unwarp(self, latent: Density, is_final: bool = False) -> Density:
        """The density of the batch, from one of `z`. A final one has its bounds' insets fitted to it."""
        warp = self.warp
        if is_final and warp is not None and self.rows.is_bounded:
            warp = warp.covering(latent.sample(_INSET_SAMPLES, self.rows.rng(Stream.INSETS)))
        return behind(warp, latent) if self.heaps is None else Heaped(self.heaps, behind(warp, latent))
