"""What tools call the quantities that they report for each peak."""

import re

from metabo_r.core.text import name_key

# The abundances, the usual one first.
_ABUNDANCES = (
    r"(total|peak)?area(counts|top)?",
    r"resp(onse)?|(peak|raw)?(intensity|abundance)|raw",
    r"values?|measurement|signal|quantity|level",
    r"(final|calc|calculated)?(conc(entration)?|am(oun)?t)(pp[mb]|[mμunp](m|mol|g)\w{0,3})?",
    r"(max|peak)?height",
    r"(area|height|response)ratio|norm(ali[sz]ed)?(area|intensity|abundance|value)?|correctedarea",
    r"log(2|10)?|ln|scaled|corrected|pct|percent",
)
_OTHER = re.compile(r"rt|ret(ention)?time|mz|fwhm|width|sn|signalnoise|accuracy|status|score|flag")


def abundance_rank(title: str) -> int | None:
    """0 for an area, more for the other abundances, and None for any other title."""
    key = name_key(re.sub(r"[(\[].*", "", title))
    return next((k for k, known in enumerate(_ABUNDANCES) if re.fullmatch(known, key)), None)


def is_measure(title: str) -> bool:
    key = name_key(re.sub(r"[(\[].*", "", title))
    return abundance_rank(title) is not None or bool(_OTHER.fullmatch(key))
