"""What `fix` found: the gain, what broke, the cost, and the lines to paste."""

import shlex
from collections.abc import Iterator

from msgspec.structs import asdict

from manyturn.agents.policies.choice import DEFAULT, read_policy
from manyturn.agents.policies.mitigations import MITIGATIONS
from manyturn.core.table import Column, Table, collect
from manyturn.core.text import count, listed, shorten
from manyturn.diagnosis.fix.results import Candidate, Confirmation, Fix
from manyturn.report.blocks import Block, Command, Heading, Note, Text, cell
from manyturn.report.costs import spending_notes

_BROKEN_SHOWN = 5


def outline_fix(fix: Fix) -> Iterator[Block]:
    yield Heading(f"{fix.agent}: {_verdict(fix)}")
    if winner := fix.winner:
        yield Text(" ".join(_sentences(winner)))
        yield from _broken(winner)
    if fix.best:
        yield from _to_paste(fix.best, fix.stateful)
    if len(fix.candidates) > 1:
        yield _search(fix)
    for one in fix.candidates:
        if one.cause:
            yield Note(f"{_name(one)}: {one.unscored:,} unscored. {shorten(one.cause, 300)}", True)
    if fix.unscored:
        missing = count(len(fix.unscored), "held-out score")
        yield Note(f"{missing} missing. The first: {shorten(fix.unscored[0], 300)}", True)
    for reason, changes in collect((one.reason, one.change) for one in fix.skipped).items():
        yield Note(f"Not tried, since {reason.rstrip('.')}: {listed(changes)}.")
    if fix.calls:
        yield Note(f"Searching for fixes has taken {count(fix.calls, 'call')} on this run.")
    yield from spending_notes(fix.spending)


def _verdict(fix: Fix) -> str:
    if fix.best:
        change = f"the policy {fix.best.policy}" if fix.best.system is None else "a system prompt"
        return f"{change} holds up"
    if not fix.failures:
        return "nothing fails, so there is nothing to fix"
    if not fix.complete:
        return "the search is not finished"
    return "no fix holds up" if fix.tried else "there is no change to try"


def _name(change: Candidate | Confirmation) -> str:
    return change.policy if change.system is None else f'system "{shorten(change.system, 50)}"'


def _sentences(winner: Confirmation) -> Iterator[str]:
    before, after = cell(winner.before, "percent"), cell(winner.after, "percent")
    yield (
        f"On {count(winner.cases, 'case')} that the search did not use, the agent scored {before} "
        f"unchanged, and {after} with {_name(winner)}, the search's winner."
    )
    if winner.by_conversation:
        yield "A conversation counts by its lowest score."
    interval = cell((winner.low, winner.high), "points")
    yield f"The gain is {cell(winner.gain, 'points')} points (95% interval {interval})."
    yield f"It cured {count(winner.cured, 'case')} and broke {winner.broke or 'none'}."
    if winner.low <= 0:
        yield (
            "That could be chance. More cases could settle it."
            if winner.gain > 0
            else "In all, it did not help."
        )
        return
    if not winner.holds:
        yield f"But it lacks {winner.lacking:.0%} of the scores, too many to call it a fix."
        return
    if winner.recovered is not None:
        yield f"The gain is {cell(winner.recovered, 'share')} of the gap from the baseline."
    changes = {"tokens": winner.tokens, "cost": winner.cost}
    if known := [
        f"{name} by {cell(by, 'change')}" for name, by in changes.items() if by is not None
    ]:
        yield f"It changes a conversation's {listed(known)}."


def _broken(winner: Confirmation) -> Iterator[Table]:
    columns = (
        Column("case", "Case"),
        Column("setting", "Setting"),
        Column("turn", "Turn", "count"),
        Column("reason", "Reason"),
    )
    shown, rest = winner.broken[:_BROKEN_SHOWN], winner.broken[_BROKEN_SHOWN:]
    rows = [asdict(one) | {"reason": shorten(one.reason, 80)} for one in shown]
    note = "An agent that answers differently each time also breaks some by chance."
    if rows:
        more = f" --json lists {len(rest):,} more." * bool(rest)
        yield Table("broken", "What it broke", columns, rows, note + more)


def _to_paste(best: Confirmation, stateful: bool) -> Iterator[Block]:
    if best.system == "":
        yield Text("To use it, leave out the prompt that --system gave the agent.")
    elif best.system:
        yield Command("To use it, end your system prompt with:", best.system)
        yield Command("In a run:", f"--system {shlex.quote(best.system)}")
    else:
        yield from _policy_to_paste(best.policy, stateful)


def _policy_to_paste(label: str, stateful: bool) -> Iterator[Block]:
    policy = read_policy(label)
    call = f'manyturn.mitigate(messages, "{label}"{", rewrite=ask_your_model" * policy.by_model})'
    if policy.name in MITIGATIONS and not policy.timestamped:
        line = f'text = {call}[-1]["content"]' if stateful else f"messages = {call}"
        yield Command(f"To use it, before each call to the {'bot' if stateful else 'model'}:", line)
    elif policy.name != DEFAULT:
        yield Text("Your application needs a memory of its own of this kind.")
    yield Command("In a run:", f"--policy {shlex.quote(label)}")


def _search(fix: Fix) -> Table:
    columns = (
        Column("change", "Change"),
        Column("conversations", "Conversations", "count"),
        Column("mean", "Score", "percent"),
    )
    rows = [asdict(one) | {"change": _name(one)} for one in fix.candidates]
    note = "The worse half is dropped after each round, so rows differ in their conversations."
    return Table("search", "The search", columns, rows, note)
