"""The Metabolomics Workbench: a study's analyses as one mwTab file, and their results files."""

import re
import time
from contextlib import suppress
from pathlib import Path

from metabo_r.core.errors import InputError, listing
from metabo_r.io.files import read_text
from metabo_r.io.formats.mwtab import is_mwtab
from metabo_r.io.repositories.settings import address, number
from metabo_r.io.repositories.transfer import Absent, Unreachable, fetch, fetch_text

_RESULTS_NAME = re.compile(r"(?m)^(\w+:\w*RESULTS_FILE[ \t]+)[^\t\n]*?\.\w{3,4}(?=\s|$)")
_PAUSE = 3  # in units of the WAIT setting; the Workbench's own client waits as long


def public_studies() -> list[str]:
    return re.findall(r'"(ST\d+)"', fetch_text(_rest("study_id/ST/analysis")))


def download(accession: str, folder: Path, progress: bool) -> None:
    analyses = [accession] if accession.startswith("AN") else _analyses(accession)
    found = {analysis: _mwtab(analysis, accession, folder, progress) for analysis in analyses}
    if not any(has_values for _, has_values in found.values()):
        raise InputError(
            f"{accession} has no abundances: the Metabolomics Workbench gives no results for "
            f"{listing(found)}. Try again later."
        )
    text = "\n".join(text for text, _ in found.values())
    (folder / f"{accession}.txt").write_text(text, encoding="utf-8", newline="")


def _rest(query: str) -> str:
    return f"{address('WORKBENCH')}/rest/study/{query}"


def _analyses(study: str) -> list[str]:
    found = []
    with suppress(Absent):
        found = re.findall(r'"(AN\d+)"', fetch_text(_rest(f"study_id/{study}/analysis")))
    if not found:
        raise _not_public(study)
    return sorted(set(found))


def _mwtab(analysis: str, accession: str, folder: Path, progress: bool) -> tuple[str, bool]:
    """An analysis, and whether it has values. One with none says so when it is read."""
    path = folder / f".{analysis}"  # hidden from readers, and kept for a download that resumes
    found = _obtain(_rest(f"analysis_id/{analysis}/mwtab/txt"), path, progress)
    if not (found and is_mwtab(text := read_text(path))):
        raise _not_public(analysis if analysis == accession else f"{analysis} of {accession}")
    stated = re.search(r"STUDY_ID\W+(ST\d+)", text)
    results = f"{stated[1] if stated else accession}_{analysis}_Results.txt"
    # The server's name for the file is replaced by ours, which is safe and unique.
    text, named = _RESULTS_NAME.subn(lambda match: match[1] + results, text)
    url = f"{address('WORKBENCH')}/studydownload/{results}"
    beside = bool(named) and _obtain(url, folder / results, progress)
    return text, beside or "_DATA_START" in text


def _obtain(url: str, path: Path, progress: bool) -> bool:
    if not path.exists():
        time.sleep(_PAUSE * number("WAIT"))
        try:
            fetch(url, path, progress=progress)
        except Absent as reply:
            if reply.status in (400, 401, 403) and not path.name.startswith("."):
                raise Unreachable(
                    f"{url} could not be downloaded: the server answered {reply.status}. Try "
                    "again later."
                ) from None
    return path.exists()


def _not_public(name: str) -> InputError:
    return InputError(
        f"The Metabolomics Workbench gives nothing for {name}: it is unknown, private or empty. "
        "Check the accession, or try again later."
    )
