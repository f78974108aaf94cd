"""A formula in R's notation, as a design matrix with R's coding and coefficient names.

formulaic expands the operators. It sees only stand-ins for the user's names and texts, and
evaluates nothing.
"""

import ast
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Any

import formulaic
import numpy as np
import pandas as pd
from formulaic.errors import FormulaicError

from metabo_r.core.errors import InputError
from metabo_r.stats.variables import Variable, as_variable, evaluate, find_column

Term = tuple[Variable, ...]  # the intercept has no variables

_WORD = re.compile(r"""`[^`]*`|"[^"]*"|'[^']*'|%in%|(?<![\w.])(?:[^\W\d]|\.(?!\d))[\w.]*""")
_STAND_IN = re.compile(r"\bv\d+\b")
_COLUMN = re.compile(r"\bv\d+\b(?!\s*(?:\(|=(?!=)))")  # not a function or an argument's name
_RANDOM = re.compile(r"\+?\s*\(\s*1\s*\|\s*(v\d+(?:\s*:\s*v\d+)*)\s*\)")
_MOST_COLUMNS = 500
_MOST_CHARACTERS = 2000
_MOST_CROSSINGS = 8
_MOST_POWER = 4


@dataclass(frozen=True, eq=False)
class Formula:
    """Terms over the samples that have every variable, which ``complete`` marks."""

    terms: tuple[Term, ...]
    complete: np.ndarray
    random: Variable | None = None  # the groups of a random intercept

    @cached_property
    def variables(self) -> tuple[Variable, ...]:
        return tuple(dict.fromkeys(variable for term in self.terms for variable in term))

    @cached_property
    def columns(self) -> list[dict[Variable, int]]:
        """Each column of the matrix is the product of these columns of these variables."""
        columns, earlier = list[dict[Variable, int]](), list[set[Variable]]()
        for term in self.terms:
            kept = []
            for variable in term:
                # A factor loses its first level where the rest of the term is already there.
                rest = set(term) - {variable}
                spanned = any(
                    rest <= other if rest else len(other) < 2 and all(v.levels for v in other)
                    for other in earlier
                )
                kept.append(range(int(spanned and bool(variable.levels)), variable.values.shape[1]))
            if len(columns) + math.prod(map(len, kept)) > _MOST_COLUMNS:
                raise InputError(
                    f"With {term_label(term)} the model has over {_MOST_COLUMNS} coefficients. "
                    "Leave it out, or write (1 | name) for a column that names groups of samples."
                )
            columns += [dict(zip(term[::-1], at, strict=True)) for at in product(*kept[::-1])]
            earlier.append(set(term))
        return columns

    @cached_property
    def names(self) -> list[str]:
        return [
            ":".join(variable.column_name(at) for variable, at in reversed(column.items()))
            or "(Intercept)"
            for column in self.columns
        ]

    def matrix(self) -> np.ndarray:
        ones = np.ones(self.complete.sum())
        return np.column_stack(
            [
                math.prod((variable.values[:, at] for variable, at in column.items()), start=ones)
                for column in self.columns
            ]
        )


def term_label(term: Term) -> str:
    return ":".join(variable.label for variable in term)


def read_formula(text: Any, columns: Mapping[str, pd.Series]) -> Formula:
    """Read ``text`` against the sample ``columns``. What stands left of ``~`` is every feature."""
    if not isinstance(text, str) or len(text) > _MOST_CHARACTERS:
        raise InputError(
            f"formula must be text of up to {_MOST_CHARACTERS:,} characters, such as "
            "'~ genotype * drought'."
        )
    words = _Words(text, columns)
    response, _, right = words.masked.rpartition("~")
    if words.restored(response).strip() in columns:
        raise InputError(
            f"The formula models each feature, so nothing goes left of ~. Move "
            f"{words.restored(response).strip()!r} to the right."
        )
    random, fixed = _RANDOM.findall(right), _RANDOM.sub("", right)
    if len(random) > 1 or "|" in fixed:
        raise InputError(
            "A formula can have one random term, an intercept such as (1 | subject). Write any "
            "other grouping as a fixed term."
        )
    expressions = _expanded(fixed, text)
    used = [columns[name] for name in words.sources(right)]
    if not (any(expressions) and used):
        raise InputError(f"The formula {text!r} has no term to test. Try '~ target + age'.")
    complete = np.all([column.notna() for column in used], axis=0)
    if not complete.any():
        raise InputError(f"No sample has a value for every column of the formula {text!r}.")
    named = {part: words.variable(part, complete) for term in expressions for part in term}
    terms = tuple(tuple(named[part] for part in term) for term in expressions)
    if not random:
        return Formula(terms, complete)
    keys = [words.column(name)[complete] for name in _STAND_IN.findall(random[0])]
    groups = pd.MultiIndex.from_arrays(keys).factorize()[0]
    label = words.restored(random[0])
    return Formula(
        terms, complete, Variable(label, groups[:, None], sources=words.sources(random[0]))
    )


def _expanded(masked: str, text: str) -> list[tuple[str, ...]]:
    """The expressions that make each term, in R's order."""
    powers = [float(power) for power in re.findall(r"\)\s*\*\*[\s(]*(\d+)", masked)]
    if len(re.findall(r"(?<!\*)\*(?!\*)", masked)) > _MOST_CROSSINGS or (
        math.prod(powers) > _MOST_POWER
    ):
        raise InputError(f"The formula {text!r} crosses too many terms.")
    try:
        terms: Any = formulaic.Formula(masked.strip().removeprefix("+") or "1")
        return [tuple(part.expr for part in term.factors if part.expr != "1") for term in terms]
    except (FormulaicError, SyntaxError, AttributeError, TypeError, ValueError) as error:
        raise InputError(
            f"The formula {text!r} cannot be read. Write it as in R, such as "
            "'~ genotype * `time point` + (1 | subject)'."
        ) from error


class _Words:
    """The names and texts of a formula, each replaced by ``v0``, ``v1`` and so on."""

    def __init__(self, text: str, columns: Mapping[str, pd.Series]) -> None:
        self.columns, self.words = columns, list[str]()
        masked = _WORD.sub(self._stand_in, text.replace("splines::", ""))
        self.masked = " ".join(masked.replace("^", "**").split())

    def _stand_in(self, found: re.Match[str]) -> str:
        if found[0] == "%in%":
            return ":"
        word = found[0].strip("`")
        if word not in self.words:
            self.words.append(word)
        return f"v{self.words.index(word)}"

    def word(self, stand_in: str) -> str:
        return self.words[int(stand_in[1:])]

    def is_text(self, stand_in: str) -> bool:
        return self.word(stand_in).startswith(("'", '"'))

    def restored(self, masked: str) -> str:
        return _STAND_IN.sub(lambda found: self.word(found[0]), re.sub(r" ?\*\* ?", "^", masked))

    def column(self, stand_in: str) -> pd.Series:
        return self.columns[find_column(self.word(stand_in), self.columns)]

    def sources(self, masked: str) -> tuple[str, ...]:
        names = (name for name in _COLUMN.findall(masked) if not self.is_text(name))
        return tuple(find_column(self.word(name), self.columns) for name in names)

    def variable(self, expression: str, rows: np.ndarray) -> Variable:
        def value_of(name: str) -> Any:
            return self.word(name)[1:-1] if self.is_text(name) else self.column(name)[rows]

        label = self.restored(expression)
        try:
            with np.errstate(all="ignore"):
                values = evaluate(ast.parse(expression, mode="eval").body, value_of, self.word)
                variable = as_variable(label, values, rows.sum())
        except InputError:
            raise
        except (SyntaxError, TypeError, ValueError, AttributeError, OverflowError) as error:
            raise InputError(f"{label} in the formula cannot be worked out.") from error
        sources = self.sources(expression)
        if not variable.levels and variable.values.shape[1] > 1:  # a curve, drawn over its column
            column = pd.to_numeric(self.columns[sources[0]][rows].astype(object))
            variable = replace(variable, position=column.astype(float).rename(sources[0]))
        return replace(variable, sources=sources)
