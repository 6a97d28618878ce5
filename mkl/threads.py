"""Who gets the cores.

Threaded BLAS slows small solves badly, and its idle threads spin. So a fit holds BLAS to one
thread and splits its own large loops over a pool. The number of cores is the one that BLAS was
allowed on entry, which honours OMP_NUM_THREADS, threadpoolctl and joblib's workers alike.

Some BLAS libraries keep one limit for the whole process, and others one for each thread. Which is
which depends on their build and on threadpoolctl's version, so the code here suits both.
"""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from functools import cache
from itertools import pairwise, repeat
from typing import TYPE_CHECKING, TypeVar

from mkl import forks

if TYPE_CHECKING:
    from threadpoolctl import ThreadpoolController

T = TypeVar("T")

# Waking a thread costs about as much as reading this many numbers from memory.
_NUMBERS_PER_THREAD = 400_000
_THREADED_BLAS_FLOPS = 1.5e9  # below, the threads cost our own loops more than they save
_LIMIT_VARIABLES = "VECLIB_MAXIMUM_THREADS", "OMP_NUM_THREADS"  # the first is Accelerate's own


@dataclass
class _Hold:
    """One thread's stay inside `own_threads`."""

    limits: list[int]  # each BLAS's threads, to be given back
    cores: int


_holds: dict[int, _Hold] = {}  # by the identity of the thread
_lock = threading.RLock()  # guards `_holds` and every change of a limit
_threaded_call = threading.RLock()  # OpenBLAS can hang if it is forked while its threads work


def cores() -> int:
    """How many threads we may run."""
    if hold := _holds.get(threading.get_ident()):
        return hold.cores
    with _lock:
        return _cores_within(next(iter(_holds.values())).limits if _holds else _limits())


@contextmanager
def own_threads() -> Iterator[None]:
    """Hold BLAS to one thread. It nests, and several threads may be inside at once."""
    if threading.get_ident() in _holds:
        yield
        return
    try:
        _take_hold()
        yield
    finally:
        _release_hold()


@contextmanager
def one_core() -> Iterator[None]:
    """As `own_threads`, but our own loops and large calls of BLAS get no other core either."""
    with own_threads():
        hold = _holds[threading.get_ident()]
        before, hold.cores = hold.cores, 1
        try:
            yield
        finally:
            hold.cores = before


def blas_threads(flops: float) -> AbstractContextManager[None]:
    """Inside `own_threads`, give BLAS the cores for one large call, unless another fit runs."""
    hold = flops >= _THREADED_BLAS_FLOPS and _holds.get(threading.get_ident())
    return _given_back(hold) if hold and hold.cores > 1 and len(_holds) == 1 else nullcontext()


@contextmanager
def _given_back(hold: _Hold) -> Iterator[None]:
    with _threaded_call:
        try:
            with _lock:
                _set_limits(hold.limits)
            yield
        finally:
            with _lock:
                _set_limits(repeat(1))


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
    results = [work(first)]
    for part, future in zip(others, pending, strict=True):  # on a busy machine, some have not begun
        results.append(work(part) if future.cancel() else future.result())
    return results


def in_parallel_over_triangle(work: Callable[[slice], T], length: int, numbers: float) -> list[T]:
    """`in_parallel` over the rows of an upper triangle, so that the parts have equal areas."""

    if numbers < 2 * _NUMBERS_PER_THREAD:
        return [work(slice(0, length))]

    def row(place: int) -> int:
        return round(length * (1 - (1 - place / length) ** 0.5))

    return in_parallel(lambda part: work(slice(row(part.start), row(part.stop))), length, numbers)


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One pool for each process, because threads do not survive a fork."""
    return ThreadPoolExecutor(thread_name_prefix="mkl")


def _take_hold() -> None:
    with _lock:
        if _holds:  # so that we read the user's limits, and not another fit's
            _set_shared_limits(next(iter(_holds.values())).limits)
        limits = _limits()
        _holds[threading.get_ident()] = _Hold(limits, _cores_within(limits))
        _set_limits(repeat(1))


def _release_hold() -> None:
    with _lock:
        if hold := _holds.pop(threading.get_ident(), None):
            _set_limits(hold.limits)
            if _holds:
                _set_shared_limits(repeat(1))


def _release_lost_holds() -> None:
    """Of all threads, only the one that forked lives on in the child."""
    lost = [_holds.pop(thread) for thread in list(_holds) if thread != threading.get_ident()]
    if lost and not _holds:
        _set_shared_limits(lost[0].limits)


@cache
def _blas() -> "ThreadpoolController":
    """The libraries that can run threads. That of SCS cannot, and Apple's Accelerate is unseen."""
    import scipy.linalg  # noqa: F401  (loads SciPy's own BLAS, so that it is found too)
    from threadpoolctl import ThreadpoolController

    found = ThreadpoolController().select(user_api="blas")
    threaded = [each for each in found.info() if each.get("threading_layer") != "disabled"]
    return found.select(filepath=[each["filepath"] for each in threaded])


@cache
def _no_library() -> "ThreadpoolController":
    """Its `limit` reads no library's settings, which would be a twentieth of a small fit."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(filepath=[])


def _limits() -> list[int]:
    return [library.get_num_threads() for library in _blas().lib_controllers]


def _set_limits(limits: Iterable[int]) -> None:
    for library, limit in zip(_blas().lib_controllers, limits, strict=False):
        library.set_num_threads(limit)
    # From threadpoolctl 3.8, the thread that sets OpenBLAS's limit owns it, and other threads are
    # ignored until that one leaves a `with` block. This block changes no limit.
    with _no_library().limit():
        pass


def _set_shared_limits(limits: Iterable[int]) -> None:
    """Set only the limits that the whole process shares. The others end with the thread."""
    thread = threading.Thread(target=_set_limits, args=(limits,))
    thread.start()
    thread.join()


def _cores_within(limits: list[int]) -> int:
    """Where no BLAS tells its limit, the environment does."""
    if limits:
        return max(limits)
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    for variable in _LIMIT_VARIABLES:
        outermost = os.environ.get(variable, "").split(",")[0].strip()  # "4,2" is for nested loops
        if outermost.isdecimal() and int(outermost) > 0:
            return min(int(outermost), usable or 1)
    return usable or 1


forks.wait_for(_threaded_call, outermost=True)
forks.wait_for(_lock)
forks.in_child(_release_lost_holds)
