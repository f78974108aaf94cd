"""The ``metabo-r`` command. It imports the analyses only once it has work, so help is instant."""

import inspect
import io
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import typer

import metabo_r
from metabo_r.core.errors import InputError
from metabo_r.core.options import REQUIRED, SHARED, Option, options_of

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

_ONE_VALUE = {
    "PathLike": (str, "PATH"),
    "float": (float, "NUMBER"),
    "int": (int, "N"),
    "str": (str, "TEXT"),
}
_WITH_COMMAS = ("workflows", "models", "classes")


def _option(text: str, metavar: str, *names: str) -> Any:
    return typer.Option(*names, help=text, metavar=metavar, show_default=False)


def _flags(option: Option) -> dict[str, Any]:
    """The annotations, by parameter, that give an option its flags. A function gets none."""
    name, types, text = option.name, option.types - {"None"}, option.plain_text
    flag = name.replace("_", "-")
    if option.default is not None:
        text += f" [default: {option.default}]"
    if "bool" in types and not (types & {"str", "Any"} and option.choices in ((), (False,))):
        return {name: Annotated[bool | None, _option(text, "", f"--{flag}/--no-{flag}")]}
    kind: Any
    if "list" in types or name in _WITH_COMMAS or types == {"Any"}:
        kind, metavar = list[str], "TEXT"
        text += " Repeat it for several." if "list" in types or name in _WITH_COMMAS else ""
    elif types == {"int", "str"} and option.choices:
        kind, metavar = str, "|".join(["N", *option.choices])
    elif known := [found for own, found in _ONE_VALUE.items() if own in types]:
        kind, metavar = known[0]
    else:
        return {}
    flags = {name: Annotated[kind | None, _option(text, metavar, f"--{flag}")]}
    if "bool" in types and name != "target":
        flags[f"no_{name}"] = Annotated[bool | None, _option(f"Use no {name}.", "", f"--no-{flag}")]
    return flags


def _taking(*public_names: str, but: tuple[str, ...] = ()) -> Callable[[Any], Any]:
    """Gives a command the options of these functions, as its ``**given``."""

    def extend(command: Any) -> Any:
        *own, _ = inspect.signature(command).parameters.values()
        hints = {
            name: hint
            for public_name in public_names
            for option in options_of(public_name).values()
            if option.default is not REQUIRED and option.name not in (*but, "preparation")
            for name, hint in _flags(option).items()
        }
        keyword = inspect.Parameter.KEYWORD_ONLY
        added = [
            inspect.Parameter(n, keyword, default=None, annotation=h) for n, h in hints.items()
        ]
        command.__signature__ = inspect.Signature([*own, *added])
        return command

    return extend


def _arguments(given: dict[str, Any], public_name: str) -> dict[str, Any]:
    """Those of the options given that this function takes."""
    arguments: dict[str, Any] = {}
    for name, option in options_of(public_name).items():
        value = False if given.get(f"no_{name}") else given.get(name)
        if isinstance(value, list):
            # A label may hold a comma, but one class alone is no choice.
            if name in _WITH_COMMAS and (name != "classes" or len(value) == 1):
                value = [part.strip() for text in value for part in text.split(",")]
            elif len(value) == 1 and option.types & {"str", "Any"}:
                value = value[0]
        elif option.choices and "int" in option.types and str(value).isdecimal():
            value = int(str(value))
        if value not in (None, []):
            arguments[name] = value
    if "preparation" in options_of(public_name) and (settings := _arguments(given, "Preparation")):
        arguments["preparation"] = settings
    return arguments


def _show_version(asked: bool) -> None:
    if asked:
        print(f"metabo-r {metabo_r.__version__}")
        raise typer.Exit


@app.callback()
def _about(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Biomarker discovery for metabolomics."""


_STUDY = "A table, workbook, export, or ISA-Tab folder."
Study = Annotated[Path, typer.Argument(metavar="FILE", help=_STUDY)]
Folder = Annotated[Path, _option("The folder for the report, tables and figures.", "DIR")]


@app.command()
@_taking("read_dataset", "Preparation", "analyze")
def analyze(
    *,
    file: Annotated[Path | None, typer.Argument(metavar="[FILE]", help=_STUDY)] = None,
    out: Folder,
    settings: Annotated[
        Path | None, _option("Repeat a run from its settings.json. Options override it.", "FILE")
    ] = None,
    **given: Any,
) -> None:
    """Analyse a study, print the findings and write the report."""
    _run("analyze", file, out, given, settings)


@app.command()
@_taking("read_dataset", "Preparation", "compare_features")
def compare(*, file: Study, out: Folder, **given: Any) -> None:
    """Write the table of features: fold changes and tests, also for a formula."""
    _run("compare_features", file, out, given)


@app.command()
@_taking("read_dataset", "Preparation", "fit_pls")
def pls(*, file: Study, out: Folder, **given: Any) -> None:
    """Fit PLS, PLS-DA or their orthogonal forms, and write the score plot and VIP."""
    _run("fit_pls", file, out, given)


def _run(
    function: str, file: Path | None, out: Path, given: dict[str, Any], settings: Path | None = None
) -> None:
    from metabo_r.report.folder import check_folder
    from metabo_r.report.settings import Settings

    options = _arguments(given, function)
    running = {name: options.pop(name) for name in ("jobs", "progress") if name in options}
    plan = Settings.read(settings) if settings else Settings(function)
    plan = plan.overridden(file, _arguments(given, "read_dataset"), options)
    check_folder(out)
    data = plan.data(file)
    check_folder(out, data)
    print(data, end="\n\n", flush=True)
    _finish(plan.run(data, **running), out, data, plan.reading)


@app.command()
def demo(
    out: Annotated[Path, typer.Option(help="The folder to write to.", metavar="DIR")] = Path(
        "metabo_r_demo"
    ),
    jobs: Annotated[int | None, _option(SHARED["jobs"], "N")] = None,
    progress: Annotated[bool, typer.Option(help=SHARED["progress"])] = True,
) -> None:
    """Analyse a built-in simulated study, with fewer trials and shuffles than the default."""
    from metabo_r.report.folder import check_folder

    check_folder(out)
    data = metabo_r.simulate_dataset(subjects=50, features=150, signals=6, effect=1.2, seed=1)
    planted = data.features[data.features["signal"]].groupby("metabolite")["feature"]
    print(data, "The simulation shifted these metabolites, each with its ions:", sep="\n")
    print(*(f"  {', '.join(ions)}" for _, ions in planted), "", sep="\n", flush=True)
    result = metabo_r.analyze(
        data, trials=8, permutations=499, repeats=200, seed=1, jobs=jobs, progress=progress
    )
    _finish(result, out, data, {})


@app.command("app")
@_taking("run_app")
def web_app(**given: Any) -> None:
    """Open the web app, on this computer alone, until Ctrl-C."""
    metabo_r.run_app(**_arguments(given, "run_app"))


Sources = Annotated[
    list[str] | None,
    typer.Argument(metavar="[SOURCE]...", help="Accessions such as MTBLS1, files or folders."),
]
SourceList = Annotated[
    Path | None, typer.Option("--list", metavar="FILE", help="More sources, one on each line.")
]


@app.command()
def studies(
    repository: Annotated[str, typer.Argument(help="metabolights or workbench.")] = "metabolights",
) -> None:
    """Print the accessions of a repository's public studies."""
    print(*metabo_r.list_studies(repository), sep="\n")


@app.command()
@_taking("download_study")
def download(
    accession: Annotated[str, typer.Argument(help="Such as MTBLS1 or ST000017.")], **given: Any
) -> None:
    """Fetch a public study's metadata and matrices into the cache, and print its folder."""
    print(metabo_r.download_study(accession, **_arguments(given, "download_study")))


@app.command()
@_taking("binary_tasks")
def tasks(sources: Sources = None, listed: SourceList = None, **given: Any) -> None:
    """Print the two-class tasks of some studies, and why other variables give none."""
    found = metabo_r.binary_tasks(_sources(sources, listed), **_arguments(given, "binary_tasks"))
    for task in found.tasks.itertuples():
        print(f"{task.task} ({task.n_case} and {task.n_control} samples)")
    for *place, reason in found.skipped.itertuples(index=False):
        print(f"Left out {' / '.join(filter(None, place))}: {reason}")


@app.command()
@_taking("benchmark_collection", "Preparation", but=("client", "embed"))
def collection(
    *,
    sources: Sources = None,
    out: Annotated[Path, _option("The folder for finished tasks and the report.", "DIR")],
    listed: SourceList = None,
    scheduler: Annotated[
        str | None, _option("A Dask scheduler to run on. [default: this machine]", "ADDRESS")
    ] = None,
    **given: Any,
) -> None:
    """Benchmark every task of many studies. Run it again to resume."""
    from metabo_r.report.folder import check_folder

    check_folder(out)
    options = _arguments(given, "benchmark_collection")
    result = metabo_r.benchmark_collection(
        _sources(sources, listed), out, client=scheduler, **options
    )
    _finish(result, out, None, {})
    if result.tasks.empty:
        raise typer.Exit(1)


def _sources(given: list[str] | None, listed: Path | None) -> list[str]:
    from metabo_r.io.files import read_text

    lines = []
    if listed is not None:
        if not listed.is_file():
            raise InputError(f"There is no file {str(listed)!r}. Check the path of --list.")
        lines = [line.strip() for line in read_text(listed).splitlines()]
    sources = [*(given or ()), *(line for line in lines if line and not line.startswith("#"))]
    if not sources:
        raise InputError("Give an accession or a path, or a file of them with --list.")
    return sources


def _finish(result: Any, out: Path, data: Any, reading: dict[str, Any]) -> None:
    from metabo_r.core.rescue import rescuing
    from metabo_r.report.folder import write_folder

    with rescuing(result):
        with suppress(OSError):  # a closed pipe or a full log must not cost the files
            print(result, flush=True)
        report = write_folder(result, out, data, reading)
    print(f"\nOpen {report}. The tables and figures are beside it.")


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a console may lack the letters of a name
    try:
        app(prog_name="metabo-r")
    except InputError as error:
        print(error, file=sys.stderr)
        sys.exit(2)
