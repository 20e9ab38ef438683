"""The pass that every prose rule shares: a reply's sentences, and what it does with a mention.

`status(text, start, end)` says whether a span is asserted, denied, doubted, past or an example.
The cues are English, so a rule should be unsure of a text that is not `readable`.
"""

import re
from collections.abc import Iterator
from enum import Enum, auto
from typing import Any, NamedTuple, cast


class _LazyPattern:
    """A pattern compiled on first use, since a run needs few of the graders that it imports."""

    def __init__(self, pattern: str) -> None:
        self.pattern = pattern

    def __getattr__(self, name: str) -> Any:
        vars(self)[name] = found = getattr(re.compile(self.pattern, re.IGNORECASE), name)
        return found


def phrases(*alternatives: str) -> re.Pattern[str]:
    return cast(re.Pattern[str], _LazyPattern("|".join(alternatives)))


ANNOUNCES = phrases(
    r"\banswer\b(?: to [^:]{0,120}?)?[* ]*(?::|=|(?:is|remains|would be|will be|should be)\b)",
    r"\bto answer [^:.]{0,40}question\b",
    r"^\W*A:",
)
CONCLUDES = phrases(
    r"^[\W_]*(?:therefore|so|thus|hence|in (?:total|all|conclusion|summary)|th(?:is|at) means"
    r"|altogether|overall|consequently|finally)\b"
)
CORRECTS = phrases(
    r"^\W*(?:wait|actually|correction|sorry|oops|hmm,? no|no,|on second thought)"
    r"(?!.{0,30}(?:check|verif|confusion))"
)
ASIDE = phrases(
    r"^[\W_]*(?:note|please|let me know|i hope|i apologi|sorry for|thank|keep in mind|remember"
    r"|by the way|p\.?s\b|feel free|this is because|for comparison)",
    r"^.{0,25}\b(?:check|checking|verify|verifying|verification|to confirm)\b[^:]{0,20}(?::|,)",
)
SUPPOSES = phrases(r"^\W*(?:if|had|should)\b")

_ABBREVIATIONS = ("Mr", "Ms", "Mrs", "Dr", "sq", r"e\.g", r"i\.e", "approx")
_END = re.compile("[.!?]" + "".join(rf"(?<!\b{word}\.)" for word in _ABBREVIATIONS) + r"\**\s+|\n")
_LIST_MARK = re.compile(
    r"^[ \t>#*]{0,20}(?:step \d+[:.]?|\d{1,2}[.)](?= +\S)|[-•](?=\s))", re.IGNORECASE | re.MULTILINE
)
_HEADING = phrases(r"[#* ]*(?:final )?answer[* ]*")
_COMMON = frozenset(
    (
        "about after altogether been before calculate does each figure find from have help many "
        "much number that their them there they this total what when which will with would"
    ).split()
)


class Sentence(NamedTuple):
    text: str
    rest: str
    """The text after the sentence."""


def sentences(reply: str, last: int) -> list[Sentence]:
    """The `last` sentences. A lead-in line ("The answer is:") is joined to the next one."""
    text = _LIST_MARK.sub("", reply).rstrip()
    return [Sentence(sentence, text[end:]) for sentence, end in list(_split(text))[-last:]]


class Status(Enum):
    """What a text does with something that it mentions."""

    ASSERTED = auto()
    DENIED = auto()
    """Negated, rejected or struck out: "not 5", "5 is wrong"."""
    DOUBTED = auto()
    """Asked about, supposed or not known: "Is it 5?", "I cannot tell whether it is 5"."""
    PAST = auto()
    """Superseded or taken back: "it used to be 5", "5. Wait, I made a mistake."."""
    EXAMPLE = auto()
    """Only an illustration: "for example, 5"."""


_UP_TO = r"(?: (?:an?|the|your|my|in|on|at|for|to|of|be|it|is|really|\w+ing)){0,6}[ $(]*$"
_CUES = {
    Status.DOUBTED: phrases(
        r"(?:n't|\bnot|cannot|unable to) (?:know|sure|say|tell|recall|remember|confirm)\b[^,;:]*$"
    ),
    Status.DENIED: phrases(
        r"(?:n't|\b(?:not|never|no longer|nor|instead of|rather than))" + _UP_TO
    ),
    Status.PAST: phrases(r"\b(?:used to|previous\w*|original\w*|formerly|earlier)\b[^,;]*$"),
    Status.EXAMPLE: phrases(r"\b(?:for (?:example|instance)|such as|e\.g)\b"),
}


def status(text: str, start: int, end: int) -> Status:
    """What the text does with `text[start:end]`. Pass the whole reply, not just one sentence.

    It reads a few hundred characters on either side, in about 0.2 ms, so bound the number of calls.
    """
    before = _END.split(text[max(0, start - 200) : start])[-1].replace("’", "'").replace("*", "")
    if re.match(r"[^.!\n]{0,200}\?", text[end : end + 201]):
        return Status.DOUBTED
    return next((found for found, cue in _CUES.items() if cue.search(before)), Status.ASSERTED)


def readable(text: str) -> bool:
    """Whether the cues can read the text, which is so if it is English or has next to no words."""
    letters = re.findall(r"[^\W\d_]", text[-2000:])
    return sum(not letter.isascii() for letter in letters) <= len(letters) / 5


def is_aside(sentence: str) -> bool:
    """Whether the sentence is a question or a side remark, and so gives no answer."""
    return bool(ASIDE.match(sentence)) or sentence.rstrip("* ").endswith("?")


def keywords(text: str) -> set[str]:
    """Rough stems of the words that say what a text is about."""
    words = re.findall(r"[^\W\d_]{4,}", text.lower())
    return {word.removesuffix("s")[:5] for word in words if word not in _COMMON}


def _split(text: str) -> Iterator[tuple[str, int]]:
    start, lead = 0, ""
    for end in [*(found.end() for found in _END.finditer(text)), len(text)]:
        piece, start = text[start:end].strip(), end
        if not piece.strip("*_-`$ "):
            continue
        if _HEADING.fullmatch(piece):
            piece += ":"
        if piece.rstrip("* ").endswith(":") and end < len(text):
            lead = f"{lead} {piece}" if ANNOUNCES.search(lead) and len(lead) < 200 else piece
        else:
            yield f"{lead} {piece}".strip(), end
            lead = ""
