"""The reader's time and memory, beside pyarrow's: python -m benchmarks.reading [--data DIR]

DIR/files holds public files and their expected.json, which are then checked too.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv

from benchmarks.harness import best_seconds, data_folder, report
from densitas.columns import ColumnOptions, decode_rows, read_dataset, read_points
from densitas.tables import Upload

OPTIONS = ColumnOptions()
ROWS, COLUMNS = 1_000_000, 10

# In a new process, whose peak is its own. Linux only.
PEAK_GROWTH = """
import sys
from pathlib import Path
from densitas.columns import ColumnOptions, read_dataset
from densitas.tables import Upload

def kilobytes(name):
    return int(Path("/proc/self/status").read_text().split(name)[1].split()[0])

read_dataset(b"1,2\\n3,5\\n", ColumnOptions())
before = kilobytes("VmRSS:")
path = Path(sys.argv[1])
values = read_dataset(Upload(path.read_bytes()) if sys.argv[2] == "upload" else path, ColumnOptions()).values
print(1024 * (kilobytes("VmHWM:") - before) / values.nbytes)
"""


def clean_csv(path: Path, values: np.ndarray, label: str) -> None:
    """Time and memory on a file of plain numbers."""
    csv.write_csv(pa.table(list(values.T), [f"c{index}" for index in range(COLUMNS)]), path)
    assert np.array_equal(read_dataset(path, OPTIONS).values, values)
    theirs = best_seconds(lambda: csv.read_csv(path), repeats=5)
    ours = best_seconds(lambda: read_dataset(path, OPTIONS), repeats=5)
    detail = f"{ours:.2f} s against {theirs:.2f} s, {path.stat().st_size / 1e6:.0f} MB"
    report(f"CSV, {label}: time over pyarrow's", ours / theirs, at_most=2, detail=detail)
    for way, name in (("path", "from a path"), ("upload", "upload included")):
        growth = float(subprocess.check_output([sys.executable, "-c", PEAK_GROWTH, path, way]))
        report(f"CSV, {label}: memory over the array's, {name}", growth, at_most=4)


def small_and_ready(values: np.ndarray) -> None:
    """Inputs that need little or no parsing."""
    narrow = np.ascontiguousarray(values[:, :2])
    report("array of 1,000,000 × 2, for a fit (ms)", 1e3 * best_seconds(lambda: read_dataset(narrow, OPTIONS), 9))
    description = read_dataset(values[:100, :5], OPTIONS).description
    for name, point in (("a list", values[:1, :5].tolist()), ("an array", values[:1, :5].copy())):
        seconds = best_seconds(lambda point=point: [read_points(point, description) for _ in range(1000)], 9)
        report(f"one point, as {name} (µs)", 1e3 * seconds)
    batch = Upload(json.dumps(values[:5000, :5].tolist()).encode())
    report("5,000 × 5 points in JSON (ms)", 1e3 * best_seconds(lambda: read_points(batch, description), 9))


def mixed_table(path: Path) -> None:
    """Eight numbers, six categories and a timestamp, with a tenth of the cells blank."""
    rng = np.random.default_rng(0)
    columns = {f"x{index}": rng.normal(size=ROWS).round(4) for index in range(8)}
    for index, levels in enumerate((2, 3, 5, 10, 50, 300)):
        columns[f"k{index}"] = np.array([f"level {level}" for level in range(levels)])[rng.integers(levels, size=ROWS)]
    columns["when"] = np.datetime64("2024-01-01") + rng.integers(365 * 86_400, size=ROWS).astype("m8[s]")
    csv.write_csv(
        pa.table({name: pa.array(cells, mask=rng.random(ROWS) < 0.1) for name, cells in columns.items()}), path
    )
    theirs = best_seconds(lambda: csv.read_csv(path), repeats=3)
    ours = best_seconds(lambda: read_dataset(path, OPTIONS, whole_table=True), repeats=3)
    report("mixed CSV: time over pyarrow's", ours / theirs, at_most=6, detail=f"{ours:.2f} s against {theirs:.2f} s")

    dataset = read_dataset(path, OPTIONS, whole_table=True)
    description = dataset.description
    report("mixed rows, decoded (s)", best_seconds(lambda: decode_rows(dataset.values, description.columns), 3))
    row = decode_rows(dataset.values[:1], description.columns)[0].tolist()
    for name, point in (("list", row), ("dict", dict(zip(description.names, row, strict=True)))):
        seconds = best_seconds(lambda point=point: [read_points(point, description) for _ in range(1000)], 9)
        report(f"one mixed point, as a {name} (µs)", 1e3 * seconds)


def public_files(folder: Path) -> None:
    """Files as their publishers saved them."""
    for expected in json.loads((folder / "expected.json").read_text()):
        path = folder / expected["file"]
        read = read_dataset(path, OPTIONS).description
        means = [read_dataset(path, ColumnOptions(columns=[name])).description.columns[0].mean for name in read.names]
        agrees = (
            (read.rows, read.rows + read.rows_dropped) == (expected["complete_rows"], expected["rows"])
            and (not read.source.named or read.names == expected["numeric_columns"])
            and len(read.ignored_columns) == len(expected["text_columns"])
            and np.allclose(means, list(expected["means_over_present_cells"].values()), rtol=0, atol=1e-9)
        )
        report(f"{expected['file']}: read as expected", agrees, at_least=1)


def main() -> None:
    """Run them all."""
    folder = data_folder()
    values = np.random.default_rng(0).normal(size=(ROWS, COLUMNS))
    with tempfile.TemporaryDirectory() as scratch:
        clean_csv(Path(scratch, "full.csv"), values, "17 digits")
        clean_csv(Path(scratch, "short.csv"), values.round(4), "4 decimals")
        mixed_table(Path(scratch, "mixed.csv"))
    small_and_ready(values)
    if folder:
        public_files(folder / "files")


if __name__ == "__main__":
    main()
