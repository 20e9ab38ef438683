"""The exports of chat products: ChatGPT, Claude and Rasa."""

from collections.abc import Iterator, Mapping
from typing import Any

from manyturn.files.streams import LeftOut
from manyturn.suites.scenarios.logs.fields import as_text, decoded, dig, objects, pick, read_time

_Raw = dict[str, Any]

_THOUGHTS = ("thoughts", "reasoning_recap")
_RASA_EXTRAS = ("image", "attachment", "buttons", "quick_replies", "elements", "custom")


def _chatgpt(raw: _Raw, left_out: LeftOut) -> Iterator[_Raw]:
    nodes = raw.pop("mapping")
    times = {key: dig(node, "message", "create_time") for key, node in nodes.items()}
    parents = {key: node.get("parent") for key, node in nodes.items()}
    branch = _branch(parents, raw.pop("current_node", None), times, left_out)
    messages: list[_Raw] = []
    for logged in filter(None, (nodes[key].get("message") for key in branch)):
        if not (message := _chatgpt_message(logged, left_out)):
            continue
        if model := dig(logged, "metadata", "model_slug"):
            raw.setdefault("model", model)
        if messages and messages[-1]["role"] == message["role"] == "tool":
            messages[-1]["content"] += message["content"]
        else:
            messages.append(message | {"id": logged.get("id"), "time": logged.get("create_time")})
    for message in messages:
        if message["role"] == "tool":
            message["content"] = "\n".join(map(as_text, message["content"]))
    yield raw | {"messages": messages}


def _chatgpt_message(logged: _Raw, left_out: LeftOut) -> _Raw | None:
    content, role = logged.get("content") or {}, dig(logged, "author", "role")
    kind = str(content.get("content_type"))
    parts = list(filter(None, content.get("parts") or [pick(content, "text", "result")]))
    hidden = dig(logged, "metadata", "is_visually_hidden_from_conversation")
    if kind in _THOUGHTS or kind.endswith("_context") or (parts and hidden):
        left_out.add("message", "it is hidden context or thought, and no part of the chat itself.")
        return None
    if not any(as_text(part).strip() for part in parts):
        return None
    if role != "assistant" or logged.get("recipient") in (None, "all"):
        return {"role": role, "content": parts}
    text = "\n".join(map(as_text, parts))
    arguments = text if isinstance(decoded(text), dict) else {"input": text}
    return {"role": role, "tool_calls": [{"name": logged["recipient"], "arguments": arguments}]}


def _claude(raw: _Raw, left_out: LeftOut) -> Iterator[_Raw]:
    messages = objects(raw.pop("chat_messages"))
    leaf = raw.pop("current_leaf_message_uuid", None)
    by_id = {message.get("uuid"): message for message in messages}
    parents = {key: message.get("parent_message_uuid") for key, message in by_id.items()}
    if any(parent and parent in by_id for parent in parents.values()):
        times = {key: message.get("created_at") for key, message in by_id.items()}
        messages = [by_id[key] for key in _branch(parents, leaf, times, left_out)]
    for message in messages:
        texts = [each.get("extracted_content") for each in objects(message.get("attachments"))]
        left_out.add("attachment", "the export lacks its text.", len(objects(message.get("files"))))
        if texts:
            own = pick(message, "content") or message.get("text")
            message["content"] = [*filter(None, texts), *(own if isinstance(own, list) else [own])]
    yield raw | {"messages": messages}


def _branch(
    parents: Mapping[Any, Any], leaf: Any, times: Mapping[Any, Any], left_out: LeftOut
) -> list[Any]:
    """The path from the root of a tree to this leaf, or else to the newest one."""
    if leaf not in parents:
        inner = set(parents.values())
        leaves = [key for key in reversed(list(parents)) if key not in inner]
        leaf = max(leaves, key=lambda key: read_time(times[key]) or 0, default=None)
    path: dict[Any, None] = {}
    while leaf in parents and leaf not in path:
        path[leaf], leaf = None, parents[leaf]
    left_out.add("message", "an edit or a new reply replaced it.", len(parents) - len(path))
    return list(reversed(path))


def _rasa(raw: _Raw, left_out: LeftOut) -> Iterator[_Raw]:
    sessions: list[list[_Raw]] = [[]]
    about = {"slots": raw.get("slots"), "channel": raw.get("latest_input_channel")}
    for event in objects(raw["events"]):
        if (kind := event.get("event")) in ("session_started", "restart"):
            sessions.append([])
        elif kind in ("user", "bot"):
            extras = [{"type": key} for key in _RASA_EXTRAS if dig(event, "data", key)]
            if kind == "user" and event.get("metadata"):
                about.setdefault("metadata", event["metadata"])
            # Beside a text, a placeholder would be graded as if the bot had written it.
            text = event.get("text")
            left_out.add("part", "buttons and images are no text.", len(extras) if text else 0)
            message = {"role": kind, "content": text or extras, "time": event.get("timestamp")}
            sessions[-1].append(message)
        else:
            left_out.add("event", "it is an action, a slot or the like, and no message.")
    name = pick(raw, "sender_id", "conversation_id")
    for number, messages in enumerate(list(filter(None, sessions)) or [[]], 1):
        own = f"{name}#{number}" if name and number > 1 else name
        yield about | {"id": own, "messages": messages}


def exported(raw: _Raw, left_out: LeftOut) -> Iterator[_Raw] | None:
    """A product's record as plain lists of `messages`, or None if it is no such record."""
    if isinstance(raw.get("mapping"), dict):
        return _chatgpt(raw, left_out)
    if "chat_messages" in raw:
        return _claude(raw, left_out)
    if any("event" in event for event in objects(raw.get("events"))):
        return _rasa(raw, left_out)
    return None
