"""The Python solution in a reply, and which of its functions to call."""

import ast
import re
from collections.abc import Sequence
from typing import NamedTuple

from manyturn.graders.blocks import fenced_blocks, parse_python

MAX_CHARACTERS = 200_000

_DEFINES = re.compile(r"^(?:class Solution\b.*:|def (?!test|main\b)\w+\s*\()", re.MULTILINE)
_SOLUTION = re.compile(r"^class Solution\b.*:", re.MULTILINE)
_STARTS_CODE = re.compile(r"(?:def \w+\s*\(|class \w+.*:|import \w|from [\w.]+ import |@\w|\w+ = )")
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Import, ast.ImportFrom)


class Program(NamedTuple):
    source: str
    entry: str
    """An expression for the function to call."""


def find_code(reply: str) -> str | None:
    """The last block with `class Solution`, or else with a function, or else unfenced code."""
    text = reply[-MAX_CHARACTERS:]
    blocks = [block.text for block in fenced_blocks(text) if _DEFINES.search(block.text)]
    if solutions := [block for block in blocks if _SOLUTION.search(block)] or blocks:
        return solutions[-1]
    unfenced = _unfenced(text)
    return unfenced if _DEFINES.search(unfenced) else None


def prepare(code: str, name: str, arity: int, *, last_function_only: bool = False) -> Program:
    """Raises `ValueError` if it is not Python or has no function. Nothing is run or renamed."""
    module = parse_python(code)
    assert isinstance(module, ast.Module)
    classes = [it for it in module.body if isinstance(it, ast.ClassDef) and it.name == "Solution"]
    scope = classes[-1].body if classes else module.body
    functions = [it for it in scope if isinstance(it, ast.FunctionDef) and it.name != "__init__"]
    if not functions:
        raise ValueError("it defines no function")
    if last_function_only and not classes:
        imports = [it for it in module.body if isinstance(it, ast.Import | ast.ImportFrom)]
        return Program(_source([*imports, functions[-1]]), functions[-1].name)
    chosen = _entry_point(functions, name, arity).name
    source = _source(_without_examples(module.body, "Solution" if classes else chosen))
    return Program(source, f"Solution().{chosen}" if classes else chosen)


def _entry_point(functions: Sequence[ast.FunctionDef], name: str, arity: int) -> ast.FunctionDef:
    """Over turns the model is never told the name, so it is the one that no other calls."""
    real = [it for it in functions if not re.match(r"test|main$|_", it.name)] or functions
    called = {used for it in real for used in _names(it) - {it.name}}

    def merit(function: ast.FunctionDef) -> tuple[bool, ...]:
        parameters = [it.arg for it in (*function.args.posonlyargs, *function.args.args)]
        most = len(parameters) - (parameters[:1] == ["self"])
        fits = most - len(function.args.defaults) <= arity <= most or bool(function.args.vararg)
        return fits and function.name == name, fits, function in real, function.name not in called

    return max(reversed(functions), key=merit)


def _without_examples(statements: Sequence[ast.stmt], entry: str) -> list[ast.stmt]:
    """Replies often end by trying the function out, or by reading input. That is left out."""
    tainted = {entry, "input", "print", "__name__", "stdin"}
    kept: list[ast.stmt] = []
    for statement in statements:
        if isinstance(statement, _DEFINITIONS):
            kept.append(statement)
            if isinstance(statement, ast.FunctionDef) and entry in _names(statement):
                tainted.add(statement.name)
        elif isinstance(statement, ast.Assert) or tainted & _names(statement):
            stored = (it for it in ast.walk(statement) if isinstance(it, ast.Name))
            tainted |= {it.id for it in stored if isinstance(it.ctx, ast.Store)}
        else:
            kept.append(statement)
    return kept


def _names(node: ast.AST) -> set[str]:
    uses = (it for it in ast.walk(node) if isinstance(it, ast.Name | ast.Attribute))
    return {it.id if isinstance(it, ast.Name) else it.attr for it in uses}


def _source(statements: list[ast.stmt]) -> str:
    try:
        return ast.unparse(ast.Module(statements, []))
    except RecursionError as error:
        raise ValueError("it is nested too deeply") from error


def _unfenced(reply: str) -> str:
    """Lines that open code at the margin, and the indented lines under them."""
    kept = []
    inside = False
    for line in reply.splitlines():
        if line.strip() and not line.startswith((" ", "\t", "#", ")", "]", "}")):
            inside = bool(_STARTS_CODE.match(line))
        if inside:
            kept.append(line)
    return "\n".join(kept).strip()
