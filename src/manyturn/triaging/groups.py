"""Decides which conversations failed, and counts them in groups and slices."""

import contextlib
import json
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from manyturn.core.case import Score
from manyturn.core.errors import unknown
from manyturn.core.job import Job, Purpose, Status
from manyturn.core.messages import Flag
from manyturn.core.table import collect
from manyturn.core.text import shorten
from manyturn.core.transcript import Transcript
from manyturn.engine.imports import is_imported
from manyturn.engine.suite import Suite
from manyturn.stats.intervals import clustered, mean_interval
from manyturn.store.ledger import Spending
from manyturn.store.reader import Reader
from manyturn.suites.registry import suite_of
from manyturn.triaging.helper import KINDS, Reading
from manyturn.triaging.signs import RULES, Conversation, Sign, signs_in

FAILED_CHECK = "failed-check"
MEANINGS = {
    FAILED_CHECK: "A check or a judge gave a score below full marks",
    **{name: rule.meaning for name, rule in RULES.items()},
    **KINDS,
}

_FAULTS = {Flag.HARNESS_FAULT, Flag.USER_FAULT, Flag.TASK_FAULT}
_LONGEST_TEXT = 200


class Finding(Struct, frozen=True):
    conversation: str
    """The `id` in `manyturn export`."""
    name: str
    """The chat's id in its log, or else the conversation's case."""
    turn: int | None
    quote: str
    reason: str


class Group(Struct, frozen=True):
    name: str
    meaning: str
    count: int
    conversations: list[str]
    findings: list[Finding]
    """One for each of `conversations`."""
    passed: list[str]
    """Conversations that show this sign too, and are not counted since their suite passed them."""


class Slice(Struct, frozen=True, kw_only=True):
    key: str
    value: str | None
    """None for the conversations that lack the key."""
    conversations: int
    failed: int
    share: float | None
    low: float | None
    high: float | None
    groups: dict[str, int]
    """The count of each group within the slice, largest first."""


class Triage(Struct, frozen=True, kw_only=True):
    """The conversations that failed, in named groups. One may be in several."""

    conversations: int
    failed: int
    share: float | None
    low: float | None
    high: float | None
    groups: list[Group]
    slices: list[Slice]
    ungraded: int
    """Conversations that no check has decided, so that only signs can fail them."""
    left_out: int
    """Conversations that are unfinished or had a fault that is not the agent's."""
    helpers: list[str]
    read: int
    """Conversations that a helper has read."""
    dropped: int
    """A helper's findings that were dropped, since their quote or their kind does not exist."""
    unread: dict[str, int] = {}
    """The conversations that the helper is still to read, counted by cause."""
    spending: list[Spending] = []
    complete: bool = True


class Examined(NamedTuple):
    """One conversation without its text, so that any number of them fit in memory."""

    id: str
    name: str
    cluster: str
    values: tuple[tuple[str | None, ...], ...]
    """For each key that the run is sliced by, the slices that it is in."""
    signs: dict[str, Sign]
    graded: bool
    cleared: bool
    """Its suite passed it. A suite knows what a right outcome is, so no sign overrules that."""
    has_turns: bool

    @property
    def failed(self) -> bool:
        return bool(self.signs) and not self.cleared


class Examination:
    """A run's conversations, each with its failed check and the signs that the rules find."""

    def __init__(self, store: Reader, by: Sequence[str] = ()) -> None:
        """With no keys to slice `by`, it slices by agent and by setting, if there are several."""
        self._store, self._scripted = store, not is_imported(store)
        self._named, self._by = bool(by), list(dict.fromkeys(by)) or ["agent", "setting"]
        self.keys: dict[str, None] = {}
        """All that the run can be sliced by."""
        self.left_out = 0
        self.conversations = list(self._examine_all())
        for key in by if self.conversations else ():
            if key not in self.keys:
                raise unknown("--by key", key, self.keys)

    def to_read(self) -> list[str]:
        """The conversations in which a helper's finding would count."""
        return [one.id for one in self.conversations if one.has_turns and not one.cleared]

    def triage(self, readings: Mapping[str, Reading]) -> Triage:
        conversations = [
            one._replace(signs=one.signs | _shortened(readings[one.id].signs))
            if one.id in readings
            else one
            for one in self.conversations
        ]
        return Triage(
            **_rate(conversations),
            groups=_groups(conversations),
            slices=list(self._slices(conversations)),
            ungraded=sum(not one.graded for one in conversations),
            left_out=self.left_out,
            helpers=sorted({reading.helper for reading in readings.values()}),
            read=len(readings),
            dropped=sum(reading.dropped for reading in readings.values()),
        )

    def _examine_all(self) -> Iterator[Examined]:
        for state in self._store.jobs():
            if state.job.purpose is not Purpose.RUN:
                continue
            scores = self._store.scores(state.job.id)
            has_failed = any(score.failed for score in scores)
            is_faulty = any(s.value is None and _FAULTS.intersection(s.flags) for s in scores)
            is_played = state.status not in (Status.PENDING, Status.FAULTED)
            if not has_failed and (is_faulty or not is_played):
                self.left_out += 1
            elif scores or self._store.logged(state.job.case):
                yield self._examine(state.job, scores)

    def _examine(self, job: Job, scores: Sequence[Score]) -> Examined:
        transcript, logged = self._store.transcript(job.id), self._store.logged(job.case)
        failure = next((score for score in scores if score.failed), None)
        passed = bool(scores) and all(score.value == 1 for score in scores)
        signs = {FAILED_CHECK: self._failed_check(job, transcript, failure)} if failure else {}
        signs |= signs_in(Conversation(transcript.turns, logged, self._scripted))
        tasks = ", ".join(dict.fromkeys(score.task for score in scores))
        about = {"agent": job.agent, "setting": job.setting, "task": tasks}
        about |= self._store.metadata(job.case)
        self.keys |= dict.fromkeys(about)
        clusters = {score.unit.cluster for score in scores}
        return Examined(
            id=job.id,
            name=logged.id if logged else job.case,
            cluster=clusters.pop() if len(clusters) == 1 else job.case,
            values=tuple(_slice_names(about.get(key)) for key in self._by),
            signs=_shortened(signs),
            graded=passed or bool(failure),
            # Checks on a log, such as a banned phrase, do not say that the chat went well.
            cleared=passed and not logged,
            has_turns=bool(transcript.turns),
        )

    def _failed_check(self, job: Job, transcript: Transcript, score: Score) -> Sign:
        """Quotes the reply that the score grades, or else the last reply of the score's case."""
        turns = transcript.turns
        if score.turn:
            index = self._graded_turn(job, transcript, score, score.turn)
            if index < len(turns) and turns[index].case in (score.case, job.case):
                return Sign(score.turn, turns[index].reply, score.reason)
        own = [turn for turn in turns if turn.case == score.case] or turns
        return Sign(None, own[-1].reply if own else "", score.reason)

    def _graded_turn(self, job: Job, transcript: Transcript, score: Score, number: int) -> int:
        """The index of a score's turn. A suite's numbers may skip turns, such as added filler."""
        if self._store.logged(job.case):
            return number - 1
        with contextlib.suppress(Exception):  # The suite may be absent, or a log may lack the case.
            if type(suite := self._suite).focus is not Suite.focus:
                case = suite.restore(self._store.case(job.case))
                if focus := suite.focus(case, transcript, score):
                    return max(focus.judged)
        return number - 1

    @cached_property
    def _suite(self) -> Suite[Any]:
        return suite_of(self._store)(replace(self._store.config(), plugins=[], data=[]))

    def _slices(self, conversations: Sequence[Examined]) -> Iterator[Slice]:
        for place, key in enumerate(self._by):
            parts = collect((value, one) for one in conversations for value in one.values[place])
            if len(parts) == 1 and not self._named:
                continue
            for value, part in sorted(parts.items(), key=lambda pair: -len(pair[1])):
                counts = Counter(name for one in part if one.failed for name in one.signs)
                yield Slice(key=key, value=value, **_rate(part), groups=dict(counts.most_common()))


def _shortened(signs: Mapping[str, Sign]) -> dict[str, Sign]:
    return {
        name: Sign(turn, shorten(quote, _LONGEST_TEXT), shorten(reason, _LONGEST_TEXT))
        for name, (turn, quote, reason) in signs.items()
    }


def _slice_names(value: object) -> tuple[str | None, ...]:
    """The value as text, or each distinct item of a list, such as tags. With none, it is None."""
    names = (
        sys.intern(item if isinstance(item, str) else json.dumps(item, ensure_ascii=False))
        for item in (value if isinstance(value, list) else [value])
        if item not in (None, "")
    )
    return tuple(dict.fromkeys(names)) or (None,)


def _rate(conversations: Sequence[Examined]) -> dict[str, Any]:
    """The share that failed. Conversations about one case count as one cluster."""
    clusters = clustered((one.cluster, float(one.failed)) for one in conversations)
    share, low, high = mean_interval(clusters) if clusters else (None, None, None)
    counts = {"conversations": len(conversations), "failed": sum(o.failed for o in conversations)}
    return counts | {"share": share, "low": low, "high": high}


def _groups(conversations: Iterable[Examined]) -> list[Group]:
    groups = []
    by_sign = collect((name, one) for one in conversations for name in one.signs)
    for name, showing in by_sign.items():
        findings = [Finding(one.id, one.name, *one.signs[name]) for one in showing if one.failed]
        failed = [finding.conversation for finding in findings]
        passed = [one.id for one in showing if not one.failed]
        groups.append(Group(name, MEANINGS[name], len(failed), failed, findings, passed))
    return sorted(groups, key=lambda group: (-group.count, group.name))
