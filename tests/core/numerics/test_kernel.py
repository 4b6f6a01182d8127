import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from scipy.special import logsumexp

from densitas.numerics.kernel import Sources, kernel_matrices


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.integers(2, 700), st.integers(1, 13), st.sampled_from([0.1, 3, 1e3]), st.sampled_from([0, 1e9]))
def test_sums_match_the_obvious_ones(n, d, spread, offset):
    rng = np.random.default_rng([n, d])
    x, points = offset + spread * rng.normal(size=(n, d)), offset + spread * rng.normal(size=(40, d))
    log_weights, precisions, scales = 5 * rng.normal(size=n), rng.uniform(0.1, 3, n), np.array([0.3, 1.0])
    exponents = [log_weights - scale * precisions * cdist(points, x, "sqeuclidean") / 2 for scale in scales]
    sources = Sources.of(x, log_weights, precisions)
    assert sources.log_sums(points, scales) == pytest.approx(logsumexp(exponents, axis=2).T, rel=1e-12, abs=1e-11)

    skip = exponents[1].argmax(1)
    exponents[1][np.arange(40), skip] = -np.inf
    assert sources.pruned_log_sums(points, skip=skip) == pytest.approx(
        logsumexp(exponents[1], axis=1), rel=1e-12, abs=1e-11
    )


def test_matrices_match_the_obvious_ones():
    x, centres = np.split(np.random.default_rng(0).normal(size=(900, 7)), [600])
    kernel, distances = kernel_matrices(x, centres, 0.7)
    np.testing.assert_allclose(distances, cdist(x, centres, "sqeuclidean"), rtol=1e-14)
    np.testing.assert_allclose(kernel, np.exp(-0.7 * distances), rtol=1e-13)
