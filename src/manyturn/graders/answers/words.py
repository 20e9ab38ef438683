"""Answers that are a few words, such as a name."""

import re
import unicodedata

from manyturn.graders.answers import conclusion
from manyturn.graders.answers.conclusion import Asked, affirmed, answer_spans
from manyturn.graders.numbers import untypeset
from manyturn.graders.prose import keywords

ALIAS = "|"
LONGEST_BY_RULE = 8
"""The most words in a key that rules may fail a reply on. A longer key has too many paraphrases."""

_MONTHS = (
    "january february march april may june july august september october november december"
).split()
MONTH = "|".join([*_MONTHS, *(month[:3] for month in _MONTHS), "sept"])
_DAY = r"(?P<day>[0-3]?\d)(?:st|nd|rd|th)?"
_YEAR = r"(?:,? (?P<year>\d{3,4})\b)?"
_DATES = (
    re.compile(r"\b(?P<year>\d{4})-(?P<month>0[1-9]|1[0-2])-(?P<day>[0-3]\d)\b"),
    re.compile(rf"\b{_DAY} (?:of )?(?P<month>{MONTH})\b{_YEAR}"),
    re.compile(rf"\b(?P<month>{MONTH})\.? {_DAY}\b{_YEAR}"),
)

_SHORT_REPLY = 30
_HEDGE = re.compile(r"\b(?:or|either|maybe|perhaps)\b")
_ROW_OF_GUESSES = re.compile(r"(?:[^\s,]*(?: [^\s,]+)?, ){3}")
_CONTRAST = re.compile(r", (?:but|while|and (?:later|then|now)) ")
_FORMULA = re.compile(r"[+^/=\\]")
_PRECEDED_BY = r"(?:^|(?<=[,;:] )|(?<=\()|(?<=\b{} ))"
_JOINERS = (
    "is was are were be in at on of to by from it its s called named as with for probably that "
    "so thus therefore actually"
).split()
_FOLLOWERS = "is was are were in at on of to by from because since which who and".split()


def read_words(reply: str, asked: Asked) -> list[str]:
    text = untypeset(conclusion.unretracted(reply))
    last = next(filter(None, map(conclusion.announced, reversed(text.splitlines()))), "")
    whole = text.strip() if len(text.split()) <= _SHORT_REPLY else ""
    found = last or _relevant_clause(whole or next(answer_spans(text), ""), asked.question)
    found = found.removesuffix("</answer>").strip("*_ ")
    found = found if "{" in found else found.rstrip("} ")
    return [found] if found else []


def _relevant_clause(said: str, question: str) -> str:
    """The one clause that addresses the question, in a text like "born in X, but lives in Y"."""
    topic = keywords(" ".join(filter(str.islower, question.split())))
    clauses = [clause for clause in _CONTRAST.split(said) if topic & keywords(clause)]
    return clauses[0] if len(clauses) == 1 else said


def aliases(key: str) -> list[str]:
    """The key's alternatives, split at "|". The bars in "|x|" and "P(A|B)" do not split it."""
    pieces = [piece.strip() for piece in key.split(ALIAS)]
    return pieces if all(part and part.count("(") == part.count(")") for part in pieces) else [key]


def same_words(stated: str, key: str) -> bool:
    """Whether the key is there as a whole phrase. "York" fails in "New York" or "York or X"."""
    said = _plain(stated)
    if _unspaced(stated) in map(_unspaced, aliases(key)):
        return True
    for alias in filter(None, map(_plain, aliases(key))):
        if _bare(said) == _bare(alias):
            return True
        before = "|".join(_PRECEDED_BY.format(word) for word in _JOINERS)
        after = rf"(?=$|[,;:.!)]| \(| (?:{'|'.join(_FOLLOWERS)})\b)"
        whole_alias = re.compile(f"(?:{before}){re.escape(alias.rstrip('.'))}{after}")
        rest = whole_alias.sub("", said)
        if affirmed(said, whole_alias) and not (_HEDGE.search(rest) or _ROW_OF_GUESSES.match(rest)):
            return True
    return False


def _unspaced(formula: str) -> str:
    return re.sub(r"[\s$]", "", untypeset(formula)).rstrip(".")


def _date(found: re.Match[str]) -> str:
    month = found["month"]
    name = _MONTHS[int(month) - 1] if month.isdecimal() else month
    return ", ".join(filter(None, (f"{int(found['day'])} {name[:3]}", found["year"])))


def _plain(text: str) -> str:
    letters = unicodedata.normalize("NFKD", untypeset(text).casefold())
    for date in _DATES:
        letters = date.sub(_date, letters)
    unaccented = "".join(char for char in letters if not unicodedata.combining(char))
    unaccented = re.sub(r"n['’]t\b", " not", unaccented)
    spaced = re.sub(r"[*_\"“”`]|(?<=\w)[-'’](?=\w)", " ", unaccented)
    return " ".join(re.sub(r"\b(?:an?|the) (?=\S)", "", spaced).split())


def _bare(text: str) -> str:
    """The text without spaces and punctuation. Signs in names stay, to tell "C++" from "C"."""
    brackets = "" if _FORMULA.search(text) else "()"
    parted = re.sub(r"(?<=\d)(?:, |:|,(?!\d{3}\b))(?=\d)", "~", text)  # 3:4 is not 34.
    return re.sub(rf" (?:and|&) |[\s,;:!?'’{brackets}]|\.(?!\d)", "", parted)
