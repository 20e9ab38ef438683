"""A Python function that must pass tests, as in HumanEval and LiveCodeBench."""

import base64
import contextlib
import io
import json
import math
import pickletools
import zlib
from collections.abc import Mapping
from random import Random
from typing import Any, ClassVar, NamedTuple

from msgspec import Struct

from manyturn.core.case import Verdict
from manyturn.core.config import Rules
from manyturn.core.model import Ask
from manyturn.core.text import count, shorten
from manyturn.core.threads import in_thread
from manyturn.files.text import MAX_BYTES
from manyturn.graders.blocks import parse_python
from manyturn.graders.python_code import find_code, prepare
from manyturn.graders.sandbox.runner import CodeFailed
from manyturn.suites.sharded.task import Grading, Reading, ShardedOptions, Task, Text, attempt_if
from manyturn.suites.sharded.tasks.code_problems import function_request

_TEXT = ("BINUNICODE", "SHORT_BINUNICODE", "BINUNICODE8", "UNICODE")
_FRAMING = ("PROTO", "FRAME", "MEMOIZE", "BINPUT", "PUT", "STOP")
_MALFORMED = (ValueError, LookupError, TypeError, AttributeError, RecursionError, zlib.error)


class Test(NamedTuple):
    arguments: list[Any]
    expected: Any


def decode_tests(encoded: str, field: str) -> list[Test]:
    if not encoded.strip():
        return []
    try:
        tests = json.loads(encoded if encoded.lstrip().startswith("[") else _unpickled(encoded))
        return [
            Test(
                [json.loads(line) for line in test["input"].strip().split("\n") if line],
                json.loads(test["output"]),
            )
            for test in tests
        ]
    except _MALFORMED as error:
        raise ValueError(
            f"{field!r} must be JSON text for a list of tests, each with an 'input' of one JSON "
            f"argument a line and a JSON 'output' ({error})"
        ) from None


def _unpickled(encoded: str) -> str:
    """The string in a zipped pickle, which is parsed and never loaded, so that no code can run."""
    unpacker = zlib.decompressobj()
    raw = unpacker.decompress(base64.b64decode(encoded), MAX_BYTES)
    if not unpacker.eof:
        raise ValueError(f"it is cut short, or unpacks to over {MAX_BYTES // 2**20} MiB")
    operations = pickletools.genops(io.BytesIO(raw))
    steps = [(op.name, argument) for op, argument, _ in operations if op.name not in _FRAMING]
    if len(steps) != 1 or steps[0][0] not in _TEXT:
        raise ValueError("its pickle holds more than one string")
    return str(steps[0][1])


class Metadata(Struct, frozen=True):
    func_name: Text


class Code(Task, frozen=True, kw_only=True):
    metadata: Metadata
    public_test_cases: Text
    private_test_cases: str = ""
    prompt: str = ""
    """HumanEval's start of a function."""
    question_content: str = ""
    starter_code: str = ""
    solution: str = ""
    """A right answer, if the record has one. It is the gold reply, and grading never reads it."""

    name = "code"
    reference = "public_test_cases"
    answer_form = "a whole Python function"
    prompts: ClassVar = {
        "system": "You are a Python programmer. Give your solution as one top-level function, not "
        "a class, in a fenced code block. Use only the standard library.",
        "full": "$problem$starter",
        "concat": "Write a Python function for this:\n$shards$starter",
    }

    def __post_init__(self) -> None:
        Task.__post_init__(self)
        if not (self.prompt or self.question_content):
            raise ValueError("the field 'prompt' or 'question_content' is missing. Add one")
        if not self._tests():
            raise ValueError("'public_test_cases' holds no test. Add one")

    @classmethod
    def generate(cls, random: Random, options: ShardedOptions) -> dict[str, Any]:
        return function_request(random, options.difficulty or random.randint(1, 6))

    def values(self) -> Mapping[str, str]:
        unfinished = (
            f"Finish this function, and reply with only its whole code.\n\n{_fenced(self.prompt)}"
        )
        starter = f"\n\nStart from this:\n{_fenced(self.starter_code)}" if self.starter_code else ""
        return {"problem": self.question_content or unfinished, "starter": starter}

    def gold_reply(self) -> str:
        return self.solution and _fenced(self.solution)

    def read(self, reply: str) -> Reading:
        return attempt_if(find_code(reply), reply)

    def extract(self, reply: str, rules: Rules) -> str | None:
        return find_code(reply, last_block_only=rules == "paper")

    def obstacle(self, grading: Grading) -> str | None:
        grading.sandbox.backend()
        return None

    async def check(self, answer: str, grading: Grading, ask: Ask) -> Verdict:
        tests = await in_thread(self._tests)
        name, arity = self.metadata.func_name, len(tests[0].arguments)
        try:
            program = prepare(answer, name, arity, last_function_only=grading.rules == "paper")
        except ValueError as error:
            return Verdict(0.0, f"The code cannot be run: {error}.")
        calls = [test.arguments for test in tests]
        results = grading.sandbox.call([self._context(), program.source], program.entry, calls)
        async with contextlib.aclosing(results):
            for test in tests:
                try:
                    if not _equal(value := await anext(results), test.expected):
                        raise CodeFailed(f"returned {_show(value)}, not {_show(test.expected)}")
                except CodeFailed as failure:
                    return Verdict(0.0, f"Given {_show(test.arguments)[1:-1]}, it {failure}.")
        return Verdict(1.0, f"It passes {count(len(tests), 'test')}.")

    def _tests(self) -> list[Test]:
        public = decode_tests(self.public_test_cases, "public_test_cases")
        return public + decode_tests(self.private_test_cases, "private_test_cases")

    def _context(self) -> str:
        """The prompt's imports and helpers, which a reply may rely on."""
        try:
            parse_python(self.prompt)
        except ValueError:
            return ""
        return self.prompt


def _equal(given: Any, expected: Any) -> bool:
    if isinstance(given, list) and isinstance(expected, list):
        return len(given) == len(expected) and all(map(_equal, given, expected))
    if isinstance(expected, float) and isinstance(given, float):
        return math.isclose(given, expected, rel_tol=1e-9, abs_tol=1e-9)
    return bool(given == expected)


def _fenced(code: str) -> str:
    return f"```python\n{code.strip()}\n```"


def _show(value: Any) -> str:
    text = json.dumps(value)
    return text if len(text) <= 80 else shorten(text[:80], 70) + text[-1]
