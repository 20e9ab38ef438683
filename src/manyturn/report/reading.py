"""One stored conversation, for a person to read: each turn with all that is known of it."""

import itertools
import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from msgspec.structs import replace

from manyturn.core.case import Score
from manyturn.core.job import Purpose, Step
from manyturn.core.transcript import Transcript, Turn
from manyturn.engine.suite import Focus, Guide
from manyturn.report.snapshot import RunSnapshot
from manyturn.store.reader import JobState, Reader

log = logging.getLogger("manyturn")

_TURNS_AT_ONCE, _CHARACTERS_AT_ONCE = 60, 60_000
_FOLDED_FROM = 400
"""Filler of fewer characters is quicker to read than to unfold."""


@dataclass
class TurnView:
    number: int
    turn: Turn
    caption: str = ""
    judged: bool = False
    reading: dict[str, Any] = field(default_factory=dict)
    """The grader's: the reply's `type`, its `answer` and that answer's `score`."""
    scores: list[tuple[int, Score]] = field(default_factory=list)
    """Those that are settled here, each with its place among the conversation's."""
    statements: Sequence[int] = ()
    """The numbers of the turns that a question far from them depends on."""
    calls: list[tuple[int, Step]] = field(default_factory=list)

    @property
    def tokens(self) -> tuple[int, int] | None:
        used = [it.reply.usage for _, it in self.calls if it.reply and it.reply.usage]
        return (sum(it.input for it in used), sum(it.output for it in used)) if used else None

    @property
    def cost(self) -> float:
        return sum(it.reply.cost or 0.0 for _, it in self.calls if it.reply)


class Stretch(NamedTuple):
    lines: list[TurnView]
    folded: str
    """Why it is not shown at once, if so: `filler`, `other` tests' turns, or `more`."""


@dataclass
class ConversationView:
    state: JobState
    transcript: Transcript
    scores: list[Score]
    place: int
    lines: list[TurnView]
    guide: Guide
    focus: Focus | None

    @property
    def score(self) -> Score:
        return self.scores[self.place]

    @property
    def is_woven(self) -> bool:
        return len({it.case for it in self.scores}) > 1

    def stretches(self, to_the_verdict: bool = False) -> list[Stretch]:
        """What bears on the score is always shown. The rest is, while the page stays light."""
        lines = self.lines
        needed = {*self.focus.judged, *self.focus.told} if self.focus else set()
        if to_the_verdict and self.focus:
            lines = lines[: max(self.focus.judged) + 1]
        if len(needed) > _TURNS_AT_ONCE and self.focus:
            needed = set(self.focus.judged[-1:])

        def reason(line: TurnView) -> str:
            if line.number - 1 in needed:
                return ""
            if self.is_woven:
                return "" if line.turn.case == self.score.case else "other"
            return "filler" if line.turn.kind == "filler" else "more"

        found, room = [], _CHARACTERS_AT_ONCE
        for why, run in itertools.groupby(lines, reason):
            own = list(run)
            if why == "more":
                shown = at_once(own, room)
            else:
                shown = len(own) * (not why or _size(own) < _FOLDED_FROM * (why == "filler"))
            room -= _size(own[:shown])
            found += [Stretch(own[:shown], ""), Stretch(own[shown:], why)]
        return [it for it in found if it.lines]


def read(snapshot: RunSnapshot, store: Reader, job: str, place: int = 0) -> ConversationView | None:
    if not ((state := store.job(job)) and place < len(scores := store.scores(job))):
        return None
    transcript = store.transcript(job)
    lines = [TurnView(number, turn) for number, turn in enumerate(transcript.turns, 1)]
    for step_id, step in store.replayable(job):
        if step.role == "agent" and step.turn < len(lines):
            lines[step.turn].calls.append((step_id, step))
    foci, guide = _consult(snapshot, store, state, transcript, scores, place)
    for at, (score, focus) in enumerate(zip(scores, foci, strict=True)):
        if focus:
            last = lines[max(focus.judged)]
            last.scores.append((at, score))
            for line in (lines[it] for it in focus.judged if last.turn.case == lines[it].turn.case):
                told = [it + 1 for it in focus.told if it + 1 < line.number]
                line.statements = told if told and line.number - told[0] > len(told) else ()
    for line, details in zip(lines, scores[place].details.get("turns", ()), strict=False):
        line.reading = details
    for at, line in enumerate(lines):
        line.caption = guide.captions.get(at, "")
        line.judged = bool((focus := foci[place]) and at in focus.judged)
    return ConversationView(state, transcript, scores, place, lines, guide, foci[place])


def _consult(
    snapshot: RunSnapshot,
    store: Reader,
    state: JobState,
    transcript: Transcript,
    scores: Sequence[Score],
    place: int,
) -> tuple[list[Focus | None], Guide]:
    """What the suite can tell. Viewing a run loads none of the code that it names."""
    plain = [_by_annotations(transcript, score) for score in scores]
    if state.job.purpose is Purpose.EXPERIMENT or not transcript.turns:
        return plain, Guide()
    try:
        suite = snapshot.suite(replace(snapshot.config, plugins=[], data=[]))
        case = suite.restore(store.case(state.job.case))
        foci = [suite.focus(case, transcript, score) for score in scores]
        guide = suite.guide(case, transcript, scores[place])
    except Exception:  # A user's own task, or an imported log that lacks its case.
        log.debug("The suite cannot tell of %s", state.job.id, exc_info=True)
        return plain, Guide()
    return [it if it and it.judged else other for it, other in zip(foci, plain, strict=True)], guide


def _by_annotations(transcript: Transcript, score: Score) -> Focus | None:
    turns = list(enumerate(transcript.turns))
    own = [at for at, turn in turns if turn.case == score.case] or [at for at, _ in turns]
    return Focus(own[-1:], own[:-1]) if own else None


def at_once(lines: Sequence[TurnView], room: int = _CHARACTERS_AT_ONCE) -> int:
    """How many of them, from the first, a page can take and stay light."""
    sizes = itertools.accumulate(_size([it]) for it in lines[:_TURNS_AT_ONCE])
    return sum(size <= room for size in sizes)


def _size(lines: Sequence[TurnView]) -> int:
    return sum(len(it.turn.user) + len(it.turn.reply) for it in lines)
