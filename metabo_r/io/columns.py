"""The usual names of ids, labels, the design and other metadata."""

import re
from collections.abc import Callable, Collection, Sequence

import numpy as np

from metabo_r.core.text import find_name, name_key

# Column names without case or punctuation.
_ID = "(id|no|nr|num|number|code|name|index)?"
LABEL_NAME = re.compile(
    r"(sample|study)?(class|group|label|condition|phenotype)(e?s)?|target|outcome|diagnosis"
)
SUBJECT_NAME = re.compile(
    r"(study)?(subject|subj|patient|participant|person|individual|volunteer|proband|donor|animal"
    rf"|mouse|rat|pig|cow|calf|dog|horse|sheep|goat|monkey)({_ID}|identifier)|[pr]id|eartag"
    r"|(pat|pt|indiv|ind|sub|usubj|child|infant|mother|bird|fish|plant|tree)(id|no|nr|number)"
)
BATCH_NAME = re.compile(
    r"([a-z]*batch|(analytical|analysis|run|(lc|gc)?(ms)?|nmr|extraction|injection|acquisition"
    rf"|measurement|sample|prep(aration)?|processing|assay|kit)plate)({_ID}|barcode|label)"
    r"|(run|analysis)day"
)
ORDER_NAME = re.compile(
    r"(inj|injection|run|acquisition|analysis|analytical|measurement|(lc|gc)?ms)?(order|sequence)"
    r"|(inj|injection)(no|nr|num|number|index)?|(run|acquisition)(no|nr|num|number|index)"
    r"|orderof(injection|analysis)|(run|inj|injection)(order(pos|neg)|seq)"
)
INDEX_NAME = re.compile(r"idx|index|row(id|no|num|number|names?)?|unnamed\d+|nr|num|number")
_OTHER_NAME = re.compile(
    rf"(sample|run|pair|family|litter|cage|site|cent(er|re)|cohort|block|well|vial|box|rack){_ID}"
    rf"|(bio|tech|biological|technical)?(rep|replicate){_ID}|(class|group|label|case|status){_ID}"
    r"|age((in)?(y|yrs?|years|months|weeks|days)|at.+|group)?|sex|gender|(fe)?male|bmi(kgm2?)?"
    r"|(body|sample|tissue|dry|fresh)?(weight|height|volume|amount)(k?g|mg|c?m|[uμm]l)?|bodymass.*"
    r"|(run|sampling|collection|injection)?(time(point)?|date|day|week|month|year|visit)s?"
    r"|treatment|dose|genotype|disease(stat(e|us))?|stage|grade|smok(er|ing)(status)?|race"
    r"|ethnicity|(sample)?type|qc|dilution(factor)?|osmolality|barcode|position|level|event"
    r"|diet|strain|cluster|tissue|visit(no|nr|number)|hours?|injectionvolume|acq(date)?time"
    r"|(inj)?vol|dil|sample(mass|order)|latitude|longitude|altitude|depth|salinity"
)
_ID_NAME = re.compile(
    r"(parent)?samples?(id|ids|names?|code|identifier|identification)?|(analysis)?id"
    r"|(raw)?(data)?file(name)?"
)
_KINDS = (_ID_NAME, LABEL_NAME, SUBJECT_NAME, BATCH_NAME, ORDER_NAME, INDEX_NAME, _OTHER_NAME)
_METADATA_NAME = re.compile("|".join(kind.pattern for kind in _KINDS))
_PHRASE = re.compile(
    r"(?i)(age|bmi)[ _.(]\D*"
    r"|\D*[ _.](age|bmi|batch|order|seq|id|date|sex|gender|group|class|label|status)"
    r"|(.* )?(vol|volume|dilution|aliquot)( (of|in|added|used)\b.*|\s*[(\[].*)?"
    r"|(adj|adjusted|protein|dna|cell)[ _.]?(conc|count|number).*|[mµμun]g/[mµμu]l"
)
_UNIT = re.compile(
    r"(?i)\s*[(\[].*"
    r"|[ _.]+([mµμunpk]?(g|mol|i?u|l)[/_.]\w+|mm ?hg|bpm|[ck]?[mg]|pct|percent|°?c)\.?$"
)
_CLINICAL = re.compile(
    r"(heart|pulse|resp(iratory|iration)?)rate|pulse|(body|core|rectal)?temp(erature)?|spo2|vo2.*"
    r"|(systolic|diastolic).*|.*bloodpressure"
    r"|bp(sys|dia)\w*|(sys|dia)bp|waist.*|hip(circ.*)?|whr"
    r"|(body)?fat(mass|percent(age)?)|bodyfat|leanmass"
    r"|(liver|heart|kidney|birth|tumou?r)(weight|size|vol(ume)?)"
    r"|weight(gain|loss)|(body|shoot|root)?(length|biomass)|(milk|grain|seed)?yield"
    r"|h(b|gb)a1c|a1c|ha?emoglobin(a1c)?|ha?ematocrit|platelets?(count)?|.*cellcount|(leu[ck]o|lympho|mono)cytes?"
    r"|(neutro|eosino|baso)phils?|(hs)?crp|creactiveprotein|il\d{1,2}\w{0,5}|interleukin.*"
    r"|(tnf|ifn)\w{0,5}|(fasting)?insulin|cpeptide|homa(ir|b)?|leptin|adiponectin"
    r"|fasting(blood|plasma)?glucose|ferritin|troponin.?|(nt)?probnp|procalcitonin|ddimer|egfr|fev1.*"
    r"|mmse|moca|apache(ii)?|sofa|ecog|meld|gleason|.*score|packyears|parity|gravidity|education"
    r"|(overall|progressionfree)?survival(time|days|months)?|(os|pfs|followup)(time|days|months|years)"
    r"|followup|.*duration|viralload|cd4(count)?|(food|energy|water)intake|od\d{3}|(total)?protein(content|conc\w*)"
)
_CLINICAL_SHORT = re.compile(
    r"[sd]bp|bp|map|hr|bw|alt|ast|alp|ggt|ldh|wbc|rbc|hg?b|hct|plt|esr|bun|gfr|fpg|fbg|tsh|psa|afp"
    r"|cea|bnp|fvc|inr|ph|os|pfs|[hl]dlc?"
)


def is_id_name(name: str) -> bool:
    """Whether a column of this name holds sample ids."""
    return bool(_ID_NAME.fullmatch(name_key(name)))


def is_metadata_name(name: str) -> bool:
    if name in ("#", "No", "No.", "no", "y"):  # NO is nitric oxide, and Y is tyrosine
        return True
    keys = {name_key(name), _without_unit(name)}
    return any(map(_METADATA_NAME.fullmatch, keys)) or bool(_PHRASE.fullmatch(name))


def is_clinical_name(name: str) -> bool:
    return bool(_CLINICAL.fullmatch(_without_unit(name)))


def may_be_clinical(name: str) -> bool:
    """Whether a name is short for a clinical measurement, and perhaps for a metabolite too."""
    return bool(_CLINICAL_SHORT.fullmatch(_without_unit(name)))


def _without_unit(name: str) -> str:
    return name_key(_UNIT.sub("", name))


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
        elif column == 0 and unique and is_text[column]:  # a bar code, a vial or a run
            rank = 5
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
