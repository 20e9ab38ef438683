"""The command line, in a process of its own, as a user runs it."""

import json
import subprocess
import sys
import time


def start(*arguments, **options):
    pipe = subprocess.PIPE
    command = [sys.executable, "-m", "manyturn", *map(str, arguments)]
    return subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, text=True, **options)


def manyturn_command(*arguments, stdin="", status=0, timeout=240):
    with start(*arguments) as process:
        try:
            out, err = process.communicate(stdin, timeout)
        finally:
            process.kill()
    assert "Traceback" not in err, err
    assert process.returncode == status, err
    return subprocess.CompletedProcess(arguments, process.returncode, out, err)


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.005)
