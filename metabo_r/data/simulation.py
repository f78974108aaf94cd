"""Simulated studies with a known answer."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from metabo_r.core.errors import InputError, check_choice, check_count, check_number
from metabo_r.core.runtime import Run
from metabo_r.data.dataset import Dataset

# Ion, m/z minus the neutral mass, and log2 abundance relative to the first ion.
_IONS = {
    "positive": [
        ("[M+H]+", 1.007276, 0.0),
        ("[M+H]+ +1", 2.010631, -2.7),
        ("[M+Na]+", 22.989221, -1.0),
        ("[M+K]+", 38.963158, -2.0),
    ],
    "negative": [
        ("[M-H]-", -1.007276, 0.0),
        ("[M-H]- +1", -0.003921, -2.7),
        ("[M+Cl]-", 34.969401, -1.5),
        ("[M+FA-H]-", 44.998203, -2.0),
    ],
}
_LOG2_SPREAD = 0.7  # of one metabolite between subjects
_ION_NOISE = 0.25  # the spreads below are in units of that spread
_INJECTION_NOISE = 0.1
_BATCH_FEATURE_SHARE = 0.3


def simulate_dataset(
    *,
    subjects: int | Sequence[int] = 30,
    features: int = 200,
    signals: int = 5,
    effect: float = 1.2,
    classes: int | Sequence[str] = 2,
    ions: int = 3,
    polarity: str = "positive",
    missing: float = 0.02,
    replicates: int = 1,
    paired: bool = False,
    batches: int = 1,
    batch_effect: float = 1.0,
    confounding: float = 0.0,
    seed: int | None = None,
) -> Dataset:
    """Simulate an LC-MS study with log-normal intensities and a known answer.

    Parameters
    ----------
    subjects
        Subjects per class: one number, or one for each class.
    features
        Number of features, counting every ion.
    signals
        Metabolites that differ between classes. With 0 the study is pure noise.
    effect
        Their shift, up or down, in standard deviations of log intensity. Each one shifts in one
        of the classes after the first, in turn.
    classes
        How many classes, or their labels with the control first.
    ions
        A metabolite gives between one and this many correlated ions (up to 4): the main ion, its
        isotope and two adducts. With 1, features are independent.
    polarity
        ``"positive"`` or ``"negative"``.
    missing
        Share of values that are missing. Low values go missing more often.
    replicates
        Near-identical injections per sample.
    paired
        Whether every subject is measured in every class.
    batches, batch_effect
        Number of batches, and the spread of their shifts on 30% of the metabolites.
    confounding
        From 0, batches that are balanced over the classes, to 1, each class in its own batch.
    seed
        Fixes the study.

    Returns
    -------
    Dataset
        ``features`` holds the truth: ``metabolite``, ``ion``, ``neutral_mass``, ``signal`` (does
        it differ?), ``effect`` and ``shifted_in`` (the class), beside ``mz``, ``rt`` and
        ``polarity``.
    """
    labels = _labels(classes)
    sizes = [check_count("subjects", size) for size in np.atleast_1d(subjects).tolist()]
    if len(sizes) not in (1, len(labels)) or (paired and len(set(sizes)) > 1):
        raise InputError(
            f"subjects must be one number, or one for each of {len(labels)} unpaired classes, "
            f"got {subjects!r}."
        )
    check_choice("polarity", polarity, _IONS)
    replicates, batches = check_count("replicates", replicates), check_count("batches", batches)
    rng = Run(seed, 1, False).rng("simulation")
    truth, abundance = _ions(
        check_count("features", features), check_count("ions", ions, 1, 4), polarity, rng
    )
    metabolite = pd.factorize(truth["metabolite"])[0]
    count = int(metabolite.max()) + 1
    chosen = rng.permutation(count)[: check_count("signals", signals, 0, count)]
    shift = np.zeros((len(labels), count))
    shifted_class = 1 + np.arange(len(chosen)) % (len(labels) - 1)
    shift[shifted_class, chosen] = check_number("effect", effect) * rng.choice([-1, 1], len(chosen))

    sizes = sizes * (len(labels) // len(sizes))
    y = np.repeat(np.arange(len(labels)), sizes)
    place = np.concatenate([np.arange(size) for size in sizes])
    subject = place if paired else np.arange(len(y))
    aligned = place < check_number("confounding", confounding, 0, 1) * np.array(sizes)[y]
    batch = np.where(aligned, y, place) % batches
    level = rng.normal(size=(len(y), count))
    if paired:
        level = 0.6 * level + 0.8 * rng.normal(size=level.shape)[subject]
    level += shift[y]
    if batches > 1:
        drift = rng.normal(0, check_number("batch_effect", batch_effect, 0), (batches, count))
        level += (drift * (rng.random(count) < _BATCH_FEATURE_SHARE))[batch]
    level = level[:, metabolite]
    level += rng.normal(0, _ION_NOISE, level.shape) * truth["metabolite"].duplicated().to_numpy()

    source = rng.permutation(np.repeat(np.arange(len(y)), replicates))
    source = source[np.argsort(batch[source], kind="stable")]
    level = level[source]
    if replicates > 1:
        level += rng.normal(0, _INJECTION_NOISE, level.shape)
    values = np.exp2(abundance + _LOG2_SPREAD * level)
    detectability = level + rng.normal(size=level.shape)
    limit = np.quantile(detectability, check_number("missing", missing, 0, 0.9))
    values[detectability < limit] = np.nan

    truth["effect"] = shift.sum(axis=0)[metabolite]
    truth["signal"] = truth["effect"] != 0
    shifted_in = np.array(labels)[np.abs(shift).argmax(axis=0)][metabolite]
    truth["shifted_in"] = pd.Series(shifted_in, truth.index).where(truth["signal"])
    ids = [f"S{number:03d}" for number in range(1, len(source) + 1)]
    samples = pd.DataFrame(
        {
            "sample": ids,
            "class": np.array(labels)[y[source]],
            "subject": [f"P{number + 1:03d}" for number in subject[source]],
            "batch": [f"B{number + 1}" for number in batch[source]],
            "order": np.arange(1.0, len(source) + 1),
        },
        index=ids,
    )
    x = pd.DataFrame(values, index=ids, columns=truth.index)
    return Dataset(
        x=x,
        y=samples["class"],
        classes=labels,
        samples=samples,
        features=truth,
        controls=x.iloc[:0],
        control_kinds=samples["class"].iloc[:0].rename(None),
        subject=samples["subject"] if paired or replicates > 1 else None,
        batch=samples["batch"] if batches > 1 else None,
        order=samples["order"],
    )


def _labels(classes: int | Sequence[str]) -> tuple[str, ...]:
    if isinstance(classes, Sequence | np.ndarray) and not isinstance(classes, str):
        labels = tuple(map(str, classes))
        if len(labels) < 2 or len(set(labels)) < len(labels):
            raise InputError(f"classes must be two or more different labels, got {classes!r}.")
        return labels
    count = check_count("classes", classes, 2)
    return (
        ("control", "case") if count == 2 else ("control", *(f"case{k}" for k in range(1, count)))
    )


def _ions(
    features: int, most_ions: int, polarity: str, rng: np.random.Generator
) -> tuple[pd.DataFrame, np.ndarray]:
    """The annotation of each feature, and its mean log2 intensity."""
    sizes = rng.integers(1, most_ions + 1, features)
    metabolite = np.repeat(np.arange(features), sizes)[:features]
    kind = np.arange(features) - np.searchsorted(metabolite, metabolite)
    ion, added_mass, relative = (
        np.array(part)[kind] for part in zip(*_IONS[polarity], strict=True)
    )
    mass = rng.uniform(80, 900, features)[metabolite]
    mz = (mass + added_mass) * (1 + rng.normal(0, 1e-6, features))
    rt = rng.uniform(0.5, 20, features)[metabolite] + rng.normal(0, 0.005, features)
    names = pd.Series([f"M{m:.4f}T{t:.2f}" for m, t in zip(mz, rt, strict=True)])
    repeat = names.groupby(names).cumcount()
    names = names.where(repeat == 0, names + "_" + repeat.astype(str)).tolist()
    table = pd.DataFrame(
        {
            "feature": names,
            "mz": mz,
            "rt": rt,
            "polarity": polarity,
            "metabolite": [f"metabolite {number + 1}" for number in metabolite],
            "ion": ion,
            "neutral_mass": mass,
        },
        index=names,
    )
    return table, rng.normal(17, 2, features)[metabolite] + relative
