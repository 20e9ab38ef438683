"""Imports tau2's results and tau1's trajectories."""

import logging
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct, to_builtins
from msgspec.structs import replace

from manyturn.core.case import Score
from manyturn.core.config import Share, Text
from manyturn.core.hashing import digest
from manyturn.core.messages import Flag, ToolCall, read_tool_calls
from manyturn.core.text import count
from manyturn.core.transcript import Round, Transcript, Turn
from manyturn.engine.suite import Imported, Logs
from manyturn.files.records import each_record, read_records, record_files
from manyturn.files.shapes import Place
from manyturn.files.text import open_text
from manyturn.graders.checks.outcome import Action
from manyturn.suites.tau.domain import TRANSFER
from manyturn.suites.tau.tasks import DOMAINS, TauCase, to_case

log = logging.getLogger("manyturn")

OUTAGE = "infrastructure_error"
_TAU1_MESSAGES = 30
_HEAD = 2_000_000
"""How many characters of a file are searched for the keys of a log."""
_NO_REWARD = "The log has no reward. To grade it: manyturn rescore DIR --data FOLDER"
_OTHER_DOMAIN = "only the retail and airline domains can be imported"


class Logged(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What a log holds beside the turns. It has no reward, so a rescore cannot read one."""

    case: TauCase
    """The log's own task. Another log in the run may have another one under the same id."""
    trial: int
    greeting: str = ""
    last_words: str = ""
    """The customer's message that the agent never answered."""
    verdicts: dict[str, bool] = {}
    """Whether the log's judge found each assertion met."""


class _Notes(Struct, frozen=True):
    logged: Logged | None = None


def logged_in(turns: Sequence[Turn]) -> Logged | None:
    return turns[0].read_notes(_Notes).logged if turns else None


class _Message(Struct, frozen=True):
    role: Literal["system", "user", "assistant", "tool"]
    content: str = ""
    tool_calls: Any = None
    error: bool = False


class _Verdict(Struct, frozen=True):
    nl_assertion: str
    met: bool


class _Reward(Struct, frozen=True):
    reward: Share | None = None
    nl_assertions: list[_Verdict] = []


class _Simulation(Struct, frozen=True):
    task_id: str
    termination_reason: str
    trial: int = 0
    messages: list[_Message] = []
    reward_info: _Reward = _Reward()


class _Environment(Struct, frozen=True):
    domain_name: str
    policy: str | None = None


class _Agent(Struct, frozen=True):
    llm: str = ""


class _Info(Struct, frozen=True):
    environment_info: _Environment
    agent_info: _Agent = _Agent()


class _Results(Struct, frozen=True):
    info: _Info
    tasks: list[Any]
    simulations: list[_Simulation]


class _Tau1Action(Struct, frozen=True):
    name: Text
    kwargs: dict[str, Any]


class _Tau1Task(Struct, frozen=True):
    instruction: str
    actions: list[_Tau1Action]
    outputs: list[str] = []


class _Trajectory(Struct, frozen=True):
    task_id: str
    traj: list[_Message]
    info: dict[str, Any]
    trial: int = 0
    reward: Share | None = None


def read_logs(path: Path) -> Logs | None:
    files = record_files(path, _is_log)
    found = [each for file in files for each in _conversations(file)]
    found.sort(key=lambda each: each.scores[0].details["trial"])  # Repeats follow the trials.
    return Logs(files, found, are_chats=True) if files else None


def _is_log(file: Path) -> bool:
    with open_text(file) as text:
        head = text.read(_HEAD)
    keys = (("traj", "task_id", "instruction"), ("environment_info", "domain_name"))
    if not any(all(re.search(rf'"{key}"\s*:', head) for key in group) for group in keys):
        return False
    # A file that only has such a record among other chats is left to the readers of chat logs.
    first, _ = next(each_record(file))
    return "traj" in first or "simulations" in first


def _conversations(file: Path) -> Iterator[Imported]:
    agent = re.sub(r"([-_](retail|airline))?\.\w+(\.gz)?$", "", file.name)
    crashed = 0
    for record, origin in read_records(file):
        at = Place(origin)
        if "simulations" in record:
            yield from _from_tau2(at.convert(record, _Results), agent, at)
        elif (run := at.convert(record, _Trajectory)).traj:
            yield _from_tau1(run, agent, at)
        else:
            crashed += 1
    if crashed:
        log.warning("%s: left out %s, which crashed with no message.", file, count(crashed, "run"))


def _from_tau2(results: _Results, agent: str, at: Place) -> Iterator[Imported]:
    environment = results.info.environment_info
    if (domain := environment.domain_name) not in DOMAINS:
        raise at.error(f"{_OTHER_DOMAIN}, and this is {domain!r}.")
    tasks = (to_case(task, domain, place) for task, place in (at / "tasks").items(results.tasks))
    cases = {case.id: case for case in tasks}
    for run, place in (at / "simulations").items(results.simulations):
        if not (case := cases.get(f"{domain}-{run.task_id}")):
            raise at.error(f"the task {run.task_id!r} is not among the log's `tasks`. Add it.")
        verdicts = {each.nl_assertion: each.met for each in run.reward_info.nl_assertions}
        logged = Logged(case=case, trial=run.trial, verdicts=verdicts)
        turns = _turns(run.messages, logged, place)
        stop = run.termination_reason
        transcript = Transcript(setting="multi", system=environment.policy, turns=turns, stop=stop)
        name = results.info.agent_info.llm or agent
        yield _imported(name, logged, transcript, run.reward_info.reward)


def _from_tau1(run: _Trajectory, agent: str, at: Place) -> Imported:
    policy = run.traj[0].content if run.traj[0].role == "system" else ""
    title = policy.strip().partition("\n")[0].lower()
    if not (domain := next((name for name in DOMAINS if name in title), None)):
        raise at.error(f"{_OTHER_DOMAIN}, and `traj` does not open with the policy of either.")
    if any(each.role == "user" and each.content.startswith("API output:") for each in run.traj):
        raise at.error("this agent wrote its calls as text. Import a tool-calling agent's log.")
    task = (at / "info" / "task").convert(run.info.get("task"), _Tau1Task)
    case = TauCase(
        id=f"{domain}-{run.task_id}",
        task=domain,
        scenario=[task.instruction],
        actions=[Action(name=each.name, arguments=each.kwargs) for each in task.actions],
        says=task.outputs,
        basis=["DB", "COMMUNICATE"],
        tau1=True,
    )
    logged = Logged(case=case, trial=run.trial)
    turns = _turns(run.traj, logged, at)
    calls = (call for turn in turns for call in turn.tool_calls if call.result is not None)
    stop = "max_steps"
    if sum(message.role == "assistant" for message in run.traj) <= _TAU1_MESSAGES:
        if any(call.name == TRANSFER for call in calls):
            stop = "agent_stop"
        elif any(each.role == "user" and "###STOP###" in each.content for each in run.traj):
            stop = "user_stop"
    transcript = Transcript(setting="multi", system=policy, turns=turns, stop=stop)
    return _imported(agent, logged, transcript, run.reward)


def _imported(agent: str, logged: Logged, transcript: Transcript, reward: float | None) -> Imported:
    score = Score(
        task=logged.case.task,
        case=logged.case.id,
        value=reward,
        reason=_NO_REWARD if reward is None else "As logged.",
        grader="logged",
        details={"trial": logged.trial, "rules": "logged"},
    )
    if transcript.stop == OUTAGE:
        reason = f"It ended in {OUTAGE}."
        score = replace(score, value=None, reason=reason, flags=(Flag.HARNESS_FAULT,))
    key = digest(logged.trial, transcript.messages()).hex()
    return Imported(agent, logged.case, transcript, [score], key)


def _turns(messages: Sequence[_Message], logged: Logged, at: Place) -> tuple[Turn, ...]:
    """The messages as turns. The first turn's notes hold `logged`, and what no turn holds."""
    exchanges: list[tuple[str, list[Round]]] = [("", [])]
    for index, message in enumerate(messages):
        if message.role == "user":
            exchanges.append((message.content, []))
        elif message.role == "assistant":
            calls = _calls(message, messages[index + 1 :], logged.case.tau1, at)
            exchanges[-1][1].append(Round(text=message.content, tool_calls=calls))
    if len(exchanges) > 1 and not any(each.tool_calls for each in exchanges[0][1]):
        logged = replace(logged, greeting="\n\n".join(each.text for each in exchanges.pop(0)[1]))
    if len(exchanges) > 1 and not exchanges[-1][1]:
        logged = replace(logged, last_words=exchanges.pop()[0])
    first, *others = (
        Turn(user=text, reply="", case=logged.case.id).with_rounds(rounds or [Round()])
        for text, rounds in exchanges
    )
    return replace(first, notes=to_builtins(_Notes(logged))), *others


def _calls(
    message: _Message, after: Sequence[_Message], tau1: bool, at: Place
) -> tuple[ToolCall, ...]:
    """A message's calls with their results, paired by position since ids can repeat.

    A call with no result was never run, and tau1 runs only the first.
    """
    try:
        calls = list(read_tool_calls(message.tool_calls, answered=False))
    except TypeError as error:
        raise at.error(f"{error}. Add it.") from None
    for index, answer in enumerate(after[: min(len(calls), 1) if tau1 else len(calls)]):
        if answer.role != "tool":
            break
        failed = answer.error or answer.content.startswith(("Error", "Unknown action"))
        calls[index] = replace(calls[index], result=answer.content, failed=failed)
    return tuple(calls)
