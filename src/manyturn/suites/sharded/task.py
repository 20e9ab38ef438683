"""A task is the type of its records, and knows how to ask for, find and check an answer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from random import Random
from typing import Annotated, Any, ClassVar

from msgspec import Meta, Struct, field

from manyturn.core.case import Case
from manyturn.core.config import Rules
from manyturn.core.model import Ask
from manyturn.graders.verdict import Verdict
from manyturn.suites.sharded.options import ShardedOptions
from manyturn.suites.sharded.reading import Reading

MAX_SHARDS = 200

Text = Annotated[str, Meta(min_length=1)]


class Shard(Struct, frozen=True, kw_only=True):
    id: int = field(name="shard_id")
    text: str = field(name="shard")


@dataclass(frozen=True)
class Grading:
    """What a check may use besides the case and the answer."""

    rules: Rules
    options: ShardedOptions
    prompts: Mapping[str, str]
    ask: Ask


class Task(Case, frozen=True, kw_only=True):
    """Subclass it, add the record's own fields, and pass it to `register_task`."""

    id: Text = field(name="task_id")
    shards: Annotated[list[Shard], Meta(min_length=1, max_length=MAX_SHARDS)]
    """The first gives the goal, and each other adds one fact."""

    name: ClassVar[str]
    version: ClassVar[str] = "1"
    """Raise it when `read` or `check` changes a verdict."""
    prompts: ClassVar[Mapping[str, str]]
    """`system`, `full` and `concat`, which may use `$shards` and each of `values`."""

    def __post_init__(self) -> None:
        ids = [shard.id for shard in self.shards]
        if len(set(ids)) < len(ids):
            raise ValueError("two shards have the same 'shard_id'. Number them 1, 2, 3…")
        for shard in self.shards:
            if not self.shard_text(shard).strip():
                raise ValueError(f"shard {shard.id} has no text in 'shard'. Fill it or remove it")

    @classmethod
    def generate(cls, random: Random, options: ShardedOptions) -> dict[str, Any]:
        """A record's own fields and its `shards`, as plain texts. This is optional."""
        raise NotImplementedError

    def values(self) -> Mapping[str, str]:
        """What fills the prompts."""
        raise NotImplementedError

    def read(self, reply: str) -> Reading:
        """Finds the answer by rule. It must not look at the reference."""
        raise NotImplementedError

    async def check(self, answer: str, grading: Grading) -> Verdict:
        raise NotImplementedError

    def shard_text(self, shard: Shard) -> str:
        return shard.text

    def join(self, shards: Sequence[Shard]) -> str:
        """Several shards in one message."""
        return "\n".join(f"- {self.shard_text(shard)}" for shard in shards)
