"""The service as a whole: fitting, finding and naming models."""

import os
import uuid
from collections.abc import Iterator, Mapping
from typing import Any, Self

from densitas_service.client.connection import Connection
from densitas_service.client.encoding import spelled, with_options, with_rows
from densitas_service.client.model import RemoteModel
from densitas_service.http import schemas


class Client:
    """A connection to a running service. Threads may share one, and a `with` block closes it.

    Args:
        url: The service's address. By default `DENSITAS_URL`, or else http://127.0.0.1:8000.
        api_key: Either of the service's keys. By default `DENSITAS_API_KEY`.
        timeout: The seconds to wait for an answer.
        retries: How often to repeat a request while the service is busy or restarting.
    """

    def __init__(
        self, url: str | None = None, api_key: str | None = None, *, timeout: float = 600.0, retries: int = 4
    ) -> None:
        url = url or os.environ.get("DENSITAS_URL") or "http://127.0.0.1:8000"
        self._connection = Connection(url, api_key or os.environ.get("DENSITAS_API_KEY"), timeout, retries)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the connections to the service."""
        self._connection.close()

    def fit(
        self,
        data: Any,
        method: str = "auto",
        params: Mapping[str, Any] | None = None,
        *,
        wait: bool = True,
        progress: bool = True,
        **options: Any,
    ) -> RemoteModel:
        """Fit on the service, with the data and options of `densitas.fit`. With `wait=False`, return once queued."""
        headers = {"Idempotency-Key": uuid.uuid4().hex, **({"Prefer": "wait=1"} if wait else {})}
        request = with_rows(data, {"method": method, "params": params, **options}, headers)
        accepted = self._connection.send("POST", "models", **request).json()
        model = RemoteModel(self._connection, accepted["id"])
        return model.wait(progress=progress) if wait and accepted["status"] != "ready" else model

    def model(self, name: str) -> RemoteModel:
        """The model with this id or alias. An alias is looked up afresh at every call."""
        return RemoteModel(self._connection, name)

    def models(self) -> Iterator[schemas.Model]:
        """Every model, newest first."""
        cursor = None
        while True:
            response = self._connection.send("GET", "models", params=spelled({"cursor": cursor}))
            page = schemas.ModelPage.model_validate_json(response.content)
            yield from page.items
            if (cursor := page.next_cursor) is None:
                return

    def set_alias(self, name: str, model: RemoteModel | str) -> RemoteModel:
        """Point `name` at `model`, in one step, and return the model under that name."""
        target = model if isinstance(model, str) else model.name
        self._connection.send("PUT", "aliases", name, **with_options({"model_id": target}))
        return self.model(name)

    def aliases(self) -> dict[str, str]:
        """Each alias, with its model's id."""
        return {alias["name"]: alias["model_id"] for alias in self._connection.send("GET", "aliases").json()["items"]}

    def delete_alias(self, name: str) -> None:
        """Remove the alias `name`. Its model stays."""
        self._connection.send("DELETE", "aliases", name)
