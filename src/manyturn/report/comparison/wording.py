"""A comparison as report blocks: a few plain sentences, and then the tables."""

import shlex
from collections.abc import Iterator, Sequence

from msgspec.structs import asdict

from manyturn.core.table import AGENT, SETTING, TASK, Column, Table, group_by
from manyturn.core.text import count
from manyturn.report.blocks import Block, Command, Heading, Note, Text, with_interval
from manyturn.report.comparison.differences import INDIFFERENCE, Comparison, Difference, Flip
from manyturn.report.figures import ALL_TASKS
from manyturn.report.phrases import (
    at_turn,
    change_in_words,
    percent,
    points,
    range_in_words,
    scores_in_cases,
    some_of,
)

_FLIPS_SHOWN, _CHANGES_SAID = 10, 3
_MANY_UNSCORED = 0.1
_PLACE = (TASK, SETTING)


def outline_comparison(comparison: Comparison) -> Iterator[Block]:
    yield from comparison_opening(comparison)
    yield from _next_step(comparison)
    yield from comparison_tables(comparison, with_flips=True)
    yield from comparison_warnings(comparison)


def comparison_warnings(comparison: Comparison) -> Iterator[Note]:
    return (Note(warning, alarming=True) for warning in comparison.warnings)


def comparison_tables(comparison: Comparison, with_flips: bool) -> Iterator[Block]:
    a, b = comparison.runs[-2:]
    flipped = group_by(comparison.flipped, lambda flip: flip.agent)
    by_agents = group_by(comparison.differences, lambda row: (row.agent_a, row.agent_b))
    for (agent_a, agent_b), own in by_agents.items():
        yield Heading(f"A is {agent_a} in {a.path}. B is {agent_b} in {b.path}.")
        yield _differences(own, comparison)
        if with_flips and agent_b in flipped:
            yield _flips(flipped[agent_b], comparison.description.case)
    if comparison.trends:
        yield _trends(comparison)


def comparison_opening(comparison: Comparison) -> list[Block]:
    """What was compared, what changed, and how sure that is."""
    rows, (a, b) = _worth_saying(comparison), _names(comparison)
    readings = {row.reading for row in comparison.differences}
    if readings >= {"worse", "better"}:
        verdict = f"{b} is worse than {a} in some ways, and better in others"
    elif clear := readings & {"worse", "better"}:
        verdict = f"{b} is {clear.pop()} than {a}"
    elif comparison.critical:
        verdict = f"{b} fails a critical {comparison.description.case} that {a} did better on"
    elif readings == {"same"}:
        verdict = f"{b} scores about the same as {a}"
    elif rows[0].difference:
        change = "higher" if rows[0].difference > 0 else "lower"
        cases = f"{comparison.description.case}s"
        verdict = f"{b} scores {change} than {a} on these {cases}, but might not on others"
    else:
        verdict = f"It is not clear whether {b} differs from {a}"
    return [
        Heading(verdict),
        *(Text(alert, "Warning", alarming=True) for alert in _alerts(comparison)),
        Text(_compared(comparison), "What was compared"),
        Text(" ".join(_result(comparison, rows)), "Result"),
        Text(" ".join(_certainty(comparison, rows[0])), "How sure"),
    ]


def _names(comparison: Comparison) -> tuple[str, str]:
    a, b = comparison.runs[-2:]
    first = comparison.differences[0]
    names = (a.path, b.path) if a.path != b.path else (first.agent_a, first.agent_b)
    # A name such as "before" would read as a word of the sentence.
    old, new = (f"“{name}”" if name.isalpha() else name for name in names)
    return old, new


def _overall(comparison: Comparison) -> list[Difference]:
    """For each agent and setting, the row of all its tasks, which comes after theirs."""
    return list({(row.agent_b, row.setting): row for row in comparison.differences}.values())


def _worth_saying(comparison: Comparison) -> list[Difference]:
    """The clear changes, the worst first. If there is none, the row that fell most."""
    overall = _overall(comparison)
    clear = [row for row in overall if row.reading in ("worse", "better")]
    said = {(row.agent_b, row.setting, row.reading) for row in clear}
    clear += [
        row
        for row in comparison.differences
        if row.reading in ("worse", "better")
        and (row.agent_b, row.setting, row.reading) not in said
    ]
    if not clear:
        return [min(reversed(overall), key=lambda row: (row.difference == 0, row.difference))]
    return sorted(clear, key=lambda row: (row.reading != "worse", -abs(row.difference)))


def _alerts(comparison: Comparison) -> Iterator[str]:
    if broken := comparison.critical:
        cases = count(len(broken), comparison.description.case)
        yield f"{cases} marked as critical got worse: {some_of(broken)}."
    if not any(row.mean_b for row in comparison.differences):
        yield "B scores 0% on everything. Read its replies before you draw any conclusion."
    if comparison.lost:
        yield f"B has no score at all for {some_of(comparison.lost)}, so that is not compared."
    if (missing := max(row.unscored for row in comparison.differences)) >= _MANY_UNSCORED:
        yield (
            f"Up to {percent(missing)} of a task's scores are missing on one side. The figures "
            "leave those out, so they may be too high or too low."
        )


def _compared(comparison: Comparison) -> str:
    a, b = comparison.runs[-2:]
    agents_a = list(dict.fromkeys(row.agent_a for row in comparison.differences))
    agents_b = list(dict.fromkeys(row.agent_b for row in comparison.differences))
    return (
        f"A (before) is {some_of(agents_a)} in {a.path}, and B (now) is {some_of(agents_b)} in "
        f"{b.path}. Each {comparison.description.case} that both have a score for is compared "
        "with itself."
    )


def _result(comparison: Comparison, rows: Sequence[Difference]) -> Iterator[str]:
    several_agents = len({row.agent_b for row in comparison.differences}) > 1
    several_tasks = any(row.task is None for row in comparison.differences)
    for row in rows[:_CHANGES_SAID]:
        whose = f" of {row.agent_b}" * several_agents
        task = f" in {row.task}" if row.task and several_tasks else ""
        yield (
            f"The score{whose}{task} is {percent(row.mean_a)} in A and {percent(row.mean_b)} in B "
            f"{comparison.description.setting(row.setting)}: {change_in_words(row.difference)}."
        )
    if rest := rows[_CHANGES_SAID:]:
        yield f"The table has {count(len(rest), 'more clear change')}."
    if flips := comparison.flipped:
        noun = comparison.description.case
        worse = scores_in_cases([(flip.task, flip.case) for flip in flips if flip.b < flip.a], noun)
        better = scores_in_cases(
            [(flip.task, flip.case) for flip in flips if flip.b > flip.a], noun
        )
        yield (
            f"Over all settings, {worse} went from mostly passing to mostly failing, and {better} "
            "the other way."
        )


def _certainty(comparison: Comparison, row: Difference) -> Iterator[str]:
    case = comparison.description.case
    if row.reading in ("worse", "better"):
        yield f"The {'loss' if row.reading == 'worse' else 'gain'} is unlikely to be chance."
    elif row.reading == "unclear":
        yield f"There are too few {case}s to tell a change from chance."
    yield (
        f"Judging by {count(row.cases, case)}, the change on others like them is "
        f"{range_in_words(row.low, row.high)} (with 95% confidence)."
    )
    if (rows := len(comparison.differences)) > 1:
        yield (
            "That range is wider than a single run's report would give, since the table below "
            f"has {rows:,} rows, and any one of them could stand out by chance."
        )
    if row.more_cases:
        yield f"About {count(row.more_cases, f'more {case}')} would {_settle(comparison)}."


def _settle(comparison: Comparison) -> str:
    margin = points(comparison.tolerance or INDIFFERENCE)
    return f"show either a real change, or that any change is within {margin}"


def _next_step(comparison: Comparison) -> Iterator[Block]:
    a, b = comparison.runs[-2:]
    agents = dict.fromkeys((row.agent_a, row.agent_b) for row in comparison.differences)
    words = list(dict.fromkeys((a.path, b.path)))
    if len(agents) == 1 and len(set(pair := next(iter(agents)))) > 1:
        words += ["--agent", pair[0], "--agent", pair[1]]
    if (
        comparison.flipped
        or comparison.critical
        or any(r.difference for r in comparison.differences)
    ):
        lead = "What to do next. Read each conversation that changed beside its earlier self:"
        yield Command(lead, shlex.join(["manyturn", "compare", *words, "--html", "changes.html"]))


def _differences(differences: Sequence[Difference], comparison: Comparison) -> Table:
    k = {row.k for row in differences}
    power = f"pass^{min(k)}" if len(k) == 1 else "pass^k"
    reliability = (
        Column("pass_k_a", f"{power} A", "percent"),
        Column("pass_k_b", f"{power} B", "percent"),
    )
    columns = (
        *_PLACE,
        Column("mean_a", "A", "percent"),
        Column("mean_b", "B", "percent"),
        Column("difference", "Change", "points"),
        Column("interval", "Interval", "points"),
        *[Column("k", "k", "count")] * (len(k) > 1),
        *(reliability if max(k) > 1 else ()),
        Column("cases", "Cases", "count"),
        Column("reading", "Verdict"),
    )
    rows = []
    for row in differences:
        more = row.more_cases
        reading = f"unclear: needs about {count(more, 'more case')}" if more else row.reading
        reading = "equal on these cases" if more and not row.difference else reading
        rows.append(with_interval(row) | {"task": row.task or ALL_TASKS, "reading": reading})
    notes = [
        "Change is B's score less A's, in percentage points. An interval says how B would differ "
        "on other cases like these. The 95% confidence is for all rows together. The "
        "release gate (`compare --gate`) asks instead whether these very cases got worse."
    ]
    if any(row.more_cases and row.difference for row in differences):
        notes.append(f"In an unclear row, that many more cases would {_settle(comparison)}.")
    if max(k) > 1:
        notes.append(f"{power} is the chance that {power[5:]} repeats of a case all pass.")
    if (words := comparison.description).settings:
        settings = dict.fromkeys(row.setting for row in differences)
        notes += (f"The rows of {name} give the score {words.setting(name)}." for name in settings)
    return Table("differences", "", columns, rows, " ".join(notes))


def _flips(flips: Sequence[Flip], noun: str) -> Table:
    worse = sum(flip.b < flip.a for flip in flips)
    rows = [
        asdict(flip) | {"case": at_turn(flip.case, flip.turn)}
        for flip in sorted(flips, key=lambda flip: flip.b - flip.a)[:_FLIPS_SHOWN]
    ]
    sides = (Column("a", "A", "percent"), Column("b", "B", "percent"))
    columns = (*_PLACE, Column("case", "Case"), *sides)
    title = f"Flipped: {worse:,} for the worse, {len(flips) - worse:,} for the better"
    note = (
        f"Each {noun} has a score for each setting and checked turn. These scores moved by more "
        "than 50 points."
    )
    note += f" The first {len(rows)} are shown, and --json lists all." * (len(flips) > len(rows))
    return Table("flipped", title, columns, rows, note)


def _trends(comparison: Comparison) -> Table:
    runs = comparison.runs
    several = len({trend.agent for trend in comparison.trends}) > 1
    columns = (
        *[AGENT] * several,
        *_PLACE,
        *(Column(str(n), f"{n}: {run.started[5:10]}", "percent") for n, run in enumerate(runs, 1)),
        Column("slope", "Change per run", "points"),
        Column("interval", "Interval", "points"),
        Column("reading", ""),
    )
    rows = [
        with_interval(trend)
        | {str(n): mean for n, mean in enumerate(trend.means, 1)}
        | {"task": trend.task or ALL_TASKS}
        | {"reading": "falling" if trend.high < 0 else "rising" if trend.low > 0 else ""}
        for trend in comparison.trends
    ]
    note = "; ".join(f"{n} is {run.path}" for n, run in enumerate(runs, 1))
    return Table("trends", "Over time", columns, rows, f"The runs are in order of date: {note}.")
