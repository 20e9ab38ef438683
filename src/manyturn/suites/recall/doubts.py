"""Signs that a reply with the answer's words may still be wrong, so that a judge must read it."""

import re

from manyturn.graders.answers import terms
from manyturn.graders.answers.attribution import is_about_someone_else
from manyturn.graders.answers.key import Key
from manyturn.graders.answers.notation import UNITS, MeasureUnit
from manyturn.graders.answers.words import LONGEST_ANSWER
from manyturn.suites.recall.history import Question

_SIGNS = {
    "dollars": r"\$|\b(?:usd|bucks?)\b",
    "euros": r"€|\beur\b",
    "pounds": r"£|\b(?:gbp|quid)\b",
    "yen": r"¥|\bjpy\b",
    "rupees": r"₹|\binr\b",
    "percent": r"%|\bper cent\b",
}
_SIGN_BEFORE = re.compile(r"([$€£¥₹]) ?(\d[\d,.]*\d|\d)(?![\d$])")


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
    text = _SIGN_BEFORE.sub(r"\2\1", re.sub(r"\$([^$\s]+)\$", r"\1", text))
    for name, signs in _SIGNS.items():
        text = re.sub(rf" ?(?:{signs})", f" {name}", text, flags=re.IGNORECASE)
    return text
