"""Analyses that run in the background, each in a folder named by its id."""

import json
import re
import secrets
import shutil
import threading
import traceback
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from datetime import datetime
from pathlib import Path
from queue import SimpleQueue
from typing import Any, Literal

from filelock import FileLock, Timeout

import metabo_r
from metabo_r.core.errors import InputError
from metabo_r.core.files import patiently, write_whole
from metabo_r.core.rescue import rescuing
from metabo_r.core.results import Result
from metabo_r.data.dataset import Dataset
from metabo_r.report.settings import Settings
from metabo_r.workflows.analysis.duration import EXPECTED

State = Literal["running", "finished", "failed", "cancelled", "interrupted"]

_ID = re.compile(r"[0-9a-f]{32}")
_AT_ONCE = 2
_RECORD, _DATA, _RESULT, _LOCK = "job.json", "data.zip", "result.zip", "running.lock"


@dataclass(frozen=True, kw_only=True)
class Job:
    """The call ``function(data, **options)``, on data that ``reading`` took from ``source``."""

    title: str
    function: str
    options: dict[str, Any]
    source: str
    reading: dict[str, Any]
    id: str = ""
    started: str = ""
    state: State = "running"
    message: str = ""

    def file_name(self, ending: str, source: str = "") -> str:
        """For a download, so that those of different jobs do not share a name."""
        words = f"{Path(source or self.source).stem[:60]} {self.title} {self.id[:6]}"
        return "_".join([*re.findall(r"[\w-]+", words), ending])


class _Stopped(Exception):
    """Unwinds an analysis from its progress function."""


@dataclass
class _Running:
    lock: FileLock  # the system frees it if the process dies, which shows the interruption
    progress: tuple[str, int, int] = ("Waiting for an earlier job to finish", 0, 0)
    expected: str = ""
    stop_as: State | None = None
    future: Future[None] = field(default_factory=Future)

    def report(self, stage: str, done: int, total: int) -> None:
        if self.stop_as:
            raise _Stopped
        if stage.startswith(EXPECTED):
            self.expected = f"{stage} "
        else:
            self.progress = (self.expected + stage, done, total)


class Jobs:
    def __init__(self, folder: Path, threads: int | None) -> None:
        try:
            folder.mkdir(0o700, parents=True, exist_ok=True)
            folder.chmod(0o700)
        except OSError as error:
            raise InputError(
                f"Cannot keep jobs in {str(folder)!r}: {error.strerror}. Choose another folder."
            ) from error
        self.folder, self._threads = folder, threads
        self.news: SimpleQueue[Job] = SimpleQueue()
        self._running: dict[str, _Running] = {}
        self._pool = ThreadPoolExecutor(_AT_ONCE)
        self._probing = threading.Lock()

    def start(self, plan: Job, data: Dataset) -> Job:
        started = f"{datetime.now():%Y-%m-%d %H:%M:%S}"
        job = replace(plan, id=secrets.token_hex(16), started=started, state="running", message="")
        lock = FileLock(self.path(job, _LOCK), thread_local=False)
        try:
            (self.folder / job.id).mkdir(0o700)
            lock.acquire()
        except OSError as error:
            raise InputError(f"Cannot write to {str(self.folder)!r}: {error.strerror}.") from error
        metabo_r.save_result(data, self.path(job, _DATA))  # a job may stop while it still waits
        running = self._running[job.id] = _Running(lock)
        self._write(job)
        running.future = self._pool.submit(self._work, job, data, running)
        self.news.put(job)
        return job

    def check(self, function: str, data: Dataset, options: dict[str, Any]) -> None:
        """Raise what the analysis would, as it checks its options before its first stage."""

        def stop(*_: Any) -> None:
            raise _Stopped

        with suppress(_Stopped):
            Settings(function, options=options).run(data, jobs=1, progress=stop)

    def listed(self) -> list[Job]:
        """Every job, the newest first."""
        jobs = []
        for record in self.folder.glob(f"*/{_RECORD}"):
            with suppress(InputError):  # deleted meanwhile
                jobs.append(self.get(record.parent.name))
        return sorted(jobs, key=lambda job: job.started, reverse=True)

    def get(self, job_id: str) -> Job:
        if not _ID.fullmatch(job_id):
            raise InputError("A job id has 32 letters and digits. Check that you copied all of it.")
        job = self._read(job_id)
        if job.state != "running" or job_id in self._running:
            return job
        try:
            with self._probing, FileLock(self.path(job, _LOCK), timeout=0):
                job = self._read(job_id)  # it may have ended meanwhile
        except Timeout:
            return job
        return replace(job, state="interrupted") if job.state == "running" else job

    def progress(self, job: Job) -> tuple[str, int, int]:
        running = self._running.get(job.id)
        if running is None:
            return ("Running in another copy of the app", 0, 0)
        return ("Cancelling", 0, 0) if running.stop_as else running.progress

    def cancel(self, job: Job) -> None:
        if running := self._running.get(job.id):
            running.stop_as = "cancelled"
            if running.future.cancel():
                self._end(replace(job, state="cancelled"))

    def delete(self, job: Job) -> None:
        if self.get(job.id).state == "running":
            raise InputError("This job is still running. Cancel it first.")
        try:
            shutil.rmtree(self.folder / job.id)
        except OSError as error:
            raise InputError(f"Cannot delete {error.filename!r}: {error.strerror}.") from error

    def data(self, job: Job) -> Dataset:
        if not self.path(job, _DATA).exists():
            raise InputError("This job stopped before its data was saved. Upload the file again.")
        return metabo_r.load_result(self.path(job, _DATA))

    def result(self, job: Job) -> Result:
        return metabo_r.load_result(self.path(job, _RESULT))

    def path(self, job: Job, name: str) -> Path:
        return self.folder / job.id / name

    def close(self) -> None:
        """Interrupt what is running. A job that is compiling stops by itself afterwards."""
        unfinished = list(self._running.values())
        for running in unfinished:
            running.stop_as = running.stop_as or "interrupted"
        self._pool.shutdown(wait=False)
        wait([running.future for running in unfinished], timeout=2)

    def _work(self, job: Job, data: Dataset, running: _Running) -> None:
        try:
            running.report("Starting", 0, 0)
            plan = Settings(job.function, options=job.options)
            result = plan.run(data, jobs=self._threads, progress=running.report)
            running.report("Saving the result", 0, 0)
            with rescuing(result):
                metabo_r.save_result(result, self.path(job, _RESULT))
            job = replace(job, state="finished")
        except _Stopped:
            job = replace(job, state=running.stop_as or "interrupted")
        except Exception as error:
            job = replace(job, state="failed", message=message_of(error))
        finally:
            self._end(job)

    def _end(self, job: Job) -> None:
        try:
            self._write(job)
        finally:
            self._running[job.id].lock.release()
            del self._running[job.id]

    def _write(self, job: Job) -> None:
        write_whole(self.path(job, _RECORD), json.dumps(asdict(job), indent=2).encode())

    def _read(self, job_id: str) -> Job:
        try:
            record = json.loads(patiently((self.folder / job_id / _RECORD).read_bytes))
            return Job(**record | {"id": job_id})
        except FileNotFoundError:
            raise InputError("There is no job with this id. It may have been deleted.") from None
        except (OSError, ValueError, TypeError) as error:
            raise InputError(f"The record of this job cannot be read ({error}).") from error


def message_of(error: Exception) -> str:
    """The library's own message, or for a fault of ours what a bug report needs."""
    if isinstance(error, InputError):
        return str(error)
    place = traceback.extract_tb(error.__traceback__)[-1]
    return f"Unexpected error in {Path(place.filename).name}, line {place.lineno}: {error!r}"
