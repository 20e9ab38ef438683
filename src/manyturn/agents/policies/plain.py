"""The policies that only choose how far back to go."""

from manyturn.agents.policies.base import History, View
from manyturn.core.model import Ask


class All:
    async def show(self, history: History, ask: Ask) -> View:
        return history.view()


class Window:
    """The longest recent history that fits."""

    async def show(self, history: History, ask: Ask) -> View:
        return history.view(0 if history.room is None else history.earliest(history.room))


class Nothing:
    """Only the newest message: the floor, which shows what needs no memory."""

    async def show(self, history: History, ask: Ask) -> View:
        return history.view(len(history.past))
