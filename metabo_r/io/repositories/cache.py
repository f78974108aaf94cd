"""Studies in the user's cache. A study's folder appears only once it is complete."""

import shutil
from pathlib import Path

from filelock import FileLock

from metabo_r.core.errors import InputError, check_choice
from metabo_r.io.repositories import metabolights, workbench
from metabo_r.io.repositories.accessions import is_accession
from metabo_r.io.repositories.settings import cache_folder
from metabo_r.io.repositories.transfer import Absent, Unreachable

_REPOSITORIES = {
    "metabolights": metabolights.public_studies,
    "workbench": workbench.public_studies,
}


def download_study(accession: str, *, refresh: bool = False, progress: bool = True) -> str:
    """Fetch a public study's metadata and matrices into the cache, unless they are there.

    Parameters
    ----------
    accession
        A MetaboLights study such as ``"MTBLS1"``, or a Metabolomics Workbench study or analysis
        such as ``"ST000017"`` or ``"AN000035"``.
    refresh
        Download it again. The old copy stays until the new one is complete.
    progress
        Show a bar for slow files.

    Returns
    -------
    str
        The study's folder.
    """
    if not is_accession(accession):
        raise InputError(
            f"accession must look like MTBLS1, ST000017 or AN000035, got {accession!r}."
        )
    folder = cache_folder() / accession.strip().upper()
    if refresh or not folder.is_dir():
        try:
            folder.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(folder.with_name(f".{folder.name}.lock")):
                if refresh or not folder.is_dir():  # another process may have been first
                    _download(folder, refresh, bool(progress))
        except OSError as error:
            raise InputError(
                f"{accession} cannot be saved: {error}. Set METABO_R_CACHE to a folder with room."
            ) from None
    return str(folder)


def list_studies(repository: str = "metabolights") -> list[str]:
    """The accessions of the public studies of ``"metabolights"`` or ``"workbench"``, in order."""
    check_choice("repository", repository, _REPOSITORIES)
    try:
        found = _REPOSITORIES[repository]()
    except Absent:
        found = []
    if not found:
        raise InputError(f"The {repository} service listed no studies. Try again later.")
    return sorted(set(found), key=lambda name: (len(name), name))


def _download(folder: Path, refresh: bool, progress: bool) -> None:
    partial, old = (folder.with_name(f".{folder.name}.{end}") for end in ("partial", "old"))
    if refresh:
        shutil.rmtree(partial, ignore_errors=True)
    partial.mkdir(exist_ok=True)
    download = metabolights.download if folder.name.startswith("MTBLS") else workbench.download
    try:
        download(folder.name, partial, progress)
    except Unreachable:
        raise  # the files so far serve the next attempt
    except InputError:
        shutil.rmtree(partial)
        raise
    if folder.exists():
        shutil.rmtree(old, ignore_errors=True)
        folder.rename(old)
    partial.rename(folder)
    shutil.rmtree(old, ignore_errors=True)
