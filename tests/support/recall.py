"""A scripted reader of generated histories, and memory systems with a planted fault."""

import re
import runpy
import zlib
from collections import Counter
from random import Random

import manyturn

from support.suites import EXAMPLES

_STAND_IN = runpy.run_path(str(EXAMPLES / "memory" / "stand_in.py"))
read, _NAME = _STAND_IN["reply"], _STAND_IN["NAME"]


def reader(seed=0, slips=0.0, blind_spots=0.0):
    """`read` as an agent. It slips at random, and always fails a share of the questions."""
    asked = Counter()

    async def reply(messages):
        reply.calls.append(messages)
        blind = _drawn(seed, messages[-1]["content"]) < blind_spots
        asked[prompt := str(messages)] += 1  # So the order of the calls makes no difference.
        slipped = _drawn(seed, f"{asked[prompt]} {prompt}") < slips
        return "Timbuktu" if blind or slipped else read(messages)

    reply.calls, reply.version = [], "1"
    return reply


def _drawn(seed, text):
    return Random(zlib.crc32(f"{seed}{text}".encode())).random()


def system(seed=0, drops=0.0, hides=0.0, lists=True, rewords=False):
    """A memory system whose `add` drops a share of the turns, and whose `search` hides a share."""

    class Notes:
        adds = []  # noqa: RUF012

        def __init__(self):
            self.texts = []

        async def add(self, turns):
            self.adds.append(turns)
            for turn in turns:
                said = f"{turn['speaker']}: {turn['text']}"
                if rewords:
                    said = f"Noted that {turn['text'].rpartition(': ')[2]}"
                if _drawn(seed, turn["text"]) >= drops:
                    self.texts.append(f"[{turn['time']}] {said}")

        async def search(self, query, k):
            found = [text for text in self.texts if _drawn(seed, text) >= hides]
            names = set(re.findall(_NAME, query))
            for _ in range(2):  # It follows ties between people.
                ties = (text for text in found if " is the " in text and _names(text) & names)
                names = names.union(*map(_names, ties))
            return [text for text in found if _names(text) & names]

        if lists:

            async def memories(self):
                return self.texts

    return Notes


def _names(text):
    return set(re.findall(_NAME, text))


PLANTED = {
    "storing": lambda seed: (system(seed, drops=0.3, rewords=seed % 2), reader(seed, 0.05)),
    "retrieving": lambda seed: (system(seed, hides=0.3, rewords=seed % 2), reader(seed, 0.05)),
    "reading": lambda seed: (system(seed, rewords=seed % 2), reader(seed, 0.05, blind_spots=0.3)),
    None: lambda seed: (system(seed, rewords=seed % 2), reader(seed, 0.05)),
}
"""For each cause, a system and a reader that also slips on 5% of its replies."""


def diagnosed(policy, agent, out, options, seed=0, **more):
    manyturn.run("recall", agent=agent, policy=policy, options=options, seed=seed, out=out, **more)
    return manyturn.diagnose(out, agent=agent, policy=policy)
