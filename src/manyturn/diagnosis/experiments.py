"""The experiments of a diagnosis, each as the edits that it makes to a recorded conversation."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal, NamedTuple

from manyturn.core.transcript import Transcript
from manyturn.diagnosis.edits import (
    NEUTRAL_REPLY,
    AskAgain,
    Drop,
    Edit,
    EndAfter,
    Merge,
    Remind,
    Repeat,
    ReplaceReply,
    StartOver,
    apply_edits,
)
from manyturn.engine.suite import Focus

Cause = Literal[
    "noise", "distraction", "own-mistakes", "forgetting", "fragmentation", "wording", "unclear"
]

AGAIN, BASELINE, NEUTRAL_REPLIES = "again", "baseline", "neutral-replies"
WITHOUT_FILLER, REPEAT_FACTS = "without-filler", "repeat-facts"
ONE_MESSAGE, CONCAT = "one-message", "concat"
_AFTER = "after@"


@dataclass(frozen=True)
class RecordedConversation:
    """A transcript, and the turns in it that matter to one score."""

    transcript: Transcript
    focus: Focus
    wrong_write: int | None = None
    """The turn of the first write that could not be undone, if the score names one."""

    @property
    def judged(self) -> Sequence[int]:
        """The turns to ask again. Of turns that are judged together, the last stands for all."""
        return [max(self.focus.judged)] if self.focus.together else sorted(self.focus.judged)

    @property
    def went_wrong(self) -> Sequence[int]:
        """The turns in which a cure must act. A wrong write has to be cured where it is made."""
        write = self.wrong_write
        return [write] if write is not None and write in self.focus.judged else self.judged

    @property
    def indices(self) -> range:
        """The turns up to the last judged one."""
        return range(max(self.focus.judged) + 1)

    def is_own(self, index: int) -> bool:
        """Whether the turn belongs to the score's case, and is not filler or another case's."""
        turns = self.transcript.turns
        return turns[index].case == turns[min(self.focus.judged)].case

    def is_relevant(self, index: int) -> bool:
        return index in self.focus.judged or self.is_own(index)

    def questions(self, turns: Sequence[int]) -> list[tuple[int, tuple[int, ...]]]:
        """Each of these turns that is of the score's own case, with those that it depends on."""
        return [
            (index, tuple(told for told in self.focus.told if told < index))
            for index in filter(self.is_own, turns)
        ]

    def cuts(self) -> list[int]:
        """The numbers of turns that bisection may keep before it says everything in one message.

        A stretch of irrelevant turns is one step, so that the turn after it is not blamed for it.
        """
        first = self.judged[0]
        own = list(filter(self.is_own, range(first)))
        return sorted({0, *own, *(index + 1 for index in own), first})


def _ask_again(recorded: RecordedConversation, start: int = 0) -> Iterator[Edit]:
    relevant = filter(recorded.is_relevant, recorded.indices[start:])
    yield AskAgain(tuple(at for at in relevant if not recorded.transcript.turns[at].inserted))


def _ask_again_from_the_wrong_write(recorded: RecordedConversation) -> Iterator[Edit]:
    if recorded.went_wrong != recorded.judged:
        yield from _ask_again(recorded, recorded.went_wrong[0])


def _without_filler(recorded: RecordedConversation) -> Iterator[Edit]:
    """The replies after the first irrelevant turn may be affected by it, so they are asked anew."""
    if irrelevant := tuple(at for at in recorded.indices if not recorded.is_relevant(at)):
        yield Drop(irrelevant)
        yield from _ask_again(recorded, irrelevant[0])


def _neutral_replies(recorded: RecordedConversation) -> Iterator[Edit]:
    yield from _ask_again_from_the_wrong_write(recorded)
    for index in range(recorded.went_wrong[-1]):
        if not (turn := recorded.transcript.turns[index]).inserted:
            yield ReplaceReply(index, turn.gold or NEUTRAL_REPLY)


def _repeat_facts(recorded: RecordedConversation) -> Iterator[Edit]:
    """The latest fact stays a turn of its own. If other turns came between, it is said again."""
    yield from _ask_again_from_the_wrong_write(recorded)
    for question, told in recorded.questions(recorded.went_wrong):
        if told and told[-1] + 1 != question:
            yield Repeat(told[-1], before=question)
        if told[:-1]:
            yield Remind(told[:-1], into=question)


def _in_one_message(recorded: RecordedConversation, keep: int | None) -> Iterator[Edit]:
    """Each question comes with its facts, after the first `keep` turns. None keeps them all."""
    later = () if keep is None else recorded.indices[keep:]
    if dropped := tuple(index for index in later if index not in recorded.judged):
        yield Drop(dropped)
    for question, told in recorded.questions(recorded.judged):
        if told:
            yield Merge(told, into=question)
        if keep == 0 and question != recorded.judged[0]:
            yield StartOver(question)


class Experiment(NamedTuple):
    change: str
    cause: Cause | None
    """The cause to blame if the experiment cures the failure. A control has none."""
    edits: Callable[[RecordedConversation], Iterable[Edit]]


EXPERIMENTS = {
    BASELINE: Experiment("the baseline, played again", None, _ask_again),
    AGAIN: Experiment("nothing changed", None, _ask_again),
    WITHOUT_FILLER: Experiment("irrelevant turns removed", "distraction", _without_filler),
    NEUTRAL_REPLIES: Experiment("its earlier replies replaced", "own-mistakes", _neutral_replies),
    REPEAT_FACTS: Experiment("earlier facts repeated", "forgetting", _repeat_facts),
    ONE_MESSAGE: Experiment(
        "everything in the last message", "fragmentation", partial(_in_one_message, keep=None)
    ),
    CONCAT: Experiment(
        "everything in one fresh message", "fragmentation", partial(_in_one_message, keep=0)
    ),
}
"""The experiments by name, in the order in which their causes are tried."""


def after(keep: int) -> str:
    """The name of a step of the bisection. `concat` keeps no turn, and `one-message` keeps all."""
    return f"{_AFTER}{keep}"


def edits_of(name: str, recorded: RecordedConversation) -> list[Edit] | None:
    """An experiment's edits, or None if they change nothing here and it is not a control."""
    common: list[Edit] = [EndAfter(recorded.indices[-1]), AskAgain(tuple(recorded.judged))]
    if name.startswith(_AFTER):
        edits = [*common, *_in_one_message(recorded, int(name.removeprefix(_AFTER)))]
    else:
        edits = [*common, *EXPERIMENTS[name].edits(recorded)]
    turns = recorded.transcript.turns
    only_asked_again = [edit for edit in edits if isinstance(edit, EndAfter | AskAgain)]
    changes = apply_edits(turns, edits) != apply_edits(turns, only_asked_again)
    return edits if changes or name in (BASELINE, AGAIN) else None
