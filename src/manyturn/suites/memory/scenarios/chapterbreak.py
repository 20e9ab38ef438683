"""Part of a book is read out, and the true opening of the next chapter must be picked."""

import re
from collections.abc import Sequence
from typing import Annotated

from msgspec import Meta

from manyturn.core.tokens import paginate
from manyturn.graders.options.choice import committed
from manyturn.suites.memory import Draw, Hearing, Scenario, Script, Verdict, fact, question, stories
from manyturn.suites.memory.book import OPTIONS, Break
from manyturn.suites.memory.scenario import INTEGRATION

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
        chapter, openings = stories.invent(draw, self.tokens)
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
