"""The forests against ranger."""

from functools import partial

import peers
from markdown import compared, row
from studies import CASES, ONE_CORE, arrays, real, seconds, simulated

import metabo_r as mr

PERMUTATIONS, TREES = 2000, 1000


def forest() -> None:
    abr1 = partial(real, "tables/abr1_neg.csv", target="day", classes=["H", "1"])
    row("2,000 permutations", "metabo_r", "ranger", "times", "shuffles timed", header=True)
    for name, make in ({"abr1, H against 1 (40 by 2,000, zeros)": abr1} | CASES).items():
        data = make()
        (n, p), ours = data.x.shape, partial(mr.forest_significance, data, **ONE_CORE)
        if n <= 64:
            timed, our_time = (PERMUTATIONS, 20), seconds(ours)
        else:
            timed = (128, 4) if n < 200 else (8 if p < 1000 and n < 2000 else 4, 1)
            one, more = (seconds(partial(ours, permutations=k)) for k in (1, 1 + timed[0]))
            our_time = one + (more - one) * (PERMUTATIONS - 1) / timed[0]
        per_forest = peers.ranger_seconds(*arrays(data), timed[1], TREES, True)
        row(name, *compared(our_time, (1 + PERMUTATIONS) * per_forest), "{:,}; {}".format(*timed))


def pairs() -> None:
    data = simulated(25 * 18, 2000, 25, signals=96, effect=2)
    x, y = arrays(data)
    theirs = 300 * peers.ranger_seconds(x[y < 2], y[y < 2], 30, TREES, False)
    row("25 classes of 18 by 2,000", "metabo_r", "ranger (10% timed)", "times", header=True)
    alone = seconds(partial(mr.margin_map, data, permutations=0, **ONE_CORE))
    row("300 forests", *compared(alone, theirs))
    tested = seconds(partial(mr.margin_map, data, **ONE_CORE))
    row("with p-values (300 more forests, ours only)", *compared(tested, theirs))
