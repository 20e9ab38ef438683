"""Answers that name a family relation."""

import re

from manyturn.graders.answers.conclusion import Asked, affirmed, concluded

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
