"""The search over s and λ.

Each candidate's Z comes from one set of nodes for each fold, which is quick but rough. A candidate that is about to be
chosen is normalised properly first.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from densitas.arrays import Bools, Floats
from densitas.densities.expansion import Expansion, evaluate_together
from densitas.densities.mixture import Mixture
from densitas.densities.partition import TOLERANCE, Nodes, Proposal, cover, quadrature_nodes
from densitas.densities.tilt import Tilt
from densitas.errors import FitError
from densitas.estimators.score_matching.equations import Problem
from densitas.estimators.search_axis import SearchAxis
from densitas.estimators.ties import spread, with_held_out_rows_spread
from densitas.numerics.kernel import kernel_matrices
from densitas.numerics.statistics import log_sum_exp
from densitas.selection.cross_validation import CrossValidator
from densitas.selection.estimator import Estimator, Result, best
from densitas.selection.rows import Stream, WarpedRows

Solve = Callable[[WarpedRows, Problem, float, Floats, bool], list[Expansion | None]]
Values = float | list[float] | None

FOLD_TOLERANCE = 0.05  # on log Z in one fold, whose errors average out over the folds
_LEAST_GAIN = 1e-4  # nats a row, or a share of the score objective, under which the grid stops growing
_S_RATIO, _LAMBDA_RATIO = 3.0, 10**0.5  # between the values tried
_S_OVER_LAMBDA = 30  # at the centre of the first grid
_MEDIAN_ROWS = 100  # among which the median distance is taken, to centre the grid of s
_FIRST_GRID_SHARE = 0.8  # of the search's time, roughly, for its progress
# The sum of the nodes' squared shares of Z, past which the tilt is a spike that they have all but missed; and the
# nats for each unit of that sum, by which an uneven estimate of log Z is taken to be too low.
_MOST_UNEVENNESS, _UNEVENNESS_PENALTY = 0.2, 3
_MOST_UNSEEN_HEIGHT = 3.0  # nats, by which f at a held-out row may pass its highest at the nodes, if it is no spike
# The nodes for Z, and the share of them drawn from the base: a fitted base is close to the tilt, and a Gaussian is not.
_FEWEST_NODES, _NODES_PER_ROW, _SHARE_OF_MIXTURES = 1000, 3, 0.9
_NODES_OVER_A_GAUSSIAN, _SHARE_OF_A_GAUSSIAN, _COVERED_ROWS = 6000, 0.2, 2000
_QUADRATURE_ORDER, _QUADRATURE_NS = 4, 2e7  # in one column, where so little work gives Z with no noise
# The last resort is a λ this far above a bound on the tilt. It is tried unless the rows are enough to judge the grid
# by, and the grid has come within a factor of that bound.
_LAST_RESORT, _ENOUGH_ROWS, _NEAR_THE_BOUND = 1e4, 50, 300
_UNCONVERGED = "the solve did not converge; use a larger lambda"
_UNNORMALISED = (
    f"the density could not be normalised to a standard error under {TOLERANCE} in log Z; "
    'use a larger lambda, or base "auto"'
)


class Effort(NamedTuple):
    """How much work a search puts in."""

    rows: int  # in the sums of the objective
    nodes: int  # for the rough Z over mixtures, at most
    s_steps: int  # on each side of the first grid's centre
    lambda_steps: int
    extensions: int  # of a grid whose best value is on its edge, at most


# More rows than these would not move a few hundred coefficients.
FULL_EFFORT = Effort(rows=200_000, nodes=3000, s_steps=1, lambda_steps=4, extensions=8)


def pose(rows: WarpedRows, base: Mixture, most_rows: int) -> Problem:
    """The score-matching problem over `base`.

    Over one Gaussian it is the textbook's, on the rows as they were sent. Over mixtures, any ties are spread first.
    """
    if len(base.means) > 1 and rows.rows.source.resolutions.any():
        rows = replace(rows, rows=spread(rows.rows))
    z, weights = rows.draw(most_rows)
    return Problem(z, weights / weights.sum(), base.derivatives(z).gradient)


def normalised(base: Mixture, f: Expansion | None, tolerance: float) -> Tilt:
    """The tilt, or `FitError` if its solve failed or its Z cannot be found within `tolerance`."""
    if f is None:
        raise FitError(_UNCONVERGED)
    tilt = Tilt.normalised(base, f, tolerance)
    if not tilt.log_partition_se < tolerance:
        raise FitError(_UNNORMALISED)
    return tilt


class _Solved(NamedTuple):
    """One candidate on one fold."""

    f: Expansion
    log_densities: Floats | None  # of the fold's held-out rows, with a rough Z


class TiltSearch:
    """Tries copies of `template` over `bases`, one for each fold, on the given `s` and `lambdas` or a growing grid."""

    def __init__(
        self,
        cv: CrossValidator,
        template: Estimator,
        solve: Solve,
        bases: Sequence[Mixture],
        s: Values,
        lambdas: Values,
        effort: Effort,
    ) -> None:
        cv = with_held_out_rows_spread(cv)
        self._cv, self._template, self._solve, self._bases = cv, template, solve, bases
        self._warp, self._given_s, self._given_lambdas = template.warp_kind, s, lambdas
        self._effort, self._is_over_mixtures = effort, len(bases[0].means) > 1
        self._problems = cv.on_folds(self._warp, lambda rows, k: pose(rows, bases[k], effort.rows))
        self._base_score: float | None = None  # the held-out log-likelihood of the base alone
        if cv.by_likelihood:
            self._nodes = cv.on_folds(self._warp, self._draw_nodes)
            self._base_held_out = cv.on_folds(self._warp, lambda _, k: cv.log_densities(self._warp, bases[k], k))
            self._base_score = cv.result(template, list, self._base_held_out).score
        self._tried: dict[Result, tuple[float, float]] = {}  # each result's s and λ

    def _draw_nodes(self, rows: WarpedRows, k: int) -> Nodes:
        rng, base = rows.rows.rng(Stream.TILT_SEARCH), self._bases[k]
        if self._is_over_mixtures:
            count = int(np.clip(_NODES_PER_ROW * len(rows.rows), _FEWEST_NODES, self._effort.nodes))
            return Proposal(base, rows.background, _SHARE_OF_MIXTURES).draw(count, rng)
        guide = cover(self._problems[k].x[:_COVERED_ROWS], rng)
        return Proposal(base, guide, _SHARE_OF_A_GAUSSIAN).draw(_NODES_OVER_A_GAUSSIAN, rng)

    def _on_fold(self, s: float, lambdas: list[float], rows: WarpedRows, k: int) -> list[_Solved | str]:
        """For each λ, the solution, or why there is none."""
        solved = self._solve(rows, self._problems[k], s, np.array(lambdas), False)
        functions = [f for f in solved if f is not None]
        if not self._cv.by_likelihood or not functions:
            return [_UNCONVERGED if f is None else _Solved(f, None) for f in solved]
        log_tilts, is_spike = self._rough_log_tilts(functions, rows.forward(self._cv.folds[k].test.x)[0], k)
        held_out = self._base_held_out[k] + log_tilts
        outcomes = (
            _UNNORMALISED if bad else _Solved(f, own) for f, own, bad in zip(functions, held_out, is_spike, strict=True)
        )
        return [_UNCONVERGED if f is None else next(outcomes) for f in solved]

    def _rough_log_tilts(self, functions: list[Expansion], z: Floats, k: int) -> tuple[Floats, Bools]:
        """Each function's f − log Z at fold k's held-out rows `z`, and whether it is a spike, to be passed over."""
        base, panels = self._bases[k], None
        if base.n_numbers == 1:
            panels = quadrature_nodes(base, functions[0], _QUADRATURE_ORDER, _QUADRATURE_NS)
        nodes = self._nodes[k] if panels is None else panels
        at_nodes, at_rows = evaluate_together(functions, nodes.points), evaluate_together(functions, z)
        log_masses = at_nodes.T + nodes.log_base_masses[:, None]
        log_partitions = log_sum_exp(log_masses)
        unevenness = np.exp(2 * (log_masses - log_partitions)).sum(0)
        if self._is_over_mixtures:  # the base's own integral is known, and most of the noise is in that
            log_partitions -= log_sum_exp(nodes.log_base_masses)
        if panels is not None:
            return at_rows - log_partitions[:, None], np.zeros(len(functions), bool)
        log_partitions += _UNEVENNESS_PENALTY * (unevenness - 1 / len(log_masses))
        # Z has paid for no height that the nodes missed, so a held-out row on such a peak must not gain from it.
        highest = at_nodes.max(axis=1)
        is_spike = (unevenness > _MOST_UNEVENNESS) | (at_rows.max(axis=1) > highest + _MOST_UNSEEN_HEIGHT)
        has_alternatives = self._is_over_mixtures and not self._given_lambdas
        return np.minimum(at_rows, highest[:, None]) - log_partitions[:, None], is_spike & has_alternatives

    def _attempt(self, s: float, lambdas: list[float]) -> list[Result]:
        folds = self._cv.on_folds(self._warp, partial(self._on_fold, s, lambdas))
        results = {self._result(s, lam, [fold[i] for fold in folds]): (s, lam) for i, lam in enumerate(lambdas)}
        self._tried |= results
        return list(results)

    def _result(self, s: float, lam: float, folds: list[_Solved | str]) -> Result:
        cv, warp, bases, estimator = self._cv, self._warp, self._bases, self._template.replace(s=s, lambda_=lam)
        if failures := [fold for fold in folds if isinstance(fold, str)]:
            return Result(estimator, -np.inf, None, list, rejection=failures[0])
        solved = [fold for fold in folds if not isinstance(fold, str)]

        def unnormalised() -> list[Tilt]:
            return [Tilt(base, fold.f, 0.0, np.inf) for base, fold in zip(bases, solved, strict=True)]

        def refine() -> Result:
            tilts = cv.on_folds(warp, lambda _, k: normalised(bases[k], solved[k].f, FOLD_TOLERANCE))
            proper = cv.result(
                estimator, tilts.copy, cv.on_folds(warp, lambda _, k: cv.log_densities(warp, tilts[k], k))
            )
            # Where the two agree, the rough score stays: it shares its noise with its rivals' scores.
            agrees = cv.by_likelihood and abs(proper.score - rough.score) < FOLD_TOLERANCE
            return (
                replace(rough, fitted=tilts.copy) if agrees else replace(proper, base_log_likelihood=self._base_score)
            )

        held_out = [fold.log_densities for fold in solved if fold.log_densities is not None]
        rough = replace(cv.result(estimator, unnormalised, held_out or None), base_log_likelihood=self._base_score)
        return rough if rough.rejection else replace(rough, refine=refine)

    def run(self) -> list[Result]:
        """Try the grid, and extend it while its best value is on an edge."""
        cv, effort = self._cv, self._effort
        z = cv.folds[0].train.warped(self._warp).draw(_MEDIAN_ROWS)[0]
        distances = kernel_matrices(z, z, 0.0)[1]
        # The median heuristic, with a narrower kernel in few columns.
        usual_s = (1 + 4 / z.shape[1]) / float(np.median(distances[distances > 0]) if distances.any() else 1)
        s_axis = SearchAxis(self._given_s, usual_s, _S_RATIO, effort.s_steps)
        usual_lambda = float(np.median(s_axis.values)) / _S_OVER_LAMBDA
        lambdas = SearchAxis(self._given_lambdas, usual_lambda, _LAMBDA_RATIO, effort.lambda_steps)
        results = []
        for i, s in enumerate(s_axis.values):
            cv.progress(_FIRST_GRID_SHARE * i / len(s_axis.values), f"{self._template.method}: s and lambda")
            results += self._attempt(s, lambdas.values)
        for extension in range(effort.extensions):
            leader = best(results)
            s, lam = self._tried[leader]
            if more := lambdas.extend(lambdas.values[-1] if leader.rejection else lam, 3 + extension):
                place = s_axis.values.index(s)
                for near in s_axis.values[max(place - 1, 0) : place + 2]:
                    results += self._attempt(near, more)
            for further in s_axis.extend(s, 1):
                results += self._attempt(further, lambdas.values)
            enough = _LEAST_GAIN * (1 if cv.by_likelihood else abs(leader.score))
            if leader.rejection is None and best(results).score - leader.score < enough:
                break
        return results

    def last_resort(self, results: Sequence[Result]) -> list[Result]:
        """A base with very thin components has huge gradients, and then every λ in the grid may give a spike.

        The objective's linear term has a bounded norm, and |f| is at most that norm over λ. So a λ far above the bound
        leaves the base as it is.
        """
        s, rows = self._tried[best(results)][0], self._cv.rows
        steepest = max(float(np.linalg.norm(problem.base_gradients, axis=1).max()) for problem in self._problems)
        bound = (2 * s) ** 0.5 * steepest + 2 * s * (rows.n_numbers + 1)
        largest = max(lam for _, lam in self._tried.values())
        if rows.effective_size > _ENOUGH_ROWS and bound < _NEAR_THE_BOUND * largest:
            return []
        return [result.refine() for result in self._attempt(s, [_LAST_RESORT * bound]) if result.refine]
