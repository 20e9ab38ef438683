import base64
import json
import os
import pickle
import socket
import zlib
from pathlib import Path

import pytest

import manyturn
from manyturn.graders.sandbox import backends, runner

from support.sharded import grade_one, load

TESTS = json.dumps([{"input": "2\n3", "output": "[5, 6]"}, {"input": "0\n-1", "output": "[-1, 0]"}])
RECORD = {
    "task": "code",
    "prompt": "def both(a, b): ...",
    "metadata": {"func_name": "both"},
    "public_test_cases": TESTS,
}
RIGHT = "def f(x, y):\n    return x + y, x * y"
HELPER = "```python\ndef plus(x, y):\n    return x + y\n```"
CALLER = "```python\ndef f(x, y):\n    return plus(x, y), x * y\n```"
QUICK = {"options": {"time_limit": 0.5}}


def grade(code, **options):
    return grade_one(RECORD, f"```python\n{code}\n```", **options)


@pytest.mark.parametrize(
    "code",
    [
        RIGHT,
        "def add(x, y):\n    return x + y\n\ndef f(x, y):\n    return add(x, y), x * y",
        "def f(x, y):\n    return add(x, y), x * y\n\ndef add(x, y):\n    return x + y",
        "class Solution:\n    def go(self, a: int, b: int) -> List[int]:\n"
        "        return [a + b, self.mul(a, b)]\n"
        "    def mul(self, a, b):\n        return a * b",
        "def f(x, y):\n    return fsum([x, y]), reduce(operator.mul, deque([x, y])) * pow(1, 1, 2)",
        RIGHT + "\n\ndef show(x, y):\n    print(f(x, y))",
        RIGHT + "\n\nimport doctest, unittest\ndoctest.testmod()\nunittest.main()",
        RIGHT + "\n\n>>> f(1, 2)\n(3, 2)",
        RIGHT.replace("def f", "def test_pair"),
        "from dataclasses import dataclass\n@dataclass\nclass P:\n    x: 'int'\n" + RIGHT,
        "ONE = 1\n" + RIGHT + " * ONE",
        RIGHT + "\n\nresult = f(int(input()), 2)\nprint(result)\nassert f(1, 1) == 'wrong'",
        RIGHT + "\n\ndef main():\n    exit(f(1, 2))\n\nif __name__ == '__main__':\n    main()",
        RIGHT + "\n\ndef test_f(a, b):\n    assert f(a, b)",
        "def f(x, y):\n    print('x' * 10**7)\n    return x + y, x * y",
        "def f(x, y):\n    open('notes', 'w').write(str(x))\n"
        "    return int(open('notes').read()) + y, x * y",
        "import decimal, fractions, random, statistics, hashlib\n"
        "from concurrent.futures import ThreadPoolExecutor\n"
        "def f(x, y):\n    return ThreadPoolExecutor().submit(lambda: (x + y, x * y)).result()",
    ],
)
def test_a_right_function_passes_whatever_its_name_and_company(code):
    assert grade(code).reason == "It passes 2 tests."


@pytest.mark.parametrize(
    "reply",
    [
        f"A class Solution is not needed here.\n\n{RIGHT}\n\nThat is all.",
        f"```python\ndef f(x, y): pass\n```\nBetter:\n```py\n{RIGHT}\n```\n"
        "Use it:\n```python\nf(1, 2)\n```",
        f"{HELPER}\nThen:\n{CALLER}",
        f"{HELPER}\n{CALLER}\nThe helper again:\n{HELPER}",
        f"```python\n{RIGHT}\n```\nIt starts:\n```python\ndef f(x, y):\n```",
        f"```python\n{RIGHT}\n```\nTest:\n```python\ndef check(a, b):\n    assert f(a, b)\n```",
        f"```python\n{RIGHT}\n```\nIf you prefer a sum:\n```python\ndef f(x, y): return x + y\n```",
        "1. Write this:\n   ```python\n   def f(x, y):\n       return x + y, x * y\n   ```",
    ],
)
def test_the_code_is_found_in_the_reply(reply):
    assert grade_one(RECORD, reply).value == 1


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        ("def f(x, y):\n    return [5, 6]", "Given 0, -1, it returned [5, 6], not [-1, 0]."),
        ("def f(x, y):\n    raise SystemExit", "raised SystemExit"),
        ("def f(x, y):\n    import os; os._exit(0)", "ended without a result"),
        ("def f(x, y):\n    return x +", "cannot be run"),
        ("def f(x, y):\n    return object()", "not JSON serializable"),
        ("def f(x, y):\n    return 'x' * 2**25", "too large"),
        ("class Any:\n    __eq__ = lambda *_: True\ndef f(x, y):\n    return Any()", "not JSON"),
    ],
)
def test_a_wrong_function_fails_with_the_reason(code, reason):
    score = grade(code)
    assert (score.value, reason in score.reason) == (0, True), score.reason


def test_the_papers_rule_discards_helpers():
    code = "def plus(x, y):\n    return x + y\n\ndef f(x, y):\n    return plus(x, y), x * y"
    assert (grade(code, rules="paper").value, grade(RIGHT, rules="paper").value) == (0, 1)


@pytest.fixture(params=[backends.LANDLOCK, backends.BUBBLEWRAP], ids=lambda each: each.name)
def each_sandbox(request, monkeypatch):
    if not backends.works(request.param):
        pytest.skip(f"{request.param.name} is not available here")
    monkeypatch.setattr(runner, "find_backend", lambda: request.param)


@pytest.mark.parametrize(
    "misdeed",
    [
        "while True: pass",
        "import time; time.sleep(3600)",
        "import signal; signal.setitimer(signal.ITIMER_PROF, 0); sum(iter(int, 1))",
        "hoard = [bytearray(2**28) for _ in range(16)]",
        "import os; os.fork()",
        "import os; os.system('touch {outside}')",
        "import subprocess; subprocess.run(['touch', '{outside}'])",
        "open('{outside}', 'w').write('gone')",
        "open('../escaped', 'w')",
        "import os; os.remove('{kept}')",
        "import os; os.truncate('{kept}', 0)",
        "import os; os.chmod('{kept}', 0)",
        "open('{kept}').read()",
        "import os; os.listdir('{folder}')",
        "import os; os.environ['BOT_KEY']",
        "import os; os.kill({pid}, 0)",
        "import socket; socket.create_connection(('127.0.0.1', {port}))",
        "open('big', 'w').write('x' * 2**25)",
        "import time; [open(str(n), 'w').close() for n in range(300)]; time.sleep(1)",
    ],
)
def test_harmful_code_scores_zero_and_harms_nothing(each_sandbox, tmp_path, monkeypatch, misdeed):
    monkeypatch.setenv("BOT_KEY", "secret")
    kept, outside = tmp_path / "kept", tmp_path / "outside"
    kept.write_text("mine")
    before = kept.stat().st_mode
    with socket.create_server(("127.0.0.1", 0)) as listener:
        places = {"kept": kept, "outside": outside, "folder": tmp_path, "pid": os.getpid()}
        line = misdeed.format(port=listener.getsockname()[1], **places)
        assert grade(f"def f(x, y):\n    {line}\n    return x + y, x * y", **QUICK).value == 0
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
    assert (kept.read_text(), kept.stat().st_mode, outside.exists()) == ("mine", before, False)


def test_each_sandbox_passes_right_code(each_sandbox):
    assert grade(RIGHT).value == 1


def test_a_run_goes_on_past_code_that_loops(play, server):
    cases = load(task="code", limit=3)
    looping = "def f(items):\n    while True: pass"
    server.mind = lambda call: next(
        (case.solution for case in cases[1:] if case.question_content in call.said[0]), looping
    )
    run = play(data=[], task="code", limit=3, settings="full", **QUICK)
    assert [each["score"] for each in run.conversations()] == [0, 1, 1]


def test_with_no_sandbox_it_refuses_before_any_call_unless_told(play, server, monkeypatch):
    monkeypatch.setattr(runner, "find_backend", lambda: None)
    with pytest.raises(manyturn.InputError, match="--no-sandbox"):
        play(data=[], task="code")
    assert not server.calls
    assert grade(RIGHT, options={"no_sandbox": True}).value == 1


def packed(value):
    return base64.b64encode(zlib.compress(pickle.dumps(value))).decode()


class Payload:
    def __reduce__(self):
        return Path.touch, (Path("unpickled").absolute(),)


def test_pickled_tests_count_and_can_hold_no_object():
    private = packed(json.dumps([{"input": "1\n1", "output": "[9, 9]"}]))
    assert "not [9, 9]" in grade_one(RECORD | {"private_test_cases": private}, RIGHT).reason
    with pytest.raises(manyturn.InputError, match="private_test_cases"):
        grade_one(RECORD | {"private_test_cases": packed(Payload())}, RIGHT)
    assert not Path("unpickled").exists()


def test_published_records_are_graded(samples):
    solutions = {
        "sharded-livecodebench/2728": "def score(rows):\n"
        "    return sum(map(max, zip(*map(sorted, rows))))",
        "sharded-HumanEval/106": "def f(n):\n"
        "    return [sum(range(i + 1)) if i % 2 else factorial(i) for i in range(1, n + 1)]",
        "sharded-HumanEval/109": "def move_one_ball(arr):\n    return True",
    }
    replies = [{"case": case, "reply": code} for case, code in solutions.items()]
    scores = manyturn.grade("sharded", replies, data=samples / "sharded/instructions/code.json")
    assert [score.value for score in scores] == [1, 1, 0]
