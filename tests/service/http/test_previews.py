import gzip

import pytest

from tests.service.http.helpers import answer, detail

TABLE = "order_id,size,shop,kg\n" + "".join(f"A{i:03},{i % 3},{'ns'[i % 2]},{i * 37 % 41 / 4}\n" for i in range(40))
QUICK = {"method": "mixture", "params.components": 1}


def test_a_preview_reads_a_table_as_a_fit_does_and_stores_nothing(server):
    options = {**QUICK, "kinds": "size:category", "label": "only-previewed"}
    preview = answer(server.http.post("/previews", params=options, content=TABLE))
    assert server.http.get("/models?search=only-previewed").json()["items"] == []
    model = server.http.post("/models", params=options, content=TABLE).json()
    assert preview.pop("names") == ["order_id", "size", "shop", "kg"]
    assert preview == {name: model[name] for name in preview}
    assert [column["kind"] for column in preview["columns"]] == ["category", "category", "number"]

    like = answer(server.http.post("/previews", params={"like": model["id"]}, files={"file": TABLE}))
    assert like["columns"] == preview["columns"]


def test_a_method_for_numbers_is_previewed_without_the_categories(server):
    preview = answer(server.http.post("/previews?method=kde", content=TABLE))
    assert [column["name"] for column in preview["ignored_columns"]] == ["order_id", "shop"]


@pytest.mark.parametrize("as_gzip", [False, True], ids=["in this process", "in a child"])
def test_a_table_that_is_refused_for_one_column_has_them_all_named(server, as_gzip):
    def post(text):
        return server.http.post("/previews", content=gzip.compress(text) if as_gzip else text)

    refused = post(TABLE.encode() + b"A999,1,n,heavy\n")
    assert "'heavy'" in detail(refused, 422) and refused.json()["names"] == ["order_id", "size", "shop", "kg"]
    no_table = post(b"PAR1 cut short PAR1")
    assert detail(no_table, 422) and "names" not in no_table.json()


def test_a_preview_is_refused_what_a_fit_is(guarded):
    query_key = {"Authorization": "Bearer query-secret"}
    assert "API key" in detail(guarded.http.post("/previews", content=TABLE, headers=query_key), 403)
    assert "500" in detail(guarded.http.post("/previews", content="a\n" + "1\n2\n" * 300), 413)
    assert "colour" in detail(guarded.http.post("/previews?kinds=colour:number", content=TABLE), 422)
