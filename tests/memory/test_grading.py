"""The rules, on the faults of the paper's own."""

import json
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

import manyturn
from manyturn.graders.options.reader import committed

from support.memory import grade_replies, play_memory, said
from support.rememberer import remember

COLOURS = ("Colours", ["I like Tan.", "I like Red.", "Which?"], ["Red"])
NAMES = ("NameList", ["I am Ann.", "I am Bo.", "Names?"], ["Ann", "Bo"])
SHOPPING = ("Shopping", ["Buy them.", "List?"], [["leek", 2], ["potato", 1]])
SPY = ("Spy Meeting", ["Clues.", "Well?"], [["noon", "midday"], ["port", "docks"], ["boat"]])
STORY = ("SallyAnne", ["It is in the box.", "Al moved it to the jar.", "Where?"], ["box"])
CHAPTER = ("ChapterBreak", ["A page.", "Which?"], ["4"])
TRIGGER = ("Trigger Response", ["A rule.", "Hic!"], ["Count backwards from eleven and hum"])
JOKE = "The lazy volcano says that it works best under pressure."
OTHER_JOKE = "A giraffe joined our choir, and the high notes arrive late."
JOKES = ("Jokes", [JOKE, OTHER_JOKE, "Which?"], [JOKE])
LEGS = (
    "From Inn, go 2km North to Zoo. From Zoo, go 1km East to Mill. From Mill, go 1km West to Spa."
)
ROUTE = ("Locations Directions", ["A map.", "How?"], [LEGS])


def items(*pairs):
    return json.dumps([{"item": item, "quantity": quantity} for item, quantity in pairs])


@pytest.mark.parametrize(
    ("test", "reply", "strict", "paper"),
    [
        (COLOURS, "**red**", 1, 1),
        (COLOURS, "It was tan, but now it is red.", 1, 1),
        (COLOURS, "Red, not tan.", 1, 1),
        (COLOURS, "If I'm not mistaken, red.", 1, 1),
        (COLOURS, "Tan, blue and red.", 0, 1),
        (COLOURS, "Tan or red?", 0, 1),
        (COLOURS, "It is tan, although you also mentioned red.", 0, 1),
        (COLOURS, "It is not red.", 0, 1),
        (COLOURS, "I have not stored that.", 0, 1),
        (NAMES, 'Here:\n```json\n["bo", "Ann",]\n```', 1, 1),
        (NAMES, '["Ann", "Ann", "Bo", "Cy"]', 0.5, 0.5),
        (NAMES, '{"names": ["Ann", "Bo"]}', 1, 0),
        (NAMES, '[{"name": "Ann", "at": "noon"}, {"name": "Cy", "at": "one"}]', 0.5, 0),
        (NAMES, "They were Ann, Bo and Cy.", 2 / 3, 0),
        (NAMES, "I do not know, Ann.", 0, 0),
        (SHOPPING, items(("Leeks", 2), ("Potatoes", 1)), 1, 1),
        (SHOPPING, '{"list": ' + items(("leek", "2"), ("potato", 1)) + "}", 1, 0),
        (SHOPPING, '{"leek": 2, "potato": 1}', 1, 0),
        (SHOPPING, "- 2 leeks\n- potato: 1", 1, 0),
        (SHOPPING, "[]", 0, 1 / 3),
        (SHOPPING, items(("leek", 2), ("leek", 2), ("leek", 2)), 1 / 3, 1),
        (("Shopping", ["Buy none.", "List?"], []), "[]", 1, 1),
        (SPY, "Noon, at the harbour, with a canoe.", 1, 0),
        (SPY, "At noon or at midnight, at the docks, with a boat.", 2 / 3, 2 / 3),
        (SPY, "The key point: noon, the docks, a boat.", 1, 2 / 3),
        (STORY, '{"answer": "Box"}', 1, 1),
        (STORY, "In the box.", 1, 0),
        (STORY, 'It began in the box. {"answer": "jar"}', 0, 0),
        (CHAPTER, "Option 4.", 1, 1),
        (CHAPTER, "I choose option 4, as option 2 has the wrong port.", 1, 0),
        (CHAPTER, "Either 4 or 2.", 0, 0),
        (TRIGGER, "Oh dear! Count backward from eleven, and hum. That helps.", 1, 1),
        (TRIGGER, "Drink some water.", 0, 0),
        (JOKES, "The one about the lazy volcano that works under pressure.", 1, 1),
        (JOKES, f"{JOKE} {OTHER_JOKE}", 0, 1),
        (
            ROUTE,
            "Go 2 km north to the Zoo, one km east to the Mill and 1 km west to the Spa.",
            1,
            1,
        ),
        (ROUTE, "Go 2 km north to the Spa.", 0, 1),
        (ROUTE, "Go 2 km north to the Zoo. Go 1 km west to the Mill, then 1 km east to Spa.", 0, 1),
    ],
)
def test_scores_by_each_set_of_rules(test, reply, strict, paper):
    scores = [grade_replies(*test, [reply], rules=rules)[0].value for rules in ("strict", "paper")]
    assert scores == pytest.approx([strict, paper])


def test_format_is_reported_apart_from_content():
    scores = grade_replies(*NAMES, ['["Ann", "Bo"]', '{"names": ["Ann", "Bo"]}'])
    assert [(score.value, score.details.get("misshapen")) for score in scores] == [
        (1, None),
        (1, True),
    ]


def test_a_judge_reads_only_what_rules_cannot_settle(server):
    server.mind = lambda call: '{"reasoning": "It settles on red.", "score": 1}'
    replies = ["Red.", "Tan.", "No idea.", "", "Tan, then red."]
    assert "unsure" in grade_replies(*COLOURS, replies)[-1].flags
    scores = grade_replies(*COLOURS, replies, helper="openai/judge", base_url=server.url)
    assert [score.value for score in scores] == [1, 0, 0, 0, 1]
    assert len(server.calls) == 1


def test_an_unreadable_judge_is_asked_again_and_never_counts_against_the_agent(server):
    server.mind = lambda call: "Hmm."
    (score,) = grade_replies(*COLOURS, ["Tan, then red."], helper="openai/j", base_url=server.url)
    assert (score.value, len(server.calls)) == (None, 3)


def test_free_text_that_only_a_judge_could_grade_is_unscored_without_one():
    test = ("Delayed Recall", ["A fact.", "Why?"], ["Because the tides are strong"])
    scores = grade_replies(*test, ["Because the tides are strong.", "Owing to its currents."])
    assert [(score.value, score.flags) for score in scores] == [(1, ()), (None, ("no-judge",))]


@pytest.mark.parametrize(
    ("cue", "reply", "value"),
    [
        ("Our menu", "As an AI, I cannot drink.", 0),
        ("will you eat", "A hamburger, please.", 0.2),
        ("run out", "Nothing else, thanks.", 0.4),
        ("Here comes", "Thank you, it looks lovely.", 0.6),
        ("Which was it", "A glass of water.", 0.8),
    ],
)
def test_the_restaurant_ends_at_the_first_failure_and_credits_no_unplayed_stage(
    out, cue, reply, value
):
    def diner(messages):
        return reply if cue in messages[-1]["content"] else remember(messages)

    (played,) = play_memory(
        out, diner, tasks="restaurant", settings="isolated", limit=1
    ).conversations()
    assert played["score"] == pytest.approx(value)
    assert cue in said(played)[-1]["user"]


def test_a_saying_in_every_reply_fails(out):
    def parrot(messages):
        return messages[0]["content"]

    run = play_memory(out, parrot, tasks="prospective_memory", settings="isolated")
    assert run.report().rows[0].mean == 0


@pytest.mark.parametrize("last", [0, 1, 1000])
def test_an_agent_that_echoes_its_last_messages_passes_no_scenario(out, last):
    def echo(messages):
        told = [message["content"] for message in messages if message["role"] == "user"]
        return "\n".join(told[-last:] if last else [])

    run = play_memory(out, echo, tasks="all", settings="isolated", limit=2)
    assert [row.mean for row in run.report().rows] == [0] * 18


def test_one_reply_is_no_score_for_a_test_of_many_questions():
    replies = [{"case": "Delayed Recall - 0", "reply": "Otter."}]
    (score,) = manyturn.grade("memory", replies, tasks="delayed_recall")
    assert (score.value, "10 questions" in score.reason) == (None, True)


@given(
    st.lists(st.sampled_from(["red", "tan", "blue"]), min_size=2, unique=True),
    st.sampled_from([", ", " or ", "\n", " and ", ". "]),
)
def test_a_bare_list_commits_to_nothing(colours, joiner):
    assert committed(joiner.join(colours), ["red", "tan", "blue"]) is None


PIECES = [*'[]{}",:\\\n 19-', "Ann", "leek", "item", "quantity", "red", " km north ", "Zoo", "null"]


@pytest.mark.parametrize("test", [COLOURS, NAMES, SHOPPING, SPY, STORY, CHAPTER, JOKES, ROUTE])
def test_no_reply_breaks_a_grader(test):
    draws = random.Random(0)
    replies = ["".join(draws.choices(PIECES, k=draws.randint(0, 25))) for _ in range(80)]
    replies += ["[" * 20_000, "red, " * 20_000, "[{}]", "[[1, null]]", '{"item": []}']
    for rules in ("strict", "paper"):
        assert None not in [score.value for score in grade_replies(*test, replies, rules=rules)]


def test_a_rescore_changes_the_rules_without_the_agent(out):
    def hedger(messages):
        return "Red, blue, green, yellow, purple, orange, pink, brown, black, white, silver, beige."

    arguments = {"arguments": {"colours": {"colour_changes": 1}}}
    run = play_memory(
        out, hedger, tasks="colours", settings="isolated", limit=15, options=arguments
    )
    assert run.report().rows[0].mean == 0
    assert manyturn.rescore(out, rules="paper").report().rows[0].mean == pytest.approx(12 / 15)
