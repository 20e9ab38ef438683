"""Answers out of a closed set: yes or no, and the letter of an option."""

import re
import string
from collections.abc import Iterable, Sequence

from manyturn.graders.answers.conclusion import (
    Asked,
    abstains,
    affirmed,
    answer_spans,
    concluded,
    doubted,
)
from manyturn.graders.similarity import normalised

_NEUTRAL = {
    "parent": ("father", "mother"),
    "child": ("son", "daughter"),
    "sibling": ("brother", "sister"),
    "spouse": ("husband", "wife"),
}
_SPELLINGS = {
    "mom": "mother",
    "mum": "mother",
    "dad": "father",
    "children": "child",
    "wives": "wife",
    "auntie": "aunt",
}
_GRAND_ONLY = {"ma": "mother", "pa": "father"}
_SIDEWAYS = ("uncle", "aunt", "nephew", "niece")
_ROOTS = [*_SPELLINGS, *_NEUTRAL, *sum(_NEUTRAL.values(), ()), *_SIDEWAYS, "cousin"]
_TERM = re.compile(
    r"\b(?P<before>(?:(?:great|grand|step|half|first|second|third)[- ]?){0,6})"
    rf"(?P<root>{'|'.join(_ROOTS)}|(?<=grand)[mp]a)s?"
    r"(?P<in_law>[- ]in[- ]laws?| by marriage)?(?:,? (?P<removed>once|twice) removed)?"
    r"\b(?!['’]s\b|['’] \w|-)",  # A possessive is a step on the way: "her father's sister".
    re.IGNORECASE,
)


def relations(text: str) -> list[str]:
    return list(dict.fromkeys(map(_spell, affirmed(text, _TERM))))


def is_relation(written: str) -> bool:
    return bool(_TERM.fullmatch(written.strip().rstrip(".")))


def read_kinship(reply: str, asked: Asked) -> list[str]:
    found = concluded(reply, relations)
    return [", ".join(found)] if found else []


def same_relation(stated: str, key: str) -> bool:
    """A key with "or" allows any of its relations, and any other key wants all of them."""
    given, expected = relations(stated), relations(key)
    allowed = all(any(_is_a(it, wanted) for wanted in expected) for it in given)
    whole = all(any(_is_a(it, wanted) for it in given) for wanted in expected)
    return bool(given) and allowed and (whole or " or " in key) and len(given) <= len(expected)


def broadened(relation: str) -> set[str]:
    """With each looser term that it implies: a stepson is a son, and a child."""
    plain = re.sub(r"^(?:step|half)-|-in-law$", "", relation)
    neutral = (
        re.sub(it, word, term)
        for word, pair in _NEUTRAL.items()
        for it in pair
        for term in (relation, plain)
    )
    return {relation, plain, *neutral}


def _is_a(relation: str, wanted: str) -> bool:
    """A key that gives no gender cannot refute one."""
    gendered = (wanted.replace(word, it) for word, pair in _NEUTRAL.items() for it in pair)
    return relation == wanted or relation in gendered


def _spell(found: re.Match[str]) -> str:
    root = (_SPELLINGS | _GRAND_ONLY).get(found["root"].lower(), found["root"].lower())
    marks = re.findall("great|grand|step|half|second|third", found["before"].lower())
    if root != "cousin":  # A second son is a son.
        marks = [it for it in marks if it not in ("second", "third")]
    if root in _SIDEWAYS:
        marks = ["great" if it == "grand" else it for it in marks]
    before = "".join(it if it == "grand" else f"{it}-" for it in marks)
    removed = f" {found['removed'].lower()} removed" if found["removed"] else ""
    return f"{before}{root}{'-in-law' if found['in_law'] else ''}{removed}"


YES, NO = "yes", "no"
LETTERS = string.ascii_uppercase

_WORDS = {YES: YES, "true": YES, NO: NO, "false": NO}
# "No" also begins "no one" and "no limit", so a verdict must stand free of what follows.
_STANDS_FREE = (
    r"(?=[*_\"'”}\]]*(?:$|\s*[,.;:!/<(—–)]| - | (?:because|since|as|and|or|but|it|he|she|they"
    r"|there|the|you|we|i|that['’]s|based|given|according)\b))"
)
_YES_OR_NO = re.compile(
    rf"(?<![^\W_])(?:(?:yes|yep|nope)(?![^\W_])|no{_STANDS_FREE})", re.IGNORECASE
)
_TRUE_OR_FALSE = re.compile(rf"(not |n['’]t )?(?<![^\W_])(true|false){_STANDS_FREE}", re.IGNORECASE)

# "A" and "I" are also words, which a noun or a verb follows.
_LETTER = re.compile(
    r"(?i:(?<=option )|(?<=choice )|(?<=letter ))[A-Za-z](?![\w'’])"
    r"|(?<![^\W_])(?<![.'’-])(?:[B-HJ-Z](?![^\W_]|['’-]|\.\w)"
    r"|[AI](?=[*_\"”}\])]|[,:;!/<]|\.(?!\w)| ?$| [-–—(]| (?:is|and|or|because|since|as|seems)\b))"
    r"|^\W*[a-z](?=\W*$|\) )"
)
_LABELLED = re.compile(r"[* ]*\(?([A-Z])[.):][* ]*(\S.*)", re.DOTALL)


def yes_or_no(written: str) -> str | None:
    """For a text that is the verdict and nothing more."""
    return _WORDS.get(normalised(written))


def read_yes_no(reply: str, asked: Asked) -> list[str]:
    return concluded(reply, _verdicts)


def _verdicts(stretch: str) -> list[str]:
    if plain := affirmed(stretch, _YES_OR_NO):
        return [YES if found[0][0] in "yY" else NO for found in plain]
    truths = (
        it.groups()
        for it in _TRUE_OR_FALSE.finditer(stretch)
        if not doubted(stretch[max(0, it.start() - 120) : it.start()])
    )
    return [YES if (word.lower() == "true") != bool(denied) else NO for denied, word in truths]


def read_choice(reply: str, asked: Asked) -> list[str]:
    """By its letter, or else by its words."""
    letters = LETTERS[: len(asked.choices)]
    if whole := letter_of(reply, asked.choices):
        return [whole]

    # The stop in "Answer: B. Neon" ends no sentence.
    follows = _options(asked.choices).pattern
    reply = re.sub(rf"((?:[:*]|\bis) \**[A-Z])\. (?={follows})", r"\1) ", reply)

    def named(stretch: str) -> list[str]:
        if len(bare := _spelling(stretch)) > 1 and (only := letter_of_text(bare, asked.choices)):
            return [only]
        if (pair := labelled(stretch)) and (meant := letter_of_text(pair[1], asked.choices)):
            return [pair[0], meant]  # One option's letter with another's words is two answers.
        # The C of "vitamin C" is no letter of an option.
        unquoted = _options(asked.choices, shortest=2).sub("…", stretch)
        found = (it[0][-1].upper() for it in affirmed(unquoted, _LETTER))
        return [it for it in found if it in letters] or _quoted(stretch, asked.choices)

    firmest = next(answer_spans(reply), "").strip("*(). ")
    if firmest in set(LETTERS) - set(letters):
        return _quoted(firmest, asked.choices)
    refuses = any(map(abstains, answer_spans(reply)))
    return concluded(reply, named) or ([] if refuses else _quoted(reply, asked.choices))


def labelled(text: str) -> tuple[str, str] | None:
    """The letter and the words of "B. Neon" or "(B) Neon"."""
    found = _LABELLED.fullmatch(text.strip())
    return (found[1], found[2]) if found else None


def letter_of(text: str, choices: Sequence[str]) -> str | None:
    """The letter of the one option that the text is. A lone letter is always a letter."""
    if (bare := text.strip("*(). \n").upper()) in tuple(LETTERS[: len(choices)]):
        return bare
    if whole := letter_of_text(text, choices):
        return whole
    pair = labelled(text)
    return pair[0] if pair and pair[0] == letter_of_text(pair[1], choices) else None


def letter_of_text(text: str, choices: Sequence[str]) -> str | None:
    same = [LETTERS[n] for n, it in enumerate(choices) if _spelling(it) == _spelling(text)]
    return same[0] if len(same) == 1 else None


def lettered(choices: Sequence[str]) -> str:
    return "\n".join(f"{letter}. {text}" for letter, text in zip(LETTERS, choices, strict=False))


def _quoted(text: str, choices: Sequence[str]) -> list[str]:
    letters = {_spelling(it): LETTERS[n] for n, it in enumerate(choices) if _spelling(it)}
    quoted = affirmed(_spelling(text), _options(letters))
    return list(dict.fromkeys(letters[it[0]] for it in quoted))


def _options(texts: Iterable[str], shortest: int = 1) -> re.Pattern[str]:
    """The longest first, since one option is often the other with something left out."""
    ordered = sorted((it for it in texts if len(it) >= shortest), key=len, reverse=True)
    spellings = "|".join(map(re.escape, ordered)) or "(?!)"
    return re.compile(rf"(?<![\w-])(?<!\d[.,])(?:{spellings})(?!\w|[.,]\d)")


def _spelling(text: str) -> str:
    return " ".join(text.casefold().split()).strip('*"“”').rstrip(".")
