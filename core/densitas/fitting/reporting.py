"""What a search tells the caller: the parameters chosen, and the cross-validation table."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from densitas.fitting.stacking import Blend
from densitas.fitting.study import Recipe, Study, Trial
from densitas.reports import Candidate, CrossValidationTable

_NOT_WORTH_IT = "it beats each member alone, but adds too little to them together to be worth its cost in every query"


def describe(recipe: Recipe) -> dict[str, Any]:
    return recipe.params | ({} if recipe.warp == "none" else {"warp": recipe.warp})


def describe_blend(blend: Blend) -> dict[str, Any]:
    ranked = sorted(blend, key=lambda trial: -blend[trial])
    return {"members": [{"method": t.recipe.method, "weight": blend[t], **describe(t.recipe)} for t in ranked]}


def candidates(study: Study, trials: Sequence[Trial], blend: Blend, note: str | None = None) -> list[Candidate]:
    leader = max((trial.merit for trial in blend), default=np.inf)
    return [
        Candidate(
            method=trial.recipe.method,
            params=describe(trial.recipe),
            score=(trial.merit if study.by_likelihood else -trial.merit) if np.isfinite(trial.merit) else None,
            log_likelihood=None if trial.held_out is None else float(study.weights @ trial.held_out),
            weight=blend.get(trial, 0.0),
            note=trial.note or (_NOT_WORTH_IT if trial not in blend and trial.merit > leader else note),
        )
        for trial in trials
    ]


def table(study: Study, rows: list[Candidate]) -> CrossValidationTable:
    cv, choice = study.options.cv, max(rows, key=lambda candidate: candidate.weight)
    return CrossValidationTable(criterion=cv.criterion, folds=cv.folds, candidates=rows, choice=choice)
