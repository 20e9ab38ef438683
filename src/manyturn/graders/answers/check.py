"""One reply, held against one key."""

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
from manyturn.graders.answers import closed, quantities, words
from manyturn.graders.answers.conclusion import Asked
from manyturn.graders.answers.key import AnswerType, Key
from manyturn.graders.checks.base import CheckContext, JudgeBrief, Unsure, settle

_NUMBER = re.compile(r"-?\d{1,30}(?:\.\d{1,30})?")
_SYNONYMS = {"yes": "correct", "no": "incorrect"}


def passes(key: Key, reply: str) -> bool | None:
    """None for a type of answer that the paper does not have."""
    match key.type:
        case "number" | "numbers" | "time":
            return _number(key.text, reply)
        case "yes-no":
            said = reply.lower()
            worded = said == key.text or re.search(rf"\b{key.text}[\s.,]", said)
            return bool(worded) or _SYNONYMS[key.text] in said
        case "kinship":
            return _relation(key.text, reply)
        case "choice":
            announced = re.search(r"answer(?: is:?|:) ([A-Z])\b", reply, re.IGNORECASE)
            first_sentence = re.split(r"\.|\n", reply.strip())[0]
            return announced[1] == key.text if announced else key.text in first_sentence.split()
    return None


def _number(key: str, reply: str) -> bool:
    """Either of the last two numbers will do. A key of zero is taken for a missing one."""
    expected, given = (
        list(map(float, _NUMBER.findall(it.replace(",", "")))) for it in (key, reply)
    )
    return any(want and abs(it - want) < 1e-4 for want in expected[-1:] for it in given[-2:])


def _relation(key: str, reply: str) -> bool:
    """Its prompt asks for "Conclusion:", where ours asks for "Answer:"."""
    marked = re.search(r"(?:Conclusion|Answer): (.*)\Z", reply.strip())
    if not marked:
        return False
    given, expected = closed.relations(marked[1]), closed.relations(key)
    return _within(given, expected) or _within(expected, given)


def _within(terms: list[str], others: list[str]) -> bool:
    return set(terms) <= {it for other in others for it in closed.broadened(other)}


VERSION = "3"
STATED = "stated"
"""In a verdict's details: the answer that the reply commits to, or None."""

_RUBRIC = judge.Rubric(
    "Score 1 if the reply's final answer means the same as the expected one, in any wording. "
    "Score 0 if it gives another, gives none, or offers several and settles on none.",
    low=0,
    high=1,
)


class AnswerForm(NamedTuple):
    wording: str
    """What to ask a model for."""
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
    "time": AnswerForm("a time of day", quantities.read_time, quantities.same_time),
    "text": AnswerForm("a few words", words.read_words, words.same_words),
}


def stated_answer(kind: AnswerType, reply: str, asked: Asked) -> str | None:
    """None if the reply gives no answer of that type, or several."""
    found = FORMS[kind].read(reply, asked)
    return found[0] if len(found) == 1 else None


def accepts(key: Key, answer: str) -> bool:
    """For an answer that stands alone, such as another key."""
    stated = stated_answer(key.type, f"Answer: {answer}", Asked(choices=key.choices))
    return stated is not None and FORMS[key.type].same(stated, key.text)


async def check_answer(key: Key, reply: str, asked: Asked, rules: Rules, ask: Ask) -> Verdict:
    """The rules' verdict on one reply, or the judge's where they are unsure."""
    return await settle(_by_rule(key, reply, asked, rules), CheckContext(turns=(), ask=ask))


def _by_rule(key: Key, reply: str, asked: Asked, rules: Rules) -> Verdict | Unsure:
    """It is unsure if the reply gives other words than the key's, or no answer at all."""
    stated = stated_answer(key.type, reply, asked._replace(choices=key.choices))
    right = stated is not None and FORMS[key.type].same(stated, key.text)
    if not right and _ends_on(key, reply):
        stated, right = key.text, True
    as_published = passes(key, reply) if rules == "paper" else None
    got = f"got {shorten(stated, 60).rstrip('.')}" if stated else "it commits to no answer"
    ruling = Verdict(
        float(right if as_published is None else as_published),
        f"Expected {shorten(key.text, 60).rstrip('.')}, and {got}.",
        details={STATED: stated},
    )
    doubtful = key.type == "text" or stated is None
    if right or as_published is not None or not (doubtful and reply.strip()):
        return ruling
    shown = {"Question": asked.question, "Options": closed.lettered(key.choices)}
    sections = {name: text for name, text in shown.items() if text} | {"Expected": key.text}
    shortest = min(len(alias.split()) for alias in words.aliases(key.text))
    if key.type == "text" and shortest > words.LONGEST_BY_RULE:
        ruling = replace(judge.NO_JUDGE, details=ruling.details)
    return Unsure(key.text, ruling, JudgeBrief(_RUBRIC, sections, reply))


def _ends_on(key: Key, reply: str) -> bool:
    """A key that is a whole sentence may hold several figures. To end on that sentence is right."""
    sentence = key.text.casefold().rstrip(".").split()
    closing = reply.casefold().rstrip(".* \n").split()[-len(sentence) :]
    return len(sentence) > words.LONGEST_BY_RULE and closing == sentence
