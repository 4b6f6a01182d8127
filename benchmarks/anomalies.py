"""Outlier detection on ADBench sets, beside the mean distance to five neighbours and scikit-learn's detectors.

Each set has normal `train` rows, `test` rows, and a `label` that is 1 for an anomaly.
"""

import numpy as np
from sklearn.ensemble import IsolationForest
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import LocalOutlierFactor, NearestNeighbors
from sklearn.preprocessing import StandardScaler

import densitas
from benchmarks.harness import data_folder, report

RATE = 0.01
LEAD = 0.015  # the target: by so much, the mean AUC beats the neighbours'
BLANK_SHARE, BLANKED_ROWS = 0.2, 500


def peer_scores(train: np.ndarray, test: np.ndarray) -> dict[str, np.ndarray]:
    """Each peer's score of the test rows, in standardised columns."""
    scaler = StandardScaler().fit(train)
    train, test = scaler.transform(train), scaler.transform(test)
    return {
        "neighbours": NearestNeighbors(n_neighbors=5).fit(train).kneighbors(test)[0].mean(axis=1),
        "isolation forest": -IsolationForest(random_state=0).fit(train).score_samples(test),
        "LOF": -LocalOutlierFactor(novelty=True).fit(train).score_samples(test),
    }


def main() -> None:
    """Report each set's AUC, their mean, and the false alarms among the normal test rows."""
    if not (data := data_folder()):
        return
    aucs, alarms, rng = [], [], np.random.default_rng(0)
    for path in sorted((data / "anomaly").glob("*.npz")):
        train, test, labels = (np.load(path)[part].astype(float) for part in ("train", "test", "label"))
        peers = {name: roc_auc_score(labels, scores) for name, scores in peer_scores(train, test).items()}
        model = densitas.fit(train)
        answer, normal = model.outliers(test, RATE), test[labels == 0][:BLANKED_ROWS]
        blanked = model.outliers(np.where(rng.random(normal.shape) < BLANK_SHARE, np.nan, normal), RATE)
        aucs.append([roc_auc_score(labels, answer.outlier_score), *peers.values()])
        alarms.append([answer.is_outlier[labels == 0].mean(), blanked.is_outlier.mean()])
        report(f"{path.stem}: AUC", aucs[-1][0], detail=", ".join(f"{name} {auc:.3f}" for name, auc in peers.items()))
    (ours, neighbours, *_), (complete, with_blanks) = np.mean(aucs, axis=0), np.mean(alarms, axis=0)
    report("mean AUC", ours, at_least=neighbours + LEAD, detail=f"neighbours {neighbours:.3f}")
    report(f"false alarms at a rate of {RATE}", complete, at_most=1.5 * RATE)
    report("the same, with a fifth of the cells blank", with_blanks, at_most=1.5 * RATE)


if __name__ == "__main__":
    main()
