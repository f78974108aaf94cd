"""What `recommend_panel`, `select_panel` and `minimal_panel` return."""

from dataclasses import dataclass

import pandas as pd

from metabo_r.core.errors import counted, listing
from metabo_r.core.results import with_interval
from metabo_r.evaluate.batches import batch_findings
from metabo_r.evaluate.metrics import performance_findings
from metabo_r.evaluate.performance import Performance
from metabo_r.evaluate.predictor import Predictor
from metabo_r.evaluate.scoring import Interval
from metabo_r.stats.covariates import covariate_finding
from metabo_r.stats.finding import Finding
from metabo_r.workflows.panel.wrapper import has_commonest


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Panel(Finding, Performance):
    """The fields that the results of all three panel workflows share.

    With no panel, the tables about the panel are empty. Those about performance still show how
    the search did on held-out samples.

    Attributes
    ----------
    panel
        The names of the members; none without evidence of a difference.
    score, score_interval, chance
        Held-out balanced accuracy (R² for a number), its 95% interval, and the score of guessing.
    p_value
        Of the test for any signal; None under the published protocol.
    features
        Every feature, the most often chosen first: ``feature``, ``frequency``, ``in_panel``,
        ``effect_size``, ``log2_fold_change``, ``p_value``, ``q_value``, and why it was ``dropped``.
    members
        The panel's rows of ``features``, with the ``stability`` of each: how often it or a stand-in
        was chosen.
    stand_ins
        Features that can replace a member: ``member``, ``feature``, ``correlation`` (of ranks,
        within classes), ``effect_size``.
    equation
        The panel's score from the table's values, as text. With two classes it is the log odds of
        the positive class, were both equally common. With more there is a line for each class.
        For a numeric outcome it is the prediction.
    equation_needs
        What else it takes to apply the equation by hand, in sentences.
    coefficients
        The same as numbers: ``class``, ``feature``, ``weight``, ``log2`` (is the value logged?),
        ``floor`` (lower values are raised to it), ``fill`` (for a missing value), ``intercept``.
        With ``normalize_by``, the value is the member's ratio to that column. A skewed number
        adds ``ceiling`` and ``offset``: keep the sum between 0 and the first, square it, and add
        the second.
    threshold, specificity_threshold
        With two classes, call a sample positive above the first; the second gives the chosen
        specificity. With more classes both are None, and the highest score wins.
    needs_whole_profile
        Whether values must first be normalised with every other feature of the sample.
    batches
        The score on each batch of a panel chosen without it: ``batch``, ``samples``, ``score``,
        ``low``, ``high``, or the ``reason`` why it cannot be scored.
    covariates
        The covariates alone and with the panel: ``model``, ``covariates``, ``score``, ``low``,
        ``high``, ``p_value``, ``auc``, and the ``auc_gain`` from ``gain_low`` to ``gain_high``.
    class_sizes
        ``class``, ``samples``, ``subjects``.
    values
        The members' prepared values: ``sample``, ``class`` (or ``outcome``), ``feature``,
        ``value``.
    predictor
        What `predict` and `validate_panel` apply; None without a panel.
    """

    panel: tuple[str, ...]
    score: float
    score_interval: Interval
    chance: float
    p_value: float | None
    features: pd.DataFrame
    members: pd.DataFrame
    stand_ins: pd.DataFrame
    equation: str
    equation_needs: tuple[str, ...] = ()
    coefficients: pd.DataFrame
    threshold: float | None
    specificity_threshold: float | None
    needs_whole_profile: bool
    batches: pd.DataFrame
    covariates: pd.DataFrame
    class_sizes: pd.DataFrame
    values: pd.DataFrame
    predictor: Predictor | None

    def why_no_predictor(self) -> str:
        if self.inseparable:
            return f"No panel was chosen. {self.inseparable}"
        if self.p_value is not None and self.p_value > self.settings["alpha"]:
            return (
                f"No panel was chosen: {self.no_signal(self.score_interval[0] > self.chance)} "
                f"(p = {self.p_value:.2g})."
            )
        if len(self.ratios):
            return "No panel was chosen: this search did not make use of the ratio."
        return f"No panel was chosen: {self.claim}, but no panel clearly beat chance when held out."

    def findings(self) -> list[str]:
        if not self.panel:
            task = f"{'The outcome is' if self.outcome else 'Compared'} {self.comparison()}."
            lines = [self.why_no_predictor(), task, self._scored()]
            return self.framed(lines + covariate_finding(self.covariates))
        lines = [
            f"Panel of {counted(len(self.panel), 'feature')} for {self.comparison()}: "
            f"{listing(self.panel, 20)}.",
            self._scored(),
            *self._particulars(),
            *performance_findings(self.metrics, self.settings),
            *self.equation.splitlines(),
            *self._rule(),
            *self.equation_needs,
        ]
        if self.needs_whole_profile and not self.equation_needs:  # saved by 0.2.0
            lines.append("The equation takes normalised values, which need the whole profile.")
        for member, others in self.stand_ins.groupby("member", sort=False)["feature"]:
            lines.append(f"{listing(others, 4)} can stand in for {member!r}.")
        lines += batch_findings(self.batches, "score", "it scores")
        return self.framed(lines + covariate_finding(self.covariates))

    def _rule(self) -> list[str]:
        if self.positive is None:
            return [] if self.outcome else ["The class with the highest score is predicted."]
        return [
            f"Predict {self.positive} above {self.threshold:g}, or above "
            f"{self.specificity_threshold:.4g} for {100 * self.settings['specificity']:g}% "
            "specificity."
        ]

    def _loose_members(self, among: str) -> list[str]:
        if "stability" not in self.members:  # saved by 0.2.0
            return []
        loose = self.members["feature"][self.members["stability"] <= 0.5]
        if loose.empty:
            return [f"Every member, or a stand-in for it, was chosen in over half of the {among}."]
        return [
            f"Chosen in at most half of the {among}, even counting stand-ins: {listing(loose, 6)}. "
            "Other features may serve as well."
        ]

    def _scored(self) -> str:
        low, high = self.score_interval
        caution = " It may be no better than chance." if self.panel and low <= self.chance else ""
        return (
            f"{self.metric.capitalize()} {self.score:.2f} (95% interval {low:.2f} to {high:.2f}; "
            f"chance is {self.chance:.2f}), {self._how_scored()}.{caution}"
        )

    def _how_scored(self) -> str:
        return "on samples held out of the whole selection"

    def _particulars(self) -> list[str]:
        raise NotImplementedError


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class PanelResult(Panel):
    """The result of `select_panel`: the fields of `Panel`, and these.

    Attributes
    ----------
    panels
        Every panel that the wrapper built, the chosen one first and then the commonest:
        ``panel`` (names joined by
        ``" + "``), ``size``, ``count``, ``frequency``.
    cutoff, candidates
        The filter's usual p-value cut-off in the resamples that built the panel; and the members
        with the features that pass it on all samples, the best first. None and empty without a
        panel.
    fixed_score
        For a given ``panel``, the cross-validated score with its members held fixed; else None.
        Every table and threshold is of that panel. Only ``score`` and its interval may be capped.
    """

    panels: pd.DataFrame
    cutoff: float | None
    candidates: tuple[str, ...]
    fixed_score: float | None

    def _how_scored(self) -> str:
        settings = self.settings
        if settings["prespecified"]:
            return "on held-out samples, for a panel fixed before they were seen"
        if settings["protocol"] == "published" and settings["holdout"] is None:
            return "on the samples that chose the panel, which is optimistic"
        if self.fixed_score is not None and settings["protocol"] == "published":
            return "on a held-out share, which is optimistic if it helped to choose the panel"
        if self.fixed_score is not None:
            return "the lower of the given panel's and that of a nested selection"
        return super()._how_scored()

    def _particulars(self) -> list[str]:
        if self.fixed_score is None:
            return [self._how_often(), *self._loose_members("resamples")]
        if self.settings["prespecified"] or self.p_value is None:
            return []
        return [
            f"Held fixed, the panel scores {self.fixed_score:.2f}, which is optimistic if these "
            "samples helped to choose it. If they did not, set prespecified to true.",
            f"The permutation test for any signal in the data gives p = {self.p_value:.2g}.",
        ]

    def _how_often(self) -> str:
        counts, resamples = self.panels["count"], counted(self.settings["repeats"], "resample")
        if has_commonest(counts):
            return f"It was built in {self.panels['frequency'].iloc[0]:.0%} of {resamples}."
        typical = self.settings["protocol"] == "nested" and "stability" in self.members
        return (
            f"The choice is open: {resamples} built {len(counts):,} different panels. This one, "
            f"built in {counts.iloc[0]:,}, is "
            f"{'most like the others' if typical else 'one of many'}."
        )


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class MinimalPanelResult(Panel):
    """The result of `minimal_panel`: the fields of `Panel`, and these.

    Attributes
    ----------
    size
        The number of members; 0 without a panel.
    curve
        The nested score of each size: ``size``, ``score``, ``low``, ``high``, ``smoothed_score``
        (with partial credit near the threshold), ``within_tolerance`` (of ``full_score``) and the
        ``panel`` of that size, as chosen on all samples.
    full_score, full_score_interval
        The nested score of the best model that may use every feature, and its 95% interval.
    reached
        Whether any size came within the tolerance. If none did, ``panel`` is the smallest within
        the tolerance of the best size.
    alternatives
        Other panels of the same size that do as well: ``panel``, and its ``difference`` in
        cross-validated score from the one chosen.
    """

    size: int
    curve: pd.DataFrame
    full_score: float
    full_score_interval: Interval
    reached: bool
    alternatives: pd.DataFrame

    def _particulars(self) -> list[str]:
        target = (
            f"within {self.settings['tolerance']:g} of the best full model, which scores "
            f"{with_interval(self.full_score, self.full_score_interval)}"
        )
        lines = [
            f"It is the smallest that comes {target}."
            if self.reached
            else f"No panel of up to {counted(len(self.curve), 'feature')} comes {target}. This "
            "is the smallest that does about as well as any of them."
        ]
        lucky = self.curve["size"][self.curve["within_tolerance"]].min()
        if lucky < self.size:
            lines = [f"It comes {target}. So does size {lucky}, but more features still add to it."]
        if len(self.alternatives):
            lines.append(f"Other panels do as well: {listing(self.alternatives['panel'], 3)}.")
        return lines


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class RecommendedPanelResult(Panel):
    """The result of `recommend_panel`: the fields of `Panel`, and these.

    Attributes
    ----------
    size
        The number of members; 0 without a panel. They stand in the order in which they joined.
    curve
        The held-out score with the size held fixed: ``size``, ``score``, ``low``, ``high``, and the
        ``panel`` that ``size=`` would give.
    contrasts
        Members that joined as a ratio: ``numerator``, ``denominator``.
    """

    size: int
    curve: pd.DataFrame
    contrasts: pd.DataFrame

    def _particulars(self) -> list[str]:
        lines = self._loose_members(counted(self.settings["splits"], "training part"))
        if self.settings["size"] is not None:
            lines.append(
                "The size was given. If it was picked from the curve, the score may flatter."
            )
        return lines + [
            f"{top!r} and {bottom!r} work as a ratio: measure both."
            for top, bottom in self.contrasts.itertuples(index=False)
        ]
