"""The option `like`: fit new rows as an earlier model's were fitted."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from pydantic import BaseModel

from densitas.columns import Description
from densitas.columns.ids import is_id_name
from densitas.columns.options import AskedKind
from densitas.options import FitOptions


class Plan(NamedTuple):
    """How to fit new rows. `usual_kinds` stand in for the guess, in those of their columns that the rows have."""

    options: FitOptions
    usual_kinds: dict[str, AskedKind]


def without_row_weights(options: FitOptions) -> FitOptions:
    """The options as a model keeps them. A list of weights belongs to its rows, though a column's name does not."""
    return options.model_copy(update={"weights": None}) if isinstance(options.weights, list) else options


def plan_like(earlier: FitOptions, read: Description, given: Mapping[str, Any]) -> Plan:
    """The `given` options, over those of an `earlier` fit, which `read` its table so. Raises `InputError`.

    None counts as not given. An object, such as `params` or `cv`, is merged entry by entry, and an empty one clears
    the earlier entries. A parameter that is None is searched for again, and another method inherits no `params`.
    """
    given = {name: value for name, value in given.items() if value is not None}
    options, kinds_given = _merged(earlier, given), given.get("kinds", {})
    if given.get("kinds") == {}:
        return Plan(options, {})
    named = options.columns or ()
    # A column that is named now is wanted, even if it was ignored then.
    inherited = {name: kind for name, kind in options.kinds.items() if not (kind == "ignore" and name in named)}
    kinds = {name: kind for name, kind in options.kinds.items() if name in inherited or name in kinds_given}
    # What one method left out, another may model.
    left_out = _left_out(read) if options.method == earlier.method and not named else {}
    # The inherited kinds are among the usual ones, so that new rows may lack their columns.
    usual = left_out | _modelled(read, kinds_given) | inherited
    usual = {name: kind for name, kind in usual.items() if name not in kinds_given}
    return Plan(options.model_copy(update={"kinds": kinds}), usual)


def _merged(earlier: FitOptions, given: Mapping[str, Any]) -> FitOptions:
    merged = without_row_weights(earlier).model_dump()
    if given.get("method", earlier.method) != earlier.method:
        merged["params"] = {}
    for name, value in given.items():
        entries = value.model_dump(exclude_unset=True) if isinstance(value, BaseModel) else value
        is_merged = isinstance(entries, Mapping) and entries and isinstance(merged.get(name), dict)
        merged[name] = {**merged[name], **entries} if is_merged else entries
    return FitOptions.parse(merged)


def _left_out(read: Description) -> dict[str, AskedKind]:
    """The columns to ignore again. Constants and ids are judged afresh, so that they still flag and group rows."""
    names = (column.name for column in read.ignored_columns)
    return {name: "ignore" for name in names if name not in read.source.constants and not is_id_name(name)}


def _modelled(read: Description, kinds_given: Mapping[str, Any]) -> dict[str, AskedKind]:
    """The kind of each modelled column, but for the hour and weekday of a timestamp that is given a kind now."""
    columns = (column for column in read.columns if column.timestamp not in kinds_given)
    return {column.name: "category" if column.kind == "category" else "number" for column in columns}
