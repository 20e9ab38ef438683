"""Digests and seeds that are the same in every process and release."""

import hashlib
import random

import msgspec

_canonical = msgspec.json.Encoder(order="sorted").encode


def digest(*parts: object) -> bytes:
    return hashlib.blake2b(_canonical(parts), digest_size=16).digest()


def seeded(*parts: object) -> random.Random:
    return random.Random(digest(*parts))
