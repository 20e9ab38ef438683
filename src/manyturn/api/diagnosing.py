"""Diagnosing a stored run, with its own agents or, if it was imported, with one that is named."""

import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple, Self

from msgspec.structs import replace

from manyturn.agents.participants import Participants, label_of
from manyturn.api.configure import Source, for_playing
from manyturn.core.config import EXAMPLE_HELPER, EXAMPLE_MODEL
from manyturn.core.errors import InputError, RunStopped
from manyturn.core.model import role_of
from manyturn.core.text import count
from manyturn.core.threads import block_on
from manyturn.diagnosis.blame import stores_histories
from manyturn.diagnosis.diagnoser import Diagnoser, Diagnosis, LogDiagnoser, MemoryDiagnoser, Scope
from manyturn.diagnosis.failures import PlayedScore
from manyturn.diagnosis.replays import Replayer, failures_of
from manyturn.engine import estimate as estimation
from manyturn.engine.definition import require_same_models
from manyturn.engine.imports import is_imported
from manyturn.engine.plan import make_plan
from manyturn.engine.runner import check_models
from manyturn.engine.schedule import ProgressListener
from manyturn.engine.suite import Suite
from manyturn.files.shapes import convert
from manyturn.graders import judge
from manyturn.review.labels import USER, read_labels
from manyturn.store import database
from manyturn.store.reader import Reader
from manyturn.store.writer import Writer
from manyturn.suites.registry import split_names
from manyturn.suites.scenarios.suite import Scenarios

log = logging.getLogger("manyturn")

_AGENTS, _MODELS = ("agent", "agents"), ("model", "models")
_OF_THE_RUN = (*_AGENTS, "policy", "policies", "base_url", "moved", "budget", "concurrency")
_OF_ANOTHER_AGENT = (*_MODELS, "helper", "temperature", "max_tokens")


class Subject(NamedTuple):
    """A stored run, with who takes part in experiments on it."""

    path: Path
    suite: Suite[Any]
    participants: Participants
    imported: bool
    named: list[str]
    """The labels of the models and agents that were named now, and not by the run."""

    def with_stand_ins(self) -> Self:
        return self._replace(participants=estimation.stand_ins(self.participants))

    def replayer(self, store: Writer, played_by: str | None = None) -> Replayer:
        """For the agent that was named, or else for the run's agent labelled `played_by`."""
        if not self.named:
            require_same_models(store, self.suite, self.participants)
        agents = {
            label: agent
            for label, agent in self.participants.agents.items()
            if agent.model.label in self.named or (not self.named and label == played_by)
        }
        if not agents:
            raise InputError(f"Name the agent to play it. In the run, that was {played_by}.")
        if len(self.named) > 1 and played_by not in agents:
            raise InputError("Name one model or agent at a time.")
        agent = agents.get(played_by or "") or next(iter(agents.values()))
        roles = self.participants.helpers.items()
        judges = {slot: model for slot, model in roles if role_of(slot) == judge.ROLE}
        return Replayer(store, self.suite, agent, judges, self.imported)


def diagnose(folder: Source, /, **options: Any) -> Diagnosis:
    """Finds by experiment why a run's conversations fail where their baselines pass."""
    return block_on(investigate(folder, options, ProgressListener()))


async def investigate(
    folder: Source, options: Mapping[str, Any], listener: ProgressListener
) -> Diagnosis:
    subject, scope = _set_up(folder, options)
    if not subject.imported:  # This refuses a bot that needs a variable the run lacks.
        make_plan(subject.suite, subject.participants, subject.path)
    check_models(subject.participants.models(), subject.suite.config.budget)
    with database.writing(subject.path) as connection:
        diagnoser = _diagnoser(Writer(connection), subject, scope)
        try:
            complete = await diagnoser.experiment(listener)
        except RunStopped as stop:
            log.warning("%s", stop)
            complete = False
        if not complete:
            log.warning("Some experiments are not scored. The same command carries on.")
        return diagnoser.diagnosis(complete)


def estimate(folder: Source, options: Mapping[str, Any]) -> estimation.Estimate:
    subject, scope = _set_up(folder, {**options, "budget": None})

    async def experiment(store: Writer, listener: ProgressListener) -> bool:
        return await _diagnoser(store, subject.with_stand_ins(), scope, True).experiment(listener)

    return block_on(estimation.count_calls(subject.path, experiment, experiments=True))


def open_subject(
    folder: Source, options: Mapping[str, Any], any_agent: bool = False
) -> tuple[Subject, dict[str, Any]]:
    """The run, and the options that are left. `any_agent` lets another agent play any run."""
    path = Path(folder).expanduser()
    with database.reading(path) as connection:
        imported, name = is_imported(store := Reader(connection)), store.config().suite
    if imported and name != Scenarios.name and not any_agent:
        raise InputError(
            f"{path} holds another tool's results for {name}, and only imported chats can be "
            f"played again. Use `manyturn run {name}` first."
        )
    names_agent, names_model = (any(map(options.get, keys)) for keys in (_AGENTS, _MODELS))
    if imported and not (names_agent or names_model):
        raise InputError(
            f"{path} was imported, so it has no agent to experiment on. Name one, as in "
            f"--model {EXAMPLE_MODEL} or --agent mybot:reply."
        )
    if names_model and not (imported or any_agent):
        raise InputError(f"{path} is diagnosed with its own agents. --model is for imported logs.")
    keys = (*_OF_THE_RUN, *(_OF_ANOTHER_AGENT if imported or any_agent else ()))
    shared = {name: value for name, value in options.items() if name in keys}
    if names_model and not names_agent:
        shared["agents"] = []
    # The run's own budget is for the run. Experiments are held to the one named now.
    overrides = {} if options.get("budget") is not None else {"budget": None}
    suite, participants = for_playing(path, shared, **overrides)
    if not suite.multi_turn:
        raise InputError(f"The suite {suite.name} has single questions, and no turns to vary.")
    programs = set(map(label_of, suite.config.agents))
    labels = dict.fromkeys(agent.model.label for agent in participants.agents.values())
    named = [label for label in labels if (names_agent if label in programs else names_model)]
    own = {name: value for name, value in options.items() if name not in keys}
    return Subject(path, suite, participants, imported, named), own


def require_failures(store: Reader, folder: Path, conversation: str | None) -> list[PlayedScore]:
    """The scores that fail. If there is none, `InputError` says what an experiment would need."""
    if failures := failures_of(store, conversation):
        return failures
    problem = f"No check fails in {conversation or folder}."
    disliked = {
        label.conversation
        for label in read_labels(folder, store)
        if label.ratings.get(USER, 1) < 0.5
        and conversation in (None, label.conversation, label.case, label.case.rpartition(" ")[0])
    }
    if disliked:
        problem += (
            f" Users rated {count(len(disliked), 'chat')} badly, but a rating cannot tell whether "
            "a new reply is right."
        )
    if is_imported(store):
        problem += (
            " An experiment needs a check or a judge that fails it: import the log again with "
            f"--checks FILE, or run: manyturn rescore {folder} --helper {EXAMPLE_HELPER}"
        )
    raise InputError(problem)


def _set_up(folder: Source, options: Mapping[str, Any]) -> tuple[Subject, Scope]:
    subject, own = open_subject(folder, options)
    scope = convert(own, Scope)
    tasks, settings = split_names(scope.tasks), split_names(scope.settings)
    return subject, replace(scope, tasks=tasks, settings=settings)


def _diagnoser(
    store: Writer, subject: Subject, scope: Scope, estimating: bool = False
) -> Diagnoser | LogDiagnoser | MemoryDiagnoser:
    if not subject.imported:
        require_same_models(store, subject.suite, subject.participants)
        kind = MemoryDiagnoser if stores_histories(type(subject.suite)) else Diagnoser
        return kind(subject.suite, subject.participants, scope, store)
    if scope.tasks or scope.settings:
        raise InputError("Imported chats have no tasks or settings. Leave those options out.")
    failures = require_failures(store, subject.path, scope.conversation)
    return LogDiagnoser(subject.replayer(store), failures, scope, estimating)
