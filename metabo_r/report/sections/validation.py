"""A model on a new cohort: frozen, recalibrated, and the plan for the next study."""

from metabo_r.report.drawing import patterns, performance
from metabo_r.report.drawing.figure import Axis, Figure
from metabo_r.report.section import Section
from metabo_r.workflows.prediction.planning import StudyPlan
from metabo_r.workflows.prediction.results import RecalibrationResult, ValidationResult

_TABLES = {**performance.TABLES, "predictions": "Predictions"}
_PAPER = (*performance.PAPER, "predictions")


def _subjects(plan: StudyPlan) -> Figure:
    titles = (
        "Subjects needed",
        f"For a chance of {plan.settings['power']:.0%} of reaching each goal.",
        f"The goal is a 95% interval that reaches {plan.settings['precision']:g} either way.",
    )
    goals, subjects = plan.goals["goal"], plan.goals["subjects"]
    axis = Axis("Subjects", format=",.0f")
    return patterns.bar_figure(titles, goals, subjects, axis, subjects.map("{:,}".format))


SECTIONS = (
    Section(
        result=ValidationResult,
        name="validation",
        heading="Validation",
        tables=_TABLES,
        paper=_PAPER,
        figures=performance.figures(
            lambda _: "frozen model", lambda _: "On the samples given for validation."
        ),
    ),
    Section(
        result=RecalibrationResult,
        name="recalibration",
        heading="Recalibration",
        tables={**_TABLES, "coefficients": "Coefficients of the new score"},
        paper=(*_PAPER, "coefficients"),
        figures=performance.figures(
            lambda _: "recalibrated model",
            lambda _: "Each subject is judged by a decision that was fitted without it.",
        ),
    ),
    Section(
        result=StudyPlan,
        name="plan",
        heading="The next study",
        tables={"goals": "Subjects needed"},
        paper=("goals",),
        figures={"subjects": _subjects},
    ),
)
