"""A fit's progress bar, for the command and the client."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def progress_bar(wanted: bool) -> Iterator[Callable[[float, str], None]]:
    """Yield a function of the fraction done and the stage. It draws on standard error, in a terminal or a notebook."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    console = Console(stderr=True)
    with Progress(
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
        TextColumn("{task.description}", markup=False),
        console=console,
        transient=True,
        redirect_stdout=False,
        disable=not (wanted and (console.is_terminal or console.is_jupyter)),
    ) as bar:
        task = bar.add_task("starting", total=1)
        yield lambda fraction, stage: bar.update(task, completed=fraction, description=stage)
