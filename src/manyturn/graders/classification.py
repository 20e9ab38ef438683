"""Whether a reply gives the right label, out of a list.

The answer is read from the firmest form in which the reply gives a label, so that an explanation
may mention others, and a label that only happens to occur in a long text is no answer.
"""

import re
import string
from collections.abc import Sequence

from manyturn.core.config import Rules
from manyturn.core.counts import count_words
from manyturn.graders.verdict import Verdict

_PUNCTUATION_TO_SPACES = str.maketrans(dict.fromkeys(string.punctuation, " "))
_JOINT = r"(?<![ _-])[ _-]+(?=[^\s_-])"
# In a reply of up to so many words, to mention a label is to give it.
_SHORT = 25

# The patterns below read a reply in which each label has become its number between two marks.
_MARK = "\ue000"
_LABEL = rf"{_MARK}\d+{_MARK}"
_GAP = rf"[^\w\n.;{_MARK}]"
_PADDING = (
    r"(?:an?|the|this|that|it|its|i|my|s|d|is|be|would|say|think|of|one|final|best|correct|main"
    r"|document|text|category|class|classification|label|answer|topic|and|or|maybe|perhaps"
    r"|possibly|probably|likely|most|clearly|definitely|really|\d{1,3})\b"
)
_OR = r"(?:and|or|maybe|perhaps|possibly)\b"
_LABELS = rf"{_LABEL}(?:{_GAP}{{1,6}}(?:{_OR}{_GAP}{{1,4}})*{_LABEL}){{0,9}}"
_LEAD = rf"{_GAP}{{1,8}}(?:{_PADDING}{_GAP}{{1,8}}){{0,4}}"

_DENIED = re.compile(
    rf"(?:\b(?:not|never|neither|nor|rather than|instead of)|n['’]t) "
    rf"(?:(?:{_PADDING}|about|under|as) ){{0,5}}[*\"'“‘]{{0,3}}"
    rf"{_LABEL}(?:\W{{1,5}}or\W{{1,5}}{_LABEL})*"
    rf"|{_LABEL}\W{{1,4}}(?:is|does|would)(?: not|n['’]t)\b"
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
    rf"|(?:\*\*|[\"“`]){_LABEL}\.?(?:\*\*|[\"”`])"
)


def check_label(reply: str, gold: str, labels: Sequence[str], rules: Rules = "strict") -> Verdict:
    """The reply must give the gold label as its answer, and no other."""
    if rules == "paper":
        right = _as_in_the_paper(gold) in _as_in_the_paper(reply)
        return Verdict(float(right), f"It {'holds' if right else 'lacks'} the label {gold!r}.")
    named = named_labels(reply, [*labels, gold])
    if len(named) != 1:
        return Verdict(0.0, f"It gives {' and '.join(named) or 'no label'}. The label is {gold}.")
    if _folded(named[0]) != _folded(gold):
        return Verdict(0.0, f"It says {named[0]}. The label is {gold}.")
    return Verdict(1.0, f"It says {gold}, which is right.")


def named_labels(reply: str, labels: Sequence[str]) -> list[str]:
    """Those that it gives as its answer. One that it goes on to correct still counts as given."""
    distinct = list({_folded(label): label for label in labels}.values())
    text = _DENIED.sub("", _marked(reply, distinct))
    forms = (
        [line for line in text.splitlines() if _only_labels(line)],
        [*filter(_only_labels, _CLAUSE_END.split(text)), *_ANNOUNCED.findall(text)],
        [text] if count_words(reply) <= _SHORT else _SUGGESTED.findall(text),
    )
    stated = [*next(filter(None, forms), []), *_CORRECTION.findall(text)]
    found = dict.fromkeys(re.findall(_LABEL, " ".join(stated)))
    return [distinct[int(it.strip(_MARK))] for it in found]


def _marked(reply: str, labels: Sequence[str]) -> str:
    numbers = {_folded(label): number for number, label in enumerate(labels)}
    # In this order, "science fiction" is not also "science".
    longest_first = sorted(filter(None, numbers), key=len, reverse=True)
    spelt = (_JOINT.join(map(re.escape, it.split(" "))) for it in longest_first)
    label = rf"(?<![^\W_])(?:{'|'.join(spelt) or '(?!)'})(?![^\W_])"
    text = reply.casefold().replace(_MARK, "")
    return re.sub(label, lambda it: f"{_MARK}{numbers[_folded(it[0])]}{_MARK}", text)


def _only_labels(piece: str) -> bool:
    rest = re.findall(r"[^\W_]+", re.sub(_LABEL, " ", piece))
    return _MARK in piece and all(re.fullmatch(_PADDING, word) for word in rest)


def _folded(label: str) -> str:
    """Other marks stay, since they tell "C++" from "C", and "A-" from "A"."""
    return re.sub(_JOINT, " ", label.strip().casefold())


def _as_in_the_paper(text: str) -> str:
    return text.lower().translate(_PUNCTUATION_TO_SPACES).strip()
