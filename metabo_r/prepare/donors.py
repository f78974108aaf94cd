"""Missing values filled from the most alike training samples."""

from dataclasses import dataclass

import numpy as np

from metabo_r.prepare.summary import summarise

NEAREST = 5


@dataclass(frozen=True, kw_only=True, eq=False)
class Donors:
    """The training samples, as standardised values that are logged where ``floor`` is positive."""

    columns: np.ndarray
    floor: np.ndarray
    center: np.ndarray
    spread: np.ndarray
    values: np.ndarray

    @classmethod
    def of(cls, x: np.ndarray, columns: np.ndarray, floor: np.ndarray) -> "Donors":
        logs = _logged(x[:, columns], floor)
        summary = summarise(logs)
        center, spread = summary.mean, np.where(summary.deviation > 0, summary.deviation, 1)
        values = (logs - center) / spread
        return cls(columns=columns, floor=floor, center=center, spread=spread, values=values)

    def estimates(self, x: np.ndarray, wanted: np.ndarray) -> np.ndarray:
        """For each gap in the ``wanted`` columns, the mean of the nearest donors that have a value.

        It is NaN elsewhere, and where a sample shares no feature with any of those donors.
        """
        gaps, found = np.isnan(x[:, wanted]), np.full((len(x), len(wanted)), np.nan)
        rows = np.flatnonzero(gaps.any(axis=1))
        own = (_logged(x[np.ix_(rows, self.columns)], self.floor) - self.center) / self.spread
        distances, places = self._distances(own), np.searchsorted(self.columns, wanted)
        for k in np.flatnonzero(gaps.any(axis=0)):
            known = self.values[:, places[k]]
            far = distances[np.ix_(gaps[rows, k], ~np.isnan(known))]
            nearest = np.argpartition(far, min(NEAREST, far.shape[1]) - 1, axis=1)[:, :NEAREST]
            counts = np.isfinite(np.take_along_axis(far, nearest, axis=1))
            total = np.sum(known[~np.isnan(known)][nearest], axis=1, where=counts)
            found[gaps[:, k], k] = total / np.where(counts.any(axis=1), counts.sum(axis=1), np.nan)
        found = found * self.spread[places] + self.center[places]
        return np.exp(found, out=found, where=self.floor[places] > 0)

    def _distances(self, own: np.ndarray) -> np.ndarray:
        """The mean squared difference over the features that both have; infinite if none."""
        (a, has_a), (b, has_b) = (
            (np.nan_to_num(values), (~np.isnan(values)).astype(float))
            for values in (own, self.values)
        )
        total, shared = a**2 @ has_b.T + has_a @ (b**2).T - 2 * a @ b.T, has_a @ has_b.T
        return np.divide(total, shared, out=np.full(total.shape, np.inf), where=shared > 0)


def _logged(x: np.ndarray, floor: np.ndarray) -> np.ndarray:
    values = np.where(floor > 0, np.maximum(x, floor), x)
    return np.log(values, out=values, where=floor > 0)
