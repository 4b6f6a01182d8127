import numpy as np
import pytest

from tests.golden import CASES
from tests.service.http.helpers import answer


@pytest.mark.parametrize("case", CASES, ids=[case["name"] for case in CASES])
def test_answers_match_cases_worked_out_at_fifty_digits(server, case):
    params, expected, points = case["params"], case["expected"], {"points": case["points"]}
    path = f"/models/{server.fit(case['data'], method=case['method'], params=params)['id']}"
    log_density = np.array(answer(server.http.post(f"{path}/density", json=points))["log_density"])
    score = answer(server.http.post(f"{path}/score", json=points))

    np.testing.assert_allclose(score["score"], expected["gradient"], rtol=1e-8, atol=1e-8)
    np.testing.assert_allclose(score["laplacian"], expected["laplacian"], rtol=1e-8, atol=1e-8)
    if case["method"] == "kde":
        np.testing.assert_allclose(log_density, expected["log_density"], rtol=0, atol=1e-8)
        return
    log_partition = answer(server.http.get(f"{path}/metrics"))["log_partition"]
    np.testing.assert_allclose(log_density + log_partition, expected["unnormalised_log_density"], rtol=0, atol=1e-8)
    if "log_partition" in expected:
        assert log_partition == pytest.approx(expected["log_partition"], abs=1e-6)
        np.testing.assert_allclose(log_density, expected["log_density"], rtol=0, atol=1e-6)
