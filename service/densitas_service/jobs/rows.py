"""A dataset's arrays as a file, kept from a fit's acceptance to its end."""

import io
import zipfile

import numpy as np

from densitas.columns import Dataset, Description
from densitas.errors import FitError


def pack_rows(dataset: Dataset) -> bytes:
    file = io.BytesIO()
    if dataset.weights is None:
        np.savez(file, values=dataset.values)
    else:
        np.savez(file, values=dataset.values, weights=dataset.weights)
    return file.getvalue()


def unpack_rows(content: bytes, description: Description) -> Dataset:
    try:
        with np.load(io.BytesIO(content)) as arrays:  # a zip file, so each array has a CRC
            return Dataset(values=arrays["values"], weights=arrays.get("weights"), description=description)
    except (zipfile.BadZipFile, ValueError, EOFError):
        raise FitError("the stored rows are missing or damaged; post them again") from None
