"""Biomarker discovery for metabolomics. The public names are listed in ``__init__.pyi``."""

from typing import Any

import lazy_loader

from metabo_r.core.options import with_shared_docs
from metabo_r.version import __version__ as __version__

# Loaded on first use: numba and scikit-learn take seconds to import.
_load, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> Any:
    return with_shared_docs(_load(name))
