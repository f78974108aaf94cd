"""One file over HTTP: with a time-out, retries and a progress bar, and whole or not at all."""

import re
import sys
import tempfile
from pathlib import Path

import requests
from requests.adapters import HTTPAdapter
from tqdm import tqdm
from urllib3 import Retry
from urllib3.exceptions import MaxRetryError

from metabo_r.core.errors import InputError
from metabo_r.io.files import MOST_BYTES, read_text
from metabo_r.io.repositories import settings
from metabo_r.version import __version__

_BUSY = (408, 429, 500, 502, 503, 504)
_LONGEST_WAIT = 120
_WEB_PAGE = re.compile(rb"\s*<(!doctype|html|head|body)", re.IGNORECASE)


class Unreachable(InputError):
    """The server gave no usable answer. It may do so later."""


class Absent(Exception):
    """The server says that it has nothing to give. Status 200 stands for a blank reply."""

    def __init__(self, status: int) -> None:
        self.status = status


class _BadBody(Exception):
    """The reply began well, but what followed is not the file."""


def fetch(url: str, path: Path, *, progress: bool = False, web_page: bool = False) -> None:
    """Save ``url`` as ``path``. A web page counts as a fault unless ``web_page`` is set."""
    retry = Retry(
        total=int(settings.number("RETRIES")),
        backoff_factor=settings.number("WAIT"),
        backoff_max=_LONGEST_WAIT,
        retry_after_max=_LONGEST_WAIT,
        status_forcelist=_BUSY,
    )
    part = path.with_name(".part")
    with requests.Session() as session:
        session.headers["User-Agent"] = f"metabo_r/{__version__}"
        for scheme in ("http://", "https://"):
            session.mount(scheme, HTTPAdapter(max_retries=retry))
        while True:
            try:
                with _open(session, url) as reply:
                    _save(reply, part, path.name if progress else None)
                _check_body(part, web_page)
            except (_BadBody, Absent) as fault:
                if isinstance(fault, Absent) and fault.status != 200:
                    raise
                # The adapter retries only up to the headers, so its policy is applied here too.
                try:
                    retry = retry.increment("GET", url)
                except MaxRetryError:
                    raise fault if isinstance(fault, Absent) else _failure(url, fault) from None
                retry.sleep()
            else:
                part.replace(path)
                return


def fetch_text(url: str, *, progress: bool = False, web_page: bool = False) -> str:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "reply")
        fetch(url, path, progress=progress, web_page=web_page)
        return read_text(path)


def _open(session: requests.Session, url: str) -> requests.Response:
    try:
        reply = session.get(url, stream=True, timeout=settings.number("TIMEOUT", 0.01))
    except requests.exceptions.RetryError:
        raise _failure(url, "the server stayed busy or broken") from None
    except requests.RequestException as error:
        reason = getattr(error.args[0] if error.args else None, "reason", error)
        raise _failure(url, reason) from None
    if reply.status_code != 200:
        reply.close()
        if reply.status_code in (400, 401, 403, 404, 410):
            raise Absent(reply.status_code)
        raise _failure(url, f"the server answered {reply.status_code}")
    return reply


def _save(reply: requests.Response, part: Path, label: str | None) -> None:
    length = reply.headers.get("Content-Length", "")
    total = int(length) if length.isdecimal() else None
    bar = tqdm(
        desc=f"Downloading {label}"[:50],
        total=total,
        disable=label is None,
        unit="B",
        unit_scale=True,
        delay=1,
        leave=False,
        mininterval=0.2 if sys.stderr.isatty() else 2,
    )
    with bar, part.open("wb") as file:
        try:
            for chunk in reply.iter_content(2**16):
                bar.update(file.write(chunk))
                if max(total or 0, file.tell()) > MOST_BYTES:
                    raise InputError(f"{reply.url} is past the limit of {MOST_BYTES:,} bytes.")
        except requests.RequestException:
            raise _BadBody("the reply broke off") from None


def _check_body(part: Path, web_page: bool) -> None:
    with part.open("rb") as file:
        start = file.read(1024)
    if not start.strip():
        raise Absent(200)
    if _WEB_PAGE.match(start) and not web_page:
        raise _BadBody("the server sent a web page instead")


def _failure(url: str, reason: object) -> Unreachable:
    return Unreachable(
        f"{url} could not be downloaded: {str(reason).rstrip('.')}. Check the connection or try "
        "again later."
    )
