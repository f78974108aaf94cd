"""Lets in only who has the app's address, whose path holds a secret token.

A token in the path needs no cookie, which other ports would get too, and it holds behind a proxy
whatever that does to the host's name and the path before it.
"""

import re
import secrets
from base64 import b64encode
from hashlib import sha256

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse, RedirectResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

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
_REFUSAL = (
    "Open the whole address that was printed when the app started. It is new at each start, and "
    "your jobs are kept."
)


class Access:
    """``ticket`` leads to ``token`` once. It is for a browser's command line, which others see."""

    def __init__(self) -> None:
        self.token, self.ticket = secrets.token_hex(16), secrets.token_hex(16)

    def admit(self, app: ASGIApp, scope: Scope) -> ASGIApp:
        """What replies to a request: the app, a redirection or a refusal."""
        steps = scope["path"].split("/")
        for place, step in enumerate(steps):
            rest = "/".join(["", *steps[place + 1 :]])
            given = step.encode(errors="replace")
            if secrets.compare_digest(given, self.ticket.encode()) and rest == "/":
                self.ticket = secrets.token_hex(16)
                return RedirectResponse(f"../{self.token}/")
            if secrets.compare_digest(given, self.token.encode()) and _from_own_page(scope, rest):
                if not rest:
                    return RedirectResponse(f"{self.token}/")
                scope.update(path=rest, raw_path=rest.encode())
                return app
        return PlainTextResponse(_REFUSAL, 403) if scope["type"] == "http" else WebSocketClose()


def _from_own_page(scope: Scope, path: str) -> bool:
    headers = Headers(scope=scope)
    follows_link = path in ("", "/") and headers.get("sec-fetch-dest") == "document"
    return follows_link or headers.get("sec-fetch-site", "none") in ("none", "same-origin")


def guarded(app: ASGIApp, page: str, access: Access) -> ASGIApp:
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

        await access.admit(app, scope)(scope, receive, send_with_headers)

    return guard
