"""The certificates to trust, named as they are for other Python tools."""

import os
import ssl
from pathlib import Path

import certifi

from manyturn.core.errors import InputError

_BUNDLE_VARIABLES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")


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
