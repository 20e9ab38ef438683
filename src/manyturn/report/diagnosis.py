"""A diagnosis in a few plain sentences, with its evidence and the fix to try."""

import shlex
from collections.abc import Iterator

from manyturn.core.table import Column, Table, interval_column
from manyturn.core.text import count
from manyturn.diagnosis.blame import MemoryFinding
from manyturn.diagnosis.diagnoser import Diagnosis
from manyturn.diagnosis.experiments import (
    AGAIN,
    BASELINE,
    CONCAT,
    ONE_MESSAGE,
    REPEAT_FACTS,
    WITHOUT_FILLER,
    Cause,
)
from manyturn.diagnosis.findings import NOT_PLAYED, Effect, Finding
from manyturn.diagnosis.replays import Recurrence
from manyturn.report.blame import outline_memory_finding
from manyturn.report.blocks import Block, Command, Heading, Note, Text, cell, with_interval
from manyturn.report.outline import spending_notes
from manyturn.suites.pools import listed
from manyturn.suites.registry import is_suite

_MEANINGS: dict[Cause, str] = {
    "noise": "The setting is no worse than the baseline: these failures are chance.",
    "distraction": "Irrelevant turns throw it.",
    "own-mistakes": "It builds on its own earlier replies, and does not recover from them.",
    "forgetting": "It loses track of what was said earlier.",
    "fragmentation": "It cannot combine facts that come in separate messages.",
    "wording": "The turns are not to blame: it fails on the same words in one message too, so the "
    "split changed the task.",
    "unclear": "The evidence is too thin to name a cause.",
}
_POLICIES: dict[Cause, list[str]] = {
    "distraction": ["retrieval:2k", "recap", "consolidate:model"],
    "own-mistakes": ["drop-replies", "consolidate"],
    "forgetting": ["recap", "snowball"],
    "fragmentation": ["recap", "consolidate"],
}
_REPEATING = ("recap", "snowball")
_FEWEST_CASES = 5
_MORE_REPEATS = 50


def outline_diagnosis(diagnosis: Diagnosis, folder: str) -> Iterator[Block]:
    yield from map(Text, diagnosis.notes)
    for recurrence in diagnosis.recurrence:
        yield from outline_recurrence(recurrence)
    if not diagnosis.findings:
        if not (diagnosis.notes or diagnosis.recurrence):
            yield Text("Nothing that passes at the baseline fails over turns.")
        return
    for finding in diagnosis.findings:
        yield from outline_finding(finding, folder)
    if isinstance(diagnosis.findings[0], MemoryFinding):
        yield Command("Read each miss beside its evidence:", f"manyturn view {shlex.quote(folder)}")
    took = f"The experiments took {count(diagnosis.calls, 'call')} to the agent."
    if diagnosis.calls < diagnosis.calls_from_the_start:  # `calls` also counts other searches.
        took += f" With no recorded turn reused they would take {diagnosis.calls_from_the_start:,}."
    yield Note(took)
    yield from spending_notes(diagnosis.spending, named=len(diagnosis.spending) > 1)


def outline_recurrence(found: Recurrence) -> Iterator[Block]:
    counts = {
        "failed over turns and passed in one message": found.recurred,
        "failed in one message too, so the turns are not to blame": found.in_one_message_too,
        "passed, so the failure does not recur with this agent": found.passed,
        "could not be scored": found.unscored,
    }
    parts = "; ".join(f"{number:,} {what}" for what, number in counts.items() if number)
    yield Text(f"{found.agent} was told {count(found.replayed, 'failed chat')} again: {parts}.")
    if found.unanswered:
        yield Note(
            f"In {count(found.unanswered, 'play')} it made a tool call that the log cannot answer. "
            "Those are unscored, and count neither way.",
            alarming=True,
        )


def outline_finding(finding: Finding | MemoryFinding, folder: str) -> Iterator[Block]:
    if isinstance(finding, MemoryFinding):
        yield from outline_memory_finding(finding)
        return
    yield Heading(f"{finding.agent}, {finding.task}: {finding.cause}")
    yield Text(_MEANINGS[finding.cause])
    yield Text(" ".join(_sentences(finding)))
    if points := finding.turning_points[:3] * (finding.cause != "noise"):
        turns = [f"turn {point.turn} of {point.turns} in {point.case}" for point in points]
        yield Text(f"Nothing rescues it after {listed(turns)}.")
    if finding.diagnosed:
        yield _experiments(finding)
    yield from _advice(finding, shlex.quote(f"./{folder}" if is_suite(folder) else folder))


def _sentences(finding: Finding) -> Iterator[str]:
    effects = {effect.name: effect for effect in finding.experiments}
    yield (
        f"Of {count(finding.pairs, 'pair')}, {finding.failures:,} fell short in "
        f"{listed(finding.settings)}, and {finding.reversals:,} at the baseline instead."
    )
    if finding.overflows:
        yield f"{finding.overflows:,} outgrew the model's context, which needs no experiment."
    if not finding.diagnosed:
        yield "None of them has been played again and scored."
        return
    again, baseline = (cell(effects[name].mean, "percent") for name in (AGAIN, BASELINE))
    yield f"Played again, {count(finding.diagnosed, 'failure')} scored {again}, against {baseline}."
    cures = [effect for effect in finding.experiments if effect.cures and finding.cause != "noise"]
    cures.sort(key=lambda cure: cure.cause != finding.cause)
    if cures:
        yield _cure(cures[0])
    if others := [cure.change for cure in cures[1:]]:
        yield f"It is also cured with {listed(others)}."
    if finding.cause == "distraction" and effects[REPEAT_FACTS].cures:
        yield "So those turns may only be pushing the facts out of its reach."
    if finding.cause == "forgetting" and effects[WITHOUT_FILLER].cures:
        yield "Those turns do no harm once the facts are near: they only push them out of reach."
    if [cure.name for cure in cures] == [CONCAT]:
        yield _only_afresh(finding)
    if unplayed := [effect.name for effect in finding.experiments if effect.skipped == NOT_PLAYED]:
        yield f"There is no score for {listed(unplayed)}."
    if finding.suspect:
        yield f"So far it points to {finding.suspect}."


def _only_afresh(finding: Finding) -> str:
    if finding.stateful:
        return (
            "Only a new session cures it. Its own replies or the history as such may be to blame, "
            "and to tell which takes a bot that is handed the history."
        )
    if finding.cause == "own-mistakes":
        return f"In {finding.echoes:,} it copies an earlier reply, even one that was replaced."
    return "Nothing that keeps the history cures it, so that hinders it too."


def _cure(cure: Effect) -> str:
    share = "all" if (cure.recovered or 0) >= 1 else cell(cure.recovered, "share")
    return (
        f"With {cure.change}, they gain {cell(cure.effect, 'points')} points "
        f"({cell((cure.low, cure.high), 'points')}), which is {share} of the loss."
    )


def _experiments(finding: Finding) -> Table:
    columns = (
        Column("change", "Experiment"),
        Column("mean", "Score", "percent"),
        Column("effect", "Effect", "points"),
        interval_column("points"),
        Column("failures", "Failures", "count"),
        Column("reading", ""),
    )
    rows = [
        with_interval(effect)
        | {"reading": f"skipped: {effect.skipped}" if effect.skipped else "cures" * effect.cures}
        for effect in finding.experiments
    ]
    return Table("experiments", "", columns, rows)


def _policies(finding: Finding) -> list[str]:
    """Up to two policies to try, other than the agent's own and those the experiments rule out."""
    policies = _POLICIES.get(finding.suspect or finding.cause, [])
    curing = {effect.name for effect in finding.experiments if effect.seems_to_cure}
    if WITHOUT_FILLER in curing:
        policies = policies and _POLICIES["distraction"]  # A recap alone repeats the filler too.
    if finding.stateful:
        policies = ["recap"] * bool(policies)
    elif 2 * finding.overflows >= finding.failures:
        policies = ["window", "retrieval"]
    if REPEAT_FACTS not in curing and ONE_MESSAGE not in curing:
        policies = [policy for policy in policies if policy not in _REPEATING]
    return [policy for policy in policies if not finding.agent.endswith(f"+{policy}")][:2]


def _advice(finding: Finding, folder: str) -> Iterator[Block]:
    if finding.imported:  # Such a run cannot be played on, so a fix is tried on a scenario.
        to_shrink = f"manyturn shrink {folder} --conversation {finding.example} --out shrunk.yaml"
        yield Command("Make a test of one, naming the same --model or --agent:", to_shrink)
        if policies := _policies(finding):
            yield Text(f"Then run that with --policy {' or '.join(policies)}.")
    elif policies := _policies(finding):
        named = "".join(f" --policy {policy}" for policy in policies)
        yield Command("Try a fix:", f"manyturn run {folder}{named}")
    if finding.cause == "wording":
        yield Command("Set the turns' words beside the baseline's:", f"manyturn view {folder}")
    elif finding.cause == "unclear" and finding.diagnosed:
        yield from _more_evidence(finding, f"manyturn diagnose {folder}")


def _more_evidence(finding: Finding, command: str) -> Iterator[Block]:
    if any(effect.cures or effect.skipped == NOT_PLAYED for effect in finding.experiments):
        return  # More of the same would not help, and the sentences say what would.
    command += f" --conversation {finding.example}"
    if finding.alone:
        yield Command("More plays may settle it:", f"{command} --repeats {_MORE_REPEATS}")
    elif finding.diagnosed < _FEWEST_CASES:
        yield Command("A cause takes five or more cases that fail. Or look into one:", command)
    else:
        yield Command("More cases that fail may settle it. Or look into one:", command)
