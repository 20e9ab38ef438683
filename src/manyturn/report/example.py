"""One failed conversation beside the same case at the baseline, cut to the turns that matter."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

from msgspec import Struct

from manyturn.core.case import Score
from manyturn.core.description import Description
from manyturn.core.text import count, shorten
from manyturn.core.transcript import Turn
from manyturn.engine.suite import Suite
from manyturn.report.blocks import Block, Excerpt, Heading, Line, Text
from manyturn.report.figures import Scored
from manyturn.report.guidance import Guidance, guidance
from manyturn.report.phrases import percent
from manyturn.store.reader import Reader

_FIRST_TURNS, _LAST_TURNS = 4, 4
_MOST_CALLS, _MOST_ENTRIES = 6, 4
_LONGEST_MESSAGE, _LONGEST_ASIDE = 600, 240
_SPEAKERS = {
    "scripted": "A “scripted” reply was put in the history by the test, not written by the agent.",
    "memory": "A “memory” line is what the model was shown of the stored conversation. The report "
    "marks its own cuts with “…”, so a text that stops short otherwise reached the model that way.",
    "calls": "A “calls” line is a tool call by the agent, and its result.",
}


class Side(Struct, frozen=True, kw_only=True):
    conversation: str
    place: int
    """The score's index among its conversation's scores."""
    setting: str
    score: float
    excerpt: Excerpt


class Example(Struct, frozen=True, kw_only=True):
    title: str
    introduction: str
    baseline: Side | None
    failed: Side

    @property
    def sides(self) -> list[Side]:
        return [self.baseline, self.failed] if self.baseline else [self.failed]


def example_of(
    store: Reader,
    suite: type[Suite[Any]],
    description: Description,
    failure: Scored,
    twin: Scored | None,
) -> Example:
    failed = _side(store, suite, description, failure)
    baseline = _side(store, suite, description, twin) if twin else None
    asked = description.task(failure.task)
    whose = f", with {failure.agent} as the agent" * (len(store.agents()) > 1)
    sentences = [f"This is the {description.case} {failure.unit.case}{whose}."]
    sentences += [f"It must {asked}."] * bool(asked)
    speakers = {line.speaker for side in (baseline, failed) if side for line in side.excerpt.lines}
    sentences += (meaning for speaker, meaning in _SPEAKERS.items() if speaker in speakers)
    title = "One failure"
    if baseline and baseline.score > failed.score:
        title += f", beside the same {description.case} going well"
    elif baseline:
        title += f", of a {description.case} that goes wrong both ways"
    return Example(title=title, introduction=" ".join(sentences), baseline=baseline, failed=failed)


def outline_example(example: Example) -> Iterator[Block]:
    yield Heading(example.title)
    yield Text(example.introduction)
    yield from (side.excerpt for side in example.sides)


def _side(store: Reader, suite: type[Suite[Any]], description: Description, scored: Scored) -> Side:
    scores, transcript = store.scores(scored.job), store.transcript(scored.job)
    place = [(score.task, score.unit) for score in scores].index((scored.task, scored.unit))
    score = scores[place]
    advice = guidance(store, suite, scored.job, transcript, score)
    outcome = {1.0: "Passes", 0.0: "Fails"}.get(scored.value, f"Scores {percent(scored.value)}")
    lines = [Line("system", _cut(transcript.system, _LONGEST_ASIDE))] if transcript.system else []
    lines += _lines(transcript.turns, advice)
    if advice.guide.expected:
        lines.append(Line("expected", _cut(advice.guide.expected, _LONGEST_MESSAGE)))
    excerpt = Excerpt(
        title=f"{outcome} {description.setting(transcript.setting)}",
        lines=lines,
        verdict=_verdict(score),
        passed=scored.value == 1,
    )
    return Side(
        conversation=scored.job,
        place=place,
        setting=transcript.setting,
        score=scored.value,
        excerpt=excerpt,
    )


def _verdict(score: Score) -> str:
    reason = shorten(score.reason, _LONGEST_MESSAGE)
    return reason or ("It passed." if score.value == 1 else "No reason was recorded.")


def _lines(turns: Sequence[Turn], advice: Guidance) -> Iterator[Line]:
    if not advice.focus:
        return
    last = max(advice.focus.judged)
    needed = sorted(at for at in {*advice.focus.told, *advice.focus.judged} if at <= last)
    shown = {*needed[:_FIRST_TURNS], *needed[-_LAST_TURNS:]}
    for is_shown, run in itertools.groupby(range(needed[0], last + 1), shown.__contains__):
        indices = list(run)
        if is_shown or len(indices) == 1:
            yield from (line for at in indices for line in _of_turn(turns[at], advice))
        else:
            about = "" if {*indices}.intersection(needed) else " about other things"
            yield Line("", f"({count(len(indices), 'turn')}{about}, not shown here)")


def _of_turn(turn: Turn, advice: Guidance) -> Iterator[Line]:
    yield from _remembered(turn, advice)
    yield Line("user", _cut(turn.user, _LONGEST_MESSAGE))
    calls, hidden = 0, len(turn.tool_calls) - _MOST_CALLS
    if hidden > 0:
        yield Line("", f"({count(hidden, 'earlier tool call')}, not shown here)")
    for response in turn.all_rounds():
        if response.text.strip():
            speaker = "scripted" if turn.inserted else "agent"
            yield Line(speaker, _cut(response.text, _LONGEST_MESSAGE))
        for call in response.tool_calls:
            if (calls := calls + 1) > hidden:
                result = f" → {shorten(call.result, _LONGEST_ASIDE // 3)}" if call.result else ""
                yield Line(
                    "calls", f"{call.name} {shorten(call.arguments, _LONGEST_ASIDE)}{result}"
                )
    if not (turn.reply.strip() or turn.tool_calls):
        yield Line("agent", "(no reply)")


def _remembered(turn: Turn, advice: Guidance) -> Iterator[Line]:
    """For a question about a stored history: what the model was shown of that history."""
    if advice.stored is None or not (recalled := turn.engine_notes.recalled):
        return
    if held := sum(stop - start for start, stop in recalled.spans):
        history = advice.stored.history
        ids = {entry.id for start, stop in recalled.spans for entry in history[start:stop]}
        found = sum(entry.id in ids for entry in advice.stored.evidence)
        needed = f"{found:,} of the {len(advice.stored.evidence):,} that hold the answer"
        among = f", with {needed}" * bool(advice.stored.evidence)
        yield Line("memory", f"({held:,} of the {count(len(history), 'stored turn')}{among})")
    for text in recalled.texts[:_MOST_ENTRIES]:
        yield Line("memory", shorten(text, _LONGEST_ASIDE))
    if more := recalled.texts[_MOST_ENTRIES:]:
        yield Line("memory", f"(and {len(more):,} more)")
    if not (held or recalled.texts):
        yield Line("memory", "(nothing)")


def _cut(text: str, limit: int) -> str:
    """The text without blank lines or its middle, since a question or an answer is often last."""
    text = "\n".join(line.rstrip() for line in text.strip().splitlines() if line.strip())
    if len(text) <= limit:
        return text
    start, end = text[: limit // 2], text[-limit // 2 :]
    return f"{start.rpartition(' ')[0] or start} […] {end.partition(' ')[2] or end}"
