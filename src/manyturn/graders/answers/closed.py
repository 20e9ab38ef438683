"""Answers from a closed set: a family relation, yes or no, or the letter of an option."""

import re
import string
from collections.abc import Iterable, Sequence

from manyturn.graders.answers import conclusion
from manyturn.graders.answers.conclusion import Asked, affirmed, answer_spans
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
_TERM = re.compile(
    r"\b(?P<before>(?:(?:great|grand|step|half|first|second|third)[- ]?){0,6})"
    rf"(?P<root>{'|'.join(_ROOTS)}|(?<=grand)[mp]a)s?"
    r"(?P<in_law>[- ]in[- ]laws?| by marriage)?(?:,? (?P<removed>once|twice) removed)?"
    r"\b(?!['’]s\b|['’] \w|-)",  # A possessive is not the answer: "her father's sister".
    re.IGNORECASE,
)

_WORDS = {YES: YES, "true": YES, NO: NO, "false": NO}
# "No" also begins "no one" and "no limit", so it counts only before punctuation or a new clause.
_ENDS_CLAUSE = (
    r"(?=[*_\"'”}\]]*(?:$|\s*[,.;:!/<(—–)]| - | (?:because|since|as|and|or|but|it|he|she|they"
    r"|there|the|you|we|i|that['’]s|based|given|according)\b))"
)
_YES_OR_NO = re.compile(
    rf"(?<![^\W_])(?:(?:yes|yep|nope)(?![^\W_])|no{_ENDS_CLAUSE})", re.IGNORECASE
)
_TRUE_OR_FALSE = re.compile(rf"(not |n['’]t )?(?<![^\W_])(true|false){_ENDS_CLAUSE}", re.IGNORECASE)

# "A" and "I" are also words, which a noun or a verb follows.
_LETTER = re.compile(
    r"(?i:(?<=option )|(?<=choice )|(?<=letter ))[A-Za-z](?![\w'’])"
    r"|(?<![^\W_])(?<![.'’-])(?:[B-HJ-Z](?![^\W_]|['’-]|\.\w)"
    r"|[AI](?=[*_\"”}\])]|[,:;!/<]|\.(?!\w)| ?$| [-–—(]| (?:is|and|or|because|since|as|seems)\b))"
    r"|^\W*[a-z](?=\W*$|\) )"
)
_LABELLED = re.compile(r"[* ]*\(?([A-Z])[.):][* ]*(\S.*)", re.DOTALL)


def relations(text: str) -> list[str]:
    return list(dict.fromkeys(map(_canonical_relation, affirmed(text, _TERM))))


def is_relation(written: str) -> bool:
    return bool(_TERM.fullmatch(written.strip().rstrip(".")))


def read_kinship(reply: str, asked: Asked) -> list[str]:
    found = conclusion.concluded(reply, relations)
    return [", ".join(found)] if found else []


def same_relation(stated: str, key: str) -> bool:
    """Whether the answer gives all the key's relations, or any of them if the key has "or"."""
    given, expected = relations(stated), relations(key)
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
    return conclusion.concluded(reply, _verdicts)


def _verdicts(span: str) -> list[str]:
    if plain := affirmed(span, _YES_OR_NO):
        return [YES if found[0][0] in "yY" else NO for found in plain]
    matches = _TRUE_OR_FALSE.finditer(span)
    truths = (found.groups() for found in matches if not conclusion.doubted(span, found.start()))
    return [YES if (word.lower() == "true") != bool(denied) else NO for denied, word in truths]


def read_choice(reply: str, asked: Asked) -> list[str]:
    """The letters of the options that the reply chooses, by letter or else by their text."""
    letters = LETTERS[: len(asked.choices)]
    if whole := letter_of(reply, asked.choices):
        return [whole]

    # The full stop in "Answer: B. Neon" does not end a sentence.
    follows = _option_pattern(asked.choices).pattern
    reply = re.sub(rf"((?:[:*]|\bis) \**[A-Z])\. (?={follows})", r"\1) ", reply)

    def named(span: str) -> list[str]:
        if len(bare := _spelling(span)) > 1 and (only := letter_of_text(bare, asked.choices)):
            return [only]
        if (pair := labelled(span)) and (meant := letter_of_text(pair[1], asked.choices)):
            return [pair[0], meant]  # One option's letter with another's words is two answers.
        # The C of "vitamin C" is not an option's letter.
        unquoted = _option_pattern(asked.choices, shortest=2).sub("…", span)
        found = (match[0][-1].upper() for match in affirmed(unquoted, _LETTER))
        return [letter for letter in found if letter in letters] or _quoted(span, asked.choices)

    strongest = next(answer_spans(reply), "").strip("*(). ")
    if strongest in set(LETTERS) - set(letters):
        return _quoted(strongest, asked.choices)
    refuses = any(map(conclusion.abstains, answer_spans(reply)))
    return conclusion.concluded(reply, named) or ([] if refuses else _quoted(reply, asked.choices))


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


def _quoted(text: str, choices: Sequence[str]) -> list[str]:
    letters = {spelt: LETTERS[n] for n, spelt in enumerate(map(_spelling, choices)) if spelt}
    quoted = affirmed(_spelling(text), _option_pattern(letters))
    return list(dict.fromkeys(letters[found[0]] for found in quoted))


def _option_pattern(texts: Iterable[str], shortest: int = 1) -> re.Pattern[str]:
    """A pattern for any of the texts. The longest comes first, since one often contains another."""
    ordered = sorted((text for text in texts if len(text) >= shortest), key=len, reverse=True)
    spellings = "|".join(map(re.escape, ordered)) or "(?!)"
    return re.compile(rf"(?<![\w-])(?<!\d[.,])(?:{spellings})(?!\w|[.,]\d)")


def _spelling(text: str) -> str:
    return " ".join(text.casefold().split()).strip('*"“”').rstrip(".")
