"""Fits leave BLAS as they found it, however they overlap, and survive a fork."""

import multiprocessing
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from types import SimpleNamespace

import numpy as np
import pytest
from numba.core.compiler_lock import global_compiler_lock
from scipy.spatial.distance import cdist
from threadpoolctl import ThreadpoolController, threadpool_limits

import mkl
from mkl import threads
from mkl.evaluation import running
from mkl.kernels.stacks.stored import StoredStack

PATIENCE = 60  # seconds, after which a wait counts as a hang
X = np.random.default_rng(0).normal(size=(60, 3))
K = np.array([np.exp(-cdist(column, column, "sqeuclidean")) for column in np.hsplit(X, 3)])
y = X[:, 0] + X[:, 1] > 0


def limits():
    return set(threads._limits())


@pytest.fixture
def three_threads():
    """The user's limit is 3, and no thread owns it."""
    before = limits()
    if not before:
        pytest.skip("threadpoolctl sees no BLAS")
    with ThreadPoolExecutor(1) as other:
        limiter = other.submit(threadpool_limits, 3, "blas").result()
    if limits() != {3}:
        pytest.skip("this BLAS has a limit for each thread")
    yield
    with ThreadPoolExecutor(1) as other:
        other.submit(limiter.restore_original_limits).result()


class Paused:
    """Work in a thread that outlives it. The work waits where it first calls `pause`."""

    def __init__(self, work):
        self.thread = ThreadPoolExecutor(1)
        self._reached, self._resumed = threading.Event(), threading.Event()
        self._future = self.thread.submit(work, self._pause)
        assert self._reached.wait(PATIENCE)

    def _pause(self, *_):
        self._reached.set()
        assert self._resumed.wait(PATIENCE)

    def finish(self):
        self._resumed.set()
        return self._future.result(PATIENCE)


def fit(pause):
    """The cores that the fit had after its pause."""
    cores = []
    mkl.learn(K, y, progress=lambda *_: (pause(), cores.append(threads.cores())))
    return cores[-1]


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_overlapping_fits_hold_blas_until_the_last_ends(three_threads, order):
    fits = Paused(fit), Paused(fit)
    for index in order:
        assert limits() == {1}
        assert fits[index].finish() == 3
    assert limits() == {3}


def test_overlapping_evaluations_give_blas_its_threads_back(three_threads, monkeypatch):
    own, run_fold = threading.local(), running.run_fold

    def paused_fold(*arguments):
        own.pause()
        assert (threads.cores(), limits()) == (1, {1})
        return run_fold(*arguments)

    def evaluate(pause):
        own.pause = pause
        mkl.evaluate(K, y, folds=2, repeats=1, Cs=[1], n_jobs=1)

    monkeypatch.setattr(running, "run_fold", paused_fold)
    for evaluation in Paused(evaluate), Paused(evaluate):
        evaluation.finish()
    assert limits() == {3}


def test_after_a_fit_any_thread_can_set_the_limit(three_threads):
    finished = Paused(fit)
    finished.finish()
    with threadpool_limits(2):
        assert limits() == {2}


def test_a_large_call_gets_the_threads_unless_another_fit_runs(three_threads):
    with threads.own_threads():
        with threads.blas_threads(1e12):
            assert limits() == {3}
        assert limits() == {1}
        other = Paused(fit)
        with threads.blas_threads(1e12):
            assert limits() == {1}
        other.finish()


def test_a_large_call_outside_a_fit_changes_no_limit(three_threads):
    other = Paused(fit)
    with threads.blas_threads(1e12):
        other.finish()
    assert limits() == {3}


class LimitForEachThread(threading.local):
    """As Intel's BLAS has, and OpenBLAS when it is built on OpenMP."""

    limit = 4

    def get_num_threads(self):
        return self.limit

    def set_num_threads(self, limit):
        self.limit = limit


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_each_thread_gets_its_own_limit_back(monkeypatch, order):
    library = LimitForEachThread()
    blas = SimpleNamespace(lib_controllers=[library])
    monkeypatch.setattr(threads, "_blas", lambda: blas)

    def limited_to(limit):
        def work(pause):
            library.limit = limit
            with threads.own_threads():
                pause()
                during = library.limit, threads.cores()
            return *during, library.limit

        return Paused(work)

    fits, expected = [limited_to(2), limited_to(5)], [(1, 2, 2), (1, 5, 5)]
    for index in order:
        assert fits[index].finish() == expected[index]
    assert library.limit == 4


@pytest.fixture
def unseen_blas(monkeypatch):
    """Eight cores, and no BLAS to be seen but that of SCS, which cannot run threads."""
    import scs  # noqa: F401

    serial = ThreadpoolController().select(threading_layer="disabled")
    monkeypatch.setattr(
        ThreadpoolController, "__init__", lambda self: vars(self).update(vars(serial))
    )
    monkeypatch.setattr(threads, "_blas", threads._blas.__wrapped__)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(8), raising=False)
    for variable in "OMP_NUM_THREADS", "VECLIB_MAXIMUM_THREADS":
        monkeypatch.delenv(variable, raising=False)


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({}, 8),
        ({"OMP_NUM_THREADS": "1"}, 1),
        ({"OMP_NUM_THREADS": " 3,2"}, 3),
        ({"OMP_NUM_THREADS": "64"}, 8),
        ({"OMP_NUM_THREADS": "0"}, 8),
        ({"OMP_NUM_THREADS": "many"}, 8),
        ({"OMP_NUM_THREADS": "4", "VECLIB_MAXIMUM_THREADS": "2"}, 2),
    ],
)
def test_where_no_blas_is_seen_the_environment_decides(
    unseen_blas, monkeypatch, variables, expected
):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert len(threads.in_parallel(lambda part: part, 100, 1e12)) == expected


def run_in_forked_child(check):
    child = multiprocessing.get_context("fork").Process(target=check)
    child.start()
    child.join(PATIENCE)
    child.kill()
    child.join()
    assert child.exitcode == 0


forking = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
with_threads = pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")


class PausingStack(StoredStack):
    """Waits in its first pass over the kernels, which is inside a cached property."""

    def _scan(self, v):
        self.pause()
        return super()._scan(v)


def fit_paused_in_its_checks(pause):
    stack = PausingStack(K, "abc")
    stack.pause = pause
    mkl.learn(stack, y)


@forking
@with_threads
@pytest.mark.parametrize("work", [fit, fit_paused_in_its_checks])
def test_a_child_forked_during_a_fit_can_fit_with_all_threads(three_threads, work):
    expected = mkl.learn(K, y).objective

    def check():
        assert limits() == {3}
        assert mkl.learn(K, y).objective == pytest.approx(expected)
        assert threads.in_parallel(lambda part: part.stop, 3, 1e12) == [1, 2, 3]

    other = Paused(work)
    try:
        run_in_forked_child(check)
    finally:
        other.finish()
    assert limits() == {3}


@contextmanager
def large_call():
    with threads.own_threads(), threads.blas_threads(1e12):
        yield


@forking
@with_threads
@pytest.mark.parametrize("held", [lambda: threads._lock, lambda: global_compiler_lock, large_call])
def test_a_fork_waits_for_the_locks_of_a_fit(three_threads, held):
    def hold(pause):
        with held():
            pause()

    def check():
        with held():
            assert mkl.learn(K, y).converged

    mkl.learn(K, y)
    release = threading.Timer(0.3, Paused(hold).finish)
    release.start()
    run_in_forked_child(check)
    release.join()
