"""What `triage` found: the share that failed, the groups with examples, and the slices."""

import shlex
from collections.abc import Iterator

from manyturn.core.config import EXAMPLE_HELPER
from manyturn.core.table import Column, Table, group_by, interval_column
from manyturn.core.text import count, shorten
from manyturn.report.blocks import Block, Command, Heading, Note, Text, with_interval
from manyturn.report.costs import spending_notes
from manyturn.report.phrases import at_turn
from manyturn.triaging.groups import FAILED_CHECK, Finding, Group, Triage

EXAMPLES = 3
_SLICES_SHOWN = 20


def outline_triage(triage: Triage, folder: str) -> Iterator[Block]:
    yield Heading(headline(triage))
    if triage.conversations:
        yield Text(explanation(triage))
    if triage.failed:
        yield _groups(triage)
    yield from slice_tables(triage)
    yield from (_examples(group) for group in triage.groups if group.count)
    yield from _next_steps(triage, shlex.quote(folder))
    yield from notes(triage)


def headline(triage: Triage) -> str:
    if not triage.conversations:
        return "The run has no finished conversation to triage."
    return f"{triage.failed:,} of {count(triage.conversations, 'conversation')} failed."


def explanation(triage: Triage) -> str:
    parts = [f"That is {triage.share:.1%} (95% interval {triage.low:.1%} to {triage.high:.1%})."]
    checked = sum(group.count for group in triage.groups if group.name == FAILED_CHECK)
    if others := triage.failed - checked:
        which = f"{checked:,} failed a check, and {others:,} more" if checked else "They"
        verb = "is" if checked and others == 1 else "are"
        parts.append(f"{which} {verb} counted for a sign of trouble, which can be a false alarm.")
    if triage.ungraded:
        parts.append(
            f"{count(triage.ungraded, 'conversation')} had no check to pass or fail. In those, "
            "a wrong answer that leaves no sign is missed."
        )
    return " ".join(parts)


def slice_tables(triage: Triage) -> Iterator[Table]:
    for key, slices in group_by(triage.slices, lambda one: one.key).items():
        columns = (
            Column("value", key),
            Column("conversations", "Conversations", "count"),
            Column("failed", "Failed", "count"),
            Column("share", "Share", "percent"),
            interval_column("percent"),
            Column("largest", "Largest group"),
        )
        rows = [
            with_interval(one)
            | {"value": shorten(one.value or "(none)", 40), "largest": next(iter(one.groups), None)}
            for one in slices[:_SLICES_SHOWN]
        ]
        rest = len(slices) - len(rows)
        note = f"--json lists {count(rest, 'smaller slice')} too." * bool(rest)
        yield Table("slices", f"By {key}", columns, rows, note)


def notes(triage: Triage) -> Iterator[Note]:
    if triage.left_out:
        which = count(triage.left_out, "conversation")
        yield Note(f"Left out {which}: unfinished, or with a fault that is not the agent's.", True)
    if passed := [
        f"{group.name} in {len(group.passed):,}" for group in triage.groups if group.passed
    ]:
        yield Note(f"Signs in conversations that passed are not counted: {', '.join(passed)}.")
    if triage.read:
        yield Note(f"{', '.join(triage.helpers)} has read {count(triage.read, 'conversation')}.")
    if triage.dropped:
        which = count(triage.dropped, "finding")
        yield Note(
            f"Dropped {which} of the helper, with an unknown kind or a quote not in the chat."
        )
    for cause, number in triage.unread.items():
        which = count(number, "conversation")
        yield Note(
            f"The helper has not read {which}, so only the rules have. {shorten(cause, 300)}", True
        )
    yield from spending_notes(triage.spending)


def _groups(triage: Triage) -> Table:
    columns = (
        Column("name", "Group"),
        Column("count", "Conversations", "count"),
        Column("meaning", "Meaning"),
    )
    rows = [
        {"name": group.name, "count": group.count, "meaning": group.meaning}
        for group in triage.groups
        if group.count
    ]
    overlaps = sum(group.count for group in triage.groups) > triage.failed
    return Table("groups", "", columns, rows, "A conversation can be in several groups." * overlaps)


def _examples(group: Group) -> Text:
    lines = (line for finding in group.findings[:EXAMPLES] for line in _example(finding))
    return Text("\n".join([f"{group.name}:", *lines]))


def _example(finding: Finding) -> Iterator[str]:
    yield f"  {at_turn(shorten(finding.name, 40), finding.turn)}: {finding.reason}"
    if finding.quote:
        yield f'    "{shorten(finding.quote, 72)}"'


def _next_steps(triage: Triage, folder: str) -> Iterator[Command]:
    if triage.failed:
        yield Command("To read them, open the Triage page of:", f"manyturn view {folder}")
    if triage.ungraded and not (triage.read or triage.unread):
        line = f"manyturn triage {folder} --helper {EXAMPLE_HELPER} --estimate"
        yield Command("A model can look for more kinds of failure. For its cost:", line)
