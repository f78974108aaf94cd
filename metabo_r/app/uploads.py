"""Uploaded files, stored under random names. The names that users gave them are only text."""

import re
import secrets
import zipfile
from dataclasses import dataclass
from pathlib import Path

from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse

MOST_BYTES = 500 * 10**6
LIMIT = f"{MOST_BYTES // 10**6} MB"
TOO_LARGE = f"An upload can have up to {LIMIT}. Read a larger file from R or Python."


@dataclass(frozen=True)
class Upload:
    path: Path
    name: str
    parts: tuple["Upload", ...] = ()  # the files that were chosen together, of which this is a zip


def with_given_names(text: str, *uploads: Upload | None) -> str:
    """A message of the library, which knows files by their stored names, in the user's terms."""
    for upload in filter(None, uploads):
        text = text.replace(str(upload.path), upload.name).replace(upload.path.name, upload.name)
    return text


class Uploads:
    """Stands in for Shiny's file input, which has no limit and takes its paths from the page."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._unclaimed: set[str] = set()

    async def receive(self, request: Request) -> PlainTextResponse:
        """Store the body of a request, and reply with the ticket for `claim`."""
        size = request.headers.get("content-length")
        if size is None or "transfer-encoding" in request.headers or int(size) > MOST_BYTES:
            return PlainTextResponse(TOO_LARGE, 413)
        path = self._new_path()
        try:
            with path.open("wb") as file:
                async for chunk in request.stream():
                    file.write(chunk)
        except (OSError, ClientDisconnect) as error:
            path.unlink(missing_ok=True)
            return PlainTextResponse(f"The upload could not be stored: {error}", 507)
        self._unclaimed.add(path.name)
        return PlainTextResponse(path.name)

    def claim(self, files: list[dict[str, str]]) -> Upload:
        """One upload from the ``ticket`` and ``name`` of each file that was chosen.

        Several files are told apart by their names, as in ISA-Tab, so they become one zip.
        """
        parts = []
        for file in files:
            self._unclaimed.remove(file["ticket"])
            parts.append(Upload(self._folder / file["ticket"], file["name"]))
        if len(parts) == 1:
            return parts[0]
        path = self._new_path()
        with zipfile.ZipFile(path, "w") as archive:
            for part in parts:
                archive.write(part.path, re.sub(r"[/\\]", "_", part.name))
        return Upload(path, f"{parts[0].name} and {len(parts) - 1} more", tuple(parts))

    def of_text(self, text: str, name: str) -> Upload:
        path = self._new_path()
        path.write_text(text, "utf-8", newline="")
        return Upload(path, name)

    def _new_path(self) -> Path:
        return self._folder / f"upload-{secrets.token_hex(16)}"
