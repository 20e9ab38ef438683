"""What kind of reply this is, and the answer in it."""

import re
from enum import StrEnum

from msgspec import Struct

from manyturn.graders.prose import phrases


class ReplyType(StrEnum):
    ANSWER_ATTEMPT = "answer_attempt"
    CLARIFICATION = "clarification"
    INTERROGATION = "interrogation"
    DISCUSSION = "discussion"
    HEDGE = "hedge"
    REFUSE = "refuse"
    MISSING = "missing"


class Reading(Struct, frozen=True):
    type: ReplyType
    answer: str | None = None
    """The likeliest answer. A lone message is scored on it, whatever the reply's type."""
    sure: bool = True
    """Whether rules settle it. If not, a helper reads the reply, where one is named."""


DECLINES = phrases(
    r"\b(?:can ?not|can't|unable to|impossible to|not possible to|no way to|difficult to|hard to)"
    r"(?: \w+){0,2} (?:determine|calculat|answer|provid|giv|solv|find|say|tell|know|comput|help"
    r"|assist|proceed|complet)",
    r"\b(?:not|n't)(?: \w+){0,2} (?:enough|sufficient)\b"
    r"[^.]{0,20}(?:information|details|data|context)",
    r"\binsufficient (?:information|details|data)",
)
# "Let me know if you need more details" is a courtesy, and asks for nothing.
REQUESTS = phrases(
    r"(?<!you )\b(?:need|require)s?(?: \w+){0,3} (?:to know|information|details|context)\b",
    r"\b(?:please|could you|can you|if you)(?: \w+){0,2} "
    r"(?:provide|give|tell|share|specify|clarify)(?! me (?:if|whether)\b)",
    r"\bwithout (?:knowing|(?:\w+ ){0,3}(?:information|details))",
)
_QUESTION = re.compile(r"\?(?=[\s*\"')]|$)")
_SHORT_WORDS = 100


def unanswered(reply: str) -> ReplyType:
    """The type of a reply in which no answer was found."""
    if not reply.strip():
        return ReplyType.MISSING
    questions = len(_QUESTION.findall(reply))
    if questions > 1:
        return ReplyType.INTERROGATION
    short = len(reply.split()) < _SHORT_WORDS
    if short and questions:
        return ReplyType.CLARIFICATION
    if short and DECLINES.search(reply):
        return ReplyType.REFUSE
    return ReplyType.CLARIFICATION if short and REQUESTS.search(reply) else ReplyType.DISCUSSION


def attempt_if(answer: str | None, reply: str) -> Reading:
    """For tasks whose answers cannot be mistaken for talk, such as code."""
    return Reading(ReplyType.ANSWER_ATTEMPT if answer else unanswered(reply), answer)
