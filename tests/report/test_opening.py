"""What a report says first, in every format."""

import html
import json
import re
from pathlib import Path

import pytest

import manyturn
from manyturn.graders.checks.registry import CHECKS, NamedCheck, named_check
from manyturn.graders.checks.wording import expectation

from support.commands import manyturn_command
from support.memory import play_memory
from support.rememberer import remember

LABELS = ("What was tested", "Result", "How sure", "What to do next")
DAYS = ("Monday", "Tuesday")


def takes_day(index):
    """A bot that answers with the day of the first (0) or last (-1) message that names one."""

    def bot(messages):
        said = (message["content"] for message in messages if message["role"] == "user")
        days = [found[-1] for text in said if (found := re.findall(r"\w+day\b", text))]
        return f"It comes on {days[index]}."

    return bot


def broken(messages):
    raise ConnectionError("no route")


def play_deliveries(agent, out, scenarios=12):
    turns = [
        {"user": f"Deliver it on {DAYS[0]}."},
        {"user": "Is it wrapped?", "kind": "filler"},
        {"user": f"Make that {DAYS[1]}."},
        {"user": "When will it come?", "expect": [{"contains": DAYS[1]}]},
    ]
    listed = [{"id": f"order-{n}", "turns": turns, "critical": n == 5} for n in range(scenarios)]
    Path("orders.json").write_text(json.dumps({"scenarios": listed}))
    return manyturn.run("scenarios", data="orders.json", agent=agent, out=out).path


def visible(page):
    body = Path(page).read_text().partition("<body>")[2]
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", body)).split())


def in_every_format(folder):
    """The words of the terminal's, the Markdown and the HTML report."""
    manyturn_command("report", folder, "--html", "report.html")
    printed = (manyturn_command("report", folder, *flag).stdout for flag in ([], ["--markdown"]))
    unmarked = (" ".join(re.sub(r"\\|&#8203;|\*\*", "", text).split()) for text in printed)
    return [*unmarked, visible("report.html")]


def is_in_order(text, *parts):
    places = [text.index(part) for part in parts]
    return places == sorted(places)


def test_sentences_come_first_then_the_critical_failure_beside_its_pass_then_tables():
    for text in in_every_format(play_deliveries(takes_day(0), "run")):
        assert is_in_order(
            text,
            "drops from 100% to 0%",
            "1 scenario marked as critical failed: order-5.",
            *LABELS,
            "manyturn diagnose run",
            "This is the scenario order-5",
            "Passes when the user says all that matters in one message",
            "Fails when the conversation is played turn by turn",
            "Is it wrapped?",
            'It does not contain "Tuesday".',
            "What the names below mean",
            "Gap from single",
        )
        assert "on 12 scenarios from orders.json" in text
        assert "The loss of 100 points is unlikely to be chance." in text


@pytest.mark.parametrize(
    ("agent", "scenarios", "verdict", "tone"),
    [
        (takes_day(-1), 12, "scores 100%, with no clear drop", "passed"),
        (takes_day(0), 2, "on too few scenarios to be sure", "failed"),
        (lambda messages: "Sorry.", 12, "scores 0% on everything", "failed"),
        (broken, 2, "Nothing was scored", "failed"),
    ],
)
def test_the_verdict_tells_good_from_unsure_from_zero_from_crashed(agent, scenarios, verdict, tone):
    folder = play_deliveries(agent, "run", scenarios)
    opening = json.loads(manyturn_command("report", folder, "--json").stdout)["opening"]
    assert opening["verdict"].endswith(verdict) and opening["tone"] == tone
    assert all(opening["verdict"] in text for text in in_every_format(folder))


def test_spans_are_in_order_of_size_and_each_has_the_same_gap_in_every_format(out):
    def short_of_memory(messages):
        return remember(messages[-12:])

    run = play_memory(out, short_of_memory, span="4k,1k", limit=1, tasks=["colours", "name_list"])
    headlines = json.loads(run.report().to_json())["headlines"]
    assert [each["setting"] for each in headlines] == [
        "isolated",
        "interleaved@1k",
        "interleaved@4k",
    ]
    for text in in_every_format(out):
        for section in ("What the names below mean", "all tasks", "The agent's cost and time"):
            assert is_in_order(text.partition(section)[2], "interleaved@1k", "interleaved@4k")
        assert "The paper's total" not in text
    chart = Path("report.html").read_text().partition("over all tasks")[2].partition("</svg>")[0]
    for each in headlines[1:]:
        assert f"{each['setting']}: {100 * each['gap'][0]:+.1f} (".replace("+0.0", "0.0") in chart
    assert "The paper's total" in manyturn_command("report", out, "--paper").stdout


def test_a_grid_that_leaves_out_cases_keeps_those_that_failed():
    turns = [{"user": f"Say {n}.", "expect": [{"contains": "ok"}]} for n in range(60)]
    Path("long.json").write_text(json.dumps({"id": "long", "turns": turns}))

    def bot(messages):
        return "no" if "Say 59." in messages[-1]["content"] else "ok"

    manyturn.run("scenarios", data="long.json", agent=bot, settings="multi", out="run")
    assert "50 of 60 columns" in in_every_format("run")[-1]
    assert 'title="long, turn 60: failed"' in Path("report.html").read_text()


def test_the_method_of_imported_results_says_that_the_scores_are_as_logged(samples):
    log = samples / "sharded/logs/math_anthropic_claude-3-haiku.jsonl.gz"
    manyturn_command("import", log, "--out", "run")
    text = in_every_format("run")[-1]
    assert "The scores are as logged" in text and "strict" not in text


def test_a_comparison_opens_with_sentences_and_its_page_marks_the_warning():
    runs = play_deliveries(takes_day(-1), "old"), play_deliveries(takes_day(0), "new")
    printed = " ".join(manyturn_command("compare", *runs).stdout.split())
    manyturn_command("compare", *runs, "--html", "changes.html")
    for text in (printed, visible("changes.html")):
        parts = ("“new” is worse than “old”", "critical got worse", "was compared", *LABELS[1:3])
        assert is_in_order(text, *parts)
    assert "<code>compare --gate</code>" in Path("changes.html").read_text()
    page = visible("changes.html")
    assert "from the run “old” to the run “new”" in page and "Before (run “old”)" in page
    assert "wider than a single run's report would give, since the table" in page
    assert "order-5 in multi fell from a pass to a fail" in page and "own noise" not in page
    assert "equal on these cases" in printed and "more cases" not in printed
    assert "--html" in printed and "--html" not in visible("changes.html")
    assert '<p class="warning"><b>Warning.</b> 1 scenario' in Path("changes.html").read_text()


def play_chats(failing, out, **options):
    """8 chats of 3 checked turns, by a bot that fails where `failing(chat, turn)` is true."""

    def turns(n):
        return [{"user": f"{n} {turn}", "expect": [{"contains": "yes"}]} for turn in (1, 2, 3)]

    def bot(messages):
        return "no" if failing(*map(int, messages[-1]["content"].split())) else "yes"

    listed = [{"id": f"chat-{n}", "turns": turns(n)} for n in range(8)]
    Path("chats.json").write_text(json.dumps({"scenarios": listed}))
    return manyturn.run(
        "scenarios", data="chats.json", agent=bot, settings="multi", out=out, **options
    )


def test_a_comparison_says_how_many_scenarios_its_scores_belong_to():
    play_chats(lambda n, turn: (n, turn) == (7, 1), "old")
    play_chats(lambda n, turn: n < 7 and turn > 1, "new")
    done = manyturn_command("compare", "old", "new", "--gate", "--html", "changes.html", status=1)
    printed = " ".join((manyturn_command("compare", "old", "new").stdout + done.stderr).split())
    assert "14 scores in 7 scenarios went from mostly passing" in printed
    assert "and 1 score in 1 scenario the other way" in printed
    assert "14 scores in 7 scenarios fell, and 1 score in 1 scenario rose" in printed
    counts = "14 scores in 7 scenarios got worse 1 score in 1 scenario got better 9 stayed the same"
    assert counts in visible("changes.html")


def test_with_repeats_the_turn_at_which_failures_begin_counts_turns_and_not_replies():
    result = play_chats(lambda n, turn: turn == 3, "run", repeats=2).report().opening.result
    assert "All 16 checked turns before turn 3 pass, and all 8 from there on fail in at" in result


def test_a_report_opens_with_what_a_diagnosis_found():
    run = manyturn.open_run(play_deliveries(takes_day(0), "run", scenarios=6))
    assert not run.report().opening.cause
    (finding,) = manyturn.diagnose(run.path, agent=takes_day(0), repeats=1).findings
    assert f"The finding is “{finding.cause}”." in run.report().opening.cause


@pytest.mark.parametrize(
    ("failing", "sentence"),
    [
        (lambda n, turn: turn == 3, "16 checked replies before turn 3 pass, and all 8 from there"),
        (lambda n, turn: turn == 3 and n, "7 of 8 from there on fail."),
        (lambda n, turn: turn == 3 and n < 2, None),
        (lambda n, turn: turn == 3 or (n, turn) == (0, 1), None),
    ],
)
def test_a_turn_at_which_failures_begin_is_named_only_if_that_is_stark(failing, sentence):
    run = play_chats(failing, "run")
    result = json.loads(run.report().to_json())["opening"]["result"]
    assert sentence in result if sentence else "from there on" not in result


def test_a_task_that_a_setting_lacks_is_named_wherever_it_makes_figures_differ(out):
    play_memory(out, remember, span="2k,32k", limit=1, tasks=["spy_meeting", "chapterbreak"])
    texts = in_every_format(out)
    for text in texts:
        assert "The figures for interleaved@2k leave out chapterbreak" in text
        assert "So the first two scores are for the 1 other task only." in text
        assert "chapterbreak" in text.partition("Leaves out")[2].partition("Each task tests")[0]
        assert "too few cases" in text.partition("Gap from")[2].partition("Gap is the")[0]
        assert "the paper Beyond Prompts" in text
    assert "That leaves out the cases of chapterbreak" in texts[-1]
    assert "4 conversations in 3 settings gave 5 scores. Several tests" in texts[-1]


@pytest.mark.parametrize(
    ("name", "value", "words"),
    [
        ("not_contains", ["sorry", "{any}"], 'not contain "sorry" or "{any}"'),
        ("max_words", 5, "have less than 6 words"),
        ("number", "12", "give the number 12"),
        ("tool", {"name": "pay", "arguments": {"sum": 3}}, 'call pay (arguments: {"sum": 3})'),
        ("outcome", {"changes": {"order": {"open": False}}}, "end with order.open as false"),
        ("outcome", {"changes": {}, "says": ["no"]}, 'change no data, and tell the user "no"'),
    ],
)
def test_what_a_check_expects_is_a_sentence(name, value, words):
    assert expectation(named_check(name, value)) == f"It must {words}."


def test_only_a_check_of_ones_own_is_shown_by_its_name():
    by_name = [
        name
        for name in (*CHECKS, "polite")
        if CHECKS.get(name) is None or not CHECKS[name].demand
        if "pass the check" in expectation(NamedCheck(name, {}))
    ]
    assert by_name == ["polite"]
