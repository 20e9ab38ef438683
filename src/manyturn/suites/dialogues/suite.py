"""The suite: which dialogues each setting plays, and whose replies make up the history."""

import contextlib
import logging
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path

from manyturn.core.case import Score
from manyturn.core.config import Config
from manyturn.core.errors import Fault, InputError
from manyturn.core.job import Job
from manyturn.core.table import Table
from manyturn.core.text import count
from manyturn.core.transcript import Transcript
from manyturn.engine.chat import Chat
from manyturn.engine.scoring import ScorePlan
from manyturn.engine.suite import Focus, Guide, Suite
from manyturn.graders import judge
from manyturn.suites.dialogues import ablations, analysis, generators, scoring, settings
from manyturn.suites.dialogues.cases import choose, data_files, read_dialogues
from manyturn.suites.dialogues.dialogue import (
    ACKNOWLEDGED,
    GOLD,
    MULTI,
    SINGLE,
    TASKS,
    Dialogue,
    Step,
)
from manyturn.suites.dialogues.options import DialoguesOptions
from manyturn.suites.dialogues.prompts import PROMPTS, SYSTEM
from manyturn.suites.dialogues.published import PUBLISHED

log = logging.getLogger("manyturn")


class Dialogues(Suite[Dialogue]):
    name = "dialogues"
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
                    return [it for it in written_for if it != SINGLE] or [MULTI]
        return settings.expand(setting)

    def files(self) -> list[Path]:
        return data_files(self.config.data)

    def load(self) -> list[Dialogue]:
        if not self.config.data:
            return choose(generators.generate(self.config, self.options), self.config)
        cases, other_files = self._read
        if other_files:
            log.info("These hold no dialogues: %s.", ", ".join(it.name for it in other_files))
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
        return {"dialogues": scoring.VERSION}

    async def play(self, case: Dialogue, chat: Chat) -> None:
        await chat.instruct(self.prompts[SYSTEM])
        for step in case.steps:
            if step.scored:
                await chat.say(step.user, kind=step.kind, gold=step.gold or None)
            else:
                await self._add_to_history(case, step, chat)

    def plan_scores(self, case: Dialogue, transcript: Transcript) -> list[ScorePlan]:
        gold = self.shows_gold(case, transcript.setting)
        return scoring.PlayedDialogue(case, transcript, gold).plans(self.config.rules)

    def focus(self, case: Dialogue, transcript: Transcript, score: Score) -> Focus | None:
        index, _ = case.blank_like(score)
        return Focus([index], case.bearing_on(index)) if index < len(transcript.turns) else None

    def guide(self, case: Dialogue, transcript: Transcript, score: Score) -> Guide:
        step = case.steps[case.blank_like(score)[0]]
        if case.labels or step.rules:
            return Guide(
                step.gold
                if case.labels
                else "\n".join(f"It must {it.demand()}." for it in step.rules)
            )
        return Guide(step.reference, self.prompts[f"{case.form}.rubric"], scoring.TOP_RATING, 1)

    @classmethod
    def analyse(cls, config: Config, results: Iterable[tuple[Job, Score]]) -> Iterable[Table]:
        return analysis.tables(config, results)

    @cached_property
    def _read(self) -> tuple[list[Dialogue], list[Path]]:
        return read_dialogues(self.config.data)

    async def _add_to_history(self, case: Dialogue, step: Step, chat: Chat) -> None:
        """An agent that keeps its own history may answer for itself, unless the reply matters."""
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
            return [ablations.with_distractions(case, setting, self.config.seed)]
        if not case.labels:
            return []
        return ablations.with_labels(case, setting, self._pool(case.labels), self.config.seed)

    def _pool(self, labels: tuple[str, ...]) -> list[Step]:
        """Documents for a history. The limit does not narrow them, so a run can be extended."""
        if not self.config.data:
            return generators.labelled_documents(self.config.seed)
        sources = (it for it in self._read[0] if it.setting == MULTI and it.labels == labels)
        return [step for case in sources for step in case.scored()]

    def _with_gold_where_needed(self, cases: list[Dialogue], setting: str) -> list[Dialogue]:
        refused = {
            case.id
            for case in cases
            if self.shows_gold(case, setting) and not case.has_gold_history()
        }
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
    if setting == GOLD or setting.startswith("labels"):
        return f"leave out the setting {setting}"
    return "pass --option own_follow_ups=true"
