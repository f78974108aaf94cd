"""Imports point one way, wherever in a file they stand."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

PACKAGE = Path(__file__).parents[1] / "metabo_r"
LAYERS = [
    *("version", "core", "data", "io", "prepare", "models", "evaluate", "stats", "ions"),
    *("workflows", "report", "app", "r_bridge", "cli", "__main__"),
]


def imports():
    """Per module, the package's modules that it imports, late and for typing included."""
    files = {
        ".".join(file.relative_to(PACKAGE).with_suffix("").parts): file
        for file in PACKAGE.rglob("*.py")
        if file.name != "__init__.py"
    }
    graph = {}
    for module, file in files.items():
        names = set()
        for node in ast.walk(ast.parse(file.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom):
                assert not node.level, f"{module} has a relative import"
                names |= {node.module, *(f"{node.module}.{name.name}" for name in node.names)}
            elif isinstance(node, ast.Import):
                names |= {name.name for name in node.names}
        ours = (name.removeprefix("metabo_r.") for name in names if name.startswith("metabo_r."))
        graph[module] = files.keys() & ours
    return graph


def test_no_module_imports_from_a_later_layer():
    def layer(module):
        return LAYERS.index(module.partition(".")[0])

    graph = imports()
    assert "prepare.study" in graph["evaluate.cross_fit"]
    assert [(a, b) for a in graph for b in graph[a] if layer(b) > layer(a)] == []


def test_there_is_no_cycle():
    graph = imports()
    assert len(list(TopologicalSorter(graph).static_order())) == len(graph)
