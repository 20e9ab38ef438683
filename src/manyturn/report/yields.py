"""How many of the cases that were tried were accepted, and why the others were not."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, Self

from msgspec import Struct

from manyturn.authoring.generator import CaseAttempt, Flaw
from manyturn.core.table import Column, Table
from manyturn.core.text import shorten
from manyturn.report.blocks import Block, Note
from manyturn.report.outline import spending_notes
from manyturn.store.ledger import Spending

_EXAMPLES = 15


class YieldCounts(Struct, frozen=True):
    task: str
    setting: str
    tried: int
    accepted: int
    repaired: int
    """Of those accepted."""


class Rejection(Struct, frozen=True):
    case: str
    task: str
    setting: str
    flaws: tuple[Flaw, ...]


class Yield(Struct, frozen=True):
    rows: list[YieldCounts]
    rejected: list[Rejection]
    written: int
    problems: list[str]
    spending: list[Spending]

    @classmethod
    def of(
        cls,
        results: Sequence[CaseAttempt[Any, Any]],
        problems: list[str],
        spending: list[Spending],
        written: int | None = None,
    ) -> Self:
        places = [(it.case.task, it.setting) for it in results]
        accepted = [
            (place, it) for place, it in zip(places, results, strict=True) if not it.outcome.flaws
        ]
        passed = Counter(place for place, _ in accepted)
        repaired = Counter(place for place, it in accepted if it.outcome.repaired)
        rows = [
            YieldCounts(*it, tried, passed[it], repaired[it])
            for it, tried in Counter(places).items()
        ]
        rejected = [
            Rejection(it.case.id, it.case.task, it.setting, it.outcome.flaws)
            for it in results
            if it.outcome.flaws
        ]
        return cls(
            rows, rejected, len(accepted) if written is None else written, problems, spending
        )


def outline_yield(made: Yield, order: Sequence[str]) -> Iterator[Block]:
    """`order` is that of the settings."""
    several = len(order) > 1
    place = (Column("task", "Data"), *[Column("setting", "Mode")] * several)
    tasks = list(dict.fromkeys(row.task for row in made.rows))

    def ordered(rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
        return sorted(rows, key=lambda it: (tasks.index(it["task"]), order.index(it["setting"])))

    figures = (
        Column("tried", "Tried", "count"),
        Column("accepted", "Accepted", "count"),
        *[Column("repaired", "After a repair", "count")] * any(it.repaired for it in made.rows),
        Column("share", "Yield", "percent"),
    )
    rows = [
        {name: getattr(row, name) for name in row.__struct_fields__}
        | {"share": row.accepted / row.tried}
        for row in made.rows
    ]
    yield Table("yield", "Yield", (*place, *figures), ordered(rows))
    if causes := _causes(made.rejected):
        why = (Column("cause", "Cause"), Column("count", "Items", "count"), Column("ids", "Which"))
        note = "An item can have several causes. --json gives each in full."
        yield Table("causes", "Why not", (*place, *why), ordered(causes), note)
    if not made.written:
        yield Note("Nothing was accepted.", alarming=True)
    yield from spending_notes(made.spending, named=True)


def _causes(rejected: Sequence[Rejection]) -> list[dict[str, Any]]:
    cases = defaultdict(list)
    for it in rejected:
        for cause in dict.fromkeys(flaw.cause for flaw in it.flaws):
            cases[it.task, it.setting, cause].append(shorten(it.case.rpartition("/")[2], 20))
    return [
        {
            "task": task,
            "setting": setting,
            "cause": cause,
            "count": len(ids),
            "ids": " ".join(ids[:_EXAMPLES]) + " …" * (len(ids) > _EXAMPLES),
        }
        for (task, setting, cause), ids in cases.items()
    ]
