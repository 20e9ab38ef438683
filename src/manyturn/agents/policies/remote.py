"""A memory system behind an HTTP address, with a POST for each of its methods."""

import os
import uuid
from collections.abc import Mapping, Sequence
from typing import Any

from manyturn.core.errors import Fault
from manyturn.core.text import shorten
from manyturn.models.failures import Failure
from manyturn.models.network import Connection

KEY_VARIABLE = "MANYTURN_MEMORY_KEY"
_NOT_OFFERED = (404, 405, 501)


class RemoteMemory:
    """One history on the server, under an id that no other has had."""

    def __init__(self, url: str, timeout: float) -> None:
        self._url, self._timeout = url, timeout
        self._history = uuid.uuid4().hex
        self._connection: Connection | None = None

    async def add(self, turns: Sequence[Mapping[str, str]]) -> None:
        await self._post("add", turns=turns)

    async def search(self, query: str, k: int) -> Any:
        return await self._post("search", query=query, k=k)

    async def memories(self) -> Any:
        return await self._post("memories", optional=True)

    async def close(self) -> None:
        try:
            await self._post("close", optional=True)
        finally:
            if self._connection:
                await self._connection.close()

    async def _post(self, method: str, optional: bool = False, **fields: Any) -> Any:
        if self._connection is None:
            key = os.getenv(KEY_VARIABLE, "").strip()
            headers = {"Authorization": f"Bearer {key}"} if key else {}
            self._connection = Connection(self._url, headers, 2 * self._timeout)
        try:
            body = {"history": self._history, **fields}
            response = await self._connection.send(f"{self._url}/{method}", body)
        except Failure as failure:
            raise Fault(f"a connection error: {failure.message}") from None
        if optional and response.status in _NOT_OFFERED:
            return None
        if not 200 <= response.status < 300:
            raise Fault(f"HTTP {response.status}: {shorten(response.text, 200)}")
        return response.body
