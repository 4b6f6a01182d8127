"""Numbers that were saved as text: decimal commas, thousands, signs, units, multipliers, limits and flags."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from densitas.arrays import Bools, Floats
from densitas.tables.cells import Cells
from densitas.tables.names import counted, listed, shown
from densitas.tables.options import Decimal
from densitas.tables.spelling import ANY_DIGITS, CURRENCIES, DIGITS, FLAGGED, LIMIT, NUMBER, SPACERS
from densitas.tables.times import read_durations
from densitas.tables.written import Written, groups, matches

_EXPONENTS = {"e3": "k|K|thousand", "e6": "M|m|mn|million", "e9": "B|b|bn|billion", "e12": "T|tn|trillion"}
_SCALED = f"(?P<number>[^eE]*[0-9]) ?(?P<suffix>{'|'.join(_EXPONENTS.values())})(?P<rest>\\)?| ?[{CURRENCIES}])"
_BELOW_A_LIMIT = f"(?i:{LIMIT}[a-z]+|b[dq]l|bl[dq]|lo[dq]|trace)"  # to call these missing would drop the lowest values
_UNIT_SHARE = 0.9  # letters after fewer of the numbers than this are more likely part of a code (12A, 3rd) than a unit
_CODE_SHARE, _CODE_VARIETY = 0.1, 10  # more strays than this, of more kinds, are codes and not slips or missing marks
_FEW_LABELS, _LABEL_ROWS, _LABEL_SHARE = 20, 3, 0.01  # strays this common among so few values are labels: 1, 2, 3+
_NOTABLE_SHARE = 0.1  # words with this share of numbers among them may be measurements
_FEWEST_UNCENSORED = 10  # with fewer different numbers, the likes of ">2" are the top of a scale of labels


class WrittenNumbers(Written):
    """One column's text, sorted into numbers and strays. In a query, `unit` is the model's, or "" if it has none."""

    def __init__(self, column: Cells, unit: str | None = None) -> None:
        super().__init__(column)
        self.unit: str | None = None
        self.units: list[str] = []  # all that are written, if the cells are nothing but numbers and units
        # Durations have `seconds`. Any other number has `digits`, and may be `negative`.
        self.seconds: Floats | None = None
        self.suffixes: pa.Array | None = None  # each cell's multiplier, such as K, if the column has those
        self.flagged = self.censored = np.zeros(len(self.text), dtype=bool)
        self.is_number = matches(self.text, f"[-+]?{ANY_DIGITS}")
        if self.is_number.all():
            self.negative, self.digits = np.asarray(pc.starts_with(self.text, "-")), pc.utf8_ltrim(self.text, "-+")
            return
        text = self._without_remarks(self.text)
        self.seconds = read_durations(text, unit, column)
        if self.seconds is not None:
            self.unit, self.is_number = "s", ~np.isnan(self.seconds)
        else:
            self._take_apart(text if unit and unit[-1] not in CURRENCIES else self._without_multipliers(text), unit)

    def _without_remarks(self, text: pa.Array) -> pa.Array:
        """Without flags, and without the signs of <1, >99 and 99+ if they mark an instrument's range, and not bands."""
        self.flagged = matches(text, FLAGGED)
        if self.flagged.any():
            text = pc.replace_substring_regex(text, f"^(?:{FLAGGED})$", r"\1\2\3")
        self.censored = matches(text, rf"{LIMIT}.+|[0-9].*\+")
        if self.censored.any():
            others = text.filter(~self.censored).unique()
            fewest = _FEWEST_UNCENSORED if matches(text, r"[>≥].*|.*\+").any() else 1
            if self.column.reading.trained_on or len(others) >= fewest:
                text = pc.replace_substring_regex(text, rf"^{LIMIT}|\+$", "")
        return text

    def _without_multipliers(self, text: pa.Array) -> pa.Array:
        """One letter on every number is a unit, as in 300K, and among other letters it is part of a code, as in 12B."""
        if not (scaled := matches(text, _SCALED)).any():
            return text
        number, suffix, rest = groups(text, _SCALED)
        suffixes, is_money = set(suffix.unique().to_pylist()) - {""}, matches(text, f".*[{CURRENCIES}].*").any()
        is_mixed = len(suffixes) > 1 or (not scaled.all() and matches(text, r".*([kK]|\..*[^0-9])").any())
        is_code = matches(text.filter(~scaled), ".*[0-9] ?[A-Za-z]").any()
        is_likely = self.column.reading.trained_on or (not is_code and (is_mixed or is_money))
        if not is_likely or (suffixes <= {"m", "b"} and not is_money):  # which alone may be metres or bytes
            return text
        self.suffixes = suffix
        return pc.if_else(scaled, _joined(number, rest), text)

    def _take_apart(self, text: pa.Array, expected: str | None) -> None:
        """Find each cell's sign and digits, and the unit that the column keeps to."""
        opening, sign, before, inner, self.digits, after, closing = groups(text, NUMBER)
        around, units = _joined(opening, sign, inner, closing), _joined(before, after)
        self.negative = matches(around, r"'?[-−–]|\(\)")
        well_formed = matches(self.digits, ".+") & (self.negative | matches(around, r"'?\+?"))
        counts = {item["values"]: item["counts"] for item in pc.value_counts(units.filter(well_formed)).to_pylist()}
        counts.pop("", None)
        self.units = list(counts) if well_formed.mean() >= _UNIT_SHARE else []
        if counts:
            unit = expected if expected and expected in counts else max(counts, key=counts.__getitem__)
            is_shared = unit[-1] in CURRENCIES or counts[unit] >= _UNIT_SHARE * len(text)
            is_allowed = expected is None or (not expected and unit[-1] in "%" + CURRENCIES)
            self.unit = unit if unit == expected or (is_shared and is_allowed) else None
        # $5 may stand beside 5, but 5% or 5 km beside 5 could mean anything.
        allowed = [self.unit] if self.unit and self.unit[-1] not in CURRENCIES else [self.unit or "", ""]
        self.is_number = well_formed & np.asarray(pc.is_in(units, pa.array(allowed, units.type)))

    def are_words(self, fate: str) -> bool:
        """Whether these are words, codes or labels, though some be all digits. A warning may then tell their `fate`."""
        strays, count = self.text.filter(~self.is_number), len(self.text)
        is_codes = len(strays) > _CODE_SHARE * count and len(strays.unique()) > _CODE_VARIETY
        is_labels = len(strays) >= max(_LABEL_ROWS, _LABEL_SHARE * count) and len(self.text.unique()) <= _FEW_LABELS
        are_words = 2 * len(strays) > count or is_codes or is_labels
        if are_words and len(self.units) > 1 and len(self.text.unique()) > _FEW_LABELS:
            advice = "If these are units, convert its numbers to one of them."
            self.column.note(f"was {fate} as text, as it mixes {listed(self.units, 4)}. {advice}")
        elif are_words and count - len(strays) >= _NOTABLE_SHARE * count:
            self.column.note(
                f"was {fate} as text, though {count - len(strays):,} of its {count:,} cells are numbers. "
                f"If {shown(strays[0])} marks a missing cell, name it in `missing`."
            )
        return are_words

    def convert(self) -> Floats:
        """A number or NaN for each row. A stray cell is refused, and the user is told of flags and limits."""
        self._require_numbers(self.is_number, f"a number in {self.unit}" if self.unit else "a number")
        numbers = self._signed_numbers() if self.seconds is None else self.seconds
        self._tell_of(self.flagged, "flagged value", ". The flags were ignored.")
        rule = "One below a positive limit was read as half of it, and any other as the limit itself."
        self._tell_of(self.censored, "value", f" given only as a limit. {rule}")
        if self.censored.any():
            numbers = np.where(matches(self.text, "[<≤].*") & (numbers > 0), numbers / 2, numbers)
        return self.by_row(numbers)

    def _tell_of(self, cells: Bools, noun: str, remark: str) -> None:
        if count := int(cells.sum()):
            self.column.note(f"has {counted(count, noun)}, such as {shown(self.text[int(cells.argmax())])}{remark}")

    def _signed_numbers(self) -> Floats:
        digits = self.digits
        if not matches(digits, "[0-9]+").all():
            digits = pc.replace_substring(digits, "," if self._decimal_mark() == "." else ".", "")
            digits = pc.replace_substring(digits, ",", ".")
            if matches(digits, f".*[{SPACERS}dD].*").any():
                digits = pc.replace_substring_regex(pc.replace_substring_regex(digits, "[dD]", "e"), f"[{SPACERS}]", "")
        if self.suffixes is not None:
            for exponent, suffixes in _EXPONENTS.items():  # as text, so that 1.1k is exactly 1100
                has_it = matches(self.suffixes, suffixes) & matches(digits, "[0-9.]+")
                digits = pc.if_else(has_it, _joined(digits, pa.scalar(exponent, digits.type)), digits)
        if self.unit == "%":
            self.column.note("holds percentages, read as fractions: 25% is 0.25.")
        numbers = digits.cast(pa.float64()).to_numpy()
        return np.asarray(np.where(self.negative, -numbers, numbers) / (100 if self.unit == "%" else 1))

    def _decimal_mark(self) -> Decimal:
        """The decimal mark: as given, or else as this column shows it, or else as the table does."""
        fits = {mark: matches(self.digits, f"{pattern}|(?i:inf.*)") for mark, pattern in DIGITS.items()}
        mark = self.column.reading.options.decimal
        if mark is None and fits["."].sum() != fits[","].sum():
            mark = max(fits, key=lambda mark: fits[mark].sum())
        mark = mark or self.column.table_decimal() or self._customary_mark()
        name = "point" if mark == "." else "comma"
        self._require_numbers(fits[mark], f"a number with a decimal {name} (see `decimal`)")
        return mark

    def _customary_mark(self) -> Decimal:
        """The mark where every cell reads both ways, as 1,234 does. Custom settles it unless something disagrees."""
        if (unmarked := matches(self.digits, "[^.,]*")).all():
            return "."
        cell, separator = self.text[int(unmarked.argmin())].as_py(), self.column.table.separator
        custom: Decimal | None = "." if separator == "," or "." in cell else None
        if separator == ";":
            custom = None if matches(self.digits, "[0-9]{3}").any() else custom or ","
        trained = self.column.reading.trained_on.decimal if self.column.reading.trained_on else None
        mark = custom or trained or "."
        if not (custom or trained) or (trained and trained != mark and separator in (";", ",")):
            self.require(unmarked, 'could be in thousands or have three decimals; set `decimal` to "." or ","')
        if "," in cell or (separator == ";" and not trained):  # semicolons often go with points between thousands
            name = "comma" if "," in cell else "point"
            role = "the decimal mark" if mark in cell else "a thousands separator"
            self.column.note(f"has {shown(cell)}, whose {name} was read as {role}. Set `decimal` if that is wrong.")
        return mark

    def _require_numbers(self, good: Bools, what: str) -> None:
        if not good.all() and matches(self.text.filter(~good)[:1], _BELOW_A_LIMIT).any():
            self.require(good, "is below a limit that it does not state; write the limit in its place, such as <0.5")
        problem = f"is not {what}; correct it, or name it in `missing` if it marks a missing cell"
        if not self.column.reading.trained_on:
            problem += ', or set the column to "category" or "ignore" in `kinds`'
            is_first = 0 in self.rows[~good] and not matches(self.text[:1], ".*[0-9].*").any()
            if is_first and self.column.table.lines is not None:
                problem += ". If this line is part of the header, set `skip_rows`"
        self.require(good, problem)


def _joined(*parts: pa.Array) -> pa.Array:
    """Each row's `parts`, run together."""
    return pc.binary_join_element_wise(*parts, pa.scalar("", parts[0].type))
