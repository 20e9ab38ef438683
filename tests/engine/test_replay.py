"""What the engine promises to any suite, tried with a small one of our own."""

import asyncio
import tempfile
from pathlib import Path

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

import manyturn
from manyturn.core.case import Case, Score
from manyturn.core.errors import Fault
from manyturn.core.messages import Message
from manyturn.engine.suite import Suite
from manyturn.extend import register_suite
from manyturn.store import database
from manyturn.store.reader import Reader

from support.runs import query, summary


class Scripted(Suite):
    name = "scripted"
    settings = ("plain", "longer")
    default_settings = ("plain",)
    baseline = "plain"
    grading_roles = ("judge",)

    def files(self):
        return []

    def load(self):
        return [Case(id="only", task="talk")]

    def restore(self, stored):
        return msgspec.convert(stored, Case)

    def builds_on(self, setting):
        return "plain" if setting == "longer" else None

    async def play(self, case, chat):
        raise NotImplementedError

    async def grade(self, case, transcript, ask):
        if ask.has("judge"):
            await asyncio.gather(*(ask("judge", [Message("user", "Good?")]) for _ in range(2)))
        return [Score(task=case.task, case=case.id, value=1.0)]


class Numbering:
    """An agent whose every reply is new."""

    version = 1

    def __init__(self):
        self.shown = []

    def __call__(self, messages):
        self.shown.append([message["content"] for message in messages])
        return f"reply {len(self.shown)}"


def perform(script, agent, out, **options):
    async def play(self, case, chat):
        return await script(chat)

    register_suite(type("Scripted", (Scripted,), {"play": play}))
    return manyturn.run("scripted", agent=agent, out=out, **options)


def saying(*texts, then_fail=False):
    async def script(chat):
        for text in texts:
            await chat.say(text)
        if then_fail:
            raise Fault("the power went")

    return script


def contents(run):
    return [
        [message["content"] for message in played["messages"]] for played in run.conversations()
    ]


def test_a_reply_is_in_the_store_before_the_benchmark_sees_it(out):
    stored = []

    async def script(chat):
        await chat.say("hello")
        stored.extend(query(out, "SELECT content FROM steps JOIN messages m ON m.id = reply"))

    perform(script, Numbering(), out)
    assert stored == [("reply 1",)]


texts = st.lists(st.sampled_from(["a", "b", "c"]), min_size=1, max_size=5)


@given(first=texts, second=texts)
def test_exactly_the_requests_that_match_are_replayed(first, second):
    shared = next(
        (n for n, pair in enumerate(zip(first, second, strict=False)) if len(set(pair)) > 1),
        min(len(first), len(second)),
    )
    agent = Numbering()
    with tempfile.TemporaryDirectory() as folder:
        perform(saying(*first, then_fail=True), agent, folder)
        (conversation,) = contents(perform(saying(*second), agent, folder))
    assert conversation[::2] == second
    numbers = [*range(1, shared + 1), *range(len(first) + 1, len(first) + 1 + len(second) - shared)]
    assert conversation[1::2] == [f"reply {number}" for number in numbers]


def test_time_randomness_and_decisions_are_the_same_on_replay(out):
    seen, verdicts = [], iter([True, False])

    async def decide():
        return next(verdicts)

    async def script(chat):
        chat.wait(90)
        await chat.say(str(chat.random.random()))
        seen.append((chat.turns[0], await chat.decide("q", decide, bool)))
        if len(seen) == 1:
            raise Fault("the power went")

    agent = Numbering()
    assert not perform(script, agent, out).complete
    assert perform(script, agent, out).complete
    assert seen[0] == seen[1]
    assert len(agent.shown) == 1


def test_turns_keep_their_annotations_and_inserted_ones_cost_no_call(out):
    async def script(chat):
        await chat.insert("Nice day.", "It is.", kind="filler")
        chat.wait(60)
        await chat.say("Who am I?", case="other", gold="Ada", notes={"step": 2})

    agent = Numbering()
    (conversation,) = perform(script, agent, out).conversations()
    assert agent.shown == [["Nice day.", "It is.", "Who am I?"]]
    filler, question = conversation["turns"]
    assert [filler[key] for key in ("kind", "case", "inserted")] == ["filler", None, True]
    annotations = [question[key] for key in ("case", "time", "gold", "notes")]
    assert annotations == ["other", 60, "Ada", {"step": 2}]


async def one_more_if_longer(chat):
    await saying("a", "b", *(["c"] if chat.setting == "longer" else []))(chat)


def test_a_fork_reuses_its_parent_which_enters_the_scores_only_if_asked_for(out):
    agent = Numbering()
    run = perform(one_more_if_longer, agent, out, settings="longer")
    assert contents(run) == [["a", "reply 1", "b", "reply 2", "c", "reply 3"]]
    run = perform(one_more_if_longer, agent, out, settings="plain,longer")
    assert [row.setting for row in run.report().rows] == ["plain", "longer"]
    assert len(agent.shown) == 3


def test_a_judge_added_later_shifts_nothing_and_is_paid_once(out, server):
    agent = Numbering()
    perform(saying("a", "b"), agent, out)
    for _ in range(2):
        run = manyturn.rescore(out, helper="openai/judge", base_url=server.url)
    assert (len(agent.shown), len(server.calls)) == (2, 2)
    assert [(row["role"], row["calls"]) for row in summary(run)["spending"]] == [
        ("agent", 2),
        ("judge", 2),
    ]


def test_a_bug_in_a_suite_is_unscored_and_never_zero(out):
    async def script(chat):
        raise KeyError("oops")

    (unscored,) = summary(perform(script, Numbering(), out))["unscored"]
    assert unscored["cause"].startswith("KeyError: 'oops' (test_replay.py, line")


@pytest.mark.parametrize("policy", ["all", "window:200"])
def test_requests_are_stored_in_linear_space_and_can_be_read_back(tmp_path, policy):
    sizes = []
    for turns in (50, 400):
        agent, out = Numbering(), Path(tmp_path, str(turns))
        run = perform(saying(*(f"turn {n}" for n in range(turns))), agent, out, policy=policy)
        sizes += query(out, "SELECT sum(length(request)) FROM steps")[0]
    assert sizes[1] < 8 * 1.4 * sizes[0]
    assert run.report().rows[0].agent.endswith("Numbering" + f"+{policy}" * (policy != "all"))
    with database.reading(out) as connection:
        for step in (1, 2, 12, 400):
            request = Reader(connection).request(step)
            assert [message.content for message in request] == agent.shown[step - 1]
