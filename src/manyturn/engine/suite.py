"""`Suite`, the one interface of every benchmark, built in or not."""

import functools
import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

import msgspec

from manyturn.core.case import Case, Score
from manyturn.core.config import Config, Options, with_overrides
from manyturn.core.description import Description
from manyturn.core.errors import unknown
from manyturn.core.hashing import digest
from manyturn.core.job import Job, job_id
from manyturn.core.memory import Entry
from manyturn.core.messages import Tool, ToolCall
from manyturn.core.model import Ask
from manyturn.core.table import Table
from manyturn.core.transcript import Transcript, Turn
from manyturn.engine.chat import Chat
from manyturn.engine.scoring import ScorePlan, make_score
from manyturn.environments.session import EnvironmentSpec
from manyturn.files.downloads import DataSet
from manyturn.graders.checks.base import CheckContext
from manyturn.graders.checks.registry import registered_versions
from manyturn.store.ledger import Effort

C = TypeVar("C", bound=Case)


class Imported(NamedTuple):
    """A conversation from another tool's log."""

    agent: str
    case: Case
    transcript: Transcript
    scores: list[Score]
    key: str
    """Tells it from other repeats of the same case."""

    @property
    def job(self) -> str:
        return job_id(self.agent, self.case.id, self.transcript.setting, self.key)


class Logs(NamedTuple):
    files: list[Path]
    conversations: list[Imported]
    are_chats: bool = False
    """The files can also be read as plain chat logs, as they are if the user gives `--checks`."""


class Focus(NamedTuple):
    """The turns that matter to one score, by their indices in the transcript."""

    judged: Sequence[int]
    """The turns whose replies it grades."""
    told: Sequence[int]
    """The turns in which the user says what those replies depend on."""
    tools: Sequence[Tool] = ()
    """The tools that the agent was offered."""
    needs_system: bool = False
    """The system message holds part of the task."""
    replayable: bool = True
    """False if the user's turns or the checks fit only these replies. `diagnose` then skips it."""
    together: bool = False
    """The judged turns are one exchange, which may reach its result in any of them."""


class StoredEvidence(NamedTuple):
    """What a question that `chat.query` asked depends on."""

    history: Sequence[Entry]
    """All that `chat.store` was given, in order."""
    evidence: Sequence[Entry]
    """The entries that hold the answer. There are none if the right reply declines."""


class Guide(NamedTuple):
    """What the viewer shows beside a score, so that a person can give one on the same scale."""

    expected: str = ""
    rubric: str = "Does the reply do what the user asked for?"
    top: int = 1
    """A rating is a whole number from `bottom` to `top`, and counts as its share of `top`."""
    bottom: int = 0
    captions: Mapping[int, str] = {}
    """A caption for some turns, by their indices."""
    checks: Sequence[dict[str, Any]] = ()
    """Scenario checks that grade a reply as this score does."""


class Preset(NamedTuple):
    config: Mapping[str, Any]
    """Keys of a run file. The user's own take precedence."""
    caveats: Sequence[str] = ()


class Suite(ABC, Generic[C]):
    """A benchmark: its cases, how each is played, and how a transcript is graded.

    A suite needs `load`, `play`, and one of `plan_scores` and `grade`. The rest is optional.
    It knows nothing of providers, storage or retries.
    """

    name: ClassVar[str]
    description: ClassVar[Description | str] = Description()
    """What it tests and what its settings mean, in the words that reports open with."""
    case_type: type[C]
    settings: ClassVar[Sequence[str]]
    """The ways in which it can present a case."""
    baseline: ClassVar[str]
    """The setting that gaps are measured from."""
    default_settings: ClassVar[Sequence[str]] = ()
    """The settings to play if the user names none. By default, all."""
    options_type: ClassVar[type[Options]] = Options
    free_options: ClassVar[Sequence[str]] = ()
    """Options that may change within a run, because they alter no result."""
    path_options: ClassVar[Sequence[str]] = ()
    """Options that name a file or folder, which the run stores as absolute paths."""
    playing_roles: ClassVar[Sequence[str]] = ()
    """The helpers that only `play` asks."""
    grading_roles: Sequence[str] = ()
    """The helpers that grading asks. A rescore can change them."""
    temperature: ClassVar[float] = 0.0
    max_tokens: ClassVar[int] = 1000
    selects_cases: ClassVar[bool] = False
    """`load` applies `--task` and `--limit` itself."""
    tracks_code: ClassVar[bool] = True
    """A stored run notices edits to the source of `play` and of the grading method."""
    version: ClassVar[str | int | None] = None
    """Raise it when grading changes in a way that `tracks_code` cannot see."""
    multi_turn: ClassVar[bool] = True
    lost: ClassVar[str] = "Passes in one message, fails over turns"
    """The viewer's words for a score that falls short of its baseline's."""
    presets: ClassVar[Mapping[str, Preset]] = {}
    published: ClassVar[Sequence[DataSet]] = ()
    """What `manyturn data fetch` can download for it."""

    def __init__(self, config: Config) -> None:
        self.config = config
        self.prompts = with_overrides(self.default_prompts(), config.prompts)

    @functools.cached_property
    def options(self) -> Any:
        """The run's options, as an `options_type`."""
        return msgspec.convert(self.config.options, self.options_type)

    def default_prompts(self) -> Mapping[str, str]:
        """Prompts by name. `self.prompts` has them with a run file's replacements."""
        return {}

    # Cases and settings

    @abstractmethod
    def load(self) -> list[C]:
        """The cases, read or generated. `rescore` and `run DIR` use the stored ones instead."""

    def files(self) -> list[Path]:
        """The files that `load` reads, whose hashes the run records."""
        return [path for path in map(Path, self.config.data) if path.is_file()]

    def restore(self, stored: Mapping[str, Any]) -> C:
        """A case, from the JSON that the run stored."""
        return msgspec.convert(stored, self.case_type)

    def task_names(self) -> Sequence[str] | None:
        """The tasks that a user may name, or None if only the data can tell."""
        return None

    def expand(self, setting: str) -> list[str]:
        """The settings that a name stands for, such as `padded@2k` for `padded`."""
        if setting not in self.settings:
            raise unknown("setting", setting, self.settings)
        return [setting]

    def settings_for(self, names: Sequence[str]) -> list[str]:
        """`expand` for all the user's names at once."""
        return list(dict.fromkeys(setting for name in names for setting in self.expand(name)))

    def arrange(self, cases: Sequence[C], setting: str) -> Iterable[C]:
        """One case for each conversation. A setting may leave cases out, split or bundle them."""
        return cases

    def lone_cases(self, cases: Sequence[C]) -> Iterable[C]:
        """The cases that one reply can answer, for `manyturn grade`."""
        return self.arrange(cases, self.baseline)

    def preflight(self, cases: Sequence[C]) -> None:
        """Raises `InputError`, before any call, if these cases cannot be played or graded here."""

    # Playing

    @abstractmethod
    async def play(self, case: C, chat: Chat) -> str | None:
        """Holds the conversation, and may return why it ended.

        Given the same replies, it must say the same things. So it takes randomness and time from
        `chat`, and passes anything else that could vary through `chat.decide`.
        """

    def environment(self, case: C) -> EnvironmentSpec | None:
        """The case's environment. Each turn offers its tools, and checks can read its state."""
        return None

    async def call_tool(self, case: C, tool: Tool, call: ToolCall) -> str:
        """The result of a call to a tool that `chat.say` offered. The engine records it."""
        return tool.result

    def variables(self, case: C, turns: Sequence[Turn]) -> Mapping[str, str]:
        """The values that a bot's request may hold after these turns, such as a customer's id."""
        return {}

    def later_variables(self, case: C) -> Sequence[str]:
        """The names that `variables` may give only after some turns."""
        return ()

    def builds_on(self, setting: str) -> str | None:
        """A setting whose conversation this one begins with, and so need not pay for again."""
        return None

    def shows_gold(self, case: C, setting: str) -> bool:
        """Whether the agent's history holds each turn's gold reply in place of its own."""
        return False

    def gold_reply(self, case: C, turns: Sequence[Turn], gold: str | None) -> str | None:
        """For `audit`: a right reply after these turns. `gold` is what `chat.say` was given."""
        return gold

    def gold_calls(self, case: C, turns: Sequence[Turn]) -> Sequence[ToolCall]:
        """For `audit`: the calls that a right agent makes before its reply, after these turns."""
        return ()

    # Grading

    def plan_scores(self, case: C, transcript: Transcript) -> Sequence[ScorePlan]:
        """A plan for each score that the conversation is due."""
        raise NotImplementedError

    async def grade(self, case: C, transcript: Transcript, ask: Ask) -> list[Score]:
        """The scores. Override it to compute them yourself, in place of `plan_scores`."""
        plans = self.plan_scores(case, transcript)
        return [await score_by(plan, self, case, transcript, ask) for plan in plans]

    # What must stay the same within a run

    def play_definition(self) -> dict[str, Any]:
        """Anything that shapes conversations, beyond the cases, options and prompts."""
        code = {f"code of {self.name}.play": digest(_source(type(self).play)).hex()[:12]}
        return code if self.tracks_code else {}

    def grader_versions(self, cases: Sequence[C]) -> Mapping[str, str | None]:
        """A version for each grader, by name. After a change, a stored run needs a rescore."""
        method = type(self).grade if overrides_grade(type(self)) else type(self).plan_scores
        code = (self.version, _source(method) if self.tracks_code else None)
        return {self.name: digest(code).hex()[:12], **registered_versions()}

    @classmethod
    def options_to_resume(cls, definition: Mapping[str, Any]) -> Mapping[str, Any]:
        """Options that make it play as it did when a run with this definition was begun."""
        return {}

    def prompts_in_use(self, cases: Sequence[C]) -> Mapping[str, str]:
        """The prompts that these cases use. The others may still be replaced within the run."""
        return self.prompts

    # Diagnosis, the viewer and reports

    def focus(self, case: C, transcript: Transcript, score: Score) -> Focus | None:
        """The turns that matter to a score. None if the user's turns fit no other replies.

        By default the last turn is judged, and it depends on all earlier turns but filler. In an
        environment, those turns are all judged together.
        """
        own = [index for index, turn in enumerate(transcript.turns) if turn.kind != "filler"]
        if type(self).environment is not Suite.environment:
            return Focus(own, own, together=True)
        return Focus(own[-1:], own[:-1])

    def stored_evidence(self, case: C, score: Score) -> StoredEvidence | None:
        """For a suite that stores a history: what a score depends on, or None to skip it.

        If a suite has this, `diagnose` blames storing, retrieving or reading for each miss.
        """
        return None

    def guide(self, case: C, transcript: Transcript, score: Score) -> Guide:
        """What the viewer shows as expected. By default, the judged turns' gold replies."""
        focus = self.focus(case, transcript, score)
        golds = (transcript.turns[index].gold for index in (focus.judged if focus else ()))
        return Guide("\n".join(filter(None, golds)))

    @classmethod
    def is_under_test(cls, setting: str) -> bool:
        """False for a control, such as the baseline. A gate holds only the others to its bar."""
        return setting != cls.baseline or not cls.multi_turn

    @classmethod
    def analyse(cls, config: Config, results: Iterable[tuple[Job, Score]]) -> Iterable[Table]:
        """The suite's own report tables for one agent. `results` can be read only once."""
        return ()

    @classmethod
    def compare_agents(
        cls, config: Config, results: Iterable[tuple[Job, Score]], efforts: Sequence[Effort]
    ) -> Iterable[Table]:
        """`analyse` for all agents at once. `efforts` has their tokens and cost, by setting."""
        return ()

    @classmethod
    def read_logs(cls, path: Path) -> Logs | None:
        """For `manyturn import`: another tool's results, or None if the path holds none."""
        return None


def overrides_grade(kind: type[Suite[Any]]) -> bool:
    return kind.grade is not Suite.grade


async def score_by(
    plan: ScorePlan, suite: Suite[C], case: C, transcript: Transcript, ask: Ask
) -> Score:
    context = CheckContext(
        turns=plan.turns,
        ask=ask,
        case=case,
        system=transcript.system,
        rules=suite.config.rules,
        prompts=suite.prompts,
        environment=suite.environment(case),
        all_turns=transcript.turns,
        get_variables=functools.partial(suite.variables, case),
    )
    filled = plan if plan.score else replace(plan, score=case.unscored("")[0])
    return await make_score(filled, context, transcript.overflowed)


def _source(function: Callable[..., Any]) -> str | None:
    try:
        return inspect.getsource(function)
    except OSError:  # It was typed at a prompt.
        return None
