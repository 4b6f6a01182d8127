import numpy as np
import pytest
from scipy.signal import lfilter

from densitas.schema.learning import NumberEvidence
from densitas.selection.subjects import find_subjects
from tests.core.selection.helpers import training_rows


def together(groups, subjects):
    """The share of the pairs of one subject's rows that are in one group."""
    pairs = np.equal.outer(subjects, subjects) & ~np.eye(len(subjects), dtype=bool)
    return np.equal.outer(groups, groups)[pairs].mean()


def chain(rng, n, rho):
    return lfilter([np.sqrt(1 - rho**2)], [1, -rho], rng.normal(size=n))


@pytest.mark.parametrize("is_shuffled", [False, True])
@pytest.mark.parametrize(
    ("repeats", "d", "noise"), [(10, 3, 0.1), (2, 2, 1e-7), (2, 5, 0.1), (3, 20, 0.3), (20, 8, 0.2)]
)
def test_repeated_measurements_share_a_group(rng, repeats, d, noise, is_shuffled):
    subjects = np.arange(600) // repeats
    subjects = rng.permutation(subjects) if is_shuffled else subjects
    groups = training_rows(rng.normal(size=(600, d))[subjects] + rng.normal(0, noise, (600, d))).groups
    assert together(groups, subjects) > 0.8
    assert len(np.unique(groups)) >= 15


def test_near_duplicates_of_only_some_rows_are_found(rng):
    subjects = rng.permutation(np.r_[np.arange(400), rng.integers(0, 400, 80)])
    groups = training_rows(rng.lognormal(size=(400, 3))[subjects] + rng.normal(0, 1e-4, (480, 3))).groups
    assert together(groups, subjects) > 0.95


@pytest.mark.parametrize("kind", ["numbers", "levels", "rejections", "blanks"])
def test_a_chain_is_cut_into_blocks(rng, kind):
    x = chain(rng, 1000, 0.95)
    columns = {
        "numbers": x,
        "levels": np.array(list("abcd"))[np.digitize(x, [-0.7, 0, 0.7])],
        "rejections": np.repeat(x, rng.integers(1, 4, 1000))[:1000],
        "blanks": np.where(rng.random(1000) < 0.3, np.nan, x),
    }
    groups = training_rows({"x": columns[kind], "noise": rng.normal(size=1000)}).groups
    assert (np.diff(groups) >= 0).all()
    assert len(np.unique(groups)) == 20


def test_independent_rows_have_no_groups(rng):
    for n, d in [(40, 1), (60, 2), (100, 8), (300, 1), (300, 3), (2000, 2)]:
        x = rng.standard_t(3, (n, d))
        for table in (x, x.round(1), x[np.argsort(x[:, 0])], 1.7e18 + 3000 * x, np.where(x < 0, 0, x)):
            assert training_rows(table).groups is None


@pytest.mark.parametrize("n_levels", [3, 10, 60])
@pytest.mark.parametrize("noise", [1, 1e-3])
def test_a_table_sorted_by_a_category_keeps_its_levels_in_every_fold(rng, n_levels, noise):
    codes = np.sort(rng.integers(n_levels, size=600))
    x = rng.normal(0, 5, (n_levels, 2))[codes] + rng.normal(0, noise, (600, 2))
    table = {"store": [f"s{code}" for code in codes], "a": x[:, 0], "b": x[:, 1]}
    assert training_rows(table, kinds={"store": "category"}).groups is None


def test_each_level_of_a_panel_is_cut_into_blocks_of_its_own(rng):
    sites = np.repeat(list("abcdefgh"), 100)
    groups = training_rows({"site": sites, "level": chain(rng, 800, 0.95)}).groups
    assert [len(set(groups[sites == site])) for site in "abcdefgh"] == [5] * 8


def test_a_table_of_counts_is_no_time_series(rng):
    cells, counts = np.unique(rng.normal(0, 3, (5000, 2)).round(), axis=0, return_counts=True)
    for order in (np.arange(len(cells)), rng.permutation(len(cells))):
        assert training_rows(cells[order], weights=counts[order]).groups is None


def test_given_groups_are_the_only_ones_and_survive_a_subsample(rng):
    subjects = rng.integers(30, size=300)
    rows = training_rows({"x": chain(rng, 300, 0.99), "who": subjects}, cv={"groups": "who"}).subsample(100)
    assert (np.equal.outer(rows.groups, rows.groups) == np.equal.outer(*[subjects[rows.index]] * 2)).all()


def test_a_subjects_own_values_are_not_taken_for_common_ones(rng):
    who = np.repeat(np.arange(20), 15)
    towns = np.array(["York"] * 15 + list("ABCDE"))
    table = {
        "height": rng.normal(170, 9, 20).round(2)[who],
        "town": towns[who],
        "pulse": rng.normal(size=300),
        "who": who,
    }
    rows = training_rows(table, cv={"groups": "who"})
    height, town, _ = rows.source.schema.columns
    assert len(height.cells) == len(rows.source.heaps[0]) == 0
    assert town.unseen == pytest.approx(0.25, abs=0.01)
    assert ((rows.fresh_values[:, 1] == town.n_states) == (who >= 15)).all()


def test_a_few_valued_numbers_lone_value_is_unseen_when_it_is_held_out(rng):
    grades = np.r_[rng.integers(0, 3, 200), 3, 7]
    rows = training_rows({"grade": grades, "pulse": rng.normal(size=202)}, all_states=[0])
    schema = rows.source.schema
    states = schema.encode(rows.fresh_values)[0][:, schema.places[0, 1]]
    assert (np.isnan(states) == (grades > 2)).all()
    assert np.abs(rows.fresh_values[:, 0] - grades).max() == 1


def visits(rng, counts, blank=0.0):
    """Each subject's rows, shuffled. Only the pressure changes from one to the next."""
    who, k = rng.permutation(np.repeat(np.arange(len(counts)), counts)), len(counts)
    table = {
        "sex": rng.choice(["f", "m"], k)[who],
        "age": rng.integers(20, 80, k)[who],
        "height": np.where(rng.random(len(who)) < blank, np.nan, rng.normal(170, 9, k).round(1)[who]),
        "pressure": rng.normal(120, 12, k)[who] + rng.normal(0, 8, len(who)),
    }
    return table, who


@pytest.mark.parametrize(
    ("k", "least", "most", "blank"), [(80, 8, 8, 0), (200, 3, 3, 0), (90, 6, 10, 0), (80, 8, 8, 0.05)]
)
def test_subjects_are_found_by_the_cells_that_they_repeat(rng, k, least, most, blank):
    table, who = visits(rng, rng.integers(least, most + 1, k), blank)
    groups = training_rows(table).groups
    assert together(groups, who) > 0.85
    assert len(np.unique(groups)) > k / 2


def test_stations_that_rows_are_drawn_from_and_designed_grids_are_not_subjects(rng):
    for mean in (2, 4, 8, 20):
        table = visits(rng, rng.poisson(mean, 150))[0]
        values = np.column_stack([table[name] for name in ("age", "height", "pressure")])
        assert (
            find_subjects(values, dict(enumerate(NumberEvidence(x, (-np.inf, np.inf), None) for x in values.T))) is None
        )
    dose, hour = rng.permutation(np.mgrid[:40, :6].reshape(2, -1).T.repeat(3, axis=0)).T
    assert training_rows({"dose": dose, "hour": hour, "response": rng.normal(dose, 5)}).groups is None
