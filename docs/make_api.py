"""Writes api.md and R/api.R from Python's signatures and docstrings, then man/ and NAMESPACE.

What is particular to R's help, such as its examples, is in R/help.R.
"""

import inspect
import json
import re
import subprocess
import textwrap
from pathlib import Path
from typing import Any, get_type_hints

import metabo_r
from metabo_r.core.options import REQUIRED, entries, options_of, sections
from metabo_r.core.results import Result, Stored
from metabo_r.r_bridge import help_in_r_words

ROOT = Path(__file__).parents[1]
ROXYGENISE = ["Rscript", "-e", "roxygen2::roxygenise()"]
PUBLIC = {name: getattr(metabo_r, name) for name in sorted(metabo_r.__all__)}
FUNCTIONS = [name for name, value in PUBLIC.items() if inspect.isfunction(value)]

HEADER = """# API

R has the same functions, arguments and defaults, with `NULL` for `None` and a list for a dict. Its
results are lists of tibbles with the same fields; `?benchmark_models` opens a help page. The
classifiers are in Python only. Bad input raises `InputError`, in R a `metabor_error`.

`docs/make_api.py` writes this page from the docstrings.
"""
R_HEADER = "# Written by docs/make_api.py from the Python functions. Do not edit by hand.\n"
R_TOPICS = {
    "predict": "predict.metabor_result",
    "Dataset": "metabor_dataset",
    "Preparation": "preparation",
    "Result": "metabor_result",
}
R_REMARKS = {"seed": " In R it is drawn from R's generator, so [set.seed()] holds."}
R_ONLY = {"as_dataset": ["data = NULL", "assay = NULL"]}  # for formulas and SummarizedExperiments


def parameters(name: str) -> list[tuple[str, str]]:
    """Those that share a text share an entry."""
    by_text: dict[str, list[str]] = {}
    for option in options_of(name).values():
        by_text.setdefault(option.text or "As described above.", []).append(option.name)
    return [(", ".join(names), text) for text, names in by_text.items()]


def stored_types(kind: type = Stored) -> list[type]:
    """Those that list their fields."""
    below = {found for child in kind.__subclasses__() for found in stored_types(child)}
    own = kind.__module__.startswith("metabo_r") and "Attributes\n" in (kind.__doc__ or "")
    return [kind] * own + sorted(below, key=lambda found: found.__name__)


def markdown(name: str, value: Any) -> str:
    docstring, parts = inspect.getdoc(value) or "", [f"### {name}"]
    if name in PUBLIC and name != "Dataset":
        bare = [p.replace(annotation=p.empty) for p in inspect.signature(value).parameters.values()]
        parts.append(f"`{name}{inspect.Signature(bare)}`")
    parts.append(sections(docstring)[""])
    listed = {title: entries(docstring, title) for title in ("Parameters", "Attributes", "Returns")}
    if name in FUNCTIONS:
        listed["Parameters"] = parameters(name)
    for title, items in listed.items():
        lines = (f"- **{names}**{text and ': '}{text}" for names, text in items)
        parts += [f"{title}:", "\n".join(wrapped(line, "", "  ") for line in lines)] * bool(items)
    return "\n" + "\n\n".join(parts).replace("``", "`") + "\n"


def page() -> str:
    parts = {
        "Functions": {name: PUBLIC[name] for name in FUNCTIONS},
        "Data and results": {kind.__name__: kind for kind in stored_types()},
        "Classifiers": {name: value for name, value in PUBLIC.items() if "Classifier" in name},
    }
    return HEADER + "".join(
        f"\n## {title}\n" + "".join(markdown(*item) for item in items.items())
        for title, items in parts.items()
    )


def wrapped(text: str, first: str, later: str) -> str:
    return textwrap.fill(
        text, 100, initial_indent=first, subsequent_indent=later, break_on_hyphens=False
    )


def roxygen(*blocks: str) -> str:
    """A line for each block, in R's words and with links."""

    def marked_up(found: re.Match[str]) -> str:
        code, name = found["code"] or found["name"], found["name"]
        if name in R_TOPICS:
            return f"[{name}][{R_TOPICS[name]}]"
        return f"[{name}()]" if name in FUNCTIONS else f"`{code}`"

    lines = []
    for block in blocks:
        text = re.sub(r"``(?P<code>.+?)``|`(?P<name>[^`]+)`", marked_up, help_in_r_words(block))
        hanging = "#'   " if text.startswith(("@", "*")) else "#' "
        lines.append(wrapped(text, "#' ", hanging) or "#'")
    return "\n".join(lines) + "\n"


def opening(docstring: str) -> list[str]:
    """The first sentence as the title, and the rest, if any, as the description."""
    first, *others = (" ".join(text.split()) for text in sections(docstring)[""].split("\n\n"))
    title, rest = re.split(r"\.(?: |$)|$", first, maxsplit=1)
    title, paragraphs = title.replace("`", ""), [*filter(None, [rest, *others])] or [first]
    return [title, "", "@description", *(line for text in paragraphs for line in (text, ""))]


def fields_of(kind: type) -> list[str]:
    """With those that it inherits, but for the ones that every result has."""
    owners = [base for base in kind.__mro__ if base is kind or base not in Result.__mro__]
    return [
        f"* {', '.join(f'``{name}``' for name in names.split(', '))}: {text}"
        for owner in owners
        for names, text in entries(inspect.cleandoc(owner.__doc__ or ""), "Attributes")
    ]


def returned(name: str, kind: Any) -> list[str]:
    said = " ".join(text for _, text in entries(inspect.getdoc(PUBLIC[name]) or "", "Returns"))
    if kind is metabo_r.Dataset:
        return [f"@returns A [data set][metabor_dataset]. {said}"]
    if isinstance(kind, type) and issubclass(kind, Result):
        fields = fields_of(kind)
        return [f"@returns A [result][metabor_result]. {said}", *[""] * bool(fields), *fields]
    usual = {Path: "The path, invisibly.", type(None): "Nothing."}
    return [f"@returns {usual.get(kind) or said or 'As described above.'}"]


def r_value(value: Any) -> str:
    if isinstance(value, tuple):
        return f"c({', '.join(map(r_value, value))})"
    if value is None or isinstance(value, bool):
        return {None: "NULL", True: "TRUE", False: "FALSE"}[value]
    return json.dumps(value).removesuffix(".0")


def r_function(name: str) -> str:
    kind = get_type_hints(PUBLIC[name])["return"]
    described = [
        f"@param {names.replace(' ', '')} {text}{R_REMARKS.get(names, '')}"
        for names, text in parameters(name)
    ]
    top = opening(inspect.getdoc(PUBLIC[name]) or "")
    if name in R_TOPICS:  # a method of R's own generic, which hands its dots on
        dots = [f"* ``{names}``: {text}" for names, text in parameters(name)[2:]]
        described = [described[0].replace("result", "object", 1), described[1]]
        described += ["@param ... Options of the Python function, by name.", *dots]
        return (
            roxygen(*top, *described, *returned(name, kind), f"@name {R_TOPICS[name]}") + "NULL\n"
        )
    formals = [
        option.name + ("" if option.default is REQUIRED else f" = {r_value(option.default)}")
        for option in options_of(name).values()
    ] + R_ONLY.get(name, [])
    start = f"{name} <- function("
    joined = ", ".join(formal.replace(" ", "\0") for formal in formals) + ")\0{"
    head = wrapped(joined, start, " " * len(start)).replace("\0", " ")
    body = f'invisible(mirror("{name}"))' if kind in (Path, type(None)) else f'mirror("{name}")'
    return roxygen(*top, *described, *returned(name, kind), "@export") + f"{head}\n  {body}\n}}\n"


def r_type(kind: type) -> str:
    fields = fields_of(kind)
    if kind is metabo_r.Preparation:
        defaults = (
            f"``{o.name} = {r_value(o.default)}``" for o in options_of("Preparation").values()
        )
        fields += ["", f"The defaults are {', '.join(defaults)}."]
    top = opening(inspect.getdoc(kind) or "")
    return roxygen(*top, "@section Fields:", *fields, f"@name {R_TOPICS[kind.__name__]}") + "NULL\n"


def generated() -> dict[str, str]:
    types = map(r_type, (metabo_r.Dataset, metabo_r.Preparation, Result))
    return {
        "docs/api.md": page(),
        "R/api.R": "\n".join([R_HEADER, *map(r_function, FUNCTIONS), *types]),
    }


if __name__ == "__main__":
    for file, content in generated().items():
        (ROOT / file).write_text(content, encoding="utf-8")
    subprocess.run(ROXYGENISE, cwd=ROOT, check=True)
