"""Both ways of finding the pairs that matter, against SciPy's Student-t at every pair."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import logsumexp

from densitas.numerics.em.arrays import BLOCK, DIAGONAL, FULL, WORK_LINES, Components, Numbers, Pairs
from densitas.numerics.em.expectation import JOINING_RESP
from densitas.numerics.em.states import States
from densitas.numerics.em.sweeping import sweep
from densitas.numerics.states.tree import NO_TREE

SIZE, N = 12, 2 * BLOCK + 37


def swept(x, form, dof, rng):
    """For random components that each list some rows: every pair's log-responsibility, and which are listed."""
    (numbers, order), d = Numbers.of(x), x.shape[1]
    factors = np.tril(rng.normal(size=(SIZE, d, d)), -1) * (form == FULL) / d + np.eye(d) * rng.uniform(0.2, 1, d)
    counts, means = rng.uniform(1, 50, SIZE), 2 * rng.normal(size=(SIZE, d))
    terms = np.tile(np.log(counts)[:, None], N)
    for seen in np.unique(~np.isnan(x), axis=0):
        rows = (~np.isnan(x[order]) == seen).all(axis=1)
        for k, factor in enumerate(factors):
            component = stats.multivariate_t(means[k, seen], (factor @ factor.T)[np.ix_(seen, seen)], dof)
            terms[k, rows] += component.logpdf(x[order][rows][:, seen])
    before = rng.random((SIZE, N)) < 0.05
    resp = rng.random(before.sum())
    pairs = Pairs(np.r_[0, before.sum(axis=1).cumsum()], np.nonzero(before)[1].astype(np.uint32), resp, 2 * resp)
    fit, log_densities = Components(counts, counts, means, np.tril(np.linalg.inv(factors))), logsumexp(terms, axis=0)
    states, work = States.of(NO_TREE, np.empty((N, 0), np.int64), SIZE, rng), np.empty((len(WORK_LINES), d * BLOCK))
    found = sweep(numbers, states, pairs, fit, form, dof, log_densities, work, rng)

    places = np.repeat(np.arange(SIZE), np.diff(found.starts)) * N + found.rows
    assert (np.diff(places) > 0).all()
    assert found.resp[before.ravel()[places]].tolist() == resp.tolist()
    assert not found.resp[~before.ravel()[places]].any()
    assert (found.scaled_resp == 2 * found.resp).all()
    return terms - log_densities, before, np.isin(np.arange(SIZE * N), places).reshape(SIZE, N)


@pytest.mark.parametrize("has_gaps", [False, True])
@pytest.mark.parametrize(
    ("d", "form", "dof"), [(2, FULL, 1.0), (5, FULL, 7.0), (8, FULL, np.inf), (3, DIAGONAL, 4.5), (9, DIAGONAL, 150.0)]
)
def test_the_pairs_that_pass_are_added_and_no_others(d, form, dof, has_gaps):
    rng = np.random.default_rng(d)
    x = 2 * rng.normal(size=(N, d))
    x[: N // 3 * has_gaps, 1] = np.nan
    log_resp, before, after = swept(x, form, dof, rng)
    is_clear = np.abs(log_resp - np.log(JOINING_RESP)) > 0.02
    assert 0.1 < after.mean() < 0.99
    assert (after == before | (log_resp > np.log(JOINING_RESP)))[is_clear].all()


def test_a_row_too_far_for_single_precision_misses_no_component():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(N, 3)) * 10.0 ** rng.integers(0, 60, (N, 1))
    log_resp, _, after = swept(x, FULL, 3.0, rng)
    assert after[log_resp > np.log(JOINING_RESP) + 0.02].all()
