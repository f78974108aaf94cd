"""Only the app's own page, in its owner's browser, may use it."""

import http.client
import os
import socket
import sys
from urllib.parse import urlsplit

import pytest
import requests
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from metabo_r.app import guard
from metabo_r.app.uploads import MOST_BYTES


def websocket_status(address, host, origin):
    with socket.create_connection(("127.0.0.1", urlsplit(address).port)) as connection:
        try:
            with connect(f"ws://{host}/websocket/", sock=connection, origin=origin):
                return 101
        except InvalidStatus as refused:
            return refused.response.status_code


def test_other_hosts_and_origins_are_refused(address):
    own, port = urlsplit(address).netloc, urlsplit(address).port
    for host, origin, allowed in [
        (own, f"http://{own}", True),
        ("localhost:9", "http://localhost:9", True),  # through an SSH tunnel
        (f"rebound.invalid:{port}", f"http://rebound.invalid:{port}", False),
        ("localhost.invalid", "http://localhost.invalid", False),
        (own, "http://127.0.0.1:9", False),
        (own, "null", False),
    ]:
        headers = {"Host": host, "Origin": origin}
        statuses = (
            requests.get(address, headers=headers).status_code,
            requests.post(f"{address}upload", b"a", headers=headers).status_code,
            websocket_status(address, host, origin),
        )
        assert statuses == ((200, 200, 101) if allowed else (403, 403, 403)), headers
    assert requests.post(f"{address}upload", b"a").status_code == 403
    assert websocket_status(address, own, None) == 403
    assert requests.get(address, headers={"Host": f"rebound.invalid:{port}"}).status_code == 403


def test_another_page_in_the_browser_cannot_use_or_frame_it(browser, address, repositories):
    repositories.replies["/other"] = b"<!doctype html><title>Another page</title>"
    with browser.new_context() as context:
        page = context.new_page()
        page.goto(f"http://127.0.0.1:{repositories.server_port}/other")
        tried = """async (app) => {
            const outcome = (make) => new Promise((resolve) => {
                const thing = make();
                thing.onopen = thing.onload = () => resolve("worked");
                thing.onerror = () => resolve("refused");
            });
            const add = (tag, src) => document.body.appendChild(
                Object.assign(document.createElement(tag), { src }));
            await outcome(() => add("iframe", app));
            return Promise.all([
                outcome(() => new WebSocket(app.replace("http", "ws") + "websocket/")),
                fetch(app, { mode: "no-cors" }).then(() => "worked", () => "refused"),
                fetch(app + "upload", { method: "POST", body: "a", mode: "no-cors" })
                    .then(() => "worked", () => "refused"),
            ]);
        }"""
        assert page.evaluate(tried, address) == ["refused"] * 3
        assert page.frames[1].locator("#source").count() == 0
        page.evaluate("app => location.assign(app)", address)  # a link to the app still works
        page.wait_for_selector("#example")
        assert page.evaluate(tried, address) == ["worked"] * 3
        assert page.frames[1].locator("#source").count() == 0


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux says who owns a connection")
def test_other_users_are_refused(address, monkeypatch):
    port = urlsplit(address).port
    with socket.create_connection(("127.0.0.1", port)) as connection:
        assert guard.connection_owner(connection.getsockname()[1], port) == os.getuid()
    monkeypatch.setattr(guard, "connection_owner", lambda *_: os.getuid() + 1)
    assert "another user" in requests.get(address).text
    assert websocket_status(address, f"127.0.0.1:{port}", address.rstrip("/")) == 403


def test_an_upload_past_the_limit_is_refused_before_it_is_sent(address):
    for size in ({"Content-Length": str(MOST_BYTES + 1)}, {"Transfer-Encoding": "chunked"}):
        connection = http.client.HTTPConnection(urlsplit(address).netloc)
        connection.request("POST", "/upload", headers=size | {"Origin": address.rstrip("/")})
        assert connection.getresponse().status == 413
        connection.close()
