"""Which one of several possible answers a reply commits to."""

import re
from collections.abc import Iterable

from manyturn.graders.prose import phrases

_TAIL = 20_000
_CLAUSE_END = re.compile(
    r"(?<=[.!?])[\"”*]*\s+|[\n;()]|,(?= not\b)| [-–—] "
    r"|\b(?:but|although|though|however|whereas|while|because|since|except)\b"
    r"|(?=\b(?:rather than|instead of|after previously)\b)",
    re.IGNORECASE,
)
_MARK = re.compile(r"⟦(\d+)⟧")
_NEGATED = phrases(
    r"(?:\bnot|n['’]t|\bnever|\bno longer|\bneither|\brather than|\binstead of)"
    r"(?:[ *\"'“”]+(?:(?:an?|the|in|be|it|is|think|called|option|n?or)\b|⟦\d+⟧)){1,8}"
)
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
    marked, known = _mark(text, options)
    return [known[int(it)] for it in dict.fromkeys(_MARK.findall(marked))]


def committed(reply: str, options: Iterable[str]) -> str | None:
    """None if it names no option, or names several and settles on none.

    With several, it is the one marked as current, or else the last that was changed to, or else
    the one that is plainly stated. Clauses that disagree settle nothing.
    """
    text, known = _mark(reply, options)
    clauses = [clause for clause in _CLAUSE_END.split(text[-_TAIL:]) if _affirmed(clause)]
    chosen = {option for clause in clauses for option in _affirmed(clause)}
    if len(chosen) > 1 and not _GIVES_UP.search(text):
        firm = [clause for clause in clauses if not _HEDGES.search(clause)]
        chosen = _current(firm) or _changed_to(firm) or _stated(firm)
    return known[chosen.pop()] if len(chosen) == 1 else None


def _current(clauses: list[str]) -> set[int]:
    cued = (parts for clause in clauses if len(parts := _SETTLES.split(clause)) > 1)
    return {it for parts in cued for it in _affirmed(parts[-1]) or _affirmed(" ".join(parts))}


def _changed_to(clauses: list[str]) -> set[int]:
    later = " ".join(it[change.end() :] for it in clauses if (change := _CHANGES.search(it)))
    return set(_affirmed(later)[-1:])


def _stated(clauses: list[str]) -> set[int]:
    present = (_affirmed(clause) for clause in clauses if not _PAST.search(clause))
    return {found[0] for found in present if len(found) == 1}


def _affirmed(clause: str) -> list[int]:
    return list(dict.fromkeys(map(int, _MARK.findall(_NEGATED.sub("", clause)))))


def _mark(text: str, options: Iterable[str]) -> tuple[str, list[str]]:
    """The text with a numbered mark for each option, whose own words must not read as cues."""
    # The longest first, so that "sky blue" is not also "blue".
    known = sorted(filter(str.strip, dict.fromkeys(options)), key=len, reverse=True)
    groups = ("({})".format(r"[\s-]+".join(map(re.escape, it.split()))) for it in known)
    pattern = rf"(?<![^\W_])(?<!\d[.,])(?:{'|'.join(groups) or '(?!)'})(?![^\W_]|[.,]\d)"

    def mark(found: re.Match[str]) -> str:
        return f"⟦{(found.lastindex or 0) - 1}⟧"

    return re.sub(pattern, mark, text.replace("⟦", ""), flags=re.IGNORECASE), known
