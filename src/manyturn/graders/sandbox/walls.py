"""The kinds of sandbox, and which of them works on this machine."""

import base64
import functools
import json
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from manyturn.graders.sandbox.syscalls import seccomp_filter

_SCRIPT = Path(__file__).with_name("inside.py")
_PYTHON = (str(Path(sys.executable).resolve()), "-I", "-S", "-B", str(_SCRIPT))
_LIBRARIES = (f"{sys.base_prefix}/lib", "/usr/lib", "/usr/lib64", "/lib", "/lib64")
_READABLE = [it for it in (*_LIBRARIES, "/etc/ld.so.cache", "/dev/urandom") if Path(it).exists()]
_LIMITS = {"RLIMIT_AS": 2**30, "RLIMIT_FSIZE": 2**24, "RLIMIT_NOFILE": 64, "RLIMIT_CORE": 0}


class SandboxBackend(NamedTuple):
    name: str
    wrapper: Callable[[Path], Sequence[str]]
    """What goes before Python on the command line, given the scratch folder."""

    def command(self, scratch: Path) -> list[str]:
        return [*self.wrapper(scratch), *_PYTHON]

    def order(self, **work: Any) -> bytes:
        """What `inside.py` reads."""
        confinement = {
            "limits": _LIMITS,
            "landlock": self is LANDLOCK,
            "readable": _READABLE,
            "filter": base64.b64encode(b"" if self is NONE else seccomp_filter()).decode(),
        }
        return json.dumps(confinement | work).encode()


def _bubblewrap(scratch: Path) -> list[str]:
    shown = (*_READABLE, _PYTHON[0], str(_SCRIPT))
    return [
        shutil.which("bwrap") or "bwrap",
        *("--unshare-all", "--die-with-parent", "--cap-drop", "ALL"),
        *(word for path in shown if path != "/dev/urandom" for word in ("--ro-bind", path, path)),
        *(word for it in ("/dev/null", "/dev/urandom") for word in ("--dev-bind", it, it)),
        *("--bind", str(scratch), "/scratch", "--chdir", "/scratch", "--remount-ro", "/"),
    ]


def _seatbelt(scratch: Path) -> list[str]:
    shown = (sys.base_prefix, str(Path(sys.base_prefix).resolve()), "/System", "/usr/lib", "/dev")
    places = " ".join(f"(subpath {json.dumps(path)})" for path in (*shown, str(_SCRIPT)))
    profile = f"""(version 1) (deny default) (allow process-exec sysctl-read file-read-metadata)
        (allow file-read* (literal "/") {places})
        (allow file-read* file-write* (literal "/dev/null") (subpath {json.dumps(str(scratch))}))"""
    return ["/usr/bin/sandbox-exec", "-p", profile]


LANDLOCK = SandboxBackend("landlock", lambda scratch: ())
BUBBLEWRAP = SandboxBackend("bubblewrap", _bubblewrap)
SEATBELT = SandboxBackend("sandbox-exec", _seatbelt)
NONE = SandboxBackend("none", lambda scratch: ())


@functools.cache
def find_walls() -> SandboxBackend | None:
    """Each is tried, since a kernel or a container can forbid one that is installed."""
    if sys.platform == "darwin":
        return SEATBELT if works(SEATBELT) else None
    # Without the filter, nothing would limit processes, and Landlock would leave the network open.
    return next(filter(works, (LANDLOCK, BUBBLEWRAP)), None) if seccomp_filter() else None


def works(walls: SandboxBackend) -> bool:
    order = walls.order(sources=[], entry="abs", calls=[[-7]], seconds=10)
    with tempfile.TemporaryDirectory() as scratch:
        command = walls.command(Path(scratch).resolve())
        try:
            result = subprocess.run(
                command, input=order, cwd=scratch, env={}, capture_output=True, timeout=60
            )
        except (OSError, subprocess.TimeoutExpired):
            return False
    return result.stdout.endswith(b'{"value": 7}\n')
