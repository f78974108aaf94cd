"""A new machine gets every library that the code imports, not just those that others bring."""

import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]


def canonical(requirement):
    return re.match(r"[\w.-]+", requirement)[0].lower().replace("_", "-")


def undeclared(folders, extras):
    files = [file for folder in folders for file in (ROOT / folder).rglob("*.py")]
    imported = set()
    for file in files:
        for node in ast.walk(ast.parse(file.read_text("utf-8"))):
            if isinstance(node, ast.Import):
                imported |= {name.name.partition(".")[0] for name in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                imported.add(node.module.partition(".")[0])
    scripts = {file.stem for file in files if "metabo_r" not in file.relative_to(ROOT).parts}
    optional = (name for extra in extras for name in PROJECT["optional-dependencies"][extra])
    declared = set(map(canonical, [*PROJECT["dependencies"], *optional]))
    providers = packages_distributions()
    return {
        module
        for module in imported - sys.stdlib_module_names - scripts - {"metabo_r"}
        if declared.isdisjoint(map(canonical, [module, *providers.get(module, [])]))
    }


def test_the_package_declares_what_it_imports():
    assert undeclared(["metabo_r"], ["app", "dask", "r"]) == set()


def test_the_dev_extra_holds_what_tests_and_scripts_import():
    assert undeclared(["tests", "benchmarks", "docs"], ["app", "dask", "dev", "r"]) == set()
