"""Who may ask what. Every path needs a key unless it is listed here, so a new route starts out closed."""

from hmac import compare_digest
from urllib.parse import urlsplit

from fastapi import HTTPException, Request, Response
from pydantic import SecretStr
from starlette.types import ASGIApp, Receive, Scope, Send

from densitas_service.cache import Loaded
from densitas_service.http.problems import problem
from densitas_service.settings import Settings, is_loopback

PROBES = frozenset({"/healthz", "/readyz", "/v2/health/live", "/v2/health/ready"})
_PAGES = frozenset({"/", "/docs", "/openapi.json"})  # they hold no data, and ask for the key themselves
_PAGE_FOLDERS = ("/console/", "/docs/")


def is_public(path: str) -> bool:
    """Whether `path` is served with no key."""
    return path in PROBES or path in _PAGES or path.startswith(_PAGE_FOLDERS)


def has_full_access(request: Request) -> bool:
    """Whether the caller has the API key, or the service has no key at all."""
    return bool(request.scope["full_access"])


def require_full_access(request: Request, action: str) -> None:
    """Refuse the query-only key with 403, saying that it cannot do `action`."""
    if not has_full_access(request):
        raise HTTPException(403, f"the query-only key cannot {action}; use the API key")


def require_answers(request: Request, loaded: Loaded) -> None:
    """Refuse the query-only key any question of a sum over training rows, unless the model's owner allows it.

    No question is safe: with enough densities alone, the rows can be solved for.
    """
    if loaded.model.holds_rows and not loaded.expose_rows and not has_full_access(request):
        raise HTTPException(
            403,
            f"the query-only key cannot ask model {loaded.id}, whose answers could give away its training rows; "
            "its owner can set expose_rows, or fit it with the method auto or mixture",
        )


class Gate:
    """Checks the key. With no key set, it checks that no web page from elsewhere is behind the request."""

    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self.app = app
        self.api_key = _encoded(settings.api_key)
        self.query_key = _encoded(settings.query_key)
        self.refusal = self._check_key if self.api_key or self.query_key else self._check_source
        self.last_local_host = b"localhost"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Pass the request on, or answer 401 or 403."""
        refusal = self.refusal(scope, dict(scope["headers"])) if scope["type"] == "http" else None
        await (refusal or self.app)(scope, receive, send)

    def _check_key(self, scope: Scope, headers: dict[bytes, bytes]) -> Response | None:
        scheme, _, key = headers.get(b"authorization", b"").partition(b" ")
        key = key.strip() if scheme.lower() == b"bearer" else b""
        scope["full_access"] = _matches(key, self.api_key)
        if scope["full_access"] or _matches(key, self.query_key) or is_public(scope["path"]):
            return None
        detail = "the key is not valid" if key else "this service needs a key"
        return problem(scope, 401, f"{detail}; send it as 'Authorization: Bearer KEY'", {"WWW-Authenticate": "Bearer"})

    def _check_source(self, scope: Scope, headers: dict[bytes, bytes]) -> Response | None:
        """A foreign Host is how DNS rebinding looks, and a foreign Origin is another site's form or script."""
        scope["full_access"] = True
        host, origin = headers.get(b"host", b"localhost"), headers.get(b"origin")
        if host != self.last_local_host:  # parsing an address would cost a tenth of a small query
            if _local_port(b"//" + host) is None:
                return _foreign(scope, "Host")
            self.last_local_host = host
        if origin is not None and _local_port(origin) != _local_port(b"//" + host):
            return _foreign(scope, "Origin")
        return None


def _encoded(key: SecretStr | None) -> bytes:
    return key.get_secret_value().encode() if key else b""


def _matches(sent: bytes, key: bytes) -> bool:
    return bool(key) and compare_digest(sent, key)


def _local_port(url: bytes) -> int | None:
    """The port of a URL on this machine (0 if it gives none), or None for any other URL."""
    try:
        parts = urlsplit(url.decode("latin-1"))
        return (parts.port or 0) if is_loopback(parts.hostname or "") else None
    except ValueError:
        return None


def _foreign(scope: Scope, header: str) -> Response:
    detail = f"the {header} header is foreign, and with no key only localhost is served; set DENSITAS_API_KEY"
    return problem(scope, 403, detail)
