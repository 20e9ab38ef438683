"""The suite: it stores a history once, and asks each question on its own."""

import dataclasses
import itertools
import logging
import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta
from msgspec.structs import replace

from manyturn.core.case import Score, Verdict
from manyturn.core.config import Config, Options, fill
from manyturn.core.description import Description
from manyturn.core.errors import InputError, unknown
from manyturn.core.evidence import TurnFinder
from manyturn.core.hashing import seeded
from manyturn.core.job import Job
from manyturn.core.memory import Entry
from manyturn.core.messages import Flag
from manyturn.core.table import Table
from manyturn.core.text import count
from manyturn.core.tokens import parse_size
from manyturn.core.transcript import Transcript
from manyturn.engine.chat import Chat
from manyturn.engine.scoring import ScorePlan
from manyturn.engine.suite import Focus, Guide, StoredEvidence, Suite
from manyturn.graders import judge
from manyturn.graders.answers import check as answers
from manyturn.graders.checks.base import CheckContext, Unsure
from manyturn.store.ledger import Effort
from manyturn.suites.recall import analysis, generator, grading, sources
from manyturn.suites.recall.history import (
    ADD_SECONDS,
    EVIDENCE,
    EVIDENCE_RECALL,
    HISTORY,
    SEARCH_SECONDS,
    History,
    Question,
)

log = logging.getLogger("manyturn")

_PROMPTS = {
    "reader": (
        "Answer the question from what you remember of a past conversation. Be brief: a few words "
        "will do. If a fact has changed, give the latest. If asked when, work out the date from "
        "when it was said. If nothing there answers the question or lets you infer an answer, "
        f'reply "{grading.REFUSAL}"'
    ),
    "dated": "It is now $time. $question",
}
_HISTORIES = 10
_MOST_TOKENS = 50_000_000
_LONGEST_SESSION = 100


class RecallOptions(Options, frozen=True, kw_only=True):
    """The size of the generated histories."""

    histories: Annotated[int, Meta(ge=1, le=100_000)] | None = None
    length: str = "8k"
    questions: Annotated[int, Meta(ge=1, le=generator.MOST_QUESTIONS)] = 10


class Recall(Suite[History]):
    name = "recall"
    description = Description(
        tests="A long past conversation is stored, and the agent is then asked questions about it, "
        "each on its own. Each is also asked with just the turns that hold the answer (the "
        "evidence). A drop from that score shows what the agent's memory costs it.",
        scoring="A score is the share of questions that were answered rightly, or rightly "
        "declined. The table of memory systems shows those two kinds apart.",
        case="question",
        related="questions about one stored conversation",
        paper="LoCoMo (arXiv 2402.17753)",
        settings={
            EVIDENCE: "when it is shown just the turns that hold the answer",
            HISTORY: "when it must rely on its memory of the whole conversation",
        },
        tasks={
            "single-hop": "recall one fact",
            "multi-hop": "combine facts from several turns",
            "temporal": "work out when something happened",
            "update": "give the latest value of a fact that changed",
            "unanswerable": "decline a question that the conversation does not answer",
            "open-domain": "infer an answer from the conversation and general knowledge",
            "adversarial": "decline or correct a question with a false premise",
        },
    )
    case_type = History
    settings = (EVIDENCE, HISTORY)
    baseline = EVIDENCE
    lost = "Passes with the evidence, fails from memory"
    selects_cases, tracks_code = True, False
    options: RecallOptions
    options_type = RecallOptions
    free_options = ("histories",)
    grading_roles = (judge.ROLE,)
    max_tokens = 300
    published = (sources.LOCOMO,)

    def default_prompts(self) -> Mapping[str, str]:
        return _PROMPTS

    def files(self) -> list[Path]:
        return sources.data_files(self.config.data)

    def load(self) -> list[History]:
        """The histories, with the first `--limit` questions of each task."""
        if self.config.data and self.options != RecallOptions():
            raise InputError("The options of recall size its generated histories. Drop --data.")
        histories = sources.read_histories(self.files()) if self.config.data else self._generated()
        tasks = dict.fromkeys(question.task for each in histories for question in each.questions)
        for task in set(self.config.tasks) - tasks.keys():
            raise unknown("task", task, tasks)
        seen: Counter[str] = Counter()

        def is_wanted(question: Question) -> bool:
            seen[question.task] += 1
            within = seen[question.task] <= (self.config.limit or math.inf)
            return within and question.task in (self.config.tasks or tasks)

        chosen = (replace(h, questions=list(filter(is_wanted, h.questions))) for h in histories)
        return [history for history in chosen if history.questions]

    def _generated(self) -> list[History]:
        tokens, questions = parse_size(self.options.length), self.options.questions
        per_task = max(1, questions // len(generator.TASKS))
        enough = math.ceil(self.config.limit / per_task) if self.config.limit else _HISTORIES
        number = self.options.histories or enough
        if number * max(tokens, 50 * questions) > _MOST_TOKENS:
            raise InputError(
                f"That is over {_MOST_TOKENS:,} tokens of histories, the limit. Lower `length` "
                "or `histories`."
            )
        return [
            generator.generate(name, seeded(self.config.seed, name), tokens, questions)
            for name in (f"history-{index + 1}" for index in range(number))
        ]

    def arrange(self, cases: Sequence[History], setting: str) -> Iterable[History]:
        if setting == HISTORY:
            return cases
        cited = [
            case
            for case in cases
            if any(each.evidence for each in case.questions)
            or not any(map(_lacks_evidence, case.questions))
        ]
        if len(cited) < len(cases):
            left_out = count(len(cases) - len(cited), "history", "histories")
            log.warning("The setting evidence leaves out %s with no `evidence`.", left_out)
        if uncited := sum(_lacks_evidence(each) for case in cited for each in case.questions):
            log.warning(
                "The setting evidence shows the whole history for %s with no `evidence`.",
                count(uncited, "question"),
            )
        return cited

    def lone_cases(self, cases: Sequence[History]) -> Iterable[History]:
        asked = (replace(each, evidence=()) for case in cases for each in case.questions)
        return (History(id=question.id, turns=(), questions=[question]) for question in asked)

    async def play(self, case: History, chat: Chat) -> None:
        await chat.instruct(self.prompts["reader"], needed=True)
        if chat.setting == HISTORY:
            for session in _sessions(case.turns):
                await chat.store(session)
        places = case.places()
        for question in case.questions:
            given: Sequence[Entry] | None = None
            if chat.setting == EVIDENCE:
                cited = sorted(places[name] for name in question.evidence)
                given = case.turns if _lacks_evidence(question) else [case.turns[n] for n in cited]
            dated = fill(self.prompts, "dated", {"time": question.time, "question": question.text})
            await chat.query(
                dated if question.time else question.text,
                search_for=question.text,
                entries=given,
                case=question.id,
                gold=question.answer or grading.REFUSAL,
            )

    def grader_versions(self, cases: Sequence[History]) -> Mapping[str, str]:
        return {"answers": answers.VERSION, self.name: grading.VERSION}

    def plan_scores(self, case: History, transcript: Transcript) -> list[ScorePlan]:
        asked, places = {turn.case: turn for turn in transcript.turns}, case.places()
        finder = TurnFinder(case.turns)

        def plan(question: Question) -> ScorePlan:
            evidence = [case.turns[places[name]] for name in question.evidence]
            return ScorePlan(
                [asked[question.id]] if question.id in asked else [],
                [partial(_check, question, evidence, finder)],
                replace(case.blank(question), grader=self.name, version=grading.VERSION),
                partial_credit=True,  # So the check sees a failed reply too, and gives it an F1.
            )

        return list(map(plan, case.questions))

    def focus(self, case: History, transcript: Transcript, score: Score) -> Focus:
        own = [at for at, turn in enumerate(transcript.turns) if turn.case == score.case]
        return Focus(own, ())

    def guide(self, case: History, transcript: Transcript, score: Score) -> Guide:
        question = case.question(score.case)
        expected = question.answer or "That it cannot tell, or that the premise is false."
        audit = f"\nAn audit calls this faulty ({question.fault})" * bool(question.fault)
        return Guide(expected + audit, "Does the reply give the expected answer?")

    def stored_evidence(self, case: History, score: Score) -> StoredEvidence | None:
        question = case.question(score.case)
        if question.fault or _lacks_evidence(question):
            return None
        needed = question.evidence if question.answer else ()
        return StoredEvidence(case.turns, [turn for turn in case.turns if turn.id in needed])

    @classmethod
    def compare_agents(
        cls, config: Config, results: Iterable[tuple[Job, Score]], efforts: Sequence[Effort]
    ) -> Iterable[Table]:
        return analysis.tables(results, efforts)


def _lacks_evidence(question: Question) -> bool:
    return question.answer is not None and not question.evidence


def _sessions(turns: Sequence[Entry]) -> Iterator[list[Entry]]:
    """The runs of turns that share a time."""
    for _, run in itertools.groupby(turns, lambda turn: turn.time):
        while session := list(itertools.islice(run, _LONGEST_SESSION)):
            yield session


def _check(
    question: Question, evidence: Sequence[Entry], finder: TurnFinder, context: CheckContext
) -> Verdict | Unsure:
    """The reply's verdict, with the figures for the report in its details."""
    details: dict[str, Any] = dict(grading.measures(question, context.reply))
    if recalled := context.last.engine_notes.recalled:
        if evidence and question.answer and Flag.OVERFLOW not in context.last.flags:
            details[EVIDENCE_RECALL] = finder.recall(evidence, recalled)
        if recalled.search_seconds is not None:
            details |= {SEARCH_SECONDS: recalled.search_seconds, ADD_SECONDS: recalled.add_seconds}
    outcome = grading.check_reply(question, context)
    if isinstance(outcome, Verdict):
        return replace(outcome, details=details)
    assert outcome.fallback
    return dataclasses.replace(outcome, fallback=replace(outcome.fallback, details=details))
