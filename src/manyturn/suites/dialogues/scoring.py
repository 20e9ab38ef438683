"""A plan for the score of each turn: by label, by rule, or by the judge."""

import re
from dataclasses import dataclass
from functools import cached_property, partial

from msgspec.structs import replace

from manyturn.core.case import Verdict
from manyturn.core.config import Rules
from manyturn.core.text import count_sentences, count_words
from manyturn.core.transcript import Transcript, Turn
from manyturn.engine.scoring import ScorePlan
from manyturn.graders.checks.base import PASSED, CheckContext, Unsure, failed, needs_judge
from manyturn.graders.instructions import OneOf, check_instructions
from manyturn.graders.judge import Rubric
from manyturn.graders.options.labels import check_label
from manyturn.graders.options.reader import clipped
from manyturn.graders.recital import without_recital
from manyturn.suites.dialogues import variants
from manyturn.suites.dialogues.dialogue import TOP_RATING, Dialogue, DialogueStep, words
from manyturn.suites.dialogues.generators import instruction

VERSION = "3"

_PIECE_END = re.compile(r"(?<=[.?!:])\s+|\n")


@dataclass
class PlayedDialogue:
    """A dialogue and its transcript, from which it plans a score for each turn."""

    dialogue: Dialogue
    transcript: Transcript
    gold_history: bool

    @cached_property
    def _turns(self) -> dict[int, Turn]:
        """The turns by step. An overflow lacks the last ones, and a lone reply the first ones."""
        missing = len(self.dialogue.steps) - len(self.transcript.turns)
        start = 0 if self.transcript.overflowed else missing
        return dict(enumerate(self.transcript.turns, start))

    def plans(self, rules: Rules) -> list[ScorePlan]:
        return [
            ScorePlan(
                [self._turns[index]] if index in self._turns else [],
                [partial(self._check, index)],
                replace(blank, grader=self._grader(index, rules), version=VERSION),
            )
            for index, blank in self.dialogue.blanks()
        ]

    def _grader(self, index: int, rules: Rules) -> str:
        if self.dialogue.labels:
            return f"classification/{rules}"
        return f"instructions/{rules}" if self.dialogue.steps[index].rules else "judge"

    def _check(self, index: int, context: CheckContext) -> Verdict | Unsure:
        if not context.turns:
            return Verdict(None, "This turn was not played.")
        step, reply = self.dialogue.steps[index], context.reply
        if self.dialogue.labels:
            return check_label(reply, step.gold, self.dialogue.labels, context.rules)
        if step.rules and context.rules == "paper":
            return _by_the_papers_rules(step, reply)
        if step.rules:
            return self._by_rules(index, reply)
        # Tenths, so that a mean times ten is the paper's figure, where a failed rule is 0.
        rubric = Rubric(context.prompts[f"{self.dialogue.form}.rubric"], 1, TOP_RATING, zero=0)
        return needs_judge(rubric, self._sections(index, reply), reply)

    def _by_rules(self, index: int, reply: str) -> Verdict | Unsure:
        """The verdict on the reply's form, if it is an answer at all."""
        step = self.dialogue.steps[index]
        if fault := self._evasion(step, clipped(reply)) or step.substance.fault_in(reply):
            return failed(fault)
        form = check_instructions(reply, step.rules)
        if isinstance(form, Verdict) and form.value == 0:
            return form
        told = [earlier.user for earlier in self.dialogue.steps[: index + 1]]
        own = without_recital(read := clipped(reply), told)
        if own != read and step.substance.fault_in(own):
            return failed("It only repeats what it was told.")
        answer = instruction.check_answer(step, own)
        return form if answer is PASSED else answer

    def _evasion(self, step: DialogueStep, reply: str) -> str:
        """Why the reply is no answer, if so. A copy of the request may happen to obey its rule."""
        if isinstance(step.rules[0], OneOf):  # A stock reply is rightly copied from its rule.
            return ""
        opener = self.dialogue.steps[0]
        return _evasion_in(reply, step.user if opener.scored else f"{opener.user}\n{step.user}")

    def _sections(self, index: int, reply: str) -> dict[str, str]:
        """What the judge is shown beside the reply. It never holds this turn's gold reply."""
        step, document = self.dialogue.steps[index], self.dialogue.document
        if self.dialogue.form == "expansion":
            return {"Document": document, "Instruction": step.instruction}
        if self.dialogue.form == "refinement":
            instructions = variants.numbered(variants.instructions_so_far(self.dialogue, index))
            shown = {"Document": document, "Instructions": instructions}
        else:
            shown = {"Document": document, **self._exchange_before(index)}
            shown |= {"Latest message": step.user, "Reference": step.reference}
        counts = f"Words: {count_words(reply)}. Sentences: {count_sentences(reply)}."
        return {name: text for name, text in shown.items() if text} | {"Counts": counts}

    def _exchange_before(self, index: int) -> dict[str, str]:
        """The last exchange before this step that is not filler, as the agent saw it."""
        for earlier, step in reversed(list(enumerate(self.dialogue.steps[:index]))):
            if step.kind != "filler":
                turn = None if self.gold_history else self._turns.get(earlier)
                reply = turn.reply if turn else step.gold
                return {"Previous message": step.user, "Previous reply": reply}
        return {}


def _by_the_papers_rules(step: DialogueStep, reply: str) -> Verdict | Unsure:
    if fault := step.substance.fault_in(reply):
        return failed(fault)
    if step.substance.topic and not step.substance.topics_in(words(reply)):
        return failed("It does not speak to the question.")
    return check_instructions(reply, step.rules, "paper")


def _evasion_in(reply: str, asked: str) -> str:
    """Why the reply is no answer, if so. It may quote a passage, but not only the request."""
    if not (said := _pieces(reply)):
        return "It has no words."
    prompt = _pieces(asked)
    requests = [*list(prompt)[-1:], *(piece for piece, asks in prompt.items() if asks)]
    echoes = said.keys() <= prompt.keys() and not said.keys().isdisjoint(requests)
    return "It only repeats what it was asked." if echoes else ""


def _pieces(text: str) -> dict[tuple[str, ...], bool]:
    """The words of each sentence or line, and whether it is a question."""
    return {words(piece): piece.endswith("?") for piece in _PIECE_END.split(text) if words(piece)}
