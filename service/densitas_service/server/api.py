"""An HTTP process."""

import asyncio
import signal
import socket
from contextlib import suppress

import uvicorn

from densitas.numerics.parallel import SerialBlas
from densitas_service.errors import StartupError
from densitas_service.http.app import create_app
from densitas_service.registry import Registry
from densitas_service.server.connections import evicting_protocol, most_connections, most_requests
from densitas_service.settings import Settings
from densitas_service.storage import notices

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
    """Answer requests until SIGTERM, and then finish those in hand."""
    registry = Registry(settings)
    notices.follow(registry.stores.engine, "densitas_changes", registry.loader.refresh)
    connections = most_connections()
    config = uvicorn.Config(
        create_app(settings, registry, most_requests(connections)),
        http=evicting_protocol(connections),
        log_config=None,
        access_log=False,
        server_header=False,
        proxy_headers=False,
        ws="none",
        timeout_keep_alive=_KEEP_ALIVE_SECONDS,
    )
    with SerialBlas():  # held once here, so that no small query pays to set it
        _Server(config, registry).run([listener])


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, registry: Registry) -> None:
        super().__init__(config)
        self._registry = registry

    async def main_loop(self) -> None:
        """Uvicorn's wakes ten times a second to look for a signal. This wakes for one, or for the Date header."""
        stopping = asyncio.Event()
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, stopping.set)
        while not (await self.on_tick(0) or stopping.is_set()):
            with suppress(TimeoutError):
                await asyncio.wait_for(stopping.wait(), 1.0)
        self.should_exit = True
        self._registry.draining.set()
