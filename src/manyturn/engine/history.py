"""A request in terms of the one before, so that a long conversation stays linear in size."""

import hashlib
from collections.abc import Sequence

from manyturn.core.hashing import digest_of
from manyturn.core.job import Piece
from manyturn.core.messages import Message


class RollingHash:
    """Hashes a list of messages, reading only those that were added since the last one."""

    def __init__(self) -> None:
        self._messages: Sequence[Message] = ()
        self._state = hashlib.blake2b(digest_size=16)

    def of(self, messages: tuple[Message, ...]) -> bytes:
        if not extends(messages, self._messages):
            self._messages, self._state = (), hashlib.blake2b(digest_size=16)
        for message in messages[len(self._messages) :]:
            self._state.update(digest_of(message))
        self._messages = messages
        return self._state.digest()


def extends(messages: Sequence[Message], earlier: Sequence[Message]) -> bool:
    return messages[: len(earlier)] == earlier


def as_pieces(messages: tuple[Message, ...], earlier: tuple[Message, ...]) -> tuple[Piece, ...]:
    """`messages` as slices of `earlier`, and whatever is new."""
    if earlier and extends(messages, earlier):
        return ((0, len(earlier)), *messages[len(earlier) :])
    positions = {message: index for index, message in enumerate(earlier)}
    pieces: list[Piece] = []
    for message in messages:
        last = pieces[-1] if pieces else None
        if isinstance(last, tuple) and earlier[last[1] : last[1] + 1] == (message,):
            pieces[-1] = (last[0], last[1] + 1)
        elif message in positions:
            pieces.append((positions[message], positions[message] + 1))
        else:
            pieces.append(message)
    return tuple(pieces)
