"""Kernel methods on rounded values: they make no spikes, and their answers are values that the column can hold."""

import numpy as np
import pytest

import densitas

THESIS_BASE = {"mean": 0, "variance": 100}
DIE = np.random.default_rng(0).integers(0, 6, 400)


@pytest.mark.parametrize(
    ("method", "params"),
    [
        ("sme", {"s": 0.1, "lambda": 0.1}),
        ("ame", {"s": 30.0, "lambda": 0.01}),
        ("ame", {"s": 30.0}),
        ("sme", {"base": THESIS_BASE}),
        ("ame", {"lambda": 1e-4, "base": THESIS_BASE}),
        ("ame", {"s": [0.1, 30.0], "lambda": [1e-3, 1.0], "base": "gaussian"}),
        ("kde", {"bandwidth": [0.01, 0.1, 0.6]}),
        ("kde", {"bandwidth": 0.5, "adaptive": True}),
        ("kde", {"bandwidth": 1.0, "shape": "diagonal"}),
        ("kde", {"adaptive": True}),
        ("kde", {"kernel": "biweight"}),
    ],
    ids=str,
)
def test_no_fit_collapses_on_ties_that_are_left_as_they_were_sent(method, params):
    """Each value has a sixth of the rows, so that is the density on it and beside it."""
    density = densitas.fit(DIE, method, params, transform="none").density(np.linspace(1.5, 2.5, 9))
    assert density == pytest.approx(np.full(9, 1 / 6), abs=0.07)


def test_a_bandwidth_that_would_collapse_is_listed_with_the_reason():
    narrow, wide = densitas.fit(DIE, "kde", {"bandwidth": [0.01, 0.6]}).metrics().cv.candidates
    assert narrow.score > wide.score
    assert (narrow.weight, wide.weight) == (0, 1)
    assert "rounding" in narrow.note


def test_a_single_given_bandwidth_is_still_the_textbooks():
    density = densitas.fit(DIE, "kde", {"bandwidth": 0.01}).density([2])
    assert density == pytest.approx([(DIE == 2).mean() / (0.01 * np.sqrt(2 * np.pi))])


@pytest.fixture(
    params=[("kde", {}), ("kde", {"kernel": "triangular"}), ("sme", {}), ("ame", {"base": "gaussian"})], ids=str
)
def fit(request):
    return lambda x: densitas.fit(x, *request.param)


def test_counts_stay_whole_and_are_never_negative(fit):
    x = np.random.default_rng(0).poisson(1.1, 300)
    model = fit(x)
    for values in (model.sample(2000, 0), model.quantile([0, 0.001, 0.5, 0.999])):
        assert (values == values.round()).all()
        assert values.min() == 0
    assert model.cdf([-0.1, 0, 0.9]) == pytest.approx([0, (x == 0).mean(), (x == 0).mean()], abs=0.05)


def test_exact_zeros_and_cents_are_kept(fit):
    model = fit(np.r_[np.zeros(204), np.random.default_rng(0).lognormal(3, 1, 96).round(2)])
    sample = model.sample(2000, 0)
    assert (sample == sample.round(2)).all()
    assert sample.min() == 0
    assert [(sample == 0).mean(), *model.cdf([0])] == pytest.approx([0.68, 0.68], abs=0.05)
    assert model.quantile([0.6]) == [0]
