"""Outlier detection on ADBench sets, beside scikit-learn's detectors. Each set's last column is 1 for an anomaly."""

import numpy as np
from sklearn.ensemble import IsolationForest
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import LocalOutlierFactor, NearestNeighbors
from sklearn.preprocessing import StandardScaler

import densitas
from benchmarks.harness import data_folder, report


def split(table: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Shuffle, keep 10,000 rows at most, fit on the first half of the normal rows, and score all the others."""
    table = table[np.random.default_rng(0).permutation(len(table))][:10_000]
    normal = np.flatnonzero(table[:, -1] == 0)
    fitted = normal[: len(normal) // 2]
    rest = np.delete(table, fitted, axis=0)
    return table[fitted, :-1], rest[:, :-1], rest[:, -1]


def peer_scores(train: np.ndarray, test: np.ndarray) -> dict[str, np.ndarray]:
    scaler = StandardScaler().fit(train)
    train, test = scaler.transform(train), scaler.transform(test)
    return {
        "isolation forest": -IsolationForest(random_state=0).fit(train).score_samples(test),
        "5th neighbour": NearestNeighbors(n_neighbors=5).fit(train).kneighbors(test)[0][:, -1],
        "LOF": -LocalOutlierFactor(novelty=True).fit(train).score_samples(test),
    }


def main() -> None:
    if not (data := data_folder()):
        return
    results = []
    for path in sorted((data / "anomaly").glob("*.csv")):
        train, test, labels = split(np.loadtxt(path, delimiter=",", skiprows=1))
        peers = {name: roc_auc_score(labels, scores) for name, scores in peer_scores(train, test).items()}
        ours = roc_auc_score(labels, densitas.fit(train).outliers(test).outlier_score)
        report(f"{path.stem}: AUC", ours, detail=", ".join(f"{name} {auc:.3f}" for name, auc in peers.items()))
        results.append([ours, *peers.values()])
    ours, *peers = np.mean(results, axis=0)
    report("mean AUC", ours, at_least=round(max(peers), 3))
    report("error (1 − AUC) over the best peer's", (1 - ours) / (1 - max(peers)), at_most=0.5)


if __name__ == "__main__":
    main()
