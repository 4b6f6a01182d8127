import re

import httpx
import pytest

from densitas_service.http.openapi import specification
from tests.service.http.helpers import answer, detail

OPEN = {"/healthz", "/readyz", "/v2/health/live", "/v2/health/ready"}
QUERY = {"Authorization": "Bearer query-secret"}


@pytest.fixture(scope="module")
def stranger(guarded):
    with httpx.Client(base_url=guarded.url, trust_env=False) as client:
        yield client


def test_every_route_but_the_probes_needs_a_key(stranger, guarded_kde):
    for path, operations in specification()["paths"].items():
        for method in operations:
            response = stranger.request(method, path.format(id=guarded_kde, name="alias"))
            if path in OPEN:
                answer(response)
            else:
                assert "Bearer" in detail(response, 401)
                assert response.headers["www-authenticate"] == "Bearer"


@pytest.mark.parametrize(
    "sent", [b"Bearer", b"Bearer full-secre", b"Basic full-secret", b"full-secret", b"Bearer \xff"]
)
def test_a_wrong_key_is_refused(stranger, sent):
    detail(stranger.get("/models", headers={"Authorization": sent}), 401)


def test_the_console_and_the_docs_load_with_no_key_and_nothing_from_elsewhere(stranger):
    for page in ("/", "/docs"):
        links = re.findall(r"""(?:src=|href=|url: )["']([^"'#]+)""", stranger.get(page).raise_for_status().text)
        assert len(links) >= 2
        for link in links:
            assert "//" not in link
            stranger.get(link).raise_for_status()
    assert "default-src 'self'" in stranger.get("/").headers["content-security-policy"]
    detail(stranger.get("/console/%2e%2e/settings.py"), 404)


def test_the_query_key_can_ask_but_cannot_change_anything_or_get_at_rows(guarded, guarded_kde, rows):
    path = f"/models/{guarded_kde}"
    answer(guarded.http.put("/aliases/kept", json={"model_id": guarded_kde}))
    answer(guarded.http.post("/models/kept/density", json={"points": [5, -2]}, headers=QUERY))
    for method, route, body in [
        ("POST", "/models", {"data": rows.tolist()}),
        ("DELETE", path, None),
        ("POST", f"{path}/cancel", None),
        ("PUT", "/aliases/kept", {"model_id": guarded_kde}),
        ("DELETE", "/aliases/kept", None),
        ("GET", f"{path}/artifact", None),
        ("PATCH", path, {"label": "mine"}),
        ("POST", "/aliases/kept/rollback", None),
    ]:
        assert "query-only" in detail(guarded.http.request(method, route, json=body, headers=QUERY), 403)


def test_the_query_key_samples_a_model_that_holds_no_rows(guarded, rows):
    model_id = guarded.fit(rows, method="mixture", params={"components": 1})["id"]
    assert len(answer(guarded.http.post(f"/models/{model_id}/sample", json={"n": 3}, headers=QUERY))["samples"]) == 3


def test_the_query_keys_plot_leaves_out_the_rows(server, guarded, guarded_kde, kde):
    plot = guarded.http.get(f"/models/{guarded_kde}/plot?columns=a", headers=QUERY).content
    assert plot == kde.local.plot(columns=["a"], show_rows=False)
    assert plot != guarded.http.get(f"/models/{guarded_kde}/plot?columns=a").content


@pytest.mark.parametrize(
    ("host", "origin", "foreign"),
    [
        ("localhost:8000", None, None),
        ("[::1]:8000", "http://[::1]:8000", None),
        ("127.0.0.1:8000", "http://localhost:8000", None),
        ("example.test", None, "Host"),
        ("127.0.0.1.example.test:8000", "http://127.0.0.1.example.test:8000", "Host"),
        ("[::1", None, "Host"),
        ("localhost:8000", "https://example.test", "Origin"),
        ("localhost:8000", "http://localhost:3000", "Origin"),
        ("localhost:8000", "null", "Origin"),
    ],
)
def test_with_no_key_a_foreign_host_or_origin_is_refused(server, host, origin, foreign):
    response = server.http.get("/aliases", headers={"Host": host} | ({"Origin": origin} if origin else {}))
    if foreign:
        assert foreign in detail(response, 403)
    else:
        answer(response)


def test_with_a_key_any_host_is_served(guarded):
    answer(guarded.http.get("/aliases", headers={"Host": "example.test", "Authorization": "bearer full-secret"}))
