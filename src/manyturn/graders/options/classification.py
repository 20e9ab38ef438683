"""Whether a reply gives the right label, out of a list.

The answer is read from the firmest form in which the reply gives a label, so that an explanation
may mention others, and a label that only happens to occur in a long text is no answer.
"""

import re
import string
from collections.abc import Sequence

from manyturn.core.case import Verdict
from manyturn.core.config import Rules
from manyturn.core.text import count_words
from manyturn.graders.options.marks import MARK, marked, options_in, spelling

_PUNCTUATION_TO_SPACES = str.maketrans(dict.fromkeys(string.punctuation, " "))
# In a reply of up to so many words, to mention a label is to give it.
_SHORT = 25

_GAP = r"[^\w\n.;⟦⟧]"
_PADDING = (
    r"(?:an?|the|this|that|it|its|i|my|s|d|is|be|would|say|think|of|one|final|best|correct|main"
    r"|document|text|category|class|classification|label|answer|topic|and|or|maybe|perhaps"
    r"|possibly|probably|likely|most|clearly|definitely|really|\d{1,3})\b"
)
_OR = r"(?:and|or|maybe|perhaps|possibly)\b"
_LABELS = rf"{MARK}(?:{_GAP}{{1,6}}(?:{_OR}{_GAP}{{1,4}})*{MARK}){{0,9}}"
_LEAD = rf"{_GAP}{{1,8}}(?:{_PADDING}{_GAP}{{1,8}}){{0,4}}"

_DENIED = re.compile(
    rf"(?:\b(?:not|never|neither|nor|rather than|instead of)|n['’]t) "
    rf"(?:(?:{_PADDING}|about|under|as) ){{0,5}}[*\"'“‘]{{0,3}}"
    rf"{MARK}(?:\W{{1,5}}or\W{{1,5}}{MARK})*"
    rf"|{MARK}\W{{1,4}}(?:is|does|would)(?: not|n['’]t)\b"
)
_CORRECTION = re.compile(r"\b(?:actually|wait|correction|sorry|on second thought)\b[^.\n]{0,80}")
_CLAUSE_END = re.compile(r"[\n;()—–]|[.!?:][*\"”]{0,3} | - |\b(?:because|since)\b")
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
    """The reply must give the gold label as its answer, and no other."""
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
    """Those that it gives as its answer. One that it goes on to correct still counts as given."""
    distinct = list({spelling(label): label for label in labels}.values())
    text = _DENIED.sub("", marked(reply.lower(), [[it] for it in distinct]))
    forms = (
        [line for line in text.splitlines() if _only_labels(line)],
        [*filter(_only_labels, _CLAUSE_END.split(text)), *_ANNOUNCED.findall(text)],
        [text] if count_words(reply) <= _SHORT else _SUGGESTED.findall(text),
    )
    stated = [*next(filter(None, forms), []), *_CORRECTION.findall(text)]
    return [distinct[it] for it in options_in(" ".join(stated))]


def _only_labels(piece: str) -> bool:
    rest = re.findall(r"[^\W_]+", re.sub(MARK, " ", piece))
    return "⟦" in piece and all(re.fullmatch(_PADDING, word) for word in rest)


def _as_in_the_paper(text: str) -> str:
    return text.lower().translate(_PUNCTUATION_TO_SPACES).strip()
