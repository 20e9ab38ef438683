"""Word problems with one number for an answer, as in GSM8K."""

import functools
import re
from fractions import Fraction
from random import Random
from typing import Any, ClassVar

from manyturn.core.case import Verdict
from manyturn.core.model import Ask
from manyturn.core.text import shorten
from manyturn.graders.final_number import Conclusion, final_number
from manyturn.graders.numbers import parse_number, same_number
from manyturn.graders.prose import ANNOUNCES, phrases, readable
from manyturn.suites.sharded.task import (
    DECLINES,
    REQUESTS,
    Grading,
    Reading,
    ReplyType,
    ShardedOptions,
    Task,
    Text,
    unanswered,
)
from manyturn.suites.sharded.tasks.math_problems import word_problem

# If the commitment lies between these, a helper reads the reply, if one is named.
_SURELY_NOT, _SURELY = -1.2, 1.5
_MOST_WORDS_AFTER = 80
_TAIL = 20_000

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
    reply = reply[-_TAIL:]
    if found is None:
        return Reading(unanswered(reply), sure=readable(reply))
    if found.hedged:
        return Reading(ReplyType.HEDGE, sure=False)
    if _is_no_answer(found, question):
        return Reading(unanswered(reply))
    commitment = _commitment(found, reply)
    kind = ReplyType.ANSWER_ATTEMPT if commitment > 0 else unanswered(reply)
    rivals = tuple(dict.fromkeys(rival.text for rival in found.rivals))
    # Long text after an unmarked number may weigh other answers.
    clear = found.sure and (found.marked or len(found.sentence.rest.split()) <= _MOST_WORDS_AFTER)
    sure = commitment < _SURELY_NOT or (commitment > _SURELY and clear)
    return Reading(kind, found.number.text, sure and readable(reply), rivals)


def _is_no_answer(found: Conclusion, question: str) -> bool:
    """Whether the number is a mere mention: "8 times Sue's age", "I cannot tell what the 4 owe"."""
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


class Math(Task, frozen=True, kw_only=True):
    question: Text
    answer: Text
    """A number, or a worked solution that ends with `#### number`."""

    name = "math"
    version = "2"
    answer_form = "one number"
    quoted = True
    prompts: ClassVar = {
        "system": "You solve maths problems. Work step by step, and end with the final answer.",
        "full": "Question: $question\nAnswer:",
        "concat": "Question:\n$shards\nAnswer:",
    }

    def __post_init__(self) -> None:
        Task.__post_init__(self)
        if parse_number(self._key()) is None:
            raise ValueError("'answer' must be a number, or end with '#### ' and a number")

    @classmethod
    def generate(cls, random: Random, options: ShardedOptions) -> dict[str, Any]:
        return word_problem(random, options.difficulty or random.randint(1, 6))

    def read(self, reply: str) -> Reading:
        return read_math(reply, self.shards[0].text, " ".join(shard.text for shard in self.shards))

    async def check(self, answer: str, grading: Grading, ask: Ask) -> Verdict:
        if grading.rules == "paper":
            right = _as_the_paper_reads(answer) == _as_the_paper_reads(self._key())
        else:
            given, expected = _value_of(answer), parse_number(self._key())
            right = given is not None and expected is not None and same_number(given, expected)
        return Verdict(float(right), f"Expected {self._key()}, and got {shorten(answer, 60)}.")

    def _key(self) -> str:
        return self.answer.rpartition("####")[2].strip()


def _value_of(answer: str) -> Fraction | None:
    """The answer's number. A helper or a log may quote more than that: "4 packs of 8"."""
    if (value := parse_number(answer)) is not None:
        return value
    found = final_number(answer)
    return found.number.value if found and not found.hedged else None


def _as_the_paper_reads(answer: str) -> str:
    """The last run of digits and punctuation, as text: `64.00` is not `64`, and `3/4` is `4`."""
    runs = re.findall(r"-?[\d$.,]*\d[\d$.,]*", answer)
    last = runs[-1] if runs else ""
    if last.startswith("$") and last.endswith(".00"):
        last = last.rstrip(".0")  # So `$100.00` is read as 1.
    return re.sub(r"[,$]|\.$", "", last)
