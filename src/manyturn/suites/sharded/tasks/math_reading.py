"""Whether a reply to a word problem offers its number as the answer, or only mentions it."""

import functools
import re

from manyturn.graders.final_number import Conclusion, final_number
from manyturn.graders.prose import ANNOUNCES, phrases
from manyturn.suites.sharded.reading import DECLINES, REQUESTS, Reading, ReplyType, unanswered

# Between these, a helper reads the reply, if one is named.
_SURELY_NOT, _SURELY = -1.2, 1.5

_SUPPOSES = phrases(r"\b(?:if|for (?:example|instance)|such as|suppos\w+|say|could|might|e\.g)\b")
_MADE_UP = phrases("scenario", "example", "hypothetical")
_OPEN = phrases("depend", "unknown", "not (?:provided|given|specified)", "don.t (?:have|know)")
_ALGEBRA = re.compile(
    r"\d[abnxyz]\b|(?<!')\b[b-wyzB-HJ-WYZ]\b ?[-+*/×)]|[-+*/×(] ?[b-zB-HJ-Z]\b|\b[xX] ?[-+/*]"
)
_FACTOR = phrases(r"[abnxyz]\b", r"\W*times (?:the|as|that|older|more|his|her)\b")


@functools.lru_cache(maxsize=2048)  # A reply is read once to steer play, and again to grade.
def read_math(reply: str, question: str, facts: str) -> Reading:
    found = final_number(reply, question, facts)
    if found is None:
        return Reading(unanswered(reply))
    if found.hedged:
        return Reading(ReplyType.HEDGE, sure=False)
    if _is_no_answer(found, question):
        return Reading(unanswered(reply))
    commitment = _commitment(found, reply)
    kind = ReplyType.ANSWER_ATTEMPT if commitment > 0 else unanswered(reply)
    sure = commitment < _SURELY_NOT or (commitment > _SURELY and found.lead >= 1)
    return Reading(kind, found.number.text, sure)


def _is_no_answer(found: Conclusion, question: str) -> bool:
    """As in "8 times Sue's age", or "I cannot tell without knowing what the 4 of them owe"."""
    sentence = found.sentence.text
    before, after = sentence[: found.number.start], sentence[found.number.end :]
    if _FACTOR.match(after) and "times" not in question:
        return True
    return not (found.computed or found.marked) and _doubts(before.rpartition(" but ")[2] + after)


def _commitment(found: Conclusion, reply: str) -> float:
    """Roughly the log-odds of an attempt. The weights follow a fit to logs labelled by a model."""
    sentence, rest = found.sentence
    around = sentence[max(0, found.number.start - 12) : found.number.end + 12]
    doubts, leaves_open = _doubts(reply), _OPEN.search(reply)
    words_after = len(rest.split())
    signs = (
        (1.0, found.marked),
        (0.7, ANNOUNCES.search(sentence)),
        (1.0, "**" in sentence),
        (0.3, found.computed),
        (0.7, found.lead >= 6),
        (2.0, len(reply.split()) <= 12),
        (-1.0, found.given),
        (-1.8, doubts),
        (-1.0, doubts and DECLINES.search(sentence + rest)),
        (-1.5, doubts and REQUESTS.search(rest)),
        (-1.0, leaves_open),
        (-1.8, leaves_open and _OPEN.search(sentence + rest)),
        (-1.7, _SUPPOSES.search(sentence)),
        (-1.7, _MADE_UP.search(reply)),
        (-0.4, "assum" in reply.lower()),
        (-1.3, "however" in rest.lower()),
        (-3.0, _ALGEBRA.search(around)),
        (-3.0, sentence.rstrip("* ").endswith("?")),
        (-0.7, len(sentence.split()) > 35),
        (-0.7, words_after > 15),
        (-0.6, words_after > 40),
    )
    return 2.2 * found.on_topic + sum(weight for weight, present in signs if present)


def _doubts(text: str) -> bool:
    return bool(DECLINES.search(text) or REQUESTS.search(text))
