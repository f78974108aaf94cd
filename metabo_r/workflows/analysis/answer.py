"""The answer of an analysis in plain words: what it prints, and what its report leads with."""

from dataclasses import dataclass

from metabo_r.core.errors import counted, in_words, listing
from metabo_r.core.results import SIGNIFICANCE, with_interval
from metabo_r.stats.covariates import covariate_finding
from metabo_r.stats.effects import tested_count
from metabo_r.stats.finding import Finding
from metabo_r.workflows.analysis.leaders import NAMED, significant_features
from metabo_r.workflows.analysis.parts import AnalysisParts
from metabo_r.workflows.benchmark.verdict import WORDING

_HOW_MANY = {
    "multivariate": "Several. Together they predict better than any one.",
    "univariate": "One. It predicts better than the models of many.",
    "equivalent": "One is enough. It predicts about as well as the models of many.",
    "inconclusive": "There are too few samples to say.",
}
_PER_PAIR = {
    "multivariate": "several do better",
    "univariate": "one does better",
    "equivalent": "one is enough",
    "inconclusive": "there are too few samples to say",
    "none": "no difference shows",
}
WHICH_ONES = "Which ones?"


@dataclass(frozen=True)
class Reply:
    """``short`` has the one number to quote and every caveat, as a report folds ``more`` away.

    ``short`` leads up to the ``features``, if there are any, of which ``most`` are named.
    """

    short: str = ""
    more: str = ""
    features: tuple[str, ...] = ()
    most: int = 20

    def __str__(self) -> str:
        named = f": {listing(self.features, self.most)}." if self.features else ""
        return f"{self.short}{named} {self.more}".strip()


def answer(analysis: AnalysisParts) -> dict[str, Reply]:
    """Replies by question. With no signal it names no feature, whatever a later test found."""
    signal, reply = _signal(analysis)
    lead, quality = _tested_part(analysis), analysis.quality
    normalised = analysis.settings["preparation"]["normalize"] != "none"
    if signal and quality and quality.only_dilution and not normalised:
        reply += " But it is only dilution: the classes differ in how concentrated samples are."
    unadjusted = lead.unadjusted_findings() if lead else []
    replies = {
        "Is the measurement sound?": Reply(quality.judgement if quality else ""),
        "Is there a signal?": Reply(reply, " ".join(unadjusted)),
    }
    if signal:
        replies |= {
            "Which classes differ?": _which_classes(analysis),
            "One metabolite or several?": _how_many(analysis),
            WHICH_ONES: _which_features(analysis, lead.ratio_findings() if lead else []),
            "Which panel?": _which_panel(analysis),
            "How sure?": _how_sure(analysis),
        }
    elif not analysis.inseparable:
        replies["What does that mean?"] = Reply(_meaning_of_none(analysis))
    replies["What could mislead?"] = Reply(" ".join(analysis.cautions))
    return {question: reply for question, reply in replies.items() if reply.short}


def other_warnings(analysis: AnalysisParts) -> list[str]:
    """The design's warnings that the answer does not hold already."""
    return _warnings_beyond(analysis, " ".join(map(str, answer(analysis).values())))


def _warnings_beyond(analysis: AnalysisParts, said: str) -> list[str]:
    return [text for text in analysis.design.warnings if text.partition(". ")[0] not in said]


def has_signal(analysis: AnalysisParts) -> bool:
    return _signal(analysis)[0]


def _p_value(part: Finding) -> float | None:
    """Of the shared test. A forest saved without it has that of its margin."""
    shared = getattr(part, "signal_p_value", None)
    return vars(part)["p_value"] if shared is None else shared


def _tested_part(analysis: AnalysisParts) -> Finding | None:
    """They share one test, which a part overrules only with a score clearly above chance."""
    panels = (analysis.recommended, analysis.panel, analysis.minimal_panel)
    parts = (analysis.benchmark, *panels, analysis.forest)
    tested = [part for part in parts if part and _p_value(part) is not None]
    if all(getattr(part, "signal_p_value", 0) is not None for part in tested):
        tested.sort(key=lambda part: (_p_value(part) or 0) > SIGNIFICANCE)
    return next(iter(tested), None)


def _signal(analysis: AnalysisParts) -> tuple[bool, str]:
    if analysis.inseparable:
        return False, f"This study cannot tell. {analysis.inseparable}"
    if analysis.benchmark and analysis.benchmark.p_value is None:
        found = analysis.benchmark.verdict != "none"
        return found, f"{'Yes' if found else 'No'}, by the published rule, which is optimistic."
    if (part := _tested_part(analysis)) and (p_value := _p_value(part)) is not None:
        # The published p-value can be 0, which only says that no shuffle did as well.
        size = f"= {p_value:.2g}" if p_value else f"< {1 / part.settings['permutations']:.2g}"
        test = f"(permutation p {size})"
        if p_value <= SIGNIFICANCE:
            beyond = f", beyond {in_words(part.adjusted_for)}" if part.adjusted_for else ""
            claim = f"{part.claim[0].upper()}{part.claim[1:]}"
            shuffled = "shuffled values" if part.outcome else "shuffled labels"
            return True, f"Yes. {claim} more than {shuffled} do{beyond} {test}."
        limits = getattr(part, "multivariate_interval", None) or getattr(
            part, "score_interval", [0]
        )
        words = part.no_signal(limits[0] > getattr(part, "chance", 0.5))
        return False, f"No. {words[0].upper()}{words[1:]} {test}."
    differing = _differing_pairs(analysis)
    if differing is None:
        return True, "Not tested: the published protocol gives a panel even for noise."
    if differing:
        return True, "Yes. Some pairs of classes differ."
    return False, "No. There is no evidence that any pair of classes differs."


def _meaning_of_none(analysis: AnalysisParts) -> str:
    leads = {
        "a single feature": len(significant_features(analysis)[0]),
        "a pair of classes": _differing_pairs(analysis),
    }
    reply = (
        "No feature or panel can be recommended: noise has a top of the ranking too. A difference "
        f"may still exist that {counted(len(analysis.data.x), 'sample')} are too few to show."
    )
    if passed := [name for name, found in leads.items() if found]:
        reply += (
            f" A further test did pass ({', '.join(passed)}). One of several can by chance, so "
            "take it as a lead for new samples."
        )
    return reply


def _differing_pairs(analysis: AnalysisParts) -> list[str] | None:
    """By the widest test of pairs that ran; None if none did."""
    if analysis.margin_map:
        pairs = analysis.margin_map.pairs
    elif analysis.shared_signals:
        pairs = analysis.shared_signals.comparisons
    elif analysis.tasks:
        return list(analysis.pairs["task"][analysis.pairs["verdict"] != "none"])
    else:
        return None
    return list((pairs["b"] + " against " + pairs["a"])[pairs["significant"]])


def _which_classes(analysis: AnalysisParts) -> Reply:
    if not analysis.margin_map:
        return Reply()
    pairs = analysis.margin_map.pairs.sort_values("margin", ascending=False)
    names, differs = pairs["b"] + " against " + pairs["a"], pairs["significant"]
    if not differs.any():
        return Reply("No single pair stands out once the number of pairs is allowed for.")
    alike = "" if differs.all() else f" Not told apart: {listing(names[~differs], 5)}."
    return Reply(
        f"{differs.sum()} of {counted(len(pairs), 'pair')}.{alike}",
        f"That is at a false discovery rate of 5%. The clearest is {names[differs].iloc[0]!r}.",
    )


def _how_many(analysis: AnalysisParts) -> Reply:
    if (benchmark := analysis.benchmark) and benchmark.verdict != "none":
        single = with_interval(benchmark.univariate_score, benchmark.univariate_interval)
        model = with_interval(benchmark.multivariate_score, benchmark.multivariate_interval)
        scores = (
            f"Held-out {benchmark.metric} is {single} for the best single feature and {model} for "
            f"the best model; {benchmark.chance:g} is chance."
        )
        verdict = _HOW_MANY[benchmark.verdict]
        if benchmark.gain is None:
            return Reply(f"{verdict} {scores}")
        measure = "R²" if benchmark.outcome else "AUC"
        gain = with_interval(benchmark.gain, benchmark.gain_interval)
        more = benchmark.gain_findings() if benchmark.verdict == "inconclusive" else []
        if not benchmark.outcome:
            more.append("The verdict rests on AUC, which is steadier than a count of right calls.")
        return Reply(f"{verdict} A model's gain in {measure} is {gain}.", " ".join([*more, scores]))
    verdicts = analysis.pairs.groupby("verdict", sort=False)["task"]
    counts = [f"{_PER_PAIR[str(verdict)]} in {len(tasks)}" for verdict, tasks in verdicts]
    each = (f"For {listing(tasks, 6)}, {WORDING[str(verdict)]}." for verdict, tasks in verdicts)
    summary = (
        f"Of {counted(len(analysis.pairs), 'pair')} compared, {in_words(counts)}." if counts else ""
    )
    return Reply(summary, " ".join(each))


def _which_features(analysis: AnalysisParts, ratios: list[str]) -> Reply:
    found, test = significant_features(analysis)
    names, more = tuple(found["feature"]), []
    if not names:
        return Reply(" ".join(["No single feature stands out from noise."] * bool(test) + ratios))
    part = analysis.benchmark or analysis.leading_panel() or analysis.forest
    tested = tested_count(part.features) if part else counted(analysis.data.x.shape[1], "feature")
    if analysis.differences and not analysis.differences.significant.empty:  # it filters less
        own = analysis.differences.features
        tested = tested_count(own.assign(dropped=own["feature"].where(own["p_value"].isna())))
    if analysis.ions and analysis.ions.p_value <= SIGNIFICANCE:
        ions = analysis.ions.ions.dropna(subset=["group", "ion"])
        leading = ions[ions["feature"].isin(names[:NAMED])].groupby("group")["feature"]
        more = [
            f"{listing(own)} look like ions of one metabolite."
            for _, own in leading
            if len(own) > 1
        ]
    short = f"{len(names):,} of {tested} {'is' if len(names) == 1 else 'are'} significant {test}"
    return Reply(short, " ".join(more + ratios), names, NAMED)


def _which_panel(analysis: AnalysisParts) -> Reply:
    if not (part := analysis.leading_panel()):
        return Reply()
    if not part.panel:
        return Reply(part.why_no_predictor())
    return Reply(counted(len(part.panel), "feature"), features=part.panel)


def _how_sure(analysis: AnalysisParts) -> Reply:
    said, more, model = [], [], analysis.benchmark
    if (part := analysis.leading_panel()) and part.panel:
        where = "On samples held out of the selection"
        if part.settings["protocol"] == "published":
            where = "On the samples that chose the panel, which is optimistic"
        said.append(
            f"{where}, {part.metric} (95% interval) is "
            f"{with_interval(part.score, part.score_interval)}; chance is {part.chance:.2f}."
        )
        if part.score_interval[0] <= part.chance:
            said.append("The panel may be no better than chance.")
        said += covariate_finding(part.covariates)
        if part is analysis.panel and (share := analysis.panel.panels["frequency"].iloc[0]) < 0.5:
            more.append(f"The exact panel came up in {100 * share:.2g}% of the resamples.")
    elif model and model.multivariate_interval:
        score = with_interval(model.multivariate_score, model.multivariate_interval)
        said.append(
            f"On held-out samples, the best model's {model.metric} (95% interval) is {score}; "
            f"chance is {model.chance:.2f}."
        )
    above = " ".join([analysis.quality.judgement if analysis.quality else "", *analysis.cautions])
    if warnings := _warnings_beyond(analysis, above):
        said.append(f"The design has {counted(len(warnings), 'warning')}.")
    return Reply(" ".join([*said, "Only a new cohort can confirm a finding."]), " ".join(more))
