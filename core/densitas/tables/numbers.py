"""Numbers that were saved as text: decimal commas, thousands, signs and units."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from densitas.arrays import Bools
from densitas.columns.description import Column
from densitas.errors import InputError
from densitas.tables.names import shown
from densitas.tables.options import Decimal
from densitas.tables.spelling import ANY_DIGITS, CURRENCIES, DIGITS, MISSING, NUMBER, PADDING, SPACERS, whole
from densitas.tables.table import Reading, Table, Texts, bad_cell

_MARK_NAMES = {".": "point", ",": "comma"}
_OTHER: dict[Decimal, Decimal] = {".": ",", ",": "."}


def matches(cells: pa.Array, pattern: str) -> Bools:
    return _flags(pc.match_substring_regex(cells, whole(pattern)))


def present_texts(texts: Texts, reading: Reading) -> Texts:
    """`texts` as one Arrow array, without padding, and without the cells that are marked missing."""
    cells = pa.array(texts.cells, pa.large_string()) if isinstance(texts.cells, list) else texts.cells
    if isinstance(cells, pa.ChunkedArray):
        cells = cells.cast(pa.large_string()).combine_chunks()
    cells = pc.utf8_trim(cells, PADDING + '"')
    missing = matches(cells, MISSING)
    if words := reading.missing_words:
        missing |= _flags(pc.is_in(cells, pa.array(words, cells.type)))
    return Texts(texts.rows[~missing], cells.filter(~missing)) if missing.any() else Texts(texts.rows, cells)


class NumberCells:
    """One column's cells, sorted into numbers and strays. `like` is the model's column, in a query."""

    def __init__(
        self, table: Table, index: int, name: str, reading: Reading, decimal: Decimal | None, like: Column | None = None
    ) -> None:
        self.table, self.name, self.reading, self.decimal = table, name, reading, decimal
        self.values = table.values[:, index]
        self.rows, self.cells = present_texts(table.texts[index], reading)
        self.plain = np.flatnonzero(~np.isnan(self.values))
        self.present = len(self.plain) + len(self.rows)
        self.unit: str | None = None
        self.is_number = matches(self.cells, f"[-+]?{ANY_DIGITS}")
        if self.is_number.all():
            self.negative = _flags(pc.starts_with(self.cells, "-"))
            self.digits = pc.utf8_ltrim(self.cells, "-+")
        else:
            self._take_apart(like)
        self.numbers = int(self.is_number.sum()) + (0 if self._unit_is_needed else len(self.plain))

    @property
    def _unit_is_needed(self) -> bool:
        """$5 may stand beside 5, but 5% or 5 km beside 5 could mean anything."""
        return self.unit is not None and self.unit[-1] not in CURRENCIES

    def _take_apart(self, like: Column | None) -> None:
        parts = pc.extract_regex(self.cells, whole(NUMBER))
        opening, sign, before, inner, self.digits, after, closing = (part.fill_null("") for part in parts.flatten())
        around = _joined(opening, sign, inner, closing)
        self.negative = matches(around, r"[-−–]|\(\)")
        well_formed = _flags(parts.is_valid()) & (self.negative | matches(around, r"\+?"))

        units = _joined(before, after)
        counts = {item["values"]: item["counts"] for item in pc.value_counts(units.filter(well_formed)).to_pylist()}
        counts.pop("", None)
        if like and like.unit in counts:
            self.unit = like.unit
        elif counts:
            unit = max(counts, key=counts.__getitem__)
            is_sign = unit == "%" or unit[-1] in CURRENCIES
            # Short of nine in ten, letters are more likely part of a code (12A, 3rd) than a unit.
            is_shared = unit[-1] in CURRENCIES or counts[unit] >= 0.9 * self.present
            if is_shared and (like is None or (is_sign and like.unit is None)):
                self.unit = unit
        allowed = [self.unit] if self._unit_is_needed else [self.unit or "", ""]
        self.is_number = well_formed & _flags(pc.is_in(units, pa.array(allowed, units.type)))

    def are_mostly_numbers(self) -> bool:
        """False for words, and for codes of which many happen to be all digits."""
        strays = self.present - self.numbers
        is_codes = strays > 0.1 * self.present and len(self.cells.filter(~self.is_number).unique()) > 10
        return strays <= self.numbers and not is_codes

    def first_stray(self) -> tuple[int, str]:
        if self.is_number.all():
            return int(self.plain[0]), f"{self.values[self.plain[0]]:g}"
        first = int(np.argmin(self.is_number))
        return int(self.rows[first]), self.cells[first].as_py()

    def convert(self) -> str | None:
        """Write the numbers into the table, and return their unit."""
        if self.numbers < self.present:
            row, cell = self.first_stray()
            raise self._stray(row, cell, f"a number in {self.unit}" if self.unit else "a number")
        digits = self.digits
        if not matches(digits, "[0-9]+").all():
            mark = self._choose_mark()
            digits = pc.replace_substring(digits, _OTHER[mark], "")
            digits = pc.replace_substring(digits, ",", ".")
            if matches(digits, f".*[{SPACERS}dD].*").any():
                digits = pc.replace_substring_regex(pc.replace_substring_regex(digits, "[dD]", "e"), f"[{SPACERS}]", "")
        numbers = digits.cast(pa.float64()).to_numpy()
        self.values[self.rows] = np.where(self.negative, -numbers, numbers) / (100 if self.unit == "%" else 1)
        if self.unit == "%":
            self.table.notes.append(f"Column {shown(self.name)} holds percentages, read as fractions: 25% is 0.25.")
        return self.unit

    def _choose_mark(self) -> Decimal:
        """The decimal mark: as given, or else as this column shows it, or else as the table does."""
        fits = {mark: matches(self.digits, f"{pattern}|(?i:inf.*)") for mark, pattern in DIGITS.items()}
        counts = {mark: int(fit.sum()) for mark, fit in fits.items()}
        mark = self.reading.options.decimal
        if mark is None and self.table.separator and (self.values[self.plain] != self.values[self.plain].round()).any():
            mark = self.decimal or "."  # the rest of the column was parsed with it
        if mark is None and counts["."] != counts[","]:
            mark = max(counts, key=counts.__getitem__)
        mark = mark or self.decimal or self._customary_mark()
        if not fits[mark].all():
            first = int(np.argmin(fits[mark]))
            what = f"a number with a decimal {_MARK_NAMES[mark]} (see `decimal`)"
            raise self._stray(int(self.rows[first]), self.cells[first].as_py(), what)
        return mark

    def _customary_mark(self) -> Decimal:
        """The mark where every cell reads both ways, as 1,234 does. Custom settles it unless something disagrees."""
        marked = matches(self.digits, ".*[.,].*")
        if not marked.any():
            return "."
        first = int(np.argmax(marked))
        cell, separator = self.cells[first].as_py(), self.table.separator
        sizes = np.abs(self.values[self.plain])
        beside_hundreds = matches(self.digits, "[0-9]{3}").any() or ((sizes >= 100) & (sizes < 1000)).any()
        custom: Decimal | None
        if separator == ";":
            custom = None if beside_hundreds else "," if "," in cell else "."
        else:
            custom = "." if separator == "," or "." in cell else None
        trained = self.reading.trained_on.decimal if self.reading.trained_on else None
        mark = custom or trained
        if mark is None or (trained and trained != mark and separator in (";", ",")):
            problem = 'could be in thousands or have three decimals; set `decimal` to "." or ","'
            raise bad_cell(self.table, int(self.rows[first]), self.name, cell, problem)
        if "," in cell:
            self.table.notes.append(
                f"In column {shown(self.name)}, the comma in {shown(cell)} was read as "
                f"{'the decimal mark' if mark == ',' else 'a thousands separator'}. Set `decimal` if that is wrong."
            )
        return mark

    def _stray(self, row: int, cell: str, what: str) -> InputError:
        leave_out = "" if self.reading.trained_on else ", or leave the column out with `columns`"
        problem = f"is not {what}; correct it, or name it in `missing` if it marks a missing cell{leave_out}"
        if row == 0 and self.table.lines:
            problem += ". If this line is the header, set `skip_rows`"
        return bad_cell(self.table, row, self.name, cell, problem)


def _joined(*parts: pa.Array) -> pa.Array:
    return pc.binary_join_element_wise(*parts, pa.scalar("", parts[0].type))


def _flags(array: pa.Array) -> Bools:
    return np.array(array.to_numpy(zero_copy_only=False), dtype=bool)
