"""Simulated studies in which the design, and nothing else, goes with class. Tests use them too."""

from functools import partial

import numpy as np
import pandas as pd

import metabo_r as mr

FEATURES = 100


def labels(unequal: bool, subjects: int = 60) -> np.ndarray:
    return (np.arange(subjects) < (subjects // 4 if unequal else subjects // 2)).astype(int)


def table(logs: np.ndarray, y: np.ndarray, signal: bool, **metadata: np.ndarray) -> pd.DataFrame:
    """Intensities, with the last three features shifted by 1.5 SD if there is a ``signal``."""
    logs[:, -3:] += 1.5 * signal * y[:, None]
    x = pd.DataFrame(np.exp(10 + 0.5 * logs)).add_prefix("m")
    return x.assign(group=np.where(y, "case", "control"), **metadata)


def older(seed: int, unequal: bool = False, signal: bool = False, bent: bool = False) -> mr.Dataset:
    """Cases are 8 years older, and 15 features follow age: in a line, or else in a U."""
    rng, y = np.random.default_rng(seed), labels(unequal)
    age, logs = rng.normal(50 + 8 * y, 6), rng.normal(size=(len(y), FEATURES))
    scaled = (age - 50) / 6
    logs[:, :15] += (0.7 * scaled**2 if bent else scaled)[:, None]
    return mr.as_dataset(table(logs, y, signal, age=age), "group", covariates="age")


def bent(seed: int, unequal: bool = False, signal: bool = False) -> mr.Dataset:
    return older(seed, unequal, signal, bent=True)


def sites(seed: int, unequal: bool = False, signal: bool = False) -> mr.Dataset:
    """Three sites that recruit the classes unevenly, and shift 30 features."""
    rng, y = np.random.default_rng(seed), labels(unequal)
    site = np.array([rng.choice(3, p=[0.55, 0.3, 0.15][:: 1 - 2 * label]) for label in y])
    logs = rng.normal(size=(len(y), FEATURES))
    logs[:, :30] += rng.normal(0, 1.5, (3, 30))[site]
    named = np.array(["north", "south", "west"])[site]
    return mr.as_dataset(table(logs, y, signal, site=named), "group", covariates="site")


def later(seed: int, unequal: bool = False, signal: bool = False, lag: float = 1.3) -> mr.Dataset:
    """Cases tend to be injected later, and 30 features drift: half of them in a curve."""
    rng, y = np.random.default_rng(seed), labels(unequal)
    order = np.argsort(np.argsort(rng.normal(lag * y)))
    time, logs = order / len(y), rng.normal(size=(len(y), FEATURES))
    drift = np.repeat([3.5 * time, 4 * np.exp(-3 * time)], 15, axis=0).T
    logs[:, :30] += drift * rng.choice([-1, 1], 30)
    return mr.as_dataset(table(logs, y, signal, injection_order=order + 1), "group")


def repeats(rng: np.random.Generator, subject: np.ndarray, correlation: float) -> np.ndarray:
    shared = rng.normal(size=(subject.max() + 1, FEATURES))[subject]
    return np.sqrt(correlation) * shared + np.sqrt(1 - correlation) * rng.normal(size=shared.shape)


def triplicates(seed: int, unequal: bool = False, signal: bool = False) -> mr.Dataset:
    """40 subjects, three times each at a correlation of 0.6, which nothing names."""
    rng = np.random.default_rng(seed)
    subject = rng.permutation(np.repeat(np.arange(40), 3))
    return mr.as_dataset(
        table(repeats(rng, subject, 0.6), labels(unequal, 40)[subject], signal), "group"
    )


def patients(seed: int) -> mr.Dataset:
    """Four visits at a correlation of 0.4, in a Patient column that the call does not name."""
    rng, subject = np.random.default_rng(seed), np.repeat(np.arange(20), 4)
    frame = table(
        repeats(rng, subject, 0.4), subject % 2, False, Patient=[f"P{k}" for k in subject]
    )
    return mr.as_dataset(frame, "group")


def plates(seed: int) -> mr.Dataset:
    """A Plate column, 75% aligned with class, that the call does not name."""
    rng, y = np.random.default_rng(seed), labels(False, 64)
    plate, logs = y ^ (np.arange(64) % 4 == 0), rng.normal(size=(64, FEATURES))
    logs[:, :30] += rng.normal(0, 1.5, 30) * plate[:, None]
    return mr.as_dataset(table(logs, y, False, Plate=plate + 1), "group")


def ratio(seed: int) -> mr.Dataset:
    """m0 and m1 correlate at 0.97 and shift by 0.25 SD each way, among 300 features."""
    rng, y = np.random.default_rng(seed), labels(False, 90)
    logs = rng.normal(size=(90, 300))
    logs[:, 1] = 0.97 * logs[:, 0] + np.sqrt(1 - 0.97**2) * logs[:, 1]
    logs[:, :2] += 0.25 * y[:, None] * [1, -1]
    return mr.as_dataset(table(logs, y, False), "group")


CONFOUNDED = {
    "cases are older": older,
    "features follow age in a U": bent,
    "sites recruit unevenly": sites,
    "cases are injected later": later,
    "unnamed triplicates": triplicates,
}


def measured(
    seed: int,
    skewed: bool = False,
    repeated: bool = False,
    aged: bool = False,
    signal: bool = False,
) -> mr.Dataset:
    """A numeric outcome of 50 subjects. It may follow age, as 15 features then do."""
    rng, subject = np.random.default_rng(seed), np.repeat(np.arange(50), 1 + 2 * repeated)
    age, own = rng.normal(size=(2, 50))[:, subject]
    logs = repeats(rng, subject, 0.6)
    logs[:, :15] += aged * age[:, None]
    logs[:, -3:] += signal * own[:, None]
    if skewed:  # with outliers among the features too
        logs += 6 * (rng.random(logs.shape) < 0.02)
    outcome = own + aged * age
    frame = pd.DataFrame(np.exp(10 + 0.5 * logs)).add_prefix("m")
    frame = frame.assign(outcome=np.exp(1.5 * outcome) if skewed else outcome)
    design = {"Patient": subject} if repeated else {"age": 50 + 6 * age} if aged else {}
    return mr.as_dataset(frame.assign(**design), "outcome", covariates="age" if aged else None)


NUMERIC = {
    "a number": measured,
    "a skewed number, with outliers": partial(measured, skewed=True),
    "a number, measured in triplicate": partial(measured, repeated=True),
    "a number that follows age": partial(measured, aged=True),
}
