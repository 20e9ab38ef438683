"""The command line: in this process, or in one of its own where signals or start-up matter."""

import contextlib
import gc
import io
import json
import logging
import os
import subprocess
import sys
import time
from pathlib import Path
from unittest.mock import patch

from manyturn.cli import console
from manyturn.cli.main import main
from manyturn.core import plugins
from manyturn.graders.checks import registry as checks
from manyturn.suites import registry
from manyturn.suites.sharded.tasks import TASKS


def manyturn_command(*arguments, stdin="", status=0):
    """Runs `manyturn` in this process, and checks its exit status."""
    streams = {name: _stream(stdin * (name == "stdin")) for name in ("stdin", "stdout", "stderr")}
    argv = ["manyturn", *map(str, arguments)]
    with _as_a_new_process(), patch.multiple(sys, argv=argv, **streams):
        try:
            main()
            code = 0
        except SystemExit as stop:
            code = stop.code or 0
    out, err = (streams[name].buffer.getvalue().decode() for name in ("stdout", "stderr"))
    assert "Traceback" not in err and code == status, err
    return subprocess.CompletedProcess(arguments, code, out, err)


def start(*arguments, **options):
    pipe = subprocess.PIPE
    command = [sys.executable, "-m", "manyturn", *map(str, arguments)]
    return subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, text=True, **options)


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.005)


def _stream(text):
    return io.TextIOWrapper(io.BytesIO(text.encode()), encoding="utf-8", write_through=True)


@contextlib.contextmanager
def _as_a_new_process():
    """A command starts without the user's modules that earlier ones loaded, and leaves none."""
    log, folder = logging.getLogger("manyturn"), Path.cwd()
    loaded_before, level = _remove_modules_under(folder), log.level
    _clear_caches()
    with (
        patch.multiple(log, handlers=[], propagate=True),
        patch.multiple(gc, freeze=lambda: None, set_threshold=lambda *_: None),
        patch.multiple(sys, path=[*_python_path(), *sys.path], dont_write_bytecode=True),
        patch.dict(registry._registered, clear=True),
        patch.dict(checks._registered, clear=True),
        patch.dict(TASKS),
    ):
        try:
            yield
        finally:
            _remove_modules_under(folder)
            sys.modules.update(loaded_before)
            log.setLevel(level)
            _clear_caches()


def _python_path():
    return list(filter(None, os.getenv("PYTHONPATH", "").split(os.pathsep)))


def _remove_modules_under(folder):
    files = {
        name: getattr(module, "__dict__", {}).get("__file__")
        for name, module in list(sys.modules.items())
    }
    own = [name for name, file in files.items() if file and file.startswith(f"{folder}{os.sep}")]
    return {name: sys.modules.pop(name) for name in own}


def _clear_caches():
    for cached in (console.messages, plugins.extensions, plugins.load_extension):
        cached.cache_clear()
