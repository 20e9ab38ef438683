"""A plan for the score of each turn of a dialogue."""

from dataclasses import dataclass
from functools import cached_property, partial

from msgspec.structs import replace

from manyturn.core.case import Verdict
from manyturn.core.config import Rules
from manyturn.core.text import count_sentences, count_words
from manyturn.core.transcript import Transcript, Turn
from manyturn.engine.scoring import ScorePlan
from manyturn.graders.checks.base import CheckContext, Unsure, failed, needs_judge
from manyturn.graders.instructions import OneOf, check_instructions
from manyturn.graders.judge import Rubric
from manyturn.graders.options.classification import check_label
from manyturn.suites.dialogues.dialogue import Dialogue, Step
from manyturn.suites.dialogues.substance import evasion_in
from manyturn.suites.dialogues.twins import instructions_so_far, numbered

VERSION = "2"
TOP_RATING = 10


@dataclass
class PlayedDialogue:
    dialogue: Dialogue
    transcript: Transcript
    gold_history: bool

    @cached_property
    def _turns(self) -> dict[int, Turn]:
        """By step. An overflow cuts off the last turns, and a lone reply lacks the first."""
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
        if step.rules:
            evasion = "" if context.rules == "paper" else self._evasion(step, reply)
            fault = evasion or step.substance.fault_in(reply)
            return failed(fault) if fault else check_instructions(reply, step.rules, context.rules)
        # Tenths, so that a mean times ten is the paper's figure, where a failed rule is 0.
        rubric = Rubric(context.prompts[f"{self.dialogue.form}.rubric"], 1, TOP_RATING, zero=0)
        return needs_judge(rubric, self._sections(index, reply), reply)

    def _evasion(self, step: Step, reply: str) -> str:
        """Why the reply is no answer, if so. An echo of a twin quotes the rule, and may obey it."""
        if isinstance(step.rules[0], OneOf):  # A stock reply is rightly copied from its rule.
            return ""
        opener = self.dialogue.steps[0]
        return evasion_in(reply, step.user if opener.scored else f"{opener.user}\n{step.user}")

    def _sections(self, index: int, reply: str) -> dict[str, str]:
        """What the judge is shown beside the reply. It never holds this turn's gold reply."""
        step, document = self.dialogue.steps[index], self.dialogue.document
        if self.dialogue.form == "expansion":
            return {"Document": document, "Instruction": step.instruction}
        if self.dialogue.form == "refinement":
            instructions = numbered(instructions_so_far(self.dialogue, index))
            shown = {"Document": document, "Instructions": instructions}
        else:
            shown = {"Document": document, **self._exchange_before(index)}
            shown |= {"Latest message": step.user, "Reference": step.reference}
        counts = f"Words: {count_words(reply)}. Sentences: {count_sentences(reply)}."
        return {name: text for name, text in shown.items() if text} | {"Counts": counts}

    def _exchange_before(self, index: int) -> dict[str, str]:
        """As the agent saw it."""
        for earlier, step in reversed(list(enumerate(self.dialogue.steps[:index]))):
            if step.kind != "filler":
                turn = None if self.gold_history else self._turns.get(earlier)
                reply = turn.reply if turn else step.gold
                return {"Previous message": step.user, "Previous reply": reply}
        return {}
