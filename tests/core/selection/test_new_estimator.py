"""An estimator that is defined in this file alone is cross-validated, stacked, saved and loaded."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pytest
from scipy import stats

import densitas
from densitas.densities.base import Derivatives
from densitas.densities.continuous import ContinuousDensity
from densitas.selection.estimator import Estimator, Method


@dataclass(frozen=True, eq=False)
class Laplaces(ContinuousDensity, kind="laplaces"):
    """Independent columns, each with a Laplace distribution."""

    centres: np.ndarray
    scales: np.ndarray

    @property
    def n_numbers(self):
        return len(self.centres)

    @property
    def cost(self):
        return 10.0 * self.n_numbers

    def log_pdf(self, x):
        return stats.laplace.logpdf(x, self.centres, self.scales).sum(axis=1)

    def log_pdf_derivatives(self, x):
        return Derivatives(self.log_pdf(x), np.sign(self.centres - x) / self.scales, np.zeros(x.shape))

    def sample(self, n, rng):
        return rng.laplace(self.centres, self.scales, (n, self.n_numbers))

    def marginal(self, keep):
        return Laplaces(self.centres[keep], self.scales[keep])

    def conditional(self, given, values):
        return self.marginal(self.others(given)), float(self.marginal(given).log_pdf(values[None])[0])

    def landmarks(self, column):
        return self.centres[column] + self.scales[column] * np.arange(-8, 9)


@pytest.fixture(scope="module", autouse=True)
def laplace():
    class LaplaceEstimator(Estimator):
        method: ClassVar[str] = "laplace"
        grid_fields: ClassVar = ("widening",)

        widening: float | list[float] = [0.5, 1.0, 2.0]  # noqa: RUF012  (pydantic copies it)

        def fit(self, rows):
            centres = np.median(rows.z, axis=0)
            return Laplaces(centres, self.widening * np.abs(rows.z - centres).mean(axis=0))

    yield
    del Method.registry["laplace"]


ROWS = np.random.default_rng(0).laplace(size=(300, 6))


def test_it_is_cross_validated():
    model = densitas.fit(ROWS, "laplace")
    assert model.summary.params["widening"] == 1.0
    assert {candidate.params["widening"] for candidate in model.metrics().cv.candidates} == {0.5, 1.0, 2.0}
    assert model.quantile([0.1, 0.9], columns="x0") == pytest.approx(stats.laplace.ppf([0.1, 0.9]), abs=0.3)


def test_it_is_stacked_saved_and_loaded(tmp_path):
    model = densitas.fit(ROWS)
    assert model.summary.params["members"][0]["method"] == "laplace"
    model.save(tmp_path / "model.joblib")
    assert np.array_equal(densitas.load(tmp_path / "model.joblib").log_density(ROWS), model.log_density(ROWS))
    again = densitas.fit(ROWS, params=model.summary.params)
    assert again.log_density(ROWS) == pytest.approx(model.log_density(ROWS))
