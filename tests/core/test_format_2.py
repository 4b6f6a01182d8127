"""Model files of format 2, with the answers that they gave when they were saved. Never regenerate them."""

import json
from pathlib import Path

import numpy as np
import pytest

import densitas

FOLDER = Path(__file__).parent / "format_2"
RECORDED = json.loads((FOLDER / "answers.json").read_text())


@pytest.mark.parametrize("name", RECORDED)
def test_a_saved_model_gives_its_recorded_answers(name):
    model, recorded = densitas.load(FOLDER / f"{name}.joblib"), RECORDED[name]
    rows = recorded["rows"]
    assert model.columns == recorded["columns"]
    assert model.metrics().log_likelihood == recorded["log_likelihood"]
    np.testing.assert_allclose(model.log_density(rows), recorded["log_density"], atol=1e-6)
    np.testing.assert_allclose(model.predict(rows, "km").quantiles, recorded["quantiles"], rtol=1e-3)
    np.testing.assert_allclose(model.outliers(rows).p_value, recorded["p_value"], rtol=1e-3)
    assert model.drift(model.sample(100, seed=0)).p_value > 0.01
