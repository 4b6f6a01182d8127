import numpy as np
import pytest
from densitas.fitting.study import k_folds
from densitas.fitting.training import prepare
from scipy import stats
from sklearn.neighbors import KernelDensity

import densitas
from densitas.columns import read_dataset
from densitas.options import FitOptions

THESIS_BASE = {"mean": 0, "variance": 100}


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_a_grid_is_cross_validated_exactly_as_given(rng):
    x, grid, options = rng.normal(size=(200, 2)), [0.1, 0.4, 2.0], FitOptions(transform="none")
    folds = k_folds(prepare(read_dataset(x, options), options)[0], 5)
    expected = [sum(KernelDensity(bandwidth=h).fit(f.train.x).score(f.test.x) for f in folds) / 200 for h in grid]
    model = densitas.fit(x, "kde", {"bandwidth": grid})
    table = model.metrics().cv
    assert [candidate.score for candidate in table.candidates] == pytest.approx(expected)
    assert model.summary.params == table.choice.params == {"bandwidth": 0.4}
    assert model.log_density(x) == pytest.approx(KernelDensity(bandwidth=0.4).fit(x).score_samples(x))


@pytest.mark.parametrize(("rule", "factor"), [("scott", 1), ("silverman", 4 / 5)])
def test_the_bandwidth_rules(rng, rule, factor):
    x = rng.normal(size=(100, 3)) * [1, 10, 100]
    matrix = np.diag(x.var(0, ddof=1) * (factor / 100) ** (2 / 7))
    by_rule, by_matrix = (
        densitas.fit(x, "kde", params) for params in ({"bandwidth": rule}, {"bandwidth_matrix": matrix})
    )
    assert by_rule.log_density(x) == pytest.approx(by_matrix.log_density(x))


def test_a_searched_grid_grows_past_its_edge(rng):
    x = rng.normal(size=400) + 1e5 * rng.integers(2, size=400)
    assert 0.1 < densitas.fit(x, "kde", transform="none").summary.params["bandwidth"] < 0.8


@pytest.mark.parametrize("criterion", ["log_likelihood", "score_objective"])
@pytest.mark.parametrize("method", ["sme", "ame"])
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


def test_auto_compares_every_method_and_keeps_few(rng):
    candidates = densitas.fit(rng.normal(size=(300, 2))).metrics().cv.candidates
    assert {candidate.method for candidate in candidates} == {"mixture", "kde", "sme", "ame"}
    assert sum(candidate.weight for candidate in candidates) == pytest.approx(1)
    assert sum(candidate.weight > 0 for candidate in candidates) <= 8


def test_the_reported_likelihood_is_not_optimistic(rng):
    """Against the true density on the same rows, so that their luck cancels."""
    gaps = []
    for _ in range(6):
        x, fresh = rng.normal(size=(60, 4)), rng.normal(size=(3000, 4))
        model = densitas.fit(x, "mixture")
        claimed = model.metrics().log_likelihood - stats.norm.logpdf(x).sum(1).mean()
        gaps.append(claimed - (model.log_density(fresh) - stats.norm.logpdf(fresh).sum(1)).mean())
    assert abs(np.mean(gaps)) < 0.1


def test_the_seed_fixes_the_model(rng):
    x = np.round(rng.gamma(2, size=(120, 2)), 1)
    first, again, other = (densitas.fit(x, seed=seed).log_density(x) for seed in (1, 1, 2))
    assert first.tolist() == again.tolist() != other.tolist()


def test_progress_only_rises(rng):
    seen = []
    densitas.fit(rng.normal(size=100), progress=lambda fraction, stage: seen.append(fraction))
    assert seen == sorted(seen)
    assert seen[0] == 0
    assert 0.9 < seen[-1] <= 1


def test_whole_weights_are_repeats(rng):
    x, counts, params = rng.normal(size=(20, 1)), rng.integers(1, 4, 20), {"s": 0.5, "lambda": 0.1, "base": THESIS_BASE}
    weighted, repeated = densitas.fit(x, "sme", params, weights=counts), densitas.fit(x.repeat(counts), "sme", params)
    assert weighted.log_density(x) == pytest.approx(repeated.log_density(x), abs=1e-6)


@pytest.mark.parametrize("method", ["auto", "kde", "ame"])
def test_a_table_too_large_to_search_whole(rng, method):
    x, fresh = np.split(rng.gamma(3, size=80_000), [60_000])
    model = densitas.fit(np.r_[x, 90], method)
    assert model.metrics(fresh, stats.gamma.pdf(fresh, 3)).kl < 0.002
    assert model.metrics().log_likelihood == pytest.approx(-stats.gamma.entropy(3), abs=0.05)
    answer = model.outliers(np.r_[x, 90])
    assert answer.p_value[-1] < 1e-4
    assert 0.005 < answer.is_outlier.mean() < 0.02


def test_a_fit_that_cannot_converge_says_why(rng):
    with pytest.raises(densitas.FitError, match="larger lambda"):
        densitas.fit(rng.normal(size=(100, 2)), "sme", {"s": 0.5, "lambda": 1e-30, "base": THESIS_BASE})
