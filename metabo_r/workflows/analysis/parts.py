"""The results that an analysis holds."""

from dataclasses import dataclass

import pandas as pd

from metabo_r.core.errors import InputError
from metabo_r.core.results import Result
from metabo_r.data.dataset import Dataset
from metabo_r.stats.design_check import DesignCheck
from metabo_r.stats.quality.assessment import Quality
from metabo_r.workflows.benchmark.result import BenchmarkResult
from metabo_r.workflows.compare.result import ComparisonResult
from metabo_r.workflows.forest.margin_map import MarginMap
from metabo_r.workflows.forest.result import ForestResult
from metabo_r.workflows.forest.shared import SharedSignals
from metabo_r.workflows.ions import IonGroups
from metabo_r.workflows.panel.results import (
    MinimalPanelResult,
    Panel,
    PanelResult,
    RecommendedPanelResult,
)
from metabo_r.workflows.pls.result import PLSResult


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class AnalysisParts(Result):
    """The fields of an `Analysis`, from which its answer is written.

    Attributes
    ----------
    data, design
        The data set as analysed, and the result of `check_design`.
    quality, benchmark, differences, pls, forest, ions, margin_map, shared_signals
        The result of each workflow; None unless it ran.
    recommended, panel, minimal_panel
        Likewise. The answer names the first of these panels that was found.
    """

    data: Dataset
    design: DesignCheck
    quality: Quality | None = None
    benchmark: BenchmarkResult | None = None
    recommended: RecommendedPanelResult | None = None
    differences: ComparisonResult | None = None
    pls: PLSResult | None = None
    forest: ForestResult | None = None
    ions: IonGroups | None = None
    panel: PanelResult | None = None
    minimal_panel: MinimalPanelResult | None = None
    margin_map: MarginMap | None = None
    shared_signals: SharedSignals | None = None
    pairs: pd.DataFrame
    tasks: dict[str, BenchmarkResult]

    def leading_panel(self) -> Panel | None:
        """The one that the answer gives: the recommended panel, or else the first one found."""
        panels = [part for part in (self.recommended, self.panel, self.minimal_panel) if part]
        return next((part for part in panels if part.predictor), panels[0] if panels else None)

    def predicting_part(self) -> Result:
        """What `predict` and `validate_panel` apply: the leading panel, or else the model."""
        if part := self.leading_panel() or self.benchmark:
            return part
        raise InputError("This analysis holds no model to apply. Run it with the panel workflow.")
