"""Where downloads come from and go to. Each setting is an environment variable."""

import os
from pathlib import Path

from platformdirs import user_cache_path

from metabo_r.core.errors import InputError, check_number

_DEFAULTS = {
    "METABOLIGHTS_FILES": "https://ftp.ebi.ac.uk/pub/databases/metabolights/studies/public",
    "METABOLIGHTS_API": "https://www.ebi.ac.uk/metabolights/ws",
    "WORKBENCH": "https://www.metabolomicsworkbench.org",
    "TIMEOUT": "60",
    "RETRIES": "4",
    "WAIT": "1",
}


def cache_folder() -> Path:
    given = os.environ.get("METABO_R_CACHE")
    return Path(given).expanduser() if given else user_cache_path("metabo_r") / "studies"


def address(name: str) -> str:
    text = _setting(name)
    if not text.startswith(("http://", "https://")):
        raise InputError(f"METABO_R_{name} must start with http:// or https://, got {text!r}.")
    return text.rstrip("/")


def number(name: str, low: float = 0) -> float:
    try:
        value: float | str = float(_setting(name))
    except ValueError:
        value = _setting(name)
    return check_number(f"METABO_R_{name}", value, low)


def _setting(name: str) -> str:
    return os.environ.get(f"METABO_R_{name}") or _DEFAULTS[name]
