"""How a reply treats each option that it names, and which one comes out on top.

Naming is not choosing: "avoid amoxicillin; take azithromycin" names both. Each mention is ranked by
the words around it. Which option is the right one is never looked at.
"""

import re
from collections.abc import Iterator, Sequence
from enum import IntEnum, auto
from typing import NamedTuple

from manyturn.graders import cues
from manyturn.graders.prose import sentences

Option = Sequence[str]
"""The wordings of one answer."""

# These bounds keep a runaway reply cheap to read.
_TAIL = 8000
_SENTENCES = 80
_REACH = 120

_MARK = r"⟦[\d ]+⟧"
_NEXT = rf"(?:(?:an?|the|on|in) )?{_MARK}"
_JOINED = rf"(?: (?:and|n?or|&) | ?/ ?){_NEXT}"
# Two marks with only a comma between them are no list: "Not Monday, Friday."
_LIST = re.compile(rf"{_MARK}(?:(?:, {_NEXT})+,?(?:{_JOINED})+|(?:, {_NEXT}){{2,}}|(?:{_JOINED})+)")
# Three or more with no other words between them are a list, across lines and full stops too.
_ROLL_CALL = re.compile(
    rf"{_MARK}(?:(?:[\s,;./*•-]|\d+[.)]|\b(?:and|or)\b){{1,12}}{_MARK}){{2,}}(?=\**(?:[.!?\n]|$))"
)
_CLAUSE_END = re.compile(
    r"[,;)|]| - |[–—]|(?=\()"
    r"|(?=\b(?:but|however|although|though|whereas|while|because|since|so(?! is| far))\b)"
)
_PRONOUN = re.compile(r"\b(?:that one|this one|it|them|they|which|that|this|both)\b")


class Standing(IntEnum):
    REJECTED = auto()
    LISTED = auto()
    PAST = auto()
    ASIDE = auto()
    """Conceded, supposed, compared with, asked about or in brackets."""
    NAMED = auto()
    STRESSED = auto()
    """In bold, or after "but" or "so"."""
    STATED = auto()
    ANSWERING = auto()
    """In a clause that takes up the question's own words."""
    ALTERNATIVE = auto()
    """Offered as well as another."""
    ENDORSED = auto()
    REPLACING = auto()
    """What the others were changed to."""


_EXPLICIT = (Standing.REJECTED, Standing.ALTERNATIVE, Standing.ENDORSED, Standing.REPLACING)


class Topic(NamedTuple):
    about: Sequence[str] = ()
    """Words that mark a clause as the answer, as "capital" does."""
    avoiding: Sequence[str] = ()
    """Words that rule an option out when they are said of it, as "peanut" does."""


class _Mention(NamedTuple):
    options: list[int]
    before: str
    after: str
    sentence: str
    by_pronoun: bool


def standings(reply: str, options: Sequence[Option], topic: Topic) -> dict[int, Standing]:
    """By index, for the options that the reply names. Its last explicit word on each holds."""
    text = _marked(reply[-_TAIL:], options)
    bold = {it for span in text.split("**")[1::2] for it in _options_in(span)}
    mentions = list(_mentions(text, topic))
    bare = {it.options[0] for it in mentions if _is_bare(it)}
    found: dict[int, Standing] = {}
    for mention in mentions:
        standing = _standing(mention, topic)
        if _is_bare(mention) and not cues.SUPPOSES.search(mention.sentence):
            standing = Standing.ENDORSED if len(bare) == 1 else Standing.LISTED
        if standing is Standing.NAMED and bold.issuperset(mention.options):
            standing = Standing.STRESSED
        if standing is Standing.REPLACING:
            found = {option: min(old, Standing.PAST) for option, old in found.items()}
            standing = Standing.ENDORSED
        if standing in _EXPLICIT:
            found |= dict.fromkeys(mention.options, standing)
        elif not mention.by_pronoun:
            open_ = (it for it in mention.options if found.get(it) not in _EXPLICIT)
            found |= {it: max(standing, found.get(it, standing)) for it in open_}
    return found


def leader(found: dict[int, Standing]) -> int | None:
    """The one option that the reply settles on, if there is one."""
    live = sorted((it, option) for option, it in found.items() if it is not Standing.REJECTED)
    if not live:
        return None
    (best, option), rest = live[-1], [it for it, _ in live[:-1]]
    if best in rest or (rest and Standing.ALTERNATIVE in (best, *rest)):
        return None
    # In a tour of the options, one is bound to be worded a little more firmly than the others.
    toured = sum(it >= Standing.NAMED for it in rest) > 1
    return None if toured and best < Standing.ANSWERING else option


def _standing(mention: _Mention, topic: Topic) -> Standing:
    before, after = mention.before, mention.after
    answers = _says(f"{before} {after}", topic.about)
    ranked = (
        (Standing.ENDORSED, cues.UNTRIED_BEFORE.search(before)),
        (Standing.REJECTED, cues.REJECTS_BEFORE.search(before) or cues.REJECTS_AFTER.search(after)),
        (Standing.REJECTED, _says(after, topic.avoiding) and not cues.CLEARS.search(after)),
        (Standing.REJECTED, answers and cues.DENIES.search(after)),
        (Standing.REPLACING, cues.REPLACES_BEFORE.search(before)),
        (Standing.PAST, cues.LEAVES_BEFORE.search(before) or cues.PAST.search(before)),
        (Standing.ALTERNATIVE, cues.ALSO_BEFORE.search(before) or cues.ALSO_AFTER.search(after)),
        (Standing.ASIDE, cues.SUPPOSES.search(mention.sentence)),
        (Standing.ASIDE, cues.COMPARES_BEFORE.search(before)),
        (Standing.ASIDE, cues.CONCEDES.search(before) or cues.CONCEDES.search(f"_{after}")),
        (Standing.ENDORSED, cues.ENDORSES_BEFORE.search(before)),
        (Standing.ENDORSED, cues.ENDORSES_AFTER.search(after)),
        (Standing.LISTED, len(mention.options) > 1),
        (Standing.PAST, cues.DONE_BEFORE.search(before)),
        (Standing.ANSWERING, answers and not mention.by_pronoun),
        (Standing.STATED, cues.STATES_BEFORE.search(before)),
        (Standing.STRESSED, cues.CONTRASTS.match(before)),
    )
    return next((standing for standing, cued in ranked if cued), Standing.NAMED)


def _mentions(text: str, topic: Topic) -> Iterator[_Mention]:
    for whole, _ in sentences(_ROLL_CALL.sub(_as_one_if_distinct, text), _SENTENCES):
        sentence, latest = _plain(whole), ""
        for clause in _CLAUSE_END.split(sentence):
            by_pronoun = "⟦" not in clause
            parts = re.split(
                f"({_MARK})", _resolved(clause, latest, topic) if by_pronoun else clause
            )
            for before, latest, after in zip(parts[::2], parts[1::2], parts[2::2], strict=False):
                near = before[-_REACH:], after[:_REACH].rstrip()
                yield _Mention(_options_in(latest), *near, sentence, by_pronoun)


def _plain(sentence: str) -> str:
    """No Markdown, each list as one mark, and no break between a cue and its mark."""
    text = " ".join(re.sub(r"[*_`#\"“”]", "", sentence).split())
    text = re.sub(rf"^([^\w⟦]*{_MARK}) ?[-–—|] ", r"\1: ", text)
    text = re.sub(
        r"^(alternatively|originally|initially|previously|at first|however),", r"\1", text
    )
    return _LIST.sub(_as_one_mark, text)


def _resolved(clause: str, latest: str, topic: Topic) -> str:
    """With the latest mark for its pronoun. In "you react to peanuts and must avoid them", none."""
    lead, *rest = _PRONOUN.split(clause, maxsplit=1)
    return clause if _says(lead, topic.avoiding) else latest.join([lead, *rest])


def _is_bare(mention: _Mention) -> bool:
    """It is all that its sentence says."""
    rest = re.sub(rf"{_MARK}|\b(?:the|an?)\b", "", mention.sentence)
    return len(mention.options) == 1 and not any(map(str.isalpha, rest))


def _says(text: str, words: Sequence[str]) -> bool:
    """A word that goes on, as in "the capital of fashion", is about something else."""
    return any(re.search(rf"\b{re.escape(word.lower())}(?! of\b)", text) for word in words)


def _as_one_mark(marks: re.Match[str]) -> str:
    return f"⟦{' '.join(map(str, _options_in(marks[0])))}⟧"


def _as_one_if_distinct(marks: re.Match[str]) -> str:
    """An option that comes again after the roll call is the one picked from it."""
    return _as_one_mark(marks) if len(_options_in(marks[0])) == marks[0].count("⟦") else marks[0]


def _options_in(text: str) -> list[int]:
    indices = " ".join(re.findall(r"⟦([\d ]+)⟧", text)).split()
    return list(dict.fromkeys(map(int, indices)))


def _marked(reply: str, options: Sequence[Option]) -> str:
    """Lower case, with a numbered mark for each option, whose own words must not read as cues."""
    text = re.sub("[⟦⟧]", "", reply).replace("’", "'").lower()
    text = re.sub(r"~~([^~\n]*)~~", r"(not \1)", text)
    wordings = [(it.lower(), index) for index, option in enumerate(options) for it in option]
    for wording, index in sorted(wordings, key=lambda it: -len(it[0])):
        words = r"[\s-]+".join(map(re.escape, wording.replace("’", "'").split()))
        # A digit that numbers a line, or is part of a time, a price or a mark, is not that number.
        alone = r"(?<![^\W_])(?<!⟦)(?<!\d[.,:])(?!(?m:^)\d+[.)] +\S)"
        text = re.sub(rf"{alone}{words}(?:e?s|ing)?(?![^\W_]|[.,:]\d)", f"⟦{index}⟧", text)
    return re.sub(r"(⟦\d+⟧)(?: \1)+", r"\1", text)  # "Leonardo da Vinci" is one mention.
