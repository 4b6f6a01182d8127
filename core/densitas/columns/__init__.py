"""From a table to the typed columns of a fit (a `Dataset`) or of a query (`Points`), and back."""

from densitas.columns.dataset import Dataset, read_dataset
from densitas.columns.description import Column, Description, IgnoredColumn
from densitas.columns.given import read_given
from densitas.columns.levels import decode_rows
from densitas.columns.options import ColumnOptions
from densitas.columns.points import Points, read_points

__all__ = [
    "Column",
    "ColumnOptions",
    "Dataset",
    "Description",
    "IgnoredColumn",
    "Points",
    "decode_rows",
    "read_dataset",
    "read_given",
    "read_points",
]
