"""Runs jobs in this process, in local processes, or on a Dask cluster."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Executor, Future, ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager

import cv2
lazy from distributed import Client, KilledWorker
lazy from threadpoolctl import threadpool_limits

from agent.errors import UserError
from agent.offline.evaluation.jobs import Job, frames_in
from agent.offline.evaluation.results import Score
from agent.offline.extras import require_extra

_CLUSTER_TIMEOUT = 30
_ONE_AT_A_TIME = threading.Lock()


def run_jobs(
    jobs: Sequence[Job], *, processes: int | None, scheduler: str | None, on_frames: Callable[..., None]
) -> list[Score]:
    """The scores in the jobs' order. `on_frames` gets how many frames were done, or nothing for one."""
    processes = min(processes or os.process_cpu_count() or 1, len(jobs))
    if scheduler is None and processes == 1:
        return [score for job in jobs for score in job(on_frame=on_frames)]
    with _local_pool(processes) if scheduler is None else _cluster(scheduler) as pool:
        futures: dict[Future[list[Score]], Job] = {
            (pool.submit(job) if scheduler is None else pool.submit(_run_alone, job)): job for job in jobs
        }
        for future in as_completed(futures):
            future.result()
            on_frames(frames_in(futures[future]))
        return [score for future in futures for score in future.result()]


@contextmanager
def _local_pool(processes: int) -> Iterator[Executor]:
    # Spawned, since a fork would copy locks that the progress bar's thread holds. Ctrl-C is this process's to handle.
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(processes, context, signal.signal, (signal.SIGINT, signal.SIG_IGN)) as pool:
        try:
            yield pool
        except BrokenProcessPool:
            raise UserError("a worker process died, perhaps for lack of memory; try a lower --jobs") from None
        except BaseException:
            # The pool would finish every job before it let the error through.
            pool.terminate_workers()
            raise


@contextmanager
def _cluster(scheduler: str) -> Iterator[Executor]:
    require_extra("cluster", "--scheduler", "distributed", "threadpoolctl")
    try:
        client = Client(scheduler, timeout=_CLUSTER_TIMEOUT, set_as_default=False)
    except OSError, ValueError:
        raise UserError("no Dask scheduler answers at --scheduler; give its address, as in tcp://HOST:8786") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=_CLUSTER_TIMEOUT)
        except TimeoutError:
            raise UserError("the Dask scheduler has no workers; start some with: dask worker ADDRESS") from None
        try:
            yield client.get_executor(pure=False)
        except (KilledWorker, CancelledError, ModuleNotFoundError) as cause:
            raise UserError(
                f"the Dask cluster gave up a job ({cause!r}); check that it is up, and that its workers have "
                "this version of stillwatch with the cluster extra, and enough memory"
            ) from None


def _run_alone(job: Job) -> list[Score]:
    """A Dask worker has threads of its own, and waiting for the GIL would slow some models more than others."""
    with _ONE_AT_A_TIME, threadpool_limits(1):
        threads = cv2.getNumThreads()
        cv2.setNumThreads(1)
        try:
            return job()
        finally:
            cv2.setNumThreads(threads)
