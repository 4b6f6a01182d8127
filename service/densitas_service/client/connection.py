"""Requests to the service: retried while it is busy or restarting, and raising its own message when refused."""

import time
from typing import Any
from urllib.parse import quote

import httpx

from densitas.errors import DensitasError, InputError, LimitError
from densitas_service.errors import ConflictError, NotFoundError, QueueFullError, UnavailableError

_PAUSES = (0.5, 1.0, 2.0, 4.0)  # seconds before each retry; together they outlast a quick restart
_TRY_AGAIN = (429, 502, 503, 504)  # a full queue; and a service, or a proxy before it, that is busy or restarting
_CONNECT_SECONDS = 10  # to connect, however long an answer may take


class AccessError(DensitasError):
    """The key is missing or wrong, or may not do this."""


_ERROR_OF: dict[int, type[DensitasError]] = {
    401: AccessError,
    403: AccessError,
    404: NotFoundError,
    409: ConflictError,
    413: LimitError,
    422: InputError,
    429: QueueFullError,
    502: UnavailableError,
    503: UnavailableError,
    504: UnavailableError,
}


class Connection:
    """The pool of HTTP connections that a `Client` and its models share."""

    def __init__(self, url: str, api_key: str | None, timeout: float, retries: int) -> None:
        if not url.lower().startswith(("http://", "https://")):
            raise InputError("the service's address must start with http:// or https://")
        headers = {"Authorization": f"Bearer {api_key}"} if api_key else {}
        self._http = httpx.Client(
            base_url=url, headers=headers, timeout=httpx.Timeout(timeout, connect=_CONNECT_SECONDS)
        )
        self._retries = retries

    def close(self) -> None:
        """Close every connection."""
        self._http.close()

    def send(self, method: str, *segments: str, **request: Any) -> httpx.Response:
        """Send httpx's `request` to the path of these `segments`, and return the successful response.

        Every request is safe to repeat, as a fit carries an idempotency key, and a rollback a condition.
        """
        if any(segment in ("", ".", "..") for segment in segments):
            raise InputError("a model's id or alias cannot be empty, or only dots")
        path = "/".join(quote(segment, safe="") for segment in segments)
        attempt = 0
        while True:
            last = attempt >= self._retries
            try:
                response = self._http.request(method, path, **request)
            except httpx.TransportError as error:
                # After a timeout the service is probably still at work on the request, so another would only add to it.
                if last or not isinstance(error, httpx.NetworkError | httpx.RemoteProtocolError):
                    raise UnavailableError(f"no answer from {self._http.base_url.netloc.decode()}: {error}") from error
            else:
                if response.is_success:
                    return response
                if last or response.status_code not in _TRY_AGAIN:
                    raise _refusal(response)
            time.sleep(_PAUSES[min(attempt, len(_PAUSES) - 1)])
            attempt += 1


def _refusal(response: httpx.Response) -> DensitasError:
    if response.headers.get("content-type", "").startswith("application/problem+json"):
        detail = response.json()["detail"]
    else:
        detail = f"{response.url.path} answered {response.status_code} {response.reason_phrase}"
    return _ERROR_OF.get(response.status_code, DensitasError)(detail)
