"""Shrinks one failure: a search over edits that drop turns, and then sentences."""

import logging
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, Literal, TypeAlias

import msgspec
from msgspec import Struct, field
from msgspec.structs import replace

from manyturn.core.case import Case
from manyturn.core.errors import InputError
from manyturn.core.hashing import digest
from manyturn.core.job import Job
from manyturn.core.table import collect
from manyturn.core.text import count, sentence_ends
from manyturn.diagnosis.base import warn_of_kept_replies
from manyturn.diagnosis.edits import AskAgain, Drop, Edit, Join, Reword
from manyturn.diagnosis.failures import PlayedScore
from manyturn.diagnosis.replays import REPLAY, Assumed, Replayer, fails_over_turns, paired
from manyturn.diagnosis.shrink_search import SequentialTest, minimise
from manyturn.diagnosis.suite import ExperimentSuite, FailedCase
from manyturn.engine.runner import Runner
from manyturn.engine.schedule import ProgressListener
from manyturn.engine.suite import Suite
from manyturn.stats.intervals import difference_interval, mean_interval
from manyturn.store.reader import Reader
from manyturn.suites.scenarios.scenario import MULTI, SINGLE, ScenarioCase
from manyturn.suites.scenarios.writing import Record

log = logging.getLogger("manyturn")

Outcome = Literal["shrunk", "passes", "fails-in-one-message", "chance", "unscored", "stopped"]
Sentence: TypeAlias = tuple[int, int]
"""The index of a turn, and that of a sentence in its message."""

_FIRST_PLAYS, _FINAL_PLAYS = (5, 10, 20, 40), (20, 40, 80)
"""The plays in each setting after which to look whether the difference is beyond chance."""
_ENOUGH = 20
"""After so many plays, what has never happened is taken not to happen."""
_HIGHEST_RATE = 0.95
"""No agent is trusted never to slip, so one play never decides a candidate."""
_NOTHING_ASKED = -1
"""In the place of a sentence's index: the user says only "OK."."""
_RESULT = " result"


class FailureRate(Struct, frozen=True):
    """How often a conversation fails in one setting, with a 95% interval."""

    plays: int = 0
    failed: int = 0
    rate: float | None = None
    low: float | None = None
    high: float | None = None


class Shrunk(Struct, frozen=True, kw_only=True):
    """What `shrink` found. Only if the outcome is `shrunk` is there a scenario."""

    conversation: str
    case: str
    agent: str
    outcome: Outcome = "stopped"
    out: str | None = None
    command: str | None = None
    """The command that plays the scenario."""
    turns: list[int] = field(default_factory=list)
    """The turns that were kept, counted from 1 in the recorded conversation."""
    messages: list[str] = field(default_factory=list)
    turns_before: int
    sentences: int = 0
    sentences_before: int
    multi: FailureRate = FailureRate()
    """Of the scenario if the search ended, and else of the whole conversation."""
    single: FailureRate = FailureRate()
    reason: str = ""
    """What a check said of a failing reply."""
    candidates: int = 0
    unscored: int = 0
    """Plays that got no score, and so count neither way."""
    why_unscored: str = ""
    calls: int = 0
    cost: float | None = None


class _StoredResult(Case, frozen=True, kw_only=True):
    result: Shrunk


def stored_shrinks(store: Reader) -> list[Shrunk]:
    names = (name for name in store.case_digests() if name.endswith(_RESULT))
    bodies = (store.case(name) for name in names if name.startswith(REPLAY))
    return [msgspec.convert(body, _StoredResult).result for body in bodies]


class Shrinker:
    """Finds the fewest turns and sentences with which a failure recurs.

    Every decision follows from stored plays in a fixed order, so a second search resumes.
    """

    def __init__(self, replayer: Replayer, failure: PlayedScore, estimating: bool = False) -> None:
        self._replayer, self._failure, self._estimating = replayer, failure, estimating
        self._record = replayer.record(failure)
        self._whole = replayer.case(failure, self._record)
        self._texts = [_sentences(step.user) for step in self._whole.steps]
        if len(self._texts) < 2:
            raise InputError("It fails in its first turn, so there is no turn to take out.")
        self._experiments = ExperimentSuite(replayer.scenarios(), replayer.store, as_played=True)
        self._verdicts: dict[tuple[Sentence, ...], bool] = {}
        self._counts = {MULTI: [0, 0], SINGLE: [0, 0]}
        """Of accepted candidates: the plays that failed (in `SINGLE`, passed), and all plays."""
        self._unscored: dict[str, str] = {}
        self._found = Shrunk(
            conversation=failure.job.id,
            case=failure.score.case,
            agent=replayer.agent.label,
            turns_before=len(self._texts),
            sentences_before=sum(map(len, self._texts)),
        )

    async def shrink(self) -> Record | None:
        """The smallest scenario that fails, or None if `result` has a reason why there is none."""
        if self._spending()[0]:  # This search has been started before.
            earlier = self._replayer.store.spending(experiments=True)
            warn_of_kept_replies([self._replayer.agent], earlier)
        outcome, plays = await self._measure(self._whole, _FIRST_PLAYS)
        record = None
        if outcome == "shrunk":
            kept = await self._search(plays)
            record = self._scenario(kept)
            final = self._replayer.case(self._failure, record)
            # New plays, since those that chose it were picked for failing.
            final = replace(final, id=f"{self._whole.id} {digest(record).hex()[:8]}")
            outcome, _ = await self._measure(final, _FINAL_PLAYS)
            messages = self._messages(kept)
            turns, texts = [index + 1 for index in messages], [*messages.values()]
            self._found = replace(self._found, turns=turns, messages=texts, sentences=len(kept))
        self._found = replace(self._found, outcome=outcome)
        return record if outcome == "shrunk" else None

    def result(self) -> Shrunk:
        calls, costs = self._spending()
        return replace(
            self._found,
            candidates=len(self._verdicts),
            unscored=len(self._unscored),
            why_unscored=next(iter(self._unscored.values()), ""),
            calls=calls,
            cost=None if None in costs else sum(filter(None, costs)),
        )

    def keep(self, result: Shrunk) -> None:
        """Stores the result for the viewer."""
        stored = _StoredResult(id=self._whole.id + _RESULT, task=self._whole.task, result=result)
        self._replayer.store.put_cases([stored])
        self._replayer.store.commit()

    async def _measure(
        self, case: ScenarioCase, looks: Sequence[int]
    ) -> tuple[Outcome, list[PlayedScore]]:
        """Plays a scenario until it plainly fails more over turns than in one message, or not."""
        replayer, plays = self._replayer, []
        assumed = fails_over_turns if self._estimating else None
        async with self._runner(replayer.scenarios()) as runner:
            for repeats in looks:
                jobs = list(replayer.jobs(case, repeats))
                plays = self._note_unscored(await replayer.play(runner, [case], jobs, assumed))
                multi, single = (_failure_rate(plays, setting) for setting in (MULTI, SINGLE))
                failing = (play for play in plays if play.job.setting == MULTI and _fails(play))
                reason = next((play.score.reason for play in failing), "")
                self._found = replace(self._found, multi=multi, single=single, reason=reason)
                if not (multi.plays and single.plays):
                    return "unscored", plays
                losses = [[(own.value < 1) - (twin.value < 1)] for own, twin in paired(plays)]
                if difference_interval(losses).low > 0:
                    return "shrunk", plays
                if repeats >= _ENOUGH and not multi.failed:
                    return "passes", plays
                if repeats >= _ENOUGH / 2 and multi.failed and single.failed == single.plays:
                    return "fails-in-one-message", plays
        return "chance", plays

    async def _search(self, plays: Sequence[PlayedScore]) -> list[Sentence]:
        multi, single = self._found.multi, self._found.single
        self._counts[MULTI] = [multi.failed, multi.plays]
        self._counts[SINGLE] = [single.plays - single.failed, single.plays]
        forkable = self._replayer.agent.forkable
        lost = (pair for pair in paired(plays) if pair.tested.value < 1)
        cases = (self._experiments.failed_case(pair, forkable) for pair in lost)
        if (found := next(filter(None, cases), None)) is None:
            raise InputError("It outgrows the model's context, which only a shorter history cures.")
        case = replace(found, id=f"{self._whole.id} {found.id}")
        self._replayer.store.put_cases([case])

        def whole(turns: Sequence[int]) -> list[Sentence]:
            return [(turn, at) for turn in turns for at in range(len(self._texts[turn]))]

        async with self._runner(self._experiments) as runner:
            every = range(len(self._texts))
            last = [] if self._whole.overall else [every[-1]]
            turns = await minimise(
                every[: len(every) - len(last)],
                lambda kept: self._still_fails(runner, case, whole([*kept, *last])),
            )
            # An agent may volunteer the answer to one message. Then a conversation that asks for
            # nothing would seem to fail too, and no sentence of the question can safely go.
            unasked = [*whole(turns), (every[-1], _NOTHING_ASKED)]
            answers_unasked = len(whole(last)) > 1 and await self._still_fails(
                runner, case, unasked
            )
            fixed = whole(last) if answers_unasked else []
            sentences = await minimise(
                whole(turns if answers_unasked else [*turns, *last]),
                lambda kept: self._still_fails(runner, case, [*kept, *fixed]),
            )
            return [*sentences, *fixed]

    async def _still_fails(
        self, runner: Runner, case: FailedCase, kept: Sequence[Sentence]
    ) -> bool:
        """Whether these sentences fail over turns, and still pass as one message."""
        key, messages, steps = tuple(kept), self._messages(kept), self._whole.steps
        has_checks = self._whole.overall or len(steps) - 1 in messages
        if len(messages) < 2 or not has_checks or all(steps[n].kind == "filler" for n in messages):
            return False
        if key not in self._verdicts:
            self._verdicts[key] = await self._test(runner, case, key)
            if self._verdicts[key] and not self._estimating and key[-1][1] != _NOTHING_ASKED:
                sizes = count(len(messages), "turn"), count(len(kept), "sentence")
                log.info("It still fails with %s, %s.", *sizes)
        return self._verdicts[key]

    async def _test(self, runner: Runner, case: FailedCase, kept: Sequence[Sentence]) -> bool:
        """Plays a candidate in both settings until their sequential tests decide."""
        passing, failing = (self._usual_rate(setting) for setting in (SINGLE, MULTI))
        slips = min(max(failing / 10, self._found.single.rate or 0), failing / 2)
        tests = {
            # Without a fact that it needs, it may still guess right half of the time.
            SINGLE: SequentialTest(passing, chance=passing / 2, risk=0.01),
            MULTI: SequentialTest(failing, chance=slips, risk=0.001),
        }
        while not all(test.verdict() for test in tests.values()):
            for setting, test in tests.items():
                if test.verdict() is None:
                    name = f"{setting} {digest(kept).hex()[:12]}"
                    edits = list(self._edits(kept, setting))
                    jobs = list(self._experiments.add_edits(case, name, edits, test.next_plays()))
                    assumed = self._assumed(kept, setting)
                    plays = await self._replayer.play(runner, [case], jobs, assumed)
                    for fails in map(_fails, self._note_unscored(plays)):
                        test.add(None if fails is None else fails == (setting == MULTI))
                if test.verdict() is False:
                    return False
        for setting, test in tests.items():
            self._counts[setting][0] += test.wanted
            self._counts[setting][1] += test.wanted + test.unwanted
        return True

    def _usual_rate(self, setting: str) -> float:
        wanted, plays = self._counts[setting]
        return min((wanted + 1) / (plays + 2), _HIGHEST_RATE)

    def _edits(self, kept: Sequence[Sentence], setting: str) -> Iterator[Edit]:
        messages, steps = self._messages(kept), self._whole.steps
        yield from (Reword(at, text) for at, text in messages.items() if text != steps[at].user)
        if setting == SINGLE:
            *earlier, last = (at for at in messages if steps[at].kind != "filler")
            yield Join(tuple(earlier), into=last)
            messages = {last: messages[last]}
        yield Drop(tuple(at for at in range(len(steps)) if at not in messages))
        yield AskAgain(tuple(at for at in messages if not steps[at].gold))

    def _messages(self, kept: Sequence[Sentence]) -> dict[int, str]:
        pieces = collect(
            (turn, "OK." if at == _NOTHING_ASKED else self._texts[turn][at]) for turn, at in kept
        )
        return {
            turn: "".join(own) if own == self._texts[turn] else "".join(own).strip()
            for turn, own in pieces.items()
        }

    def _scenario(self, kept: Sequence[Sentence]) -> Record:
        turns = self._record["turns"]
        shorter = [turns[at] | {"user": text} for at, text in self._messages(kept).items()]
        return self._record | {"turns": shorter}

    def _assumed(self, kept: Sequence[Sentence], setting: str) -> Assumed | None:
        """An estimate takes the failure to need the first turn and the middle one."""
        fails = setting == MULTI and {(0, 0), (len(self._texts) // 2, 0)} <= set(kept)
        return (lambda job: float(not fails)) if self._estimating else None

    def _note_unscored(self, plays: list[PlayedScore]) -> list[PlayedScore]:
        blank = (play for play in plays if play.score.value is None)
        self._unscored |= {play.job.id: play.score.reason for play in blank}
        return plays

    def _runner(self, suite: Suite[Any]) -> Runner:
        spent = sum(filter(None, self._spending()[1]))
        return self._replayer.runner(suite, ProgressListener(), spent)

    def _spending(self) -> tuple[int, list[float | None]]:
        """The agent's calls and each call's cost, in this search alone."""
        store = self._replayer.store
        jobs: Iterator[Job] = (state.job for state in store.jobs(experiments=True))
        own = [job.id for job in jobs if job.case.startswith(self._whole.id)]
        calls = [(step.role, step.reply) for job in own for _, step in store.steps(job)]
        costs = [reply.cost for _, reply in calls if reply]
        return sum(role == "agent" for role, _ in calls), costs


def _sentences(text: str) -> list[str]:
    """Pieces that add up to the text. Each is a sentence or a line, with the space after it."""
    starts = (len(text) - len(text[end:].lstrip()) for end in sentence_ends(text))
    cuts = sorted({0, *(start for start in starts if text[:start].strip())})
    return [text[start:end] for start, end in pairwise(cuts)]


def _fails(play: PlayedScore) -> bool | None:
    return None if play.score.value is None else play.score.value < 1


def _failure_rate(plays: Sequence[PlayedScore], setting: str) -> FailureRate:
    own = (_fails(play) for play in plays if play.job.setting == setting)
    if not (scored := [fails for fails in own if fails is not None]):
        return FailureRate()
    interval = mean_interval([[fails] for fails in scored])
    return FailureRate(len(scored), sum(scored), interval.estimate, interval.low, interval.high)
