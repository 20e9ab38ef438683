"""Triage with no model: each rule, the share that failed, the slices and the viewer's page."""

import csv
import json
import random
from pathlib import Path

import pytest

import manyturn

from support.chats import call, chat, imported, names
from support.commands import manyturn_command
from support.scenarios import forgetful, play
from support.viewing import viewing

ASKS = "Please give me your order number."
NOTED = "Got it, I will note that."
FAILS = call("refund_order", "Error: the payment service timed out")
WORKS = call("refund_order", "Refunded.")
OPEN = ("Book a table for Tuesday.", "It is set for Thursday.")


def after(message):
    return (*OPEN, message, "It is Tuesday, then.")


TROUBLE = {
    "loop": [
        ("Help.", ASKS, "It is A-1.", f"Sorry. {ASKS}", "A-1!", ASKS.upper()),
        (
            "Help.",
            ASKS,
            "A-1",
            "Which shop was it?",
            "Malta",
            ASKS,
            "Why?",
            "To find it.",
            "?",
            ASKS,
        ),
        ("Where is it?", [call("track", "pending")] * 3 + ["It is on its way."]),
    ],
    "user-repeats": [
        after("Please, book a table for Tuesday!"),
        after("I already told you it doesn’t work on Thursdays."),
        after("As I said, Tuesday."),
        after("For the third time: Tuesday."),
        ("¿Dónde está mi pedido?", "Hola.", "Dónde está mi pedido", "En camino."),
    ],
    "user-corrects": [
        after("No, I said Tuesday."),
        after("No that's wrong"),
        after("That's not what I asked for."),
        after("I meant the day after Monday."),
        after("You forgot the day."),
    ],
    "false-success": [("Refund it.", [FAILS, "Your order has been refunded."])],
    "dead-end": [
        (*OPEN, "Can you move it?"),
        ("Hello",),
        ("Where is my parcel?", "I'm sorry, I can't help with that.", "Thanks", "You're welcome."),
        ("Where is my parcel?", "Sorry, I didn't understand. Could you rephrase?"),
        after("Can I speak to a human?"),
        after("Forget it."),
        ("Where is my parcel?", "I don't know."),
    ],
}
SOUND = [
    ("I am Al.", NOTED, "I am 30.", NOTED, "I swim.", NOTED),
    ("Tell me another joke.", "A pun.", "Tell me another joke.", "A riddle."),
    ("Yes, go ahead please.", "First one?", "Yes, go ahead please.", "Both are gone."),
    ("What is the weather in Paris today?", "Sun.", "What is the weather in Rome today?", "Rain."),
    after("If that's wrong, I will call."),
    after("I don't think that's wrong."),
    after("My mistake, I meant Thursday."),
    after("I don't need a human for this."),
    ("I already told you last week that I moved.", "Noted."),
    ("Refund it.", [FAILS, "I could not refund it. Shall I retry?"]),
    ("Refund it.", [FAILS, WORKS, "Your order has been refunded."]),
    ("A?", [WORKS, "One."], "B?", [WORKS, "Two."], "C?", [WORKS, "Three."]),
    (*OPEN, "Thanks, that's all!"),
    (*OPEN, "ok"),
    ("Which is best?", "It depends on the size."),
    ("Is it open?", "I can't see the hours, but it usually opens at nine."),
    ("Is it open?", "I don't know.", "And the other shop?", "That one opens at nine."),
]


@pytest.mark.parametrize("group", TROUBLE)
def test_each_rule_finds_its_kind_of_trouble_and_no_other(group):
    chats = [chat(number, *messages) for number, messages in enumerate(TROUBLE[group])]
    found = manyturn.triage(imported(*chats, chat("sound", *OPEN)))
    assert names(found) == {group: [one["id"] for one in chats]}
    assert (found.failed, found.conversations) == (len(chats), len(chats) + 1)


def test_sound_chats_that_look_like_trouble_are_left_alone():
    found = manyturn.triage(imported(*(chat(n, *messages) for n, messages in enumerate(SOUND))))
    assert names(found) == {}
    assert found.share == found.low == 0 < found.high < 0.3


def test_bad_ratings_of_a_reply_or_a_whole_chat_count():
    rated = chat("reply", *OPEN, "And a cake.", "Added.")
    rated["messages"][1]["thumbs"], rated["messages"][3]["thumbs"] = "down", "up"
    folder = imported(rated, *(chat(stars, *OPEN, csat=stars) for stars in (1, 3, 5)))
    (group,) = manyturn.triage(folder).groups
    assert group.name == "bad-rating"
    assert [(one.name, one.turn) for one in group.findings] == [("reply", 1), ("1", None)]


@pytest.fixture
def shop():
    """Ten chats. One fails a check and loops, one is corrected, and one has no reply."""
    return imported(
        chat("both", "A", ASKS, "B", ASKS, "C", ASKS, plan="pro"),
        chat("corrected", *after("No, I said <b>Tuesday</b>\x1b[2J."), plan="pro"),
        chat("silent", "Anyone there?"),
        *(chat(number, *OPEN, plan="free") for number in range(7)),
        checks="every_turn: [{not_contains: order number}]",
    )


def test_a_conversation_in_two_groups_fails_once(shop):
    printed = json.loads(manyturn_command("triage", shop, "--json").stdout)
    assert (printed["conversations"], printed["failed"], printed["share"]) == (10, 3, 0.3)
    assert 0 < printed["low"] < 0.3 < printed["high"] < 0.7
    ids = {one["log"]["id"]: one["id"] for one in manyturn.open_run(shop).conversations()}
    assert {one["name"]: (one["count"], one["conversations"]) for one in printed["groups"]} == {
        "failed-check": (1, [ids["both"]]),
        "loop": (1, [ids["both"]]),
        "user-corrects": (1, [ids["corrected"]]),
        "dead-end": (1, [ids["silent"]]),
    }


def test_the_output_opens_with_a_sentence_and_quotes_examples_as_text(shop):
    printed = manyturn_command("triage", shop, "--by", "plan").stdout
    assert printed.startswith("3 of 10 conversations failed.")
    assert "1 failed a check, and 2 more" in printed and "corrected, turn 2" in printed
    assert "<b>Tuesday</b>\\x1b" in printed and "\x1b" not in printed and "(none)" in printed


def test_slices_count_each_value_and_the_chats_that_lack_the_key(shop):
    slices = manyturn.triage(shop, by="plan").slices
    assert [(one.value, one.conversations, one.failed) for one in slices] == [
        ("free", 7, 0),
        ("pro", 2, 2),
        (None, 1, 1),
    ]
    assert slices[2].groups == {"dead-end": 1}


def test_a_chat_counts_once_under_each_of_its_tags():
    run = imported(
        chat(1, *OPEN, "Can you move it?", tags=["vip", "app", "vip"]),
        chat(2, *OPEN, tags=["app"]),
        chat(3, *OPEN, tags=[]),
    )
    slices = manyturn.triage(run, by="tags").slices
    assert [(one.value, one.conversations, one.failed) for one in slices] == [
        ("app", 2, 1),
        ("vip", 1, 1),
        (None, 1, 0),
    ]


@pytest.mark.parametrize("written", [json.dumps, repr], ids=["json", "python"])
def test_a_list_or_an_object_in_a_cell_is_read_as_in_json(written):
    with Path("chats.csv").open("w", newline="") as file:
        csv.writer(file).writerows(
            [
                ["conversation_id", "user", "assistant", "tags", "account", "subject"],
                [1, *OPEN, written(["vip", "app"]), written({"plan": "pro"}), "[urgent] call"],
                [2, *OPEN, written(["app"]), written({"plan": "pro", "password": "x"}), "[1,"],
                [3, *OPEN, written([]), "", written([{"a": 1}])],
            ]
        )
    run = manyturn.import_logs("chats.csv", "out")

    def counts(key):
        return {one.value: one.conversations for one in manyturn.triage(run, by=key).slices}

    assert counts("tags") == {"app": 2, "vip": 1, None: 1}
    assert counts("account.plan") == {"pro": 2, None: 1}
    assert counts("subject").keys() == {"[urgent] call", "[1,", written([{"a": 1}])}
    assert "password" not in str([one["metadata"] for one in run.conversations()])


def test_a_failed_check_quotes_its_own_reply_when_a_setting_adds_turns():
    turns = [
        {"user": text, "expect": {"not_contains": "third"}} for text in ("1", "2", "third", "4")
    ]
    run = play({"turns": turns}, agent=forgetful, settings="irrelevant@1")
    (group,) = manyturn.triage(run.path).groups
    assert {(finding.turn, finding.quote) for finding in group.findings} == {(3, "third")}


def test_bad_input_is_named(shop):
    assert "'plan'" in manyturn_command("triage", shop, "--by", "plna", status=2).stderr
    assert "holds no run" in manyturn_command("triage", "nowhere", status=2).stderr
    with pytest.raises(manyturn.InputError, match="bye"):
        manyturn.triage(shop, bye="plan")


def test_in_a_played_run_the_suite_decides_and_a_fault_is_no_failure(out):
    def scenario(name, *said):
        turns = [{"user": text} for text in said]
        return {"id": name, "turns": turns, "overall": [{"not_contains": "oops"}]}

    def bot(messages):
        if "crash" in (said := messages[-1]["content"]):
            raise RuntimeError("down")
        return "Oops." if "slip" in said else ASKS

    scenarios = [
        scenario("passes", "A", "B", "C"),
        scenario("fails", "A", "No, I said B", "C", "slip"),
        scenario("faults", "crash", "B"),
    ]
    Path("s.json").write_text(json.dumps({"scenarios": scenarios}))
    manyturn.run("scenarios", data="s.json", agent=bot, out=out)
    found = manyturn.triage(out)
    assert names(found) == {"failed-check": ["fails", "fails"], "loop": ["fails"]}
    assert (found.conversations, found.failed, found.left_out) == (4, 2, 2)
    assert len(found.groups[1].passed) == 1
    assert {(one.key, one.value, one.failed) for one in found.slices} == {
        ("setting", "multi", 1),
        ("setting", "single", 1),
    }


def test_the_rules_quote_only_what_was_said_and_take_any_text():
    draw = random.Random(0)
    parts = [text for one in SOUND for text in one if isinstance(text, str)]
    parts += ["No, I said so.", "I don't know.", "İ’m ß", "?", "\n\n", "请再说一遍。", "no " * 900]
    texts = [
        [" ".join(draw.choices(parts, k=draw.randint(1, 2))) for _ in range(draw.randint(2, 9))]
        for _ in range(100)
    ]
    found = manyturn.triage(imported(*(chat(n, *said) for n, said in enumerate(texts))))
    assert 0 < found.failed < found.conversations == 100
    for finding in (finding for group in found.groups for finding in group.findings):
        assert finding.quote.rstrip("…") in " ".join(" ".join(texts[int(finding.name)]).split())


def test_the_viewer_shows_groups_slices_and_links(shop):
    job = manyturn.triage(shop).groups[-1].conversations[0]
    with viewing(shop) as viewer:
        assert 'href="/run/triage"' in viewer.text("/run/")
        page = viewer.text("/run/triage?by=plan")
        assert "3 of 10 conversations failed." in page and "By plan" in page
        assert "&lt;b&gt;Tuesday" in page and f"/run/conversations/{job}?group=" in page
        assert "Anyone there?" not in viewer.text("/run/triage?group=loop")
        assert viewer.ask("/run/triage?group=none").status == 404
        assert viewer.ask("/run/triage?by=none").status == 400
