"""`minimal_panel`: the fewest features that do as well as the best model with all of them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict

from metabo_r.core.errors import check_count, check_number, counted
from metabo_r.core.memory import within_memory
from metabo_r.core.results import table
from metabo_r.core.runtime import Progress, Run, single_threaded_blas
from metabo_r.data.dataset import Dataset
from metabo_r.data.resampling import Split
from metabo_r.evaluate.batches import batch_table
from metabo_r.evaluate.best_model import BLEND_STEP, best_answers
from metabo_r.evaluate.cross_fit import Predictions, cross_fit
from metabo_r.evaluate.metrics import IntendedUse
from metabo_r.evaluate.tuning import champions, checked_trials, tune_models, tuning_step
from metabo_r.models.blend.loss import loss_steps
from metabo_r.models.catalogue import Engine, Models, resolve_models
from metabo_r.prepare.preparation import PreparationLike
from metabo_r.prepare.study import Study
from metabo_r.stats.covariates import covariate_steps
from metabo_r.stats.finding import finding_fields
from metabo_r.stats.review import open_reviewed
from metabo_r.stats.signal_test import signal_test
from metabo_r.workflows.panel.description import describe, size_curve
from metabo_r.workflows.panel.gate import SignalRequirement
from metabo_r.workflows.panel.results import MinimalPanelResult
from metabo_r.workflows.panel.sizes import Curve, TunedPath, within

_LARGEST = 50
_ALTERNATIVES = {"panel": str, "difference": float}


def minimal_panel(
    data: Dataset,
    *,
    tolerance: float = 0.02,
    max_size: int = 15,
    models: Models = None,
    engine: Engine = "fast",
    splits: int = 8,
    trials: int | None = None,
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
    correlations. The headline ``score`` chooses the size there too. It takes two classes
    or a numeric outcome.

    Parameters
    ----------
    tolerance
        How much balanced accuracy, or R², the panel may give up.
    max_size
        The largest panel tried.
    models, engine, splits, trials
        The full models, the outer folds and the tuning trials, as in `benchmark_models`.
    permutations, alpha, specificity, prevalence
        As in `select_panel`.

    Returns
    -------
    MinimalPanelResult
        ``size``, ``panel``, ``curve``, ``full_score``, ``full_score_interval``, ``reached``,
        ``alternatives``, ``score``, ``score_interval``, ``chance``, ``p_value``, ``features``,
        ``members``, ``stand_ins``, ``equation``, ``equation_needs``, ``coefficients``,
        ``threshold``, ``specificity_threshold``, ``needs_whole_profile``, ``metrics``,
        ``by_class``, ``confusion``, ``roc``, ``calibration``, ``decision_curve``, ``predictions``,
        ``participants``, ``flow``, ``batches``, ``covariates``, ``class_sizes``, ``values`` and
        ``predictor``, as described under `Performance`, `Panel` and `MinimalPanelResult`.
    """
    run = Run(seed, jobs, progress)
    study = open_reviewed(data, preparation=preparation, two_classes_for="minimal_panel")
    tolerance = check_number("tolerance", tolerance, 0, 0.5)
    largest = min(check_count("max_size", max_size, 1, _LARGEST), study.x.shape[1])
    learners = resolve_models(models, engine=engine, numeric=study.design.outcome.numeric)
    trials = checked_trials(trials, "nested", engine)
    required = SignalRequirement.checked(permutations, alpha)
    use = IntendedUse.checked(specificity, prevalence, 2)
    folds = study.design.folds(check_count("splits", splits, 2), run.rng("outer folds"))

    def search(own: Study, splits: Sequence[Split], first: int = 0) -> Predictions[TunedPath]:
        def procedure(training: Study, number: int) -> TunedPath:
            return TunedPath.fit(training, largest, run, run.rng("panel sizes", first + number))

        return cross_fit(procedure, own, splits, within_memory(run, study.x), "Searching each size")

    def smallest(own: Study, splits: Sequence[Split]) -> Predictions:
        found = search(own, splits, len(folds))
        return found.of_variants([fit.curve.smallest_size(tolerance) - 1 for fit in found.fits])

    with single_threaded_blas():
        full = best_answers(champions(tune_models(study, learners, folds, trials, run)), run)
        sizes = search(study, folds)
        outer = Curve.of(sizes)
        chosen = sizes.of_variants(
            [
                fit.curve.smallest_size(tolerance, best.inner_score) - 1
                for fit, best in zip(sizes.fits, full.fits, strict=True)
            ]
        )
        test = signal_test(study, run, required.permutations).with_score(chosen)
        p_value = test.p_value
        size = outer.smallest_size(tolerance, full.score) if required.passes(test, chosen) else 0

        [final] = run.map(
            lambda rng: TunedPath.fit(study.for_fitting(), largest, run, rng).path,
            [run.rng("final sizes")],
            "Choosing a panel",
        )
        curve = size_curve(sizes, largest)
        curve["smoothed_score"] = outer.smoothed
        curve["within_tolerance"] = within(outer.counted, full.score - tolerance)
        curve["panel"] = [final.label(final.best(k)) if size else "" for k in curve["size"]]
        choices = Counter(
            tuple(fit.path.preparation.kept[fit.path.best(size)]) for fit in sizes.fits if size
        )
        options = {
            "tolerance": tolerance,
            "max_size": largest,
            "models": tuple(learner.name for learner in learners),
            "engine": engine,
            "splits": len(folds),
            "trials": trials,
        }
        steps = [
            tuning_step(learners, trials),
            BLEND_STEP,
            f"Linear {'regressions' if study.design.outcome.numeric else 'discriminants'} of 1 to "
            f"{counted(largest, 'feature')} were selected within each training part of "
            f"{len(folds)}-fold cross-validation, to find the smallest within {tolerance:g} of the "
            f"{study.design.outcome.metric} of the best model with all features.",
            *required.steps(),
            *loss_steps(study.design),
            *covariate_steps(study),
        ]
        return MinimalPanelResult(
            **study.result_fields(
                run.seed, steps=steps, **options | asdict(required) | asdict(use)
            ),
            **describe(study, final.fit(size) if size else None, chosen, choices, use, run),
            **finding_fields(test, study, lambda plain: smallest(plain, folds).score, run),
            p_value=p_value,
            batches=batch_table(
                study,
                lambda splits: [smallest(study, splits)],
                lambda own: own.estimate,
                "score",
                "low",
                "high",
            ),
            size=len(final.best(size)) if size else 0,
            curve=curve,
            full_score=full.score,
            full_score_interval=full.estimate[1:],
            reached=bool(size and curve["within_tolerance"].any()),
            alternatives=table(
                final.alternatives(study, size, folds, tolerance, run) if size else [],
                **_ALTERNATIVES,
            ),
        )
