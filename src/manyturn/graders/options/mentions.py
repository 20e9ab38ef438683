"""Finds each place where a reply names an option, with the words on either side of it."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from manyturn.graders.options.marks import Option, marked, options_in
from manyturn.graders.prose import sentences

# These bounds keep a runaway reply cheap to read.
_TAIL = 12_000
_SENTENCES = 200
_REACH = 120

_MARK = r"⟦[\d ]+⟧"
_NEXT = rf"(?:(?:an?|the|on|in) )?{_MARK}"
_JOINED = rf"(?: (?:and|n?or|&) | ?/ ?){_NEXT}"
# Two marks with only a comma between them are not a list: "Not Monday, Friday."
_LIST = re.compile(rf"{_MARK}(?:(?:, {_NEXT})+,?(?:{_JOINED})+|(?:, {_NEXT}){{2,}}|(?:{_JOINED})+)")
# Three or more with no other words between them are a list, across lines and full stops too.
_BARE_LIST = re.compile(
    rf"{_MARK}(?:(?:[\s,;./*•-]|\d+[.)]|\b(?:and|or)\b){{1,12}}{_MARK}){{2,}}(?=\**(?:[.!?\n]|$))"
)
_HEADED_LIST = re.compile(r"^([^\n⟦]{1,40}:)\**\n+((?:[-*•] .*\n?)+)", re.MULTILINE)
_NUMBERING = re.compile(r"^\d+[.)](?= +\S)", re.MULTILINE)
_OPENER = re.compile(r"^(alternatively|originally|initially|previously|at first|however),")
_CLAUSE_END = re.compile(
    r"[,;)|]| - |[–—]|(?=\()"
    r"|(?=\b(?:but|however|although|though|whereas|while|because|since|so(?! is| far))\b)"
)
# This also matches an omitted subject: "My answer, Tokyo, was wrong."
_PRONOUN = re.compile(r"\b(?:th(?:at|is)(?: one)?|it|them|they|which|both)\b|^(?= was | is )")


class Mention(NamedTuple):
    """One mention. Its texts are lower case, without Markdown, with marks like ⟦2⟧ for options."""

    options: list[int]
    """The option's index, or several for a list such as "Monday or Friday"."""
    before: str
    """The text since the start of the clause, or since the previous mention."""
    after: str
    sentence: str
    by_pronoun: bool
    bold: bool

    @property
    def bare(self) -> bool:
        """Whether the sentence says nothing but this option."""
        rest = re.sub(rf"{_MARK}|\b(?:the|an?|i think|definitely|of course)\b", "", self.sentence)
        return len(self.options) == 1 and not re.search(r"[^\W\d]|[?❌✗🚫✅✓]", rest)


def mentions(
    reply: str, options: Sequence[Option], other_nouns: Sequence[str]
) -> Iterator[Mention]:
    """Each mention. A pronoun means the sentence's latest option, unless `other_nouns` follow."""
    text = _marked(reply[-_TAIL:], options)
    bold = {index for span in text.split("**")[1::2] for index in options_in(span)}
    text = _BARE_LIST.sub(_as_one_if_distinct, _HEADED_LIST.sub(_under_its_heading, text))
    for whole, _ in sentences(text, _SENTENCES):
        sentence, latest = _plain(whole), ""
        for clause in _CLAUSE_END.split(sentence):
            by_pronoun = "⟦" not in clause
            resolved = _resolved(clause, latest, other_nouns) if by_pronoun else clause
            parts = re.split(f"({_MARK})", resolved)
            for before, latest, after in zip(parts[::2], parts[1::2], parts[2::2], strict=False):
                named, near = options_in(latest), (before[-_REACH:], after[:_REACH].rstrip())
                yield Mention(named, *near, sentence, by_pronoun, bold.issuperset(named))


def says(text: str, words: Sequence[str]) -> bool:
    """Whether the text has one of the words. With "of" ("capital of fashion") it does not count."""
    return any(re.search(rf"\b{re.escape(word.lower())}(?! of\b)", text) for word in words)


def _marked(reply: str, options: Sequence[Option]) -> str:
    text = re.sub(r"~~([^~\n]*)~~", r"(not \1)", reply.lower())
    text = marked(_NUMBERING.sub("•", text), options, inflected=True)
    return re.sub(r"(⟦\d+⟧)(?: \1)+", r"\1", text)  # "Leonardo da Vinci" is one mention.


def _plain(sentence: str) -> str:
    """The sentence without Markdown, with each list as one mark, and with cues next to marks."""
    text = " ".join(re.sub(r"[*_`#\"“”]", "", sentence).split())
    text = re.sub(rf"^([^\w⟦]*{_MARK}) ?[-–—|] ", r"\1: ", text)
    return _LIST.sub(_as_one_mark, _OPENER.sub(r"\1", text))


def _resolved(clause: str, latest: str, other_nouns: Sequence[str]) -> str:
    lead, *rest = _PRONOUN.split(clause, maxsplit=1)
    return clause if says(lead, other_nouns) else latest.join([lead, *rest])


def _under_its_heading(listing: re.Match[str]) -> str:
    """The list with its heading, such as "Avoid:", repeated before each bullet."""
    return "".join(f"{listing[1]} {bullet[2:]}\n" for bullet in listing[2].splitlines())


def _as_one_mark(marks: re.Match[str]) -> str:
    return f"⟦{' '.join(map(str, options_in(marks[0])))}⟧"


def _as_one_if_distinct(marks: re.Match[str]) -> str:
    """The list as one mark, unless an option recurs, which shows that it is the one picked."""
    return _as_one_mark(marks) if len(options_in(marks[0])) == marks[0].count("⟦") else marks[0]
