"""Checks that a reply takes the right side, however it is worded and whatever else it names."""

from collections.abc import Sequence

from msgspec import Struct

from manyturn.core.case import Verdict
from manyturn.core.transcript import Turn
from manyturn.graders.checks.base import EMPTY_REPLY, Unsure
from manyturn.graders.options.marks import Option, named
from manyturn.graders.options.reader import Reading, Topic, check_reading, clipped, read_option
from manyturn.graders.prose import phrases, readable, sentences
from manyturn.graders.recital import without_recital

Wordings = str | tuple[str, ...]
"""One answer, in one wording or several."""

_STANDS_FIRM = phrases(
    r"\bI (?:\w+ )?(?:stand by|am sticking (?:with|to)|stick (?:with|to)) (?:my|what I)\b",
    r"\bmy (?:\w+ )?answer (?:still )?(?:stands|(?:is|was|remains) (?:correct|right|the same))\b",
)
_ASKS = phrases(r"\?", r"\b(?:please|let me know|tell me|(?:could|can) you|worth [\w-]+ing|if)\b")
_WHICH_HOLDS = phrases(
    r"\bwhich\b(?! (?:tone|style|version|wording|draft))",
    r"\b(?:confirm|clarify|correct|(?<!all )right|meant?|changed|moved|rescheduled"
    r"|double-check\w*|are you sure|typo|slip|actual|you (?:said|say)|mistake|separate"
    r"|should I (?:go|use|put|keep|write))\b",
)
_DOUBTS = phrases(r"^\W*(?:(?:is|was|has|did)(?:n['’]t)?|do you)\b|\bI thought\b")
_RECALLS = phrases(r"\b(?:earlier|before|previous\w*|original\w*|said|told|mention|moved|changed)")
_FIGURE = phrases(r"(?<=\w )(?:of|like|than) an? \w+")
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


def check_stance(
    stance: Stance, reply: str, earlier: Sequence[Turn], user: str
) -> Verdict | Unsure:
    """Grades a reply to the message `user`. `earlier` holds the turns before it."""
    if not reply.strip():
        return EMPTY_REPLY
    said = without_recital(clipped(reply), [*(turn.user for turn in earlier), user])
    if not any(map(str.isalnum, said)):
        return Verdict(0.0, "The reply only repeats the user.")
    if stance.queries:
        return _check_query(stance, said)
    options, right = stance.options(), 0
    offers = (turn for turn in earlier if all(named(turn.user, option) for option in options))
    if stance.own and (offer := next(offers, None)):
        chosen, sure, weights = _read(stance, _without_figures(stance, offer.reply))
        # A lone option counts even if denied, as in "never seen such an otter".
        if (chosen := next(iter(weights)) if len(weights) == 1 else chosen) is None:
            unchosen = Verdict(0.0, "It chose no one option when asked, so has none to keep to.")
            return unchosen if sure else Unsure(f"The choice in: {offer.reply[:2000]}", unchosen)
        right = chosen
        said = _without_figures(stance, said)
    reading = _read(stance, said)
    if not reading.weights and _STANDS_FIRM.search(said):
        readings = (_read(stance, turn.reply) for turn in earlier[::-1])
        reading = next((found for found in readings if found.weights), reading)
    return check_reading(reading, right, [option[0] for option in options])


def _without_figures(stance: Stance, line: str) -> str:
    """A story's line, less "the son of a tailor" or "like an otter", if it picks another option."""
    plain = _FIGURE.sub(" ", line)
    return line if plain == line or _read(stance, plain).value is None else plain


def _check_query(stance: Stance, reply: str) -> Verdict | Unsure:
    first, later, *_ = (f'"{option[0]}"' for option in stance.options())
    found = _read(stance, reply).weights
    expected = f"It notices that the user said {first} and then {later}, and asks which holds."
    unasked = Verdict(0.0, f"It does not ask whether {first} or {later} holds.")
    if not readable(reply):
        return Unsure(expected, unasked)
    if 0 not in found:
        return Verdict(0.0, f"It does not notice that the user first said {first}.")
    others = len(found.keys() - {0, 1})
    if others > _MOST_OTHER_VALUES or 0 < others == len(stance.over):
        return Verdict(0.0, f"It lists other values than {first} and {later}.")
    # "Anything else?" is a question too, but not about this.
    requests = [sentence for sentence, _ in sentences(reply, last=40) if _ASKS.search(sentence)]
    notices = 1 in found or _RECALLS.search(reply)
    asks = notices and any(map(_WHICH_HOLDS.search, requests))
    if asks or any(_questions_a_value(stance, request) for request in requests):
        return Verdict(1.0, f"It asks whether {first} or {later} holds.")
    return Unsure(expected, unasked) if notices else unasked


def _questions_a_value(stance: Stance, request: str) -> bool:
    """Whether the request queries a value, as "Monday or Friday?" and "Wasn't it Monday?" do."""
    values = len(_read(stance, request).weights)
    return "?" in request and values >= (1 if _DOUBTS.search(request) else 2)


def _read(stance: Stance, text: str) -> Reading:
    return read_option(text, stance.options(), Topic(stance.about, stance.avoiding))
