"""The CPU time of a server that has nothing to do. Linux only."""

import tempfile
import time
from pathlib import Path

from benchmarks.harness import report
from tests.fits import QUICK, ask, rows
from tests.harness import Server

SECONDS = 30


def cpu_seconds(server: Server) -> float:
    """The time that all of the server's threads have spent on a core."""
    threads = (path for pid in server.pids() for path in Path(f"/proc/{pid}/task").glob("*/schedstat"))
    return sum(int(path.read_text().split()[0]) for path in threads) / 1e9


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, Server(folder) as server:
        ask(server, server.fit(rows(), **QUICK)["id"])
        time.sleep(SECONDS / 2)  # until the fit's own tidying is over
        before = cpu_seconds(server)
        time.sleep(SECONDS)
        report("An idle server, % of a core", 100 * (cpu_seconds(server) - before) / SECONDS, at_most=1)


if __name__ == "__main__":
    main()
