"""`Task`, which asks for, finds and checks an answer, and the types and helpers that it uses."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from random import Random
from typing import Annotated, Any, ClassVar, Literal

from msgspec import Meta, Struct, field, json

from manyturn.core.case import Case, Verdict
from manyturn.core.config import Options, Positive, Rules, Temperature
from manyturn.core.model import Ask
from manyturn.graders.checks.base import Unsure
from manyturn.graders.prose import phrases
from manyturn.graders.sandbox.runner import Sandbox

MAX_SHARDS = 200
Text = Annotated[str, Meta(min_length=1)]


class ShardedOptions(Options, frozen=True, kw_only=True):
    difficulty: Annotated[int, Meta(ge=1, le=6)] | None = None
    user_temperature: Temperature = 1.0
    max_turns: Positive | None = None
    reading: Literal["rules-first", "helper"] = "rules-first"
    recap: Literal["said", "concat", "full"] = "said"
    time_limit: Annotated[float, Meta(gt=0, le=600)] = 6.0
    databases: str | None = None
    no_sandbox: bool = False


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
    rivals: tuple[str, ...] = ()
    """Other answers that the reply could mean."""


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
    short = len(reply) < 100 * _SHORT_WORDS and len(reply.split()) < _SHORT_WORDS
    if short and questions:
        return ReplyType.CLARIFICATION
    if short and DECLINES.search(reply):
        return ReplyType.REFUSE
    return ReplyType.CLARIFICATION if short and REQUESTS.search(reply) else ReplyType.DISCUSSION


def attempt_if(answer: str | None, reply: str) -> Reading:
    """A reading in which any answer is an attempt. It suits unmistakable answers, such as code."""
    return Reading(ReplyType.ANSWER_ATTEMPT if answer else unanswered(reply), answer)


class Shard(Struct, frozen=True, kw_only=True, omit_defaults=True):
    id: int = field(name="shard_id")
    text: str = field(name="shard")
    documents: list[int] = field(name="doc_idxs", default_factory=list)


@dataclass(frozen=True)
class Grading:
    """What a check may use besides the case and the answer."""

    rules: Rules
    options: ShardedOptions
    prompts: Mapping[str, str]
    data: Sequence[Path]
    sandbox: Sandbox


class Task(Case, frozen=True, kw_only=True):
    """A sharded case. Subclass it, add the record's fields, and pass it to `register_task`."""

    id: Text = field(name="task_id")
    shards: Annotated[list[Shard], Meta(min_length=1, max_length=MAX_SHARDS)]
    """The first shard gives the goal, and each later one adds a fact."""

    name: ClassVar[str]
    version: ClassVar[str] = "1"
    """The grader's version. Raise it when a change to `read` or `check` changes a verdict."""
    prompts: ClassVar[Mapping[str, str]]
    """`system`, `full` and `concat`, which may use `$shards` and each of `values`.

    `first` and `next`, if given, frame the `$shards` of a conversation's first and later turns.
    """
    answer_form: ClassVar[str | None] = None
    """What an answer looks like, for a helper that reads replies.

    Without it, the task is scripted: shards are sent as they are, and every reply is an attempt.
    """
    reference: ClassVar[str] = "answer"
    """The field that holds the right answer."""
    quoted: ClassVar[bool] = False
    """A helper that reads a reply also quotes the answer. Otherwise `read` finds it."""
    final_only: ClassVar[bool] = False
    """Only the last reply is graded."""
    ordered: ClassVar[bool] = False
    """The shards make sense in one order only."""

    def __post_init__(self) -> None:
        ids = [shard.id for shard in self.shards]
        if len(set(ids)) < len(ids) or min(ids) < 0:
            raise ValueError(
                "two shards have the same 'shard_id', or one is negative. Use 1, 2, 3…"
            )
        if not self.shard_text(self.shards[0]).strip():
            raise ValueError(f"shard {ids[0]} has no text in 'shard'. Give it the goal")
        # A published translation ends on a blank shard, which would be a turn that says nothing.
        self.shards[:] = [shard for shard in self.shards if self.shard_text(shard).strip()]

    @classmethod
    def generate(cls, random: Random, options: ShardedOptions) -> dict[str, Any]:
        """A record's own fields and its `shards`, which may be plain texts. This is optional."""
        raise NotImplementedError

    @property
    def guessable(self) -> bool:
        """Whether a right answer may be luck. If so, play goes on and the last answer counts."""
        return False

    def values(self) -> Mapping[str, str]:
        """What fills the prompts. By default, each of the record's fields that is text."""
        fields = ((name, getattr(self, name)) for name in self.__struct_fields__)
        return {name: value for name, value in fields if isinstance(value, str)}

    def expected(self) -> str:
        """The reference, for a person to read."""
        value = getattr(self, self.reference, "")
        if isinstance(value, str):
            return value.rpartition("#### ")[2]
        return json.encode(value).decode()

    def gold_reply(self) -> str:
        """A reply that should get full marks, for `audit`, or "" if none is known."""
        return self.expected()

    def read(self, reply: str) -> Reading:
        """Finds the answer by rule, without the reference. By default it is the whole reply."""
        return Reading(ReplyType.ANSWER_ATTEMPT if reply.strip() else ReplyType.MISSING, reply)

    async def check(self, answer: str, grading: Grading, ask: Ask) -> Verdict | Unsure:
        """Grades an answer that `read` found. `Unsure` goes to the judge."""
        raise NotImplementedError

    def obstacle(self, grading: Grading) -> str | None:
        """Why the case cannot be graded here, if so. It may raise `InputError` to stop the run."""
        return None

    def extract(self, reply: str, rules: Rules) -> str | None:
        """The answer in a reply that is known to be an attempt."""
        return self.read(reply).answer

    def trace(self, replies: Sequence[str], revealed: Sequence[Sequence[int]]) -> dict[str, Any]:
        """Facts for the report's analyses, given each turn's reply and its shards' ids."""
        return {}

    def shard_text(self, shard: Shard) -> str:
        return shard.text

    def join(self, texts: Sequence[str]) -> str:
        """Several shards in one message."""
        return "\n".join(f"- {text}" for text in texts)

    @staticmethod
    def numbered(texts: Sequence[str]) -> str:
        """A `join` for shards that are too long for bullets."""
        return "\n\n".join(f"Part {number}:\n{text}" for number, text in enumerate(texts, 1))
