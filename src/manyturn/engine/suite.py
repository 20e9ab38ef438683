"""What the engine needs from a benchmark."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

import msgspec

from manyturn.core.case import Case, Score
from manyturn.core.config import Config, Options, is_for_grading, with_overrides
from manyturn.core.errors import unknown
from manyturn.core.job import Job, job_id
from manyturn.core.messages import Tool, ToolCall
from manyturn.core.model import Ask
from manyturn.core.table import Table
from manyturn.core.transcript import Transcript
from manyturn.engine.chat import Chat
from manyturn.files.downloads import DataSet

C = TypeVar("C", bound=Case)


class Imported(NamedTuple):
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


class Focus(NamedTuple):
    """The part that one score plays in a conversation, by the indices of its turns."""

    judged: Sequence[int]
    """The turns whose replies it grades."""
    told: Sequence[int]
    """Those in which the user says what the judged ones depend on."""
    tools: Sequence[Tool] = ()
    needs_system: bool = False


class Guide(NamedTuple):
    """What a person needs to follow one score, and to give one on the same scale."""

    expected: str = ""
    rubric: str = "Does the reply do what the user asked for?"
    top: int = 1
    """A rating is a whole number from `bottom` to this, and counts as its share of this."""
    bottom: int = 0
    captions: Mapping[int, str] = {}
    """By the index of the turn."""
    checks: Sequence[dict[str, Any]] = ()
    """Those of a scenario that would hold a reply to the same."""


class Preset(NamedTuple):
    config: Mapping[str, Any]
    """Keys of a run file. The user's own take precedence."""
    caveats: Sequence[str] = ()


class Suite(ABC, Generic[C]):
    """A source of cases, and two functions that know nothing of providers, storage or retries."""

    name: ClassVar[str]
    case_type: type[C]
    settings: ClassVar[Sequence[str]]
    default_settings: ClassVar[Sequence[str]]
    baseline: ClassVar[str]
    options_type: ClassVar[type[Options]] = Options
    free_options: ClassVar[Sequence[str]] = ()
    """Options that may change within a run, because they alter no result."""
    path_options: ClassVar[Sequence[str]] = ()
    """Options that name a file or folder, which the run stores as absolute paths."""
    playing_roles: ClassVar[Sequence[str]] = ()
    grading_roles: Sequence[str] = ()
    """The helpers that `grade` may ask. Unlike the others, a rescore can change them."""
    multi_turn: ClassVar[bool] = True
    lost: ClassVar[str] = "Passes in one message, fails over turns"
    """What it means here to fall short of the baseline."""
    temperature: ClassVar[float] = 0.0
    max_tokens: ClassVar[int] = 1000
    presets: ClassVar[Mapping[str, Preset]] = {}
    published: ClassVar[Sequence[DataSet]] = ()

    def __init__(self, config: Config) -> None:
        self.config = config
        self.prompts = with_overrides(self.default_prompts(), config.prompts)

    @abstractmethod
    def load(self) -> list[C]:
        """The cases that the configuration asks for, read or generated."""

    @abstractmethod
    async def play(self, case: C, chat: Chat) -> str | None:
        """Holds the conversation, and may say why it ended.

        It must say the same things when given the same replies, so it takes its randomness and
        time from `chat`, and puts any other doubt through `chat.decide`.
        """

    @abstractmethod
    async def grade(self, case: C, transcript: Transcript, ask: Ask) -> list[Score]: ...

    async def call_tool(self, case: C, tool: Tool, call: ToolCall) -> str:
        """The result of a call to a tool that `chat.say` offered. The engine records it."""
        return tool.result

    def default_prompts(self) -> Mapping[str, str]:
        """By name. `self.prompts` has them with a run file's replacements."""
        return {}

    def files(self) -> list[Path]:
        """The files that `load` reads, whose hashes the run records."""
        return []

    def restore(self, stored: Mapping[str, Any]) -> C:
        """A case from the JSON that the run stored."""
        return msgspec.convert(stored, self.case_type)

    def task_names(self) -> Sequence[str] | None:
        """The tasks that a user may name, or None if only the data can tell."""
        return None

    def settings_for(self, names: Sequence[str]) -> list[str]:
        """The labels to play, where they depend on all the names together."""
        return list(dict.fromkeys(label for name in names for label in self.expand(name)))

    def expand(self, setting: str) -> list[str]:
        """The labels that a setting's name stands for. A parameter shows as `name@value`."""
        if setting not in self.settings:
            raise unknown("setting", setting, self.settings)
        return [setting]

    def arrange(self, cases: Sequence[C], setting: str) -> Iterable[C]:
        """One case for each conversation. A setting may leave cases out, split or bundle them."""
        return cases

    def lone_cases(self) -> Iterable[C]:
        """Those that one reply can answer, for grading replies that were collected elsewhere."""
        return self.arrange(self.load(), self.baseline)

    def builds_on(self, setting: str) -> str | None:
        """A setting whose conversation this one begins by repeating, and so need not pay for."""
        return None

    def shows_gold(self, case: C, setting: str) -> bool:
        """Whether the agent's history holds each turn's gold reply in place of its own."""
        return False

    def focus(self, case: C, transcript: Transcript, score: Score) -> Focus | None:
        """For a diagnosis. None if the user's turns make no sense after other replies.

        By default a score is of the last turn, and all before it but filler bear on it.
        """
        own = [at for at, turn in enumerate(transcript.turns) if turn.kind != "filler"]
        return Focus(own[-1:], own[:-1])

    def guide(self, case: C, transcript: Transcript, score: Score) -> Guide:
        """For the viewer. By default, the gold replies of the judged turns are what is expected."""
        focus = self.focus(case, transcript, score)
        golds = (transcript.turns[at].gold for at in (focus.judged if focus else ()))
        return Guide("\n".join(filter(None, golds)))

    async def grade_one(self, case: C, transcript: Transcript, ask: Ask, like: Score) -> Score:
        """One of `grade`'s scores anew. A suite may override it, to pay no judge for the rest."""
        return next(it for it in await self.grade(case, transcript, ask) if it.unit == like.unit)

    def check(self, cases: Sequence[C]) -> None:
        """Raises `InputError` if these cases cannot be played or graded here."""

    def definition(self, cases: Sequence[C]) -> dict[str, Any]:
        """What else decides results, such as prompts and graders' versions.

        A rescore renews the entries whose names start with "grader ".
        """
        prompts = self.prompts.items()
        return {
            "cases": "from files" if self.config.data else "generated",
            **{f"{'grader ' * is_for_grading(name)}prompt {name}": it for name, it in prompts},
        }

    @classmethod
    def is_under_test(cls, setting: str) -> bool:
        """As against a control, such as the baseline. A gate holds only these to its bar."""
        return setting != cls.baseline or not cls.multi_turn

    @classmethod
    def analyse(cls, config: Config, results: Iterable[tuple[Job, Score]]) -> Iterable[Table]:
        """The suite's own tables for one agent. Graders leave what these need in `details`.

        `results` can be read once, as they come from the store.
        """
        return ()

    @classmethod
    def read_logs(cls, path: Path) -> Logs | None:
        """What the paper's own tool wrote in this file or folder, or None if it is not that."""
        return None
