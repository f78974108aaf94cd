import threading
import time

import pytest

from metabo_r import InputError
from metabo_r.core.runtime import Run, checkpoint


def test_a_seed_fixes_every_stream_for_any_jobs():
    def draws(run):
        return run.map(lambda index: run.rng("work", index).random(), range(20), "Drawing")

    drawn = Run(None, 1, False)
    assert draws(drawn) == draws(Run(float(drawn.seed), 4.0, False))
    assert len({*draws(Run(1, 1, False)), *draws(Run(2, 1, False))}) == 40
    assert drawn.rng("folds").random() != drawn.rng("trees").random()


def test_outcomes_keep_their_order_and_nested_work_stays_on_its_thread():
    run = Run(1, 3, False)

    def task(index):
        time.sleep(0.01 * (3 - index))
        inner = run.map(lambda _: threading.get_ident(), range(2), "Inner")
        return index, set(inner) == {threading.get_ident()}

    assert run.map(task, range(3), "Outer") == [(0, True), (1, True), (2, True)]


def test_progress_is_reported_to_the_end():
    seen = []
    Run(1, 2, lambda *state: seen.append(state)).map(abs, range(5), "Counting")
    assert seen[-1] == ("Counting", 5, 5)
    assert seen == sorted(seen)


def test_an_interrupt_stops_the_workers():
    def interrupt(*_):
        raise KeyboardInterrupt

    def slow(_):
        for _ in range(1000):
            checkpoint()
            time.sleep(0.01)

    threads, start = set(threading.enumerate()), time.monotonic()
    with pytest.raises(KeyboardInterrupt):
        Run(1, 2, interrupt).map(slow, range(4), "Waiting")
    assert time.monotonic() - start < 2
    assert set(threading.enumerate()) <= threads


def test_a_failing_task_raises_its_own_error():
    with pytest.raises(ZeroDivisionError):
        Run(1, 2, False).map(lambda value: 1 / value, [1, 0, 2], "Dividing")


@pytest.mark.parametrize(
    ("name", "value"),
    [("seed", -1), ("seed", 1.5), ("seed", True), ("jobs", 0), ("progress", "yes")],
)
def test_bad_options_are_named(name, value):
    with pytest.raises(InputError, match=name):
        Run(**{"seed": 1, "jobs": 1, "progress": False} | {name: value})
