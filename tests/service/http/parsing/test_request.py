"""Bodies that are parsed in a child, against a live server. The processes are watched through Linux's /proc."""

import gzip
import os
import signal
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from io import BytesIO
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.core.tables.helpers import xlsx
from tests.fits import QUICK
from tests.harness import Server, until
from tests.service.http.helpers import answer, csv, detail

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="memory is capped on Linux alone")

POINTS = [[5.0, -2.0], [4.0, -1.5]]
FIELDS = {"method": "kde", "params.bandwidth": "0.5"}
GZIP = {"Content-Encoding": "gzip"}
MEBIBYTE = 2**20


def parquet(columns):
    pq.write_table(pa.table(columns), file := BytesIO(), compression="zstd")
    return file.getvalue()


def arrow(columns):
    table, options = pa.table(columns), pa.ipc.IpcWriteOptions(compression="zstd")
    with pa.ipc.new_stream(file := BytesIO(), table.schema, options=options) as writer:
        writer.write_table(table)
    return file.getvalue()


def wide(**first_columns):
    """450,000 rows of 250 boolean columns, which are 358 KB as Parquet and 900 MB as floats."""
    names = ["a", "b", *(f"c{index}" for index in range(248))]
    return parquet(dict.fromkeys(names, pa.array(np.arange(450_000) < 200_000)) | first_columns)


SMALL = parquet({"a": [5.0, 4.0], "b": [-2.0, -1.5]})
FAR_CELL = xlsx(data='<row r="1"><c r="A1"><v>1</v></c></row><row r="1048576"><c r="O1048576"><v>2</v></c></row>')


def children_of(pid):
    found = []
    for listing in Path(f"/proc/{pid}/task").glob("*/children"):
        with suppress(OSError):
            found += map(int, listing.read_text().split())
    return found


def status(pid, field):
    return Path(f"/proc/{pid}/status").read_text().partition(f"{field}:")[2].split()[0]


def is_gone(pid):
    try:
        return (status(pid, "State"), status(pid, "Threads")) == ("Z", "1")  # its files are open until the last ends
    except OSError:
        return True


@pytest.fixture(scope="module")
def service(tmp_path_factory, rows):
    """A server of its own, since these tests stop and kill its processes."""
    with Server(tmp_path_factory.mktemp("parsing"), workers=1) as server:
        path = f"/models/{server.fit(rows, names=['a', 'b'], **QUICK)['id']}/density"

        def http_process():
            answer(server.http.get("/aliases"))
            return server.events("request")[-1]["pid"]

        def parsers():
            return [child for fork_server in children_of(http_process()) for child in children_of(fork_server)]

        expected = answer(server.http.post(path, json={"points": POINTS}))
        assert not children_of(http_process())  # small JSON needs none
        yield SimpleNamespace(
            server=server, post=server.http.post, path=path, expected=expected, pid=http_process, parsers=parsers
        )


@contextmanager
def stuck_request(service):
    """A connection whose Parquet query is with a child that has been stopped, and that child's process id."""
    answer(service.post(service.path, content=SMALL))
    for idle in service.parsers():
        os.kill(idle, signal.SIGKILL)
    until(lambda: all(map(is_gone, service.parsers())))
    answer(service.post(service.path, content=SMALL))
    (child,) = until(lambda: [pid for pid in service.parsers() if not is_gone(pid)])
    os.kill(child, signal.SIGSTOP)
    with socket.create_connection(("127.0.0.1", int(service.server.settings["port"])), timeout=30) as connection:
        head = f"POST {service.path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(SMALL)}\r\n\r\n"
        connection.sendall(head.encode() + SMALL)
        # This takes the server longer than it takes to hand the earlier request to the idle child.
        assert answer(service.post(service.path, content=csv(POINTS))) == service.expected
        answer(service.server.http.get("/aliases"))
        assert answer(service.post(service.path, content=SMALL)) == service.expected
        yield connection, child


@pytest.mark.parametrize(
    "request_",
    [
        {"content": SMALL},
        {"content": arrow({"b": [-2.0, -1.5], "a": [5.0, 4.0]})},
        {"content": gzip.compress(csv(POINTS))},
        {"content": gzip.compress(SMALL), "headers": GZIP},
        {"files": {"file": SMALL}},
        {"content": orjson.dumps({"points": POINTS}) + b" " * MEBIBYTE},
    ],
    ids=["parquet", "arrow", "gzip", "parquet under gzip", "parquet in a part", "large json"],
)
def test_a_child_gives_the_answer_that_this_process_would(service, request_):
    assert answer(service.post(service.path, **request_)) == service.expected
    assert service.parsers()


def test_a_child_reads_text_cells_as_this_process_does(service):
    lines = b'a,b,label\n"$5.00",-2,low\n"$4.00",-1.5,high\n'
    here, there = (
        service.post("/models", content=content, params=FIELDS).json() for content in (lines, gzip.compress(lines))
    )
    assert there["columns"] == here["columns"] and there["ignored_columns"] == here["ignored_columns"]


def test_a_child_reads_options_and_its_errors_reach_the_caller(service):
    found = answer(service.post(service.path, content=xlsx(data=[[5], [4]]), params={"given": "b:-2"}))
    assert found == answer(service.post(service.path, json={"points": [5, 4], "given": {"b": -2}}))
    assert "no column 'b'" in detail(service.post(service.path, content=parquet({"a": [1.0], "c": [1.0]})), 422)
    assert "did you mean" in detail(service.post(service.path, content=SMALL, params={"colums": "a"}), 422)
    detail(service.post(service.path, content=SMALL[:-20]), 422)


def test_a_fit_read_by_a_child_is_the_same_model(service, rows):
    content = parquet({"a": rows[:, 0], "b": rows[:, 1]})
    model = service.post("/models", files={"file": content}, data=FIELDS, headers={"Prefer": "wait=60"}).json()
    found = answer(service.post(f"/models/{model['id']}/density", json={"points": POINTS}))
    assert found["log_density"] == service.expected["log_density"]


def test_small_files_reuse_a_child_and_the_fork_server_has_no_threads(service):
    answer(service.post(service.path, content=SMALL))
    before = service.parsers()
    for _ in range(5):
        answer(service.post(service.path, content=SMALL))
    assert set(service.parsers()) <= set(before)
    assert [status(pid, "Threads") for pid in children_of(service.pid())] == ["1"]


@pytest.mark.system
def test_small_files_that_unfold_are_refused_and_the_server_does_not_grow(service):
    def four_at_once(path, **request):
        with ThreadPoolExecutor(4) as callers:
            return list(callers.map(lambda _: service.post(path, **request), range(4)))

    before = int(status(service.pid(), "VmHWM"))
    for response in four_at_once(service.path, content=FAR_CELL) + four_at_once("/models", files={"file": FAR_CELL}):
        assert "MiB of memory" in detail(response, 413)
    assert {response.status_code for response in four_at_once(service.path, content=wide())} <= {413, 422}
    many_objects = gzip.compress(b"[" + b"[0]," * 2**23 + b"[0]]", compresslevel=6)
    assert "MiB of memory" in detail(service.post(service.path, content=many_objects, headers=GZIP), 413)
    assert int(status(service.pid(), "VmHWM")) - before < 32 * 2**10
    assert answer(service.post(service.path, content=SMALL)) == service.expected


def test_a_wide_file_is_answered_if_the_models_own_columns_are_few(service):
    content = wide(a=np.full(450_000, 5.0), b=np.full(450_000, -2.0))
    response = service.post(service.path, content=content, headers={"Accept": "application/x-npy"})
    np.testing.assert_allclose(np.load(BytesIO(response.content)), np.full(450_000, service.expected["log_density"][0]))


def test_a_stuck_parser_holds_up_no_one_and_is_killed_when_its_caller_leaves(service):
    with stuck_request(service) as (_, child):
        answer(service.server.http.get("/healthz"))
        assert not is_gone(child)
    until(lambda: not Path(f"/proc/{child}").exists(), seconds=10)


@pytest.mark.parametrize(
    ("ending", "expected"),
    [(signal.SIGSEGV, b"422"), (signal.SIGABRT, b"413"), (signal.SIGKILL, b"413"), (signal.SIGPROF, b"413")],
)
def test_a_parser_that_dies_gives_a_clean_refusal(service, ending, expected):
    with stuck_request(service) as (connection, child):
        os.kill(child, ending)
        with suppress(ProcessLookupError):
            os.kill(child, signal.SIGCONT)
        assert connection.recv(12) == b"HTTP/1.1 " + expected
    assert answer(service.post(service.path, content=SMALL)) == service.expected


def test_a_fork_server_that_dies_is_replaced(service):
    answer(service.post(service.path, content=SMALL))
    doomed = [*service.parsers(), *children_of(service.pid())]
    for pid in doomed:
        os.kill(pid, signal.SIGKILL)
    until(lambda: all(map(is_gone, doomed)))
    assert answer(service.post(service.path, content=SMALL)) == service.expected


def test_no_child_outlives_its_http_process(service):
    with stuck_request(service):
        family = [*service.parsers(), *children_of(pid := service.pid())]
        os.kill(pid, signal.SIGKILL)
        until(lambda: all(map(is_gone, family)), seconds=10)
