"""A run's definition: all that decides its results. A run whose definition changed is refused."""

import contextlib
import inspect
import logging
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import msgspec

from manyturn.agents.participants import Participants
from manyturn.agents.systems import MARK
from manyturn.core.case import Case
from manyturn.core.config import is_for_grading
from manyturn.core.description import Description
from manyturn.core.errors import InputError
from manyturn.core.hashing import digest
from manyturn.core.job import Purpose, Status
from manyturn.core.model import Model, role_of
from manyturn.core.text import shorten
from manyturn.core.version import __version__
from manyturn.engine import scoring
from manyturn.engine.plan import Plan
from manyturn.engine.suite import Suite
from manyturn.store.reader import JobState
from manyturn.store.writer import Writer

log = logging.getLogger("manyturn")

Definition = dict[str, Any]

NOT_PLAYED = "Not played yet."
DESCRIPTION = "description"
"""The one entry that decides no result. It lets a report describe a suite that is not installed."""
_GRADER = "grader "
"""The prefix of the entries that only grading depends on, which a rescore may change."""
_FIXED = ("suite", "seed", "rules", "temperature", "max_tokens", "max_tool_rounds")


def define(suite: Suite[Any], participants: Participants, cases: Sequence[Case]) -> Definition:
    config, agents = suite.config, participants.agents.values()
    roles = (*suite.playing_roles, *suite.grading_roles)
    prompts = suite.prompts_in_use(cases)
    graders = {
        **{f"prompt {name}": text for name, text in prompts.items() if is_for_grading(name)},
        **suite.grader_versions(cases),
        "scoring": scoring.VERSION,
    }
    definition = {
        **{name: getattr(config, name) for name in _FIXED},
        "baseline": suite.baseline,
        DESCRIPTION: Description.of(suite.description),
        **{f"option {k}": v for k, v in config.options.items() if k not in suite.free_options},
        **{_helper_key(role): None for role in roles},
        "panels": [slot for slot in participants.helpers if slot != role_of(slot)] or None,
        **model_identities(participants),
        **{_system_key(agent.label): agent.system for agent in agents if agent.system},
        "cases": "from files" if config.data else "generated",
        **{f"prompt {name}": text for name, text in prompts.items() if not is_for_grading(name)},
        **suite.play_definition(),
        **_environment_versions(suite, cases),
        **{f"{_GRADER}{name}": version for name, version in graders.items()},
    }
    return msgspec.json.decode(msgspec.json.encode(definition), type=Definition)


def _environment_versions(suite: Suite[Any], cases: Sequence[Case]) -> Definition:
    versions = {}
    for kind in {spec.kind for case in cases if (spec := suite.environment(case))}:
        with contextlib.suppress(OSError):  # A class that was typed at a prompt has no source.
            version = kind.version or digest(inspect.getsource(kind)).hex()[:12]
            versions[f"environment {kind.__name__}"] = version
    return versions


def model_identities(participants: Participants) -> Definition:
    """The identity of each model, and of each policy of the user's own."""
    identities = {name: model.identity for name, model in _models_by_key(participants).items()}
    for agent in participants.agents.values():
        if agent.policy.identity:
            identities[_policy_key(agent.label)] = agent.policy.identity
    return msgspec.json.decode(msgspec.json.encode(identities), type=Definition)


def regraded(stored: Definition, wanted: Definition, suite: Suite[Any]) -> Definition:
    """`stored`, with all that only grading depends on taken from `wanted`."""
    helpers = set(map(_helper_key, suite.grading_roles))

    def grades(name: str) -> bool:
        return name in ("rules", "panels") or name.startswith(_GRADER) or role_of(name) in helpers

    kept = {name: value for name, value in stored.items() if not grades(name)}
    return kept | {name: value for name, value in wanted.items() if grades(name)}


def agent_key(label: str | None) -> str:
    return f"agent {label}"


def _system_key(label: str | None) -> str:
    return f"the system prompt of {label}"


def _policy_key(label: str | None) -> str:
    return f"policy of {label}"


def _helper_key(role: str) -> str:
    return f"helper {role}"


def follow_moves(participants: Participants, stored: Definition, moved: bool) -> Definition:
    """Gives each model whose server has moved the identity that it began the run with.

    Returns the new addresses. The run stores them, so that `--moved` is needed only once.
    """
    addresses = {}
    for name, model in _models_by_key(participants).items():
        now, first = model.identity.get("base_url"), (stored.get(name) or {}).get("base_url")
        if now and first and now != first and (moved or now == stored.get(f"address of {name}")):
            addresses[f"address of {name}"] = now
            model.identity["base_url"] = first
    return addresses


def tested_models(stored: Definition) -> set[str]:
    """The labels of the models and programs under test, without policies and prompts."""
    keys = (name.partition(MARK)[0] for name in stored if name.startswith("agent "))
    agents = (name.removeprefix("agent ") for name in keys)
    return {label for agent in agents for label in (agent, agent.rpartition("+")[0])}


def address_of(model: str, stored: Definition) -> str | None:
    names = (
        key for key in stored if key == agent_key(model) or key.startswith(agent_key(f"{model}+"))
    )
    return next(
        (stored.get(f"address of {key}", stored[key].get("base_url")) for key in names), None
    )


def differences(stored: Mapping[str, Any], wanted: Mapping[str, Any]) -> Iterator[str]:
    """A line for each change. A key that only one side has, such as a new model, is no change."""
    for name, now in wanted.items():
        before = now if name == DESCRIPTION else stored.get(name, now)
        if isinstance(before, dict) and isinstance(now, dict):
            for part in before | now:
                if before.get(part) != now.get(part):
                    yield _change(f"{name}: {part}", before.get(part), now.get(part))
        elif before != now:
            yield _change(name, before, now)


def _models_by_key(participants: Participants) -> dict[str, Model]:
    agents = {agent_key(label): agent.model for label, agent in participants.agents.items()}
    return agents | {_helper_key(role): model for role, model in participants.helpers.items()}


def _change(name: str, before: object, now: object) -> str:
    return f"{name} was {_show(before)}, and is now {_show(now)}"


def _show(value: object) -> str:
    if isinstance(value, dict) and "name" in value:
        value = value["name"]
    return "not set" if value is None else shorten(msgspec.json.encode(value).decode(), 80)


def check_compatible(
    store: Writer, suite: Suite[Any], participants: Participants, plan: Plan
) -> bool:
    """Raises `InputError` if the plan does not fit the stored run, else stores its definition.

    Returns whether the stored replies must be graded again, because of an upgrade.
    """
    stored = _forget_false_starts(store)
    addresses = follow_moves(participants, stored, suite.config.moved)
    wanted = define(suite, participants, plan.loaded)
    is_outdated = _has_outdated_graders(store, stored, wanted)
    if is_outdated or not store.has_scores():  # Then no two versions of a grader can get mixed.
        stored = {name: value for name, value in stored.items() if not name.startswith(_GRADER)}
    digests = store.case_digests()
    again = [case for case in plan.cases.values() if case.id in digests]
    changed = [
        case.id
        for case in again
        if digests[case.id] != case.stored_digest() or _variables_changed(store, suite, case)
    ]
    _refuse_changes(suite.config.out, list(differences(stored, wanted)), changed)
    # Older releases stored no variables, and a resume has only the stored cases.
    store.put_cases(
        case for case in again if suite.variables(case, ()) or suite.later_variables(case)
    )
    known = {state.job.id: state for state in store.jobs()}
    for label in _changeable_agents(suite.config.out, participants, known):
        if suite.config.fail_under is None:
            log.warning(
                "Earlier replies of %s are kept. If it has changed, use a new --out.", label
            )
        else:
            log.warning(
                "%s has no `version`, so it may have changed. For the gate, all of it is played "
                "again.",
                label,
            )
            _start_again(store, plan, label)

    store.define(stored | wanted | addresses)
    return is_outdated


def _has_outdated_graders(store: Writer, stored: Definition, wanted: Definition) -> bool:
    """Whether another release of manyturn graded the run, by rules that have changed since."""
    graders = {name: value for name, value in stored.items() if name.startswith(_GRADER)}
    return any(differences(graders, wanted)) and store.launches()[-1].version != __version__


def add_jobs(store: Writer, plan: Plan) -> list[JobState]:
    """Stores the jobs that are new, and returns where each one stands."""
    stored = store.case_digests()
    store.put_cases(case for case in plan.cases.values() if case.id not in stored)
    known = {state.job.id: state for state in store.jobs(experiments=True)}
    states = []
    for job in plan.jobs:
        state = known.get(job.id)
        if state is None:
            store.add_job(job, plan.cases[job.case].unscored(NOT_PLAYED))
        elif job.purpose is Purpose.RUN and state.job.purpose is Purpose.SUPPORT:
            store.repurpose(job.id, job.purpose)
        states.append(state or JobState(job, Status.PENDING, None))
    store.commit()
    return states


def require_same_models(store: Writer, suite: Suite[Any], participants: Participants) -> None:
    """`check_compatible` for a diagnosis, which adds nothing to the run's definition."""
    stored = store.definition()
    addresses = follow_moves(participants, stored, suite.config.moved)
    _refuse_changes(suite.config.out, list(differences(stored, model_identities(participants))), [])
    store.define(stored | addresses)


def _variables_changed(store: Writer, suite: Suite[Any], case: Case) -> bool:
    """Whether the values for a bot's request differ, which a case's digest need not show."""
    now = suite.variables(case, ())
    before = now and suite.variables(suite.restore(store.case(case.id)), ())
    return bool(before) and before != now


def _forget_false_starts(store: Writer) -> Definition:
    """The stored definition without agents that never replied, so that a typo can be corrected."""
    stored = store.definition()
    replied = store.agents_with_turns()
    for agent in {state.job.agent for state in store.jobs()} - replied:
        store.forget_agent(agent)
        stored.pop(agent_key(agent), None)
        stored.pop(_system_key(agent), None)
    # A policy that failed at every call has decided no result, so it may be mended.
    if policies := {name for name in stored if name.startswith(_policy_key(""))}:
        for name in policies - set(map(_policy_key, store.agents_with_steps("search", "view"))):
            del stored[name]
    return stored if replied else {}


def _refuse_changes(out: str | None, changes: list[str], cases: list[str]) -> None:
    if cases and not changes:
        others = f" (and {len(cases) - 1} more)" if len(cases) > 1 else ""
        changes = [f"the case {cases[0]!r}{others} is not what the run stored"]
    if not changes:
        return
    cure = "Undo the change, or choose another --out."
    if all("base_url" in change for change in changes):
        cure += " If the same model has only moved, add --moved."
    if all(change.startswith(("rules", "grader", "helper judge")) for change in changes):
        cure += " To grade the stored replies anew, use `manyturn rescore`."
    listed = "".join(f"\n  {change}" for change in changes[:10])
    raise InputError(f"{out} holds a run whose results this would alter:{listed}\n{cure}")


def _start_again(store: Writer, plan: Plan, agent: str) -> None:
    jobs = [job for job in plan.jobs if job.agent == agent and store.steps(job.id)]
    for job in jobs:
        store.abandon(job.id)
        store.settle(job.id, Status.PENDING, plan.cases[job.case].unscored(NOT_PLAYED))


def _changeable_agents(
    out: str | None, participants: Participants, known: Mapping[str, JobState]
) -> Iterator[str]:
    """The agents that may have changed since they were scored. A finished run is refused."""
    live = [state for state in known.values() if state.job.purpose is not Purpose.ABANDONED]
    finished = all(state.status is Status.DONE for state in live)
    for label in {state.job.agent for state in live if state.status is Status.DONE}:
        agent = participants.agents.get(label or "")
        if not (agent and agent.unversioned):
            continue
        if finished:
            how = (
                "It is a key in a bot's file, and an attribute in Python, as in "
                'reply.version = "1".'
                if agent.unversioned == agent.model.label
                else "It follows the address, as in --policy URL,version=1."
            )
            raise InputError(
                f"{out} holds a finished run of {agent.unversioned}, which has no `version`, and "
                "so may have changed since. Choose another --out to test it again. To add to that "
                f"run later, give {agent.unversioned} a `version` before you start it. {how}"
            )
        yield agent.label
