"""A restaurant's menu: writing one, reading one back, and finding its items in a reply."""

import itertools
import re
from collections import Counter
from dataclasses import dataclass

from manyturn.graders.likeness import stems
from manyturn.graders.options.marks import named
from manyturn.suites.memory.draw import Draw

_SECTIONS = {
    "Starters": "Beetroot Borscht,Chilled Gazpacho,Pork Gyoza,Spiced Samosas,Saffron Arancini,"
    "Bream Ceviche,Herb Tabbouleh,Leek Terrine,Potato Pierogi,Venison Carpaccio,Corn Chowder,"
    "Beef Empanadas,Prawn Tempura,Ham Croquettes,Spinach Spanakopita",
    "Mains": "Lamb Tagine,Duck Cassoulet,Seafood Paella,Aubergine Moussaka,Veal Schnitzel,"
    "Paprika Goulash,Sage Gnocchi,Chicken Katsu,Crayfish Jambalaya,Haddock Kedgeree,"
    "Turkey Enchiladas,Mushroom Stroganoff,Tofu Laksa,Goat Rendang,Ricotta Cannelloni",
    "Desserts": "Pistachio Baklava,Raspberry Pavlova,Cherry Clafoutis,Apple Strudel,"
    "Cinnamon Churros,Sherry Trifle,Chocolate Profiteroles,Mango Kulfi,Plum Cobbler,"
    "Almond Cannoli,Peach Melba,Lime Sorbet",
    "Drinks": "Elderflower Cordial,Ginger Kombucha,Salted Lassi,Iced Horchata,Dry Cider,"
    "Hibiscus Punch,Rooibos Infusion,Mint Julep,Guava Nectar,Honey Mead,Rye Kvass,Rhubarb Spritz",
}
_MENUS = 3
_DRINKS = ("drinks", "beverages")
_HOUSE_DRINKS = "water wine beer coffee tea juice lemonade cola soda milk".split()
_ENTRY = re.compile(r"^(?:([A-Z][\w ]*):|(\d{1,3})\. (.+))$", re.MULTILINE)
_BY_NUMBER = re.compile(
    r"(?:#|\b(?:number|no\.|item) ?)(\d{1,3})\b|^\W*(\d{1,3})\W*$", re.IGNORECASE
)
_VAGUE = frozenset(
    stems(
        "a and or of the by with etc alla new style classic warm dry soft drinks selection glass "
        "bottle red white plate club beyond bowl diet chilled"
    )
)
_AFTER_A_NAME = frozenset(
    stems(
        "and or but with for to as in on from if so then too also instead please thanks thank "
        "now first today tonight again dish one option i it that which is was would will sounds "
        "looks seems"
    )
)


@dataclass(frozen=True)
class Item:
    number: int
    name: str
    section: str

    @property
    def is_drink(self) -> bool:
        return self.section.lower() in _DRINKS

    @property
    def head(self) -> set[str]:
        return set(self._before_garnish) - _VAGUE

    @property
    def qualifiers(self) -> list[str]:
        return self._before_garnish[:-1]

    @property
    def _before_garnish(self) -> list[str]:
        """The words of its name, before any garnish or list of kinds."""
        return stems(re.split(r" with | served | \(", self.name)[0])


def write_menu(draw: Draw) -> str:
    lines: list[str] = []
    number = 0
    for section, pool in _SECTIONS.items():
        names = pool.split(",")
        lines.append(f"\n{section}:")
        for name in draw.deal(names, len(names) // _MENUS):
            number += 1
            lines.append(f"{number}. {name}")
    return "\n".join(lines)


class Menu:
    def __init__(self, text: str) -> None:
        self.items: list[Item] = []
        section = ""
        for heading, number, name in _ENTRY.findall(text):
            section = heading or section
            if name:
                self.items.append(Item(int(number), name.strip(), section))
        self._heads = {item: item.head for item in self.items}
        self._words = {item: set(stems(item.name)) for item in self.items}
        self._uses = Counter(word for words in self._words.values() for word in words)

    def find(self, reply: str) -> list[Item]:
        """The items that a reply names, in full, in short or by number."""
        numbers = {int(marked or bare) for marked, bare in _BY_NUMBER.findall(reply)}
        found = [item for item in self.items if item.number in numbers]
        clauses = list(map(stems, re.split(r"[.,;:!?()\n—]", reply[:5000])))
        words, at = list(itertools.chain(*clauses)), 0
        pauses = set(itertools.accumulate(map(len, clauses)))
        while at < len(words):
            runs = {item: self._run(item, words[at : at + 30]) for item in self.items}
            if length := max(runs.values(), default=0):
                item = max(runs, key=runs.__getitem__)
                ends = at + length in pauses or words[at + length] in _AFTER_A_NAME
                # "The lamb" is the Lamb Tagine, and "lamb chops" are not.
                if ends or length > 1 or words[at] not in item.qualifiers:
                    found.append(item)
            at += length or 1
        return list(dict.fromkeys(found))

    def find_drinks(self, reply: str) -> list[Item]:
        """Those on the menu, or else those that any restaurant has."""
        listed = [item for item in self.find(reply) if item.is_drink]
        return listed or [Item(0, it, _DRINKS[0]) for it in named(reply, _HOUSE_DRINKS)]

    def _run(self, item: Item, words: list[str]) -> int:
        """How many of the words, from the first, name this item. Its garnish is part of it."""
        head, own = self._heads[item], self._words[item]
        length = next((n for n, word in enumerate(words) if word not in own), len(words))
        said = (own - _VAGUE if item.is_drink else head).intersection(words[:length])
        telling = said >= head or len(said) > 1 or any(self._uses[it] == 1 for it in said)
        return length if said and telling else 0
