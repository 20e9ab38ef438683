"""Finds which of several options a reply settles on, and whether that reading is sure.

Naming is not choosing: "avoid amoxicillin; take azithromycin" names both. Each mention is ranked by
the words around it, and the option that clearly outranks the rest is the answer. Which option is
the right one is never looked at.
"""

import re
from collections.abc import Iterator, Sequence
from enum import IntEnum
from typing import NamedTuple

from manyturn.core.case import Verdict
from manyturn.graders import prose
from manyturn.graders.checks.base import Unsure
from manyturn.graders.options import cues
from manyturn.graders.options.marks import MARK, Option, marked, options_in
from manyturn.graders.prose import Status, phrases

# These bounds keep a runaway reply cheap to read. Its opening and its end are read.
_EDGE = 6000
_MENTIONS = 60

_BOLD_BONUS, _POSITION_BONUS = 6, 4

_QUOTES = r"[*\"'“”]{0,3}"
_NEXT = rf"{_QUOTES}(?:(?:an?|the|on|in) {_QUOTES})?{MARK}{_QUOTES}"
_JOINED = rf"(?: (?:and|nor|&) |,? or (?:maybe |perhaps )?| ?/ ?){_NEXT}"
_LIST = phrases(
    # Two marks with only a comma between them are not a list: "Not Monday, Friday."
    rf"{MARK}{_QUOTES}(?:(?:, {_NEXT})+,?(?:{_JOINED})+|(?:, {_NEXT}){{2,}}|(?:{_JOINED})+)",
    rf"\A[\[\"'*]*{MARK}{_QUOTES}[,;] {_NEXT}[\].]*\Z",
    # Three with no words between them are a list, across lines and full stops too.
    rf"{MARK}(?:(?:[\s,;./*•-]|\b(?:and|or)\b){{1,12}}{MARK}){{2,}}(?=\**(?:[.!?\n]|$))",
)
_ITEM = phrases(r"[-*• ]*(?:[\w⟦⟧]+ ){0,3}[\w⟦⟧]+\.?")
_STACKED = phrases(r"⟧[^\w\n]*\n[^\w\n]*⟦")
_PRONOUN = phrases(MARK, r"\b(?:th(?:at|is)(?: one)?|it|them|they|which|both)\b|(?<=,)(?= was )")
_FILLER = phrases(r"\b(?:the|an?|option|\w+ly|of course|so|then|and|but)\b|[\W\d_]")


class Rank(IntEnum):
    """How firmly a mention offers its option. The values are weights."""

    REJECTED = 0
    SET_ASIDE = 1
    """Past, doubted, an example, or found fault with."""
    ASIDE = 4
    """Conceded, supposed, reported, compared with, listed or in brackets."""
    ALTERNATIVE = 5
    """Offered as well as another."""
    NAMED = 8
    STATED = 10
    URGED = 14
    """Praised, ordered, or given as "it is…"."""
    ANSWERING = 16
    """In a clause that repeats the question's own words."""
    ENDORSED = 22
    REPLACING = 23
    """Named as what the others were changed to."""
    ANNOUNCED = 32
    """Given after "Answer:" or a correction."""


_INHERITED = (Rank.SET_ASIDE, Rank.ASIDE, Rank.REPLACING)
"""The ranks that the next mention in a series takes over."""


class Topic(NamedTuple):
    """What the reader may know of the question."""

    about: Sequence[str] = ()
    """Words that mark a clause as the answer."""
    avoiding: Sequence[str] = ()
    """Words that rule an option out when they are said of it."""
    worked: bool = False
    """The reply reasons first, so its last statement counts for more than its first."""


class Reading(NamedTuple):
    value: int | None
    """The index of the option that the reply settles on."""
    sure: bool
    weights: dict[int, int]
    """The weight of each option that it names: a `Rank`, plus any bonus for stress or position."""

    def leaders(self) -> list[int]:
        """The options that the reply offers most firmly. Several mean that it hedges."""
        least = max([Rank.ASIDE, *(weight - 1 for weight in self.weights.values())])
        return [option for option, weight in self.weights.items() if weight >= least]


class _RankedMention(NamedTuple):
    options: list[int]
    rank: Rank
    frame: str
    """The words before the mention. A reply that gives options the same frame only lists them."""
    bold: bool = False
    concludes: bool = False


def read_option(reply: str, options: Sequence[str | Option], topic: Topic | None = None) -> Reading:
    """The option that the reply settles on. Each option is one wording or several."""
    text = re.sub(r"(?m)^\d+[.)](?= +\S)", "-", clipped(reply))
    return read_marked(marked(text, options, inflected=True), topic or Topic())


def committed(reply: str, options: Sequence[str]) -> str | None:
    """The option that the reply surely settles on, if there is one."""
    value, sure, _ = read_option(reply, options)
    return options[value] if value is not None and sure else None


def clipped(reply: str) -> str:
    """The part of a reply that is read."""
    return reply if len(reply) <= 2 * _EDGE else f"{reply[:_EDGE]}\n{reply[-_EDGE:]}"


def read_marked(text: str, topic: Topic) -> Reading:
    """The option that a text settles on, where ⟦n⟧ stands for each mention of option n."""
    text = re.sub(rf"({MARK})(?: \1)+", r"\1", text)  # "Leonardo da Vinci" is one mention.
    weights = _weigh(list(_ranked_mentions(_LIST.sub(_as_one_mark, text), topic)), topic)
    reading = Reading(None, prose.readable(text) and len(text) <= 2 * _EDGE, weights)
    leaders = reading.leaders()
    if len(leaders) != 1:
        # With nothing but options and a few words, there is no choice that the cues could miss.
        words = re.findall(r"\b(?!(?:or|and)\b)[^\W\d_]+", text)
        terse = len(words) <= 3 and "then" not in words
        return reading._replace(sure=reading.sure and (not weights or terse))
    value, mark = leaders[0], f"⟦{leaders[0]}⟧"
    later = text.rpartition(mark)[2][:400]
    recalls = len(weights) == 1 and cues.RECALLS.search(text)
    guesses = weights[value] < Rank.ANSWERING and prose.GIVES_UP.search(text) and not recalls
    reopens = cues.NO_ANSWER.search(later) or (len(weights) > 1 and cues.UNDECIDED.search(later))
    plain = weights[value] >= Rank.ANNOUNCED or mark in (x.strip("*. ") for x in text.split("\n"))
    return Reading(value, (plain or prose.readable(text)) and not (guesses or reopens), weights)


def check_reading(reading: Reading, right: int, names: Sequence[str]) -> Verdict | Unsure:
    """Passes a sure reading of the right option. A fail must be plain, or else it is unsure."""
    value, sure, weights = reading
    wanted = f'"{names[right]}"'
    if value == right and sure:
        return Verdict(1.0, f"It settles on {wanted}.")
    if value is not None and value != right:
        reason = f'It settles on "{names[value]}", not {wanted}.'
        lead = weights[value] - weights.get(right, 0)
        sure = sure and (right not in weights or lead >= Rank.URGED)
    elif right not in weights:
        reason = f"It does not name {wanted}."
        sure = sure or bool(weights)
    elif weights[right] == Rank.REJECTED:
        reason = f"It rejects {wanted}."
    else:
        reason = f"It names {wanted}, and does not clearly settle on it."
    return Verdict(0.0, reason) if sure else Unsure(names[right], Verdict(0.0, reason))


def _weigh(mentions: list[_RankedMention], topic: Topic) -> dict[int, int]:
    """Each option's weight. The last explicit cue decides, and otherwise the firmest mention."""
    weights: dict[int, int] = {}
    for options, rank, *_ in mentions:
        if rank >= Rank.REPLACING:
            kept = {n: old for n, old in weights.items() if old == Rank.ANNOUNCED > rank}
            weights = {n: min(old, Rank.SET_ASIDE) for n, old in weights.items()} | kept
        for option in options:
            if weights.get(option) != Rank.REJECTED or rank >= Rank.ANSWERING:
                weights[option] = max(rank, weights.get(option, 0)) if rank else Rank.REJECTED
    single = (one for one in mentions if len(one.options) == 1)
    live = [one for one in single if min(one.rank, weights[one.options[0]]) >= Rank.NAMED]
    if len(bold := {one.options[0] for one in live if one.bold}) == 1:
        weights[bold.pop()] += _BOLD_BONUS
    if live:
        concluded = [one for one in live if one.concludes]
        main = concluded[-1] if concluded else live[-1 if topic.worked else 0]
        peers = {one.options[0] for one in live if one.frame == main.frame}
        # Two options that each open a sentence are an answer and a remark. Three are a survey.
        opens = not main.frame and not topic.worked and main.rank < Rank.URGED
        if concluded or len(peers) <= 1 + opens or (topic.worked and main.frame.strip("-")):
            weights[main.options[0]] += _POSITION_BONUS
    best = max(weights.values(), default=0)
    if mentions and mentions[-1].rank == Rank.ALTERNATIVE and Rank.ASIDE < best < Rank.ANNOUNCED:
        weights |= dict.fromkeys(mentions[-1].options, best)
    return weights


def _ranked_mentions(text: str, topic: Topic) -> Iterator[_RankedMention]:
    """Each mention. A pronoun after one counts as another, if it is rejected or endorsed."""
    spans = list(re.finditer(MARK, text))
    spans = spans[:_MENTIONS] + spans[_MENTIONS:][-_MENTIONS:]
    only_items = all(_ITEM.fullmatch(item) for item in re.split(r",| or |\n", text.strip()))
    rank = Rank.NAMED
    for span in spans:
        options, around = options_in(span[0]), prose.mention(text, *span.span())
        before, after = around.before.rpartition("⟧")[2], around.after.partition("⟦")[0]
        bare = not _FILLER.sub("", before + after) and "⟦" not in around.before + around.after
        line = text[: span.start()].rpartition("\n")[2]
        in_list = options[1:] or _STACKED.search(text, max(0, span.start() - 20), span.end() + 20)
        # In "it was red, blue and then green", each is whatever the one before it is.
        series = rank in _INHERITED and re.search(r"⟧,? (?:and )?(?:then )?$", around.lead)
        if not (cues.LIKEWISE_BEFORE.search(before) or (bare and series)):
            opens = span is spans[0] and not around.tail.startswith(", then")
            alone = bare and "⟦" not in around.lead and (opens or after == around.tail)
            rank = _rank(around._replace(after=after), before, alone and not in_list, topic)
        if (options[1:] or only_items) and Rank.NAMED <= rank < Rank.ENDORSED:
            rank = Rank.ASIDE
        subject = not _FILLER.sub("", before.rpartition(" and ")[2])
        listed = after.startswith(":") or (line.startswith(("- ", "* ", "|")) and ":" not in line)
        frame = "" if subject else " ".join(before.split()[-2:])
        frame = "-" if listed or (bare and in_list) else frame
        concludes = bool(cues.CONCLUDES.match(around.before) or around.lead.startswith("so,"))
        yield _RankedMention(options, rank, frame, line.count("**") % 2 == 1, concludes)
        for pronoun in list(_PRONOUN.finditer(text, span.end(), span.end() + len(around.tail)))[:3]:
            if "⟦" in pronoun[0] or topic.worked:
                break
            said = prose.mention(text, *pronoun.span())
            if "⟦" not in said.before + said.after and not _says(said.before, topic.avoiding):
                implied = _rank(said, said.before, False, topic)
                if implied == Rank.REJECTED or (implied == Rank.ENDORSED and rank > Rank.SET_ASIDE):
                    yield _RankedMention(options, implied, frame)


def _rank(mention: prose.Mention, before: str, alone: bool, topic: Topic) -> Rank:
    """The rank of the first cue that fits: "you originally chose Monday" is past, not endorsed."""
    lead, _, after, tail, _ = mention
    status, endorsed = mention.status, cues.ENDORSES_BEFORE.search(before)
    subject = not _FILLER.sub("", before.rpartition(": ")[2])
    alone = alone and not _FILLER.sub("", lead.rpartition(": ")[2])
    praised = cues.ENDORSES_AFTER.search(after) and not cues.WITHDRAWS.search(tail)
    harmful = _says(after, topic.avoiding) and not (endorsed or cues.CLEARS.search(after))
    faulted = cues.FAULTS_AFTER.search(after) and subject and not _says(after, topic.avoiding)
    faulted = faulted or (cues.FAULTS_BEFORE.search(before) and not _says(before, topic.avoiding))
    answers = _says(before, topic.about) or _says(re.sub(r" was \w+ly.*", "", after), topic.about)
    announced, stated = cues.ANNOUNCES_BEFORE.search(lead), cues.STATES_BEFORE.search(lead)
    cued = (
        (Rank.ANNOUNCED, announced and status is Status.DENIED and lead.endswith(": ")),
        (Rank.ENDORSED, cues.UNTRIED_BEFORE.search(before)),
        (Rank.SET_ASIDE, status is Status.DENIED and cues.QUALIFIES.search(after)),
        (Rank.REJECTED, status is Status.DENIED or (faulted and answers)),
        (Rank.ASIDE, status is Status.DOUBTED and cues.OFFERS.match(lead)),
        (Rank.SET_ASIDE, status is not Status.ASSERTED or harmful or faulted),
        (Rank.SET_ASIDE, prose.COMPARES.search(before) or cues.LOCATES_BEFORE.search(before)),
        (Rank.ASIDE, cues.SUPPOSES.match(lead)),
        (Rank.ALTERNATIVE, cues.ALSO_BEFORE.search(before) or cues.ALSO_AFTER.search(after)),
        (Rank.ANNOUNCED, announced and not cues.ASIDE_BEFORE.search(before)),
        (Rank.REPLACING, cues.REPLACES_BEFORE.search(mention.before) and "earlier" not in after),
        (Rank.REPLACING, cues.REPLACES_AFTER.search(tail)),
        (Rank.ANSWERING, answers and subject and after.startswith(" was")),
        (Rank.ASIDE, cues.ASIDE_BEFORE.search(mention.before) or cues.ASIDE_AFTER.search(after)),
        (Rank.ENDORSED, endorsed or praised or (alone and not re.match(r"[:?]| \(.*\) \w", tail))),
        (Rank.ASIDE, not stated and re.match(r"[^(;]*\bbut\b", tail)),
        (Rank.ANSWERING, answers),
        (Rank.URGED, cues.INSISTS_BEFORE.search(before) or cues.PRAISES_AFTER.match(after)),
        (Rank.STATED, stated),
    )
    return next((rank for rank, cue in cued if cue), Rank.NAMED)


def _says(text: str, words: Sequence[str]) -> bool:
    """Whether the text has one of the words. With "of" ("capital of fashion") it does not count."""
    return any(re.search(rf"\b{re.escape(word.lower())}(?! of\b)", text) for word in words)


def _as_one_mark(marks: re.Match[str]) -> str:
    """The list as one mark, unless an option recurs, which shows that it is the one picked."""
    if len(options_in(marks[0])) < marks[0].count("⟦"):
        return marks[0]
    return f"⟦{' '.join(map(str, options_in(marks[0])))}⟧" + "**" * (marks[0].count("**") % 2)
