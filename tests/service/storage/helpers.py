"""Data folders as each format's release left them, with what they answered then. Never regenerate them."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path


def unpack_format(version, folder):
    """Make `folder` the data folder of this format, and return its recorded answers."""
    fixture = Path(__file__).with_name(f"format_{version}")
    shutil.copytree(fixture / "models", folder / "models")
    with closing(sqlite3.connect(folder / "densitas.sqlite")) as database:
        database.executescript((fixture / "database.sql").read_text(encoding="utf-8"))
    return json.loads((fixture / "answers.json").read_text())
