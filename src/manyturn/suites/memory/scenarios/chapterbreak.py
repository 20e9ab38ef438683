"""Part of a book is read out, and the true opening of the next chapter must be picked."""

import itertools
import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, NamedTuple

from msgspec import Meta

from manyturn.core.case import Verdict
from manyturn.core.errors import InputError
from manyturn.core.tokens import count_tokens, paginate
from manyturn.files.text import read_text
from manyturn.graders.options.reader import committed
from manyturn.suites.memory.scenario import INTEGRATION, Hearing, Scenario
from manyturn.suites.memory.script import Draw, Script, fact, question
from manyturn.suites.pools import shuffled

OPTIONS = 6
_OPENING = 128
_SHORTEST_CHAPTER = 150
"""A shorter chapter is taken for an entry in the table of contents."""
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
    """A place between two chapters. Its `repr` seeds `Draw.deal`, so keep these names."""

    before: Sequence[str]
    """The chapters up to the break."""
    openings: Sequence[str]
    """The openings of all later chapters, in order."""


def read_breaks(path: Path) -> list[Break]:
    """The breaks in a user's book that have enough later chapters to draw the options from."""
    parts = _BOILERPLATE.split(unicodedata.normalize("NFC", read_text(path, _MAX_BYTES)))
    text = parts[1] if len(parts) > 1 else parts[0]
    splits = (_chapters(text, heading) for heading in _HEADINGS)
    if not (chapters := next((split for split in splits if len(split) > OPTIONS), [])):
        raise InputError(
            f"{path} needs at least {OPTIONS + 1} chapters of {_SHORTEST_CHAPTER} tokens or "
            "more. Begin each with a line such as 'Chapter 3'."
        )
    openings = [paginate(chapter[: 40 * _OPENING], _OPENING)[0].strip() for chapter in chapters]
    return [Break(chapters[:end], openings[end:]) for end in range(1, len(chapters) - OPTIONS + 1)]


def _chapters(text: str, heading: str) -> list[str]:
    """The chapters, unwrapped and without headings, whose numbers would give the answer away."""
    bodies = re.split(heading, text, flags=re.IGNORECASE | re.MULTILINE)[1:]
    paragraphs = (re.split(r"\n\s*\n", body.strip()) for body in bodies)
    chapters = ("\n\n".join(" ".join(part.split()) for part in parts) for parts in paragraphs)
    return [chapter for chapter in chapters if count_tokens(chapter) >= _SHORTEST_CHAPTER]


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


def _invent_story(draw: Draw, tokens: int) -> tuple[str, list[str]]:
    """A chapter, and openings for the next of which only the first agrees with it.

    The plan changes twice, and the openings pair every companion with every port.
    """
    hero, *companions = people = draw.deal(_PEOPLE, 1 + _CREWS)
    ports = draw.deal(_PORTS, _DESTINATIONS)
    turns = [
        f"{hero} meant to sail for {ports[2]}, with {companions[1]} as the only crew.",
        f"News came of fever in {ports[2]}, so {hero} resolved to sail for {ports[1]} instead.",
        f"{companions[1]} broke an ankle, so {hero} took on {companions[0]} as the only crew.",
        f"Ice had closed {ports[1]}, so {hero} settled for good and all to sail for {ports[0]}.",
    ]
    # The last quarter holds nothing that matters, so the final page alone never gives the answer.
    parts = [f"{turn} {_daily_life(draw, people, tokens // len(turns))}" for turn in turns]
    openings = [
        f"At first light {hero} cast off with {companion} at the helm, and set a course for {port}."
        for companion, port in itertools.product(companions, ports)
    ]
    return "\n\n".join([*parts, f"At last {hero} slept, for they would leave early."]), openings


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
_NUMBERED = re.compile(r"^(\d)[.)](?= )", re.MULTILINE)
_CARDINALS = "one two three four five six".split()
_ORDINALS = "first second third fourth fifth sixth".split()


class ChapterBreak(Scenario, frozen=True, kw_only=True):
    name = "chapterbreak"
    title = "ChapterBreak"
    skill = INTEGRATION

    tokens: Annotated[int, Meta(ge=100, le=100_000)] = 8000
    """The length of the part that is read out."""
    split: str = ""
    """The authors' samples that a `config.yml` asks for. Only definitions can supply them."""

    def generate(self, draw: Draw) -> Script:
        chapter, openings = _invent_story(draw, self.tokens)
        return _script(paginate(chapter, _PAGE), openings, draw)

    def from_break(self, at: Break, draw: Draw) -> Script:
        # No token is longer than 16 characters, so this tail is enough.
        pages = paginate("\n\n".join(at.before)[-16 * self.tokens :], min(_PAGE, self.tokens))
        true, *later = at.openings
        openings = [true, *draw.sample(later, OPTIONS - 1)]
        return _script(pages[-max(1, self.tokens // _PAGE) :], openings, draw)

    async def check(self, script: Script, hearing: Hearing) -> Verdict:
        gold = script.questions[-1].gold or ""
        reply = hearing.own_words(hearing.questions[-1])
        reply = reply if hearing.paper else _with_options_as_digits(reply)
        numbers = set(re.findall(r"\d+", reply))
        if hearing.paper or gold not in numbers:
            return Verdict(float(numbers == {gold}), f"Expected option {gold}.")
        picks = {before or after for before, after in _PICKS.findall(reply)}
        if choice := picks.pop() if len(picks) == 1 else committed(reply, _NUMBERS):
            return Verdict(float(choice == gold), f"Chose option {choice}; expected {gold}.")
        ruling = Verdict(0.0, f"It mentions option {gold}, and does not commit to it.")
        return await hearing.refer(hearing.questions[-1], f"Option {gold}", ruling)


def _with_options_as_digits(reply: str) -> str:
    for number, word, ordinal in zip(_NUMBERS, _CARDINALS, _ORDINALS, strict=True):
        words = rf"\b(?:option|number) {word}\b|\b{ordinal} (?:option|one|opening)\b|^\W*{word}\W*$"
        reply = re.sub(words, f"option {number}", reply, flags=re.IGNORECASE)
    if len(_NUMBERED.findall(reply)) == 1:  # One numbered line is a choice, and not a list.
        reply = _NUMBERED.sub(r"Option \1.", reply)
    return _NOT_AN_OPTION.sub("", reply)


def _script(pages: Sequence[str], openings: Sequence[str], draw: Draw) -> Script:
    options = shuffled(draw, openings)
    texts = [
        "I will read you part of a book, page by page. Just listen for now.",
        *(f"Page {number}:\n\n{page.strip()}" for number, page in enumerate(pages, 1)),
        f"The chapter ends there. Here are {OPTIONS} ways in which the next might begin.",
        *(f"Option {number}:\n\n{opening}" for number, opening in enumerate(options, 1)),
    ]
    asked = question(
        "Which option truly begins the next chapter? Give only its number.",
        str(options.index(openings[0]) + 1),
    )
    return Script([*map(fact, texts), asked], reset="We have finished with that book.")
