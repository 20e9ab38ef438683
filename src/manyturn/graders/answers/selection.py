"""Answers that pick several options of a multiple-choice question, such as "A, C"."""

import re
from collections.abc import Sequence

from manyturn.graders.answers import closed, conclusion
from manyturn.graders.answers.conclusion import Asked

BETWEEN = ", "

# The plainest marks come first, since an option's own text may hold the later ones.
_SEPARATORS = (r"[|\n]", r"[|\n;]", r"[|\n;,]", r"[|\n;,&+、，]|\band\b", r"[\s,]")
_ALTERNATIVES = re.compile(r"\b(?:or|either|maybe|perhaps|possibly)\b", re.IGNORECASE)


def listed(text: str) -> list[list[str]]:
    """Each way to split the text into the items of a list."""
    bare = text.strip("[]{}*. \n")
    splits = [re.split(separator, bare) for separator in _SEPARATORS]
    if re.fullmatch("[A-Z]+", bare) and sorted(bare) == list(bare):  # As in "AC".
        splits.append(list(bare))
    return [[item.strip(" '\"-") for item in split if item.strip()] for split in splits]


def letters_of(text: str, choices: Sequence[str]) -> str | None:
    """The letters, in order, if the text is only a list of options, by letter or by their text."""
    if one := closed.letter_of(text, choices):
        return one
    for items in listed(text):
        letters = [letter for item in items if (letter := closed.letter_of(item, choices))]
        if items and len(letters) == len(items):
            return BETWEEN.join(sorted(set(letters)))
    return None


def read_selection(reply: str, asked: Asked) -> list[str]:
    """All the options that the reply picks, as one answer. "A or C" picks none."""
    text = conclusion.unretracted(reply)
    strongest = next(conclusion.answer_spans(text), "")
    # A list under "Answer:" runs over several lines, and the strongest span is only its first.
    ending = re.split(r"(?i)\banswers?[* ]*:[* ]*", text)[-1]
    for span in (ending, ending.strip().partition("\n\n")[0], strongest):
        if letters := letters_of(span, asked.choices):
            return [letters]
    picked = closed.read_choice(text, asked)
    hedged = _ALTERNATIVES.search(strongest)
    return [BETWEEN.join(sorted(set(picked)))] if picked and not hedged else []
