"""Labels, search, retraining and rollback, through HTTP and the client."""

import uuid

import pytest

import densitas
from densitas_service.client import Client
from densitas_service.errors import ConflictError
from tests.fits import QUICK
from tests.service.http.helpers import answer, csv, detail


@pytest.fixture
def word():
    """One that no other test's models have."""
    return f"w{uuid.uuid4().hex}"


def found(server, search, **options):
    return [model["id"] for model in answer(server.http.get("/models", params={"search": search, **options}))["items"]]


def test_the_label_is_the_files_name_unless_one_is_given(server, rows):
    def post(**fields):
        files = {"file": ("exports/März.csv", csv(rows))}
        return server.http.post("/models?method=kde&params.bandwidth=1", files=files, data=fields).json()

    assert (post()["label"], post(label="")["label"]) == ("März.csv", None)
    model = post(label="2024", tags="batch:007", **{"tags.version": "1.10"})
    assert (model["label"], model["tags"]) == ("2024", {"batch": "007", "version": "1.10"})
    assert "unknown option" in post(file_name="x")["detail"]


def test_an_object_of_columns_may_have_one_called_label(server, rows):
    table = {"label": rows[:, 0].tolist(), "tags": rows[:, 1].tolist()}
    model = server.http.post("/models?method=kde&params.bandwidth=1", json=table).json()
    assert [column["name"] for column in model["columns"]] == ["label", "tags"]


def test_a_patch_changes_only_what_it_names_and_search_follows(server, rows, word):
    model_id = server.submit(rows, names=[f"{word}_km", "b"], label="Straße 100%", tags={"team": "risk"}, **QUICK)
    path = f"/models/{model_id}"
    for search in (word.upper(), f"STRASSE {word}", f"{word} team=risk 0%"):
        assert found(server, search) == [model_id]
    for search in (f"{word} pricing", f"{word}%km", f"{word} stra_se"):
        assert found(server, search) == []

    model = answer(server.http.patch(path, json={"tags": {"owner": "pricing\0"}}))
    assert (model["label"], model["tags"]) == ("Straße 100%", {"owner": "pricing\0"})
    assert (found(server, f"{word} pricing"), found(server, f"{word} risk")) == ([model_id], [])
    assert answer(server.http.patch(path, json={"label": ""}))["label"] is None
    for bad in ({"tags": {"a": 1}}, {"tags": ["a"]}, {"label": "x" * 256}, {"method": "kde"}):
        assert next(iter(bad)) in detail(server.http.patch(path, json=bad), 422)
    detail(server.http.patch(f"/models/{word}", json={}), 404)


def test_like_repeats_a_fit_with_its_options_and_its_columns_kinds(server, rows, word):
    table = {"a": rows[:, 0].tolist(), "zip": ["10115", "EC1"] * 60, "note": ["x", "y", "z"] * 40}
    options = {"params": {"components": 1, "covariance": "full"}, "cv": {"folds": 2}, "kinds": {"note": "ignore"}}
    first = server.fit(table, method="mixture", weights=[1, 2] * 60, label="first", tags={"k": word}, **options)
    assert first["options"].items() >= {"method": "mixture", "params": options["params"], "weights": None}.items()

    second = server.fit({"a": table["a"][:100], "zip": [10115, 20095] * 50}, like=first["id"], params=None)
    assert [column["kind"] for column in second["columns"]] == ["number", "category"]
    assert [second[name] for name in ("options", "label", "tags")] == [first["options"], "first", {"k": word}]
    assert server.wait(server.submit(table, **first["options"]))["options"] == first["options"]
    searched = server.http.post("/models", json={"data": table, "like": first["id"], "params": {"components": None}})
    assert searched.json()["options"]["params"] == {"covariance": "full"}
    server.http.delete(searched.headers["location"])
    assert "like" in detail(server.http.post("/models", json={"data": table, "like": word}), 404)


def test_the_client_retrains_moves_an_alias_and_rolls_it_back(server, rows, kde, word, tmp_path):
    (tmp_path / "monday.csv").write_bytes(csv(rows + 1))
    with Client(server.url) as client:
        client.set_alias(word, kde.id)
        new = client.fit(tmp_path / "monday.csv", like=client.model(word), tags={"k": word}, progress=False)
        (listed,) = client.models(search=word)
        assert (listed.id, listed.label, listed.method) == (new.name, "monday.csv", "kde")
        client.set_alias(word, new)
        new.save(tmp_path / "model")
        local = densitas.load(tmp_path / "model")
        assert (local.label, local.tags, local.options.params) == ("monday.csv", {"k": word}, QUICK["params"])

        narrow = client.fit(rows, like=new, columns=["a"], progress=False)
        with pytest.raises(ConflictError, match=r"no column .b."):
            client.set_alias(word, narrow)
        client.set_alias(word, narrow, force=True)
        assert [client.rollback(word).info().id for _ in range(2)] == [new.name, kde.id]
        history = [(move.model_id, move.rollback) for move in client.alias(word).history]
        assert history == [(kde.id, True), (new.name, True), (narrow.name, False), (new.name, False), (kde.id, False)]
        with pytest.raises(ConflictError, match="no earlier model"):
            client.rollback(word)
