"""The check of a study's design."""

from dataclasses import replace

from metabo_r.report.drawing import figure as f
from metabo_r.report.drawing.figure import Axis, Figure, layer
from metabo_r.report.drawing.patterns import bar_figure, class_balance
from metabo_r.report.section import Section
from metabo_r.stats.design_check import DesignCheck


def _batches(result: DesignCheck) -> Figure | None:
    counts = result.batches
    if counts.empty or not result.classes:
        return None
    y, ends = f.rows(counts["batch"], "Batch"), counts.groupby("batch")["samples"].cumsum()
    place, starts = y.at(counts["batch"]), ends - counts["samples"]
    across = {"x": starts, "x2": ends, "key": counts["class"]}
    return Figure(
        "Classes by batch",
        "",
        "A batch that holds one class alone cannot tell that class from its own effect.",
        [layer("rect", y=place - 0.4, y2=place + 0.4, tips=counts, **across)],
        Axis("Samples", (0, ends.max() * 1.03), format=",.0f"),
        y,
        f.looks(result.classes),
        "Class",
        width=360,
        height=60,
    )


def _missingness(result: DesignCheck) -> Figure | None:
    table = result.missingness
    if not (result.classes and table["missing"].any()):
        return None
    titles = ("Missing values by class", "", "A class that misses more can be told apart by that.")
    x = Axis("Share of values", format=".0%")
    figure = bar_figure(titles, table["class"], table["missing"], x, key=table["class"], tips=table)
    return replace(figure, keys=f.looks(result.classes), legend=None)


SECTIONS = (
    Section(
        result=DesignCheck,
        name="design",
        heading="Study design",
        function="check_design",
        descriptive=True,
        tables={
            "balance": "Classes",
            "confounding": "What else goes with class",
            "batches": "Batches",
            "missingness": "Missing values",
            "duplicates": "Near-duplicate samples",
        },
        paper=("balance", "confounding"),
        figures={
            "balance": lambda result: class_balance(result.balance, result.classes),
            "batches": _batches,
            "missingness": _missingness,
        },
    ),
)
