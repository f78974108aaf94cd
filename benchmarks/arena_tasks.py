"""The arena's real tasks, each with its design spelt out, and their prepared folds."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from studies import real, real_data

from metabo_r.data.dataset import Dataset
from metabo_r.data.resampling import Design
from metabo_r.prepare.study import Study, open_study

MOST_SAMPLES = 200  # taller tasks keep a fixed draw of whole subjects
FOLDS, REPEATS = 5, 3


@dataclass(frozen=True)
class Task:
    """``sides`` names the control and the case, cuts a number in two, or is None for a number."""

    study: str
    path: str
    target: str
    sides: tuple[object, object] | float | None
    subject: str | None = None  # a column, or a pattern that finds it in the sample's id
    only: str | None = None  # a pattern that the ids of the chosen samples hold
    reading: dict[str, str] = field(default_factory=dict, hash=False)

    @property
    def name(self) -> str:
        sides = self.sides if isinstance(self.sides, tuple) else (self.target, self.sides)
        words = (str(side)[:18] for side in (*sides, self.only) if side is not None)
        return f"{self.study}: {' / '.join(words)}"


@dataclass(frozen=True)
class Fold:
    """Values as the product prepares them, learned from the training rows."""

    train: np.ndarray
    design: Design
    test: np.ndarray
    truth: np.ndarray
    everyone: np.ndarray  # all the rows as measured
    whole_design: Design
    training: Study  # and the same as measured, which is what the workflows start from
    measured_test: np.ndarray


def _isatab(study: str, factor: str, *sides: tuple, **options: object) -> list[Task]:
    path, target = f"isatab/{study}", f"Factor Value[{factor}]"
    return [Task(study, path, target, pair, **options) for pair in sides]


def _table(study: str, path: str, target: str, *sides: object, **options: object) -> list[Task]:
    return [Task(study, f"tables/{path}", target, pair, **options) for pair in sides]


def _with_samples(path: str) -> dict[str, dict[str, str]]:
    return {"reading": {"samples": f"tables/{path}"}}


_FATIGUE = ("MTBLS161", "Chronic Fatigue Syndrome", ("non-CFS control", "CFS"))
_LUNG = ("Class", ("Control", "Adenocarcinoma"))
_SACURINE = ("sacurine", "w4m/dataMatrix.tsv")
_SACURINE_SAMPLES = _with_samples("w4m/sampleMetadata.tsv")
_RATS = ("ST000017", "mwtab/ST000017_AN000035.txt")
_SOIL = ("soil", "compound-discoverer/compounds.xlsx")
_SOIL_SAMPLES = _with_samples("compound-discoverer/metadata.csv")
_BENIGN, _WOMB = "benign ovarian tumor", "uterine corpus endometrial cancer"
_EARLY, _LATE = "early-stage ovarian cancer", "late-stage ovarian cancer"
_PR8 = "A/Puerto Rico/8/34 (PR8)"

#: The methods were developed on these studies.
DEVELOPMENT = [
    *_isatab("MTBLS1", "Metabolic syndrome", ("Control Group", "diabetes mellitus")),
    *_isatab("MTBLS1", "Gender", ("Female", "Male")),
    *_isatab(*_FATIGUE, only="serum"),
    *_isatab(*_FATIGUE, only="urine"),
    *_isatab(
        "MTBLS2028",
        "Treatment",
        ("T+E only", "EB only"),
        ("EB only", "EB+T+E"),
        subject="Characteristics[Animal ID]",
        reading={"assay": "Lipid"},
    ),
    *_isatab("MTBLS2289", "Genotype", ("Col-0 WT", "35S:BRL3-GFP")),
    *_isatab("MTBLS2289", "Drought stress", ("water", "drought")),
    *_isatab(
        "MTBLS36", "Cultivars", ("RIN", "NOR"), ("AC+", "NOR"), reading={"assay": "spectrometry_v2"}
    ),
    *_table("abr1", "abr1_neg.csv", "day", ("2", "3"), ("4", "5")),
    *_table("lung 1", "metaboanalyst/lung_cohort1.csv", *_LUNG),
    *_table("lung 2", "metaboanalyst/lung_cohort2.csv", *_LUNG),
    *_table(*_SACURINE, "gender", ("F", "M"), **_SACURINE_SAMPLES),
    *_table(*_SACURINE, "age", 40, **_SACURINE_SAMPLES),
    *_table(*_SACURINE, "bmi", 25, **_SACURINE_SAMPLES),
    *_table(*_RATS, "Running Capacity", ("Low", "High")),
    *_table(*_RATS, "Feeeding", ("Ad lib", "Calorie restricted")),
    *_table("rye", "rye/urine.csv", "rye", 23, subject="person"),
    *_table("ST001047", "cimcb/ST001047.xlsx", "Class", ("HE", "GC"), ("BN", "GC"), ("HE", "BN")),
]

#: Other studies, set aside before the methods were written.
CONFIRMATION = [
    *_isatab("MTBLS24", "Acute Kidney Injury", ("Biopsy kidney normal", "Acute Kidney Injury")),
    *_isatab(
        "MTBLS242",
        "time point",
        ("preop", "3 months after surgery"),
        ("3 months after surgery", "12 months after surgery"),
        subject=r"_(\d+)_",
    ),
    *_isatab("MTBLS31", "Treatment", (f"A/Aichi/02/68 (HA, NA) x {_PR8[:-6]} (X31)", _PR8)),
    *_isatab(
        "MTBLS4861",
        "Disease",
        (_BENIGN, _WOMB),
        (_EARLY, _LATE),
        reading={"assay": "negative_reverse-phase_metabolite_profiling1"},
    ),
    *_isatab("MTBLS4861", "Disease", (_BENIGN, _LATE), reading={"assay": "positive_hilic"}),
    *_isatab("MTBLS60", "Age", (0, 1), subject="Factor Value[ID]", reading={"assay": "dippA"}),
    *_table("cachexia", "metaboanalyst/human_cachexia.csv", "Muscle loss", ("control", "cachexic")),
    *_table("MTBLS90", "cimcb/MTBLS90.xlsx", "Sex", ("Female", "Male")),
    *_table("ST000022", "mwtab/ST000022_AN000041.txt", "Disease Status", ("Control", "Cases")),
    *_table(
        "ST002993",
        "mwtab/ST002993_AN004917.txt",
        "Factor",
        ("Idiopathic obesity", "Monogenic obesity"),
    ),
    *_table(*_SOIL, "treatment", ("Condition_1", "Condition_2"), **_SOIL_SAMPLES),
    *_table(*_SOIL, "time", ("T2", "T3"), **_SOIL_SAMPLES),
]

NUMERIC = [
    *_table(*_SACURINE, "age", None, **_SACURINE_SAMPLES),
    *_table(*_SACURINE, "bmi", None, **_SACURINE_SAMPLES),
    *_table("rye", "rye/urine.csv", "rye", None, subject="person"),
]


def two_classes(task: Task) -> Dataset:
    """The task's samples with no design but its subjects. A number is cut into its halves."""
    x, target, subject, data = chosen_samples(task)
    case = target > target.median() if task.sides is None else target
    pinned = {"subject": subject, "batch": None, "order": None, "covariates": None}
    labels = case.map({False: "control", True: "case"})
    return replace(data, x=x, y=labels, classes=("control", "case"), **pinned)


def folds(task: Task) -> Iterator[Fold]:
    """The same repeated, stratified folds of whole subjects on every call."""
    study = open_study(two_classes(task))
    design, rng = study.design, np.random.default_rng(1)
    y = design.y if task.sides is not None else chosen_samples(task)[1].to_numpy(float)[study.rows]
    whole = replace(design, y=y, n_classes=0 if task.sides is None else 2)
    for _ in range(REPEATS):
        for train, test in design.folds(FOLDS, rng):
            values = study.take(train).prepare().scaled(study.x)
            known = whole.take(train)
            measured = replace(study.take(train), design=known), study.x[test]
            yield Fold(values[train], known, values[test], y[test], study.x, whole, *measured)


def chosen_samples(task: Task) -> tuple:
    reading = dict(task.reading)
    if "samples" in reading:
        reading["samples"] = real_data() / reading["samples"]
    data = real(task.path, target=False, **reading)
    ids = data.x.index.to_series()
    target = (data.samples if task.target in data.samples else data.x)[task.target]
    if task.subject is None or task.subject in data.samples:
        subject = data.samples.get(task.subject, ids)
    else:
        subject = ids.str.extract(task.subject)[0]
    chosen = target.notna() & subject.notna() & ids.str.contains(task.only or "")
    if isinstance(task.sides, tuple):
        chosen &= target.isin(task.sides)
        target = target == task.sides[1]
    elif task.sides is not None:
        target = target.astype(float) >= task.sides
    sizes = subject[chosen].value_counts().sort_index().sample(frac=1, random_state=1)
    chosen &= subject.isin(sizes.index[sizes.cumsum() <= MOST_SAMPLES])
    data = data.take(chosen.to_numpy())
    x = data.x.drop(columns=task.target, errors="ignore")
    return x, target[chosen], pd.Series(subject[chosen].astype(str)), data
