"""The one reader of files and frames, for fits and for queries.

pyarrow and the other parsers are imported when a file or a text cell needs them, so arrays never pay for them.
"""

from densitas.tables.formats import Upload
from densitas.tables.formats.json import parse_json
from densitas.tables.options import ReadOptions

__all__ = ["ReadOptions", "Upload", "parse_json"]
