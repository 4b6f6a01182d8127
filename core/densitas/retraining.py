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
    merged = without_row_weights(earlier).model_dump()
    given = {name: value for name, value in given.items() if value is not None}
    if not (is_same_method := given.get("method", earlier.method) == earlier.method):
        merged["params"] = {}
    for name, value in given.items():
        entries = value.model_dump(exclude_unset=True) if isinstance(value, BaseModel) else value
        is_merged = isinstance(entries, Mapping) and entries and isinstance(merged.get(name), dict)
        merged[name] = {**merged[name], **entries} if is_merged else entries
    options = FitOptions.parse(merged)
    if given.get("kinds") == {}:
        return Plan(options, {})

    # A column that is named now is wanted, even if it was ignored then.
    named, kinds_given = options.columns or (), given.get("kinds", {})
    kinds = {
        name: kind
        for name, kind in options.kinds.items()
        if name in kinds_given or not (kind == "ignore" and name in named)
    }
    usual: dict[str, AskedKind] = {}
    if is_same_method and not named:  # what one method left out, another may model
        # Constants and ids are judged afresh: the one still flags outliers, and the other still groups the folds.
        left_out = (column.name for column in read.ignored_columns)
        usual = {name: "ignore" for name in left_out if name not in read.source.constants and not is_id_name(name)}
    for column in read.columns:
        if column.timestamp is None or column.timestamp not in kinds_given:
            usual[column.name] = "category" if column.kind == "category" else "number"
    usual |= {name: kind for name, kind in kinds.items() if name not in kinds_given}
    usual = {name: kind for name, kind in usual.items() if name not in kinds_given}
    return Plan(options.model_copy(update={"kinds": kinds}), usual)
