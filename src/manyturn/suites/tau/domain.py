"""What the retail and airline environments share: their variants, and the tools that both have."""

import ast
import operator
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Annotated, Any, ClassVar, TypeAlias

from manyturn.core.messages import Tool
from manyturn.environments.environment import Environment, ToolError, tool
from manyturn.environments.state import State

Record: TypeAlias = dict[str, Any]
UserId = Annotated[str, "The customer's id, such as ann_lee_1234."]

TRANSFER = "transfer_to_human_agents"
READS = ("get_", "find_", "list_", "search_", "calculate", "think", TRANSFER)
"""How the names of the tools that change nothing begin."""

_ARITHMETIC = re.compile(r"[0-9+\-*/(). ]{1,2000}")
_OPERATORS: Mapping[type, Callable[..., float]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.UAdd: operator.pos,
    ast.USub: operator.neg,
}


class Domain(Environment):
    """A tau-bench domain. By default its tools behave as tau2's do, faults included."""

    version = 1
    tables: ClassVar[tuple[str, ...]]

    def __init__(self, state: State | None = None, tau1: bool = False, strict: bool = False):
        """`tau1` gives the first release's tools, and `strict` corrects the known faults."""
        super().__init__(state)
        self.tau1, self.strict = tau1, strict

    def list_tools(self) -> list[Tool]:
        absent = ("get_item_details", "get_flight_status") if self.tau1 else ("think",)
        return [each for each in super().list_tools() if each.name not in absent]

    @tool
    def get_user_details(self, user_id: UserId) -> Record:
        """Gives a customer's profile, with their payment methods and the ids of their purchases."""
        user = self.find("users", user_id)
        return without(user, "user_id") if self.tau1 else user

    @tool
    def calculate(self, expression: Annotated[str, "Such as 2 * (3.5 + 4)."]) -> str:
        """Works out an expression of numbers, + - * / and brackets, to two decimal places."""
        require(_ARITHMETIC.fullmatch(expression), "Use only numbers, spaces and + - * / ( ).")
        try:
            return str(round(float(_evaluate(ast.parse(expression.strip(), mode="eval").body)), 2))
        except (SyntaxError, ArithmeticError, RecursionError):
            raise ToolError("That expression has no value.") from None

    @tool
    def transfer_to_human_agents(self, summary: Annotated[str, "What the customer needs."]) -> str:
        """Hands the customer to a person.

        Use it only if they ask for one, or if the policy and the tools cannot settle the matter.
        """
        return "Transfer successful"

    @tool
    def think(self, thought: str) -> str:
        """Notes a thought. It looks nothing up, and changes nothing."""
        return ""

    def find(self, table: str, key: str) -> Record:
        return lookup(self.state[table], key, table.removesuffix("s"))

    def scan(self, table: str) -> Iterable[tuple[str, Record]]:
        """A table's ids and records, only to read. `items()` would first copy every record."""
        return dict.items(self.state[table])

    def payment_method(self, user_id: str, key: str) -> Record:
        return lookup(self.find("users", user_id)["payment_methods"], key, "payment method")

    def padded(self, record: Record, *fields: str) -> Record:
        """The record as a tool returns it. tau2 shows these fields as null while they are unset."""
        return record if self.tau1 else record | {name: record.get(name) for name in fields}


def net_payments(history: list[Record]) -> dict[str, float]:
    """What each method has paid, less its refunds, in either domain's form of a history."""
    net: dict[str, float] = {}
    for entry in history:
        method = entry.get("payment_id") or entry["payment_method_id"]
        sign = -1 if entry.get("transaction_type") == "refund" else 1
        net[method] = net.get(method, 0) + sign * entry["amount"]
    return {method: cents for method, amount in net.items() if (cents := round(amount, 2))}


def require(condition: object, problem: str) -> None:
    if not condition:
        raise ToolError(problem)


def lookup(records: Mapping[str, Record], key: str, noun: str) -> Record:
    require(key in records, f"There is no {noun} {key}.")
    return records[key]


def without(record: Record, field: str) -> Record:
    return {name: record[name] for name in record if name != field}


def _evaluate(node: ast.expr) -> float:
    match node:
        case ast.Constant(value=int() | float() as number):
            return number
        case ast.UnaryOp(op, operand):
            return _OPERATORS[type(op)](_evaluate(operand))
        case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
            return _OPERATORS[type(op)](_evaluate(left), _evaluate(right))
    raise ToolError("It can only add, subtract, multiply and divide.")
