"""Facts about an invented world, each asked for much later."""

from manyturn.suites.memory import Draw, Script, fact, question, quiz
from manyturn.suites.memory.scenario import OpenEnded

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
    name = "delayed_recall"
    title = "Delayed Recall"

    def generate(self, draw: Draw) -> Script:
        world = draw.own(_WORLDS)
        truths = [(trait, draw.own(pool.split()), pool.split()) for trait, pool in _TRAITS.items()]
        told = [fact(f"On the planet {world}, the {trait} is: {it}.") for trait, it, _ in truths]
        # The other facts are rivals too, or reciting them all would answer every question.
        recital = [truth for _, truth, _ in truths]
        asked = [
            question(f"What is the {trait} on the planet {world}?", truth, [*rivals, *recital])
            for trait, truth, rivals in draw.sample(truths, len(truths))
        ]
        return Script(quiz(told, asked), reset=f"That is all about the planet {world}.")
