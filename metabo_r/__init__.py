"""Biomarker discovery for metabolomics. The public names are listed in ``__init__.pyi``."""

import lazy_loader

from metabo_r.version import __version__ as __version__

# Loaded on first use: numba and scikit-learn take seconds to import.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
