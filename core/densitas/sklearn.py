"""A scikit-learn estimator that stands in for `KernelDensity`. It needs the `sklearn` extra."""

import datetime
from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import stats
from sklearn.base import BaseEstimator, DensityMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import _check_sample_weight, check_is_fitted, validate_data

from densitas.arrays import Floats
from densitas.errors import InputError
from densitas.estimators import method_of
from densitas.fitting.pipeline import fit

# Each kernel at a `KernelDensity` bandwidth of 1, which is the Gaussian's standard deviation and the others' radius.
_KERNELS = {
    "gaussian": stats.norm(),
    "epanechnikov": stats.beta(2, 2, loc=-1, scale=2),
    "triangular": stats.triang(0.5, loc=-1, scale=2),
    "uniform": stats.uniform(loc=-1, scale=2),
    "biweight": stats.beta(3, 3, loc=-1, scale=2),
}
_SKLEARN_NAMES = {"tophat": "uniform", "linear": "triangular"}
_NOT_NUMBERS = (str, datetime.date, datetime.timedelta, np.datetime64, np.timedelta64)


class DensityEstimator(DensityMixin, BaseEstimator):  # type: ignore[misc]
    """Any densitas method, behind `KernelDensity`'s interface.

    With the methods "auto" and "mixture", X may hold categories and missing cells. Of a table of numbers, every
    feature is modelled. Any other is read as `densitas.fit` reads it, which leaves out ids and free text; and with
    another method, the categories too.

    Parameters
    ----------
    method : {"auto", "kde", "sme", "ame", "mixture"}, default="auto"
    bandwidth : float, "scott" or "silverman", default=None
        Makes the model a KDE. A number means what it does to `KernelDensity`: the Gaussian's standard deviation, and
        any other kernel's radius. The two rules scale with each column's spread, which `KernelDensity`'s do not.
    kernel : {"gaussian", "epanechnikov", "tophat" or "uniform", "linear" or "triangular", "biweight"}
        Any but the default, "gaussian", makes the model a KDE. It is a product over the columns, so in more than one
        it reaches over a box, where `KernelDensity`'s reaches over a ball.
    params, kinds, bounds, periods, seed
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
        kinds: dict[str, str] | None = None,
        bounds: dict[str, tuple[float | None, float | None]] | None = None,
        periods: dict[str, tuple[float, float]] | None = None,
        seed: int = 0,
    ) -> None:
        self.method = method
        self.bandwidth = bandwidth
        self.kernel = kernel
        self.params = params
        self.kinds = kinds
        self.bounds = bounds
        self.periods = periods
        self.seed = seed

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.categorical = self._takes_whole_tables()
        return tags

    def fit(self, X: ArrayLike, y: None = None, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the density of the rows X, each of which counts `sample_weight` times. `y` is ignored."""
        method, params = self._method_and_params()
        self._is_numeric = not (self.kinds or _has_more_than_numbers(X))
        rows = self._validated(X, reset=True, ensure_min_samples=2)
        if sample_weight is not None:
            sample_weight = _check_sample_weight(sample_weight, rows, dtype=np.float64, ensure_non_negative=True)
        names = np.asarray(self._names())
        options: dict[str, Any] = {name: getattr(self, name) for name in ("kinds", "bounds", "periods", "seed")}
        if self._is_numeric:
            # A model has no constant columns. A KDE of fixed width spreads them by that width, as KernelDensity does.
            used = rows if sample_weight is None else rows[np.asarray(sample_weight) > 0]
            least = np.fmin.reduce(used)
            self._constant = ~(least < np.fmax.reduce(used))
            self._constants = least[self._constant]
            self._spread = float(self.bandwidth) if isinstance(self.bandwidth, Real) else 0.0
            # Named outright, so that no column is left out for looking like an index.
            options["columns"] = names[~self._constant].tolist() or None
        self.model_ = fit(rows, method, params, names=names, weights=sample_weight, **options)
        return self

    def score_samples(self, X: ArrayLike) -> Floats:
        """The log-density at each row. For a row with missing cells, it is that of the cells that it has."""
        check_is_fitted(self)
        rows = self._validated(X, reset=False)
        if not self._is_numeric:
            return self.model_.log_density(rows, marginalize_missing=True)
        log_density = self.model_.log_density(rows[:, ~self._constant], marginalize_missing=True)
        if self._spread and self._constant.any():
            offsets = (rows[:, self._constant] - self._constants) / self._spread
            log_density += (_KERNELS[self._kernel_name()].logpdf(offsets) - np.log(self._spread)).sum(axis=1)
        return log_density

    def score(self, X: ArrayLike, y: None = None) -> float:
        """The total log-likelihood of the rows."""
        return float(self.score_samples(X).sum())

    def sample(self, n_samples: int = 1, random_state: int | np.random.RandomState | None = None) -> NDArray[Any]:
        """New rows, with every column of the training rows.

        If those were not all numbers it is an array of objects, with None in a column that is not modelled as it is.
        """
        check_is_fitted(self)
        rng = check_random_state(random_state)
        drawn = self.model_.sample(n_samples, int(rng.randint(2**31)))
        samples = np.empty((n_samples, self.n_features_in_), np.float64 if self._is_numeric else object)
        if self._is_numeric:
            offsets = _KERNELS[self._kernel_name()].rvs((n_samples, len(self._constants)), rng)
            samples[:, ~self._constant], samples[:, self._constant] = drawn, self._constants + self._spread * offsets
            return samples
        source = self.model_.description.source
        cells = source.constants | dict(zip(self.model_.columns, drawn.T, strict=True))
        for j, name in enumerate(source.names):
            samples[:, j] = cells.get(name)
        return samples

    def _kernel_name(self) -> str:
        name = _SKLEARN_NAMES.get(self.kernel, self.kernel)
        if name not in _KERNELS:
            raise InputError(f"kernel: must be one of {', '.join([*_KERNELS, *_SKLEARN_NAMES])}, not {self.kernel!r}")
        return name

    def _method(self) -> str:
        has_kernels = self.bandwidth is not None or self.kernel != "gaussian"
        return "kde" if self.method == "auto" and has_kernels else self.method

    def _method_and_params(self) -> tuple[str, dict[str, Any]]:
        params, kernel = dict(self.params or {}), self._kernel_name()
        if kernel != "gaussian":
            params["kernel"] = kernel
        if self.bandwidth is not None:
            is_number = isinstance(self.bandwidth, Real)
            params["bandwidth"] = self.bandwidth * _KERNELS[kernel].std() if is_number else self.bandwidth
        return self._method(), params

    def _takes_whole_tables(self) -> bool:
        return method_of(self._method(), self.params or {}).models_whole_table

    def _validated(self, X: Any, reset: bool, **checks: Any) -> Any:
        """X as an array of floats, if the training rows were numbers; and otherwise as a table for densitas to read."""
        if self._is_numeric:
            finite = "allow-nan" if self._takes_whole_tables() else True
            return validate_data(self, X, dtype=np.float64, ensure_all_finite=finite, reset=reset, **checks)
        rows = X if hasattr(X, "shape") else np.array(X, dtype=object)  # a first row of words is then not a header
        rows = validate_data(self, rows, skip_check_array=True, reset=reset)
        # As in scikit-learn, a frame's columns go by their places unless their labels are strings.
        return rows.set_axis(self._names(), axis=1) if hasattr(rows, "set_axis") else rows

    def _names(self) -> list[str]:
        return list(getattr(self, "feature_names_in_", [f"x{j}" for j in range(self.n_features_in_)]))


def _has_more_than_numbers(X: Any) -> bool:
    """Whether a table has words, dates, durations, or a column of pandas' type `category`."""
    if hasattr(X, "columns") and "category" in map(str, getattr(X, "dtypes", ())):
        return True
    cells = np.asarray(X)
    if cells.ndim != 2 or cells.dtype.kind in "biufc":
        return False
    return any(isinstance(cell, _NOT_NUMBERS) for cell in cells.flat)
