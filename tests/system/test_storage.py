"""S3 servers that lack a feature, refuse, crawl or stall."""

import io
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tests.fits import QUICK, rows
from tests.harness import Server, until

pytestmark = pytest.mark.system


def stored(s3, cluster):
    return [item["path"] for item in s3.store(cluster["storage_url"]).list().collect() if "." in item["path"]]


def post_large(server):
    """A fit whose rows take 16 MB."""
    np.save(file := io.BytesIO(), rows(n=1_000_000))
    options = {"method": "mixture", "params": '{"components": 1}'}
    return server.http.post("/models", content=file.getvalue(), params=options)


def test_files_are_deleted_where_there_is_no_bulk_delete(tmp_path, cluster, s3, proxy):
    proxy.refuses = lambda method, path: method == "POST" and "?delete" in path
    with Server(tmp_path, **cluster | proxy.settings) as server:
        model_id = server.fit(rows(), **QUICK)["id"]
        until(lambda: len(stored(s3, cluster)) == 1, 10)
        assert server.http.delete(f"/models/{model_id}").status_code == 204
        assert stored(s3, cluster) == []


def test_a_delete_that_the_storage_refuses_says_so_and_is_finished_later(tmp_path, cluster, s3, proxy):
    with Server(tmp_path, **cluster | proxy.settings) as server:
        retried, left = (server.fit(rows(), **QUICK)["id"] for _ in range(2))
        until(lambda: "densitas_files_to_delete 0" in server.http.get("/metrics").text, 10)
        proxy.refuses = lambda method, path: method in ("POST", "DELETE")
        for model_id in (retried, left, retried):
            refusal = server.http.delete(f"/models/{model_id}")
            assert refusal.status_code == 503
            assert "still has its files" in refusal.json()["detail"]
        assert "densitas_files_to_delete 2" in server.http.get("/metrics").text
        proxy.refuses = lambda method, path: False
        assert server.http.delete(f"/models/{retried}").status_code in (204, 404)  # 404 if the sweep came first
        assert not any(retried in key for key in stored(s3, cluster))
        until(lambda: stored(s3, cluster) == [], 30, interval=0.5)


def test_a_stalled_s3_is_given_up_in_seconds(tmp_path, cluster, s3, figure):
    with Server(tmp_path, **cluster) as server, ThreadPoolExecutor(3) as pool:
        model_id = server.fit(rows(), **QUICK)["id"]
        server.http.timeout = 40
        s3.process.send_signal(signal.SIGSTOP)
        try:
            start = time.monotonic()
            calls = [
                pool.submit(server.http.post, "/models", json={"data": rows().tolist(), **QUICK}),
                pool.submit(post_large, server),
                pool.submit(server.http.get, f"/models/{model_id}/artifact"),
            ]
            assert [call.result().status_code for call in calls] == [503] * 3
            figure(f"refused after {time.monotonic() - start:.1f} s")
            assert "does not answer" in server.unready()
        finally:
            s3.process.send_signal(signal.SIGCONT)
        until(lambda: not server.unready(), 30)
        server.fit(rows(), **QUICK)


def test_a_slow_upload_is_not_taken_for_a_stall(tmp_path, cluster, proxy):
    with Server(tmp_path, fit_workers=0, **cluster | proxy.settings) as server:
        proxy.upload_seconds = 23
        assert post_large(server).status_code == 202
