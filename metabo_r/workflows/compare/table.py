"""The tests of all features, laid out as tables."""

import numpy as np
import pandas as pd

from metabo_r.core.discoveries import q_values
from metabo_r.core.results import SIGNIFICANCE, text_column
from metabo_r.prepare.study import Study
from metabo_r.stats.feature_tests import FeatureTests, detection_p_values, simes
from metabo_r.workflows.compare.groups import group_columns
from metabo_r.workflows.compare.model import FeatureModel

_OFTEN_MISSING = 0.2


def _estimate_columns(tests: FeatureTests, changes: np.ndarray) -> dict[str, np.ndarray]:
    low, high = tests.interval()
    return {
        "estimate": tests.estimate,
        "low": low,
        "high": high,
        "fold_change": np.exp2(np.minimum(changes, 1000)),
        "log2_fold_change": changes,
        "p_value": tests.p_value,
        "q_value": np.column_stack([q_values(column) for column in tests.p_value.T]),
        "standard_error": tests.standard_error,
        "df": tests.df,
    }


def contrast_table(
    study: Study, names: tuple[str, ...], tests: FeatureTests, changes: np.ndarray
) -> pd.DataFrame:
    """Every comparison of a term that takes several, each with its own false discovery rate."""
    features, shown = (
        study.features[study.blind_preparation.kept],
        len(names) if len(names) > 1 else 0,
    )
    order = np.argsort(tests.p_value[:, :shown], axis=0, kind="stable")
    columns = {
        name: np.take_along_axis(figure[:, :shown], order, axis=0).T.ravel()
        for name, figure in _estimate_columns(tests, changes).items()
    }
    labels = {
        "contrast": np.repeat(names[:shown], len(features)),
        "feature": features[order.T.ravel()],
    }
    table = pd.DataFrame({name: text_column(text) for name, text in labels.items()} | columns)
    return _no_surer_than_the_design(table, study)


def _no_surer_than_the_design(table: pd.DataFrame, study: Study) -> pd.DataFrame:
    """No test where class and design go together, unless QC injections vouch for the drift."""
    if study.review.inseparable:
        return table.assign(p_value=np.nan, q_value=np.nan)
    if (drift := study.review.drift_features) is None:
        return table
    limits = drift.loc[table["feature"]]
    return table.assign(
        **{
            name: np.maximum(table[name], limits[name].to_numpy())
            for name in ("p_value", "q_value")
        }
    )


def comparison_table(
    study: Study,
    model: FeatureModel,
    x: np.ndarray,
    values: np.ndarray,
    tests: FeatureTests,
    changes: np.ndarray,
    robust: bool,
) -> pd.DataFrame:
    """``x`` is in measured units, and ``values`` is what was tested."""
    names, kept = model.contrast.names, study.blind_preparation.kept
    strongest = np.argmin(np.nan_to_num(tests.p_value, nan=2), axis=1)
    table = pd.DataFrame(
        {
            name: figure[np.arange(len(kept)), strongest]
            for name, figure in _estimate_columns(tests, changes).items()
        },
        index=kept,
    )
    if len(names) > 1:
        named = np.array(names, dtype=object)[strongest]
        table.insert(
            0, "contrast", text_column(pd.Series(named, kept).where(table["p_value"].notna()))
        )
    varies = np.fmax.reduce(values) > np.fmin.reduce(values)
    p_values = np.where(varies, tests.overall, np.nan)
    notes = np.full(len(kept), None)
    notes[np.isnan(p_values)] = "too few measured values"
    notes[~varies & ~np.isnan(tests.overall)] = "constant"
    absent = _absent_groups(study, model, x)
    if robust:
        # Leaving out missing values hides a feature that falls below detection in one group.
        missing = np.isnan(values)
        patchy = (missing.mean(axis=0) >= _OFTEN_MISSING) | absent[:, kept].any(axis=0)
        often = np.flatnonzero(patchy & missing.any(axis=0))
        detection = detection_p_values(model.linear, ~missing[:, often])
        stronger = (detection <= SIGNIFICANCE) & ~(p_values[often] <= detection)
        notes[often[stronger]] = "differs in how often it is detected"
        p_values[often] = simes(np.column_stack([p_values[often], detection]))
    table = table.assign(p_value=p_values, q_value=q_values(p_values))
    table = table.reindex(range(len(study.features))).assign(**group_columns(x, model))
    table.insert(0, "feature", text_column(study.features))

    note = study.dropped.copy() if len(kept) < len(table) else np.full(len(table), None)
    note[kept] = notes
    groups, only_in = np.array(model.contrast.groups, dtype=object), np.full(len(table), None)
    for column in np.flatnonzero(absent.any(axis=0)):
        present = groups[~absent[:, column]]
        if len(present) == 1:
            only_in[column], note[column] = present[0], f"detected in {present[0]} only"
        elif len(present):
            note[column] = f"not detected in {'; '.join(groups[absent[:, column]])}"
    note[table["n"] == 0] = "never measured"
    table = table.assign(only_in=text_column(only_in), note=text_column(note))
    table = _no_surer_than_the_design(table, study)
    strength = np.abs(table["estimate"] / table["standard_error"]).round(8)
    evidence = np.log(table["p_value"].clip(lower=1e-300)).round(8)
    order = np.lexsort((-strength, evidence))
    return table.iloc[order].reset_index(drop=True)


def _absent_groups(study: Study, model: FeatureModel, x: np.ndarray) -> np.ndarray:
    """Groups by features: never detected there. Among intensities, a zero is not detected."""
    contrast = model.contrast
    detected = x > 0 if study.blind_preparation.logged.any() else ~np.isnan(x)
    detected |= x < 0
    rows = [~detected[contrast.group == code].any(axis=0) for code in range(len(contrast.groups))]
    return np.array(rows, dtype=bool).reshape(len(rows), x.shape[1])
