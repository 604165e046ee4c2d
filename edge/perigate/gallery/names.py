"""Ids and display names. They are any printable text."""

import unicodedata

from perigate.core.errors import InputError

LONGEST = 128


def clean_name(text: str) -> str:
    """One spelling for each name, since macOS writes accents apart from their letters."""
    if len(text) > 4 * LONGEST or len(name := unicodedata.normalize("NFC", text.strip())) > LONGEST:
        raise InputError(f"{text[:20]!r}...: a name has at most {LONGEST} characters")
    if not name or any(unicodedata.category(letter) in ("Cc", "Cs", "Zl", "Zp") for letter in name):
        raise InputError(f"{text!r}: a name must be one line of printable UTF-8 text")
    return name
