"""The sandboxed process: it locks itself in, then calls a function on each test's arguments.

It runs as a script with only the standard library. It is never told the expected results.
"""

import base64
import ctypes
import json
import os
import signal
import struct
import sys
import types
from typing import Any

PRELUDE = """
from string import *; from re import *; from collections import *; from heapq import *
from bisect import *; from copy import *; from math import *; from itertools import *
from functools import *; from operator import *; from typing import *; from builtins import *
from collections import Counter, OrderedDict, ChainMap
import bisect, collections, copy, datetime, functools, heapq, itertools, json, math
import operator, random, re, string, sys, typing
"""

_NO_NEW_PRIVILEGES, _SECCOMP, _SECCOMP_FILTER, _PARENT_DEATH_SIGNAL = 38, 22, 2, 1
_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_WRITE, _READ, _LIST, _REMOVE, _CREATE, _TRUNCATE = (1 << bit for bit in (1, 2, 3, 5, 8, 14))
_EVERY_RIGHT = (1 << 15) - 1


def main() -> None:
    request = json.load(sys.stdin)
    results = os.fdopen(os.dup(1), "w")
    devnull = os.open(os.devnull, os.O_RDWR)
    for descriptor in (0, 1):
        os.dup2(devnull, descriptor)
    confine(request)
    os.dup2(devnull, 2)

    def report(**fields: Any) -> None:
        print(json.dumps(fields), file=results, flush=True)

    report(confined=True)
    sys.setrecursionlimit(50_000)
    sys.set_int_max_str_digits(0)
    try:
        function = timed(request["seconds"], load, request["sources"], request["entry"])
        for arguments in request["calls"]:
            report(value=timed(request["seconds"], function, *arguments))
    except BaseException as error:
        report(error=f"{type(error).__name__}: {str(error)[:200]}")


def load(sources: list[str], entry: str) -> Any:
    names = vars(sys.modules.setdefault("solution", types.ModuleType("solution")))
    for source in (PRELUDE, *sources):
        exec(source, names)
    return lambda *arguments: eval(entry, names)(*arguments)


def timed(seconds: float, function: Any, *arguments: Any) -> Any:
    """Calls under a CPU time limit, which ignores machine load and ends even a loop in C."""
    signal.setitimer(signal.ITIMER_PROF, seconds)
    return function(*arguments)


def confine(request: dict[str, Any]) -> None:
    import resource

    for name, most in request["limits"].items():
        if sys.platform == "linux" or name != "RLIMIT_AS":  # macOS refuses this one.
            resource.setrlimit(getattr(resource, name), (most, most))
    if sys.platform != "linux":
        return
    libc("prctl", _PARENT_DEATH_SIGNAL, signal.SIGKILL, 0, 0, 0)
    libc("prctl", _NO_NEW_PRIVILEGES, 1, 0, 0, 0)
    if request["landlock"]:
        landlock(request["readable"])
    if program := base64.b64decode(request["filter"]):
        code = ctypes.create_string_buffer(program)
        header = struct.pack("HP", len(program) // 8, ctypes.addressof(code))
        libc("prctl", _SECCOMP, _SECCOMP_FILTER, header, 0, 0)


def landlock(readable: list[str]) -> None:
    """Restricts file access. It fails before Linux 6.2, where Landlock cannot stop truncation."""
    ruleset = libc("syscall", _CREATE_RULESET, struct.pack("Q", _EVERY_RIGHT), 8, 0)
    rights = {path: _READ | _LIST * os.path.isdir(path) for path in readable}  # noqa: PTH112
    rights[os.devnull] = _READ | _WRITE | _TRUNCATE
    rights["."] = _READ | _LIST | _WRITE | _CREATE | _REMOVE | _TRUNCATE
    for path, allowed in rights.items():
        beneath = os.open(path, getattr(os, "O_PATH", 0))
        libc("syscall", _ADD_RULE, ruleset, 1, struct.pack("=Qi", allowed, beneath), 0)
        os.close(beneath)
    libc("syscall", _RESTRICT_SELF, ruleset, 0)
    os.close(ruleset)


def libc(name: str, *arguments: int | bytes) -> int:
    function = getattr(ctypes.CDLL(None, use_errno=True), name)
    converted = (value if isinstance(value, bytes) else ctypes.c_long(value) for value in arguments)
    result = int(function(*converted))
    if result < 0:
        raise OSError(f"{name} {arguments[0]!r}: {os.strerror(ctypes.get_errno())}")
    return result


if __name__ == "__main__":
    main()
