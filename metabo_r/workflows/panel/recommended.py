"""`recommend_panel`: the one panel to take to the bench, and the score of every other size."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass

import numpy as np
import pandas as pd

from metabo_r.core.errors import InputError, check_count, counted
from metabo_r.core.memory import within_memory
from metabo_r.core.results import table
from metabo_r.core.runtime import Progress, Run, single_threaded_blas
from metabo_r.data.dataset import Dataset
from metabo_r.data.resampling import Split
from metabo_r.evaluate.batches import batch_table
from metabo_r.evaluate.cross_fit import Predictions, cross_fit
from metabo_r.evaluate.metrics import IntendedUse
from metabo_r.evaluate.predictor import Predictor
from metabo_r.models.blend.loss import loss_steps
from metabo_r.models.blend.panels import LARGEST_PANEL, fit_panels
from metabo_r.models.portable import LinearModel
from metabo_r.prepare.preparation import FittedPreparation, PreparationLike
from metabo_r.prepare.study import Study
from metabo_r.stats.covariates import covariate_steps
from metabo_r.stats.finding import finding_fields
from metabo_r.stats.review import open_reviewed
from metabo_r.stats.signal_test import signal_test
from metabo_r.workflows.panel.description import describe, panel_label, size_curve
from metabo_r.workflows.panel.gate import SignalRequirement
from metabo_r.workflows.panel.results import RecommendedPanelResult

_MOST_MEMBERS = 100
_CONTRASTS = {"numerator": str, "denominator": str}


def recommend_panel(
    data: Dataset,
    *,
    size: int | None = None,
    max_size: int = 35,
    splits: int = 8,
    permutations: int = 499,
    alpha: float = 0.05,
    specificity: float = 0.9,
    prevalence: float | None = None,
    preparation: PreparationLike = None,
    seed: int | None = None,
    jobs: int | None = None,
    progress: Progress = True,
) -> RecommendedPanelResult:
    """Recommend one panel, with its equation, its held-out score and the score of every size.

    A model of all features is fitted first. The panel is the few features, or ratios, that best
    do its work. Members and size are chosen again inside each training part, so the score is what
    to expect on new samples. The seed does not change the members, and noise gives no panel.

    Parameters
    ----------
    size
        The number of members. None weighs what each adds against the cost of measuring it.
    max_size
        The largest panel that may be recommended, and the end of the ``curve``.
    splits
        Score by this many folds.
    permutations, alpha, specificity, prevalence
        As in `select_panel`.

    Returns
    -------
    RecommendedPanelResult
        ``panel``, ``size``, ``score``, ``score_interval``, ``chance``, ``p_value``, ``curve``,
        ``contrasts``, ``members``, ``stand_ins``, ``features``, ``equation``, ``equation_needs``,
        ``coefficients``, ``threshold``, ``specificity_threshold``, ``needs_whole_profile``,
        ``metrics``, ``by_class``, ``confusion``, ``roc``, ``calibration``, ``decision_curve``,
        ``predictions``, ``participants``, ``flow``, ``batches``, ``covariates``, ``class_sizes``,
        ``values`` and ``predictor``, as described under `Performance`, `Panel` and
        `RecommendedPanelResult`.
    """
    run = Run(seed, jobs, progress)
    study = open_reviewed(data, preparation=preparation)
    max_size = check_count("max_size", max_size, 1, _MOST_MEMBERS)
    size = None if size is None else check_count("size", size, 1, max_size)
    required = SignalRequirement.checked(permutations, alpha)
    use = IntendedUse.checked(specificity, prevalence, len(study.data.classes))
    folds = study.design.folds(check_count("splits", splits, 2), run.rng("outer folds"))

    def search(own: Study, splits: Sequence[Split]) -> Predictions[Ladder]:
        return cross_fit(
            lambda training, _: Ladder.fit(training, max_size, size),
            own,
            splits,
            within_memory(run, study.x),
            "Scoring the panel",
        )

    with single_threaded_blas():
        [final] = run.map(
            lambda own: Ladder.fit(own, max_size, size), [study.for_fitting()], "Choosing a panel"
        )
        if final.size > (longest := len(final.equations)):
            raise InputError(
                f"size={size} is too large: only {counted(longest, 'feature')} can join a panel, "
                "as any others are filtered out or repeat one of these."
            )
        sizes = search(study, folds)
        chosen = _at_own_sizes(sizes)
        test = signal_test(study, run, required.permutations).with_score(chosen)
        given = required.passes(test, chosen)
        curve = size_curve(sizes, longest)
        curve["panel"] = [
            panel_label(study.features[final.members(k)]) if given else "" for k in curve["size"]
        ]
        choices = Counter(tuple(fit.members(fit.size)) for fit in sizes.fits if given)
        panel = final.predictor(final.size) if given else None
        options = {"size": size, "max_size": max_size, "splits": len(folds)}
        steps = [
            *_steps(size, max_size, len(folds)),
            *required.steps(),
            *loss_steps(study.design),
            *covariate_steps(study),
        ]
        return RecommendedPanelResult(
            **study.result_fields(
                run.seed, steps=steps, **options | asdict(required) | asdict(use)
            ),
            **describe(study, panel, chosen, choices, use, run),
            **finding_fields(
                test, study, lambda plain: _at_own_sizes(search(plain, folds)).score, run
            ),
            p_value=test.p_value,
            batches=batch_table(
                study,
                lambda splits: [_at_own_sizes(search(study, splits))],
                lambda own: own.estimate,
                *("score", "low", "high"),
            ),
            size=final.size if given else 0,
            curve=curve,
            contrasts=final.contrasts() if given else table([], **_CONTRASTS),
        )


@dataclass(frozen=True, eq=False)
class Ladder:
    """The panels of each size on some training rows. Each is the one before and one feature."""

    features: tuple[str, ...]
    preparation: FittedPreparation  # of the largest panel, in the order of joining
    equations: tuple[LinearModel, ...]
    pairs: np.ndarray  # places in that order of the features that joined as a ratio
    size: int
    largest: int

    @classmethod
    def fit(cls, training: Study, largest: int, size: int | None = None) -> "Ladder":
        preparation = training.prepare()
        # The size is judged against a long path, so a cap above it does not move it.
        path = fit_panels(
            preparation.scaled(training.x), training.design, largest=max(largest, LARGEST_PANEL)
        )
        return cls(
            training.feature_names,
            preparation.restricted(path.features[:largest]),
            path.equations[:largest],
            (path.pairs[:, :, None] == path.features).argmax(axis=2),
            size or min(path.size, largest),
            largest,
        )

    def members(self, size: int) -> np.ndarray:
        return self.preparation.kept[:size]

    def predictor(self, size: int) -> Predictor:
        size = min(size, len(self.equations))
        preparation = self.preparation.restricted(np.arange(size))
        return Predictor(
            features=self.features, preparation=preparation, model=self.equations[size - 1]
        )

    def scores(self, x: np.ndarray) -> np.ndarray:
        """Each size is a variant. Past the end of the path, the largest panel answers."""
        values = self.preparation.scaled(x)
        own = [fit.decision(values[:, : len(fit.weights)]) for fit in self.equations]
        own += own[-1:] * (self.largest - len(own))
        return np.reshape(own, (self.largest, len(x), -1))

    def contrasts(self) -> pd.DataFrame:
        """The panel's ratios, each with the member on top that raises the last score."""
        weights = self.equations[self.size - 1].weights.reshape(self.size, -1)[:, -1]
        rows = [
            [self.features[column] for column in self.preparation.kept[pair[np.argsort(-own)]]]
            for pair in self.pairs[self.pairs.max(axis=1) < self.size]
            if (own := weights[pair]).prod() < 0
        ]
        return table(rows, **_CONTRASTS)


def _at_own_sizes(sizes: Predictions[Ladder]) -> Predictions[Ladder]:
    return sizes.of_variants([fit.size - 1 for fit in sizes.fits])


def _steps(size: int | None, largest: int, folds: int) -> list[str]:
    how_many = (
        f"Its size, of at most {largest}, weighed its likeness to that model and its accuracy in "
        "inner cross-validation against the number of features."
        if size is None
        else f"Its size was set to {size}."
    )
    return [
        "For the recommended panel, ridge regression and two sparser linear models of all features "
        "were stacked, and forward selection found the features, or ratios of correlated features, "
        f"that best reproduced this model [@piironen]. {how_many}",
        f"It was scored by {folds}-fold cross-validation, with all these choices repeated in each "
        "training part.",
    ]
