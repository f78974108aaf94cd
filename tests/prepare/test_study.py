from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from metabo_r import InputError, read_dataset, simulate_dataset
from metabo_r.prepare.study import open_study


def simulated(**options):
    return simulate_dataset(**{"features": 40, "seed": 1} | options)


def test_the_order_of_rows_does_not_matter():
    data = simulated(subjects=8, batches=2, replicates=2)
    order = np.random.default_rng(0).permutation(len(data.x))
    moved = {name: getattr(data, name).iloc[order] for name in ("x", "y", "subject", "batch")}
    first, second = open_study(data), open_study(replace(data, **moved))
    assert (first.samples == second.samples).all()
    for name in ("y", "subject", "batch"):
        assert (getattr(first.design, name) == getattr(second.design, name)).all()
    assert (np.array(data.classes)[first.design.y] == data.y[first.samples]).all()
    assert (np.array(first.batches)[first.design.batch] == data.batch[first.samples]).all()


def test_the_published_protocol_keeps_the_order_and_says_what_it_ignores():
    study = open_study(simulated(replicates=2), protocol="published")
    assert study.rows.tolist() == study.design.subject.tolist() == list(range(120))
    assert "ignores subject" in study.notes[0]


def test_preparation_never_sees_the_test_rows():
    study, train = open_study(simulated(), preparation={"normalize": "pqn"}), np.arange(40)
    spoiled = replace(study, x=np.vstack([study.x[:40], np.full((20, 40), np.nan)]))
    assert np.array_equal(*(s.take(train).prepare().scaled(study.x) for s in (study, spoiled)))


def test_undeclared_injections_are_kept_together():
    study = open_study(replace(simulated(subjects=10, replicates=3), subject=None))
    assert study.design.subjects_per_class.tolist() == [10, 10]
    assert "60 samples are near-duplicates" in study.notes[0]


def test_a_subject_without_its_partner_is_named():
    data = simulated(subjects=8, paired=True)
    study = open_study(data.take(np.arange(16) > 0))
    assert study.design.paired.sum() == 14
    assert data.subject.iloc[0] in study.notes[1]


@pytest.mark.parametrize(
    ("design", "options", "words"),
    [
        ({"subjects": [20, 4]}, {}, "'case' is too small: it has 4 samples"),
        ({"subjects": 3, "replicates": 4}, {}, "12 samples from 3 subjects"),
        ({"batches": 2, "confounding": 1}, {}, "cannot be separated"),
        ({"classes": 3}, {"two_classes_for": "screen_features"}, "classes=.*positive=.*analyze"),
        ({"missing": 0.8}, {}, "No feature passes"),
        ({}, {"preparation": {"max_qc_rsd": 0.3}}, "QC injections"),
        ({}, {"protocol": "paper"}, "protocol must be"),
    ],
)
def test_what_cannot_be_analysed_is_refused_with_its_reason(design, options, words):
    with pytest.raises(InputError, match=words):
        open_study(simulated(**design), **options)


def test_only_a_labelled_data_set_will_do():
    with pytest.raises(InputError, match="must be a Dataset"):
        open_study(simulated().x)
    with pytest.raises(InputError, match="target="):
        open_study(replace(simulated(), y=None))


def test_repeats_named_in_the_ids_are_kept_together_without_being_declared(real_data):
    folder = real_data / "tables/MTBLS79"
    data = read_dataset(folder / "peaks.txt", samples=folder / "samples.txt", target="class")
    study = open_study(data)
    animals = pd.Series(study.samples).str[-3:]
    assert (pd.factorize(animals)[0] == study.design.subject).all()
    assert "similar id" in study.notes[0]
