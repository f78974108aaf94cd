"""MetaboLights: from the investigation to its sample and assay files, and on to their matrices."""

import csv
import html
import re
from pathlib import Path
from urllib.parse import quote, unquote

from metabo_r.core.errors import InputError, listing
from metabo_r.core.text import name_key
from metabo_r.io.files import read_text
from metabo_r.io.grids import split_lines, text_grid
from metabo_r.io.repositories.settings import address
from metabo_r.io.repositories.transfer import Absent, Unreachable, fetch, fetch_text

_INVESTIGATION = "i_Investigation.txt"


def public_studies() -> list[str]:
    return re.findall(r'"(MTBLS\d+)"', fetch_text(f"{address('METABOLIGHTS_API')}/studies"))


def download(study: str, folder: Path, progress: bool) -> None:
    def obtained(names: list[str]) -> list[str]:
        return [name for name in names if _obtain(study, folder / name, progress)]

    if not obtained([_INVESTIGATION]):
        raise InputError(f"{study} is empty in MetaboLights: it has no {_INVESTIGATION}.")
    rows = csv.reader(split_lines(read_text(folder / _INVESTIGATION)), delimiter="\t")
    cited = [cell for row in rows if row and name_key(row[0]).endswith("filename") for cell in row]
    if not obtained(_file_names(study, cited, "s")):
        raise InputError(f"{study} is empty in MetaboLights: it has no sample file (s_*.txt).")
    assays = obtained(_file_names(study, cited, "a"))
    matrices = _file_names(study, [m for name in assays for m in _matrices(folder / name)], "m")
    found = obtained(matrices)
    if len(found) < max(1, len(matrices)):  # matrices get renamed, and their assay files forget
        found += obtained(_file_names(study, _listed(study), "m"))
    if not found:
        named = f" (its assays name {listing(matrices, 3)})" if matrices else ""
        raise InputError(
            f"{study} has no abundances in MetaboLights: there is no metabolite assignment "
            f"file{named}. Its raw spectra need peak picking first."
        )


def _obtain(study: str, path: Path, progress: bool) -> bool:
    """Whether the study has this file.

    The web service answers 400 or 403 to its own failures too, so those count only once the file
    server has said that there is no such file.
    """
    if path.exists():
        return True
    name, outage = quote(path.name, safe=""), None
    try:
        fetch(f"{address('METABOLIGHTS_FILES')}/{study}/{name}", path, progress=progress)
        return True
    except Unreachable as error:
        outage = error
    except Absent as reply:
        outage = None if reply.status in (200, 404, 410) else _outage(study, path.name)
    try:
        url = f"{address('METABOLIGHTS_API')}/studies/{study}/download?file={name}"
        fetch(url, path, progress=progress)
    except Absent as reply:
        if outage is not None:
            raise outage from None
        if path.name != _INVESTIGATION:
            if reply.status not in (200, 404, 410) and not _is_unlisted(study, path.name):
                raise _outage(study, path.name) from None
        elif reply.status == 401:
            raise InputError(
                f"{study} is private in MetaboLights. If it is yours, download its ISA-Tab files "
                "and give their folder."
            ) from None
        elif reply.status in (400, 403):
            raise InputError(
                f"{study} is unknown to MetaboLights' public server, or the service is failing. "
                "Check the accession against list_studies, or try again later."
            ) from None
    return path.exists()


def _outage(study: str, name: str) -> Unreachable:
    return Unreachable(
        f"{name} of {study} could not be downloaded: MetaboLights is failing. Try again later; "
        "the files so far are kept."
    )


def _is_unlisted(study: str, name: str) -> bool:
    """Whether the file server lists the study's folder, without this file."""
    listed = _listed(study)
    return bool(listed) and name not in listed


def _matrices(assay: Path) -> list[str]:
    cells = text_grid(read_text(assay), assay.name, "\t").cells
    wanted = [name_key(title) == "metaboliteassignmentfile" for title in cells[0].tolist()]
    return cells[1:, wanted].ravel().tolist()


def _listed(study: str) -> list[str]:
    try:
        page = fetch_text(f"{address('METABOLIGHTS_FILES')}/{study}/", web_page=True)
    except Absent:
        return []
    links = [unquote(html.unescape(link)) for link in re.findall(r'href="([^"]+)"', page)]
    return [link.rpartition("/")[2] for link in links]


def _file_names(study: str, cells: list[str], letter: str) -> list[str]:
    """The names of one kind of ISA-Tab file among these cells. None can lead out of a folder."""
    names = []
    for name in dict.fromkeys(cell.strip() for cell in cells):
        if re.fullmatch(rf"(?is)(.*[/\\])?{letter}_.*\.(txt|tsv)", name):
            if re.search(r"[/\\\x00-\x1f]", name):
                raise InputError(
                    f"{study} names the file {name!r}, which is not a plain file name and could "
                    "lead out of the cache. Download the study by hand and give its folder."
                )
            names.append(name)
    return names
