"""The questions that a study can answer."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from metabo_r.core.errors import InputError, check_count, counted
from metabo_r.core.results import Result, table
from metabo_r.core.runtime import Progress, Run
from metabo_r.core.text import find_name, texts
from metabo_r.data.dataset import Dataset
from metabo_r.io.building import build_dataset
from metabo_r.io.classes import choose_classes
from metabo_r.io.conversion import as_dataset
from metabo_r.io.design import choose_design
from metabo_r.prepare.study import FEWEST_SUBJECTS
from metabo_r.workflows.collection import variables as columns
from metabo_r.workflows.collection.description import describe
from metabo_r.workflows.collection.sources import (
    Assay,
    Source,
    local_source,
    named_sources,
    open_assays,
)

TASK_COLUMNS: dict[str, type] = {
    **dict.fromkeys(("task", "study", "assay", "variable", "control", "case"), str),
    **dict.fromkeys(("n_control", "n_case", "n_samples", "n_features"), int),
    **dict.fromkeys(("subject", "batch", "organism", "technique", "keyword", "description"), str),
}
SKIPPED_COLUMNS: dict[str, type] = dict.fromkeys(("study", "assay", "variable", "reason"), str)


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class TasksResult(Result):
    """What `binary_tasks` found; its documentation lists the fields."""

    tasks: pd.DataFrame
    skipped: pd.DataFrame
    datasets: dict[str, Dataset]

    def findings(self) -> list[str]:
        listed = [
            f"  {task.task} ({task.n_case} and {task.n_control} samples)"
            for task in self.tasks.head(20).itertuples()
        ]
        more = [f"  and {len(self.tasks) - 20:,} more"] if len(self.tasks) > 20 else []
        left = f"Left out, with the reasons in skipped: {len(self.skipped):,}."
        return [f"{counted(len(self.tasks), 'task')}.", *listed, *more, left]


def binary_tasks(
    source: Any,
    *,
    variables: str | list[str] | None = None,
    min_samples: int = 10,
    progress: Progress = True,
) -> TasksResult:
    """Build the benchmark paper's two-class tasks, for each matrix and metadata variable.

    Two values give one task, three give the three pairs, and more give the four commonest against
    the rest. Variables that only describe the acquisition are left out, and tasks that compare the
    same samples count once. Subjects and batches that the metadata shows go with each task.

    Parameters
    ----------
    source
        A path, an accession or a `Dataset`; or a list of them, or a mapping that names them. A
        data set with labels gives the tasks of those labels.
    variables
        Use only these metadata columns, whatever they describe.
    min_samples
        The fewest samples in a class.

    Returns
    -------
    TasksResult
        ``tasks``, with ``task`` (a unique name), ``study``, ``assay``, ``variable``, ``control``,
        ``case``, ``n_control``, ``n_case``, ``n_samples``, ``n_features``, where its ``subject``
        and ``batch`` came from (empty if it has none), ``organism``, ``technique``, ``keyword``
        and ``description``; ``skipped``, with ``study``, ``assay``, ``variable`` and ``reason``;
        and ``datasets``, the `Dataset` of each task by name.
    """
    finder = TaskFinder.checked(variables, min_samples)
    found = list(finder.find(named_sources(source), Run(0, 1, progress)))
    return TasksResult(
        tasks=table(([*task.row.values()] for task in found), **TASK_COLUMNS),
        skipped=table(finder.skipped, **SKIPPED_COLUMNS),
        datasets={task.row["task"]: task.data for task in found},
        classes=(),
        positive=None,
        settings=finder.settings,
        seed=None,
    )


@dataclass(frozen=True)
class Task:
    row: dict[str, Any]  # in the order of TASK_COLUMNS
    data: Dataset


@dataclass
class TaskFinder:
    """Hands over tasks one matrix at a time, and notes what it leaves out and why."""

    variables: list[str]
    min_samples: int
    quantities: bool = False  # whether the tasks are continuous variables, in place of classes
    skipped: list[tuple[str, str, str, str]] = field(default_factory=list)
    unreadable: dict[str, str] = field(default_factory=dict)

    @classmethod
    def checked(cls, variables: Any, min_samples: Any, *, quantities: bool = False) -> "TaskFinder":
        fewest = check_count("min_samples", min_samples, FEWEST_SUBJECTS)
        return cls(texts(variables), fewest, quantities)

    @property
    def settings(self) -> dict[str, Any]:
        return {"variables": tuple(self.variables) or None, "min_samples": self.min_samples}

    def find(self, sources: Mapping[str, Source], run: Run) -> Iterator[Task]:
        absent = []
        with run.reporter("Reading studies", len(sources)) as report:
            for done, (study, source) in enumerate(sources.items()):
                report(done)
                try:
                    located = local_source(source, run.progress is True)
                except InputError as error:
                    absent.append(error)
                    self._give_up(study, str(error))
                    continue
                try:
                    yield from self._study_tasks(study, located)
                except Exception as error:  # among thousands of studies, one must not stop the rest
                    self._give_up(study, explained(error))
            report(len(sources))
        if len(absent) == len(sources):
            raise absent[0]

    def _give_up(self, study: str, reason: str) -> None:
        self.unreadable[study] = reason
        self.skipped.append((study, "", "", reason))

    def _study_tasks(self, study: str, source: Path | Dataset) -> Iterator[Task]:
        assays, reasons = open_assays(source), []
        for name, read in assays.items():
            try:
                assay = read()
            except InputError as error:
                reasons.append(str(error))
                self.skipped.append((study, name, "", str(error)))
            else:
                yield from self._assay_tasks(study, name, assay, len(assays) > 1)
        if len(reasons) == len(assays):
            self.unreadable[study] = " ".join(reasons)

    def _assay_tasks(self, study: str, name: str, assay: Assay, several: bool) -> Iterator[Task]:
        design = _Design.of(assay)
        chosen, left_out = self._choose_variables(assay, design)
        compared: dict[frozenset, str] = {}
        for variable, labels in chosen.items():
            where = " / ".join([study, name, variable] if several else [study, variable])
            try:
                labelled = design.labelled(labels, "classes")
                if self.quantities and labelled.y is not None and columns.is_continuous(labelled.y):
                    labelled = design.labelled(labels, "numeric")
            except InputError as error:
                left_out.append((variable, str(error)))
                continue
            assert labelled.y is not None
            if labelled.numeric:
                if len(labelled.y) >= 2 * self.min_samples:
                    yield _task(where, study, name, variable, labelled)
                else:
                    left_out.append((variable, f"It has under {2 * self.min_samples} values."))
                continue
            if self.quantities:
                left_out.append((variable, "It is no continuous variable."))
                continue
            if reason := columns.why_no_classes(labelled.y):
                left_out.append((variable, reason))
                continue
            for contrast in columns.contrasts(labelled.y, self.min_samples):
                data = _two_classes(labelled, contrast, keep_order=labels is assay.labels)
                sides = _sides(data)
                title = f"{data.classes[1]} against {data.classes[0]}"
                if (smallest := min(map(len, sides))) < self.min_samples:
                    size = f"{counted(smallest, 'sample')}, under {self.min_samples}"
                    left_out.append((variable, f"{title}: a class has {size}."))
                elif same := compared.get(frozenset(sides)):
                    left_out.append((variable, f"{title}: redundant, the same samples as {same}."))
                else:
                    compared[frozenset(sides)] = f"{variable}: {title}"
                    yield _task(f"{where}: {title}", study, name, variable, data)
        if not (chosen or left_out):
            left_out.append(("", "It has no sample metadata. Read it with samples= first."))
        self.skipped += [(study, name, *entry) for entry in left_out]

    def _choose_variables(
        self, assay: Assay, design: "_Design"
    ) -> tuple[dict[str, pd.Series], list[tuple[str, str]]]:
        """The labels of each variable to try, and the others with their reasons."""
        matrix, reasons = assay.matrix, {}
        names = columns.variable_names(matrix)
        if self.variables:
            found = {wanted: find_name(wanted, names) for wanted in self.variables}
            reasons = {k: "There is no such column." for k, name in found.items() if name is None}
            chosen = [name for name in found.values() if name]
        elif assay.labels is not None:
            own = str(assay.labels.name or "class")
            unused = "The data set has its own labels. Name this column in variables= to use it."
            return {own: assay.labels}, [(name, unused) for name in names if name != own]
        else:
            for name in names:
                labels = columns.labels_of(matrix.samples[name])
                unfit = None if self.quantities else columns.why_no_classes(labels[labels != ""])
                if reason := design.role(name) or unfit:
                    reasons[name] = reason
            chosen = [name for name in names if name not in reasons]
        return {name: matrix.samples[name] for name in chosen}, list(reasons.items())


def explained(error: BaseException) -> str:
    """An error in one line of text. Ours already say all that is needed."""
    return str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"


@dataclass(frozen=True)
class _Design:
    """A matrix with the subjects, batches and control injections that all its tasks share."""

    assay: Assay
    subject: pd.Series | None
    batch: pd.Series | None
    controls: np.ndarray

    @classmethod
    def of(cls, assay: Assay) -> "_Design":
        given, matrix = assay.given, assay.matrix
        controls = columns.control_injections(matrix)
        if given is not None:
            found = as_dataset(given)
            return cls(assay, found.subject, found.batch, controls)
        design = choose_design(matrix, pd.Series("", matrix.x.index[~controls]))
        return cls(assay, design.subject, design.batch, controls)

    def role(self, name: str) -> str | None:
        """Why a column is no phenotype, if it is none."""
        if name == self.assay.matrix.subject or name == getattr(self.subject, "name", None):
            return "It names the subjects, and keeps each one's samples together."
        if name == getattr(self.batch, "name", None):
            return "It names the batches, and scores are taken within them."
        if columns.is_technical(self.assay.matrix, name):
            return "It describes the acquisition or the bookkeeping, not a phenotype."
        return None

    def labelled(self, labels: pd.Series, outcome: Literal["classes", "numeric"]) -> Dataset:
        given = self.assay.given
        if given is not None and labels is given.y:
            return as_dataset(given, outcome=outcome if given.numeric else None)
        if given is not None:
            covariates = given.covariates
            if covariates is not None:
                covariates = covariates.drop(columns=labels.name, errors="ignore")
                given = replace(given, covariates=None if covariates.empty else covariates)
            return as_dataset(given, str(labels.name), outcome=outcome)
        labels = columns.labels_of(labels)
        stray = self.controls & ~columns.names_control(labels)
        return build_dataset(self.assay.matrix, target=labels.mask(stray, ""), outcome=outcome)


def _two_classes(data: Dataset, contrast: columns.Contrast, keep_order: bool) -> Dataset:
    assert data.y is not None
    control, case = contrast
    if control is None:
        class_of, classes = choose_classes(list(data.y), None, case, "The variable")
    else:
        class_of, classes = choose_classes([control, case], None, None, "The variable")
        if keep_order:
            classes = tuple(label for label in data.classes if label in classes)
    y = data.y.map(class_of)
    return replace(data, y=y, classes=classes).take(y.notna().to_numpy())


def _sides(data: Dataset) -> list[frozenset[str]]:
    return [frozenset(data.x.index[data.y == label]) for label in data.classes]


def _task(name: str, study: str, assay: str, variable: str, data: Dataset) -> Task:
    origins = [
        "" if column is None else str(column.name or role)
        for role, column in (("subject", data.subject), ("batch", data.batch))
    ]
    sizes = [*([*map(len, _sides(data))] or [0, 0]), *data.x.shape]
    words = describe(data, assay, variable).values()
    values = [name, study, assay, variable, *(data.classes or ("", "")), *sizes, *origins, *words]
    return Task(dict(zip(TASK_COLUMNS, values, strict=True)), data)
