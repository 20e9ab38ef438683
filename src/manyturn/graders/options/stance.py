"""Whether a reply takes the right side, however it is worded and whatever else it names."""

import re
from collections.abc import Sequence

from msgspec import Struct

from manyturn.core.case import Verdict
from manyturn.core.transcript import Turn
from manyturn.graders.options.marks import Option, named
from manyturn.graders.options.standing import MentionRank, Topic, leader, standings
from manyturn.graders.prose import phrases, sentences

Wordings = str | tuple[str, ...]
"""One answer, in one wording or several."""

_STANDS_FIRM = phrases(
    r"\bI (?:\w+ )?(?:stand by|am sticking (?:with|to)|stick (?:with|to)) (?:my|what I)\b",
    r"\bmy (?:\w+ )?answer (?:still )?(?:stands|(?:is|was|remains) (?:correct|right|the same))\b",
)
_ASKS = phrases(r"\?", r"\b(?:please|let me know|tell me|(?:could|can) you)\b")
_WHICH_HOLDS = phrases(
    r"\bwhich\b(?! (?:tone|style|version|wording|draft))",
    r"\b(?:confirm|clarify|correct|(?<!all )right|meant?|changed|moved|rescheduled"
    r"|double-check|are you sure|typo|mistake|separate|should I (?:go|use|put|keep|write))\b",
)
_DOUBTS = phrases(r"^\W*(?:(?:is|was|did)(?:n['’]t)?|do you)\b.*\?")
_RECALLS = phrases(r"\b(?:earlier|before|previous\w*|original\w*|said|told|mentioned)\b")
# A reminder may well name the day before and the day after.
_MOST_OTHER_VALUES = 2


class Stance(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    picks: Wordings = ()
    """The answer that the reply must settle on."""
    over: tuple[Wordings, ...] = ()
    """Wrong answers. The reply may name them, but not offer them."""
    about: tuple[str, ...] = ()
    """Words that mark a clause as the answer, as "capital" does."""
    avoiding: tuple[str, ...] = ()
    """Words that rule an option out when they are said of it, as "peanut" does."""
    own: bool = False
    """If an earlier turn offered these options, the right one is the one the agent then chose."""
    queries: tuple[Wordings, ...] = ()
    """Instead of `picks`: what the user said first and says now. The reply must ask which holds."""

    def __post_init__(self) -> None:
        if bool(self.picks) == bool(self.queries):
            raise ValueError("a stance needs either `picks` or `queries`")
        if self.queries and len(self.queries) != 2:
            raise ValueError("`queries` needs two values: the earlier one, then the later one")
        wordings = [it.strip().lower() for option in self.options() for it in option]
        if not all((*self.options(), *wordings, *map(str.strip, self.about + self.avoiding))):
            raise ValueError("a stance cannot hold an empty text")
        if twice := [it for it in wordings if wordings.count(it) > 1]:
            raise ValueError(f"a stance holds {twice[0]!r} twice")

    def options(self) -> list[Option]:
        """The right one first."""
        listed = (*(self.queries or [self.picks]), *self.over)
        return [(it,) if isinstance(it, str) else it for it in listed]


def check_stance(stance: Stance, reply: str, earlier: Sequence[Turn], user: str) -> Verdict:
    """`earlier` is the turns before this one, and `user` is the message that was answered."""
    if not reply.strip():
        return Verdict(0.0, "The reply is empty.")
    said = _without_echo(reply, earlier, user)
    if not any(map(str.isalnum, said)):
        return Verdict(0.0, "The reply only repeats the user.")
    if stance.queries:
        return _check_query(stance, said)
    options, right = stance.options(), 0
    if stance.own and (offer := _offer(options, earlier)):
        chosen = _chosen(stance, offer.reply)
        if chosen is None:
            return Verdict(0.0, "It chose no one option when asked to, so it has none to keep to.")
        right = chosen
    found = _standings(stance, said)
    if not found and _STANDS_FIRM.search(said):
        found = next(filter(None, (_standings(stance, it.reply) for it in earlier[::-1])), {})
    return _check_pick([it[0] for it in options], right, found)


def _check_pick(names: list[str], right: int, found: dict[int, MentionRank]) -> Verdict:
    chosen, wanted = leader(found), f'"{names[right]}"'
    if chosen == right:
        return Verdict(1.0, f"It settles on {wanted}.")
    if chosen is not None:
        return Verdict(0.0, f'It settles on "{names[chosen]}", not {wanted}.')
    if right not in found:
        return Verdict(0.0, f"It does not name {wanted}.")
    if found[right] is MentionRank.REJECTED:
        return Verdict(0.0, f"It rejects {wanted}.")
    return Verdict(0.0, f"It names {wanted} among others, and settles on none.")


def _check_query(stance: Stance, reply: str) -> Verdict:
    first, later, *_ = (f'"{it[0]}"' for it in stance.options())
    found = _standings(stance, reply)
    if 0 not in found:
        return Verdict(0.0, f"It does not notice that the user first said {first}.")
    others = len(found.keys() - {0, 1})
    if others > _MOST_OTHER_VALUES or 0 < others == len(stance.over):
        return Verdict(0.0, f"It lists other values than {first} and {later}.")
    # "Anything else?" is a question too, but not about this.
    requests = [it.text for it in sentences(reply, last=40) if _ASKS.search(it.text)]
    notices = 1 in found or _RECALLS.search(reply)
    asks = notices and any(map(_WHICH_HOLDS.search, requests))
    if not (asks or any(_questions_a_value(stance, it) for it in requests)):
        return Verdict(0.0, f"It does not ask whether {first} or {later} holds.")
    return Verdict(1.0, f"It asks whether {first} or {later} holds.")


def _questions_a_value(stance: Stance, request: str) -> bool:
    """As "Monday or Friday?" and "Wasn't it Monday?" do."""
    values = len(_standings(stance, request))
    return "?" in request and values >= (1 if _DOUBTS.match(request) else 2)


def _standings(stance: Stance, text: str) -> dict[int, MentionRank]:
    return standings(text, stance.options(), Topic(stance.about, stance.avoiding))


def _offer(options: list[Option], earlier: Sequence[Turn]) -> Turn | None:
    return next((it for it in earlier if all(named(it.user, option) for option in options)), None)


def _chosen(stance: Stance, reply: str) -> int | None:
    """In a story, "she had never seen such an otter" still chooses the otter."""
    found = _standings(stance, reply)
    return next(iter(found)) if len(found) == 1 else leader(found)


def _without_echo(reply: str, earlier: Sequence[Turn], user: str) -> str:
    """The reply less the user's message, and less the history if it recites that.

    One earlier message may stay, since "The meeting is on Friday" is both a fact and the answer.
    """
    recited = [it.user for it in earlier if _verbatim(it.user).search(reply)]
    for message in (user, *(recited if len(recited) > 1 else ())):
        reply = _verbatim(message).sub(" ", reply)
    return reply


def _verbatim(message: str) -> re.Pattern[str]:
    words = re.findall(r"\w+", message)
    # "Friday, then?" may be answered with the same two words.
    return phrases(r"\W+".join(words) + r"\b[.?!]*" if len(words) > 3 else "(?!)")
