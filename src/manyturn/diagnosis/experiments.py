"""Each experiment, as a change to a conversation's annotated turns. No suite is known here."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from msgspec.structs import replace

from manyturn.core.text import bulleted
from manyturn.core.transcript import Transcript, Turn
from manyturn.engine.suite import Focus

Cause = Literal[
    "noise", "distraction", "own-mistakes", "forgetting", "fragmentation", "wording", "unclear"
]

AGAIN, BASELINE, NEUTRAL_REPLIES = "again", "baseline", "neutral-replies"
WITHOUT_FILLER, REPEAT_FACTS = "without-filler", "repeat-facts"
ONE_MESSAGE, CONCAT = "one-message", "concat"
_AFTER = "after@"
_NEUTRAL = "OK."
_REMINDER = "As I said earlier:"


class Move(NamedTuple):
    turn: Turn
    """What to say, with the reply that it had."""
    of: int | None
    """Its index in the recorded conversation."""
    live: bool = False
    """The agent answers it anew."""
    shown: str | None = None
    """What the history holds in place of the agent's reply."""
    afresh: bool = False


@dataclass(frozen=True)
class Scene:
    """A recorded conversation, and the part that one score plays in it."""

    transcript: Transcript
    focus: Focus

    def as_recorded(self) -> list[Move]:
        """Up to the last turn that is judged. Only the judged ones are answered anew."""
        turns = self.transcript.turns[: max(self.focus.judged) + 1]
        return [
            Move(it, at, at in self.focus.judged, it.gold if it.notes.get("history") else None)
            for at, it in enumerate(turns)
        ]

    def is_relevant(self, move: Move) -> bool:
        return move.live or self._is_own(move.turn)

    def is_asked(self, move: Move) -> bool:
        return move.live and self._is_own(move.turn)

    def told_before(self, move: Move) -> list[int]:
        return [at for at in self.focus.told if move.of is not None and at < move.of]

    def texts(self, indices: Sequence[int]) -> list[str]:
        return [self.transcript.turns[at].user for at in indices]

    def cuts(self) -> list[int]:
        """How many of the recorded turns can be kept before all is said in one message.

        A stretch of irrelevant turns is one step, so the turn after it is not blamed for it.
        """
        first = min(self.focus.judged)
        own = [at for at, it in enumerate(self.transcript.turns[:first]) if self._is_own(it)]
        return sorted({0, *own, *(at + 1 for at in own), first})

    def is_echoed(self, moves: Sequence[Move], reply: str) -> bool:
        """Whether the last reply copied an earlier one, and now copies what stands in its place."""
        *earlier, last = moves
        return any(
            it.turn.reply in last.turn.reply and it.shown in reply
            for it in earlier
            if it.shown and it.turn.reply and it.shown not in last.turn.reply
        )

    def reused(self, moves: Sequence[Move]) -> int:
        """How many turns at the start are just as recorded, which the journal then answers."""
        pairs = enumerate(zip(moves, self.as_recorded(), strict=False))
        return next((at for at, (new, old) in pairs if new.live or new != old), 0)

    def _is_own(self, turn: Turn) -> bool:
        return turn.case == self.transcript.turns[min(self.focus.judged)].case


def _again(scene: Scene) -> list[Move]:
    return [_anew(scene, move) for move in scene.as_recorded()]


def _without_filler(scene: Scene) -> list[Move] | None:
    """What was said after the first irrelevant turn may bear its mark, so it is answered anew."""
    moves = scene.as_recorded()
    first = next((at for at, it in enumerate(moves) if not scene.is_relevant(it)), None)
    if first is None:
        return None
    return moves[:first] + [_anew(scene, it) for it in moves[first:] if scene.is_relevant(it)]


def _neutral_replies(scene: Scene) -> list[Move] | None:
    *earlier, last = scene.as_recorded()
    changed = [
        it if it.turn.inserted else it._replace(shown=it.turn.gold or _NEUTRAL) for it in earlier
    ]
    return None if changed == earlier else [*changed, last]


def _repeat_facts(scene: Scene) -> list[Move] | None:
    """The latest fact stays a turn of its own. If others have come between, it is said again."""
    moves = [new for move in scene.as_recorded() for new in _with_facts_near(scene, move)]
    return None if moves == scene.as_recorded() else moves


def _with_facts_near(scene: Scene, move: Move) -> Iterator[Move]:
    if not (scene.is_asked(move) and (told := scene.told_before(move))):
        yield move
        return
    *older, latest = told
    if latest + 1 != move.of:
        recorded = scene.transcript.turns[latest]
        yield Move(Turn(user=recorded.user, reply=_NEUTRAL, kind="fact", time=move.turn.time), None)
    reminder = f"{_REMINDER}\n{bulleted(scene.texts(older))}\n\n" * bool(older)
    yield _saying(move, reminder + move.turn.user)


def _in_one_message(scene: Scene, keep: int | None) -> list[Move] | None:
    """After so many of the recorded turns, or all of them, each question comes with its facts."""
    moves: list[Move] = []
    for at, move in enumerate(scene.as_recorded()):
        if scene.is_asked(move):
            everything = [*scene.texts(scene.told_before(move)), move.turn.user]
            whole = _saying(move, bulleted(everything) if everything[1:] else move.turn.user)
            moves.append(whole._replace(afresh=keep == 0 and bool(moves)))
        elif keep is None or at < keep or move.live:
            moves.append(move)
    return None if moves == scene.as_recorded() else moves


def _anew(scene: Scene, move: Move) -> Move:
    return move._replace(live=scene.is_relevant(move) and not move.turn.inserted)


def _saying(move: Move, text: str) -> Move:
    return move._replace(turn=replace(move.turn, user=text))


class Experiment(NamedTuple):
    change: str
    cause: Cause | None
    """What is to blame if it cures the failure."""
    moves: Callable[[Scene], list[Move] | None]
    """None where there is nothing to change."""


EXPERIMENTS = {
    BASELINE: Experiment("the baseline, played again", None, _again),
    AGAIN: Experiment("nothing changed", None, _again),
    WITHOUT_FILLER: Experiment("irrelevant turns removed", "distraction", _without_filler),
    NEUTRAL_REPLIES: Experiment("its earlier replies replaced", "own-mistakes", _neutral_replies),
    REPEAT_FACTS: Experiment("earlier facts repeated", "forgetting", _repeat_facts),
    ONE_MESSAGE: Experiment(
        "everything in the last message", "fragmentation", lambda it: _in_one_message(it, None)
    ),
    CONCAT: Experiment(
        "everything in one fresh message", "fragmentation", lambda it: _in_one_message(it, 0)
    ),
}
"""In the order in which causes are tried."""


def after(keep: int) -> str:
    """A step of the bisection, between `concat`, which keeps no turn, and `one-message`."""
    return f"{_AFTER}{keep}"


def moves_of(name: str, scene: Scene) -> list[Move] | None:
    if name.startswith(_AFTER):
        return _in_one_message(scene, int(name.removeprefix(_AFTER)))
    return EXPERIMENTS[name].moves(scene)
