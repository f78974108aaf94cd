"""Tell the measurements in a hand-made table from its ids, labels and other metadata."""

import re
from collections.abc import Callable, Collection, Sequence

import numpy as np

from metabo_r.core.errors import listing
from metabo_r.core.text import find_name, name_key
from metabo_r.io.cells import Numbers, is_number

# Column names without case or punctuation.
_ID = "(id|no|nr|num|number|code|name|index)?"
LABEL_NAME = re.compile(
    r"(sample|study)?(class|group|label|condition|phenotype)(e?s)?|target|outcome|diagnosis"
)
SUBJECT_NAME = re.compile(
    r"(study)?(subject|subj|patient|participant|person|individual|volunteer|proband|donor|animal"
    rf"|mouse|rat|pig|cow|dog|horse|sheep|monkey)({_ID}|identifier)|pid|(pat|pt|indiv)id"
)
BATCH_NAME = re.compile(
    r"(analytical|analysis|run|(lc|gc)?(ms)?|nmr|extraction|injection|acquisition|measurement"
    rf"|sample|prep(aration)?|processing|assay|kit)(batch|plate)({_ID}|barcode|label)"
)
ORDER_NAME = re.compile(
    r"(inj|injection|run|acquisition|analysis|analytical|measurement)?(order|sequence)"
    r"|(inj|injection)(no|nr|num|number|index)?|run(no|nr|num|number|index)"
)
INDEX_NAME = re.compile(r"idx|index|row(id|no|num|number|names?)?|unnamed\d+|nr|num|number")
_OTHER_NAME = re.compile(
    rf"(sample|run|pair|family|litter|cage|site|cent(er|re)|cohort|block|well|vial|box|rack){_ID}"
    rf"|(bio|tech|biological|technical)?(rep|replicate){_ID}|(class|group|label|case|status){_ID}"
    r"|age((in)?(y|yrs?|years|months|weeks|days)|at.+|group)?|sex|gender|(fe)?male|bmi(kgm2?)?"
    r"|(body|sample|tissue|dry|fresh)?(weight|height|volume|amount)(k?g|mg|c?m|[uμm]l)?|bodymass.*"
    r"|(run|sampling|collection|injection)?(time(point)?|date|day|week|month|year|visit)s?"
    r"|treatment|dose|genotype|disease(stat(e|us))?|stage|grade|smok(er|ing)(status)?|race"
    r"|ethnicity|(sample)?type|qc|dilution(factor)?|osmolality|barcode|position|total|sum|mean"
)
_ID_NAME = re.compile(
    r"(parent)?samples?(id|ids|names?|code|identifier|identification)?|id|(raw)?file(name)?"
)
_KINDS = (_ID_NAME, LABEL_NAME, SUBJECT_NAME, BATCH_NAME, ORDER_NAME, INDEX_NAME, _OTHER_NAME)
_METADATA_NAME = re.compile("|".join(kind.pattern for kind in _KINDS))
_PHRASE = re.compile(
    r"(?i)(age|bmi)[ _.(]\D*"
    r"|\D*[ _.](age|bmi|batch|order|seq|id|date|sex|gender|group|class|label|status)"
)
_FEWEST_FOR_AN_INDEX = 8


def is_id_name(name: str) -> bool:
    """Whether a column of this name holds sample ids."""
    return bool(_ID_NAME.fullmatch(name_key(name)))


def is_metadata_name(name: str) -> bool:
    if name in ("#", "No", "No.", "no", "y"):  # NO is nitric oxide, and Y is tyrosine
        return True
    return bool(_METADATA_NAME.fullmatch(name_key(name)) or _PHRASE.fullmatch(name))


def metadata_columns(
    names: Sequence[str],
    numbers: Numbers,
    cells_of: Callable[[int], list[str]],
    named: Collection[str],
) -> tuple[np.ndarray, list[str]]:
    """Which columns are not measurements, and notes. ``named`` are known not to be.

    Text in a column that is left over is a mistake, for the caller to report.
    """
    count = (~np.isnan(numbers.values)).sum(axis=0)
    words = numbers.is_text.sum(axis=0)
    # Numbers with the other decimal mark are no labels.
    for column in np.flatnonzero(words > count).tolist():
        count[column] = sum(map(is_number, cells_of(column)))
    given = {find_name(name, names) for name in named}
    asked = np.array([name in given for name in names], dtype=bool)
    by_name = np.array([is_metadata_name(name) for name in names], dtype=bool)
    metadata = asked | by_name | ((words > 0) & (count == 0))
    measured = np.flatnonzero(~metadata & (words == 0) & (count > 0))
    outside = np.ones(len(names), dtype=bool)
    if len(measured):
        outside[measured[0] : measured[-1]] = False
    metadata |= outside & (words > count)
    counters = _counts_rows(numbers.values) & ~metadata
    if counters.sum() <= min(3, len(measured) / 2):  # more of them are rank-transformed data
        metadata |= counters
    doubtful = _doubtful(numbers.values, metadata)
    for column in np.flatnonzero(doubtful[: np.flatnonzero(metadata).max(initial=0) + 1]).tolist():
        metadata[column] = _is_serial(numbers.values[:, column], first=column == 0)
    all_names = np.array(names, dtype=object)
    notes = []
    unasked = metadata & ~asked & (all_names != "") & ((count > words) | ~outside)
    if unasked.any():
        notes.append(f"Kept as sample metadata, not features: {listing(all_names[unasked], 20)}.")
    if (doubtful := doubtful & ~metadata).any():
        notes.append(
            f"Read as features, but they may be metadata: {listing(all_names[doubtful], 20)}. "
            "If so, name them in exclude=."
        )
    return metadata, notes


def id_column(
    names: Sequence[str],
    columns: Sequence[int],
    cells_of: Callable[[int], list[str]],
    is_text: np.ndarray,
    named: Collection[str],
) -> int | None:
    """Which of these metadata columns holds the sample ids, if any does."""
    given = {find_name(name, names) for name in named}
    ranked = []
    for column in columns:
        name, cells = names[column], [cell for cell in cells_of(column) if cell]
        key, unique = name_key(name), len(set(cells)) == len(cells) > 0
        if is_id_name(name) and cells and (unique or name not in given):
            rank = 0 if unique else 2
        elif name in given and not SUBJECT_NAME.fullmatch(key):
            continue
        elif unique and is_text[column] and not _is_grouping_name(key):
            rank = 1 if column == 0 or key == "name" or SUBJECT_NAME.fullmatch(key) else 3
        elif column == 0 and (key in ("", "name") or (unique and not _is_grouping_name(key))):
            rank = 4
        else:
            continue
        ranked.append((rank, column))
    return min(ranked)[1] if ranked else None


def recodes_labels(values: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Which columns have one value in each class, and not the same one in all."""
    names, sizes = np.unique(labels, return_counts=True)
    levels, fits = [], np.isnan(values).mean(axis=0) <= 0.2
    for name in names[sizes > 1]:
        rows = values[labels == name]
        levels.append(np.fmin.reduce(rows))
        fits &= ~(np.fmax.reduce(rows) > levels[-1])
    if len(levels) < 2:
        return np.zeros(values.shape[1], dtype=bool)
    return fits & (np.fmax.reduce(levels) > np.fmin.reduce(levels))


def _is_grouping_name(key: str) -> bool:
    return any(name.fullmatch(key) for name in (LABEL_NAME, BATCH_NAME, ORDER_NAME, _OTHER_NAME))


def _counts_rows(values: np.ndarray) -> np.ndarray:
    """Which columns number the rows from 0 or 1, in any order."""
    rows = len(values)
    if rows < _FEWEST_FOR_AN_INDEX:
        return np.zeros(values.shape[1], dtype=bool)
    low = values.min(axis=0)
    found = np.isin(low, (0, 1)) & (values.max(axis=0) == low + rows - 1)
    steps = np.diff(np.sort(values[:, found], axis=0), axis=0)
    found[found] = (steps == 1).all(axis=0)
    return found


def _is_serial(values: np.ndarray, *, first: bool) -> bool:
    """Whole numbers that never repeat: ids in the first column, elsewhere an order with gaps."""
    if (values % 1 != 0).any() or len(np.unique(values)) < len(values):
        return False
    return first or (len(values) >= _FEWEST_FOR_AN_INDEX and np.ptp(values) < 3 * len(values))


def _doubtful(values: np.ndarray, metadata: np.ndarray) -> np.ndarray:
    """Features that stand inside the block of metadata, or hold whole numbers at its edge."""
    doubtful = np.zeros(len(metadata), dtype=bool)
    features, others = np.flatnonzero(~metadata), np.flatnonzero(metadata)
    if len(features) < 3:
        return doubtful
    leading = others[others < features[len(features) // 2]]
    doubtful[features[features < leading.max(initial=0)]] = True
    probe = values[:200, features]
    varies = np.fmax.reduce(probe) > np.fmin.reduce(probe)
    whole = varies & ~(probe % 1 > 0).any(axis=0)
    if whole.sum() < varies.sum() / 2:
        at_edge = np.cumprod(whole) + np.cumprod(whole[::-1])[::-1]
        doubtful[features[at_edge > 0]] = True
    return doubtful
