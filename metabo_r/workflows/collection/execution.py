"""Where tasks run: on this machine's threads, or on a Dask cluster."""

import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from metabo_r.core.errors import InputError
from metabo_r.core.runtime import Run, single_threaded_blas
from metabo_r.workflows.collection.fingerprint import code_version
from metabo_r.workflows.collection.job import Outcome, run_on_worker, run_task
from metabo_r.workflows.collection.tasks import explained

#: Gives a task's pickled data and options by its key, and takes its outcome.
Load = Callable[[str], tuple[bytes, dict[str, Any]]]
Finish = Callable[[str, Outcome], None]

_STAGE = "Benchmarking tasks"
_POLL_SECONDS = 0.1
_SPARE_TASKS = 2  # wait at the scheduler, so that no worker waits for the driver


def run_locally(keys: Sequence[str], load: Load, finish: Finish, run: Run) -> None:
    if len(keys) >= run.jobs:
        run.map(lambda key: finish(key, run_task(*load(key))), keys, _STAGE)
        return
    with run.reporter(_STAGE, len(keys)) as report:  # too few tasks to fill the cores one each
        for done, key in enumerate(keys, 1):
            finish(key, run_task(*load(key), run.jobs))
            report(done)


def run_on_cluster(keys: Sequence[str], load: Load, finish: Finish, run: Run, client: Any) -> None:
    """Send each task with its data as a thread falls free, so that nothing piles up anywhere."""
    from distributed import KilledWorker

    waiting, done = list(reversed(keys)), 0
    running: dict[str, Any] = {}
    # Dask blames every task that a dying worker held. Each gets a last try with no other running.
    suspects: list[str] = []
    alone = False
    with single_threaded_blas(), run.reporter(_STAGE, len(keys)) as report:
        try:
            while waiting or running or suspects:
                for key in [key for key, future in running.items() if future.done()]:
                    outcome = _outcome(running.pop(key))
                    if isinstance(outcome, KilledWorker) and not alone:
                        suspects.append(key)
                        continue
                    finish(key, explained(outcome) if isinstance(outcome, Exception) else outcome)
                    done += 1
                report(done)
                room = _threads(client) + _SPARE_TASKS
                if suspects and not (waiting or running):
                    waiting, alone = [suspects.pop()], True
                while waiting and len(running) < room:
                    key = waiting.pop()
                    running[key] = _submit(client, *load(key), priority=len(waiting))
                time.sleep(_POLL_SECONDS)
        finally:
            for future in running.values():
                future.release()


@contextmanager
def connected(client: Any) -> Iterator[Any]:
    """A Dask client, from a client, a cluster or an address; None for none."""
    if client is None:
        yield None
        return
    try:
        from distributed import Client
    except ImportError:
        raise InputError("client needs Dask. Install it: pip install distributed.") from None
    if isinstance(client, Client):
        _threads(client)
        yield client
        return
    if not (client and isinstance(client, str)) and not hasattr(client, "scheduler_address"):
        raise InputError(
            "client must be a Dask client, a cluster, or a scheduler's address such as "
            f"'tcp://head-node:8786', got {client!r}."
        )
    try:
        own = Client(client, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {client}: {error}. Check the address, and that "
            "`dask scheduler` is running."
        ) from None
    with own:
        yield own


def _submit(client: Any, packed: bytes, options: dict[str, Any], priority: int) -> Any:
    import cloudpickle  # comes with Dask

    arguments = packed, cloudpickle.dumps(options), code_version()
    with warnings.catch_warnings():
        # Data that is scattered instead would be lost with the worker that holds it.
        warnings.filterwarnings("ignore", "Sending large graph")
        return client.submit(run_on_worker, *arguments, pure=False, priority=priority)


def _outcome(future: Any) -> Outcome | Exception:
    try:
        return future.result()
    except Exception as error:
        return error


def _threads(client: Any) -> int:
    try:
        if client.status == "running":
            return sum(client.nthreads().values())
    except OSError:
        pass
    raise InputError(
        "The Dask scheduler is gone, or the client is closed. Finished tasks are kept: start the "
        "cluster again and repeat the call."
    )
