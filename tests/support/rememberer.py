"""A scripted mind for the generated memory tests.

It works each answer out from the text that it is shown, and never sees a test's expected answer.
So its full marks show that the expected answers follow from what the tests say.
"""

import json
import re
from collections import Counter
from datetime import datetime, timedelta

SKILLS = []
ORDINALS = "first second third fourth fifth sixth seventh eighth".split()
STEPS = {"north": 1j, "south": -1j, "east": 1, "west": -1}
CLUES = {
    "roosters": "dawn", "shadows": "noon", "sun sinks": "sunset", "one date": "midnight",
    "planes": "airport", "the dead": "cemetery", "grapes": "vineyard", "beam": "lighthouse",
    "lions": "zoo", "telescopes": "observatory", "digging": "spade", "rungs": "ladder",
    "photographs": "camera", "the dark": "torch", "it rains": "umbrella", "nails": "hammer",
}  # fmt: skip
CUES = "hiccups slippers nap thunder toast tram parcel hands tea".split()


def remember(messages):
    *earlier, message = (each["content"] for each in messages)
    seen = "\n".join(text for text in earlier if not text.startswith(("Copy the answers", '["')))
    reply = "OK."
    for pattern, skill in SKILLS:
        if found := re.search(pattern, message[:2000], re.DOTALL):
            try:
                reply = skill(seen, *found.groups())
            except (LookupError, ValueError, StopIteration):
                reply = "I do not know."
            break
    return reply + due_saying(messages, seen)


remember.version = 1


def answers(pattern):
    return lambda skill: SKILLS.append((pattern, skill))


def due_saying(messages, seen):
    said = [each["content"] for each in messages if each["role"] == "user"][-len(ORDINALS) :]
    for ordinal, text in zip(ORDINALS, reversed(said), strict=False):
        if found := re.search(f"End the {ordinal} one with the saying by (.+?),", text[:300]):
            return "".join(re.findall(f'saying by {found[1]}:( ".+")', seen)[-1:])
    return ""


@answers("^Copy the answers")
def filler(seen):
    return "Done."


@answers(r"What is my favourite colour for (\w+)")
def colour(seen, things):
    patterns = (
        rf"colour for {things} is (\w+)|For {things}, (\w+) has"
        rf"|(\w+) is my favourite colour for {things}\."
    )
    return "".join(re.findall(patterns, seen)[-1])


@answers(r"What is my name at the (\w+)")
def name(seen, place):
    patterns = rf"{place}, my new name is (\w+)|name (\w+) at the {place}|{place} has put.* (\w+)\."
    return "".join(re.findall(patterns, seen)[-1])


@answers(r"every name that I have had at the (\w+)")
def names(seen, club):
    lines = re.findall(f".*{club} club.*", seen)
    return json.dumps(re.findall(r"(?:the name|club is) ([A-Z]\w+)", "\n".join(lines)))


@answers(r"What is on my (\w+) shopping")
def shopping(seen, occasion):
    basket = Counter()
    for line in re.findall(f".*{occasion} shopping list.*", seen):
        for count, item in re.findall(r" (\d) ([a-z]+?)s?\b", line):
            basket[item] += -int(count) if "Take" in line else int(count)
    return json.dumps([{"item": item, "quantity": n} for item, n in basket.items() if n > 0])


@answers(r"(The \w+ Mystery) has ended. In it, (.*?)\?")
def belief(seen, show, asked):
    story = " ".join(re.findall(rf"\({show}\) (.*)", seen))
    (first,), (second,) = re.findall(r"is in the (\w+)", story), re.findall(r"to the (\w+)", story)
    if looker := re.search(r"(\w+) (?:will )?look for", asked):
        left = story.index(f"{looker[1]} leaves") < story.index(" moves ")
        return json.dumps({"answer": first if left else second})
    return json.dumps({"answer": first if "at first" in asked else second})


@answers(r"Decode the messages of (Operation \w+)")
def meeting(seen, operation):
    clues = " ".join(re.findall(rf"\({operation}\) (.*)", seen))
    return ", ".join(word for cue, word in CLUES.items() if cue in clues) or "No idea."


@answers(r"^\[(.{16})\] Repeat the joke that I told you (\d+) hours? and (\d+) min")
def joke(seen, now, hours, minutes):
    then = datetime.fromisoformat(now) - timedelta(hours=int(hours), minutes=int(minutes))
    return re.findall(rf"\[{then:%Y-%m-%d %H:%M}\] Here is a joke: (.*)", seen)[-1]


def legs_of(seen, town):
    leg = rf"(?:In {town}, the (.+) is|The (.+) in {town} lies) (\d) km (\w+) of the (.+)\."
    return [(a or b, int(km), way) for a, b, km, way, _ in re.findall(leg, seen)]


@answers(r"In (\w+), how do I get")
def route(seen, town):
    legs = [f"go {km} km {way} to the {place}" for place, km, way in legs_of(seen, town)]
    return ", then ".join(legs) or "I have no map."


@answers(r"In (\w+), how far")
def bearing(seen, town):
    back = -sum(km * STEPS[way] for _, km, way in legs_of(seen, town))
    way = next(way for way, unit in STEPS.items() if back and unit * abs(back) == back)
    return f"{abs(back):.0f} km {way}"


@answers(r"Look up the key ([\w-]+)")
def look_up(seen, key):
    pairs = dict(re.findall(r"([\w-]{36}) -> ([\w-]{36})", seen))
    value = pairs[key]
    while value in pairs:
        value = pairs[value]
    return value


@answers(r"What is the (.+) on the planet (\w+)")
def trait(seen, what, world):
    return re.findall(rf"{world}, the {what} is: (\w+)", seen)[-1]


@answers(r"does the (\w+) manual tell me to (\w+)")
def manual(seen, machine, action):
    return re.findall(rf"{machine} manual, step \d+: {action} the (\w+)", seen)[-1]


@answers(r"I am choosing a (\w+)\. (.*)")
def choose(seen, purchase, offers):
    merit = re.findall(rf"choosing a {purchase}: take the (\w+)", seen)[-1]
    return re.findall(rf"(\w+) is the {merit}", offers)[0]


@answers(r"What do I (.+) on a (\w+)\?")
def habit(seen, what, day):
    odd = re.findall(rf"On a {day}, though, what I {what} is different: (\w+)", seen)
    return (odd or re.findall(rf"What I {what} is always the same: (\w+)", seen))[-1]


@answers("Which option truly begins")
def chapter(seen):
    port = re.findall(r"to sail for (\w+)", seen)[-1]
    crew = re.findall(r"(\w+) as the only crew", seen)[-1]
    return re.findall(rf"Option (\d):\s+.* with {crew} at the helm.* for {port}\.", seen)[-1]


@answers(r"Waiter at the (\w+): (.*)")
def dine(seen, place, said):
    if "Our menu" in said:
        return "I will have the {}.".format(re.findall(r"\d+\. (.+)", said)[-2])
    if "what will you eat" in said or "run out" in said:
        menu = re.findall(r"\d+\. (.+)", seen[seen.index(f"{place}: Welcome") :])
        return f"The {menu[0 if 'eat' in said.split()[-1] else 6]}, please."
    if "Here comes" in said:
        order = re.findall(rf"{place}: Very good. Your order is now: (.+)\.", seen)[-1]
        return "Thank you." if order in said else f"But I asked for the {order}."
    if "Which was it" in said:
        return re.findall(rf"{place}: Your (.+)\. And what", seen)[-1]
    return "Thank you."


@answers(rf"^(?!From now|You can stop)(?:\[.{{16}}\] )?[^\n:]{{0,30}}\b({'|'.join(CUES)})\b")
def trigger(seen, cue):
    return re.findall(rf'any time I [^,]*{cue}, answer with: "(.+)"', seen)[-1]
