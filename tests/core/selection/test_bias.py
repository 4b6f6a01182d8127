import numpy as np
import pytest

from densitas.densities.mixture import Mixture
from densitas.estimators import method_of
from densitas.options import CrossValidation
from densitas.selection.bias import optimism, refit_gain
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


def test_a_large_gain_is_measured_on_rows_that_the_refit_never_saw():
    r = np.random.default_rng(0)
    rows, seen = training_rows(r.normal(size=(4000, 2))), []
    cv = CrossValidator(rows, k_folds(rows, 5), "log_likelihood", lambda *_: None, 4000, False)
    truth, wide, wider = (Mixture.round(np.zeros((1, 2)), np.array([sd])) for sd in (1.0, 3.0, 30.0))

    def refit(some):
        seen.append(some.index)
        return truth

    assert refit_gain(cv, wide, [wide] * 5, refit) == 0 and not seen
    gain = refit_gain(cv, wide, [wider, wide] * 2 + [wide], refit)
    assert gain == pytest.approx(2 * np.log(30) - 1, abs=0.2)
    assert len(left_out := np.setdiff1d(rows.index, seen[0])) == 200 and np.isin(left_out, cv.folds[0].test.index).all()
