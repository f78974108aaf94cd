import os
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import quote, unquote

import pytest


@pytest.fixture(scope="session")
def real_data():
    """The folder of public studies, which is not part of the repository."""
    folder = os.environ.get("METABO_R_TEST_DATA")
    if not folder:
        pytest.skip("set METABO_R_TEST_DATA to the folder of real studies")
    return Path(folder)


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
