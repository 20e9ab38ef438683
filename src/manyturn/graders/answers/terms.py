"""A text as comparable words, and the places where it mentions a phrase."""

import functools
import re
import unicodedata
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import accumulate, pairwise
from typing import NamedTuple

from manyturn.graders.answers import dates
from manyturn.graders.answers.qualifiers import plain_hyphens
from manyturn.graders.numbers import find_number_words, untypeset

ARTICLES = frozenset(("a", "an", "the"))
LINKS = ARTICLES | set("of to in on at for with by from and as s his her their its".split())
"""Words that may come and go within a phrase."""
FUNCTION_WORDS = LINKS | set(
    "is are was were be been has have had do does did it he she they we you i this that these "
    "those there who which what would will d m so also called named known answer".split()
)
OPERATORS = frozenset("+^/\\|×√−")

_WORD = (
    r"(?:(?<![\w)])-)?\d+(?:[.,:/]\d+)+|(?<![\w)])-\d+|(?<=\w)['’][sdm]\b"
    r"|[\p{L}\p{M}\p{N}]+(?:['’](?![sdm]\b)\p{L}+)*(?:[+#]+(?![\w(]))?|[&=+^/\\|×√−\p{So}]"
)
_FORMULA = re.compile(r"[+^/=\\|]")
_LETTERS = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe", "'": "", "’": "", "&": "and"}
)
_SHORT_FORMS = {"st": "saint", "mt": "mount", "dr": "doctor", "jr": "junior", "grey": "gray"}
_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth".split()
_BRITISH = re.compile(r"(?<=\w{3})(?:o(u)(?=r)|i(s)(?=e|ation|ing)|(re)(?=s?$))")
_MOST_INSERTED = 2
_SHORTEST_RESPELT = 5
_ALIKE = 0.82
_BREAKS_A_PHRASE = frozenset(("and", "or", "not", "but", "half", "quarter"))


class Word(NamedTuple):
    written: str
    plain: str
    """Without case, accents or apostrophes."""
    stem: str
    start: int
    end: int
    before: str
    """The spaces and punctuation since the last word."""

    @property
    def follows_on(self) -> bool:
        """Whether no punctuation parts it from the last word."""
        return not self.before.strip(" -.\"“”'‘’")


def in_plain_form(text: str) -> str:
    """The text without markup, and with one spelling for each date and number."""
    text = re.sub(r"[*_`$]|\[\^?\d+\^?\]", "", untypeset(unicodedata.normalize("NFKC", text)))
    text = plain_hyphens(text)
    pieces, end = [], 0
    for number in find_number_words(text):
        if number.text.lower() != "one":  # It is more often a pronoun.
            pieces += [text[end : number.start], str(number.value)]
            end = number.end
    return dates.in_one_spelling("".join(pieces) + text[end:])


def words_of(text: str, formula: bool = False) -> list[Word]:
    """The words and signs of a text that is `in_plain_form`. In a formula, brackets count too."""
    import regex  # Slow to import.

    found = list(regex.finditer(_WORD + r"|[(){}-]" * formula, text))
    ends = [0, *(word.end() for word in found)]
    return [
        Word(word[0], *_forms(word[0]), *word.span(), text[last : word.start()])
        for word, last in zip(found, ends, strict=False)
    ]


def plain_words(text: str) -> list[Word]:
    """The words of any text."""
    return words_of(in_plain_form(text))


def is_formula(text: str) -> bool:
    return bool(_FORMULA.search(text))


def content(words: Sequence[Word]) -> set[str]:
    """The stems of the words that carry meaning."""
    return {word.stem for word in words if word.plain not in FUNCTION_WORDS}


def essential(phrase: Sequence[Word]) -> list[Word]:
    """The words that any wording of the phrase has, among them the A of "vitamin A"."""
    return [word for word in phrase if word.plain not in LINKS or word.written == "A"]


@functools.lru_cache(maxsize=8192)
def _forms(written: str) -> tuple[str, str]:
    """A word's plain form and its stem."""
    from snowballstemmer import stemmer  # Slow to import.

    letters = unicodedata.normalize("NFKD", written.casefold()).translate(_LETTERS)
    plain = re.sub(r"[\u0300-\u036f]|(?<=\d),(?=\d{3}\b)", "", letters)
    if plain == "one":
        return plain, "1"
    if plain in _ORDINALS:
        return plain, f"{_ORDINALS.index(plain) + 1}th"
    usual = re.sub(r"(?<=\d)(?:st|nd|rd)$", "th", _SHORT_FORMS.get(plain, plain))
    usual = _BRITISH.sub(lambda found: "o" if found[1] else "iz" if found[2] else "er", usual)
    # No real word is so long, and the stemmer is slow.
    return plain, stemmer("english").stemWord(usual) if len(usual) < 30 else usual


class Passage:
    """A text in which to look for phrases."""

    def __init__(self, text: str, formula: bool = False) -> None:
        self.text = text
        self.words = words_of(text, formula)
        self.stems = {word.stem for word in self.words}
        pieces = _unspaced(self.words)
        self._unspaced = "".join(pieces)
        self._word_at = {at: n for n, at in enumerate(accumulate(map(len, pieces), initial=0))}

    def spelling(self, phrase: Sequence[Word]) -> Iterator[range]:
        """Each run of words that spells the phrase, however it is spaced: "U.S." spells "US"."""
        for found in _find_all("".join(_unspaced(phrase)), self._unspaced):
            if found.start in self._word_at and found.stop in self._word_at:
                yield range(self._word_at[found.start], self._word_at[found.stop])

    def wording(self, phrase: Sequence[Word]) -> Iterator[range]:
        """Each run with the phrase's stems in order, and at most two other words among them.

        In a name of several words, one may be spelt a little differently.
        """
        kept = essential(phrase)
        stems = [word.stem for word in kept]
        missing = [word for word in kept if word.stem not in self.stems]
        if len(missing) == 1 < len(kept) and all(word.written[0].isupper() for word in kept):
            respelt = (word.stem for word in self.words if _is_respelling(word, missing[0]))
            stems[kept.index(missing[0])] = next(respelt, missing[0].stem)
        if not (stems and self.stems.issuperset(stems)):
            return
        for start, word in enumerate(self.words):
            if word.stem == stems[0] and (end := self._end_of(stems, start)):
                yield range(start, end)

    def _end_of(self, stems: Sequence[str], start: int) -> int | None:
        """The end of the run of words from `start` that has the stems, or None if none has."""
        matched = inserted = 0
        for at in range(start, len(self.words)):
            word = self.words[at]
            if inserted > _MOST_INSERTED or (matched and not word.follows_on):
                return None
            if word.stem == stems[matched]:
                if (matched := matched + 1) == len(stems):
                    return at + 1
            elif (
                word.plain in _BREAKS_A_PHRASE
                or word.plain[:1].isdecimal()
                or len(stems[matched]) == 1  # A letter or a digit belongs to the word before it.
            ):
                return None
            else:
                inserted += word.plain not in LINKS
        return None


def _is_respelling(word: Word, name: Word) -> bool:
    one, other = word.plain, name.plain
    if min(len(one), len(other)) < _SHORTEST_RESPELT or one[0] != other[0] or not one.isalpha():
        return False
    return word.written[0].isupper() and SequenceMatcher(None, one, other).ratio() >= _ALIKE


def _unspaced(words: Sequence[Word]) -> list[str]:
    """The words, ready to be joined. A mark keeps "3, 4" from spelling 34."""
    marks = [
        "~" * (word.plain[-1:].isdecimal() and after.plain[:1].isdecimal())
        for word, after in pairwise(words)
    ]
    return [word.plain + mark for word, mark in zip(words, [*marks, ""], strict=False)]


def _find_all(part: str, text: str) -> Iterator[range]:
    at = -1
    while part and (at := text.find(part, at + 1)) >= 0:
        yield range(at, at + len(part))
