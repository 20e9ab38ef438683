"""The suite: which cases, what the user says in each setting, and when to stop."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec

from manyturn.core.config import Config
from manyturn.core.model import Ask
from manyturn.core.score import Score
from manyturn.core.transcript import Kind, Transcript
from manyturn.engine.chat import Chat
from manyturn.engine.suite import Suite
from manyturn.files.origin import Origin
from manyturn.files.records import SUFFIXES
from manyturn.files.text import expand
from manyturn.suites.sharded import scoring
from manyturn.suites.sharded.cases import generate_cases, read_cases, to_case
from manyturn.suites.sharded.options import ShardedOptions
from manyturn.suites.sharded.prompts import fill, with_overrides
from manyturn.suites.sharded.task import Grading, Task
from manyturn.suites.sharded.tasks import TASKS

_ONE_MESSAGE = ("full", "concat")


class Sharded(Suite[Task]):
    name = "sharded"
    settings = default_settings = ("full", "concat", "sharded")
    baseline = "full"
    options_type = ShardedOptions
    temperature = 1.0

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        self._options = msgspec.convert(config.options, ShardedOptions)
        defaults = {
            f"{task.name}.{name}": text
            for task in TASKS.values()
            for name, text in task.prompts.items()
        }
        self._prompts = with_overrides(defaults, config.prompts)

    def task_names(self) -> Sequence[str]:
        return list(TASKS)

    def files(self) -> list[Path]:
        return [file for path in self.config.data for file in expand(Path(path), SUFFIXES)]

    def load(self) -> list[Task]:
        if self.config.data:
            return read_cases(self.files(), self.config)
        return generate_cases(self.config, self._options)

    def restore(self, stored: Mapping[str, Any]) -> Task:
        return to_case(stored, Origin())

    def definition(self, cases: Sequence[Task]) -> dict[str, Any]:
        tasks = {case.task: case for case in cases}
        return {
            "cases": "from files" if self.config.data else "generated",
            **{f"grader {name}": case.version for name, case in tasks.items()},
            **{f"prompt {k}": v for k, v in self._prompts.items() if k.partition(".")[0] in tasks},
        }

    async def play(self, case: Task, chat: Chat) -> str | None:
        await chat.instruct(self._prompt(case, "system"))
        if chat.setting in _ONE_MESSAGE:
            await chat.say(self._prompt(case, chat.setting))
            return None
        for position, shard in enumerate(case.shards):
            kind: Kind = "fact" if position else "question"
            reply = await chat.say(case.shard_text(shard), kind=kind, notes={"shards": [shard.id]})
            if position + 1 < len(case.shards) and await self._solved(case, reply.text, chat):
                return scoring.SOLVED
        return "all-revealed"

    async def grade(self, case: Task, transcript: Transcript, ask: Ask) -> list[Score]:
        alone = transcript.setting in _ONE_MESSAGE
        return [await scoring.score(case, transcript, self._grading(ask), alone=alone)]

    async def _solved(self, case: Task, reply: str, chat: Chat) -> bool:
        async def judge() -> bool:
            return (await scoring.assess(case, reply, self._grading(chat.ask), alone=False)).solved

        return await chat.decide(["solved", reply], judge, bool)

    def _grading(self, ask: Ask) -> Grading:
        return Grading(self.config.rules, self._options, self._prompts, ask)

    def _prompt(self, case: Task, name: str) -> str:
        values = {**case.values(), "shards": case.join(case.shards)}
        return fill(self._prompts, f"{case.task}.{name}", values)
