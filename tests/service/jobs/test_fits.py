import numpy as np
import pytest

import densitas
from densitas import FitError
from densitas.columns import read_dataset
from densitas.options import FitOptions
from densitas_service.jobs.rows import pack_rows, unpack_rows
from tests.fits import QUICK, ask, files_of, rows, start_endless, status
from tests.harness import until


def ended(server, model_id):
    return until(lambda: [event for event in server.events("fit ended") if event["model_id"] == model_id], 10)[0]


def test_a_job_gives_the_librarys_model_and_keeps_only_its_artifact(server):
    options = {"method": "kde", "weights": np.linspace(1, 3, 50).tolist(), "seed": 3}
    model = server.fit(rows(), **options)
    assert model["progress"]["fraction"] == 1
    expected = densitas.fit(rows(), **options).log_density([[0, 0]])
    assert ask(server, model["id"]).json()["log_density"] == pytest.approx(expected, abs=1e-9)
    until(lambda: [path.suffix for path in files_of(server, model["id"])] == [".joblib"], 10)


def test_a_cancel_or_a_delete_stops_a_running_fit_and_frees_its_place(server):
    cancelled = start_endless(server)
    assert server.http.post(f"/models/{cancelled}/cancel").json()["status"] == "cancelled"
    deleted = start_endless(server)
    assert server.http.delete(f"/models/{deleted}").status_code == 204
    for model_id in (cancelled, deleted):
        assert ended(server, model_id)["status"] == "stopped"
        assert files_of(server, model_id) == []
    assert status(server, cancelled) == "cancelled"
    server.fit(rows(), **QUICK)


def test_stored_rows_come_back_whole_or_not_at_all():
    dataset = read_dataset(rows(), FitOptions(weights=[1.0, 2.0] * 25))
    content = pack_rows(dataset)
    again = unpack_rows(content, dataset.description)
    assert np.array_equal(again.values, dataset.values)
    assert np.array_equal(again.weights, dataset.weights)
    for damaged in (b"", content[:-30], content[:500] + bytes([content[500] ^ 1]) + content[501:]):
        with pytest.raises(FitError, match="damaged"):
            unpack_rows(damaged, dataset.description)
