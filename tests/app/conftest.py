"""The app on loopback, and people who use it in a browser."""

import re
import socket
import socketserver
import subprocess
import sys
import threading
from contextlib import ExitStack, contextmanager, suppress
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

import metabo_r
from metabo_r.app.guard import Access
from metabo_r.app.jobs import Jobs
from metabo_r.app.server import serving

PATIENCE = 180_000  # milliseconds; kernels may have to compile


@contextmanager
def served(folder):
    access = Access()
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        serving(listener, Jobs(folder / "jobs", 1), access),
    ):
        yield f"http://127.0.0.1:{listener.getsockname()[1]}/{access.token}/"


@pytest.fixture(scope="session")
def serve():
    return served


@pytest.fixture
def address(tmp_path_factory):
    """One process serves one app at a time."""
    with served(tmp_path_factory.mktemp("app")) as running:
        yield running


@pytest.fixture
def proxied():
    """Puts the app behind a loopback proxy with a prefix, as RStudio Server does."""
    prefix = b"/s/4f2a/p/9c1d"

    def forward(browser, app, port):
        with suppress(OSError):
            while chunk := browser.recv(1 << 16):
                chunk = re.sub(rb"^(GET|POST) " + prefix, rb"\1 ", chunk)
                app.sendall(re.sub(rb"\r\nHost: \S+", b"\r\nHost: 127.0.0.1:%d" % port, chunk))
        with suppress(OSError):
            app.shutdown(socket.SHUT_RDWR)

    with ExitStack() as running:

        def proxy(address):
            own = urlsplit(address)

            class Relay(socketserver.BaseRequestHandler):
                def handle(self):
                    with (
                        socket.create_connection(("127.0.0.1", own.port)) as app,
                        suppress(OSError),
                    ):
                        given = (self.request, app, own.port)
                        threading.Thread(target=forward, args=given, daemon=True).start()
                        while chunk := app.recv(1 << 16):
                            self.request.sendall(chunk)

            server = running.enter_context(socketserver.ThreadingTCPServer(("127.0.0.1", 0), Relay))
            server.daemon_threads = True
            threading.Thread(target=server.serve_forever, daemon=True).start()
            running.callback(server.shutdown)
            return f"http://127.0.0.1:{server.server_address[1]}{prefix.decode()}{own.path}"

        yield proxy


@pytest.fixture
def command():
    """Starts ``metabo-r app``, and gives the process and the address that it prints."""
    with ExitStack() as started:

        def start(*options, **how):
            line = [sys.executable, "-m", "metabo_r", "app", "--jobs", "1", *map(str, options)]
            process = started.enter_context(
                subprocess.Popen(line, stdout=subprocess.PIPE, text=True, **how)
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
        self.page, self.downloaded = page, []
        self.report = page.frame_locator("iframe")

    def go(self, *tabs):
        for tab in tabs:
            self.page.get_by_role("tab", name=tab, exact=True).click()
            expect(self.page.get_by_role("tab", name=tab, exact=True)).to_contain_class("active")

    def press(self, text):
        self.page.get_by_role("button", name=text, exact=True).click()

    def field(self, option):
        return self.page.locator(f"[data-option={option}]:visible")

    def enter(self, **options):
        for option, value in options.items():
            box = self.field(option).first
            if box.evaluate("box => box.tagName") == "SELECT":
                box.select_option(value)
            else:
                box.fill(str(value))
                box.press("Tab")

    def answer(self, holder, **option):
        """Replies to the question on the page, and waits until that is in force."""
        [(name, value)] = option.items()
        box = self.page.locator(f"{holder} .question [data-option={name}]")
        if box.evaluate("box => box.tagName") == "SELECT":
            box.select_option(value)
        else:
            box.fill(value)
            assert box.evaluate("(box, v) => [...box.list.options].some(o => o.value == v)", value)
            box.press("Tab")
        expect(self.page.locator(f"{holder} [data-remove={name}]")).to_be_visible()

    def upload(self, file):
        self.page.set_input_files("#source", file)
        expect(self.page.locator("#to_run")).to_be_visible()

    def find_panel(self, repeats=20, seed=7):
        self.press("Next: analyse")
        self.go("1. Preparation")
        self.press("Next: filter")
        self.press("Next: wrapper")
        expect(self.page.locator("#after_wrapper")).to_be_visible()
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
        self.downloaded.append(started.value.suggested_filename)
        return started.value.path()


@pytest.fixture
def visit(browser):
    """Opens a browser session. The test fails if its page has an error or leaves loopback."""
    faults = []
    expect.set_options(timeout=PATIENCE)
    with ExitStack() as sessions:

        def open_app(address, width=1366):
            context = browser.new_context(viewport={"width": width, "height": 768})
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
