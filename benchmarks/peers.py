"""The densities that an expert would build from scikit-learn and LightGBM."""

import itertools
import warnings

import lightgbm
import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.mixture import GaussianMixture

SIZES = (1, 2, 4, 8, 16, 32, 64)
VALIDATION_SHARE = 0.15
MOST_BOOSTED_LEVELS = 45  # LightGBM grows a tree for each level in each round
BLENDS = np.array([weights for weights in itertools.product(range(21), repeat=3) if sum(weights) == 20]) / 20

warnings.filterwarnings("ignore", category=ConvergenceWarning)


def best_mixture(train: np.ndarray) -> GaussianMixture:
    """Sized on validation rows, and refitted to all of them. The rows are already shuffled."""
    cut = int(VALIDATION_SHARE * len(train))
    size = max(SIZES, key=lambda size: GaussianMixture(size, random_state=0).fit(train[cut:]).score(train[:cut]))
    return GaussianMixture(size, random_state=0).fit(train)


class Link:
    """One category given some columns: a blend of LightGBM, logistic regression and the marginal."""

    def __init__(self, given: pd.DataFrame, target: pd.Series) -> None:
        codes, cut = target.cat.codes.to_numpy(), int(VALIDATION_SHARE * len(given))
        self.marginal = np.bincount(codes) / len(codes)
        self.linear = LogisticRegression(max_iter=200).fit(pd.get_dummies(given[cut:]), codes[cut:])
        self.booster = None
        if len(self.marginal) <= MOST_BOOSTED_LEVELS:
            goal = {"objective": "multiclass", "num_class": len(self.marginal)}
            params = {"learning_rate": 0.07, "min_data_in_leaf": 10, "lambda_l2": 1.0, "verbose": -1}
            rows, held_out = (lightgbm.Dataset(given[part], codes[part]) for part in (slice(cut, None), slice(cut)))
            stop = lightgbm.early_stopping(20, verbose=False)
            self.booster = lightgbm.train(goal | params, rows, 1000, [held_out], callbacks=[stop])
        blends = BLENDS[BLENDS[:, 0] > 0]  # some of the marginal, so that no level is impossible
        self.weights = blends[np.log(blends @ self._each(given[:cut], codes[:cut])).sum(axis=1).argmax()]

    def _each(self, given: pd.DataFrame, codes: np.ndarray) -> np.ndarray:
        linear, rows = np.zeros((len(codes), len(self.marginal))), np.arange(len(codes))
        linear[:, self.linear.classes_] = self.linear.predict_proba(pd.get_dummies(given))
        boosted = linear if self.booster is None else self.booster.predict(given)
        return np.array([self.marginal[codes], linear[rows, codes], boosted[rows, codes]])

    def log_probability(self, given: pd.DataFrame, target: pd.Series) -> np.ndarray:
        return np.log(self.weights @ self._each(given, target.cat.codes.to_numpy()))


class Pipeline:
    """The best mixture of the numbers, times a chain of classifiers for the categories, most levels first."""

    def __init__(self, train: pd.DataFrame) -> None:
        self.numbers = list(train.select_dtypes("number"))
        categories = sorted(train.columns.difference(self.numbers), key=lambda name: -train[name].nunique())
        self.types = {name: pd.CategoricalDtype(sorted(train[name].unique())) for name in categories}
        train, self.mixture = train.astype(self.types), best_mixture(train[self.numbers].to_numpy())
        self.given = {name: self.numbers + categories[:place] for place, name in enumerate(categories)}
        self.links = {name: Link(train[given], train[name]) for name, given in self.given.items()}

    def log_density(self, rows: pd.DataFrame) -> np.ndarray:
        rows = rows.astype(self.types)
        chain = (link.log_probability(rows[self.given[name]], rows[name]) for name, link in self.links.items())
        return self.mixture.score_samples(rows[self.numbers].to_numpy()) + sum(chain)
