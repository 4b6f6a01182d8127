"""An HTTP process."""

import socket
from types import FrameType

import uvicorn

from densitas.numerics.parallel import SerialBlas
from densitas_service.chores import repeat
from densitas_service.errors import StartupError
from densitas_service.http.app import create_app
from densitas_service.registry import Registry
from densitas_service.settings import Settings

_REFRESH_SECONDS = 0.25
_KEEP_ALIVE_SECONDS = 75  # longer than clients and load balancers keep a connection, so that they close it first


def bind(host: str, port: int) -> socket.socket:
    """A socket that does not listen yet, so that callers are refused until there is someone to answer."""
    listener = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET, proto=socket.IPPROTO_TCP)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind((host, port))
    except OSError as error:
        listener.close()
        raise StartupError(
            f"cannot listen on {host} port {port}: {error.strerror}; try another --port or --host"
        ) from None
    return listener


def run_api(settings: Settings, listener: socket.socket) -> None:
    registry = Registry(settings)
    repeat(registry.loader.refresh, _REFRESH_SECONDS)

    class Server(uvicorn.Server):
        def handle_exit(self, sig: int, frame: FrameType | None) -> None:
            registry.draining.set()
            super().handle_exit(sig, frame)

    config = uvicorn.Config(
        create_app(settings, registry),
        log_config=None,
        access_log=False,
        server_header=False,
        proxy_headers=False,
        ws="none",
        timeout_keep_alive=_KEEP_ALIVE_SECONDS,
    )
    with SerialBlas():  # held once here, so that no small query pays to set it
        Server(config).run([listener])
