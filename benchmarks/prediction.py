"""`predict`'s quantiles, beside five LightGBM quantile models: their pinball loss, their coverage and their speed."""

from collections.abc import Iterator
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
from scipy.stats import gmean
from sklearn.datasets import load_diabetes
from sklearn.metrics import mean_pinball_loss
from sklearn.model_selection import train_test_split

import densitas
from benchmarks.harness import best_seconds, data_folder, report
from benchmarks.public import arrays

PROBABILITIES = [0.05, 0.25, 0.5, 0.75, 0.95]
TIMED_ROWS = 10_000
MIXED_TARGETS = {"taxis": "fare", "penguins": "body_mass_g"}


def tables(data: Path) -> Iterator[tuple[str, pd.DataFrame, pd.DataFrame, str]]:
    """Each table's name, its training and test rows, and the column to predict."""
    for name, *parts in arrays(data, "regression"):
        train, test = (pd.DataFrame(part).add_prefix("x") for part in parts)
        yield name, train, test, train.columns[-1]
    for name, target in MIXED_TARGETS.items():
        train, test = (pd.read_csv(data / "mixed" / f"{name}.{part}.csv.gz") for part in ("train", "test"))
        kinds = {
            column: pd.CategoricalDtype(train[column].unique()) for column in train.select_dtypes(exclude="number")
        }
        yield name, train.astype(kinds), test.astype(kinds), target
    train, test = train_test_split(load_diabetes(as_frame=True, scaled=False).frame, test_size=0.3, random_state=0)
    yield "diabetes", train, test, "target"


def fit_boosters(train: pd.DataFrame, target: str) -> list[lightgbm.Booster]:
    """One model for each probability, stopped early on 15% of the rows."""
    fitted, held_out = (
        lightgbm.Dataset(part.drop(columns=target), part[target], free_raw_data=False)
        for part in train_test_split(train, test_size=0.15, random_state=0)
    )
    params = {"objective": "quantile", "learning_rate": 0.07, "min_data_in_leaf": 10, "verbosity": -1}
    return [
        lightgbm.train(
            params | {"alpha": alpha}, fitted, 2000, [held_out], callbacks=[lightgbm.early_stopping(50, verbose=False)]
        )
        for alpha in PROBABILITIES
    ]


def pinball_loss(truth: np.ndarray, quantiles: np.ndarray) -> float:
    """The mean over the rows and the probabilities."""
    return np.mean([mean_pinball_loss(truth, q, alpha=p) for q, p in zip(quantiles.T, PROBABILITIES, strict=True)])


def compare(name: str, train: pd.DataFrame, test: pd.DataFrame, target: str) -> tuple[float, float, float]:
    """Report on one table, and return the ratio of the losses, the ratio of the speeds, and the coverage."""
    model, boosters = densitas.fit(train), fit_boosters(train, target)

    def ours(rows: pd.DataFrame) -> np.ndarray:
        return model.predict(rows, target, PROBABILITIES).quantiles

    def theirs(rows: pd.DataFrame) -> np.ndarray:
        return np.sort(np.column_stack([booster.predict(rows) for booster in boosters]))

    truth, rows = test[target].to_numpy(), test.drop(columns=target)
    quantiles, many = ours(rows), rows.sample(TIMED_ROWS, replace=True, random_state=0)
    loss = pinball_loss(truth, quantiles) / pinball_loss(truth, theirs(rows))
    covered = np.mean((quantiles[:, 0] <= truth) & (truth <= quantiles[:, -1]))
    our_seconds, their_seconds = best_seconds(lambda: ours(many)), best_seconds(lambda: theirs(many))
    report(
        f"{name}: pinball loss over LightGBM's", loss, detail=f"90% intervals cover {covered:.1%} of {len(test)} rows"
    )
    speed = their_seconds / our_seconds
    report(f"{name}: speed over LightGBM's", speed, detail=f"{our_seconds:.3f} s against {their_seconds:.3f} s")
    return loss, speed, covered


def main() -> None:
    """Compare on every table, and report the means beside their targets."""
    if not (data := data_folder()):
        return
    losses, speeds, coverages = np.array([compare(*table) for table in tables(data)]).T
    report("pinball loss over LightGBM's, geometric mean", gmean(losses), at_most=1)
    report("speed over LightGBM's, geometric mean", gmean(speeds), at_least=2, detail=f"least {speeds.min():.2f}")
    report("coverage of the 90% intervals, mean", coverages.mean(), at_least=0.87, at_most=0.95)


if __name__ == "__main__":
    main()
