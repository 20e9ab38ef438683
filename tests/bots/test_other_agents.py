import json
from pathlib import Path

import pytest

import manyturn

from support.bots import recall, write_orders
from support.commands import json_lines, manyturn_command
from support.server import Raw, completion

FRAMEWORKS = Path(__file__).parents[2] / "examples/frameworks"
LOOKUP = {
    "id": "lookup",
    "tools": [
        {"name": "order_status", "description": "Looks up an order.", "result": "It has shipped."}
    ],
    "turns": [
        {
            "user": "Where is A-1?",
            "expect": [{"contains": "shipped"}, {"tool": "order_status"}],
        },
        {"user": "Say that again.", "expect": [{"contains": "shipped"}]},
    ],
}
THINKING = {"type": "thinking", "thinking": "Hm.", "signature": "signed"}
ASKS = {
    "openai": completion(
        None,
        "tool_calls",
        tool_calls=[
            {
                "id": "c1",
                "type": "function",
                "function": {"name": "order_status", "arguments": '{"order": "A-1"}'},
                "extra_content": {"google": "signed"},
            }
        ],
    ),
    "anthropic": Raw(
        {
            "content": [
                THINKING,
                {"type": "tool_use", "id": "c1", "name": "order_status", "input": {"order": "A-1"}},
            ],
            "stop_reason": "tool_use",
        }
    ),
    "ollama": Raw(
        {
            "message": {
                "content": "",
                "tool_calls": [
                    {"function": {"name": "order_status", "arguments": {"order": "A-1"}}}
                ],
            },
            "done": True,
        }
    ),
}


def using_the_tool(provider):
    return lambda call: (
        "It has shipped." if "has shipped" in json.dumps(call.messages) else ASKS[provider]
    )


@pytest.fixture
def lookup():
    Path("lookup.json").write_text(json.dumps({"scenarios": [LOOKUP]}))
    return "lookup.json"


@pytest.mark.parametrize("provider", ASKS)
def test_a_bare_model_gets_canned_results_which_stay_in_its_history(server, lookup, provider):
    server.mind = using_the_tool(provider)
    run = manyturn.run(
        "scenarios", model=f"{provider}/a", base_url=server.url, data=lookup, settings="multi"
    )
    (conversation,) = run.conversations()
    assert (conversation["score"], len(server.calls)) == (1, 3)
    assert [message["role"] for message in conversation["messages"]][:4] == [
        "user",
        "assistant",
        "tool",
        "assistant",
    ]
    last = json.dumps(server.calls[-1].body)
    assert (last.count("order_status") >= 2, "signed" in last) == (True, provider != "ollama")


def test_a_person_can_play(out):
    arguments = (
        "run",
        "scenarios",
        "--agent",
        "human",
        "--data",
        write_orders(2, turns=2),
        "--settings",
        "multi",
        "--out",
        out,
    )
    stopped = manyturn_command(*arguments, stdin="ok\nIt is\\\nA-1000\nok\n", status=3)
    assert "User: My order is A-1001." in stopped.stderr
    manyturn_command(*arguments, stdin="ok\nno idea\n")
    first, second = json_lines(manyturn_command("export", out).stdout)
    assert (first["messages"][-1]["content"], first["score"], second["score"]) == (
        "It is\nA-1000",
        1,
        0,
    )


@pytest.fixture
def framework(server, monkeypatch, out):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    monkeypatch.setenv("OPENAI_API_KEY", "unused")
    monkeypatch.setenv("OPENAI_AGENTS_DISABLE_TRACING", "1")
    monkeypatch.setenv("LANGSMITH_TRACING", "false")

    def run(agent, data, *flags):
        arguments = (
            "--agent",
            FRAMEWORKS / agent,
            "--data",
            data,
            "--settings",
            "multi",
            "--out",
            out,
        )
        manyturn_command("run", "scenarios", *arguments, *flags)
        return json_lines(manyturn_command("export", out).stdout)

    return run


def test_the_langgraph_example(framework, server):
    server.mind = lambda call: recall(call.said)
    conversations = framework("langgraph_agent.py:reply", write_orders(3))
    assert [each["messages"][-1]["content"] for each in conversations] == [
        f"Order A-100{n}" for n in range(3)
    ]


def test_the_openai_agents_example(framework, server, lookup):
    Path("chat_api.py").write_text(
        "import agents\nagents.set_default_openai_api('chat_completions')"
    )
    server.mind = using_the_tool("openai")
    (conversation,) = framework("openai_agents_agent.py:Support", lookup, "--plugin", "chat_api.py")
    assert conversation["score"] == 1
