"""Any layout, with anything added to it, gives the true matrix or a question."""

import numpy as np
import pandas as pd
import pytest

from metabo_r import as_dataset, read_dataset
from metabo_r.io.question import Question

LAYOUTS = ("rows", "columns", "stepped", "long", "two headers", "frame")
COMPOUNDS = "alanine serine proline lactate citrate taurine betaine choline urea malate".split()  # noqa: SIM905


def pick(rng, options):
    return {name: option for name, option in options.items() if rng.random() < 0.35}


def study(rng):
    """The true matrix, and the injections of its file: values, and metadata on either side."""
    count, width = 2 * rng.integers(5, 12), rng.choice([10, 40])
    labels = np.repeat(["control", "case"], count // 2)
    style = rng.choice(["S{k}", "{label}_{k}", "20{k}_run"])
    ids = [style.format(k=k + 11, label=label) for k, label in enumerate(labels)]
    names = COMPOUNDS if width == 10 else [f"M{100 + 7 * k}T{k}" for k in range(width)]
    level = rng.normal(11, 1.2, width)
    truth = pd.DataFrame(np.exp(level + rng.normal(0, 0.4, (count, width))).round(2), ids, names)
    values, groups = truth, list(labels)
    if rng.random() < 0.5:
        pooled = np.exp(level + rng.normal(0, 0.05, (3, width))).round(2)
        name = rng.choice(["QC", "Pool", "pooled QC", "PBQC"])
        values = pd.concat([truth, pd.DataFrame(pooled, [f"{name}_{k}" for k in "123"], names)])
        groups += [rng.choice([name, ""])] * 3
    total = len(values)
    clinical = {
        "Age": rng.integers(20, 80, total),
        "Systolic BP (mmHg)": rng.normal(130, 15, total).round(1),
        "CRP": rng.lognormal(1, 1, total).round(2),
        "Children": rng.integers(0, 4, total),
        "Grip strength": rng.normal(35, 6, total).round(1),
        "Centre": rng.choice(["Oslo", "Lyon"], total),
    }
    before = pick(rng, clinical)
    after = {k: v for k, v in pick(rng, clinical).items() if k not in before}
    sides = [pd.DataFrame(side, values.index) for side in ({"Group": groups} | before, after)]
    return truth, pd.concat([sides[0], values, sides[1]], axis=1)


def with_summaries(rng, truth, injections):
    parts, half = [injections], len(truth) // 2
    for group, rows in (("control", truth[:half]), ("case", truth[half:])):
        statistics = {"mean": rows.mean(), "SD": rows.std(), "x": rows.mean(), "s": rows.std()}
        for name, values in pick(rng, statistics).items():
            row = values.round(2).to_frame(f"{group} {name}").T
            parts.insert(rng.choice([0, len(parts)]), row.assign(Group=rng.choice([group, ""])))
    return pd.concat(parts)[injections.columns]


def annotations(rng, names):
    count = len(names)
    options = {
        "m/z": rng.uniform(80, 900, count).round(4),
        "RT": rng.uniform(1, 15, count).round(2),
        "Formula": ["C3H7NO2"] * count,
        "Purity": rng.uniform(0.5, 1, count).round(3),
        "Spectra": rng.integers(1, 40, count),
        "Drift": rng.uniform(100, 300, count).round(1),
    }
    return pd.DataFrame(pick(rng, options), names)


def written(rng, layout, truth, injections):
    names = list(truth.columns)
    metadata, known = injections.drop(columns=names), annotations(rng, names)
    if layout == "long":
        long = injections.reset_index(names="Sample").melt(
            ["Sample", *metadata], names, "Compound", "Area"
        )
        long = long.join(known, on="Compound").assign(Noise=rng.random(len(long)))
        return long.sample(frac=1, random_state=rng).to_csv(index=False)
    if layout == "two headers":
        blocks = {
            (name, kind): injections[name] if kind == "Area" else rng.random(len(injections))
            for name in names
            for kind in rng.permutation(["RT", "Area", "Height"])
        }
        table = pd.DataFrame(
            {("", "Sample"): injections.index} | {("", k): metadata[k] for k in metadata} | blocks
        )
        return table.to_csv(index=False)
    table = with_summaries(rng, truth, injections)
    if layout == "rows":
        return table.to_csv(index_label="Sample")
    if layout == "columns":
        sides = [known, table.T][:: rng.choice([1, -1])]
        return pd.concat(sides, axis=1).loc[table.columns].to_csv(index_label="Compound")
    above = "".join(
        "," * (1 + known.shape[1]) + line + "\n"
        for line in table[metadata.columns].T.to_csv(header=False).splitlines()
    )
    body = pd.concat([known.assign(KEGG="C00041"), table[names].T], axis=1)
    return above + body.to_csv(index_label="Compound")


def outcome(seed, layout, folder):
    """``right`` or ``asked``. Any other matrix fails, as does a question with no right answer."""
    rng = np.random.default_rng(seed)
    truth, injections = study(rng)
    source = folder / "table.csv"
    if layout == "frame":
        source = with_summaries(rng, truth, injections)
    else:
        source.write_text(written(rng, layout, truth, injections), encoding="utf-8")

    def is_true(**options):
        if layout == "frame":
            data = as_dataset(source, "Group", **options)
        else:
            data = read_dataset(source, target="Group", **options)
        for role, names in (("sample", data.x.index), ("QC", data.controls.index)):
            assert sorted(data.reading["name"][data.reading["role"] == role]) == sorted(names)
        same = data.x.shape == truth.shape and data.x.reindex_like(truth).equals(truth)
        return same and len(data.controls) == len(injections) - len(truth)

    try:
        assert is_true(), f"seed {seed}"
    except Question as question:
        answer = {question.argument: question.choices[0]}
    else:
        return "right"
    assert is_true(**answer), f"seed {seed}"
    return "asked"


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_true_matrix_or_a_question(layout, tmp_path):
    outcomes = [outcome(seed, layout, tmp_path) for seed in range(15)]
    assert outcomes.count("right") >= 7
