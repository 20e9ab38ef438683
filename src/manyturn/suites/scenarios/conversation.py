"""Playing a scenario, in one message or turn by turn."""

from collections.abc import Mapping
from dataclasses import dataclass

from manyturn.engine.chat import Chat
from manyturn.suites.scenarios.scenario import Persona, Scenario, Step, StepNotes
from manyturn.suites.scenarios.settings import one_message
from manyturn.suites.scenarios.stress import Stress
from manyturn.suites.scenarios.user import CONTINUE, SimulatedUser

CAPPED = "capped"


@dataclass(frozen=True)
class Conversation:
    scenario: Scenario
    chat: Chat
    prompts: Mapping[str, str]

    async def in_one_message(self) -> None:
        await self._begin()
        number = max(self.scenario.checked(), default=len(self.scenario.steps))
        gold = self.scenario.steps[number - 1].gold
        await self._say(number, Step(gold=gold), one_message(self.scenario))

    async def turn_by_turn(self) -> str | None:
        """Says how the last simulated user ended, if there is one."""
        await self._begin()
        stress, ending = Stress(self.scenario, self.chat), None
        for number, step in enumerate(self.scenario.steps, 1):
            lead_in = await stress.before(number)
            if step.simulate:
                ending = await self._simulate(number, step, step.simulate, lead_in)
            elif step.kind == "filler" and step.gold:
                await self.chat.offer(step.user, step.gold, kind="filler", notes=StepNotes(number))
            else:
                await self._say(number, step, lead_in + step.user)
        return ending

    async def _begin(self) -> None:
        if any(check.name in ("tool", "not_tool") for check in self.scenario.checks()):
            self.chat.require_tool_calls()
        await self.chat.instruct(self.scenario.system)

    async def _simulate(self, number: int, step: Step, persona: Persona, lead_in: str) -> str:
        user = SimulatedUser(persona, self.chat.ask, self.prompts)
        move = await user.move(self.chat.turns, opening=True)
        for _ in range(persona.max_turns):
            await self._say(number, step, lead_in + move.message)
            move, lead_in = await user.move(self.chat.turns, opening=False), ""
            if move.status != CONTINUE:
                return move.status
        return CAPPED

    async def _say(self, number: int, step: Step, text: str) -> None:
        tools = self.scenario.tools
        await self.chat.say(
            text, kind=step.kind, gold=step.gold, notes=StepNotes(number), tools=tools
        )
