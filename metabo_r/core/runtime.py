"""How long work runs: its seed, its threads, its progress bar and its interruption."""

import secrets
import sys
import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, closing, contextmanager
from functools import lru_cache
from typing import Any, TypeVar

import numpy as np
from joblib import cpu_count
from numba.core import event
from threadpoolctl import ThreadpoolController
from tqdm import tqdm

from metabo_r.core.errors import InputError, check_count

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

#: Show a bar or not, or call ``progress(stage, done, total)``; what it raises stops the work.
Progress = bool | Callable[[str, int, int], object]

LARGEST_SEED = 2**31 - 1  # fits an R integer
_POLL_SECONDS = 0.1
_NEVER = np.zeros(1, dtype=bool)
_worker = threading.local()


class _Stopped(Exception):
    """Unwinds a worker whose run was interrupted or has failed elsewhere."""


def stop_flag() -> np.ndarray:
    """One boolean that turns true when this task should end. Kernels can watch it."""
    return getattr(_worker, "stop", _NEVER)


def checkpoint() -> None:
    """Call between the steps of a long task, so that Ctrl-C stops it promptly."""
    if stop_flag()[0]:
        raise _Stopped


class Run:
    """The ``seed``, ``jobs`` and ``progress`` of one analysis, checked and put to work."""

    def __init__(self, seed: int | None, jobs: int | None, progress: Progress) -> None:
        drawn = secrets.randbelow(LARGEST_SEED) if seed is None else seed
        self.seed = check_count("seed", drawn, 0, LARGEST_SEED)
        self.jobs = cpu_count() if jobs is None else check_count("jobs", jobs)
        if not (isinstance(progress, bool) or callable(progress)):
            raise InputError(f"progress must be true, false or a function, got {progress!r}.")
        self.progress = progress

    def rng(self, purpose: str, *index: int) -> np.random.Generator:
        """The random stream of one named piece of work, whichever thread runs it and when."""
        key = (*index, *purpose.encode())
        return np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=key))

    def map(
        self, task: Callable[[Item], Outcome], items: Sequence[Item], stage: str
    ) -> list[Outcome]:
        """Run ``task`` on every item, on threads, and return the outcomes in order."""
        with self.stream(task, items, stage) as outcomes:
            return list(outcomes)

    def stream(
        self, task: Callable[[Item], Outcome], items: Sequence[Item], stage: str
    ) -> AbstractContextManager[Iterator[Outcome]]:
        """Like `map`, but outcomes are handed over one by one, and leaving stops the threads.

        Called from within a task, it runs on that task's thread and shows nothing.
        """
        return closing(self._outcomes(task, items, stage))

    def _outcomes(
        self, task: Callable[[Item], Outcome], items: Sequence[Item], stage: str
    ) -> Generator[Outcome, None, None]:
        if hasattr(_worker, "stop"):
            for item in items:
                checkpoint()
                yield task(item)
            return
        stop = _NEVER.copy()
        finished: list[object] = []
        pool = ThreadPoolExecutor(self.jobs, initializer=setattr, initargs=(_worker, "stop", stop))
        with single_threaded_blas(), self.reporter(stage, len(items)) as report:
            try:
                pending: list[Future[Outcome]] = []
                for item in items:
                    pending.append(pool.submit(task, item))
                    pending[-1].add_done_callback(lambda _: finished.append(None))
                pending.reverse()
                while pending:
                    # Short waits keep the main thread awake to Ctrl-C, also inside R.
                    ready = wait(pending[-1:], timeout=_POLL_SECONDS).done
                    report(len(finished))
                    if ready:
                        yield pending.pop().result()
                report(len(items))
            finally:
                stop[0] = True
                # A worker cannot be stopped while it compiles; it ends by itself afterwards.
                pool.shutdown(wait=not _compiler.busy, cancel_futures=True)

    @contextmanager
    def reporter(self, stage: str, total: int) -> Iterator[Callable[[int], object]]:
        """A function to call with the number of items done so far."""
        progress = self.progress
        if callable(progress):
            yield lambda done: progress(stage, done, total)
            return
        with tqdm(
            desc=stage,
            total=total,
            disable=not progress,
            delay=1,
            leave=False,
            smoothing=0,
            miniters=0,
            mininterval=0.2 if sys.stderr.isatty() else 2,
            bar_format="{desc}: {percentage:3.0f}% |{bar:24}| {remaining} left",
        ) as bar:

            def report(done: int) -> None:
                if progress and _compiler.busy and not _compiler.announced:
                    _compiler.announced = True
                    bar.write("Compiling kernels. This happens once per install.", sys.stderr)
                bar.update(done - bar.n)

            yield report


def single_threaded_blas() -> Any:
    """A context in which linear algebra adds no threads, so its rounding ignores the cores."""
    return _thread_pools(len(sys.modules)).limit(limits=1)


@lru_cache(maxsize=1)
def _thread_pools(modules_imported: int) -> ThreadpoolController:
    """Finding the pools is slow, and only an import can bring a new one."""
    import scipy.linalg  # noqa: F401  (loads scipy's own BLAS, so that it is limited too)

    return ThreadpoolController()


class _CompilerWatch(event.Listener):
    """Knows when numba compiles, which it does only where its cache has nothing."""

    busy = 0
    announced = False

    def on_start(self, _: event.Event) -> None:
        self.busy += 1

    def on_end(self, _: event.Event) -> None:
        self.busy -= 1


_compiler = _CompilerWatch()
event.register("numba:compile", _compiler)
