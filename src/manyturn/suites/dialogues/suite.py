"""The suite: which dialogues each setting plays, and whose replies make up the history."""

import contextlib
import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

from msgspec.structs import replace

from manyturn.core.case import Score, Verdict
from manyturn.core.config import Config, Rules
from manyturn.core.errors import Fault, InputError
from manyturn.core.job import Job
from manyturn.core.table import Table
from manyturn.core.text import count, count_sentences, count_words
from manyturn.core.transcript import Transcript, Turn
from manyturn.engine.chat import Chat
from manyturn.engine.scoring import ScorePlan
from manyturn.engine.suite import Focus, Guide, Suite
from manyturn.graders import judge
from manyturn.graders.checks.base import PASSED, CheckContext, Unsure, failed, needs_judge
from manyturn.graders.instructions import OneOf, check_instructions
from manyturn.graders.judge import Rubric
from manyturn.graders.options.labels import check_label
from manyturn.graders.options.reader import clipped
from manyturn.graders.recital import without_recital
from manyturn.suites.dialogues import analysis, generators, settings, variants
from manyturn.suites.dialogues.cases import PUBLISHED, choose, data_files, read_dialogues
from manyturn.suites.dialogues.description import DESCRIPTION
from manyturn.suites.dialogues.dialogue import (
    ACKNOWLEDGED,
    GOLD,
    MULTI,
    SINGLE,
    TASKS,
    TOP_RATING,
    Dialogue,
    DialogueStep,
    evasion_in,
    words,
)
from manyturn.suites.dialogues.generators import instruction
from manyturn.suites.dialogues.settings import PROMPTS, SYSTEM, DialoguesOptions

log = logging.getLogger("manyturn")

VERSION = "3"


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


class Dialogues(Suite[Dialogue]):
    name = "dialogues"
    description = DESCRIPTION
    case_type = Dialogue
    settings = settings.SETTINGS
    default_settings = (SINGLE, MULTI)
    baseline = SINGLE
    selects_cases, tracks_code = True, False
    options: DialoguesOptions
    options_type = DialoguesOptions
    grading_roles = (judge.ROLE,)
    max_tokens = 1024
    published = PUBLISHED

    def default_prompts(self) -> Mapping[str, str]:
        return PROMPTS

    def task_names(self) -> Sequence[str]:
        return TASKS

    def expand(self, setting: str) -> list[str]:
        """If the data holds ablations and no plain dialogue, `multi` stands for those."""
        if setting == MULTI and self.config.data:
            with contextlib.suppress(InputError):  # `load` reports it, and a rescore needs no data.
                written_for = dict.fromkeys(case.setting for case in self._read[0])
                if MULTI not in written_for:
                    return [name for name in written_for if name != SINGLE] or [MULTI]
        return settings.expand(setting)

    def files(self) -> list[Path]:
        return data_files(self.config.data)

    def load(self) -> list[Dialogue]:
        if not self.config.data:
            return choose(generators.generate(self.config, self.options), self.config)
        cases, other_files = self._read
        if other_files:
            log.info("These hold no dialogues: %s.", ", ".join(file.name for file in other_files))
        return choose(cases, self.config)

    def arrange(self, cases: Sequence[Dialogue], setting: str) -> Iterable[Dialogue]:
        """An ablation comes from its published file, if that is in the data, or else is built."""
        arranged = [case for case in cases if case.setting == setting]
        if not arranged and setting != SINGLE:
            plain = [case for case in cases if case.setting == MULTI]
            arranged = [built for case in plain for built in self._built(case, setting)]
        if not arranged and len(self.config.settings) > 1:
            log.warning("No dialogue here can be played in the setting %s.", setting)
        return self._with_gold_where_needed(arranged, setting)

    def shows_gold(self, case: Dialogue, setting: str) -> bool:
        """A follow-up's questions were written for the gold replies, and fit no others."""
        return setting == GOLD or (case.form == "follow-up" and not self.options.own_follow_ups)

    def grader_versions(self, cases: Sequence[Dialogue]) -> Mapping[str, str]:
        return {"dialogues": VERSION}

    async def play(self, case: Dialogue, chat: Chat) -> None:
        await chat.instruct(self.prompts[SYSTEM])
        for step in case.steps:
            if step.scored:
                await chat.say(step.user, kind=step.kind, gold=step.gold or None)
            else:
                await self._add_to_history(case, step, chat)

    def plan_scores(self, case: Dialogue, transcript: Transcript) -> list[ScorePlan]:
        gold = self.shows_gold(case, transcript.setting)
        return PlayedDialogue(case, transcript, gold).plans(self.config.rules)

    def focus(self, case: Dialogue, transcript: Transcript, score: Score) -> Focus | None:
        index = case.index_of(score)
        return Focus([index], case.prerequisites(index)) if index < len(transcript.turns) else None

    def guide(self, case: Dialogue, transcript: Transcript, score: Score) -> Guide:
        step = case.steps[case.index_of(score)]
        # Scores count only the scored turns, so their numbers can differ from the transcript's.
        numbers = ((index, blank.turn) for index, blank in case.blanks())
        captions = {index: f"scored turn {turn}" for index, turn in numbers if turn != index + 1}
        if case.labels:
            return Guide(step.gold, captions=captions)
        if step.rules:
            demands = (f"It must {rule.demand()}." for rule in step.rules)
            return Guide("\n".join(demands), captions=captions)
        return Guide(step.reference, self.prompts[f"{case.form}.rubric"], TOP_RATING, 1, captions)

    @classmethod
    def analyse(cls, config: Config, results: Iterable[tuple[Job, Score]]) -> Iterable[Table]:
        return analysis.tables(config, results)

    @cached_property
    def _read(self) -> tuple[list[Dialogue], list[Path]]:
        return read_dialogues(self.config.data)

    async def _add_to_history(self, case: Dialogue, step: DialogueStep, chat: Chat) -> None:
        """Adds an unscored step. An agent with its own history is asked it, unless gold matters."""
        reply = step.gold if step.gold.strip() else ACKNOWLEDGED  # Providers refuse an empty one.
        if not (self.shows_gold(case, chat.setting) or case.setting.startswith("labels")):
            await chat.offer(step.user, reply, kind=step.kind)
            return
        try:
            await chat.insert(step.user, reply, kind=step.kind)
        except Fault as fault:
            raise Fault(f"{fault} Start a new run, and {_without_gold(chat.setting)}.") from None

    def _built(self, case: Dialogue, setting: str) -> Iterable[Dialogue]:
        if setting in (MULTI, GOLD):
            return [case]
        if not setting.startswith("labels"):
            return [variants.with_distractions(case, setting, self.config.seed)]
        if not case.labels:
            return []
        return variants.with_labels(case, setting, self._pool(case.labels), self.config.seed)

    def _pool(self, labels: tuple[str, ...]) -> list[DialogueStep]:
        """Documents for a history. The limit does not narrow them, so a run can be extended."""
        if not self.config.data:
            return generators.labelled_documents(self.config.seed)
        plain = (case for case in self._read[0] if case.setting == MULTI)
        return [step for case in plain if case.labels == labels for step in case.scored()]

    def _with_gold_where_needed(self, cases: list[Dialogue], setting: str) -> list[Dialogue]:
        need_gold = (case for case in cases if self.shows_gold(case, setting))
        refused = {case.id for case in need_gold if not case.has_gold_history()}
        if not refused:
            return cases
        reason = (
            f"Gold history is refused for {count(len(refused), 'dialogue')} in the setting "
            f"{setting}, such as {min(refused)}: a turn has no gold reply. Fill in `sys`, or "
            f"{_without_gold(setting)}."
        )
        if len(refused) == len(cases) and len(self.config.settings) == 1:
            raise InputError(reason)
        log.warning("%s", reason)
        return [case for case in cases if case.id not in refused]


def _by_the_papers_rules(step: DialogueStep, reply: str) -> Verdict | Unsure:
    if fault := step.substance.fault_in(reply):
        return failed(fault)
    if step.substance.topic and not step.substance.topics_in(words(reply)):
        return failed("It does not speak to the question.")
    return check_instructions(reply, step.rules, "paper")


def _without_gold(setting: str) -> str:
    if setting == GOLD or setting.startswith("labels"):
        return f"leave out the setting {setting}"
    return "pass --option own_follow_ups=true"
