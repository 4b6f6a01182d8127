"""SME and AME, through `fit`: their bases, their searches, and their failures."""

import numpy as np
import pytest
from scipy import stats

import densitas

THESIS_BASE = {"mean": 0, "variance": 100}


@pytest.mark.parametrize(
    ("method", "criterion"),
    [
        ("ame", "log_likelihood"),
        pytest.param("ame", "score_objective", marks=pytest.mark.system),
        pytest.param("sme", "log_likelihood", marks=pytest.mark.system),
        pytest.param("sme", "score_objective", marks=pytest.mark.system),
    ],
)
def test_a_search_over_the_thesis_base_finds_a_normal(rng, method, criterion):
    model = densitas.fit(rng.normal(size=(200, 3)), method, {"base": THESIS_BASE}, cv={"criterion": criterion})
    fresh, metrics = rng.normal(size=(2000, 3)), model.metrics()
    figures = model.metrics(fresh, stats.norm.pdf(fresh).prod(1))
    assert figures.correlation > 0.95
    assert figures.score_objective == pytest.approx(-1.5, abs=0.25)
    assert metrics.log_partition_se < 0.01
    assert metrics.cv.criterion == criterion
    scores = [candidate.score for candidate in metrics.cv.candidates if candidate.note is None]
    assert metrics.cv.choice.score == (max if criterion == "log_likelihood" else min)(scores)


@pytest.mark.parametrize("method", ["sme", "ame"])
def test_the_gaussian_base_is_the_one_fitted_to_the_rows(rng, method):
    """So large a λ leaves the base as it is. Rounded rows must not widen it."""
    x, weights = (rng.normal(size=(60, 2)) @ [[3, 1], [0, 2]] + 4000).round(), rng.uniform(1, 2, 60)
    model = densitas.fit(x, method, {"base": "gaussian", "s": 1.0, "lambda": 1e12}, weights=weights)
    base = stats.multivariate_normal(np.average(x, 0, weights), np.cov(x.T, aweights=weights, ddof=0))
    assert model.log_density(x) == pytest.approx(base.logpdf(x), abs=1e-8)
    assert model.summary.params["base"] == "gaussian"


@pytest.mark.parametrize("method", ["sme", "ame"])
def test_a_tilt_of_the_gaussian_base_earns_its_own_gain(rng, method):
    x, fresh = np.split(4000 + 100 * (rng.normal(size=2300) + 4 * rng.integers(2, size=2300)), [300])
    model = densitas.fit(x, method, {"base": "gaussian"})
    assert model.log_density(fresh).mean() > stats.norm.logpdf(fresh, x.mean(), x.std()).mean() + 0.1
    choice = model.metrics().cv.choice
    assert choice.base_log_likelihood == pytest.approx(stats.norm.logpdf(x, x.mean(), x.std()).mean(), abs=0.02)
    assert choice.log_likelihood > choice.base_log_likelihood + 0.1


def test_the_gaussian_base_survives_rows_on_a_plane(rng):
    x = rng.normal(size=(40, 1)) * [1, 2]
    model = densitas.fit(x, "ame", {"base": "gaussian", "s": 0.5, "lambda": 1e6})
    assert np.isfinite(model.log_density(x)).all()


@pytest.mark.parametrize(
    ("method", "params"),
    [("sme", {}), ("ame", {"base": "gaussian"}), ("ame", {"s": 0.5, "lambda": 0.1}), ("sme", {"base": THESIS_BASE})],
)
def test_reported_params_give_the_same_model(rng, method, params):
    x = rng.gamma(2, size=80).round(1)
    model = densitas.fit(x, method, params)
    again = densitas.fit(x, method, model.summary.params)
    assert again.log_density(x) == pytest.approx(model.log_density(x), abs=1e-9)


def test_whole_weights_are_repeats(rng):
    x, counts, params = rng.normal(size=(20, 1)), rng.integers(1, 4, 20), {"s": 0.5, "lambda": 0.1, "base": THESIS_BASE}
    weighted, repeated = densitas.fit(x, "sme", params, weights=counts), densitas.fit(x.repeat(counts), "sme", params)
    assert weighted.log_density(x) == pytest.approx(repeated.log_density(x), abs=1e-6)


def test_a_fit_that_cannot_converge_says_why(rng):
    with pytest.raises(densitas.FitError, match="larger lambda"):
        densitas.fit(rng.normal(size=(100, 2)), "sme", {"s": 0.5, "lambda": 1e-30, "base": THESIS_BASE})


MISSED = {
    "every row": lambda rng: rng.normal(4000, 800, 100),
    "a quarter of the rows": lambda rng: np.r_[rng.normal(size=75), rng.normal(4000, 800, 25)],
    "one column of five": lambda rng: np.c_[rng.normal(size=(100, 4)), rng.normal(90, 3, 100)],
}


@pytest.mark.parametrize(
    ("missed", "method", "params"),
    [("every row", "sme", {}), *((missed, "ame", {"s": 0.1, "lambda": 0.1}) for missed in MISSED)],
)
def test_a_fit_whose_base_misses_the_rows_fails_and_says_so(rng, missed, method, params):
    with pytest.raises(densitas.FitError, match="the base misses the rows"):
        densitas.fit(MISSED[missed](rng), method, {"base": THESIS_BASE, **params})


def test_a_few_stray_rows_are_not_a_miss(rng):
    x = np.r_[stats.cauchy(0, 2).rvs(100, rng), 1e4]
    assert densitas.fit(x, "ame", {"base": THESIS_BASE, "s": 0.1, "lambda": 0.01}).density([0]) > 0.05


def test_a_spike_that_the_search_cannot_weigh_earns_nothing(rng):
    """Held-out rows lie beside their twins, on peaks too narrow for any sample of the base to land on."""
    x = rng.normal(size=(100, 6))
    x, params = np.r_[x, x[:3] + 0.02], {"s": 100.0, "lambda": np.geomspace(1e-6, 1e6, 30)}
    table = densitas.fit(x, "ame", params, cv={"folds": 3}).metrics().cv
    assert all(candidate.score is None or candidate.score < table.choice.score + 0.1 for candidate in table.candidates)
