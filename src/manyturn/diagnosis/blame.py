"""Blames storing, retrieving or reading for each missed question about a stored history."""

import functools
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from statistics import fmean
from typing import Any, Literal, NamedTuple

import msgspec
from msgspec import Struct

from manyturn.core.hashing import digest
from manyturn.core.job import Job, Purpose
from manyturn.core.messages import Flag
from manyturn.core.table import group_by
from manyturn.core.text import count
from manyturn.diagnosis.base import experiment_job
from manyturn.diagnosis.experiments import AGAIN
from manyturn.diagnosis.failures import Group, Pairing
from manyturn.diagnosis.misses import RETURNED, STORED, MissedCase, MissSuite, turn_digest
from manyturn.engine.plan import Plan
from manyturn.engine.suite import Suite
from manyturn.store.reader import Reader

Blame = Literal["storing", "retrieving", "reading", "storing-or-retrieving", "unclear"]

LEFT_OUT = "an overflow, a faulty key or a lack of evidence"

_PLAYS = 2
_PASS = 0.5
_BY_CHANCE = 0.2
"""The largest share of questions that may be missed with no finding, if no miss recurs."""


class Miss(Struct, frozen=True, kw_only=True):
    conversation: str
    case: str
    task: str
    cause: Blame
    why: str
    recurs: bool
    """It is missed again when the reader gets the same prompt."""
    unsure: bool
    """No rule could grade the reply, and the run has no judge."""
    question: str
    reply: str
    evidence: list[str]
    stored: list[str] | None
    returned: list[str] | None
    experiments: dict[str, float]
    """The mean score of each, and the baseline's under `evidence`."""


class MemoryFinding(Struct, frozen=True, kw_only=True):
    """Where one agent's misses arise, over all tasks together."""

    agent: str
    task: str
    cause: Blame
    """The cause of most of the misses that recur."""
    causes: dict[Blame, int]
    questions: int
    failures: int
    misses: list[Miss]
    """The failures that were diagnosed."""


class _Tried(NamedTuple):
    case: MissedCase
    values: dict[str, list[float]]


def stores_histories(suite: type[Suite[Any]]) -> bool:
    return suite.stored_evidence is not Suite.stored_evidence


async def plan_experiments(
    suite: MissSuite, groups: Iterable[Group], limit: int, repeats: int | None
) -> Plan:
    """The experiments on up to `limit` misses of each group."""
    cases: dict[str, MissedCase] = {}
    jobs: list[Job] = []
    for group in (group for group in groups if not _has_no_memory(group.agent)):
        missed = [pair.tested for pair in group.pairs if pair.tested.value < _PASS]
        missed.sort(key=lambda each: digest(each.score.unit))
        chosen: list[MissedCase] = []
        for each in missed:
            if len(chosen) < limit and (case := await suite.missed_case(each)):
                chosen.append(case)
        cases |= {case.id: case for case in chosen}
        jobs += [
            experiment_job(group.agent, case.id, name, repeat)
            for case in chosen
            for name in case.experiments()
            for repeat in range(1, (repeats or _PLAYS) + 1)
        ]
    # A conversation's experiments go together, so that it is read once.
    return Plan(dict(cases), sorted(jobs, key=lambda job: cases[job.case].job))


def memory_findings(
    store: Reader, groups: Iterable[Group]
) -> tuple[list[MemoryFinding], list[str]]:
    """For each agent, a finding from the stored experiments, or else a note on why it has none."""
    found, findings, notes = _gather(store), [], []
    for agent, own in group_by(groups, lambda group: group.agent).items():
        pairs = [pair for group in own for pair in group.pairs]
        failed = [pair for pair in pairs if pair.tested.value < _PASS]
        misses = [
            _miss(pair, tried)
            for pair in failed
            if (tried := found.get((pair.tested.job.id, pair.tested.score.key)))
        ]
        recurring = Counter(miss.cause for miss in misses if miss.recurs)
        missed = f"{agent} missed {len(failed):,} of {count(len(pairs), 'question')}."
        if _has_no_memory(agent):
            notes.append(f"{missed} It has no memory, so there is nothing to diagnose.")
        elif not misses:
            notes.append(missed + f" None can be diagnosed, for {LEFT_OUT}." * bool(failed))
        elif not recurring and len(failed) <= _BY_CHANCE * len(pairs):
            unless = ", unless it has changed since the run" * own[0].unversioned
            notes.append(f"{missed} That is chance{unless}: asked again, it gets them right.")
        else:
            causes = Counter(miss.cause for miss in misses)
            finding = MemoryFinding(
                agent=agent,
                task=own[0].task if len(own) == 1 else "all",
                cause=(recurring or causes).most_common(1)[0][0],
                causes=dict(causes.most_common()),
                questions=len(pairs),
                failures=len(failed),
                misses=misses,
            )
            findings.append(finding)
    return findings, [*notes, *_notes_on_unscored(store)]


def _has_no_memory(agent: str) -> bool:
    return agent.endswith("+none")


def _notes_on_unscored(store: Reader) -> Iterator[str]:
    unscored = Counter(
        state.job.agent
        for state, scores in store.scored_jobs()
        for score in scores
        if score.value is None
    )
    for agent, times in unscored.items():
        left_out = count(times, "unscored answer")
        yield f"This leaves out {left_out} of {agent}. `manyturn report` gives the cause."


def _gather(store: Reader) -> dict[tuple[str, object], _Tried]:
    """The experiments' scores, by the job and the score that they are about."""
    values: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for state, (score,) in store.scored_jobs(Purpose.EXPERIMENT):
        values[state.job.case][state.job.setting] += [] if score.value is None else [score.value]
    transcript = functools.lru_cache(1)(store.transcript)
    cases = (msgspec.convert(store.case(name), MissedCase) for name in values)
    return {
        (case.job, case.score.key): _Tried(case, values[case.id])
        for case in sorted(cases, key=lambda case: case.job)
        if case.said in map(turn_digest, transcript(case.job).turns[case.turn : case.turn + 1])
    }


def _miss(pair: Pairing, tried: _Tried) -> Miss:
    case = tried.case
    means = {name: fmean(values) for name, values in tried.values.items() if values}
    cause, why = _blame(case, pair.baseline.value, means)
    return Miss(
        conversation=case.job,
        case=case.score.case,
        task=case.task,
        cause=cause,
        why=why,
        recurs=case.returned is None or means.get(AGAIN, 0) < _PASS,
        unsure=Flag.UNSURE in pair.tested.score.flags,
        question=case.question,
        reply=case.reply,
        evidence=list(map(str, case.evidence)),
        stored=case.stored,
        returned=case.returned,
        experiments={"evidence": pair.baseline.value, **means},
    )


def _blame(case: MissedCase, baseline: float, means: Mapping[str, float]) -> tuple[Blame, str]:
    def passes(experiment: str) -> bool:
        return means.get(experiment, 0) >= _PASS

    if baseline < _PASS:
        return "reading", "The model also fails when it sees just the evidence."
    if case.returned is None:
        return "unclear", "The agent keeps its own history, so what it recalled cannot be seen."
    if not case.evidence:
        return "reading", "There was nothing to find, and the model did not say so."
    if case.is_whole_in(RETURNED):
        return "reading", "The prompt held all the evidence, word for word."
    if passes(AGAIN):
        return "reading", "The model gets it right when it is given the same prompt again."
    if passes(RETURNED):
        return "reading", "The model gets it right from the part of the prompt that bears on it."
    if unplayed := [name for name in case.experiments() if name not in means]:
        return "unclear", f"The experiment {unplayed[0]} has no score."
    lack = (
        "The prompt held the evidence's words, but not as the history gives them, with their "
        "speaker and time."
        if case.in_prompt
        else "The prompt lacked evidence."
    )
    if case.stored is None:
        return "storing-or-retrieving", f"{lack} {case.why_unlisted}".strip()
    if case.is_whole_in(STORED):
        return "retrieving", f"{lack} The memory holds all of it."
    if passes(STORED):
        return (
            "retrieving",
            "The model gets it right from what is stored, and not what was returned.",
        )
    return "storing", f"{lack} What was stored of it is not enough to answer from."
