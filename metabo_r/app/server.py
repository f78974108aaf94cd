"""The page, the routes beside it, and the thread that serves them."""

import asyncio
import socket
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import cast

import uvicorn
from htmltools import RenderedHTML, Tag, tags
from shiny import App, Inputs, Outputs, Session, reactive, ui
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import FileResponse, PlainTextResponse, Response
from starlette.routing import Mount, Route
from starlette.types import ASGIApp

from metabo_r.app.data_step import data_page, data_server
from metabo_r.app.guard import FRAMED_BY_APP, Access, guarded
from metabo_r.app.job_list import JobList
from metabo_r.app.jobs import Job, Jobs
from metabo_r.app.new_samples import new_samples_server
from metabo_r.app.results_step import results_page, results_server
from metabo_r.app.run_step import run_page, run_server
from metabo_r.app.uploads import Uploads
from metabo_r.core.errors import InputError
from metabo_r.core.runtime import single_threaded_blas
from metabo_r.report.export import write_with_data

_REPORT, _EXPORT = "report.html", "export.zip"
_drawing = threading.Lock()  # two requests for one file draw it once


def _page() -> Tag:
    head = ui.head_content(
        tags.link(rel="icon", href="data:,"),
        tags.link(rel="stylesheet", href="assets/app.css"),
        tags.script(src="assets/app.js", defer=True),
    )
    stopped = tags.p(
        "The app has stopped. Start it again and open its new address: your jobs are kept.",
        id="stopped",
        class_="problem",
        hidden=True,
    )
    return ui.page_navbar(
        ui.nav_panel("Data", data_page(), value="data"),
        ui.nav_panel("Analyse", run_page(), value="run"),
        ui.nav_panel("Results", results_page(), value="results"),
        id="page",
        title="metabo_r",
        header=tags.div(head, ui.busy_indicators.use(spinners=False, pulse=False), stopped),
        lang="en",
        navbar_options=ui.navbar_options(collapsible=False),
    )


def _job_file(store: Jobs, job: Job, name: str) -> Path:
    """The report or the export, written when it is first asked for."""
    path = store.path(job, name)
    with _drawing:
        if path.exists():
            return path
        return write_with_data(store.result(job), path, store.data(job), job.reading)


def _application(store: Jobs, uploads: Uploads, access: Access) -> ASGIApp:
    def serve_session(input: Inputs, output: Outputs, session: Session) -> None:
        jobs = JobList(input, session, store)
        run_server(input, data_server(input, output, session, uploads), jobs, store)
        result = results_server(input, jobs, store)
        new_samples_server(input, output, session, uploads, jobs.shown, result)

        for button in (input.to_run, input.back):

            @reactive.effect
            @reactive.event(button)
            def _go_to_settings() -> None:
                ui.update_navset("page", "run")

    def send_job_file(request: Request) -> Response:
        name = request.path_params["name"]
        try:
            job = store.get(request.path_params["id"])
            if job.state != "finished" or name not in ("view", _REPORT, _EXPORT):
                raise InputError("This job has no such file.")
            if name == "view":
                return FileResponse(_job_file(store, job, _REPORT), headers=FRAMED_BY_APP)
            return FileResponse(_job_file(store, job, name), filename=job.file_name(name))
        except InputError as error:
            return PlainTextResponse(str(error), 404, FRAMED_BY_APP if name == "view" else None)

    assets = {"/assets": Path(__file__).absolute().with_name("assets")}
    shiny = App(_page(), serve_session, static_assets=assets)
    routes = [
        Route("/upload", uploads.receive, methods=["POST"]),
        Route("/jobs/{id}/{name}", send_job_file),
        Mount("/", shiny),
    ]
    return guarded(Starlette(routes=routes), cast(RenderedHTML, shiny.ui)["html"], access)


@cache
def _event_loop() -> asyncio.AbstractEventLoop:
    """Shared by every start in this process: the lock of Shiny binds to the first it meets."""
    return asyncio.new_event_loop()


@contextmanager
def serving(listener: socket.socket, store: Jobs, access: Access) -> Iterator[threading.Thread]:
    """Serve from a thread, which leaves the caller's signals and event loop alone."""
    with (
        tempfile.TemporaryDirectory(prefix="metabo_r-", ignore_cleanup_errors=True) as folder,
        single_threaded_blas(),  # or a job that ends would lift the limit under another
    ):
        config = uvicorn.Config(
            _application(store, Uploads(Path(folder)), access),
            lifespan="off",
            log_config=None,
            proxy_headers=False,
            ws_ping_timeout=None,  # a tab may sleep through a long job
            timeout_graceful_shutdown=1,
        )
        server = uvicorn.Server(config)
        thread = threading.Thread(
            target=_event_loop().run_until_complete, args=(server.serve([listener]),), daemon=True
        )
        thread.start()
        try:
            yield thread
        finally:
            server.should_exit = True
            store.close()
            thread.join(3)
