"""What an accession looks like."""

import re
from typing import Any


def is_accession(text: Any) -> bool:
    pattern = r"(?ai)MTBLS\d{1,9}|(ST|AN)\d{6}"
    return isinstance(text, str) and bool(re.fullmatch(pattern, text.strip()))
