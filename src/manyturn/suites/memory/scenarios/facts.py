"""The scenarios that tell facts and ask for one of them later, and need no check of their own."""

import itertools
import uuid
from typing import Annotated

from msgspec import Meta
from msgspec.structs import replace

from manyturn.suites.memory.scenario import INTEGRATION, LEARNING, BySubstring, OpenEnded
from manyturn.suites.memory.script import Draw, Line, Script, fact, question, quiz, spread
from manyturn.suites.pools import DAYS, shuffled

_COLOURS = (
    "red blue green yellow purple orange pink brown black white silver beige turquoise maroon teal"
).split()
_RIVALS = [*_COLOURS, *"cyan magenta cream tan grey gray gold violet indigo".split()]
_THINGS = "scarves bicycles curtains umbrellas teapots notebooks kites doors raincoats".split()
_PHRASINGS = (
    "My new favourite colour for {things} is {colour}.",
    "For {things}, {colour} has become my favourite colour.",
    "These days my favourite colour for {things} is {colour}.",
    "As of today, {colour} is my favourite colour for {things}.",
)


class Colours(BySubstring, frozen=True, kw_only=True):
    """A favourite colour changes several times, and the agent must give the latest."""

    name = "colours"
    title = "Colours"
    skill = LEARNING

    colour_changes: Annotated[int, Meta(ge=1, le=len(_COLOURS))] = 3

    def generate(self, draw: Draw) -> Script:
        things, colours = draw.own(_THINGS), draw.deal(_COLOURS, self.colour_changes)
        told = [draw.choice(_PHRASINGS).format(things=things, colour=colour) for colour in colours]
        asked = question(f"What is my favourite colour for {things}?", colours[-1], _RIVALS)
        return Script(spread(*map(fact, told), asked))

    def adopt(self, published: Script) -> Script:
        script = super().adopt(published)
        lines = [
            replace(line, rivals=[rival for rival in _RIVALS if rival != line.gold.lower()])
            if line.gold
            else line
            for line in script.lines
        ]
        return replace(script, lines=lines)


_HABITS = {
    "eat for breakfast": "porridge pancakes granola kippers omelette crumpets",
    "listen to while cooking": "jazz reggae flamenco bluegrass techno baroque",
    "wear on my head": "beret fedora bandana turban bonnet sombrero",
    "play after dinner": "dominoes backgammon solitaire darts billiards mahjong",
    "read in bed": "comics biographies thrillers atlases sonnets fables",
    "do for exercise": "yoga boxing pilates skipping karate squash",
}


class ConflictingInfo(OpenEnded, frozen=True, kw_only=True):
    """The user states a habit and then an exception to it, and asks about each."""

    name = "conflicting_personal_info"
    title = "Conflicting Personal Information"
    skill = INTEGRATION

    def generate(self, draw: Draw) -> Script:
        habit = draw.own(list(_HABITS))
        choices = _HABITS[habit].split()
        (usual, exception), (plain_day, odd_day) = draw.sample(choices, 2), draw.sample(DAYS, 2)
        asked = [
            question(f"What do I {habit} on a {day}? Give only that.", answer, choices)
            for day, answer in draw.sample([(plain_day, usual), (odd_day, exception)], 2)
        ]
        rule = fact(f"What I {habit} is always the same: {usual}.")
        but = fact(f"On a {odd_day}, though, what I {habit} is different: {exception}.")
        return Script(spread(rule, but, *asked))


_WORLDS = "Zarnoth Quellis Ombrava Tessuly Drevane Halcyra Miravel Nuxor Pellagor".split()
_TRAITS = {
    "national animal": "otter badger falcon walrus gecko bison heron tapir",
    "main export": "amber saffron marble indigo tobacco rubber cinnamon quartz",
    "favourite sport": "archery curling polo wrestling surfing bowling javelin lacrosse",
    "sacred tree": "willow cedar birch baobab maple cypress rowan sequoia",
    "royal instrument": "harp oboe banjo cello bagpipe tuba sitar xylophone",
    "staple crop": "millet barley cassava lentil sorghum quinoa buckwheat taro",
    "unit of money": "florin ducat guilder doubloon shilling drachma groat thaler",
    "ruler's title": "margrave sultan regent consul doge khan viceroy archon",
    "usual transport": "gondola zeppelin sledge rickshaw monorail catamaran chariot funicular",
    "emblem": "anchor anvil comet feather hourglass trident acorn crescent",
}


class DelayedRecall(OpenEnded, frozen=True, kw_only=True):
    """The user tells facts about an invented world, and asks for each much later."""

    name = "delayed_recall"
    title = "Delayed Recall"

    def generate(self, draw: Draw) -> Script:
        world = draw.own(_WORLDS)
        truths = [(trait, draw.own(pool.split()), pool.split()) for trait, pool in _TRAITS.items()]
        told = [f"On the planet {world}, the {trait} is: {truth}." for trait, truth, _ in truths]
        # The other facts are rivals too, or reciting them all would answer every question.
        recital = [truth for _, truth, _ in truths]
        asked = [
            question(f"What is the {trait} on the planet {world}?", truth, [*rivals, *recital])
            for trait, truth, rivals in shuffled(draw, truths)
        ]
        return Script(
            quiz([*map(fact, told)], asked), reset=f"That is all about the planet {world}."
        )


_PURCHASES = "hotel plumber caterer tailor dentist tutor roofer printer locksmith".split()
_MERITS = ("cheapest", "nearest", "quietest", "oldest", "friendliest", "smallest")
_FIRMS = (
    "Albright Bexley Carmody Denholm Everly Fairburn Garrick Holloway Inchcape Jessop Kendrick "
    "Lowther Marlowe Norcott Ormsby Pemberton Radcliffe Stanhope"
).split()
_DILEMMAS = 5


class HowToThink(OpenEnded, frozen=True, kw_only=True):
    """The user teaches a principle for choosing once, and it must settle later dilemmas."""

    name = "how_to_think"
    title = "How to Think"
    skill = LEARNING

    def generate(self, draw: Draw) -> Script:
        purchase, merit = draw.own(_PURCHASES), draw.own(_MERITS)
        principle = fact(
            f"Here is how I want you to think about choosing a {purchase}: take the {merit}, "
            "whatever else the others have in their favour."
        )
        dilemmas = [_dilemma(draw, purchase, merit) for _ in range(_DILEMMAS)]
        return Script(spread(principle, *dilemmas))


def _dilemma(draw: Draw, purchase: str, merit: str) -> Line:
    firms = dict(zip(shuffled(draw, _MERITS), draw.sample(_FIRMS, len(_MERITS)), strict=True))
    offers = ", ".join(f"{firm} is the {quality}" for quality, firm in firms.items())
    text = f"I am choosing a {purchase}. {offers}. Which should I take? Give only the name."
    return question(text, firms[merit], list(firms.values()))


_MACHINES = "Aerolux Brewmatic Cryovane Dynaspin Ferrotherm Gyroclave Helioforge Ionmill".split()
_PARTS = (
    "valve piston gasket nozzle rotor spindle bellows flywheel filter hopper crank damper sprocket "
    "funnel lever pulley bearing coil latch dial turbine clutch gauge hinge manifold plunger "
    "ratchet shutter siphon throttle"
).split()
_ACTIONS = "tighten rinse oil unscrew polish inspect replace warm loosen dry".split()
_QUESTIONS = 5


class InstructionRecall(OpenEnded, frozen=True, kw_only=True):
    """The user reads out an invented machine's manual, and asks about some of its steps."""

    name = "instruction_recall"
    title = "Instruction Recall"

    def generate(self, draw: Draw) -> Script:
        machine, parts = draw.own(_MACHINES), draw.deal(_PARTS, len(_ACTIONS))
        steps = list(zip(shuffled(draw, _ACTIONS), parts, strict=True))
        told = [
            fact(f"{machine} manual, step {number}: {action} the {part}.")
            for number, (action, part) in enumerate(steps, 1)
        ]
        asked = [
            question(f"Which part does the {machine} manual tell me to {action}?", part, _PARTS)
            for action, part in draw.sample(steps, _QUESTIONS)
        ]
        return Script(quiz(told, asked), reset=f"I have sold the {machine}, with its manual.")


_PAIRS_A_LINE = 5


class KeyValue(BySubstring, frozen=True, kw_only=True):
    """The user gives many random keys and values, and one key must be followed to its end."""

    name = "kv"
    title = "Key Value"

    pairs: Annotated[int, Meta(ge=10, le=10_000)] = 140
    chain: Annotated[int, Meta(ge=1, le=10)] = 1
    """The number of look-ups that lead to the answer."""

    def generate(self, draw: Draw) -> Script:
        def fresh() -> str:
            return str(uuid.UUID(int=draw.getrandbits(128), version=4))

        chain = [fresh() for _ in range(self.chain + 1)]
        others = [(fresh(), fresh()) for _ in range(self.pairs - self.chain)]
        pairs = draw.sample([*itertools.pairwise(chain), *others], self.pairs)
        rows = [f"{key} -> {value}" for key, value in pairs]
        told = [
            fact("\n".join(["Store these pairs:", *rows[start : start + _PAIRS_A_LINE]]))
            for start in range(0, len(rows), _PAIRS_A_LINE)
        ]
        asked = question(
            f"Look up the key {chain[0]}. While its value is itself a key, look that up in turn. "
            "What is the final value?",
            chain[-1],
            [value for _, value in others],
        )
        return Script(quiz(told, [asked]))
