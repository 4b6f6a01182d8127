"""The `densitas` command. Its modules import heavy libraries only inside the subcommand that needs them."""

import sys

import typer

from densitas.errors import DensitasError
from densitas_service.command import serving

app = typer.Typer(
    help="Density estimation for tables.", no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False
)
app.command()(serving.serve)
app.command()(serving.worker)


def main() -> None:
    try:
        app()
    except DensitasError as error:
        sys.exit(f"densitas: {error}")
