"""Keeps text as text in a CSV file that a spreadsheet opens."""

# A spreadsheet evaluates text that starts with one of these as a formula.
FORMULA_PREFIXES = ("=", "+", "-", "@")


def escape_formula(text: str) -> str:
    """Return `text`, with a leading apostrophe if a spreadsheet would evaluate it."""
    return f"'{text}" if text.lstrip().startswith(FORMULA_PREFIXES) else text
