"""Signs that a reply with the answer's words may still be wrong, so that a judge must read it."""

import re

from manyturn.graders.answers import terms
from manyturn.graders.answers.attribution import is_about_someone_else
from manyturn.graders.answers.key import Key
from manyturn.graders.answers.notation import CURRENCY_SIGNS, UNITS, MeasureUnit
from manyturn.graders.answers.words import LONGEST_ANSWER
from manyturn.suites.recall.history import Question

_NAMES_OF_SIGNS = CURRENCY_SIGNS | {"%": "percent"}
_OTHER_NAMES = {
    "dollar": "usd|bucks?",
    "euro": "eur",
    "pound": "gbp|quid",
    "yen": "jpy",
    "rupee": "inr",
    "percent": "per cent",
}
_SIGN_BEFORE = re.compile(rf"([{''.join(CURRENCY_SIGNS)}]) ?(\d[\d,.]*\d|\d)(?![\d$])")


def about(question: Question, key: Key, reply: str) -> str | None:
    """Why the reply may be wrong, or None."""
    reply = reply[-LONGEST_ANSWER:]
    if _counts_something_else(question, key, reply):
        return "its number may be of something else"
    single_hop = question.task != "multi-hop"
    of_another = is_about_someone_else(key, reply, question.text, single_hop=single_hop)
    return "it may say that of someone else" if of_another and key.type != "yes-no" else None


def _counts_something_else(question: Question, key: Key, reply: str) -> bool:
    """As "5 euros" does for $5, and "3 dogs" for 3 cats. A bare "5" does not."""
    expected, given = _counted(key.text), _counted(reply)
    said = terms.content(terms.plain_words(_with_signs_in_words(reply)))
    asked = terms.content(terms.plain_words(question.text))
    return any(
        not {word.stem for word in expected[number]} & said
        and any(word.stem not in asked for word in given[number])
        and not _units(expected[number]) & _units(given[number])
        for number in expected.keys() & given.keys()
    )


def _units(words: list[terms.Word]) -> set[MeasureUnit]:
    return {UNITS[word.plain] for word in words if word.plain in UNITS}


def _counted(text: str) -> dict[str, list[terms.Word]]:
    """For each number, the words that directly follow it."""
    words = terms.plain_words(_with_signs_in_words(text))
    counted: dict[str, list[terms.Word]] = {}
    for at, number in enumerate(words[:-1]):
        following = words[at + 1]
        is_noun = following.plain.isalpha() and terms.content([following])
        if number.stem[0].isdecimal() and is_noun and following.before in (" ", "-"):
            counted.setdefault(number.stem, []).append(following)
    return counted


def _with_signs_in_words(text: str) -> str:
    """The text with "$5" and "5 USD" as "5 dollar". Dollar signs around a formula are dropped."""
    text = _SIGN_BEFORE.sub(r"\2\1", re.sub(r"\$([^$\s]+)\$", r"\1", text))
    for sign, name in _NAMES_OF_SIGNS.items():
        written = rf" ?(?:{re.escape(sign)}|\b(?:{_OTHER_NAMES.get(name, name)})\b)"
        text = re.sub(written, f" {name}", text, flags=re.IGNORECASE)
    return text
