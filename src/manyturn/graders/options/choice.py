"""Reads which of several possible answers, or which class label, a reply commits to."""

import re
import string
from collections.abc import Iterable, Sequence

from manyturn.core.case import Verdict
from manyturn.core.config import Rules
from manyturn.core.text import count_words
from manyturn.graders.options.marks import MARK, marked, options_in, spelling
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
_TAGGED_CURRENT = phrases(r"(⟦\d+⟧)\W{0,4}\((?:current|latest|most recent|now)\b[^()⟦]{0,30}\)")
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
    """The options that the text names, less those that it only denies or doubts."""
    known = list(options)
    return [known[index] for index in options_in(" ".join(_claims(marked(text, known))))]


def committed(reply: str, options: Iterable[str]) -> str | None:
    """The option that the reply settles on, or None if it affirms none or picks none of several.

    Among several, it is the one that the reply corrects itself to, marks as current, was last
    changed to, opens with, or plainly states, in that order. Clauses that disagree settle nothing.
    """
    known = list(options)
    text = marked(reply, known)
    claims = _claims(_EXAMPLE.sub("", _TAGGED_CURRENT.sub(r"now \1", text[-_TAIL:])))
    chosen = set(options_in(" ".join(claims)))
    if len(chosen) > 1 and not _GIVES_UP.search(text):
        firm = [claim for claim in claims if not _HEDGES.search(claim)]
        remaining = list(filter(_MARK.search, (_SUPERSEDED.sub("", claim) for claim in firm)))
        readings = (_corrected, _current, _changed_to, _opened_with, _stated)
        chosen = next(filter(None, (read(remaining) for read in readings)), set())
    return known[chosen.pop()] if len(chosen) == 1 else None


def _claims(text: str) -> list[str]:
    """The clauses that affirm an option."""
    clauses = _CLAUSE_END.split(text[-_TAIL:])
    return list(filter(_MARK.search, (_DENIED.sub("", clause) for clause in clauses)))


def _corrected(clauses: list[str]) -> set[int]:
    corrects = len(clauses) > 1 and CORRECTS.search(clauses[-1]) and not _PAST.search(clauses[-1])
    found = options_in(clauses[-1]) if corrects else []
    return set(found) if len(found) == 1 else set()


def _current(clauses: list[str]) -> set[int]:
    cued = (parts for clause in clauses if len(parts := _SETTLES.split(clause)) > 1)
    return {n for parts in cued for n in options_in(parts[-1]) or options_in(" ".join(parts))}


def _changed_to(clauses: list[str]) -> set[int]:
    later = (clause[change.end() :] for clause in clauses if (change := _CHANGES.search(clause)))
    return set(options_in(" ".join(later))[-1:])


def _opened_with(clauses: list[str]) -> set[int]:
    """A bare opening answer that is then explained, as opposed to the first entry of a list."""
    bare = [at for at, clause in enumerate(clauses) if _BARE.fullmatch(clause)]
    return set(options_in(clauses[0])) if bare == [0] else set()


def _stated(clauses: list[str]) -> set[int]:
    return {index for clause in clauses if not _PAST.search(clause) for index in options_in(clause)}


# The rest of this file reads the label in a reply to a classification question.
_PUNCTUATION_TO_SPACES = str.maketrans(dict.fromkeys(string.punctuation, " "))
# In a reply of at most this many words, any label that is mentioned counts as the answer.
_SHORT_REPLY = 25

_GAP = r"[^\w\n.;⟦⟧]"
_PADDING = (
    r"(?:an?|the|this|that|it|its|i|my|s|d|is|be|would|say|think|of|one|final|best|correct|main"
    r"|document|text|category|class|classification|label|answer|topic|and|or|maybe|perhaps"
    r"|possibly|probably|likely|most|clearly|definitely|really|\d{1,3})\b"
)
_OR = r"(?:and|or|maybe|perhaps|possibly)\b"
_LABELS = rf"{MARK}(?:{_GAP}{{1,6}}(?:{_OR}{_GAP}{{1,4}})*{MARK}){{0,9}}"
_LEAD = rf"{_GAP}{{1,8}}(?:{_PADDING}{_GAP}{{1,8}}){{0,4}}"

_DENIED_LABEL = re.compile(
    rf"(?:\b(?:not|never|neither|nor|rather than|instead of)|n['’]t) "
    rf"(?:(?:{_PADDING}|about|under|as) ){{0,5}}[*\"'“‘]{{0,3}}"
    rf"{MARK}(?:\W{{1,5}}or\W{{1,5}}{MARK})*"
    rf"|{MARK}\W{{1,4}}(?:is|does|would)(?: not|n['’]t)\b"
)
_CORRECTION = re.compile(r"\b(?:actually|wait|correction|sorry|on second thought)\b[^.\n]{0,80}")
_LABEL_BREAK = re.compile(r"[\n;()—–]|[.!?:][*\"”]{0,3} | - |\b(?:because|since)\b")
_ANNOUNCED = re.compile(
    r"\b(?:category|class|classification|label|answer|choice|fit|go with|choose|pick|therefore"
    r"|(?:classif|categori[sz]|label|file|fall|belong|fit)\w*(?: \w+){0,3} (?:as|under|in|into|to))"
    rf"(?: (?:for|of|that|which) [\w ]{{1,50}}? (?:is|be))?{_LEAD}{_LABELS}"
    rf"|{_LABELS}{_GAP}{{1,4}}(?:category|label)\b"
)
_SUGGESTED = re.compile(
    rf"\b(?:(?:is|s)(?: \w+ly)? about|(?:relat|pertain)\w+ to|topic|subject|theme){_LEAD}{_LABELS}"
    rf"|(?:\*\*|[\"“`]){MARK}\.?(?:\*\*|[\"”`])"
)


def check_label(reply: str, gold: str, labels: Sequence[str], rules: Rules = "strict") -> Verdict:
    """1 if the reply gives the gold label as its answer and no other, and otherwise 0."""
    if rules == "paper":
        right = _as_in_the_paper(gold) in _as_in_the_paper(reply)
        return Verdict(float(right), f"It {'holds' if right else 'lacks'} the label {gold!r}.")
    named = named_labels(reply, [*labels, gold])
    if len(named) != 1:
        return Verdict(0.0, f"It gives {' and '.join(named) or 'no label'}. The label is {gold}.")
    if spelling(named[0]) != spelling(gold):
        return Verdict(0.0, f"It says {named[0]}. The label is {gold}.")
    return Verdict(1.0, f"It says {gold}, which is right.")


def named_labels(reply: str, labels: Sequence[str]) -> list[str]:
    """The labels that the reply gives as its answer, including any that it goes on to correct.

    They are read from the most explicit form in which the reply gives a label. So an explanation
    may mention other labels, and one that only happens to occur in a long text is not an answer.
    """
    distinct = list({spelling(label): label for label in labels}.values())
    text = _DENIED_LABEL.sub("", marked(reply.lower(), distinct))
    forms = (
        [line for line in text.splitlines() if _only_labels(line)],
        [*filter(_only_labels, _LABEL_BREAK.split(text)), *_ANNOUNCED.findall(text)],
        [text] if count_words(reply) <= _SHORT_REPLY else _SUGGESTED.findall(text),
    )
    stated = [*next(filter(None, forms), []), *_CORRECTION.findall(text)]
    return [distinct[index] for index in options_in(" ".join(stated))]


def _only_labels(piece: str) -> bool:
    rest = re.findall(r"[^\W_]+", re.sub(MARK, " ", piece))
    return "⟦" in piece and all(re.fullmatch(_PADDING, word) for word in rest)


def _as_in_the_paper(text: str) -> str:
    return text.lower().translate(_PUNCTUATION_TO_SPACES).strip()
