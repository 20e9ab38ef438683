"""Whether a simulated user's words are true to their shard.

A user that drops or leaks a fact changes the task, and the model would be scored on the change.
"""

import re
from collections.abc import Sequence
from fractions import Fraction

from manyturn.graders.numbers import find_number_words, find_numbers
from manyturn.graders.prose import keywords

_WORDED = {
    r"twice|doubl\w+|pair|both|couple": (2,),
    r"thrice|tripl\w+": (3,),
    r"half|halve\w*": (Fraction(1, 2), 50),
    r"thirds?": (Fraction(1, 3), 3),
    r"quarters?|fourths?": (Fraction(1, 4), 25, 4),
    r"dozen": (12,),
    r"quadrupl\w+": (4,),
    r"decade": (10,),
    r"two[- ]thirds": (Fraction(2, 3),),
    r"three[- ](?:quarters|fourths)": (Fraction(3, 4),),
    r"second": (2,),
    r"no|none": (0,),
}
_QUOTED = re.compile(r"""(?<!\w)(['"`])([^'"`\n]{2,60})\1(?!\w)""")
_MID_SENTENCE = re.compile(r"(?<=[\w,;(] )[A-Z]\w+|\b[A-Z]\w+(?=['’]s\b)")
_NOT_NAMES = {"it", "let", "that", "there", "what", "here", "he", "she", "who", "today", "python"}


class Fidelity:
    def __init__(self, told: Sequence[str], shard: str, untold: Sequence[str]) -> None:
        self._told, self._shard = "\n".join(told), shard
        self._untold = untold
        everything = "\n".join([*told, shard, *untold])
        names = {*_MID_SENTENCE.findall(everything), *(it[1] for it in _QUOTED.findall(everything))}
        self._names = sorted(name for name in names if name.lower() not in _NOT_NAMES)

    def fault(self, said: str) -> str | None:
        """What is wrong, in words for the helper. It never repeats what must not leak."""
        if lost := lost_numbers(self._shard, said):
            return f"keep the number {float(lost[0]):g}"
        allowed = f"{self._told}\n{self._shard}"
        known = _numbers(allowed) | _implied(allowed)
        if any(not {it, it * 100, it / 100} & known for it in _numbers(said) - {Fraction(1)}):
            return "use no number but those in that piece"
        return self._name_fault(said, allowed) or self._word_fault(said, allowed)

    def _word_fault(self, said: str, allowed: str) -> str | None:
        """For shards with no number or name. Only a gross miss shows, since rewording is wanted."""
        used, own = keywords(said), keywords(self._shard)
        if len(own) >= 2 and not own & used and not _numbers(self._shard):
            return "say what that piece says"
        for other in self._untold:
            telling = keywords(other) - keywords(allowed)
            if len(telling) >= 2 and len(telling & used) > 0.7 * len(telling):
                return "tell only that one piece"
        return None

    def _name_fault(self, said: str, allowed: str) -> str | None:
        for name in self._names:
            if not _has(said, name):
                # A pronoun is clear where there is only one name, and it has been said.
                if _has(self._shard, name) and not (
                    self._names == [name] and _has(self._told, name)
                ):
                    return f"keep the name {name}"
            elif not _has(allowed, name):
                return "use no name but those in that piece"
        return None


def lost_numbers(source: str, reworded: str) -> list[Fraction]:
    """One is often just "a" or "each", and a share may be put as a percentage."""
    meant = _numbers(reworded) | _implied(reworded)
    return sorted(it for it in _numbers(source) if it != 1 and not {it, it * 100, it / 100} & meant)


def _numbers(text: str) -> set[Fraction]:
    return {abs(it.value) for it in (*find_numbers(text), *find_number_words(text))}


def _implied(text: str) -> set[Fraction]:
    found = (
        values for words, values in _WORDED.items() if re.search(rf"\b(?:{words})\b", text, re.I)
    )
    folds = _numbers(" ".join(re.findall(r"(\w+?)-?fold\b", text)).replace(" ", ", "))
    return {Fraction(value) for values in found for value in values} | folds


def _has(text: str, name: str) -> bool:
    return bool(
        re.search(rf"(?<!\w){re.escape(name.removesuffix('s'))}s?(?!\w)", text, re.IGNORECASE)
    )
