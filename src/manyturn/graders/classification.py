"""Whether a reply gives the right label, out of a list."""

import re
import string
from collections.abc import Sequence

from manyturn.core.config import Rules
from manyturn.graders.verdict import Verdict

_PUNCTUATION_TO_SPACES = str.maketrans(dict.fromkeys(string.punctuation, " "))
_PREFACE = re.compile(r"^(?:category|label|class|answer) ")


def check_label(reply: str, gold: str, labels: Sequence[str], rules: Rules = "strict") -> Verdict:
    """The reply must name the gold label in whole words, and no other."""
    if rules == "paper":
        right = _as_in_the_paper(gold) in _as_in_the_paper(reply)
        return Verdict(float(right), f"It {'holds' if right else 'lacks'} the label {gold!r}.")
    named = named_labels(reply, [*labels, gold])
    if len(named) != 1:
        return Verdict(0.0, f"It names {' and '.join(named) or 'no label'}. The label is {gold}.")
    if _words(named[0]) != _words(gold):
        return Verdict(0.0, f"It says {named[0]}. The label is {gold}.")
    return Verdict(1.0, f"It says {gold}, which is right.")


def named_labels(reply: str, labels: Sequence[str]) -> list[str]:
    """A label that has the first line to itself is the answer, whatever its explanation says."""
    by_words = {_words(label): label for label in labels}
    # The longest first, so that "science fiction" is not also "science".
    any_label = "|".join(map(re.escape, sorted(by_words, key=len, reverse=True)))
    named = re.compile(rf"(?<!\S)(?<!\bnot )(?:{any_label})(?!\S)")
    lines = [_PREFACE.sub("", line) for line in map(_words, reply.splitlines()) if line]
    if lines and lines[0] in by_words:
        lines = [line for line in lines if not named.sub("", line).strip()]
    return [by_words[words] for words in dict.fromkeys(named.findall(" ".join(lines)))]


def _words(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", text.casefold()))


def _as_in_the_paper(text: str) -> str:
    return text.lower().translate(_PUNCTUATION_TO_SPACES).strip()
