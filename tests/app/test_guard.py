"""Only who has the app's address may use it, and only from its own page."""

import http.client
import socket
from urllib.parse import urlsplit

import requests
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from metabo_r.app.uploads import MOST_BYTES


def websocket_status(address):
    with socket.create_connection(("127.0.0.1", urlsplit(address).port)) as connection:
        try:
            with connect(f"{address.replace('http', 'ws')}websocket/", sock=connection):
                return 101
        except InvalidStatus as refused:
            return refused.response.status_code


def test_nothing_answers_without_the_token(address):
    root, token = address.rstrip("/").rsplit("/", 1)
    for path in (f"/{token}/", f"/p/8642/{token}/", "/", f"/{token[:-1]}/", f"/{'0' * 32}/", "/é/"):
        statuses = (
            requests.get(f"{root}{path}").status_code,
            requests.get(f"{root}{path}assets/app.js").status_code,
            requests.post(f"{root}{path}upload", b"a").status_code,
            websocket_status(f"{root}{path}"),
        )
        assert statuses == ((200, 200, 200, 101) if token in path else (403,) * 4), path
    assert requests.get(f"{root}/{token}").url == address
    assert token not in requests.get(root).text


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
        assert page.evaluate(tried, f"http://{urlsplit(address).netloc}/") == ["refused"] * 3
        assert page.evaluate(tried, address)[1:] == ["refused"] * 2  # even with the token
        assert page.frames[-1].locator("#source").count() == 0
        page.evaluate("app => location.assign(app)", address)  # a link to the app still works
        page.wait_for_selector("#example")
        assert page.evaluate(tried, address) == ["worked"] * 3
        assert page.frames[1].locator("#source").count() == 0


def test_an_upload_past_the_limit_is_refused_before_it_is_sent(address):
    for size in ({"Content-Length": str(MOST_BYTES + 1)}, {"Transfer-Encoding": "chunked"}):
        connection = http.client.HTTPConnection(urlsplit(address).netloc)
        connection.request("POST", f"{urlsplit(address).path}upload", headers=size)
        assert connection.getresponse().status == 413
        connection.close()
