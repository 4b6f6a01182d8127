"""Which spellings are one level of a category, and which are a missing cell."""

import math
import re
import unicodedata
from collections.abc import Sequence

from densitas.tables.names import unescaped
from densitas.tables.spelling import LONGEST_VALUE, PADDING, TO_ASCII, plainly, spelling_of

FLAGS = {"true", "false"}
# Among words, only what no one would choose for a label is a missing cell. None, NA, N/A and - are often answers.
NEVER_LEVELS = {"", "?", "NaN", "nan", "NaT", "<NA>", "null", "NULL", "#N/A", "\\N"}

_SPACING = re.compile(r"[\s\x00-\x1f\x7f-\x9f]+")  # control characters too, which a CSV answer writes as spaces
_NUMBER = re.compile(r"[-+]?[0-9]+(\.[0-9]*)?([eE][-+]?[0-9]+)?")


def level_key(text: str) -> str:
    """What the spellings of one level share: it ignores letter case, spacing, and a full stop after a word."""
    spaced = _SPACING.sub(" ", unescaped(text.strip(PADDING)).translate(TO_ASCII)).strip()
    key = unicodedata.normalize("NFC", spaced).casefold()
    return key.removesuffix(".") if key[-3:-1].isalpha() else key


def plain_number(text: str) -> str | None:
    """The plain spelling of a number, which 3, 3.0 and 03 share. None for any other text."""
    if not (number := _NUMBER.fullmatch(text)) or len(text) > LONGEST_VALUE:
        return None
    return plainly(float(text)) if any(number.groups()) else str(int(text))


def are_words(keys: Sequence[str]) -> bool:
    """Whether any of these is more than a number, true, false or a mark of a missing cell."""
    return any(key not in FLAGS and spelling_of(key) not in ("number", "missing", "blank") for key in keys)


class LevelIndex:
    """The codes of a category's levels: their places in `levels`."""

    def __init__(self, levels: Sequence[str]) -> None:
        self.unseen = float(len(levels))  # the code of any other level
        self.exact = {level: float(code) for code, level in enumerate(levels)}
        self._by_key = {level_key(level): code for level, code in self.exact.items()}
        self._by_number = {
            number: code for key, code in reversed(self._by_key.items()) if (number := plain_number(key))
        }
        self.is_numeric = len(self._by_number) == len(levels)
        self.is_words = are_words(list(self._by_key))
        if FLAGS.issuperset(self._by_key):
            self._by_number = {str(int(key == "true")): code for key, code in self._by_key.items()}
        self.takes_numbers = bool(self._by_number)  # whether a number can be a level

    def is_respelt(self, text: str) -> bool:
        """Whether `text` is no level as the model spells it. A boolean comes as true or false, and is not counted."""
        return text not in self.exact and not (text in FLAGS and text in self._by_key)

    def code(self, text: str) -> float:
        """The code of the level written so: `unseen` if there is none, or NaN if `text` marks a missing cell."""
        text = text.strip(PADDING)
        if (code := self._by_key.get(level_key(text))) is not None:
            return code
        if text in NEVER_LEVELS or (not self.is_words and spelling_of(text) == "missing"):
            return math.nan
        return self._by_number.get(plain_number(text) or "", self.unseen)
