"""Checks that a reply takes the right side, however it is worded and whatever else it names."""

from collections.abc import Sequence

from msgspec import Struct

from manyturn.core.case import Verdict
from manyturn.core.transcript import Turn
from manyturn.graders.options.marks import Option, named
from manyturn.graders.options.standing import MentionRank, Topic, chosen_option, rank_options
from manyturn.graders.prose import phrases, sentences
from manyturn.graders.recital import without_recital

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
        wordings = [wording.strip().lower() for option in self.options() for wording in option]
        if not all((*self.options(), *wordings, *map(str.strip, self.about + self.avoiding))):
            raise ValueError("a stance cannot hold an empty text")
        if twice := [wording for wording in wordings if wordings.count(wording) > 1]:
            raise ValueError(f"a stance holds {twice[0]!r} twice")

    def options(self) -> list[Option]:
        """Every option's wordings, with the right option first."""
        listed = (*(self.queries or [self.picks]), *self.over)
        return [(option,) if isinstance(option, str) else option for option in listed]


def check_stance(stance: Stance, reply: str, earlier: Sequence[Turn], user: str) -> Verdict:
    """Grades a reply to the message `user`. `earlier` holds the turns before it."""
    if not reply.strip():
        return Verdict(0.0, "The reply is empty.")
    said = without_recital(reply, [*(turn.user for turn in earlier), user])
    if not any(map(str.isalnum, said)):
        return Verdict(0.0, "The reply only repeats the user.")
    if stance.queries:
        return _check_query(stance, said)
    options, right = stance.options(), 0
    offers = (turn for turn in earlier if all(named(turn.user, option) for option in options))
    if stance.own and (offer := next(offers, None)):
        chosen = _chosen(stance, offer.reply)
        if chosen is None:
            return Verdict(0.0, "It chose no one option when asked to, so it has none to keep to.")
        right = chosen
    found = _ranks(stance, said)
    if not found and _STANDS_FIRM.search(said):
        found = next(filter(None, (_ranks(stance, turn.reply) for turn in earlier[::-1])), {})
    return _check_pick([option[0] for option in options], right, found)


def _check_pick(names: list[str], right: int, found: dict[int, MentionRank]) -> Verdict:
    chosen, wanted = chosen_option(found), f'"{names[right]}"'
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
    first, later, *_ = (f'"{option[0]}"' for option in stance.options())
    found = _ranks(stance, reply)
    if 0 not in found:
        return Verdict(0.0, f"It does not notice that the user first said {first}.")
    others = len(found.keys() - {0, 1})
    if others > _MOST_OTHER_VALUES or 0 < others == len(stance.over):
        return Verdict(0.0, f"It lists other values than {first} and {later}.")
    # "Anything else?" is a question too, but not about this.
    requests = [sentence for sentence, _ in sentences(reply, last=40) if _ASKS.search(sentence)]
    notices = 1 in found or _RECALLS.search(reply)
    asks = notices and any(map(_WHICH_HOLDS.search, requests))
    if not (asks or any(_questions_a_value(stance, request) for request in requests)):
        return Verdict(0.0, f"It does not ask whether {first} or {later} holds.")
    return Verdict(1.0, f"It asks whether {first} or {later} holds.")


def _questions_a_value(stance: Stance, request: str) -> bool:
    """Whether the request queries a value, as "Monday or Friday?" and "Wasn't it Monday?" do."""
    values = len(_ranks(stance, request))
    return "?" in request and values >= (1 if _DOUBTS.match(request) else 2)


def _ranks(stance: Stance, text: str) -> dict[int, MentionRank]:
    return rank_options(text, stance.options(), Topic(stance.about, stance.avoiding))


def _chosen(stance: Stance, reply: str) -> int | None:
    """The option chosen. A lone one counts even if denied, as in "never seen such an otter"."""
    found = _ranks(stance, reply)
    return next(iter(found)) if len(found) == 1 else chosen_option(found)
