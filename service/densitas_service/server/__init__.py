"""`serve` and `work`: one supervisor, warmed once, from which every other process is forked."""

import gc
import logging
import os
import signal
import socket
import stat
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import IO

from threadpoolctl import OpenBLASController, ThreadpoolController

from densitas.machine import cpu_count
from densitas_service import logs
from densitas_service.errors import StartupError
from densitas_service.server.folder import lock_database, with_key
from densitas_service.server.supervisor import Role, Supervisor
from densitas_service.settings import Settings
from densitas_service.storage.database import is_embedded, sqlite_file

log = logging.getLogger("densitas.server")

# macOS's BLAS, Accelerate, runs on libdispatch, which does not work in a child forked after its first use.
_FORKS_AFTER_BLAS = sys.platform != "darwin"
_BACKLOG = 2048  # uvicorn's own: callers wait here while the HTTP processes start


def serve(settings: Settings) -> None:
    """Run `settings.workers` HTTP processes and the fit worker, until SIGINT or SIGTERM."""
    if is_embedded(settings) and not settings.fit_workers:
        raise StartupError("DENSITAS_FIT_WORKERS=0 needs a Postgres database, where other workers do the fits")
    with _started(settings) as stack:
        lock = [stack.enter_context(lock_database(sqlite_file(settings)))] if is_embedded(settings) else []
        # prometheus_client reads this as it is imported, so the HTTP layer is imported after it.
        os.environ["PROMETHEUS_MULTIPROC_DIR"] = stack.enter_context(tempfile.TemporaryDirectory(prefix="densitas-"))
        from densitas_service.server.api import bind, run_api

        listener = stack.enter_context(bind(settings.host, settings.port))
        settings = with_key(settings).model_copy(update={"port": listener.getsockname()[1]})
        supervisor = _warm_supervisor(settings, stack)
        stack.callback(listener.close)  # before the children drain, so that new callers are refused and do not hang
        roles = [Role("http", partial(run_api, settings, listener))] * settings.workers
        roles += _fit_roles(settings, unused=[listener, *lock])
        listener.listen(_BACKLOG)
        host = f"[{settings.host}]" if ":" in settings.host else settings.host
        log.info(f"serving on http://{host}:{settings.port}")
        supervisor.keep_running(roles)


def work(settings: Settings) -> None:
    """Run a fit worker alone, until SIGINT or SIGTERM."""
    if is_embedded(settings):
        raise StartupError("a worker joins a cluster: set DENSITAS_DATABASE_URL to Postgres, or use `densitas serve`")
    if not settings.fit_workers:
        raise StartupError("a worker with DENSITAS_FIT_WORKERS=0 would do nothing; unset it")
    with _started(settings) as stack:
        _warm_supervisor(settings, stack).keep_running(_fit_roles(settings))


@contextmanager
def _started(settings: Settings) -> Iterator[ExitStack]:
    logs.configure(settings)
    log.info("starting")
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))  # as process 1 of a container, it would be ignored
    # The files hold users' rows. The group keeps its rights, as a container may come back as another user of it.
    os.umask(os.umask(stat.S_IRWXO) | stat.S_IRWXO)
    _follow_cpu_quota()
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        yield stack
    log.info("stopped")


def _follow_cpu_quota() -> None:
    """BLAS and Arrow count the machine's cores, not a container's share of them."""
    os.environ.setdefault("OMP_NUM_THREADS", str(cpu_count()))  # for those that have yet to be loaded
    for library in ThreadpoolController().lib_controllers:
        library.set_num_threads(min(library.num_threads, cpu_count()))
    OpenBLASController.clear_controlling_thread()  # or no other thread could change the number again


def _warm_supervisor(settings: Settings, stack: ExitStack) -> Supervisor:
    def set_up() -> None:
        from densitas_service.storage.setup import prepare

        prepare(settings)

    supervisor = Supervisor()
    stack.callback(supervisor.stop, settings.drain_seconds)
    with supervisor.meanwhile(set_up):
        from densitas.fitting.pipeline import warm_up
    if _FORKS_AFTER_BLAS:
        warm_up()
    else:
        with supervisor.meanwhile(warm_up):  # fills the cache on disk, from which each child then loads
            pass
    gc.freeze()  # the children's collectors then neither walk these objects nor copy their pages
    return supervisor


def _fit_roles(settings: Settings, unused: Sequence[socket.socket | IO[str]] = ()) -> list[Role]:
    from densitas_service.jobs.fitter import Fitters
    from densitas_service.jobs.worker import run_worker

    if not settings.fit_workers:
        return []
    fitters = Fitters()
    worker = Role("worker", partial(run_worker, settings, fitters), unused)
    return [worker, *[Role("fitter", fitters.serve, unused)] * settings.fit_workers]
