"""Who gets the cores.

Threaded BLAS slows small solves badly, and its idle threads spin. So a fit holds BLAS to one
thread and splits its own large loops over a pool. The number of cores is the one that BLAS was
allowed on entry, which honours OMP_NUM_THREADS, threadpoolctl and joblib's workers alike.
"""

import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from itertools import pairwise
from typing import Any, TypeVar

T = TypeVar("T")

# Waking a thread costs about as much as reading this many numbers from memory.
_NUMBERS_PER_THREAD = 400_000
_THREADED_BLAS_FLOPS = 3e8

_lock = threading.Lock()
_allowed: list[int] = []  # BLAS threads on entry, once for each open `own_threads`


@cache
def _libraries() -> list[Any]:
    import scipy.linalg  # noqa: F401  (loads SciPy's own BLAS, so that it is found too)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas").lib_controllers


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One pool for each process, because threads do not survive a fork."""
    return ThreadPoolExecutor(thread_name_prefix="mkl")


def _set_blas_threads(count: int) -> None:
    for library in _libraries():
        library.set_num_threads(count)


def cores() -> int:
    """How many threads we may run."""
    counts = _allowed[:1] or [library.get_num_threads() for library in _libraries()]
    return min(counts) if counts else os.cpu_count() or 1


@contextmanager
def own_threads() -> Iterator[None]:
    """Hold BLAS to one thread. It nests, and several threads may be inside at once."""
    with _lock:
        _allowed.append(cores())
        if len(_allowed) == 1:
            _set_blas_threads(1)
    try:
        yield
    finally:
        with _lock:
            count = _allowed.pop()
            if not _allowed:
                _set_blas_threads(count)


@contextmanager
def blas_threads(flops: float) -> Iterator[None]:
    """Inside `own_threads`, give BLAS the cores back for one call, if it is large enough."""
    if flops < _THREADED_BLAS_FLOPS or not _allowed:
        yield
        return
    _set_blas_threads(cores())
    try:
        yield
    finally:
        _set_blas_threads(1)


def in_parallel(work: Callable[[slice], T], length: int, numbers: float) -> list[T]:
    """Call `work` on slices that cover `range(length)`. `numbers` is how many it reads in all.

    `work` must release the GIL, and must not call this function.
    """
    parts = min(length, int(numbers // _NUMBERS_PER_THREAD))
    if parts < 2 or (parts := min(parts, cores())) < 2:
        return [work(slice(0, length))]
    first, *others = (
        slice(*ends) for ends in pairwise(length * part // parts for part in range(parts + 1))
    )
    pending = [_pool(os.getpid()).submit(work, part) for part in others]
    return [work(first), *(future.result() for future in pending)]
