"""Writes api.md from the signatures and docstrings of the public names."""

import inspect
import re
from pathlib import Path
from typing import Any

import metabo_r
from metabo_r.core.results import Result

HEADER = """# API

R has the same functions, arguments and defaults, with `NULL` for `None` and a list for a dict. Its
results are lists of tibbles with the same fields; `?benchmark_models` opens a help page. The
classifiers are in Python only. Bad input raises `InputError`, in R a `metabor_error`.

`docs/make_api.py` writes this page from the docstrings.
"""


def as_markdown(docstring: str) -> str:
    text = docstring.replace("``", "`")
    head, *sections = re.split(r"^(\w+)\n-+\n", text, flags=re.MULTILINE)
    for title, body in zip(sections[::2], sections[1::2], strict=True):
        entries = re.sub(r"^(\S.*)\n(?= {4})", r"- **\1**:\n", body, flags=re.MULTILINE)
        head += f"{title}:\n\n{entries.replace('    ', '  ')}"
    return head.strip()


def entry(name: str, value: Any, callable_by_users: bool) -> str:
    call = ""
    if callable_by_users:
        parameters = inspect.signature(value).parameters.values()
        bare = inspect.Signature([p.replace(annotation=p.empty) for p in parameters])
        call = f"`{name}{bare}`\n\n"
    return f"\n### {name}\n\n{call}{as_markdown(inspect.getdoc(value) or '')}\n"


def with_fields_listed(kind: type) -> list[type]:
    below = [found for child in kind.__subclasses__() for found in with_fields_listed(child)]
    own = kind.__module__.startswith("metabo_r") and "Attributes\n" in (kind.__doc__ or "")
    return [kind] * own + sorted(below, key=lambda found: found.__name__)


def page() -> str:
    public = {name: getattr(metabo_r, name) for name in sorted(metabo_r.__all__)}
    parts = {
        "Functions": [entry(n, value, True) for n, value in public.items() if n.islower()],
        "Data and results": [
            entry("Dataset", metabo_r.Dataset, False),
            entry("Preparation", metabo_r.Preparation, True),
            *(entry(kind.__name__, kind, False) for kind in with_fields_listed(Result)),
        ],
        "Classifiers": [entry(n, value, True) for n, value in public.items() if "Classifier" in n],
    }
    return HEADER + "".join(f"\n## {title}\n{''.join(items)}" for title, items in parts.items())


if __name__ == "__main__":
    Path(__file__).with_name("api.md").write_text(page(), encoding="utf-8")
