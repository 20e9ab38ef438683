"""Answers from a closed set: a family relation, yes or no, or the letter of an option."""

import re
import string
from collections.abc import Callable, Sequence

from manyturn.graders.answers import qualifiers
from manyturn.graders.answers.conclusion import Asked
from manyturn.graders.numbers import untypeset
from manyturn.graders.options.marks import MARK, marked, options_in
from manyturn.graders.options.reader import Topic, clipped, read_marked
from manyturn.graders.prose import phrases
from manyturn.graders.similarity import normalised

YES, NO = "yes", "no"
LETTERS = string.ascii_uppercase

_NEUTRAL = {
    "parent": ("father", "mother"),
    "child": ("son", "daughter"),
    "sibling": ("brother", "sister"),
    "spouse": ("husband", "wife"),
}
_TO_NEUTRAL = [(word, neutral) for neutral, pair in _NEUTRAL.items() for word in pair]
_SPELLINGS = {
    "mom": "mother",
    "mum": "mother",
    "dad": "father",
    "children": "child",
    "wives": "wife",
    "auntie": "aunt",
}
_GRAND_ONLY = {"ma": "mother", "pa": "father"}
_COLLATERAL = ("uncle", "aunt", "nephew", "niece")
_ROOTS = [*_SPELLINGS, *_NEUTRAL, *sum(_NEUTRAL.values(), ()), *_COLLATERAL, "cousin"]
_RELATION = (
    r"(?P<before>(?:(?:great|grand|step|half|first|second|third)[- ]?){0,6})"
    rf"(?P<root>{'|'.join(_ROOTS)}|(?<=grand)[mp]a)s?"
    r"(?P<in_law>[- ]in[- ]laws?| by marriage)?(?:,? (?P<removed>once|twice) removed)?"
)
_NO_POSSESSIVE = r"\b(?!['’]s\b|['’] \w|-)"  # "Her father's sister" does not answer "father".
_TERM = re.compile(rf"\b{_RELATION}{_NO_POSSESSIVE}", re.IGNORECASE)
# The lazy repeat leaves "step" and "half" to the relation, of which they are a part.
_QUALIFIED_TERM = phrases(
    rf"(?P<opening>(?:{qualifiers.BEFORE}[- ]){{0,3}}?)\b{_RELATION}"
    rf"(?P<closing>{qualifiers.AFTER})?{_NO_POSSESSIVE}"
)

_WORDS = {YES: YES, "true": YES, NO: NO, "false": NO}
# "No" also begins "no one" and "no limit", so it counts only before punctuation or a new clause.
_ENDS_CLAUSE = (
    r"(?=[*_\"'”}\]]*(?:$|\s*[,.;:!/<(—–)]| - | (?:because|since|as|and|or|but|it|he|she|they"
    r"|there|the|you|we|i|that['’]s|based|given|according)\b))"
)
_YES_OR_NO = re.compile(
    rf"(?i)(?<![^\W_])(?:(?:yes|yep|nope)(?![^\W_])|(?!(?<=wait, )no, |no, wait)no{_ENDS_CLAUSE})"
)
_TRUE_OR_FALSE = re.compile(rf"(not |n['’]t )?(?<![^\W_])(true|false){_ENDS_CLAUSE}", re.IGNORECASE)

# "A" and "I" are also words, which a noun or a verb follows.
_LETTER = re.compile(
    r"(?i:(?<=option )|(?<=choice )|(?<=letter ))[A-Za-z](?![\w'’])"
    r"|(?<![^\W_])(?<![.'’-])(?:[B-HJ-Z](?![^\W_]|['’-]|\.\w)"
    r"|[AI](?=[*_\"”}\])]|[,:;!/<]|\.(?!\w)| ?$| [-–—(]| (?:is|and|or|because|since|as|seems)\b))"
    r"|^\W*[a-z](?=\W*$|\) )"
)
_PAIR = re.compile(rf"\(?{MARK}[.):]?[* ]+\(?{MARK}\)?(?! is\b)")
_LABELLED = re.compile(r"[* ]*\(?([A-Z])[.):][* ]*(\S.*)", re.DOTALL)


def relations(text: str) -> list[str]:
    """The relations that the text offers, without their qualifiers: "wife" for "ex-wife"."""
    return offered(text, _TERM, _canonical_relation)


def _qualified_relations(text: str) -> list[str]:
    plain = re.sub(r"(?<=-)\*+|\*+(?=-)", "", qualifiers.plain_hyphens(clipped(text)))
    return offered(plain, _QUALIFIED_TERM, _qualified_relation)


def is_relation(written: str) -> bool:
    return bool(_TERM.fullmatch(written.strip().rstrip(".")))


def read_kinship(reply: str, asked: Asked) -> list[str]:
    return [", ".join(found)] if (found := _qualified_relations(reply)) else []


def same_relation(stated: str, key: str) -> bool:
    """Whether the answer gives all the key's relations, or any of them if the key has "or"."""
    return _covers(_qualified_relations(stated), _qualified_relations(key), key)


def differs_only_in_qualifiers(stated: str, key: str) -> bool:
    """As "future wife" does from "wife". Whether that is right depends on the question."""
    return _covers(relations(stated), relations(key), key)


def _covers(given: Sequence[str], expected: Sequence[str], key: str) -> bool:
    allowed = all(any(_is_a(term, wanted) for wanted in expected) for term in given)
    whole = all(any(_is_a(term, wanted) for term in given) for wanted in expected)
    return bool(given) and allowed and (whole or " or " in key) and len(given) <= len(expected)


def broadened(terms: Sequence[str]) -> set[str]:
    """The relations and each looser one that they imply: a stepson is also a son and a child."""
    wider = {*terms, *(re.sub(r"^(?:step|half)-|-in-law$", "", term) for term in terms)}
    return wider | {term.replace(old, new) for term in wider for old, new in _TO_NEUTRAL}


def _is_a(relation: str, wanted: str) -> bool:
    """Whether the relation is the wanted one. A gender-neutral key accepts either gender."""
    return relation in (wanted, *(wanted.replace(neutral, word) for word, neutral in _TO_NEUTRAL))


def _qualified_relation(found: re.Match[str]) -> str:
    words = re.split("[- ]", found["opening"].lower())[:-1]
    opening = "".join("ex-" if word in qualifiers.NO_LONGER else f"{word}-" for word in words)
    closing = (found["closing"] or "").lower().replace("-", " ")
    return opening + _canonical_relation(found) + closing


def _canonical_relation(found: re.Match[str]) -> str:
    root = (_SPELLINGS | _GRAND_ONLY).get(found["root"].lower(), found["root"].lower())
    marks = re.findall("great|grand|step|half|second|third", found["before"].lower())
    if root != "cousin":  # A second son is a son.
        marks = [mark for mark in marks if mark not in ("second", "third")]
    if root in _COLLATERAL:
        marks = ["great" if mark == "grand" else mark for mark in marks]
    before = "".join(mark if mark == "grand" else f"{mark}-" for mark in marks)
    removed = f" {found['removed'].lower()} removed" if found["removed"] else ""
    return f"{before}{root}{'-in-law' if found['in_law'] else ''}{removed}"


def yes_or_no(written: str) -> str | None:
    """`YES` or `NO` if the text is only a word for one of them, and otherwise None."""
    return _WORDS.get(normalised(written))


def read_yes_no(reply: str, asked: Asked) -> list[str]:
    plain = offered(reply, _YES_OR_NO, lambda found: YES if found[0][0] in "yY" else NO)
    return plain or offered(reply, _TRUE_OR_FALSE, _truth)


def _truth(found: re.Match[str]) -> str:
    return YES if (found[2].lower() == "true") != bool(found[1]) else NO


def read_choice(reply: str, asked: Asked) -> list[str]:
    """The letters of the options that the reply chooses, by letter or by their text."""
    if whole := letter_of(reply, asked.choices):
        return [whole]

    def mark(found: re.Match[str]) -> str:
        index = LETTERS.index(found[0][-1].upper())
        return f"⟦{index}⟧" if index < len(asked.choices) else found[0]

    # The options' words go first, since the C of "vitamin C" is not an option's letter.
    texts = [untypeset(choice).strip().rstrip(".") for choice in asked.choices]
    texts = ["" if text in tuple(LETTERS[: len(texts)]) else text for text in texts]
    text = _LETTER.sub(mark, marked(untypeset(clipped(reply)), texts))
    # A letter and the words after it are one mention, of two options if they do not agree.
    text = _PAIR.sub(lambda pair: f"⟦{' '.join(map(str, options_in(pair[0])))}⟧", text)
    return _leaders(re.sub(rf"\(({MARK})\)", r"\1", text), LETTERS)


def offered(reply: str, answer: re.Pattern[str], name: Callable[[re.Match[str]], str]) -> list[str]:
    """The answers that the reply offers, where `name` says which answer a match stands for."""
    names: dict[str, int] = {}
    text = marked(untypeset(clipped(reply)), ())
    text = answer.sub(lambda found: f"⟦{names.setdefault(name(found), len(names))}⟧", text)
    return _leaders(text, list(names))


def _leaders(text: str, names: Sequence[str]) -> list[str]:
    """The name of the sure answer, or else of each answer that the reply hedges between."""
    reading = read_marked(text, Topic(worked=True))
    return [names[index] for index in reading.leaders() if reading.sure or reading.value is None]


def labelled(text: str) -> tuple[str, str] | None:
    """The letter and the words of "B. Neon" or "(B) Neon"."""
    found = _LABELLED.fullmatch(text.strip())
    return (found[1], found[2]) if found else None


def letter_of(text: str, choices: Sequence[str]) -> str | None:
    """The letter of the one option that the text equals. A lone letter is read as a letter."""
    if (bare := text.strip("*(). \n").upper()) in tuple(LETTERS[: len(choices)]):
        return bare
    if whole := letter_of_text(text, choices):
        return whole
    pair = labelled(text)
    return pair[0] if pair and pair[0] == letter_of_text(pair[1], choices) else None


def letter_of_text(text: str, choices: Sequence[str]) -> str | None:
    same = [n for n, choice in enumerate(choices) if _spelling(choice) == _spelling(text)]
    return LETTERS[same[0]] if len(same) == 1 else None


def lettered(choices: Sequence[str]) -> str:
    return "\n".join(f"{letter}. {text}" for letter, text in zip(LETTERS, choices, strict=False))


def _spelling(text: str) -> str:
    return " ".join(text.casefold().split()).strip('*"“”').rstrip(".")
