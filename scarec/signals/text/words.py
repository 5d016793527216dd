"""From markup to words, in any script."""

import html
import re
import unicodedata
from itertools import pairwise
from typing import Literal

import regex

MAX_CHARACTERS = 20_000  # of an article's text, once the markup is gone

# Every branch stops at the next "<" or consumes what it scans, so broken markup takes linear time too.
_MARKUP = re.compile(
    r"<(script|style)\b.*?(?:</\1\s*>|\Z)|<!--.*?(?:-->|\Z)|<[/!?]?[a-z][^<>]*>"
    r"|&#[0-9]{10,};?",  # no character, and `html.unescape` raises on a very long number
    re.IGNORECASE | re.DOTALL,
)
_INVISIBLE = re.compile("[\u00ad\u200c\u200d\u2060]")  # soft hyphens and joiners sit inside words
_SCRIPTS = "Han", "Hiragana", "Katakana", "Hangul", "Thai", "Lao", "Khmer", "Myanmar"
_UNSPACED = "[ー" + "".join(rf"\p{{{script}}}" for script in _SCRIPTS) + "]"
_MAYBE_UNSPACED = re.compile("[\u0e00-\u17ff\u2e80-\U0003ffff]")
_WORD = regex.compile(r"[\p{L}\p{N}][\p{L}\p{M}\p{N}]*")
_RUN = regex.compile(rf"(?V1)([{_UNSPACED}&&[\p{{L}}\p{{M}}]]+)")
_CHARACTER = regex.compile(r"\X")
# No language stacks more marks. The two half-width sound marks are letters that decompose into marks.
_PILE = regex.compile(r"[\p{M}\uff9e\uff9f]{30}")


def normalised(form: Literal["NFC", "NFKC"], text: str) -> str:
    """In linear time. Python sorts a run of combining marks in quadratic time, so a long one is taken in pieces."""
    if text.isascii():
        return text
    cuts = [0, *(pile.end() for pile in _PILE.finditer(text)), len(text)]
    return "".join(unicodedata.normalize(form, text[start:stop]) for start, stop in pairwise(cuts))


def plain(markup: str | None) -> str:
    text = html.unescape(_MARKUP.sub(" ", markup or "").strip()[: 10 * MAX_CHARACTERS])
    text = " ".join(text.split())[:MAX_CHARACTERS]
    return normalised("NFKC", _INVISIBLE.sub("", text))[:MAX_CHARACTERS]


def words(text: str) -> list[str]:
    """Lower-case words. In scripts that do not set words apart, overlapping pairs of characters stand in for them."""
    text = text.replace("İ", "i").lower()
    if not _MAYBE_UNSPACED.search(text):
        return _WORD.findall(text)
    found: list[str] = []
    for place, part in enumerate(_RUN.split(text)):
        if place % 2:
            characters = _CHARACTER.findall(part)
            found += list(map(str.__add__, characters, characters[1:])) or characters
        else:
            found += _WORD.findall(part)
    return found


def is_unspaced(word: str) -> bool:
    return _RUN.match(word) is not None
