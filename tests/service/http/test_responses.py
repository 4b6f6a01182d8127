import json

import numpy as np
import pytest

from densitas_service.http.responses import json_chunks


@pytest.mark.parametrize("length", [0, 1, 4_096, 4_097, 20_000])
def test_json_written_in_slices_is_the_json_of_the_whole(length):
    table = np.random.default_rng(0).normal(size=(length, 3))
    answer = {"id": 'a"b', "strided": table[:, 1], "table": table, "lists": [[]] * length, "more": [{"x": table.T}]}
    chunks = list(json_chunks(answer))
    assert json.loads(b"".join(chunks)) == json.loads(json.dumps(answer, default=np.ndarray.tolist))
    assert max(map(len, chunks)) < 500_000


def test_nan_and_the_infinities_are_null():
    assert b"".join(json_chunks({"x": np.array([np.nan, np.inf, -np.inf, 1])})) == b'{"x":[null,null,null,1.0]}'
