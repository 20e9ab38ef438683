"""What a command's calls are estimated to cost, and what they did cost."""

from collections.abc import Iterator, Sequence

from msgspec.structs import asdict

from manyturn.core.table import Column, Table
from manyturn.core.text import count, dollars
from manyturn.engine.estimate import THOUGHT_TOKENS, Estimate
from manyturn.report.blocks import Block, Heading, Note
from manyturn.store.ledger import Spending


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
    jobs = count(estimate.conversations, noun)
    yield Heading(f"{jobs} to {verb}: up to {calls_and_cost(estimate)}")
    if estimate.spending:
        yield Table("estimate", "", columns, [asdict(row) for row in estimate.spending])
        yield Note(
            f"This takes each reply as {estimate.reply_tokens} tokens, with no cache and no early "
            f"stop. A model that is known to reason gets {THOUGHT_TOKENS:,} more, and may use many "
            "times that: --budget sets a limit. Nothing was called."
        )


def calls_and_cost(estimate: Estimate) -> str:
    cost = "an unknown cost" if estimate.cost is None else f"about {dollars(estimate.cost)}"
    return f"{count(estimate.calls, 'call')}, at {cost}"


def spending_notes(spending: Sequence[Spending], always_named: bool = False) -> Iterator[Note]:
    """A note for each model and role, which names them if there are several."""
    return (Note(_spending(row, always_named or len(spending) > 1)) for row in spending)


def _spending(spending: Spending, named: bool) -> str:
    cut = f", {spending.truncated:,} cut off at the limit on tokens" * bool(spending.truncated)
    parts = [count(spending.calls, "reply", "replies") + cut]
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
    whose = f"{spending.model}, in the role of {spending.role}: " if named else ""
    return f"{whose}{'; '.join(parts)}."
