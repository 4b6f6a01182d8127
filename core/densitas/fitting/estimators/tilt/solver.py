"""Which score-matching solver runs, on which centres, and the recipe for one s and λ."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from densitas.arrays import Floats
from densitas.densities.expansion import Expansion
from densitas.densities.mixture import Mixture
from densitas.densities.partition import TOLERANCE
from densitas.densities.tilt import Tilt
from densitas.errors import FitError
from densitas.fitting.estimators.tilt.base import Base
from densitas.fitting.score_matching import Problem, ame, exact_sme, sme_at_centres
from densitas.fitting.study import Recipe
from densitas.fitting.training import Frame
from densitas.options import Method, Params

MOST_ROWS = 200_000
FOLD_TOLERANCE = 0.05
UNCONVERGED = "the solve did not converge; use a larger lambda"
UNNORMALISED = (
    f"the density could not be normalised to a standard error under {TOLERANCE} in log Z; "
    'use a larger lambda, or base "auto"'
)


@dataclass(frozen=True)
class Solver:
    method: Method
    centres: int | None  # None for every row
    ridge: bool = False

    @classmethod
    def of(cls, method: Method, params: Params, n: int, d: int) -> "Solver":
        """Every row is a centre while that is affordable, and longer when the caller spells out s and λ."""
        spelt_out = params.s is not None and params.lambda_ is not None
        if method == "sme":
            exact, usual = (5000 if spelt_out else min(200 * d, 1200)), max(8, min(100, 400 // d))
        else:
            exact, usual = (3000 if spelt_out else 300), 300
        centres = params.centres or (n if n <= exact else usual)
        return cls(method, None if centres >= n else centres, params.penalty == "ridge")

    def solve(self, frame: Frame, problem: Problem, s: float, lambdas: Floats, precise: bool) -> list[Expansion | None]:
        if self.method == "sme" and self.centres is None:
            return exact_sme(problem, s, lambdas, precise)
        centres = frame.z[frame.rows.draw(self.centres or len(frame.rows))[0]]
        if self.method == "sme":
            return sme_at_centres(problem, centres, s, lambdas)
        return ame(problem, centres, s, lambdas, self.ridge)

    def recipe(self, base: Base, s: float, lam: float, given: Params) -> Recipe:
        def build(frame: Frame, share: float) -> Tilt:
            measure = base.build(frame)
            (f,) = self.solve(frame, pose(frame, measure, MOST_ROWS), s, np.array([lam]), precise=True)
            return normalised(measure, f, TOLERANCE if share else FOLD_TOLERANCE)

        params: dict[str, Any] = {"s": s, "lambda": lam, "base": given.given().get("base", "auto")}
        params |= {} if self.centres is None else {"centres": self.centres}
        params |= {"penalty": "ridge" if self.ridge else "rkhs"} if self.method == "ame" else {}
        return Recipe(self.method, params, base.warp, build)


def pose(frame: Frame, base: Mixture, most_rows: int) -> Problem:
    rows, weights = frame.rows.draw(most_rows)
    weights = np.ones(len(rows)) if weights is None else weights
    return Problem(frame.z[rows], weights / weights.sum(), base.derivatives(frame.z[rows]).gradient)


def normalised(base: Mixture, f: Expansion | None, tolerance: float) -> Tilt:
    if f is None:
        raise FitError(UNCONVERGED)
    tilt = Tilt.normalised(base, f, tolerance)
    if not tilt.log_partition_se < tolerance:
        raise FitError(UNNORMALISED)
    return tilt
