"""Inputs on which a density estimator may give a wrong number and no warning."""

import datetime

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import densitas


def flagged(model, rows):
    return model.outliers(rows).is_outlier.mean()


def test_a_fill_value(rng):
    x = rng.normal(20, 3, 500)
    x[:50] = 1e38
    model = densitas.fit(x)
    assert model.quantile([0.5])[0] == pytest.approx(20.3, abs=0.5)
    assert model.cdf([30])[0] == pytest.approx(0.9, abs=0.005)


def test_many_magnitudes(rng):
    model = densitas.fit(10 ** -rng.exponential(10, 500))
    assert 0.03 < model.quantile([0.9])[0] < 0.2
    assert np.mean(model.sample(5000, seed=0) <= model.quantile([0.9])) == pytest.approx(0.9, abs=0.015)


def test_rows_beside_their_single_precision_copies(rng):
    x, fresh = rng.normal(size=(300, 2)), rng.normal(size=(5000, 2))
    model = densitas.fit(np.r_[x, x.astype("f4")])
    assert [model.metrics().log_likelihood, model.log_density(fresh).mean()] == pytest.approx([-2.85] * 2, abs=0.1)
    assert flagged(model, fresh) < 0.025


@pytest.mark.parametrize("order", ["by subject", "shuffled", pytest.param("named", marks=pytest.mark.system)])
def test_repeated_measurements(rng, order):
    x, options = np.repeat(rng.normal(size=(100, 3)), 10, 0) + rng.normal(0, 0.1, (1000, 3)), {}
    if order == "named":
        x, options = np.c_[x, np.arange(1000) // 10], {"cv": {"groups": "x3"}}
    model, fresh = (
        densitas.fit(x if order == "by subject" else rng.permutation(x), **options),
        rng.normal(size=(5000, 3)),
    )
    assert flagged(model, fresh) < 0.03
    assert model.metrics().log_likelihood == pytest.approx(model.log_density(fresh).mean(), abs=0.3)


def test_a_markov_chain(rng):
    model = densitas.fit(lfilter([np.sqrt(1 - 0.98**2)], [1, -0.98], rng.normal(size=(2000, 2)), axis=0))
    assert len(model.modes()) == 1
    assert flagged(model, rng.normal(size=(5000, 2))) < 0.04


def test_nanoseconds_since_1970(rng):
    x = 1.7e18 + rng.integers(0, 10**4, 500)
    model = densitas.fit(x)
    assert [model.metrics().log_likelihood, model.log_density(x).mean()] == pytest.approx([-9.2] * 2, abs=0.1)


@pytest.mark.parametrize("transform", ["none", "auto"])
@pytest.mark.parametrize("params", [{}, {"covariance": "full"}, {"covariance": "diagonal", "dof": 3}, {"restarts": 3}])
def test_a_mixture_does_not_collapse_on_ties(rng, params, transform):
    model = densitas.fit(rng.normal(0, 2, 500).round(), "mixture", {"components": 8, **params}, transform=transform)
    assert model.density([-1, -0.5, 0, 0.5, 1]) == pytest.approx([0.175, 0.191, 0.197, 0.191, 0.175], rel=0.3)


@pytest.mark.parametrize("method", ["mixture", "kde"])
def test_counts_as_weights(rng, method):
    values, counts = np.unique(rng.normal(0, 4, 2900).round(), return_counts=True)
    weighted = densitas.fit(values, method, weights=counts).density(values)
    assert weighted == pytest.approx(densitas.fit(values.repeat(counts), method).density(values))
    assert weighted == pytest.approx(counts / 2900, abs=0.015)


def test_a_date_is_given_as_a_date(rng):
    days = rng.uniform(0, 10, 200)
    table = {"t": np.datetime64("2024-01-01") + (days * 86400).astype("m8[s]"), "y": days + rng.normal(0, 0.1, 200)}
    model = densitas.fit(table, "mixture", {"components": 1}, columns=["t", "y"])
    for date in (np.datetime64("2024-01-05"), "2024-01-05", pd.Timestamp("2024-01-05"), datetime.date(2024, 1, 5)):
        assert model.quantile([0.5], given={"t": date})[0] == pytest.approx(4, abs=0.1)


@pytest.mark.parametrize("bandwidth", [1.0, [0.5, 1.0, 2.0, 4.0], "scott"])
def test_counts_as_weights_under_a_given_bandwidth(rng, bandwidth):
    values, counts = np.unique(rng.poisson(30, 600), return_counts=True)
    weighted = densitas.fit(values, "kde", {"bandwidth": bandwidth}, weights=counts)
    repeated = densitas.fit(values.repeat(counts), "kde", {"bandwidth": bandwidth})
    assert weighted.density(values) == pytest.approx(repeated.density(values))
    assert weighted.outliers([30, 50]).p_value == pytest.approx(repeated.outliers([30, 50]).p_value)
