"""A model, described in plain text."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING

from densitas.columns import Column
from densitas.plots.words import describe, ranked
from densitas.reports import all_warnings
from densitas_service.command.output import printable

if TYPE_CHECKING:
    from densitas.model import Model

_CANDIDATES_SHOWN = 15  # with the lines above them, they fill a terminal
_LEVELS_SHOWN = 4  # about as many as fit on a line


def model_lines(model: "Model") -> Iterator[str]:
    """The method, the held-out figure, the columns, and what the fit noticed."""
    read, chosen, metrics = model.description, model.summary, model.metrics()
    tags = [f"{name}={text}" for name, text in model.tags.items()]
    if title := ", ".join(filter(None, [model.label, *tags])):
        yield printable(title)
    dropped = f", {read.rows_dropped:,} dropped" if read.rows_dropped else ""
    yield f"{describe(chosen.method, chosen.params)}: {read.rows:,} rows{dropped}, {metrics.fit_seconds:.2g} s"
    if metrics.log_likelihood is not None:
        yield f"held-out log-likelihood: {metrics.log_likelihood:.4f} per row"
    if numbers := [column for column in read.columns if column.levels is None]:
        yield from _aligned([("column", "mean", "min", "max"), *map(_statistics, numbers)])
    if categories := [column for column in read.columns if column.levels is not None]:
        yield from ("", *map(_levels, categories))
    blanks = [f"{column.missing:.1%} of {column.name}" for column in read.columns if column.missing]
    notes = [
        *([f"missing: {', '.join(blanks)}"] if blanks else []),
        *(f"left out: {column.name} ({column.reason})" for column in read.ignored_columns),
        *(
            f"bounds: {name} in [{_end(low, '-inf')}, {_end(high, 'inf')}]"
            for name, (low, high) in chosen.bounds.items()
        ),
        *(f"period: {name} from {start:g} to {end:g}" for name, (start, end) in model.options.periods.items()),
        *(f"point mass: {spike.mass:.1%} of {spike.column} at {spike.value:g}" for spike in chosen.point_masses),
        *(f"warning: {warning}" for warning in all_warnings(read, chosen)),
    ]
    if notes:
        yield from ("", *map(printable, notes))


def candidate_lines(model: "Model") -> Iterator[str]:
    """The leading candidates of the cross-validation, if there was one."""
    if (table := model.metrics().cv) is None:
        return
    best = ranked(table, _CANDIDATES_SHOWN)
    rows = [(describe(one.method, one.params), f"{one.score:.4f}", f"{one.weight:.1%}") for one in best]
    yield from _aligned([(f"candidate ({len(best)} of {len(table.candidates)})", table.criterion, "weight"), *rows])


def _statistics(column: Column) -> tuple[str, ...]:
    values = (column.mean, column.min, column.max)
    if column.kind == "time":
        epoch = datetime.fromtimestamp(0, UTC)
        return column.name, *(f"{epoch + timedelta(seconds=value):%Y-%m-%d %H:%M}" for value in values)
    return column.name, *(f"{value:.6g}" for value in values)


def _levels(column: Column) -> str:
    levels = column.levels or []
    more = f", … ({len(levels):,} levels)" if len(levels) > _LEVELS_SHOWN else ""
    return printable(f"category: {column.name}: {', '.join(levels[:_LEVELS_SHOWN])}{more}")


def _end(bound: float | None, open_end: str) -> str:
    return open_end if bound is None else f"{bound:g}"


def _aligned(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    """A blank line, then a table whose first column is text and whose others are numbers."""
    first, *widths = (max(map(len, cells)) for cells in zip(*rows, strict=True))
    yield ""
    for name, *figures in rows:
        yield "  ".join([printable(name).ljust(first), *map(str.rjust, figures, widths)])
