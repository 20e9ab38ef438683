"""Answers out of a closed set: yes or no, and the letter of an option."""

import re
import string
from collections.abc import Sequence

from manyturn.graders.answers.conclusion import Asked, affirmed, concluded
from manyturn.graders.likeness import normalised

YES, NO = "yes", "no"
LETTERS = string.ascii_uppercase

_WORDS = {YES: YES, "true": YES, NO: NO, "false": NO}
# "No" also begins "no one" and "no limit", so a verdict must stand free of what follows.
_STANDS_FREE = (
    r"(?=[*_\"'”}\]]*(?:$|\s*[,.;:!/<(—–)]| - | (?:because|since|as|and|or|but|it|he|she|they"
    r"|there|the|you|we|i|that['’]s|based|given|according)\b))"
)
_YES_OR_NO = re.compile(rf"(?<![^\W_])(?:yes(?![^\W_])|no{_STANDS_FREE})", re.IGNORECASE)
_TRUE_OR_FALSE = re.compile(rf"(not )?(?<![^\W_])(true|false){_STANDS_FREE}", re.IGNORECASE)

# "A" and "I" are also words, which a noun or a verb follows.
_LETTER = re.compile(
    r"(?i:(?<=option )|(?<=choice )|(?<=letter ))[A-Za-z](?![\w'’])"
    r"|(?<![^\W_])(?<![.'’-])(?:[B-HJ-Z](?![^\W_]|['’-]|\.\w)"
    r"|[AI](?=[*_\"”}\])]|[,:;!/<]|\.(?!\w)| ?$| [-–—(]| (?:is|and|or|because|since|as|seems)\b))"
    r"|^\W*[a-z](?=\W*$|\) )"
)


def yes_or_no(written: str) -> str | None:
    """For a text that is the verdict and nothing more."""
    return _WORDS.get(normalised(written))


def read_yes_no(reply: str, asked: Asked) -> list[str]:
    return concluded(reply, _verdicts)


def _verdicts(stretch: str) -> list[str]:
    if plain := affirmed(stretch, _YES_OR_NO):
        return [found[0].lower() for found in plain]
    truths = _TRUE_OR_FALSE.findall(stretch)
    return [YES if (word.lower() == "true") != bool(denied) else NO for denied, word in truths]


def read_choice(reply: str, asked: Asked) -> list[str]:
    """By its letter, or else by its words."""
    letters = LETTERS[: len(asked.choices)]
    if whole := letter_of(reply, asked.choices):
        return [whole]

    def named(stretch: str) -> list[str]:
        found = (it[0][-1].upper() for it in affirmed(stretch, _LETTER))
        return [it for it in found if it in letters] or _quoted(stretch, asked.choices)

    return concluded(reply, named) or _quoted(reply, asked.choices)


def letter_of(text: str, choices: Sequence[str]) -> str | None:
    """The letter of the one option that the text is. A lone letter is always a letter."""
    if (bare := text.strip("*(). \n").upper()) in tuple(LETTERS[: len(choices)]):
        return bare
    same = [LETTERS[n] for n, it in enumerate(choices) if _spelling(it) == _spelling(text)]
    return same[0] if len(same) == 1 else None


def lettered(choices: Sequence[str]) -> str:
    return "\n".join(f"{letter}. {text}" for letter, text in zip(LETTERS, choices, strict=False))


def _quoted(text: str, choices: Sequence[str]) -> list[str]:
    # The longest first, since one option is often the other with something left out.
    letters = {_spelling(it): LETTERS[n] for n, it in enumerate(choices) if _spelling(it)}
    spellings = "|".join(map(re.escape, sorted(letters, key=len, reverse=True))) or "(?!)"
    pattern = re.compile(rf"(?<![\w-])(?<!\d[.,])(?:{spellings})(?!\w|[.,]\d)")
    return list(dict.fromkeys(letters[it[0]] for it in affirmed(_spelling(text), pattern)))


def _spelling(text: str) -> str:
    return " ".join(text.casefold().split()).strip('*"“”').rstrip(".")
