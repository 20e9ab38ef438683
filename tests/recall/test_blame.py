"""`diagnose` on planted faults in storing, retrieving and reading."""

import json

import pytest

import manyturn

from support.commands import manyturn_command
from support.recall import PLANTED, diagnosed, read, reader, system
from support.server import Server
from support.viewing import viewing

SMALL = {"histories": 1, "length": 300, "questions": 15}


@pytest.mark.parametrize("seed", [0, 1], ids=["verbatim", "reworded"])
@pytest.mark.parametrize("cause", PLANTED)
def test_a_planted_fault_is_named(cause, seed, out):
    found = diagnosed(*PLANTED[cause](seed), out, SMALL, seed)
    assert [finding.cause for finding in found.findings] == [cause] * bool(cause)


@pytest.mark.parametrize("fault", ["drops", "hides"])
def test_without_memories_two_causes_cannot_be_told_apart(fault, out):
    (finding,) = diagnosed(system(lists=False, **{fault: 0.5}), reader(), out, SMALL).findings
    assert finding.causes == {"storing-or-retrieving": finding.failures}


class Unlistable(system(drops=0.5)):
    async def memories(self):
        raise ValueError("nope")


def newest(messages):
    return [messages[0], *messages[-3:]]


@pytest.mark.parametrize(
    ("policy", "advice"),
    [
        (system(lists=False, drops=0.5), "the system has no such method"),
        (Unlistable, "`memories()` failed"),
        (newest, "no separate steps"),
    ],
)
def test_advice_fits_the_reason_that_the_store_cannot_be_seen(policy, advice, out):
    (finding,) = diagnosed(policy, reader(), out, SMALL).findings
    assert finding.cause == "storing-or-retrieving" and advice in finding.misses[0].why


def test_each_of_several_causes_is_explained(out):
    (finding,) = diagnosed(system(drops=0.3), reader(blind_spots=0.5), out, SMALL).findings
    said = " ".join(manyturn_command("report", out).stdout.split())
    assert f"In {finding.causes['reading']} of {finding.failures} misses, the model" in said
    assert f"In {finding.causes['storing']} of {finding.failures} misses, the memory" in said


@pytest.mark.parametrize(
    ("policy", "slips"), [(system(1, hides=0.3, rewords=True), 0.1), (system(2), 0.2)]
)
def test_the_reports_example_is_a_miss_with_the_cause_that_it_names(policy, slips, out):
    options = {"histories": 3, "length": "2k"}
    (finding,) = diagnosed(policy, reader(1, slips, blind_spots=0.2), out, options).findings
    shown = json.loads(manyturn.open_run(out).report().to_json())["example"]["introduction"]
    (miss,) = (miss for miss in finding.misses if f" {miss.case}." in shown)
    assert (miss.cause, miss.recurs) == (finding.cause, True)


def test_no_call_is_spent_on_why_no_memory_fails(out):
    found = diagnosed("none", reader(), out, SMALL)
    assert (found.findings, found.calls) == ([], 0)
    assert "missed 12 of 15 questions. It has no memory" in found.notes[0]


def test_a_system_that_drops_dates_fails_in_storing(out):
    class Timeless(system()):
        async def add(self, turns):
            await super().add([turn | {"time": "1 May 2020"} for turn in turns])

    (finding,) = diagnosed(Timeless, reader(), out, SMALL, task="temporal").findings
    assert finding.causes == {"storing": 3}


def test_a_reader_that_a_long_prompt_throws_fails_in_reading(out):
    class Everything(system(rewords=True)):
        async def search(self, query, k):
            return self.texts

    def reply(messages):
        return read(messages) if messages[0]["content"].count("\n") < 20 else "Timbuktu"

    (finding,) = diagnosed(Everything, reply, out, SMALL).findings
    assert finding.causes == {"reading": 15}
    assert finding.misses[0].experiments == {"evidence": 1, "again": 0, "returned": 1, "stored": 1}


def test_experiments_are_paid_for_once_and_never_call_the_memory_system(out):
    notes, agent = system(drops=0.5), reader()
    manyturn.run("recall", agent=agent, policy=notes, options=SMALL, out=out)
    before = manyturn.open_run(out).report().rows, len(notes.adds)
    first = manyturn.diagnose(out, agent=agent, policy=notes)
    assert len(agent.calls) == 30 + first.calls
    assert manyturn.diagnose(out, agent=agent, policy=notes) == first
    assert len(agent.calls) == 30 + first.calls
    assert (manyturn.open_run(out).report().rows, len(notes.adds)) == before


def test_the_command_and_the_viewer_show_each_miss_beside_its_evidence(out, tmp_path):
    (tmp_path / "scripted.py").write_text(
        "from support.recall import system\n"
        "class Mine(system()):\n"
        "    async def search(self, query, k):\n"
        "        return ['<script>nothing</script>']\n"
    )
    with Server(lambda call: read(call.messages)) as server:
        model = {"model": "openai/gpt-4o-mini", "base_url": server.url}
        manyturn.run("recall", **model, policy="scripted.py:Mine", options=SMALL, out=out)
        estimate = manyturn_command("diagnose", out, "--estimate").stdout
        found = json.loads(manyturn_command("diagnose", out, "--json").stdout)
        assert f"up to {found['calls']} calls" in estimate
        assert "retrieving in 12 misses" in manyturn_command("diagnose", out).stdout
    miss = found["findings"][0]["misses"][0]
    with viewing(out) as viewer:
        assert "All 12 misses" in viewer.text("/out/")
        page = viewer.text(f"/out/conversations/{miss['conversation']}?score=0")
    evidence, stored, returned = page.split("<h4>")[1:]
    assert miss["evidence"][0] in evidence and miss["evidence"][0] in stored
    assert "&lt;script&gt;nothing" in returned and "<script>nothing" not in page
