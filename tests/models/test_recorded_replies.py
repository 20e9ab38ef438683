"""Every real body that Pydantic AI's tests recorded, served again on loopback."""

import asyncio
import gzip
import json

import pytest

from manyturn.core.config import ModelConfig
from manyturn.core.errors import Fault, InputError
from manyturn.core.messages import Message, Request
from manyturn.models.catalog import Catalog

from support.server import Raw

MODELS = {
    "chat": {"name": "vllm/a"},
    "responses": {"name": "vllm/a", "api": "responses"},
    "messages": {"name": "anthropic/a"},
}


@pytest.fixture
def outcomes(samples, server):
    """Each record, with the `Reply` or the error that it becomes."""
    with gzip.open(samples / "providers" / "replies.jsonl.gz") as file:
        records = list(map(json.loads, file))

    async def read(record):
        server.mind = lambda call: Raw(record["body"], record["status"])
        config = ModelConfig(**MODELS[record["endpoint"]], base_url=server.url, retries=0)
        model = Catalog().get(config)
        await model.start()
        try:
            return await model.complete(Request(messages=[Message("user", "Hi")], max_tokens=100))
        except (Fault, InputError) as error:
            return error
        finally:
            await model.close()

    async def read_all():
        return [(record, await read(record)) for record in records]

    return asyncio.run(read_all())


def expected_parts(record):
    """The texts, the names of the tools called, and the billed tokens in and out."""
    body, usage = record["body"], record["body"]["usage"]
    if record["endpoint"] == "messages":
        blocks = body["content"]
        read = sum(count for name, count in usage.items() if name.endswith("input_tokens"))
        texts = [block["text"] for block in blocks if block["type"] == "text"]
        names = [block["name"] for block in blocks if block["type"] == "tool_use"]
        return texts, names, (read, usage["output_tokens"])
    read = usage.get("prompt_tokens", usage.get("input_tokens"))
    billed = (read, usage["total_tokens"] - read) if read else None
    if record["endpoint"] == "responses":
        items = body["output"]
        parts = [part for item in items if item["type"] == "message" for part in item["content"]]
        names = [item["name"] for item in items if item["type"] == "function_call"]
        return [part["text"] for part in parts], names, billed
    message = body["choices"][0]["message"]
    content = message.get("content") or ""
    if isinstance(content, list):
        content = "".join(part.get("text", "") for part in content)
    if content.startswith("<think>"):
        content = content.partition("</think>")[2]
    return [content], [call["function"]["name"] for call in message.get("tool_calls") or ()], billed


def test_every_body_is_read_or_sorted_with_its_billed_tokens(outcomes):
    assert len(outcomes) > 1000
    for record, got in outcomes:
        body, source = record["body"], record["source"]
        if record["status"] == 200 and body.get("status") != "queued":
            texts, names, billed = expected_parts(record)
            assert "".join(got.text.split()) == "".join("".join(texts).split()), source
            assert [call.name for call in got.tool_calls] == names, source
            assert all(call.id for call in got.tool_calls), source
            assert (got.usage and (got.usage.input, got.usage.output)) == billed, source
            if "cost" in (usage := body["usage"]):
                own_key = usage.get("is_byok") and usage["cost_details"]["upstream_inference_cost"]
                assert got.cost == pytest.approx(usage["cost"] + (own_key or 0)), source
        elif "tool_use_failed" in str(body):
            assert got.flags == ("bad-tool-call",), source
        else:
            no_such_model = record["status"] == 404 or "model_not_found" in str(body)
            assert type(got) is (InputError if no_such_model else Fault), source
