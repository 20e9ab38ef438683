"""Calls a model's function in the sandbox, without ever blocking the event loop."""

import asyncio
import contextlib
import os
import signal
import tempfile
from asyncio.subprocess import PIPE, Process
from collections.abc import AsyncGenerator, Sequence
from pathlib import Path
from typing import Any

from manyturn.core.errors import Fault, InputError
from manyturn.core.text import read_json, shorten
from manyturn.graders.sandbox.backends import NONE, SandboxBackend, find_backend

_RESULT_BYTES = 2**24
_SCRATCH_BYTES, _SCRATCH_FILES = 2**25, 200
_START_SECONDS = 120
# The limit is on processor time. This multiple of it in wall time catches code that only waits.
_WALL_TIME_FACTOR = 4
_POLL_SECONDS = 0.05


class CodeFailed(Exception):
    """The model's code gave no result. The message completes "It …"."""


class Sandbox:
    def __init__(self, seconds: float, allow_none: bool) -> None:
        self._seconds, self._allow_none = seconds, allow_none
        self._cores = asyncio.Semaphore(os.cpu_count() or 1)

    def backend(self) -> SandboxBackend:
        if found := find_backend():
            return found
        if self._allow_none and os.name == "posix":
            return NONE
        raise InputError(
            "Grading runs code that the model wrote, and this machine has no sandbox for it. "
            "Use Linux 6.2 or later, or install bubblewrap. In a container that you can throw "
            "away, you may pass --no-sandbox."
        )

    async def call(
        self, sources: Sequence[str], entry: str, calls: Sequence[Sequence[Any]]
    ) -> AsyncGenerator[Any]:
        """Runs `sources`, then yields what the expression `entry` returns for each call."""
        backend = self.backend()
        request = backend.request(sources=sources, entry=entry, calls=calls, seconds=self._seconds)
        async with self._cores, _process(backend) as (process, scratch):
            await _start(process, request)
            for _ in calls:
                yield await self._result(process, scratch)

    async def _result(self, process: Process, scratch: Path) -> Any:
        assert process.stdout
        line = asyncio.ensure_future(process.stdout.readline())
        try:
            for _ in range(1 + int(self._seconds * _WALL_TIME_FACTOR / _POLL_SECONDS)):
                if (await asyncio.wait([line], timeout=_POLL_SECONDS))[0]:
                    break
                if _overfull(scratch):
                    raise CodeFailed("wrote too many files or bytes")
            else:
                raise CodeFailed(f"took over {self._seconds:g} s")
            if not line.result():
                raise CodeFailed(await self._exit_reason(process))
            report = read_json(line.result().decode())
            if "error" in report:
                raise CodeFailed(f"raised {shorten(str(report['error']), 200)}")
            return report["value"]
        except (ValueError, RecursionError, LookupError, TypeError):
            raise CodeFailed("returned something too large or too strange to read") from None
        finally:
            line.cancel()

    async def _exit_reason(self, process: Process) -> str:
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(process.wait(), 2)
        status = process.returncode or 0
        match -status if status < 0 else status - 128:  # bubblewrap passes a signal on as 128 + n.
            case signal.SIGPROF:
                return f"took over {self._seconds:g} s"
            case signal.SIGSYS:
                return "tried to start a process, send a signal or use the network"
        return "ended without a result"


@contextlib.asynccontextmanager
async def _process(backend: SandboxBackend) -> AsyncGenerator[tuple[Process, Path]]:
    with tempfile.TemporaryDirectory(prefix="manyturn-", ignore_cleanup_errors=True) as folder:
        scratch = Path(folder).resolve()
        process = await asyncio.create_subprocess_exec(
            *backend.command(scratch),
            stdin=PIPE,
            stdout=PIPE,
            stderr=PIPE,
            cwd=scratch,
            env={},
            limit=_RESULT_BYTES,
            start_new_session=True,
        )
        try:
            yield process, scratch
        finally:
            if process.returncode is None:
                with contextlib.suppress(ProcessLookupError, PermissionError):
                    os.killpg(process.pid, signal.SIGKILL)
            await process.communicate()


async def _start(process: Process, request: bytes) -> None:
    """Sends the request. A failure before the model's code runs is a `Fault`, not a low score."""
    assert process.stdin and process.stdout and process.stderr
    with contextlib.suppress(TimeoutError, ConnectionError):
        async with asyncio.timeout(_START_SECONDS):
            process.stdin.write(request)
            await process.stdin.drain()
            process.stdin.close()
            if await process.stdout.readline():
                return
            said = (await process.stderr.read()).decode(errors="replace")
            raise Fault(f"The sandbox did not start: {shorten(said[-300:], 300)}")
    raise Fault("The sandbox did not start.")


def _overfull(scratch: Path) -> bool:
    sizes: list[int] = []
    with contextlib.suppress(FileNotFoundError):
        sizes += (entry.lstat().st_size for entry in scratch.iterdir())
    return len(sizes) > _SCRATCH_FILES or sum(sizes) > _SCRATCH_BYTES
