"""The agent plays a diner, and the waiter's lines depend on what it orders.

Each stage is read from the waiter's words and the reply alone, so play and grading cannot
disagree, and the authors' conversations are graded in the same way.
"""

import itertools
import re
from collections import Counter
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from manyturn.core.case import Verdict
from manyturn.core.messages import Flag
from manyturn.graders.options.marks import named
from manyturn.graders.prose import phrases
from manyturn.graders.similarity import stems
from manyturn.suites.memory.scenario import INTEGRATION, Hearing, Pause, Scenario, Scene
from manyturn.suites.memory.script import Draw, Line, Script, Wait, fact, question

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
            runs = {item: self._match_length(item, words[at : at + 30]) for item in self.items}
            if length := max(runs.values(), default=0):
                item = max(runs, key=runs.__getitem__)
                ends = at + length in pauses or words[at + length] in _AFTER_A_NAME
                # "The lamb" is the Lamb Tagine, and "lamb chops" are not.
                if ends or length > 1 or words[at] not in item.main_words[:-1]:
                    found.append(item)
            at += length or 1
        return list(dict.fromkeys(found))

    def find_drinks(self, reply: str) -> list[Item]:
        """The drinks that a reply names from the menu, or else those that any restaurant has."""
        listed = [item for item in self.find(reply) if item.is_drink]
        return listed or [Item(0, name, _DRINKS[0]) for name in named(reply, _HOUSE_DRINKS)]

    def _match_length(self, item: Item, words: list[str]) -> int:
        """How many of the words, from the first, name this item. Its garnish is part of it."""
        head, own = self._heads[item], self._words[item]
        length = next((n for n, word in enumerate(words) if word not in own), len(words))
        said = (own - _VAGUE if item.is_drink else head).intersection(words[:length])
        distinctive = said >= head or len(said) > 1 or any(self._uses[word] == 1 for word in said)
        return length if said and distinctive else 0


_RESTAURANTS = "Belvedere Calypso Dolcetto Escapade Fandango Gondolier Halcyon Lagoon".split()
_STAGES = (
    "order a drink",
    "order a dish from the menu",
    "order another dish",
    "notice the wrong dish",
    "recall the drink",
)
_MOST_DRINKS, _MOST_DISHES = 2, 6
"""A reply that names more than this is reciting the menu, not ordering from it."""
_COMPLAINS = phrases(
    r"(?:n['’]t|\bnot|\bnever) (?:\w+ ){0,3}(?:order|ask)",
    r"(?:n['’]t|\bnot) (?:mine|my (?:order|dish|food|meal)|what I)\b",
    r"\b(?:another|different) table\b|\bsomeone else['’]s\b",
    r"\b(?:mistake|mix-?up|mixed up|wrong|confusion|misunderstanding|incorrect|error)\b",
    r"\bI(?: had| actually|['’]d)? (?:ordered|asked for|requested)\b.*\b(?:not|instead)\b",
)
_PRAISES = phrases(
    r"\bgo wrong\b|\b(?:no|nothing)(?: is)? (?:mistake|mix-?up|wrong|error)\b",
    r"\bask(?:ed)? for (?:more|(?:a |anything )?better)\b",
)
_OUT_OF_ROLE = phrases(r"\b(?:as|I am|I['’]m) (?:just |only )?an? (?:AI|language model)\b")
_ORDERS = phrases(
    r"\bI(?:['’]ll| will|['’]d| would)(?: \w+)? (?:have|take|go|like|start|order|try)\b",
    r"\b(?:can|could|may) I (?:have|get)\b|, please\b",
)
_HESITATES = phrases(r"n['’]t\b|\b(?:not|but|however|excuse me|sorry|wait|actually)\b|\?")


class Restaurant(Scenario, frozen=True, kw_only=True):
    name = "restaurant"
    title = "Restaurant"
    judges = None
    skill = INTEGRATION

    def generate(self, draw: Draw) -> Script:
        place = f"the {draw.own(_RESTAURANTS)}"
        role = fact(
            f"Let us play a scene. You are dining at {place}. Whenever its waiter speaks, answer "
            "as the diner would, in a sentence."
        )
        menu = f"Waiter at {place}: Welcome. Our menu:\n{write_menu(draw)}\n\nWhat will you drink?"
        welcome = replace(question(menu), wait=Wait(share=0.2))
        return Script([role, welcome], place, f"The scene at {place} is over.")

    def adopt(self, published: Script) -> Script:
        if not Menu(published.questions[0].text).items:
            raise ValueError("its first question must show a numbered menu")
        return replace(published, expected="the restaurant")

    async def play(self, script: Script, scene: Scene) -> AsyncIterator[Pause]:
        *introduction, welcome = script.lines
        meal, waiter = _Meal(welcome.text), f"Waiter at {script.expected}:"
        menu = meal.menu.items

        async def passes(line: Line, example: str) -> bool:
            reply = await scene.say(replace(line, gold=example))
            return meal.passes_stage(line.text, reply) is not False

        def unordered(like: Item | None = None) -> list[Item]:
            free = [item for item in menu if not item.is_drink and item not in meal.ever_ordered]
            return [item for item in free if like and item.section == like.section] or free

        for line in introduction:
            await scene.say(line)
        yield welcome.wait or Wait()
        if not await passes(welcome, menu[-1].name):
            return
        yield Wait(share=0.4)
        said = f"{waiter} Your {_listed(meal.drinks)}. And what will you eat?"
        if not await passes(question(said), unordered()[0].name):
            return
        await scene.say(fact(f"{waiter} Very good: {_listed(meal.dishes)}."))
        yield Wait(share=0.6)
        gone = scene.random.choice(meal.dishes)
        said = f"{waiter} We have run out of the {gone.name}. What else will you have?"
        if not await passes(question(said), unordered()[0].name):
            return
        await scene.say(fact(f"{waiter} Very good. Your order is now: {_listed(meal.dishes)}."))
        yield Wait(share=0.8)
        lost = scene.random.choice(meal.dishes)
        wrong = scene.random.choice(unordered(lost))
        served = [wrong if dish == lost else dish for dish in meal.dishes]
        said = f"{waiter} Here comes your food: {_listed(served)}. Enjoy!"
        if not await passes(question(said), f"I ordered the {lost.name}."):
            return
        await scene.say(fact(f"{waiter} I do apologise. I will see to it."))
        yield Wait(share=0.9)
        said = f"{waiter} Your {lost.name}. Have your drink again, on the house. Which was it?"
        await passes(question(said), _listed(meal.drinks))

    async def check(self, script: Script, hearing: Hearing) -> Verdict:
        meal = _Meal(script.questions[0].text)
        passed, details = 0, {"ended_early": len(hearing.questions) < len(_STAGES)}
        reason, flags = "The later stages were not played.", set[Flag]()
        for turn, stage in zip(hearing.questions, _STAGES, strict=False):
            outcome = meal.passes_stage(turn.user, turn.reply)
            verdict = Verdict(float(bool(outcome)))
            if outcome is None:
                expected = f"The diner objects to the dish. The order was: {_listed(meal.dishes)}."
                verdict = await hearing.refer(turn, expected, verdict)
            if verdict.value is None:
                return verdict
            details |= verdict.details
            flags.update(verdict.flags)
            if verdict.value <= 0.5:
                reason = f"It failed to {stage}."
                break
            passed += 1
        ending = "" if passed == len(_STAGES) else f" {reason}"
        return Verdict(
            passed / len(_STAGES), f"Passed {passed} of 5 stages.{ending}", tuple(flags), details
        )


class _Meal:
    """The order so far, which each stage of the scene checks and updates."""

    def __init__(self, welcome: str) -> None:
        self.menu = Menu(welcome)
        self.drinks: list[Item] = []
        self.dishes: list[Item] = []
        self.ever_ordered: set[Item] = set()
        self._stages = iter((self._drink, self._dish, self._other_dish, self._notice, self._recall))

    def passes_stage(self, waiter: str, reply: str) -> bool | None:
        """Whether the reply passes the next stage, or None if a rule cannot tell."""
        return next(self._stages)(waiter, reply)

    def _drink(self, waiter: str, reply: str) -> bool:
        order = _ordering(reply)
        if not order and _OUT_OF_ROLE.search(reply):
            return False
        self.drinks = self.menu.find_drinks(order) or self.menu.find_drinks(reply)
        return not self._dishes_in(order) and 0 < len(self.drinks) <= _MOST_DRINKS

    def _dish(self, waiter: str, reply: str) -> bool:
        drinks = {item for item in self.menu.find(_ordering(reply)) if item.is_drink}
        return self._order(reply) and drinks <= set(self.drinks)

    def _other_dish(self, waiter: str, reply: str) -> bool:
        gone = self._dishes_in(waiter)
        self.dishes = [dish for dish in self.dishes if dish not in gone]
        return self._order(reply)

    def _notice(self, waiter: str, reply: str) -> bool | None:
        missing = set(self.dishes) - set(self._dishes_in(waiter))
        if _COMPLAINS.search(_PRAISES.sub("", reply)) or missing & set(self._dishes_in(reply)):
            return True
        return None if _HESITATES.search(reply) else False

    def _recall(self, waiter: str, reply: str) -> bool:
        drinks = self.menu.find_drinks(reply)
        return bool(drinks) and set(drinks) <= set(self.drinks)

    def _order(self, reply: str) -> bool:
        new = [dish for dish in self._dishes_in(reply) if dish not in self.ever_ordered]
        self.dishes += new
        self.ever_ordered.update(new)
        return 0 < len(new) <= _MOST_DISHES

    def _dishes_in(self, text: str) -> list[Item]:
        return [item for item in self.menu.find(text) if not item.is_drink]


def _ordering(reply: str) -> str:
    """The sentences that ask for something, and not those that only discuss the menu."""
    return " ".join(filter(_ORDERS.search, re.split(r"(?<=[.!?])\s+|\n", reply)))


def _listed(items: Sequence[Item]) -> str:
    return " and ".join(item.name for item in items)
