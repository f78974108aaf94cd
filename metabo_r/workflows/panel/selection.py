"""`select_panel`: the filter and wrapper workflow, scored on samples that it did not see."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd

from metabo_r.core.errors import InputError, check_choice, check_count, check_number, listing
from metabo_r.core.results import table
from metabo_r.core.runtime import Progress, Run, single_threaded_blas
from metabo_r.data.dataset import Dataset
from metabo_r.data.resampling import Split
from metabo_r.evaluate.performance import Use
from metabo_r.prepare.preparation import FittedPreparation, PreparationLike
from metabo_r.prepare.study import Protocol, Study, open_study
from metabo_r.workflows.panel.description import describe, panel_label
from metabo_r.workflows.panel.discriminant import Moments
from metabo_r.workflows.panel.gate import Gate
from metabo_r.workflows.panel.held_out import FittedPanel, HeldOut, batch_table, within_memory
from metabo_r.workflows.panel.results import PanelResult
from metabo_r.workflows.panel.wrapper import Search, Selection, select
from metabo_r.workflows.panel.wrapper_kernel import MOST_MEMBERS

_ROUNDS = {"nested": 2, "published": 100}
_MOST_CANDIDATES = 2000
_FEWEST_EACH_SIDE = 3  # subjects of a class on either side of a held-out share
_PANELS = {"panel": str, "size": int, "count": int, "frequency": float}


def select_panel(
    data: Dataset,
    *,
    protocol: Protocol = "nested",
    repeats: int = 1000,
    cutoff: float | None = None,
    max_candidates: int = 100,
    folds: int = 5,
    max_size: int = 9,
    criterion: Literal["log_loss", "accuracy"] | None = None,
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
    """Find a small panel of features that tells two or more classes apart.

    A t-test filter gives candidates. On each of many resamples a forward search builds a panel
    from them with diagonal LDA, and the commonest panel wins. All of it is repeated inside each
    training part, so the score is what to expect on new samples. Noise gives no panel.

    Parameters
    ----------
    protocol
        ``"published"`` always gives a panel, and scores it on the samples that chose it.
    repeats
        Resamples for the wrapper.
    cutoff, max_candidates
        The filter's p-value cut-off (None chooses it), and the most features that may pass.
    folds
        Of the cross-validation inside the filter and the wrapper.
    max_size, criterion, min_gain
        The search stops at this size, or when the criterion improves by no more than this. None
        means log loss, or accuracy under the published protocol.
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
        ``panel``, ``score``, ``score_interval``, ``chance``, ``p_value``, ``panels``,
        ``features``, ``members``, ``stand_ins``, ``cutoff``, ``candidates``, ``fixed_score``,
        ``equation``, ``coefficients``, ``threshold``, ``specificity_threshold``,
        ``needs_whole_profile``, ``metrics``, ``by_class``, ``roc``, ``calibration``,
        ``predictions``, ``batches``, ``covariates``, ``class_sizes``, ``values`` and
        ``predictor``, as described under `Panel` and `PanelResult`.
    """
    run = Run(seed, jobs, progress)
    study = open_study(data, protocol=protocol, preparation=preparation)
    if criterion is None:
        criterion = "accuracy" if study.published else "log_loss"
    check_choice("criterion", criterion, ("log_loss", "accuracy"))
    if max_correlation is None:
        max_correlation = 1 if study.published else 0.8
    search = Search(
        repeats=check_count("repeats", repeats),
        cutoff=None if cutoff is None else check_number("cutoff", cutoff, 0, 1),
        max_candidates=check_count("max_candidates", max_candidates, 1, _MOST_CANDIDATES),
        folds=check_count("folds", folds, 2),
        max_size=check_count("max_size", max_size, 1, MOST_MEMBERS),
        criterion=criterion,
        min_gain=check_number("min_gain", min_gain, 0, 1),
        max_correlation=check_number("max_correlation", max_correlation, 0, 1),
    )
    gate = Gate.checked(permutations, alpha)
    use = Use.checked(specificity, prevalence, len(data.classes))
    scoring: dict[str, Any] = {
        "splits": check_count("splits", splits, 2),
        "rounds": _ROUNDS[protocol] if rounds is None else check_count("rounds", rounds),
        "holdout": None if holdout is None else check_number("holdout", holdout, 0, 1),
    }
    tests = _scoring_splits(study, run, **scoring)
    scoring["splits"] = len(tests) // scoring["rounds"] if holdout is None else 1
    work = _Work(study, search, within_memory(run, study), tests)
    given = _given_columns(work, panel, prespecified)

    with single_threaded_blas():
        p_value = None if study.published else gate.p_value(study, run)
        nested = None if study.published or prespecified else work.held_out(None)
        selection, columns = None, given
        if given is None and (nested is None or gate.passes(p_value, nested)):
            selection = work.final_selection()
            columns = np.array(selection.panels[0][0])
        fixed = work.held_out(columns) if given is not None or nested is None else None
        held_out = min(filter(None, (fixed, nested)), key=lambda answers: answers.score)
        performance, slope = held_out.calibrated(use, run)
        fitted = None if columns is None else work.fit(work.train, work.preparation, columns)
        frequency = np.full(study.x.shape[1], 0.0 if given is None else np.nan)
        for column, times in selection.times_chosen.items() if selection else ():
            frequency[column] = times / search.repeats
        options = asdict(search) | scoring | asdict(gate) | asdict(use)
        names = None if given is None else tuple(study.features[given])
        return PanelResult(
            **study.result_fields(run.seed, **options, panel=names, prespecified=prespecified),
            **describe(study, fitted, performance, slope, frequency),
            **_selection_fields(study, selection, search.repeats),
            p_value=p_value,
            fixed_score=fixed.score if fixed and given is not None else None,
            batches=work.batches(given if held_out is fixed else None),
            covariates=held_out.covariates(run),
        )


@dataclass(frozen=True, eq=False)
class _Work:
    """Chooses and fits panels on parts of one study. Features are the study's column numbers."""

    study: Study
    search: Search
    run: Run
    tests: list[Split]

    @cached_property
    def train(self) -> np.ndarray:
        """The rows that the final panel is chosen and fitted on."""
        return self.tests[0][0] if len(self.tests) == 1 else np.arange(len(self.study.x))

    @cached_property
    def preparation(self) -> FittedPreparation:
        return self.study.prepare(self.train)

    @cached_property
    def name_rank(self) -> np.ndarray:
        return np.argsort(np.argsort(self.study.features))

    def final_selection(self) -> Selection:
        # With one held-out share, this is the very selection that the share scored.
        number = 0 if len(self.tests) == 1 else len(self.tests)
        rng = self.run.rng("panel search", number)
        return self.run.map(
            lambda train: self._select(train, self.preparation, rng),
            [self.train],
            "Choosing a panel",
        )[0]

    def fit(
        self, train: np.ndarray, preparation: FittedPreparation, columns: np.ndarray
    ) -> FittedPanel:
        """A given member is left out of a fold whose preparation dropped it."""
        positions = np.searchsorted(preparation.kept, columns[np.isin(columns, preparation.kept)])
        own = preparation.restricted(positions)
        moments = Moments.of(own.scaled(self.study.x)[train], self.study.design.take(train))
        return FittedPanel(own, moments.discriminant())

    def held_out(self, columns: np.ndarray | None) -> HeldOut:
        """The answers of these features, or with None of a panel chosen in each training part."""
        answers = self._answers(self.tests, columns, "panel search", "Scoring on held-out samples")
        return HeldOut.gather(self.study, self.tests, answers)

    def batches(self, columns: np.ndarray | None) -> pd.DataFrame:
        splits = self.study.design.batch_splits()
        answers = self._answers(
            list(splits.values()), columns, "panel batch", "Leaving batches out"
        )
        return batch_table(self.study, splits, answers)

    def _answers(
        self, splits: list[Split], columns: np.ndarray | None, purpose: str, stage: str
    ) -> list[np.ndarray]:
        def answer(number: int) -> np.ndarray:
            train, test = splits[number]
            preparation = self.preparation if self.study.published else self.study.prepare(train)
            members = columns
            if members is None:
                selection = self._select(train, preparation, self.run.rng(purpose, number))
                members = np.array(selection.panels[0][0])
            return self.fit(train, preparation, members).scores(self.study.x[test])

        return self.run.map(answer, range(len(splits)), stage) if splits else []

    def _select(
        self, train: np.ndarray, preparation: FittedPreparation, rng: np.random.Generator
    ) -> Selection:
        values, design = preparation.scaled(self.study.x[train]), self.study.design.take(train)
        selection = select(values, design, self.name_rank[preparation.kept], self.search, rng)
        return selection.renumbered(preparation.kept)


def _scoring_splits(
    study: Study, run: Run, splits: int, rounds: int, holdout: float | None
) -> list[Split]:
    design = study.design
    if holdout is None:
        deals = [design.folds(splits, run.rng("panel splits", number)) for number in range(rounds)]
        return [split for deal in deals for split in deal]
    split = design.holdout(holdout, run.rng("panel splits"))
    for part in map(design.take, split):
        scored = np.bincount(part.y, part.score_weights(), part.n_classes) > 0
        short = (part.subjects_per_class < _FEWEST_EACH_SIDE) | ~scored
        if short.any():
            raise InputError(
                f"holdout={holdout:g} leaves {listing(np.array(study.data.classes)[short])} with "
                f"under {_FEWEST_EACH_SIDE} subjects, or with no batch shared with another class, "
                "on one side. Change it, or leave it out to score by cross-validation."
            )
    return [split]


def _given_columns(work: _Work, panel: object, prespecified: object) -> np.ndarray | None:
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
    columns = work.study.data.x.columns.get_indexer(names)
    if (columns < 0).any():
        raise InputError(
            f"The data has no feature {listing(names[columns < 0])}. Give panel as a list of its "
            f"feature names, such as {listing(work.study.features, 3)}."
        )
    if (dropped := ~np.isin(columns, work.preparation.kept)).any():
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
