import numpy as np
import pytest

from densitas.numerics.em.arrays import BLOCK, DIAGONAL, FULL, PRECISION, WORK_LINES, Numbers
from densitas.numerics.em.gaps import fill_gaps


@pytest.mark.parametrize(("d", "blank", "form"), [(4, 0.4, FULL), (4, 0.4, DIAGONAL), (40, 0.9, FULL)])
def test_gaps_get_the_conditional_means_and_covariances_of_a_gaussian(d, blank, form):
    rng, n = np.random.default_rng(0), 120
    covariance = np.cov(rng.normal(size=(d, 3 * d))) * (np.eye(d) if form == DIAGONAL else 1)
    numbers, _ = Numbers.of(np.where(rng.random((n, d)) < blank, np.nan, rng.normal(size=(n, d))))
    resp, filled, scatter, log_peaks = rng.random(n), numbers.values.copy(), np.zeros((d, d)), np.zeros(n)
    for i, row in enumerate(filled.T):
        seen = ~np.isnan(row)
        slopes = np.linalg.solve(covariance[np.ix_(seen, seen)], covariance[seen])
        row[:] = row[seen] @ slopes
        scatter += resp[i] * (covariance - covariance[:, seen] @ slopes)
        log_peaks[i] = (np.linalg.slogdet(covariance)[1] - np.linalg.slogdet(covariance[np.ix_(seen, seen)])[1]) / 2

    work, rows = np.empty((len(WORK_LINES), d * BLOCK)), np.arange(n, dtype=np.uint32)
    work[PRECISION, : d * d] = np.linalg.inv(covariance).ravel()
    fast_scatter, fast_log_peaks = np.zeros((d, d)), np.zeros(n)
    for step_resp in (resp[:0], resp):
        block = numbers.values.copy()
        fill_gaps(block, rows, numbers, form, fast_log_peaks, step_resp, fast_scatter, work)
        assert np.abs(block - filled).max() < 1e-6
    assert fast_log_peaks == pytest.approx(log_peaks, abs=1e-6)
    assert fast_scatter == pytest.approx(np.tril(scatter), abs=1e-5)
