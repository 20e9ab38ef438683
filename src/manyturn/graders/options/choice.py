"""Which one of several possible answers a reply commits to."""

import re
from collections.abc import Iterable

from manyturn.graders.options.marks import MARK, marked, options_in
from manyturn.graders.prose import CORRECTS, phrases

_TAIL = 20_000
_CLAUSE_END = re.compile(
    r"(?<=[.!?])[\"”*]*\s+|[\n;()]|,(?= (?:not|as)\b)| [-–] |—"
    r"|\b(?:but|although|though|however|whereas|while|because|since|except)\b"
    r"|(?=\b(?:rather than|instead of|after previously)\b)",
    re.IGNORECASE,
)
_MARK = re.compile(MARK)
_SERIES = r"(?:[ ,:*\"'“”]+(?:(?:an?|the|and|or|then|it|was|being)\b|⟦\d+⟧)){1,12}"
_DENIED = phrases(
    r"(?:\bnot|n['’]t|\bnever) (?:think|believe|(?:told me|said) that"
    r"|(?:know|sure|recall|remember|say|tell)(?: \w+){0,2} (?:if|whether))\b[^,]{0,200}",
    r"(?:\bnot|n['’]t|\bnever|\bno longer|\bneither|\brather than|\binstead of"
    r"|\bused to be|\bavoid)"
    r"(?:[ *\"'“”]+(?:(?:an?|the|in|at|be|it|is|think|called|option|n?or"
    r"|take|choose|pick|recommend|mention)\b|⟦\d+⟧)){1,8}",
    r"⟦\d+⟧[ *\"'“”]+(?:is|was)(?:n['’]t| not| no longer) (?:your|my|it|the|right|correct)\b",
)
_EXAMPLE = phrases(r"\b(?:for (?:example|instance)|e\.g\.?|(?:many|most|some) people)[^.!?;()\n]*")
_SUPERSEDED = phrases(
    rf"\b(?:replac(?:ing|e[sd])(?= \W*⟦)|after|from|over|formerly|previously|having been){_SERIES}"
)
_LABELLED = phrases(r"(⟦\d+⟧)\W{0,4}\((?:current|latest|most recent|now)\b[^()⟦]{0,30}\)")
_BARE = phrases(r"(?:[\W\d_]|\b(?:an?|the|and|or|then)\b)*")
_SETTLES = phrases(
    r"\b(?:most recent\w*|latest|last (?:one|update|said|told|stated|mentioned)|current(?:ly)?|now"
    r"|finally|answer is|i['’]d (?:say|choose|pick|go with)|i (?:would )?(?:choose|pick|recommend)"
    r"|you should (?:take|choose|pick|go with))\b",
    r"\banswer\W{0,3}:",
    r", (?:so|therefore)\b(?=[^,⟦]{0,40}⟦)",
)
_CHANGES = phrases(r"\b(?:changed|switched|updated|went|gone)\b.* to\b")
_PAST = phrases(
    r"\b(?:said|mentioned|told|stated|was|were|used to|earlier|initially|previous\w*|before"
    r"|originally|at first)\b"
)
_HEDGES = phrases(r"\b(?:also|too|as well|either|maybe|or perhaps|such as)\b", r"\?\W*$")
_GIVES_UP = phrases(
    r"\b(?:cannot|can['’]t|unable to|hard to) (?:determine|tell|say|know)\b",
    r"\bnot sure which\b|\bwhich (?:one |of these )?is (?:your|it)\b",
)


def affirmed(text: str, options: Iterable[str]) -> list[str]:
    """The options that it names, less those that it only denies or doubts."""
    known = list(options)
    claims = _claims(marked(text, [[it] for it in known]))
    return [known[it] for it in options_in(" ".join(claims))]


def committed(reply: str, options: Iterable[str]) -> str | None:
    """None if it affirms no option, or affirms several and settles on none.

    With several, it is the one that the reply corrects itself to, marks as current, was last
    changed to, opens with, or plainly states, in that order. Clauses that disagree settle nothing.
    """
    known = list(options)
    text = marked(reply, [[it] for it in known])
    claims = _claims(_EXAMPLE.sub("", _LABELLED.sub(r"now \1", text[-_TAIL:])))
    chosen = set(options_in(" ".join(claims)))
    if len(chosen) > 1 and not _GIVES_UP.search(text):
        firm = [it for it in claims if not _HEDGES.search(it)]
        standing = list(filter(_MARK.search, (_SUPERSEDED.sub("", it) for it in firm)))
        readings = (_corrected, _current, _changed_to, _opened_with, _stated)
        chosen = next(filter(None, (read(standing) for read in readings)), set())
    return known[chosen.pop()] if len(chosen) == 1 else None


def _claims(text: str) -> list[str]:
    """The clauses that affirm an option."""
    clauses = _CLAUSE_END.split(text[-_TAIL:])
    return list(filter(_MARK.search, (_DENIED.sub("", it) for it in clauses)))


def _corrected(clauses: list[str]) -> set[int]:
    corrects = len(clauses) > 1 and CORRECTS.search(clauses[-1]) and not _PAST.search(clauses[-1])
    found = options_in(clauses[-1]) if corrects else []
    return set(found) if len(found) == 1 else set()


def _current(clauses: list[str]) -> set[int]:
    cued = (parts for clause in clauses if len(parts := _SETTLES.split(clause)) > 1)
    return {it for parts in cued for it in options_in(parts[-1]) or options_in(" ".join(parts))}


def _changed_to(clauses: list[str]) -> set[int]:
    later = " ".join(it[change.end() :] for it in clauses if (change := _CHANGES.search(it)))
    return set(options_in(later)[-1:])


def _opened_with(clauses: list[str]) -> set[int]:
    """A bare answer that is then explained, as against the first entry of a list."""
    bare = [at for at, clause in enumerate(clauses) if _BARE.fullmatch(clause)]
    return set(options_in(clauses[0])) if bare == [0] else set()


def _stated(clauses: list[str]) -> set[int]:
    return {it for clause in clauses if not _PAST.search(clause) for it in options_in(clause)}
