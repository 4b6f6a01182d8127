import numpy as np


def detail(response, status):
    """The detail of a problem, which must have this status."""
    assert response.status_code == status, response.text
    is_inference = response.url.path.startswith("/v2")
    assert response.headers["content-type"] == ("application/json" if is_inference else "application/problem+json")
    problem = response.json()
    assert problem["status"] == status
    assert problem["request_id"] == response.headers["x-request-id"]
    return problem["detail"]


def answer(response):
    assert response.status_code == 200, response.text
    return response.json()


def csv(rows, header="a,b"):
    return "\n".join([header, *(",".join(map(repr, row)) for row in np.asarray(rows).tolist())]).encode()
