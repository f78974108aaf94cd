"""What the library makes of the uploaded files and the choices so far, and what else to offer."""

import re
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import permutations
from typing import Any

import metabo_r
from metabo_r.app.jobs import message_of
from metabo_r.app.uploads import Upload, with_given_names
from metabo_r.core.errors import InputError
from metabo_r.core.options import options_of
from metabo_r.data.dataset import Dataset
from metabo_r.io.question import Question
from metabo_r.io.reading import read_matrix
from metabo_r.prepare.study import open_study
from metabo_r.report.figures import render
from metabo_r.report.parts import figures_of

FILES = ("source", "samples", "features")
_LAYOUT = ("samples", "features", "assay", "orientation", "decimal", "measurements", "encoding")
_COLUMNS = ("target", "subject", "batch", "order", "covariates", "exclude")


@dataclass
class Preview:
    """``reading`` repeats it with `read_dataset`, and ``offers`` are the choices by option.

    ``asked`` are the options that can settle the ``problem``, each with its likely answers.
    """

    source: str
    reading: dict[str, Any] = field(default_factory=dict)
    offers: dict[str, tuple[str, ...]] = field(default_factory=dict)
    data: Dataset | None = None
    warnings: tuple[str, ...] = ()
    balance: bytes = b""
    problem: str = ""
    asked: dict[str, tuple[str, ...]] = field(default_factory=dict)

    def refused(self, error: Exception, *uploads: Upload) -> "Preview":
        """With this error as its problem, and with the choices that the error brings."""
        message, offers = with_given_names(message_of(error), *uploads), dict(self.offers)
        named = re.findall(r"(\w+)=", message) if isinstance(error, InputError) else []
        if isinstance(error, Question) and error.argument:
            named = [error.argument]
            offers[error.argument] = error.choices or offers.get(error.argument, ())
        elif "exclude" in named and not offers.get("exclude"):  # no column is known but those named
            offers["exclude"] = tuple(re.findall(r"(?:olumn|ow) '(.+?)'", message))
        asked = (name for name in named if name in options_of("read_dataset") and name not in FILES)
        return replace(self, problem=message, asked={name: offers.get(name, ()) for name in asked})


def preview(files: dict[str, Upload], choices: dict[str, Any], training: bool = True) -> Preview:
    """``files`` are the ``source`` and any side tables. Data for ``training`` is also checked."""
    files = _sorted_out(files)
    sides = {name: file for name, file in files.items() if name != "source"}
    source = files["source"].path
    options: dict[str, Any] = choices | {name: file.path for name, file in sides.items()}
    found = Preview(files["source"].name, choices | {n: file.name for n, file in sides.items()})
    try:
        found.offers["assay"] = _assays(source)
        layout = {name: options[name] for name in _LAYOUT if name in options}
        columns, samples = _columns_and_samples(source, options.get("exclude", ()), **layout)
        found.offers |= dict.fromkeys(_COLUMNS, columns) | {"exclude": columns + samples}
        everyone = {n: value for n, value in options.items() if n not in ("classes", "positive")}
        if everyone != options:
            found.offers |= dict.fromkeys(("classes", "positive"), _labels(source, **everyone))
        data = metabo_r.read_dataset(source, **options)
        found.offers = dict.fromkeys(("classes", "positive"), data.classes) | found.offers
        found.data = data = _with_given_names(data, *files.values())
        if training:
            design = metabo_r.check_design(data)
            found.warnings = design.warnings
            if balance := figures_of(design).get("design_balance"):
                found.balance = render(balance, ".svg")
            # What no later setting can mend, such as too small a class, is refused here.
            open_study(data, preparation={"max_missing": 1})
    except Exception as error:
        return found.refused(error, *files.values())
    return found


def _with_given_names(data: Dataset, *uploads: Upload) -> Dataset:
    def given(text: str) -> str:
        return with_given_names(text, *uploads)

    texts = data.reading[["source", "reason"]].map(given, na_action="ignore").astype("str")
    return replace(data, notes=tuple(map(given, data.notes)), reading=data.reading.assign(**texts))


def _sorted_out(files: dict[str, Upload]) -> dict[str, Upload]:
    """Two files that are no format of their own are a table and its metadata."""
    parts = files["source"].parts
    if (
        len(parts) == 2
        and "samples" not in files
        and (pair := _table_and_metadata(files["source"]))
    ):
        return files | dict(zip(FILES, pair, strict=False))
    return files


@lru_cache(8)
def _table_and_metadata(upload: Upload) -> tuple[Upload, ...] | None:
    with suppress(InputError):
        if len(metabo_r.list_assays(upload.path)) == 1:
            return None

    def values(pair: tuple[Upload, ...]) -> int:
        with suppress(InputError):
            return int(read_matrix(pair[0].path, samples=pair[1].path).x.size)
        return 0

    by_size = sorted(upload.parts, key=lambda part: -part.path.stat().st_size)
    return max(permutations(by_size), key=values)


# These three are cached, as each reads the whole file and a choice seldom changes them.
@lru_cache(8)
def _assays(source: Any) -> tuple[str, ...]:
    try:
        names = metabo_r.list_assays(source)
    except InputError:  # reading it with the user's hints succeeds, or gives the message
        return ()
    return tuple(names) if len(names) > 1 else ()


@lru_cache(8)
def _columns_and_samples(
    source: Any, exclude: tuple[str, ...], **layout: Any
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """In a plain table, any feature could be a label or a covariate."""
    try:
        matrix = read_matrix(source, named=list(exclude), **layout)
    except InputError:  # likewise
        return (), ()
    features = matrix.x.columns if matrix.hand_made else ()
    columns = dict.fromkeys([*matrix.groupings(), *matrix.samples.columns, *features])
    return tuple(columns), tuple(name for name in matrix.x.index if name not in columns)


@lru_cache(8)
def _labels(source: Any, **options: Any) -> tuple[str, ...]:
    return metabo_r.read_dataset(source, **options).classes
