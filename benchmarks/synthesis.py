"""Whether a boosted classifier can tell the default's samples from the table that it was fitted to."""

from functools import partial

import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedKFold, cross_val_score
from xgboost import XGBClassifier

import densitas
from benchmarks.harness import data_folder, report, timed


def detection_score(table: pd.DataFrame, drawn: pd.DataFrame) -> float:
    """2·(1 − AUC) over three folds: 1 if the two cannot be told apart."""
    cells, is_drawn = pd.get_dummies(pd.concat([table, drawn])).to_numpy(float), np.repeat([0, 1], len(table))
    folds = StratifiedKFold(3, shuffle=True, random_state=0)
    return 2 * (1 - max(cross_val_score(XGBClassifier(), cells, is_drawn, scoring="roc_auc", cv=folds).mean(), 0.5))


def draw_like(table: pd.DataFrame, model: densitas.Model) -> pd.DataFrame:
    """As many rows as the table has, with its types."""
    return pd.DataFrame(model.sample(len(table), seed=0), columns=model.columns)[table.columns].astype(table.dtypes)


def main() -> None:
    if not (data := data_folder()):
        return
    scores = []
    for path in sorted((data / "synthesis").glob("*.csv.gz")):
        name, table = path.name.partition(".")[0], pd.read_csv(path)
        table = table.astype(dict.fromkeys(table.select_dtypes(bool), str))
        model, seconds = timed(partial(densitas.fit, table))
        drawn = draw_like(table, model)
        scores.append(detection_score(table, drawn))
        report(f"{name}: detection score", scores[-1], detail=f"fitted in {seconds:.0f} s")
        # A table with few possible rows repeats its own, and so must a faithful sample.
        copies, repeats = len(drawn.merge(table.drop_duplicates())), table.duplicated(keep=False).sum()
        report(f"{name}: samples equal to a row, beside rows equal to another", copies, at_most=repeats)
    report("mean detection score", np.mean(scores), at_least=0.78)


if __name__ == "__main__":
    main()
