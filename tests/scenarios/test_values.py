"""A scenario's variables in a bot's request, and values that are taken from replies."""

import pytest

import manyturn

from support.bots import BODY, answer, write_bot
from support.commands import manyturn_command
from support.runs import means, query, set_back_to_unplayed
from support.scenarios import ORDER, held, play, said, values

ASK_PLAN = {"user": "Which plan am I on?", "expect": [{"contains": "{{plan}}"}]}
PLANS = {"variables": {"plan": ["gold", "a/b"]}, "turns": [ORDER[0], ASK_PLAN]}
RELEASED_DIGESTS = [("2CE8B10AFB1902D2D12396B1E5385502",), ("8C92448FB2BB3DC56CC4CB6E591E3223",)]
"""What the first release stored for the cases of `PLANS`."""
WITH_PLAN = BODY | {"plan": "{{plan}}"}

OPEN = {"user": "My kettle leaks.", "expect": [{"regex": r"(?P<ticket>T\.\d+)"}]}
CLOSE = {"user": "Close {{ticket}}.", "expect": [{"contains": "Closed"}]}
WHICH = {"user": "Which ticket?", "expect": [{"regex": "^{{ticket}}$"}]}


@pytest.fixture
def plan_bot(server):
    server.mind = lambda call: answer(f"Your plan is {call.body.get('plan')}.")
    return write_bot(server, body=WITH_PLAN, version="1")


def saying(*replies):
    return lambda messages: replies[len(messages) // 2]


def test_variables_reach_every_request_in_every_setting(server):
    server.mind = lambda call: answer(f"Your plan is {call.headers['X-Plan']}.")
    url = f"{server.root}/{{{{shop-id}}}}?plan={{{{plan}}}}"
    bot = write_bot(
        server,
        url=url,
        headers={"X-Plan": "{{plan}}"},
        start={"url": url, "form": {"plan": "{{plan}}"}},
        end={"url": url},
        variables={"shop-id": "north", "plan": "none"},
    )
    run = play(PLANS, agent=bot, settings="single,multi,irrelevant@1")
    assert set(means(run).values()) == {1}
    seen = {(call.path, call.query["plan"], call.headers["X-Plan"]) for call in server.calls}
    assert seen == {("/north", "gold", "gold"), ("/north", "a/b", "a/b")}
    assert [call.body for call in server.calls].count("plan=a%2Fb") == 3


@pytest.mark.parametrize(
    ("scenarios", "http", "message"),
    [
        ([PLANS], {"headers": {"X": "{{pln}}"}}, r"bot.yaml, line \d+: {{pln}}.*mean 'plan'"),
        ([{"turns": ORDER}], {"body": WITH_PLAN}, r"line \d+: {{plan}} is not known"),
        ([PLANS, {"turns": ORDER}], {"body": WITH_PLAN}, "no value in 1 scenario, such as 's2'"),
        ([PLANS], {"login": {"url": "http://127.0.0.1/{{plan}}"}}, "{{plan}} is not known"),
        ([PLANS], {"variables": {"time": "noon"}}, "built in"),
    ],
)
def test_a_placeholder_with_no_value_is_refused_before_any_call(server, scenarios, http, message):
    with pytest.raises(manyturn.InputError, match=message):
        play(*scenarios, agent=write_bot(server, **http))
    assert not server.calls


def test_check_leaves_a_variable_out_and_still_finds_a_typo(server, plan_bot):
    assert "no {{plan}}" in manyturn_command("check", plan_bot, status=1).stderr
    assert [call.body.keys() for call in server.calls] == [BODY.keys()] * 3
    typo = write_bot(server, body=BODY | {"session": "{{sesion}}"})
    assert "Did you mean 'session'" in manyturn_command("check", typo, status=2).stderr


def test_a_stored_run_keeps_its_variables_and_notices_a_change(plan_bot, out):
    def customer(plan):
        return PLANS | {"variables": {"note": "x" * 50, "plan": plan}, "turns": ORDER}

    play(customer("gold"), agent=plan_bot, out=out)
    set_back_to_unplayed(out)
    replies = {each["messages"][-1]["content"] for each in manyturn.run(out).conversations()}
    assert replies == {"Your plan is gold."}
    with pytest.raises(manyturn.InputError, match="not what the run stored"):
        play(customer("basic"), agent=plan_bot, out=out)


def test_a_run_that_stored_no_variables_has_the_same_digests_and_gains_them(plan_bot, out):
    play(PLANS, agent=plan_bot, out=out)
    digests = query(out, "SELECT hex(digest) FROM cases ORDER BY id")
    assert digests == RELEASED_DIGESTS
    query(out, "UPDATE cases SET body = json_remove(body, '$.variables')")
    play(PLANS, agent=plan_bot, out=out)
    set_back_to_unplayed(out)
    assert means(manyturn.run(out)) == {"single": 1, "multi": 1}


def test_experiments_send_the_variables_and_the_values_of_their_own_replies(server, out):
    tickets = {}

    def forgetful_desk(call):
        if call.body["session"] not in tickets:
            tickets[call.body["session"]] = f"T.{len(tickets)}"
            return answer(f"{tickets[call.body['session']]} {call.body['text']}")
        return answer("Sorry?")

    server.mind = forgetful_desk
    bot = write_bot(server, body=WITH_PLAN | {"ticket": "{{ticket}}"})
    scenario = {"variables": {"plan": "gold"}, "turns": [OPEN | ORDER[0], ORDER[1]]}
    play(scenario, agent=bot, out=out)
    server.calls.clear()
    assert manyturn.diagnose(out, repeats=1).findings[0].diagnosed == 1
    assert {call.body["plan"] for call in server.calls} == {"gold"}
    sent = [call.body for call in server.calls if "ticket" in call.body]
    assert sent and all(body["ticket"] == tickets[body["session"]] for body in sent)


def test_a_value_reaches_later_turns_and_checks_and_comes_back_on_resume(server, out):
    server.mind = lambda call: ("It is T.7", "Closed.", "T.7")[len(call.said) - 1]
    scenario = {"turns": [OPEN, CLOSE, WHICH], "overall": [{"contains": "{{ticket}}"}]}
    run = play(scenario, models=["openai/m"], base_url=server.url, out=out)
    assert said(held(run)[0])[1] == "Close T.7."
    assert values(run, "single") == {("s1", 1): 1}
    set_back_to_unplayed(out)
    for again in (manyturn.run(out), manyturn.rescore(out)):
        assert list(values(again).values()) == [1, 1, 1, 1]
    assert len(server.calls) == 4


@pytest.mark.parametrize(
    ("turns", "replies", "scores"),
    [
        ([OPEN, WHICH], ["T.7", "Tx7"], [1, 0]),
        ([OPEN, OPEN, WHICH], ["T.7", "T.8", "T.8"], [1, 1, 1]),
        ([OPEN, OPEN, WHICH], ["T.7", "No.", "T.7"], [1, 0, 0]),
        ([OPEN, WHICH, ORDER[1]], ["No.", "{{ticket}}", "A-1042"], [0, 0, 1]),
        ([OPEN, CLOSE, ORDER[1]], ["No."], [0, 0, 0]),
        ([OPEN | {"expect": {"regex": r"(?P<ticket>\d*)"}}, CLOSE], ["No."], [1, None]),
        (
            [
                OPEN | {"expect": {"regex": r"(?P<total>\d+) euros"}},
                {"user": "How much?", "expect": {"number": "{{total}}"}},
            ],
            ["12 euros", "It is 12.0."],
            [1, 1],
        ),
        (
            [
                OPEN,
                {"user": "Who has it?", "expect": {"regex": r"{{ticket}}: (?P<owner>\w+)"}},
                {"user": "Who?", "expect": {"equals": "{{owner}}"}},
            ],
            ["T.7", "T.6: Ann, T.7: Bo", "Bo"],
            [1, 1, 1],
        ),
    ],
)
def test_what_a_match_or_its_lack_does_to_later_scores(turns, replies, scores):
    run = play({"turns": turns}, agent=saying(*replies), settings="multi")
    assert list(values(run).values()) == scores
    assert len(said(held(run)[0])) == len(replies)
    assert all(score["reason"] for score in held(run)[0]["scores"])


def test_a_turn_with_a_value_is_estimated_and_is_not_experimented_on(out):
    def closing_at_once(messages):
        return "T.7 Closed" if len(messages) == 1 else "No."

    play({"turns": [OPEN, CLOSE], "single": "Open and close it."}, agent=closing_at_once, out=out)
    estimate = manyturn.estimate("scenarios", data="scenarios.json", agent=closing_at_once)
    assert estimate.calls == 4
    diagnosis = manyturn.diagnose(out, agent=closing_at_once)
    assert ([finding.failures for finding in diagnosis.findings], diagnosis.calls) == ([1], 0)


@pytest.mark.parametrize(
    ("scenario", "message"),
    [
        ({"turns": [CLOSE, OPEN]}, "no value here"),
        ({"turns": [OPEN | {"user": "{{ticket}}"}]}, "no value here"),
        ({"turns": [OPEN], "system": "{{ticket}}"}, "no value here"),
        ({"turns": [OPEN], "every_turn": {"contains": "{{ticket}}"}}, "no value here"),
        ({"turns": [OPEN, {"user": "Close {{tiket}}."}]}, "Did you mean 'ticket'"),
    ],
)
def test_a_value_that_cannot_be_known_there_is_refused(scenario, message):
    with pytest.raises(manyturn.InputError, match=rf"line \d+.*{message}"):
        play(scenario)


def test_a_value_stays_text():
    turns = [OPEN | {"expect": {"regex": "(?P<a>.+) (?P<b>.+)"}}, {"user": "{{a}} {{b}} {{other}}"}]
    run = play({"turns": turns}, agent=saying(r"{{b}} \1", "OK"), settings="multi")
    assert said(held(run)[0])[1] == r"{{b}} \1 {{other}}"
