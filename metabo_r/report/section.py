"""The one description of a workflow, which the report, the export, the app and R all read."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from metabo_r.core.results import Result
from metabo_r.report.drawing.figure import Figure

DESIGN_TABLES = {"batches": "With each batch left out", "covariates": "Beyond the covariates"}


@dataclass(frozen=True, kw_only=True)
class Section:
    """A file in ``sections`` lists its own as ``SECTIONS``, and is found from there.

    Attributes
    ----------
    name
        What the names of its figures and files start with.
    function
        The public function that repeats the result from one data set, if any can.
    tables
        The title of each field to show, in order.
    title
        The title of a report of this result alone, if not the classes that it compares.
    main
        The table that R's ``tidy()`` gives, if not the first.
    paper
        The tables that go into the export's workbook.
    figures
        What draws each, the main one first. It returns None where there is nothing to show.
    descriptive
        Whether it describes the data, and so holds even where the design allows no answer.
    alone
        The figures that an analysis leaves out where another of its parts has one of that name.
    """

    result: type[Result]
    name: str
    heading: str
    function: str | None = None
    tables: Mapping[str, str] = field(default_factory=dict)
    title: str = ""
    main: str = ""
    paper: tuple[str, ...] = ()
    figures: Mapping[str, Callable[[Any], Figure | None]] = field(default_factory=dict)
    descriptive: bool = False
    alone: tuple[str, ...] = ()
