"""Word problems with one number for an answer, as in GSM8K."""

import functools
import re
from collections.abc import Mapping
from fractions import Fraction
from random import Random
from typing import Any, ClassVar

from manyturn.core.text import shorten
from manyturn.graders.final_number import Conclusion, final_number
from manyturn.graders.numbers import parse_number, same_number
from manyturn.graders.prose import phrases
from manyturn.graders.verdict import Verdict
from manyturn.suites.sharded.generators.math import word_problem
from manyturn.suites.sharded.options import ShardedOptions
from manyturn.suites.sharded.reading import DECLINES, REQUESTS, Reading, ReplyType, unanswered
from manyturn.suites.sharded.task import Grading, Task, Text

_SUPPOSES = phrases(r"\b(?:if|for (?:example|instance)|such as|suppos\w+|say|could|might|e\.g)\b")
_ALGEBRA = re.compile(
    r"\d[abnxyz]\b|(?<!')\b[b-wyzB-HJ-WYZ]\b ?[-+*/×)]|[-+*/×(] ?[b-zB-HJ-Z]\b|\b[xX] ?[-+/*]"
)
_BOUND = phrases(r"\b(?:at (?:least|most)|(?:more|less|greater|fewer) than|up to)\W+$")


class Math(Task, frozen=True, kw_only=True):
    question: Text
    answer: Text
    """A number, or a worked solution that ends with `#### number`."""

    name = "math"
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

    def values(self) -> Mapping[str, str]:
        return {"question": self.question}

    def read(self, reply: str) -> Reading:
        return _read(reply, self.shards[0].text, " ".join(shard.text for shard in self.shards))

    async def check(self, answer: str, grading: Grading) -> Verdict:
        if grading.rules == "paper":
            right = _as_the_paper_reads(answer) == _as_the_paper_reads(self._key())
        else:
            given, expected = _value_of(answer), parse_number(self._key())
            right = given is not None and expected is not None and same_number(given, expected)
        return Verdict(float(right), f"Expected {self._key()}, and got {shorten(answer, 60)}.")

    def _key(self) -> str:
        return self.answer.rpartition("####")[2].strip()


@functools.lru_cache(maxsize=2048)  # A reply is read once to steer play, and again to grade.
def _read(reply: str, question: str, facts: str) -> Reading:
    found = final_number(reply, question, facts)
    if found is None:
        return Reading(unanswered(reply))
    if found.hedged:
        return Reading(ReplyType.HEDGE, sure=False)
    commitment = _commitment(found, reply)
    kind = ReplyType.ANSWER_ATTEMPT if commitment > 0 else unanswered(reply)
    if commitment <= -4:
        return Reading(kind)
    return Reading(kind, found.number.text, sure=commitment >= 3 and found.lead >= 2)


def _commitment(found: Conclusion, reply: str) -> float:
    """Above 0, the reply offers this number as its answer, and does not just mention it."""
    sentence, rest = found.sentence
    before = sentence[: found.number.start]
    doubts = DECLINES.search(reply) or REQUESTS.search(reply)
    signs = (
        (3, found.marked),
        (2, found.computed),
        (1, found.on_topic),
        (3, len(reply.split()) <= 6),
        (-2, found.given),
        (-4, doubts and (DECLINES.search(sentence) or REQUESTS.search(sentence))),
        (-3, doubts and DECLINES.search(rest)),
        (-2, REQUESTS.search(rest)),
        (-1, doubts),
        (-1.5, _SUPPOSES.search(sentence)),
        (-5, _ALGEBRA.search(sentence[max(0, found.number.start - 12) : found.number.end + 12])),
        (-3, _BOUND.search(before)),
        (-3, sentence.rstrip("* ").endswith("?")),
        (-1, len(rest.split()) > 40),
    )
    return 0.5 + sum(weight for weight, present in signs if present)


def _value_of(answer: str) -> Fraction | None:
    """A helper or a log may quote more than the number: "4 packs of 8"."""
    if (value := parse_number(answer)) is not None:
        return value
    found = final_number(answer)
    return found.number.value if found and not found.hedged else None


def _as_the_paper_reads(answer: str) -> str:
    """The last run of digits and punctuation, as text: `64.00` is not `64`, and `3/4` is `4`."""
    runs = re.findall(r"-?[\d$.,]*\d[\d$.,]*", answer)
    return re.sub(r"[,$]|\.$", "", runs[-1]) if runs else ""
