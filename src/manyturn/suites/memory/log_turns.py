"""The authors' two kinds of log, as annotated turns."""

import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from msgspec import Struct
from msgspec.structs import asdict, replace

from manyturn.core.transcript import Kind, Turn
from manyturn.files.origin import Origin
from manyturn.files.records import read_records
from manyturn.files.shapes import convert
from manyturn.suites.memory.scheduler import EndNotes

_LINE = re.compile(
    r"(Test|Agent|System|SYSTEM) \((\d{4}-\d\d-\d\d [\d:.]{8,15})\): ?(.*)", re.DOTALL
)
_RESET = re.compile(r"Forget\b|Let's not pretend\b|I have bought all\b|Cancel any\b")
_PROSPECTIVE = re.compile(r"\bappend the quote\b")
_SENDS, _REPLIES = (0, 3), (4, 5)


class _Exchange(NamedTuple):
    filler: bool
    time: datetime
    user: str
    reply: str


def from_result(
    task_log: Sequence[str], full_log: Sequence[str], answers: Sequence[str], origin: Origin
) -> tuple[list[int], list[Turn]]:
    """The positions of the test's own turns, and all turns since its first line."""
    listed = list(_exchanges(task_log, origin))
    if not listed:
        raise origin.error("its `task_log` holds no turn. Remove the file.")
    own = _kinds(listed, answers)
    whole = list(_exchanges(full_log, origin))
    whole = whole if own.keys() <= set(whole) else listed
    turns = [
        Turn(
            user=it.user,
            reply=it.reply,
            kind=own.get(it, "filler" if it.filler else "fact"),
            time=(it.time - whole[0].time).total_seconds(),
        )
        for it in whole
    ]
    return [at for at, exchange in enumerate(whole) if exchange in own], turns


class _Event(Struct):
    type: int
    timestamp: float
    test_id: str = ""
    data: dict[str, Any] = {}


def from_master_log(path: Path, own: Mapping[str, Sequence[Turn]]) -> list[Turn] | None:
    """The whole conversation, or None if it does not hold each test's turns just once."""
    events = [convert(record, _Event, origin) for record, origin in read_records(path)]
    messages = [event for event in events if event.type in (*_SENDS, *_REPLIES)]
    pending = {name: list(turns) for name, turns in own.items()}
    turns = []
    for sent, answered in itertools.pairwise(messages):
        if sent.type in _SENDS and answered.type in _REPLIES:
            user, reply = (str(it.data.get("message", "")) for it in (sent, answered))
            turn = Turn(user=user, reply=reply, kind="instruction" if sent.test_id else "filler")
            if pending.get(sent.test_id):
                turn = pending[sent.test_id].pop(0)
                if (turn.user, turn.reply) != (user, reply):
                    return None
            time = sent.timestamp - events[0].timestamp
            turns.append(replace(turn, case=sent.test_id or None, time=time, notes={}))
    return None if any(pending.values()) else with_ends(turns)


def with_ends(turns: list[Turn]) -> list[Turn]:
    """A test is over when its reset message is sent."""
    return [
        replace(it, notes=asdict(EndNotes([it.case])))
        if it.case and it.kind == "instruction"
        else it
        for it in turns
    ]


def is_interleaved(turns: Sequence[Turn]) -> bool:
    """Whether anything else came between a test's first line and its first question."""
    return not all(it.case for it in itertools.takewhile(lambda it: it.kind != "question", turns))


def _exchanges(lines: Sequence[str], origin: Origin) -> Iterator[_Exchange]:
    said = []
    for line in lines:
        found = _LINE.fullmatch(line)
        try:
            time = datetime.fromisoformat(found[2] if found else "")
        except ValueError:
            raise origin.error(
                f"a line of its log is not '<speaker> (<time>): <text>': {line[:60]!r}. Mend it."
            ) from None
        if found and found[1] != "SYSTEM":
            said.append((found[1], time, found[3]))
    for (speaker, time, user), (other, _, reply) in itertools.pairwise(said):
        if speaker != "Agent" and other == "Agent":
            yield _Exchange(speaker == "System", time, user, reply)


def _kinds(listed: list[_Exchange], answers: Sequence[str]) -> dict[_Exchange, Kind]:
    """A result does not mark its questions, so they are found from the replies to them."""
    # After a callback's instruction, the task's log holds other tests' turns too.
    cut = next((at + 1 for at, it in enumerate(listed) if _PROSPECTIVE.search(it.user)), None)
    own, last = listed[:cut], listed[-1]
    resets = len(listed) > 1 and bool(_RESET.match(last.user))
    kinds: dict[_Exchange, Kind] = dict.fromkeys(own, "fact")
    unmatched = list(answers)
    for exchange in reversed(own):
        if unmatched and exchange.reply == unmatched[-1] and not (resets and exchange is last):
            kinds[exchange] = "question"
            unmatched.pop()
    return kinds | ({last: "instruction"} if resets else {})
