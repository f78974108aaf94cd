"""The ways to correct. Each gives the offset to take from every log value."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from metabo_r.prepare.correction.curves import SHAPES, SPLINES, TRENDS, fit_curves
from metabo_r.prepare.correction.factors import Biology, mostly_technical, technical_patterns
from metabo_r.prepare.correction.injections import (
    FEWEST_FEATURES,
    Injections,
    overall_level,
)
from metabo_r.prepare.correction.screening import Screen

FOLDS = 10
_SAMPLES_A_STEP = 10  # the curves' shapes are sized for one QC in about so many injections
_FEWEST_TO_CENTRE = 3


class Offsets(NamedTuple):
    fitted: np.ndarray  # injections by features
    held_out: np.ndarray  # QC injections by features, each from a fit that left it out
    removed: tuple[int, ...] = ()  # technical patterns, of which 0 is the overall level


@dataclass(frozen=True, eq=False)
class Methods:
    """The corrections of one run, each worked out when it is first asked for."""

    run: Injections
    screen: Screen

    def offsets(self, method: str) -> Offsets:
        found: Offsets = getattr(self, f"_{method}")
        return found

    @cached_property
    def _folds(self) -> list[np.ndarray]:
        """Masks of the QCs to leave out in turn. Neighbours are never left out together."""
        fitted = self.screen.fitted
        fold = np.cumsum(fitted) % FOLDS
        return [fitted & (fold == k) for k in np.unique(fold[fitted])]

    @cached_property
    def _time(self) -> np.ndarray:
        return self.run.time(self.screen.fitted) * self.run.ordered

    def _qc_curves(self, rows: np.ndarray, left_out: np.ndarray, spline: bool) -> np.ndarray:
        """The offsets of ``rows``, a mask that covers the fitted QCs."""
        qc = np.where(left_out[rows, None], np.nan, self.screen.logs[rows])
        batch, time = self.run.batch[rows], self._time[rows]
        if spline:
            return fit_curves(qc, batch, time, SPLINES)
        if qc.shape[1] < FEWEST_FEATURES:
            return fit_curves(qc, batch, time, SHAPES)
        # An injection's overall level is noise to every feature at once, so it gets its own curve.
        used = (self.screen.fitted & ~left_out)[rows]
        level = np.full((len(qc), 1), np.nan)
        level[used, 0] = overall_level(qc[used], np.nanmean(qc[used], axis=0))
        return fit_curves(level, batch, time, SHAPES) + fit_curves(qc - level, batch, time, SHAPES)

    def _from_qcs(self, spline: bool) -> tuple[np.ndarray, list[np.ndarray]]:
        """The offsets of all injections, and those of the QCs with each fold left out."""
        everything = np.ones(len(self.run.kind), dtype=bool)
        fitted = self._qc_curves(everything, ~everything, spline)
        if self.run.ordered:  # of no known place: the mean of the batch
            lost = np.isnan(self.run.order)
            for code in np.unique(self.run.batch[lost]):
                own = self.run.batch == code
                fitted[own & lost] = np.nan_to_num(fitted[own & ~lost].mean(axis=0))
        return fitted, [self._qc_curves(self.run.is_qc, fold, spline) for fold in self._folds]

    def _assembled(
        self, fitted: np.ndarray, by_fold: list[np.ndarray], removed: tuple[int, ...] = ()
    ) -> Offsets:
        held_out = fitted[self.run.is_qc]
        for fold, offsets in zip(self._folds, by_fold, strict=True):
            held_out[fold[self.run.is_qc]] = offsets[fold[self.run.is_qc]]
        return Offsets(fitted, held_out, removed)

    @cached_property
    def _curves(self) -> tuple[np.ndarray, list[np.ndarray]]:
        return self._from_qcs(spline=False)

    @cached_property
    def _qc(self) -> Offsets:
        return self._assembled(*self._curves)

    @cached_property
    def _spline(self) -> Offsets:
        return self._assembled(*self._from_qcs(spline=True))

    @cached_property
    def _correlated(self) -> Offsets:
        run, (curves, by_fold) = self.run, self._curves
        samples = (run.logs - curves)[run.is_sample]
        samples -= np.nanmean(samples, axis=0)
        biology = Biology.of(samples)

        def in_qcs(offsets: np.ndarray, used: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            clean = (self.screen.logs[run.is_qc] - offsets)[used[run.is_qc]]
            usual = np.nanmean(clean, axis=0)
            loadings = technical_patterns(clean - usual)
            return loadings, biology.scores(run.logs[run.is_qc] - offsets - usual, loadings)

        loadings, qc_scores = in_qcs(curves[run.is_qc], self.screen.fitted)
        scores = np.zeros((len(run.kind), loadings.shape[1]))
        scores[run.is_sample], scores[run.is_qc] = biology.scores(samples, loadings), qc_scores
        # Curves follow the QCs that they were fitted to, so those would understate the patterns.
        unseen = run.logs[self.screen.fitted] - self._qc.held_out[self.screen.fitted[run.is_qc]]
        unseen_scores = biology.scores(unseen - np.nanmean(unseen, axis=0), loadings)
        removed = mostly_technical(scores[run.is_sample], unseen_scores)
        shifted = []
        for fold, offsets in zip(self._folds, by_fold, strict=True):
            own, own_scores = in_qcs(offsets, self.screen.fitted & ~fold)
            same = np.flatnonzero(removed[: own.shape[1]])
            shifted.append(offsets + own_scores[:, same] @ own[:, same].T)
        fitted = curves + scores[:, removed] @ loadings[:, removed].T
        return self._assembled(fitted, shifted, tuple(np.flatnonzero(removed)))

    def centring(self, logs: np.ndarray) -> np.ndarray:
        """Each batch's mean study sample, less the mean of all."""
        samples = pd.DataFrame(logs[self.run.is_sample])
        batches = samples.groupby(self.run.batch[self.run.is_sample])
        means = batches.mean().where(batches.count() >= _FEWEST_TO_CENTRE) - samples.mean()
        return means.reindex(self.run.batch).fillna(0).to_numpy(copy=True)

    @cached_property
    def _batch(self) -> Offsets:
        fitted = self.centring(self.run.logs)
        return Offsets(fitted, fitted[self.run.is_qc])

    @cached_property
    def _trend(self) -> Offsets:
        run = self.run
        used = run.is_sample & ~np.isnan(run.order)
        samples = np.where(used[:, None], run.logs, np.nan)
        time = run.time(used) / _SAMPLES_A_STEP
        fitted = fit_curves(samples, run.batch, time, TRENDS)
        fitted = np.where(np.isnan(run.order)[:, None], self._batch.fitted, fitted)
        return Offsets(fitted, fitted[run.is_qc])
