"""The subcommands that run the service."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import ValidationError
from typer import Option

from densitas.errors import InputError

if TYPE_CHECKING:
    from densitas_service.settings import Settings

DataDir = Annotated[Path | None, Option(metavar="DIR", help="Where the database and the models are kept.")]


def serve(
    host: Annotated[str | None, Option(help="The address to listen on. Any but loopback needs an API key.")] = None,
    port: Annotated[int | None, Option(help="The port to listen on.")] = None,
    data_dir: DataDir = None,
    workers: Annotated[int | None, Option(help="The number of HTTP processes.")] = None,
) -> None:
    """Serve the REST API and the console, with a fit worker. Flags override the DENSITAS_* variables."""
    settings = _settings(host=host, port=port, data_dir=data_dir, workers=workers)
    from densitas_service import server

    server.serve(settings)


def worker(data_dir: DataDir = None) -> None:
    """Run a fit worker alone, for a cluster."""
    settings = _settings(data_dir=data_dir)
    from densitas_service import server

    server.work(settings)


def _settings(**flags: Any) -> "Settings":
    from densitas_service.settings import Settings

    try:
        return Settings(**{name: value for name, value in flags.items() if value is not None})
    except ValidationError as error:
        raise InputError.from_validation(error) from None
