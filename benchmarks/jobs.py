"""What the service adds to a small fit, from POST to ready, beside the same fit in the library."""

import statistics
import tempfile
import time

import numpy as np

import densitas
from benchmarks.harness import report
from tests.harness import Server

CASES = {
    "kde, fixed bandwidth": {"method": "kde", "params": {"bandwidth": 0.3}},
    "kde, searched": {"method": "kde"},
    "sme, fixed": {"method": "sme", "params": {"s": 0.5, "lambda": 0.01}},
    "the default": {},
}


def main() -> None:
    rng = np.random.default_rng(0)
    rows = (rng.normal(size=(272, 2)) + 4 * rng.integers(2, size=(272, 1))).tolist()
    with tempfile.TemporaryDirectory() as folder, Server(folder) as server:
        for name, options in CASES.items():
            library, service = [], []
            for _ in range(15):
                time.sleep(rng.uniform(0.1, 0.15))  # out of step with the queue's polling
                start = time.perf_counter()
                densitas.fit(rows, **options)
                middle = time.perf_counter()
                response = server.http.post("/models", json={"data": rows, **options}, headers={"Prefer": "wait=60"})
                service.append(time.perf_counter() - middle)
                library.append(middle - start)
                assert response.status_code == 201, response.text
            local, remote = 1e3 * statistics.median(library), 1e3 * statistics.median(service)
            detail = f"medians: {remote:.0f} ms against {local:.0f} ms"
            report(f"POST to ready, ms over the library: 272 × 2, {name}", remote - local, at_most=150, detail=detail)


if __name__ == "__main__":
    main()
