"""Precision and recall of `group_ions` on simulated fingerprints with known ions.

The fingerprints are built from atomic masses and molecular formulas, not from the rule table. They
hold ions that no rule knows, related metabolites that correlate and differ by water, oxygen or two
hydrogens, and peaks that collide in one nominal bin.
"""

import resource
import time
from dataclasses import replace

import numpy as np
import pandas as pd

import metabo_r

C, H, N, O, S = 12.0, 1.00782503, 14.0030740, 15.9949146, 31.9720707  # noqa: E741
NA, K, CL, ELECTRON = 22.9897693, 38.9637067, 34.9688527, 0.00054858
# Molecules, charge, atoms gained, chance of being seen, and height beside the main ion.
IONS = {
    "positive": [
        (1, 1, H, 0.9, 1.0),
        (1, 1, NA, 0.55, 0.5),
        (1, 1, K, 0.45, 0.4),
        (1, 1, N + 4 * H, 0.1, 0.2),
        (1, 1, -H - O, 0.25, 0.2),
        (1, 1, -C - H - 2 * O, 0.12, 0.15),
        (2, 1, H, 0.12, 0.1),
        (2, 1, NA, 0.1, 0.1),
        (1, 2, 2 * H, 0.06, 0.2),
        (1, 2, NA + K, 0.05, 0.1),
        (1, 1, C + 5 * H + O, 0.04, 0.1),  # methanol: in no rule
    ],
    "negative": [
        (1, -1, -H, 0.95, 1.0),
        (1, -1, CL, 0.4, 0.3),
        (1, -1, C + H + 2 * O, 0.3, 0.3),
        (1, -1, 2 * C + 3 * H + 2 * O, 0.12, 0.2),
        (1, -1, NA - 2 * H, 0.25, 0.2),
        (1, -1, K - 2 * H, 0.2, 0.15),
        (1, -1, -3 * H - O, 0.25, 0.2),
        (2, -1, -H, 0.2, 0.1),
        (1, -2, -2 * H, 0.06, 0.2),
        (1, -1, N + 3 * O, 0.04, 0.1),  # nitrate: in no rule
    ],
}
RELATIVES = np.array([(1, 2, 0, 0), (0, 2, 0, 0), (0, 0, 0, 1), (0, 2, 0, 1), (6, 10, 0, 5)])
DETECTION_LIMIT = 1500.0


def formulas(count, rng):
    """Atoms of C, H, N and O, and a pathway per metabolite. Some differ by one reaction."""
    pathway = np.sort(rng.integers(count // 3 + 1, size=count))
    carbons = rng.integers(4, 40, count)
    shares = rng.uniform([1, 1.0, 0, 0.1], [1, 2.0, 0.15, 0.7], (count, 4))
    atoms = (carbons[:, None] * shares).round()
    for index in range(1, count):
        if pathway[index] == pathway[index - 1] and rng.random() < 0.3:
            atoms[index] = atoms[index - 1] + rng.choice(RELATIVES)
    return atoms, pathway


def peaks(atoms, polarity, levels, salt, rng):
    """The m/z, metabolite and heights of every ion and isotope that stands above the noise."""
    for metabolite, formula in enumerate(atoms):
        sulphur = rng.random() < 0.08
        mass, size = formula @ [C, H, N, O] + sulphur * S, rng.lognormal(11.5, 1.0)
        for molecules, charge, gained, chance, height in IONS[polarity]:
            if rng.random() > chance:
                continue
            level = molecules**0.5 * levels[:, metabolite] + rng.normal(0, 0.1, len(salt))
            level += salt * (gained in (NA, K, CL, NA + K))
            heights = size * height * rng.lognormal(0, 0.5) * np.exp(level)
            carbon = 0.0108 * formula[0] * molecules
            pattern = [(0, 1), (1.0033548, carbon), (2.0067097, carbon**2 / 2)]
            pattern += [(1.9957959, 0.045)] * sulphur + [(1.9970499, 0.32)] * (gained == CL)
            for heavier, share in pattern:
                mz = (molecules * mass + gained + heavier - charge * ELECTRON) / abs(charge)
                if np.median(heights) * share > 2 * DETECTION_LIMIT:
                    yield mz, metabolite, heights * share


def fingerprint(*, nominal, polarity, metabolites=60, per_class=18, eluting=False, seed=0):
    """A data set whose ``features`` has the true ``metabolite``: that of a bin's tallest peak."""
    rng = np.random.default_rng(seed)
    frame = metabo_r.simulate_dataset(subjects=per_class, features=1, signals=0, seed=seed)
    case, samples = (frame.y == frame.positive).to_numpy(), 2 * per_class
    atoms, pathway = formulas(metabolites, rng)
    shared = rng.uniform(0.2, 0.7, pathway.max() + 1)[pathway]  # correlation within a pathway
    levels = np.sqrt(shared) * rng.normal(size=(samples, pathway.max() + 1))[:, pathway]
    levels += np.sqrt(1 - shared) * rng.normal(size=levels.shape)
    levels += np.outer(case, rng.normal(0, 2.5, metabolites) * (rng.random(metabolites) < 0.3))
    levels *= rng.uniform(0.3, 0.7, metabolites)
    found = list(peaks(atoms, polarity, levels, rng.normal(0, 0.15, samples), rng))
    for stray in range(len(found) // 2):  # background peaks, each on its own
        heights = rng.lognormal(8.5, 0.5) * rng.lognormal(0, 0.4, samples)
        found.append((rng.uniform(60, 1000), metabolites + stray, heights))
    mz, metabolite, heights = map(np.array, zip(*found, strict=True))
    heights *= rng.lognormal(0, 0.4, samples) * rng.lognormal(0, 0.06, heights.shape)
    heights += rng.normal(0, DETECTION_LIMIT / 4, heights.shape)
    mz *= 1 + rng.normal(0, 2e-6, len(mz))
    names = pd.Series([f"{polarity[0].upper()}{m:.{0 if nominal else 4}f}" for m in mz])
    if eluting:
        rt = rng.uniform(0.5, 20, len(mz))[metabolite] + rng.normal(0, 0.01, len(mz))
        names = pd.Series([f"{polarity[:3]}_M{m:.4f}T{t:.2f}" for m, t in zip(mz, rt, strict=True)])
    x = pd.DataFrame(heights, columns=frame.x.index).groupby(names).sum().T
    tallest = pd.Series(np.median(heights, axis=1)).groupby(names).idxmax()
    features = pd.DataFrame({"feature": x.columns, "metabolite": metabolite[tallest]}, x.columns)
    x = x.where(x > DETECTION_LIMIT, 0.0)
    return replace(frame, x=x, features=features, controls=x.iloc[:0])


def pair_counts(data, ions):
    """Pairs of features: rightly grouped, grouped, and truly of one metabolite."""
    table = ions.assign(truth=data.features["metabolite"][ions["feature"]].to_numpy())
    sizes = (table.groupby(by).size() for by in (["group", "truth"], "group", "truth"))
    return np.array([(size * (size - 1) // 2).sum() for size in sizes])


def accuracy(seeds, top=None, **options):
    """Pairwise precision and recall, pooled over seeds and both polarities."""
    counts = np.zeros(3)
    for seed in seeds:
        for polarity in IONS:
            data = fingerprint(polarity=polarity, seed=seed, **options)
            result = metabo_r.group_ions(data, top=top, shuffles=0, jobs=1, progress=False)
            counts += pair_counts(data, result.ions)
    return counts[0] / counts[1], counts[0] / counts[2]


def ion_accuracy(seeds=range(100, 110)):
    print("\n| masses | metabolites | samples | signals | precision | recall |")
    print("| --- | --- | --- | --- | --- | --- |")
    for nominal in (False, True):
        for metabolites, per_class, top in (
            (60, 18, None),
            (60, 18, 40),
            (60, 8, None),
            (60, 50, None),
            (200, 18, None),
        ):
            options = {"nominal": nominal, "metabolites": metabolites, "per_class": per_class}
            precision, recall = accuracy(seeds, top, **options)
            print(
                f"| {'nominal' if nominal else 'accurate'} | {metabolites} | {2 * per_class} "
                f"| {f'top {top}' if top else 'all'} | {precision:.3f} | {recall:.3f} |"
            )


def ion_scale():
    print(
        "\n| retention times | features | samples | CPU time | peak memory | precision | recall |"
    )
    print("| --- | --- | --- | --- | --- | --- | --- |")
    for eluting in (True, False):
        data = fingerprint(
            nominal=False, polarity="positive", metabolites=5000, per_class=100, eluting=eluting
        )
        start = time.process_time()
        result = metabo_r.group_ions(data, seed=1, jobs=1, progress=False)
        seconds = time.process_time() - start
        megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024  # on Linux
        right, grouped, true = pair_counts(data, result.ions)
        print(
            f"| {'yes' if eluting else 'no'} | {data.x.shape[1]:,} | {len(data.x)} "
            f"| {seconds:.0f} s | {megabytes:.0f} MB | {right / grouped:.3f} | {right / true:.3f} |"
        )
