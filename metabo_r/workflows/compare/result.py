"""The result of `compare_features`."""

from dataclasses import dataclass

import pandas as pd

from metabo_r.core.errors import counted, in_words, listing
from metabo_r.core.results import FALSE_DISCOVERY_RATE, Result


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class ComparisonResult(Result):
    """What `compare_features` found; its documentation lists the fields."""

    features: pd.DataFrame
    contrasts: pd.DataFrame
    values: pd.DataFrame
    formula: str
    contrast: str
    groups: tuple[str, ...]
    along: str | None
    adjusted_for: tuple[str, ...]
    scale: str

    @property
    def significant(self) -> pd.DataFrame:
        """The rows of ``features`` that hold the false discovery rate, the strongest first."""
        return self.features[self.features["q_value"] <= FALSE_DISCOVERY_RATE]

    def findings(self) -> list[str]:
        found, tested = self.significant, int(self.features["p_value"].count())
        adjusted = f", adjusted for {in_words(self.adjusted_for)}" if self.adjusted_for else ""
        lines = [
            f"Features by {self.contrast}{adjusted}: {len(found) or 'none'} of {tested:,} "
            f"{'is' if len(found) == 1 else 'are'} significant at a false discovery rate of 5%."
        ]
        if len(found):
            lines.append(f"Strongest first: {listing(found['feature'])}.")
        only = self.features[self.features["only_in"].notna()]
        for group, own in only.groupby("only_in"):
            lines.append(f"Detected in {group} only: {listing(own['feature'], 4)}.")
        if untested := len(self.features) - tested:
            lines.append(f"Not tested: {counted(untested, 'feature')}; the column note says why.")
        return self.framed(lines)
