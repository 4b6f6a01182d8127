"""Threads over independent pieces of work. The compiled loops and BLAS release the GIL."""

import math
import os
import sys
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any, TypeVar

from threadpoolctl import OpenBLASController, ThreadpoolController

from densitas.machine import cpu_count

T = TypeVar("T")
R = TypeVar("R")

_WORTH_A_THREAD_NS = 400_000  # of work in all, under which waking another thread costs about what it saves
_BLOCK_NS = 20_000_000  # of work in one block: short, so that the threads finish together
_FEWEST_BLOCK_ITEMS = 16  # however dear each one is, so that a block's set-up is shared


class _State:
    """One process's pool, and what `SerialBlas` must put back when its last holder leaves."""

    def __init__(self) -> None:
        self.pool = ThreadPoolExecutor(cpu_count(), thread_name_prefix="densitas")
        self.thread = threading.local()
        self.lock = threading.Lock()
        self.blas_holders = 0
        self.blas_threads: list[tuple[Any, int]] = []


_state = cache(_State)
os.register_at_fork(after_in_child=_state.cache_clear)  # a child has none of its parent's threads


@cache
def _blas_libraries(_scipy_is_loaded: bool) -> list[Any]:
    """Finding them takes milliseconds, so it is done again only when SciPy has brought its own."""
    return list(ThreadpoolController().select(user_api="blas").lib_controllers)


def _set_threads(counts: Iterable[tuple[Any, int]]) -> None:
    for library, count in counts:
        library.set_num_threads(count)
    OpenBLASController.clear_controlling_thread()  # or threadpoolctl would ignore every other thread from now on


class SerialBlas:
    """Holds BLAS to one thread: its threads and ours together are several times slower than either alone.

    Unlike threadpoolctl's own context, it may be entered by many threads at once, and costs a few microseconds.
    """

    def __enter__(self) -> None:
        state = _state()
        with state.lock:
            state.blas_holders += 1
            if state.blas_holders == 1:
                libraries = _blas_libraries("scipy.linalg" in sys.modules)
                state.blas_threads = [(library, n) for library in libraries if (n := library.get_num_threads()) != 1]
                _set_threads((library, 1) for library, _ in state.blas_threads)

    def __exit__(self, *_error: object) -> None:
        state = _state()
        with state.lock:
            state.blas_holders -= 1
            if state.blas_holders == 0:
                _set_threads(state.blas_threads)


def parallel_map(function: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """`map` on every core. The caller works too, so it never waits behind another caller. Nested calls run serially."""
    state, work = _state(), list(items)
    if len(work) < 2 or getattr(state.thread, "busy", False):
        return [function(item) for item in work]
    pending = iter(range(len(work)))
    results: dict[int, R] = {}

    def drain() -> None:
        state.thread.busy = True
        try:
            for index in pending:
                results[index] = function(work[index])
        finally:
            state.thread.busy = False
            list(pending)  # after an error, leave the others nothing to start

    with SerialBlas():
        helpers = [state.pool.submit(drain) for _ in range(min(cpu_count(), len(work)) - 1)]
        drain()
        for helper in helpers:
            if not helper.cancel():
                helper.result()
    return [results[index] for index in range(len(work))]


def for_blocks(function: Callable[[slice], object], count: int, ns_each: float, most: int = sys.maxsize) -> None:
    """Call `function` on slices of `range(count)`, each of `most` items at most; in threads if the work is worth it."""
    if count * ns_each < _WORTH_A_THREAD_NS:
        for start in range(0, count, most):
            function(slice(start, start + most))
        return
    half_share = math.ceil(count / (2 * cpu_count()))
    size = min(most, half_share, max(_FEWEST_BLOCK_ITEMS, int(_BLOCK_NS / ns_each)))
    parallel_map(function, (slice(start, start + size) for start in range(0, count, size)))
