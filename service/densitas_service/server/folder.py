"""The data folder: its lock, and the key that is kept there."""

import fcntl
import logging
import secrets
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import IO

from pydantic import SecretStr

from densitas_service.errors import StartupError
from densitas_service.settings import Settings, is_loopback

log = logging.getLogger("densitas.server")

_LOCK_PATIENCE_SECONDS = 2.0  # a killed server's processes take a moment to follow it


def lock_database(path: Path) -> IO[str]:
    """Claim a SQLite database, until this process and its children have all closed the returned file."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    file = path.with_suffix(".lock").open("w")
    deadline = time.monotonic() + _LOCK_PATIENCE_SECONDS
    while time.monotonic() < deadline:
        with suppress(BlockingIOError):
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return file
        time.sleep(0.05)
    file.close()
    raise StartupError(f"another densitas is using {path.parent}; stop it, or give this one its own --data-dir")


def key_file(settings: Settings) -> Path:
    """Where a generated key is kept."""
    return settings.data_dir.resolve() / "api-key"


def with_key(settings: Settings) -> Settings:
    """Supply a key where one is needed and none is set: off loopback, or beside a query-only key."""
    if settings.api_key or (is_loopback(settings.host) and not settings.query_key):
        return settings
    path = key_file(settings)
    if not (path.exists() and path.read_text().strip()):
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile("w", dir=path.parent, delete=False) as file:  # readable by its owner alone
            file.write(secrets.token_urlsafe(32) + "\n")
        Path(file.name).replace(path)
    log.warning(f"DENSITAS_API_KEY is not set, so requests need the key in {path} (Authorization: Bearer KEY)")
    return settings.model_copy(update={"api_key": SecretStr(path.read_text().strip())})
