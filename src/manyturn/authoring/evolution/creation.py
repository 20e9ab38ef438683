"""One operation by the creator: a draft, its wrong option, every check, and one repair."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from random import Random

from msgspec.structs import replace

from manyturn.authoring import author
from manyturn.authoring.evolution import invariants
from manyturn.authoring.evolution.modes import MODES, PLANNING_SCOPES, Mode
from manyturn.authoring.evolution.verification import OPTION_ACCEPTED, Verification, shown
from manyturn.authoring.generator import Attempt, Flaw
from manyturn.core.config import fill
from manyturn.core.model import Ask
from manyturn.graders.answers.check import FORMS
from manyturn.graders.answers.closed import LETTERS, NO, YES, letter_of_text
from manyturn.graders.answers.key import Key, make_key
from manyturn.graders.answers.quantities import same_quantity
from manyturn.graders.numbers import evaluate, parse_number
from manyturn.suites.questions.question import Question, last_mode

CREATOR, FORMULATOR = "creator", "formulator"
MALFORMED = "malformed"

_OPTION_FLAWS = (OPTION_ACCEPTED, "option is right", "options differ in length", "no option")

Made = Attempt[Question]


@dataclass(frozen=True)
class Creation:
    parent: Question
    blank: Question
    """A copy of the parent, with the id and setting of the item to make."""
    ask: Ask
    random: Random
    prompts: Mapping[str, str]

    @property
    def _mode_name(self) -> str:
        return last_mode(self.blank.setting)

    @property
    def _verification(self) -> Verification:
        return Verification(self.ask, self.prompts)

    async def make(self) -> Made:
        scope = self.random.choice(PLANNING_SCOPES)
        first = await self._create(scope, "")
        if not first.flaws:
            return first
        item, flaw = first.made, first.flaws[0]
        if item and flaw.cause in _OPTION_FLAWS and item.key.type not in ("yes-no", "choice"):
            second = await self._complete(item, self._repair(item.option or "blank", flaw))
        else:
            earlier = shown(item, str(item.key)) if item else "not in the form that was asked for"
            second = await self._create(scope, self._repair(earlier, flaw))
        return replace(second, repaired=True)

    async def _create(self, scope: str, repair: str) -> Made:
        fields = _fields(MODES[self._mode_name], self.parent.key)
        values = {
            "item": shown(self.parent, str(self.parent.key)),
            "brief": fill(self.prompts, f"{CREATOR}.{self._mode_name}", {"scope": scope}),
            "fields": "\n".join(f"- {name}: {about}" for name, about in fields.items()),
        }
        brief = fill(self.prompts, CREATOR, values) + repair
        draft = await author.attempt(self.ask, CREATOR, brief, list(fields))
        if draft.fields is None:
            return Attempt(None, (Flaw(MALFORMED, "a field is missing"),))
        if draft.stand_in:
            return await self._count_calls()
        try:
            item = self._item(draft.fields)
        except ValueError as error:
            return Attempt(None, (Flaw(MALFORMED, str(error)),))
        flaws = (*_miscalculations(draft.fields, item), *invariants.item_flaws(self.parent, item))
        if not flaws and (flaw := await self._verification.of_answer(item)):
            flaws = (flaw,)
        return Attempt(item, flaws) if flaws else await self._complete(item, "")

    async def _count_calls(self) -> Made:
        """Makes the remaining calls for an estimate, whose placeholder would fail every check."""
        item = replace(self.blank, option="Hmm.")
        await self._verification.of_answer(item)
        await self._option(item, "")
        await self._verification.of_option(item)
        await self._verification.blind(item)
        return Attempt(item)

    async def _complete(self, item: Question, repair: str) -> Made:
        """Adds a wrong option to an item whose answer is verified, and runs the last checks."""
        item = replace(item, option=await self._option(item, repair))
        flaws = tuple(invariants.option_flaws(item)) if item.option else (Flaw("no option"),)
        for check in (self._verification.of_option, self._verification.blind):
            if not flaws and (flaw := await check(item)):
                flaws = (flaw,)
        return Attempt(item, flaws)

    async def _option(self, item: Question, repair: str) -> str:
        key = item.key
        if key.type == "yes-no" and not item.two_way:
            return NO if key.text == YES else YES
        if key.choices and not item.two_way:
            return self.random.choice([text for text in key.choices if text != str(key)])
        brief = fill(self.prompts, FORMULATOR, {"item": shown(item, key.text)}) + repair
        draft = await author.attempt(self.ask, FORMULATOR, brief, ["wrong_answer"])
        return draft.fields["wrong_answer"] if draft.fields else ""

    def _item(self, fields: Mapping[str, str]) -> Question:
        """The new item. Only the field that the mode rewrites is read, so the other is kept."""
        mode, before = MODES[self._mode_name], self.parent.key
        item = replace(self.blank, **{mode.rewrites: fields[mode.rewrites]})
        if mode.answer == "holds":
            return item
        if mode.answer == "explains":
            return replace(item, key=Key("text", fields["answer"]))
        choices = before.choices
        if "choices" in fields:
            choices = tuple(filter(None, map(str.strip, re.split(r"[|\n]", fields["choices"]))))
            if not 2 <= len(set(choices)) == len(choices) <= len(LETTERS):
                raise ValueError("it needs different options, with | between them")
            choices = tuple(self.random.sample(choices, len(choices)))
            if fields["answer"] not in choices:
                raise ValueError("the answer must be one of the options, word for word")
        # The answer is first read as an option's text, since that text may be a lone letter.
        answer = letter_of_text(fields["answer"], choices) if "choices" in fields else None
        key = make_key(
            answer or fields["answer"], choices, None if before.type == "number" else before.type
        )
        return replace(item, key=key, working=fields["working"])

    def _repair(self, earlier: str, flaw: Flaw) -> str:
        return "\n\n" + fill(self.prompts, "repair", {"earlier": earlier, "flaw": str(flaw)})


def _fields(mode: Mode, key: Key) -> dict[str, str]:
    """The fields to ask for, with descriptions. The answer comes after its derivation."""
    named: dict[str, str] = {mode.rewrites: f"the whole new {mode.rewrites}"}
    if mode.answer == "explains":
        return named | {"answer": "its answer"}
    if mode.answer == "holds":
        return named
    if key.choices and mode.rewrites == "question":
        named["choices"] = f"{len(key.choices)} options of like length, with | between them"
    named["working"] = "a short derivation of the new answer"
    if key.type == "number":
        named["arithmetic"] = (
            "one expression that works the answer out from the numbers given, with only numbers, "
            "brackets, + - * / and floor, ceil, round, min, max"
        )
    form = "the text of the right option" if key.choices else FORMS[key.type].wording
    return named | {"answer": f"{form}, and nothing else"}


def _miscalculations(fields: Mapping[str, str], item: Question) -> list[Flaw]:
    if "arithmetic" not in fields:
        return []
    expression = fields["arithmetic"].partition("=")[0]
    try:
        value = evaluate(expression)
    except ValueError as error:
        return [Flaw(MALFORMED, f"in the arithmetic, {error}")]
    if parse_number(expression) == value and not any(sign in expression for sign in "+*/("):
        return [Flaw(MALFORMED, "the arithmetic must show the sum, and not only its result")]
    if same_quantity(f"{value.numerator}/{value.denominator}", item.key.text):
        return []
    detail = f"{expression.strip()} is {float(value):g}, not {item.key.text}"
    return [Flaw(invariants.WRONG_ARITHMETIC, detail)]
