"""The ``metabo-r`` command. It imports the analyses only once it has work, so help is instant."""

import io
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

import metabo_r
from metabo_r.core.errors import InputError

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

_READING = (
    *("target", "classes", "positive", "samples", "features", "assay", "subject"),
    *("subject_pattern", "batch", "order", "covariates", "exclude", "orientation", "decimal"),
)
_PREPARATION = (
    *("max_missing", "impute", "normalize", "log", "scale", "max_qc_rsd", "min_blank_ratio"),
)
_ANALYSIS = (
    *("protocol", "workflows", "models", "splits", "trials", "trees", "permutations", "repeats"),
    "seed",
)


def _option(text: str, metavar: str) -> Any:
    return typer.Option(help=text, metavar=metavar, show_default=False)


Jobs = Annotated[int | None, _option("Threads. [default: all cores]", "N")]
Protocol = Annotated[str | None, _option("nested (default) or published.", "NAME")]
Models = Annotated[
    list[str] | None, _option("Such as plsda,forest. [default: all twelve]", "NAMES")
]
Splits = Annotated[int | None, _option("Outer folds. [default: 8]", "N")]
Trials = Annotated[int | None, _option("Settings tried per model. [default: 50]", "N")]
Bars = Annotated[bool, typer.Option(help="Show progress bars.")]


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


@app.command()
def analyze(
    *,
    file: Annotated[
        Path | None,
        typer.Argument(metavar="[FILE]", help="A table, workbook, export, or ISA-Tab folder."),
    ] = None,
    out: Annotated[Path, _option("The folder for the report, tables and figures.", "DIR")],
    settings: Annotated[
        Path | None, _option("Repeat a run from its settings.json. Options override it.", "FILE")
    ] = None,
    target: Annotated[str | None, _option("The column of class labels.", "COLUMN")] = None,
    classes: Annotated[
        list[str] | None, _option("The classes to keep, control first. Repeat it.", "CLASS")
    ] = None,
    positive: Annotated[
        str | None, _option("The case class; of many, it is set against the rest.", "CLASS")
    ] = None,
    samples: Annotated[str | None, _option("A table of sample metadata.", "FILE")] = None,
    features: Annotated[str | None, _option("A table of feature annotations.", "FILE")] = None,
    assay: Annotated[
        list[str] | None, _option("The matrix to read. Repeat it to join several.", "NAME")
    ] = None,
    subject: Annotated[str | None, _option("The column of subjects.", "COLUMN")] = None,
    subject_pattern: Annotated[
        str | None, _option("Finds the subject in each sample id.", "REGEX")
    ] = None,
    batch: Annotated[str | None, _option("The column of batches.", "COLUMN")] = None,
    order: Annotated[str | None, _option("The column of injection order.", "COLUMN")] = None,
    covariates: Annotated[
        list[str] | None, _option("A covariate, such as age. Repeat it.", "COLUMN")
    ] = None,
    exclude: Annotated[
        list[str] | None, _option("A column or sample to leave out. Repeat it.", "NAME")
    ] = None,
    orientation: Annotated[
        str | None, _option("samples_in_rows or samples_in_columns.", "LAYOUT")
    ] = None,
    decimal: Annotated[str | None, _option("The decimal mark: . or ,", "MARK")] = None,
    protocol: Protocol = None,
    workflows: Annotated[
        list[str] | None,
        _option(
            "Some of benchmark, forest, ions, panel, minimal_panel, margin_map and "
            "shared_signals, joined by commas. [default: all that apply]",
            "NAMES",
        ),
    ] = None,
    models: Models = None,
    splits: Splits = None,
    trials: Trials = None,
    trees: Annotated[int | None, _option("Trees per forest. [default: 1000]", "N")] = None,
    permutations: Annotated[int | None, _option("Label shuffles. [default: 2000]", "N")] = None,
    repeats: Annotated[int | None, _option("Panel resamples. [default: 1000]", "N")] = None,
    max_missing: Annotated[
        float | None, _option("Drop features missing more in every class. [default: 0.2]", "SHARE")
    ] = None,
    impute: Annotated[str | None, _option("below (default), median or zero.", "HOW")] = None,
    normalize: Annotated[str | None, _option("none (default), sum or pqn.", "HOW")] = None,
    log: Annotated[
        bool | None, typer.Option("--log/--no-log", help="Take logs. [default: of raw intensities]")
    ] = None,
    scale: Annotated[str | None, _option("standard (default), pareto or none.", "HOW")] = None,
    max_qc_rsd: Annotated[
        float | None, _option("Drop features that vary more in QC injections.", "SHARE")
    ] = None,
    min_blank_ratio: Annotated[
        float | None, _option("Drop features under this multiple of the blanks.", "RATIO")
    ] = None,
    seed: Annotated[int | None, _option("Fixes the result. [default: drawn]", "N")] = None,
    jobs: Jobs = None,
    progress: Bars = True,
) -> None:
    """Analyse a study, print the findings and write the report."""
    given = {name: value for name, value in locals().items() if value not in (None, [])}
    for name in ("workflows", "models", "classes"):
        # A label may hold a comma, but one class alone is no choice.
        if name in given and (name != "classes" or len(given[name]) == 1):
            given[name] = [part.strip() for text in given[name] for part in text.split(",")]
    reading, preparation, options = (
        {name: given[name] for name in names if name in given}
        for names in (_READING, _PREPARATION, _ANALYSIS)
    )

    from metabo_r.report.folder import check_folder
    from metabo_r.report.settings import Settings

    plan = Settings.read(settings) if settings else Settings()
    plan = plan.overridden(file, reading, preparation, options)
    check_folder(out)
    _finish(plan.run(file, jobs, progress), out, plan.reading)


@app.command()
def demo(
    out: Annotated[Path, typer.Option(help="The folder to write to.", metavar="DIR")] = Path(
        "metabo_r_demo"
    ),
    jobs: Jobs = None,
    progress: Bars = True,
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
    _finish(result, out, {})


@app.command("app")
def web_app(
    port: Annotated[int | None, _option("[default: 8642, or a free one]", "N")] = None,
    folder: Annotated[Path | None, _option("Where jobs are kept.", "DIR")] = None,
    browser: Annotated[bool, typer.Option(help="Open it in the browser.")] = True,
    jobs: Jobs = None,
) -> None:
    """Open the web app, on this computer alone, until Ctrl-C."""
    metabo_r.run_app(port, folder=folder, browser=browser, jobs=jobs)


Sources = Annotated[
    list[str] | None,
    typer.Argument(metavar="[SOURCE]...", help="Accessions such as MTBLS1, files or folders."),
]
SourceList = Annotated[
    Path | None, typer.Option("--list", metavar="FILE", help="More sources, one on each line.")
]
Variables = Annotated[
    list[str] | None, _option("Use only this metadata column. Repeat it.", "COLUMN")
]
MinSamples = Annotated[int, typer.Option(help="The fewest samples in a class.", metavar="N")]


@app.command()
def studies(
    repository: Annotated[str, typer.Argument(help="metabolights or workbench.")] = "metabolights",
) -> None:
    """Print the accessions of a repository's public studies."""
    print(*metabo_r.list_studies(repository), sep="\n")


@app.command()
def download(
    accession: Annotated[str, typer.Argument(help="Such as MTBLS1 or ST000017.")],
    refresh: Annotated[bool, typer.Option(help="Replace the cached copy.")] = False,
    progress: Bars = True,
) -> None:
    """Fetch a public study's metadata and matrices into the cache, and print its folder."""
    print(metabo_r.download_study(accession, refresh=refresh, progress=progress))


@app.command()
def tasks(
    sources: Sources = None,
    listed: SourceList = None,
    variables: Variables = None,
    min_samples: MinSamples = 10,
    progress: Bars = True,
) -> None:
    """Print the two-class tasks of some studies, and why other variables give none."""
    found = metabo_r.binary_tasks(
        _sources(sources, listed), variables=variables, min_samples=min_samples, progress=progress
    )
    for task in found.tasks.itertuples():
        print(f"{task.task} ({task.n_case} and {task.n_control} samples)")
    for *place, reason in found.skipped.itertuples(index=False):
        print(f"Left out {' / '.join(filter(None, place))}: {reason}")


@app.command()
def collection(
    *,
    sources: Sources = None,
    out: Annotated[Path, _option("The folder for finished tasks and the report.", "DIR")],
    listed: SourceList = None,
    variables: Variables = None,
    min_samples: MinSamples = 10,
    protocol: Protocol = None,
    models: Models = None,
    splits: Splits = None,
    trials: Trials = None,
    permutations: Annotated[int | None, _option("Label shuffles. [default: 499]", "N")] = None,
    scheduler: Annotated[
        str | None, _option("A Dask scheduler to run on. [default: this machine]", "ADDRESS")
    ] = None,
    seed: Annotated[int | None, _option("[default: the last used in DIR, or drawn]", "N")] = None,
    jobs: Jobs = None,
    progress: Bars = True,
) -> None:
    """Benchmark every task of many studies. Run it again to resume."""
    options = {k: value for k, value in locals().items() if k in _ANALYSIS and value is not None}
    options["models"] = [name.strip() for text in models or () for name in text.split(",")] or None

    from metabo_r.report.folder import check_folder

    check_folder(out)
    result = metabo_r.benchmark_collection(
        _sources(sources, listed),
        out,
        variables=variables,
        min_samples=min_samples,
        client=scheduler,
        jobs=jobs,
        progress=progress,
        **options,
    )
    _finish(result, out, {})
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


def _finish(result: Any, out: Path, reading: dict[str, Any]) -> None:
    from metabo_r.report.folder import write_folder

    print(result, flush=True)
    print(f"\nOpen {write_folder(result, out, reading)}. The tables and figures are beside it.")


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a console may lack the letters of a name
    try:
        app(prog_name="metabo-r")
    except InputError as error:
        print(error, file=sys.stderr)
        sys.exit(2)
