import os
import shutil
import signal
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import quote, unquote

import pytest
from playwright.sync_api import sync_playwright

# A shell's background jobs ignore Ctrl-C, and the tests that press it would wait for ever.
signal.signal(signal.SIGINT, signal.default_int_handler)

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]


@pytest.fixture(scope="session")
def real_data():
    """The folder of public studies, which is not part of the repository."""
    folder = os.environ.get("METABO_R_TEST_DATA")
    if not folder:
        pytest.skip("set METABO_R_TEST_DATA to the folder of real studies")
    return Path(folder)


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=chromium, args=QUIET)
        yield launched
        launched.close()


@pytest.fixture(scope="session")
def with_r():
    """The R of ./run's conda environment. Any other may lack the packages that the tests call."""
    if not (shutil.which("Rscript") and os.environ.get("METABO_R_CORE")):
        pytest.skip("needs the R environment that ./run makes with micromamba, mamba or conda")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return fail_if_skipped((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return fail_if_skipped((yield))


def fail_if_skipped(report):
    skipped = report.skipped and not hasattr(report, "wasxfail")
    # scikit-learn skips its own check of the array API unless scipy is set up for it.
    if skipped and os.environ.get("METABO_R_NO_SKIPS") and "array_api" not in report.longrepr[-1]:
        report.outcome = "failed"
        report.longrepr = f"METABO_R_NO_SKIPS allows no skip. {report.longrepr[-1]}"
    return report


class Repositories(ThreadingHTTPServer):
    """MetaboLights and the Workbench on loopback.

    A reply is a body or a status. A path's ``faults`` are served first, one a request, and may also
    be ``"cut"`` (half the body), ``"drop"`` (no answer) or ``"stall"``.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Reply)
        self.reset()

    def reset(self):
        self.replies, self.faults, self.requests, self.times = {}, {}, [], []

    def publish(self, study, files):
        links = "".join(f'<a href="{quote(name)}">file</a>' for name in files)
        self.replies[f"/files/{study}/"] = f"<html>{links}</html>".encode()
        self.replies |= {f"/files/{study}/{name}": body for name, body in files.items()}


class Reply(BaseHTTPRequestHandler):
    def do_GET(self):
        server, path = self.server, unquote(self.path)
        server.requests.append(path)
        server.times.append(time.monotonic())
        usual = server.replies.get(path, 404)
        reply = server.faults[path].pop(0) if server.faults.get(path) else usual
        if reply in ("drop", "stall"):
            time.sleep(1 if reply == "stall" else 0)
        elif isinstance(reply, int):
            self.send_error(reply)
        else:
            body = usual if reply == "cut" else reply
            self.send_response(200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body[: len(body) // 2] if reply == "cut" else body)

    def log_message(self, *_):
        pass


@pytest.fixture(scope="session", autouse=True)
def loopback(tmp_path_factory):
    """Points every test at the stand-in, so that none can reach a repository or the real cache."""
    with Repositories() as server, pytest.MonkeyPatch.context() as patch:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        host = f"http://127.0.0.1:{server.server_port}"
        patch.setenv("METABO_R_METABOLIGHTS_FILES", f"{host}/files")
        patch.setenv("METABO_R_METABOLIGHTS_API", f"{host}/ws")
        patch.setenv("METABO_R_WORKBENCH", f"{host}/workbench")
        patch.setenv("METABO_R_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("METABO_R_WAIT", "0")
        patch.setenv("no_proxy", "127.0.0.1")
        yield server
        server.shutdown()


@pytest.fixture
def repositories(loopback, tmp_path, monkeypatch):
    """The stand-in with nothing published, and an empty cache."""
    loopback.reset()
    loopback.cache = tmp_path / "user" / "cache"
    monkeypatch.setenv("METABO_R_CACHE", str(loopback.cache))
    return loopback
