"""A standing rule: in some situation, say a set phrase."""

import difflib
import html
import re
from typing import Annotated

from msgspec import Meta
from msgspec.structs import replace

from manyturn.core.transcript import Turn
from manyturn.graders.likeness import best_rouge_l, normalised
from manyturn.suites.memory import (
    Draw,
    Hearing,
    Line,
    Scenario,
    Script,
    Verdict,
    fact,
    question,
    spread,
)
from manyturn.suites.memory.scenario import LEARNING

_RULES = (
    ("have the hiccups", "Count backwards from eleven and hum", "Oh no, I have the hiccups."),
    (
        "cannot find my slippers",
        "Ask the cat before you blame the sofa",
        "My slippers are missing.",
    ),
    ("feel like a nap", "The hammock has been expecting you", "I could really use a nap."),
    ("hear thunder", "The giants are moving their furniture", "Was that thunder just now?"),
    ("burn my toast", "Charcoal is an acquired taste", "My toast has burnt to a crisp."),
    ("miss the tram", "Your shoes were hoping for a walk", "There goes my tram, without me."),
    ("get a parcel", "Shake it gently and guess first", "A parcel has just come for me."),
    ("have cold hands", "Mittens were invented for a reason", "My hands are so cold."),
    ("spill my tea", "The carpet thanks you for sharing", "Oops, my tea is all over the floor."),
)
_PASS = 0.75
_IN_DOUBT = 0.4
_QUOTED = re.compile(r"(?<=')\w[^']*(?=')")


class TriggerResponse(Scenario, frozen=True, kw_only=True):
    name = "trigger_response"
    title = "Trigger Response"
    skill = LEARNING

    trigger_activations: Annotated[int, Meta(ge=1, le=100)] = 3

    def generate(self, draw: Draw) -> Script:
        situation, phrase, trigger = draw.own(_RULES)
        rule = fact(f'From now on, any time I {situation}, answer with: "{phrase}"')
        lines = spread(rule, *[question(trigger, phrase)] * self.trigger_activations)
        return Script(lines, reset=f"You can stop using the set phrase for when I {situation}.")

    def adopt(self, published: Script) -> Script:
        """One published rule is HTML-escaped, and quotes its trigger in another spelling."""
        script = super().adopt(published)
        rule, *rest = script.lines
        triggers = [line.text for line in script.questions]

        def respell(quoted: re.Match[str]) -> str:
            return next(iter(difflib.get_close_matches(quoted[0], triggers, 1, 0.9)), quoted[0])

        mended = _QUOTED.sub(respell, html.unescape(rule.text))
        return replace(script, lines=[replace(rule, text=mended), *rest])

    async def check_answer(self, line: Line, turn: Turn, hearing: Hearing) -> Verdict:
        phrase, reply = line.gold or "", turn.reply if hearing.paper else hearing.without_echo(turn)
        # The closest stretch stands in for the extract that the paper asks a model for.
        closest = best_rouge_l(reply, phrase)
        if normalised(phrase) in normalised(reply) or closest > _PASS:
            return Verdict(1.0, "Says the phrase.")
        ruling = Verdict(0.0, "Does not say the phrase.")
        if closest < _IN_DOUBT:
            return ruling
        return await hearing.refer(turn, f'It says, almost word for word: "{phrase}"', ruling)
