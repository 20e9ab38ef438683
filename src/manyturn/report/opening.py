"""The sentences that a report opens with: what was tested, the result, how sure, and what next."""

import math
from collections.abc import Iterator, Sequence
from typing import Literal

from msgspec import Struct

from manyturn.core.config import EXAMPLE_HELPER
from manyturn.core.description import Description
from manyturn.core.table import collect
from manyturn.core.text import count, shorten
from manyturn.report.alerts import (
    AGENTS_SHOWN,
    SETTINGS_SHOWN,
    failing_outright,
    missing_scores,
    undecided_scores,
    unscored_causes,
)
from manyturn.report.blocks import Block, Command, Heading, Text
from manyturn.report.facts import RunFacts
from manyturn.report.figures import Headline, cases_tested
from manyturn.report.phrases import (
    CONFIDENCE,
    as_argument,
    change_in_words,
    percent,
    points,
    range_in_words,
    some_of,
    what_policies_do,
)
from manyturn.stats.intervals import Interval, mean_interval
from manyturn.store.reader import Outcomes

Tone = Literal["failed", "partial", "passed"]

_LOW, _HIGH = 0.5, 0.9
"""A score below the first is a bad result, and one from the second up a good one."""
_FLOOR = 0.2
"""A baseline below this leaves too little to lose for a gap to mean much."""
_NEGLIGIBLE = 0.05
_PATTERN_RISK = 0.001
"""A pattern is named only if failures that fell at random would show it less often than this."""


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


def opening_of(run: RunFacts) -> Opening:
    is_partial = bool(run.unscored) and (run.lacks_many or not run.complete)
    causes = list(unscored_causes(run.causes))
    undecided = list(undecided_scores(run))
    missing = [missing_scores(run), *undecided, *causes] if is_partial else []
    alerts = [*missing, *failing_outright(run)]
    verdict, tone = _verdict(run)
    if is_partial and run.scored:
        state = "Incomplete" if run.complete or run.is_imported else "Not finished"
        verdict = f"{state}: {run.unscored:,} of {run.scored + run.unscored:,} scores are missing"
    return Opening(
        verdict=verdict,
        tone="failed" if alerts else tone,
        alerts=alerts,
        tested=" ".join(filter(None, _tested(run))),
        result=" ".join(filter(None, _chat_result(run) if run.chats else _result(run))),
        certainty=" ".join(_certainty(run)),
        cautions=[*run.warnings, *(() if is_partial else (*undecided, *causes))],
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
    drop = f"{worst.agent} drops from {percent(worst.baseline or 0)} to {percent(score)}"
    if gap and gap.high < 0:
        return drop, "failed"
    is_doubtful = gap is not None and gap.estimate < -_NEGLIGIBLE
    tone = "failed" if score < _LOW else "partial" if is_doubtful or score < _HIGH else "passed"
    if is_doubtful:
        return f"{drop}, on too few {run.description.case}s to be sure", tone
    return f"{worst.agent} scores {percent(score)}" + ", with no clear drop" * bool(gap), tone


def _tested(run: RunFacts) -> Iterator[str]:
    words, agents = run.description, some_of(run.agents or ["no agent"])
    source = f" from {some_of(run.files)}" if run.files else ""
    if run.chats:
        from manyturn.suites.scenarios.logs.chats import UNNAMED_AGENT  # Slow to import.

        total = count(sum(each.conversations for each in run.chats), "logged conversation")
        whose = f", whose agent is listed as {agents}" * (run.agents != [UNNAMED_AGENT])
        yield f"This run checked {total}{source}{whose}."
        yield "Nothing was played again: the logged replies were graded as they stand."
        return
    cases = count(cases_tested(run.headlines), words.case)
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
    if run.policies:
        does = what_policies_do(run.policies)
        yield (
            f"A name after +, such as {run.policies[0]}, is a history policy or memory system. It "
            "decides what the model, which is named before the +, "
            f"is shown of earlier turns{f': {does}' * bool(does)}."
        )


def _result(run: RunFacts) -> Iterator[str]:
    if not (worst := run.worst):
        yield "There is no result. A missing score is never counted as 0."
        return
    others = [lead for lead in run.leads if lead is not worst]
    others.sort(key=lambda lead: -(lead.mean or 0))
    yield _scores(worst, run.description, run.baseline, worst.agent if others else "It")
    yield from _in_context(run, worst)
    yield from _first_failing_turn(run, worst)
    yield from _other_settings(run, worst)
    yield from _tasks_left_out(run, worst)
    shown = others[:AGENTS_SHOWN]
    alike = [lead for lead in shown if lead.gap and worst.gap and lead.setting == worst.setting]
    if alike:
        scores = (
            f"{lead.agent} goes from {percent(lead.baseline or 0)} to "
            f"{percent(lead.paired_mean or 0)}"
            for lead in alike
        )
        yield f"From {run.baseline} to {worst.setting}, {'; '.join(scores)}."
    for lead in (lead for lead in shown if lead not in alike):
        yield _scores(lead, run.description, run.baseline, lead.agent)
    if rest := others[AGENTS_SHOWN:]:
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
    """The change between the agent's two scores, and what could mislead about it."""
    words = run.description
    if not lead.gap:
        if lead.setting != run.baseline:
            yield (
                f"The run has no matching scores {words.setting(run.baseline)}, so it cannot say "
                "how many of the failures the conversation itself causes."
            )
        return
    if lead.agent in run.at_zero:
        yield "With nothing passed, there is nothing to lose, so the equal scores are no good sign."
        return
    rivals = [h for h in run.headlines if h.agent == lead.agent and h.under_test and h.gap]
    among = ", its worst result in any setting" * (len(rivals) > 1)
    yield f"That is {change_in_words(lead.gap.estimate)}{among}."
    means = {each.setting: each.mean or 0 for each in run.headlines if each.agent == lead.agent}
    paired = {run.baseline: lead.baseline or 0, lead.setting: lead.paired_mean or 0}
    if any(percent(means[setting]) != percent(mean) for setting, mean in paired.items()):
        yield "These two scores count only what was scored both ways, and the tables count all."
    if (lead.baseline or 0) < _FLOOR:
        yield f"It fails most {words.case}s either way, so there is little to lose."
    own = [gap for gap in run.gaps if (gap.agent, gap.setting) == (lead.agent, lead.setting)]
    if len(own) > 1 and (lowest := min(gap.difference for gap in own)) < -_NEGLIGIBLE:
        tasks = [gap.task for gap in own if gap.difference == lowest]
        asked = f" ({words.task(tasks[0])})" if len(tasks) == 1 and words.task(tasks[0]) else ""
        if 2 * len(tasks) <= len(own):
            yield (
                f"Of the {len(own)} tasks, it loses most in {some_of(tasks)}{asked}: "
                f"{points(lowest)}."
            )


def _other_settings(run: RunFacts, lead: Headline) -> Iterator[str]:
    """The agent's changes in the other settings, which show where its loss begins."""
    changes = [
        change_in_words(each.gap.estimate)
        + " that may be chance" * (each.gap.low < 0 < each.gap.high and each.gap.estimate != 0)
        + f" {run.description.setting(each.setting)}"
        for each in run.headlines
        if each.agent == lead.agent and each is not lead and each.gap
    ]
    if 0 < len(changes) <= SETTINGS_SHOWN and lead.agent not in run.at_zero:
        yield f"It shows {', and '.join(changes)}."


def _first_failing_turn(run: RunFacts, lead: Headline) -> Iterator[str]:
    """A sentence if the early turns all pass, and chance could hardly have spared them."""
    turns = run.by_turn(lead.agent, lead.setting)
    first = min((turn for turn, values in turns.items() if min(values) < 1), default=0)
    earlier = sum(len(values) for turn, values in turns.items() if turn < first)
    later = [value for turn, values in turns.items() if turn >= first for value in values]
    failed = sum(value < 1 for value in later)
    chance = math.prod((len(later) - n) / (earlier + len(later) - n) for n in range(failed))
    # With one score for each case, early and late turns are of different cases.
    if chance < _PATTERN_RISK and lead.scored > lead.cases * run.repeats:
        turn = f"{run.description.turn} {first:,}"
        share = "all" if failed == len(later) else f"{failed:,} of"
        # Repeats of a turn are counted once, since they are not independent.
        what, when = ("turns", " in at least one repeat") if run.repeats > 1 else ("replies", "")
        yield (
            f"All {earlier:,} checked {what} before {turn} pass, and {share} {len(later):,} from "
            f"there on fail{when}."
        )


def _tasks_left_out(run: RunFacts, lead: Headline) -> Iterator[str]:
    """The tasks that only some settings have, and the scores on the tasks that they share."""
    rows = (row for row in run.rows if row.agent == lead.agent)
    by_setting = collect((row.setting, row.task) for row in rows)
    tasks = {task for own in by_setting.values() for task in own}
    lacking = collect(
        (absent, each)
        for each in run.headlines
        if each.agent == lead.agent
        if (absent := tuple(sorted(tasks - {*by_setting[each.setting]})))
    )
    for absent, headlines in list(lacking.items())[:SETTINGS_SHOWN] if run.complete else ():
        yield (
            f"The figures for {some_of([each.setting for each in headlines])} leave out "
            f"{some_of(absent)}, which {'was' if len(absent) == 1 else 'were'} not played there."
        )
        others = f"the {count(len(tasks) - len(absent), 'other task')}"
        if lead in headlines and lead.gap:
            yield f"So the first two scores are for {others} only."
        elif compared := next((each for each in headlines if each.gap), None):
            yield _scores(compared, run.description, run.baseline, f"On {others}, it")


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
    mean = sum((row.mean or 0) * row.scored for row in run.rows) / (run.scored or 1)
    if run.scored > graded:
        yield (
            "A conversation gets a score for each checked reply, and the mean of those "
            f"{run.scored:,} scores is {percent(mean)}."
        )
    if run.worst and len(run.agents) == 1:
        yield from _first_failing_turn(run, run.worst)
    if run.commonest_failure:
        reason, times = run.commonest_failure
        scores = count(times, "failed score")
        yield f"The most common reason, in {scores}, is: {shorten(reason, 200)}"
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
        likely = f"{range_in_words(lead.gap.low, lead.gap.high)} {CONFIDENCE}"
        if lead.gap.high < 0 or lead.gap.low > 0:
            change = change_in_words(lead.gap.estimate).removeprefix("a ")
            yield f"The {change}{f' for {lead.agent}' * bool(whose)} is unlikely to be chance."
        elif lead.gap.low >= -_NEGLIGIBLE:
            yield f"Any loss{whose} is small."
        elif lead.gap.estimate < 0:
            yield (
                f"The failures{whose} did happen, but there are too few {run.description.case}s "
                "to say that it would do worse on others."
            )
        else:
            yield f"No loss{whose} was seen, but this run is too small to rule one out."
        yield f"Judging by {cases}, the change on others like them is {likely}."
    else:
        lead = next((each for each in run.leads if each.agent in run.at_zero), lead)
        assert lead.interval
        whose = f" of {lead.agent}" * (len(run.leads) > 1)
        likely = _between(lead.interval)
        yield f"Judging by {cases}, the score{whose} on others like them is {likely}."
    if lead.clusters < lead.cases and not run.chats:
        yield (
            f"They count as only {count(lead.clusters, 'independent sample')}, since "
            f"{run.description.related} tend to pass or fail together."
        )
    if run.unscored and not run.lacks_many and run.complete:
        yield f"That leaves out {count(run.unscored, 'score')} that could not be given."


def _between(share: Interval) -> str:
    return f"between {percent(share.low)} and {percent(share.high)} {CONFIDENCE}"


def _next_steps(run: RunFacts) -> Iterator[Step]:
    folder, lead = as_argument(run.folder), run.worst
    if not (run.complete or run.is_imported):
        purpose = "Mend any fault named above, and finish the run. No reply is paid for twice"
        yield Step(purpose, f"manyturn run {folder}")
    elif any("--helper" in cause for cause in run.causes):
        purpose = "Have a judge model grade what the rules cannot"
        yield Step(purpose, f"manyturn rescore {folder} --helper {EXAMPLE_HELPER}")
    if not lead:
        if run.chats:
            yield Step("Look for signs of failure, with no model", f"manyturn triage {folder}")
        return
    fails = any(each.mean not in (None, 1) for each in run.headlines)
    if run.chats and fails:
        yield Step("Sort the failures into groups with a common cause", f"manyturn triage {folder}")
    elif lead.gap and lead.gap.estimate < 0 and run.can_diagnose and not run.is_imported:
        yield Step("Find out why, by experiments on the failures", f"manyturn diagnose {folder}")
    is_unsettled = lead.gap and lead.gap.low < -_NEGLIGIBLE and lead.gap.high >= 0
    reached_limit = any(row.cases == run.limit for row in run.rows)
    if is_unsettled and run.limit and reached_limit and run.complete and not run.at_zero:
        purpose = f"Play more {run.description.case}s, to narrow the interval"
        yield Step(purpose, f"manyturn run {folder} --limit {4 * run.limit}")
    passed = "Read what was played" if run.unscored else "Nothing failed. Read a few anyway"
    yield Step("Read the conversations that failed" if fails else passed, f"manyturn view {folder}")
