"""`run_app`: serve the web app on this computer until Ctrl-C."""

import os
import signal
import socket
import sys
import threading
import time
import webbrowser
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path

from platformdirs import user_data_path

from metabo_r.core.errors import InputError, check_count

_LOOPBACK = "127.0.0.1"
_USUAL_PORT = 8642  # the same each time where possible, so that an SSH tunnel keeps working


def run_app(
    port: int | None = None,
    *,
    folder: str | os.PathLike[str] | None = None,
    browser: bool = True,
    jobs: int | None = None,
) -> None:
    """Open the web app, and serve it to this computer alone until Ctrl-C.

    Its address holds a secret token, which is new at each start. It needs the ``app`` extra. Jobs
    that are still running at Ctrl-C are interrupted.

    Parameters
    ----------
    port
        By default 8642, or a free one if that is taken.
    folder
        Where jobs are kept, with their data. By default the environment variable
        ``METABO_R_APP_FOLDER``, or else the user's folder for application data.
    browser
        Whether to open the app in the default browser. Its address is printed either way.
    jobs
        Threads for each analysis; by default all cores.
    """
    if find_spec("shiny") is None:
        raise InputError(
            "The web app needs Shiny, which comes with the extra metabo_r[app]. Install it with: "
            f'"{sys.executable}" -m pip install shiny'
        )
    port = None if port is None else check_count("port", port, 1, 65535)
    jobs = None if jobs is None else check_count("jobs", jobs)
    if not isinstance(browser, bool):
        raise InputError(f"browser must be true or false, got {browser!r}.")
    if not isinstance(folder, str | os.PathLike | None):
        raise InputError(f"folder must be a path, got {type(folder).__name__}.")
    home = folder or os.environ.get("METABO_R_APP_FOLDER") or user_data_path("metabo_r")

    with _until_stopped(), _listen(port) as listener:
        from metabo_r.app.guard import Access
        from metabo_r.app.jobs import Jobs
        from metabo_r.app.server import serving

        store = Jobs(Path(home).expanduser().absolute() / "jobs", jobs)
        root, access = f"http://{_LOOPBACK}:{listener.getsockname()[1]}", Access()
        address, once = f"{root}/{access.token}/", f"{root}/{access.ticket}/"
        with serving(listener, store, access) as server:
            print(f"The app is at {address} until you press Ctrl-C.")
            print(f"Jobs are kept in {store.folder}", flush=True)
            if browser:  # a browser that runs in the terminal does not return
                threading.Thread(target=webbrowser.open, args=(once,), daemon=True).start()
            # This thread only waits and prints: under R, no other gets Ctrl-C or the console.
            while server.is_alive():
                time.sleep(0.1)
                while not store.news.empty():
                    job = store.news.get()
                    print(f"{job.started} {job.title}: {address}#{job.id}", flush=True)


@contextmanager
def _until_stopped() -> Iterator[None]:
    """A closed terminal or a ``kill`` cleans up as Ctrl-C does, and only then ends the process."""
    received: list[int] = []

    def stop(number: int, _: object) -> None:
        received.append(number)
        if len(received) == 1:
            raise KeyboardInterrupt

    names = ("SIGTERM", "SIGHUP") if threading.current_thread() is threading.main_thread() else ()
    known = (getattr(signal, name) for name in names if hasattr(signal, name))
    fatal = [number for number in known if signal.getsignal(number) == signal.SIG_DFL]
    for number in fatal:
        signal.signal(number, stop)
    try:
        with suppress(KeyboardInterrupt):
            yield
    finally:
        for number in fatal:
            signal.signal(number, signal.SIG_DFL)
        if received:
            signal.raise_signal(received[0])


def _listen(port: int | None) -> socket.socket:
    try:
        return socket.create_server((_LOOPBACK, _USUAL_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return socket.create_server((_LOOPBACK, 0))
        raise InputError(
            f"Cannot listen on port {port}: {os.strerror(error.errno or 0)}. Choose another port, "
            "or give none."
        ) from error
