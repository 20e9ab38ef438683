"""Which one of several possible answers a reply commits to."""

import re
from collections.abc import Iterable, Iterator

from manyturn.graders.prose import phrases

_TAIL = 20_000
_CLAUSE_END = re.compile(
    r"(?<=[.!?])[\"”*]*\s+|[\n;()]|,(?= not\b)| [-–—] "
    r"|\b(?:but|although|though|however|whereas|while|because|since|except)\b"
    r"|(?=\b(?:rather than|instead of|after previously)\b)",
    re.IGNORECASE,
)
_NEGATES = r"(?:\bnot|n['’]t|\bnever|\bno longer|\brather than|\binstead of)(?: \w+){0,3}?\W*"
_NEGATED = re.compile(f"{_NEGATES}$", re.IGNORECASE)
_SETTLES = phrases(
    r"\b(?:most recent\w*|latest|last (?:one|update|said|told)|current(?:ly)?|now|answer is"
    r"|i['’]d (?:say|choose|pick|go with)|i (?:would )?(?:choose|pick))\b",
    r"\banswer\W{0,3}:",
)
_CHANGES = phrases(r"\b(?:changed|switched|updated)\b.* to\b")
_PAST = phrases(
    r"\b(?:said|mentioned|told|stated|was|were|used to|earlier|initially|previous\w*|before"
    r"|originally|at first)\b"
)
_HEDGES = phrases(r"\b(?:also|either|maybe|or perhaps|for example|such as)\b", r"\?\W*$")
_GIVES_UP = phrases(
    r"\b(?:cannot|can['’]t|unable to|hard to) (?:determine|tell|say|know)\b",
    r"\bnot sure which\b|\bwhich (?:one |of these )?is your\b",
)


def named(text: str, options: Iterable[str]) -> list[str]:
    """The options that stand in the text as whole words, in order and without repeats."""
    return list(dict.fromkeys(option for option, _ in _mentions(text, options)))


def committed(reply: str, options: Iterable[str]) -> str | None:
    """None if it names no option, or names several and settles on none.

    With several, a clause that marks one as current decides. Otherwise all the clauses that
    plainly state one must agree.
    """
    options, text = list(options), reply[-_TAIL:]
    clauses = [(it, _affirmed(it, options)) for it in _CLAUSE_END.split(text)]
    affirmed = {option for _, found in clauses for option in found}
    if len(affirmed) <= 1:
        return next(iter(affirmed), None)
    if _GIVES_UP.search(text):
        return None
    firm = [(clause, found) for clause, found in clauses if found and not _HEDGES.search(clause)]
    settled = list(filter(None, (_settled(clause, found, options) for clause, found in firm)))
    if settled:
        return settled[-1]
    stated = {found[0] for clause, found in firm if len(found) == 1 and not _PAST.search(clause)}
    return stated.pop() if len(stated) == 1 else None


def _settled(clause: str, found: list[str], options: list[str]) -> str | None:
    if cues := list(_SETTLES.finditer(clause)):
        meant = _affirmed(clause[cues[-1].end() :], options) or found
        return meant[0] if len(meant) == 1 else None
    change = _CHANGES.search(clause)
    later = _affirmed(clause[change.end() :], options) if change else []
    return later[-1] if later else None


def _affirmed(clause: str, options: list[str]) -> list[str]:
    found = _mentions(clause, options)
    kept = (it for it, at in found if not _NEGATED.search(clause[max(0, at - 60) : at]))
    return list(dict.fromkeys(kept))


def _mentions(text: str, options: Iterable[str]) -> Iterator[tuple[str, int]]:
    # The longest first, so that "sky blue" is not also "blue".
    ordered = sorted(filter(str.strip, dict.fromkeys(options)), key=len, reverse=True)
    groups = ("({})".format(r"[\s-]+".join(map(re.escape, it.split()))) for it in ordered)
    pattern = rf"(?<![^\W_])(?:{'|'.join(groups)})(?![^\W_]|[.,]\d)"
    for found in re.finditer(pattern, text, re.IGNORECASE) if ordered else ():
        assert found.lastindex
        yield ordered[found.lastindex - 1], found.start()
