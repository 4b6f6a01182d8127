"""The subcommands that copy a service's models, aliases and unfinished fits."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument

from densitas.errors import ModelFileError
from densitas_service.command.serving import DataDir

if TYPE_CHECKING:
    from densitas_service.server.copying import Copied


def backup(folder: Annotated[Path, Argument(help="A new or empty folder")], data_dir: DataDir = None) -> None:
    """Copy the service that the DENSITAS_* variables name to a folder. It may keep running."""
    from densitas_service.server import backups
    from densitas_service.settings import Settings

    _report(backups.back_up(Settings.read(data_dir=data_dir), folder), f"Backed up to {folder}")


def restore(folder: Annotated[Path, Argument(help="A folder that `backup` made")], data_dir: DataDir = None) -> None:
    """Copy a backup to a new data folder, or to the empty database and the storage that the variables name."""
    from densitas_service.server import backups
    from densitas_service.settings import Settings

    _report(backups.restore(Settings.read(data_dir=data_dir), folder), f"Restored from {folder}")


def _report(copied: "Copied", done: str) -> None:
    print(f"{done}: {copied.models:,} model{'' if copied.models == 1 else 's'}")
    if copied.broken:
        raise ModelFileError(
            f"the original's files are missing or damaged for {', '.join(copied.broken)}; the rest of the copy is whole"
        )
