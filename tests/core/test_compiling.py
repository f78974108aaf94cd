"""The kernel cache, on an install of three small files, each run in a process of its own."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import metabo_r

KERNELS = {
    "factor.py": "FACTOR = 2\n",
    "inner.py": """from metabo_r.core.compiling import inlined
from metabo_r.factor import FACTOR

@inlined
def scaled(x):
    return FACTOR * x
""",
    "steps/outer.py": """from metabo_r.core.compiling import kernel
from metabo_r.steps import (
    middle,
)

@kernel
def answer(x):
    return middle.scaled(x) + 1
""",
    "steps/middle.py": "from metabo_r.inner import scaled\n",
}
RUN = """from metabo_r.steps.outer import answer
print(answer(10), "loaded" if answer.stats.cache_hits else "compiled")"""


class Install:
    def __init__(self, folder):
        self.package, self.home = folder / "metabo_r", folder / "home"
        for name in ("core", "steps"):
            (self.package / name).mkdir(parents=True)
        for name in ("version", "core/compiling", "core/errors", "core/files", "core/kernel_cache"):
            shutil.copy(Path(metabo_r.__file__).parent / f"{name}.py", self.package / f"{name}.py")
        for name, source in (KERNELS | {"__init__.py": ""}).items():
            (self.package / name).write_text(source)

    def run(self, first="", **environment):
        homes = {"HOME": str(self.home), "XDG_CACHE_HOME": "", "NUMBA_CACHE_DIR": ""}
        done = subprocess.run(
            [sys.executable, "-B", "-c", f"{first}\n{RUN}"],
            cwd=self.package.parent,
            env=os.environ | homes | environment,
            capture_output=True,
            text=True,
        )
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout.strip()

    def saved(self):
        return list(self.package.parent.rglob("*.kernel"))


@pytest.fixture
def install(tmp_path):
    return Install(tmp_path)


def test_a_damaged_kernel_is_compiled_again_and_repaired(install):
    assert install.run() == "21 compiled"
    (file,) = install.saved()
    content = bytearray(file.read_bytes())
    content[content.index(b"ELF") + 200 if b"ELF" in content else 500] ^= 1
    for damaged in (b"", content):
        file.write_bytes(damaged)
        assert install.run() == "21 compiled"
    assert install.run() == "21 loaded"


def test_a_change_three_imports_away_replaces_the_kernel(install):
    assert install.run() == "21 compiled"
    (install.package / "factor.py").write_text("FACTOR = 3\n")
    assert install.run() == "31 compiled"
    assert len(install.saved()) == 1


def test_a_read_only_install_uses_the_home_and_runs_without_one(install):
    # A file in a folder's place stops root too, which permissions do not.
    (install.package / "__pycache__").touch()
    assert [install.run(), install.run()] == ["21 compiled", "21 loaded"]
    shutil.rmtree(install.home)
    install.home.touch()
    assert install.run() == "21 compiled"


def test_a_full_disk_costs_only_the_cache(install):
    full = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))"
    assert install.run(full) == "21 compiled"
    assert not install.saved()
    assert not list(install.package.parent.rglob(".draft*"))


def test_a_chosen_folder_is_the_only_one_written_to(install, tmp_path):
    install.run(NUMBA_CACHE_DIR=str(tmp_path / "scratch"))
    assert [file.parents[1].name for file in install.saved()] == ["scratch"]
