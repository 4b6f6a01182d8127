"""The `densitas` command. Its modules import heavy libraries only inside the subcommand that needs them."""

import atexit
import gc
import sys
from collections.abc import Callable

import typer

from densitas.errors import DensitasError
from densitas_service.command import asking, backup, fitting, serving
from densitas_service.command.output import printable

app = typer.Typer(
    help="Density estimation for tables. All but the last four commands work on local files, with no server.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
)
_COMMANDS: tuple[Callable[..., None], ...] = (
    fitting.fit,
    fitting.show,
    *asking.SUBCOMMANDS.values(),
    serving.serve,
    serving.worker,
    backup.backup,
    backup.restore,
)
for command in _COMMANDS:
    app.command(short_help=(command.__doc__ or "").partition("\n")[0])(command)  # or Typer would cut it short


def main() -> None:
    """Run the command. An expected error becomes one line on standard error, and exit code 1."""
    atexit.register(gc.freeze)  # a last collection of Numba's many objects would be a fifth of a short run
    try:
        app()
    except DensitasError as error:
        sys.exit(f"densitas: {printable(str(error))}")
    except OSError as error:
        sys.exit(f"densitas: {error.filename}: {error.strerror}" if error.filename else f"densitas: {error}")
