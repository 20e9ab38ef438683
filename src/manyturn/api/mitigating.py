"""A run's winning mitigation, for the user's own application."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from manyturn.agents.policies.mitigations import MITIGATIONS, consolidate
from manyturn.core.errors import InputError, unknown

_BY_MODEL = "consolidate:model"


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
