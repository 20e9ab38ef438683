"""How long a reply is, as a reader would count it."""

import re
from itertools import pairwise

# In any case, since a reply may have to be all in one.
_ABBREVIATION = r"\b(?i:mrs?|dr|prof|vs|approx|capt|sgt|e\.g|i\.e)\."
_SHORT_FORM = r"\b(?:Ms|St|Mt|Jr|Sr|Gen|Lt|Fig)\."
_INITIAL = r"\b(?![ap]\.m)(?:[A-Za-z]\.){2,}|(?<![\w'’°])[A-HJ-Z]\.(?= [A-Z])"
_OPENING_WORD = r" (?:The|This|That|These|There|It|Its|He|She|They|We|You|But|However|In|If|So)\b"
_LIST_NUMBER = r"^[ \t*#]{0,8}\d{1,3}[.)](?=\s)"
_NOT_AN_END = re.compile(
    f"{_ABBREVIATION}|(?:{_SHORT_FORM}|{_INITIAL})(?!{_OPENING_WORD})|{_LIST_NUMBER}", re.MULTILINE
)
# These may end a sentence too, so they do only before a capital.
_MAYBE_AN_END = re.compile(
    r"(?:\b(?:etc|Inc|Ltd|[ap]\.m)\.|(?<=\w )No\.|\.\.\.|[!?][\"”])(?= [a-z\d(])"
)
_END = re.compile(r"[.!?][\"'”’)\]*_]{0,4}(?=\s|$)|[。！？।؟]")
_HEADING = r"^ {0,3}#{1,6} .*|^\*\*[^*.!?\n]{1,80}\*\* *(?=\n\s*\S)"
_RUNS_ON = r"[:,][* ]{0,4}\n|\n(?=[a-z])"
_NOT_A_BREAK = re.compile(f"{_HEADING}|{_RUNS_ON}", re.MULTILINE)


def count_words(text: str) -> int:
    """What stands between spaces or long dashes, leaving out list numbers and bare marks."""
    pieces = re.sub(f"{_LIST_NUMBER}|—", " ", text, flags=re.MULTILINE).split()
    return sum(any(map(str.isalnum, piece)) for piece in pieces)


def count_sentences(text: str, *, by_line: bool = True) -> int:
    """With `by_line`, a list item counts even with no full stop, and a heading does not."""
    text = _MAYBE_AN_END.sub("x", _NOT_AN_END.sub(_without_stops, text))
    lines = _NOT_A_BREAK.sub(" ", text).splitlines() if by_line else [text]
    return sum(any(map(str.isalnum, piece)) for line in lines for piece in _END.split(line))


def split_sentences(text: str) -> list[str]:
    """Each as it was written. A line break ends one too."""
    masked = _MAYBE_AN_END.sub(_masked, _NOT_AN_END.sub(_masked, text))
    ends = [found.end() for found in re.finditer(f"{_END.pattern}|\n", masked)]
    pieces = (text[start:end].strip() for start, end in pairwise([0, *ends, len(text)]))
    return [piece for piece in pieces if any(map(str.isalnum, piece))]


def _masked(found: re.Match[str]) -> str:
    return "x" * len(found[0])


def _without_stops(found: re.Match[str]) -> str:
    return found[0].replace(".", "")
