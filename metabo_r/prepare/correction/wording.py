"""A correction in words fit for a methods section."""

import numpy as np
import pandas as pd

from metabo_r.core.errors import counted, listing
from metabo_r.data.correction import FROM_SAMPLES
from metabo_r.prepare.correction.choice import Choice, has_qcs
from metabo_r.prepare.correction.methods import FOLDS, Methods


def described(methods: Methods, choice: Choice, features: pd.DataFrame, picked: bool) -> str:
    if choice.method == "none" or (choice.per_feature == "none").all():
        return f"No correction was made, since {_why_not(methods)}."
    counts = pd.Series(choice.per_feature).value_counts()
    steps = [
        f"{counted(count, 'feature')} {'was' if count == 1 else 'were'} corrected "
        f"{_how(methods, str(method))}"
        for method, count in counts.drop("none", errors="ignore").items()
    ]
    if left := counts.get("none", 0):
        reason = ", for lack of a gain" if picked else ""
        steps.append(f"{left:,} {'was' if left == 1 else 'were'} left as measured{reason}")
    sentences = [f"Without use of the outcome, {'; '.join(steps)}."]
    if set(counts.index) - {"none", *FROM_SAMPLES}:
        sentences += _left_out(methods)
    before, after = features["rsd_before"].median(), features["rsd_after"].median()
    if not np.isnan(after):
        folds = min(FOLDS, methods.screen.fitted.sum())
        how = "" if choice.method in FROM_SAMPLES else f" ({folds}-fold cross-validation)"
        sentences.append(
            f"The median RSD of QC injections left out of the fit{how} went from {before:.1%} to "
            f"{after:.1%}."
        )
    return " ".join(sentences)


def _why_not(methods: Methods) -> str:
    run = methods.run
    if has_qcs(methods) and (run.ordered or len(run.batches) > 1):
        return "none lowered the error in held-out QC injections"
    if len(run.batches) > 1:
        return "the batches do not differ and there are too few QC injections to follow drift"
    if run.ordered:
        return "there is one batch, and too few QC injections to follow drift"
    return "neither batches nor the injection order are known"


def _how(methods: Methods, method: str) -> str:
    run = methods.run
    qcs = counted(int(methods.screen.fitted.sum()), "QC injection")
    within = " within each batch" if len(run.batches) > 1 else ""
    curve = (
        f"by a smooth curve of log intensity on injection order{within} (a state-space smoother "
        f"fitted to {qcs})"
        if run.ordered
        else f"by the level{within} of {qcs}"
    )
    match method:
        case "qc":
            return curve
        case "correlated":
            removed = methods.offsets(method).removed
            parts = ["its overall level"] if 0 in removed else []
            if further := len(set(removed) - {0}):
                parts.append(f"{counted(further, 'pattern')} of error found in the QCs")
            borrowed = (
                f", and in each injection for {' and '.join(parts)} (measured from all its "
                "features, weighted by their covariance in the study samples)"
            )
            return curve + (borrowed if parts else "")
        case "spline":
            return (
                f"by a cubic smoothing spline of log intensity on injection order{within}, fitted "
                f"to {qcs}"
            )
        case "batch":
            return "by centring the log intensities of each batch on its study samples"
    return f"by the level and smooth trend along the run of the study samples{within}"


def _left_out(methods: Methods) -> list[str]:
    run, use = methods.run, methods.screen.use
    counts = [
        f"{count} {what}"
        for kind, what in (
            ("conditioning", "that conditioned the instrument"),
            ("outlying", "outlying"),
            ("unplaced", "of unknown batch or order"),
        )
        if (count := np.sum(use == kind))
    ]
    sentences = [f"QC injections not fitted: {', '.join(counts)}."] if counts else []
    bare = sorted(set(run.batch[run.is_sample]) - {*run.batch[methods.screen.fitted], -1})
    if bare:
        names = listing(run.batches[code] for code in bare)
        sentences.append(f"Batches with no QC injection got no curve: {names}.")
    return sentences
