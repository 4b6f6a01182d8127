"""A scikit-learn estimator that stands in for `KernelDensity`. It needs the `sklearn` extra."""

from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import norm
from sklearn.base import BaseEstimator, DensityMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import _check_sample_weight, check_is_fitted, validate_data

from densitas.arrays import Floats
from densitas.errors import InputError
from densitas.fitting.pipeline import fit


class DensityEstimator(DensityMixin, BaseEstimator):  # type: ignore[misc]
    """Any densitas method, behind `KernelDensity`'s interface.

    Parameters
    ----------
    method : {"auto", "kde", "sme", "ame", "mixture"}, default="auto"
    bandwidth : float, "scott" or "silverman", default=None
        Makes the model a Gaussian KDE. A number gives the density of `KernelDensity(bandwidth=...)`. The two rules
        scale with each column's spread, which `KernelDensity`'s do not.
    kernel : "gaussian"
        The only kernel.
    params, bounds, seed
        As for `densitas.fit`. An array's columns are named x0, x1, …

    Attributes
    ----------
    model_ : densitas.Model
        The fitted model, for the questions that scikit-learn does not ask.
    """

    def __init__(
        self,
        method: str = "auto",
        *,
        bandwidth: float | str | None = None,
        kernel: str = "gaussian",
        params: dict[str, Any] | None = None,
        bounds: dict[str, tuple[float | None, float | None]] | None = None,
        seed: int = 0,
    ) -> None:
        self.method = method
        self.bandwidth = bandwidth
        self.kernel = kernel
        self.params = params
        self.bounds = bounds
        self.seed = seed

    def fit(self, X: ArrayLike, y: None = None, sample_weight: ArrayLike | None = None) -> Self:
        if self.kernel != "gaussian":
            raise InputError(f'kernel: only "gaussian" is offered, not {self.kernel!r}')
        rows = validate_data(self, X, dtype=np.float64, ensure_min_samples=2)
        if sample_weight is not None:
            sample_weight = _check_sample_weight(sample_weight, rows, dtype=np.float64, ensure_non_negative=True)
        method, params = self.method, self.params or {}
        if self.bandwidth is not None:
            method, params = "kde" if method == "auto" else method, {**params, "bandwidth": self.bandwidth}
        names = np.asarray(getattr(self, "feature_names_in_", [f"x{j}" for j in range(self.n_features_in_)]))

        # A model has no constant columns. A KDE of fixed width spreads them by that width, as KernelDensity does.
        used = rows if sample_weight is None else rows[np.asarray(sample_weight) > 0]
        self._constant = np.ptp(used, axis=0) == 0
        self._constants = used[0, self._constant]
        self._spread = float(self.bandwidth) if isinstance(self.bandwidth, Real) else 0.0
        # Named outright, so that no column is left out for looking like an index.
        columns = names[~self._constant].tolist() or None
        options: dict[str, Any] = {"weights": sample_weight, "bounds": self.bounds, "seed": self.seed}
        self.model_ = fit(rows, method, params, names=names, columns=columns, **options)
        return self

    def score_samples(self, X: ArrayLike) -> Floats:
        """The log-density at each row."""
        check_is_fitted(self)
        rows = validate_data(self, X, dtype=np.float64, reset=False)
        log_density = self.model_.log_density(rows[:, ~self._constant])
        if self._spread and self._constant.any():
            log_density += norm.logpdf(rows[:, self._constant], self._constants, self._spread).sum(axis=1)
        return log_density

    def score(self, X: ArrayLike, y: None = None) -> float:
        """The total log-likelihood of the rows."""
        return float(self.score_samples(X).sum())

    def sample(self, n_samples: int = 1, random_state: int | np.random.RandomState | None = None) -> Floats:
        """New rows, with every column of the training rows."""
        check_is_fitted(self)
        rng = check_random_state(random_state)
        samples = np.empty((n_samples, self.n_features_in_))
        samples[:, ~self._constant] = self.model_.sample(n_samples, int(rng.randint(2**31)))
        samples[:, self._constant] = rng.normal(self._constants, self._spread, (n_samples, len(self._constants)))
        return samples
