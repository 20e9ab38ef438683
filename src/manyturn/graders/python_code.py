"""The Python solution in a reply, and which of its functions to call."""

import ast
import re
from collections.abc import Sequence
from typing import NamedTuple

from manyturn.graders.blocks import fenced_blocks, parse_python

MAX_CHARACTERS = 200_000

_DEFINES = re.compile(r"^(?:class Solution\b.*:|def \w+\s*\()", re.MULTILINE)
_SESSION = re.compile(r"^>>> ", re.MULTILINE)
_STARTS_CODE = re.compile(r"(?:def \w+\s*\(|class \w+.*:|import \w|from [\w.]+ import |@\w|\w+ = )")
_TEST_TOOLS = ("unittest", "doctest", "pytest")
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Import, ast.ImportFrom)


class Program(NamedTuple):
    source: str
    entry: str
    """An expression for the function to call."""


def find_code(reply: str, *, last_block_only: bool = False) -> str | None:
    """The last block that defines something, after what earlier ones define. Or unfenced code."""
    text = reply[-MAX_CHARACTERS:]
    every = fenced_blocks(text)
    blocks = [_SESSION.split(it.text)[0] for it in every if not it.variant]
    defining = [index for index, block in enumerate(blocks) if _DEFINES.search(block)]
    if not defining:
        code = next(
            (it.text for it in reversed(every) if _DEFINES.search(it.text)), _unfenced(text)
        )
        return code if _DEFINES.search(code) else None
    # An explanation may quote a bare signature after the whole solution.
    last = next((it for it in reversed(defining) if _definitions(blocks[it])), defining[-1])
    earlier = [] if last_block_only else filter(None, map(_definitions, blocks[:last]))
    return "\n\n".join([*earlier, blocks[last]])


def _definitions(block: str) -> str:
    """Imports, constants, and definitions that are more than a stub."""
    try:
        module = parse_python(block)
        assert isinstance(module, ast.Module)
        return _source([it for it in module.body if _defines_something(it)])
    except ValueError:
        return ""


def _defines_something(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.FunctionDef):
        return not all(isinstance(it, ast.Pass) or _is_constant(it) for it in statement.body)
    if isinstance(statement, ast.Assign | ast.AnnAssign):
        return not any(
            isinstance(it, ast.Call | ast.Name) for it in ast.walk(statement.value or statement)
        )
    return isinstance(statement, _DEFINITIONS)


def _is_constant(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)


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
    giving = [it for it in functions if _returns_a_value(it)] or functions
    real = [it for it in giving if not re.match(r"test|main$|_", it.name)] or giving
    called = {used for it in real for used in _names(it) - {it.name}}

    def merit(function: ast.FunctionDef) -> tuple[bool, ...]:
        parameters = [it.arg for it in (*function.args.posonlyargs, *function.args.args)]
        most = len(parameters) - (parameters[:1] == ["self"])
        fits = most - len(function.args.defaults) <= arity <= most or bool(function.args.vararg)
        return fits and function.name == name, fits, function in real, function.name not in called

    return max(reversed(functions), key=merit)


def _returns_a_value(function: ast.FunctionDef) -> bool:
    """One that only prints or asserts is a demonstration."""
    return any(isinstance(it, ast.Return) and it.value for it in ast.walk(function))


def _without_examples(statements: Sequence[ast.stmt], entry: str) -> list[ast.stmt]:
    """Replies often end by trying the function out, or by reading input. That is left out."""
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
