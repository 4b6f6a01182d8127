"""Between a table and a density: each column's kind, steps, point masses and support.

A `Schema` turns a user's values into a batch, which is what densities work on, and turns a batch back. Here the values
are a float matrix, as `densitas.columns` gives them: a category's cells are its levels' numbers, and NaN is a blank.
"""

from densitas.schema.number import NumberColumn
from densitas.schema.schema import CategoryColumn, Schema

__all__ = ["CategoryColumn", "NumberColumn", "Schema"]
