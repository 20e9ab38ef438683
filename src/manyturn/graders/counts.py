"""How long a reply is, as a reader would count it."""

import re

_ABBREVIATION = r"\b(?:Mrs?|Ms|Dr|Prof|St|Mt|Jr|Sr|vs|approx|Capt|Gen|Lt|Sgt|Fig|e\.g|i\.e)\."
_INITIAL = r"\b(?:[A-Z]\.){2,}|(?<![\w'’°])[A-HJ-Z]\.(?= [A-Z])"
_LIST_NUMBER = r"^[ \t*#]{0,8}\d{1,3}[.)](?=\s)"
_NOT_AN_END = re.compile(f"{_ABBREVIATION}|{_INITIAL}|{_LIST_NUMBER}", re.MULTILINE)
# These may end a sentence too, so they do only before a capital.
_MAYBE_AN_END = re.compile(r"(?:\b(?:etc|Inc|Ltd|No|[ap]\.m)\.|\.\.\.|[!?][\"”])(?= [a-z\d(])")
_END = re.compile(r"[.!?][\"'”’)\]*_]{0,4}(?=\s|$)|[。！？।؟]")
_HEADING_OR_LEAD_IN = re.compile(r"^ {0,3}#{1,6} .*|[:,][* ]{0,4}\n", re.MULTILINE)


def count_words(text: str) -> int:
    """What stands between spaces, leaving out bullets, dashes and other bare marks."""
    return sum(any(map(str.isalnum, piece)) for piece in text.split())


def count_sentences(text: str, *, by_line: bool = True) -> int:
    """With `by_line`, a list item counts even with no full stop, and a heading does not."""
    text = _MAYBE_AN_END.sub("x", _NOT_AN_END.sub(_without_stops, text))
    lines = _HEADING_OR_LEAD_IN.sub(" ", text).splitlines() if by_line else [text]
    return sum(any(map(str.isalnum, piece)) for line in lines for piece in _END.split(line))


def _without_stops(found: re.Match[str]) -> str:
    return found[0].replace(".", "")
