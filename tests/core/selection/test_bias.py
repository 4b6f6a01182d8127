import numpy as np
import pytest

from densitas.estimators import method_of
from densitas.options import CrossValidation
from densitas.selection.bias import optimism
from densitas.selection.cross_validation import CrossValidator
from densitas.selection.estimator import Result, best
from densitas.selection.folds import k_folds
from densitas.selection.select import select
from tests.core.selection.helpers import training_rows


def helix(r, n):
    t = r.uniform(0, 12, n)
    return np.column_stack([np.sin(t), np.cos(t), np.sin(2 * t), t]) + r.normal(0, 0.03, (n, 4))


def test_the_gain_is_what_fresh_rows_show():
    r = np.random.default_rng(0)
    rows, fresh = training_rows(helix(r, 400)), helix(r, 4000)
    method = method_of("mixture", {"components": 32, "covariance": "full", "warp": "linear", "restarts": 8})
    selection = select(method, rows, CrossValidation(), lambda *_: None)
    held_out = selection.held_out()
    gain = np.mean([selection.density.log_density(fresh) - fold.log_density(fresh) for fold in held_out.densities])
    assert gain > 0.3
    assert gain / 1.5 < held_out.gain < gain * 1.5  # five folds inflate the rows' part of it by half


def test_the_luck_of_the_best_of_equal_candidates_is_taken_off():
    r, method = np.random.default_rng(0), method_of("kde", {"bandwidth": [1, 2]})
    rows = training_rows(r.normal(size=100))
    cv, claims = CrossValidator(rows, k_folds(rows, 5), "log_likelihood", lambda *_: None, 100, False), []
    for _ in range(200):
        results = [Result(method, scores.mean(), scores, list) for scores in r.normal(size=(20, 100))]
        winner = best(results)
        claims.append([winner.score, winner.score - optimism(method, cv, results, {winner: 1.0})])
    assert np.mean(claims, axis=0) == pytest.approx([0.187, 0], abs=0.04)  # the greatest of 20 normals is 1.87
