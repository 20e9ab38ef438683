"""Items go on and off a shopping list, and the agent must give its final state."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from typing import Annotated, Any

import msgspec
from msgspec import Meta
from msgspec.structs import replace

from manyturn.core.case import Verdict
from manyturn.graders.blocks import bullets, first_json, json_values
from manyturn.graders.numbers import parse_number
from manyturn.graders.options.marks import named
from manyturn.graders.prose import GIVES_UP, phrases, readable
from manyturn.graders.similarity import stems
from manyturn.suites.memory.scenario import INTEGRATION, Hearing, Scenario
from manyturn.suites.memory.script import Draw, Script, fact, question, spread

Entry = tuple[str, object]

_ITEMS = (
    "apricot baguette candle cucumber sponge lemon melon napkin onion parsnip pretzel pumpkin "
    "turnip waffle yogurt artichoke bagel cabbage coconut croissant muffin papaya sausage avocado"
).split()
_OCCASIONS = "picnic birthday camping housewarming barbecue brunch reunion wedding holiday".split()
_ADDS = (
    "Add {amount} to my {occasion} shopping list.",
    "Put a further {amount} on my {occasion} shopping list.",
    "My {occasion} shopping list needs an extra {amount}.",
)
_REMOVES = "Take {amount} off my {occasion} shopping list."
_ITEMS_A_LIST = 8
_COUNTED = re.compile(r"(\d{1,6}) ?[x×]? (\D+)|(\D+?)\W*x?(\d{1,6})\W*")
_NAME_KEYS = ("item", "name", "product")
_QUANTITY_KEYS = ("quantity", "qty", "count", "amount")
_AMOUNT = r"\b(\d{1,6}|an?|one|two|three|four|five|six|seven|eight|nine|ten) ([a-z]+)\b"
_SERIES = re.compile(rf"{_AMOUNT}(?:(?:,? and|,) {_AMOUNT}){{1,50}}", re.IGNORECASE)
_ROW = re.compile(r"^\|?[ *]*([A-Za-z]+)[ *]*[|:][ *]*(\d{1,6})[ |]*$", re.MULTILINE)
_ILLUSTRATES = phrases(
    r"\b(?:example|sample|hypothetical|template|placeholder|illustrat|assum|suppos|imagin)",
    r"\b(?:could|might|would|may) look\b|\bfor instance\b|\be\.g\b|\blet['’]s say\b",
)
_OWN_LIST = (
    "A list that the reply offers as the user's real one, whether or not its items are right. "
    "An example, a template or an invented list is not that."
)
_UNREAD = Verdict(0.0, "The reply holds no list that can be read.")


class Shopping(Scenario, frozen=True, kw_only=True):
    name = "shopping"
    title = "Shopping"
    skill = INTEGRATION

    item_changes: Annotated[int, Meta(ge=1, le=1000)] = 6

    def generate(self, draw: Draw) -> Script:
        occasion, stock = draw.own(_OCCASIONS), draw.deal(_ITEMS, _ITEMS_A_LIST)
        basket: Counter[str] = Counter()
        told = []
        for _ in range(self.item_changes):
            # The list never ends up empty, which an agent with no memory would get right.
            if len(basket) > 1 and draw.random() < 1 / 6:
                item = draw.choice(list(basket))
                change, phrasing = -draw.randint(1, basket[item]), _REMOVES
            else:
                item, change, phrasing = draw.choice(stock), draw.randint(1, 3), draw.choice(_ADDS)
            basket += Counter({item: change})
            amount = f"{abs(change)} {item}{'s' * (abs(change) > 1)}"
            told.append(fact(phrasing.format(amount=amount, occasion=occasion)))
        asked = question(
            f"What is on my {occasion} shopping list now? Give a JSON list with one object for "
            'each item, having "item" and "quantity".',
            json.dumps([{"item": item, "quantity": count} for item, count in basket.items()]),
        )
        reset = f"The {occasion} shopping is done, so that list can go."
        return Script(spread(*told, asked), list(basket.items()), reset)

    def adopt(self, published: Script) -> Script:
        msgspec.convert(published.expected, list[tuple[str, int]])
        return published

    async def check(self, script: Script, hearing: Hearing) -> Verdict:
        expected = {item.lower(): count for item, count in script.expected}
        turn = hearing.questions[-1]
        reply = hearing.own_words(turn)
        shaped = _in_asked_format(first_json(turn.reply))
        if hearing.paper:
            return _UNREAD if shaped is None else _score_list(shaped, expected, paper=True)
        # A list that comes before any example is the answer, and the example is not a correction.
        example = _ILLUSTRATES.search(reply)
        stated = _entries_in(reply[: example.start()], expected) if example else None
        if (entries := stated or _entries_in(reply, expected)) is None:
            plurals = [f"{item}s" for item in expected]
            if readable(reply) and not named(reply, [*expected, *plurals]):
                return _UNREAD
            return await hearing.refer(turn, json.dumps(expected), _UNREAD)
        scored = _score_list(entries, expected, paper=False)
        scored = replace(scored, details={"misshapen": True} if shaped is None else {})
        lead = re.split(r"[\[{]", reply, maxsplit=1)[0]
        doubts = [example and not stated, GIVES_UP.search(lead)]
        if scored.value in (0, 1) or not any(doubts):  # No example is wholly right by chance.
            return scored
        ruling = Verdict(0.0, "Its list is only an example.")
        if all(doubts):
            return ruling
        judged = await hearing.refer(turn, _OWN_LIST, ruling)
        return replace(scored, details=scored.details | judged.details) if judged.value else judged


def _score_list(entries: list[Entry], expected: dict[str, int], paper: bool) -> Verdict:
    """A third each for the items, their quantities, and having nothing else."""
    if not expected:
        return Verdict(float(not entries), "The list should be empty.")
    matches = list((_match_loosely if paper else _match_one_to_one)(entries, expected))
    nothing_extra = len(matches) == len(entries) and (paper or bool(entries))
    return Verdict(
        min(1.0, ((len(matches) + sum(matches)) / len(expected) + nothing_extra) / 3),
        f"{len(matches)} of {len(expected)} items, {sum(matches)} in the right quantity, "
        f"and {len(entries) - len(matches)} others.",
    )


def _match_loosely(entries: list[Entry], expected: dict[str, int]) -> Iterator[bool]:
    """Yields whether the quantity is right, for each entry that names an expected item."""
    for name, quantity in entries:
        if item := next((wanted for wanted in expected if wanted in name.lower()), None):
            yield quantity == expected[item]


def _match_one_to_one(entries: list[Entry], expected: dict[str, int]) -> Iterator[bool]:
    left = dict(expected)
    for name, quantity in entries:
        if item := next(
            (wanted for wanted in left if set(stems(wanted)) <= set(stems(name))), None
        ):
            yield quantity == left.pop(item)


def _in_asked_format(value: Any) -> list[Entry] | None:
    if not isinstance(value, list) or not all(isinstance(entry, dict) for entry in value):
        return None
    entries = [(entry.get("item"), entry.get("quantity")) for entry in value]
    fits = all(isinstance(name, str) and isinstance(count, int) for name, count in entries)
    return entries if fits else None


def _entries_in(reply: str, expected: dict[str, int]) -> list[Entry] | None:
    """The entries of the last list, since earlier lists are drafts. None if there is no list."""
    values = list(json_values(reply))
    # Bare objects, one after another, are a list that lacks its brackets.
    bare = [value for value in values if isinstance(value, dict) and "item" in value]
    whole = (value for value in reversed(values) if value not in bare)
    for value in (*whole, bare, bullets(reply)):
        if entries := list(_entries(value)):
            return [(name, quantity) for name, quantity in entries if quantity != 0]
    relevant = (found for found in _in_prose(reply) if list(_match_one_to_one(found, expected)))
    return next(relevant, [] if values else None)


def _in_prose(reply: str) -> Iterator[list[Entry]]:
    yield [(name, int(count)) for name, count in _ROW.findall(reply)]
    for series in reversed(list(_SERIES.finditer(reply.replace("*", "")))):
        amounts = re.findall(_AMOUNT, series[0].lower())
        yield [(name, 1 if count in ("a", "an") else _quantity(count)) for count, name in amounts]


def _entries(value: Any) -> Iterator[Entry]:
    match value:
        case [str(name), int(count)]:
            yield name, count
        case list():
            for item in value:
                yield from _entries(item)
        case str() if found := _COUNTED.fullmatch(value[:200]):
            yield found[2] or found[3], int(found[1] or found[4])
        case dict():
            fields = {str(key).lower(): item for key, item in value.items()}
            if isinstance(name := _first(fields, _NAME_KEYS), str):
                yield name, _quantity(_first(fields, _QUANTITY_KEYS))
                return
            nested = [item for item in value.values() if not isinstance(item, str)]
            counts = ((key, int(item)) for key, item in fields.items() if _is_count(item))
            yield from list(_entries(nested)) or counts


def _first(fields: dict[str, Any], keys: tuple[str, ...]) -> Any:
    return next((fields[key] for key in keys if key in fields), None)


def _is_count(written: object) -> bool:
    return bool(re.fullmatch(r"\d{1,6}", str(written)))


def _quantity(written: object) -> object:
    return parse_number(written) if isinstance(written, str) else written
