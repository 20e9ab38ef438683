"""Ways to keep a model from getting lost, each a plain function from messages to messages.

They work on OpenAI's chat format, so the one that wins in a run is the one that an application
gets. A first message has nothing before it, so all but `ask_first` leave it as it is.
"""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from manyturn.core.errors import InputError, unknown
from manyturn.core.text import bulleted, split_sentences

Messages = Sequence[Mapping[str, Any]]
Mitigation = Callable[[Messages], list[dict[str, Any]]]

ASK_FIRST = (
    "The user may give a task in pieces, over several messages. While anything that you need is "
    "missing, ask for it in one short question, and do not guess or offer a provisional answer. "
    "Once you have it all, answer from everything that the user has said."
)
REWRITE = (
    "These are a user's messages to an assistant, in order. Write them as one request that stands "
    "alone and asks for what the last message wants. Keep every fact, name, number and standing "
    "instruction that bears on it. Where two conflict, the later one holds. Do not answer it. "
    "Reply with the request alone.\n\n"
)
_BY_MODEL = "consolidate:model"
_STANDING = (
    "always|never|from now on|from here|going forward|for the rest|whenever|every time|each time"
    "|(?:all|each|every|in) (?:of )?(?:your |the )?(?:follow\\w+ |future )?(?:repl|respon|answer)"
    "|do not|don['’]t|must|make sure|remember to|keep your|only (?:use|reply|answer|give)"
)


def recap(messages: Messages) -> list[dict[str, Any]]:
    """The newest message repeats all that the user has said."""
    return _restated(messages, _spoken(messages)[-1:])


def snowball(messages: Messages) -> list[dict[str, Any]]:
    """Every message repeats all before it. The history only grows, so a prompt cache hits."""
    return _restated(messages, _spoken(messages))


def drop_replies(messages: Messages) -> list[dict[str, Any]]:
    """The model no longer sees what it said, or the tools that it called, in earlier turns."""
    spoken = _spoken(messages)
    newest = max(spoken, default=0)
    kept = (
        at >= newest or at in spoken or _instructs(message) for at, message in enumerate(messages)
    )
    return [dict(message) for message, keep in zip(messages, kept, strict=True) if keep]


def consolidate(
    messages: Messages, rewrite: Callable[[str], str] | None = None
) -> list[dict[str, Any]]:
    """One fresh request: a list of the user's messages, or what `rewrite` answers to a prompt."""
    if len(spoken := _spoken(messages)) < 2:
        return list(map(dict, messages))
    request = bulleted([text for at in spoken if (text := _text(messages[at]))])
    request = (rewrite and rewrite(REWRITE + request).strip()) or request
    attached = [part for at in spoken for part in _attachments(messages[at])]
    merged = _with_text({**messages[spoken[-1]], "content": attached or ""}, request)
    instructions = filter(_instructs, messages[: spoken[-1]])
    return [*map(dict, instructions), merged, *map(dict, messages[spoken[-1] + 1 :])]


def remind(messages: Messages) -> list[dict[str, Any]]:
    """The newest message ends with the user's standing instructions, found by their wording."""
    changed = list(map(dict, messages))
    *earlier, newest = _spoken(messages) or [0]
    sentences = (sentence for at in earlier for sentence in split_sentences(_text(messages[at])))
    if standing := list(dict.fromkeys(filter(_is_standing, sentences))):
        text = f"{_text(messages[newest])}\n\nRemember what I asked earlier:\n{bulleted(standing)}"
        changed[newest] = _with_text(messages[newest], text)
    return changed


def ask_first(messages: Messages) -> list[dict[str, Any]]:
    """The system message tells the model to ask for what is missing before it answers."""
    if messages and _instructs(messages[0]):
        first = _with_text(messages[0], f"{_text(messages[0])}\n\n{ASK_FIRST}")
        return [first, *map(dict, messages[1:])]
    return [{"role": "system", "content": ASK_FIRST}, *map(dict, messages)]


MITIGATIONS: dict[str, Mitigation] = {
    "recap": recap,
    "snowball": snowball,
    "drop-replies": drop_replies,
    "consolidate": consolidate,
    "remind": remind,
    "ask-first": ask_first,
}
IN_THE_MESSAGE = ("recap", "snowball", "remind")
"""These change only what the user says, so they also suit a bot that keeps its own history."""


def _restated(messages: Messages, chosen: Sequence[int]) -> list[dict[str, Any]]:
    changed, said = list(map(dict, messages)), list[str]()
    for at in _spoken(messages):
        text = _text(messages[at])
        if said and at in chosen:
            whole = f"To repeat what I have said so far:\n{bulleted(said)}\n\nAnd now:\n{text}"
            changed[at] = _with_text(messages[at], whole)
        said += [text] * bool(text)
    return changed


def _is_standing(sentence: str) -> bool:
    return bool(re.search(rf"\b(?:{_STANDING})", sentence, re.I)) and not sentence.endswith("?")


def _spoken(messages: Messages) -> list[int]:
    """The indices of the messages in which the user says or attaches something."""
    users = ((at, message) for at, message in enumerate(messages) if message.get("role") == "user")
    return [
        at
        for at, message in users
        if _text(message) or (_attachments(message) and not _is_result(message))
    ]


def _is_result(message: Mapping[str, Any]) -> bool:
    """Anthropic's format has tool results in the user's role."""
    return any(part.get("type") == "tool_result" for part in _attachments(message))


def _instructs(message: Mapping[str, Any]) -> bool:
    return message.get("role") in ("system", "developer")


def _text(message: Mapping[str, Any]) -> str:
    content = message.get("content") or ""
    if isinstance(content, str):
        return content
    return "\n".join(part["text"] for part in content if "text" in part)


def _attachments(message: Mapping[str, Any]) -> list[Any]:
    content = message.get("content") or ""
    return [] if isinstance(content, str) else [part for part in content if "text" not in part]


def _with_text(message: Mapping[str, Any], text: str) -> dict[str, Any]:
    attached = _attachments(message)
    return {**message, "content": [{"type": "text", "text": text}, *attached] if attached else text}


def mitigate(
    messages: Iterable[Any], policy: str, *, rewrite: Callable[[str], str] | None = None
) -> list[dict[str, Any]]:
    """What that `--policy` would show a model of these messages, which stay as they are.

    For `consolidate:model`, `rewrite` takes a prompt and gives your model's reply to it.
    """
    if (policy == _BY_MODEL) != bool(rewrite):
        raise InputError(f"`rewrite`, a function from a prompt to a reply, goes with {_BY_MODEL}.")
    if policy not in (*MITIGATIONS, _BY_MODEL):
        raise unknown("mitigation", policy, [*MITIGATIONS, _BY_MODEL])
    plain = list(map(_as_mapping, messages))
    return consolidate(plain, rewrite) if rewrite else MITIGATIONS[policy](plain)


def _as_mapping(message: Any) -> Mapping[str, Any]:
    """An application often appends the SDK's own reply object to its history."""
    if callable(dump := getattr(message, "model_dump", None)):
        message = dump(exclude_none=True)
    if not isinstance(message, Mapping):
        raise InputError(f"A message is a dict with `role` and `content`, not {message!r:.60}.")
    return message
