"""The subcommands that run the service."""

from pathlib import Path
from typing import Annotated

from typer import Option

DataDir = Annotated[Path | None, Option(metavar="DIR", help="Where the database and the models are kept")]


def serve(
    host: Annotated[str | None, Option(help="The address to listen on. Any but loopback needs an API key")] = None,
    port: Annotated[int | None, Option(help="The port to listen on")] = None,
    data_dir: DataDir = None,
    workers: Annotated[int | None, Option(help="The number of HTTP processes")] = None,
) -> None:
    """Serve the REST API and the console, with a fit worker. Flags override the DENSITAS_* variables."""
    from densitas_service import server
    from densitas_service.settings import Settings

    server.serve(Settings.read(host=host, port=port, data_dir=data_dir, workers=workers))


def worker(data_dir: DataDir = None) -> None:
    """Run a fit worker alone, for a cluster."""
    from densitas_service import server
    from densitas_service.settings import Settings

    server.work(Settings.read(data_dir=data_dir))
