"""Prints the tables that the docs quote."""

import argparse
from collections.abc import Callable, Sequence

import numpy as np

from metabo_r.evaluate.scoring import Z_95, proportion_interval


def row(*cells: object, header: bool = False) -> None:
    print("\n" * header + f"| {' | '.join(map(str, cells))} |", flush=True)
    if header:
        print("|" + " --- |" * len(cells))


def share(events: Sequence[float] | np.ndarray) -> str:
    low, high = proportion_interval(np.mean(events), len(events))
    return f"{np.mean(events):.1%} ({low:.1%} to {high:.1%})"


def mean(values: Sequence[float] | np.ndarray) -> str:
    """With the half width of its 95% interval."""
    return f"{np.mean(values):.3f} ± {Z_95 * np.std(values, ddof=1) / np.sqrt(len(values)):.3f}"


def duration(seconds: float) -> str:
    return f"{seconds:,.0f} s" if seconds >= 100 else f"{seconds:.3g} s"


def compared(ours: float, theirs: float) -> tuple[str, str, str]:
    return duration(ours), duration(theirs), f"{theirs / ours:,.0f}"


def chosen_sections(description: str, *sections: Callable[[], None]) -> list[Callable[[], None]]:
    """The sections that the command line names; all of them if it names none."""
    known = {section.__name__: section for section in sections}
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("sections", nargs="*", help=f"some of {', '.join(known)}")
    names = parser.parse_args().sections or list(known)
    if unknown := set(names) - set(known):
        parser.error(f"there is no section {', '.join(unknown)}")
    return [known[name] for name in names]
