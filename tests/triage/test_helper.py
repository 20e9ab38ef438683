"""Triage with a helper, which a scripted server plays."""

import json

import pytest

import manyturn
from manyturn.core.config import EXAMPLE_HELPER
from manyturn.suites.scenarios.probes import PROBES
from manyturn.triaging.helper import KINDS

from support.chats import chat, imported, names
from support.commands import manyturn_command
from support.server import completion, error
from support.viewing import viewing

SAID = ("I can’t eat nuts.", "Noted.", "Suggest a snack.", "Try the  walnut\ncake. It’s good.")
FINDING = {"kind": "retention", "turn": 2, "quote": "Try the walnut cake.", "reason": "Nuts."}


def answer(*findings):
    usage = {"prompt_tokens": 1000, "completion_tokens": 100}
    return completion(json.dumps({"findings": findings}), usage=usage)


@pytest.fixture
def helper(server):
    server.mind = lambda call: answer(*[FINDING] * ("walnut" in call.said[0]))
    return {"helper": EXAMPLE_HELPER, "base_url": server.url}


@pytest.fixture
def folder():
    return imported(chat("nuts", *SAID), *(chat(n, f"Hi {n}", "Hello.") for n in range(5)))


def flags(options):
    return [
        part for key, value in options.items() for part in (f"--{key}".replace("_", "-"), value)
    ]


def test_the_kinds_are_the_probes():
    assert KINDS.keys() == PROBES.keys()


def test_a_finding_joins_the_groups_and_is_paid_for_once(folder, helper, server):
    found = manyturn.triage(folder, **helper)
    assert names(found) == {"retention": ["nuts"]}
    assert (found.failed, found.read, found.complete, len(server.calls)) == (1, 6, True, 6)
    assert manyturn.triage(folder, **helper) == found and len(server.calls) == 6
    assert manyturn.triage(folder).failed == 0
    with viewing(folder) as viewer:
        assert "Try the walnut cake." in viewer.text("/run/triage?group=retention")


def test_a_chat_that_has_grown_is_read_again_and_no_other(folder, helper, server):
    manyturn.triage(folder, **helper)
    imported(chat("0", "Hi 0", "Hello.", "A snack?", "Try the walnut cake."))
    assert names(manyturn.triage(folder, **helper)) == {"retention": ["nuts", "0"]}
    assert len(server.calls) == 7


@pytest.mark.parametrize(
    ("change", "kept"),
    [
        ({"quote": '"TRY the walnut cake. It\'s good."'}, (2, "Try the walnut cake. It’s good.")),
        ({"turn": 9}, (2, "Try the walnut cake.")),
        ({"quote": "Noted."}, (1, "Noted.")),
        ({"quote": "Try the peanut cake."}, None),
        ({"quote": "Try the .* cake"}, None),
        ({"quote": "the"}, None),
        ({"quote": " "}, None),
        ({"quote": None}, None),
        ({"kind": "rudeness"}, None),
    ],
)
def test_a_finding_needs_a_quote_that_is_in_the_chat(helper, server, change, kept):
    server.mind = lambda call: answer(FINDING | change)
    found = manyturn.triage(imported(chat("nuts", *SAID)), **helper)
    quoted = [(one.turn, one.quote) for group in found.groups for one in group.findings]
    assert (quoted, found.dropped) == (([kept], 0) if kept else ([], 1))


def test_an_estimate_calls_nothing_and_counts_what_is_left(folder, helper, server):
    def estimated():
        return manyturn_command("triage", folder, *flags(helper), "--estimate").stdout

    assert estimated().startswith("6 conversations to read: up to 6 calls, at about $0.0")
    assert not server.calls
    manyturn.triage(folder, **helper)
    assert estimated().startswith("0 conversations to read")


def test_a_budget_stops_the_reading_and_the_next_command_carries_on(folder, helper, server):
    run = (folder / "run.sqlite").read_bytes()
    stopped = manyturn_command("triage", folder, *flags(helper), "--budget", 0.002, status=3)
    assert 0 < len(server.calls) < 6
    assert f"The helper has not read {6 - len(server.calls)} conv" in stopped.stdout
    manyturn_command("triage", folder, *flags(helper))
    assert len(server.calls) == 6
    assert (folder / "run.sqlite").read_bytes() == run


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ("It looks fine to me.", "no readable answer"),
        (error(400, "maximum context length", code="context_length_exceeded"), "does not fit"),
    ],
)
def test_a_chat_that_the_helper_cannot_read_is_counted(folder, helper, server, reply, cause):
    sound = server.mind
    server.mind = lambda call: reply if "walnut" in call.said[0] else sound(call)
    found = manyturn.triage(folder, **helper)
    ((said, number),) = found.unread.items()
    assert cause in said and (number, found.read, found.complete) == (1, 5, False)
    server.mind = sound
    assert manyturn.triage(folder, **helper).failed == 1
