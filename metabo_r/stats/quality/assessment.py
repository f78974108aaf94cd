"""`assess_quality`: is the measurement sound?"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from metabo_r.core.errors import counted, listing
from metabo_r.core.results import FALSE_DISCOVERY_RATE, Result, text_column
from metabo_r.core.runtime import single_threaded_blas
from metabo_r.data.dataset import Dataset
from metabo_r.prepare.correction.injections import (
    FEWEST_FEATURES,
    FEWEST_QCS,
    Injections,
    allowing_gaps,
    injections_of,
)
from metabo_r.prepare.correction.screening import recorded_use
from metabo_r.stats.quality.dilution import check_dilution
from metabo_r.stats.quality.features import feature_table, witness
from metabo_r.stats.quality.injections import outlier_table, pca_tables, signal_table

RSD_LIMIT, D_RATIO_LIMIT, BLANK_LIMIT = 0.3, 0.5, 3.0
_GRADES = (("good", 0.8), ("fair", 0.5), ("poor", 0.0))  # by the share within the RSD limit
_WIDE_DILUTION = 3.0  # fold, over the middle 90% of the samples


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Quality(Result):
    """The result of `assess_quality`, which describes the fields."""

    judgement: str
    grade: str
    needs_attention: bool
    features: pd.DataFrame
    samples: pd.DataFrame
    controls: pd.DataFrame
    pca: pd.DataFrame
    components: pd.DataFrame
    corrected: bool
    correction: str | None
    only_dilution: bool
    warnings: tuple[str, ...]

    def findings(self) -> list[str]:
        return [self.judgement, *filter(None, [self.correction]), *self.warnings]


def assess_quality(data: Dataset) -> Quality:
    """Report how well each feature and injection was measured. Nothing is dropped or changed.

    It needs no classes and no QC injections, and its ``notes`` say what it then cannot know.
    Zeros count as not detected. RSDs and rates are fractions, so 0.3 is 30%.

    Returns
    -------
    Quality
        ``judgement``: one sentence. ``grade``: ``"good"`` if 80% of the features have an RSD of
        30% or less, ``"fair"`` if half do, else ``"poor"``; without QCs, ``"unknown"``.
        ``needs_attention``: the grade is fair or poor, or over a tenth of the features have drift
        or a batch effect.
        ``features``, per ``feature``: the ``rsd`` and ``robust_rsd`` in all QCs, the
        ``screened_rsd`` without outlying and conditioning ones, and the ``rsd_before`` any
        correction; the ``d_ratio`` and ``robust_d_ratio`` of QC to sample spread; the
        ``blank_ratio``; the ``detection_rate`` and ``qc_detection_rate``; and the shares of
        variance that are ``drift`` and ``batch_effect``, with ``drift_q_value`` and
        ``batch_q_value``.
        ``samples``, per ``sample``: its ``class``, ``batch``, ``order`` and ``position`` in the
        run; its ``total_signal``; its ``signal``, the median fold over the median sample, which
        measures dilution, and ``signal_before`` any correction; the share ``missing``; its
        ``score_distance`` and ``orthogonal_distance``, for which 1 is the limit; and ``outlier``.
        ``controls``: the like for QCs and blanks, with their ``kind`` and the ``use`` of each QC.
        ``pca``: the scores ``PC1`` to ``PC5`` of samples and QCs. ``components``: the share of
        ``variance`` of each ``component``.
        ``corrected``: whether the values are; ``correction`` says how. ``only_dilution``: whether
        the outcome goes with dilution and with nothing else.
        ``warnings``: what deserves attention, in sentences.
    """
    run = injections_of(data)
    use = recorded_use(data, run)
    with allowing_gaps(), single_threaded_blas():
        features = feature_table(data, run, use == "fitted")
        injections = signal_table(data, run)
        samples = outlier_table(run, injections[run.is_sample].reset_index(drop=True))
        pca, components = pca_tables(data, run)
    samples = samples.drop(columns="kind").iloc[np.argsort(run.rows[run.is_sample])]
    controls = injections.assign(use=text_column(use))[~run.is_sample].drop(columns="class")
    controls = controls.iloc[np.argsort(run.rows[~run.is_sample])]
    dilution = check_dilution(data)
    grade = _grade(features["rsd"])
    return Quality(
        judgement=_judgement(data, run, grade, features, samples),
        grade=grade,
        needs_attention=grade in ("fair", "poor") or _widely_disturbed(features),
        features=features,
        samples=samples.reset_index(drop=True),
        controls=controls.reset_index(drop=True),
        pca=pca,
        components=components,
        corrected=_corrected(data),
        correction=None if data.correction is None else data.correction.description,
        only_dilution=dilution.only_dilution,
        warnings=(
            *_feature_warnings(features),
            *_injection_warnings(samples, controls, features),
            *filter(None, [dilution.sentence]),
        ),
        classes=data.classes,
        positive=data.positive,
        settings={},
        seed=None,
        notes=tuple(_unknowns(data, run)),
        origin=data.origin(),
        steps=tuple(_steps(data, run, features, samples)),
    )


def _corrected(data: Dataset) -> bool:
    return data.correction is not None and data.correction.method != "none"


def _grade(rsd: pd.Series) -> str:
    if not rsd.count():
        return "unknown"
    share = (rsd <= RSD_LIMIT).sum() / rsd.count()
    return next(grade for grade, least in _GRADES if share >= least)


def _widely_disturbed(features: pd.DataFrame) -> bool:
    q_values = features[["drift_q_value", "batch_q_value"]]
    return bool((q_values <= FALSE_DISCOVERY_RATE).any(axis=1).mean() > 0.1)


def _judgement(
    data: Dataset, run: Injections, grade: str, features: pd.DataFrame, samples: pd.DataFrame
) -> str:
    rsd, qcs = features["rsd"], int(run.is_qc.sum())
    corrected = _corrected(data)
    if grade != "unknown":
        was = f" (it was {features['rsd_before'].median():.1%})" if corrected else ""
        after, held_out = (" after correction", "held-out ") if corrected else ("", "")
        start = (
            f"Precision is {grade}{after}: the median RSD in {qcs} {held_out}QC injections is "
            f"{rsd.median():.1%}{was}, and it exceeds {RSD_LIMIT:.0%} in "
            f"{(rsd > RSD_LIMIT).sum():,} of {counted(rsd.count(), 'feature')}"
        )
    elif qcs < FEWEST_QCS:
        start = f"Precision is unknown, with {counted(qcs, 'QC injection') if qcs else 'no QCs'}"
    elif not run.scale.known:
        start = "Precision is unknown, since the values look logged or scaled"
    else:
        start = "Precision is unknown, since the QC injections show hardly any feature"
    found = [
        f"{what} in {counted(count, 'feature')}"
        for what, column in (("a batch effect", "batch_q_value"), ("drift", "drift_q_value"))
        if (count := int((features[column] <= FALSE_DISCOVERY_RATE).sum()))
    ]
    parts = [start]
    if found:
        where = "QCs" if witness(data, run) == "qc" else "study samples"
        parts.append(f"the {where} {'still ' if corrected else ''}show {' and '.join(found)}")
    if (fold := _dilution_range(samples, features)) >= _WIDE_DILUTION:
        parts.append(f"samples differ {fold:.1f}-fold in dilution")
    if outliers := int(samples["outlier"].sum()):
        parts.append(f"{counted(outliers, 'sample')} {'is' if outliers == 1 else 'are'} outlying")
    elif samples["score_distance"].count():
        parts.append("no sample is outlying")
    return f"{'; '.join(parts)}."


def _dilution_range(samples: pd.DataFrame, features: pd.DataFrame) -> float:
    """Within batches, whose levels are the instrument's."""
    signal = samples["signal"]
    signal = signal / signal.groupby(samples["batch"], dropna=False).transform("median")
    spread = signal.quantile(0.95) / signal.quantile(0.05)
    return float(spread) if len(features) >= FEWEST_FEATURES else np.nan


def _feature_warnings(features: pd.DataFrame) -> list[str]:
    return [
        f"{what} in {counted(int(failing.sum()), 'feature')}; preparation's {setting} drops them."
        for failing, what, setting in (
            (
                features["d_ratio"] > D_RATIO_LIMIT,
                f"QCs vary over {D_RATIO_LIMIT:.0%} as much as the samples",
                "max_d_ratio",
            ),
            (
                features["blank_ratio"] < BLANK_LIMIT,
                f"Samples are under {BLANK_LIMIT:g} times the blanks",
                "min_blank_ratio",
            ),
        )
        if failing.any()
    ]


def _injection_warnings(
    samples: pd.DataFrame, controls: pd.DataFrame, features: pd.DataFrame
) -> list[str]:
    warnings = []
    if len(outliers := samples["sample"][samples["outlier"]]):
        warnings.append(f"Outlying samples, which were kept: {listing(outliers)}.")
    if len(failed := controls["sample"][controls["use"] == "outlying"]):
        warnings.append(f"Outlying QC injections: {listing(failed)}.")
    screened = features["screened_rsd"].median()
    if screened < 0.9 * features["rsd"].median():
        warnings.append(f"Without outlying and conditioning QCs, the median RSD is {screened:.1%}.")
    if _dilution_range(samples, features) >= _WIDE_DILUTION:
        warnings.append(
            "Samples differ greatly in overall concentration, as urine does. Unless that is of "
            "interest, give preparation normalize='pqn', or normalize_by a column such as "
            "creatinine."
        )
    return warnings


def _steps(
    data: Dataset, run: Injections, features: pd.DataFrame, samples: pd.DataFrame
) -> list[str]:
    steps = [] if data.correction is None else [data.correction.description]
    if features["rsd"].count():
        steps.append(
            "Precision was measured by each feature's relative standard deviation and D-ratio in "
            f"{run.is_qc.sum()} QC injections, with zeros taken as not detected."
        )
    effects = {"drift": "drift", "batch effects": "batch_effect"}
    if tested := [name for name, column in effects.items() if features[column].count()]:
        where = "QC injections" if witness(data, run) == "qc" else "study samples"
        steps.append(
            f"The {where} were tested for {' and '.join(tested)} by F tests, at a false discovery "
            f"rate of {FALSE_DISCOVERY_RATE:.0%}."
        )
    if samples["score_distance"].count():
        steps.append(
            "Samples were screened for outliers by their score and orthogonal distances in a "
            "principal component analysis; none was removed."
        )
    return steps or ["The total signal and missing values of each sample were tabulated."]


def _unknowns(data: Dataset, run: Injections) -> list[str]:
    notes = []
    if run.is_qc.sum() < FEWEST_QCS:
        notes.append(
            f"With under {FEWEST_QCS} QC injections, technical noise cannot be told from biology: "
            "there is no RSD or D-ratio, and drift and batch effects are the study samples'."
        )
    if not run.scale.known:
        notes.append(
            "The values look logged or scaled, so RSDs and folds are not known. If they are "
            "logs, give log_base= when reading."
        )
    lacking = {
        "blank ratios (no blanks)": not (run.kind == "blank").any(),
        "drift (no injection order)": data.order is None,
        "batch effects (no batches)": data.batch is None,
    }
    if unchecked := [what for what, lacks in lacking.items() if lacks]:
        notes.append(f"Not checked: {', '.join(unchecked)}.")
    return notes
