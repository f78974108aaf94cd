"""Means, deviations and other statistics that stand among the samples."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from metabo_r.core.text import name_key, words_of
from metabo_r.io.classes import control_kind
from metabo_r.io.roles.body import flags, has_digit, spread_over

_PLAIN = (
    r"means?|averages?|avg|median|st ?dev|std ?(dev|err)\w*|standard (deviation|error)|variance"
    r"|geomean|subtotals?|mittelwert|moyenne|fold ?change|log ?(fc|fold)|[pq] ?val(ue)?s?|t ?test"
    r"|anova|fdr|p ?adj|adj p"
)
# SD is also a strain of rat, and a sample can be a total extract.
_SHORT = r"sd|sem?|r?sd|cv|av[eg]?|sum|totals?|min(imum)?|max(imum)?|ratio|fold|fc|vip|iqr|count"
_ALONE = re.compile(
    r"(grand|row|column|overall)?(totals?|sum|mean|average|avg|median|sd|sem|stdev|stddev|rsd|cv)"
    r"|tic|total(area|intensity|signal|ion(count|current))"
)
_LONGEST_GROUP = 200
_PROBE, _PROOF = 12, 400  # features on which a statistic is looked for, and then confirmed
_FEWEST_FEATURES = 4


def is_summary_name(title: str) -> bool:
    """Whether a title is nothing but the name of a statistic."""
    return bool(_ALONE.fullmatch(name_key(title)))


def named_summaries(titles: Sequence[str]) -> np.ndarray:
    """Titles such as ``control_mean``, unless the samples themselves are all named so."""
    plain = flags(re.compile(rf"\b({_PLAIN})\b").search, [words_of(title) for title in titles])
    short = flags(re.compile(rf"\b({_SHORT})\b|^[npq]$|^std$").search, [*map(words_of, titles)])
    # A short word beside a number is a statistic only where a mean has that number too.
    stems = {_stem(title) for title, found in zip(titles, plain, strict=True) if found}
    short &= flags(lambda title: not has_digit(title) or _stem(title) in stems, titles)
    short &= plain.any() | flags(lambda title: len(title) > 3 or is_summary_name(title), titles)
    found = plain | short
    if (~found & ~flags(control_kind, titles)).sum() >= 2:
        return found
    means = flags(re.compile(r"\b(mean|average|avg|median)\b").search, [*map(words_of, titles)])
    return flags(is_summary_name, titles) | (found & ~means & means.any())


def computed_rows(values: np.ndarray, groups: Sequence[np.ndarray] = ()) -> dict[int, str]:
    """The rows that are a statistic of a run of other rows, or of one of the ``groups``."""
    complete = np.flatnonzero(~np.isnan(values).any(axis=0))
    proof = values[:, spread_over(complete, _PROOF)]
    variety = (np.diff(np.sort(proof, axis=0), axis=0) > 0).sum(axis=0)
    proof = proof[:, np.argsort(-variety, kind="stable")[: (2 * variety >= len(values)).sum()]]
    if len(values) < 4 or proof.shape[1] < _FEWEST_FEATURES:
        return {}
    # In a dilution series, rows are sums and means of each other by design.
    if np.linalg.matrix_rank(proof[:50, :_PROBE] / np.abs(proof[:50, :_PROBE]).max()) < 3:
        return {}
    slack = np.minimum(_last_digit(proof) + 1e-6 * np.abs(proof), 0.03 * _spread(proof))
    found: dict[int, str] = {}
    for row, members in _candidates(proof[:, :_PROBE], slack[:, :_PROBE], groups):
        others = proof[members[members != row]]
        if row in found or len(others) < 2 or np.median(others.std(axis=0) / slack[row]) < 5:
            continue
        for name, statistic in (
            ("mean", others.mean(axis=0)),
            ("median", np.median(others, axis=0)),
            ("sum", others.sum(axis=0)),
            ("standard deviation", others.std(axis=0, ddof=1)),
            ("standard error", others.std(axis=0, ddof=1) / np.sqrt(len(others))),
        ):
            if (np.abs(statistic - proof[row]) <= slack[row]).mean() > 0.9:
                found[row] = f"the {name} of {len(others)} others"
    return found


def _stem(title: str) -> str:
    return name_key(re.sub(rf"(?i)(?<![a-z])({_PLAIN}|{_SHORT})(?![a-z])", "", title))


def _spread(values: np.ndarray) -> np.ndarray:
    return np.maximum(np.subtract(*np.percentile(values, [75, 25], axis=0)), 1e-300)


def _last_digit(values: np.ndarray) -> np.ndarray:
    """The unit to which each row was rounded."""
    unit = np.zeros((len(values), 1))
    for decimals in range(8, -1, -1):
        unit[(np.round(values, decimals) == values).all(axis=1)] = 10.0**-decimals
    return unit


def _candidates(
    probe: np.ndarray, slack: np.ndarray, groups: Sequence[np.ndarray]
) -> Iterator[tuple[int, np.ndarray]]:
    """Rows with the rows that they may summarise. Sorting keeps this near linear."""
    count, centre = len(probe), probe.mean(axis=0)
    for members in (np.arange(count), *groups):
        # A row that is the mean or the median of the others is also that of all.
        for statistic in (probe[members].mean(axis=0), np.median(probe[members], axis=0)):
            near = (np.abs(probe - statistic) <= slack).mean(axis=1) > 0.9
            yield from ((int(row), members) for row in np.flatnonzero(near))
    by_first = np.argsort(probe[:, 0])
    first, reach = probe[by_first, 0], slack[:, 0].max()
    centred = np.vstack([np.zeros(probe.shape[1]), probe - centre])
    sums, squares = np.cumsum(centred, axis=0), np.cumsum(centred**2, axis=0)
    for size in range(2, min(count, _LONGEST_GROUP + 1)):
        mean = (sums[size:] - sums[:-size]) / size
        variance = (squares[size:] - squares[:-size] - size * mean**2) / (size - 1)
        deviation = np.sqrt(np.maximum(variance, 0))
        for statistic in (mean + centre, (mean + centre) * size, deviation, deviation / size**0.5):
            low = np.searchsorted(first, statistic[:, 0] - reach)
            hits = np.searchsorted(first, statistic[:, 0] + reach, "right") - low
            starts = np.repeat(np.arange(len(low)), hits)
            rows = by_first[np.repeat(low - np.cumsum(hits) + hits, hits) + np.arange(hits.sum())]
            fits = (np.abs(statistic[starts] - probe[rows]) <= slack[rows]).mean(axis=1) > 0.9
            for row, start in zip(rows[fits], starts[fits], strict=True):
                yield int(row), np.arange(start, start + size)
