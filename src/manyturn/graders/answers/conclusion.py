"""Finds the part of a reply that holds its final answer, whatever the type of that answer."""

import itertools
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from manyturn.graders import prose
from manyturn.graders.numbers import untypeset
from manyturn.graders.prose import phrases

TAIL, MOST_SENTENCES = 20_000, 200
"""The most characters and sentences that are read, counting from the end of a reply."""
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
_ABSTAINS = phrases(
    r"[\W_]*(?:it |this |that |i )?(?:depends|unknown|unclear|unsure|undetermined|indeterminate"
    r"|can(?:not|['’]t) (?:be (?:determined|answered|known)|say|tell|determine)"
    r"|do(?: not|n['’]t) know|(?:not enough|insufficient) (?:information|data)"
    r"|none of (?:the above|these)|n/a)\b"
)


class Asked(NamedTuple):
    """What an answer reader may know of the question. It never includes the key."""

    question: str = ""
    context: str = ""
    choices: Sequence[str] = ()


def unretracted(reply: str) -> str:
    """The text after the last admission of a mistake, which withdraws all before it."""
    return prose.RETRACTS.split(reply[-TAIL:])[-1].lstrip(".,:;! \n")


def last_sentences(text: str) -> list[str]:
    return [sentence.text for sentence in prose.sentences(text, MOST_SENTENCES)]


def abstains(span: str) -> bool:
    return bool(_ABSTAINS.match(span))


def answer_spans(reply: str) -> Iterator[str]:
    """Where the answer may be, strongest first: corrections, announcements, conclusions, ends."""
    text = untypeset(unretracted(reply))
    said = [sentence for sentence in last_sentences(text) if not prose.is_aside(sentence)]
    if not said:
        return
    firm = [sentence for sentence in said if not prose.SUPPOSES.match(sentence)] or said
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
    """The text after a phrase such as "The answer is", or "" if there is no such phrase."""
    marks = list(_ANNOUNCES.finditer(sentence))
    if not marks:
        return ""
    rest = sentence[marks[-1].end() :]
    return (_in_braces(rest) if marks[-1][0].endswith("{") else rest).strip()


def boxed(text: str) -> str:
    """The contents of the last `\\boxed{…}`."""
    _, box, rest = text.rpartition("\\boxed{")
    return _in_braces(rest).strip() if box else ""


def _in_braces(opened: str) -> str:
    depths = itertools.accumulate((char == "{") - (char == "}") for char in opened)
    return opened[: next((at for at, depth in enumerate(depths) if depth < 0), None)]
