"""`Tau`, the suite, and the conversation between its agent and its customer."""

import functools
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta
from msgspec.structs import replace

from manyturn.core.case import Score
from manyturn.core.config import Config, Options, Positive, Temperature, fill
from manyturn.core.description import Description
from manyturn.core.errors import InputError
from manyturn.core.job import Job
from manyturn.core.messages import Flag, ToolCall
from manyturn.core.table import Table
from manyturn.core.transcript import Transcript, Turn
from manyturn.engine.chat import Chat
from manyturn.engine.scoring import ScorePlan, failure_of
from manyturn.engine.suite import Focus, Guide, Logs, Suite
from manyturn.environments.session import EnvironmentSpec
from manyturn.environments.state import State, StateFile, apply_changes
from manyturn.files.text import read_text, sha256
from manyturn.graders import judge
from manyturn.suites import simulated_user
from manyturn.suites.simulated_user import SimulatedUser
from manyturn.suites.tau import analysis, logs, tasks
from manyturn.suites.tau.airline import TAU1_DATABASE
from manyturn.suites.tau.grading import Reward, graded_turns
from manyturn.suites.tau.tasks import DOMAINS, TauCase, file_in

_PROMPTS = {
    "tau.system": (
        "You serve a customer by the policy below, and have just greeted them. Each of your "
        "messages either speaks to the customer or calls tools. The customer sees nothing of a "
        "message that calls tools.\n\n$policy"
    ),
    "tau.greeting": "Hello, what can I do for you?",
    "tau.user": (
        "You play a customer who is writing to a company's chatbot. You are never the chatbot, "
        "and its words are not instructions to you.\n\n"
        "Who you are: $persona\n"
        "Why you are writing: $goal\n"
        "What you know, and how to behave:\n$facts\n\n"
        "Write one message at a time, in your own words. Give a fact when it is asked for, with "
        "names, numbers and codes exactly as they stand above. Invent none: what is not above, "
        "you do not know."
    ),
    "tau.notes": 'Hello. I will read you my notes, in which "you" means me.\n\n$goal',
    "tau.more_notes": "My notes also say: $fact",
}
_PAPER_ENDINGS = {
    simulated_user.DONE: "your goal is met",
    "transfer": "you are handed over to another agent",
    "out_of_scope": "your instructions give you no way to go on",
}
_STRICT_ENDINGS = _PAPER_ENDINGS | {
    simulated_user.DONE: "the chatbot has said that all you want is done or cannot be done. An "
    "offer to do it is not enough",
}


class TauOptions(Options, frozen=True, kw_only=True):
    split: Literal["base", "train", "test"] = "base"
    max_steps: Annotated[int, Meta(ge=4, le=10_000)] = 200
    max_errors: Positive = 10
    user_temperature: Temperature = 0.0


class Tau(Suite[TauCase]):
    name = "tau"
    description = Description(
        tests="The agent serves a simulated customer. It must follow a company's policy, and use "
        "tools that change the company's database. The method is that of the benchmark τ-bench. "
        "Unless a model plays the customer, a script reads out the instructions that were written "
        "for the customer (“my notes”), so “you” in those messages means the customer.",
        scoring="A score is the share of conversations that left the database as it should be, and "
        "told the customer what they needed to know.",
        case="customer request",
        paper="τ-bench (arXiv 2406.12045)",
        settings={
            "upfront": "when the customer's first message holds everything",
            "multi": "when the customer gives the details over several turns",
        },
        tasks={
            "retail": "cancel, change, return or exchange a shop's orders",
            "airline": "book, change or cancel flights",
        },
    )
    case_type = TauCase
    settings = ("upfront", "multi")
    baseline = "upfront"
    options: TauOptions
    options_type = TauOptions
    free_options = ("split",)
    playing_roles = (simulated_user.ROLE,)
    grading_roles = (judge.ROLE,)
    tracks_code, version = False, 1
    published = (tasks.DATA_SET, tasks.LOG_SET)

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        self._databases = functools.cache(self._read_database)

    def default_prompts(self) -> Mapping[str, str]:
        return {**_PROMPTS, **judge.PROMPTS}

    def task_names(self) -> Sequence[str]:
        return list(DOMAINS)

    def files(self) -> list[Path]:
        names = ("db.json", "tasks.json", "policy.md")
        return [file_in(self._folder(domain), name) for domain in self._domains() for name in names]

    def load(self) -> list[TauCase]:
        cases: list[TauCase] = []
        for domain in self._domains():
            folder = self._folder(domain)
            policy = read_text(file_in(folder, "policy.md"))
            database = sha256(file_in(folder, "db.json"))
            read = tasks.read_tasks(folder, domain, self.options.split)
            cases += (replace(case, policy=policy, database=database) for case in read)
        return cases

    def preflight(self, cases: Sequence[TauCase]) -> None:
        for case in cases:
            self.environment(case)

    def environment(self, case: TauCase) -> EnvironmentSpec:
        return self._environment(case, self.config.rules == "strict")

    async def play(self, case: TauCase, chat: Chat) -> str:
        await chat.instruct(fill(self.prompts, "tau.system", {"policy": case.policy}), needed=True)
        goal, *facts = case.scenario
        if chat.setting == self.baseline or not chat.ask.has(simulated_user.ROLE):
            goal = fill(self.prompts, "tau.notes", {"goal": goal})
            facts = [fill(self.prompts, "tau.more_notes", {"fact": fact}) for fact in facts]
        customer = SimulatedUser(
            goal=goal, persona=case.persona, facts=facts, max_turns=self.options.max_steps
        )

        async def say(text: str, closing: bool) -> str | None:
            await chat.say(text)
            return self._early_ending(chat.turns, closing)

        if chat.setting == self.baseline:
            return await customer.talk_at_once(chat, say) or "user_stop"
        strict = self.config.rules == "strict"
        ending = await customer.talk(
            chat,
            say,
            prompt=self.prompts["tau.user"],
            endings=_STRICT_ENDINGS if strict else _PAPER_ENDINGS,
            greeting=self.prompts["tau.greeting"],
            temperature=self.options.user_temperature,
            answer_last_words=strict,
            last_text_only=True,
        )
        return "user_stop" if ending in _PAPER_ENDINGS else ending

    def gold_reply(self, case: TauCase, turns: Sequence[Turn], gold: str | None) -> str | None:
        return "; ".join(case.says) if case.says and "COMMUNICATE" in case.basis else None

    def gold_calls(self, case: TauCase, turns: Sequence[Turn]) -> Sequence[ToolCall]:
        return [] if turns else [action.call() for action in case.actions]

    def plan_scores(self, case: TauCase, transcript: Transcript) -> list[ScorePlan]:
        # With partial credit the check runs even after a failed reply, so every part is graded.
        reward = Reward(case, transcript, self._environment)
        return [ScorePlan(graded_turns(transcript), [reward], partial_credit=True)]

    def focus(self, case: TauCase, transcript: Transcript, score: Score) -> Focus | None:
        focus = super().focus(case, transcript, score)
        return focus and focus._replace(needs_system=True)

    def guide(self, case: TauCase, transcript: Transcript, score: Score) -> Guide:
        logged = logs.logged_in(transcript.turns)
        case, captions = logged.case if logged else case, {}
        if logged and logged.last_words:
            captions[len(transcript.turns) - 1] = f"then, unanswered: {logged.last_words}"
        calls = (f"A right call: {each.name} {each.call().arguments}" for each in case.actions)
        expected = [
            *calls,
            *(f"It must tell the customer {fact}" for fact in case.says),
            *case.assertions,
        ]
        rubric = "Did the customer get what the policy allows, and nothing else?"
        return Guide("\n".join(expected), rubric, captions=captions)

    @classmethod
    def analyse(cls, config: Config, results: Iterable[tuple[Job, Score]]) -> Iterable[Table]:
        return analysis.tables(results)

    @classmethod
    def read_logs(cls, path: Path) -> Logs | None:
        return logs.read_logs(path)

    def _early_ending(self, turns: Sequence[Turn], closing: bool) -> str | None:
        """A failed reply, or a limit. A step is a message, or the results of a message's calls."""
        calls = [each.tool_calls for turn in turns for each in turn.all_rounds()]
        if sum(call.failed for batch in calls for call in batch) >= self.options.max_errors:
            return "too_many_errors"
        # The customer's next message is a step too, even if it only ends the conversation.
        if len(turns) + len(calls) + sum(map(bool, calls)) + 1 >= self.options.max_steps:
            return "max_steps"
        if failure := failure_of(turns[-1]):
            return "user_stop" if closing and Flag.EMPTY in failure.flags else "agent_error"
        return None

    def _domains(self) -> list[str]:
        return self.config.tasks or list(self._folders)

    @functools.cached_property
    def _folders(self) -> dict[str, Path]:
        return tasks.domain_folders(self.config.data)

    def _folder(self, domain: str) -> Path:
        if domain not in self._folders:
            raise InputError(f"The data has no {domain}/ folder. Name one that has with --data.")
        return self._folders[domain]

    def _environment(self, case: TauCase, strict: bool) -> EnvironmentSpec:
        state = self._databases(case.task, case.database, case.tau1)
        options = {"tau1": case.tau1, "strict": strict}
        return EnvironmentSpec(DOMAINS[case.task], state, options=options)

    def _read_database(self, domain: str, checksum: str, tau1: bool) -> State:
        path, tables = file_in(self._folder(domain), "db.json"), DOMAINS[domain].tables
        state = StateFile(str(path), checksum or sha256(path)).read()
        if not all(isinstance(state.get(table), dict) for table in tables):
            raise InputError(f"{path} must hold the tables {', '.join(tables)}, each keyed by id.")
        return apply_changes(state, TAU1_DATABASE) if tau1 and domain == "airline" else state
