"""The third page: a job's progress, then its report, its ranked panels and its downloads."""

from collections.abc import Callable
from dataclasses import replace

from htmltools import Tag, TagChild, TagList, tags
from shiny import Inputs, reactive, render, req, ui
from shiny.types import SilentException

from metabo_r.app.job_list import POLL_SECONDS, JobList, job_list_side
from metabo_r.app.jobs import Job, Jobs
from metabo_r.app.new_samples import new_samples_page
from metabo_r.app.widgets import hint, problem, showing_problems
from metabo_r.core.errors import InputError, counted, listing
from metabo_r.core.results import Result
from metabo_r.report.settings import options_to_repeat
from metabo_r.workflows.analysis.workflow import Analysis
from metabo_r.workflows.panel.description import panel_members
from metabo_r.workflows.panel.results import PanelResult

_STOPPED = {
    "cancelled": "This job was cancelled.",
    "interrupted": "This job was interrupted: the app stopped before it finished.",
}


def results_page() -> Tag:
    views = ui.navset_underline(
        ui.nav_panel("Report", ui.output_ui("report")),
        ui.nav_panel("Other panels", ui.output_ui("panels")),
        ui.nav_panel("New samples", new_samples_page()),
        id="view",
    )
    main = tags.section(ui.output_ui("job"), tags.div(views, id="views"))
    return tags.div(job_list_side(), main, class_="columns")


def _job_view(job: Job) -> Tag:
    delete = tags.button("Delete", type="button", class_="btn btn-link deletes-job")
    buttons: list[Tag] = [delete]
    body: TagChild = None
    if job.state == "running":
        buttons = [ui.input_action_button("cancel", "Cancel", class_="btn-outline-danger")]
        body = TagList(
            ui.output_ui("progress"),
            hint(
                "The bar starts again for each stage. You can use the other pages meanwhile, or "
                "close this tab, as long as the app itself keeps running. The first job after "
                "installing takes longer, as it compiles its code."
            ),
        )
    elif job.state == "finished":
        buttons = [
            _download(job, "report.html", "Download report"),
            _download(job, "export.zip", "Download everything (zip)"),
            delete,
        ]
    elif job.state == "failed":
        back = ui.input_action_button("back", "Back to the settings", class_="btn-primary")
        body = TagList(problem(job.message), back)
    else:
        again = ui.input_action_button("again", "Run it again", class_="btn-primary starts-job")
        body = TagList(tags.p(_STOPPED[job.state], class_="warning"), again)
    return tags.div(
        tags.div(tags.h2(f"{job.title}: {job.source}"), *buttons, class_="heading"),
        hint(f"Started {job.started}. Job ", tags.code(job.id)),
        body,
        data_state=job.state,
    )


def _download(job: Job, name: str, text: str) -> Tag:
    return tags.a(text, href=f"jobs/{job.id}/{name}", download="", class_="btn btn-outline-primary")


def _panels_view(search: PanelResult) -> TagList:
    ranked = {
        str(row.Index): f"{row.Index + 1}. {row.panel} ({100 * row.frequency:.3g}%)"
        for row in search.panels.itertuples()
    }
    return TagList(
        tags.p(
            f"The filter passed {counted(len(search.candidates), 'candidate')} at a p-value "
            f"cut-off of {search.cutoff:.2g}: {listing(search.candidates)}."
        ),
        tags.p(
            f"From them the wrapper built {counted(len(ranked), 'panel')}, and the report shows "
            "the first. Another may suit you better, for example if it is easier to measure."
        ),
        ui.input_select(
            "ranked", "Panels, by how often they were built", ranked, size="8", width="100%"
        ),
        ui.input_action_button("evaluate", "Evaluate this panel", class_="btn-primary starts-job"),
        hint(
            "It becomes a job with its own report. As these samples suggested the panel, its "
            "score under the default scoring is capped at that of the whole search."
        ),
    )


def results_server(input: Inputs, jobs: JobList, store: Jobs) -> Callable[[], Result]:
    """Returns a reactive function that gives the result on show."""

    def shown() -> Job:
        if (job := jobs.shown()) is None:
            raise SilentException
        return job

    @reactive.calc
    def result() -> Result:
        req(shown().state == "finished")
        return store.result(shown())

    def search() -> PanelResult:
        whole = result()
        part = whole.panel if isinstance(whole, Analysis) else whole
        if not isinstance(part, PanelResult):
            raise InputError("This job searched for no panel. Run everything, or steps 1 to 4.")
        if not part.panel:
            raise InputError(part.why_no_predictor())
        if part.panels.empty:
            raise InputError(
                "This job evaluates one panel. The others are in the job that found it."
            )
        return part

    @render.ui
    def job() -> Tag:
        if jobs.shown() is None:
            return tags.p("Results appear here once you run an analysis, or open one of your jobs.")
        return _job_view(shown())

    @render.ui
    def progress() -> TagList:
        req(shown().state == "running")
        reactive.invalidate_later(POLL_SECONDS)
        stage, done, total = store.progress(shown())
        share = f": {done / total:.0%}" if total else "…"
        return TagList(tags.p(stage + share), tags.progress(value=done, max=total or 1))

    @render.ui
    def report() -> Tag:
        req(shown().state == "finished")
        return tags.div(
            tags.p("Drawing the figures…", class_="loading"),
            tags.iframe(src=f"jobs/{shown().id}/view", title="Report"),
        )

    @render.ui
    def panels() -> TagChild:
        try:
            return _panels_view(search())
        except InputError as error:
            return tags.p(str(error))

    @reactive.effect
    @reactive.event(input.evaluate)
    async def _evaluate() -> None:
        with showing_problems():
            part, rank = search(), int(input.ranked())
            members = panel_members(part.panels["panel"][rank], set(part.features["feature"]))
            options = options_to_repeat(part) | {"panel": members}
            plan = replace(
                shown(), title=f"Panel {rank + 1}", function="select_panel", options=options
            )
            await jobs.show(store.start(plan, store.data(shown())))
            ui.update_navset("view", "Report")

    @reactive.effect
    @reactive.event(input.cancel)
    def _cancel() -> None:
        with showing_problems():
            store.cancel(shown())

    @reactive.effect
    @reactive.event(input.again)
    async def _run_again() -> None:
        with showing_problems():
            await jobs.show(store.start(shown(), store.data(shown())))

    @reactive.effect
    @reactive.event(input.delete)
    async def _delete() -> None:
        with showing_problems():
            store.delete(shown())
        await jobs.refresh()

    return result
