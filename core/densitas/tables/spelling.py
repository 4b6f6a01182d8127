"""How people spell numbers, dates and missing cells. Each pattern suits both `re` and Arrow's RE2."""

import datetime
import re
from collections import Counter
from collections.abc import Iterable
from typing import Literal

from densitas.tables.options import Decimal

Spelling = Literal["blank", "missing", "number", "measure", "duration", "date", "text"]
VALUES: tuple[Spelling, ...] = ("number", "measure", "duration", "date")

PADDING = " \t\r\n\0\x1a\ufeff\u00a0\u2007\u202f\u200b\u3000"
# The marks of a missing cell that pyarrow is told of. MISSING has them all, with spreadsheets' errors in any language.
COMMON_MISSING = ["", "NA", "N/A", "n/a", "NaN", "nan", "null", "NULL", "None", "?", "***", "-", ".", "#N/A"]
MISSING = (
    r"(?:[?*._–—…-]*|:|NA|na|\(NA\)|(?i:-?nan|n[./]a\.?|<na>|nat|null|none|nil|missing)|\\N"
    r"|#{3,}|#(?i:n/?[abdv]|[a-z¡¿À-я/0]+[!?]))"
)

_NEVER_DECIMAL = "，٬"  # the full-width comma and Arabic's mark of thousands
SPACERS = " '’\u00a0\u2009\u202f" + _NEVER_DECIMAL  # between thousands, whatever the decimal mark
CURRENCIES = "$€£¥₹₩₽"
_EXPONENT = r"(?:[eE][+-]?[0-9]+|[dD][+-][0-9]+)?"
_SPACED = rf"[1-9][0-9]{{0,2}}(?:[{SPACERS}][0-9]{{3}})+"
_BY_COMMAS = r"[1-9][0-9]{0,2}(?:,[0-9]{2})*(?:,[0-9]{3})+"  # India's 1,23,456 too
_BY_POINTS = r"[1-9][0-9]{0,2}(?:\.[0-9]{3})+"
DIGITS: dict[Decimal, str] = {
    ".": rf"(?:(?:{_BY_COMMAS}|{_SPACED}|[0-9]+)(?:\.[0-9]*)?|\.[0-9]+){_EXPONENT}",
    ",": rf"(?:(?:{_BY_POINTS}|{_SPACED}|[0-9]+)(?:,[0-9]+)?|,[0-9]+){_EXPONENT}",
}
ANY_DIGITS = rf"(?:{DIGITS['.']}|{DIGITS[',']}|(?i:inf(?:inity)?))"
_GAP = "[ \u00a0\u202f]?"
_CURRENCY = f"(?:[A-Z]{{0,2}}[{CURRENCIES}])"
_CODES = r"USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|NZD|SEK|NOK|DKK|PLN|BRL|MXN|ZAR|SGD|HKD|KRW|Rs\.?"
_UNIT = "[A-Za-zµμ°Ω℃‰][A-Za-złč°/²³]{0,7}|[A-Za-zµμ/]{0,4}m[23]"
# −$1,200.50, $-3, (3.2), 3.2-, 25 %, 12,5 €, 23.9 km
NUMBER = (
    rf"(?P<open>\(?)(?P<sign>'?[-+]?|[−–])(?P<before>{_CURRENCY}|{_CODES}|){_GAP}(?P<inner>[-−(]?)"
    rf"(?P<digits>{ANY_DIGITS}){_GAP}(?P<after>%|{_CURRENCY}|{_UNIT}|)(?P<close>[-)]?)"
)
LIMIT = "(?:[<>]=?|[≤≥]) ?"
_FLAG_WORD = r"(?i:prov(?:isional|\.)?|prelim(?:inary|\.)?|est(?:imated?|\.)?|revised)"
FLAG = rf"(?:[*#†‡^]{{1,4}}|\[[0-9A-Za-z ]{{1,12}}\]|\((?:[A-Za-z]|{_FLAG_WORD})\)|{_FLAG_WORD})"
# 8.9*, 6[1], 5 (p), 1.2K*, 5 e, ~5 and 5.2E, but not a code such as 12E. The value is the one group that is not empty.
FLAGGED = rf"[*~≈]?(.*?[0-9][%kKMB]?)(?: ?{FLAG}| [eprEP]){{1,3}}|[*~≈] ?([0-9].*)|([^ ]*[.,][0-9]+)[eEr]"
_SECONDS = "[0-5][0-9](?:[.,][0-9]+)?"
# 5:47, 1:32.251, 00:36:26, 5:47 PM, and with days: 2 days 01:00:00, 2d 01:00:00, Slurm's 2-01:00:00, .NET's 2.01:00:00
CLOCK = (
    rf"(?P<sign>[-+]?)(?:(?P<days>[0-9]+)(?: days?,? \+?|d |[-.]))?(?P<first>[0-9]+):(?P<second>{_SECONDS})"
    rf"(?::(?P<third>{_SECONDS}))?(?: ?(?P<half>[AaPp])\.?[Mm]\.?)?"
)
_SPAN_UNITS = ["d(?:ays?)?", "h(?:ours?|rs?)?", "m(?:inutes?|ins?)?", "s(?:econds?|ecs?)?", "ms"]
_SPAN_PARTS = (rf"(?:(?P<part{at}>[0-9]+(?:\.[0-9]+)?) ?{unit},? ?)?" for at, unit in enumerate(_SPAN_UNITS))
SPAN = f"(?i:P?{'T?'.join(_SPAN_PARTS)})"  # 1h 30m, 2 min 5 s, PT1H30M. With one part, as in 5 m, it may be a length
SPAN_OF_PARTS = rf"(?i:PT[0-9.]+[HMS]|(?:PT?)?(?:[0-9.]+ ?(?:{'|'.join(_SPAN_UNITS)}),?[ T]?){{2,4}})"

# Full-width ASCII, as Japanese and Chinese keyboards type it; minus signs; Arabic, Persian and Devanagari digits.
TO_ASCII: dict[int, int | None] = {}
TO_ASCII |= {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | str.maketrans("٫٬٪￥−‐‑", ".,%¥---")
TO_ASCII |= dict.fromkeys(map(ord, "\u200e\u200f"))  # the marks of direction, which are not seen
TO_ASCII |= {zero + digit: ord("0") + digit for zero in (0x660, 0x6F0, 0x966) for digit in range(10)}
# The same for a value, in which an ASCII comma could be taken for a decimal mark.
VALUE_TO_ASCII = {code: plain for code, plain in TO_ASCII.items() if chr(code) not in _NEVER_DECIMAL}

MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_MONTH_NAME = rf"(?i:(?:{'|'.join(MONTHS)})[a-z]{{0,6}})"
_PART = "(?:0?[1-9]|[12][0-9]|3[01])"
_YEAR = "[12][0-9]{3}"
_DAYS = [
    rf"{_YEAR}-(?:0[1-9]|1[0-2])",
    rf"{_YEAR}[-/.年]{_PART}[-/.月]{_PART}日?",
    rf"{_PART}[-/.]{_PART}[-/.]{_YEAR}",
    rf"(?:{_PART}[-/]{_PART}[-/]|[0-3][0-9]\.(?:0[1-9]|1[0-2])\.)[0-9]{{2}}",
    rf"{_PART}(?:st|nd|rd|th|\.)?[-/ ]?{_MONTH_NAME}[-/ ]?(?:{_YEAR}|[0-9]{{2}})",
    rf"{_MONTH_NAME}\.?[- ]{_PART}(?:st|nd|rd|th)?,?[- ]{_YEAR}",
]
DATE = (
    rf"(?:(?i:mon|tue|wed|thu|fri|sat|sun)[A-Za-z]{{0,6}},? )?(?P<day>{'|'.join(_DAYS)})(?:(?:[Tt:]|,? +| (?i:at) )"
    r"(?P<hour>[01]?[0-9]|2[0-3]):(?P<minute>[0-5][0-9])(?::(?P<second>[0-5][0-9](?:[.,][0-9]+)?))? ?"
    r"(?P<half>[AaPp][Mm])? ?(?P<zone>Z|UTC|[A-Z]{2,3}T)? ?"
    r"(?:(?P<zone_hour>[-+][01]?[0-9]):?(?P<zone_minute>[0-5][0-9])?)?)?"
)

_is_missing, _is_date, _number = (re.compile(pattern).fullmatch for pattern in (MISSING, DATE, NUMBER))
_is_duration = re.compile(f"{CLOCK}|{SPAN_OF_PARTS}").fullmatch
_remarked_number = re.compile(rf"(?:{LIMIT}|[*~≈] ?)?{NUMBER}(?: ?{FLAG}| [eprEP]|\+){{0,3}}").fullmatch
_is_no_unit = re.compile(f"|{_CURRENCY}|[eprEP]|{_FLAG_WORD}").fullmatch
_is_plain = re.compile(r"-?[0-9]+(?:\.[0-9]*)?(?:[eE][+-]?[0-9]+)?").fullmatch
_has_plain_point = re.compile(r"-?[0-9]+\.(?![0-9]{3}$)[0-9]+").fullmatch  # the commonest case, and a quick one
_is_written_with = {mark: re.compile(pattern).fullmatch for mark, pattern in DIGITS.items()}
_TYPED: dict[type, Spelling] = {int: "number", float: "number", datetime.date: "date", datetime.datetime: "date"}
_TYPED |= {datetime.time: "duration", datetime.timedelta: "duration"}
LONGEST_VALUE = 400  # room for the largest float written out in full


def spelling_of(cell: object) -> Spelling:
    """What a cell looks like. A measure is a number with a unit or a percent sign."""
    if not isinstance(cell, str):  # as in a sheet
        return _TYPED.get(type(cell), "text")
    if not cell:
        return "blank"
    if len(cell) > LONGEST_VALUE:
        return "text"
    if _is_plain(cell):
        return "number"
    if _is_missing(cell := cell if cell.isascii() else cell.translate(VALUE_TO_ASCII)):
        return "missing"
    if number := _remarked_number(cell):
        return "number" if _is_no_unit(number["after"]) else "measure"
    return "date" if _is_date(cell) else "duration" if _is_duration(cell) else "text"


def decimal_shown_by(cells: Iterable[str]) -> Decimal | None:
    """The decimal mark of most cells that can be read in one way only. 1,234 and 1.234 show nothing."""
    votes: Counter[Decimal] = Counter()
    for cell in cells:
        if _has_plain_point(cell):
            votes["."] += 1
        elif ("," in cell or "." in cell) and len(cell) <= LONGEST_VALUE and (number := _number(cell)):
            marks = [mark for mark, is_written in _is_written_with.items() if is_written(number["digits"])]
            if len(marks) == 1:
                votes[marks[0]] += 1
    return votes.most_common(1)[0][0] if votes else None


def plainly(number: float) -> str:
    """A number in the fewest digits that give it back: 3, and not 3.0."""
    return str(number).removesuffix(".0")
