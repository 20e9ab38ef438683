"""Signs that a reply with the answer's words may still be wrong, so that a judge must read it."""

import re
from itertools import pairwise

from manyturn.graders.answers import terms
from manyturn.graders.answers.key import Key
from manyturn.graders.answers.notation import UNITS, MeasureUnit
from manyturn.graders.answers.words import LONGEST_ANSWER, aliases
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
_CLAUSE_BREAK = re.compile(r"[;,\n]|[.!?] | (?:but|while|whereas|and) ")
_OWNS = frozenset("s is was has had".split())
_NO_NAME = frozenset("here let name my your our one date number yes no".split())


def about(question: Question, key: Key, reply: str) -> str | None:
    """Why the reply may be wrong, or None."""
    reply = reply[-LONGEST_ANSWER:]
    if _counts_something_else(question, key, reply):
        return "its number may be of something else"
    if key.type != "yes-no" and _is_about_someone_else(question, key, reply):
        return "it may say that of someone else"
    return None


def _words(text: str) -> list[terms.Word]:
    return terms.words_of(terms.in_plain_form(text))


def _counts_something_else(question: Question, key: Key, reply: str) -> bool:
    """As "5 euros" does for $5, and "3 dogs" for 3 cats. A bare "5" does not."""
    expected, given = _counted(key.text), _counted(reply)
    said = terms.content(_words(_with_signs_in_words(reply)))
    asked = terms.content(_words(question.text))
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
    words = _words(_with_signs_in_words(text))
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


def _is_about_someone_else(question: Question, key: Key, reply: str) -> bool:
    """As "Ben's cat is Miso" is, when Ana's cat was asked about."""
    asked = _words(question.text)
    topic = terms.content(asked)
    names = {word.plain for word in asked[1:] if word.written.istitle() and terms.content([word])}
    answers = [terms.content(_words(alias)) for alias in aliases(key.text)]
    known = topic.union(*answers)
    clauses = [_words(clause) for clause in _CLAUSE_BREAK.split(reply)]
    stems = list(map(terms.content, clauses))

    def is_of_another(clause: list[terms.Word]) -> bool:
        capitalised = [word for word in clause if word.written.istitle() and terms.content([word])]
        # "Mel" is Melanie.
        if any(name.startswith(word.plain) for word in capitalised for name in names):
            return False
        return any(
            word in capitalised
            and word.stem not in known
            and word.plain not in _NO_NAME
            and not word.plain.endswith(("ing", "ed"))
            and after.written.islower()
            and (after.plain in _OWNS or after.stem in topic)
            for word, after in pairwise(clause[:3])
        )

    def offers_another_answer(at: int) -> bool:
        new, elsewhere = stems[at] - known, set().union(*stems[:at], *stems[at + 1 :])
        return bool(stems[at] & topic and new and not new & elsewhere)

    giving = [at for at, own in enumerate(stems) if any(each and each <= own for each in answers)]
    if not giving or not all(is_of_another(clauses[at]) for at in giving):
        return False
    # A question of several hops, as on Ana's brother, is about someone whom it does not name.
    others = [at for at, clause in enumerate(clauses) if not is_of_another(clause)]
    named = {word.stem for at in giving for word in clauses[at] if word.written.istitle()} - known
    is_introduced = any(named & stems[at] for at in others)
    is_direct = bool(names) and question.task != "multi-hop" and not is_introduced
    return is_direct or any(map(offers_another_answer, others))
