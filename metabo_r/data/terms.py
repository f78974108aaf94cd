"""Injection order and covariates as the columns of a design matrix."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

ORDER, BATCH = "injection order", "batch"

_MOST_LEVELS = 20  # of one text covariate; rarer ones are pooled
_MOST_BENDS = 4  # degrees of freedom of a numeric covariate
_SUBJECTS_PER_TERM = 8
_FEWEST_FOR_A_TREND = 4
_NEGLIGIBLE = 1e-8


@dataclass(frozen=True, eq=False)
class Terms:
    """Samples by terms, each of unit spread where it applies, and the factor that each is of."""

    values: np.ndarray
    factors: tuple[str, ...]
    straight: np.ndarray  # which terms are the straight part of a batch's trend

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.factors))

    def take(self, rows: np.ndarray) -> "Terms":
        return replace(self, values=self.values[rows])

    def of(self, *names: str) -> "Terms | None":
        own = np.isin(self.factors, names)
        kept = tuple(factor for factor in self.factors if factor in names)
        return Terms(self.values[:, own], kept, self.straight[own]) if kept else None

    def beside(self, other: "Terms | None") -> "Terms":
        if other is None:
            return self
        straight = np.concatenate([self.straight, other.straight])
        return Terms(np.hstack([self.values, other.values]), self.factors + other.factors, straight)

    def common_trend(self) -> "Terms":
        """One straight line through every batch."""
        line = self.values[:, self.straight].sum(axis=1, keepdims=True)
        return Terms(line, (ORDER,), np.ones(1, dtype=bool))


def design_terms(
    subject: np.ndarray,
    batch: np.ndarray,
    order: np.ndarray | None,
    covariates: pd.DataFrame | None,
) -> Terms | None:
    """A smooth trend of order in each batch, a curve for each number, and a term for each level."""
    blocks, straight = {}, []
    if order is not None:
        trends = [_trend(order, batch == code, subject) for code in np.unique(batch)]
        straight = [k == 0 for trend in trends for k in range(trend.shape[1])]
        blocks[ORDER] = np.hstack(trends)
    bends = min(_flexibility(subject.max() + 1), _MOST_BENDS)
    for name, values in () if covariates is None else covariates.items():
        if pd.api.types.is_numeric_dtype(values):
            columns = _curve(values.to_numpy(dtype=float, na_value=np.nan), bends)
        else:
            columns = _levels(pd.factorize(values)[0], subject)
        blocks[str(name)] = _orthogonal(columns)
    factors = tuple(name for name, block in blocks.items() for _ in block.T)
    is_straight = np.array(straight + [False] * (len(factors) - len(straight)), dtype=bool)
    return Terms(np.hstack(list(blocks.values())), factors, is_straight) if factors else None


def batch_terms(batch: np.ndarray) -> Terms | None:
    columns = (batch[:, None] == np.unique(batch)[1:]).astype(float)
    count = columns.shape[1]
    return Terms(columns, (BATCH,) * count, np.zeros(count, dtype=bool)) if count else None


def residuals(values: np.ndarray, terms: np.ndarray) -> tuple[np.ndarray, int]:
    """What least squares on the terms leaves of each column, and the degrees of freedom spent."""
    basis = orthonormal(terms)
    return values - basis @ (basis.T @ values), basis.shape[1]


def orthonormal(terms: np.ndarray) -> np.ndarray:
    """Columns of unit length that span the same space."""
    axes, lengths, _ = np.linalg.svd(terms, full_matrices=False)
    return axes[:, lengths > _NEGLIGIBLE * np.sqrt(len(terms))]


def _flexibility(subjects: int) -> int:
    return max(min(round(subjects ** (1 / 3)), subjects // _SUBJECTS_PER_TERM), 1)


def _trend(order: np.ndarray, within: np.ndarray, subject: np.ndarray) -> np.ndarray:
    subjects = len(np.unique(subject[within]))
    if subjects < _FEWEST_FOR_A_TREND:
        return np.zeros((len(order), 0))
    own = _orthogonal(_curve(pd.Series(order[within]).rank().to_numpy(), _flexibility(subjects)))
    columns = np.zeros((len(order), own.shape[1]))
    columns[within] = own
    return columns


def _curve(values: np.ndarray, degrees: int) -> np.ndarray:
    """A natural cubic spline, the straight line first. Being missing is a term too."""
    missing = np.isnan(values)
    known = values[~missing]
    if len(np.unique(known)) < 2:
        return missing[:, None].astype(float)
    values = np.where(missing, 0, (values - known.mean()) / known.std())
    knots = np.quantile(np.unique(values[~missing]), np.linspace(0.05, 0.95, degrees + 1))
    cubes = np.maximum(values[:, None] - knots, 0) ** 3
    slopes = (cubes[:, :-1] - cubes[:, -1:]) / (knots[-1] - knots[:-1])
    return np.column_stack([values, slopes[:, :-1] - slopes[:, -1:], missing])


def _levels(level: np.ndarray, subject: np.ndarray) -> np.ndarray:
    """A level of one subject could only explain that subject."""
    subjects = (
        pd.Series(subject).groupby(level).nunique().sort_values(ascending=False, kind="stable")
    )
    return (level[:, None] == subjects.index[subjects > 1][:_MOST_LEVELS].to_numpy()).astype(float)


def _orthogonal(columns: np.ndarray) -> np.ndarray:
    """Each column less the ones before it, at unit spread. Those that add nothing are dropped."""
    kept = np.ones((len(columns), 1))
    for column in columns.T:
        rest = column - kept @ (kept.T @ column) / len(kept)
        if rest.std() > _NEGLIGIBLE**0.5 * column.std() > 0:
            kept = np.column_stack([kept, rest / rest.std()])
    return kept[:, 1:]
