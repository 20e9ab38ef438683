"""Several function calls in one reply, as in the Berkeley Function Calling Leaderboard."""

import json
from collections.abc import Mapping
from random import Random
from typing import Annotated, Any, ClassVar, TypeAlias, TypeVar

import msgspec
from msgspec import Meta, Struct

from manyturn.core.case import Verdict
from manyturn.core.config import Rules
from manyturn.core.model import Ask
from manyturn.graders.calls import Accepted, Function, find_calls, mismatch, parse_calls
from manyturn.suites.sharded.task import (
    Grading,
    Reading,
    ReplyType,
    ShardedOptions,
    Task,
    Text,
    unanswered,
)
from manyturn.suites.sharded.tasks.actions_problems import calls_request

T = TypeVar("T")
_NonEmpty: TypeAlias = Annotated[list[T], Meta(min_length=1)]


def _written(accepted: Accepted) -> str:
    return ", ".join(f"{name}={value!r}" for name, value in _first_choices(accepted).items())


def _first_choices(value: Any) -> Any:
    """The first accepted value of each parameter or key. "" accepts that it is left out."""
    if isinstance(value, dict):
        listed = {key: item if isinstance(item, list) else [item] for key, item in value.items()}
        given = {key: [item for item in items if item != ""] for key, items in listed.items()}
        return {key: _first_choices(items[0]) for key, items in given.items() if items}
    return list(map(_first_choices, value)) if isinstance(value, list) else value


class _Message(Struct, frozen=True):
    content: Text


class Actions(Task, frozen=True, kw_only=True):
    function: _NonEmpty[dict[str, Any]]
    fully_specified_question: _NonEmpty[_NonEmpty[_Message]]
    reference_answer: _NonEmpty[dict[str, dict[str, _NonEmpty[Any]]]]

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

    def gold_reply(self) -> str:
        calls = (
            f"{function.name}({_written(accepted)})" for function, accepted in self._expected()
        )
        return f"[{', '.join(calls)}]"

    def read(self, reply: str) -> Reading:
        names = [function["name"] for function in self.function]
        if (calls := find_calls(reply, names)) is None:
            return Reading(unanswered(reply), sure=not any(f"{name}(" in reply for name in names))
        try:
            parse_calls(calls)
        except ValueError:  # A syntax error, or a template with blanks.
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
        functions = msgspec.convert(self.function, list[Function])
        by_name = {function.name: function for function in functions}
        return [(by_name[name], call[name]) for call in self.reference_answer for name in call]
