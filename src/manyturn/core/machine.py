"""What manyturn takes from the machine: its cache folder, its certificates and the keys to hide."""

import functools
import json
import os
import re
import ssl
from collections.abc import Callable
from pathlib import Path

import certifi
import platformdirs

from manyturn.core.errors import InputError
from manyturn.core.text import well_formed

# Shorter keys may be words such as "placeholder", which an innocent reply can hold.
REAL_KEY_LENGTH = 16

_SECRET_NAME = re.compile("KEY|TOKEN|SECRET|PASSWORD|CREDENTIAL", re.IGNORECASE)
_BUNDLE_VARIABLES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")


def cache_folder() -> Path:
    return Path(os.getenv("MANYTURN_CACHE") or platformdirs.user_cache_dir("manyturn"))


def trusted_certificates() -> ssl.SSLContext:
    context = ssl.create_default_context()
    bundles = {name: Path(os.environ[name]) for name in _BUNDLE_VARIABLES if os.getenv(name)}
    # python.org's macOS build comes with no certificates of its own.
    for name, path in (bundles or {"certifi": Path(certifi.where())}).items():
        try:
            context.load_verify_locations(*((None, path) if path.is_dir() else (path,)))
        except OSError as error:
            raise InputError(
                f"{name} names {path}, which holds no readable certificates ({error.strerror}). "
                "Point it at a PEM file."
            ) from None
    return context


def secrets_in_environment(shortest: int = 8) -> dict[str, str]:
    named = ((name, value) for name, value in os.environ.items() if _SECRET_NAME.search(name))
    return {name: value for name, value in named if len(value) >= shortest}


def without_secrets(text: str, secrets: dict[str, str] | None = None) -> str:
    """Text from a user's code, made safe to store: with no key, and `well_formed`."""
    known = secrets_in_environment() if secrets is None else secrets
    # The longest goes first, since one key may hold another. A tool's arguments are JSON.
    for name, value in sorted(known.items(), key=lambda pair: -len(pair[1])):
        for written in (value, json.dumps(value, ensure_ascii=False)[1:-1]):
            text = text.replace(written, f"[{name}]")
    return str(well_formed(text))


def key_hider() -> Callable[[str], str]:
    """`without_secrets` for replies and tools' results, in which a short key may be a word."""
    return functools.partial(without_secrets, secrets=secrets_in_environment(REAL_KEY_LENGTH))
