"""The sentences that a report opens with: what was tested, the result, how sure, and what next."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

from msgspec import Struct

from manyturn.core.config import EXAMPLE_HELPER, EXAMPLE_MODEL
from manyturn.core.description import Description
from manyturn.core.table import group_by
from manyturn.core.text import count, shorten
from manyturn.report.blocks import Block, Command, Heading, Text, percent, points
from manyturn.report.figures import Gap, Headline, Row
from manyturn.stats.intervals import Interval, mean_interval
from manyturn.store.reader import Outcomes
from manyturn.suites.pools import listed
from manyturn.suites.registry import is_suite

Tone = Literal["failed", "partial", "passed"]

_MANY_UNSCORED = 0.1
_LOW, _HIGH = 0.5, 0.9
"""A score below the first is a bad result, and one from the second up a good one."""
_FLOOR = 0.2
"""A baseline below this leaves too little to lose for a gap to mean much."""
_NEGLIGIBLE = 0.05
_NAMED, _CAUSES_SHOWN = 4, 5


class Step(Struct, frozen=True):
    purpose: str
    command: str


class Opening(Struct, frozen=True, kw_only=True):
    verdict: str
    """The result in a few words, for a title or a card."""
    tone: Tone
    alerts: list[str]
    """What must be read before any figure, such as that the run crashed."""
    tested: str
    result: str
    certainty: str
    cause: str = ""
    """What `diagnose` and `fix` have found. `report --json` leaves it empty."""
    cautions: list[str]
    next_steps: list[Step]

    def paragraphs(self) -> list[Text]:
        labelled = {
            "What was tested": self.tested,
            "Result": self.result,
            "How sure": self.certainty,
            "Why": self.cause,
        }
        return [Text(text, label) for label, text in labelled.items() if text]


@dataclass(frozen=True, kw_only=True)
class RunFacts:
    """All that the opening is written from."""

    folder: Path
    suite: str
    description: Description
    baseline: str
    files: Sequence[str]
    is_generated: bool
    is_imported: bool
    can_diagnose: bool
    complete: bool
    repeats: int
    headlines: Sequence[Headline]
    rows: Sequence[Row]
    gaps: Sequence[Gap]
    chats: Sequence[Outcomes]
    """For imported chats, how many of each agent's failed."""
    critical: Sequence[str]
    """The critical cases that failed."""
    causes: Mapping[str, int]
    """How many scores are missing for each cause, the most common first."""
    warnings: Sequence[str]

    @cached_property
    def scored(self) -> int:
        return sum(row.scored for row in self.rows)

    @cached_property
    def unscored(self) -> int:
        return sum(self.causes.values())

    @cached_property
    def agents(self) -> list[str]:
        return list(dict.fromkeys(each.agent for each in self.chats or self.headlines))

    @cached_property
    def leads(self) -> list[Headline]:
        """For each agent that has a score, its result in the setting where it did worst."""
        scored = (headline for headline in self.headlines if headline.mean is not None)
        by_agent = group_by(scored, lambda headline: headline.agent)
        return [min(own, key=_worst_first) for own in by_agent.values()]

    @cached_property
    def worst(self) -> Headline | None:
        return min(self.leads, key=_worst_first, default=None)

    @cached_property
    def at_zero(self) -> list[str]:
        """The agents that scored 0 on everything."""
        earning = {headline.agent for headline in self.headlines if headline.mean}
        return [lead.agent for lead in self.leads if lead.agent not in earning]

    @property
    def lacks_many(self) -> bool:
        """Whether much is unscored, in any one agent's setting, so that others cannot mask it."""
        return any(
            each.unscored >= _MANY_UNSCORED * (each.scored + each.unscored)
            for each in self.headlines
        )


def opening_of(run: RunFacts) -> Opening:
    is_partial = bool(run.unscored) and (run.lacks_many or not run.complete)
    causes = list(_causes(run.causes))
    missing = [_missing(run), *causes] if is_partial else []
    alerts = [*missing, *_failing_outright(run)]
    verdict, tone = _verdict(run)
    if is_partial and run.scored:
        share = percent(run.unscored / (run.scored + run.unscored))
        verdict = f"{verdict}, but {share} of the scores are missing"
    return Opening(
        verdict=verdict,
        tone="failed" if alerts else tone,
        alerts=alerts,
        tested=" ".join(filter(None, _tested(run))),
        result=" ".join(filter(None, _chat_result(run) if run.chats else _result(run))),
        certainty=" ".join(_certainty(run)),
        cautions=[*run.warnings, *(() if is_partial else causes)],
        next_steps=list(_next_steps(run)),
    )


def outline_opening(opening: Opening) -> Iterator[Block]:
    yield Heading(opening.verdict)
    yield from (Text(alert, "Warning", alarming=True) for alert in opening.alerts[:1])
    yield from (Text(alert, alarming=True) for alert in opening.alerts[1:])
    yield from opening.paragraphs()
    yield from (Text(caution, alarming=True) for caution in opening.cautions)
    for number, step in enumerate(opening.next_steps):
        yield Command(f"{'' if number else 'What to do next. '}{step.purpose}:", step.command)


def as_argument(folder: Path | str) -> str:
    """A run's folder as a word of a command, which cannot be taken for a suite's name."""
    return shlex.quote(f"./{folder}" if is_suite(str(folder)) else str(folder))


def change_in_words(change: float) -> str:
    if points(change) == points(0):
        return "no change"
    return f"a {'loss' if change < 0 else 'gain'} of {points(change)}"


def range_in_words(low: float, high: float) -> str:
    """Such as "a loss of 5 to 20 points", or "between a loss of 5 points and a gain of 1 point"."""
    if high < 0 or low > 0:
        near, far = sorted((abs(low), abs(high)))
        return f"a {'loss' if high < 0 else 'gain'} of {points(near).split()[0]} to {points(far)}"
    return f"between {change_in_words(low)} and {change_in_words(high)}"


def some_of(names: Sequence[str]) -> str:
    more = [f"{len(names) - _NAMED + 1:,} more"] if len(names) > _NAMED else []
    return listed([*names[: _NAMED - len(more)], *more])


def _worst_first(headline: Headline) -> tuple[bool, bool, float, float]:
    change = headline.gap.estimate if headline.gap else 0.0
    return not headline.under_test, not headline.gap, change, headline.mean or 0.0


def _verdict(run: RunFacts) -> tuple[str, Tone]:
    if not (worst := run.worst):
        return "Nothing was scored", "failed"
    if run.chats:
        failed, graded = _failed_chats(run.chats)
        tone: Tone = "passed" if not failed else "failed" if failed > _LOW * graded else "partial"
        return f"{failed:,} of {count(graded, 'logged conversation')} failed", tone
    if run.at_zero:
        return f"{some_of(run.at_zero)} scores 0% on everything", "failed"
    gap, score = worst.gap, worst.paired_mean if worst.gap else worst.mean
    assert score is not None
    if gap and gap.high < 0:
        fall = f"from {percent(worst.baseline or 0)} to {percent(score)}"
        return f"{worst.agent} drops {fall}", "failed"
    is_doubtful = gap is not None and gap.estimate < -_NEGLIGIBLE
    tone = "failed" if score < _LOW else "partial" if is_doubtful or score < _HIGH else "passed"
    if is_doubtful:
        return f"{worst.agent} scores {percent(score)}, with a drop that may be chance", tone
    return f"{worst.agent} scores {percent(score)}" + ", with no clear drop" * bool(gap), tone


def _missing(run: RunFacts) -> str:
    total = count(run.scored + run.unscored, "score")
    if not run.scored:
        return f"This run has no result: not one of its {total} could be given."
    state = "This run is not finished" if not run.complete else "Much of this run is unscored"
    return (
        f"{state}: {run.unscored:,} of its {total} {'is' if run.unscored == 1 else 'are'} missing. "
        "The figures below leave those out, so they may be too high or too low."
    )


def _causes(causes: Mapping[str, int]) -> Iterator[str]:
    for cause, times in list(causes.items())[:_CAUSES_SHOWN]:
        yield f"{times:,} unscored: {shorten(cause, 400)}"
    if others := sum(list(causes.values())[_CAUSES_SHOWN:]):
        yield f"{others:,} unscored for other causes, which --json lists."


def _failing_outright(run: RunFacts) -> Iterator[str]:
    if run.at_zero:
        has_baseline = any(lead.gap for lead in run.leads if lead.agent in run.at_zero)
        even = f", even {run.description.setting(run.baseline)}" * has_baseline
        yield (
            f"{some_of(run.at_zero)} scored 0% on everything{even}. That often means a broken "
            "connection, or replies in a form that the checks do not accept. Read its replies "
            "before you draw any conclusion."
        )
    if run.critical:
        cases = count(len(run.critical), run.description.case)
        yield f"{cases} marked as critical failed: {some_of(run.critical)}."


def _tested(run: RunFacts) -> Iterator[str]:
    words, agents = run.description, some_of(run.agents or ["no agent"])
    source = f" from {some_of(run.files)}" if run.files else ""
    if run.chats:
        total = count(sum(each.conversations for each in run.chats), "conversation")
        yield f"This run checked {total} that {agents} had already held, imported{source}."
        yield "Nothing was played again: the logged replies were graded as they stand."
        return
    tested = [each for each in run.headlines if each.under_test] or run.headlines
    cases = count(max((each.planned for each in tested), default=0), words.case)
    if run.is_imported:
        yield f"This run holds logged results of {agents} on {cases}, imported{source}."
    else:
        times = f", {run.repeats} times each" * (run.repeats > 1)
        source = source or " that manyturn generated" * run.is_generated
        yield f"This run tested {agents} on {cases}{source}{times}."
    yield words.tests or f"They belong to the suite {run.suite}, which gives no description."
    tasks = list(dict.fromkeys(row.task for row in run.rows))
    if len(tasks) == 1 and words.task(tasks[0]):
        yield f"The agent must {words.task(tasks[0])}."


def _result(run: RunFacts) -> Iterator[str]:
    if not (worst := run.worst):
        yield "There is no result. A missing score is never counted as 0."
        return
    others = [lead for lead in run.leads if lead is not worst]
    yield _scores(worst, run.description, run.baseline, worst.agent if others else "It")
    yield from _in_context(run, worst)
    for lead in others[:_NAMED]:
        if lead.gap and worst.gap and lead.setting == worst.setting:
            before, after = percent(lead.baseline or 0), percent(lead.paired_mean or 0)
            yield f"In the same two settings, {lead.agent} scores {before} and {after}."
        else:
            yield _scores(lead, run.description, run.baseline, lead.agent)
    if rest := others[_NAMED:]:
        yield f"The tables have {count(len(rest), 'more agent')}."
    yield run.description.scoring


def _scores(lead: Headline, words: Description, baseline: str, subject: str) -> str:
    if not lead.gap:
        return f"{subject} scores {percent(lead.mean or 0)} {words.setting(lead.setting)}."
    before, after = percent(lead.baseline or 0), percent(lead.paired_mean or 0)
    return (
        f"{subject} scores {before} {words.setting(baseline)}, and {after} "
        f"{words.setting(lead.setting)}."
    )


def _in_context(run: RunFacts, lead: Headline) -> Iterator[str]:
    """What else it takes to read the agent's two scores rightly."""
    words = run.description
    if not lead.gap:
        if lead.setting != run.baseline:
            yield (
                f"None of it was also scored {words.setting(run.baseline)}, so the run cannot say "
                "how much is lost to the setting."
            )
        return
    if lead.agent in run.at_zero:
        yield "With nothing passed, there is nothing to lose, so the equal scores are no good sign."
        return
    rivals = [h for h in run.headlines if h.agent == lead.agent and h.under_test and h.gap]
    among = f", its worst result in the {len(rivals)} settings tested" * (len(rivals) > 1)
    yield f"That is {change_in_words(lead.gap.estimate)}{among}."
    if (lead.baseline or 0) < _FLOOR:
        yield f"It fails most {words.case}s either way, so there is little to lose."
    own = [gap for gap in run.gaps if (gap.agent, gap.setting) == (lead.agent, lead.setting)]
    if len(own) > 1 and (lowest := min(gap.difference for gap in own)) < -_NEGLIGIBLE:
        tasks = [gap.task for gap in own if gap.difference == lowest]
        asked = f" ({words.task(tasks[0])})" if len(tasks) == 1 and words.task(tasks[0]) else ""
        if len(tasks) < len(own):
            yield (
                f"Of the {len(own)} tasks, it loses most in {some_of(tasks)}{asked}: "
                f"{points(lowest)}."
            )


def _failed_chats(chats: Sequence[Outcomes]) -> tuple[int, int]:
    graded = sum(each.conversations - each.unscored - each.unanswered for each in chats)
    return sum(each.failed for each in chats), graded


def _chat_result(run: RunFacts) -> Iterator[str]:
    failed, graded = _failed_chats(run.chats)
    if not graded:
        yield "No conversation has a verdict yet."
        return
    yield (
        f"{failed:,} of the {count(graded, 'conversation')} with a verdict "
        f"({percent(failed / graded)}) failed at least one check."
    )
    if waiting := sum(each.unscored for each in run.chats):
        yield f"There is no verdict on {waiting:,} more."
    if unanswered := sum(each.unanswered for each in run.chats):
        yield f"In {unanswered:,} more, the user got no reply."
    yield "Logs alone cannot show whether the length of a conversation caused a failure."


def _certainty(run: RunFacts) -> Iterator[str]:
    if not (lead := run.worst):
        return
    cases = count(lead.cases, run.description.case)
    if run.chats:
        failed, graded = _failed_chats(run.chats)
        if graded:
            share = mean_interval([float(at < failed)] for at in range(graded))
            yield f"If these logs are a fair sample, the share that fails is {_between(share)}."
    elif lead.gap and not run.at_zero:
        whose = f" of {lead.agent}" * (len(run.leads) > 1)
        likely = f"{range_in_words(lead.gap.low, lead.gap.high)} (95% confidence interval)"
        if lead.gap.high < 0 or lead.gap.low > 0:
            yield f"The {'loss' if lead.gap.high < 0 else 'gain'}{whose} is too large to be chance."
        elif lead.gap.low >= -_NEGLIGIBLE:
            yield f"Any loss{whose} is small."
        else:
            yield f"This run can neither show a loss{whose} nor rule one out."
        yield f"Judging by {cases}, the true change is {likely}."
    else:
        lead = next((each for each in run.leads if each.agent in run.at_zero), lead)
        assert lead.interval
        whose = f" of {lead.agent}" * (len(run.leads) > 1)
        yield f"Judging by {cases}, the true score{whose} is {_between(lead.interval)}."
    if run.unscored and not run.lacks_many and run.complete:
        yield f"That leaves out {count(run.unscored, 'score')} that could not be given."


def _between(share: Interval) -> str:
    return f"between {percent(share.low)} and {percent(share.high)} (95% confidence interval)"


def _next_steps(run: RunFacts) -> Iterator[Step]:
    folder, lead = as_argument(run.folder), run.worst
    if not (run.complete or run.is_imported):
        purpose = "Mend any fault named above, and finish the run. No reply is paid for twice"
        yield Step(purpose, f"manyturn run {folder}")
    elif any("--helper" in cause for cause in run.causes):
        purpose = "Have a judge model grade what the rules cannot"
        yield Step(purpose, f"manyturn rescore {folder} --helper {EXAMPLE_HELPER}")
    if not lead:
        return
    fails = any(each.mean not in (None, 1) for each in run.headlines)
    is_open = lead.gap and lead.gap.low < -_NEGLIGIBLE and lead.gap.high >= 0
    if run.chats and fails:
        purpose = "Play the failed conversations again, to find out why they fail"
        yield Step(purpose, f"manyturn diagnose {folder} --model {EXAMPLE_MODEL}")
    elif lead.gap and lead.gap.high < 0 and run.can_diagnose and not run.is_imported:
        yield Step("Find out why, by experiments on the failures", f"manyturn diagnose {folder}")
    elif is_open and run.is_generated and run.complete and not run.at_zero:
        per_task = max(row.cases for row in run.rows if row.setting == lead.setting)
        purpose = f"Play more {run.description.case}s, to narrow the interval"
        yield Step(purpose, f"manyturn run {folder} --limit {4 * per_task}")
    reading = "Read the conversations that failed" if fails else "Nothing failed. Read a few anyway"
    yield Step(reading, f"manyturn view {folder}")
