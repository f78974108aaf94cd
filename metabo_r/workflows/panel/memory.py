"""Keeps the panels' searches of a wide table within memory."""

from metabo_r.core.runtime import Run
from metabo_r.prepare.study import Study

_BYTES_AT_ONCE = 80_000_000  # of tables in preparation, which takes five times as much


def within_memory(run: Run, study: Study) -> Run:
    """The same run on few enough threads that their prepared copies of a wide table fit."""
    return Run(run.seed, min(run.jobs, max(2, _BYTES_AT_ONCE // study.x.nbytes)), run.progress)
