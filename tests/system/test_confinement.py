"""A server with few open files, with nowhere to keep a cache, or unable to fork once BLAS has run."""

import resource
import socket
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import httpx
import pytest

import densitas
from tests.fits import QUICK, ask, rows, start_endless
from tests.harness import Server, environment

pytestmark = pytest.mark.system


@pytest.fixture
def callers():
    """Opens connections that send some bytes and then nothing more."""
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(limits[0], 4096), limits[1]))
    with ExitStack() as stack:

        def connect(server, count, text=""):
            opened = []
            for _ in range(count):
                opened.append(
                    stack.enter_context(socket.create_connection(("127.0.0.1", int(server.settings["port"])), 10))
                )
                opened[-1].sendall(text.encode())
            return opened

        yield connect
    resource.setrlimit(resource.RLIMIT_NOFILE, limits)


def get(path, *headers):
    return "\r\n".join([f"GET {path} HTTP/1.1", "Host: localhost", *headers, "", ""])


@pytest.mark.parametrize("sent", ["", "GET /hea", get("/healthz")], ids=["silent", "half a request", "kept alive"])
def test_idle_connections_make_way_for_callers(tmp_path, callers, sent):
    with Server(tmp_path, workers=1, under=["prlimit", "--nofile=1024"]) as server:
        callers(server, 1500, sent)
        assert httpx.get(f"{server.url}/readyz", trust_env=False).status_code == 200
        model_id = server.fit(rows(), **QUICK)["id"]
        assert ask(server, model_id).status_code == 200
        assert server.http.get(f"/models/{model_id}/plot").status_code == 200


def test_too_many_requests_are_shed_and_the_probes_still_answer(tmp_path, callers):
    with Server(tmp_path, workers=1, under=["prlimit", "--nofile=256"]) as server:
        running = start_endless(server)
        [first, *_] = callers(server, 400, get(f"/models/{running}", "Prefer: wait=60"))
        with httpx.Client(base_url=server.url, trust_env=False) as newcomer:
            assert newcomer.get("/healthz").status_code == 200
            assert "too many callers" in newcomer.get("/models").json()["detail"]
        server.process.terminate()
        assert first.recv(12) == b"HTTP/1.1 200"  # a request in hand is never closed to make room


def test_a_low_soft_limit_is_raised(tmp_path, callers):
    with Server(tmp_path, workers=1, under=["prlimit", "--nofile=1024:4096"]) as server:
        [first, *_] = callers(server, 1500)
        first.sendall(get("/healthz").encode())
        assert first.recv(12) == b"HTTP/1.1 200"


def test_the_library_and_the_server_work_where_all_is_read_only(small_disk):
    # As `docker run --read-only`: only /dev/shm and the volume can be written.
    remount = f"""
        for folder in /tmp /var/tmp "$HOME" "{Path(densitas.__file__).parent}" /; do
            mount -o remount,bind,ro "$(findmnt --noheadings --first-only --output TARGET --target "$folder")"
        done
        mount -t tmpfs tmpfs /dev/shm && cd / && ! test -w /tmp && exec "$@"
    """
    read_only = ["unshare", "--mount", "sh", "-c", remount, "sh"]
    program = "import densitas; print(densitas.fit([[1], [2], [4]], 'kde', {'bandwidth': 1}).plot()[1:4].decode())"
    assert subprocess.check_output([*read_only, sys.executable, "-c", program], env=environment(), text=True) == "PNG\n"
    with Server(small_disk, under=read_only) as server:
        assert server.http.get(f"/models/{server.fit(rows(), **QUICK)['id']}/plot").status_code == 200


def test_where_forking_after_blas_is_unsafe_the_supervisor_fits_nothing(tmp_path):
    program = f"""
import os, densitas_service.server as server, densitas.fitting.pipeline as pipeline
from densitas_service.command import main
warm_up = pipeline.warm_up
pipeline.warm_up = lambda: (open("{tmp_path}/warmed", "w").write(str(os.getpid())), warm_up())
server._FORKS_AFTER_BLAS = False
import sys; del sys.argv[0]
main()
"""
    with Server(tmp_path, under=[sys.executable, "-c", program]) as server:
        assert int((tmp_path / "warmed").read_text()) != server.process.pid
        assert ask(server, server.fit(rows(), **QUICK)["id"]).status_code == 200
