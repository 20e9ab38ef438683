"""How a reply treats each option that it names, and which one comes out on top.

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
    """As in "avoid sushi with sauce", which rejects it unless it is also endorsed."""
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


_EXPLICIT = (MentionRank.REJECTED, MentionRank.ALTERNATIVE, MentionRank.ENDORSED)


class Topic(NamedTuple):
    about: Sequence[str] = ()
    """Words that mark a clause as the answer, as "capital" does."""
    avoiding: Sequence[str] = ()
    """Words that rule an option out when they are said of it, as "peanut" does."""


def standings(reply: str, options: Sequence[Option], topic: Topic) -> dict[int, MentionRank]:
    """By index, for the options that the reply names. Its last explicit word on each holds."""
    found: dict[int, MentionRank] = {}
    for mention, standing in _ranked(list(mentions(reply, options, topic.avoiding)), topic):
        if standing is MentionRank.REPLACING:
            found = {option: min(old, MentionRank.PAST) for option, old in found.items()}
            found |= dict.fromkeys(mention.options, MentionRank.ENDORSED)
        elif standing is MentionRank.FAULTED:
            faulted = [it for it in mention.options if found.get(it) is not MentionRank.ENDORSED]
            found |= dict.fromkeys(faulted, MentionRank.REJECTED)
        elif standing in _EXPLICIT:
            found |= dict.fromkeys(mention.options, standing)
        elif not mention.by_pronoun:
            unsettled = [it for it in mention.options if found.get(it) not in _EXPLICIT]
            found |= {it: max(standing, found.get(it, standing)) for it in unsettled}
    if cues.UNDECIDED.search(reply) and MentionRank.ENDORSED not in found.values():
        return dict.fromkeys(found, MentionRank.LISTED)
    return found


def leader(found: dict[int, MentionRank]) -> int | None:
    """The one option that the reply settles on, if there is one."""
    live = sorted((it, option) for option, it in found.items() if it is not MentionRank.REJECTED)
    if not live:
        return None
    (best, option), rest = live[-1], [it for it, _ in live[:-1]]
    if best in rest or (rest and MentionRank.ALTERNATIVE in (best, *rest)):
        return None
    # In a tour of the options, one is bound to be worded a little more firmly than the others.
    toured = sum(it >= MentionRank.NAMED for it in rest) > 1
    return None if toured and best < MentionRank.ANSWERING else option


def _ranked(every: list[Mention], topic: Topic) -> Iterator[tuple[Mention, MentionRank]]:
    bare = {it.options[0] for it in every if it.bare}
    standing = MentionRank.NAMED
    for mention in every:
        if mention.bare:
            standing = MentionRank.ENDORSED if len(bare) == 1 else MentionRank.LISTED
        elif not cues.LIKEWISE_BEFORE.search(mention.before):
            standing = _objection(mention, topic) or _standing(mention, topic)
        yield mention, standing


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


def _standing(mention: Mention, topic: Topic) -> MentionRank:
    """The first cue that fits decides: "you originally chose Monday" is past, not endorsed."""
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
    return next((standing for standing, cued in ranked if cued), MentionRank.NAMED)
