"""A run's winning mitigation, for the user's own application."""

from collections.abc import Callable
from typing import Any

from manyturn.agents.policies.mitigations import MITIGATIONS, Messages, consolidate
from manyturn.core.errors import InputError, unknown

_BY_MODEL = "consolidate:model"


def mitigate(
    messages: Messages, policy: str, *, rewrite: Callable[[str], str] | None = None
) -> list[dict[str, Any]]:
    """What that `--policy` would show a model of these messages, which stay as they are.

    For `consolidate:model`, `rewrite` takes a prompt and gives your model's reply to it.
    """
    if (policy == _BY_MODEL) != bool(rewrite):
        raise InputError(f"`rewrite`, a function from a prompt to a reply, goes with {_BY_MODEL}.")
    if policy not in (*MITIGATIONS, _BY_MODEL):
        raise unknown("mitigation", policy, [*MITIGATIONS, _BY_MODEL])
    return consolidate(messages, rewrite) if rewrite else MITIGATIONS[policy](messages)
