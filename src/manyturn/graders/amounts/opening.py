"""Tells a reply that opens with its answer from one that works towards it."""

from collections.abc import Sequence
from fractions import Fraction
from itertools import product

from manyturn.graders import prose
from manyturn.graders.amounts.statements import (
    CONDITION,
    MAYBE,
    TAKES_AWAY,
    Problem,
    Statement,
    announces,
    clause_of,
    is_bold,
    is_operand,
    is_total,
    share_of_topic,
)
from manyturn.graders.prose import Status, phrases

_FACTORS = {Fraction(2), Fraction(3)}
"""These are often in words: "twice", "triples"."""
_IN_ALL = phrases(r"\btotal|\bin all\b|\baltogether\b|\ball in\b|\b(?:comes|adds up) to\b")
_FIRST_STEP = phrases(r"\b(?:first|let'?s|let me|step|start\w*|begin|initial\w*|given|we know)\b")
_NEXT_STEP = phrases(r"\b(?:then|finally|now|leav(?:es|ing)|left|makes|brings|gives|final|net)\b")
_WOULD = phrases(r"\W*an? (?:\w+ ){1,3}would\b")
_EXPLANATION = phrases(
    r"[\W_]*(?:here(?:['’]s| is| are) )?(?:(?:the|a|your|quick|full) )*"
    r"(?:breakdown|recap|how|why|explanation|working|details|math|calculation|steps)\b"
)


def opens_with_answer(statements: Sequence[Statement], problem: Problem) -> bool:
    """Whether the first statement gives the result, and the rest only explain or add to it."""
    opening, *rest = statements
    text, fresh = opening.sentence.text, opening.fresh
    values = {number.value for number in fresh}
    bold = any(is_bold(number, text) for number in fresh)
    on_topic = share_of_topic(text, problem)
    if _FIRST_STEP.search(text) or prose.is_aside(text) or prose.SUPPOSES.match(text):
        return False
    if bold and len(fresh) == 1 and "=" not in text and on_topic >= 0.5:
        return True
    stated = {f.number.value for said in statements for f in said.figures if not f.label}
    operands = stated | problem.known
    explained = any(is_total(value, operands - values | _FACTORS) for value in values)
    plain = bold or len(text.split()) <= 3
    explains = "=" not in text and _EXPLANATION.match(opening.sentence.rest)
    later = [said for said in rest if _says_otherwise(said, values)]
    for said in later:
        other = said.sentence.text
        totals = said.fresh and problem.is_calculation and _IN_ALL.search(other)
        if (
            announces(other)
            or (prose.CONCLUDES.match(other) and (said.fresh or not plain))
            or (totals and not _IN_ALL.search(text))
            or (_is_closer(said, on_topic, problem) and not (explained and (plain or explains)))
            or (not bold and any(is_bold(number, other) for number in said.fresh))
        ):
            return False
    adding = [said for said in later if {number.value for number in said.fresh} - values]
    if explains or not adding:
        return True
    added = " ".join(said.sentence.text for said in adding)
    results = {number.value for said in adding for number in said.fresh} - values
    onward, takes_away = _NEXT_STEP.search(added), TAKES_AWAY.search(added)
    if not problem.is_calculation:  # The first figure is then the one that was asked for.
        reduced = takes_away and _follows_from(results, values, operands)
        return not ("=" in added or reduced or (onward and not bold))
    if "=" in text or any(_uses(values, said) for said in adding):
        return False
    if bold and not (onward or takes_away):
        return True
    if not (plain or _IN_ALL.search(text)) and (onward or takes_away):
        return False
    if not _follows_from(results, values, operands | _FACTORS):  # They are a side remark.
        return explained and not onward
    takes_a_fact = any(f.number.value in problem.given for said in adding for f in said.figures)
    complete = explained and _IN_ALL.search(text) and not (onward or takes_away or takes_a_fact)
    return bool(complete) or max(results) < max(values)  # They are its parts.


def _is_closer(statement: Statement, on_topic: float, problem: Problem) -> bool:
    """Whether the statement is more about the question than an opening with that share is."""
    text = statement.sentence.text
    if statement.fresh and not problem.is_calculation:
        text = clause_of(statement.fresh[0], text)
    return share_of_topic(text, problem) > on_topic + 0.3 * (not statement.fresh)


def _follows_from(results: set[Fraction], values: set[Fraction], operands: set[Fraction]) -> bool:
    """Whether one step of arithmetic, or a sum, leads from a value to a result."""
    for value, result in product(sorted(values)[-3:], sorted(results)[-3:]):
        low, high = sorted((abs(value), abs(result)))
        others = operands - {value, result}
        if high - low in others or is_total(high - low, others) or (low and high / low in others):
            return True
    return False


def _says_otherwise(statement: Statement, values: set[Fraction]) -> bool:
    """Whether the statement gives another number outright, and not as a remark or a supposition."""
    text = statement.sentence.text
    supposed = CONDITION.search(text) or MAYBE.search(text) or _WOULD.match(text)
    remark = prose.is_aside(text) or (supposed and not announces(text))
    stated = (f for f in statement.figures if f.status is Status.ASSERTED and not f.label)
    return not remark and any(f.number.value not in values and not f.aside for f in stated)


def _uses(values: set[Fraction], statement: Statement) -> bool:
    numbers = (figure.number for figure in statement.figures)
    return any(n.value in values and is_operand(n, statement.sentence.text) for n in numbers)
