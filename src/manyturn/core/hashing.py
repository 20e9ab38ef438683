"""Digests and seeds that are the same in every process and release."""

import functools
import hashlib
import random

import msgspec

from manyturn.core.messages import Message

_canonical = msgspec.json.Encoder(order="sorted").encode


def digest(*parts: object) -> bytes:
    return hashlib.blake2b(_canonical(parts), digest_size=16).digest()


def seeded(*parts: object) -> random.Random:
    return random.Random(digest(*parts))


@functools.lru_cache(maxsize=256)
def digest_of(message: Message) -> bytes:
    """A message's digest. It is cached, since both the request and the store need it."""
    return digest(message)
