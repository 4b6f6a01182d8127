"""Drift in batches of 400 rows, beside a test of each column and a boosted classifier's test.

Each public table is shuffled, and half of it is fitted. Batches come from the other half: unchanged, or with a small
change of one of four kinds in a random column.
"""

from collections.abc import Callable

import lightgbm
import numpy as np
import pandas as pd
from scipy import stats
from sklearn.model_selection import StratifiedKFold

import densitas
from benchmarks.harness import data_folder, report

TABLES = ("tables/wine_red.csv", "tables/parkinsons.csv", "mixed/taxis.train.csv.gz", "mixed/adult.train.csv.gz")
RATE, BATCH, MOST_ROWS, TRIALS = 0.01, 400, 2000, 30
SIZES = (1, 2, 3)  # from changes that every method mostly misses, to those that a suitable one mostly finds


def shift(column: pd.Series, size: int, rng: np.random.Generator) -> pd.Series:
    """Move values up by `size` × 0.15 of a deviation in rank, keeping to the column's own values."""
    ordered = np.sort(column.to_numpy())
    ranks = (column.sample(frac=1, random_state=rng).rank(method="first").sort_index() - 0.5) / len(column)
    return pd.Series(ordered[(stats.norm.cdf(stats.norm.ppf(ranks) + 0.15 * size) * len(column)).astype(int)])


def new_level(column: pd.Series, size: int, rng: np.random.Generator) -> pd.Series:
    """Give `size` × 1.5% of the rows a new level."""
    return column.mask(rng.random(len(column)) < 0.015 * size, "is_new")


def blanks(column: pd.Series, size: int, rng: np.random.Generator) -> pd.Series:
    """Blank `size` × 1.5% of the cells."""
    return column.mask(rng.random(len(column)) < 0.015 * size)


def relation(column: pd.Series, size: int, rng: np.random.Generator) -> pd.Series:
    """Shuffle `size` × 15% of the cells among themselves."""
    values, rows = column.to_numpy().copy(), np.flatnonzero(rng.random(len(column)) < 0.15 * size)
    values[rows] = values[rng.permutation(rows)]
    return pd.Series(values)


def per_column(train: pd.DataFrame, batch: pd.DataFrame) -> float:
    """Kolmogorov–Smirnov for numbers, and χ² for levels and for blanks, with Bonferroni's correction."""
    both, is_batch = pd.concat([train, batch], ignore_index=True), np.arange(len(train) + len(batch)) >= len(train)
    p_values = []
    for name, column in both.items():
        if is_number := pd.api.types.is_numeric_dtype(column):
            p_values.append(stats.ks_2samp(train[name].dropna(), batch[name].dropna(), method="asymp").pvalue)
        codes = pd.factorize(column.isna() if is_number else column, use_na_sentinel=False)[0]
        if codes.any():
            p_values.append(stats.chi2_contingency(stats.contingency.crosstab(is_batch, codes).count).pvalue)
    return min(p_values) * len(p_values)


def classifier(train: pd.DataFrame, batch: pd.DataFrame) -> float:
    """A rank test on LightGBM's cross-validated odds that a row is the batch's."""
    both, is_batch = pd.concat([train, batch], ignore_index=True), np.arange(len(train) + len(batch)) >= len(train)
    both = both.astype(dict.fromkeys(both.select_dtypes(exclude="number"), "category"))
    both.columns = [f"x{j}" for j in range(both.shape[1])]  # LightGBM refuses some names
    odds, options = np.empty(len(both)), {"objective": "binary", "num_leaves": 15, "verbose": -1, "num_threads": 1}
    for fitted, held_out in StratifiedKFold(3, shuffle=True, random_state=0).split(both, is_batch):
        booster = lightgbm.train(options, lightgbm.Dataset(both.iloc[fitted], is_batch[fitted]), 50)
        odds[held_out] = booster.predict(both.iloc[held_out], num_threads=1)
    return stats.mannwhitneyu(odds[is_batch], odds[~is_batch], alternative="greater").pvalue


def alarms(table: pd.DataFrame, trials: int, fit: Callable = densitas.fit) -> list[tuple[str, bool, bool, bool]]:
    """For each batch: the kind of change, and whether we and each peer raise the alarm."""
    rng = np.random.default_rng(0)
    table, n = table.sample(frac=1, random_state=rng), min(len(table) // 2, MOST_ROWS)
    train, fresh = table[:n], table[n:].reset_index(drop=True)
    model, found = fit(train), []
    numbers = [name for name in model.columns if pd.api.types.is_numeric_dtype(table[name])]
    levels = [name for name in model.columns if name not in numbers]
    for change, names in (
        (None, numbers),
        (shift, numbers),
        (new_level, levels),
        (blanks, numbers + levels),
        (relation, numbers + levels),
    ):
        for trial, name in enumerate(rng.choice(names, trials) if names else ()):
            changed = fresh.assign(**{name: change(fresh[name], SIZES[trial % len(SIZES)], rng)}) if change else fresh
            batch = changed.sample(BATCH, random_state=rng)
            p_values = model.drift(batch, RATE).p_value, per_column(train, batch), classifier(train, batch)
            found.append((change.__name__ if change else "unchanged", *(p <= RATE for p in p_values)))
    return found


def main() -> None:
    """Report the false alarms, and the misses for each kind of change."""
    if not (data := data_folder()):
        return
    found = [line for name in TABLES for line in alarms(pd.read_csv(data / name), TRIALS)]
    results = pd.DataFrame(found, columns=["change", "ours", "per column", "classifier"]).set_index("change")
    for change, (ours, columns, boosted) in results.groupby("change").mean().iterrows():
        limit = 3 * RATE if change == "unchanged" else None  # a hundred-odd batches cannot show a rate more closely
        peers = f"per column {columns:.2f}, classifier {boosted:.2f}"
        report(f"{change}: share of batches called drifted", ours, at_most=limit, detail=peers)
    ours, *peers = (~results.drop("unchanged")).sum()
    report("misses over the better peer's", ours / min(peers), at_most=0.5, detail=f"{ours} against {peers}")


if __name__ == "__main__":
    main()
