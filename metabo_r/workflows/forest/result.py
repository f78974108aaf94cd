"""The result of `forest_significance`."""

from dataclasses import dataclass

import pandas as pd

from metabo_r.core.errors import listing
from metabo_r.evaluate.batches import batch_findings
from metabo_r.ions.signals import SignalProfile
from metabo_r.stats.covariates import covariate_finding
from metabo_r.stats.effects import tested_count
from metabo_r.stats.finding import Finding
from metabo_r.workflows.forest.grade import Grade


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class ForestResult(Finding):
    """A forest, judged against forests on shuffled labels.

    By default accuracy, margin and importance weigh every class alike. For a numeric outcome,
    ``accuracy``, ``margin`` and ``score`` all hold the out-of-bag R², importance is the rise in
    squared error, and ``samples`` has ``observed`` and ``prediction``.

    Attributes
    ----------
    accuracy, score, accuracy_p_value
        Out-of-bag accuracy, under both names, and its permutation p-value.
    margin, p_value
        The mean out-of-bag vote share of the true class minus the largest other share, and its
        permutation p-value.
    signal_p_value
        Of the test for any signal that all workflows share. It decides the grade.
    test_accuracy, test_margin
        The same on the independent test set; None without one.
    null_quantiles
        ``quantile`` (0.9, 0.95, 0.99), ``accuracy`` and ``margin`` on shuffled labels.
    null
        ``accuracy`` and ``margin`` of every shuffle.
    features
        Most important first: ``feature``, ``importance`` (the unscaled fall in accuracy),
        ``p_value`` (against its own null), ``q_value`` (which decides), ``significant`` and
        ``rank``. A feature that preparation drops has no figures, and the reason
        in ``dropped``.
    curve
        ``accuracy`` and ``margin`` with only the ``features`` (a count) admitted at each
        ``p_value``. By default they are admitted in training folds and scored on the others.
    samples
        Per ``sample``: its ``class``, out-of-bag ``prediction`` and ``margin``.
    batches
        Per ``batch``: ``samples``, ``accuracy`` and ``margin`` with that batch left out, or the
        ``reason`` why it cannot be scored.
    covariates
        How well the covariates predict alone and with the forest's votes.
    grade, grade_text
        ``"no difference"``, ``"weak"``, ``"clear"``, ``"diffuse"`` or ``"interpretable"``, and
        the sentence that gives its grounds.
    ions, grouped_share
        The ion groups among the top 40 signals, as `group_ions` gives them, and the share of the
        top 30 that are in one.
    profile
        What `group_ions` needs to know of the top signals.
    """

    accuracy: float
    score: float | None = None
    accuracy_p_value: float
    margin: float
    p_value: float
    signal_p_value: float | None = None
    test_accuracy: float | None
    test_margin: float | None
    null_quantiles: pd.DataFrame
    null: pd.DataFrame
    features: pd.DataFrame
    curve: pd.DataFrame
    samples: pd.DataFrame
    batches: pd.DataFrame
    covariates: pd.DataFrame
    grade: Grade
    grade_text: str
    ions: pd.DataFrame
    grouped_share: float
    profile: SignalProfile

    def findings(self) -> list[str]:
        null = self.null_quantiles.set_index("quantile").loc[0.95]
        significant = self.features["feature"][self.features["significant"]]
        lines = [
            f"Forest, {self.comparison()}.",
            self.grade_text,
            f"Out-of-bag accuracy {self.accuracy:.2f} (p = {self.accuracy_p_value:.2g}). In 95% of "
            f"shuffles, accuracy is at most {null['accuracy']:.2f} and the margin at most "
            f"{null['margin']:.2f}.",
        ]
        if self.outcome:
            lines[2] = f"In 95% of shuffles, the out-of-bag R² is at most {null['margin']:.2f}."
            if self.test_accuracy is not None:
                lines.append(f"Independent test: R² {self.test_accuracy:.2f}.")
        elif self.test_accuracy is not None:
            lines.append(
                f"Independent test: accuracy {self.test_accuracy:.2f}, "
                f"margin {self.test_margin:.2f}."
            )
        lines += batch_findings(
            self.batches, "accuracy", f"{'R²' if self.outcome else 'accuracy'} is"
        )
        named = f": {listing(significant)}" if len(significant) else ""
        tested = tested_count(self.features)
        lines.append(f"Significant features, {len(significant) or 'none'} of {tested}{named}.")
        return self.framed([*lines, *covariate_finding(self.covariates)])
