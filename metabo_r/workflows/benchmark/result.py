"""The result of `benchmark_models`."""

from dataclasses import dataclass
from itertools import dropwhile

import pandas as pd

from metabo_r.core.errors import listing
from metabo_r.core.results import with_interval
from metabo_r.evaluate.batches import batch_findings
from metabo_r.evaluate.metrics import performance_findings
from metabo_r.evaluate.performance import Performance
from metabo_r.evaluate.predictor import Predictor
from metabo_r.evaluate.scoring import Interval
from metabo_r.models.names import model_name
from metabo_r.stats.covariates import covariate_finding
from metabo_r.stats.finding import Finding
from metabo_r.workflows.benchmark.screening import feature_findings
from metabo_r.workflows.benchmark.verdict import WORDING, Verdict


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class BenchmarkResult(Finding, Performance):
    """One feature against many. Scores are balanced accuracy, or R², and intervals are 95%.

    The fields of `Performance` are of the best model.

    The published protocol has no p-value, intervals, held-out predictions, batches or covariates.

    Attributes
    ----------
    verdict
        ``"multivariate"``, ``"univariate"``, ``"equivalent"``, ``"inconclusive"`` or ``"none"``.
    p_value
        Of the permutation test for any signal.
    univariate_score, univariate_interval
        Of the best single feature, chosen in training.
    multivariate_score, multivariate_interval
        Of the best model, fitted and chosen in training: see ``model``.
    difference, difference_interval
        Multivariate minus univariate.
    gain, gain_interval
        The same in AUC, which is steadier, over repeated folds. It decides the verdict. Each limit
        holds with about 95% confidence, and the upper one is the most that a model could add.
        None without a signal.
    models
        Best first: ``model``, ``score``, ``low``, ``high``, ``inner_score`` (within training, and
        optimistic), ``times_chosen`` and the mean ``trials`` that ran. The top score is the best of
        many, so it overstates.
    features
        As in `screen_features`.
    noise_range
        Where the top score in ``features`` falls in 95% of label shuffles.
    splits
        Per ``split``: the chosen ``feature``, and the best tuned ``model`` with its ``settings``.
    held_out
        Per ``sample``: its ``class``, and the ``prediction`` and ``probability`` of the best
        model that did not train on it. For a numeric outcome, ``observed`` and ``prediction``.
    batches
        Per ``batch``: ``samples``, both scores with that batch left out of all training, or
        the ``reason`` why it cannot be scored.
    covariates
        How well the covariates predict alone and with the metabolites.
    rankings
        The leading features of each ``model``: ``feature``, ``importance`` (a share) and ``rank``.
    consensus
        Every ``feature`` by its mean ``importance`` over models, with ``models_in_top_10``.
    cooccurrence
        Pairs and triplets (``size``, ``feature_1`` to ``feature_3``) by the mean number of
        ``trees`` in a tuned forest that use them all, and that number as a ``share``.
    rules, rules_text
        The Set Covering Machine tuned on all samples, as a table and in words.
    deletion
        The ``score`` (``low`` to ``high``) after the top features are ``removed``.
    champion
        Of the tuned ``models``, the one that does best within the training parts.
    model, predictor
        The best model: ``"blend"``, or the champion where that is clearly better. And that model
        fitted to all samples, for `predict` and `validate_panel`.
    """

    verdict: Verdict
    p_value: float | None
    univariate_score: float
    univariate_interval: Interval | None
    multivariate_score: float
    multivariate_interval: Interval | None
    difference: float
    difference_interval: Interval | None
    gain: float | None = None
    gain_interval: Interval | None = None
    models: pd.DataFrame
    features: pd.DataFrame
    noise_range: Interval
    splits: pd.DataFrame
    held_out: pd.DataFrame
    batches: pd.DataFrame
    covariates: pd.DataFrame
    rankings: pd.DataFrame
    consensus: pd.DataFrame
    cooccurrence: pd.DataFrame
    rules: pd.DataFrame
    rules_text: str
    deletion: pd.DataFrame
    champion: str
    model: str | None = None
    predictor: Predictor | None

    def own_steps(self) -> list[str]:
        """The steps after those on this study's samples and their preparation."""
        return list(dropwhile(lambda step: "[@godon]" not in step, self.steps))

    def why_no_predictor(self) -> str:
        return (
            f"The champion, {self.champion!r}, is your own model, and results store only built-in "
            "models. Fit it yourself with the settings in splits, or run again without it."
        )

    @property
    def chance(self) -> float:
        return 0 if self.outcome else 0.5

    def verdict_in_words(self) -> str:
        if self.verdict != "none":
            return WORDING[self.verdict]
        return self.no_signal((self.multivariate_interval or (0, 0))[0] > self.chance)

    def gain_findings(self) -> list[str]:
        """Which way the evidence leans, and the most that a model could add."""
        if self.gain is None or self.gain_interval is None:
            return []
        lean = "several features" if self.gain > 0 else "one feature"
        measure = "R²" if self.outcome else "AUC"
        most = max(self.gain_interval[1], 0)
        firm = self.verdict in ("multivariate", "univariate")
        start = "A" if firm else f"The evidence leans towards {lean}: a"
        return [
            f"{start} model changes the {measure} by "
            f"{self.gain:+.2f}, and could add at most {most:.2f}."
        ]

    def findings(self) -> list[str]:
        test = "" if self.p_value is None else f" (for any signal, p = {self.p_value:.2g})"
        single = with_interval(self.univariate_score, self.univariate_interval)
        model = with_interval(self.multivariate_score, self.multivariate_interval)
        words = self.verdict_in_words()
        lines = [
            f"Benchmark, {self.comparison()}: {self.verdict}.",
            f"{words[0].upper()}{words[1:]}{test}.",
            f"Held-out {self.metric} ({self.chance:g} is chance):",
            f"  best single feature  {single}",
            f"  best model           {model}",
            f"  difference           {with_interval(self.difference, self.difference_interval)}",
        ]
        if self.verdict != "none":
            lines += self.gain_findings()
            lines += performance_findings(self.metrics, self.settings) if len(self.metrics) else []
            leaders = listing(self.consensus["feature"].head(5))
            lines += [
                f"Of the tuned models, {model_name(self.champion)} does best.",
                f"They lean most on {leaders}.",
            ]
            lines += feature_findings(self.features)
        lines += batch_findings(self.batches, "multivariate_score", "the best model scores")
        return self.framed([*lines, *covariate_finding(self.covariates)])
