"""The methods paragraph, written from the settings that a result records."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from metabo_r.core.errors import counted
from metabo_r.core.results import Result
from metabo_r.data.dataset import Dataset
from metabo_r.report.charts.benchmark import MODEL_NAMES
from metabo_r.report.parts import kind_of, parts_of
from metabo_r.workflows.analysis.workflow import Analysis

_BENCHMARK_PAPER = (
    "Godon et al. (2025). On Selecting Robust Approaches for Learning Predictive Biomarkers in "
    "Metabolomics Data Sets. doi:10.1021/acs.analchem.5c01049"
)
_FOREST_PAPER = (
    "Enot et al. (2006). Predicting interpretability of metabolome models based on behavior, "
    "putative identity, and biological relevance of explanatory signals. PNAS."
)
_PANEL_PAPER = (
    "Lange E, Schallert K, Schwerdt J, Ghosh S, Hentschel A, Reinders Y, Heyer R. The Omics "
    "Molecule Extractor: A Web Application for the Selection of Potential Biomarker Panels. "
    "PMC12772118."
)
_FILLED = {
    "below": "a value below the feature's observed range",
    "median": "the feature's median",
    "zero": "zero",
}
_NORMALISED = {"sum": "their total intensity", "pqn": "their probabilistic quotient"}
_SCALED = {"standard": "scaled to unit variance", "pareto": "Pareto-scaled", "none": "centred"}


@dataclass(frozen=True)
class Methods:
    text: str
    references: list[str]


def methods(result: Result) -> Methods:
    seed = "" if result.seed is None else f" (seed {result.seed})"
    said, references = [f"Data were analysed with metabo_r {result.version}{seed}."], []
    if isinstance(result, Analysis):
        said += _study(result.data, _published(result))
    if "preparation" in result.settings:
        said += _preparation(result.settings["preparation"], _published(result))
    # Of the pairwise benchmarks, the one with the most folds speaks for all.
    described: dict[str, Any] = {}
    for part in parts_of(result).values():
        first = described.setdefault(kind_of(part), part)
        if part.settings.get("splits", 0) > first.settings.get("splits", 0):
            described[kind_of(part)] = part
    for kind, part in described.items():
        if kind not in _DESCRIBERS:
            continue
        describe, paper = _DESCRIBERS[kind]
        if paper and paper not in references:
            references.append(paper)
        said += describe(part, f"[{references.index(paper) + 1}]" if paper else "")
    if isinstance(result, Analysis) and result.tasks:
        adjusted = "" if _published(result) else ", with Benjamini-Hochberg adjustment across them"
        said.append(
            "Single features and models were compared for each of "
            f"{counted(len(result.tasks), 'pair')} of classes{adjusted}."
        )
        if len({task.settings["splits"] for task in result.tasks.values()}) > 1:
            said.append("Pairs with a small class had fewer folds.")
    return Methods(" ".join(said), references)


def _published(result: Result) -> bool:
    return result.settings.get("protocol") == "published"


def _joined(items: Iterable[str]) -> str:
    *first, last = items
    return f"{', '.join(first)} and {last}" if first else last


def _study(data: Dataset, published: bool) -> list[str]:
    counts = Counter(() if data.y is None else data.y)
    sizes = _joined(f"{counts[label]:,} in class {label}" for label in data.classes)
    said = [
        f"The study has {counted(len(data.x), 'sample')} ({sizes}) and "
        f"{counted(data.x.shape[1], 'feature')}."
    ]
    if data.subject is not None and not published:
        said.append(
            "Splits, bootstraps and permutations kept together the samples of each of "
            f"{counted(data.subject.nunique(), 'subject')}."
        )
    if data.batch is not None and not published:
        said.append(f"Classes were compared within {counted(data.batch.nunique(), 'batch')}.")
    return said


def _preparation(options: dict[str, Any], published: bool) -> list[str]:
    among = "the samples" if published else "every class"
    dropped = [f"missing in over {100 * options['max_missing']:g}% of {among}"]
    if (rsd := options["max_qc_rsd"]) is not None:
        dropped.append(f"with a relative standard deviation over {100 * rsd:g}% in QC injections")
    if (ratio := options["min_blank_ratio"]) is not None:
        dropped.append(f"under {ratio:g} times their mean in blanks")
    said = [
        f"Features {', or '.join(dropped)} were dropped, and missing values were replaced by "
        f"{_FILLED[options['impute']]}."
    ]
    if options["normalize"] != "none":
        said.append(f"Samples were normalised by {_NORMALISED[options['normalize']]}.")
    logged = {
        "auto": "log2-transformed if they were raw intensities, and ",
        True: "log2-transformed and ",
        False: "",
    }[options["log"]]
    said.append(f"For models that need it, values were {logged}{_SCALED[options['scale']]}.")
    if not published:
        said.append(
            "In cross-validation these steps were learned from training samples only; permutation "
            "tests and out-of-bag estimates used one preparation that is blind to the labels."
        )
    return said


def _screen(result: Any, cited: str) -> list[str]:
    splits = result.settings["splits"]
    how = (
        f"over {splits} random 80/20 splits, the best being picked on test scores {cited}"
        if _published(result)
        else f"in {splits}-fold stratified cross-validation, the best being picked within each "
        f"training part (adapted from {cited})"
    )
    return [
        f"Each feature was scored by the balanced accuracy of a single threshold {how}.",
        "Class differences were tested by a rank test with Benjamini-Hochberg adjustment.",
    ]


def _signal_test(result: Any) -> str:
    return (
        f"Any signal was tested for with {result.settings['permutations']:,} label permutations, "
        "on the best of the strongest single feature, ridge regression and a random forest."
    )


def _benchmark(result: Any, cited: str) -> list[str]:
    settings = result.settings
    names = [MODEL_NAMES.get(name, name) for name in settings["models"]]
    said = [
        *_screen(result, cited),
        f"On the same splits, {_joined(names)} {'were' if len(names) > 1 else 'was'} tuned by "
        f"Bayesian search (up to {counted(settings['trials'], 'trial')}, inner cross-validation), "
        "and the best model was picked in the same way.",
    ]
    if _published(result):
        return said
    return [*said, "The 95% intervals allow for refitting.", _signal_test(result)]


def _collection(result: Any, cited: str) -> list[str]:
    if "models" not in result.settings:
        return [f"The scores of {result.comparison()} are those published in {cited}."]
    design = "" if _published(result) else ", with the subjects and batches that each study shows"
    return [
        f"The benchmark ran on {result.comparison()}, each of two classes with at least "
        f"{result.settings['min_samples']} samples{design}.",
        *_benchmark(result, cited),
    ]


def _forest(result: Any, cited: str) -> list[str]:
    settings, published = result.settings, _published(result)
    return [
        f"A random forest of {counted(settings['trees'], 'tree')}"
        f"{'' if published else ' with class-balanced bootstraps'} gave the out-of-bag accuracy, "
        "margin and unscaled permutation importance, which were compared with those of forests on "
        f"{counted(settings['permutations'], 'label permutation')} {cited}.",
        "Signals were significant at "
        + ("p ≤ 0.0025." if published else "a false discovery rate of 5%."),
    ]


def _ions(result: Any, cited: str) -> list[str]:
    settings, ions = result.settings, result.ions
    start = f"{counted(settings['top'], 'signal')} were grouped by rank correlation"
    if ions["mz"].isna().all():
        return [f"The top {start} alone, as no m/z was known."]
    within = "at nominal mass" if settings["nominal"] else f"within {settings['ppm']:g} ppm"
    if settings["mz_tolerance"] is not None:
        within = f"within {settings['mz_tolerance']:g} Da"
    if ions["rt"].notna().any():
        within += f" and {settings['rt_tolerance']:g} min"
    return [f"The top {start} and by isotope, adduct and loss rules {cited}, {within}."]


def _panel(result: Any, cited: str) -> list[str]:
    settings = result.settings
    if settings["panel"]:
        said = [f"The given panel ({_joined(settings['panel'])}) was fitted by diagonal LDA."]
    else:
        test = "t-test" if result.positive else "analysis of variance"
        cutoff = "" if settings["cutoff"] is None else f" at p ≤ {settings['cutoff']:g}"
        said = [
            f"For the panel (adapted from {cited}), Welch's {test}{cutoff} gave up to "
            f"{settings['max_candidates']:,} candidates; on each of "
            f"{counted(settings['repeats'], 'resample')} a forward search on the "
            f"{settings['criterion'].replace('_', ' ')} of diagonal LDA built a panel of up to "
            f"{counted(settings['max_size'], 'feature')}, and the commonest panel was taken."
        ]
    scoring = (
        f"{counted(settings['rounds'], 'round')} of {settings['splits']}-fold cross-validation"
    )
    if settings["holdout"] is not None:
        scoring = f"a held-out {100 * settings['holdout']:g}% of the subjects"
    elif _published(result) and not settings["prespecified"]:
        scoring += " on the samples that chose it, which is optimistic"
    elif not settings["panel"]:
        scoring += ", with the whole selection repeated in each training part"
    said.append(f"It was scored by {scoring}.")
    if settings["panel"] and not (settings["prespecified"] or _published(result)):
        said.append("That score was capped at the score of a nested selection.")
    if not (settings["panel"] or _published(result)):
        said.append(
            f"A panel was given only if a test with {settings['permutations']:,} label "
            f"permutations found a signal at p ≤ {settings['alpha']:g}."
        )
    return said


def _minimal_panel(result: Any, _: str) -> list[str]:
    settings = result.settings
    return [
        f"Linear discriminants of 1 to {counted(settings['max_size'], 'feature')} were selected "
        f"within each training part of a {settings['splits']}-fold cross-validation, to find the "
        f"smallest within {settings['tolerance']:g} of the balanced accuracy of the best model "
        "with all features."
    ]


def _margin_map(result: Any, cited: str) -> list[str]:
    settings = result.settings
    said = [
        f"The margins of forests of {counted(settings['trees'], 'tree')} for all "
        f"{counted(len(result.pairs), 'pair')} of classes were laid out by Sammon mapping "
        f"({result.engine}) {cited}."
    ]
    if settings["permutations"]:
        said.append(
            f"They were tested with {counted(settings['permutations'], 'label permutation')} and "
            "Benjamini-Hochberg adjustment."
        )
    return said


def _shared_signals(result: Any, cited: str) -> list[str]:
    return [
        f"Up to {counted(result.settings['top'], 'top signal')} of each pairwise forest with a "
        f"significant margin were compared across {counted(len(result.comparisons), 'pair')} of "
        f"classes {cited}."
    ]


def _validation(result: Any, _: str) -> list[str]:
    return [
        f"The model, with its preparation frozen, was applied to "
        f"{counted(len(result.predictions), 'labelled sample')} without refitting."
    ]


def _design(result: Any, _: str) -> list[str]:
    factors = [f"confounding with {factor}" for factor in result.confounding["factor"]]
    checked = _joined(["class balance", "missing values", "near-duplicate samples", *factors])
    return [f"The design was checked for {checked}."]


_DESCRIBERS: dict[str, tuple[Callable[[Any, str], list[str]], str | None]] = {
    "design": (_design, None),
    "screen": (_screen, _BENCHMARK_PAPER),
    "benchmark": (_benchmark, _BENCHMARK_PAPER),
    "forest": (_forest, _FOREST_PAPER),
    "ions": (_ions, _FOREST_PAPER),
    "panel": (_panel, _PANEL_PAPER),
    "minimal_panel": (_minimal_panel, None),
    "margin_map": (_margin_map, _FOREST_PAPER),
    "shared_signals": (_shared_signals, _FOREST_PAPER),
    "validation": (_validation, None),
    "collection": (_collection, _BENCHMARK_PAPER),
}
