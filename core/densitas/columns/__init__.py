"""From a table to the columns of a fit (a `Dataset`) or of a query (`Points`)."""

from densitas.columns.dataset import Dataset, read_dataset
from densitas.columns.description import Column, Description, IgnoredColumn
from densitas.columns.points import Points, read_points

__all__ = ["Column", "Dataset", "Description", "IgnoredColumn", "Points", "read_dataset", "read_points"]
