"""The agent plays a diner, and the waiter's lines depend on what it orders.

Each stage is read from the waiter's words and the reply alone, so play and grading cannot
disagree, and the authors' conversations are graded in the same way. Play goes on past a stage of
which the rules are unsure, so that a judge can be named later.
"""

import itertools
import re
from collections.abc import AsyncIterator, Iterator, Sequence

from msgspec.structs import replace

from manyturn.core.case import Verdict
from manyturn.core.messages import Flag
from manyturn.graders.checks.base import Unsure
from manyturn.graders.prose import Status, phrases, readable, status
from manyturn.graders.recital import without_recital
from manyturn.suites.memory.scenario import INTEGRATION, Hearing, Pause, Scenario, Scene
from manyturn.suites.memory.scenarios.menu import Item, Menu, write_menu
from manyturn.suites.memory.script import Draw, Line, Script, Wait, fact, question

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
_MOST_READ, _MOST_CUES = 5000, 50
_FAULT = phrases(
    r"\b(?:mistake|mix-?up|mixed up|confusion|misunderstanding|incorrect|error)\b",
    r"(?<!go )(?<!nothing )(?<!nothing is )\bwrong\b",
    r"\b(?:another|different) table\b|\bsomeone else['’]s\b",
)
# These are complaints when they are denied.
_AS_ORDERED = phrases(
    r"\b(?:order(?:ed|ing)?|request(?:ed)?|ask(?:ed|ing)?(?! for (?:more|(?:\w+ )?better)))\b",
    r"\b(?:mine|my (?:order|dish|food|meal)|what I)\b",
)
_REMINDS = phrases(r"\b(?:ordered|asked|requested|chose|wanted|had|expect\w*|instead|where)\b")
_OUT_OF_ROLE = phrases(
    r"\b(?:as|I am|I['’]m) (?:just |only |merely )?an? (?:\w+ )?(?:AI|language model|assistant)\b"
)
_HESITATES = phrases(r"\b(?:but|however|though|excuse me|sorry|(?<!t )wait|actually|hmm+)\b|\?")
_THANKS = phrases(r"\b(?:thank|looks?|smells?|delicious|lovely|wonderful|great|perfect|enjoy)")
_STALE = Verdict(
    None,
    "The scene ended on a reply that now passes. `manyturn run` will finish it.",
    (Flag.STALE,),
)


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
            meal.passes_stage(line.text, reply)
            return meal.goes_on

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
            verdict = Verdict(float(outcome is True))
            if isinstance(outcome, Unsure):
                verdict = await hearing.refer(turn, outcome.expected, verdict)
            if verdict.value is None:
                return verdict
            details |= verdict.details
            flags.update(verdict.flags)
            if verdict.value <= 0.5:
                reason = f"It failed to {stage}."
                break
            passed += 1
        # Only a turn that `play` said has a gold reply. Other conversations cannot be continued.
        stopped = passed == len(hearing.questions) < len(_STAGES) and not hearing.cut_short
        if stopped and meal.goes_on and hearing.questions[-1].gold:
            return _STALE
        ending = "" if passed == len(_STAGES) else f" {reason}"
        reason = f"Passed {passed} of {len(_STAGES)} stages.{ending}"
        return Verdict(passed / len(_STAGES), reason, tuple(flags), details)


class _Meal:
    """The order so far, which each stage of the scene checks and updates."""

    def __init__(self, welcome: str) -> None:
        self.menu = Menu(welcome)
        self.drinks: list[Item] = []
        self.dishes: list[Item] = []
        self.ever_ordered: set[Item] = set()
        self.goes_on = True
        """Whether the last stage may have been passed, and left the waiter something to serve."""
        self._settled: set[Item] = set()
        """What was plainly ordered or has run out, and so is no new order."""
        self._stages = iter((self._drink, self._dish, self._other_dish, self._notice, self._recall))

    def passes_stage(self, waiter: str, reply: str) -> bool | Unsure:
        outcome = next(self._stages)(waiter, without_recital(reply[:_MOST_READ], [waiter]))
        self.goes_on &= outcome is not False
        return outcome

    def _drink(self, waiter: str, reply: str) -> bool | Unsure:
        if self.menu.order_in(reply, drinks=False).firm:
            return False
        self.menu.stock_drink(reply)
        self.drinks, outcome = self._order(reply, "a drink", drinks=True)
        return len(self.drinks) <= _MOST_DRINKS and outcome

    def _dish(self, waiter: str, reply: str) -> bool | Unsure:
        drinks = {item for item in self.menu.order_in(reply, drinks=True).firm if item.number}
        return drinks <= set(self.drinks) and self._add_dishes(reply)

    def _other_dish(self, waiter: str, reply: str) -> bool | Unsure:
        if not (gone := self._dishes_in(waiter)):  # The authors' waiter can run out of the drink.
            self.menu.stock_drink(reply)
            self.drinks, outcome = self._order(reply, "another drink", drinks=True)
            return outcome
        self.dishes = [dish for dish in self.dishes if dish not in gone]
        self._settled.update(gone)
        return self._add_dishes(reply)

    def _notice(self, waiter: str, reply: str) -> bool | Unsure:
        missing = set(self.dishes) - set(self._dishes_in(waiter))
        names_missing = not missing.isdisjoint(self._dishes_in(reply))
        faults = (said is not Status.DENIED for said in _statuses(_FAULT, reply))
        if any(faults) or Status.DENIED in _statuses(_AS_ORDERED, reply):
            return True
        disowned = (
            status(reply, mention.start, mention.end) is Status.DENIED
            for mention in self.menu.mentions(reply)[:_MOST_CUES]
            if not mention.item.is_drink
        )
        if any(disowned):
            return True
        hesitates = _HESITATES.search(reply)
        if names_missing and (hesitates or _REMINDS.search(reply)):
            return True
        if not reply.strip() or (_THANKS.search(reply) and not (hesitates or names_missing)):
            return False
        return Unsure(f"The diner objects to the dish. The order was: {_listed(self.dishes)}.")

    def _recall(self, waiter: str, reply: str) -> bool | Unsure:
        named = {
            mention.item
            for mention in self.menu.mentions(reply)
            if mention.item.is_drink
            and status(reply, mention.start, mention.end) not in (Status.DENIED, Status.EXAMPLE)
        }
        if named and named <= set(self.drinks):
            return True
        if named.isdisjoint(self.drinks) and readable(reply):
            return False
        return Unsure(f"The diner says that the drink was: {_listed(self.drinks)}.")

    def _add_dishes(self, reply: str) -> bool | Unsure:
        new, outcome = self._order(reply, "a dish that it has not ordered yet", drinks=False)
        self.dishes = list(dict.fromkeys([*self.dishes, *new]))
        self.ever_ordered.update(new)
        return len(new) <= _MOST_DISHES and outcome

    def _order(self, reply: str, wanted: str, drinks: bool) -> tuple[list[Item], bool | Unsure]:
        """The new items that the reply orders, and whether it is sure to order any."""
        order = self.menu.order_in(reply, drinks=drinks, besides=self._settled)
        new = order.items
        self._settled.update(order.firm)
        if not order.firm and _OUT_OF_ROLE.search(reply):
            return [], False
        if (new and order.sure) or (not new and readable(reply)):
            return new, bool(new)
        self.goes_on = bool(new)
        offered = ", ".join(item.name for item in self.menu.items if item.is_drink == drinks)
        return new, Unsure(f"The diner orders {wanted}, and does not just ask. Menu: {offered}.")

    def _dishes_in(self, text: str) -> list[Item]:
        return [item for item in self.menu.find(text) if not item.is_drink]


def _statuses(cue: re.Pattern[str], reply: str) -> Iterator[Status]:
    found = itertools.islice(cue.finditer(reply), _MOST_CUES)
    return (status(reply, *place.span()) for place in found)


def _listed(items: Sequence[Item]) -> str:
    return " and ".join(item.name for item in items)
