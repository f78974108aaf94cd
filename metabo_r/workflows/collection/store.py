"""The folder of a collection: one small file for each finished task, and the run's seed."""

import json
import os
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from metabo_r.core.errors import InputError
from metabo_r.core.files import replace_file
from metabo_r.workflows.collection.job import OUTCOME_COLUMNS


class Store:
    def __init__(self, out: Any) -> None:
        if not isinstance(out, str | os.PathLike) or not str(out):
            raise InputError(f"out must be the path of a folder for the results, got {out!r}.")
        self.folder = Path(out).expanduser() / "finished"

    def seed(self) -> int | None:
        """The seed of the last run in this folder."""
        return self._read("seed").get("seed")

    def start(self, seed: int) -> None:
        with _writing(self.folder):
            self.folder.mkdir(parents=True, exist_ok=True)
        self.save("seed", {"seed": seed})

    def load(self, key: str) -> dict[str, Any] | None:
        """A finished task; None if there is none, or if its file is damaged."""
        record = self._read(key)
        return record if record.keys() >= {*OUTCOME_COLUMNS, "scores", "cpu_seconds"} else None

    def save(self, key: str, record: dict[str, Any]) -> None:
        with _writing(self.folder):
            replace_file(self.folder / f"{key}.json", json.dumps(record, indent=1).encode())

    @contextmanager
    def waiting_room(self) -> Iterator["WaitingRoom"]:
        with _writing(self.folder):
            file = tempfile.TemporaryFile(dir=self.folder)  # noqa: SIM115
        try:
            yield WaitingRoom(file, self.folder)
        finally:
            with suppress(OSError):  # closing tries once more what a full disk refused
                file.close()

    def _read(self, key: str) -> dict[str, Any]:
        try:
            record = json.loads((self.folder / f"{key}.json").read_bytes())
        except (OSError, ValueError):
            return {}
        return record if isinstance(record, dict) else {}


class WaitingRoom:
    """The data of tasks yet to run, kept out of memory in a file that ends with the process."""

    def __init__(self, file: IO[bytes], folder: Path) -> None:
        self._file, self._folder, self._lock = file, folder, threading.Lock()
        self._places: dict[str, tuple[int, int]] = {}

    def put(self, key: str, packed: bytes) -> None:
        with self._lock, _writing(self._folder):
            self._places[key] = self._file.seek(0, os.SEEK_END), self._file.write(packed)
            self._file.flush()

    def get(self, key: str) -> bytes:
        start, length = self._places[key]
        with self._lock:
            self._file.seek(start)
            return self._file.read(length)


@contextmanager
def _writing(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"Results cannot be stored in {str(folder.parent)!r}: {error.strerror}. Give out a "
            "folder that you can write to, with room. Finished tasks are kept."
        ) from None
