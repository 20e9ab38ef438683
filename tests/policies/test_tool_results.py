"""How tool calls and their results count towards a policy's size."""

from pathlib import Path

import pytest

import manyturn
from manyturn.core.tokens import count_tokens

from support.scenarios import play, values
from support.server import Server, completion

RESULT = "word " * 200
ENVIRONMENT = f'''
from manyturn.extend import Environment, tool

class Shelf(Environment):
    @tool
    def read(self) -> str:
        """Reads a page."""
        return {RESULT!r}
'''
TURNS = [
    *({"user": f"Read page {page}."} for page in range(12)),
    {"user": "So?", "expect": {"contains": "Done"}},
]


def reader(call):
    if call.messages[-1]["role"] == "tool" or not call.body.get("tools"):
        return "Done."
    function = {"name": "read", "arguments": "{}"}
    return completion(None, "tool_calls", tool_calls=[{"id": "c", "function": function}])


def prompts(policy, **record):
    """The messages that open each turn."""
    with Server(reader) as server:
        options = {"models": ["openai/reader"], "base_url": server.url, "settings": "multi"}
        run = play({"turns": TURNS, **record}, policy=policy, **options)
    assert list(values(run).values()) == [1]
    calls = (call for call in server.calls if call.body.get("tools"))
    return [call.messages for call in calls if call.messages[-1]["role"] == "user"]


@pytest.mark.parametrize("name", ["window", "summary", "retrieval", "search", "paged"])
def test_the_results_of_an_environments_tools_count_towards_the_size(name):
    Path("shelf.py").write_text(ENVIRONMENT)
    sent = prompts(f"{name}:1k", environment="shelf.py:Shelf")
    sizes = [sum(count_tokens(message["content"] or "") for message in one) for one in sent]
    assert 200 < max(sizes) <= 1000


def test_fixed_results_are_not_counted_so_that_released_runs_resume_with_the_same_requests():
    sent = prompts("window:1k", tools=[{"name": "read", "result": RESULT}])
    assert sum(message["role"] == "tool" for message in sent[-1]) == 12


def test_fix_tries_a_window_where_only_the_results_make_a_history_long():
    Path("shelf.py").write_text(ENVIRONMENT)
    turns = [*TURNS[:-1], {"user": "So?", "expect": {"contains": "Never"}}]
    records = [{"turns": turns, "environment": "shelf.py:Shelf"}] * 12
    with Server(reader) as server:
        run = play(*records, models=["openai/reader"], base_url=server.url, settings="multi")
        found = manyturn.fix(run, limit=1)
    assert "window:2k" in [candidate.policy for candidate in found.candidates]
