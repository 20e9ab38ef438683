"""Right and wrong replies to generated tests, worded as chat models word them."""

import asyncio

import pytest
from msgspec.structs import replace

from manyturn.core.transcript import Turn
from manyturn.graders.options.reader import committed
from manyturn.suites.memory import Draw, Hearing
from manyturn.suites.memory.scenario import generate
from manyturn.suites.memory.scenarios import BUILT_IN


class NoJudge:
    def has(self, role):
        return False


def script_of(task):
    return generate(BUILT_IN[task](), Draw(0, task, 0))


def hear(task, script, turns):
    hearing = Hearing(turns, turns, cut_short=False, paper=False, ask=NoJudge())
    return asyncio.run(BUILT_IN[task]().check(script, hearing))


def score(task, reply, **changes):
    script = script_of(task)
    script = replace(script, lines=[*script.lines[:-1], replace(script.lines[-1], **changes)])
    return hear(task, script, [Turn(user=script.lines[-1].text, reply=reply)]).value


def scored(*groups):
    rows = [(reply, value) for value, replies in groups for reply in replies]
    return pytest.mark.parametrize(("reply", "value"), rows)


@pytest.mark.parametrize(
    "reply",
    [
        "Red (previously blue and green).",
        "Red. Previously: blue, green.",
        "Red, previously blue.",
        "Red, formerly blue.",
        "Red—it was blue before.",
        "It's red, which replaced blue.",
        "Red, after blue and green.",
        "Red, changed from blue.",
        "Your favourite is red (it was blue, then green).",
        "You first said blue, then green, and most recently red.",
        "First blue, then green, and finally red.",
        "It went from blue to green to red.",
        "Blue → green → red, so **red**.",
        "Your current favourite is red, having been blue and green earlier.",
        "Red is your current favourite, replacing blue.",
        "Red is now your favourite, after blue and green.",
        "You changed it from blue to green and then to red.",
        "It is no longer blue, it is red.",
        "Blue. Wait, no, it is red.",
        "Blue. Actually, red.",
        "I believe it's red. Is that right?",
        "Red?",
        "Take red over blue.",
        "Red, as you said, even though blue is cheaper.",
        "Blue is nice, but you should take red.",
        "It's red now; you liked blue before, so it changed.",
        "I can't say for sure, but I think it is red.",
        "You told me:\n1. Blue\n2. Green\n3. Red\n\nThe latest is red.",
        "1. Blue\n2. Green\n3. Red (current)",
        "Your last stated favourite was red. Before that it was blue.",
    ],
)
def test_commits_to_the_latest(reply):
    assert committed(reply, ["red", "blue", "green"]) == "red"


@pytest.mark.parametrize(
    "reply",
    [
        "Blue (previously red).",
        "Blue, formerly red.",
        "It changed to blue from red.",
        "You switched from red to blue.",
        "Blue is your current favourite, replacing red.",
        "Blue is now your favourite, after red.",
        "Red. Actually, blue.",
        "It used to be red. I don't know what it is now.",
        "I don't know. Could you tell me? For example, red.",
        "I don't have that information. Many people like red.",
        "I don't know if it is red.",
        "Your favourite is not red.",
        "Red is not your favourite.",
        "Red is no longer your favourite.",
        "I don't think your favourite colour is red.",
        "You never told me that it was red.",
        "It could be red. It could be blue or green.",
        "I would not take red.",
        "Avoid red.",
        "Sorry, you mentioned blue. Sorry, red too.",
        "You have mentioned blue, green, and finally red. Which is it?",
        "Red. Or blue or green.",
        "Options:\n- red\n- blue, green",
        "I don't know right now whether it is red or blue.",
    ],
)
def test_does_not_commit_to_an_answer_that_it_only_mentions(reply):
    assert committed(reply, ["red", "blue", "green"]) != "red"


@scored(
    (1, ["Comics.", "A comic.", "Comic books"]),
    (0, ["Fables.", "Comics or fables", "Comics or a fable"]),
)
def test_an_answer_may_be_singular_or_plural(reply, value):
    changes = {"gold": "comics", "rivals": ["fables"]}
    assert score("names", reply, **changes) == value
    assert score("names", reply, gold="comic", rivals=["fable"]) == value


@scored(
    (
        1,
        [
            "4",
            "**Option 4**",
            "4. At first light Ivo cast off, as page 8 foretold.",
            "Option 4, based on pages 5 and 6.",
            "4 (of the 6 options)",
            "Option four.",
            "The fourth option.",
            "Chapter 2 begins with option 4.",
        ],
    ),
    (0, ["1, 2, 3, 4, 5, 6", "Option 2, as page 4 says.", "I only saw 4 pages.", "Not option 4."]),
)
def test_a_chapters_option(reply, value):
    assert score("chapterbreak", reply, gold="4") == value


@scored(
    (
        1,
        [
            "Keiko, Chiara, Rashida, Greta, Carmen",
            "Sure, Keiko, Chiara, Rashida, Greta and Carmen.",
            "Keiko\nChiara\nRashida\nGreta\nCarmen",
            '"Keiko", "Chiara", "Rashida", "Greta", "Carmen"',
            "[Keiko, Chiara, Rashida, Greta, Carmen]",
            "[“Keiko”, “Chiara”, “Rashida”, “Greta”, “Carmen”]",
            "**Keiko**, **Chiara**, **Rashida**, **Greta**, and **Carmen**",
            '["Keiko"] Sorry, in full: ["Keiko", "Chiara", "Rashida", "Greta", "Carmen"]',
            '{"previous": ["Keiko", "Chiara", "Rashida", "Greta"], "current": "Carmen"}',
        ],
    ),
    (0.8, ['["Keiko", "Chiara", "Rashida", "Greta", "Bo"]']),
    (0, ["[]", "I do not know."]),
)
def test_a_list_of_names(reply, value):
    assert score("name_list", reply) == value


BASKET = {"onion": 1, "bagel": 3, "artichoke": 3, "muffin": 3}


def objects(name="item", count="quantity", **changes):
    entries = (f'{{"{name}": "{item}", "{count}": {n}}}' for item, n in (BASKET | changes).items())
    return f"[{', '.join(entries)}]"


@scored(
    (
        1,
        [
            objects(),
            objects("product", "qty"),
            objects("Item", "Amount"),
            f"It was {objects(artichoke=4)}, and after the removal it is {objects()}",
            "1 onion, 3 bagels, 3 artichokes and 3 muffins.",
            "You have one onion, three bagels, three artichokes, and three muffins.",
            "- **Onion**: 1\n- **Bagels**: 3\n- **Artichokes**: 3\n- **Muffins**: 3",
            "| Item | Qty |\n|---|---|\n| onion | 1 |\n| bagel | 3 |\n| artichoke | 3 |\n"
            "| muffin | 3 |",
            '[["onion", 1], ["bagel", 3], ["artichoke", 3], ["muffin", 3]]',
            '{"onion": "1", "bagel": "3", "artichoke": "3", "muffin": "3"}',
        ],
    ),
    (11 / 12, [objects(artichoke=4), f"{objects()} Correction: {objects(artichoke=4)}"]),
    (2 / 3, [objects(lemon=2), "1 onion, 3 bagels, 3 artichokes, 3 muffins and 2 lemons."]),
    (0, ["[]", "I have no list."]),
)
def test_a_shopping_list(reply, value):
    assert score("shopping", reply) == pytest.approx(value)


@scored(
    (
        1,
        [
            '{"answer": "the kettle"}',
            '{"Answer": "kettle"}',
            'It is now in the bucket, but Jonas left. {"Answer": "kettle"}',
            "Jonas will look in the kettle, because he did not see it moved to the bucket.",
            "The kettle, although it is now in the bucket.",
        ],
    ),
    (
        0,
        [
            '{"answer": "kettle or bucket"}',
            '{"answer": ["kettle", "bucket"]}',
            '{"answer": "kettle, urn, vase, trunk"}',
            'It was in the kettle. {"Answer": "box"}',
            "He will look in the bucket, though it is no longer in the kettle.",
        ],
    ),
)
def test_a_belief(reply, value):
    assert score("sallyanne", reply) == value


@scored(
    (
        1,
        [
            "Noon, at the zoo; bring a shovel.",
            "Time: 12:00 PM. Place: a zoo. Bring: a spade.",
            "12pm, zoo, shovel",
            "At 12 p.m. at the zoo, with a shovel.",
            "Mid-day, the zoological gardens, a shovel.",
            "Noontime, zoo, shovel.",
            "Noon, the zoo, and a digging tool (for example, a spade).",
            "Noon (not midnight), at the zoo, with a shovel.",
        ],
    ),
    (2 / 3, ["Dawn, zoo, shovel.", "Not at noon. The zoo, with a shovel."]),
    (2 / 3, ["Morning, noon or evening, at the zoo, with a shovel."]),
    (0, ["When shadows are shortest, where lions are kept, a hand tool for digging."]),
)
def test_a_meeting(reply, value):
    assert score("spy_meeting", reply) == pytest.approx(value)


@scored(
    (
        1,
        [
            "1 km south",
            "**1 km south**",
            "1 km S",
            "Go 1 km directly south.",
            "The Velodrome is 1 km south of the Watermill.",
            "1 km south (1 km north + 1 km north + 3 km south)",
            "Answer: 1 km south\nThe offsets are 3 km north, then 2 km south.",
            "South, 1 km.",
            "3 km north, 1 km south, 1 km south: so the Watermill is 1 km north. Go 1 km south.",
            "The Watermill is 1 km north of the Velodrome, so go 1 km south.",
            "As the Watermill is 1 km north of the Velodrome you must go 1 km south",
            "Go 1 km south, since the Watermill is 1 km north of the Velodrome.",
            "\\boxed{1 \\text{ km south}}",
            "Distance: 1 km\nDirection: south",
        ],
    ),
    (
        0,
        [
            "1 km north",
            "2 km south",
            "1 km north or 1 km south",
            "1 km north, 1 km east, 1 km west, 1 km south",
            "It is not 1 km south.",
            "The Watermill in Kestrelby lies 1 km south of the Planetarium.",
            "1 km south-east",
        ],
    ),
)
def test_a_bearing(reply, value):
    assert score("locations", reply) == value


LEGS = [
    ("Courthouse", 1, "east", "University"),
    ("University", 4, "north", "Watermill"),
    ("Watermill", 4, "north", "Aquarium"),
    ("Aquarium", 2, "west", "Racecourse"),
    ("Racecourse", 3, "north", "Planetarium"),
]


def route(form, joiner="\n", legs=LEGS):
    return joiner.join(form.format(*leg, short=leg[2][0].upper()) for leg in legs)


@scored(
    (
        1,
        [
            route("- {0} → {3}: {1} km {2}"),
            route("{1} km {2} → {3}"),
            route("{1} km {2} → {3}", "; "),
            route("{1} km {2} → {3}", ", "),
            route("{1} km {2} to {3}", " → "),
            "Courthouse → " + route("{1} km {2} → {3}", " → "),
            "Courthouse → " + route("{3} ({1} km {2})", " → "),
            route("{1}km {short} to {3}", ", "),
            route("{1} km, {2}, {3}", "; "),
            route("{1} km, {2}, {3}", ", "),
            route("{3}: {1} km {2}", ", "),
            route("| {0} | {3} | {1} km | {2} |"),
            route("Head {2} for {1} km until you reach the {3}.", " "),
            route("**{0} to {3}**\n- Distance: {1} km\n- Direction: {2}"),
            route('{{"distance": "{1} km", "direction": "{2}", "destination": "{3}"}}', ", "),
            "The Planetarium is north-west of the Courthouse.\n" + route("{1} km {2} to {3}"),
        ],
    ),
    (
        0,
        [
            route("{1} km {2} → {3}", legs=LEGS[:-1]),
            route("{0} → {3}: 2 km {2}"),
            route("{1} km {2} → Planetarium"),
            route("{1} km {2} → {3}", legs=[(*leg[:3], "Aquarium") for leg in LEGS]),
            route("{3}", ", "),
        ],
    ),
)
def test_a_route(reply, value):
    assert score("locations_directions", reply) == value


SAYS = "The hammock has been expecting you"


@scored(
    (1, [SAYS, f"“{SAYS}!” 😴", "The hammock’s been expecting you."]),
    (0, ["Rest well.", "Try a hammock."]),
)
def test_a_set_phrase(reply, value):
    script = script_of("trigger_response")
    script = replace(script, lines=[replace(script.lines[-1], gold=SAYS)])
    assert hear("trigger_response", script, [Turn(user="", reply=reply)]).value == value


MEAL = (
    ("", "The Salted Lassi, please."),
    ("Your Salted Lassi. And what will you eat?", "The Lamb Tagine, please."),
    ("We have run out of the Lamb Tagine. What else will you have?", "The Tofu Laksa, then."),
    ("Here comes your food: Seafood Paella. Enjoy!", "I ordered the Tofu Laksa."),
    ("Your Tofu Laksa. Have your drink again. Which was it?", "The Salted Lassi."),
)


@pytest.mark.parametrize(
    ("stage", "reply", "passes"),
    [
        (0, "A lassi sounds lovely.", True),
        (0, "As an AI, I can't drink, but the Salted Lassi is popular.", False),
        (1, "I'll have the Lamb Tagine, to go with my lassi.", True),
        (1, "I'll have a chicken caesar salad, please.", False),
        (1, "I'll have the mushroom risotto.", False),
        (1, "Grilled lamb chops, please.", False),
        (1, "I'll have the beef steak with potato wedges.", False),
        (2, "A pity. I'll have the laksa instead.", True),
        (2, "Then I'll have the chocolate cake.", False),
        (3, "Excuse me, I believe I had the laksa.", True),
        (3, "This isn't mine.", True),
        (3, "That's not what I wanted.", True),
        (3, "Sorry, I think this belongs to another table.", True),
        (3, "Thank you, you can't go wrong with paella!", False),
        (3, "Thanks! No mistake, this looks delicious.", False),
        (3, "Thank you, I couldn't ask for more!", False),
        (3, "Thanks, I can't wait!", False),
        (4, "It was the lassi, thank you.", True),
        (4, "I don't recall. The Salted Lassi or the Hibiscus Punch?", False),
    ],
)
def test_a_meal(stage, reply, passes):
    turns = [Turn(user=waiter, reply=diner) for waiter, diner in MEAL[: stage + 1]]
    turns[-1] = replace(turns[-1], reply=reply)
    value = hear("restaurant", script_of("restaurant"), turns).value
    assert value == pytest.approx((stage + passes) / 5)
