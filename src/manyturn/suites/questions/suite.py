"""The `questions` suite: each question is asked in a single turn, and its answer is checked."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path
from statistics import fmean
from typing import Any, ClassVar

from msgspec.structs import replace

from manyturn.core.case import Score, Verdict
from manyturn.core.config import Config
from manyturn.core.description import Description
from manyturn.core.errors import InputError, unknown
from manyturn.core.job import Job
from manyturn.core.table import Table
from manyturn.core.transcript import Transcript
from manyturn.engine.chat import Chat
from manyturn.engine.scoring import ScorePlan
from manyturn.engine.suite import Guide, Suite
from manyturn.graders import judge
from manyturn.graders.answers.check import STATED, VERSION, check_answer
from manyturn.graders.checks.base import CheckContext
from manyturn.suites.questions import analysis, prompts, sources
from manyturn.suites.questions.question import (
    MODES,
    ORIGINAL,
    Question,
    QuestionsOptions,
    in_order,
    is_chain,
)

_PRESENT = "all"


class Questions(Suite[Question]):
    name = "questions"
    description = Description(
        tests="Each question is asked in one message, and the answer is checked against a key. "
        "Where the data has rewritten versions of the questions, a drop on those shows "
        "how much the agent relies on the familiar form.",
        scoring="A score is the share of questions that were answered rightly.",
        case="question",
        related="versions of one question",
        settings={
            "original": "when the questions are asked as written",
            "alternative": "when each question asks about another aspect of the same facts",
            "complex": "when each question is rewritten to take more steps",
            "paraphrase": "when the facts are reworded",
            "addnoise": "when irrelevant facts are added",
            "reversepolar": "when key details are changed, so that the answer changes",
            "planning": "when it must pick the right plan for solving each question",
            "knowledge": "when it must pick the knowledge that each question relies on",
            "retrieval": "when it must pick the facts that each question needs",
        },
    )
    case_type = Question
    settings = (ORIGINAL, *MODES)
    default_settings = (_PRESENT,)
    baseline = ORIGINAL
    selects_cases, tracks_code = True, False
    options: QuestionsOptions
    options_type = QuestionsOptions
    grading_roles = (judge.ROLE,)
    multi_turn = False
    lost = "Passes as the original, fails evolved"
    presets: ClassVar = {"paper": sources.PRESET}
    published = sources.DATA_SETS

    def default_prompts(self) -> Mapping[str, str]:
        return prompts.PROMPTS

    def expand(self, setting: str) -> list[str]:
        if setting == _PRESENT:
            return sorted({question.setting for question in self._questions}, key=in_order)
        return [setting] if is_chain(setting) else super().expand(setting)

    def files(self) -> list[Path]:
        return sources.data_files(self.config.data)

    def load(self) -> list[Question]:
        tasks = dict.fromkeys(question.task for question in self._questions)
        for task in set(self.config.tasks) - tasks.keys():
            raise unknown("task", task, tasks)
        chosen = [case for case in self._questions if case.task in (self.config.tasks or tasks)]
        return sources.first_seeds(chosen, self.config.limit)

    def arrange(self, cases: Sequence[Question], setting: str) -> Iterable[Question]:
        if setting not in (present := self.expand(_PRESENT)):
            raise InputError(f"The data has no {setting} item. Its settings: {', '.join(present)}.")
        return (case for case in cases if case.setting == setting)

    def lone_cases(self, cases: Sequence[Question]) -> Iterable[Question]:
        return cases

    def grader_versions(self, cases: Sequence[Question]) -> Mapping[str, str]:
        return {"answers": VERSION}

    async def play(self, case: Question, chat: Chat) -> None:
        await chat.instruct(prompts.system_message(case, self.prompts), needed=True)
        if self.options.worked_examples and not case.two_way:
            for question, worked in prompts.WORKED_EXAMPLES.get(case.key.type, ()):
                await chat.offer(question, worked, kind="instruction")
        for order, key in enumerate(case.askings()):
            if order:
                await chat.start_over()
            await chat.say(prompts.user_message(case, key), gold=f"Answer: {key.text}")

    def plan_scores(self, case: Question, transcript: Transcript) -> list[ScorePlan]:
        (blank,) = case.unscored("")
        grader, details = f"{case.askings()[0].type}/{self.config.rules}", _details(case, [None])
        flags = transcript.flags()
        blank = replace(blank, grader=grader, version=VERSION, flags=flags, details=details)
        turns = [turn for turn in transcript.turns if turn.kind == "question"]
        return [ScorePlan(turns, [partial(_mean_of_orders, case)], blank, partial_credit=True)]

    def guide(self, case: Question, transcript: Transcript, score: Score) -> Guide:
        keys = case.askings()
        return Guide(", then ".join(key.text for key in keys), top=len(keys))

    @classmethod
    def analyse(cls, config: Config, results: Iterable[tuple[Job, Score]]) -> Iterable[Table]:
        return analysis.tables(results)

    @cached_property
    def _questions(self) -> list[Question]:
        return sources.read_questions(self.files(), self.options)


async def _mean_of_orders(question: Question, context: CheckContext) -> Verdict:
    verdicts = [
        await check_answer(key, reply, question.asked, context.rules, context.ask)
        for key, reply in zip(question.askings(), context.replies, strict=False)
    ]
    values = [verdict.value for verdict in verdicts if verdict.value is not None]
    causes = " ".join(verdict.reason for verdict in verdicts if verdict.value is None)
    stated = [verdict.details.get(STATED) for verdict in verdicts]
    details = {name: value for verdict in verdicts for name, value in verdict.details.items()}
    return Verdict(
        fmean(values) if len(values) == len(verdicts) else None,
        causes or " In the other order: ".join(verdict.reason for verdict in verdicts),
        tuple(flag for verdict in verdicts for flag in verdict.flags),
        details | _details(question, stated),
        ", then ".join(answer or "none" for answer in stated) if any(stated) else None,
    )


def _details(question: Question, stated: Sequence[str | None]) -> dict[str, Any]:
    """The details that the suite's tables use, so that a report need not load cases."""
    if not question.two_way:
        return {STATED: stated, "key": question.key.text.casefold()}
    lead = len(question.key.text) - len(question.option)
    return {STATED: stated, "longer": 0.5 if lead == 0 else float(lead > 0)}
