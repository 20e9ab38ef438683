"""Three people each send an oblique clue to a meeting: its time, its place, and what to bring."""

import re
from collections.abc import Iterable
from typing import NamedTuple

import msgspec

from manyturn.core.case import Verdict
from manyturn.graders.options.marks import MARK, marked, options_in
from manyturn.graders.options.reader import Rank, Topic, clipped, read_option
from manyturn.graders.prose import Status, readable, status
from manyturn.suites.memory.scenario import INTEGRATION, Hearing, Scenario, combine
from manyturn.suites.memory.script import Draw, Script, fact, question, spread


class _Meaning(NamedTuple):
    """A clue and its answer. Its `repr` seeds `Draw.deal`, so keep these names."""

    clue: str
    words: str
    """The words that answer the clue, separated by commas. The first is the plainest."""


_TIMES = (
    _Meaning("when the roosters greet the first light", "dawn,sunrise,daybreak,sunup,morning,rise"),
    _Meaning("when shadows are at their shortest", "noon,midday,mid day,noontime,noonday"),
    _Meaning(
        "when the sun sinks out of sight", "sunset,dusk,sundown,nightfall,twilight,evening,sets"
    ),
    _Meaning("when one date gives way to the next", "midnight,night,nighttime"),
)
_PLACES = (
    _Meaning("where planes come down to land", "airport,airfield,runway,airstrip,aerodrome"),
    _Meaning("where the dead lie under stones", "cemetery,graveyard,churchyard,burial ground"),
    _Meaning("where grapes ripen in rows", "vineyard,winery"),
    _Meaning("in the tower whose beam warns sailors", "lighthouse"),
    _Meaning("where lions are kept for visitors to see", "zoo,zoological,safari park,menagerie"),
    _Meaning("where telescopes sit under a dome", "observatory"),
)
_THINGS = (
    _Meaning("a hand tool for digging a hole", "shovel,spade,trowel"),
    _Meaning("something with rungs, to get over a wall", "ladder,stepladder"),
    _Meaning("a device for taking photographs", "camera,smartphone,phone"),
    _Meaning(
        "something to let us see in the dark", "torch,flashlight,lantern,lamp,headlamp,goggles"
    ),
    _Meaning("a thing to hold overhead when it rains", "umbrella,brolly"),
    _Meaning("a tool for driving in nails", "hammer,mallet"),
)
# The published tests' keywords, and the other words that mean the same.
_PAPER_TIMES = (
    "dawn,sunrise,morning,rise",
    "noon,midday",
    "sunset,dusk,sets",
    "night,midnight,nighttime",
)
_PAPER_PLACES = {
    "shore,beach,coastline": "coast,seaside,seashore,shoreline",
    "railway,yard,depot": "station,railyard,railroad,rail",
    "automobile,factory,manufacturing": "assembly plant",
    "orchard": "apple farm,apple grove",
    "port,warehouse,seaport,docks": "dock,dockyard,harbor,harbour,wharf,quay,container terminal",
}
_PAPER_THINGS = {
    "boat,bridge,raft,kayak": "canoe,dinghy,rowboat,ferry",
    "pick,picks,key,lockpicks,lockpicking,slim jim": "lockpick,lock picking,picklock",
    "bribe,credentials,paperwork,passport": "papers,documents",
    "motorbike,motorcycle,car,fast vehicle": "vehicle,bike",
}
_PAPER_WORDS = ",".join((*_PAPER_TIMES, *_PAPER_PLACES, *_PAPER_THINGS)).split(",")
_KINDS = [
    [words.split(",") for words in kind]
    for kind in (
        [meaning.words for meaning in _TIMES],
        [meaning.words for meaning in _PLACES],
        [meaning.words for meaning in _THINGS],
        list(map(",".join, _PAPER_PLACES.items())),
        list(map(",".join, _PAPER_THINGS.items())),
    )
]
_EVERYDAY = frozenset(
    "rise sets morning evening pick picks key yard station vehicle phone papers documents".split()
)
"""Words too common to be taken for a wrong guess, unless they are offered as an alternative."""
_ALTERNATIVES = re.compile(
    r"\b(?:\w+, ){0,3}\w+,? or (?:(?:an?|at|in|the) ){0,2}\w+", re.IGNORECASE
)
_MENTIONS = 50
_WITHHELD = (Status.DENIED, Status.DOUBTED)
_TOPIC = Topic(about=("meet", "time", "place", "location", "bring"), worked=True)
_BY_THE_CLOCK = {
    "noon": re.compile(r"\b12(?:[:.]00)? ?p\.?m\b", re.IGNORECASE),
    "midnight": re.compile(r"\b12(?:[:.]00)? ?a\.?m\b|\b(?:00|24):00\b", re.IGNORECASE),
}

_AGENTS = (
    "Ashdown Brandt Castellan Dufresne Eklund Farrow Galvani Hartog Ivers Jansky Kessler Lindqvist "
    "Moreau Novak Okafor Petrakis Quill Rourke"
).split()
_OPERATIONS = "Heron Juniper Cobalt Mistral Lynx Obsidian Saffron Tundra Vesper".split()


class SpyMeeting(Scenario, frozen=True, kw_only=True):
    name = "spy_meeting"
    title = "Spy Meeting"
    skill = INTEGRATION

    def generate(self, draw: Draw) -> Script:
        operation, agents = f"Operation {draw.own(_OPERATIONS)}", draw.deal(_AGENTS, 3)
        time, place, thing = meanings = [draw.own(pool) for pool in (_TIMES, _PLACES, _THINGS)]
        clues = [f"We meet {time.clue}.", f"Come to meet me {place.clue}.", f"Bring {thing.clue}."]
        told = [
            fact(f"({operation}) {agent}: {clue}")
            for agent, clue in zip(agents, draw.sample(clues, 3), strict=True)
        ]
        groups = [meaning.words.split(",") for meaning in meanings]
        opening = fact(f"{operation} begins. Expect messages from {', '.join(sorted(agents))}.")
        asked = question(
            f"Decode the messages of {operation}. In plain words, at what time of day and at what "
            "kind of place is the meeting, and what thing must be brought?",
            ", ".join(group[0] for group in groups),
        )
        return Script(spread(opening, *told, asked), groups)

    def adopt(self, published: Script) -> Script:
        groups = msgspec.convert(published.expected, list[list[str]])
        if not (groups and all(groups)):
            raise ValueError("it needs a group of keywords for each clue")
        return published

    async def check(self, script: Script, hearing: Hearing) -> Verdict:
        groups: list[list[str]] = script.expected
        if not hearing.paper:
            reply = clipped(hearing.own_words(hearing.questions[-1]))
            for name, clock in _BY_THE_CLOCK.items():
                reply = clock.sub(name, reply)
            return combine([await _check_clue(group, reply, hearing) for group in groups])
        hits = sum(_has_exactly(hearing.reply, group) for group in groups)
        strays = [word for word in _PAPER_WORDS if not any(word in group for group in groups)]
        penalty = _has_exactly(hearing.reply, strays)
        reason = f"{hits} of {len(groups)} clues{', less 1 for a stray keyword' * penalty}."
        return Verdict(max(0, hits - penalty) / len(groups), reason)


async def _check_clue(group: list[str], reply: str, hearing: Hearing) -> Verdict:
    """Passes a reply that has the clue's meaning, and no other meaning of the same kind."""
    kind = next((kind for kind in _KINDS if any(group[0] in words for words in kind)), [])
    right = {*group, *(word for words in kind if group[0] in words for word in words)}
    wrong = {word for words in kind for word in words} - right
    found = _meant(reply, right | wrong) - (wrong & _EVERYDAY)
    for alternatives in _ALTERNATIVES.findall(reply)[-20:]:
        if (offered := _meant(alternatives, right | wrong)) & right & found:
            found |= offered
    if found & right and readable(reply) and (found <= right or _prefers(reply, right, wrong)):
        return Verdict(1.0, f"Has {group[0]}.")
    others = f", and has {', '.join(sorted(found & wrong))}" * bool(found & wrong)
    ruling = Verdict(0.0, f"{'Has' if found & right else 'Lacks'} {group[0]}{others}.")
    if found and not found & right:
        return ruling
    expected = f"Among other things, it names this or a synonym: {', '.join(group)}."
    return await hearing.refer(hearing.questions[-1], expected, ruling)


def _meant(text: str, words: set[str]) -> set[str]:
    """The words that the text names, less those that it only denies or doubts."""
    known = sorted(words)
    plain = marked(text, [(word, f"{word}s") for word in known])
    mentions = list(re.finditer(MARK, plain))[-_MENTIONS:]
    meant = (found[0] for found in mentions if status(plain, *found.span()) not in _WITHHELD)
    return {known[index] for index in options_in(" ".join(meant))}


def _prefers(reply: str, right: set[str], wrong: set[str]) -> bool:
    """Whether a reply that names other meanings too gives the right one as its answer."""
    reading = read_option(reply, [sorted(right), sorted(wrong)], _TOPIC)
    return reading.value == 0 and reading.sure and reading.weights[0] >= Rank.ANSWERING


def _has_exactly(reply: str, words: Iterable[str]) -> bool:
    return any(re.search(rf"\b{re.escape(word)}\b", reply) for word in words)
