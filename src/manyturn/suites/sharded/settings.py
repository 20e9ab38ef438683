"""The ways to present a case."""

import re
from collections.abc import Sequence
from itertools import pairwise

from manyturn.core.errors import unknown
from manyturn.suites.sharded.task import MAX_SHARDS, Shard, Task

NAMES = ("full", "concat", "shuffle-concat", "sharded", "recap", "snowball", "gradual")
_GRADUAL_STEPS = range(1, 9)


def expand(name: str) -> list[str]:
    if name == "gradual":
        return [f"gradual@{count}" for count in _GRADUAL_STEPS]
    if name not in NAMES and not 1 <= (shard_count(name) or 0) <= MAX_SHARDS:
        raise unknown("setting", name, NAMES)
    return [name]


def shard_count(setting: str) -> int | None:
    found = re.fullmatch(r"gradual@([1-9][0-9]{0,3})", setting)
    return int(found[1]) if found else None


def is_one_message(setting: str) -> bool:
    """Whether the task comes whole. An imported setting may have a suffix, as in `full-t0.5`."""
    return setting.startswith(("full", "concat", "shuffle-concat")) or shard_count(setting) == 1


def applies(setting: str, case: Task) -> bool:
    if setting == "shuffle-concat":
        return not case.ordered
    return (shard_count(setting) or 0) <= len(case.shards)


def portions(case: Task, setting: str) -> list[Sequence[Shard]]:
    """What the user has to tell, one portion a turn. `gradual` merges neighbouring facts."""
    goal, *facts = case.shards
    turns = (shard_count(setting) or len(case.shards)) - 1
    cuts = [-(-len(facts) * turn // turns) for turn in range(turns + 1)] if turns else []
    return [[goal], *(facts[start:stop] for start, stop in pairwise(cuts))]
