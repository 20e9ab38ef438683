"""Filler turns, which only put distance between other turns: trivia to copy, and small talk."""

import json
from collections.abc import Callable
from pathlib import Path
from random import Random
from typing import TypeVar

from msgspec import Struct

from manyturn.core.tokens import count_tokens
from manyturn.files import tables
from manyturn.files.records import read_records
from manyturn.files.shapes import Origin, convert, normalise_key

T = TypeVar("T")

_REQUEST = "Copy the answers below into one JSON list of strings."
_LONGEST_PAIR = 500

# These words are common, so tokenizers agree on them. No scenario's answer uses any of them.
_TRAITS = (
    "ancient annual central civil common early federal formal grand inner joint late local lower "
    "major minor modern national outer public royal rural senior upper urban"
).split()
_FIELDS = (
    "banking building canal coin copper cotton farming glass grain labor language leather mining "
    "music paper poetry printing salt steel textile theater timber trade weather wool"
).split()
_BODIES = (
    "academy agency alliance assembly board bureau college commission committee company council "
    "court exchange federation foundation guild institute league office society union"
).split()
_NUMBERED = (
    ("In what year was the {} founded?", range(1500, 2000)),
    ("In what year did the {} publish its rules?", range(1500, 2000)),
    ("How many members had the {} at its height?", range(100, 1000)),
    ("How many volumes fill the records of the {}?", range(100, 1000)),
)
_NAMED = ("Which body replaced the {}?", "Who funded the {}?", "Which rival absorbed the {}?")


class TriviaItem(Struct, frozen=True):
    question: str
    answer: str


Trivia = Callable[[Random], TriviaItem]


def invent(random: Random) -> TriviaItem:
    subject, other = (" ".join(map(random.choice, (_TRAITS, _FIELDS, _BODIES))) for _ in range(2))
    if random.random() < 0.5:
        return TriviaItem(random.choice(_NAMED).format(subject), f"the {other}")
    template, numbers = random.choice(_NUMBERED)
    return TriviaItem(template.format(subject), str(random.choice(numbers)))


def compose(trivia: Trivia, random: Random, tokens: int) -> tuple[str, str]:
    """A message and its reply, which together just reach `tokens`."""
    lines = [_REQUEST]
    answers: list[str] = []
    tokens -= count_tokens(_REQUEST)
    while tokens > 0 or not answers:
        pair = trivia(random)
        lines.append(f"\nQ: {pair.question} A: {pair.answer}")
        answers.append(json.dumps(pair.answer, ensure_ascii=False))
        tokens -= count_tokens(f"{lines[-1]} {answers[-1]},")
    return "".join(lines), f"[{', '.join(answers)}]"


def read_trivia(path: Path) -> Trivia:
    """Reads trivia from rows or records with a question and an answer, or from a TriviaQA file."""
    if tables.is_table(path):
        rows = tables.read_table(path, tables.Columns(TriviaItem.__struct_fields__))
        pairs = [_pair(dict(row.cells), row.origin) for row in rows]
    else:
        pairs = [
            _pair(item, origin)
            for record, origin in read_records(path)
            for item in _field(record, "data", list) or [record]
        ]
    return lambda random: random.choice(pairs)


def _pair(item: object, origin: Origin) -> TriviaItem:
    if isinstance(item, dict):
        item = {
            key: _field(value, "value", str) or value if isinstance(value, dict) else value
            for key, value in item.items()
        }
    record = convert(item, TriviaItem, origin)
    pair = record.question.strip(), record.answer.strip()
    if not all(pair):
        raise origin.error("a question or its answer is empty. Fill it in, or remove the record.")
    if sum(map(count_tokens, pair)) > _LONGEST_PAIR:
        raise origin.error(f"a question and answer may have {_LONGEST_PAIR} tokens. Shorten them.")
    return TriviaItem(*pair)


def _field(record: dict[str, object], name: str, kind: type[T]) -> T | None:
    values = (value for key, value in record.items() if normalise_key(key) == name)
    return next((value for value in values if isinstance(value, kind)), None)


_EXCHANGES = """
How do I get a wine stain out of a shirt?
Blot it without rubbing, then rinse it from the back with cold water. Work in some dish soap and leave it for half an hour. Keep it out of the dryer until the mark has gone.

What's the difference between a list and a tuple in Python?
A list can be changed after it is made, and a tuple cannot. That lets a tuple of hashable items serve as a dictionary key. Lists suit collections that grow, and tuples suit fixed records.

suggest a name for a grey cat
How about Pebble? If the cat is on the dignified side, Earl or Sterling could suit it better. A short name with a clear vowel is easiest for a cat to learn.

Why does the moon look bigger near the horizon?
It is an illusion. The moon covers almost the same angle wherever it stands in the sky. Near the horizon you see it beside trees and buildings, which seems to make it look larger.

My laptop fan is always loud. Any ideas?
First see whether some program is keeping the processor busy. Then check that the vents are free of dust and that the laptop stands on a hard surface. On an old machine the thermal paste may have dried out.

Write two lines about rain.
The gutters hum a low refrain, / and all the street turns glass with rain.

What is 15% of 240?
It is 36. Ten per cent of 240 is 24, five per cent is half of that, and 24 and 12 make 36.

How often should I water a cactus?
Only once the soil has dried right through. In summer that is about every two or three weeks, and in winter far less often. Too much water kills more cacti than too little.

I can't fall asleep lately
That sounds tiring. It often helps to get up at the same time each day, to avoid coffee after noon and to keep the bedroom cool and dark. If it goes on for weeks, it is worth seeing a doctor.

How does a knight move in chess?
It moves two squares along a rank or file, then one square to the side. It is the only piece that jumps over others, and it always lands on the opposite colour.

Help me decline a meeting politely.
You could write: "Thank you for the invitation. I can't make that time, but I would be glad to read the notes and send my comments afterwards."

Is it 'affect' or 'effect'?
Usually "affect" is the verb and "effect" is the noun: the weather affects my mood, and it has an effect on me. To effect something is to bring it about.

How do I undo my last git commit?
If you have not pushed it, git reset --soft HEAD~1 removes the commit and keeps your changes staged. If you have, git revert HEAD adds a new commit that undoes it.

What should I check before buying a used bicycle?
Look over the frame for cracks, above all at the welds. Spin both wheels to see that they run true, try the brakes and every gear, and ask for proof of ownership.

tell me a joke
I told my suitcase that we are not going away this year. Now I am dealing with emotional baggage.

Why do onions make people cry?
Cutting an onion lets its enzymes make a gas that irritates the eyes, and tears wash it away. A sharp knife and a chilled onion both release less of it.

How many time zones does China use?
Officially just one, although the country is wide enough for five. In the far west the sun can therefore rise as late as ten in the morning in winter.

What makes a password strong?
Length matters most, along with using it in only one place. Four or five random words are hard to guess and easy to remember, and a password manager saves you from remembering at all.

My door squeaks. What can I do?
Put a drop of light oil on top of each hinge, and swing the door a few times. If that fails, tap the pins out one at a time, clean them and grease them.

Do fish sleep?
Most of them rest in a state much like sleep, though they have no eyelids to close. They slow down, keep still and respond less to what is around them.
"""  # noqa: E501

SMALL_TALK = [tuple(exchange.split("\n")) for exchange in _EXCHANGES.strip().split("\n\n")]
