"""The cross-validation table that a search shows the caller."""

from collections.abc import Sequence

import numpy as np

from densitas.reports import Candidate, CrossValidationTable
from densitas.selection.cross_validation import CrossValidator
from densitas.selection.estimator import Result
from densitas.selection.stacking import Weights

_NOT_WORTH_IT = "it beats each member alone, but adds too little to them together to be worth its cost in every query"


def candidates(
    cv: CrossValidator, results: Sequence[Result], weights: Weights, note: str | None = None
) -> list[Candidate]:
    """A line for each result. `note` goes on those that have no note of their own."""
    leader = max((result.score for result in weights), default=np.inf)
    return [
        Candidate(
            method=result.estimator.method,
            params=result.estimator.params(),
            score=(result.score if cv.by_likelihood else -result.score) if np.isfinite(result.score) else None,
            log_likelihood=None if result.log_likelihoods is None else float(cv.weights @ result.log_likelihoods),
            base_log_likelihood=result.base_log_likelihood,
            weight=weights.get(result, 0.0),
            note=result.rejection or (_NOT_WORTH_IT if result not in weights and result.score > leader else note),
        )
        for result in results
    ]


def table(cv: CrossValidator, lines: list[Candidate]) -> CrossValidationTable:
    """The table of a search on the folds of `cv`."""
    choice = max(lines, key=lambda candidate: candidate.weight)
    return CrossValidationTable(criterion=cv.criterion, folds=len(cv.folds), candidates=lines, choice=choice)
