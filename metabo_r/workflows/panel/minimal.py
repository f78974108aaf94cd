"""`minimal_panel`: the fewest features that do as well as the best model with all of them."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

import numpy as np
import pandas as pd

from metabo_r.core.errors import check_count, check_number
from metabo_r.core.results import table
from metabo_r.core.runtime import Progress, Run, single_threaded_blas
from metabo_r.data.dataset import Dataset
from metabo_r.data.resampling import Split
from metabo_r.evaluate.calibration import class_scores
from metabo_r.evaluate.performance import Use
from metabo_r.evaluate.tuning import tune_outer_folds
from metabo_r.models.catalogue import Models, resolve_models
from metabo_r.prepare.preparation import PreparationLike
from metabo_r.prepare.study import Study, open_study
from metabo_r.workflows.panel.description import describe
from metabo_r.workflows.panel.gate import Gate
from metabo_r.workflows.panel.held_out import HeldOut, batch_table, within_memory
from metabo_r.workflows.panel.results import MinimalPanelResult
from metabo_r.workflows.panel.sizes import Curve, tuned_path, within

_LARGEST = 50
_ALTERNATIVES = {"panel": str, "difference": float}


def minimal_panel(
    data: Dataset,
    *,
    tolerance: float = 0.02,
    max_size: int = 15,
    models: Models = None,
    splits: int = 8,
    trials: int = 50,
    permutations: int = 499,
    alpha: float = 0.05,
    specificity: float = 0.9,
    prevalence: float | None = None,
    preparation: PreparationLike = None,
    seed: int | None = None,
    jobs: int | None = None,
    progress: Progress = True,
) -> MinimalPanelResult:
    """Find the fewest features whose nested score is close to that of the best full model.

    Panels of each size are chosen inside each training part, for a linear discriminant that uses
    correlations. The headline ``score`` chooses the size there too. It takes two classes.

    Parameters
    ----------
    tolerance
        How much balanced accuracy the panel may give up.
    max_size
        The largest panel tried.
    models, splits, trials
        The full models, the outer folds and the tuning trials, as in `benchmark_models`.
    permutations, alpha, specificity, prevalence
        As in `select_panel`.

    Returns
    -------
    MinimalPanelResult
        ``size``, ``panel``, ``curve``, ``full_score``, ``full_score_interval``, ``reached``,
        ``alternatives``, ``score``, ``score_interval``, ``chance``, ``p_value``, ``features``,
        ``members``, ``stand_ins``, ``equation``, ``coefficients``, ``threshold``,
        ``specificity_threshold``, ``needs_whole_profile``, ``metrics``, ``by_class``, ``roc``,
        ``calibration``, ``predictions``, ``batches``, ``covariates``, ``class_sizes``, ``values``
        and ``predictor``, as described under `Panel` and `MinimalPanelResult`.
    """
    run = Run(seed, jobs, progress)
    study = open_study(data, preparation=preparation, two_classes_for="minimal_panel")
    tolerance = check_number("tolerance", tolerance, 0, 0.5)
    largest = min(check_count("max_size", max_size, 1, _LARGEST), study.x.shape[1])
    learners, trials = resolve_models(models), check_count("trials", trials)
    gate, use = Gate.checked(permutations, alpha), Use.checked(specificity, prevalence, 2)
    tests = study.design.folds(check_count("splits", splits, 2), run.rng("outer folds"))
    batches = study.design.batch_splits()

    with single_threaded_blas():
        champions = [
            (fit.champion.inner_score, class_scores(fit.champion.decision))
            for fit in tune_outer_folds(study, learners, tests, trials, run)
        ]
        every_split = [*tests, *batches.values()]
        trained = within_memory(run, study).map(
            lambda k: _Trained.on(study, every_split[k], largest, run.rng("panel sizes", k)),
            range(len(every_split)),
            "Searching each size",
        )
        parts, without_batch = trained[: len(tests)], trained[len(tests) :]

        def held_out(sizes: Sequence[int]) -> HeldOut:
            answers = [part.scores[size - 1] for part, size in zip(parts, sizes, strict=True)]
            return HeldOut.gather(study, tests, answers)

        by_size = [held_out([size] * len(parts)) for size in range(1, largest + 1)]
        outer = Curve.of(np.array([answers.scores[0, :, 1] for answers in by_size]), study.design)
        # A discriminant that tunes its own size is a full model too, and often the best one.
        tuned = held_out([part.curve.best_size() for part in parts])
        full = _best(
            HeldOut.gather(study, tests, [answers for _, answers in champions]),
            tuned if tuned.score <= outer.counted.max() else _best(*by_size),
        )
        honest = held_out(
            [
                part.curve.smallest_size(tolerance, max(inner_score, part.curve.counted.max()))
                for part, (inner_score, _) in zip(parts, champions, strict=True)
            ]
        )
        p_value = gate.joint_p_value(study, run, honest)
        size = outer.smallest_size(tolerance, full.score) if gate.passes(p_value, honest) else 0

        [(final, _)] = run.map(
            lambda rows: tuned_path(study, rows, largest, run.rng("final sizes")),
            [np.arange(len(study.x))],
            "Choosing a panel",
        )
        curve = pd.DataFrame([a.estimate for a in by_size], columns=["score", "low", "high"])
        curve.insert(0, "size", np.arange(1, largest + 1))
        curve["smoothed_score"] = outer.smoothed
        curve["within_tolerance"] = within(outer.counted, full.score - tolerance)
        curve["panel"] = [final.label(final.best(k)) if size else "" for k in curve["size"]]
        frequency = np.zeros(study.x.shape[1])
        for part in parts if size else ():
            frequency[part.members[size - 1]] += 1
        batch_answers = [
            part.scores[part.curve.smallest_size(tolerance) - 1] for part in without_batch
        ]
        options = {
            "tolerance": tolerance,
            "max_size": largest,
            "models": tuple(learner.name for learner in learners),
            "splits": len(tests),
            "trials": trials,
        }
        panel = final.fit(size) if size else None
        return MinimalPanelResult(
            **study.result_fields(run.seed, **options, **asdict(gate), **asdict(use)),
            **describe(study, panel, *honest.calibrated(use, run), frequency / len(parts)),
            p_value=p_value,
            batches=batch_table(study, batches, batch_answers),
            covariates=honest.covariates(run),
            size=len(final.best(size)) if size else 0,
            curve=curve,
            full_score=full.score,
            full_score_interval=full.estimate[1:],
            reached=bool(size and curve["within_tolerance"].any()),
            alternatives=table(
                final.alternatives(size, tests, tolerance) if size else [], **_ALTERNATIVES
            ),
        )


@dataclass(frozen=True, eq=False)
class _Trained:
    """What one training part gives at each size."""

    members: list[np.ndarray]  # columns of the study
    scores: np.ndarray  # sizes by test rows by classes
    curve: Curve  # cross-validated within the training part

    @classmethod
    def on(cls, study: Study, split: Split, largest: int, rng: np.random.Generator) -> "_Trained":
        path, curve = tuned_path(study, split[0], largest, rng)
        members = [path.preparation.kept[path.best(size)] for size in range(1, largest + 1)]
        return cls(members, path.scores(split[1], largest), curve)


def _best(*contenders: HeldOut) -> HeldOut:
    return max(contenders, key=lambda answers: answers.score)
