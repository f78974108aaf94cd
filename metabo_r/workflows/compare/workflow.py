"""Fits the model to every feature."""

import math
from dataclasses import replace

import numpy as np

from metabo_r.core.errors import InputError, counted, in_words
from metabo_r.core.runtime import single_threaded_blas
from metabo_r.data.dataset import Dataset
from metabo_r.prepare.preparation import PreparationLike, as_preparation, on_measured_scale
from metabo_r.prepare.study import Review, Study, check_preparation, code_study
from metabo_r.stats.design_check import design_warnings
from metabo_r.stats.feature_tests import (
    FeatureTests,
    feature_tests,
    variances_clearly_unequal,
)
from metabo_r.stats.linear_models import fit_features
from metabo_r.stats.review import reviewed
from metabo_r.workflows.compare.groups import measured_values
from metabo_r.workflows.compare.model import FeatureModel, feature_model
from metabo_r.workflows.compare.result import ComparisonResult
from metabo_r.workflows.compare.table import comparison_table, contrast_table

_FEATURES_SHOWN = 12


def compare_features(
    data: Dataset,
    *,
    formula: str | None = None,
    contrast: str | None = None,
    moderated: bool = True,
    robust: bool | None = None,
    preparation: PreparationLike = None,
) -> ComparisonResult:
    """Estimate and test how each feature changes with the target, or with any term of a formula.

    Each feature gets a linear model on the samples in which it was measured; raw intensities are
    taken as log2 first. Without a formula, the target is adjusted for the study's batch, injection
    order, covariates and subjects.

    Parameters
    ----------
    data
        A data set with two classes or more, or a numeric target.
    formula
        The model as R writes it, such as ``"~ genotype * drought + (1 | subject)"``. It can
        name any sample column, and ``target``, ``subject``, ``batch`` and ``order``.
    contrast
        What to test: a term (``"genotype:drought"``), a term within each level of a factor
        (``"drought | genotype"``), two levels (``"KO - WT"``) or a coefficient (``"genotypeKO"``).
        By default, the last term that holds the target, or else the last term.
    moderated
        Draw each feature's variance towards that of the others, as limma does.
    robust
        Guard the tests against unequal variances, skew and outliers, and test often-missing
        features for where they are detected too. By default on for the study's own design, and
        off for a formula, which then gives the values of ``lm``, limma or lmerTest.
    preparation
        A `Preparation`, or a dict of its fields. Nothing is imputed or scaled, and no feature is
        dropped for missing values unless ``max_missing`` is given.

    Returns
    -------
    ComparisonResult
        ``features``, strongest evidence first: ``feature``; the ``estimate`` on the ``scale`` of
        the model with its 95% interval ``low`` to ``high``; ``fold_change`` and
        ``log2_fold_change``; ``p_value`` and ``q_value``; ``standard_error`` and ``df``; the
        unadjusted ``auc`` of two groups; ``n`` measured, and ``n_`` and ``median_`` (in measured
        units) for each of the ``groups``; ``only_in``, the one group that a feature was detected
        in; and a ``note``. Where the term takes several comparisons, ``p_value`` tests them
        together, the estimate is that of the strongest, named in ``contrast``, and ``contrasts``
        lists them all. ``values`` holds the measurements of the leading features, with
        the numeric column named by ``along`` where a slope was asked for. ``formula``,
        ``contrast`` and ``adjusted_for`` say what was fitted.
    """
    for name, value in (("moderated", moderated), ("robust", False if robust is None else robust)):
        if not isinstance(value, bool):
            raise InputError(f"{name} must be true or false, got {value!r}.")
    study = _open(data, preparation, own_design=formula is None)
    with single_threaded_blas():
        model = feature_model(study, formula, contrast)
        if robust is None:
            robust = formula is None or _replicated_within_subjects(study)
        measured, values = _values(study, model)
        tests = feature_tests(model.linear, values, moderated=moderated, robust=robust)
        misleads = not robust and variances_clearly_unequal(model.linear, values)
        changes = _log2_fold_changes(study, model, values, tests)
        features = comparison_table(study, model, measured, values, tests, changes, robust)
    notes = [*study.data.notes, *model.notes]
    if np.isnan(changes).all():
        notes.append(
            "No fold changes: the values do not look like amounts. If they are logarithms, read "
            "them with log_base=."
        )
    shared = study.result_fields(
        None, formula=formula, contrast=contrast, moderated=moderated, robust=robust
    )
    shared.update(notes=tuple(notes), steps=_steps(study, model, moderated, robust, tests.guarded))
    if misleads:
        shared["cautions"] += (
            "The samples do not vary alike, so these ordinary tests find too much. Give "
            "robust=True to allow for that.",
        )
    leading = study.columns_of(features["feature"][features["p_value"].notna()][:_FEATURES_SHOWN])
    names, along = model.contrast.names, model.contrast.along
    return ComparisonResult(
        features=features,
        contrasts=contrast_table(study, names, tests, changes),
        values=measured_values(study, model, measured, leading),
        formula=model.text,
        contrast=model.contrast.label + ("" if len(names) > 1 else _bracketed(names[0], model)),
        groups=model.contrast.groups,
        along=None if along is None else str(along.name),
        adjusted_for=model.adjusted_for,
        scale=_scale(study),
        **shared,
    )


def _open(data: Dataset | Study, preparation: PreparationLike, own_design: bool) -> Study:
    """Classes too small to train a model on can still be compared."""
    if isinstance(data, Study):
        return data
    study = code_study(data, preparation=as_preparation(preparation, {"max_missing": 1.0}))
    check_preparation(study)
    if own_design:
        return reviewed(study)
    return replace(study, review=Review(warnings=design_warnings(study, allowed_for=False)))


def _replicated_within_subjects(study: Study) -> bool:
    """Then a subject's intercept is not enough: its replicates also share their response."""
    design = study.design
    return bool(design.paired.any() and len(design.first_of_cell) < len(design.y))


def _bracketed(name: str, model: FeatureModel) -> str:
    return "" if name == model.contrast.label else f" ({name})"


def _values(study: Study, model: FeatureModel) -> tuple[np.ndarray, np.ndarray]:
    """All features in measured units, and those that pass the filters on the model's scale.

    Both are normalised, if that was asked for, and neither is filled in.
    """
    fitted, measured = study.blind_preparation, model.fitted_rows(study.x)
    same = np.ones(len(fitted.kept))
    plain = replace(fitted, fill=np.nan * same, donors=None, center=0 * same, spread=same)
    values = plain.scaled(measured)
    if fitted.normalize != "none":
        normalised, measured = plain.filled(measured), measured.copy()
        measured[:, fitted.kept] = normalised
    return measured, values


def _scale(study: Study) -> str:
    if base := study.data.log_base:
        return "natural log" if math.isclose(base, math.exp(1), rel_tol=1e-3) else f"log{base:g}"
    return "log2" if study.blind_preparation.logged.any() else "measured"


def _log2_fold_changes(
    study: Study, model: FeatureModel, values: np.ndarray, tests: FeatureTests
) -> np.ndarray:
    fitted = study.blind_preparation
    if fitted.log_base:
        return tests.estimate * np.log2(fitted.log_base)
    if fitted.logged.any() or not on_measured_scale(study.x):
        return np.where(fitted.logged[:, None], tests.estimate, np.nan)
    # Amounts that were tested as they are still have a ratio, from the same model of their logs.
    positive = ~(values <= 0).any(axis=0)
    return fit_features(model.linear, np.log2(np.where(positive, values, np.nan))).estimate


def _steps(
    study: Study, model: FeatureModel, moderated: bool, robust: bool, guarded: bool
) -> tuple[str, ...]:
    options, linear, scale = study.preparation, model.linear, _scale(study)
    values = "values as measured" if scale == "measured" else f"{scale} values"
    if options.normalize != "none":
        by = {"sum": "total intensity", "pqn": "probabilistic quotient"}.get(options.normalize)
        values += f", normalised by {by or options.normalize_by},"
    steps = [
        *study.first_steps,
        f"The {values} of each feature were fitted with the linear model {model.text}, on up to "
        f"{counted(len(model.rows), 'sample')}; missing values were left out, not imputed.",
    ]
    if dropped := len(study.features) - len(study.blind_preparation.kept):
        steps.append(f"{counted(dropped, 'feature')} did not vary or did not pass the filters.")
    if model.smooth:
        steps.append(f"Natural splines allowed for curved effects of {in_words(model.smooth)}.")
    if linear.grouping == "random":
        steps.append(
            "The random intercept was estimated by REML, with Satterthwaite's degrees of freedom."
        )
    test = "a t test" if len(model.contrast.names) == 1 else "an F test"
    variances = ", with variances moderated by empirical Bayes (Smyth 2004)" if moderated else ""
    steps.append(f"The effect of {model.contrast.label} was tested by {test}{variances}.")
    if guarded:
        steps.append(
            "Each test was repeated with bias-corrected sandwich standard errors, and the larger "
            "p-value kept."
        )
    if robust and np.isnan(study.x).any():
        steps.append(
            "Where a feature was missing in a fifth of the samples or in a whole group, this was "
            "combined with a score test of its detection by Simes's rule."
        )
    return (*steps, "P-values were adjusted by the Benjamini-Hochberg method.")
