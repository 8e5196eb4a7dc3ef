"""Normalizes the column names and class labels that people type."""

import re
import unicodedata
from collections.abc import Sequence

# Case-folded spellings of a missing label. "none" is left out because it can name a class.
MISSING_LABELS = ("", "na", "n/a", "#n/a", "nan", "null")
# Spreadsheets and pandas write the integer label 1 as "1.0" or "1,0".
INTEGER_WITH_ZERO_FRACTION = re.compile(r"^(-?\d+)[.,]0+$")


def normalize_column_name(heading: str) -> str:
    """Convert a heading to snake case: "Radius (m)" becomes "radius_m"."""
    # macOS can write an accent as a separate character, which is not a word character.
    heading = unicodedata.normalize("NFC", heading)
    return re.sub(r"[\W_]+", "_", heading.casefold()).strip("_")


def unify_label_spelling(
    labels: Sequence[str], preferred_spellings: Sequence[str] = ()
) -> list[str]:
    """Give one spelling to labels that differ only in case, whitespace, Unicode form or a ".0".

    Args:
        labels: The labels as typed.
        preferred_spellings: Spellings to use where they match. Any other label takes the spelling
            of its first occurrence.

    Returns:
        One string for each label. A missing label, such as "N/A", becomes "".
    """
    spelling_by_key = dict.fromkeys(MISSING_LABELS, "")
    spelling_by_label = {}
    for label in dict.fromkeys([*preferred_spellings, *labels]):
        spelling = INTEGER_WITH_ZERO_FRACTION.sub(r"\1", label.strip())
        key = " ".join(unicodedata.normalize("NFKC", spelling).casefold().split())
        spelling_by_label[label] = spelling_by_key.setdefault(key, spelling)
    return [spelling_by_label[label] for label in labels]
