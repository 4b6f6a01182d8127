"""`impute`, beside missForest. A fifth of the cells are blanked, in the training rows and the test rows alike.

Each is fitted to the training rows, blanks and all, and is judged on how it fills the test rows.
"""

import warnings

import numpy as np
import pandas as pd
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer

import densitas
from benchmarks.harness import data_folder, report, timed
from benchmarks.public import mixed_tables

BLANK_SHARE = 0.2
MOST_LEVELS = 10  # that missForest gets a column of its own for. The rarer levels of a category share one


def miss_forest(train: pd.DataFrame, test: pd.DataFrame) -> pd.DataFrame:
    """The test rows, filled by five rounds over 50 extra trees. A category is one-hot, and gets its highest level."""
    levels = {name: train[name].value_counts().index for name in train.select_dtypes(exclude="number")}
    numbers = [name for name in train if name not in levels]

    def encoded(rows: pd.DataFrame) -> np.ndarray:
        indicators = [
            np.where(rows[name].isna(), np.nan, rows[name] == level)
            for name, own in levels.items()
            for level in own[:MOST_LEVELS]
        ]
        return np.column_stack([rows[numbers], *indicators])

    trees = ExtraTreesRegressor(50, min_samples_leaf=2, max_features=0.5, n_jobs=-1, random_state=0)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        filled = IterativeImputer(trees, max_iter=5, random_state=0).fit(encoded(train)).transform(encoded(test))
    out, start = pd.DataFrame(filled[:, : len(numbers)], columns=numbers), len(numbers)
    for name, own in levels.items():
        end = start + len(own[:MOST_LEVELS])
        out[name], start = own[filled[:, start:end].argmax(axis=1)], end
    return out


def errors(truth: pd.DataFrame, blanks: pd.DataFrame, filled: pd.DataFrame) -> tuple[float, float]:
    """Over the blank cells: the numbers' mean absolute error, and the share of the levels that are right."""
    numbers, categories = truth.select_dtypes("number").columns, truth.select_dtypes(exclude="number").columns
    misses = (truth[numbers] - filled[numbers].astype(float)).abs().to_numpy()[blanks[numbers].to_numpy()]
    hits = (truth[categories].to_numpy() == filled[categories].to_numpy())[blanks[categories].to_numpy(bool)]
    return misses.mean(), hits.mean() if len(categories) else np.nan


def compare(name: str, train: pd.DataFrame, truth: pd.DataFrame) -> float:
    """Report on one table, and return the ratio of the mean absolute errors."""
    rng = np.random.default_rng(0)
    train, test = (rows.mask(rng.random(rows.shape) < BLANK_SHARE) for rows in (train, truth))
    imputed, our_seconds = timed(lambda: densitas.fit(train).impute(test))
    theirs, their_seconds = timed(lambda: miss_forest(train, test))
    seconds = f"{our_seconds:.1f} s against {their_seconds:.1f} s, with the fit"
    ours = pd.DataFrame(imputed.rows, columns=imputed.columns)
    (error, accuracy), (their_error, their_accuracy) = (errors(truth, test.isna(), rows) for rows in (ours, theirs))
    is_numeric = np.isnan(accuracy)
    report(f"{name}: error over missForest's", error / their_error, at_most=1 if is_numeric else None, detail=seconds)
    if not is_numeric:
        report(f"{name}: categories' accuracy", accuracy, detail=f"missForest {their_accuracy:.4f}")
    return error / their_error


def main() -> None:
    """Compare on the numeric tables, which have the target, and then on the mixed ones."""
    if not (data := data_folder()):
        return
    ratios = [
        compare(path.stem, *(pd.DataFrame(np.load(path)[part]).add_prefix("x") for part in ("train", "test")))
        for path in sorted((data / "splits").glob("*.npz"))
    ]
    report("error over missForest's, mean over the numeric tables", np.mean(ratios), at_most=0.92)
    for table in mixed_tables(data):
        compare(*table)


if __name__ == "__main__":
    main()
