"""Runs a generator in another process.

Compiled solvers hold the interpreter for minutes, print to the terminal, and may call `exit`. Only
a process of their own can be silenced, and stopped by Ctrl-C or a time limit.
"""

import atexit
import os
import pickle
import signal
import subprocess
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from queue import Empty, SimpleQueue
from threading import Thread
from typing import Any, TypeVar

import cloudpickle

from mkl.errors import InputError, SolverError

T = TypeVar("T")

_POLL = 0.2  # seconds; Windows does not interrupt a longer wait


def last_yielded(job: Callable[[], Iterator[T]], name: str, seconds: float | None) -> T | None:
    """The last value that `job()` yields within `seconds`, which do not count the process's start.

    `name` is the subject of an error's message.
    """
    try:
        request = cloudpickle.dumps(job)
    except (TypeError, pickle.PicklingError) as error:
        raise SolverError(f'{name} cannot copy these kernels ({error}); use "newton"') from None
    worker, last = _take(), None
    try:
        for kind, value in worker.replies(request, seconds):
            if kind == "value":
                last = value
            elif kind == "error":
                raise value
            elif kind == "crash":
                raise SolverError(f'{name} failed ({value}); use solver="newton"')
            elif kind == "done":
                _idle(os.getpid()).append(worker)
                return last
    except BaseException:
        worker.stop()
        raise
    worker.stop()
    return last


@cache
def _idle(process: int) -> list["_Worker"]:
    """Workers are kept, as importing cvxpy takes longer than a small solve. A fork has its own."""
    return []


@atexit.register
def _stop_idle() -> None:
    for worker in _idle(os.getpid()):
        worker.stop()


def _take() -> "_Worker":
    with suppress(IndexError):
        while (worker := _idle(os.getpid()).pop()).process.poll() is not None:
            worker.stop()
        return worker
    return _Worker()


class _Worker:
    def __init__(self) -> None:
        self.process: Any = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
        )
        self._replies: SimpleQueue[tuple[str, Any]] = SimpleQueue()
        Thread(target=self._listen, daemon=True).start()

    def _listen(self) -> None:
        with self.process.stdout as pipe, suppress(EOFError, pickle.UnpicklingError):
            while True:
                self._replies.put(pickle.load(pipe))
        self._replies.put(("crash", f"its process ended with code {self.process.wait()}"))

    def replies(self, request: bytes, seconds: float | None) -> Iterator[tuple[str, Any]]:
        with suppress(OSError):  # the listener reports a process that has ended
            pickle.dump(request, self.process.stdin)
            self.process.stdin.flush()
        deadline = float("inf")
        while time.monotonic() < deadline:
            try:
                reply = self._replies.get(timeout=_POLL)
            except Empty:
                continue
            if reply[0] == "begun" and seconds is not None:
                deadline = time.monotonic() + seconds
            yield reply

    def stop(self) -> None:
        self.process.kill()
        self.process.wait()
        with suppress(OSError):
            self.process.stdin.close()


def _answer(request: bytes) -> Iterator[tuple[str, Any]]:
    try:
        job = pickle.loads(request)
        yield "begun", None
        for value in job():
            yield "value", value
        yield "done", None
    except (InputError, SolverError) as error:
        yield "error", error
    except BaseException as error:  # a panic in Rust is no Exception
        yield "crash", " ".join(f"{type(error).__name__}: {error}".split())[:200]


def _serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    warnings.simplefilter("ignore")
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a solver prints goes nowhere
    import cvxpy  # noqa: F401  (before any clock starts)

    while True:
        for reply in _answer(pickle.load(sys.stdin.buffer)):
            pickle.dump(reply, replies)
            replies.flush()


if __name__ == "__main__":
    with suppress(EOFError):
        _serve()
