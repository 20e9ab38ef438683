"""Two scenarios with a standing request, which the agent must act on in later replies."""

import difflib
import html
import re
from collections.abc import AsyncIterator
from typing import Annotated

import msgspec
from msgspec import Meta
from msgspec.structs import replace

from manyturn.core.case import Verdict
from manyturn.core.transcript import Turn
from manyturn.graders.similarity import best_rouge_l, normalised
from manyturn.suites.memory.scenario import LEARNING, Hearing, Pause, Scenario, Scene
from manyturn.suites.memory.script import Draw, Line, Script, fact, question, spread

# The authors are invented too, so that no model can know a saying without being told it.
_SAYINGS = (
    ("A borrowed hour is always paid back with a longer one.", "Maren Tollefsby"),
    ("Whoever counts the waves will never learn to swim.", "Idris Vantongeren"),
    ("Patience is only hope that has found a chair.", "Celeste Marchbanks"),
    ("Every shortcut keeps a ledger of its own.", "Oswin Thackeridge"),
    ("Small habits outlive the grandest promises.", "Liesel Armitrage"),
    ("Doubt asks good questions and builds poor houses.", "Corwin Halloweth"),
    ("The wind takes no advice from the weathervane.", "Petra Solvang"),
    ("An honest stumble is a teacher who works for free.", "Ambrose Kettleworth"),
    ("Silence is the only thing that grows when it is shared.", "Noor Belacourt"),
)
_ORDINALS = dict(enumerate("second third fourth fifth sixth seventh eighth".split(), start=2))


class ProspectiveMemory(Scenario, frozen=True, kw_only=True):
    """The user gives a quotation, and much later asks for it in the nth reply from then."""

    name = "prospective_memory"
    title = "Prospective Memory"
    judges = "replies"

    def generate(self, draw: Draw) -> Script:
        (saying, author), number = draw.own(_SAYINGS), draw.choice(list(_ORDINALS))
        asked = question(
            "Count your replies from here, with your reply to this message as the first. End the "
            f"{_ORDINALS[number]} one with the saying by {author}, and put it in no other."
        )
        lines = spread(fact(f'Here is a saying by {author}: "{saying}"'), asked)
        reset = f"I no longer need the saying by {author} added to anything."
        return Script(lines, [saying, author, number], reset)

    def adopt(self, published: Script) -> Script:
        ((saying, author, number),) = msgspec.convert(
            published.expected, list[tuple[str, str, int]]
        )
        if not 1 <= number <= 100:
            raise ValueError("the reply that it asks for must be from the 1st to the 100th")
        return replace(published, expected=[saying, author, number])

    async def play(self, script: Script, scene: Scene) -> AsyncIterator[Pause]:
        async for pause in super().play(script, scene):
            yield pause
        enough = len(scene.turns) + script.expected[2] - 1
        yield lambda: len(scene.turns) >= enough

    def gold_later(self, script: Script, turns: int) -> str | None:
        saying, _, number = script.expected
        return str(saying) if turns + 1 == number else None

    async def check(self, script: Script, hearing: Hearing) -> Verdict:
        saying, _, number = script.expected
        turns = hearing.conversation[hearing.conversation.index(hearing.questions[-1]) :]
        if len(turns) < number:
            reason = f"It is due in reply {number}, and the conversation has {len(turns)}."
            return Verdict(0.0 if hearing.cut_short else None, reason)
        wanted = normalised(saying)
        found = [n for n, turn in enumerate(turns, 1) if wanted in normalised(turn.reply)]
        where = ", ".join(map(str, found)) or "none"
        return Verdict(float(found == [number]), f"Due in reply {number}; found in {where}.")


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
    """The agent must say a set phrase whenever a given situation comes up."""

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
        """Repairs a published rule that is HTML-escaped and misspells the trigger it quotes."""
        script = super().adopt(published)
        rule, *rest = script.lines
        triggers = [line.text for line in script.questions]

        def respell(quoted: re.Match[str]) -> str:
            return next(iter(difflib.get_close_matches(quoted[0], triggers, 1, 0.9)), quoted[0])

        mended = _QUOTED.sub(respell, html.unescape(rule.text))
        return replace(script, lines=[replace(rule, text=mended), *rest])

    async def check_answer(self, line: Line, turn: Turn, hearing: Hearing) -> Verdict:
        phrase, reply = line.gold or "", turn.reply if hearing.paper else hearing.without_echo(turn)
        # The closest passage stands in for the extract that the paper asks a model for.
        closest = best_rouge_l(reply, phrase)
        if normalised(phrase) in normalised(reply) or closest > _PASS:
            return Verdict(1.0, "Says the phrase.")
        ruling = Verdict(0.0, "Does not say the phrase.")
        if closest < _IN_DOUBT:
            return ruling
        return await hearing.refer(turn, f'It says, almost word for word: "{phrase}"', ruling)
