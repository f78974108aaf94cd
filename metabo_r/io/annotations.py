"""Feature annotations under the names that every workflow uses: name, mz, rt and polarity."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from metabo_r.core.text import NO_LABEL, name_key, texts, unique_names
from metabo_r.io.cells import TEXT, parse_numbers

# What tools call each annotation, without case or punctuation, the most telling first.
_SPELLINGS = {
    "name": (
        "name|(metabolite|compound|chemical|biochemical|feature|molecule|analyte)names?"
        "|metaboliteidentification|biochemical|metabolites?|accepteddescription|label"
        "|rowidentity.*|compounddbidentitycompoundname|spectraldbmatchescompoundname"
        "|binbasename|compound|molecule|analyte|peptide"
    ),
    "mz": (
        "(row|average|avg|mean|med|precursor|observed|measured)?mz(med|meas)?|(exp)?masstocharge"
        "|moverz.*|quant.*(mz|mass)"
    ),
    "rt": (
        "(row|average|avg|mean|med)?(rt|rtmed|ret(ention)?time)(in)?(mins?|minutes|s|sec|seconds)?"
    ),
    "polarity": "(scan)?polarity|(ion|ioni[sz]ation|esi)?mode",
}
_MASS = r"(exact|neutral|monoisotopic|calc|molecular)?(mass|mw)(da)?|molecularweight"
_OTHER_ANNOTATIONS = re.compile(
    r"(mz|rt)(min|max|range.*)|npeaks|mslevel|peakidx|eicno|pcgroup|isotopes?|adducts?(type)?"
    r"|(row|feature|compound|comp|chem|peak|alignment|metabolite)id|(molecular|chemical)?formula"
    rf"|{_MASS}|charge|ccs|ri"
    r"|retentionindex|(hmdb|kegg|pubchem|chebi|cas|chemspider)(c?id)?|inchi(key)?|smiles|ppm"
    r"|chemicalshift|(super|sub)?pathway|msilevel|(log2?)?(fold(change)?|fc)|tstat|anova|vip|fdr"
    r"|(adj)?[pq]val(ue)?|padj|(qc)?(rsd|cv)(qc)?|maxint|databaseidentifier|taxid"
    r"|ret(ention)?(index|idx)|ki|kovats.*|mmeas|msigma|.*score|mob.*k0|ions|flags|boxplot"
    r"|(d|.*(δ|delta|mass|mz|error|diff|dev(iation)?))(ppm|mda)"
    r"|transition|(precursor|product)charge|collisionenergy|dwell(time)?"
    r"|(meta)?groupid|goodpeakcount|maxquality|(expectedrt|ppm)diff|parent|isotopelabel|(bb|binbase)id"
    r"|(product|fragment|theoretical|calc|delta)m(z|ass)|mass(error|defect|spec(trum)?)|(l|u)?lo[dq]"
    r"|(max(imum)?|base)?(peak)?(intensity|abundance|area|width)|fwhm|sn|snr|fill|n?(missing|detected)"
)
_FEATURE_NAMES = re.compile(
    r"(metabolite|compound|feature|molecule|variable|peak|analyte|lipid|protein|gene|bin|bucket"
    r"|biochemical)s?(id|name|identification)?|datamatrix|mzrt"
)
_SHOWS_POLARITY = re.compile(r".*adduct.*|(best|reference)ion|platform")
_UNKNOWN = re.compile(r"unknown|unidentified|no match|null|-", re.IGNORECASE)
_LONGEST_RUN = 100  # minutes; larger retention times of no stated unit are seconds


def standard_name(column: str) -> str | None:
    """``name``, ``mz``, ``rt`` or ``polarity``, if the column is one of them."""
    key = name_key(column)
    return next((name for name, known in _SPELLINGS.items() if re.fullmatch(known, key)), None)


def is_annotation_name(column: str) -> bool:
    """Whether a column of this name describes features, as m/z or a formula does."""
    kind = standard_name(column)
    return kind in ("mz", "rt") or bool(_OTHER_ANNOTATIONS.fullmatch(name_key(column)))


def describes_features(column: str) -> bool:
    """Whether a table with this column must have a feature in each row."""
    return standard_name(column) == "mz" or bool(_FEATURE_NAMES.fullmatch(name_key(column)))


def polarity_of(text: str) -> str | None:
    """The one polarity that a text such as ``NEG``, ``positive scan`` or ``[M+H]+`` states."""
    positive = re.search(r"(?<![a-z])pos(itive)?(?![a-z])|(^|\]\d?)\+$", text, re.IGNORECASE)
    negative = re.search(r"(?<![a-z])neg(ative)?(?![a-z])|\]\d?-$", text, re.IGNORECASE)
    return None if bool(positive) == bool(negative) else "positive" if positive else "negative"


def feature_table(
    names: Sequence[str], annotations: pd.DataFrame | None
) -> tuple[pd.DataFrame, list[str]]:
    """The ``features`` table of a data set, and notes. ``annotations`` go by position.

    A feature with no name of its own takes its annotated name, or else its mass and time.
    """
    other = pd.DataFrame(index=range(len(names))) if annotations is None else annotations
    other = other.reset_index(drop=True)
    other.columns = pd.Index(unique_names(texts(other.columns), "column "))
    standard: dict[str, pd.Series] = {}
    notes = []
    for kind in _SPELLINGS:
        for column in sorted(other.columns, key=lambda k: (k != kind, name_key(k) == "compound")):
            if standard_name(column) != kind or kind in standard:
                continue
            values = _standard_values(kind, other[column])
            if values.notna().any():
                if kind == "rt" and _in_seconds(column, values):
                    values = values / 60
                    notes.append(f"Retention times in {column!r} were taken as seconds.")
                standard[kind] = values
                other = other.drop(columns=column)
    for column in other.columns:
        if "polarity" not in standard and _SHOWS_POLARITY.fullmatch(name_key(column)):
            values = _standard_values("polarity", other[column])
            standard |= {"polarity": values} if values.notna().any() else {}
    table = pd.DataFrame(standard, index=other.index)
    if not all(names):
        made = _described(table, other)
        names = [name or substitute for name, substitute in zip(names, made, strict=True)]
    unique = unique_names(names, "F")
    other.columns = pd.Index(unique_names(["feature", *_SPELLINGS, *other.columns], "")[5:])
    table = pd.concat([pd.DataFrame({"feature": unique}), table, other], axis=1)
    return table.set_axis(pd.Index(unique)), notes


def _standard_values(kind: str, column: pd.Series) -> pd.Series:
    cells = texts(column)
    if kind == "name":
        return pd.Series([None if c in NO_LABEL or _UNKNOWN.fullmatch(c) else c for c in cells])
    if kind == "polarity":
        found = {cell: "negative" if cell == "-" else polarity_of(cell) for cell in set(cells)}
        return pd.Series([found[cell] for cell in cells])
    # No mass or time is written with grouped thousands and no decimals.
    decimal = "." if any("." in cell for cell in cells) else ","
    return pd.Series(parse_numbers(np.array([cells], dtype=TEXT), decimal).values[0])


def _in_seconds(column: str, times: pd.Series) -> bool:
    key = name_key(column)
    if re.search("(mins?|minutes)$", key):
        return False
    return bool(re.search("(s|sec)$", key) or times.max() > _LONGEST_RUN)


def _described(table: pd.DataFrame, other: pd.DataFrame) -> list[str]:
    known = table.reindex(columns=["name", "mz", "rt"])
    masses = [name for name in other.columns if re.fullmatch(_MASS, name_key(name))]
    if "mz" not in table and masses:
        known["mz"] = _standard_values("mz", other[masses[0]])
    return [
        name or ("" if np.isnan(mz) else f"M{mz:.4f}" + ("" if np.isnan(rt) else f"T{rt:.2f}"))
        for name, mz, rt in zip(texts(known["name"]), known["mz"], known["rt"], strict=True)
    ]
