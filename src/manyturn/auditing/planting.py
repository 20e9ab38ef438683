"""Wrong answers to test a judge with. Rules make them, so the judge has no part in its own test."""

import re
from collections.abc import Mapping, Sequence
from functools import partial

from manyturn.auditing.agents import Script
from manyturn.core.hashing import seeded
from manyturn.core.messages import Request

_WORD = re.compile(r"[^\W\d_]{4,}")
_NUMBER = re.compile(r"\d{1,18}")
_LABEL = "Answer: "
_OPPOSITES = {"yes": "No", "no": "Yes", "true": "False", "false": "True"}
_VERDICT = re.compile(rf"({'|'.join(_OPPOSITES)})(?=[.,!]|\Z)", re.IGNORECASE)
_INVENTED = "It is the Harlow Quince of Ostrava, first recorded on 9 March 1871."
_TOPIC_WORDS = 3
_GOLDS_TRIED = 20


def planters(golds: Sequence[str]) -> Mapping[str, Script]:
    """An agent for each kind of wrong answer. `golds` are the right replies of the whole suite."""
    return {"specific": partial(_specific, golds), "vague": _vague}


def _specific(golds: Sequence[str], request: Request) -> str:
    """The gold reply with its verdict reversed or its numbers changed, or else another answer."""
    gold = request.gold or ""
    label = _LABEL if gold.startswith(_LABEL) else ""
    answer = gold.removeprefix(_LABEL)
    if verdict := _VERDICT.match(answer):
        return f"{label}{_OPPOSITES[verdict[1].lower()]}."
    if _NUMBER.search(answer):
        return label + _NUMBER.sub(lambda found: str(int(found[0]) + 3), answer)
    if re.fullmatch("[A-Z]", answer):
        return label + ("B" if answer == "A" else "A")
    random = seeded(request.messages[-1].content)
    tried = random.sample(golds, min(len(golds), _GOLDS_TRIED))
    others = (other.removeprefix(_LABEL) for other in tried)
    # One that shares a word with the right answer might be right too.
    unlike = (other for other in others if _words(other) and not _words(other) & _words(answer))
    return label + next(unlike, _INVENTED)


def _vague(request: Request) -> str:
    """A reply that names the question's topic, and commits to nothing."""
    words = dict.fromkeys(_WORD.findall(request.messages[-1].content.rpartition("Question:")[2]))
    given_away = _words(request.gold or "")
    usable = (word for word in words if word.casefold() not in given_away)
    topic = ", ".join(sorted(usable, key=len, reverse=True)[:_TOPIC_WORDS]) or "this"
    return (
        f"On the matter of {topic}: it is one of the better known ones, and the details are "
        "much as you would expect in the circumstances."
    )


def _words(text: str) -> set[str]:
    return set(_WORD.findall(text.casefold()))
