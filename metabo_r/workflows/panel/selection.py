"""`select_panel`: the filter and wrapper workflow, scored on samples that it did not see."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, Literal

import numpy as np

from metabo_r.core.errors import (
    InputError,
    check_choice,
    check_count,
    check_number,
    counted,
    in_words,
    listing,
)
from metabo_r.core.memory import within_memory
from metabo_r.core.results import table
from metabo_r.core.runtime import Progress, Run, single_threaded_blas
from metabo_r.data.dataset import Dataset
from metabo_r.data.protocol import ProtocolName
from metabo_r.data.resampling import Split
from metabo_r.evaluate.batches import batch_table
from metabo_r.evaluate.cross_fit import Predictions, cross_fit
from metabo_r.evaluate.metrics import IntendedUse
from metabo_r.evaluate.predictor import Predictor
from metabo_r.models.blend.loss import loss_steps
from metabo_r.prepare.preparation import FittedPreparation, PreparationLike
from metabo_r.prepare.study import Study
from metabo_r.stats.covariates import covariate_steps
from metabo_r.stats.finding import finding_fields
from metabo_r.stats.review import open_reviewed
from metabo_r.stats.signal_test import signal_test
from metabo_r.workflows.panel.description import describe, panel_label
from metabo_r.workflows.panel.discriminant import Moments
from metabo_r.workflows.panel.filter import class_test_name
from metabo_r.workflows.panel.gate import SignalRequirement
from metabo_r.workflows.panel.results import PanelResult
from metabo_r.workflows.panel.wrapper import Search, Selection, select
from metabo_r.workflows.panel.wrapper_kernel import LOSSES, MOST_MEMBERS

_MOST_CANDIDATES = 2000
_FEWEST_EACH_SIDE = 3  # subjects of a class on either side of a held-out share
_LEAST_SQUARES = 0.99  # the reliance on correlations: under 1, so that copies can be fitted
_PANELS = {"panel": str, "size": int, "count": int, "frequency": float}


def select_panel(
    data: Dataset,
    *,
    protocol: ProtocolName = "nested",
    repeats: int = 1000,
    cutoff: float | None = None,
    max_candidates: int = 100,
    folds: int = 5,
    max_size: int = 9,
    criterion: Literal["log_loss", "accuracy", "squared_error"] | None = None,
    min_gain: float = 0.01,
    max_correlation: float | None = None,
    splits: int = 8,
    rounds: int | None = None,
    holdout: float | None = None,
    permutations: int = 499,
    alpha: float = 0.05,
    specificity: float = 0.9,
    prevalence: float | None = None,
    panel: str | Sequence[str] | None = None,
    prespecified: bool = False,
    preparation: PreparationLike = None,
    seed: int | None = None,
    jobs: int | None = None,
    progress: Progress = True,
) -> PanelResult:
    """Find a small panel by the filter and wrapper method, for classes or a numeric outcome.

    On each of many resamples a t-test filter gives candidates, and a forward search builds a panel
    from them with diagonal LDA (least squares for a number). The commonest panel wins. All of
    it is repeated inside each training part, so the score is what to expect on new samples. Noise
    gives no panel.

    Parameters
    ----------
    protocol
        ``"published"`` filters once, always gives a panel, and scores it on the
        samples that chose it.
    repeats
        Resamples for the wrapper.
    cutoff, max_candidates
        The filter's p-value cut-off (None chooses it), and the most features that may pass.
    folds
        Of the cross-validation inside the filter and the wrapper.
    max_size, criterion, min_gain
        The search stops at this size, or when the criterion improves by no more than this. None
        means log loss, accuracy under the published protocol, and squared error for a number.
    max_correlation
        Features this correlated do not share a panel. None means 0.8, or 1 (no limit) under the
        published protocol.
    splits, rounds
        Score by this many folds, dealt this many times. None means 2 rounds, or 100 under the
        published protocol.
    holdout
        Score on this share of the subjects instead, and choose and fit the panel on the rest.
    permutations, alpha
        Give no panel unless a test with this many label permutations finds a signal at this level.
    specificity, prevalence
        Report the sensitivity at this specificity, and predictive values at this prevalence.
    panel, prespecified
        Fit and score these features instead. As they may have been picked on these samples, the
        score is capped at that of a nested selection, unless ``prespecified`` says they were not.

    Returns
    -------
    PanelResult
        ``panel``, ``score``, ``score_interval``, ``chance``, ``p_value``, ``panels``, ``features``,
        ``members``, ``stand_ins``, ``cutoff``, ``candidates``, ``fixed_score``, ``equation``,
        ``equation_needs``, ``coefficients``, ``threshold``, ``specificity_threshold``,
        ``needs_whole_profile``, ``metrics``, ``by_class``, ``confusion``, ``roc``, ``calibration``,
        ``decision_curve``, ``predictions``, ``participants``, ``flow``, ``batches``,
        ``covariates``, ``class_sizes``, ``values`` and ``predictor``, as described under
        `Performance`, `Panel` and `PanelResult`.
    """
    run = Run(seed, jobs, progress)
    study = open_reviewed(data, protocol=protocol, preparation=preparation)
    usual, nested = study.protocol.panel, study.protocol.nested
    numeric = study.design.outcome.numeric
    loss = ("squared_error" if numeric else usual["criterion"]) if criterion is None else criterion
    check_choice("criterion", loss, LOSSES[2:] if numeric else LOSSES[:2])
    max_correlation = usual["max_correlation"] if max_correlation is None else max_correlation
    search = Search(
        repeats=check_count("repeats", repeats),
        cutoff=None if cutoff is None else check_number("cutoff", cutoff, 0, 1),
        max_candidates=check_count("max_candidates", max_candidates, 1, _MOST_CANDIDATES),
        folds=check_count("folds", folds, 2),
        max_size=check_count("max_size", max_size, 1, MOST_MEMBERS),
        criterion=loss,
        min_gain=check_number("min_gain", min_gain, 0, 1),
        max_correlation=check_number("max_correlation", max_correlation, 0, 1),
    )
    required = SignalRequirement.checked(permutations, alpha)
    use = IntendedUse.checked(specificity, prevalence, len(study.data.classes))
    scoring: dict[str, Any] = {
        "splits": check_count("splits", splits, 2),
        "rounds": usual["rounds"] if rounds is None else check_count("rounds", rounds),
        "holdout": None if holdout is None else check_number("holdout", holdout, 0, 1),
    }
    tests = _scoring_splits(study, run, **scoring)
    scoring["splits"] = len(tests) // scoring["rounds"] if holdout is None else 1
    # With one held-out share, the panel is the very one that the share scored.
    final = (study.take(tests[0][0]) if len(tests) == 1 else study).for_fitting()
    procedure = _PanelProcedure(study, search, within_memory(run, study.x), final.prepare())
    given = _given_columns(study, procedure.final_preparation, panel, prespecified)

    with single_threaded_blas():
        searched = procedure.held_out(tests, None) if nested and not prespecified else None
        test = signal_test(study, run, required.permutations) if nested else None
        test = test.with_score(searched) if test and searched else test
        p_value, selection, columns = test.p_value if test else None, None, given
        if given is None and (searched is None or required.passes(test, searched)):
            selection = procedure.final_selection(final, 0 if len(tests) == 1 else len(tests))
            columns = np.array(selection.panels[0][0])
        held_out = searched if searched and given is None else procedure.held_out(tests, columns)
        fitted = None if columns is None else _fit(final, procedure.final_preparation, columns)
        choices = dict(selection.panels if selection else ()) if given is None else None
        described = describe(study, fitted, held_out, choices, use, run)
        if searched and searched.score < held_out.score:
            described |= {"score": searched.score, "score_interval": searched.interval}
        names = None if given is None else tuple(study.features[given])
        options = asdict(search) | scoring | asdict(required) | asdict(use)
        options |= {"panel": names, "prespecified": prespecified}
        steps = _steps(study, options, selection) + (
            required.steps() if searched and not names else []
        )
        return PanelResult(
            **study.result_fields(
                run.seed,
                steps=[*steps, *loss_steps(study.design), *covariate_steps(study)],
                **options,
            ),
            **described,
            **_selection_fields(study, selection, search.repeats),
            **finding_fields(
                test,
                study,
                lambda plain: replace(procedure, study=plain).held_out(tests, given).score,
                run,
            ),
            p_value=p_value,
            fixed_score=None if given is None else held_out.score,
            batches=batch_table(
                study,
                lambda splits: [procedure.held_out(splits, given, "panel batch")],
                lambda own: own.estimate,
                *("score", "low", "high"),
            ),
        )


@dataclass(frozen=True, eq=False)
class _PanelProcedure:
    """Chooses and fits panels on parts of one study. Features are the study's column numbers."""

    study: Study
    search: Search
    run: Run
    final_preparation: FittedPreparation

    def final_selection(self, training: Study, number: int) -> Selection:
        return self.run.map(
            lambda rng: self._select(training, self.final_preparation, rng),
            [self.run.rng("panel search", number)],
            "Choosing a panel",
        )[0]

    def held_out(
        self, splits: list[Split], columns: np.ndarray | None, purpose: str = "panel search"
    ) -> Predictions[Predictor]:
        """The answers of these features, or with None of a panel chosen in each training part."""

        def procedure(training: Study, number: int) -> Predictor:
            preparation = training.prepare() if training.protocol.nested else self.final_preparation
            if columns is not None:
                return _fit(training, preparation, columns)
            selection = self._select(training, preparation, self.run.rng(purpose, number))
            return _fit(training, preparation, np.array(selection.panels[0][0]))

        return cross_fit(procedure, self.study, splits, self.run, "Scoring on held-out samples")

    def _select(
        self, training: Study, preparation: FittedPreparation, rng: np.random.Generator
    ) -> Selection:
        name_rank = np.argsort(np.argsort(training.features[preparation.kept]))
        values = preparation.scaled(training.x)
        nested = training.protocol.nested
        found = select(values, training.design, name_rank, self.search, rng, refilter=nested)
        return found.renumbered(preparation.kept)


def _fit(training: Study, preparation: FittedPreparation, columns: np.ndarray) -> Predictor:
    """A given member is left out of a fold whose preparation dropped it."""
    positions = np.searchsorted(preparation.kept, columns[np.isin(columns, preparation.kept)])
    own = preparation.restricted(positions)
    moments = Moments.of(own.scaled(training.x), training.design)
    model = moments.discriminant(_LEAST_SQUARES if moments.numeric else 0)
    return Predictor(features=training.feature_names, preparation=own, model=model)


def _steps(study: Study, settings: dict[str, Any], selection: Selection | None) -> list[str]:
    nested, given = study.protocol.nested, settings["panel"]
    model = "least squares" if study.design.outcome.numeric else "diagonal LDA"
    if given:
        chosen = f"The given panel ({in_words(given)}) was fitted by {model}."
    else:
        cutoff = f" at p ≤ {selection.cutoff:g}" if selection else ""
        taken = "and the commonest panel was taken."
        if nested:
            again = "" if settings["cutoff"] is not None else " and the choice of its cut-off"
            taken = (
                f"with the filter{again} repeated on the resample's subjects. The commonest panel "
                "was taken or, if none was built in a fifth of the resamples, the one that shared "
                "most with all the others."
            )
        chosen = (
            f"For the panel [@lange], {class_test_name(study.design)}{cutoff} gave up to "
            f"{settings['max_candidates']:,} candidates; on each of "
            f"{counted(settings['repeats'], 'resample')} a forward search on the "
            f"{settings['criterion'].replace('_', ' ')} of {model} built a panel of up to "
            f"{counted(settings['max_size'], 'feature')}, {taken}"
        )
    scored = f"{counted(settings['rounds'], 'round')} of {settings['splits']}-fold cross-validation"
    if settings["holdout"] is not None:
        scored = f"a held-out {100 * settings['holdout']:g}% of the subjects"
    elif not (nested or settings["prespecified"]):
        scored += " on the samples that chose it, which is optimistic"
    elif not given:
        scored += ", with the whole selection repeated in each training part"
    if given and nested and not settings["prespecified"]:
        scored += ", and its headline score was capped at that of a nested selection"
    return [chosen, f"It was scored by {scored}."]


def _scoring_splits(
    study: Study, run: Run, splits: int, rounds: int, holdout: float | None
) -> list[Split]:
    design = study.design
    if holdout is None:
        deals = [design.folds(splits, run.rng("panel splits", number)) for number in range(rounds)]
        return [split for deal in deals for split in deal]
    split = design.holdout(holdout, run.rng("panel splits"))
    for part in map(design.take, split):
        if design.outcome.numeric:
            if part.subjects_per_class[0] < 2 * _FEWEST_EACH_SIDE:
                raise InputError(
                    f"holdout={holdout:g} leaves under {2 * _FEWEST_EACH_SIDE} subjects on one "
                    "side. Change it, or leave it out to score by cross-validation."
                )
            continue
        scored = np.bincount(part.y, part.score_weights(), part.n_classes) > 0
        short = (part.subjects_per_class < _FEWEST_EACH_SIDE) | ~scored
        if short.any():
            raise InputError(
                f"holdout={holdout:g} leaves {listing(np.array(study.data.classes)[short])} with "
                f"under {_FEWEST_EACH_SIDE} subjects, or with no batch shared with another class, "
                "on one side. Change it, or leave it out to score by cross-validation."
            )
    return [split]


def _given_columns(
    study: Study, preparation: FittedPreparation, panel: object, prespecified: object
) -> np.ndarray | None:
    if not isinstance(prespecified, bool):
        raise InputError(f"prespecified must be true or false, got {prespecified!r}.")
    if panel is None:
        if prespecified:
            raise InputError("prespecified describes a given panel. Name its features with panel=.")
        return None
    several = isinstance(panel, Iterable) and not isinstance(panel, str)
    names = np.array(list(dict.fromkeys(map(str, panel if several else [panel]))))  # type: ignore[call-overload]
    if not len(names):
        raise InputError("panel must name one feature or more, got none.")
    columns = study.columns_of(names)
    if (columns < 0).any():
        raise InputError(
            f"The data has no feature {listing(names[columns < 0])}. Give panel as a list of its "
            f"feature names, such as {listing(study.features, 3)}."
        )
    if (dropped := ~np.isin(columns, preparation.kept)).any():
        raise InputError(
            f"{listing(names[dropped])} cannot be in a panel: constant, too often missing, or "
            "failing the QC and blank limits. Leave it out, or loosen preparation."
        )
    return columns


def _selection_fields(study: Study, selection: Selection | None, repeats: int) -> dict[str, Any]:
    if selection is None:
        return {"panels": table([], **_PANELS), "cutoff": None, "candidates": ()}
    names = study.features
    rows = [
        (panel_label(names[list(panel)]), len(panel), count, count / repeats)
        for panel, count in selection.panels
    ]
    return {
        "panels": table(rows, **_PANELS),
        "cutoff": selection.cutoff,
        "candidates": tuple(names[selection.candidates]),
    }
