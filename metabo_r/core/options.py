"""The options of the public functions, for the command line, the app, R and the help pages.

They are read from the source text, as importing an analysis takes seconds and help must not.
"""

import ast
import inspect
import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

#: What a parameter means wherever its function's docstring does not say.
SHARED = {
    "data": "A data set, from `read_dataset`, `as_dataset` or `simulate_dataset`.",
    "source": "A file, a folder or an accession, as for `read_dataset`.",
    "result": "What an analysis returned.",
    "path": "The file.",
    "protocol": '``"nested"`` makes every choice inside the training part. ``"published"`` repeats '
    "the method's paper to the letter, which can be optimistic.",
    "splits": "Outer folds; lowered to the number of subjects in the smaller class.",
    "preparation": "The settings of `Preparation` that are to differ from the defaults, as a dict.",
    "seed": "Fixes the result, for any number of jobs. By default one is drawn.",
    "jobs": "Threads; by default all cores.",
    "progress": "Whether to show progress bars.",
}
REQUIRED = inspect.Parameter.empty

_ROOT = Path(__file__).parents[2]
_LISTS = ("list", "tuple", "Sequence", "Iterable", "Collection")
_AS_IN = re.compile(r"As in `(\w+)`\.")


@dataclass(frozen=True)
class Option:
    """``types`` are names such as ``"int"`` and ``"list"``; ``choices`` come from a Literal."""

    name: str
    default: Any
    types: frozenset[str]
    choices: tuple[Any, ...]
    text: str

    @property
    def plain_text(self) -> str:
        return self.text.replace("`", "")


@cache
def options_of(public_name: str) -> dict[str, Option]:
    """The parameters of a public function, or the fields of a dataclass such as `Preparation`."""
    module, node = _definition("metabo_r", public_name)
    described = entries(ast.get_docstring(node) or "", "Parameters", "Attributes")
    texts = {
        name: (names.split(", "), text) for names, text in described for name in names.split(", ")
    }
    options = {}
    for name, hint, default in _parameters(node):
        members = list(_members(module, hint))
        options[name] = Option(
            name,
            REQUIRED if default is None else _value(module, default),
            frozenset(kind for kind, _ in members),
            tuple(value for _, values in members for value in values),
            _text(name, *texts.get(name, ([], ""))),
        )
    return options


def sections(docstring: str) -> dict[str, str]:
    """The sections of a NumPy-style docstring by title. The title of the opening is empty."""
    head, *rest = re.split(r"^(\w[\w ]*)\n---+\n", docstring, flags=re.MULTILINE)
    return {"": head.strip()} | dict(zip(rest[::2], map(str.strip, rest[1::2]), strict=True))


def entries(docstring: str, *titles: str) -> list[tuple[str, str]]:
    """The names and the text of each entry in these sections."""
    body = "\n".join(sections(docstring).get(title, "") for title in titles)
    found = re.findall(r"^(\S.*)((?:\n+ +.*)*)", body, flags=re.MULTILINE)
    return [(names, " ".join(text.split())) for names, text in found]


def with_shared_docs(value: Any) -> Any:
    """Completes a function's docstring with the `SHARED` parameters that it leaves out."""
    if inspect.isfunction(value) and (docstring := inspect.getdoc(value)):
        described = entries(docstring, "Parameters", "Other Parameters")
        known = {name for names, _ in described for name in names.split(", ")}
        absent = [
            f"{name}\n{textwrap.indent(textwrap.fill(SHARED[name], 92), '    ')}"
            for name in inspect.signature(value).parameters
            if name in SHARED and name not in known
        ]
        if absent:
            value.__doc__ = "\n".join([docstring, "\nOther Parameters\n----------------", *absent])
    return value


def _text(name: str, group: list[str], text: str) -> str:
    """What an entry, which may cover a ``group`` of parameters, says of this one."""
    if (other := _AS_IN.match(text)) and name in options_of(other[1]):
        rest = text[other.end() :]
        meant = [own for own in group if f"``{own}``" in rest] or group
        return options_of(other[1])[name].text + (rest if name in meant else "")
    if len(group) != 1 and SHARED.keys() >= {*group}:
        return SHARED.get(name, "")
    return text


def _parameters(node: Any) -> list[tuple[str, Any, Any]]:
    if isinstance(node, ast.ClassDef):
        fields = (line for line in node.body if isinstance(line, ast.AnnAssign))
        return [(ast.unparse(field.target), field.annotation, field.value) for field in fields]
    given = node.args
    defaults = [None] * (len(given.args) - len(given.defaults)) + given.defaults + given.kw_defaults
    return [
        (parameter.arg, parameter.annotation, default)
        for parameter, default in zip(given.args + given.kwonlyargs, defaults, strict=True)
    ]


def _members(module: str, hint: Any) -> Iterator[tuple[str, tuple[Any, ...]]]:
    """Each type in an annotation, with the values that it is limited to."""
    match hint:
        case ast.BinOp(left=left, right=right):
            yield from (*_members(module, left), *_members(module, right))
        case ast.Subscript(value=ast.Name(id="Literal"), slice=inner):
            for item in inner.elts if isinstance(inner, ast.Tuple) else [inner]:
                yield type(value := _value(module, item)).__name__, (value,)
        case ast.Subscript(value=ast.Name(id=name) | ast.Attribute(attr=name)):
            yield "list" if name in _LISTS else name, ()
        case ast.Name(id=name) if isinstance((alias := _definition(module, name))[1], ast.expr):
            yield from _members(*alias)
        case _:
            yield ast.unparse(hint), ()


def _value(module: str, node: Any) -> Any:
    if isinstance(node, ast.Name):
        return _value(*_definition(module, node.id))
    return ast.literal_eval(node)


def _definition(module: str, name: str) -> tuple[str, Any]:
    """Where a name is defined and its syntax, following our own imports; None if it is not ours."""
    for node in _statements(module):
        match node:
            case ast.FunctionDef() | ast.ClassDef() if node.name == name:
                return module, node
            case ast.Assign(targets=[ast.Name(id=own)]) | ast.AnnAssign(ast.Name(id=own)) if (
                own == name
            ):
                return module, node.value
            case ast.ImportFrom(module=str(origin)) if name in (alias.name for alias in node.names):
                origin = f"metabo_r.{origin}" if node.level else origin
                if origin.startswith("metabo_r."):
                    return _definition(origin, name)
    return module, None


@cache
def _statements(module: str) -> list[ast.stmt]:
    file = "metabo_r/__init__.pyi" if module == "metabo_r" else f"{module.replace('.', '/')}.py"
    return ast.parse((_ROOT / file).read_bytes()).body
