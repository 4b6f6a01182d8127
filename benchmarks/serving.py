"""Request rates, latency under load, and overload, over loopback. Needs wrk, and Linux for the memory figures.

densitas runs with its default settings, access log and metrics included, in one HTTP process. So does the peer, less
its access log.
"""

import re
import socket
import subprocess
import sys
import tempfile
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx
import numpy as np
import orjson

from benchmarks.distributions import mixed_table
from benchmarks.harness import best_seconds, report
from benchmarks.peer_app import BANDWIDTH, table
from tests.harness import Server, until

SECONDS = 5
JSON = {"Content-Type": "application/json"}
SCRIPT = """
wrk.method, wrk.headers["Content-Type"], wrk.body = "POST", "application/json", io.open("body"):read("*a")
done = function(summary, latency)
  print("result", summary.requests / summary.duration * 1e6, latency:percentile(99) / 1e3, summary.errors.status)
end
"""


@dataclass(frozen=True)
class Load:
    rate: float
    p99_ms: float
    refused: float


def query(points: int) -> bytes:
    return orjson.dumps({"points": table(points, seed=1).tolist()})


def wrk(url: str, body: bytes, connections: int) -> Load:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "body").write_bytes(body)
        Path(folder, "post.lua").write_text(SCRIPT)
        command = ["wrk", "-t1", f"-c{connections}", f"-d{SECONDS}s", "--timeout=60s", "-spost.lua", url]
        output = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True).stdout
    return Load(*map(float, output.rpartition("result")[2].split()))


def one_point(url: str, connections: int = 16, body: bytes | None = None) -> Load:
    load = wrk(url, body or query(1), connections)
    if load.refused:
        raise RuntimeError(f"{url} refused {load.refused:.0f} one-point requests")
    return load


@contextmanager
def peer() -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = ["-m", "uvicorn", "--factory", "benchmarks.peer_app:create_app", f"--port={port}", "--log-level=warning"]

    def listening() -> bool:
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen([sys.executable, *command]) as process:
        try:
            until(listening)
            yield f"http://127.0.0.1:{port}/density"
        finally:
            process.terminate()


def compare_rates(http: httpx.Client, kde: str, default: str) -> None:
    batch = query(5_000)

    def post(url: str) -> httpx.Response:
        return http.post(url, content=batch, headers=JSON).raise_for_status()

    with peer() as plain:
        np.testing.assert_allclose(post(kde).json()["density"], post(plain).json()["density"], rtol=1e-6, atol=1e-12)
        post(default)
        ours, theirs, auto = (one_point(url).rate for url in (kde, plain, default))
        our_batch, their_batch = (best_seconds(lambda url=url: post(url), repeats=10, budget=4) for url in (kde, plain))
    against = "over FastAPI + scikit-learn"
    report(f"One-point requests, {against}", ours / theirs, at_least=4, detail=f"{ours:,.0f}/s, {theirs:,.0f}/s")
    detail = f"{our_batch * 1e3:.1f} ms, {their_batch * 1e3:.0f} ms"
    report(f"5,000-point JSON batches, {against}", their_batch / our_batch, at_least=15, detail=detail)
    report("One-point requests, the default model over the KDE", auto / ours, at_least=0.5, detail=f"{auto:,.0f}/s")


def mixed_rate(server: Server, numeric: str) -> None:
    rows = mixed_table(5_000, 10)
    model = server.fit(rows.astype(object).to_dict("list"))
    body = orjson.dumps({"points": rows[:1].to_dict("records")})
    load, plain = one_point(f"{server.url}/models/{model['id']}/density", body=body), one_point(numeric)
    detail = f"{load.rate:,.0f}/s, {plain.rate:,.0f}/s"
    report("One-point requests, a mixed model over a numeric one", load.rate / plain.rate, at_least=0.5, detail=detail)


def latency_under_load(server: Server, url: str) -> None:
    idle, batch, stop = one_point(url, connections=1), query(100_000), threading.Event()
    statuses: list[int] = []

    def send_batches() -> None:
        while not stop.is_set():
            statuses.append(server.http.post(url, content=batch, headers=JSON).status_code)

    widths = np.geomspace(0.01, 1, 500).tolist()
    fit = f"/models/{server.submit(table(2_000), method='sme', params={'s': widths, 'lambda': [1e-3, 1e-2]})}"
    until(lambda: server.http.get(fit).json()["status"] == "running")
    sender = threading.Thread(target=send_batches)
    sender.start()
    try:
        busy = one_point(url, connections=1)
    finally:
        stop.set()
        sender.join()
    if server.http.get(fit).json()["status"] != "running" or set(statuses) != {200}:
        raise RuntimeError("the fit and the batches did not last the whole measurement")
    server.http.delete(fit)
    detail = f"{busy.p99_ms:.2f} ms, {idle.p99_ms:.2f} ms; {len(statuses)} batches of 100,000"
    report(
        "One-point p99 during a fit and large batches, over idle", busy.p99_ms / idle.p99_ms, at_most=10, detail=detail
    )


def overload(server: Server, url: str) -> None:
    def peak_after(connections: int) -> float:
        wrk(url, query(50_000), connections)
        kilobytes = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]
        return int(kilobytes) / 1024

    def statuses() -> Counter[int]:
        found = re.findall(r'requests_total{.*/density",status="(\d+)"} (.*)', server.http.get("/metrics").text)
        return Counter({int(status): int(float(count)) for status, count in found})

    pid, before = server.events("request")[0]["pid"], statuses()
    first, second = peak_after(200), peak_after(800)
    seen = statuses() - before
    detail = ", ".join(f"{count} × {status}" for status, count in sorted(seen.items()))
    report("Overload: requests shed with 503", seen[503], at_least=1, detail=f"{detail} (400: wrk hung up at its end)")
    report("Overload: requests still answered", seen[200], at_least=1)
    detail = f"{second:,.0f} MB, {first:,.0f} MB"
    report("Overload: peak memory with 800 callers, over 200", second / first, at_most=1.5, detail=detail)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, Server(folder, workers=1) as server:
        models = server.fit(table(5_000), method="kde", params={"bandwidth": BANDWIDTH}), server.fit(table(5_000))
        kde, default = (f"{server.url}/models/{model['id']}/density" for model in models)
        compare_rates(server.http, kde, default)
        mixed_rate(server, default)
        latency_under_load(server, kde)
        overload(server, kde)


if __name__ == "__main__":
    main()
