"""Part of a book is read out, and the true opening of the next chapter must be picked."""

import itertools
import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, NamedTuple

from msgspec import Meta

from manyturn.core.errors import InputError
from manyturn.core.tokens import count_tokens, paginate
from manyturn.files.text import read_text
from manyturn.graders.options.choice import committed
from manyturn.suites.memory import Draw, Hearing, Scenario, Script, Verdict, fact, question
from manyturn.suites.memory.scenario import INTEGRATION

OPTIONS = 6
_OPENING = 128
_SHORTEST_CHAPTER = 150
"""Anything shorter is taken for an entry in the table of contents."""
_MAX_BYTES = 32 * 2**20

_NUMBER = (
    r"(?:\d{1,3}|[ivxlc]{1,8}|(?:the )?(?:one|two|three|four|five|six|seven|eight|nine|ten|eleven"
    r"|twelve|first|second|third|\w{3,5}teen|\w{3,5}ty(?:[ -]\w+)?|\w{3,9}th))"
)
_HEADINGS = (
    rf"^[#* \t]*chapter[ \t]+{_NUMBER}\b.{{0,100}}$",
    rf"^[# \t]*{_NUMBER}\.?[ \t]*$(?=\n\n)",
    r"^#{1,3} .{1,100}$",
)
_BOILERPLATE = re.compile(r"^\*{3} ?(?:START|END) OF .*GUTENBERG.*$", re.MULTILINE)


class Break(NamedTuple):
    before: Sequence[str]
    """The chapters up to the break."""
    openings: Sequence[str]
    """Of the next chapter, then of those after it."""


class Book:
    def __init__(self, path: Path) -> None:
        parts = _BOILERPLATE.split(unicodedata.normalize("NFC", read_text(path, _MAX_BYTES)))
        text = parts[1] if len(parts) > 1 else parts[0]
        found = (_chapters(text, heading) for heading in _HEADINGS)
        self._chapters = next((it for it in found if len(it) > OPTIONS), [])
        if not self._chapters:
            raise InputError(
                f"{path} needs at least {OPTIONS + 1} chapters of {_SHORTEST_CHAPTER} tokens or "
                "more. Begin each with a line such as 'Chapter 3'."
            )

    def breaks(self) -> list[Break]:
        openings = [paginate(it[: 40 * _OPENING], _OPENING)[0].strip() for it in self._chapters]
        ends = range(1, len(openings) - OPTIONS + 1)
        return [Break(self._chapters[:end], openings[end:]) for end in ends]


def _chapters(text: str, heading: str) -> list[str]:
    """Without their headings, whose numbers would give the answer away, and unwrapped."""
    bodies = re.split(heading, text, flags=re.IGNORECASE | re.MULTILINE)[1:]
    paragraphs = (re.split(r"\n\s*\n", body.strip()) for body in bodies)
    chapters = ("\n\n".join(" ".join(it.split()) for it in chapter) for chapter in paragraphs)
    return [it for it in chapters if count_tokens(it) >= _SHORTEST_CHAPTER]


_PEOPLE = (
    "Aldous Briony Cormac Dorothea Emeric Freya Godfrey Hester Ivo Jocasta Kenelm Lavinia Merrick "
    "Nesta Orrin Perpetua Rufus Sabine"
).split()
_PORTS = (
    "Ashmouth Belhaven Cragsend Dovercote Eastwater Farrowgate Gullhaven Hythe Kelpford Longsands "
    "Marlquay Northstrand"
).split()
_WHEN = (
    "Later that day,|Before supper,|For most of an hour,|While the tide turned,|Out of habit,|"
    "As the bells rang,|With nothing better to do,|Once the house was quiet,|Between showers,"
).split("|")
_DEEDS = (
    "mended a torn sail|counted the jars in the larder|wrote half a letter|swept the stairs|"
    "argued with the fishmonger|studied an old chart|aired the blankets|split kindling|"
    "sorted a box of buttons|watched the gulls quarrel|scrubbed the long table|fed the hens"
).split("|")
_ENDINGS = (
    "and said little about it|though nobody had asked|and felt the better for it|"
    "until the light failed|while the dog looked on|and then thought of home|without much hurry"
).split("|")
_CREWS, _DESTINATIONS = 2, 3


class Story(NamedTuple):
    chapter: str
    openings: list[str]
    """The true one first."""


def invent(draw: Draw, tokens: int) -> Story:
    """The plan changes twice, and the openings pair every companion with every port."""
    hero, *companions = people = draw.deal(_PEOPLE, 1 + _CREWS)
    ports = draw.deal(_PORTS, _DESTINATIONS)
    turns = [
        f"{hero} meant to sail for {ports[2]}, with {companions[1]} as the only crew.",
        f"News came of fever in {ports[2]}, so {hero} resolved to sail for {ports[1]} instead.",
        f"{companions[1]} broke an ankle, so {hero} took on {companions[0]} as the only crew.",
        f"Ice had closed {ports[1]}, so {hero} settled for good and all to sail for {ports[0]}.",
    ]
    # The last quarter holds nothing that matters, so the final page alone never gives the answer.
    parts = [f"{it} {_daily_life(draw, people, tokens // len(turns))}" for it in turns]
    openings = [
        f"At first light {hero} cast off with {companion} at the helm, and set a course for {port}."
        for companion, port in itertools.product(companions, ports)
    ]
    return Story(
        "\n\n".join([*parts, f"At last {hero} slept, for they would leave early."]), openings
    )


def _daily_life(draw: Draw, people: list[str], tokens: int) -> str:
    sentences = []
    while tokens > 0:
        sentences.append(" ".join(map(draw.choice, (_WHEN, people, _DEEDS, _ENDINGS))) + ".")
        tokens -= count_tokens(sentences[-1])
    return " ".join(sentences)


_PAGE = 1000
_NUMBERS = [str(number) for number in range(1, OPTIONS + 1)]
_PICKS = re.compile(
    r"\b(?:choose|pick|select|suggest|go with|is|be)\W+(?:option|number)\W+(\d)\b"
    r"|\boption\W+(\d)\W+(?:is|seems|appears)(?: to be)? the (?:true|right|correct|best|most)\b",
    re.IGNORECASE,
)
_NOT_AN_OPTION = re.compile(
    r"\b(?:page|chapter)s? \d+(?:(?:, | and | to |[-–])\d+)*|\b\d+ (?:page|option)s\b",
    re.IGNORECASE,
)
_IN_WORDS = {
    str(number): re.compile(
        rf"\b(?:option|number) {word}\b|\b{ordinal} (?:option|one|opening)\b|^\W*{word}\W*$",
        re.IGNORECASE,
    )
    for number, (word, ordinal) in enumerate(
        zip(
            "one two three four five six".split(),
            "first second third fourth fifth sixth".split(),
            strict=True,
        ),
        1,
    )
}


class ChapterBreak(Scenario, frozen=True, kw_only=True):
    name = "chapterbreak"
    title = "ChapterBreak"
    skill = INTEGRATION

    tokens: Annotated[int, Meta(ge=100, le=100_000)] = 8000
    """How much of the book is read out."""
    split: str = ""
    """Which of the authors' samples a `config.yml` asks for. Only definitions can supply them."""

    def generate(self, draw: Draw) -> Script:
        chapter, openings = invent(draw, self.tokens)
        return _script(paginate(chapter, _PAGE), openings, draw)

    def from_break(self, at: Break, draw: Draw) -> Script:
        # No token is longer than 16 characters, so this tail is enough.
        pages = paginate("\n\n".join(at.before)[-16 * self.tokens :], min(_PAGE, self.tokens))
        true, *later = at.openings
        openings = [true, *draw.sample(later, OPTIONS - 1)]
        return _script(pages[-max(1, self.tokens // _PAGE) :], openings, draw)

    async def check(self, script: Script, hearing: Hearing) -> Verdict:
        gold = script.questions[-1].gold or ""
        reply = hearing.reply if hearing.paper else _with_options_as_digits(hearing.reply)
        numbers = set(re.findall(r"\d+", reply))
        if hearing.paper or gold not in numbers:
            return Verdict(float(numbers == {gold}), f"Expected option {gold}.")
        picks = {before or after for before, after in _PICKS.findall(reply)}
        if choice := picks.pop() if len(picks) == 1 else committed(reply, _NUMBERS):
            return Verdict(float(choice == gold), f"Chose option {choice}; expected {gold}.")
        ruling = Verdict(0.0, f"It mentions option {gold}, and does not commit to it.")
        return await hearing.refer(hearing.questions[-1], f"Option {gold}", ruling)


def _with_options_as_digits(reply: str) -> str:
    for number, words in _IN_WORDS.items():
        reply = words.sub(f"option {number}", reply)
    return _NOT_AN_OPTION.sub("", reply)


def _script(pages: Sequence[str], openings: Sequence[str], draw: Draw) -> Script:
    shuffled = draw.sample(list(openings), len(openings))
    texts = [
        "I will read you part of a book, page by page. Just listen for now.",
        *(f"Page {number}:\n\n{page.strip()}" for number, page in enumerate(pages, 1)),
        f"The chapter ends there. Here are {OPTIONS} ways in which the next might begin.",
        *(f"Option {number}:\n\n{opening}" for number, opening in enumerate(shuffled, 1)),
    ]
    asked = question(
        "Which option truly begins the next chapter? Give only its number.",
        str(shuffled.index(openings[0]) + 1),
    )
    return Script([*map(fact, texts), asked], reset="We have finished with that book.")
