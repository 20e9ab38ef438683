"""`Sharded`, the suite that connects the cases, player and grader to the engine."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

from manyturn.core.case import Score
from manyturn.core.config import Config
from manyturn.core.job import Job
from manyturn.core.table import Table
from manyturn.core.text import count, shorten
from manyturn.core.transcript import Transcript, Turn
from manyturn.engine.chat import Chat
from manyturn.engine.scoring import ScorePlan
from manyturn.engine.suite import Focus, Guide, Logs, Suite
from manyturn.files.records import SUFFIXES
from manyturn.files.shapes import Origin
from manyturn.files.text import expand
from manyturn.graders import judge
from manyturn.graders.sandbox.runner import Sandbox
from manyturn.suites.sharded import analysis, conversation, logs, paper, scoring, settings, user
from manyturn.suites.sharded.cases import generate_cases, read_cases, to_case
from manyturn.suites.sharded.description import DESCRIPTION
from manyturn.suites.sharded.scoring import Grader, ShardNotes
from manyturn.suites.sharded.task import Grading, ShardedOptions, Task
from manyturn.suites.sharded.tasks import TASKS

log = logging.getLogger("manyturn")


class Sharded(Suite[Task]):
    name = "sharded"
    description = DESCRIPTION
    settings = settings.NAMES
    default_settings = ("full", "concat", "sharded")
    baseline = "full"
    selects_cases, tracks_code = True, False
    options: ShardedOptions
    options_type = ShardedOptions
    free_options = ("databases", "no_sandbox")
    path_options = ("databases",)
    playing_roles = (user.ROLE,)
    grading_roles = (scoring.ROLE, judge.ROLE)
    temperature = 1.0
    presets: ClassVar = {"paper": paper.PRESET}
    published = paper.DATA_SETS

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        options = self.options
        self._grading = Grading(
            config.rules,
            options,
            self.prompts,
            [Path(path) for path in config.data],
            Sandbox(options.time_limit, allow_none=options.no_sandbox),
        )
        self._grader = Grader(self._grading)

    def default_prompts(self) -> Mapping[str, str]:
        defaults = {**conversation.PROMPTS, **user.PROMPTS, **scoring.PROMPTS, **judge.PROMPTS}
        for task in TASKS.values():
            defaults |= {f"{task.name}.{name}": text for name, text in task.prompts.items()}
        return defaults

    def task_names(self) -> Sequence[str]:
        return list(TASKS)

    def files(self) -> list[Path]:
        return [file for path in self._grading.data for file in expand(path, SUFFIXES)]

    def load(self) -> list[Task]:
        if self.config.data:
            return read_cases(self.files(), self.config)
        return generate_cases(self.config, self.options)

    def restore(self, stored: Mapping[str, Any]) -> Task:
        return to_case(stored, Origin())

    def expand(self, setting: str) -> list[str]:
        return settings.expand(setting)

    def arrange(self, cases: Sequence[Task], setting: str) -> Iterable[Task]:
        return (case for case in cases if settings.applies(setting, case))

    def builds_on(self, setting: str) -> str | None:
        return "sharded" if setting == "recap" else None

    def preflight(self, cases: Sequence[Task]) -> None:
        for case in {case.task: case for case in cases}.values():
            conversation.check_prompts(case, self.prompts)
        if obstacles := [obstacle for case in cases if (obstacle := case.obstacle(self._grading))]:
            log.warning("%s will be unscored. %s", count(len(obstacles), "case"), obstacles[0])

    def prompts_in_use(self, cases: Sequence[Task]) -> Mapping[str, str]:
        others = tuple(f"{name}." for name in TASKS.keys() - {case.task for case in cases})
        return {name: text for name, text in self.prompts.items() if not name.startswith(others)}

    def grader_versions(self, cases: Sequence[Task]) -> Mapping[str, str]:
        return {case.task: case.version for case in cases}

    async def play(self, case: Task, chat: Chat) -> str | None:
        return await conversation.ShardedPlayer(case, chat, self._grader).play()

    def gold_reply(self, case: Task, turns: Sequence[Turn], gold: str | None) -> str | None:
        return case.gold_reply() or None

    def plan_scores(self, case: Task, transcript: Transcript) -> list[ScorePlan]:
        return [self._grader.plan(case, transcript)]

    def focus(self, case: Task, transcript: Transcript, score: Score) -> Focus | None:
        *earlier, _ = transcript.turns  # The last is judged even if it revealed no shard.
        told = [at for at, turn in enumerate(earlier) if turn.kind != "filler"]
        needed = conversation.system_holds_task(case, self.prompts)
        return Focus([len(earlier)], told, needs_system=needed)

    def guide(self, case: Task, transcript: Transcript, score: Score) -> Guide:
        texts = {shard.id: shard.text for shard in case.shards}
        captions = {}
        for at, turn in enumerate(transcript.turns):
            if told := turn.read_notes(ShardNotes).shards:
                reworded = (text for text in map(texts.get, told) if text and text not in turn.user)
                originals = "".join(f": {shorten(text, 160)}" for text in reworded)
                captions[at] = f"shard {', '.join(map(str, told))} of {len(texts)}{originals}"
        if case.final_only:
            return Guide(case.expected(), "How good is the last reply?", 10, captions=captions)
        if case.guessable:
            return Guide(case.expected(), "Is its last answer right?", captions=captions)
        return Guide(case.expected(), "Does any reply give the right answer?", captions=captions)

    @classmethod
    def is_under_test(cls, setting: str) -> bool:
        return not settings.is_one_message(setting)

    @classmethod
    def analyse(cls, config: Config, results: Iterable[tuple[Job, Score]]) -> Iterable[Table]:
        return analysis.analyse(config, results)

    @classmethod
    def read_logs(cls, path: Path) -> Logs | None:
        return logs.read_logs(path)
