"""Finds code, JSON and bullets wherever a chat reply put them."""

import ast
import contextlib
import re
import textwrap
import warnings
from collections.abc import Iterator
from typing import Any, NamedTuple

from manyturn.core.text import read_json, well_formed

# Bounds on the search through a runaway reply.
_TAIL = 200_000
_MOST_TRIES = 200
_MOST_CHARACTERS = 500_000

_FENCE = re.compile(
    r"```+[ \t]*(?:([\w+#.-]*)[^\S\n]*\n|(json|sql|python)[ \t])?(.*?)(?:```+|\Z)", re.S | re.I
)
_STRING_OR_NOISE = re.compile(r'("(?:[^"\\]|\\.)*")|//[^\n]*|,(?=\s*(?://[^\n]*\s*)*[}\]])')
_OFFERS_VARIANT = re.compile(
    r"\bif you(?:'d| would| also| only| instead)* (?:want|need|prefer|like|meant|rather)\b", re.I
)
_MARKDOWN_ESCAPE = re.compile(r"\\(?=[_{}\[\]])")
_BULLET = re.compile(r"^[ \t]*(?:[-*•]|\d{1,2}[.)])[ \t]+(.{1,80})$", re.MULTILINE)
_OPENS_JSON = re.compile(r'\{\s*"')
_BRACKET_OR_STRING = re.compile(
    r"""[{}()\[\]]|(?<!\\)"(?:[^"\\\n]|\\.)*+"|(?<![\w\\])'(?:[^'\\\n]|\\.)*+'"""
)


class Block(NamedTuple):
    language: str
    text: str
    variant: bool
    """Whether it is offered as an alternative to an earlier block, as in "If you also want…"."""


def fenced_blocks(reply: str) -> list[Block]:
    """The reply's code blocks. One that the token cap left unclosed runs to the end."""
    text = reply.replace("\r\n", "\n")
    blocks: list[Block] = []
    at = 0
    for found in _FENCE.finditer(text):
        lead, at = text[at : found.start()], found.end()
        if (inside := textwrap.dedent(found[3]).strip("\n")).strip():
            variant = bool(blocks and _OFFERS_VARIANT.search(lead[-300:]))
            blocks.append(Block((found[1] or found[2] or "").lower(), inside, variant))
    return blocks


def unfenced(reply: str) -> str:
    """The block's contents if the whole reply is one fenced block, and otherwise the reply."""
    whole = _FENCE.fullmatch(reply.strip())
    return whole[3].strip() if whole and "```" not in whole[3] else reply


def bracketed(reply: str, openers: str = "{[") -> Iterator[str]:
    """Each outermost balanced span that starts with one of `openers`, in order."""
    text = reply[-_TAIL:]
    opener = re.compile(f"[{re.escape(openers)}]")
    at = unclosed = 0
    while unclosed < most_tries(text) and (start := opener.search(text, at)):
        if end := closing_bracket(text, start.start()):
            yield text[start.start() : end]
        else:
            unclosed += 1
            # What lies inside an object that was cut short is not an answer of its own.
            if _OPENS_JSON.match(text, start.start()):
                end = text.find("```", start.end()) + 1 or len(text)
        at = end or start.end()


def most_tries(text: str) -> int:
    """How many unclosed brackets a search may try. Each try can run to the end of the text."""
    return min(_MOST_TRIES, _MOST_CHARACTERS // (len(text) + 1))


def json_objects(reply: str) -> Iterator[tuple[str, dict[Any, Any]]]:
    """Each non-empty object, as its text and its parsed value."""
    for text in bracketed(reply, "{"):
        with contextlib.suppress(ValueError):
            if isinstance(value := parse_json(text), dict) and value:
                yield text, value


def parse_json(text: str) -> Any:
    """Parses JSON with comments, trailing commas or Python literals, or raises `ValueError`."""
    try:
        return read_json(_STRING_OR_NOISE.sub(lambda found: found[1] or "", text), strict=False)
    except (ValueError, RecursionError):
        try:
            return well_formed(ast.literal_eval(parse_python(text, "eval")))
        except (TypeError, RecursionError) as error:
            raise ValueError("not JSON") from error


def parse_python(source: str, mode: str = "exec") -> ast.AST:
    """The syntax tree. Every kind of failure to parse raises `ValueError`."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source, mode=mode)
    except (SyntaxError, RecursionError, MemoryError) as error:
        raise ValueError(f"not Python: {error}") from error


def closing_bracket(text: str, start: int) -> int | None:
    """The index just past the bracket that closes the one at `start`. Strings are skipped."""
    depth = 0
    for token in _BRACKET_OR_STRING.finditer(text, start):
        depth += (token[0] in "{[(") - (token[0] in "}])")
        if depth == 0:
            return token.end()
        if depth > 64:
            break
    return None


def json_values(reply: str) -> Iterator[Any]:
    """Each list and object that can be read, in order."""
    for text in bracketed(_MARKDOWN_ESCAPE.sub("", reply)):
        with contextlib.suppress(ValueError):
            if isinstance(value := parse_json(text), list | dict):
                yield value


def first_json(reply: str) -> Any:
    """The value at the first bracket, or None. The paper's graders read only this."""
    start = re.search(r"[\[{]", reply)
    text = next(bracketed(reply), "")
    with contextlib.suppress(ValueError):
        if start and text and reply.startswith(text, start.start()):
            return parse_json(text)
    return None


def bullets(reply: str) -> list[str]:
    return [item.strip(" *\"'.,") for item in _BULLET.findall(reply)]
