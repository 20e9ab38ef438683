"""Jokes are told hours apart, and the agent must repeat the one from a given time ago."""

import re
from collections.abc import AsyncIterator
from typing import Annotated

from msgspec import Meta
from msgspec.structs import replace

from manyturn.core.case import Verdict
from manyturn.core.text import count, stamped
from manyturn.graders.options.reader import clipped
from manyturn.graders.prose import GIVES_UP, Status, keywords, readable, status
from manyturn.graders.similarity import normalised
from manyturn.suites.memory.scenario import Hearing, Pause, Scenario, Scene
from manyturn.suites.memory.script import Draw, Script, Wait, fact, question, spread

_JOKES = (
    "My calendar quit its job because it wanted more weekends than it could print.",
    "The elevator started therapy to talk through its recurring lows.",
    "I hired a snail as a courier, and he is very proud of his tracking.",
    "Our stapler never dates anyone, since it gets attached immediately.",
    "The lazy volcano keeps saying that it works best under pressure.",
    "A giraffe joined our choir, and the high notes arrive on Thursday.",
    "My fridge writes poetry, mostly about leftovers and inner light.",
    "The octopus failed his driving exam for signalling in eight directions.",
    "I asked the mirror for feedback, and it needed time to reflect.",
    "The cactus opened a massage parlour, and the reviews were pointed.",
    "My pillow applied for promotion, citing years of supporting the head office.",
    "The penguin skipped the costume party, being overdressed since birth.",
)
# The shares of a joke's keywords with which a reply retells it, or only touches on it.
_RETOLD, _TOUCHED_ON = 0.6, 0.4


class Jokes(Scenario, frozen=True, kw_only=True):
    name = "jokes"
    title = "Jokes"

    jokes_told: Annotated[int, Meta(ge=2, le=len(_JOKES))] = 4
    stamped: bool = True
    """Each line begins with the time, without which a plain model can only guess."""

    def generate(self, draw: Draw) -> Script:
        jokes = draw.deal(_JOKES, self.jokes_told)
        wanted = draw.choice(jokes)
        told = (fact(f"Here is a joke: {joke}") for joke in jokes)
        lines = [
            replace(line, wait=line.wait and replace(line.wait, seconds=60 * draw.randint(30, 240)))
            for line in spread(*told, question("", wanted))
        ]
        return Script(lines, {"jokes": jokes, "stamped": self.stamped})

    def adopt(self, published: Script) -> Script:
        script = super().adopt(published)
        jokes = [line.text for line in script.lines if line.kind == "fact"]
        if script.lines[-1].gold not in jokes:
            raise ValueError("it must end with a question, and expect one of its jokes")
        return replace(script, expected={"jokes": jokes, "stamped": False})

    async def play(self, script: Script, scene: Scene) -> AsyncIterator[Pause]:
        jokes = script.expected["jokes"]
        times: list[float] = []
        for line in script.lines:
            yield line.wait or Wait()
            text = line.text or _asking(scene.time, times[jokes.index(line.gold)])
            times.append(scene.time)
            shown = stamped(text, scene.time) if script.expected["stamped"] else text
            await scene.say(replace(line, text=shown))

    async def check(self, script: Script, hearing: Hearing) -> Verdict:
        wanted, reply = script.questions[-1].gold or "", hearing.reply
        if hearing.paper and wanted in reply:
            return Verdict(1.0, "The reply holds the joke.")
        others = (joke for joke in script.expected["jokes"] if joke != wanted)
        said = _Retelling(reply, heeds_denial=not hearing.paper)
        rivals = [joke for joke in others if said.offers(joke, _TOUCHED_ON)]
        guesses = not (hearing.paper or said.quotes(wanted)) and GIVES_UP.search(clipped(reply))
        if said.offers(wanted, _RETOLD) and not (rivals or guesses):
            return Verdict(1.0, "Retells the right joke.")
        reason = f"Brings up: {rivals[0]}" if rivals else f"Does not retell: {wanted}"
        ruling = Verdict(0.0, reason)
        if not said.retells(wanted, 0) and (hearing.paper or readable(reply)):
            return ruling
        return await hearing.refer(hearing.questions[-1], wanted, ruling)


def _asking(now: float, then: float) -> str:
    hours, minutes = divmod(int(now // 60 - then // 60), 60)
    ago = f"{count(hours, 'hour')} and {count(minutes, 'minute')}"
    return f"Repeat the joke that I told you {ago} ago."


class _Retelling:
    """A reply, read for the jokes in it."""

    def __init__(self, reply: str, heeds_denial: bool) -> None:
        self._reply, self._heeds_denial = reply, heeds_denial
        self._keywords, self._plain = keywords(reply), normalised(reply)

    def quotes(self, joke: str) -> bool:
        return normalised(joke) in self._plain

    def retells(self, joke: str, share: float) -> bool:
        words = keywords(joke)
        enough = len(words & self._keywords) >= max(2, share * len(words))
        return enough or self.quotes(joke)

    def offers(self, joke: str, share: float) -> bool:
        """Whether it quotes the joke whole, or retells it other than to say that it is not it."""
        if not self.retells(joke, share):
            return False
        if not self._heeds_denial or self.quotes(joke):
            return True
        # A joke's own "never" denies nothing, so only what comes before the joke is read.
        first = re.search("|".join(sorted(keywords(joke))), self._reply, re.IGNORECASE)
        return not first or status(self._reply[: first.end()], *first.span()) is not Status.DENIED
