"""The suite: which dialogues each setting plays, and whose replies make up the history."""

import contextlib
import logging
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path

from manyturn.core.case import Score
from manyturn.core.config import Config
from manyturn.core.description import Description
from manyturn.core.errors import Fault, InputError
from manyturn.core.job import Job
from manyturn.core.table import Table
from manyturn.core.text import count
from manyturn.core.transcript import Transcript
from manyturn.engine.chat import Chat
from manyturn.engine.scoring import ScorePlan
from manyturn.engine.suite import Focus, Guide, Suite
from manyturn.graders import judge
from manyturn.suites.dialogues import analysis, generators, settings, variants
from manyturn.suites.dialogues.cases import PUBLISHED, choose, data_files, read_dialogues
from manyturn.suites.dialogues.dialogue import (
    ACKNOWLEDGED,
    GOLD,
    MULTI,
    SINGLE,
    TASKS,
    TOP_RATING,
    Dialogue,
    DialogueStep,
    is_label_ablation,
)
from manyturn.suites.dialogues.scoring import VERSION, PlayedDialogue
from manyturn.suites.dialogues.settings import PROMPTS, SYSTEM, DialoguesOptions

log = logging.getLogger("manyturn")

_AFTER_LABELS = "when a document to classify follows others"


class Dialogues(Suite[Dialogue]):
    name = "dialogues"
    description = Description(
        tests="In each dialogue, later requests depend on earlier turns, such as a rule that was "
        "set at the start. Each request is asked within the dialogue, and also alone with all that "
        "it needs. A drop in the score comes from the conversation.",
        scoring="Each reply is scored by itself, from 0% to 100%. A score is their mean.",
        case="dialogue",
        related="dialogues about one document",
        turn="scored turn",
        paper="MT-Eval (arXiv 2401.16745)",
        settings={
            "single": "when each request comes alone, in one message with all that it needs",
            "multi": "when the same requests come as turns of one dialogue",
            "gold": "when its earlier replies in the dialogue are replaced by right ones",
            "labels@true": f"{_AFTER_LABELS} that were labelled rightly",
            "labels@diverse": f"{_AFTER_LABELS} of other classes",
            "labels@same": f"{_AFTER_LABELS} that are all of one other class",
            "labels@wrong": f"{_AFTER_LABELS} that were labelled wrongly",
            "front@1": "when an irrelevant turn comes before the dialogue",
            "front@{}": "when {} irrelevant turns come before the dialogue",
            "between@1": "when an irrelevant turn follows the dialogue's opening",
            "between@{}": "when {} irrelevant turns follow the dialogue's opening",
        },
        tasks={
            "recollection": "keep to an instruction from the first turn",
            "expansion": "do several tasks on a document that was shown once",
            "refinement": "revise an answer as instructions pile up",
            "follow-up": "answer questions that build on the last answer",
            "mt-bench": "answer MT-Bench's two-turn questions",
        },
    )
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
        if not (self.shows_gold(case, chat.setting) or is_label_ablation(case.setting)):
            await chat.offer(step.user, reply, kind=step.kind)
            return
        try:
            await chat.insert(step.user, reply, kind=step.kind)
        except Fault as fault:
            raise Fault(f"{fault} Start a new run, and {_without_gold(chat.setting)}.") from None

    def _built(self, case: Dialogue, setting: str) -> Iterable[Dialogue]:
        if setting in (MULTI, GOLD):
            return [case]
        if not is_label_ablation(setting):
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


def _without_gold(setting: str) -> str:
    if setting == GOLD or is_label_ablation(setting):
        return f"leave out the setting {setting}"
    return "pass --option own_follow_ups=true"
