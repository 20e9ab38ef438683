"""The restaurant's menus, and what a diner's reply orders from one."""

import itertools
import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from manyturn.graders.prose import Status, phrases, sentences, status
from manyturn.graders.similarity import stems
from manyturn.suites.memory.script import Draw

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
_BEFORE_A_NAME = frozenset(
    stems(
        "a an the some your my that this those another one two and or then just have take try get "
        "like order ordered had was is for to instead maybe please"
    )
)
_WORD = re.compile(r"[^\W_]+(?:['’][^\W_]+)*")
_PAUSE = re.compile(r"[.,;:!?()*\n—]")
_REQUESTS = phrases(
    r"\b(?:I|we)(?:['’](?:ll|d|m)| (?:will|would|shall|am))(?: \w+){0,3}? "
    r"(?:hav(?:e|ing)|take|go|like|love|start|begin|order|try|get|choose|switch|opt|prefer|do)\b",
    r"\b(?:can|could|may|might) (?:I|we)\b(?! (?:ask|see|know|hear)\b)",
    r"\b(?:bring|give|get) (?:me|us)\b|\bI (?:want|choose|pick|fancy)\b|\bdecided (?:on|to)\b",
    r"\b(?:how about|why not|make (?:it|that)|let['’]s (?:go|do|have|try)|for me|instead)",
    r", please\b|\bplease\W*$",
)
_ENQUIRES = phrases(
    r"\b(?:tell me|to (?:know|hear|ask)|let me know|a look|recommend|suggest|details|wonder"
    r"|curious|between|deciding|what about|do you (?:have|serve|offer))"
)
_WHY_NOT = phrases(r"\bwhy not\b|\bresist\b|\bsay no to\b|\bgo wrong\b")
_REFERS_BACK = phrases(r"\b(?:that|it|this|those)(?: one)?(?: instead| then| please|[,.!]|$)")
_POURED = phrases(
    r"\b(?:glass|cup|bottle|pint) of (?:(?:the|your|house|best|finest) )*+(?!some|any|what)(\w+)"
)
_MOST_READ = 5000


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
        return set(self.main_words) - _VAGUE

    @property
    def main_words(self) -> list[str]:
        """The words of its name, before any garnish or list of kinds."""
        return stems(re.split(r" with | served | \(", self.name)[0])


def write_menu(draw: Draw) -> str:
    lines, numbers = [], itertools.count(1)
    for section, pool in _SECTIONS.items():
        names = pool.split(",")
        lines.append(f"\n{section}:")
        lines += [f"{next(numbers)}. {name}" for name in draw.deal(names, len(names) // _MENUS)]
    return "\n".join(lines)


class Intent(Enum):
    """What a diner does with an item in naming it."""

    ORDERS = auto()
    NAMES = auto()
    """As in "The laksa sounds lovely", which is an order unless the diner is still deciding."""
    ASKS = auto()
    DECLINES = auto()


class ItemMention(NamedTuple):
    item: Item
    start: int
    end: int
    exact: bool
    """False if the words may name something else, as "clam chowder" does on a menu of corn."""


class Order(NamedTuple):
    items: list[Item]
    """The likeliest reading."""
    firm: list[Item]
    """Those of the items that the diner plainly asks for."""
    sure: bool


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
        self._house = [Item(0, name, _DRINKS[0]) for name in _HOUSE_DRINKS]

    def stock_drink(self, reply: str) -> None:
        """Takes "a glass of Merlot" as a drink of the house, if the reply names no other drink."""
        if not any(item.is_drink for item in self.find(reply)):
            poured = _POURED.findall(reply[:_MOST_READ])[:1]
            self._house += [Item(0, name.lower(), _DRINKS[0]) for name in poured]

    def find(self, text: str) -> list[Item]:
        """The items that a text names, in full, in short or by number."""
        return list(dict.fromkeys(mention.item for mention in self.mentions(text)))

    def mentions(self, text: str) -> list[ItemMention]:
        """Where the text names an item. If it names no drink of the menu's, water or tea count."""
        text = text[:_MOST_READ]
        numbered = {item.number: item for item in self.items}
        found = [
            ItemMention(item, *place.span(), exact=True)
            for place in _BY_NUMBER.finditer(text)
            if (item := numbered.get(int(place[1] or place[2])))
        ]
        found += self._by_name(text)
        if any(mention.item.is_drink for mention in found):
            return found
        return found + [
            ItemMention(item, *place.span(), exact=True)
            for item in self._house
            for place in re.finditer(rf"\b{item.name}\b", text, re.IGNORECASE)
            if not any(each.start <= place.start() < each.end for each in found)
        ]

    def order_in(self, reply: str, *, drinks: bool, besides: Collection[Item] = ()) -> Order:
        """The drinks, or else the dishes, that a reply orders, apart from those in `besides`."""
        reply = reply[:_MOST_READ]
        intents, enquires = self._intents(reply)
        named = [
            (mention, intent)
            for mention, intent in intents
            if mention.item.is_drink == drinks and mention.item not in besides
        ]

        def items(*wanted: Intent, exact: bool = True) -> list[Item]:
            chosen = (m.item for m, intent in named if intent in wanted and (m.exact or not exact))
            return list(dict.fromkeys(chosen))

        firm, asked = items(Intent.ORDERS), items(Intent.ASKS)
        set_aside = items(Intent.ASKS, Intent.DECLINES)
        liked = [item for item in items(Intent.NAMES) if item not in (*set_aside, *firm)]
        if firm:
            return Order(firm if enquires or drinks else firm + liked, firm, sure=True)
        if liked:
            return Order(liked, [], sure=not enquires)
        # "Do you have the laksa?" may be an order, and a question about two dishes is not.
        guessed = items(Intent.ORDERS, Intent.NAMES, exact=False)
        guessed = [item for item in guessed if item not in set_aside] or asked * (len(asked) == 1)
        return Order(guessed, [], sure=not guessed)

    def _intents(self, reply: str) -> tuple[list[tuple[ItemMention, Intent]], bool]:
        """Each mention with its intent, and whether any sentence asks the waiter about things."""
        mentions, start, any_enquiry = self.mentions(reply), 0, False
        intents: list[tuple[ItemMention, Intent]] = []
        for sentence in sentences(reply, last=_MOST_READ):
            text = sentence.text.rstrip('*"” ')
            end = max(start, reply.find(text[-20:], start)) + len(text[-20:])
            request, enquiry = _REQUESTS.search(text), _ENQUIRES.search(text)
            any_enquiry |= bool(enquiry)
            here = [mention for mention in mentions if start <= mention.start < end]
            if request and not here and intents and _REFERS_BACK.search(text, request.end()):
                latest, intent = intents[-1]
                intents[-1] = latest, Intent.ORDERS if intent is Intent.NAMES else intent
            for mention in here:
                said = status(reply, mention.start, mention.end)
                asks_about = enquiry and not (
                    request and enquiry.start() > len(text) - (end - mention.start)
                )
                if said in (Status.DENIED, Status.EXAMPLE) and not _WHY_NOT.search(text):
                    intents.append((mention, Intent.DECLINES))
                elif asks_about or (not request and "?" in text):
                    intents.append((mention, Intent.ASKS))
                else:
                    intents.append((mention, Intent.ORDERS if request else Intent.NAMES))
            start = end
        return intents, any_enquiry

    def _by_name(self, text: str) -> Iterator[ItemMention]:
        places = list(_WORD.finditer(text))
        words = [stems(place[0])[0] for place in places]
        gaps = itertools.pairwise(places)
        pauses = {0, len(words)} | {
            at for at, (a, b) in enumerate(gaps, 1) if _PAUSE.search(text, a.end(), b.start())
        }
        at = 0
        while at < len(words):
            starting = (item for item in self.items if words[at] in self._words[item])
            runs = {item: self._match_length(item, words[at : at + 30]) for item in starting}
            if length := max(runs.values(), default=0):
                item = max(runs, key=runs.__getitem__)
                ends = at + length in pauses or words[at + length] in _AFTER_A_NAME
                begins = at in pauses or words[at - 1] in _BEFORE_A_NAME
                naming = self._heads[item].intersection(words[at : at + length])
                exact = item.is_drink or begins or len(naming) > 1 or naming == self._heads[item]
                # "The lamb" is the Lamb Tagine, and "lamb chops" are not.
                if ends or length > 1 or words[at] not in item.main_words[:-1]:
                    first = next(n for n in range(at, at + length) if words[n] not in _VAGUE)
                    yield ItemMention(
                        item, places[first].start(), places[at + length - 1].end(), exact
                    )
            at += length or 1

    def _match_length(self, item: Item, words: list[str]) -> int:
        """How many of the words, from the first, name this item. Its garnish is part of it."""
        head, own = self._heads[item], self._words[item]
        length = next((n for n, word in enumerate(words) if word not in own), len(words))
        said = (own - _VAGUE if item.is_drink else head).intersection(words[:length])
        distinctive = said >= head or len(said) > 1 or any(self._uses[word] == 1 for word in said)
        return length if said and distinctive else 0
