"""Whether every platform gets wheels only, and whether the lowest declared versions work.

Needs the network, and Python 3.11 on PATH or named by PYTHON. Exits with 1 if a check fails.
"""

import json
import math
import os
import re
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

from markdown import chosen_sections, row

ROOT = Path(__file__).resolve().parents[1]
EXTRAS = ("app", "dask")
WANTED = (ROOT / "pyproject.toml", *(f"--extra={extra}" for extra in EXTRAS))
PYTHONS = ("3.11", "3.12", "3.13", "3.14")
PLATFORMS = {
    "Windows": ("x86_64-pc-windows-msvc", PYTHONS),
    "macOS, Apple silicon": ("aarch64-apple-darwin", PYTHONS),
    "macOS, Intel": ("x86_64-apple-darwin", PYTHONS[:-1]),  # numba left it before Python 3.14
    "Linux, x86-64": ("x86_64-manylinux_2_28", PYTHONS),
    "Linux, ARM": ("aarch64-manylinux_2_28", PYTHONS),
}

failures: list[str] = []


def wheels() -> None:
    """An installer takes the newest versions, wheel or not, so the two must be the same."""
    row("platform", "Python", "needs a compiler", header=True)
    for name, (platform, pythons) in PLATFORMS.items():
        for python in pythons:
            resolve = ("pip", "compile", *WANTED, "--no-header", "--no-annotate")
            resolve += (f"--python-platform={platform}", f"--python-version={python}")
            newest, built = (set(uv(*resolve, *only).split()) for only in ((), ["--no-build"]))
            failures.extend(f"{name}: {package}" for package in newest - built)
            row(name, python, ", ".join(sorted(newest - built)) or "nothing")


def lowest() -> None:
    uv("venv", "lowest", "--python", os.environ.get("PYTHON", PYTHONS[0]), "--no-python-downloads")
    target = ("--python", "lowest")
    uv("pip", "install", *target, "--resolution=lowest-direct", "--no-build", "-r", *WANTED)
    installed = dict(line.split("==") for line in uv("pip", "freeze", *target).split())
    row("library", "declared", "installed", header=True)
    for name, floor in floors().items():
        if name in installed:  # a marker may leave it to another platform
            row(name, floor, installed[name])
            if not re.fullmatch(rf"{re.escape(floor)}(\.0)*", installed[name]):
                failures.append(f"{name} {floor} cannot be installed")
    old, new = smoke(Path("lowest/bin/python").absolute()), smoke(Path(sys.executable))
    row("finding", "lowest versions", "this environment", header=True)
    for name in old:
        row(name, f"{old[name]:.6g}", f"{new[name]:.6g}")
        if not math.isclose(old[name], new[name], rel_tol=1e-6):
            failures.append(f"the {name} differs")


def floors() -> dict[str, str]:
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    optional = (line for extra in EXTRAS for line in project["optional-dependencies"][extra])
    found = (
        re.match(r"([\w-]+)>=([\d.]+)", line) for line in [*project["dependencies"], *optional]
    )
    return {match[1]: match[2] for match in found if match}


def smoke(python: Path) -> dict[str, float]:
    folder = Path(tempfile.mkdtemp(dir="."))
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    subprocess.run([python, ROOT / "benchmarks/smoke.py"], cwd=folder, env=environment, check=True)
    return json.loads((folder / "findings.json").read_text())


def uv(*arguments: str | Path) -> str:
    command = ["tools/bin/uv", "--quiet", *arguments]
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


if __name__ == "__main__":
    sections = chosen_sections(__doc__, wheels, lowest)
    with tempfile.TemporaryDirectory() as work:
        os.chdir(work)
        subprocess.run(
            [sys.executable, "-m", "pip", "install", "-q", "--target=tools", "uv"], check=True
        )
        for section in sections:
            section()
    sys.exit("; ".join(failures) or None)
