"""Keeps other web pages, and on Linux other users of the machine, away from the app."""

import os
import re
from base64 import b64encode
from hashlib import sha256
from pathlib import Path

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

# Any port passes, since an SSH tunnel may change it. DNS rebinding changes the name.
_OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:[0-9]+)?")
_SOCKET_TABLES = (Path("/proc/net/tcp"), Path("/proc/net/tcp6"))
_HEADERS = {
    "X-Frame-Options": "DENY",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}
#: For the report, which the app's own page frames and which carries its own policy on scripts.
FRAMED_BY_APP = {
    "Content-Security-Policy": "frame-ancestors 'self'",
    "X-Frame-Options": "SAMEORIGIN",
}


def guarded(app: ASGIApp, page: str) -> ASGIApp:
    """``page`` is the app's HTML. The few scripts that Shiny puts in it may run, and no others."""
    digests = (
        sha256(text.encode()).digest() for text in re.findall("<script>(.*?)</script>", page, re.S)
    )
    scripts = " ".join(f"'sha256-{b64encode(digest).decode()}'" for digest in digests)
    defaults = _HEADERS | {
        "Content-Security-Policy": f"default-src 'self'; script-src 'self' {scripts}; "
        "style-src 'self' 'unsafe-inline'; img-src 'self' data:; base-uri 'none'; "
        "form-action 'none'; frame-ancestors 'none'"
    }

    async def guard(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in defaults.items():
                    headers.setdefault(name, value)
            await send(message)

        reply = app
        if reason := _refusal(scope):
            reply = PlainTextResponse(reason, 403) if scope["type"] == "http" else WebSocketClose()
        await reply(scope, receive, send_with_headers)

    return guard


def _refusal(scope: Scope) -> str | None:
    headers = Headers(scope=scope)
    host, origin = headers.get("host", ""), headers.get("origin")
    if not _OWN_HOST.fullmatch(host):
        return "The app answers only at 127.0.0.1 and localhost."
    only_reads = scope.get("method") in ("GET", "HEAD")
    own_origin = origin == f"http://{host}" or (origin is None and only_reads)
    own_site = headers.get("sec-fetch-site", "none") in ("none", "same-origin")
    follows_link = scope["path"] == "/" and headers.get("sec-fetch-dest") == "document"
    if not (own_origin and (own_site or follows_link)):
        return "The app answers only its own page."
    # Root may be a relay, as under WSL, and can read the jobs anyway.
    owner = connection_owner(scope["client"][1], scope["server"][1])
    if owner and owner != os.getuid():
        return "This app belongs to another user of this computer. Start your own: metabo-r app"
    return None


def connection_owner(client_port: int, server_port: int) -> int | None:
    """The user at the other end of a loopback connection, where the system says: on Linux."""
    for table in filter(Path.exists, _SOCKET_TABLES):
        for line in table.read_text().splitlines()[1:]:
            _, local, remote, _, _, _, _, user, _, inode, *_ = line.split()
            ours = local.endswith(f":{client_port:04X}") and remote.endswith(f":{server_port:04X}")
            if ours and inode != "0":  # a closed socket lingers with no owner
                return int(user)
    return None
