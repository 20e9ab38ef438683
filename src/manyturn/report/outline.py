"""A report's blocks in order, before they are rendered for a terminal, Markdown or HTML."""

from collections.abc import Iterator, Sequence

from msgspec.structs import asdict

from manyturn.core.table import SETTING, TASK, Column, Table, interval_column
from manyturn.core.text import count, dollars, shorten
from manyturn.engine.estimate import THOUGHT_TOKENS, Estimate
from manyturn.report.blocks import Block, Heading, Note, Text, with_interval
from manyturn.report.figures import Gap, Row
from manyturn.report.review import outline_review
from manyturn.report.summary import Latency, Summary
from manyturn.store.ledger import Effort, Spending
from manyturn.store.reader import Outcomes

_CAUSES_SHOWN = 5


def outline(summary: Summary, brief: bool = False, reviewed: bool = True) -> Iterator[Block]:
    for agent in dict.fromkeys(row.agent for row in summary.rows):
        yield Heading(agent)
        own = [each for each in summary.outcomes if each.agent == agent]
        yield from (Text(_outcomes(each, named=len(own) > 1)) for each in own)
        if gaps := [gap for gap in summary.gaps if gap.agent == agent]:
            yield _gaps(gaps)
        if doubtful := [gap for gap in gaps if gap.unsure]:
            yield _unsure_gaps(doubtful)
        yield _scores([row for row in summary.rows if row.agent == agent])
        tables = (analysis.table for analysis in summary.analyses if analysis.agent == agent)
        yield from (table for table in tables if not (brief and table.detail))
        efforts = [effort for effort in summary.efforts if effort.agent == agent]
        if efforts and not brief:
            yield _efforts(efforts)
    if shared := [analysis.table for analysis in summary.analyses if analysis.agent is None]:
        yield Heading("All agents")
        yield from shared
    if summary.review and reviewed:
        yield from outline_review(summary.review)
    if judges := summary.judges:
        rated = count(judges.scores, "score")
        yield Note(
            f"The judges were unanimous on {judges.unanimous:.0%} of {rated}, "
            f"and {100 * judges.spread:.1f} points apart on average."
        )
    yield from spending_notes(summary.spending, named=len(summary.spending) > 1)
    for latency in summary.latencies:
        yield Note(_latency(latency, named=len(summary.latencies) > 1))
    if summary.restarts:
        attempts = count(summary.restarts, "attempt")
        yield Note(f"{attempts} abandoned, and begun again in a new session.")
    yield from outline_warnings(summary)


def outline_warnings(summary: Summary) -> Iterator[Note]:
    for warning in summary.warnings:
        yield Note(warning, alarming=True)
    for unscored in summary.unscored[:_CAUSES_SHOWN]:
        yield Note(f"{unscored.count:,} unscored: {shorten(unscored.cause, 400)}", alarming=True)
    if rest := summary.unscored[_CAUSES_SHOWN:]:
        others = sum(unscored.count for unscored in rest)
        yield Note(f"{others:,} unscored for other causes, which --json lists.", alarming=True)


def outline_estimate(
    estimate: Estimate, noun: str = "conversation", verb: str = "play"
) -> Iterator[Block]:
    columns = (
        Column("model", "Model"),
        Column("role", "Role"),
        Column("calls", "Calls", "count"),
        Column("input_tokens", "Tokens in", "count"),
        Column("output_tokens", "Tokens out", "count"),
        Column("cost", "Cost", "dollars"),
    )
    cost = "an unknown cost" if estimate.cost is None else f"about {dollars(estimate.cost)}"
    jobs = count(estimate.conversations, noun)
    yield Heading(f"{jobs} to {verb}: up to {count(estimate.calls, 'call')}, at {cost}")
    if estimate.spending:
        yield Table("estimate", "", columns, [asdict(row) for row in estimate.spending])
        yield Note(
            f"This takes each reply as {estimate.reply_tokens} tokens, with no cache and no early "
            f"stop. A model that is known to reason gets {THOUGHT_TOKENS:,} more, and may use many "
            "times that: --budget sets a limit. Nothing was called."
        )


def spending_notes(spending: Sequence[Spending], named: bool) -> Iterator[Note]:
    return (Note(_spending(row, named)) for row in spending)


def _outcomes(counts: Outcomes, named: bool) -> str:
    graded = counts.conversations - counts.unscored - counts.unanswered
    parts = []
    if graded:
        share = f"{counts.failed / graded:.0%}"
        parts.append(f"{counts.failed:,} of {count(graded, 'conversation')} failed ({share}).")
    if counts.unscored:
        parts.append(f"No verdict yet on {count(counts.unscored, 'conversation')}.")
    if counts.unanswered:
        parts.append(f"The user got no reply in {count(counts.unanswered, 'conversation')}.")
    return f"{counts.setting}: " * named + " ".join(parts)


def _gaps(gaps: Sequence[Gap]) -> Table:
    columns = (
        TASK,
        SETTING,
        Column("difference", "Gap", "points"),
        interval_column("points"),
        Column("cases", "Cases", "count"),
        Column("reading", ""),
    )
    rows = [with_interval(gap) | {"reading": _reading(gap)} for gap in gaps]
    return Table("gaps", f"Gap from {gaps[0].baseline}, in points", columns, rows)


def _unsure_gaps(gaps: Sequence[Gap]) -> Table:
    columns = (
        TASK,
        SETTING,
        Column("unsure", "Unsure scores", "count"),
        Column("difference", "Gap", "points"),
        Column("unsure_range", "Could be", "points"),
    )
    note = "The rules could not grade these replies. The range has each as a pass and as a fail."
    return Table("unsure", "How much unsure replies matter", columns, [*map(asdict, gaps)], note)


def _reading(gap: Gap) -> str:
    return "worse" if gap.high < 0 else "better" if gap.low > 0 else "within noise"


def _scores(rows: Sequence[Row]) -> Table:
    repeated = any(row.aptitude is not None for row in rows)
    ks = {row.k for row in rows if row.k}
    spread = (
        Column("aptitude", "A", "percent"),
        Column("unreliability", "U", "percent"),
        Column("pass_k", f"pass^{min(ks) if len(ks) == 1 else 'k'}", "percent"),
    )
    columns = (
        TASK,
        SETTING,
        Column("mean", "Score", "percent"),
        interval_column("percent"),
        *(spread if repeated else ()),
        Column("scored", "Scored", "count"),
        Column("unscored", "Unscored", "count"),
        Column("truncated", "Truncated", "count"),
    )
    note = (
        "A is aptitude, a case's 90th percentile. U is unreliability, the 90th less the 10th. "
        "pass^k is the chance that k plays all pass."
    )
    cells = list(map(with_interval, rows))
    return Table("scores", "Scores", columns, cells, note if repeated else "")


def _efforts(efforts: Sequence[Effort]) -> Table:
    columns = (
        SETTING,
        Column("calls", "Calls", "count"),
        Column("cost", "Cost", "dollars"),
        Column("seconds", "Seconds", "decimal"),
        Column("p50", "p50", "fine"),
        Column("p95", "p95", "fine"),
    )
    note = "Seconds are for all calls together. p50 and p95 are the seconds of one turn."
    return Table("efforts", "The agent's cost and time", columns, list(map(asdict, efforts)), note)


def _latency(latency: Latency, named: bool) -> str:
    whose = f"Latency of {latency.agent}" if named else "Latency"
    figures = f"p50 {latency.p50:.2f} s, p95 {latency.p95:.2f} s"
    return f"{whose}: {figures}, over {count(latency.turns, 'turn')}."


def _spending(spending: Spending, named: bool) -> str:
    parts = [f"{count(spending.calls, 'reply', 'replies')}, {spending.truncated:,} cut by the cap"]
    if spending.input_tokens is not None:
        tokens = f"{spending.input_tokens:,} tokens in, {spending.output_tokens:,} out"
        uncounted = f" ({spending.uncounted:,} calls uncounted)" if spending.uncounted else ""
        parts.append(tokens + uncounted)
    if spending.cached_tokens:
        saving = f", which saved {dollars(spending.saved)}" * (spending.saved > 0)
        parts.append(f"{spending.cached_tokens:,} from the cache{saving}")
    if spending.cost is None:
        parts.append("cost unknown")
    elif spending.cost:
        parts.append("about " * bool(spending.uncounted) + dollars(spending.cost))
    parts.append(f"{spending.seconds / spending.calls:.2f} s a reply")
    if spending.retries:
        parts.append(count(spending.retries, "retry", "retries"))
    whose = f"{spending.model} as {spending.role}: " if named else ""
    return f"{whose}{'; '.join(parts)}."
