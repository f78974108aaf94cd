"""The settings file, from which the command line repeats a run."""

import json
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import metabo_r
from metabo_r.core.errors import InputError, check_choice, listing
from metabo_r.core.options import options_of
from metabo_r.core.results import Result
from metabo_r.data.dataset import Dataset
from metabo_r.report.parts import all_sections, function_of
from metabo_r.version import __version__

_KEYS = ("version", "function", "saved", "classes", "design", "reading", "options")
_DESIGN = ("subject", "batch", "order", "covariates")


def options_to_repeat(result: Result) -> dict[str, Any]:
    function, options = function_of(result), result.settings | {"seed": result.seed}
    if function:
        known = _options_of(function)
        options = {name: value for name, value in options.items() if name in known}
    if options.get("holdout") is not None:
        del options["splits"]  # it records the one split made, and is no setting then
    return options


def settings_text(
    result: Result, data: Dataset | None, reading: Mapping[str, Any], saved: str
) -> str:
    """``saved`` names the file beside this one that holds the data, if that is known."""
    content = {
        "version": result.version,
        "function": function_of(result),
        "saved": saved if data else None,
        "classes": result.classes,
        "design": [name for name in _DESIGN if getattr(data, name, None) is not None],
        "reading": dict(reading),
        "options": options_to_repeat(result),
    }
    return json.dumps(content, indent=2, ensure_ascii=False, default=lambda x: x.item()) + "\n"


@dataclass(frozen=True)
class Settings:
    """A run to be made: ``function(data, **options)``, on a file or on saved data."""

    function: str = "analyze"
    saved: Path | None = None
    classes: tuple[str, ...] = ()
    design: tuple[str, ...] = ()
    reading: dict[str, Any] = field(default_factory=dict)
    options: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def read(cls, path: Path) -> "Settings":
        name = f"The settings file {str(path)!r}"
        try:
            content = json.loads(path.read_bytes())
        except OSError as error:
            raise InputError(f"{name} cannot be read: {error.strerror}.") from error
        except ValueError as error:
            raise InputError(
                f"{name} is not JSON ({error}). Give the settings.json of an unpacked export."
            ) from error
        _check_keys(name, content, _KEYS)
        function = content.get("function", "analyze")
        if function is None:
            raise InputError(
                f"{name} is of a result that took more than one data set or an earlier result. "
                "Repeat it from Python or R, with the options that the file lists."
            )
        functions = [section.function for section in all_sections().values() if section.function]
        check_choice(f"{name}: function", function, functions)
        reading, options = content.get("reading", {}), content.get("options", {})
        _check_keys(f"{name}: reading", reading, _options_of("read_dataset"))
        _check_keys(f"{name}: options", options, _options_of(function))
        saved, classes, design = (
            content.get("saved"),
            content.get("classes", []),
            content.get("design", []),
        )
        if not (
            isinstance(saved, str | None) and isinstance(classes, list) and isinstance(design, list)
        ):
            raise InputError(
                f"{name} needs a file name for saved, and lists for classes and design."
            )
        if (version := content.get("version", __version__)) != __version__:
            print(f"These are settings of version {version}; results may differ.", file=sys.stderr)
        return cls(
            function,
            path.parent / saved if saved else None,
            tuple(classes),
            tuple(design),
            reading,
            options,
        )

    def overridden(
        self, file: Path | None, reading: dict[str, Any], options: dict[str, Any]
    ) -> "Settings":
        """With what the command line gave."""
        if file is None and (self.saved is None or not self.saved.exists()):
            raise InputError("Give the data FILE, as in: metabo-r analyze FILE --out DIR.")
        if file is None and reading:
            raise InputError(f"Give the data FILE again to read it with {listing(reading)}.")
        if isinstance(earlier := self.options.get("preparation"), dict):
            options = options | {"preparation": earlier | options.get("preparation", {})}
        _check_keys(self.function, options, _options_of(self.function))
        kept, choosing = self.reading, {"target", "classes", "positive"}
        if choosing & reading.keys():
            kept = {
                name: value for name, value in kept.items() if name not in choosing - {"target"}
            }
        return replace(self, reading=kept | reading, options=self.options | options)

    def run(self, data: Dataset, **running: Any) -> Result:
        """``running`` are the jobs and progress, for the functions that take them."""
        taken = {name: running[name] for name in running.keys() & options_of(self.function)}
        return getattr(metabo_r, self.function)(data, **self.options, **taken)

    def data(self, file: Path | None) -> Dataset:
        if file is None:
            saved = metabo_r.load_result(str(self.saved))
            if not isinstance(data := getattr(saved, "data", saved), Dataset):
                raise InputError(f"{str(self.saved)!r} holds no data. Give the data FILE.")
            return data
        reading = dict(self.reading)
        for name in reading.keys() & {"samples", "features"}:
            # The app knows a file by its name alone, and it usually lies beside the table.
            if not Path(table := str(reading[name])).exists() and (file.parent / table).exists():
                reading[name] = file.parent / table
        data = metabo_r.read_dataset(file, **reading)
        if lost := [
            name for name in _DESIGN if name in self.design and getattr(data, name) is None
        ]:
            raise InputError(
                f"The recorded run had {listing(lost)}, and the file was read without. Give "
                f"--{lost[0]}, or leave out FILE to use the data as it was analysed."
            )
        recorded_alone = self.classes and self.function != "analyze"
        if recorded_alone and not self.reading.keys() & {*_DESIGN, "subject_pattern"}:
            print(
                "These settings do not say how the data was read. If the run had subjects or "
                "batches, give --subject and --batch again.",
                file=sys.stderr,
            )
        # A run from Python or R records its classes, but not how they were read.
        unchosen = not {"classes", "positive"} & self.reading.keys()
        recorded = list(map(str, self.classes))
        if unchosen and recorded != list(data.classes) and set() < set(recorded) <= {*data.classes}:
            return metabo_r.as_dataset(data, classes=recorded)
        return data


def _options_of(function: str) -> list[str]:
    return [name for name in list(options_of(function))[1:] if name not in ("jobs", "progress")]


def _check_keys(name: str, content: Any, known: tuple[str, ...] | list[str]) -> None:
    if not isinstance(content, dict):
        raise InputError(f"{name} must hold named settings: {listing(known, 30)}.")
    if unknown := [key for key in content if key not in known]:
        raise InputError(f"{name} takes no {listing(unknown)}; it takes {listing(known, 30)}.")
