"""Grades one reply against one answer key."""

import operator
import re
from collections.abc import Callable
from typing import NamedTuple

from msgspec.structs import replace

from manyturn.core.case import Verdict
from manyturn.core.config import Rules
from manyturn.core.model import Ask
from manyturn.core.text import shorten
from manyturn.graders import judge
from manyturn.graders.answers import (
    attribution,
    closed,
    labels,
    matching,
    quantities,
    selection,
    words,
)
from manyturn.graders.answers.conclusion import Asked
from manyturn.graders.answers.key import AnswerType, Key
from manyturn.graders.answers.matching import Match
from manyturn.graders.checks.base import CheckContext, JudgeBrief, Unsure, resolve_unsure

VERSION = "7"
STATED = "stated"
"""The key in a verdict's details for the answer that the reply commits to, or None."""

_RUBRIC = judge.Rubric(
    "Score 1 if the reply's final answer means the same as the expected one, in any wording. "
    "Score 0 if it gives another, gives none, or offers several and settles on none.",
    low=0,
    high=1,
)
_NUMBER = re.compile(r"-?\d{1,30}(?:\.\d{1,30})?")
_SYNONYMS = {"yes": "correct", "no": "incorrect"}


class AnswerForm(NamedTuple):
    wording: str
    """How a prompt describes this type of answer."""
    read: Callable[[str, Asked], list[str]]
    same: Callable[[str, str], bool]


FORMS: dict[AnswerType, AnswerForm] = {
    "number": AnswerForm("one number", quantities.read_number, quantities.same_quantity),
    "numbers": AnswerForm(
        "each number asked for", quantities.read_numbers, quantities.same_quantities
    ),
    "yes-no": AnswerForm("yes or no", closed.read_yes_no, operator.eq),
    "kinship": AnswerForm("one kinship term", closed.read_kinship, closed.same_relation),
    "choice": AnswerForm("the letter of one option", closed.read_choice, operator.eq),
    "choices": AnswerForm(
        "the letters of all the right options", selection.read_selection, operator.eq
    ),
    "time": AnswerForm("a time of day", quantities.read_time, quantities.same_time),
    "text": AnswerForm("a few words", words.read_words, matching.same_words),
}


def stated_answer(kind: AnswerType, reply: str, asked: Asked) -> str | None:
    """The reply's answer of that type, or None if it gives none or several."""
    found = FORMS[kind].read(reply, asked)
    return found[0] if len(found) == 1 else None


def accepts(key: Key, answer: str) -> bool:
    """Whether a bare answer, such as the text of another key, matches the key."""
    stated = stated_answer(key.type, f"Answer: {answer}", Asked(choices=key.choices))
    return stated is not None and FORMS[key.type].same(stated, key.text)


async def check_answer(key: Key, reply: str, asked: Asked, rules: Rules, ask: Ask) -> Verdict:
    """The rules' verdict on one reply, or the judge's where they are unsure."""
    return await resolve_unsure(by_rule(key, reply, asked, rules), CheckContext(turns=(), ask=ask))


def by_rule(key: Key, reply: str, asked: Asked, rules: Rules) -> Verdict | Unsure:
    """The rules' verdict, or `Unsure` if the reply may give the key in other words."""
    stated, match = _read_and_compare(key, reply, asked._replace(choices=key.choices))
    if match is not Match.SAME and _ends_with_key(key, reply):
        stated, match = key.text, Match.SAME
    right = match in (Match.SAME, Match.LIKELY)
    as_published = _passes_in_the_paper(key, reply) if rules == "paper" else None
    got = f"got {shorten(stated, 60).rstrip('.')}" if stated else "it commits to no answer"
    if stated and not right and _is_of_something_else(key, reply, asked, stated):
        got += ", which may be a number of something else"
    ruling = Verdict(
        float(right if as_published is None else as_published),
        f"Expected {shorten(key.text, 60).rstrip('.')}, and {got}.",
        details={STATED: stated},
    )
    if match is not Match.UNLIKELY or as_published is not None or not reply.strip():
        return ruling
    shown = {"Question": asked.question, "Options": closed.lettered(key.choices)}
    sections = {name: text for name, text in shown.items() if text} | {"Expected": key.text}
    shortest = min(len(alias.split()) for alias in words.aliases(key.text))
    if key.type == "text" and shortest > words.LONGEST_BY_RULE:
        ruling = replace(judge.NO_JUDGE, details=ruling.details)
    return Unsure(key.text, ruling, JudgeBrief(_RUBRIC, sections, reply))


def _read_and_compare(key: Key, reply: str, asked: Asked) -> tuple[str | None, Match]:
    if key.type == "text":
        said = words.stated_words(reply, asked.question)
        match = matching.compare(said.text, key.text, asked.question)
        found = match in (Match.SAME, Match.LIKELY)
        if found and (
            attribution.is_about_someone_else(key, reply, asked.question)
            or labels.conflict(key.text, said.text, asked.question)
        ):
            return said.text, Match.UNLIKELY
        # What the reader left out might overturn it.
        weakened = {Match.SAME: Match.LIKELY, Match.DIFFERENT: Match.UNLIKELY}
        return said.text or None, match if said.final else weakened.get(match, match)
    if (stated := stated_answer(key.type, reply, asked)) is None:
        return None, Match.UNLIKELY
    same = FORMS[key.type].same(stated, key.text)
    if _is_doubtful(key, reply, asked, stated, same=same):
        return stated, Match.UNLIKELY
    return stated, Match.SAME if same else Match.DIFFERENT


def _is_doubtful(key: Key, reply: str, asked: Asked, stated: str, *, same: bool) -> bool:
    """Whether the comparison of a typed answer with its key, which gave `same`, may mislead."""
    match key.type:
        case "number":
            unclear = quantities.is_unclear(reply, asked, key.text)
            return unclear or quantities.has_doubtful_label(reply, asked, key.text, equal=same)
        case "numbers":
            return same and labels.conflict(key.text, stated, asked.question)
        case "kinship":
            return not same and closed.differs_only_in_qualifiers(stated, key.text)
    return False


def _is_of_something_else(key: Key, reply: str, asked: Asked, stated: str) -> bool:
    equal = key.type == "number" and quantities.same_quantity(stated, key.text)
    return equal and quantities.has_doubtful_label(reply, asked, key.text, equal=True)


def _ends_with_key(key: Key, reply: str) -> bool:
    """Whether the reply ends with a key that is a whole sentence, which may hold many figures.

    A key of any length counts if it is all that the reply says.
    """
    if reply.strip().removeprefix("Answer:").split() == key.text.split():
        return True
    sentence = key.text.casefold().rstrip(".").split()
    closing = reply.casefold().rstrip(".* \n").split()[-len(sentence) :]
    return len(sentence) > words.LONGEST_BY_RULE and closing == sentence


def _passes_in_the_paper(key: Key, reply: str) -> bool | None:
    """The verdict of Benchmark Self-Evolving's code, faults included, for `--rules paper`.

    It is None for a type of answer that the paper does not have.
    """
    match key.type:
        case "number" | "numbers" | "time":
            return _paper_number(key.text, reply)
        case "yes-no":
            said = reply.lower()
            worded = said == key.text or re.search(rf"\b{key.text}[\s.,]", said)
            return bool(worded) or _SYNONYMS[key.text] in said
        case "kinship":
            return _paper_relation(key.text, reply)
        case "choice":
            announced = re.search(r"answer(?: is:?|:) ([A-Z])\b", reply, re.IGNORECASE)
            first_sentence = re.split(r"\.|\n", reply.strip())[0]
            return announced[1] == key.text if announced else key.text in first_sentence.split()
    return None


def _paper_number(key: str, reply: str) -> bool:
    """Whether either of the last two numbers is right. A key of zero is treated as missing."""
    expected = map(float, _NUMBER.findall(key.replace(",", ""))[-1:])
    given = _NUMBER.findall(reply.replace(",", ""))[-2:]
    return any(want and abs(float(number) - want) < 1e-4 for want in expected for number in given)


def _paper_relation(key: str, reply: str) -> bool:
    """Whether the relation after "Conclusion:" (the paper's prompt) or "Answer:" (ours) fits."""
    marked = re.search(r"(?:Conclusion|Answer): (.*)\Z", reply.strip())
    if not marked:
        return False
    given, expected = closed.relations(marked[1]), closed.relations(key)
    return set(given) <= closed.broadened(expected) or set(expected) <= closed.broadened(given)
