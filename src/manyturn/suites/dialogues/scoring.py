"""From a transcript to a score for each turn."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from manyturn.core.case import Score
from manyturn.core.config import Rules
from manyturn.core.messages import Flag
from manyturn.core.model import Ask
from manyturn.core.text import count_sentences, count_words
from manyturn.core.transcript import Transcript, Turn
from manyturn.graders.instructions import OneOf, check_instructions
from manyturn.graders.judge import Rubric, judge
from manyturn.graders.options.classification import check_label
from manyturn.graders.verdict import Verdict, own_failure, to_score
from manyturn.suites.dialogues.dialogue import Dialogue, Step
from manyturn.suites.dialogues.substance import evasion_in
from manyturn.suites.dialogues.twins import instructions_so_far, numbered

VERSION = "2"
TOP_RATING = 10

_NEVER_REACHED = Turn(user="", reply="", flags=(Flag.OVERFLOW,))


@dataclass
class Scoring:
    dialogue: Dialogue
    transcript: Transcript
    gold_history: bool
    rules: Rules
    prompts: Mapping[str, str]
    ask: Ask

    @cached_property
    def _turns(self) -> dict[int, Turn]:
        """By step. An overflow cuts off the last turns, and a lone reply lacks the first."""
        missing = len(self.dialogue.steps) - len(self.transcript.turns)
        start = 0 if self.transcript.stop == Flag.OVERFLOW else missing
        return dict(enumerate(self.transcript.turns, start))

    async def score(self, index: int, blank: Score) -> Score:
        step, turn = self.dialogue.steps[index], self._turns.get(index, _NEVER_REACHED)
        verdict = own_failure(turn) or await self._verdict(index, turn.reply)
        grader = self._grader(step)
        return to_score(verdict, blank, grader=grader, version=VERSION, flags=turn.flags)

    def _grader(self, step: Step) -> str:
        if self.dialogue.labels:
            return f"classification/{self.rules}"
        return f"instructions/{self.rules}" if step.rules else "judge"

    async def _verdict(self, index: int, reply: str) -> Verdict:
        step = self.dialogue.steps[index]
        if self.dialogue.labels:
            return check_label(reply, step.gold, self.dialogue.labels, self.rules)
        if step.rules:
            fault = self._evasion(step, reply) or step.substance.fault_in(reply)
            return (
                Verdict(0.0, fault) if fault else check_instructions(reply, step.rules, self.rules)
            )
        # Tenths, so that a mean times ten is the paper's figure, where a failed rule is 0.
        rubric = Rubric(self.prompts[f"{self.dialogue.form}.rubric"], 1, TOP_RATING, zero=0)
        return await judge(self.ask, rubric, self._context(index, reply), reply, self.prompts)

    def _evasion(self, step: Step, reply: str) -> str:
        """An echo of a twin quotes the rule, and could obey it where the turn's echo cannot."""
        # A stock reply is rightly copied from its rule.
        if self.rules == "paper" or isinstance(step.rules[0], OneOf):
            return ""
        opener = self.dialogue.steps[0]
        return evasion_in(reply, step.user if opener.scored else f"{opener.user}\n{step.user}")

    def _context(self, index: int, reply: str) -> dict[str, str]:
        """It comes from the script and the transcript alone, and never holds this turn's gold."""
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
