"""Minds that reason before a tool call, and refuse a history as their real providers do.

Each calls the tool `track` once in every turn, and then says "It has shipped."
"""

import hashlib
import json

from support.server import Raw, completion, error

ANSWER = "It has shipped."


def signature(*parts):
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:12]


def chat_vendor(state, complaint, on_call=False):
    """`state` gives the fields that a call with this id comes with, and must go back with."""

    def mind(call):
        for message in call.messages:
            for made in message.get("tool_calls", ()):
                if not state(made["id"]).items() <= (made if on_call else message).items():
                    return error(400, complaint)
            if message.keys() - {"role", "content", "tool_calls", "tool_call_id", *state("")}:
                return error(400, "A message has a property that I do not know.")
        if call.messages[-1]["role"] == "tool":
            return completion(ANSWER, **{} if on_call else state("final"))
        name = f"call-{len(call.messages)}"
        made = {"id": name, "type": "function", "function": {"name": "track", "arguments": "{}"}}
        fields, own = ({}, state(name)) if on_call else (state(name), {})
        return completion("", "tool_calls", tool_calls=[made | own], **fields)

    return mind


def deepseek(call, thought="Think about {}."):
    replies = [message for message in call.messages if message["role"] == "assistant"]
    complaint = "The `reasoning_content` in the thinking mode must be passed back to the API."
    if not all("reasoning_content" in reply for reply in replies):
        return error(400, complaint)
    return chat_vendor(lambda name: {"reasoning_content": thought.format(name)}, complaint)(call)


def gemini_state(name):
    return {"extra_content": {"google": {"thought_signature": signature(name)}}}


def keeps_nothing(**fields):
    """A server that sends its reasoning, and accepts no field for it."""
    plain = chat_vendor(lambda name: {}, "")

    def mind(call):
        if sent := [name for name in fields for message in call.messages if name in message]:
            return error(400, f"'messages.1': property '{sent[0]}' is unsupported")
        answer = plain(call)
        answer.body["choices"][0]["message"] |= fields
        return answer

    return mind


def claude(call):
    """Binds each thinking block to all that came before it."""
    body, messages = call.body, call.messages
    if "temperature" in body:
        return error(400, "`temperature` is deprecated for this model.")

    def bound(index):
        return signature(body.get("system"), body.get("tools"), messages[:index])

    for index, message in enumerate(messages):
        blocks = message["content"] if isinstance(message["content"], list) else []
        if any(block.get("signature", bound(index)) != bound(index) for block in blocks):
            return error(400, "The block is bound to a different conversation.")
    if isinstance(messages[-1]["content"], list):
        if messages[-2]["content"][0]["type"] != "thinking":
            return error(400, "A tool loop must keep its `thinking` block.")
        content = [{"type": "text", "text": ANSWER}]
    else:
        content = [
            {"type": "thinking", "thinking": "", "signature": bound(len(messages))},
            {"type": "tool_use", "id": f"call-{len(messages)}", "name": "track", "input": {}},
        ]
    return Raw({"content": content, "stop_reason": "end_turn"})


def output_message(text, phase, **more):
    content = [{"type": "output_text", "text": text, "annotations": []}]
    return {"type": "message", "role": "assistant", "content": content, "phase": phase, **more}


def gpt(call):
    """Takes tools only through Responses, and wants reasoning and `phase` back there."""
    body = call.body
    if "temperature" in body:
        return error(400, "Unsupported parameter: 'temperature' is not supported with this model.")
    if not call.path.endswith("/responses"):
        cure = "To use function tools, use /v1/responses or set reasoning_effort to 'none'."
        refusal = error(400, f"Function tools with reasoning_effort are not supported. {cure}")
        return refusal if "tools" in body else ANSWER
    items = body["input"]
    for before, item, after in zip([{}, *items], items, [*items[1:], {}], strict=False):
        if item.get("type") == "reasoning" and after.get("id") != f"after-{item['id']}":
            return error(400, "A reasoning item was provided without its required following item.")
        if item.get("id", "").startswith("after-") and not before.get("encrypted_content"):
            return error(400, "An item was provided without its required 'reasoning' item.")
        if item.get("type") == "function_call" and before.get("phase") != "commentary":
            return error(400, "A message has lost its phase.")
    name = f"rs-{len(items)}"
    secret = {"encrypted_content": "secret"} if body.get("include") else {}
    output = [{"type": "reasoning", "id": name, "summary": [], **secret}]
    if items[-1].get("type") == "function_call_output" or "tools" not in body:
        output += [output_message(ANSWER, "final_answer", id=f"after-{name}")]
    else:
        output += [
            output_message("One moment.", "commentary", id=f"after-{name}"),
            {"type": "function_call", "call_id": f"c{name}", "name": "track", "arguments": "{}"},
        ]
    return Raw({"status": "completed", "error": None, "output": output})


def mistral(call):
    """Its content is a list, with the thinking in it."""
    answer = keeps_nothing()(call)
    message = answer.body["choices"][0]["message"]
    thinking = {"type": "thinking", "thinking": [{"type": "text", "text": "Hmm."}]}
    message["content"] = [thinking, {"type": "text", "text": message["content"]}]
    return answer


VENDORS = {
    "deepseek": ("openai/deepseek-v4", deepseek),
    "kimi, with an empty thought": ("openai/kimi-k3", lambda call: deepseek(call, "")),
    "openrouter": (
        "openrouter/google/gemini-3-pro",
        chat_vendor(lambda name: {"reasoning_details": [{"data": name}]}, "Details are missing."),
    ),
    "gemini, on a call": ("gemini/gemini-3-pro", chat_vendor(gemini_state, "No signature.", True)),
    "gemini, on the message": ("gemini/gemini-3-pro", chat_vendor(gemini_state, "No signature.")),
    "claude": ("anthropic/claude-haiku-5-5", claude),
    "responses": ("openai/gpt-6-luna", gpt),
    "groq": ("openai/qwen", keeps_nothing(reasoning="Hmm.")),
    "mistral": ("openai/magistral", mistral),
    "one that refuses its own field": ("vllm/glm", keeps_nothing(reasoning_content="Hmm.")),
}
