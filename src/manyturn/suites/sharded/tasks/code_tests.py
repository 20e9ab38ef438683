"""The tests of a code record: JSON, which LiveCodeBench also pickles, compresses and encodes."""

import base64
import io
import json
import pickletools
import zlib
from typing import Any, NamedTuple

from manyturn.files.text import MAX_BYTES

_TEXT = ("BINUNICODE", "SHORT_BINUNICODE", "BINUNICODE8", "UNICODE")
_FRAMING = ("PROTO", "FRAME", "MEMOIZE", "BINPUT", "PUT", "STOP")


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
                [json.loads(line) for line in it["input"].strip().split("\n") if line],
                json.loads(it["output"]),
            )
            for it in tests
        ]
    except (
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        RecursionError,
        zlib.error,
    ) as error:
        raise ValueError(
            f"{field!r} must be JSON text for a list of tests, each with an 'input' of one JSON "
            f"argument a line and a JSON 'output' ({error})"
        ) from None


def _unpickled(encoded: str) -> str:
    """The pickle is only read, never loaded, so it can build no object and run no code."""
    unpacker = zlib.decompressobj()
    raw = unpacker.decompress(base64.b64decode(encoded), MAX_BYTES)
    if not unpacker.eof:
        raise ValueError(f"it is cut short, or unpacks to over {MAX_BYTES // 2**20} MiB")
    steps = [
        (op.name, it)
        for op, it, _ in pickletools.genops(io.BytesIO(raw))
        if op.name not in _FRAMING
    ]
    if len(steps) != 1 or steps[0][0] not in _TEXT:
        raise ValueError("its pickle holds more than one string")
    return str(steps[0][1])
