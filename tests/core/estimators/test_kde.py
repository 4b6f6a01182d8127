"""Kernel density estimates, through `fit`: their parameters, their searches, and every question of a compact kernel."""

import io

import numpy as np
import pytest
from KDEpy import NaiveKDE
from scipy import stats
from sklearn.neighbors import KernelDensity

import densitas
from densitas.selection.folds import k_folds
from tests.core.selection.helpers import training_rows

KDEPY_NAMES = {"epanechnikov": "epa", "triangular": "tri", "uniform": "box", "biweight": "biweight"}


def test_a_grid_is_cross_validated_exactly_as_given(rng):
    x, grid = rng.normal(size=(200, 2)), [0.1, 0.4, 2.0]
    folds = k_folds(training_rows(x, masses_are_states=False, transform="none"), 5)
    expected = [sum(KernelDensity(bandwidth=h).fit(f.train.x).score(f.test.x) for f in folds) / 200 for h in grid]
    model = densitas.fit(x, "kde", {"bandwidth": grid})
    table = model.metrics().cv
    assert [candidate.score for candidate in table.candidates] == pytest.approx(expected)
    assert model.summary.params == table.choice.params == {"bandwidth": 0.4}
    assert model.log_density(x) == pytest.approx(KernelDensity(bandwidth=0.4).fit(x).score_samples(x))


@pytest.mark.parametrize("kernel", ["gaussian", "biweight"])
@pytest.mark.parametrize(("rule", "factor"), [("scott", 1), ("silverman", 4 / 5)])
def test_the_bandwidth_rules(rng, rule, factor, kernel):
    x = rng.normal(size=(100, 3)) * [1, 10, 100]
    matrix = np.diag(x.var(0, ddof=1) * (factor / 100) ** (2 / 7))
    by_rule, by_matrix = (
        densitas.fit(x, "kde", params | {"kernel": kernel})
        for params in ({"bandwidth": rule}, {"bandwidth_matrix": matrix})
    )
    assert by_rule.log_density(x) == pytest.approx(by_matrix.log_density(x))


@pytest.mark.parametrize("kernel", ["gaussian", "uniform"])
def test_a_searched_grid_grows_past_its_edge(rng, kernel):
    x = rng.normal(size=400) + 1e5 * rng.integers(2, size=400)
    assert 0.1 < densitas.fit(x, "kde", {"kernel": kernel}, transform="none").summary.params["bandwidth"] < 0.8


@pytest.mark.parametrize(
    ("params", "options"),
    [
        ({}, {}),
        ({}, {"transform": "none"}),
        ({"bandwidth": "scott"}, {"transform": "auto"}),
        ({"kernel": "triangular"}, {"bounds": {"x0": [0, None]}}),
        ({"cluster_size": 4, "adaptive": True, "warp": "power"}, {}),
    ],
)
def test_reported_params_give_the_same_model(rng, params, options):
    x = rng.gamma(2, size=(80, 2)).round(1)
    model = densitas.fit(x, "kde", params, **options)
    again = densitas.fit(x, "kde", model.summary.params, **options)
    assert again.summary.params == model.summary.params
    assert again.log_density(x) == pytest.approx(model.log_density(x), abs=1e-9)


@pytest.mark.parametrize("kernel", KDEPY_NAMES)
def test_one_column_equals_kdepy(rng, kernel):
    """There are points enough that a smooth density would be read off a table."""
    x, weights, points = rng.gamma(2, size=150), rng.uniform(0.1, 1, 150), np.linspace(-2, 12, 6000)
    model = densitas.fit(x, "kde", {"kernel": kernel, "bandwidth": 0.3}, weights=weights)
    expected = NaiveKDE(KDEPY_NAMES[kernel], bw=0.3).fit(x, weights).evaluate(points)
    np.testing.assert_allclose(model.density(points), expected, rtol=1e-8, atol=1e-15)  # KDEpy adds 2e-16 to all


@pytest.mark.parametrize("params", [{}, {"bandwidth": [0.05, 0.4, 300.0]}], ids=["searched", "a grid"])
def test_a_search_survives_a_row_that_no_kernel_reaches(rng, params):
    x = np.r_[rng.normal(size=200), 1e4]
    model = densitas.fit(x, "kde", {"kernel": "epanechnikov", **params}, transform="none")
    assert 0.15 < model.summary.params["bandwidth"] < 0.7


def test_a_search_starts_from_kernels_that_reach_some_row(rng):
    x, fresh = np.split(rng.normal(size=(600, 12)) * np.geomspace(1, 1e4, 12), 2)
    model = densitas.fit(x, "kde", {"kernel": "uniform"}, transform="none")
    assert np.isfinite(model.log_density(fresh)).mean() > 0.9


@pytest.mark.parametrize(
    ("params", "options", "message"),
    [
        ({"kernel": "cosine"}, {}, "epanechnikov"),
        ({"kernel": "uniform", "shape": "full"}, {}, "diagonal"),
        ({"kernel": "uniform", "bandwidth_matrix": [[1, 0.5], [0.5, 1]]}, {}, "diagonal"),
        ({"kernel": "uniform"}, {"cv": {"criterion": "score_objective"}}, "smooth"),
    ],
)
def test_what_a_compact_kernel_cannot_do_is_explained(rng, params, options, message):
    with pytest.raises(densitas.InputError, match=message):
        densitas.fit(rng.normal(size=(20, 2)), "kde", params, **options)


@pytest.fixture(scope="module", params=[("uniform", 0.4), ("epanechnikov", 0.4), ("biweight", None)], ids=str)
def two_clusters(request):
    """Around (0, 0) and (8, 8). The searched model has a warp and a background; the others are the plain sums."""
    rng, (kernel, bandwidth) = np.random.default_rng(0), request.param
    x = rng.normal(size=(400, 2)) + 8 * rng.integers(2, size=(400, 1))
    return densitas.fit(x, "kde", {"kernel": kernel, "bandwidth": bandwidth})


def test_samples_cdf_quantiles_and_predictions_agree(two_clusters):
    model, levels, asked = two_clusters, [0.05, 0.5, 0.9], {"columns": "x1", "given": {"x0": 7.5}}
    quantiles = model.quantile(levels, **asked)
    assert quantiles == pytest.approx(8 + stats.norm.ppf(levels), abs=0.6)
    assert model.cdf(quantiles, **asked) == pytest.approx(levels, abs=1e-6)
    assert (model.sample(5000, 0, **asked) <= quantiles).mean(0) == pytest.approx(levels, abs=0.025)
    assert model.predict({"x0": [7.5]}, "x1", levels).quantiles[0] == pytest.approx(quantiles, abs=1e-3)
    gap = model.log_density([[7.5, None]], marginalize_missing=True)
    assert gap == pytest.approx(model.log_density([7.5], columns="x0"))


def test_its_heaviest_modes_are_the_clusters(two_clusters):
    found = np.array([mode.point for mode in sorted(two_clusters.modes(), key=lambda mode: -mode.mass)[:2]])
    assert np.sort(found, axis=0) == pytest.approx(np.array([[0, 0], [8, 8]]), abs=1)


def test_a_row_that_no_kernel_reaches_still_gets_answers(two_clusters):
    rows = [[0.0, 0.0], [0.0, 8.0], [100.0, None]]
    assert two_clusters.outliers(rows, rate=0.05).is_outlier.tolist() == [False, True, True]
    assert np.isfinite(two_clusters.impute(rows).rows).all()
    assert np.isfinite(two_clusters.score(rows[:1])).all()


def test_a_conditional_where_no_kernel_reaches_is_refused(rng):
    model = densitas.fit(rng.normal(size=(20, 2)), "kde", {"kernel": "triangular", "bandwidth": 0.5})
    assert model.density([[30, 0]]) == [0]
    with pytest.raises(densitas.InputError, match="given"):
        model.sample(given={"x0": 30})


def test_it_is_saved_with_its_kernel(two_clusters):
    file, points = io.BytesIO(), two_clusters.sample(20, 0)
    two_clusters.save(file)
    loaded = densitas.load(io.BytesIO(file.getvalue()))
    assert loaded.log_density(points).tolist() == two_clusters.log_density(points).tolist()
    assert loaded.holds_rows
