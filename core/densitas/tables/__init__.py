"""The one reader of rows, for fits and for queries.

    anything → formats → Table → cells → Dataset (a fit) or Points (a query)

pyarrow and the other parsers are imported when a file or a text cell needs them, so arrays never pay for them.
"""

from densitas.tables.dataset import Dataset, read_dataset
from densitas.tables.description import Column, Description, IgnoredColumn
from densitas.tables.formats import Upload
from densitas.tables.formats.json import parse_json
from densitas.tables.options import ReadOptions
from densitas.tables.points import Points, read_points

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
