"""A diagnosis in plain sentences: the cause, its evidence, and the fix to try."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, Self

from msgspec.structs import replace

from manyturn.core.description import Description
from manyturn.core.table import Column, Table, collect, interval_column
from manyturn.core.text import count, listed
from manyturn.diagnosis.blame import MemoryFinding
from manyturn.diagnosis.diagnoser import Diagnosis
from manyturn.diagnosis.edits import NEUTRAL_REPLY
from manyturn.diagnosis.experiments import (
    AGAIN,
    BASELINE,
    CONCAT,
    NEUTRAL_REPLIES,
    ONE_MESSAGE,
    REPEAT_FACTS,
    WITHOUT_FILLER,
    Cause,
)
from manyturn.diagnosis.findings import NOT_PLAYED, Effect, Finding
from manyturn.diagnosis.fix.results import Fix
from manyturn.diagnosis.replays import Recurrence
from manyturn.report import blame
from manyturn.report.blocks import Block, Command, Heading, Note, Text, cell, with_interval
from manyturn.report.costs import spending_notes
from manyturn.report.opening import Opening, Step
from manyturn.report.phrases import (
    CONFIDENCE,
    as_argument,
    percent,
    points,
    range_in_words,
    some_of,
    what_policies_do,
)
from manyturn.store.reader import Reader
from manyturn.suites.registry import suite_of

_MEANINGS: dict[Cause, str] = {
    "noise": "These failures are chance: it does no worse over turns than at the baseline. "
    "If the agent has been changed since the run, that may be why they do not recur.",
    "distraction": "Irrelevant turns in the conversation distract it.",
    "own-mistakes": "It builds on its own earlier replies, and does not recover when they are "
    "wrong.",
    "forgetting": "It loses track of what the user said earlier.",
    "fragmentation": "It cannot combine facts that come in separate messages.",
    "wording": "The number of turns is not the cause. It also fails when the same words come in "
    "one message, so splitting the task into turns changed what it asks.",
    "unclear": "There is too little evidence to name a cause.",
}
_POLICIES: dict[Cause, list[str]] = {
    "distraction": ["retrieval:2k", "recap", "consolidate:model"],
    "own-mistakes": ["drop-replies", "consolidate"],
    "forgetting": ["recap", "snowball"],
    "fragmentation": ["recap", "consolidate"],
}
_IN_FULL = {
    NEUTRAL_REPLIES: f" by “{NEUTRAL_REPLY}” (or by the right reply, where the case gives one)",
    CONCAT: " that starts a new conversation",
}
"""What a sentence adds to an experiment's short label."""
_REPEATING = ("recap", "snowball")
_FEWEST_CASES = 5
_MORE_REPEATS = 50


class Wording(NamedTuple):
    """The words for a run's settings."""

    description: Description = Description()
    baseline: str = ""

    @classmethod
    def of(cls, store: Reader) -> Self:
        return cls(Description.of(suite_of(store).description), store.definition()["baseline"])

    def both_sides(self, settings: Sequence[str]) -> tuple[str, str]:
        """The words for the baseline, and for these settings."""
        if not self.description.settings:
            return "at the baseline", f"in {listed(list(settings))}"
        failing = listed(list(map(self.description.setting, settings)), "or")
        return self.description.setting(self.baseline), failing


_NO_WORDING = Wording()


def with_findings(
    opening: Opening, diagnosis: Diagnosis | None, fixes: Sequence[Fix], folder: Path
) -> Opening:
    """A run's opening with what `diagnose` and `fix` found, and the step that follows those."""
    findings = diagnosis.findings if diagnosis else ()
    best = [fix.best for fix in fixes if fix.best]
    sentences = list(_causes(findings))
    for found in best:
        change = f"the policy {found.policy}" if found.system is None else "a new system prompt"
        sentences.append(
            f"A search for a fix found that {change} raises the score from "
            f"{percent(found.before)} to {percent(found.after)}."
        )
    if not sentences:
        return opening
    steps = [step for step in opening.next_steps if " diagnose " not in step.command]
    advice = (_advice(each, as_argument(folder)) for each in findings if isinstance(each, Finding))
    first = next(
        (block for blocks in advice for block in blocks if isinstance(block, Command)), None
    )
    if first and not best and " view " not in first.line:
        steps.insert(-1, Step(first.lead.removesuffix(":"), first.line))
    return replace(opening, cause=" ".join(sentences), next_steps=steps)


def typical_failures(diagnosis: Diagnosis | None) -> set[tuple[str, str]]:
    """The conversation and case of each missed question that shows its finding's cause."""
    findings = diagnosis.findings if diagnosis else ()
    return {
        (miss.conversation, miss.case)
        for finding in findings
        if isinstance(finding, MemoryFinding)
        for miss in blame.typical_misses(finding)
    }


def _causes(findings: Sequence[Finding | MemoryFinding]) -> Iterator[str]:
    several_agents = len({finding.agent for finding in findings}) > 1
    by_cause = collect(((each.agent, each.cause), each) for each in findings)
    if findings:
        yield "The failures were played again, with one thing changed at a time."
    for (agent, cause), own in sorted(by_cause.items(), key=lambda pair: pair[0][1] == "unclear"):
        where = f"For {agent}" if several_agents else ""
        if isinstance(first := own[0], Finding) and len({each.task for each in findings}) > 1:
            where += f"{' in' if where else 'In'} {some_of([each.task for each in own])}"
        yield f"{where + ', the' if where else 'The'} finding is “{cause}”."
        if isinstance(first, MemoryFinding):
            yield blame.meaning(first)
            continue
        yield _MEANINGS[first.cause]
        if len(own) == 1 and (cures := _cures(first)):
            yield _cure(cures[0])


def outline_diagnosis(
    diagnosis: Diagnosis, folder: str, wording: Wording = _NO_WORDING
) -> Iterator[Block]:
    if not diagnosis.complete:
        unfinished = "Some experiments have no score yet. Run the same command again to go on."
        yield Text(unfinished, "Not finished", alarming=True)
    yield from map(Text, diagnosis.notes)
    for recurrence in diagnosis.recurrence:
        yield from outline_recurrence(recurrence)
    if not diagnosis.findings:
        if not (diagnosis.notes or diagnosis.recurrence):
            yield Text(
                "Nothing that passes at the baseline fails over turns, so there is no loss to "
                "explain. A case that fails both ways is not diagnosed, since the turns are not "
                "its cause."
            )
        return
    for finding in diagnosis.findings:
        yield from outline_finding(finding, folder, wording)
    if isinstance(diagnosis.findings[0], MemoryFinding):
        yield Command("Read each miss beside its evidence:", f"manyturn view {as_argument(folder)}")
    took = f"The experiments took {count(diagnosis.calls, 'call')} to the agent."
    if diagnosis.calls < diagnosis.calls_from_the_start:  # `calls` also counts other searches.
        took += (
            f" Without reusing recorded turns, they would take {diagnosis.calls_from_the_start:,}."
        )
    yield Note(took)
    yield from spending_notes(diagnosis.spending)


def outline_recurrence(found: Recurrence) -> Iterator[Block]:
    counts = {
        "failed over turns and passed in one message": found.recurred,
        "failed in one message too, so the turns are not the cause": found.in_one_message_too,
        "passed, so the failure does not recur with this agent": found.passed,
        "could not be scored": found.unscored,
    }
    parts = "; ".join(f"{number:,} {what}" for what, number in counts.items() if number)
    chats = count(found.replayed, "failed chat")
    yield Text(f"The user's messages from {chats} were sent again, to {found.agent}: {parts}.")
    if found.unanswered:
        yield Note(
            f"In {count(found.unanswered, 'play')} it made a tool call that the log cannot answer. "
            "Those are unscored, and count neither way.",
            alarming=True,
        )


def outline_finding(
    finding: Finding | MemoryFinding, folder: str, wording: Wording = _NO_WORDING
) -> Iterator[Block]:
    if isinstance(finding, MemoryFinding):
        yield from blame.outline_memory_finding(finding)
        return
    yield Heading(f"Why {finding.agent} fails in {finding.task}: {finding.cause}")
    yield Text(_MEANINGS[finding.cause], "Cause")
    yield Text(" ".join(_tested(finding, wording)), "What was tested")
    if finding.diagnosed:
        yield Text(" ".join(_result(finding)), "Result")
        yield Text(_certainty(finding), "How sure")
        yield _experiments(finding)
    yield from _advice(finding, as_argument(folder))


def _tested(finding: Finding, wording: Wording) -> Iterator[str]:
    passing, failing = wording.both_sides(finding.settings)
    yield (
        f"In {finding.failures:,} of {count(finding.pairs, 'try', 'tries')}, it passed {passing}, "
        f"and failed {failing}."
    )
    reversals = finding.reversals
    yield f"It did the opposite in {reversals:,}." if reversals else "It never did the opposite."
    if finding.overflows:
        yield f"In {finding.overflows:,}, the conversation was too long for the model's context."
    if not finding.diagnosed:
        yield "No failure has been played again and scored."
        return
    were = "was" if finding.diagnosed == 1 else "were"
    yield (
        f"{count(finding.diagnosed, 'failure')} {were} played again: first unchanged, and then "
        "with one thing changed at a time."
    )


def _result(finding: Finding) -> Iterator[str]:
    effects = {effect.name: effect for effect in finding.experiments}
    again, baseline = (percent(effects[name].mean or 0) for name in (AGAIN, BASELINE))
    yield f"Unchanged, the failures score {again}, where the baseline scores {baseline}."
    if cures := _cures(finding):
        yield _cure(cures[0])
    if others := list(map(_change, cures[1:])):
        yield f"They are also cured with {listed(others, 'or')}."
    if finding.cause == "distraction" and effects[REPEAT_FACTS].cures:
        yield "So the irrelevant turns may do harm only by putting the facts further back."
    if finding.cause == "forgetting" and effects[WITHOUT_FILLER].cures:
        yield "The irrelevant turns do harm only by putting the facts further back."
    if [cure.name for cure in cures] == [CONCAT]:
        yield _only_afresh(finding)
    if turning := finding.turning_points[:3] * (finding.cause != "noise"):
        turns = [f"turn {point.turn} of {point.turns} in {point.case}" for point in turning]
        yield (
            "For a few failures, a search found the turn at which things went wrong for good, so "
            f"that repeating all the facts after it no longer helps: {listed(turns)}."
        )
    if unplayed := [effect.name for effect in finding.experiments if effect.skipped == NOT_PLAYED]:
        yield f"There is no score for {listed(unplayed)}."
    if finding.suspect:
        yield f"So far it points to {finding.suspect}."


def _certainty(finding: Finding) -> str:
    failures = count(finding.diagnosed, "failure")
    cure = next(iter(_cures(finding)), None)
    if cure and cure.low is not None and cure.high is not None:
        return (
            f"That is unlikely to be chance. Judging by {count(cure.failures, 'failure')}, the "
            f"true effect is {range_in_words(cure.low, cure.high)} {CONFIDENCE}."
        )
    if finding.cause == "unclear":
        return f"On {failures}, no change helped by enough to rule out chance."
    return f"This rests on {failures}. The table gives the range of each effect."


def _cures(finding: Finding) -> list[Effect]:
    """The experiments that cure, with those that name the finding's cause first."""
    cures = (effect for effect in finding.experiments if effect.cures and finding.cause != "noise")
    return sorted(cures, key=lambda cure: cure.cause != finding.cause)


def _only_afresh(finding: Finding) -> str:
    if finding.stateful:
        return (
            "Only a new session cures it. The cause is either its own earlier replies or the "
            "length of the history. To find out which, connect the bot so that it receives the "
            "whole history with each request."
        )
    if finding.cause == "own-mistakes":
        return f"In {finding.echoes:,} it copies an earlier reply, even one that was replaced."
    return "No change that keeps the earlier turns cures it, so having a history hinders it too."


def _change(effect: Effect) -> str:
    return effect.change + _IN_FULL.get(effect.name, "")


def _cure(cure: Effect) -> str:
    share = "all" if (cure.recovered or 0) >= 1 else cell(cure.recovered, "share")
    return (
        f"With {_change(cure)}, the failures gain {points(cure.effect or 0)}, which wins back "
        f"{share} of the loss."
    )


def _experiments(finding: Finding) -> Table:
    columns = (
        Column("change", "Played again with"),
        Column("mean", "Score", "percent"),
        Column("effect", "Gain", "points"),
        interval_column("points"),
        Column("failures", "Failures", "count"),
        Column("reading", "Verdict"),
    )
    rows = [
        with_interval(effect)
        | {"reading": f"skipped: {effect.skipped}" if effect.skipped else "cures" * effect.cures}
        for effect in finding.experiments
    ]
    note = (
        "Gain is in percentage points over the row with nothing changed. A change cures if it "
        "wins back at least half of the loss, and its interval is above 0. A fresh message starts "
        "a new conversation, and the last message follows the earlier turns."
    )
    return Table("experiments", "", columns, rows, note)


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
        yield Command("Make a test of one failure. Add the same --model or --agent:", to_shrink)
        if policies := _policies(finding):
            yield Text(f"Then run that with --policy {' or '.join(policies)}.")
    elif policies := _policies(finding):
        named = "".join(f" --policy {policy}" for policy in policies)
        lead = f"Try a fix, which changes what the model is shown ({what_policies_do(policies)}):"
        yield Command(lead, f"manyturn run {folder}{named}")
    if finding.cause == "wording":
        yield Command(
            "Compare the wording of the turns with the baseline's:", f"manyturn view {folder}"
        )
    elif finding.cause == "unclear" and finding.diagnosed:
        yield from _more_evidence(finding, f"manyturn diagnose {folder}")


def _more_evidence(finding: Finding, command: str) -> Iterator[Block]:
    if any(effect.cures or effect.skipped == NOT_PLAYED for effect in finding.experiments):
        return  # More of the same would not help, and the sentences say what would.
    command += f" --conversation {finding.example}"
    if finding.alone:
        yield Command(
            "Playing it more times may settle the cause:", f"{command} --repeats {_MORE_REPEATS}"
        )
    elif finding.diagnosed < _FEWEST_CASES:
        yield Command(
            "To name a cause takes five or more failing cases. Add cases, or study this one:",
            command,
        )
    else:
        yield Command(
            "More failing cases may settle the cause. Add cases, or study this one:", command
        )
