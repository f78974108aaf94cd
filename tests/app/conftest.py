"""The app on loopback, and people who use it in a browser."""

import re
import socket
import subprocess
import sys
from contextlib import ExitStack, contextmanager

import pytest
from playwright.sync_api import expect

import metabo_r
from metabo_r.app.jobs import Jobs
from metabo_r.app.server import serving

PATIENCE = 180_000  # milliseconds; kernels may have to compile


@contextmanager
def served(folder):
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        serving(listener, Jobs(folder / "jobs", 1)),
    ):
        yield f"http://127.0.0.1:{listener.getsockname()[1]}/"


@pytest.fixture(scope="session")
def serve():
    return served


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    with served(tmp_path_factory.mktemp("app")) as running:
        yield running


@pytest.fixture
def command():
    """Starts ``metabo-r app``, and gives the process and the address that it prints."""
    with ExitStack() as started:

        def start(*options):
            line = [sys.executable, "-m", "metabo_r", "app", "--jobs", "1", *map(str, options)]
            process = started.enter_context(
                subprocess.Popen(line, stdout=subprocess.PIPE, text=True)
            )
            started.callback(process.kill)
            return process, re.search(r"http\S+", process.stdout.readline())[0]

        yield start


@pytest.fixture(scope="session")
def study():
    return metabo_r.simulate_dataset(subjects=15, features=20, effect=2.5, ions=1, seed=1)


@pytest.fixture(scope="session")
def study_file(study, tmp_path_factory):
    path = tmp_path_factory.mktemp("study") / "study.csv"
    study.x.assign(Group=study.y).to_csv(path, index_label="sample")
    return path


class Visitor:
    def __init__(self, page):
        self.page = page
        self.report = page.frame_locator("iframe")

    def go(self, *tabs):
        for tab in tabs:
            self.page.get_by_role("tab", name=tab, exact=True).click()

    def press(self, text):
        self.page.get_by_role("button", name=text, exact=True).click()

    def field(self, option):
        return self.page.get_by_label(f" {option}=").locator("visible=true")

    def enter(self, **options):
        for option, value in options.items():
            self.field(option).fill(str(value))

    def upload(self, file):
        self.page.set_input_files("#source", file)
        expect(self.page.locator("#to_run")).to_be_visible()

    def find_panel(self, repeats=20, seed=7):
        self.press("Next: analyse")
        self.go("1. Preparation")
        self.press("Next: filter")
        self.press("Next: wrapper")
        self.enter(repeats=repeats)
        self.press("Next: final classification")
        expect(self.page.locator("#run_panel")).to_be_visible()
        self.enter(splits=3, permutations=99, seed=seed)
        self.press("Find the panel")

    def start_long_job(self):
        self.go("Analyse", "Random forest")
        expect(self.page.locator("#run_forest")).to_be_visible()
        self.enter(permutations=100_000)
        self.press("Run the forest")
        expect(self.page.locator("#progress")).to_contain_text("Forests on shuffled labels")
        return self.job("running")

    def job(self, state):
        """Waits for the job on show to be in this state, and returns its id."""
        return self.page.locator(f"#job [data-state={state}] code").inner_text()

    def download(self, text):
        with self.page.expect_download() as started:
            self.page.get_by_text(text).click()
        return started.value.path()


@pytest.fixture
def visit(browser):
    """Opens a browser session. The test fails if its page has an error or leaves loopback."""
    faults = []
    expect.set_options(timeout=PATIENCE)
    with ExitStack() as sessions:

        def open_app(address):
            context = browser.new_context(viewport={"width": 1366, "height": 768})
            page = sessions.enter_context(context).new_page()
            page.set_default_timeout(PATIENCE)
            own = re.compile(r"http://127\.0\.0\.1:|data:|blob:")
            page.on("request", lambda sent: own.match(sent.url) or faults.append(sent.url))
            page.on("pageerror", faults.append)
            page.on("console", lambda said: "Security Policy" in said.text and faults.append(said))
            page.goto(address)
            page.wait_for_function("() => Shiny.shinyapp?.config")
            return Visitor(page)

        yield open_app
    assert faults == []
