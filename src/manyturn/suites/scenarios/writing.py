"""Recorded conversations of any suite, written as scenarios."""

import inspect
import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeAlias

import msgspec
import yaml
from msgspec.structs import replace

from manyturn.core.case import Case, Score
from manyturn.core.errors import InputError
from manyturn.core.messages import Flag, Tool, ToolCall
from manyturn.core.table import collect, group_by
from manyturn.core.transcript import Transcript, Turn
from manyturn.engine.suite import Focus, Suite, overrides_grade
from manyturn.files import records
from manyturn.files.shapes import Unquoted
from manyturn.files.yaml import MAX_BYTES
from manyturn.graders.checks.registry import PYTHON, NamedCheck
from manyturn.suites.scenarios.scenario import ScenarioCase

Record: TypeAlias = dict[str, Any]
"""A scenario, or a part of one, as a file holds it."""

_JSON_TYPES = {str: "string", bool: "boolean", int: "number", float: "number", list: "array"}


def as_scenario(
    suite: Suite[Any], case: Case, transcript: Transcript, score: Score, imported: bool
) -> Record:
    """The user's turns up to the last that the score grades, with only that score's checks.

    Raises `InputError` if a scenario cannot hold them.
    """
    if Flag.OVERFLOW in score.flags:
        raise InputError("It outgrew the model's context, which only a shorter history can cure.")
    focus = suite.focus(case, transcript, score)
    if not (focus and focus.judged and focus.replayable):
        raise InputError(
            "Its messages or checks depend on the replies that it got, so they fit no others."
        )
    if not (checks := _checks(suite, case, transcript, score)):
        raise InputError(
            f"The suite {suite.name} grades it by rules that a scenario cannot hold. Save it as a "
            "regression test in `manyturn view`, with a check that you choose, and run that first."
        )
    written, is_overall = written_turns(transcript, focus), len(focus.judged) > 1
    if not is_overall:
        written[-1]["expect"] = checks
    record = {
        "system": transcript.system,
        "variables": {name: [value] for name, value in suite.variables(case, ()).items()},
        **_environment(suite, case),
        **_tools(suite, case, focus.tools, transcript, imported),
        "turns": written,
        "overall": checks if is_overall else None,
    }
    return {key: value for key, value in record.items() if value}


def as_logged(case: ScenarioCase, transcript: Transcript) -> ScenarioCase:
    """An imported chat's whole case, with its log's system message, tools and their results."""
    results = _with_one_result(transcript.turns)
    made = collect((call.name, call) for turn in transcript.turns for call in turn.tool_calls)
    seen = (Tool(name, "", _parameters_seen(calls)) for name, calls in made.items())
    tools = tuple({tool.name: tool for tool in (*seen, *case.tools)}.values())
    system = transcript.system or ""
    return replace(case, system=system, tools=tools, results=results, only_listed_calls=True)


def written_turns(transcript: Transcript, focus: Focus) -> list[Record]:
    """The user's turns up to the last judged one. Those of other cases become filler.

    Only a reply that the suite itself put in is kept. The agent's own are asked for anew.
    """
    own, written = transcript.turns[min(focus.judged)].case, list[Record]()
    for index, turn in enumerate(transcript.turns[: max(focus.judged) + 1]):
        written.append({"user": turn.user})
        if index not in focus.judged and (turn.kind == "filler" or turn.case != own):
            written[-1] |= {"kind": "filler"} | ({"gold": turn.reply} if turn.inserted else {})
    return written


def logged_tools(offered: Sequence[Tool], turns: Sequence[Turn]) -> Record:
    """A scenario's keys for tools that answer the calls in these turns, and no others."""
    made = {call.name: Tool(call.name) for turn in turns for call in turn.tool_calls}
    tools = made | {tool.name: tool for tool in offered}
    written = written_tools([*tools.values()], _with_one_result(turns))
    return {"tools": written, "only_listed_calls": bool(written)}


def written_tools(tools: Sequence[Tool], results: Sequence[ToolCall] = ()) -> list[Record]:
    by_name = group_by(results, lambda call: call.name)
    return [_tool(tool, by_name.get(tool.name, ())) for tool in tools]


def _checks(suite: Suite[Any], case: Case, transcript: Transcript, score: Score) -> list[Record]:
    """The suite's `Guide.checks`, or else those of its `ScorePlan` if they all have names."""
    written = list(suite.guide(case, transcript, score).checks)
    named: Sequence[Any] = ()
    if isinstance(case, ScenarioCase):  # Its guide leaves out Python checks, for the viewer.
        named = [check for check in case.checks_of(score) if check.name == PYTHON]
    elif not (written or overrides_grade(type(suite))):
        plans = suite.plan_scores(case, transcript)
        due = (plan for plan in plans if plan.score is None or plan.score.key == score.key)
        named = [check for plan in due for check in plan.checks]
    if not all(isinstance(check, NamedCheck) for check in named):
        return []
    return [*written, *({check.name: check.value} for check in named)]


def _environment(suite: Suite[Any], case: Case) -> Record:
    if (spec := suite.environment(case)) is None:
        return {}
    state: object = spec.state
    if isinstance(case, ScenarioCase) and (own := case.environment):
        source, state = own.source, own.state_file.path if own.state_file else state
    elif spec.options or spec.kind.__name__ != spec.kind.__qualname__:
        raise InputError(
            f"A scenario cannot name its environment, {spec.kind.__name__}. That takes a class at "
            "the top of a file, which needs no options."
        )
    else:
        source = f"{inspect.getfile(spec.kind)}:{spec.kind.__name__}"
    return {"environment": source, "state": state, "fail": msgspec.to_builtins([*spec.failures])}


def _tools(
    suite: Suite[Any], case: Case, offered: Sequence[Tool], transcript: Transcript, imported: bool
) -> Record:
    """Canned tools stay as they are. A log's, or those that a suite computes, answer as before."""
    if isinstance(case, ScenarioCase) and not imported:
        written = written_tools(offered, case.results)
        return {"tools": written, "only_listed_calls": case.only_listed_calls}
    if imported or (offered and type(suite).call_tool is not Suite.call_tool):
        return logged_tools(offered, transcript.turns)
    return {"tools": written_tools(offered)}


def _with_one_result(turns: Sequence[Turn]) -> tuple[ToolCall, ...]:
    """Each call once. One whose result changed is left out, as either result could be wrong."""
    calls = (call for turn in turns for call in turn.tool_calls if call.result is not None)
    alike = group_by(calls, ToolCall.key).values()
    return tuple(same[0] for same in alike if len({call.result for call in same}) == 1)


def _tool(tool: Tool, calls: Sequence[ToolCall]) -> Record:
    results = [
        {"arguments": arguments, "result": call.result} | ({"failed": True} if call.failed else {})
        for call in calls
        if (arguments := _arguments(call)) is not None
    ]
    fields = {
        "name": re.sub(r"[^A-Za-z0-9_-]", "_", tool.name)[:64],
        "description": tool.description,
        "parameters": tool.parameters or _parameters_seen(calls),
        "result": tool.result,
        "results": results,
    }
    return {key: value for key, value in fields.items() if value}


def _parameters_seen(calls: Sequence[ToolCall]) -> Record:
    """A schema of the arguments that these calls had."""
    seen = {
        name: {"type": _JSON_TYPES.get(type(value), "object")}
        for call in calls
        for name, value in (_arguments(call) or {}).items()
        if value is not None
    }
    return {"type": "object", "properties": seen}


def _arguments(call: ToolCall) -> Record | None:
    try:
        return msgspec.json.decode(call.arguments.strip() or "{}", type=Record)
    except (msgspec.DecodeError, RecursionError):
        return None


class _Dumper(yaml.SafeDumper):
    """Also quotes text such as 1e3, which PyYAML takes for text and our reader for a number."""

    def represent_scalar(self, tag: str, value: Any, style: str | None = None) -> yaml.ScalarNode:
        is_misread = tag.endswith(":str") and not isinstance(Unquoted(value).guess(), str)
        return super().represent_scalar(tag, value, "'" if is_misread else style)


def format_scenarios(written: list[Record], path: Path) -> str:
    if path.suffix.lower() == ".json":
        return json.dumps({"scenarios": written}, ensure_ascii=False, indent=2) + "\n"
    if path.suffix.lower() in records.SUFFIXES:
        return records.format_records(written, path)
    if path.suffix.lower() not in (".yaml", ".yml"):
        raise InputError(f"Scenarios go into one file, not {path}. End --out in .yaml or .jsonl.")
    document = {"scenarios": written}
    text = yaml.dump(document, Dumper=_Dumper, allow_unicode=True, sort_keys=False, width=100)
    if len(text.encode()) > MAX_BYTES:
        raise InputError(f"That is over {MAX_BYTES // 2**20} MiB, the limit for YAML. Use .jsonl.")
    return text
