"""The one reader of rows, for fits and for queries."""

from densitas.tables.description import Column, Description, IgnoredColumn
from densitas.tables.options import ReadOptions
from densitas.tables.reader import Dataset, Points, Upload, parse_json, read_dataset, read_points

__all__ = [
    "Column",
    "Dataset",
    "Description",
    "IgnoredColumn",
    "Points",
    "ReadOptions",
    "Upload",
    "parse_json",
    "read_dataset",
    "read_points",
]
