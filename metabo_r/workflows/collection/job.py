"""One task's benchmark, as it runs on a thread here or on a worker elsewhere."""

import pickle
import time
from typing import Any

from metabo_r.core.runtime import Run, checkpoint, single_threaded_blas
from metabo_r.workflows.benchmark.result import BenchmarkResult
from metabo_r.workflows.benchmark.workflow import benchmark_models
from metabo_r.workflows.collection.fingerprint import code_version
from metabo_r.workflows.collection.tasks import explained

#: What is kept of a task, as JSON values; or the reason why it failed.
Outcome = dict[str, Any] | str

_INTERVALS = ("univariate", "multivariate", "difference")
OUTCOME_COLUMNS: dict[str, type] = {
    "verdict": str,
    **dict.fromkeys(("p_value", "univariate_score", "multivariate_score", "difference"), float),
    **{f"{name}_{end}": float for name in _INTERVALS for end in ("low", "high")},
    **dict.fromkeys(("best_feature", "best_model", "champion", "notes"), str),
    "seed": int,
}


def run_task(packed: bytes, options: dict[str, Any], jobs: int = 1) -> Outcome:
    """Benchmark a pickled data set. With one job, call it from within `Run.map`."""
    clock = time.thread_time if jobs == 1 else time.process_time
    started = clock()
    try:
        with single_threaded_blas():  # again on this thread, since OpenMP's limit is per thread
            result = benchmark_models(pickle.loads(packed), **options, jobs=jobs, progress=False)
    except Exception as error:
        checkpoint()  # an interruption is not the task's failure
        return explained(error)
    return _record(result) | {"cpu_seconds": clock() - started}


def run_on_worker(packed: bytes, packed_options: bytes, expected_version: str) -> Outcome:
    """Both come pickled, so that the scheduler need not be able to import a user's model."""
    if code_version() != expected_version:
        return (
            f"A worker has metabo_r {code_version()} and the driver has {expected_version}. "
            "Install the same one on both, and restart the workers."
        )
    single_threaded_blas()  # for good: tasks that overlap would undo each other's limits
    options = pickle.loads(packed_options)
    [outcome] = Run(0, 1, False).map(lambda data: run_task(data, options), [packed], "")
    return outcome


def _record(result: BenchmarkResult) -> dict[str, Any]:
    record = {
        "best_feature": result.features["feature"].iloc[0],
        "best_model": result.models["model"].iloc[0],
        "notes": " ".join(result.notes),
        "scores": dict(zip(result.models["model"], result.models["score"], strict=True)),
    }
    for name in _INTERVALS:
        low, high = getattr(result, f"{name}_interval") or (None, None)
        record |= {f"{name}_low": low, f"{name}_high": high}
    return {name: getattr(result, name) for name in OUTCOME_COLUMNS if name not in record} | record
