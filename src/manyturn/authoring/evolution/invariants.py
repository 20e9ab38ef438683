"""What each mode must do to an item, checked with no model."""

from collections.abc import Iterator
from difflib import SequenceMatcher

from manyturn.authoring.evolution.modes import MODES, Mode
from manyturn.authoring.generator import Flaw
from manyturn.graders.answers.check import accepts
from manyturn.graders.answers.key import Key
from manyturn.graders.numbers import wrong_sums
from manyturn.graders.prose import keywords
from manyturn.graders.similarity import stems
from manyturn.suites.questions.question import Question, last_mode
from manyturn.suites.sharded.user import lost_numbers

WRONG_ARITHMETIC = "wrong arithmetic"
DUPLICATE = "near-duplicate"

_NEARLY_THE_SAME = 0.9
_STILL_THE_SAME_STORY = 0.4
_PARAPHRASE_LENGTHS = (0.6, 2.0)
_LIKE_LENGTH = 1.25
_FROM_THE_CONTEXT = 0.5
_MOST_WORDS = 2000
_QUANTITIES = ("number", "numbers", "time")


def item_flaws(parent: Question | None, item: Question) -> Iterator[Flaw]:
    """The item's flaws. Without a parent, the checks that compare the two are skipped."""
    name = last_mode(item.setting)
    working = "" if parent and item.working == parent.working else item.working
    for mistake in wrong_sums(f"{working}\n{item.key.text}"):
        yield Flaw(WRONG_ARITHMETIC, mistake)
    if name == "retrieval" and not _answer_is_from_context(item):
        yield Flaw("answer not from the context")
    if parent:
        yield from _field_flaws(MODES[name], parent, item)
        yield from _answer_flaws(MODES[name], parent.key, item.key)
        yield from _content_flaws(name, parent, item)


def option_flaws(item: Question) -> Iterator[Flaw]:
    answer, option = item.key.text, item.option
    if _same_words(answer, option) if item.two_way else accepts(item.key, option):
        yield Flaw("option is right", "it says the same as the answer")
    shorter, longer = sorted((len(answer), len(option)))
    if item.two_way and longer > _LIKE_LENGTH * shorter:
        yield Flaw("options differ in length", f"{len(option)} characters against {len(answer)}")


def nearly_same(one: Question, other: Question) -> bool:
    """Whether both texts and answers match. One changed number makes a different problem."""
    pairs = ((one.context, other.context), (one.question, other.question))
    alike = (_similarity(*pair) > _NEARLY_THE_SAME for pair in pairs)
    return _same_answer(one.key, other.key) and all(alike)


def _similarity(one: str, other: str) -> float:
    first, second = (stems(text)[:_MOST_WORDS] for text in (one, other))
    return SequenceMatcher(None, first, second, autojunk=False).ratio()


def _field_flaws(mode: Mode, parent: Question, item: Question) -> Iterator[Flaw]:
    kept = "context" if mode.rewrites == "question" else "question"
    if stems(getattr(parent, kept)) != stems(getattr(item, kept)):
        yield Flaw("wrong field changed", f"the {kept} must stay as it is")
    if stems(getattr(parent, mode.rewrites)) == stems(getattr(item, mode.rewrites)):
        yield Flaw(DUPLICATE, f"the {mode.rewrites} is unchanged")


def _answer_flaws(mode: Mode, before: Key, after: Key) -> Iterator[Flaw]:
    if mode.answer == "explains":
        return
    same, open_ended = _same_answer(before, after), before.type in (*_QUANTITIES, "text")
    if after.type != before.type:
        yield Flaw("answer of another type", f"{after.type}, where it was {before.type}")
    elif mode.answer == "holds" and not same:
        yield Flaw("answer changed", f"it was {before}")
    # Among a few possible answers, a new question may fairly have the old one.
    elif same and (mode.answer == "changes" or (mode.answer == "follows" and open_ended)):
        yield Flaw("answer kept", f"it is still {before}")


def _content_flaws(name: str, parent: Question, item: Question) -> Iterator[Flaw]:
    alike = _similarity(parent.context, item.context) if MODES[name].rewrites == "context" else 1
    growth = len(item.context + item.question) / len(parent.context + parent.question)
    if MODES[name].answer == "holds" and parent.key.type in _QUANTITIES:
        lost = lost_numbers(parent.context, item.context)
    else:
        lost = lost_numbers(parent.question, f"{item.context} {item.question}") * item.two_way
    if lost:
        yield Flaw("detail lost", f"the number {float(lost[0]):g}")
    if name == "paraphrase" and _NEARLY_THE_SAME < alike < 1:
        yield Flaw(DUPLICATE, "the context is hardly reworded")
    if name == "paraphrase" and not _PARAPHRASE_LENGTHS[0] <= growth <= _PARAPHRASE_LENGTHS[1]:
        yield Flaw("length changed", f"the item is {growth:.1f} times as long")
    if name == "addnoise" and growth <= 1:
        yield Flaw("no noise added", "the context is no longer than it was")
    if name == "reversepolar" and alike < _STILL_THE_SAME_STORY:
        yield Flaw("too much changed", "alter only the key details")


def _same_answer(one: Key, other: Key) -> bool:
    if one.choices or other.choices:
        return _same_words(str(one), str(other))
    return one.type == other.type and accepts(one, other.text)


def _same_words(one: str, other: str) -> bool:
    return one.casefold().rstrip(".").split() == other.casefold().rstrip(".").split()


def _answer_is_from_context(item: Question) -> bool:
    used = keywords(item.key.text)
    known = keywords(f"{item.context} {item.question} context states needed information relevant")
    return len(used & known) >= _FROM_THE_CONTEXT * len(used)
