"""One stored conversation, prepared for display: each turn with its scores, calls and caption."""

import functools
import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from manyturn.core.case import Case, Score
from manyturn.core.job import Step
from manyturn.core.transcript import RatingNotes, Transcript, Turn
from manyturn.engine.imports import is_imported
from manyturn.engine.suite import Focus, Guide, Suite
from manyturn.graders.checks.outcome import OutcomeDetails, outcome_details
from manyturn.report.guidance import guidance
from manyturn.store.reader import JobState, Reader
from manyturn.suites.registry import suite_of

_TURNS_AT_ONCE, _CHARACTERS_AT_ONCE = 60, 60_000
_FOLDED_FROM = 400
"""Filler of fewer characters is quicker to read than to unfold."""


@dataclass
class TurnView:
    number: int
    turn: Turn
    caption: str = ""
    judged: bool = False
    grading: dict[str, Any] = field(default_factory=dict)
    """What the grader found: the reply's `type`, its `answer` and that answer's `score`."""
    scores: list[tuple[int, Score]] = field(default_factory=list)
    """The scores whose last judged turn this is, each with its index in the conversation."""
    statements: Sequence[int] = ()
    """The numbers of the turns that this question depends on, unless they come right before it."""
    calls: list[tuple[int, Step]] = field(default_factory=list)
    rating: float | None = None
    """What a real user gave the reply, in an imported chat."""

    @property
    def tokens(self) -> tuple[int, int] | None:
        used = [step.reply.usage for _, step in self.calls if step.reply and step.reply.usage]
        return (sum(use.input for use in used), sum(use.output for use in used)) if used else None

    @property
    def cost(self) -> float:
        return sum(step.reply.cost or 0.0 for _, step in self.calls if step.reply)


class TurnGroup(NamedTuple):
    turns: list[TurnView]
    folded: str
    """Why the turns are folded: `filler`, `other` (tests' turns) or `more`. Empty if shown."""


@dataclass
class ConversationView:
    state: JobState
    transcript: Transcript
    scores: list[Score]
    place: int
    turns: list[TurnView]
    guide: Guide
    focus: Focus | None
    source: tuple[Suite[Any], Case] | None

    @property
    def score(self) -> Score:
        return self.scores[self.place]

    @functools.cached_property
    def outcome(self) -> OutcomeDetails:
        return outcome_details(self.score)

    @property
    def is_interleaved(self) -> bool:
        return len({score.case for score in self.scores}) > 1

    @property
    def asks_apart(self) -> bool:
        """Whether each turn is a question with a score of its own, as about a stored history."""
        return self.is_interleaved and len(self.turns) == len(self.scores)

    def groups(self, to_the_verdict: bool = False) -> list[TurnGroup]:
        """The turns in shown and folded groups. Those that the score depends on are shown.

        Other turns are shown only while the page stays small.
        """
        turns = self.turns
        needed = {*self.focus.judged, *self.focus.told} if self.focus else set()
        if to_the_verdict and self.focus:
            turns = turns[: max(self.focus.judged) + 1]
        if len(needed) > _TURNS_AT_ONCE and self.focus:
            needed = set(self.focus.judged[-1:])

        def why_folded(view: TurnView) -> str:
            if view.number - 1 in needed:
                return ""
            if self.is_interleaved:
                return "" if view.turn.case == self.score.case else "other"
            return "filler" if view.turn.kind == "filler" else "more"

        found, room = [], _CHARACTERS_AT_ONCE
        for why, run in itertools.groupby(turns, why_folded):
            own = list(run)
            if why == "more":
                shown = at_once(own, room)
            elif not why or (why == "filler" and _size(own) < _FOLDED_FROM):
                shown = len(own)
            else:
                shown = 0
            room -= _size(own[:shown])
            found += [TurnGroup(own[:shown], ""), TurnGroup(own[shown:], why)]
        return [group for group in found if group.turns]


def read(store: Reader, job: str, place: int = 0) -> ConversationView | None:
    if not ((state := store.job(job)) and place < len(scores := store.scores(job))):
        return None
    transcript = store.transcript(job)
    turns = [TurnView(number, turn) for number, turn in enumerate(transcript.turns, 1)]
    for step_id, step in store.replayable(job):
        if step.role == "agent" and step.turn < len(turns):
            turns[step.turn].calls.append((step_id, step))
    for view in turns if is_imported(store) else ():
        view.rating = view.turn.read_notes(RatingNotes).rating
    # A suite may read the whole conversation for each focus, so it is asked about one case only.
    peers = [at for at, score in enumerate(scores) if score.case == scores[place].case]
    advice = guidance(
        store, suite_of(store), job, transcript, scores[place], [scores[at] for at in peers]
    )
    foci = dict(zip(peers, advice.others, strict=True))
    last_turns = {view.turn.case: view for view in turns}
    for at, score in enumerate(scores if turns else ()):
        focus = foci.get(at)
        last = turns[max(focus.judged)] if focus else last_turns.get(score.case, turns[-1])
        last.scores.append((at, score))
        if focus:
            _link_statements(turns, focus, last.turn.case)
    for view, details in zip(turns, scores[place].details.get("turns", ()), strict=False):
        view.grading = details
    for at, view in enumerate(turns):
        view.caption = advice.guide.captions.get(at, "")
        view.judged = bool(advice.focus and at in advice.focus.judged)
    return ConversationView(
        state, transcript, scores, place, turns, advice.guide, advice.focus, advice.source
    )


def _link_statements(turns: Sequence[TurnView], focus: Focus, case: str | None) -> None:
    for view in (turns[index] for index in focus.judged if turns[index].turn.case == case):
        told = [index + 1 for index in focus.told if index + 1 < view.number]
        view.statements = told if told and view.number - told[0] > len(told) else ()


def at_once(turns: Sequence[TurnView], room: int = _CHARACTERS_AT_ONCE) -> int:
    """How many of the turns, from the first, fit on a page at once."""
    sizes = itertools.accumulate(_size([view]) for view in turns[:_TURNS_AT_ONCE])
    return sum(size <= room for size in sizes)


def _size(turns: Sequence[TurnView]) -> int:
    return sum(len(view.turn.user) + len(view.turn.reply) for view in turns)
