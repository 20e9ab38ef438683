"""What passes between the driver and a worker. The driver fetches calls, so it needs no port."""

import sqlite3
from collections.abc import Awaitable
from typing import Any, NamedTuple

from manyturn.core.errors import Fault, ManyturnError, describe
from manyturn.core.secrets import without_secrets

CALL_MODEL, CLOSE_SESSION = "call a model", "close a session"


class Call(NamedTuple):
    number: int
    job: str
    name: str
    """A method of the journal, or one of the two above."""
    arguments: tuple[Any, ...]


class Result(NamedTuple):
    """An error travels as a value, since Ray would log one that is raised, and reword it."""

    value: Any = None
    error: BaseException | None = None

    def unwrap(self) -> Any:
        if self.error:
            raise self.error
        return self.value


async def result_of(work: Awaitable[Any]) -> Result:
    try:
        return Result(await work)
    except (ManyturnError, sqlite3.OperationalError) as error:
        return Result(error=error)
    except Exception as error:  # It may not survive the journey.
        return Result(error=Fault(without_secrets(describe(error))))
