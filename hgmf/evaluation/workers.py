"""Running trials, on every core once that repays the cost of starting processes."""

import copy
import re
import time
import warnings
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import joblib
import psutil

from hgmf.evaluation.conditions import Condition
from hgmf.evaluation.trial import Run, Trial

WARM_UP_SECONDS = 2.0
WORTHWHILE_SECONDS = 20.0  # Each process must first import torch and load the compiled kernels.
MAX_SAMPLES = 20_000  # A larger fit keeps the cores busy by itself.
MEMORY_MARGIN = 2


class Job(NamedTuple):
    """A trial, and the conditions to run it under."""

    trial: Trial
    conditions: Sequence[Condition] = (Condition(),)
    title: str = ""


def run_jobs(jobs: Sequence[Job], n_jobs: int | None) -> Iterator[tuple[int, list[Run]]]:
    """Yields each job's position and runs as it finishes. Each kind of warning is passed on once.

    Args:
        jobs: The work.
        n_jobs: The number of processes, or -1 for one per core. ``None`` starts in this process, and moves
            to as many as the cores and the memory allow when the remaining work looks long.
    """
    warned: set[str] = set()
    for number, runs, messages in _finished(jobs, n_jobs):
        for message in messages:
            kind = re.sub(r"\d+", "", message)  # Counts differ from one split to the next.
            if kind not in warned:
                warnings.warn(message, stacklevel=2)
            warned.add(kind)
        yield number, runs


def check_jobs(n_jobs: int | None) -> None:
    """Raises a ValueError for a number of processes that means nothing."""
    if n_jobs is not None and n_jobs != -1 and n_jobs < 1:
        raise ValueError(f"the number of jobs must be at least 1, or -1 for all cores, not {n_jobs}")


def _finished(jobs: Sequence[Job], n_jobs: int | None) -> Iterator[tuple[int, list[Run], list[str]]]:
    workers, done, started = joblib.effective_n_jobs(n_jobs or 1), 0, time.monotonic()
    while workers == 1 and done < len(jobs):
        yield _work(done, jobs[done])
        done, elapsed = done + 1, time.monotonic() - started
        remaining = elapsed / done * (len(jobs) - done)
        if n_jobs is None and elapsed > WARM_UP_SECONDS and remaining > WORTHWHILE_SECONDS:
            workers = min(_affordable(jobs[0].trial), len(jobs) - done)
    if done < len(jobs):
        pool = joblib.Parallel(workers, return_as="generator_unordered", batch_size=1, mmap_mode="c")
        yield from pool(joblib.delayed(_work)(number, jobs[number]) for number in range(done, len(jobs)))


def _affordable(trial: Trial) -> int:
    if len(trial.study.data) > MAX_SAMPLES or str(trial.study.model.device) != "cpu":
        return 1
    each = MEMORY_MARGIN * psutil.Process().memory_info().rss
    return max(1, min(joblib.cpu_count(), psutil.virtual_memory().available // each))


def _work(number: int, job: Job) -> tuple[int, list[Run], list[str]]:
    trial, runs, messages = copy.copy(job.trial), [], []  # The fitted model goes with the copy.
    for condition in job.conditions:
        try:
            with warnings.catch_warnings(record=True) as caught:
                runs.append(trial.run(condition))
        except ValueError as error:
            where = ", ".join(filter(None, (job.title, trial.split.name, condition.variant)))
            raise ValueError(f"{error} (in the run of {where})") from error
        if condition.failure == "none":  # Other warnings are of the damage that was simulated.
            messages += [str(warning.message) for warning in caught]
    return number, runs, messages
