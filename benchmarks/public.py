"""The public data, from a folder laid out as docs/performance.md describes."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd


def arrays(data: Path, kind: str) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    """The name, the training rows and the test rows of each numeric table of that kind."""
    for path in sorted((data / kind).glob("*.npz")):
        with np.load(path) as split:
            yield path.stem, split["train"].astype(float), split["test"].astype(float)


def mixed_tables(data: Path) -> Iterator[tuple[str, pd.DataFrame, pd.DataFrame]]:
    """The same for the tables with categories."""
    for path in sorted((data / "mixed").glob("*.train.csv.gz")):
        name = path.name.partition(".")[0]
        yield name, pd.read_csv(path), pd.read_csv(path.with_name(f"{name}.test.csv.gz"))
