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
from metabo_r.workflows.panel.results import MinimalPanelResult, PanelResult
from metabo_r.workflows.pls.result import PLSResult


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class AnalysisParts(Result):
    """The fields of an `Analysis`, from which its answer is written."""

    data: Dataset
    design: DesignCheck
    quality: Quality | None = None
    benchmark: BenchmarkResult | None = None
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

    def predicting_part(self) -> Result:
        """What `predict` and `validate_panel` apply: the first panel found, or else the model."""
        panels = [part for part in (self.panel, self.minimal_panel) if part]
        found = [part for part in panels if part.predictor]
        if part := next(iter(found or panels), self.benchmark):
            return part
        raise InputError("This analysis holds no model to apply. Run it with the panel workflow.")
