import errno
import os
import resource
import shutil
import subprocess
import sys
import time
from types import SimpleNamespace

import pytest

from metabo_r.core.files import check_room, replace_file, replacing

WRITER = """import sys
from pathlib import Path
from metabo_r.core.files import replacing
with replacing({Path(sys.argv[1]): b"unfinished"}):
    print(flush=True)
    input()"""


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def test_the_draft_of_a_running_writer_stays_and_that_of_a_killed_one_goes(tmp_path):
    target = tmp_path / "result"
    command = [sys.executable, "-c", WRITER, target]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as writer:
        writer.stdout.readline()
        replace_file(target, b"first")
        assert len(names(tmp_path)) == 2
        writer.kill()
    assert target.read_bytes() == b"first"
    replace_file(target, b"second")
    assert names(tmp_path) == ["result"]


def test_another_machines_draft_goes_once_it_is_old_and_a_users_file_never(tmp_path):
    fresh, old = (f".draft-00000000-999999999-0000000{end}" for end in "ab")
    for name, age in {fresh: 60, old: 7200, ".draft-of-my-paper": 7200}.items():
        (tmp_path / name).touch()
        os.utime(tmp_path / name, (time.time() - age,) * 2)
    replace_file(tmp_path / "result", b"")
    assert names(tmp_path) == [fresh, ".draft-of-my-paper", "result"]


def test_no_file_changes_unless_all_can_be_written(tmp_path):
    (tmp_path / "a").write_bytes(b"old")
    files = {tmp_path / "a": b"new", tmp_path / "absent" / "b": b"new"}
    with pytest.raises(FileNotFoundError), replacing(files):
        pass
    assert names(tmp_path) == ["a"]
    assert (tmp_path / "a").read_bytes() == b"old"


def test_a_file_keeps_its_permissions_and_a_new_one_gets_the_usual(tmp_path):
    (tmp_path / "usual").touch()
    (tmp_path / "private").touch(0o600)
    for name in ("new", "private"):
        replace_file(tmp_path / name, b"x")
    assert (tmp_path / "new").stat().st_mode == (tmp_path / "usual").stat().st_mode
    assert (tmp_path / "private").stat().st_mode & 0o777 == 0o600


def test_a_file_that_is_being_read_is_replaced_once_it_is_free(tmp_path, monkeypatch):
    refusals, replace = [PermissionError(errno.EACCES, "Access is denied")] * 2, os.replace

    def as_on_windows(draft, target):
        if refusals:
            raise refusals.pop()
        replace(draft, target)

    monkeypatch.setattr(os, "replace", as_on_windows)
    replace_file(tmp_path / "job.json", b"{}")
    assert not refusals
    assert names(tmp_path) == ["job.json"]


def test_too_little_room_is_found_and_the_trial_leaves_nothing(tmp_path, monkeypatch):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (10**6, limits[1]))
    try:
        check_room(tmp_path, 10**6)
        with pytest.raises(OSError, match="too large"):
            check_room(tmp_path, 10**6 + 1)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=10**8))
    with pytest.raises(OSError, match="No space"):
        check_room(tmp_path, 10**9)
    assert names(tmp_path) == []
