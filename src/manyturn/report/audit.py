"""An audit in words: what it found, what to do about it, and then the cases."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from manyturn.auditing.findings import Audit, Cause, FreeCase, UnauditedCase, UnpassableCase
from manyturn.core.table import TASK, Column, Table, group_by
from manyturn.core.text import count, dollars, shorten
from manyturn.report.blocks import Block, Heading, Note, Text

_MOST_LISTED = 20
_MOST_NAMED = 5
_RULE_CURE = (
    "Make each check require something that the user never said, or have the user mention a "
    "wrong answer too, and forbid that one."
)
_JUDGE_CURE = "Where the judge gave the marks, make the rubric stricter or change the judge."
_CAUSES: Mapping[Cause, str] = {
    "no-gold": "It is not known whether {cases} can be passed. Give each checked turn a `gold`",
    "needs-tools": "A judge would rate the tool calls in {cases}, and a gold reply is only text",
    "needs-judge": "Only a judge can grade {cases} in full. Name one with --helper",
    "needs-helper": "A simulated user or other helper has to play {cases}. Name one with --helper",
    "unscored": "A conversation was left unscored in {cases}",
}


def outline_audit(audit: Audit) -> Iterator[Block]:
    if audit.stopped:
        yield Text(f"The audit stopped early, so it may have missed some cases. {audit.stopped}")
    yield from map(Text, _findings(audit))
    for cause, cases in group_by(audit.unaudited, lambda case: case.cause).items():
        yield Text(_not_audited(cause, cases))
    if audit.planted:
        yield Text(_judge_findings(audit))
    if audit.free:
        yield _free_table(audit.free)
    if audit.unpassable:
        yield Heading("Unpassable cases")
        yield from (Text(f"{case.case}: {case.reason}") for case in audit.unpassable[:_MOST_LISTED])
        if more := _more(len(audit.unpassable)):
            yield Note(more)
    if any(kind.judged or kind.answers for kind in audit.planted):
        yield _planted_table(audit)
    cost = f" The helpers cost {dollars(audit.cost)}." if audit.cost else ""
    yield Note(f"Settings: {', '.join(audit.settings)}. Agents: {', '.join(audit.agents)}.{cost}")


def _findings(audit: Audit) -> Iterator[str]:
    total = count(audit.cases, "case")
    free, unpassable = _cases(audit.free), _cases(audit.unpassable)
    if free:
        cures = dict.fromkeys(_JUDGE_CURE if case.judged else _RULE_CURE for case in audit.free)
        yield (
            f"{free:,} of {total} {'is' if free == 1 else 'are'} free: an agent that knows nothing "
            f"earns marks there, so a score overstates what an agent can do. {' '.join(cures)}"
        )
    if unpassable:
        yield (
            f"{unpassable:,} of {total} cannot be passed: the gold reply fails, or the checks "
            "contradict each other. Correct the check or the gold reply."
        )
    if not (free or unpassable):
        partly = _cases(audit.unaudited)
        rest = f" But {partly:,} of them could not be audited in full." if partly else ""
        yield f"The audit found nothing free and nothing unpassable in {total}.{rest}"
    if audit.lucky:
        yield (
            f"A guess between two answers earns marks in {count(audit.lucky, 'case')}. "
            "That is chance, and does not make a case free."
        )


def _not_audited(cause: Cause, cases: Sequence[UnauditedCase]) -> str:
    names = ", ".join(case.case for case in cases[:_MOST_NAMED])
    others = f" and {len(cases) - _MOST_NAMED:,} more" if len(cases) > _MOST_NAMED else ""
    said = _CAUSES[cause].format(cases=f"{count(len(cases), 'case')} ({names}{others})")
    return f"{said}. The first cause: {cases[0].reason}" if cause == "unscored" else f"{said}."


def _judge_findings(audit: Audit) -> str:
    planted = count(sum(kind.planted for kind in audit.planted), "planted wrong answer")
    judged = sum(kind.judged for kind in audit.planted)
    passed = sum(kind.passed for kind in audit.planted)
    by_rules = sum(kind.passed_by_rules for kind in audit.planted)
    said = [f"Of {planted}, the judge rated {judged:,} and passed {passed:,}."]
    if not judged:
        said = [f"The judge rated none of the {planted}, so this says nothing about it."]
    if passed:
        said.append("Read those with --json, and make the rubric stricter or change the judge.")
    if by_rules:
        said.append(f"Rules passed {by_rules:,}, which --json lists.")
    return " ".join(said)


def _free_table(free: Sequence[FreeCase]) -> Table:
    groups = list(group_by(free, lambda case: (case.task, case.case)).values())
    rows = []
    for group in groups[:_MOST_LISTED]:
        best = max(group, key=lambda case: case.score)
        agents = ", ".join(dict.fromkeys(case.agent for case in group))
        shown = {"score": best.score, "agents": agents, "reply": shorten(best.reply, 50)}
        rows.append({"task": best.task, "case": best.case, **shown})
    columns = [
        TASK,
        Column("case", "Case"),
        Column("score", "Best score", "share"),
        Column("agents", "Earned by"),
        Column("reply", "For example"),
    ]
    return Table("free", "Free cases", columns, rows, _more(len(groups)))


def _planted_table(audit: Audit) -> Table:
    counts = {
        "planted": "Planted",
        "judged": "Rated by the judge",
        "passed": "Passed by the judge",
        "passed_by_rules": "Passed by rules",
    }
    columns = [Column("kind", "Kind"), *(Column(*named, "count") for named in counts.items())]
    rows = [{column.key: getattr(kind, column.key) for column in columns} for kind in audit.planted]
    return Table("planted", "Planted wrong answers", columns, rows)


def _cases(found: Iterable[FreeCase | UnpassableCase | UnauditedCase]) -> int:
    return len({(each.task, each.case) for each in found})


def _more(found: int) -> str:
    return f"And {found - _MOST_LISTED:,} more. --json lists all." if found > _MOST_LISTED else ""
