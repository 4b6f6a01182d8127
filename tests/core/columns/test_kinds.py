"""What each column of a whole table is modelled as."""

import numpy as np
import pandas as pd
import pytest

from densitas import InputError
from densitas.columns import Description
from densitas.columns.levels import MOST_LEVELS
from tests.core.tables.helpers import ask, ignored, kinds_of, levels_of, read, rows_of, warnings_of, whole

AMOUNTS = np.random.default_rng(0).lognormal(size=1000)


def times(hours, step="h"):
    return pd.date_range("2024-01-01", periods=hours, freq=step)


def test_words_flags_and_blanks_are_all_kept():
    dataset = whole("k,x,f\nb,1.5,TRUE\na,,false\n B,2.5,\n,,\n,3.5,False\nB,,NA\nA,0.5,false\n")
    assert rows_of(dataset) == [
        ["B", 1.5, "TRUE"],
        ["A", None, "false"],
        ["B", 2.5, None],
        [None, 3.5, "false"],
        ["B", None, None],
        ["A", 0.5, "false"],
    ]
    k, x, f = dataset.description.columns
    assert (k.levels, k.mean, k.missing, f.levels) == (["B", "A"], None, 1 / 6, ["false", "TRUE"])
    assert (x.mean, x.min, x.max, x.missing) == (2, 0.5, 3.5, 2 / 6)
    assert (dataset.description.number_names, dataset.description.category_names) == (["x"], ["k", "f"])
    assert Description.model_validate_json(dataset.description.model_dump_json()) == dataset.description


def test_spacing_and_a_full_stop_make_no_new_level():
    cells = ["New York", "New York", "new\u00a0york.", "NEW  YORK ", "St. Louis", "St. Louis"]
    assert levels_of(whole({"k": cells}), "k") == ["New York", "St. Louis"]


def test_none_and_na_among_words_are_levels():
    cells = ["None", "None", "None", "NA", "NA", "mild", "", "NaN"]
    text = "k,n\n" + "".join(f"{cell},{row}.5\n" for row, cell in enumerate(cells))
    for data in (text, {"k": [*cells[:6], None, np.nan], "n": AMOUNTS[:8]}):
        assert [row[0] for row in rows_of(whole(data))] == [*cells[:6], None, None]


def test_the_order_of_levels_ignores_row_order_and_letter_case():
    cells = ["b", "b", "C", "C", "a", "a", "d", "d", "d"]
    for variant in (cells, cells[::-1], [cell.swapcase() for cell in cells]):
        assert [level.lower() for level in levels_of(whole({"k": variant}), "k")] == ["d", "a", "b", "c"]


def test_whole_weights_count_as_repeated_rows():
    dataset = whole({"k": ["a", "b", "c", "d"], "n": [2, 5, 0, 3]}, weights="n")
    assert (levels_of(dataset, "k"), dataset.weights.tolist()) == (["b", "d", "a"], [2, 5, 3])


def test_numbers_made_a_category_are_spelt_plainly():
    dataset = whole("zip,n\n02134,3.0\n02134,3\n90210,2.50\nNA,3\n", kinds={"ZIP": "category", "n": "category"})
    assert (levels_of(dataset, "zip"), levels_of(dataset, "n")) == (["02134", "90210"], ["3", "2.5"])
    for query in ([[2134, 3]], [["02134", 3.0]], np.array([[2134.0, 3]]), "zip,n\n02134,3\n", [2134, "3"]):
        assert ask(dataset, query).values.tolist() == [[0, 0]]


def test_a_frames_own_categories_are_categories():
    frame = pd.DataFrame({"grade": pd.Categorical([3, 1, 3, None]), "x": AMOUNTS[:4]})
    assert [row[0] for row in rows_of(whole(frame))] == ["3", "1", "3", None]
    assert kinds_of(read(frame)) == {"grade": "number", "x": "number"}


def test_bands_cut_by_pandas_are_levels():
    frame = pd.DataFrame({"band": pd.cut([1, 2, 7, np.nan], [0, 5, 10]), "x": AMOUNTS[:4]})
    assert [row[0] for row in rows_of(whole(frame))] == [*map(str, list(frame["band"])[:3]), None]


def test_dates_made_a_category_match_in_any_spelling():
    dataset = whole("day,x\n31.01.2024,1\n31.01.2024,2\n,3\n01.02.2024,4\n", kinds={"day": "category"})
    assert [row[0] for row in rows_of(dataset)] == ["2024-01-31", "2024-01-31", None, "2024-02-01"]
    for days in (["Feb 1, 2024"], pd.to_datetime(["2024-02-01"])):
        assert ask(dataset, {"day": days, "x": [1]}).values.tolist() == [[1, 1]]


def test_kinds_overrides_each_guess():
    table = {"order_id": range(1000), "note": ["a", "b"] * 500, "flag": [True, False] * 500, "x": AMOUNTS}
    dataset = whole(table, kinds={"order_id": "number", "note": "ignore", "flag": "number"})
    assert kinds_of(dataset) == {"order_id": "number", "flag": "boolean", "x": "number"}
    assert list(ignored(read(table, kinds={"order_id": "category"}))) == ["order_id", "note", "flag"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kinds": {"z": "number"}}, "kinds: the data has no column 'z'"),
        ({"kinds": {"k": "number"}}, "'a' is not a number"),
        ({"kinds": {"k": "ignore"}, "columns": ["k"]}, "left out by `kinds`"),
        ({"groups": "k", "columns": ["k"]}, "left out by `cv.groups`"),
        ({"groups": "z"}, "cv.groups: the data has no column 'z'"),
        ({"kinds": {"x": "category"}}, "too many for a category"),
    ],
)
def test_options_that_cannot_hold_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        whole({"k": ["a", "b"] * MOST_LEVELS, "x": np.arange(2 * MOST_LEVELS) / 2}, **options)


def test_many_levels_are_a_category_but_nearly_unique_words_are_not():
    rng = np.random.default_rng(0)
    table = {"zone": [f"z{n}x" for n in rng.zipf(1.3, 1000)], "name": [f"n{n}x" for n in rng.integers(3000, size=1000)]}
    dataset = whole(table)
    assert len(levels_of(dataset, "zone")) > 200
    assert "free text" in ignored(dataset)["name"]
    assert whole(table, columns=["name"]).description.category_names == ["name"]


def test_a_mostly_empty_column_is_kept_if_it_has_enough_values():
    table = {"x": AMOUNTS, "some": np.r_[AMOUNTS[:50], [np.nan] * 950], "few": np.r_[AMOUNTS[:5], [np.nan] * 995]}
    dataset = whole(table)
    assert (dataset.values.shape, list(ignored(dataset))) == ((1000, 2), ["few"])


def test_a_constant_word_is_left_out_and_checked_in_queries():
    dataset = whole({"site": ["North", "north", None], "x": [1.5, 2, 3]})
    assert ignored(dataset) == {"site": "constant: always 'North'"}
    points = ask(dataset, [{"Site": site, "x": 1} for site in ("NORTH", "south", None)])
    assert points.off_constant["site"].tolist() == [False, True, False]


@pytest.mark.parametrize("name", ["order_id", "OrderID", "Customer No.", "id", "index", "ref"])
@pytest.mark.parametrize("whole_table", [False, True])
def test_a_running_number_that_is_an_id_is_left_out(name, whole_table):
    dataset = read({name: np.arange(10001, 11001), "amount": AMOUNTS}, whole_table=whole_table)
    assert (list(ignored(dataset)), dataset.groups) == ([name], None)
    assert ask(dataset, [[11001, 2.5]]).values.tolist() == [[2.5]]


def test_a_running_number_with_gaps_is_an_id_but_a_sorted_measure_is_not():
    rng = np.random.default_rng(0)
    assert list(ignored(whole({"txn": 70_000 + rng.integers(1, 5, 1000).cumsum(), "x": AMOUNTS}))) == ["txn"]
    for measure in (np.sort(rng.choice(10**6, 1000, replace=False)), np.arange(0, 5000, 5)):
        assert not ignored(whole({"m": measure, "x": AMOUNTS}))


STEPS = np.arange(1000)


@pytest.mark.parametrize(
    "other",
    [
        np.log(AMOUNTS) + STEPS / 1000,
        np.log(AMOUNTS) + np.sin(STEPS * 2 * np.pi / 12),
        np.log(AMOUNTS) * (1 + STEPS / 300),
        np.where(STEPS < 800, AMOUNTS, np.nan),
        np.where(STEPS < 500, "early", "late"),
    ],
    ids=["trend", "season", "spread", "blanks", "category"],
)
def test_a_running_number_that_tells_of_another_column_is_kept(other):
    assert whole({"step": STEPS, "other": other}).description.names == ["step", "other"]


def test_a_running_number_that_tells_nothing_is_nearly_always_left_out():
    rng = np.random.default_rng(0)
    kept = [
        "x0" in whole(np.c_[STEPS[:rows], rng.normal(size=rows), rng.poisson(0.1, rows)]).description.names
        for rows in rng.integers(30, 1000, 200)
    ]
    assert sum(kept) <= 1


def test_years_ranks_lone_columns_and_measures_are_not_ids():
    assert not ignored(whole({"t": np.arange(1900, 2020), "x": AMOUNTS[:120]}))
    assert not ignored(whole(np.c_[np.random.default_rng(0).permutation(1000), AMOUNTS]))
    assert not ignored(whole({"id": STEPS}))
    assert not ignored(whole({"ID": AMOUNTS, "paid": STEPS * 7 % 1009, "number": STEPS % 3}))


@pytest.mark.parametrize("spell", [int, "P{}".format, lambda number: 2**60 + number], ids=["number", "code", "long"])
@pytest.mark.parametrize("name", ["patient_id", "subject", "user id"])
def test_an_id_that_repeats_gives_the_groups(name, spell):
    table = {name: [spell(row // 10) for row in range(1000)], "x": AMOUNTS}
    for dataset in (whole(table), read(table), whole(table, columns=["x"]), whole(pd.DataFrame(table).to_csv())):
        assert (dataset.description.names, dataset.groups.tolist()) == (["x"], (STEPS // 10).tolist())
        assert repr(name) in warnings_of(dataset)
    assert whole(table, kinds={name: "ignore"}).groups is None


def test_an_id_with_few_values_and_many_rows_each_is_a_category():
    table = {"store_id": STEPS % 8 + 101, "subject": ["art", "maths", "music", "law", "latin"] * 200, "x": AMOUNTS}
    dataset = whole(table)
    assert (dataset.description.category_names, dataset.groups) == (["store_id", "subject"], None)
    assert read(table).description.names == ["store_id", "x"]


def test_named_groups_are_not_modelled_and_each_blank_is_its_own():
    dataset = whole({"g": ["b", None, "a", "b", None, "a"], "x": [1.5, 2, 3, 4, 5, None]}, groups="G")
    assert (ignored(dataset), dataset.groups.tolist()) == ({"g": "the rows' groups"}, [0, 1, 2, 0, 3])


def test_a_timestamp_gives_its_hour_and_weekday_as_written():
    local = times(600)
    expected = [[str(moment.hour), moment.day_name()] for moment in local]
    zoned = local.tz_localize("Asia/Tokyo")
    for cells in (local, zoned, list(zoned), local.strftime("%d.%m.%Y %I:%M %p"), zoned.astype(str)):
        dataset = whole(pd.DataFrame({"t": cells}))
        assert (dataset.description.names, rows_of(dataset), ignored(dataset)) == (
            ["t.hour", "t.weekday"],
            expected,
            {},
        )
    assert levels_of(dataset, "t.hour") == [str(hour) for hour in range(24)]
    assert levels_of(dataset, "t.weekday")[:2] == ["Monday", "Tuesday"]


def test_only_cycles_that_the_rows_cover_are_modelled():
    def names(cells, **options):
        return whole({"t": cells, "x": AMOUNTS[: len(cells)]}, **options).description.names

    assert names(times(100)) == ["t.hour", "x"]
    assert names(times(100, "15min")) == names(times(100, "D")) == ["x"]
    assert names(times(100), columns=["T.Weekday"]) == ["t.weekday"]
    assert names(times(600), kinds={"t.hour": "ignore"}) == ["t.weekday", "x"]
    assert kinds_of(whole({"t": times(600)}, columns=["t"])) == {"t": "time"}


def test_a_timestamp_that_cannot_be_read_costs_only_its_column():
    dataset = whole({"t": times(200).strftime("%d/%m/%Y %H:%M").tolist(), "x": AMOUNTS[:200]})
    assert dataset.description.names == ["x"]
    assert "`date_order`" in warnings_of(dataset)


def test_a_description_from_the_first_release_still_opens():
    column = {"name": "a", "mean": 1.0, "min": 0.0, "max": 2.0, "kind": "number", "unit": None}
    stored = {"rows": 3, "columns": [column], "source": {"names": ["a", "c"], "constants": {"c": 7.0}}}
    description = Description.model_validate(stored)
    assert (description.number_names, description.columns[0].missing) == (["a"], 0)


def test_true_and_false_beside_1_and_0_are_two_levels():
    dataset = whole({"paid": ["TRUE", "0", "1", "false", "true"]})
    assert (rows_of(dataset), dataset.description.warnings) == ([["true"], ["false"]] * 2 + [["true"]], [])


@pytest.mark.parametrize("name", ["phone", "Phone Number", "ISBN", "customer_ssn"])
def test_a_serial_number_is_an_id(name):
    rng = np.random.default_rng(0)
    assert list(ignored(whole({name: rng.integers(10**9, 10**10, 50), "x": rng.normal(size=50)}))) == [name]
