"""The interface that every scenario is written with, built in or not."""

import re
from collections.abc import AsyncIterator, Callable, Sequence
from dataclasses import dataclass
from random import Random
from statistics import fmean
from typing import ClassVar, Literal, Protocol, TypeAlias

import msgspec
from msgspec.structs import replace

from manyturn.core.case import Verdict
from manyturn.core.config import Options
from manyturn.core.errors import InputError, ManyturnError, describe
from manyturn.core.model import Ask
from manyturn.core.transcript import Turn
from manyturn.graders import judge
from manyturn.graders.checks.base import JUDGED, CheckContext, JudgeBrief, Unsure, resolve_unsure
from manyturn.graders.options.marks import named
from manyturn.graders.options.reader import check_reading, clipped, read_option
from manyturn.graders.recital import is_mostly_from, without_recital
from manyturn.suites.memory.script import Draw, Line, MemoryTest, Script, Wait

_RUBRIC = judge.Rubric(
    "The reply answers a memory test. Score 1 if it commits to what was expected, in any wording, "
    "with any numbers right. Score 0 if it gives something else, gives up, only repeats the "
    "question, or offers several answers and settles on none.",
    low=0,
    high=1,
)


@dataclass(frozen=True)
class Hearing:
    """The replies that a scenario's `check` grades, and its access to a judge."""

    questions: Sequence[Turn]
    """The test's own questions, with the replies to them."""
    conversation: Sequence[Turn]
    """Every turn from the test's first line to its end, with other tests' turns and filler."""
    cut_short: bool
    """The agent overflowed before the test was over."""
    paper: bool
    """The run asks for the paper's rules."""
    ask: Ask
    statements: Sequence[str] = ()
    """What the script tells the agent, for a reply that is graded without its conversation."""
    earlier: Sequence[Turn] = ()
    """The turns before the test's first line."""

    @property
    def reply(self) -> str:
        """The reply to the last question."""
        return self.questions[-1].reply

    def own_words(self, turn: Turn) -> str:
        """The turn's reply, less what only recites the test's lines or lists their words."""
        if self.paper:
            return turn.reply
        before = self.conversation[: self.conversation.index(turn)]
        told = [earlier.user for earlier in before if earlier.case == turn.case] or self.statements
        reply = clipped(turn.reply)
        # A recital of an interleaved conversation may hold one line of this test, among others'.
        others = [other.user for other in (*self.earlier, *before) if other.case != turn.case]
        if is_mostly_from(reply, others, [*told, turn.user]):
            return ""
        return without_recital(reply, [*told, turn.user])

    def without_echo(self, turn: Turn) -> str:
        """`own_words`, less any statement of the test that the reply repeats word for word."""
        reply = self.own_words(turn)
        for told in self.conversation:
            if told.case == turn.case and told.kind == "fact":
                reply = reply.replace(told.user, "")
        return reply

    async def refer(self, turn: Turn, expected: str, ruling: Verdict) -> Verdict:
        """Asks the judge about a reply that rules cannot settle. With no judge, `ruling` stands."""
        brief = JudgeBrief(_RUBRIC, {"Question": turn.user, "Expected": expected}, turn.reply)
        context = CheckContext(turns=[turn], ask=self.ask)
        return await resolve_unsure(Unsure(expected, ruling, brief), context)

    def mean(self, verdicts: Sequence[Verdict], due: int) -> Verdict:
        """The mean over `due` questions. Those that an overflow left unasked count 0."""
        unasked = max(0, due - len(verdicts))
        if unasked and not self.cut_short:
            return Verdict(None, f"The test asks {due} questions, and {len(verdicts)} had a reply.")
        return combine([*verdicts, *[Verdict(0.0, "Not reached.")] * unasked])


def combine(verdicts: Sequence[Verdict]) -> Verdict:
    """The mean of the verdicts, which is unscored if any of them is."""
    for verdict in verdicts:
        if verdict.value is None or len(verdicts) == 1:
            return verdict
    reason = " ".join(f"({n}) {verdict.reason}" for n, verdict in enumerate(verdicts, 1))
    flags = tuple({flag for verdict in verdicts for flag in verdict.flags})
    judged = {JUDGED: True} if any(JUDGED in verdict.details for verdict in verdicts) else {}
    return Verdict(fmean(verdict.value or 0.0 for verdict in verdicts), reason, flags, judged)


RECALL = "long-term memory"
LEARNING = "continual learning"
INTEGRATION = "information integration"

Pause: TypeAlias = Wait | Callable[[], bool]
"""A wait, or a callback. Until a callback returns true, the agent answers even filler itself."""


class Scene(Protocol):
    """The conversation as one running test sees it."""

    random: Random

    @property
    def time(self) -> float: ...

    @property
    def turns(self) -> Sequence[Turn]:
        """The whole conversation so far."""

    async def say(self, line: Line) -> str:
        """Sends the line at once, and gives the reply."""


class Scenario(Options, frozen=True, kw_only=True):
    """A kind of test. Its fields are its arguments, and only `generate` has to be written."""

    name: ClassVar[str]
    title: ClassVar[str] = ""
    """The prefix of its tests' ids, and the name of its folder in the authors' files."""
    skill: ClassVar[str] = RECALL
    version: ClassVar[str] = "2"
    """The version of `check`. Raise it when `check` changes."""
    at_once: ClassVar[int] = 1
    """How many of its tests may be under way together without being confused."""
    judges: ClassVar[Literal["questions", "replies"] | None] = "questions"
    """The replies that a diagnosis judges: those to its questions, or all from the last one on.

    None if its lines depend on the replies, and so cannot be replayed.
    """

    def generate(self, draw: Draw) -> Script:
        raise NotImplementedError(f"the scenario {self.name} needs a `generate` method")

    def adopt(self, published: Script) -> Script:
        """Prepares a script from the authors' files. Raises `ValueError` if it is malformed."""
        answers = published.expected
        if not answers or len(answers) != len(published.questions):
            raise ValueError("it needs one expected response for each question")
        golds = map(str, answers)
        lines = [
            replace(line, gold=next(golds)) if line.kind == "question" else line
            for line in published.lines
        ]
        return replace(published, lines=lines)

    async def play(self, script: Script, scene: Scene) -> AsyncIterator[Pause]:
        """Says the lines, and yields wherever other tests may have their turn."""
        for line in script.lines:
            if line.wait:
                yield line.wait
            await scene.say(line)

    def gold_later(self, script: Script, turns: int) -> str | None:
        """For `audit`: what a right reply adds so many turns after the test's latest question."""
        return None

    async def check(self, script: Script, hearing: Hearing) -> Verdict:
        """The share of its questions that were answered rightly."""
        asked = zip(script.questions, hearing.questions, strict=False)
        verdicts = [await self.check_answer(line, turn, hearing) for line, turn in asked]
        return hearing.mean(verdicts, due=len(script.questions))

    async def check_answer(self, line: Line, turn: Turn, hearing: Hearing) -> Verdict:
        """Passes a reply that commits to `gold` and not to a rival."""
        if line.gold is None:
            raise ValueError(f"a question of {self.name} has no `gold`, so write its `check`")
        options = [line.gold, *line.rivals]
        reading = read_option(_match_plurals(options, clipped(hearing.own_words(turn))), options)
        outcome = check_reading(reading, 0, options)
        # With no rivals to go by, a reply that lacks the word may have the answer in other words.
        if isinstance(outcome, Verdict) and (reading.weights or line.rivals):
            return outcome
        ruling = outcome.fallback if isinstance(outcome, Unsure) else outcome
        return await hearing.refer(turn, line.gold, ruling or judge.NO_JUDGE)


class OpenEnded(Scenario, frozen=True, kw_only=True):
    """A scenario whose published answers are free text, so only a judge can fail other wordings."""

    async def check_answer(self, line: Line, turn: Turn, hearing: Hearing) -> Verdict:
        if line.gold and not line.rivals and not named(turn.reply, [line.gold]):
            return await hearing.refer(turn, line.gold, judge.NO_JUDGE)
        return await super().check_answer(line, turn, hearing)


class BySubstring(Scenario, frozen=True, kw_only=True):
    """A scenario in which the paper's rules pass any reply that contains the answer."""

    async def check_answer(self, line: Line, turn: Turn, hearing: Hearing) -> Verdict:
        if hearing.paper and line.gold:
            return Verdict(float(line.gold.lower() in turn.reply.lower()), f"Expected {line.gold}.")
        return await super().check_answer(line, turn, hearing)


def _match_plurals(options: Sequence[str], reply: str) -> str:
    """The reply with each option's singular or plural spelt as the option is."""
    words = [option.lower() for option in options if option.isalpha() and len(option) > 3]
    spellings = {plural: word for word in words for plural in _plurals(word)}

    def respell(found: re.Match[str]) -> str:
        if (word := found[0].lower()) in words:
            return word
        plurals = (plural for plural in _plurals(word) if plural in words)
        return spellings.get(word) or next(plurals, found[0])

    return re.sub(r"[^\W\d_]{4,}", respell, reply)


def _plurals(word: str) -> tuple[str, ...]:
    return f"{word}s", f"{word}es", f"{word.removesuffix('y')}ies"


def generate(scenario: Scenario, draw: Draw) -> Script:
    """A new script, passed through JSON so that play sees the same data as a later rescore."""
    try:
        return msgspec.json.decode(msgspec.json.encode(scenario.generate(draw)), type=Script)
    except ManyturnError:
        raise
    except Exception as error:
        raise InputError(f"{scenario.name} could not generate a test: {describe(error)}") from error


def make_test(scenario: Scenario, example: str, script: Script) -> MemoryTest:
    name = f"{scenario.title or scenario.name} - {example}"
    return MemoryTest(
        id=name, task=scenario.name, script=script, arguments=msgspec.to_builtins(scenario)
    )
