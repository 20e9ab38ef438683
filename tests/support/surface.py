"""All that users may rely on, as it is now: names, arguments, flags and keys, one to a line."""

import functools
import importlib
import inspect
import typing
from collections.abc import Sequence

import typer

from manyturn.cli.main import build_app
from manyturn.core.config import Config
from manyturn.report.summary import Summary
from manyturn.suites.registry import find_suite

MODULES = ("manyturn", "manyturn.extend", "manyturn.suites.sharded", "manyturn.suites.memory")
SUITES = ("sharded", "memory", "dialogues", "scenarios", "questions", "tau", "recall")
# Of these classes, only the members that the docs list are public.
DOCUMENTED = {
    "Suite": "analyse arrange builds_on call_tool compare_agents default_prompts default_settings "
    "environment expand files focus free_options gold_calls gold_reply grade grader_versions "
    "grading_roles guide is_under_test later_variables load lone_cases stored_evidence "
    "lost max_tokens multi_turn options options_type path_options plan_scores play "
    "play_definition playing_roles preflight presets prompts_in_use published read_logs restore "
    "selects_cases settings_for shows_gold task_names temperature tracks_code variables version",
    "Chat": "adopt decide insert instruct offer query require_tool_calls say start_over store "
    "turns wait",
    "Model": "close complete start",
    "Task": "answer_form check generate gold_reply id read shards",
    "Grading": "rules",
    "Reading": "",
    "Scenario": "check generate play",
    "Hearing": "conversation questions refer reply",
    "Draw": "deal own",
    "Rubric": "high low question",
    "Case": "id task",
    "Transcript": "messages setting stop system turns",
    "Turn": "all_rounds flags kind read_notes reply rounds tool_calls user",
    "Score": "answer case cluster reason task turn value",
    "Request": "max_tokens messages temperature",
    "Reply": "cost flags text usage",
    "Verdict": "answer reason value",
    "CheckContext": "ask case earlier last prompts replies reply rules system turns",
    "Unsure": "expected fallback",
    "Round": "reasoning text tool_calls",
    "Tool": "description name parameters result",
    "ToolCall": "arguments failed name result",
    "DataSet": "credit description files licence name",
    "Imported": "agent case key scores transcript",
    "Script": "expected lines reset",
}


@functools.cache
def command_line():
    return dict(_commands(typer.main.get_command(build_app())))


def _commands(group, path=()):
    for name, command in group.commands.items():
        flags = (flag for one in command.params for flag in (*one.opts, *one.secondary_opts))
        yield " ".join([*path, name]), sorted(flag for flag in flags if flag.startswith("--"))
        if hasattr(command, "commands"):
            yield from _commands(command, (*path, name))


def surface():
    lines = [" ".join(["manyturn", name, *flags]) for name, flags in command_line().items()]
    for module in map(importlib.import_module, MODULES):
        for name in module.__all__:
            lines.append(" ".join([f"{module.__name__}.{name}", *_parts(getattr(module, name))]))
    lines += [" ".join(["run file:", *Config.__struct_fields__])]
    for name, suite in zip(SUITES, map(find_suite, SUITES), strict=True):
        lines += [" ".join([f"{name} options:", *suite.options_type.__struct_fields__])]
        lines += [" ".join([f"{name} settings:", *suite.settings])]
    library = importlib.import_module("manyturn")
    shapes = {"report": Summary, "diagnose": library.Diagnosis, "compare": library.Comparison}
    shapes |= {"fix": library.Fix, "shrink": library.Shrunk}
    for name, shape in shapes.items():
        lines += _keys(f"{name} --json", shape)
    return sorted(lines)


def _parts(value):
    if inspect.isfunction(value):
        return inspect.signature(value).parameters
    if not inspect.isclass(value) or issubclass(value, Exception):
        return ()
    fields = getattr(value, "__struct_fields__", getattr(value, "__dataclass_fields__", ()))
    own = getattr(value, "__members__", vars(value))
    members = {name for name in (*fields, *own) if not name.startswith("_")}
    return sorted(members & set(DOCUMENTED.get(value.__name__, " ".join(members)).split()))


def _keys(path, shape):
    """Two levels deep, which is as far as the docs go."""
    yield " ".join([f"{path}:", *shape.__struct_fields__])
    for name, hint in typing.get_type_hints(shape).items():
        if typing.get_origin(hint) in (list, Sequence) and name != "analyses":
            (item,) = typing.get_args(hint)
            kinds = typing.get_args(item) or [item]
            keys = [key for kind in kinds for key in getattr(kind, "__struct_fields__", ())]
            keys = keys or getattr(item, "_fields", ())
            if keys:
                yield " ".join([f"{path} {name}:", *dict.fromkeys(keys)])
