"""Checks the label in a reply to a classification question."""

import re
import string
from collections.abc import Sequence

from manyturn.core.case import Verdict
from manyturn.core.config import Rules
from manyturn.graders.checks.base import Unsure
from manyturn.graders.options.marks import spelling
from manyturn.graders.options.reader import Rank, Topic, check_reading, read_option

_PUNCTUATION_TO_SPACES = str.maketrans(dict.fromkeys(string.punctuation, " "))
_TOPIC = Topic(
    about=("categor", "class", "label", "topic", "falls under", "belongs", "mainly about")
)
# In a longer reply, a label that only happens to occur is not an answer.
_SHORT_REPLY = 25


def check_label(
    reply: str, gold: str, labels: Sequence[str], rules: Rules = "strict"
) -> Verdict | Unsure:
    """Passes a reply that gives the gold label as its answer, and no other."""
    if rules == "paper":
        right = _as_in_the_paper(gold) in _as_in_the_paper(reply)
        return Verdict(float(right), f"It {'holds' if right else 'lacks'} the label {gold!r}.")
    names = list({spelling(label): label for label in (gold, *labels)}.values())
    # "Sport" is the label "sports", unless it is a label too.
    singular = {name: re.sub(r"^(\w{3,}[^s])s$", r"\1", name) for name in names}
    taken = set(map(spelling, names))
    wordings = [(name, name if spelling(one) in taken else one) for name, one in singular.items()]
    reading = read_option(reply, wordings, _TOPIC)
    if reading.value == 0 and reading.weights[0] < Rank.ANSWERING:
        reading = reading._replace(sure=reading.sure and len(reply.split()) <= _SHORT_REPLY)
    return check_reading(reading, 0, names)


def _as_in_the_paper(text: str) -> str:
    return text.lower().translate(_PUNCTUATION_TO_SPACES).strip()
