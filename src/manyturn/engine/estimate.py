"""What a run would cost, found by playing it against stand-ins in a scratch copy of the store."""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from msgspec import Struct

from manyturn.agents.participants import Participants
from manyturn.core.messages import Message, Reply, Request, Usage, rough_tokens, rough_usage
from manyturn.core.model import Model
from manyturn.engine.job_runner import JobResult
from manyturn.engine.plan import make_plan
from manyturn.engine.runner import Runner
from manyturn.engine.schedule import ProgressListener
from manyturn.engine.suite import Suite
from manyturn.store import database
from manyturn.store.ledger import Spending
from manyturn.store.writer import Writer

REPLY_TOKENS = 250
THOUGHT_TOKENS = 1000
"""What is assumed for each reply of a model that is known to reason."""
FOR_ESTIMATE: dict[str, Any] = {"budget": None, "engine": "local"}
"""The keys of a configuration that an estimate overrides."""


class Estimate(Struct, frozen=True):
    """The cost of what is still to play, if no conversation ends early and replies are typical."""

    conversations: int
    spending: list[Spending]
    reply_tokens: int = REPLY_TOKENS

    @property
    def calls(self) -> int:
        return sum(row.calls for row in self.spending)

    @property
    def cost(self) -> float | None:
        costs = [row.cost for row in self.spending if row.cost is not None]
        return sum(costs) if len(costs) == len(self.spending) else None


class StandIn(Model):
    """Counts what the real model would be sent, and never gives an answer that ends a case."""

    def __init__(self, real: Model) -> None:
        self.label, self.identity = real.label, real.identity
        self.stateful, self.mutable = real.stateful, real.mutable
        self.takes_system = real.takes_system
        self._real = real

    def tune(self, request: Request) -> Request:
        return self._real.tune(request)

    def price(self, usage: Usage) -> float | None:
        return self._real.price(usage)

    def context(self) -> int | None:
        return self._real.context()

    async def complete(self, request: Request) -> Reply:
        text = request.example or "Hmm." * min(REPLY_TOKENS, request.max_tokens)
        thought = min(THOUGHT_TOKENS, request.reasoning_tokens) * self._real.reasons
        tools = [Message("system", repr(tool)) for tool in request.tools]
        usage = rough_usage([*tools, *request.messages], rough_tokens(text) + thought)
        return Reply(text=text, usage=usage, cost=self.price(usage))


class _JobCounter(ProgressListener):
    conversations = 0

    def finished(self, outcome: JobResult) -> None:
        self.conversations += 1


async def estimate(
    suite: Suite[Any], participants: Participants, folder: Path | None, rest_of: Path | None = None
) -> Estimate:
    """What the run would cost. The suite must be configured with `FOR_ESTIMATE`."""
    plan = make_plan(suite, participants, rest_of)

    async def play(store: Writer, listener: ProgressListener) -> bool:
        async with Runner(store, suite, stand_ins(participants), listener) as runner:
            return await runner.play(plan)

    return await count_calls(folder, play)


def stand_ins(participants: Participants) -> Participants:
    agents = {
        label: replace(agent, model=StandIn(agent.model), policy=agent.policy.for_estimate())
        for label, agent in participants.agents.items()
    }
    return Participants(
        agents, {role: StandIn(model) for role, model in participants.helpers.items()}
    )


async def count_calls(
    folder: Path | None,
    work: Callable[[Writer, ProgressListener], Awaitable[bool]],
    experiments: bool = False,
    trials: bool = False,
) -> Estimate:
    counter = _JobCounter()
    with database.scratch(folder) as copy:
        store = Writer(copy)
        store.clear_ledger()
        await work(store, counter)
        return Estimate(counter.conversations, store.spending(experiments, trials))
