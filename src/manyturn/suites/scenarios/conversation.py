"""Plays a scenario, in one message or turn by turn."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

from manyturn.core.tokens import count_tokens, parse_size
from manyturn.engine.chat import Chat
from manyturn.graders.checks.registry import ON_TOOL_CALLS
from manyturn.graders.consent import gives_consent
from manyturn.suites import filler
from manyturn.suites.filler import SMALL_TALK
from manyturn.suites.pools import shuffled
from manyturn.suites.scenarios import user_v1
from manyturn.suites.scenarios.captures import STAND_IN, captures_in, capturing
from manyturn.suites.scenarios.scenario import (
    IRRELEVANT,
    PADDED,
    SWITCH,
    ScenarioCase,
    ScenarioStep,
    StepNotes,
    one_message,
)
from manyturn.suites.simulated_user import Say, SimulatedUser

NO_VALUE = "no-value"
"""Why a conversation stops at a turn that needs a value which no reply gave."""

_LONGEST_PADDING = 2000
_BACK = "Anyway, back to what we were talking about before."
_TOPICS = """
Something else entirely: my bread keeps coming out dense.
It may need longer to rise. Is your kitchen cold?
It is, rather. Where should I leave the dough?
In the oven, switched off, with its light on.

Let me change the subject. I'd like to take up running.
Start gently, and mix running with walking.
And how do I know if I'm overdoing it?
You should be able to talk as you go. Rest if anything hurts.

Unrelated, but the leaves of my fern are going brown.
Dry air is the usual cause. Is it near a heater?
Right above one. Where would it do better?
Somewhere humid, out of direct sun, such as a bathroom.

Put that aside for a moment. I want to learn the guitar.
Begin with a few open chords and a song you like.
My fingertips hurt when I try. Does that pass?
It does, as the skin hardens. Practise little and often.

A different question: why are my night photos blurry?
The shutter stays open longer, so any shake shows.
I have no tripod. What else could I do?
Rest the camera on a wall, and use its timer.
"""
_DIGRESSIONS = [topic.split("\n") for topic in _TOPICS.strip().split("\n\n")]


class Stress:
    """The turns that a setting inserts between a scenario's own. `multi` inserts none."""

    def __init__(self, scenario: ScenarioCase, chat: Chat) -> None:
        self._chat = chat
        self._name, _, amount = chat.setting.partition("@")
        self._amount = parse_size(amount) if amount else 0
        self._interrupted = _steps_to_interrupt(scenario) if amount else set()
        own = {step.user for step in scenario.steps}
        small_talk = [exchange for exchange in SMALL_TALK if exchange[0] not in own] or SMALL_TALK
        self._small_talk = itertools.cycle(shuffled(chat.random, small_talk))
        self._digressions = itertools.cycle(shuffled(chat.random, _DIGRESSIONS))

    async def before(self, number: int) -> str:
        """Inserts any turns due before this step, and returns a lead-in for the step's message."""
        if number not in self._interrupted:
            return ""
        for text, reply in self._exchanges():
            await self._chat.offer(text, reply, kind="filler")
        return f"{_BACK} " if self._name == SWITCH and number > 1 else ""

    def _exchanges(self) -> Iterator[tuple[str, ...]]:
        if self._name == IRRELEVANT:
            yield from itertools.islice(self._small_talk, self._amount)
        elif self._name == SWITCH:
            for lines in itertools.islice(self._digressions, self._amount):
                yield from zip(lines[::2], lines[1::2], strict=True)
        elif self._name == PADDED:
            yield from self._padding()

    def _padding(self) -> Iterator[tuple[str, str]]:
        """Padding, measured by the real replies, since a bot that answers itself may say less."""
        left = self._amount
        while left > 0:
            yield filler.compose(filler.invent, self._chat.random, min(left, _LONGEST_PADDING))
            added = self._chat.turns[-1]
            left -= count_tokens(added.user) + count_tokens(added.reply)


def _steps_to_interrupt(scenario: ScenarioCase) -> set[int]:
    """The steps to insert turns before. A scenario's own filler shows where it is safe to."""
    pairs = enumerate(itertools.pairwise(step.kind == "filler" for step in scenario.steps), 2)
    after_filler = {number for number, (before, now) in pairs if before and not now}
    return after_filler or set(scenario.checked()) - {1} or {len(scenario.steps)}


@dataclass(frozen=True)
class ScenarioPlayer:
    scenario: ScenarioCase
    chat: Chat
    user_prompt: str
    user_version: int

    async def in_one_message(self) -> None:
        await self._begin()
        number = self.scenario.last_checked()
        gold = self.scenario.steps[number - 1].gold
        gold = None if self.scenario.reused_in(gold) else gold
        say, message = self._make_say(number, ScenarioStep(gold=gold)), one_message(self.scenario)
        if self._would_confirm(number):
            await SimulatedUser(goal=message).talk_at_once(self.chat, say)
        else:
            await say(message, False)

    async def turn_by_turn(self) -> str | None:
        """Plays every step, and returns how the last simulated user ended, if there is one."""
        await self._begin()
        stress, ending = Stress(self.scenario, self.chat), None
        for number, step in enumerate(self.scenario.steps, 1):
            if needed := self.scenario.reused_in(step.script):
                captures = captures_in(self.scenario, self.chat.turns)
                if captures.why_missing(needed):
                    return NO_VALUE
                step = captures.fill_step(step)
            say = self._make_say(number, step, lead_in=await stress.before(number))
            if step.simulate:
                talk = user_v1.talk if self.user_version == 1 else SimulatedUser.talk
                ending = await talk(step.simulate, self.chat, say, prompt=self.user_prompt)
            elif step.kind == "filler" and step.gold:
                await self.chat.offer(step.user, step.gold, kind="filler", notes=StepNotes(number))
            else:
                await say(step.user, False)
        return ending

    async def _begin(self) -> None:
        if any(check.name in ON_TOOL_CALLS for check in self.scenario.checks()):
            self.chat.require_tool_calls(self.scenario.tools)
        await self.chat.instruct(self.scenario.system)

    def _would_confirm(self, end: int) -> bool:
        """Whether the user would say yes over several turns, and so must in the baseline too."""
        if self.scenario.simulates(end):
            return self.user_version > 1
        later = (step.user for step in self.scenario.steps[1:end] if step.kind != "filler")
        return bool(self.scenario.environment) and any(gives_consent(text, []) for text in later)

    def _make_say(self, number: int, step: ScenarioStep, lead_in: str = "") -> Say:
        """The function that sends the step's messages. The first of them gets the lead-in."""
        example = STAND_IN if self.scenario.reused and any(capturing(step)) else None

        async def say(text: str, closing: bool) -> None:
            nonlocal lead_in
            text, lead_in = lead_in + text, ""
            notes, tools = StepNotes(number, closing), self.scenario.tools
            await self.chat.say(
                text, kind=step.kind, gold=step.gold, notes=notes, example=example, tools=tools
            )

        return say
