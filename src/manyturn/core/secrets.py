"""Keeps keys out of text that came from code which is not ours."""

import os
import re

# Shorter keys may be words such as "placeholder", which a reply can use in good faith.
REAL_KEY_LENGTH = 16

_SECRET_NAME = re.compile("KEY|TOKEN|SECRET|PASSWORD|CREDENTIAL", re.IGNORECASE)


def secrets_in_environment(shortest: int = 8) -> dict[str, str]:
    named = ((name, value) for name, value in os.environ.items() if _SECRET_NAME.search(name))
    return {name: value for name, value in named if len(value) >= shortest}


def without_secrets(text: str, secrets: dict[str, str] | None = None) -> str:
    for name, value in (secrets_in_environment() if secrets is None else secrets).items():
        text = text.replace(value, f"[{name}]")
    return text
