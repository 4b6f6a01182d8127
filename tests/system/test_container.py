"""The Dockerfile, built and run with buildah over a Debian made by debootstrap. Needs root, and no container engine."""

import json
import os
import shutil
import signal
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import pytest

from tests.fits import QUICK, quick_log_density, rows
from tests.harness import until
from tests.system.parts import free_ports, program

pytestmark = pytest.mark.system

PROJECT = Path(__file__).parents[2]
CERTIFICATES = Path("/etc/ssl/certs/ca-certificates.crt")


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout.strip()


@pytest.fixture(scope="module")
def buildah(tmp_path_factory):
    """The command, over a store of its own that holds the image `densitas`."""
    if os.geteuid():
        pytest.skip("debootstrap needs root")
    folder = tmp_path_factory.mktemp("container")
    command = [program("buildah"), "--storage-driver=vfs", f"--root={folder}/store", f"--runroot={folder}/run"]
    root = folder / "debian"
    run(program("debootstrap"), "--variant=minbase", "bookworm", root)
    # The build trusts what this machine trusts, in case packages come through a mirror.
    shutil.copy(CERTIFICATES, root / "etc/build-certificates.crt")
    (root / "etc/pip.conf").write_text("[global]\ncert = /etc/build-certificates.crt\n")
    base = run(*command, "from", "scratch")
    run(*command, "add", base, root, "/")
    run(*command, "commit", "--rm", base, "base")
    options = ["--isolation=chroot", "--pull-never", "--format=docker", "--build-arg=BASE=localhost/base"]
    run(*command, "build", *options, "--tag=densitas", PROJECT)
    yield command
    shutil.rmtree(folder)


@contextmanager
def running(buildah, volume, log, *flags):
    """A new container on `volume`, started by its own command. Yields a client, and the way to run more in it."""
    config = json.loads(run(*buildah, "inspect", "--type=image", "densitas"))["Docker"]["config"]
    container, [port] = run(*buildah, "from", "--pull-never", "densitas"), free_ports(1)
    run(*buildah, "config", "--volume=/data-", container)  # or buildah mounts a volume of its own over ours
    inside = [
        *buildah,
        "run",
        "--isolation=chroot",
        f"--volume={volume}:/data",
        f"--env=DENSITAS_PORT={port}",
        *flags,
        container,
    ]

    def healthy():
        check = [*inside, *config["Healthcheck"]["Test"][1:]]
        return subprocess.run(check, capture_output=True).returncode == 0

    assert list(config["Volumes"]) == ["/data"]
    assert not healthy()
    with log.open("w") as file:
        process = subprocess.Popen([*inside, *config["Cmd"]], stdin=subprocess.DEVNULL, stdout=file, stderr=file)
    try:
        until(lambda: "serving on" in log.read_text() or process.poll() is not None, 300)
        assert healthy(), log.read_text()
        with httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=90, trust_env=False) as client:
            yield client, inside
    finally:
        # chroot isolation shares this machine's process ids, so the log's first line has the supervisor's.
        with suppress(ProcessLookupError):
            os.kill(json.loads(log.read_text().partition("\n")[0])["pid"], signal.SIGTERM)
        assert process.wait(30) == 0
        run(*buildah, "rm", container)


def test_the_image_makes_a_key_fits_as_a_plain_user_and_keeps_its_models(buildah, tmp_path):
    volume, log = tmp_path / "volume", tmp_path / "log"
    volume.mkdir()
    os.chown(volume, 10001, 10001)  # as an engine does for a new named volume
    with running(buildah, volume, log) as (client, inside):
        assert client.get("/models").status_code == 401
        key = (volume / "api-key").read_text().strip()
        assert "/data/api-key" in log.read_text()
        client.headers["Authorization"] = f"Bearer {key}"
        fitted = client.post("/models", json={"data": rows().tolist(), **QUICK}, headers={"Prefer": "wait=60"})
        assert fitted.status_code == 201, fitted.text
        model = fitted.headers["Location"]
        for path in ("/", "/docs", f"{model}/plot"):
            assert client.get(path).status_code == 200
        assert {path.stat().st_uid for path in volume.rglob("*")} == {10001}
        assert run(*inside, "find", "/var/cache/densitas/numba", "-type", "f", "-newer", "/data/densitas.lock") == ""
        assert key not in log.read_text()

    with running(buildah, volume, log) as (client, _):
        client.headers["Authorization"] = f"Bearer {key}"
        answer = client.post(f"{model}/density", json={"points": [[0, 0]]})
        assert answer.json()["log_density"] == pytest.approx([quick_log_density(rows())])


def test_the_image_runs_as_any_user_on_the_code_that_it_was_built_with(buildah, tmp_path):
    volume, log = tmp_path / "volume", tmp_path / "log"
    volume.mkdir()
    volume.chmod(0o770)  # as an engine copies from the image
    flags = ["--user=54321:0", "--env=DENSITAS_API_KEY=k"]
    with running(buildah, volume, log, *flags) as (client, inside):
        client.headers.update({"Authorization": "Bearer k", "Prefer": "wait=60"})
        model = client.post("/models", json={"data": rows().tolist(), **QUICK}).headers["Location"]
        assert client.get(f"{model}/plot").status_code == 200
        script = "from densitas.fitting.pipeline import warm_up; from numba.core import event\n"
        script += "with event.install_recorder('numba:compile') as compiled: warm_up()\nprint(len(compiled.buffer))"
        assert run(*inside, "python", "-c", script) == "0"
