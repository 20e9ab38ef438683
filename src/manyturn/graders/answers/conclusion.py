"""Where in a reply its final answer stands, whatever the type of that answer."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from manyturn.graders import prose
from manyturn.graders.numbers import untypeset
from manyturn.graders.prose import phrases

_TAIL = 20_000
_SENTENCES = 200
_BARE_WORDS = 3

_ANNOUNCES = phrases(
    r"\b(?:answer|conclusion|verdict)\b(?: to [^:]{0,120}?| ?\([^()]{0,30}\))?[*_ \"]*"
    r"(?::|=|(?:is|remains|would be|will be|should be)\b:?)",
    r"\b(?:correct|best|right|better) (?:option|choice|one|plan) is\b:?",
    r"\bi(?: would| will|['’]d|['’]ll)? (?:choose|pick|select|say|go with)\b:?",
    r"\\boxed\s*\{",
    "<answer>",
)
_FIRST_CLAUSE = re.compile(r"[,:;—–]| - ")
_CONSEQUENCE = phrases(r"[,;] (?:and )?(?:so|therefore|thus|hence)\b")
_DENIAL = phrases(
    r"(?:\bnot|n['’]t|\bnever|\bneither|\bnor|\bthan|\binstead of|\bunlike|\bover)"
    r"(?: (?:be|at|an?|the|his|her|their|option|choice|\[?\w+\]?['’]s))*[ *\"'“(]+$"
)
_DENIED_AFTER = phrases(
    r"[*\"'”)]* (?:is|seems|would be)(?: not|n['’]t| wrong| incorrect| worse| false)\b"
)
_SUBORDINATE = phrases(
    r"\b(?:because|since|given that|as|while|whereas|although|which|who|if)\b[^,;]*",
    r"\([^()]{4,}\)",
)


class Asked(NamedTuple):
    """What a reader may know of the question. The key is never part of it."""

    question: str = ""
    context: str = ""
    choices: Sequence[str] = ()


Mentions = Callable[[str], list[str]]


def concluded(reply: str, mentions: Mentions) -> list[str]:
    """The distinct answers in the firmest stretch that names any. Several are a hedge."""
    return list(dict.fromkeys(next(filter(None, map(mentions, stretches(reply))), [])))


def stretches(reply: str) -> Iterator[str]:
    """Firmest first: a late correction, an announcement, a conclusion, the two ends."""
    text = untypeset(reply[-_TAIL:])
    said = [it.text for it in prose.sentences(text, _SENTENCES)]
    said = [it for it in said if not (it.rstrip("* ").endswith("?") or prose.ASIDE.match(it))]
    if not said:
        return
    firm = [it for it in said if not prose.SUPPOSES.match(it)] or said
    for sentence in reversed(firm[1:]):
        if _ANNOUNCES.search(sentence) or prose.CONCLUDES.match(sentence):
            break
        if prose.CORRECTS.match(sentence):
            yield sentence
    yield from filter(None, map(announced, reversed(firm)))
    yield from filter(prose.CONCLUDES.match, reversed(firm))
    ends = (said[-1], _FIRST_CLAUSE.split(said[0])[0])
    yield from (end for end in ends if len(end.split()) <= _BARE_WORDS)
    yield from (*_CONSEQUENCE.split(said[-1])[:0:-1], said[-1], said[0])


def announced(sentence: str) -> str:
    """What follows "The answer is", if the sentence says that."""
    marks = list(_ANNOUNCES.finditer(sentence))
    return sentence[marks[-1].end() :].strip() if marks else ""


def affirmed(stretch: str, pattern: re.Pattern[str]) -> list[re.Match[str]]:
    """The matches that it does not deny. Those in its main clause, if there are any."""
    standing = [
        found
        for found in pattern.finditer(stretch)
        if not _DENIAL.search(stretch[max(0, found.start() - 60) : found.start()])
        and not _DENIED_AFTER.match(stretch, found.end())
    ]
    asides = [range(*it.span()) for it in _SUBORDINATE.finditer(stretch)]
    return [it for it in standing if not any(it.start() in aside for aside in asides)] or standing
