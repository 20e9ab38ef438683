"""The sandbox backends, their seccomp filter, and the choice of one that works on the host."""

import base64
import errno
import functools
import json
import platform
import shutil
import struct
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

_SCRIPT = Path(__file__).with_name("inside.py")
_PYTHON = (str(Path(sys.executable).resolve()), "-I", "-S", "-B", str(_SCRIPT))
_LIBRARIES = (f"{sys.base_prefix}/lib", "/usr/lib", "/usr/lib64", "/lib", "/lib64")
_READABLE = [
    path for path in (*_LIBRARIES, "/etc/ld.so.cache", "/dev/urandom") if Path(path).exists()
]
_LIMITS = {"RLIMIT_AS": 2**30, "RLIMIT_FSIZE": 2**24, "RLIMIT_NOFILE": 64, "RLIMIT_CORE": 0}

# A system call's number on x86-64 and on ARM64, which lacks some of the older calls.
_Numbers = tuple[int, int | None]

# fmt: off
_ALLOWED: dict[str, _Numbers] = {
    "read": (0, 63), "write": (1, 64), "open": (2, None), "close": (3, 57), "stat": (4, None),
    "fstat": (5, 80), "lstat": (6, None), "poll": (7, None), "lseek": (8, 62), "mmap": (9, 222),
    "mprotect": (10, 226), "munmap": (11, 215), "brk": (12, 214), "rt_sigaction": (13, 134),
    "rt_sigprocmask": (14, 135), "rt_sigreturn": (15, 139), "pread64": (17, 67), "readv": (19, 65),
    "writev": (20, 66), "access": (21, None), "select": (23, None), "sched_yield": (24, 124),
    "mremap": (25, 216), "madvise": (28, 233), "dup": (32, 23), "nanosleep": (35, 101),
    "setitimer": (38, 103), "getpid": (39, 172), "exit": (60, 93), "uname": (63, 160),
    "fsync": (74, 82), "ftruncate": (77, 46), "getcwd": (79, 17), "unlink": (87, None),
    "readlink": (89, None), "gettimeofday": (96, 169), "getrusage": (98, 165), "times": (100, 153),
    "getuid": (102, 174), "getgid": (104, 176), "geteuid": (107, 175), "getegid": (108, 177),
    "sigaltstack": (131, 132), "gettid": (186, 178), "futex": (202, 98),
    "sched_getaffinity": (204, 123), "getdents64": (217, 61), "restart_syscall": (219, 128),
    "clock_gettime": (228, 113), "clock_getres": (229, 114), "clock_nanosleep": (230, 115),
    "exit_group": (231, 94), "openat": (257, 56), "newfstatat": (262, 79), "unlinkat": (263, 35),
    "readlinkat": (267, 78), "faccessat": (269, 48), "pselect6": (270, 72), "ppoll": (271, 73),
    "set_robust_list": (273, 99), "getrandom": (318, 278), "statx": (332, 291), "rseq": (334, 293),
    "dup2": (33, None), "dup3": (292, 24),
}
# These kill the process. If they only returned an error, the code could ignore it and pass.
_FATAL: dict[str, _Numbers] = {
    "socket": (41, 198), "fork": (57, None), "vfork": (58, None), "execve": (59, 221),
    "kill": (62, 129), "execveat": (322, 281), "clone": (56, 220),
}
# fmt: on
_FCNTL: _Numbers = (72, 25)
_IOCTL: _Numbers = (16, 29)
_CLONE3 = 435
_MACHINES = {"x86_64": (0, 0xC000003E), "aarch64": (1, 0xC00000B7)}

_LOAD, _IF_EQUAL, _IF_ABOVE, _IF_SET, _RETURN = 0x20, 0x15, 0x25, 0x45, 0x06
_NUMBER, _ARCHITECTURE, _FIRST_ARGUMENT, _SECOND_ARGUMENT = 0, 4, 16, 24
_ALLOW, _KILL, _FAIL = 0x7FFF0000, 0x80000000, 0x00050000
_CLONE_THREAD = 0x10000
_F_SETFL = 4


def seccomp_filter() -> bytes:
    """A BPF program that allows only the system calls needed to compute a result.

    Landlock guards files' contents. This guards the rest: the network, other processes, files'
    modes and owners, and all that root could otherwise do. It is empty on a platform whose system
    call numbers are not listed.
    """
    if platform.system() != "Linux" or platform.machine() not in _MACHINES:
        return b""
    column, architecture = _MACHINES[platform.machine()]

    def when(number: int | None, *then: bytes) -> bytes:
        return b"" if number is None else _bpf(_IF_EQUAL, number, skip=len(then)) + b"".join(then)

    allow, kill, deny = (_bpf(_RETURN, code) for code in (_ALLOW, _KILL, _FAIL | errno.EPERM))
    threads_only = _bpf(_LOAD, _FIRST_ARGUMENT), _bpf(_IF_SET, _CLONE_THREAD, skip=1), allow, kill
    # The commands above F_SETFL include one that signals another process.
    flags_only = _bpf(_LOAD, _SECOND_ARGUMENT), _bpf(_IF_ABOVE, _F_SETFL, skip=1), deny, allow
    return b"".join(
        [
            _bpf(_LOAD, _ARCHITECTURE),
            _bpf(_IF_EQUAL, architecture, skip_if_so=1),
            kill,
            _bpf(_LOAD, _NUMBER),
            *(when(numbers[column], allow) for numbers in _ALLOWED.values()),
            when(_FATAL["clone"][column], *threads_only),
            *(when(numbers[column], kill) for numbers in _FATAL.values()),
            when(_FCNTL[column], *flags_only),
            when(_IOCTL[column], _bpf(_RETURN, _FAIL | errno.ENOTTY)),
            # A filter cannot read clone3's flags. This answer makes libc fall back to clone.
            when(_CLONE3, _bpf(_RETURN, _FAIL | errno.ENOSYS)),
            deny,
        ]
    )


def _bpf(operation: int, value: int, skip: int = 0, skip_if_so: int = 0) -> bytes:
    """One BPF instruction. `skip` is how many to jump over when its test fails."""
    return struct.pack("HBBI", operation, skip_if_so, skip, value)


class SandboxBackend(NamedTuple):
    name: str
    wrapper: Callable[[Path], Sequence[str]]
    """The command-line prefix before Python, given the scratch folder."""

    def command(self, scratch: Path) -> list[str]:
        return [*self.wrapper(scratch), *_PYTHON]

    def request(self, **work: Any) -> bytes:
        """The JSON that `inside.py` reads on standard input."""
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
        *(word for path in ("/dev/null", "/dev/urandom") for word in ("--dev-bind", path, path)),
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
def find_backend() -> SandboxBackend | None:
    """The first backend that works. A kernel or a container can forbid one that is installed."""
    if sys.platform == "darwin":
        return SEATBELT if works(SEATBELT) else None
    # Without the filter, nothing would limit processes, and Landlock would leave the network open.
    return next(filter(works, (LANDLOCK, BUBBLEWRAP)), None) if seccomp_filter() else None


def works(backend: SandboxBackend) -> bool:
    request = backend.request(sources=[], entry="abs", calls=[[-7]], seconds=10)
    with tempfile.TemporaryDirectory() as scratch:
        command = backend.command(Path(scratch).resolve())
        try:
            result = subprocess.run(
                command, input=request, cwd=scratch, env={}, capture_output=True, timeout=60
            )
        except (OSError, subprocess.TimeoutExpired):
            return False
    return result.stdout.endswith(b'{"value": 7}\n')
