"""A dataset's arrays as a file, kept from a fit's acceptance to its end."""

import io
import zipfile

import numpy as np

from densitas.columns import Dataset, Description
from densitas.errors import FitError


def pack_rows(dataset: Dataset) -> bytes:
    """The dataset's arrays, in NumPy's zip format."""
    file, arrays = io.BytesIO(), {"values": dataset.values, "weights": dataset.weights, "groups": dataset.groups}
    np.savez(file, allow_pickle=False, **{name: array for name, array in arrays.items() if array is not None})
    return file.getvalue()


def unpack_rows(content: bytes, description: Description) -> Dataset:
    """The inverse of `pack_rows`. Raises `FitError` if the file is damaged."""
    try:
        with np.load(io.BytesIO(content)) as arrays:  # a zip file, so each array has a CRC
            return Dataset(
                values=arrays["values"],
                weights=arrays.get("weights"),
                groups=arrays.get("groups"),
                description=description,
            )
    except (zipfile.BadZipFile, ValueError, EOFError):
        raise FitError("the stored rows are missing or damaged; post them again") from None
