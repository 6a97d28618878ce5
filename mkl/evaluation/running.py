"""Runs an evaluation's jobs: here, in other processes, or on a cluster."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import chain
from numbers import Integral
from typing import TYPE_CHECKING, TypeAlias

import joblib
import numpy as np
from threadpoolctl import ThreadpoolController
from tqdm import tqdm

from mkl.cluster import spread
from mkl.data import Dataset
from mkl.errors import InputError
from mkl.evaluation.checkpoint import Journal, Place
from mkl.evaluation.fold import Work, run_fold
from mkl.evaluation.outcomes import Outcome
from mkl.evaluation.planning import Design, Job, Plan
from mkl.kernels.stacks.base import Stack
from mkl.kernels.stacks.stored import StoredStack
from mkl.memory import available_bytes, require_memory
from mkl.path_types import PathLike
from mkl.threads import cores, one_core

if TYPE_CHECKING:
    from distributed import Client

Scheduler: TypeAlias = "str | Client | None"

_WORTH_PROCESSES = 3000  # small fits, which take about as long as starting the processes does


@dataclass(frozen=True)
class Machinery:
    """Where the jobs run, on which no result depends. The fields are those of `mkl.evaluate`."""

    n_jobs: int | None = None
    scheduler: Scheduler = None
    checkpoint: PathLike | None = None
    progress: bool = True

    def __post_init__(self) -> None:
        if self.n_jobs is None:
            return
        if self.scheduler is not None:
            raise InputError(
                "a scheduler's workers take the place of jobs; give only one of the two"
            )
        if not isinstance(self.n_jobs, Integral) or not self.n_jobs:
            raise InputError(
                f"the number of jobs is {self.n_jobs!r}; give 1 or more, or -1 for all"
            )

    def run(
        self, work: Work, plan: Plan, kernels: int, journal: Journal | None
    ) -> tuple[dict[Place, Outcome], int]:
        """All outcomes, and how many of them an earlier run had left."""
        earlier = journal.read() if journal else {}
        done: dict[Place, Outcome] = {}
        total = len(plan.jobs) * (1 + plan.design.permutations)
        hidden = None if self.progress else True  # None leaves it to whether there is a terminal
        bar = tqdm(total=total, unit="split", leave=False, delay=1, disable=hidden)

        def waiting() -> Iterator[Job]:
            for job in chain(plan.jobs, plan.shuffled_jobs()):
                if (place := (job.permutation, job.number)) in earlier:
                    done[place] = earlier[place]
                    bar.update()
                else:
                    yield job

        with bar:
            for place, outcome in self._outcomes(
                work, waiting(), self._workers(plan, work.design, total, kernels)
            ):
                done[place] = outcome
                if journal:
                    journal.add(place, outcome)
                bar.update()
        return done, len(done.keys() & earlier.keys())

    def _outcomes(
        self, work: Work, jobs: Iterable[Job], workers: int
    ) -> Iterator[tuple[Place, Outcome]]:
        """As they finish. Processes share one memory-mapped copy of the kernels."""
        given = work.data.kernels
        if isinstance(given, Stack) and not given.travels:
            if self.scheduler is not None or self.n_jobs not in (None, 1):
                raise InputError("this stack is on a cluster already; leave out jobs and scheduler")
            workers = 1
        if self.scheduler is not None:
            return spread(self.scheduler, partial(run_job, work), jobs)
        parallel = joblib.Parallel(workers, return_as="generator_unordered")
        return parallel(joblib.delayed(run_job)(work, job) for job in jobs)

    def _workers(self, plan: Plan, design: Design, total: int, kernels: int) -> int:
        if self.n_jobs is not None:
            return min(joblib.effective_n_jobs(self.n_jobs), total)
        numbers, fits = kernels * len(plan.target) ** 2, total
        if plan.has_inner_folds:
            fits *= 1 + plan.tuning.folds * plan.steps * len(plan.tuning.ps or [None])
        cost = len(plan.target.targets) ** 0.5 + numbers / 2e6 + kernels / 20 * design.baselines
        if fits * cost * (1 + design.views) < _WORTH_PROCESSES:
            return 1
        room = available_bytes() // (24 * numbers + 2**28)
        return max(1, min(cores(), joblib.cpu_count(), total, room))


def run_job(work: Work, job: Job) -> tuple[Place, Outcome]:
    """On one core wherever it runs, because the order of sums depends on the number of threads."""
    with one_core(), _openmp().limit(limits=1):
        return (job.permutation, job.number), run_fold(work, job)


def packed(data: Dataset) -> Dataset:
    """With stored matrices in one block, which is quick to cut and which processes can map."""
    K: object = data.kernels.matrices if isinstance(data.kernels, StoredStack) else data.kernels
    if data.matrices is None or not isinstance(K, np.ndarray | list):
        return data
    if isinstance(K, np.ndarray) and K.dtype.kind == "f" and K.flags.c_contiguous:
        return replace(data, matrices=replace(data.matrices, values=np.asarray(K)))
    dtype = np.dtype(np.float32 if all(matrix.dtype == np.float32 for matrix in K) else float)
    needed = float(dtype.itemsize * len(K) * len(data) ** 2)
    require_memory(needed, "a copy of the kernels", "save them as one (m, N, N) array")
    return replace(data, matrices=replace(data.matrices, values=np.array(K, dtype, order="C")))


@cache
def _openmp() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="openmp")
