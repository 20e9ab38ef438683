"""The suite: which tests share a conversation, and at what span."""

import functools
import json
import logging
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec

from manyturn.core.case import Case, Score
from manyturn.core.config import Config
from manyturn.core.description import Description
from manyturn.core.errors import InputError
from manyturn.core.job import Job
from manyturn.core.table import Table
from manyturn.core.tokens import parse_size
from manyturn.core.transcript import Transcript, Turn
from manyturn.engine.chat import Chat
from manyturn.engine.scoring import ScorePlan
from manyturn.engine.suite import Focus, Guide, Logs, Suite
from manyturn.files.text import sha256
from manyturn.graders import judge
from manyturn.suites import filler
from manyturn.suites.memory import analysis, logs
from manyturn.suites.memory.options import (
    DEFAULT_SPAN,
    INTERLEAVED,
    ISOLATED,
    MemoryOptions,
    interleaved_at,
    span_of,
)
from manyturn.suites.memory.scheduler import Scheduler, SchedulerConfig
from manyturn.suites.memory.scoring import PlayedTests
from manyturn.suites.memory.script import InterleavedCase, MemoryTest
from manyturn.suites.memory.sources import EVERY_TASK, Sources

log = logging.getLogger("manyturn")

_RUBRIC = "How much of what this test asks is answered rightly, from none to all?"


class Memory(Suite[Case]):
    name = "memory"
    description = Description(
        tests="Each test tells the agent something, and later asks for it. It is played alone, and "
        "also inside one long conversation, where other tests and unrelated talk (filler) spread "
        "it over a set number of tokens (the span). A drop in the score shows what the agent "
        "forgets over that span. A task whose own messages do not fit in a span is left out there.",
        scoring="A score is the share of what a test asks that was answered rightly.",
        case="test",
        paper="Beyond Prompts (Castillo-Bolado et al., 2024)",
        settings={
            "isolated": "when each test is a short conversation of its own",
            "interleaved@{}": "when each test is spread over about {} tokens of one long "
            "conversation",
        },
        tasks={
            "chapterbreak": "pick the true opening of a book's next chapter",
            "colours": "give the user's latest favourite colour",
            "jokes": "retell the joke that was told a given time ago",
            "locations_directions": "give a route by way of landmarks",
            "name_list": "list every name that the user has had",
            "prospective_memory": "add a saying to a later reply, as asked earlier",
            "restaurant": "play a diner through five stages of a meal",
            "sallyanne": "say what someone in a story believes",
            "shopping": "give a shopping list after additions and removals",
            "spy_meeting": "put together three clues that came apart",
            "trigger_response": "say a set phrase whenever its cue comes",
            "conflicting_personal_info": "apply a habit of the user's, and its exception",
            "delayed_recall": "recall ten facts about an invented world",
            "how_to_think": "make five choices by a principle that was given earlier",
            "instruction_recall": "recall steps of a manual",
            "kv": "follow a chain of random keys",
            "locations": "give the straight way back to the first landmark",
            "names": "give the user's latest name",
        },
    )
    settings = default_settings = (ISOLATED, INTERLEAVED)
    baseline = ISOLATED
    lost = "Passes alone, fails interleaved"
    selects_cases, tracks_code = True, False
    options: MemoryOptions
    options_type = MemoryOptions
    free_options = ("span",)
    path_options = ("trivia",)
    grading_roles = (judge.ROLE,)

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        self._sources = Sources(config, self.options)

    def task_names(self) -> Sequence[str]:
        return [*self._sources.kinds, EVERY_TASK]

    def expand(self, setting: str) -> list[str]:
        if setting.partition("@")[0] != INTERLEAVED:
            return super().expand(setting)
        written = (span for given in self.options.span for span in given.split(",") if span.strip())
        spans = list(filter(None, [span_of(setting), *map(parse_size, written)]))
        return list(map(interleaved_at, spans or [self._sources.benchmark.span or DEFAULT_SPAN]))

    def files(self) -> list[Path]:
        return [*self._sources.files, *map(Path, filter(None, [self.options.trivia]))]

    def load(self) -> list[Case]:
        return list(self._sources.tests(self.config.tasks))

    @functools.cached_property
    def _scheduler_config(self) -> SchedulerConfig:
        trivia = self.options.trivia
        return SchedulerConfig(
            scenario_of=self._sources.scenario_of,
            incompatible=self._sources.benchmark.incompatible,
            trivia=filler.read_trivia(Path(trivia)) if trivia else filler.invent,
            longest_filler=self.options.longest_filler,
            answer_filler=self.options.answer_filler,
            seed=self.config.seed,
        )

    def restore(self, stored: Mapping[str, Any]) -> Case:
        return msgspec.convert(stored, InterleavedCase if "tests" in stored else MemoryTest)

    def arrange(self, cases: Sequence[Case], setting: str) -> Iterable[Case]:
        if not (span := span_of(setting)):
            return cases
        _ = self._scheduler_config  # A faulty trivia file is refused before anything is paid for.
        tests = _tests(cases)
        too_long = sorted({test.task for test in tests if test.script.tokens >= span})
        if not (fitting := [test for test in tests if test.task not in too_long]):
            needed = max(test.script.tokens for test in tests)
            raise InputError(f"No test fits in {setting}. Give a --span above {needed:,}.")
        if too_long:
            log.warning(
                "%s leaves out what is longer than its span: %s.", setting, ", ".join(too_long)
            )
        return [InterleavedCase(id=setting, task=self.name, tests=fitting)]

    def play_definition(self) -> dict[str, Any]:
        trivia = Path(self.options.trivia or "")
        return {"trivia": sha256(trivia) if trivia.is_file() else None}

    def grader_versions(self, cases: Sequence[Case]) -> Mapping[str, str]:
        tasks = sorted({test.task for test in _tests(cases)})
        return {task: self._sources.kinds[task].version for task in tasks}

    async def play(self, case: Case, chat: Chat) -> None:
        await Scheduler(chat, span_of(chat.setting), self._scheduler_config).play(_tests([case]))

    def gold_reply(self, case: Case, turns: Sequence[Turn], gold: str | None) -> str | None:
        asked = {turn.case: at for at, turn in enumerate(turns) if turn.kind == "question"}
        due = (
            self._sources.scenario_of(test).gold_later(test.script, len(turns) - asked[test.id])
            for test in _tests([case])
            if test.id in asked
        )
        return "\n".join(filter(None, [gold, *due])) or None

    def plan_scores(self, case: Case, transcript: Transcript) -> list[ScorePlan]:
        played, scenario_of = PlayedTests(transcript), self._sources.scenario_of
        return [played.plan(test, scenario_of(test), self.config.rules) for test in _tests([case])]

    def focus(self, case: Case, transcript: Transcript, score: Score) -> Focus | None:
        test = _test_of(case, score)
        return PlayedTests(transcript).focus(test, self._sources.scenario_of(test))

    def guide(self, case: Case, transcript: Transcript, score: Score) -> Guide:
        script = _test_of(case, score).script
        golds = [line.gold for line in script.questions if line.gold]
        expected = "\n".join(golds) or (json.dumps(script.expected) if script.expected else "")
        return Guide(expected, _RUBRIC, top=10)

    @classmethod
    def analyse(cls, config: Config, results: Iterable[tuple[Job, Score]]) -> Iterable[Table]:
        return analysis.tables(results)

    @classmethod
    def read_logs(cls, path: Path) -> Logs | None:
        return logs.read_results(path)


def _test_of(case: Case, score: Score) -> MemoryTest:
    return next(test for test in _tests([case]) if test.id == score.case)


def _tests(cases: Iterable[Case]) -> list[MemoryTest]:
    groups = (case.tests if isinstance(case, InterleavedCase) else [case] for case in cases)
    return [test for group in groups for test in group if isinstance(test, MemoryTest)]
