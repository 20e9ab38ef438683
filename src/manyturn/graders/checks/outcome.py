"""The `outcome` check: whether the state is as it should be, and if not, which call is to blame."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import Any, Literal, TypeAlias, get_args

import msgspec
from msgspec import UNSET, Struct, field

from manyturn.core.case import Score, Verdict
from manyturn.core.config import Options, Text
from manyturn.core.messages import ToolCall
from manyturn.core.text import shorten
from manyturn.core.transcript import Turn
from manyturn.environments.session import EnvironmentSpec, run_calls, state_after, state_before
from manyturn.environments.state import (
    Change,
    State,
    as_json,
    changes_between,
    decode_changes,
    show_value,
    value_at,
)
from manyturn.files.shapes import Place, Trail, Unquoted
from manyturn.graders.checks import text
from manyturn.graders.checks.base import MEETS_EXPECTATION, PASSED, CheckContext, JudgeBrief, Unsure

Blame = Literal["wrong write", "missing write", "unsaid fact"]
BLAMES: Sequence[Blame] = get_args(Blame)
Compare: TypeAlias = Callable[[State, State], list[Change]]
"""Takes the expected state and the real one, and gives the differences that count."""

_SHOWN, _KEPT = 3, 50
"""How many differences a reason names, and how many the score keeps."""
_NO_CHANGE = Verdict(
    None,
    "The expected actions change nothing in the state, so doing nothing would pass. Check their "
    "arguments. A real database needs a `snapshot` method. If nothing may change, write "
    "`changes: {}`. Then use a new --out.",
)


class Action(Options, frozen=True, kw_only=True):
    name: Text
    arguments: dict[str, Any] = field(default_factory=dict)

    def call(self) -> ToolCall:
        return ToolCall(self.name, msgspec.json.encode(self.arguments).decode())


class ExpectedOutcome(Options, frozen=True, kw_only=True, omit_defaults=True):
    """The state to end in, as the `changes` to make or the `actions` that lead to it."""

    changes: dict[str, Any] | None = None
    actions: list[Action] | None = None
    ignore: list[Text] = field(default_factory=list)
    says: list[Text] = field(default_factory=list)


class Write(Struct, frozen=True):
    """A tool call, by its place in the conversation. Both numbers count from 1."""

    turn: int
    call: int
    name: str
    arguments: str


class OutcomeDetails(Struct, frozen=True, omit_defaults=True):
    """What a failed outcome puts in its score's details."""

    blame: Blame | None = None
    write: Write | None = None
    """The first write that could not be undone."""
    difference: list[Change] = field(default_factory=list)
    """Each has the expected value as `before`, and the real one as `after`."""


def outcome_details(score: Score) -> OutcomeDetails:
    try:
        return msgspec.convert(score.details, OutcomeDetails)
    except msgspec.ValidationError:  # A user's suite has details of its own under these names.
        return OutcomeDetails()


def vet_outcome(outcome: ExpectedOutcome, at: Place) -> ExpectedOutcome:
    if (outcome.changes is None) == (outcome.actions is None):
        raise at.error(
            "an outcome needs either `changes` or `actions`. If nothing may change, write "
            "`changes: {}`."
        )
    if outcome.says:
        text.vet_phrases(outcome.says, at / "says")
    return outcome


def check_outcome(outcome: ExpectedOutcome, context: CheckContext) -> Verdict | Unsure:
    if (spec := context.environment) is None:
        return Verdict(None, "An outcome needs an environment, and this conversation had none.")

    def compare(expected: State, real: State) -> list[Change]:
        return list(_differences(expected, real, outcome.ignore))

    spec, turns = replace(spec, failures=()), context.so_far
    if outcome.actions is None:
        verdict = _grade_by_changes(spec, turns, outcome.changes or {}, compare)
    else:
        calls, goal = run_calls(spec, map(Action.call, outcome.actions))
        if broken := next((call for call in calls if call.failed), None):
            problem = f"The expected action {broken.name} fails. Correct it, and use a new --out."
            return Verdict(None, f"{problem} ({broken.result})")
        if calls and not any(call.changes for call in calls):
            return _NO_CHANGE
        verdict = grade_by_actions(spec, turns, calls, goal, compare)
        if not verdict.value and (varying := compare(goal, run_calls(spec, calls)[1])):
            return Verdict(
                None,
                f"The expected actions give another {varying[0].where} each time, so no agent can "
                "match it. Name that path under `ignore`, and use a new --out.",
            )
    return _check_says(outcome.says, context) if verdict.value and outcome.says else verdict


def grade_by_actions(
    spec: EnvironmentSpec,
    turns: Sequence[Turn],
    actions: Sequence[ToolCall],
    goal: State,
    compare: Compare,
) -> Verdict:
    """Compares the state after the turns with `goal`, which is the state after the actions.

    It blames the first write after which the actions no longer lead to the goal. They are tried
    both in full, and without those that the agent has already made.
    """
    if not (difference := compare(goal, state_after(spec, turns))):
        return PASSED
    made: list[ToolCall] = []
    for call, write in _writes(turns):
        made.append(call)
        ends = (run_calls(spec, [*made, *rest])[1] for rest in (actions, _without(actions, made)))
        if not call.failed and all(compare(goal, end) for end in ends):
            return _failure(difference, "wrong write", write)
    # In a real database, the agent may have written with no call of ours.
    wrote_itself = any(turn.engine_notes.changes for turn in turns)
    is_wrong = wrote_itself and _wrong_paths(spec, turns, difference)
    return _failure(difference, "wrong write" if is_wrong else "missing write")


def unsaid(reason: str) -> Verdict:
    """The verdict on an agent that left the right state, but did not tell the user a fact."""
    return Verdict(0.0, f"Unsaid fact. {reason}", details={"blame": "unsaid fact"})


def _grade_by_changes(
    spec: EnvironmentSpec, turns: Sequence[Turn], changes: State, compare: Compare
) -> Verdict:
    goal = _patched(state_before(spec, turns), changes)
    if not (difference := compare(goal, state_after(spec, turns))):
        return PASSED
    if not (paths := _wrong_paths(spec, turns, difference)):
        return _failure(difference, "missing write")
    blamed = (write for call, write in _writes(turns) if _spoils(call, paths, goal))
    return _failure(difference, "wrong write", next(blamed, None))


def _check_says(facts: Sequence[str], context: CheckContext) -> Verdict | Unsure:
    replies = "\n\n".join(turn.reply for turn in context.so_far if turn.kind != "filler")
    as_one = msgspec.structs.replace(context.last, reply=replies)
    found = text.contains(facts, replace(context, turns=[as_one]))
    if isinstance(found, Verdict):
        return found if found.value else unsaid(found.reason)
    brief = JudgeBrief(MEETS_EXPECTATION, {"Expected": found.expected}, replies)
    return Unsure(found.expected, unsaid(f"No rule can tell if it gives {found.expected}."), brief)


def _writes(turns: Sequence[Turn]) -> Iterator[tuple[ToolCall, Write]]:
    for turn_number, turn in enumerate(turns, 1):
        for number, call in enumerate(turn.tool_calls, 1):
            if call.changes:
                yield call, Write(turn_number, number, call.name, call.arguments)


def _without(actions: Sequence[ToolCall], made: Sequence[ToolCall]) -> list[ToolCall]:
    """The actions that are still to be made."""

    def key(call: ToolCall) -> tuple[str, bytes]:
        return call.name, msgspec.json.encode(msgspec.json.decode(call.arguments), order="sorted")

    done, rest = Counter(key(call) for call in made if call.arguments.strip()), []
    for action in actions:
        done[key(action)] -= 1
        if done[key(action)] < 0:
            rest.append(action)
    return rest


def _wrong_paths(
    spec: EnvironmentSpec, turns: Sequence[Turn], difference: Sequence[Change]
) -> list[Trail]:
    """Where the state is neither as it should be, nor as it was at the start."""
    start = state_before(spec, turns)
    return [each.path for each in difference if value_at(start, each.path) != each.after]


def _spoils(call: ToolCall, paths: Sequence[Trail], goal: State) -> bool:
    """Whether the call wrote at one of these paths, and not the value that the goal has there."""
    changes = decode_changes(call.changes)
    changed = (each.path for each in changes if not _is_same(value_at(goal, each.path), each.after))
    return any(own[: len(path)] == path[: len(own)] for own in changed for path in paths)


def _patched(value: Any, changes: Any) -> Any:
    """A group of keys is merged key by key. Any other value replaces the old one."""
    if not (isinstance(value, dict) and isinstance(changes, dict)):
        return changes
    return value | {key: _patched(value.get(key), inner) for key, inner in changes.items()}


def _differences(expected: Any, real: Any, ignore: Sequence[str]) -> Iterator[Change]:
    """The differences that count. Null is the same as absent, and rounding errors are none."""
    patterns = [pattern.replace("[", ".").replace("]", "") for pattern in ignore]
    for change in changes_between(expected, real):
        places = (".".join(map(str, change.path[:end])) for end in range(len(change.path) + 1))
        is_ignored = any(fnmatchcase(place, pattern) for place in places for pattern in patterns)
        if not (is_ignored or _is_same(change.before, change.after)):
            yield change


def _is_same(expected: Any, real: Any) -> bool:
    if isinstance(expected, str) != isinstance(real, str):  # A file may not tell 42 from "42".
        expected, real = (_number_in(value) for value in (expected, real))
    if isinstance(expected, float) or isinstance(real, float):
        are_numbers = isinstance(expected, int | float) and isinstance(real, int | float)
        return are_numbers and math.isclose(expected, real, rel_tol=1e-12, abs_tol=1e-9)
    return bool(expected == real) or (expected in (None, UNSET) and real in (None, UNSET))


def _number_in(value: Any) -> Any:
    guess = Unquoted(value).guess() if isinstance(value, str) else None
    return guess if isinstance(guess, int | float) else value


def _failure(difference: Sequence[Change], blame: Blame, write: Write | None = None) -> Verdict:
    reason = f"{blame.capitalize()}."
    if write:
        reason = f"Wrong write in turn {write.turn}: {write.name} {shorten(write.arguments, 80)}."
    for each in difference[:_SHOWN]:
        real, expected = show_value(each.after), show_value(each.before)
        reason += f" {each.where} is {real}, and should be {expected}."
    if (more := len(difference) - _SHOWN) > 0:
        reason += f" And {more:,} more."
    details = OutcomeDetails(blame, write, list(difference[:_KEPT]))
    return Verdict(0.0, reason, details=as_json(details))
