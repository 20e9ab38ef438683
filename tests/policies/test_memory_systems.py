"""Memory systems and functions as policies, through a suite that stores once and asks many."""

import asyncio
import functools
import json
import runpy
import sqlite3
import threading
from collections import Counter
from pathlib import Path

import pytest

import manyturn
from manyturn.core.errors import InputError
from manyturn.core.tokens import count_tokens
from manyturn.extend import Case, Entry, Score, ScorePlan, Suite, register_suite

from support.commands import manyturn_command
from support.runs import query
from support.server import Raw, Server, error
from support.suites import SUITES

EXAMPLE = Path(__file__).parents[2] / "examples/memory/overlap.py"
PETS = {"dog": "Biscuit", "cat": "Marble", "parrot": "Gizmo"}
FACTS = [
    Entry(id=pet, speaker="Ann", text=f"My {pet} is {name}.", time="2023-05-08")
    for pet, name in PETS.items()
]
CHATTER = [Entry(id=f"c{n}", speaker="Bob", text=f"Chair {n} is made of oak.") for n in range(40)]
CALLS = Counter()


class Pets(Suite):
    name = "pets"
    case_type = Case
    settings, default_settings = ("evidence", "history"), ("history",)
    baseline = "evidence"

    def load(self):
        return [Case(id="home", task="pets")]

    async def play(self, case, chat):
        await chat.instruct("Be brief.")
        if chat.setting == "history":
            await chat.store(FACTS)
            await chat.store(CHATTER)
        for fact in FACTS:
            given = [fact] if chat.setting == "evidence" else None
            await chat.query(f"Who is my {fact.id}?", search_for=fact.id, entries=given)

    def plan_scores(self, case, transcript):
        questions = [turn for turn in transcript.turns if turn.kind == "question"]
        return [
            ScorePlan(
                [turn],
                [lambda context, name=name: name in context.reply],
                Score(task="pets", case=name, value=None),
            )
            for turn, name in zip(questions, PETS.values(), strict=True)
        ]


class Plain:
    def __init__(self, most=None):
        self.texts, self.most = [], most

    def add(self, turns):
        CALLS["add"] += 1
        self.texts += [turn["text"] for turn in turns]

    def search(self, query, k):
        CALLS["search"] += 1
        return [text for text in self.texts if query in text][: self.most or k]

    def memories(self):
        return self.texts

    def close(self):
        CALLS["close"] += 1


class InDatabase:
    """SQLite refuses any thread but the one that opened it."""

    def __init__(self):
        self.database = sqlite3.connect(":memory:")
        self.database.execute("CREATE TABLE said (text)")

    async def add(self, turns):
        self.database.executemany("INSERT INTO said VALUES (:text)", turns)

    async def search(self, query, k):
        rows = self.database.execute("SELECT text FROM said WHERE instr(text, ?)", [query])
        return [text for (text,) in rows]

    def close(self):
        self.database.close()
        CALLS["close"] += 1


@pytest.fixture
def ask(server, out):
    def run(policy, out=out, **options):
        register_suite(Pets)
        model = {"models": "openai/gpt-4o-mini", "base_url": server.url}
        return manyturn.run("pets", **model, policy=policy, out=out, **options)

    CALLS.clear()
    server.mind = lambda call: call.messages[0]["content"]
    return run


def values(run):
    return [score["value"] for each in run.conversations() for score in each["scores"]]


def reasons(run):
    return [score["reason"] for each in run.conversations() for score in each["scores"]]


def recalled(run):
    return [turn["notes"]["recalled"] for each in run.conversations() for turn in each["turns"]]


def test_a_history_is_stored_once_and_each_question_takes_one_call(ask, server):
    run = ask(Plain, settings="evidence,history")
    assert values(run) == [1] * 6 and len(server.calls) == 6
    assert CALLS == {"add": 2, "search": 3, "close": 1}
    prompts = [[message["content"] for message in call.messages] for call in server.calls]
    assert ["Be brief.\n\nFrom memory:\nMy cat is Marble.", "Who is my cat?"] in prompts
    given = "Be brief.\n\nFrom memory:\n[2023-05-08] Ann: My cat is Marble."
    assert [given, "Who is my cat?"] in prompts
    first, second, _ = (each for each in recalled(run) if "search_seconds" in each)
    assert list(first["memories"]) == [entry.text for entry in (*FACTS, *CHATTER)]
    assert len(first["add_seconds"]) == 2 and second.keys() == {"texts", "search_seconds"}


def last_two(messages):
    return [messages[0], *messages[-3:]]


@pytest.mark.parametrize(
    ("policy", "score"),
    [
        *[(name, 1) for name in ("all", "recap", "search:100", "retrieval:200", "paged:2k")],
        *[(name, 0) for name in ("none", "window:100", last_two)],
        *[(given, 1) for given in (InDatabase, Plain(), lambda: Plain(), [(Plain, "1k,k=3")])],
    ],
)
def test_every_policy_gets_one_layout_and_no_question_is_remembered(policy, score, ask, server):
    assert values(ask(policy)) == [score] * 3
    prompts = [call.messages for call in server.calls if "brief" in call.messages[0]["content"]]
    assert [[message["role"] for message in each] for each in prompts] == [["system", "user"]] * 3
    assert not any("Who is" in each[0]["content"] for each in prompts)


def test_the_whole_history_is_not_kept_again_for_each_question(ask, server, out):
    server.mind = lambda call: "OK."
    assert [each["spans"] for each in recalled(ask("all"))] == [[[0, 43]]] * 3
    assert query(out, "SELECT count(*) FROM messages WHERE content LIKE '%Chair 7 %'") == [(1,)]


@pytest.mark.parametrize("found", [["word " * 5000], [f"Line {n}." for n in range(5000)]])
def test_what_a_system_returns_is_held_to_the_size(found, ask, server):
    ask([(type("Greedy", (Plain,), {"search": lambda self, query, k: found}), "300,k=5000")])
    for call in server.calls:
        assert 280 < sum(count_tokens(message["content"]) + 4 for message in call.messages) <= 300


def test_an_overflow_costs_one_question_and_a_smaller_prompt_needs_no_new_search(ask, server):
    def mind(call):
        if "cat" in call.said[0] or len(call.messages[0]["content"]) > 400:
            return error(400, "maximum context length exceeded", code="context_length_exceeded")
        return call.messages[0]["content"]

    class Wordy(Plain):
        def search(self, query, k):
            return super().search(query, k) + self.texts

    server.mind = mind
    assert values(ask(Wordy)) == [1, 0, 1] and CALLS["search"] == 3


def test_a_resume_searches_and_pays_for_nothing_twice(ask, server):
    working = server.mind
    server.mind = lambda call: error(400, "No.") if "cat" in call.said[0] else working(call)
    run = ask(Plain)
    assert values(run) == [1, None, 1] and not run.complete
    server.mind = working
    assert values(ask(Plain)) == [1, 1, 1]
    assert CALLS == {"add": 2, "search": 3, "close": 1} and len(server.calls) == 4


@pytest.fixture
def never():
    yield (event := threading.Event())
    event.set()


@pytest.mark.parametrize(
    ("slip", "said"),
    [
        (lambda never: 1 / 0, "raised ZeroDivisionError"),
        (lambda never: exit(1), "raised SystemExit"),
        (lambda never: never.wait(), "did not return within 1 s"),
        (lambda never: asyncio.sleep(60), "did not return within 1 s"),
        (lambda never: None, "returned None"),
        (lambda never: "Marble", "returned a str"),
        (lambda never: [{"memory": "Marble"}], "returned a list with a dict"),
    ],
)
def test_a_failed_search_leaves_its_question_unscored_until_a_resume(
    slip, said, never, ask, server
):
    class Flaky(Plain):
        timeout = 1

        def search(self, query, k):
            CALLS[query] += 1
            return slip(never) if CALLS[query] == 1 and query == "cat" else super().search(query, k)

    run = ask(Flaky)
    assert values(run) == [1, None, 1] and said in reasons(run)[1] and not run.complete
    assert values(ask(Flaky)) == [1, 1, 1] and len(server.calls) == 3


@pytest.mark.parametrize("method", ["__init__", "add"])
def test_a_system_that_lacks_part_of_the_history_is_never_scored(method, ask, server):
    def fail(self, turns=None):
        CALLS["failed"] += 1
        raise OSError("disk full")

    run = ask(type("Broken", (Plain,), {method: fail}))
    assert values(run) == [None] * 3 and f"`{method}` of" in reasons(run)[2]
    assert CALLS["failed"] == 1 and not server.calls


@pytest.mark.parametrize("method", ["memories", "close"])
def test_a_failed_optional_method_is_a_warning(method, ask, caplog):
    assert values(ask(type("Odd", (Plain,), {method: lambda self: 1 / 0}))) == [1] * 3
    assert f"`{method}` of" in caplog.text


def test_a_function_that_hangs_is_unscored(ask, never):
    def stuck(messages):
        return never.wait() if "dog" in messages[-1]["content"] else messages

    stuck.timeout = 1
    assert values(ask(stuck)) == [None, 1, 1]


def test_a_key_in_a_result_or_a_setting_is_not_stored(ask, out, monkeypatch):
    monkeypatch.setenv("VENDOR_KEY", key := "sk-0123456789abcdefghij")

    class Leaky(Plain):
        def search(self, query, k):
            return [f"{query} {self.most}"]

    ask(Leaky(most=key))
    assert key.encode() not in (out / "run.sqlite").read_bytes()


def test_an_estimate_calls_no_memory_system(server):
    register_suite(Pets)
    CALLS.clear()
    assert manyturn.estimate("pets", model="openai/gpt-4o-mini", policy=Plain).calls == 3
    assert not CALLS


def test_other_settings_of_an_object_are_an_edit(ask):
    ask(functools.partial(Plain, most=1))
    with pytest.raises(InputError, match=r"policy of .*Plain: settings was"):
        ask(functools.partial(Plain, most=2))


@pytest.mark.parametrize(
    ("name", "code"),
    [("Overlap", EXAMPLE.read_text()), ("keep", "def keep(messages):\n    return messages\n")],
    ids=["class", "function"],
)
def test_an_edited_file_is_noticed_from_any_folder(name, code, run_command, out, monkeypatch):
    (file := Path("mine.py").absolute()).write_text(code)
    manyturn_command(*run_command, "--limit", 1, "--policy", f"mine.py:{name}")
    monkeypatch.chdir(out.parent)
    assert f"+mine:{name}" in manyturn_command("run", out).stdout
    file.write_text(f"{code}\nLIMIT = 2\n")
    for command in ("run", "diagnose"):
        assert "code was" in manyturn_command(command, out, status=2).stderr


def test_a_policy_may_move_and_get_more_time(run_command, server, out):
    Path("mine.py").write_text(EXAMPLE.read_text())
    manyturn_command(*run_command, "--limit", 1, "--policy", "mine.py:Overlap")
    calls = len(server.calls)
    Path("moved").mkdir()
    Path("mine.py").rename("moved/mine.py")
    manyturn_command("run", out, "--policy", "moved/mine.py:Overlap:timeout=900")
    manyturn_command("run", out)
    assert len(server.calls) == calls


def test_a_system_that_never_worked_can_be_mended_in_the_same_run(server, out):
    command = ["run", "recall", "--model", "vllm/any", "--base-url", server.url, "--limit", 1]
    server.mind = lambda call: "Oslo."
    Path("mine.py").write_text(EXAMPLE.read_text().replace("self.lines +=", "self.typo +="))
    manyturn_command(*command, "--policy", "mine.py:Overlap", "--out", out, status=3)
    Path("mine.py").write_text(EXAMPLE.read_text())
    manyturn_command("run", out)
    assert len(server.calls) == 10


@pytest.mark.parametrize(
    ("policy", "said"),
    [
        ("mine.py", "as in mine.py:Mine"),
        ("absent.py:Mine", "does not exist"),
        ("serach:2k", "Did you mean 'search'"),
        ("search:k=0", "has no option 'k=0'"),
        ("http://me:secret@localhost/", "no password"),
        (type("NoAdd", (), {"search": Plain.search}), r"needs the method add\(self, turns\)"),
        (type("NoK", (Plain,), {"search": lambda self, query: []}), r"search\(self, query, k\)"),
        (type("Needy", (Plain,), {"__init__": lambda self, key: None}), "no arguments"),
        (Plain(most=threading.Lock()), "cannot be copied"),
        ([Plain(1), Plain(2)], "Two policies are named"),
        ([(last_two, "2k")], "takes no size"),
        (lambda messages, extra: messages, "is no policy"),
    ],
)
def test_a_wrong_policy_is_refused_with_its_cure(policy, said, ask, server):
    with pytest.raises(InputError, match=said):
        ask(policy)
    assert not server.calls


@pytest.fixture
def served():
    with runpy.run_path(str(EXAMPLE))["make_server"](0) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_a_system_over_http_needs_a_version_to_be_extended(served, ask, out):
    run = ask(f"{served},1k,k=1")
    assert values(run) == [1] * 3 and len(recalled(run)[0]["memories"]) == 43
    assert run.report().rows[0].agent == f"openai/gpt-4o-mini+{served},1k,k=1"
    with pytest.raises(InputError, match="may have changed"):
        ask(f"{served},1k,k=1")
    for repeats in (1, 2):
        assert ask(f"{served},version=1", out=out.with_name("other"), repeats=repeats).complete
    with pytest.raises(InputError, match="version was"):
        ask(f"{served},version=2", out=out.with_name("other"))


def test_a_server_gets_the_key_and_may_lack_the_optional_methods(ask, monkeypatch, caplog):
    def mind(call):
        if call.path == "/v1/search":
            return error(500, "down") if call.body["query"] == "cat" else Raw(["Biscuit"])
        return Raw("", 204 if call.path == "/v1/add" else 404)

    monkeypatch.setenv("MANYTURN_MEMORY_KEY", "open-sesame")
    with Server(mind) as memory:
        run = ask(memory.url)
    assert values(run) == [1, None, 0] and "HTTP 500" in reasons(run)[1]
    assert memory.calls[0].headers["Authorization"] == "Bearer open-sesame"
    assert memory.calls[0].body["turns"][0].keys() == {"id", "speaker", "text", "time"}
    assert "404" not in caplog.text


def test_a_server_that_is_down_is_named_in_plain_words(ask):
    with Server(lambda call: Raw("")) as memory:
        pass
    run = ask(memory.url)
    assert values(run) == [None] * 3 and "a connection error: Cannot connect" in reasons(run)[0]


class Bot:
    """It keeps its own history."""

    def __init__(self):
        self.heard = []

    def reply(self, message):
        self.heard.append(message)
        return " ".join(self.heard)


def test_an_agent_with_its_own_memory_is_told_the_history(ask):
    run = ask(["none", "search"], agent=Bot, settings="evidence,history")
    means = {(row.agent.rpartition(":")[2], row.setting): row.mean for row in run.report().rows}
    assert means["Bot", "history"] == means["Bot", "evidence"] == 1 and len(means) == 6


def test_a_run_with_both_kinds_of_agent_resumes_and_is_diagnosed(run_command, server, out):
    Path("bots.py").write_text("def reply(message):\n    return '0'\nreply.version = '1'\n")
    policies = ["--policy", "window:1k", "--policy", f"{EXAMPLE}:Overlap"]
    manyturn_command(*run_command, "--limit", 2, "--agent", "bots.py:reply", *policies)
    calls = len(server.calls)
    manyturn_command("run", out)
    assert len(server.calls) == calls
    manyturn_command("diagnose", out)
    agents = {row["agent"] for row in json.loads(manyturn.open_run(out).report().to_json())["rows"]}
    model = "openai/gpt-4o-mini"
    assert agents == {"bots:reply", f"{model}+window:1k", f"{model}+overlap:Overlap"}


@pytest.mark.parametrize(
    "suite", [pytest.param(name, marks=[pytest.mark.slow] * (name != "memory")) for name in SUITES]
)
def test_a_system_works_in_every_suite(suite, server, out):
    server.mind = lambda call: "The answer is 1."
    model = ["--model", "vllm/any", "--base-url", server.url, "--out", out]
    manyturn_command("run", suite, *SUITES[suite], *model, "--policy", f"{EXAMPLE}:Overlap:300")
    ((searches,),) = query(out, "SELECT count(*) FROM steps WHERE role = 'search'")
    assert searches >= len(server.calls) / 2 > 0


def test_in_a_conversation_old_turns_come_back_by_search(server, out):
    said = ["My dog is Biscuit.", *(entry.text for entry in CHATTER)]
    turns = [*({"user": text} for text in said), {"user": "Who is my dog?"}]
    turns[-1]["expect"] = [{"contains": "Biscuit"}]
    Path("talk.json").write_text(json.dumps({"scenarios": [{"id": "dog", "turns": turns}]}))
    server.mind = lambda call: call.messages[0]["content"] if "Who" in call.said[-1] else "OK."
    model = {"model": "vllm/any", "base_url": server.url, "settings": "multi"}
    run = manyturn.run("scenarios", data="talk.json", **model, policy="search:200", out=out)
    assert values(run) == [1] and server.calls[-1].said[-2] == said[-1]
