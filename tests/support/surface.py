"""The library's public names and the command line's flags, as they are now."""

import functools
import inspect

import typer

import manyturn
import manyturn.extend
from manyturn.cli.main import build_app


@functools.cache
def command_line():
    commands = typer.main.get_command(build_app()).commands
    return {
        name: sorted(flag for it in command.params for flag in it.opts if flag.startswith("--"))
        for name, command in commands.items()
    }


def surface():
    lines = [" ".join(["manyturn", name, *flags]) for name, flags in command_line().items()]
    for module in (manyturn, manyturn.extend):
        for name in module.__all__:
            value = getattr(module, name)
            arguments = inspect.signature(value).parameters if inspect.isfunction(value) else ()
            lines.append(" ".join([f"{module.__name__}.{name}", *arguments]))
    return sorted(lines)
