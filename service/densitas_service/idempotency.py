"""Telling a retry from another request that has the same idempotency key."""

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property

from densitas.columns import Dataset
from densitas.options import FitOptions
from densitas_service.records import Marks
from densitas_service.storage.catalog import encode
from densitas_service.storage.files import checksum


@dataclass(frozen=True)
class KeyedRequest:
    """A fit that was posted with an idempotency `key`. `marks` are only those that the caller gave."""

    key: str
    dataset: Dataset
    options: FitOptions
    marks: Marks

    @property
    def key_digest(self) -> str:
        """The key, as the database keeps it."""
        return checksum(self.key.encode(errors="replace"))

    @cached_property
    def fingerprint(self) -> str:
        """A digest of the request."""
        return self._digest(encode(self.options))

    def _digest(self, stored_options: str) -> str:
        description = self.dataset.description
        digest = hashlib.sha256(repr((stored_options, description.names)).encode())
        for array in (self.dataset.values, self.dataset.weights, self.dataset.groups):
            if array is not None:
                digest.update(array.ravel().data)
        # The values hold only the levels' codes.
        levels = {column.name: column.levels for column in description.columns}
        for part in (levels, vars(self.marks)):
            if given := {name: value for name, value in part.items() if value is not None}:
                digest.update(json.dumps(given, sort_keys=True).encode())
        return digest.hexdigest()

    def repeats(self, stored_options: str, fingerprint: str) -> bool:
        """Whether this is the request that was stored so. Options compare by meaning, not by spelling."""
        is_alike = FitOptions.model_validate(json.loads(stored_options)) == self.options
        return is_alike and (fingerprint == self.fingerprint or fingerprint == self._digest(stored_options))
