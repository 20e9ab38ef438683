"""Finds the Python solution in a reply, and which of its functions to call."""

import ast
import re
from collections.abc import Sequence
from typing import NamedTuple, cast

from manyturn.graders.blocks import fenced_blocks, parse_python

MAX_CHARACTERS = 200_000

_DEFINES = re.compile(r"^(?:class Solution\b.*:|def \w+\s*\()", re.MULTILINE)
_REPL_PROMPT = re.compile(r"^>>> ", re.MULTILINE)
_STARTS_CODE = re.compile(r"(?:def \w+\s*\(|class \w+.*:|import \w|from [\w.]+ import |@\w|\w+ = )")
_TEST_TOOLS = ("unittest", "doctest", "pytest")
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Import, ast.ImportFrom)


class Program(NamedTuple):
    source: str
    entry: str
    """An expression for the function to call."""


def find_code(reply: str, *, last_block_only: bool = False) -> str | None:
    """The last block that defines something, plus earlier definitions, or else unfenced code."""
    text = reply[-MAX_CHARACTERS:]
    every = fenced_blocks(text)
    blocks = [_REPL_PROMPT.split(block.text)[0] for block in every if not block.variant]
    defining = [index for index, block in enumerate(blocks) if _DEFINES.search(block)]
    if not defining:
        candidates = [*(block.text for block in reversed(every)), _unfenced(text)]
        return next(filter(_DEFINES.search, candidates), None)
    # An explanation may quote a bare signature after the whole solution.
    last = next((n for n in reversed(defining) if _definitions(blocks[n])), defining[-1])
    earlier = [] if last_block_only else filter(None, map(_definitions, blocks[:last]))
    return "\n\n".join([*earlier, blocks[last]])


def _definitions(block: str) -> str:
    """The block's imports, constants, and definitions that are more than a stub."""
    try:
        return _source(list(filter(_defines_something, _parse(block))))
    except ValueError:
        return ""


def _defines_something(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.FunctionDef):
        return not all(map(_does_nothing, statement.body))
    if isinstance(statement, ast.Assign | ast.AnnAssign):
        nodes = ast.walk(statement.value or statement)
        return not any(isinstance(node, ast.Call | ast.Name) for node in nodes)
    return isinstance(statement, _DEFINITIONS)


def _does_nothing(statement: ast.stmt) -> bool:
    constant = isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
    return constant or isinstance(statement, ast.Pass)


def prepare(code: str, name: str, arity: int, *, last_function_only: bool = False) -> Program:
    """The program to run and its entry point. Nothing is run or renamed here.

    Raises `ValueError` if the code is not Python or has no function.
    """
    body = _parse(code)
    classes = [node for node in body if isinstance(node, ast.ClassDef) and node.name == "Solution"]
    scope = classes[-1].body if classes else body
    defined = (node for node in scope if isinstance(node, ast.FunctionDef))
    functions = [function for function in defined if function.name != "__init__"]
    if not functions:
        raise ValueError("it defines no function")
    if last_function_only and not classes:
        imports = [node for node in body if isinstance(node, ast.Import | ast.ImportFrom)]
        return Program(_source([*imports, functions[-1]]), functions[-1].name)
    chosen = _entry_point(functions, name, arity).name
    source = _source(_without_examples(body, "Solution" if classes else chosen))
    return Program(source, f"Solution().{chosen}" if classes else chosen)


def _entry_point(functions: Sequence[ast.FunctionDef], name: str, arity: int) -> ast.FunctionDef:
    returning = list(filter(_returns_a_value, functions)) or functions
    real = [node for node in returning if not re.match(r"test|main$|_", node.name)] or returning
    # Over several turns the model is never told the name, so a function no other calls wins.
    called = {used for function in real for used in _names(function) - {function.name}}

    def rank(function: ast.FunctionDef) -> tuple[bool, ...]:
        parameters = [node.arg for node in (*function.args.posonlyargs, *function.args.args)]
        most = len(parameters) - (parameters[:1] == ["self"])
        fits = most - len(function.args.defaults) <= arity <= most or bool(function.args.vararg)
        return fits and function.name == name, fits, function in real, function.name not in called

    return max(reversed(functions), key=rank)


def _returns_a_value(function: ast.FunctionDef) -> bool:
    """Whether it returns something. A function that only prints or asserts is a demonstration."""
    return any(isinstance(node, ast.Return) and node.value for node in ast.walk(function))


def _without_examples(statements: Sequence[ast.stmt], entry: str) -> list[ast.stmt]:
    """The statements, less those that try the function out or read input, as replies often do."""
    tainted = {entry, "input", "print", "__name__", "stdin", *_TEST_TOOLS}
    kept: list[ast.stmt] = []
    for statement in statements:
        if isinstance(statement, ast.Import) and statement.names[0].name in _TEST_TOOLS:
            continue
        if isinstance(statement, ast.ClassDef) and "TestCase" in _names(statement):
            continue
        if isinstance(statement, _DEFINITIONS):
            kept.append(statement)
            if isinstance(statement, ast.FunctionDef) and entry in _names(statement):
                tainted.add(statement.name)
        elif isinstance(statement, ast.Assert) or tainted & _names(statement):
            stored = (node for node in ast.walk(statement) if isinstance(node, ast.Name))
            tainted |= {node.id for node in stored if isinstance(node.ctx, ast.Store)}
        else:
            kept.append(statement)
    return kept


def _names(node: ast.AST) -> set[str]:
    uses = (child for child in ast.walk(node) if isinstance(child, ast.Name | ast.Attribute))
    return {use.id if isinstance(use, ast.Name) else use.attr for use in uses}


def _parse(code: str) -> list[ast.stmt]:
    return cast(ast.Module, parse_python(code)).body


def _source(statements: list[ast.stmt]) -> str:
    try:
        return ast.unparse(ast.Module(statements, []))
    except RecursionError as error:
        raise ValueError("it is nested too deeply") from error


def _unfenced(reply: str) -> str:
    """The unindented lines that start code, and the indented lines under them."""
    kept = []
    inside = False
    for line in reply.splitlines():
        if line.strip() and not line.startswith((" ", "\t", "#", ")", "]", "}")):
            inside = bool(_STARTS_CODE.match(line))
        if inside:
            kept.append(line)
    return "\n".join(kept).strip()
