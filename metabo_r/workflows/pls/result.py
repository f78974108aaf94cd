"""The result of `fit_pls`."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from metabo_r.core.errors import counted, in_words, listing
from metabo_r.core.results import SIGNIFICANCE, Result


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class PLSResult(Result):
    """What `fit_pls` found; its documentation lists the fields."""

    method: str
    target: str
    components: int
    orthogonal: int
    r2x: float
    r2y: float
    q2: float
    p_value: float | None
    null_q2: np.ndarray
    scores: pd.DataFrame
    features: pd.DataFrame
    explained: pd.DataFrame
    adjusted_for: tuple[str, ...]

    @property
    def predicts(self) -> bool:
        return self.q2 > 0 and self.p_value is not None and self.p_value <= SIGNIFICANCE

    def findings(self) -> list[str]:
        about = self.comparison() if self.classes else self.target
        beyond = f" beyond {in_words(self.adjusted_for)}" if self.adjusted_for else ""
        if self.p_value is None:
            verdict, test = "not tested by permutation", ""
        else:
            verdict = (
                f"{'it' if self.predicts else 'no evidence that it'} predicts held-out samples"
            )
            verdict, test = verdict + beyond, f", permutation p = {self.p_value:.2g}"
        size = counted(self.components, "component")
        if self.orthogonal:
            size = f"1 predictive and {counted(self.orthogonal, 'orthogonal component')}"
        lines = [
            f"{self.method}, {about}: {verdict} (Q² = {self.q2:.2f}{test}).",
            f"With {size}, R²X = {self.r2x:.2f} and R²Y = {self.r2y:.2f}. They describe the fit "
            "to the training samples, which is high even for noise.",
        ]
        if self.predicts:
            lines.append(f"Highest VIP: {listing(self.features['feature'][:5])}.")
        return self.framed(lines)
