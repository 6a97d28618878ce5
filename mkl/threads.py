"""Who gets the cores.

Threaded BLAS slows small solves badly, and its idle threads spin. So a fit holds BLAS to one
thread and splits its own large loops over a pool. The number of cores is the one that BLAS was
allowed on entry, which honours OMP_NUM_THREADS, threadpoolctl and joblib's workers alike.
"""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from itertools import pairwise, repeat
from typing import Any, TypeVar

T = TypeVar("T")

# Waking a thread costs about as much as reading this many numbers from memory.
_NUMBERS_PER_THREAD = 400_000
_THREADED_BLAS_FLOPS = 1.5e9  # below, the threads cost our own loops more than they save

_lock = threading.Lock()
_allowed: list[list[int]] = []  # each BLAS's threads on entry, once for each open `own_threads`


@cache
def _libraries() -> list[Any]:
    import scipy.linalg  # noqa: F401  (loads SciPy's own BLAS, so that it is found too)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas").lib_controllers


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One pool for each process, because threads do not survive a fork."""
    return ThreadPoolExecutor(thread_name_prefix="mkl")


def _set_blas_threads(counts: Iterable[int]) -> None:
    for library, count in zip(_libraries(), counts, strict=False):
        library.set_num_threads(count)


def _blas_threads_allowed() -> list[int]:
    entered = _allowed[:1]
    return entered[0] if entered else [library.get_num_threads() for library in _libraries()]


def cores() -> int:
    """How many threads we may run. Some BLAS, such as that of SCS, never has more than one."""
    return max(_blas_threads_allowed() or [os.cpu_count() or 1])


@contextmanager
def own_threads() -> Iterator[None]:
    """Hold BLAS to one thread. It nests, and several threads may be inside at once."""
    with _lock:
        _allowed.append(_blas_threads_allowed())
        if len(_allowed) == 1:
            _set_blas_threads(repeat(1))
    try:
        yield
    finally:
        with _lock:
            counts = _allowed.pop()
            if not _allowed:
                _set_blas_threads(counts)


@contextmanager
def blas_threads(flops: float) -> Iterator[None]:
    """Inside `own_threads`, give BLAS the cores back for one call, if it is large enough."""
    if flops < _THREADED_BLAS_FLOPS or not _allowed:
        yield
        return
    _set_blas_threads(_blas_threads_allowed())
    try:
        yield
    finally:
        _set_blas_threads(repeat(1))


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
