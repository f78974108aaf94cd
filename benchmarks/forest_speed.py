"""The forests against ranger."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import peers
from markdown import compared, duration, row
from studies import CASES, ONE_CORE, arrays, chosen_cases, cpu_seconds, real, seconds, simulated

import metabo_r as mr
from metabo_r.prepare.study import open_study

PERMUTATIONS, TREES = 2000, 1000


def forest() -> None:
    """The default call whole, against some ranger forests scaled to 2,001."""
    abr1 = partial(real, "tables/abr1_neg.csv", target="day", classes=["H", "1"])
    titles = ("with a signal", "times", "labels shuffled", "times")
    row("default forest test", "ranger", *titles, header=True)
    for name, data in chosen_cases({"abr1, H against 1 (40 by 2,000, zeros)": abr1} | CASES):
        timed = 20 if (n := len(data.x)) <= 64 else 4 if n < 200 else 1
        theirs = (1 + PERMUTATIONS) * peers.ranger_seconds(*arrays(data), timed, TREES, True)
        cells = []
        for own in (data, shuffled(data)):
            ours = cpu_seconds(partial(mr.forest_significance, own, **ONE_CORE))
            cells += [duration(ours), f"{theirs / ours:.0f}"]
        row(name, duration(theirs), *cells)


def shuffled(data: mr.Dataset) -> mr.Dataset:
    study = open_study(data)
    [codes] = study.design.permutations(1, np.random.default_rng(0))
    labels = pd.Series(np.array(data.classes)[codes], study.samples)
    return replace(data, y=labels[data.x.index])


def pairs() -> None:
    data = simulated(25 * 18, 2000, 25, signals=96, effect=2)
    x, y = arrays(data)
    theirs = 300 * peers.ranger_seconds(x[y < 2], y[y < 2], 30, TREES, False)
    row("25 classes of 18 by 2,000", "metabo_r", "ranger (10% timed)", "times", header=True)
    alone = seconds(partial(mr.margin_map, data, permutations=0, **ONE_CORE))
    row("300 forests", *compared(alone, theirs))
    tested = seconds(partial(mr.margin_map, data, **ONE_CORE))
    row("with p-values (300 more forests, ours only)", *compared(tested, theirs))
