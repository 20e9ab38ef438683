"""Several function calls in one reply, as in the Berkeley Function Calling Leaderboard."""

import json
from collections.abc import Mapping
from random import Random
from typing import Annotated, Any, ClassVar

import msgspec
from msgspec import Meta, Struct

from manyturn.core.case import Verdict
from manyturn.core.config import Rules
from manyturn.core.model import Ask
from manyturn.graders.call_matching import Accepted, Function, mismatch
from manyturn.graders.calls import find_calls, parse_calls
from manyturn.suites.sharded.generators.actions import calls_request
from manyturn.suites.sharded.options import ShardedOptions
from manyturn.suites.sharded.reading import Reading, ReplyType, unanswered
from manyturn.suites.sharded.task import Grading, Task, Text

_Filled = Meta(min_length=1)


class Said(Struct, frozen=True):
    content: Text


class Actions(Task, frozen=True, kw_only=True):
    function: Annotated[list[dict[str, Any]], _Filled]
    fully_specified_question: Annotated[list[Annotated[list[Said], _Filled]], _Filled]
    reference_answer: Annotated[list[dict[str, dict[str, Annotated[list[Any], _Filled]]]], _Filled]

    name = "actions"
    reference = "reference_answer"
    answer_form = "a list of function calls with real values"
    prompts: ClassVar = {
        "system": "You can call these functions:\n$functions\n\n"
        "Reply with nothing but a list of all the calls that the request needs, written like "
        "[name(parameter=value), name(parameter=value)]. If something that you need is missing, "
        "say what it is.",
        "full": "$question",
        "concat": "$shards",
    }

    def __post_init__(self) -> None:
        Task.__post_init__(self)
        try:
            self._expected()
        except KeyError as error:
            raise ValueError(f"'reference_answer' calls {error}, which 'function' lacks") from None
        except msgspec.ValidationError as error:
            raise ValueError(f"each 'function' needs a name and parameters ({error})") from None

    @classmethod
    def generate(cls, random: Random, options: ShardedOptions) -> dict[str, Any]:
        return calls_request(random, options.difficulty or random.randint(1, 6))

    def values(self) -> Mapping[str, str]:
        functions = json.dumps(self.function, ensure_ascii=False)
        return {"functions": functions, "question": self.fully_specified_question[0][0].content}

    def read(self, reply: str) -> Reading:
        names = [function["name"] for function in self.function]
        if (calls := find_calls(reply, names)) is None:
            return Reading(unanswered(reply), sure=not any(f"{it}(" in reply for it in names))
        try:
            parse_calls(calls)
        except ValueError:  # A slip, or a template with blanks.
            return Reading(ReplyType.ANSWER_ATTEMPT, calls, sure=False)
        return Reading(ReplyType.ANSWER_ATTEMPT, calls)

    def extract(self, reply: str, rules: Rules) -> str | None:
        return reply if rules == "paper" else self.read(reply).answer

    async def check(self, answer: str, grading: Grading, ask: Ask) -> Verdict:
        try:
            calls = parse_calls(answer, as_the_paper=grading.rules == "paper")
        except ValueError as error:
            return Verdict(0.0, f"The calls cannot be read: {error}.")
        problem = mismatch(calls, self._expected())
        return Verdict(float(problem is None), problem or "Every call is right.")

    def _expected(self) -> list[tuple[Function, Accepted]]:
        functions = {it.name: it for it in msgspec.convert(self.function, list[Function])}
        return [
            (functions[name], it) for call in self.reference_answer for name, it in call.items()
        ]
