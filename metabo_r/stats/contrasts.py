"""What is asked of a formula's model: a term, a difference of two levels, or a coefficient."""

import math
import re
from dataclasses import dataclass, replace
from itertools import combinations, compress, product

import numpy as np
import pandas as pd

from metabo_r.core.errors import InputError, listing
from metabo_r.data.grouping import codes
from metabo_r.stats.formula import Formula, Term, term_label
from metabo_r.stats.variables import Variable

_MOST_PAIRS = 45  # beyond it, each level is compared with the first only
_MOST_GROUPS = 24
_MINUS = re.compile(r"\s+(?:vs\.?|versus|against)\s+|\s*-\s*")

_Change = tuple[str, np.ndarray]  # its name, and weights on the columns of one variable


@dataclass(frozen=True, kw_only=True, eq=False)
class Contrast:
    """Named rows of weights on the model's columns, and the samples that they compare."""

    label: str
    names: tuple[str, ...]
    weights: np.ndarray
    hypothesis: np.ndarray  # as few rows as say that all of ``weights`` are zero
    variables: tuple[str, ...]  # the labels of those that it is about
    groups: tuple[str, ...] = ()
    group: np.ndarray | None = None  # per sample, its place in ``groups``, or -1
    along: pd.Series | None = None  # per sample, the number whose slope is asked for

    def only(self, rows: np.ndarray) -> "Contrast":
        return replace(self, names=tuple(compress(self.names, rows)), weights=self.weights[rows])


def read_contrast(text: object, formula: Formula) -> Contrast:
    """Such as ``time``, ``genotype:drought``, ``drought | genotype``, ``KO - WT``, ``timeT2``."""
    if isinstance(text, str):
        wanted = text.replace("`", "").strip()
        for reading in (_term, _within_levels, _coefficient, _difference):
            if contrast := reading(wanted, formula):
                return contrast
    terms = [term_label(term) for term in formula.terms if term]
    levels = [f"{v.levels[1]} - {v.levels[0]}" for v in formula.variables if v.levels]
    pairs = f"two levels (such as {levels[0]!r}), " if levels else ""
    raise InputError(
        f"contrast must be a term of the model ({listing(terms)}), {pairs}or a coefficient "
        f"({listing(formula.names)}), got {text!r}."
    )


def term_contrast(formula: Formula, term: Term, within: Variable | None = None) -> Contrast:
    """A term's effect, averaged over the levels of the other factors and at the mean of numbers."""
    every = [_changes(variable, pairs=True) for variable in term]
    fewest = [_changes(variable, pairs=False) for variable in term]
    if math.prod(map(len, every)) > _MOST_PAIRS:
        every = fewest
    places: list[tuple[str, dict[Variable, np.ndarray]]] = [("", {})]
    if within:
        rows = zip(within.levels, np.eye(len(within.levels)), strict=True)
        places = [(f" in {level}", {within: row}) for level, row in rows]

    def named_rows(changes: list[list[_Change]]) -> dict[str, np.ndarray]:
        return {
            _crossed([name for name, _ in chosen]) + suffix: _weights(
                formula, dict(zip(term, (row for _, row in chosen), strict=True)), held
            )
            for suffix, held in places
            for chosen in product(*changes)
        }

    weights = named_rows(every)
    numbers = [variable for variable in term if not variable.levels]
    groups, group = _groups([v for v in ((within,) if within else ()) + term if v.levels])
    return Contrast(
        label=term_label(term) + (f" | {within.label}" if within else ""),
        names=tuple(weights),
        weights=np.array(list(weights.values())),
        hypothesis=np.array(list(named_rows(fewest).values())),
        variables=tuple(v.label for v in (*term, within) if v),
        groups=groups,
        group=group,
        along=numbers[0].position if len(numbers) == 1 else None,
    )


def _changes(variable: Variable, pairs: bool) -> list[_Change]:
    unit, levels = np.eye(variable.values.shape[1]), variable.levels
    if not levels:
        return [(variable.column_name(number), row) for number, row in enumerate(unit)]
    return [
        (f"{levels[second]} - {levels[first]}", unit[second] - unit[first])
        for first, second in combinations(range(len(levels)), 2)
        if pairs or first == 0
    ]


def _crossed(names: list[str]) -> str:
    return names[0] if len(names) == 1 else " by ".join(f"({name})" for name in names)


def _weights(
    formula: Formula, changed: dict[Variable, np.ndarray], held: dict[Variable, np.ndarray]
) -> np.ndarray:
    """A column is a product of variables, so its change is the product of theirs."""
    state = {
        v: np.full(len(v.levels), 1 / len(v.levels)) if v.levels else v.values.mean(axis=0)
        for v in formula.variables
    }
    state |= held | changed
    return np.array(
        [
            math.prod(state[variable][at] for variable, at in column.items())
            if changed.keys() <= column.keys()
            else 0.0
            for column in formula.columns
        ]
    )


def _groups(factors: list[Variable]) -> tuple[tuple[str, ...], np.ndarray | None]:
    """The combinations of levels that occur, unless they are too many to list."""
    if not factors:
        return (), None
    group = codes(*(factor.codes for factor in factors))
    if group.max() >= _MOST_GROUPS:
        return (), None
    first = np.unique(group, return_index=True)[1]
    return tuple(", ".join(f.levels[f.codes[row]] for f in factors) for row in first), group


def _plain(text: str) -> str:
    return "".join(text.split()).casefold()


def _find_term(text: str, formula: Formula) -> Term | None:
    wanted = sorted(_plain(text).split(":"))
    found = (t for t in formula.terms if t and sorted(_plain(term_label(t)).split(":")) == wanted)
    return next(found, None)


def _term(text: str, formula: Formula) -> Contrast | None:
    term = _find_term(text, formula)
    return term_contrast(formula, term) if term else None


def _within_levels(text: str, formula: Formula) -> Contrast | None:
    left, _, right = text.partition("|")
    term, within = _find_term(left, formula), _find_term(right, formula)
    if term and within and len(within) == 1 and within[0].levels and within[0] not in term:
        return term_contrast(formula, term, within[0])
    return None


def _single(name: str, weights: np.ndarray, about: list[Variable], *levels: int) -> Contrast:
    """One row of weights, which may compare two ``levels`` of the factor that it is about."""
    factor = about[0] if levels else None
    return Contrast(
        label=name,
        names=(name,),
        weights=weights[None],
        hypothesis=weights[None],
        variables=tuple(variable.label for variable in about),
        groups=tuple(factor.levels[level] for level in levels) if factor else (),
        group=(factor.values[:, levels] @ [1, 2] - 1).astype(int) if factor else None,
    )


def _coefficient(text: str, formula: Formula) -> Contrast | None:
    """Named as in R, ``genotypeKO``, or as in statsmodels, ``genotype[T.KO]``."""
    name = text if text in formula.names else re.sub(r"\[(?:T\.)?(.*?)\](?=:|$)", r"\1", text)
    if name not in formula.names:
        return None
    number = formula.names.index(name)
    weights, column = np.eye(len(formula.names))[number], formula.columns[number]
    for variable, level in column.items() if len(column) == 1 else ():
        # Where it is simply a level against the first, those two are the groups.
        plain = _difference(f"{name} - {variable.column_name(0)}", formula)
        if variable.levels and level and plain and np.allclose(plain.weights, weights):
            return plain
    return _single(name, weights, list(column))


def _difference(text: str, formula: Formula) -> Contrast | None:
    """Two levels of one factor, with or without its name before each, or two coefficients."""
    sides = [(text[: cut.start()], text[cut.end() :]) for cut in _MINUS.finditer(text)]
    found = {}
    for factor in formula.variables:
        places = {level: number for number, level in enumerate(factor.levels)}
        places |= {factor.column_name(number): number for number in places.values()}
        for second, first in sides:
            if {second, first} <= places.keys() and places[second] != places[first]:
                found[factor] = places[first], places[second]
    if len(found) > 1:
        examples = [f"{f.column_name(b)} - {f.column_name(a)}" for f, (a, b) in found.items()]
        raise InputError(f"contrast {text!r} could be {listing(examples)}. Write one of those.")
    for factor, (low, high) in found.items():
        unit = np.eye(len(factor.levels))
        weights = _weights(formula, {factor: unit[high] - unit[low]}, {})
        return _single(
            f"{factor.levels[high]} - {factor.levels[low]}", weights, [factor], low, high
        )
    rows = dict(zip(formula.names, np.eye(len(formula.names)), strict=True))
    for second, first in sides:
        if {second, first} <= rows.keys() and second != first:
            about = [
                v for name in (second, first) for v in formula.columns[formula.names.index(name)]
            ]
            return _single(f"{second} - {first}", rows[second] - rows[first], about)
    return None
