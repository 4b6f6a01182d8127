import subprocess
import tempfile
import uuid
from pathlib import Path

import pytest

from tests.system.parts import S3, Postgres, Proxy


@pytest.fixture(scope="session")
def postgres():
    with tempfile.TemporaryDirectory(prefix="densitas-postgres-") as folder:  # pytest's is closed to other users
        server = Postgres(Path(folder))
        server.start()
        yield server
        server.crash()


@pytest.fixture(scope="session")
def s3(tmp_path_factory):
    server = S3(tmp_path_factory.mktemp("s3"))
    try:
        server.start()
        yield server
    finally:
        server.stop()


@pytest.fixture
def cluster(postgres, s3):
    """The settings of a new deployment on Postgres and S3."""
    return {"database_url": postgres.new_database(), "storage_url": f"s3://models/{uuid.uuid4().hex}", **s3.settings}


@pytest.fixture
def small_disk():
    """A folder with 16 MB of room, which any user can reach."""
    with tempfile.TemporaryDirectory(prefix="densitas-disk-") as folder:
        if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=16m", "tmpfs", folder]).returncode:
            pytest.skip("needs the right to mount a tmpfs")
        yield Path(folder)
        subprocess.run(["umount", "--lazy", folder], check=True)


@pytest.fixture
def proxy(s3):
    """A way to S3 on which faults can be set."""
    with Proxy(s3.port) as running:
        yield running


@pytest.fixture
def figure(capsys):
    """Prints what a test measured, whether or not it passes."""

    def show(text):
        with capsys.disabled():
            print(f"\n  {text}")

    return show
