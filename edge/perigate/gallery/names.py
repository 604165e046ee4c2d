"""Ids and display names. They are any printable text that reads as what it is."""

import re
import unicodedata
from collections.abc import Collection

from perigate.core.errors import InputError

LONGEST = 128
# Unicode's Default_Ignorable_Code_Point, which holds the direction controls too; then two more kinds of blank.
INVISIBLE = re.compile(
    r"[\u00ad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f\u202a-\u202e\u2060-\u206f\u3164"
    r"\ufe00-\ufe0f\ufeff\uffa0\ufff0-\ufff8\U0001bca0-\U0001bca3\U0001d173-\U0001d17a\U000e0000-\U000e0fff"
    r"\u2800\ufff9-\ufffb]"
)
# Joiners and variation selectors shape the letter before them, in Persian, Indic scripts, Japanese and emoji.
SHAPING = re.compile(r"[\u200c\u200d\u180b-\u180f\ufe00-\ufe0f\U000e0100-\U000e01ef]")
# Controls, halves of a character that was not UTF-8, and line breaks.
UNPRINTABLE = ("Cc", "Cs", "Zl", "Zp")


def clean_name(text: str) -> str:
    """The spelling to store for a new id or name."""
    name = _composed(text)
    if any(unicodedata.category(letter) in UNPRINTABLE for letter in name):
        raise InputError(f"{text!r}: a name must be one line of printable UTF-8 text")
    if hidden := _hidden_places(name):
        letter = name[hidden[0]]
        description = f"U+{ord(letter):04X} {unicodedata.name(letter, '')}".strip()
        raise InputError(f"'{printable(name)}' holds the invisible character {description}; type it afresh")
    if not appearance(name):
        raise InputError(f"{text!r}: a name cannot be empty")
    return name


def appearance(name: str) -> str:
    """The same for names that differ only by what cannot be seen."""
    visible = INVISIBLE.sub("", name)
    return unicodedata.normalize("NFC", " ".join(visible.split()))


def without_hidden(name: str) -> str:
    """The nearest name that `clean_name` accepts."""
    hidden = _hidden_places(name)
    return _composed("".join(letter for place, letter in enumerate(name) if place not in hidden))


def printable(name: str) -> str:
    """A stored name for a terminal, with what would hide or rearrange the text written as escapes."""
    hidden = _hidden_places(name)
    return "".join(ascii(letter)[1:-1] if place in hidden else letter for place, letter in enumerate(name))


def find_name(text: str, stored: Collection[str]) -> str | None:
    """The stored name that `text` stands for: itself, or as `printable` shows it."""
    if text in stored:
        return text
    wanted = _composed(text)
    if wanted in stored:
        return wanted
    return next((name for name in stored if printable(name) == wanted), None)


def _composed(text: str) -> str:
    """One spelling for each name, since macOS writes accents apart from their letters."""
    if len(text) <= 6 * LONGEST:  # normalising a long run of accents is slow
        name = unicodedata.normalize("NFC", text.strip())
        if len(name) <= LONGEST:
            return name
    raise InputError(f"{text[:20]!r}...: a name has at most {LONGEST} characters")


def _hidden_places(name: str) -> list[int]:
    places: list[int] = []
    for found in INVISIBLE.finditer(name):
        place = found.start()
        shapes_a_letter = SHAPING.match(found[0]) and not appearance(name[:place])[-1:].isascii()
        if not shapes_a_letter:
            places.append(place)
    return places
