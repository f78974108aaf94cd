"""How many subjects the next study needs."""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.stats import beta, norm

from metabo_r.core.errors import InputError, check_number, counted
from metabo_r.core.results import Result, table
from metabo_r.evaluate.roc import auc_size
from metabo_r.evaluate.scoring import Z_95, refit_inflation
from metabo_r.evaluate.use import IntendedUse
from metabo_r.workflows.benchmark.result import BenchmarkResult
from metabo_r.workflows.benchmark.verdict import gain_interval, nested_verdict
from metabo_r.workflows.prediction.applying import predicting_part
from metabo_r.workflows.prediction.results import ValidationResult

_MOST_SUBJECTS = 10_000_000
_OUTCOMES = norm.ppf((np.arange(400) + 0.5) / 400)
_GOALS = {"auc": "AUC", "recall": "sensitivity", "specificity": "specificity", "r_squared": "R²"}
_VERDICT = "verdict"
_AUC_ALLOWANCE = 1.1  # since its variance is itself estimated


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class StudyPlan(Result):
    """The size of the next study, with one sample a subject and the design evenly spread.

    Attributes
    ----------
    goals
        Per ``goal``: the value that is ``expected``, and the ``subjects`` needed. With two classes,
        also how many of them are ``cases`` and ``controls``.
    validation_subjects
        The subjects that give every metric its precision; None if there is no model to validate.
    verdict_subjects
        The subjects in all that would settle an inconclusive verdict; else None.
    """

    goals: pd.DataFrame
    validation_subjects: int | None
    verdict_subjects: int | None

    def findings(self) -> list[str]:
        sure, lines = f"{self.settings['power']:.0%} of such studies", []
        metrics = self.goals[self.goals["goal"] != _VERDICT]
        if self.validation_subjects is not None:
            lines.append(
                f"To validate the model for {self.comparison()}, recruit "
                f"{self._size(metrics.loc[metrics['subjects'].idxmax()])}. In {sure}, each 95% "
                f"interval then reaches no more than {self.settings['precision']:g} either way."
            )
            lines += [
                f"  {row['goal']} (now {row['expected']:.2f}): {self._size(row)}"
                for _, row in metrics.iterrows()
            ]
        if self.verdict_subjects is not None:
            lines.append(
                f"To say whether one feature is enough takes {self._size(self.goals.iloc[-1])} in "
                f"all. That settles it in {sure}."
            )
        return [*lines, *self.cautions]

    def _size(self, row: pd.Series) -> str:
        size = counted(int(row["subjects"]), "subject")
        if not self.positive:
            return size
        return f"{size} ({row['cases']:,.0f} cases, {row['controls']:,.0f} controls)"


def plan_study(
    result: Result,
    *,
    precision: float = 0.1,
    power: float = 0.8,
    prevalence: float | None = None,
) -> StudyPlan:
    """How many subjects would validate a model to a given precision, or settle an open verdict.

    It allows for the uncertainty of the present study, but not for a model that does worse in
    another population.

    Parameters
    ----------
    result
        Of `analyze`, a panel workflow, `benchmark_models`, `validate_panel` or `recalibrate`.
    precision
        Half the width that a 95% interval may have: of the AUC, the sensitivity and the
        specificity, or of R².
    power
        The chance of reaching each goal.
    prevalence
        The share of cases among those to be recruited; by default, half. A verdict is planned with
        the classes as common as they are now.

    Returns
    -------
    StudyPlan
        ``validation_subjects``, ``verdict_subjects``, and the size for each goal in ``goals``.
    """
    precision = check_number("precision", precision, 0.005, 0.5)
    power = check_number("power", power, 0.5, 0.99)
    part: Any = result if isinstance(result, ValidationResult) else predicting_part(result)
    if part.inseparable:
        raise InputError(f"More subjects of the same kind would not help. {part.inseparable}")
    share = IntendedUse.checked(1, prevalence, len(part.classes)).prevalence or 0.5
    rows = _validation(part, share, precision, power) if _has_model(part) else []
    validation = max((row[2] for row in rows), default=None)
    benchmark, verdict = getattr(result, "benchmark", result), None
    if isinstance(benchmark, BenchmarkResult) and benchmark.verdict == "inconclusive":
        rows.append(_verdict(benchmark, power))
        verdict = rows[-1][2]
    if not rows:
        why = part.why_no_predictor() if part.predictor is None else "There is no signal."
        raise InputError(f"This result has no model to validate, and no open verdict. {why}")
    goals = table(rows, goal=str, expected=float, subjects=int, cases=float)
    goals["controls"] = goals["subjects"] - goals["cases"]
    return StudyPlan(
        goals=goals if part.positive else goals.drop(columns=["cases", "controls"]),
        validation_subjects=validation,
        verdict_subjects=verdict,
        classes=part.classes,
        positive=part.positive,
        outcome=part.outcome,
        settings={"precision": precision, "power": power, "prevalence": prevalence},
        seed=None,
        cautions=part.cautions,
        origin=part.origin,
        steps=(
            f"Sample sizes were chosen for a chance of {power:.0%} of reaching each goal, given "
            "the held-out estimates of the present study and their uncertainty.",
        ),
    )


def _has_model(part: Any) -> bool:
    if isinstance(part, BenchmarkResult):
        return part.verdict != "none"
    return isinstance(part, ValidationResult) or part.predictor is not None


def _smallest(is_enough: Callable[[int], bool], least: int = 10) -> int:
    size = least + bisect_left(range(least, _MOST_SUBJECTS), True, key=is_enough)
    if size == _MOST_SUBJECTS:
        raise InputError(f"That would take over {size:,} subjects. Ask for less precision.")
    return size


def _validation(
    part: Any, share: float, precision: float, power: float
) -> list[tuple[str, float, int, int]]:
    if part.metrics.empty or np.isnan(part.metrics["low"].iloc[0]):
        raise InputError(
            "This result has no intervals to plan from. Run it again, with the nested protocol."
        )
    metrics, classes, rows = part.metrics.set_index("metric"), len(part.classes), []
    share = share if classes == 2 else 1 / max(classes, 1)
    for name in metrics.index.intersection(list(_GOALS), sort=False):
        value, low, high = metrics.loc[name]
        if name == "r_squared":
            reach = partial(_r_squared_reach, part, power)
        else:
            known = value, (high - low) / 2, _auc_spreads(part)
            reach = partial(_share_reach, name, *known, share, power)
        size = _smallest(lambda subjects, reach=reach: reach(subjects) <= precision)  # type: ignore[misc]
        rows.append((_GOALS[name], value, size, max(round(share * size), 1)))
    return rows


def _share_reach(
    name: str,
    value: float,
    reach: float,
    spreads: tuple[float, float],
    share: float,
    power: float,
    subjects: int,
) -> float:
    """Half the width of the new interval, in a study that turns out unluckily near one half."""
    cases = max(round(share * subjects), 1)
    controls, value = max(subjects - cases, 1), max(value, 1 - value)
    size = {"recall": cases, "specificity": controls, "auc": auc_size(value, cases, controls)}[name]
    present = brentq(lambda count: _wilson_reach(value, count) - min(reach, 0.49), 1e-3, 1e12)
    both = 1 / (1 / present + 1 / size)
    unlucky = max(beta.ppf(1 - power, value * both + 0.5, (1 - value) * both + 0.5), 0.5)
    if name != "auc":
        return _wilson_reach(unlucky, size)
    as_seen = spreads[0] / cases + spreads[1] / controls
    variance = unlucky * (1 - unlucky) * max(as_seen, 1 / auc_size(unlucky, cases, controls))
    return Z_95 * np.sqrt(variance * _AUC_ALLOWANCE)


def _auc_spreads(part: Any) -> tuple[float, float]:
    """What a case and a control add to DeLong's variance, over what a share would have.

    Cases often vary more, and the usual formula then asks for too few of them.
    """
    if not part.positive:
        return 0, 0
    found, cleared = part.roc["sensitivity"].to_numpy(), part.roc["specificity"].to_numpy()
    area = np.trapezoid(cleared, found)
    squares = np.trapezoid(cleared**2, found), -np.trapezoid(found**2, cleared)
    cases, controls = ((own - area**2) / max(area * (1 - area), 1e-9) for own in squares)
    return cases, controls


def _wilson_reach(share: float, size: float) -> float:
    return Z_95 * np.sqrt(share * (1 - share) * size + Z_95**2 / 4) / (size + Z_95**2)


def _r_squared_reach(part: Any, power: float, subjects: int) -> float:
    """The interval is even in the logarithm of the share that is left unexplained."""
    value, low, _ = part.metrics.set_index("metric").loc["r_squared"]
    present = _subjects(part).sum()
    error = np.log((1 - low) / max(1 - value, 1e-12)) / Z_95
    fresh = error if type(part) is ValidationResult else error / np.sqrt(refit_inflation(10))
    later = fresh * np.sqrt(present / subjects)
    # Both the unexplained share and its error may turn out larger. The second is about as
    # uncertain as the first.
    unlucky = np.exp(norm.ppf(power) * np.sqrt(2) * np.hypot(error, later))
    return float((1 - value) * unlucky * np.sinh(min(Z_95 * later, 50)))


def _subjects(part: Any) -> np.ndarray:
    """Per class, or in all for a number."""
    counts = part.participants.iloc[0, 2:].str.replace(",", "").to_numpy(dtype=int)
    return counts[1:] if part.classes else counts


def _verdict(benchmark: BenchmarkResult, power: float) -> tuple[str, float, int, int]:
    gain, limits = benchmark.gain, benchmark.gain_interval
    if gain is None or limits is None:
        raise InputError("This result was saved without its gain. Run the benchmark again.")
    counts, error = _subjects(benchmark), (limits[1] - gain) / gain_interval(0, 1)[1]

    def is_enough(subjects: int) -> bool:
        later = error * np.sqrt(counts.sum() / subjects)
        # Whether the study is extended or done anew.
        spreads = np.sqrt([error**2 - later**2, error**2 + later**2])
        return all(
            np.mean([nested_verdict(gain_interval(g, later)) != "inconclusive" for g in gains])
            >= power
            for gains in gain + np.outer(spreads, _OUTCOMES)
        )

    size = _smallest(is_enough, int(counts.sum()) + 1)
    return _VERDICT, gain, size, round(size * counts[-1] / counts.sum())
