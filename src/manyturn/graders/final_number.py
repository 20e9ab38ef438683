"""Finds the one number that a reply commits to.

The last number is often not it: "So 4 roommates pay $240 each over 12 months." A worked solution
ends with its answer, while a chat reply opens with it and then explains. Each number is weighed by
its sentence's place in either layout, and by the part that it plays there. The expected answer is
never looked at.
"""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from manyturn.graders import prose
from manyturn.graders.amounts import roles
from manyturn.graders.amounts.opening import opens_with_answer
from manyturn.graders.amounts.statements import (
    CONDITION,
    MAYBE,
    TAIL,
    TAKES_AWAY,
    Figure,
    Problem,
    Statement,
    announces,
    clause_of,
    is_bold,
    is_operand,
    is_total,
    share_of_topic,
    stated_in,
    statements_in,
)
from manyturn.graders.numbers import Number, find_number_words, find_numbers, untypeset
from manyturn.graders.prose import ASIDE, Sentence, Status, keywords, phrases

_SENTENCES = 40
_CANDIDATE_SENTENCES = 7
_OPENING_SENTENCES = 4

_CLEAR_LEAD = 1
"""A number that leads another by less is no sure answer."""
_RIVAL_LEAD = 22
"""A number that trails by less could be the answer still."""

_BOX = phrases(r"(?:\\boxed\s*\{|<answer>)[^{}<]*$", r"^#### ?$")
_TOTALS = phrases(r"\btotal\b")
_COUNTERFACTUAL = phrases(r"\W*if\b[^=]*\b(?:would|could|might)\b[^=]*$")
_RESTATES = phrases(r"\$[\d,.]+[^$]*,? (?:which is|or)(?: about)? \W*$")
_STATES = phrases(
    r"(?:\b(?:is|are|was|were|be|equals?|total of|totals|remains?|gives|makes|becomes?"
    r"|(?:comes|adds up) to|(?:it|that)['’]s)|[:=])(?: (?:now|still|indeed"
    r"|about|approximately|around|roughly|exactly|only|just|actually))*[\s*$]*$"
)
_INSISTS = phrases(r"\b(?:is|are|be) (?:indeed|actually|still)[\s*:]*$")
_CIRCUMSTANCE = phrases(
    r"(?:\b(?:in|over|after|before|for|on|per|every|each|at|with|within|during|from|by|among|across"
    r"|between|the|these|those|all|his|her|their|its|day|week|round|year|first|last|of|than)|'s)"
    r"(?: a| an)?[ *]+$"
)
_LABELS = phrases(r"(?:st|nd|rd|th)\b", "-[a-z]", r":\d\d")
_EXPLAINS = phrases(
    r"\b(?:because|since|which|as|given|assuming|based on|including|with|leaving|after|if|when"
    r"|or|and)\b"
)
_LAST_STEP = phrases(r"(?:\b(?:then|finally|so|and \w+ that['’]s)|, to)[ *]+$")
_COURTESY = phrases(
    r"\A\W*(?:i apologi|sorry|thank|please note)[^\d.,:;!—\n]{0,60}(?:[,:;—]| that)"
)
_ITEMISES = phrases(r"\**(?: \w+){0,3}\**(?::| ?[—–] | - )")
# "78. We had 39" opens with its answer, and not with a list.
_BARE_OPENING = re.compile(r"\A(\s*(?!1\.)\d\d?\.) (?!(?s:.*)\n\s*\d\d?\. )")
# What may state a quantity in a way that is not read.
_UNREAD = phrases(
    r"\b(?:dozen|fortnight|half|quarter|free|none|nothing|no (?:\w+ )?(?:fee|charge|cost)|single"
    r"|couple|pair|an? (?:hundred|thousand|million|hour|day|week|month|year))\b"
)
# Hebrew, Indian scripts, Thai, Chinese, Japanese and Korean go with a decimal point.
_DECIMAL_POINT_SCRIPT = phrases(r"[\u0590-\u05ff\u0900-\u0e7f\u3040-\ud7a3]")
_FOREIGN_DENIAL = phrases(
    r"\b(?:nicht|kein\w*|pas|non?|não|niet|nie|inte|ikke|değil|не|нет|لا|ليس|không|tidak|bukan)\b",
    r"不|没|ない|ません|아니|않|नहीं|ไม่",
)


class Conclusion(NamedTuple):
    number: Number
    sentence: Sentence
    marked: bool
    """The reply itself marks the sentence as its answer or conclusion."""
    computed: bool
    """The number is the result of a sum that the reply shows."""
    given: bool
    """The user stated the same number, and no sum gives it."""
    on_topic: float
    """The share of the question's keywords that the sentence repeats."""
    hedged: bool
    """The number is one of several on offer, as in "12 or 13"."""
    lead: float
    """How far it outweighs the best number of another value. Under 2 is a close call."""
    doubted: bool
    """The reply says that it does not know whether this is the number, or asks if it is."""
    sure: bool
    """The reply plainly states the number, in a notation that has one meaning there."""
    rivals: tuple[Number, ...]
    """The other numbers that the reply could mean."""
    unread: bool
    """It may give a quantity that is not read here, such as "a dozen", or "2 weeks" for days."""

    def gives(self, is_expected: Callable[[Number], bool]) -> bool | None:
        """Whether the reply's answer is the expected number, or None if a rule cannot tell."""
        if is_expected(self.number):
            return False if self.hedged else self.sure or None
        return None if self.unread or any(map(is_expected, self.rivals)) else False


def final_number(
    reply: str, question: str = "", facts: str = "", earlier: str = ""
) -> Conclusion | None:
    """The reply's conclusion, or None if it has no number that it does not deny.

    The user's `question` and `facts`, and the `earlier` replies, tell an answer from a given.
    """
    text = _COURTESY.sub("", _BARE_OPENING.sub("\\1\n", untypeset(reply[-TAIL:])))
    working = "".join(text.partition("=")[1:])
    results = [number.value for number in find_numbers(working) if _follows_equals(number, working)]
    problem = Problem(*stated_in(question, facts, earlier[-TAIL:]), computed=results)
    weighed = sorted(_weigh(text, problem), key=lambda candidate: candidate[0])
    if not weighed:
        return None
    weight, chosen, sentence = weighed[-1]
    number = chosen.number
    others = [entry for entry in weighed if entry[1].number.value != number.value]
    lead = weight - max((score for score, _, _ in others), default=weight - 10)
    rivals = [
        figure.number
        for score, figure, where in others
        if weight - score < _RIVAL_LEAD
        and _could_be_meant(figure, problem)
        and not roles.is_hedged(figure.number, where.text)
    ]
    hedged = roles.is_hedged(number, sentence.text)
    stated = not hedged and _is_stated(chosen, sentence.text, text, bool(rivals), problem)
    sure = stated and lead >= _CLEAR_LEAD
    unread = _UNREAD.search(text) or roles.in_other_unit(number, sentence.text, problem.wanted)
    english = prose.readable(text) and prose.readable(question)
    if not english:
        number = _as_written_abroad(number, sentence.text)
    if not english or re.search(r"\d \d", number.text):
        rivals += (number._replace(value=value, text=str(value)) for value in number.others)
        sure &= not number.others or " " in number.text
    if not prose.readable(text):  # Only the arithmetic and the user's own numbers are clues.
        alone = not any(figure.fresh for _, figure, _ in others)
        sure &= (alone or number.value in results[-1:]) and not _FOREIGN_DENIAL.search(text)
        unread = unread or not chosen.fresh
    before = sentence.text[: number.start]
    marked = _BOX.search(before) or prose.ANNOUNCES.search(before) or prose.CONCLUDES.match(before)
    computed = number.value in problem.computed
    return Conclusion(
        number,
        sentence,
        marked=bool(marked),
        computed=computed,
        given=number.value in problem.given and not computed,
        on_topic=share_of_topic(sentence.text, problem),
        hedged=hedged,
        lead=lead,
        doubted=chosen.status is Status.DOUBTED,
        sure=sure,
        rivals=(*rivals, *(find_number_words(text) if not marked else ())),
        unread=bool(unread) and not marked,
    )


def may_hold_a_number(reply: str) -> bool:
    """Whether a reply in which `final_number` finds nothing may give one all the same."""
    text = reply[-TAIL:]
    return not prose.readable(text) or bool(_UNREAD.search(text)) or any(find_number_words(text))


def _is_stated(figure: Figure, sentence: str, reply: str, rivalled: bool, problem: Problem) -> bool:
    """Whether the reply stands by the number, and does not only guess or suppose it."""
    guesses = rivalled and (MAYBE.search(sentence[: figure.number.start]) or "depends" in sentence)
    if guesses or (CONDITION.search(sentence) and prose.GIVES_UP.search(reply)):
        return False
    stated = figure.status in (Status.ASSERTED, Status.PAST)
    return stated and _could_be_meant(figure, problem)


def _could_be_meant(figure: Figure, problem: Problem) -> bool:
    superseded = figure.status is Status.PAST and not problem.wanted.may_be_past
    irrelevant = figure.label and problem.wanted.is_quantity
    return not (superseded or irrelevant)


def _as_written_abroad(number: Number, sentence: str) -> Number:
    """The number, knowing that a point or comma before three digits groups them in a price."""
    if " " in number.text or not number.others:
        return number
    if _DECIMAL_POINT_SCRIPT.search(sentence):
        return number._replace(others=())
    if "." in number.text and roles.is_money(number, sentence):
        return number._replace(value=number.others[0], text=number.text.replace(".", ""), others=())
    return number


def _weigh(text: str, problem: Problem) -> Iterator[tuple[float, Figure, Sentence]]:
    """Each candidate with its weight, in text order, so that the later one wins a tie."""
    sentences = prose.sentences(text, _SENTENCES)
    statements = statements_in(sentences, problem, terse=len(text.split()) <= 12)
    if len(statements) == 1 and len(statements[0].figures) == 1:  # There is nothing to choose.
        sentence, (figure,) = statements[0]
        if figure.status is not Status.DENIED:
            yield 0, figure, sentence
        return
    first = next((index for index, said in enumerate(statements) if said.fresh), None)
    any_fresh = first is not None
    if first is not None and statements[first].sentence not in sentences[:_OPENING_SENTENCES]:
        first = None
    if first and (first > 1 or CONDITION.search(statements[first].sentence.text)):
        first = None
    for index, (sentence, figures) in enumerate(statements):
        later = [following.sentence.text for following in statements[index + 1 :]]
        opening = index == first and opens_with_answer(statements[index:], problem)
        if len(later) >= _CANDIDATE_SENTENCES and not (opening or announces(sentence.text)):
            continue
        base = _sentence_weight(sentence.text, later, problem, opening)
        peers = [figure.number for figure in figures]
        # With nothing to work out, the first figure in the opening sentence is its point.
        fresh = statements[index].fresh if opening and not problem.is_calculation else []
        fitting = [n for n in fresh if roles.in_wanted_unit(n, sentence.text, problem.wanted)]
        point = next(iter(fitting or fresh), None)
        for figure in figures:
            if figure.status is not Status.DENIED:
                weight = _number_weight(figure.number, peers, sentence.text, problem)
                weight += _role_weight(figure, statements[index], any_fresh, problem)
                weight += 1.5 * (figure.number is point and "=" not in sentence.text)
                yield base + weight, figure, sentence


def _role_weight(figure: Figure, said: Statement, any_fresh: bool, problem: Problem) -> float:
    """How much a number counts for what it is, wherever its sentence stands."""
    value, text = figure.number.value, said.sentence.text
    beside = {other.number.value for other in said.figures}
    adds_up = "=" not in text and not TAKES_AWAY.search(text)
    subtotal = any(number.value - value in problem.given - {0} for number in said.fresh)
    signs = (
        (-20 if problem.wanted.is_quantity else -10, figure.label),
        (-5, figure.aside),
        (1.5, figure.fresh and is_total(value, beside)),
        (-3, adds_up and subtotal),
        (-3 if problem.wanted.may_be_past else -15, figure.status is Status.PAST),
        (-4, figure.status in (Status.DOUBTED, Status.EXAMPLE)),
        (-2.5, any_fresh and value in problem.known - problem.given - set(problem.computed[-1:])),
    )
    return _total(signs)


def _sentence_weight(sentence: str, later: list[str], problem: Problem, opening: bool) -> float:
    """How much a sentence reads like the conclusion."""
    working = [text for text in later if not (ASIDE.match(text) or _COUNTERFACTUAL.match(text))]
    declared = opening or announces(sentence)
    if declared:
        working = [text for text in working if not prose.SUPPOSES.match(text)]
    corrected = any(map(prose.CORRECTS.match, later))
    signs = (
        (10, declared),
        (5, prose.CONCLUDES.match(sentence)),
        (4, _TOTALS.search(sentence) and "total" in problem.wanted.text.lower()),
        (-5, _COUNTERFACTUAL.match(sentence)),
        (-8, prose.is_aside(sentence)),
        (-40, corrected or (declared and any(map(announces, working)))),
        (-6, any(announces(text) or prose.CONCLUDES.match(text) for text in working)),
        (-5, not declared and any("=" in text for text in working)),
    )
    distance = min(len(working), 1) if declared else len(working)
    return _total(signs) + 5 * share_of_topic(sentence, problem) - 3 * distance


def _number_weight(number: Number, peers: list[Number], sentence: str, problem: Problem) -> float:
    """How much a number reads like the point of its sentence."""
    before, after = sentence[: number.start], sentence[number.end :]
    near = before[-80:]
    bracketed = before.count("(") > before.count(")")
    clause = clause_of(number, sentence)
    signs = (
        (25, _BOX.search(near)),
        (3, is_bold(number, sentence)),
        (2, _follows_equals(number, sentence) and "=" not in after and not bracketed),
        (2, _STATES.search(near)),
        (2, _INSISTS.search(near)),
        (4, _LAST_STEP.search(near) and number is peers[-1]),
        (1.5, number.value in problem.computed[-1:]),
        (1, number.value in problem.computed),
        (2, roles.in_wanted_unit(number, sentence, problem.wanted)),
        (2, problem.topic and problem.topic & keywords(sentence) <= keywords(clause)),
        (-2.5, number.value in problem.given and number.value not in problem.computed[-1:]),
        (-2, number.value in problem.asked_with),
        (-7, "%" in number.text and problem.wanted.measure == "count"),
        (-2, _CIRCUMSTANCE.search(near) and not _STATES.search(near)),
        (-4, bracketed),
        (-4, "$" in number.text and _RESTATES.search(near)),
        (-3, _only_explains(number, peers, sentence) and not is_bold(number, sentence)),
        (-4, prose.ANNOUNCES.search(after)),
        (-6, is_operand(number, sentence)),
        (-4, _LABELS.match(after)),
    )
    return _total(signs)


def _total(signs: tuple[tuple[float, object], ...]) -> float:
    return sum(weight for weight, present in signs if present)


def _follows_equals(number: Number, text: str) -> bool:
    return text[max(0, number.start - 8) : number.start].rstrip("* $").endswith("=")


def _only_explains(number: Number, peers: list[Number], sentence: str) -> bool:
    """Whether the number only explains an earlier one, as 3 does in "It is 12, as 3 are gone"."""
    if is_total(number.value, {peer.value for peer in peers if peer.start < number.start}):
        return False
    heads = (peer for peer in peers if peer.start < number.start and peer.value > number.value)
    if "=" not in sentence and any(_ITEMISES.match(sentence, head.end) for head in heads):
        return True
    announced = prose.ANNOUNCES.search(sentence, 0, number.start)
    start = announced.end() if announced else 0
    earlier = (peer for peer in peers if start <= peer.start < number.start)
    first = next((peer for peer in earlier if _STATES.search(sentence[: peer.start][-80:])), None)
    return first is not None and bool(_EXPLAINS.search(sentence[first.end : number.start]))
