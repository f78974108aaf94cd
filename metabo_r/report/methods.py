"""The methods paragraph, written from the record of the steps that ran."""

import re
from dataclasses import dataclass

from metabo_r.core.errors import InputError
from metabo_r.core.results import Result

#: By the key with which a step cites them, as in ``[@enot]``.
_REFERENCES = {
    "godon": "Godon et al. (2025). On Selecting Robust Approaches for Learning Predictive "
    "Biomarkers in Metabolomics Data Sets. Analytical Chemistry. doi:10.1021/acs.analchem.5c01049",
    "enot": "Enot DP, Beckmann M, Overy D, Draper J (2006). Predicting interpretability of "
    "metabolome models based on behavior, putative identity, and biological relevance of "
    "explanatory signals. PNAS 103(40):14865-14870. doi:10.1073/pnas.0605152103",
    "berrett": "Berrett TB, Wang Y, Barber RF, Samworth RJ (2020). The conditional permutation "
    "test for independence while controlling for confounders. J R Stat Soc B 82(1):175-197.",
    "li": "Li F, Morgan KL, Zaslavsky AM (2018). Balancing covariates via propensity score "
    "weighting. J Am Stat Assoc 113(521):390-400.",
    "piironen": "Piironen J, Paasiniemi M, Vehtari A (2020). Projective inference in "
    "high-dimensional problems: prediction and feature selection. Electron J Stat 14(1):2155-2197.",
    "lange": "Lange E, Schallert K, Schwerdt J, Ghosh S, Hentschel A, Reinders Y, Heyer R. The "
    "Omics Molecule Extractor: A Web Application for the Selection of Potential Biomarker Panels. "
    "PMC12772118.",
}
_CITATION = re.compile(rf"\[@({'|'.join(_REFERENCES)})\]")


@dataclass(frozen=True)
class Methods:
    text: str
    references: list[str]


def methods(result: Result) -> Methods:
    seed = "" if result.seed is None else f" (seed {result.seed})"
    steps = result.steps or ("That version kept no record of its steps; see the settings.",)
    text = " ".join([f"Data were analysed with metabo_r {result.version}{seed}.", *steps])
    cited = list(dict.fromkeys(_CITATION.findall(text)))
    numbered = _CITATION.sub(lambda found: f"[{cited.index(found[1]) + 1}]", text)
    return Methods(numbered, [_REFERENCES[key] for key in cited])


def methods_text(result: Result) -> str:
    """The methods paragraph of a result, with its references, as its report has it.

    Parameters
    ----------
    result
        Of `analyze`, or of any single analysis.

    Returns
    -------
    str
    """
    if not isinstance(result, Result):
        raise InputError(f"result must come from an analysis, got {type(result).__name__}.")
    written = methods(result)
    references = [f"[{number}] {text}" for number, text in enumerate(written.references, 1)]
    return "\n".join([written.text, "", *references]).strip()
