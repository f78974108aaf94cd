"""The quality of each injection, and where it lies among the others."""

import numpy as np
import pandas as pd
from scipy import stats

from metabo_r.core.components import leading_components
from metabo_r.core.medians import column_medians
from metabo_r.core.results import text_column
from metabo_r.data.dataset import Dataset
from metabo_r.prepare.correction.injections import Injections, robust_deviation

COMPONENTS = 5
_OUTLIER_COMPONENTS = 3
_FEWEST_FOR_OUTLIERS = 10
_FEWEST_IN_GROUP = 5
_FALSE_ALARM = 0.01  # for a whole study of normal values
_EXTRA_MISSING = 0.25


def described(data: Dataset, run: Injections) -> pd.DataFrame:
    """What is known of each injection, in the order of the run."""
    label = np.full(len(run.kind), None, dtype=object)
    if data.y is not None and data.classes:
        label[run.is_sample] = data.y.to_numpy()[run.rows[run.is_sample]]
    batches = [*([None] if data.batch is None else run.batches), None]
    return pd.DataFrame(
        {
            "sample": text_column(run.names),
            "kind": text_column(run.kind),
            "class": text_column(label),
            "batch": text_column(np.array(batches, dtype=object)[run.batch]),
            "order": run.order,
            "position": np.where(np.isnan(run.order), np.nan, np.arange(1, len(label) + 1)),
        }
    )


def signal_table(data: Dataset, run: Injections) -> pd.DataFrame:
    before = np.full(len(run.kind), np.nan)
    if data.correction is not None:
        recorded = data.correction.injections.set_index(["kind", "injection"])["signal_before"]
        before = recorded.reindex(list(zip(run.kind, run.names, strict=True))).to_numpy()
    return described(data, run).assign(
        total_signal=np.nansum(run.scale.folds(run.logs), axis=1) if run.scale.known else np.nan,
        signal=run.scale.folds(run.signal()),
        signal_before=before,
        missing=np.isnan(run.logs).mean(axis=1),
    )


def _mostly_measured(logs: np.ndarray) -> np.ndarray:
    spread = np.nanmax(logs, axis=0) - np.nanmin(logs, axis=0)
    return logs[:, (np.isnan(logs).mean(axis=0) <= 0.5) & (spread > 0)]


def pca_tables(data: Dataset, run: Injections) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The scores of samples and QCs, which blanks would swamp, and each component's variance."""
    shown = run.kind != "blank"
    logs = _mostly_measured(run.logs[shown])
    standard = np.nan_to_num((logs - np.nanmean(logs, axis=0)) / np.nanstd(logs, axis=0, ddof=1))
    scores, sizes, _ = leading_components(standard, min(COMPONENTS, len(logs) - 1))
    names = [f"PC{k + 1}" for k in range(len(sizes))]
    pca = described(data, run)[shown].reset_index(drop=True)
    explained = {"component": text_column(names), "variance": sizes**2 / np.square(standard).sum()}
    return pca.join(pd.DataFrame(scores * sizes, columns=names)), pd.DataFrame(explained)


def outlier_table(run: Injections, samples: pd.DataFrame) -> pd.DataFrame:
    """``samples`` with their distances within and from the main components, as shares of a limit.

    A sample is compared with its own batch and class, so that a small one is not all outliers.
    """
    logs = _mostly_measured(run.logs[run.is_sample])
    count = len(logs)
    if count < _FEWEST_FOR_OUTLIERS or logs.shape[1] <= 2 * _OUTLIER_COMPONENTS:
        return samples.assign(score_distance=np.nan, orthogonal_distance=np.nan, outlier=False)
    values = pd.DataFrame(logs - column_medians(logs))
    for name in ("batch", "class"):
        groups = values.groupby(samples[name].to_numpy(dtype=object, na_value=""))
        fewest = np.clip(groups.size().min(), 3, _FEWEST_IN_GROUP)  # 3 where all are triplicates
        values -= groups.transform("median").where(groups.transform("count") >= fewest, 0)
    spread = np.fmax(robust_deviation(values.to_numpy()), values.std().to_numpy() / 3)
    standard = np.nan_to_num(values.to_numpy() / spread)
    # Wild samples must not pull the components towards themselves.
    lengths = np.linalg.norm(standard, axis=1)
    tamed = standard * np.fmin(1, np.median(lengths) / lengths)[:, None]
    loadings = leading_components(tamed, _OUTLIER_COMPONENTS)[2]
    scores = standard @ loadings
    deviation = np.fmax(robust_deviation(scores), (tamed @ loadings).std(axis=0))
    inside = np.linalg.norm((scores - column_medians(scores)) / deviation, axis=1)
    rank, chance = max(loadings.shape[1], 1), _FALSE_ALARM / count
    inside /= np.sqrt(rank * stats.f.isf(chance, rank, count))
    share = np.mean(~np.isnan(logs), axis=1)
    outside = np.linalg.norm(standard - scores @ loadings.T, axis=1) / np.sqrt(share)
    roots = outside[:, None] ** (2 / 3)  # nearly normal (Wilson and Hilferty)
    limit = (
        column_medians(roots) + stats.t.isf(chance, count / 2) * robust_deviation(roots)
    ) ** 1.5
    outside /= np.fmax(limit, 1.5 * np.nanmedian(outside))
    missing = samples["missing"] - samples.groupby("batch", dropna=False)["missing"].transform(
        "median"
    )
    outlier = (inside > 1) | (outside > 1) | (missing > _EXTRA_MISSING)
    return samples.assign(score_distance=inside, orthogonal_distance=outside, outlier=outlier)
