"""Numbers that were saved as text: decimal commas, thousands, signs and units."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from densitas.arrays import Floats
from densitas.errors import InputError
from densitas.tables.cells import Cells
from densitas.tables.kernels import joined, matches, present_text
from densitas.tables.names import shown
from densitas.tables.notations import Notations, read_durations
from densitas.tables.options import Decimal
from densitas.tables.spelling import ANY_DIGITS, CURRENCIES, DIGITS, NUMBER, SPACERS, whole

_MARK_NAMES = {".": "point", ",": "comma"}
_OTHER: dict[Decimal, Decimal] = {".": ",", ",": "."}
_UNIT_SHARE = 0.9  # letters after fewer of the numbers than this are more likely part of a code (12A, 3rd) than a unit
_CODE_SHARE, _CODE_VARIETY = 0.1, 10  # more strays than this, of more kinds, are codes and not slips or missing marks
_FEW_LABELS, _LABEL_ROWS, _LABEL_SHARE = 20, 3, 0.01  # strays this common among so few values are labels: 1, 2, 3+


class WrittenNumbers:
    """One column's text, sorted into numbers and strays. In a query, `unit` is the model's, or "" if it has none."""

    def __init__(self, column: Cells, unit: str | None = None) -> None:
        self.column, self.table, self.reading = column, column.table, column.reading
        self.rows, self.cells = present_text(column.values, column.reading.missing_words)
        self.unit: str | None = None
        self.notations: Notations | None = None
        self.seconds: Floats | None = None
        self.is_number = matches(self.cells, f"[-+]?{ANY_DIGITS}")
        if self.is_number.all():
            self.negative = np.asarray(pc.starts_with(self.cells, "-"))
            self.digits = pc.utf8_ltrim(self.cells, "-+")
            return
        self.notations = Notations(self.cells, unit)
        self.seconds = read_durations(self.notations.cells, unit, column)
        if self.seconds is None:
            self._take_apart(self.notations.cells, unit)
        else:
            self.unit, self.is_number = "s", ~np.isnan(self.seconds)

    def _take_apart(self, cells: pa.Array, expected: str | None) -> None:
        parts = pc.extract_regex(cells, whole(NUMBER))
        opening, sign, before, inner, self.digits, after, closing = (part.fill_null("") for part in parts.flatten())
        around = joined(opening, sign, inner, closing)
        self.negative = matches(around, r"[-−–]|\(\)")
        well_formed = np.asarray(parts.is_valid()) & (self.negative | matches(around, r"\+?"))

        units = joined(before, after)
        counts = {item["values"]: item["counts"] for item in pc.value_counts(units.filter(well_formed)).to_pylist()}
        counts.pop("", None)
        if expected in counts:
            self.unit = expected
        elif counts:
            unit = max(counts, key=counts.__getitem__)
            is_sign = unit == "%" or unit[-1] in CURRENCIES
            is_shared = unit[-1] in CURRENCIES or counts[unit] >= _UNIT_SHARE * len(self.cells)
            if is_shared and (expected is None or (is_sign and not expected)):
                self.unit = unit
        # $5 may stand beside 5, but 5% or 5 km beside 5 could mean anything.
        allowed = [self.unit] if self.unit and self.unit[-1] not in CURRENCIES else [self.unit or "", ""]
        self.is_number = well_formed & np.asarray(pc.is_in(units, pa.array(allowed, units.type)))

    def are_mostly_numbers(self) -> bool:
        """False for words, and for codes or labels of which many happen to be all digits."""
        strays = self.cells.filter(~self.is_number)
        is_codes = len(strays) > _CODE_SHARE * len(self.cells) and len(strays.unique()) > _CODE_VARIETY
        is_common = len(strays) >= max(_LABEL_ROWS, _LABEL_SHARE * len(self.cells))
        is_labels = is_common and len(self.cells.unique()) <= _FEW_LABELS
        return 2 * len(strays) <= len(self.cells) and not is_codes and not is_labels

    def first_stray(self) -> str:
        """The first cell that is not a number."""
        return str(self.cells[int(np.argmin(self.is_number))].as_py())

    def convert(self) -> Floats:
        """A number or NaN for each row. A stray cell is refused."""
        if not self.is_number.all():
            raise self._stray(int(np.argmin(self.is_number)), f"a number in {self.unit}" if self.unit else "a number")
        numbers = self._signed_numbers() if self.seconds is None else self.seconds
        values = np.full(self.table.rows, np.nan)
        values[self.rows] = self.notations.finish(numbers, self.column) if self.notations else numbers
        return values

    def _signed_numbers(self) -> Floats:
        digits = self.digits
        if not matches(digits, "[0-9]+").all():
            mark = self._choose_mark()
            digits = pc.replace_substring(digits, _OTHER[mark], "")
            digits = pc.replace_substring(digits, ",", ".")
            if matches(digits, f".*[{SPACERS}dD].*").any():
                digits = pc.replace_substring_regex(pc.replace_substring_regex(digits, "[dD]", "e"), f"[{SPACERS}]", "")
        if self.notations and self.notations.exponents is not None:
            is_bare = matches(digits, "[0-9.]+")
            digits = pc.if_else(is_bare, joined(digits, self.notations.exponents), digits)
        if self.unit == "%":
            self.column.note("holds percentages, read as fractions: 25% is 0.25.")
        numbers = digits.cast(pa.float64()).to_numpy()
        return np.asarray(np.where(self.negative, -numbers, numbers) / (100 if self.unit == "%" else 1))

    def _choose_mark(self) -> Decimal:
        """The decimal mark: as given, or else as this column shows it, or else as the table does."""
        fits = {mark: matches(self.digits, f"{pattern}|(?i:inf.*)") for mark, pattern in DIGITS.items()}
        counts = {mark: int(fit.sum()) for mark, fit in fits.items()}
        mark = self.reading.options.decimal
        if mark is None and counts["."] != counts[","]:
            mark = max(counts, key=counts.__getitem__)
        mark = mark or self.column.table_decimal() or self._customary_mark()
        if not fits[mark].all():
            raise self._stray(
                int(np.argmin(fits[mark])), f"a number with a decimal {_MARK_NAMES[mark]} (see `decimal`)"
            )
        return mark

    def _customary_mark(self) -> Decimal:
        """The mark where every cell reads both ways, as 1,234 does. Custom settles it unless something disagrees."""
        marked = matches(self.digits, ".*[.,].*")
        if not marked.any():
            return "."
        first = int(np.argmax(marked))
        cell, separator = self.cells[first].as_py(), self.table.separator
        custom: Decimal | None
        if separator == ";":
            custom = None if matches(self.digits, "[0-9]{3}").any() else "," if "," in cell else "."
        else:
            custom = "." if separator == "," or "." in cell else None
        trained = self.reading.trained_on.decimal if self.reading.trained_on else None
        mark = custom or trained
        if mark is None or (trained and trained != mark and separator in (";", ",")):
            problem = 'could be in thousands or have three decimals; set `decimal` to "." or ","'
            raise self.column.error(int(self.rows[first]), cell, problem)
        if "," in cell:
            role = "the decimal mark" if mark == "," else "a thousands separator"
            self.column.note(f"has {shown(cell)}, whose comma was read as {role}. Set `decimal` if that is wrong.")
        return mark

    def _stray(self, at: int, what: str) -> InputError:
        other_ways = "" if self.reading.trained_on else ', or set the column to "category" or "ignore" in `kinds`'
        problem = f"is not {what}; correct it, or name it in `missing` if it marks a missing cell{other_ways}"
        if self.rows[at] == 0 and self.table.lines and not self.reading.trained_on:
            problem += ". If this line is the header, set `skip_rows`"
        return self.column.error(int(self.rows[at]), self.cells[at].as_py(), problem)
