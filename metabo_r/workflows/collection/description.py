"""Tasks in words, and the map of those words (the benchmark paper's Figure 1)."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import TfidfVectorizer

from metabo_r.core.errors import InputError
from metabo_r.core.results import table
from metabo_r.core.text import texts
from metabo_r.data.dataset import Dataset
from metabo_r.io.metadata import inner_key

#: Turns a list of texts into a matrix with one row for each.
Embed = Callable[[list[str]], Any]

UNKNOWN = "unknown"
_KEYWORDS = {
    "cancer": r"cancer|carcinoma|tumou?r",
    "disease": r"disease|diagnos|syndrome",
    "mutation": r"mutat|mutant|genotype|knock ?out",
    "treatment": r"treat",
    "cultivar": r"cultivar|variety",
    "diet": r"\bdiet",
    "location": r"location",
    "age": r"\bage\b",
    "birth": r"birth",
}
_TECHNIQUES = {
    "NMR": r"nmr",
    "GCMS": r"gc(xgc)?[ _-]?ms",
    "LCMS": r"lc[ _-]?ms",
    "DIMS": r"(?<![a-z])(di|fia)[ _-]?ms",
}
_MOST_WORDS = 5000  # bounds the dense matrix that goes into the PCA


def describe(data: Dataset, assay: str, variable: str) -> dict[str, str]:
    """The ``organism``, ``technique``, ``keyword`` and ``description`` of a task."""
    named = [name for name in data.samples if inner_key(name) in ("organism", "species")]
    organisms = [name for name in texts(data.samples[named[0]]) if name] if named else []
    organism = pd.Series(organisms).mode()[0] if organisms else ""
    phenotype = " ".join([variable.rpartition("[")[2].rstrip("]"), *reversed(data.classes)])
    return {
        "organism": organism or UNKNOWN,
        "technique": _first_match(_TECHNIQUES, " ".join([assay, *data.samples]), UNKNOWN),
        "keyword": _first_match(_KEYWORDS, phenotype, "other"),
        "description": f"{phenotype} {organism}".strip(),
    }


def description_map(tasks: pd.DataFrame, embed: Embed | None = None) -> pd.DataFrame:
    """Each ``task`` on the first two principal components, ``x`` and ``y``, of its description."""
    points = np.zeros((len(tasks), 2))
    if len(tasks) > 1:
        vectors = _vectors(list(tasks["description"]), embed or _tfidf)
        if np.ptp(vectors, axis=0).any():
            count = min(2, *vectors.shape)
            points[:, :count] = PCA(count, random_state=0).fit_transform(vectors)
    return table(zip(tasks["task"], *points.T, strict=True), task=str, x=float, y=float)


def _first_match(patterns: dict[str, str], text: str, otherwise: str) -> str:
    found = (name for name, pattern in patterns.items() if re.search(pattern, text.casefold()))
    return next(found, otherwise)


def _tfidf(descriptions: list[str]) -> Any:
    words = TfidfVectorizer(token_pattern=r"\w+|[^\w\s]{2,}|^\W*$", max_features=_MOST_WORDS)
    return words.fit_transform(descriptions)


def _vectors(descriptions: list[str], embed: Embed) -> np.ndarray:
    given = embed(descriptions)
    try:
        vectors = np.asarray(given.toarray() if issparse(given) else given, dtype=float)
    except (TypeError, ValueError):
        vectors = np.zeros(0)
    shaped = vectors.ndim == 2 and len(vectors) == len(descriptions) and vectors.size
    if not (shaped and np.isfinite(vectors).all()):
        raise InputError(
            f"embed must return finite numbers, one row for each of the {len(descriptions):,} "
            "descriptions that it is given."
        )
    return vectors
