"""Every live call passes here, to be counted, and stopped by the budget or by an outage."""

import asyncio
from collections import Counter

from manyturn.core.errors import BudgetSpent, Fault, Restart, RunStopped
from manyturn.core.messages import Reply, Request, rough_usage
from manyturn.core.model import Model
from manyturn.core.text import dollars

FAULTS_IN_A_ROW = 8


class Meter:
    def __init__(self, budget: float | None, spent: float) -> None:
        self.calls = 0
        self.spent = spent
        self.reasoners: set[str] = set()
        """The labels of the models that have been seen to reason."""
        self._budget = budget
        self._held: list[float] = []
        self._settled = asyncio.Event()
        self._faults: Counter[str] = Counter()
        """The faults in a row, for each model that has been called."""

    async def call(self, model: Model, request: Request) -> Reply:
        held = await self._hold(model, request)
        try:
            reply = await model.complete(request)
        except Fault as fault:
            if not isinstance(fault, Restart):  # That one counts once its restarts run out.
                self.failed(model, fault)
            raise
        finally:
            self._held.remove(held)
            self._settled.set()
        self.answered(model, reply)
        self.calls += 1
        self.spent += reply.cost or 0.0
        return reply

    def answered(self, model: Model, reply: Reply) -> None:
        if reply.shows_reasoning:
            self.reasoners.add(model.label)
        if not reply.lost_to_cap:
            self._faults[model.label] = 0

    def failed(self, model: Model, fault: Fault) -> None:
        self._faults[model.label] += 1
        if self._faults[model.label] >= FAULTS_IN_A_ROW:
            raise RunStopped(
                f"{FAULTS_IN_A_ROW} calls in a row failed. The last: {fault}"
            ) from fault

    async def _hold(self, model: Model, request: Request) -> float:
        """Reserves the most that a call can cost, so a budget is passed by one call at most."""
        while True:
            dearest = self._dearest(model, request)
            if not dearest or self._budget is None or self.spent + sum(self._held) < self._budget:
                self._held.append(dearest)
                return dearest
            if self.spent >= self._budget:
                raise BudgetSpent(
                    f"The budget of {dollars(self._budget)} is spent. Raise --budget to go on."
                )
            self._settled.clear()
            await self._settled.wait()

    def _dearest(self, model: Model, request: Request) -> float:
        if self._budget is None:
            return 0.0
        price = model.price(rough_usage(request.messages, model.cap(request)))
        # A Python agent's first reply shows what it costs, so that call is made alone.
        is_first = model.label not in self._faults
        return self._budget if price is None and is_first else price or 0.0
