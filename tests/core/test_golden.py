import numpy as np
import pytest

import densitas
from tests.golden import CASES


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_fixed_parameters_give_exactly_the_estimator(case):
    params, expected, points = case["params"], case["expected"], case["points"]
    model = densitas.fit(case["data"], case["method"], params)
    score, laplacian = model.derivatives(points)
    assert score == pytest.approx(np.array(expected["gradient"]), abs=1e-8)
    assert laplacian == pytest.approx(expected["laplacian"], abs=1e-8)
    if "log_density" in expected:
        assert model.log_density(points) == pytest.approx(expected["log_density"], abs=1e-8)
    if "unnormalised_log_density" in expected:
        metrics = model.metrics()
        assert metrics.log_partition_se < 0.01
        unnormalised = model.log_density(points) + metrics.log_partition
        assert unnormalised == pytest.approx(expected["unnormalised_log_density"], abs=1e-8)
