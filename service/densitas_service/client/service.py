"""The service as a whole: fitting, finding and naming models."""

import os
import uuid
from collections.abc import Iterator, Mapping
from typing import Any, Self

from densitas_service.client.connection import Connection
from densitas_service.client.encoding import spelled, with_options, with_rows
from densitas_service.client.model import RemoteModel, name_of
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
        method: str | None = None,
        params: Mapping[str, Any] | None = None,
        *,
        like: RemoteModel | str | None = None,
        wait: bool = True,
        progress: bool = True,
        **options: Any,
    ) -> RemoteModel:
        """Fit a density to a table on the service, and return the model there.

        Args:
            data, method, params: As for `densitas.fit`.
            like: A model, its id or an alias. Its options, its tags and its columns' kinds are the defaults.
            wait: Whether to return once the model is ready, and not once it is queued.
            progress: Whether to show a progress bar meanwhile.
            **options: The others of `densitas.fit`, such as `label` and `tags`; and `expose_rows`, which lets the
                query-only key ask a model that is a sum over its training rows.

        Raises:
            InputError: If the table or an option cannot be used.
            FitError: If the fit that is waited for fails, or is cancelled.
        """
        headers = {"Idempotency-Key": uuid.uuid4().hex, **({"Prefer": "wait=1"} if wait else {})}
        options = {"method": method, "params": params, "like": like and name_of(like, "like"), **options}
        request = with_rows(data, options, headers, send_name=True)  # the file's name is the default label
        accepted = self._connection.send("POST", "models", **request).json()
        model = RemoteModel(self._connection, accepted["id"])
        return model.wait(progress=progress) if wait and accepted["status"] != "ready" else model

    def model(self, name: str) -> RemoteModel:
        """The model with this id or alias. An alias is looked up afresh at every call."""
        return RemoteModel(self._connection, name)

    def models(self, search: str | None = None) -> Iterator[schemas.Model]:
        """Every model, newest first; or those that have each word of `search` in their label, tags or columns."""
        cursor = None
        while True:
            response = self._connection.send("GET", "models", params=spelled({"cursor": cursor, "search": search}))
            page = schemas.ModelPage.model_validate_json(response.content)
            yield from page.items
            if (cursor := page.next_cursor) is None:
                return

    def set_alias(self, name: str, model: RemoteModel | str, *, force: bool = False) -> RemoteModel:
        """Point `name` at `model`, in one step, and return the model under that name.

        Without `force`, raises `ConflictError` if the model cannot answer the queries of the one that it replaces.
        """
        self._connection.send(
            "PUT", "aliases", name, **with_options({"model_id": name_of(model, "model"), "force": force})
        )
        return self.model(name)

    def rollback(self, name: str) -> RemoteModel:
        """Point the alias `name` where it did before, and return the model under that name.

        A second call goes further back. Raises `ConflictError` if there is no earlier model, or it has been deleted.
        """
        condition = {"if_model_id": self.alias(name).model_id}  # so that a retry cannot undo a second move
        self._connection.send("POST", "aliases", name, "rollback", **with_options(condition))
        return self.model(name)

    def alias(self, name: str) -> schemas.Alias:
        """Where the alias `name` points, and its `history`."""
        return schemas.Alias.model_validate_json(self._connection.send("GET", "aliases", name).content)

    def aliases(self) -> dict[str, str]:
        """Each alias, with its model's id."""
        return {alias["name"]: alias["model_id"] for alias in self._connection.send("GET", "aliases").json()["items"]}

    def delete_alias(self, name: str) -> None:
        """Remove the alias `name`. Its model stays."""
        self._connection.send("DELETE", "aliases", name)
