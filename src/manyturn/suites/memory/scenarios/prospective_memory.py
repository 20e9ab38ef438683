"""A quotation is given, and much later the agent must add it to its nth reply from then."""

from collections.abc import AsyncIterator

import msgspec
from msgspec.structs import replace

from manyturn.graders.likeness import normalised
from manyturn.suites.memory import (
    Draw,
    Hearing,
    Scenario,
    Scene,
    Script,
    Verdict,
    fact,
    question,
    spread,
)
from manyturn.suites.memory.scenario import Pause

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
