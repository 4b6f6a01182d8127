import numpy as np
import pytest
from scipy import stats

import densitas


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


@pytest.mark.parametrize("method", ["auto", pytest.param("kde", marks=pytest.mark.system), "ame"])
def test_a_table_too_large_to_search_whole(rng, method):
    x, fresh = np.split(rng.gamma(3, size=80_000), [60_000])
    model = densitas.fit(np.r_[x, 90], method)
    assert model.metrics(fresh, stats.gamma.pdf(fresh, 3)).kl < 0.002
    assert model.metrics().log_likelihood == pytest.approx(-stats.gamma.entropy(3), abs=0.05)
    answer = model.outliers(np.r_[x, 90])
    assert answer.p_value[-1] < 1e-4
    assert 0.005 < answer.is_outlier.mean() < 0.02


@pytest.mark.system
def test_a_large_tables_subsample_does_not_learn_its_twins(rng):
    x = np.repeat(rng.normal(size=(2400, 4)), 10, axis=0) + rng.normal(0, 0.01, (24_000, 4))
    model = densitas.fit(rng.permutation(x), "mixture")
    fresh = model.log_density(rng.normal(size=(20_000, 4))).mean()
    assert fresh == pytest.approx(-2 * np.log(2 * np.pi * np.e), abs=0.05)
    assert model.metrics().log_likelihood == pytest.approx(fresh, abs=0.25)  # of 200 subjects
