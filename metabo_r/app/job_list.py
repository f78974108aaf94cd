"""The jobs of one browser tab: those that it started, or opened by id."""

import re
from contextlib import suppress

from htmltools import Tag, TagChild, tags
from shiny import Inputs, Session, reactive, render, ui

from metabo_r.app.jobs import Job, Jobs
from metabo_r.app.widgets import hint, showing_problems
from metabo_r.core.errors import InputError
from metabo_r.data.dataset import Dataset

POLL_SECONDS = 0.3


def job_list_side() -> Tag:
    return tags.aside(
        tags.h3("Your jobs"),
        ui.output_ui("job_list"),
        ui.input_text("job_id", "Open an earlier job", placeholder="Its id or address"),
        ui.input_action_button("open_job", "Open", class_="btn-outline-primary btn-sm"),
    )


class JobList:
    """``shown`` changes only when another job is opened, or when that job's state does."""

    def __init__(self, input: Inputs, session: Session, store: Jobs) -> None:
        self._store = store
        self._jobs: reactive.Value[dict[str, Job]] = reactive.value({})
        self.shown: reactive.Value[Job | None] = reactive.value(None)

        @reactive.effect
        @reactive.event(input.remembered)
        def _restore() -> None:
            for job_id in input.remembered()["ids"]:
                with suppress(InputError):  # deleted since
                    self._update(store.get(job_id))
            if wanted := input.remembered()["shown"]:
                self._open(wanted)

        @reactive.effect
        @reactive.event(input.open_job)
        def _open_typed() -> None:
            self._open(re.sub(r".*#", "", input.job_id()).strip().lower())

        @reactive.effect
        async def _remember() -> None:
            input.remembered()  # the tab's list is read before it is overwritten
            shown = self.shown()
            state: dict[str, object] = {"ids": [*self._jobs()], "shown": shown.id if shown else ""}
            await session.send_custom_message("remember", state)

        @reactive.effect
        async def _watch() -> None:
            for job in [job for job in self._jobs().values() if job.state == "running"]:
                reactive.invalidate_later(POLL_SECONDS)
                with suppress(InputError):
                    if (now := store.get(job.id)).state != "running":
                        self._update(now)
                        await _announce(session, now)

        @render.ui
        def job_list() -> TagChild:
            links = [_link(job, job is self.shown()) for job in reversed(self._jobs().values())]
            return tags.div(*links, class_="list-group") if links else hint("None yet.")

    def start(self, plan: Job, data: Dataset) -> None:
        self._show(self._store.start(plan, data))

    def delete(self, job: Job) -> None:
        self._store.delete(job)
        self._jobs.set({key: other for key, other in self._jobs().items() if key != job.id})
        self.shown.set(None)

    def _open(self, job_id: str) -> None:
        with showing_problems():
            self._show(self._store.get(job_id))

    def _show(self, job: Job) -> None:
        self._update(job)
        self.shown.set(job)
        ui.update_navset("page", "results")

    def _update(self, job: Job) -> None:
        with reactive.isolate():
            self._jobs.set(self._jobs() | {job.id: job})
            if (shown := self.shown()) and shown.id == job.id:
                self.shown.set(job)


def _link(job: Job, shown: bool) -> Tag:
    return tags.a(
        tags.div(tags.strong(job.title), tags.span(job.state, class_=f"state {job.state}")),
        hint(job.source, tags.br(), job.started),
        href=f"#{job.id}",
        aria_current="true" if shown else None,
        class_="list-group-item list-group-item-action",
    )


async def _announce(session: Session, job: Job) -> None:
    if job.state != "cancelled":
        text = f"{job.title} {job.state}"
        ui.notification_show(text, type="message" if job.state == "finished" else "error")
        await session.send_custom_message("ended", {"text": text})
