import _thread
import socket
import subprocess
import sys
import webbrowser

import pytest
import requests

import metabo_r
from metabo_r.app import launch


def test_neither_the_function_nor_its_help_imports_shiny():
    code = "import sys, metabo_r.cli; metabo_r.run_app; print('shiny' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
    helping = [sys.executable, "-X", "importtime", "-m", "metabo_r", "app", "--help"]
    done = subprocess.run(helping, capture_output=True, text=True, check=True)
    assert "--port" in done.stdout
    assert "shiny" not in done.stderr


def test_without_the_extra_the_message_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "shiny", None)
    with pytest.raises(metabo_r.InputError, match="pip install shiny"):
        metabo_r.run_app()


def test_bad_arguments_are_named(tmp_path):
    (tmp_path / "file").touch()
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(metabo_r.InputError, match=f"Cannot listen on port {port}"):
            metabo_r.run_app(port)
    with pytest.raises(metabo_r.InputError, match="port must be"):
        metabo_r.run_app(70000)
    with pytest.raises(metabo_r.InputError, match="Cannot keep jobs in"):
        metabo_r.run_app(folder=tmp_path / "file")


def test_it_opens_the_browser_on_a_free_loopback_port_and_stops(monkeypatch, tmp_path):
    seen = {}

    def open_and_interrupt(address):
        try:
            seen[address] = [requests.get(address).status_code for _ in range(2)]
        finally:
            _thread.interrupt_main()

    monkeypatch.setattr(webbrowser, "open", open_and_interrupt)
    monkeypatch.setenv("METABO_R_APP_FOLDER", str(tmp_path))
    with socket.create_server(("127.0.0.1", 0)) as taken:
        monkeypatch.setattr(launch, "_USUAL_PORT", taken.getsockname()[1])
        metabo_r.run_app()
    assert list(seen.values()) == [[200, 403]]  # others can see a browser's command line
    assert (tmp_path / "jobs").is_dir()
    with launch._listen(None) as listener:
        assert listener.getsockname()[0] == "127.0.0.1"
