"""How many of the cases that were tried were accepted, and why the others were not."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, Self

from msgspec import Struct
from msgspec.structs import asdict

from manyturn.authoring.generator import CaseAttempt, Flaw
from manyturn.core.table import Column, Table, group_by
from manyturn.core.text import shorten
from manyturn.report.blocks import Block, Note
from manyturn.report.costs import spending_notes
from manyturn.store.ledger import Spending

_EXAMPLES = 15


class YieldCounts(Struct, frozen=True):
    task: str
    setting: str
    tried: int
    accepted: int
    repaired: int
    """How many of the accepted cases needed a repair."""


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
        by_place = group_by(results, lambda result: (result.case.task, result.setting))
        rows = []
        for place, tried in by_place.items():
            accepted = [result.outcome for result in tried if not result.outcome.flaws]
            repaired = sum(bool(outcome.repaired) for outcome in accepted)
            rows.append(YieldCounts(*place, len(tried), len(accepted), repaired))
        rejected = [
            Rejection(result.case.id, result.case.task, result.setting, result.outcome.flaws)
            for result in results
            if result.outcome.flaws
        ]
        written = len(results) - len(rejected) if written is None else written
        return cls(rows, rejected, written, problems, spending)


def outline_yield(made: Yield, order: Sequence[str]) -> Iterator[Block]:
    """The yield as report blocks. `order` lists the settings in the order to show them."""
    several = len(order) > 1
    place = (Column("task", "Data"), *[Column("setting", "Mode")] * several)
    tasks = list(dict.fromkeys(row.task for row in made.rows))

    def ordered(rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
        return sorted(rows, key=lambda row: (tasks.index(row["task"]), order.index(row["setting"])))

    figures = (
        Column("tried", "Tried", "count"),
        Column("accepted", "Accepted", "count"),
        *[Column("repaired", "After a repair", "count")] * any(row.repaired for row in made.rows),
        Column("share", "Yield", "percent"),
    )
    rows = [asdict(row) | {"share": row.accepted / row.tried} for row in made.rows]
    yield Table("yield", "Yield", (*place, *figures), ordered(rows))
    if causes := _causes(made.rejected):
        why = (Column("cause", "Cause"), Column("count", "Items", "count"), Column("ids", "Which"))
        note = "An item can have several causes. --json gives each in full."
        yield Table("causes", "Why not", (*place, *why), ordered(causes), note)
    if not made.written:
        yield Note("Nothing was accepted.", alarming=True)
    yield from spending_notes(made.spending, always_named=True)


def _causes(rejected: Sequence[Rejection]) -> list[dict[str, Any]]:
    cases = defaultdict(list)
    for rejection in rejected:
        name = shorten(rejection.case.rpartition("/")[2], 20)
        for cause in dict.fromkeys(flaw.cause for flaw in rejection.flaws):
            cases[rejection.task, rejection.setting, cause].append(name)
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
