"""The one reader of files and frames, for fits and for queries: anything that holds rows, as a table of columns.

pyarrow and the other parsers are imported when a file or a text cell needs them, so arrays never pay for them.
"""

from densitas.tables.formats import Upload, can_unfold
from densitas.tables.formats.json import parse_json
from densitas.tables.options import ReadOptions

__all__ = ["ReadOptions", "Upload", "can_unfold", "parse_json"]
