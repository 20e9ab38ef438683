"""What `shrink` found, in a few plain sentences."""

from collections.abc import Iterator

from manyturn.core.table import Column, Table
from manyturn.core.text import count, dollars, shorten
from manyturn.diagnosis.shrinker import FailureRate, Outcome, Shrunk
from manyturn.engine.estimate import Estimate
from manyturn.report.blocks import Block, Command, Heading, Note, Text, cell
from manyturn.report.costs import calls_and_cost, outline_estimate

_LONGEST_MESSAGE = 200
_WHY_NOT: dict[Outcome, str] = {
    "passes": "the failure does not recur with this agent",
    "fails-in-one-message": "it fails in one message too, so the turns are not to blame",
    "chance": "it does not fail more often over turns than in one message, beyond chance",
    "unscored": "it could not be scored",
    "stopped": "the search stopped early, and the same command carries on",
}


def outline_shrunk(shrunk: Shrunk) -> Iterator[Block]:
    who = f"{shrunk.agent}, {shrunk.case}"
    if shrunk.outcome == "shrunk":
        yield Heading(f"{who}: it fails with {len(shrunk.turns)} of {shrunk.turns_before} turns")
    else:
        yield Heading(f"{who}: not shrunk")
        cut = f"Cut down to {count(len(shrunk.turns), 'turn')}, " if shrunk.turns else ""
        yield Text(f"No scenario was written. {(cut + _WHY_NOT[shrunk.outcome]).capitalize()}.")
    if shrunk.multi.plays and shrunk.single.plays:
        yield Text(
            f"Over turns it failed {_rate(shrunk.multi)}. In one message it failed "
            f"{_rate(shrunk.single)}. {shrunk.reason}"
        )
    if shrunk.command:
        rows = [
            {"turn": turn, "message": shorten(text, _LONGEST_MESSAGE)}
            for turn, text in zip(shrunk.turns, shrunk.messages, strict=True)
        ]
        columns = (Column("turn", "Turn", "count"), Column("message", "The user says"))
        kept = f"{shrunk.sentences:,} of {count(shrunk.sentences_before, 'sentence')} are left."
        yield Table("shrunk", "", columns, rows, note=kept)
        yield Command("Play the scenario:", shrunk.command)
    if shrunk.unscored:
        blank = f"{count(shrunk.unscored, 'play')} got no score, which counts neither way."
        yield Note(f"{blank} The first: {shrunk.why_unscored}", alarming=True)
    cost = f", for {dollars(shrunk.cost)}" if shrunk.cost else ""
    tried = count(shrunk.candidates, "candidate")
    yield Note(f"It took {tried} and {count(shrunk.calls, 'call')} to the agent{cost}.")


def outline_shrink_estimate(estimate: Estimate) -> Iterator[Block]:
    _, *rest = outline_estimate(estimate)
    yield Heading(f"A typical search: about {calls_and_cost(estimate)}")
    yield from rest
    yield Note(
        "It assumes a failure that always recurs, and needs two turns before the last. One that "
        "needs more, or comes only now and then, takes more calls."
    )


def _rate(rate: FailureRate) -> str:
    interval = cell((rate.low, rate.high), "share")
    plays = f"{rate.failed} of {count(rate.plays, 'play')}"
    return f"in {plays} ({cell(rate.rate, 'share')}; 95% interval {interval})"
