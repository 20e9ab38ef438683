"""The warnings in a report's opening: scores that are missing, and failures that stand out."""

from collections.abc import Iterator, Mapping

from manyturn.core.table import group_by
from manyturn.core.text import count, shorten
from manyturn.report.facts import RunFacts
from manyturn.report.figures import Headline
from manyturn.report.phrases import percent, some_of

AGENTS_SHOWN, SETTINGS_SHOWN, _CAUSES_SHOWN = 4, 3, 5


def missing_scores(run: RunFacts) -> str:
    total = count(run.scored + run.unscored, "score")
    if not run.scored:
        return f"This run has no result: not one of its {total} could be given."
    return (
        f"The figures below rest on only {run.scored:,} of this run's {total}. They leave the rest "
        "out, so they may be too high or too low."
    )


def undecided_scores(run: RunFacts) -> Iterator[str]:
    """A warning for each agent whose means a judge could move, with how far."""
    own = group_by((each for each in run.headlines if each.undecided), lambda each: each.agent)
    leads = sorted(run.leads, key=lambda lead: lead is not run.worst)
    for lead in [lead for lead in leads if lead.agent in own][:AGENTS_SHOWN]:
        first = (lead.setting, run.baseline)
        shown = sorted(own[lead.agent], key=lambda each: each.setting not in first)
        ranges = (
            f"between {percent(span[0])} and {percent(span[1])} in {each.setting}"
            for each in shown[:SETTINGS_SHOWN]
            if (span := each.undecided_range)
        )
        scores = count(sum(each.undecided for each in shown), "score")
        sentences = [
            *_too_low(lead),
            f"Rules alone cannot decide {scores} of {lead.agent}. Depending on how many of those "
            f"are passes, its mean is {', and '.join(ranges)}.",
        ]
        if lead.gap:
            sentences.append("The gap leaves them out too, so it may hide a loss or a gain.")
        yield " ".join(sentences)


def _too_low(lead: Headline) -> Iterator[str]:
    """The sentences about a mean that counts the failures of some cases, and not their passes."""
    if not (lead.can_only_fail and lead.undecided and lead.mean is not None):
        return
    yield (
        f"The mean of {percent(lead.mean)} in {lead.setting} is likely too low: it counts "
        f"{count(lead.can_only_fail, 'failure')} where a rule can give a fail but never a pass."
    )
    if rest := lead.scored - lead.can_only_fail:
        yield f"On the rest alone, it would be {percent(lead.mean * lead.scored / rest)}."


def unscored_causes(causes: Mapping[str, int]) -> Iterator[str]:
    for cause, times in list(causes.items())[:_CAUSES_SHOWN]:
        yield f"{times:,} unscored: {shorten(cause, 400)}"
    if others := sum(list(causes.values())[_CAUSES_SHOWN:]):
        yield f"{others:,} unscored for other causes, which --json lists."


def failing_outright(run: RunFacts) -> Iterator[str]:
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
