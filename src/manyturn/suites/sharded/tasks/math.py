"""Word problems with one number for an answer, as in GSM8K."""

import re
from fractions import Fraction
from random import Random
from typing import Any, ClassVar

from manyturn.core.case import Verdict
from manyturn.core.model import Ask
from manyturn.core.text import shorten
from manyturn.graders.final_number import final_number
from manyturn.graders.numbers import parse_number, same_number
from manyturn.suites.sharded.generators.math import word_problem
from manyturn.suites.sharded.options import ShardedOptions
from manyturn.suites.sharded.reading import Reading
from manyturn.suites.sharded.task import Grading, Task, Text
from manyturn.suites.sharded.tasks.math_reading import read_math


class Math(Task, frozen=True, kw_only=True):
    question: Text
    answer: Text
    """A number, or a worked solution that ends with `#### number`."""

    name = "math"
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
    """A helper or a log may quote more than the number: "4 packs of 8"."""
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
