"""The list of the owner's jobs, which every tab keeps current."""

from htmltools import Tag, TagChild, tags
from shiny import Inputs, Session, reactive, render, ui

from metabo_r.app.jobs import Job, Jobs
from metabo_r.app.widgets import hint, showing_problems

POLL_SECONDS = 0.3
_IDLE_SECONDS = 1.5


def job_list_side() -> Tag:
    return tags.aside(tags.h3("Your jobs"), ui.output_ui("job_list"))


class JobList:
    """``shown`` changes only when another job is opened, or when that job's state does."""

    def __init__(self, input: Inputs, session: Session, store: Jobs) -> None:
        self._store, self._session = store, session
        self._jobs: reactive.Value[dict[str, Job]] = reactive.value({})
        self.shown: reactive.Value[Job | None] = reactive.value(None)

        @reactive.effect
        @reactive.event(input.wanted_job)
        async def _open() -> None:
            with showing_problems():
                await self.show(store.get(input.wanted_job()))

        @reactive.effect
        async def _watch() -> None:
            self.shown()  # a job that has just started is watched at once
            with reactive.isolate():
                await self.refresh()
                busy = any(job.state == "running" for job in self._jobs().values())
            reactive.invalidate_later(POLL_SECONDS if busy else _IDLE_SECONDS)

        @render.ui
        def job_list() -> TagChild:
            links = [_link(job, job == self.shown()) for job in self._jobs().values()]
            return tags.div(*links, class_="list-group") if links else hint("None yet.")

    async def show(self, job: Job) -> None:
        self._jobs.set({job.id: job} | self._jobs())
        await self._set_shown(job)
        ui.update_navset("page", "results")

    async def refresh(self) -> None:
        before, now = self._jobs(), {job.id: job for job in self._store.listed()}
        for job in now.values():
            if before.get(job.id, job).state == "running" != job.state:
                await _announce(self._session, job)
        if now != before:
            self._jobs.set(now)
        if (shown := self.shown()) and now.get(shown.id) != shown:
            await self._set_shown(now.get(shown.id))

    async def _set_shown(self, job: Job | None) -> None:
        self.shown.set(job)
        await self._session.send_custom_message("shown", {"id": job.id if job else ""})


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
