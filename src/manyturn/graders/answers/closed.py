"""Answers out of a closed set: yes or no, and the letter of an option."""

import re
import string
from collections.abc import Iterable, Sequence

from manyturn.graders.answers.conclusion import (
    Asked,
    abstains,
    affirmed,
    concluded,
    doubted,
    stretches,
)
from manyturn.graders.likeness import normalised

YES, NO = "yes", "no"
LETTERS = string.ascii_uppercase

_WORDS = {YES: YES, "true": YES, NO: NO, "false": NO}
# "No" also begins "no one" and "no limit", so a verdict must stand free of what follows.
_STANDS_FREE = (
    r"(?=[*_\"'”}\]]*(?:$|\s*[,.;:!/<(—–)]| - | (?:because|since|as|and|or|but|it|he|she|they"
    r"|there|the|you|we|i|that['’]s|based|given|according)\b))"
)
_YES_OR_NO = re.compile(
    rf"(?<![^\W_])(?:(?:yes|yep|nope)(?![^\W_])|no{_STANDS_FREE})", re.IGNORECASE
)
_TRUE_OR_FALSE = re.compile(rf"(not |n['’]t )?(?<![^\W_])(true|false){_STANDS_FREE}", re.IGNORECASE)

# "A" and "I" are also words, which a noun or a verb follows.
_LETTER = re.compile(
    r"(?i:(?<=option )|(?<=choice )|(?<=letter ))[A-Za-z](?![\w'’])"
    r"|(?<![^\W_])(?<![.'’-])(?:[B-HJ-Z](?![^\W_]|['’-]|\.\w)"
    r"|[AI](?=[*_\"”}\])]|[,:;!/<]|\.(?!\w)| ?$| [-–—(]| (?:is|and|or|because|since|as|seems)\b))"
    r"|^\W*[a-z](?=\W*$|\) )"
)
_LABELLED = re.compile(r"[* ]*\(?([A-Z])[.):][* ]*(\S.*)", re.DOTALL)


def yes_or_no(written: str) -> str | None:
    """For a text that is the verdict and nothing more."""
    return _WORDS.get(normalised(written))


def read_yes_no(reply: str, asked: Asked) -> list[str]:
    return concluded(reply, _verdicts)


def _verdicts(stretch: str) -> list[str]:
    if plain := affirmed(stretch, _YES_OR_NO):
        return [YES if found[0][0] in "yY" else NO for found in plain]
    truths = (
        it.groups()
        for it in _TRUE_OR_FALSE.finditer(stretch)
        if not doubted(stretch[max(0, it.start() - 120) : it.start()])
    )
    return [YES if (word.lower() == "true") != bool(denied) else NO for denied, word in truths]


def read_choice(reply: str, asked: Asked) -> list[str]:
    """By its letter, or else by its words."""
    letters = LETTERS[: len(asked.choices)]
    if whole := letter_of(reply, asked.choices):
        return [whole]

    # The stop in "Answer: B. Neon" ends no sentence.
    follows = _options(asked.choices).pattern
    reply = re.sub(rf"((?:[:*]|\bis) \**[A-Z])\. (?={follows})", r"\1) ", reply)

    def named(stretch: str) -> list[str]:
        if len(bare := _spelling(stretch)) > 1 and (only := letter_of_text(bare, asked.choices)):
            return [only]
        if (pair := labelled(stretch)) and (meant := letter_of_text(pair[1], asked.choices)):
            return [pair[0], meant]  # One option's letter with another's words is two answers.
        # The C of "vitamin C" is no letter of an option.
        unquoted = _options(asked.choices, shortest=2).sub("…", stretch)
        found = (it[0][-1].upper() for it in affirmed(unquoted, _LETTER))
        return [it for it in found if it in letters] or _quoted(stretch, asked.choices)

    firmest = next(stretches(reply), "").strip("*(). ")
    if firmest in set(LETTERS) - set(letters):
        return _quoted(firmest, asked.choices)
    refuses = any(map(abstains, stretches(reply)))
    return concluded(reply, named) or ([] if refuses else _quoted(reply, asked.choices))


def labelled(text: str) -> tuple[str, str] | None:
    """The letter and the words of "B. Neon" or "(B) Neon"."""
    found = _LABELLED.fullmatch(text.strip())
    return (found[1], found[2]) if found else None


def letter_of(text: str, choices: Sequence[str]) -> str | None:
    """The letter of the one option that the text is. A lone letter is always a letter."""
    if (bare := text.strip("*(). \n").upper()) in tuple(LETTERS[: len(choices)]):
        return bare
    if whole := letter_of_text(text, choices):
        return whole
    pair = labelled(text)
    return pair[0] if pair and pair[0] == letter_of_text(pair[1], choices) else None


def letter_of_text(text: str, choices: Sequence[str]) -> str | None:
    same = [LETTERS[n] for n, it in enumerate(choices) if _spelling(it) == _spelling(text)]
    return same[0] if len(same) == 1 else None


def lettered(choices: Sequence[str]) -> str:
    return "\n".join(f"{letter}. {text}" for letter, text in zip(LETTERS, choices, strict=False))


def _quoted(text: str, choices: Sequence[str]) -> list[str]:
    letters = {_spelling(it): LETTERS[n] for n, it in enumerate(choices) if _spelling(it)}
    quoted = affirmed(_spelling(text), _options(letters))
    return list(dict.fromkeys(letters[it[0]] for it in quoted))


def _options(texts: Iterable[str], shortest: int = 1) -> re.Pattern[str]:
    """The longest first, since one option is often the other with something left out."""
    ordered = sorted((it for it in texts if len(it) >= shortest), key=len, reverse=True)
    spellings = "|".join(map(re.escape, ordered)) or "(?!)"
    return re.compile(rf"(?<![\w-])(?<!\d[.,])(?:{spellings})(?!\w|[.,]\d)")


def _spelling(text: str) -> str:
    return " ".join(text.casefold().split()).strip('*"“”').rstrip(".")
