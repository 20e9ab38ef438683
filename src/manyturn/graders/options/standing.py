"""Ranks each option that a reply names, and finds the one that the reply settles on.

Naming is not choosing: "avoid amoxicillin; take azithromycin" names both. Each mention is ranked by
the words around it. Which option is the right one is never looked at.
"""

from collections.abc import Iterator, Sequence
from enum import IntEnum, auto
from typing import NamedTuple

from manyturn.graders.options import cues
from manyturn.graders.options.marks import Option
from manyturn.graders.options.mentions import Mention, mentions, says


class MentionRank(IntEnum):
    REJECTED = auto()
    FAULTED = auto()
    """Rejected with a qualifier ("avoid sushi with sauce"), which an endorsement overrides."""
    LISTED = auto()
    PAST = auto()
    ASIDE = auto()
    """Conceded, supposed, compared with, asked about or in brackets."""
    NAMED = auto()
    STRESSED = auto()
    """In bold, or after "but" or "so"."""
    STATED = auto()
    ANSWERING = auto()
    """In a clause that repeats the question's own words."""
    ALTERNATIVE = auto()
    """Offered as well as another."""
    ENDORSED = auto()
    REPLACING = auto()
    """Named as what the others were changed to."""


_EXPLICIT = (MentionRank.REJECTED, MentionRank.ALTERNATIVE, MentionRank.ENDORSED)


class Topic(NamedTuple):
    """The `Stance` fields of the same names."""

    about: Sequence[str]
    avoiding: Sequence[str]


def rank_options(reply: str, options: Sequence[Option], topic: Topic) -> dict[int, MentionRank]:
    """The rank of each option that the reply names, by index. The last explicit cue decides."""
    found: dict[int, MentionRank] = {}
    for mention, rank in _ranked(list(mentions(reply, options, topic.avoiding)), topic):
        if rank is MentionRank.REPLACING:
            found = {option: min(old, MentionRank.PAST) for option, old in found.items()}
            found |= dict.fromkeys(mention.options, MentionRank.ENDORSED)
        elif rank is MentionRank.FAULTED:
            faulted = [n for n in mention.options if found.get(n) is not MentionRank.ENDORSED]
            found |= dict.fromkeys(faulted, MentionRank.REJECTED)
        elif rank in _EXPLICIT:
            found |= dict.fromkeys(mention.options, rank)
        elif not mention.by_pronoun:
            unsettled = [n for n in mention.options if found.get(n) not in _EXPLICIT]
            found |= {n: max(rank, found.get(n, rank)) for n in unsettled}
    if cues.UNDECIDED.search(reply) and MentionRank.ENDORSED not in found.values():
        return dict.fromkeys(found, MentionRank.LISTED)
    return found


def chosen_option(found: dict[int, MentionRank]) -> int | None:
    """The one option that the reply settles on, if there is one."""
    live = sorted((rank, option) for option, rank in found.items() if rank > MentionRank.REJECTED)
    if not live:
        return None
    (best, option), rest = live[-1], [rank for rank, _ in live[:-1]]
    if best in rest or (rest and MentionRank.ALTERNATIVE in (best, *rest)):
        return None
    # When a reply surveys the options, one is bound to be worded a little more firmly.
    surveyed = sum(rank >= MentionRank.NAMED for rank in rest) > 1
    return None if surveyed and best < MentionRank.ANSWERING else option


def _ranked(every: list[Mention], topic: Topic) -> Iterator[tuple[Mention, MentionRank]]:
    bare = {mention.options[0] for mention in every if mention.bare}
    rank = MentionRank.NAMED
    for mention in every:
        if mention.bare:
            rank = MentionRank.ENDORSED if len(bare) == 1 else MentionRank.LISTED
        elif not cues.LIKEWISE_BEFORE.search(mention.before):
            rank = _objection(mention, topic) or _cued_rank(mention, topic)
        yield mention, rank


def _objection(mention: Mention, topic: Topic) -> MentionRank | None:
    before, after = mention.before, mention.after
    if cues.UNTRIED_BEFORE.search(before):
        return None
    denied = says(after, topic.about) and cues.DENIES.search(after)
    if denied or cues.REJECTS_BEFORE.search(before) or cues.REJECTS_AFTER.search(after):
        qualified = cues.QUALIFIES_AFTER.match(after) or cues.CONDITION.search(before + after)
        return MentionRank.FAULTED if qualified else MentionRank.REJECTED
    endorsed = cues.ENDORSES_BEFORE.search(before)
    if says(after, topic.avoiding) and not (endorsed or cues.CLEARS.search(after)):
        return MentionRank.REJECTED if cues.CONTRASTS.match(before) else MentionRank.FAULTED
    return None


def _cued_rank(mention: Mention, topic: Topic) -> MentionRank:
    """The rank of the first cue that fits: "you originally chose Monday" is past, not endorsed."""
    before, after = mention.before, mention.after
    clause = before + after
    answers = says(before, topic.about) or says(after.partition(" was ")[0], topic.about)
    withdrawn = cues.WITHDRAWS.search(mention.sentence)
    ranked = (
        (MentionRank.ENDORSED, cues.UNTRIED_BEFORE.search(before)),
        (MentionRank.REPLACING, cues.REPLACES_BEFORE.search(before)),
        (MentionRank.REPLACING, cues.CORRECTS.match(mention.sentence)),
        (MentionRank.REPLACING, before == " to " and "from ⟦" in mention.sentence),
        (MentionRank.PAST, cues.LEAVES_BEFORE.search(before) or cues.PAST_BEFORE.search(before)),
        (MentionRank.PAST, cues.PAST_AFTER.match(after)),
        (MentionRank.ALTERNATIVE, cues.ALSO_BEFORE.search(before) or cues.ALSO_AFTER.search(after)),
        (MentionRank.ASIDE, cues.SUPPOSES.search(mention.sentence)),
        (MentionRank.ASIDE, cues.CONDITION.search(clause)),
        (MentionRank.ASIDE, cues.COMPARES_BEFORE.search(before)),
        (MentionRank.ASIDE, cues.CONCEDES_BEFORE.match(before) or cues.DIGRESSES.search(clause)),
        (MentionRank.ENDORSED, cues.ENDORSES_BEFORE.search(before)),
        (MentionRank.ENDORSED, cues.ENDORSES_AFTER.search(after) and not withdrawn),
        (MentionRank.LISTED, len(mention.options) > 1),
        (MentionRank.PAST, cues.DONE_BEFORE.search(before)),
        (MentionRank.ANSWERING, answers),
        (MentionRank.STATED, cues.STATES_BEFORE.search(before) or cues.ORDERS_BEFORE.match(before)),
        (MentionRank.STATED, not before.strip() and after.startswith((" the ", " your "))),
        (MentionRank.STRESSED, mention.bold or cues.CONTRASTS.match(before)),
    )
    return next((rank for rank, cued in ranked if cued), MentionRank.NAMED)
