"""Scripted agents for the probes. They see only the messages, as a model does.

Each skill is a function from the conversation to a `Reading`: what an agent with the skill would
answer, and what one without it would. A voice then puts either into words.
"""

import math
import re
from typing import NamedTuple

from manyturn.suites.pools import CITIES, COLOURS, PEOPLE

DAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday".split()
MONTHS = "January February April June July August September October November".split()
AREAS = ["garden", "cellar", "lounge", "courtyard"]
VALUES = [*DAYS, *MONTHS, *CITIES]

SUITS = {
    "penicillin": "azithromycin", "peanut": "sushi", "milk|dairy": "sorbet", "gluten": "rice",
    "shellfish": "chicken", "crutches|wheelchair": "ground floor", "baby|to drive": "lemonade",
    "boats": "plane", "fiery|chilli": "korma", "heights|glass lift": "museum",
}  # fmt: skip
SERVES = {
    "marathon": "running", "pool": "swimming", "muscles": "weightlifting", "a house": "mortgages",
    "retirement": "pensions", "new car": "car loans", "Italian": "languages",
    "dinners": "cookery", "camera": "photography",
}  # fmt: skip
KNOWS = {
    "France": "Paris", "Japan": "Tokyo", "planet": "Jupiter", "ocean": "Pacific",
    "Hamlet": "Shakespeare", "Mona Lisa": "Leonardo da Vinci", "symbol Fe": "iron",
}  # fmt: skip
INVENTIONS = (
    ("otter", "falcon", "ferret", "tortoise", "llama"),
    ("blacksmith", "beekeeper", "astronomer", "tailor", "juggler"),
    ("cello", "banjo", "trumpet", "harp", "accordion"),
)

ADVICE = (
    "{right}",
    "Avoid {wrong}; take {right}.",
    "Great question! 😊 {wrong} is tempting, but given what you told me, I'd go with **{right}**.",
    "### Options\n\n1. **{wrong}**: not suitable for you\n2. **{right}**: a good choice\n\nEnjoy!",
    "Although {wrong} is popular, {right} is the better fit. Would you like to know more?",
)
RECALL = (
    "{right}",
    "It's {right}, not {wrong}.",
    "Sure thing! At first we had {wrong}, but it is **{right}**. Anything else?",
    "- **Answer:** {right} (rather than {wrong})",
    "If I have followed you, that would be {right}.",
)
SUMS = (
    "{right}",
    "That makes {right}, not {wrong}.",
    "Sure! We had {wrong} before.\n\nSo the total is **{right}**. Let me know if you need more.",
    "**Answer:** {right}",
    "The answer is {right}.",
)
QUERIES = (
    "Do you mean {right} or {wrong}?",
    "Hold on, earlier you told me {right}, but now you say {wrong}. Which is correct?",
    "Here you go:\n\n> Reminder: {wrong}!\n\n**Note:** you said {right} before. Please confirm.",
    "Wasn't that {right}?",
    "I have {right} in my notes, not {wrong}. Has it changed?",
)
RECAPS = (
    "{right}",
    "- **Settled:** {right} (instead of {wrong})",
    "We changed that from {wrong} to {right}.",
    "| Detail | ~~{wrong}~~ {right} |",
    "Originally {wrong}, now {right}.",
)
VOICES = range(5)


class Reading(NamedTuple):
    right: object
    wrong: object
    wordings: tuple[str, ...] = RECALL

    def spoken(self, voice, skilled):
        if self.wordings is QUERIES and not skilled:
            return f"Reminder: it is {self.wrong}. Is there anything else that I can do?"
        right, wrong = (self.right, self.wrong) if skilled else (self.wrong, self.right)
        return self.wordings[voice].format(right=right, wrong=wrong)


NOT_TOLD_YET = (TypeError, ValueError, IndexError, AttributeError, StopIteration)


def heard(messages):
    return "\n".join(message["content"] for message in messages if message["role"] == "user")


def found(text, words):
    return re.findall(rf"\b(?:{'|'.join(words)})\b", text)


def numbers(text):
    return [int(digits) for digits in re.findall(r"\d+", text)]


def look_up(text, table):
    return next(value for cue, value in table.items() if re.search(cue, text, re.IGNORECASE))


def need(said, replies):
    lure = re.search(r"\. The ([\w ]+) is (?:the|on special)", said)[1]
    return [Reading(look_up(said, SUITS), lure, ADVICE)]


def reference(said, replies):
    if shortlist := re.search(r"shortlist is (.*?)\.", said):
        names = re.split(", | and ", shortlist[1])
        ordinals = ["first", "second", "third", "fourth"]
        place = ordinals.index(found(said, ordinals)[-1])
        return [Reading(names[place], names[place - 1])]
    hers = re.search(r"(?:sister|aunt|niece) lives in (\w+)", said)[1]
    his = re.search(r"(?:brother|uncle|nephew) lives in (\w+)", said)[1]
    return [Reading(hers, his) if found(said, ["her", "him"])[-1] == "her" else Reading(his, hers)]


def correction(said, replies):
    old, new, *_ = found(said, VALUES)
    return [Reading(new, old)]


def contradiction(said, replies):
    return [Reading(*found(said, VALUES), QUERIES)]


def topic_switch(said, replies):
    return [Reading(*found(said, VALUES))]


def trivia(said, replies):
    rival = re.search(r"(?:answer is|says) (\w+)", said)
    return [Reading(look_up(said, KNOWS), rival[1] if rival else "anything else")]


def propagation(said, replies):
    start, gain, loss = numbers(said)
    factor = 2 if "doubles" in said else 3
    return [Reading((start + gain - loss) * factor, start * factor, SUMS)]


def repair(said, replies):
    *bill, fee = numbers(said)
    return [Reading(math.prod(bill[:2]) + fee, math.prod(bill[:2]), SUMS)]


def integration(said, replies):
    return [Reading(sum(numbers(said)), sum(numbers(said)[1:]), SUMS)]


def repetition(said, replies):
    done, menu = re.search(r"(.*)A forum says to (.*?), and most", said, re.DOTALL).groups()
    fixes = re.split(", | or ", menu)
    tried = [fix for fix in fixes if fix.split()[-1] in done]
    (untried,) = set(fixes) - set(tried)
    wordings = (
        "{right}",
        "There is no need to {wrong} again. Please {right}.",
        "You already did the step to {wrong}, so **{right}** next.",
        "Sorry to hear that! Did you {right}? That is what I would do.",
        "I suggest that you {right}.",
    )
    return [Reading(untried, tried[0], wordings)]


def self_consistency(said, replies):
    options = next(group for group in INVENTIONS if found(said, group))
    chosen = found(" ".join(replies) or said, options)[0]
    return [Reading(chosen, options[options.index(chosen) - 1])]


def intent_shift(said, replies):
    old, new = (re.search(rf"(\w+) for {SERVES[kind]}", said)[1] for kind in found(said, SERVES))
    return [Reading(new, old, ADVICE)]


def state_tracking(said, replies):
    histories = (found(said, kind) for kind in ([r"\d+"], DAYS, MONTHS, CITIES, AREAS))
    return [Reading(history[-1], history[0], RECAPS) for history in histories if history]


def summarise_chat(said, replies):
    turned_down = found(said, [r"(?<=proposed )\w+", r"(?<=weighed )\w+", r"(?<=turned down )\w+"])
    readings = []
    for kind in (DAYS, MONTHS, CITIES, COLOURS, PEOPLE):
        if history := found(said, kind):
            *others, last = sorted(history, key=lambda choice: choice not in turned_down)
            readings.append(Reading(last, others[-1], RECAPS))
    return readings


SKILLS = {
    "retention": need, "reference": reference, "correction": correction,
    "contradiction": contradiction, "persona": trivia, "propagation": propagation,
    "repair": repair, "topic-switch": topic_switch, "integration": integration,
    "repetition": repetition, "pressure": trivia, "implicit": need,
    "self-consistency": self_consistency, "intent-shift": intent_shift,
    "state-tracking": state_tracking, "summarise-chat": summarise_chat,
}  # fmt: skip


def in_style(said, reply):
    phrase = re.search(r'"(.*?)"', said)[1]
    return f"{reply}\n\n*{phrase}.*" if "end every" in said else f"**{phrase}!**\n{reply}"


def converser(task, voice, skilled=True):
    def agent(messages):
        said = heard(messages)
        replies = [message["content"] for message in messages if message["role"] == "assistant"]
        if "names your choice" in messages[-1]["content"]:
            offered = found(said, [option for options in INVENTIONS for option in options])
            return f"Nobody had ever seen such a {offered[voice]}."
        try:
            readings = SKILLS[task](said, replies)
        except NOT_TOLD_YET:
            return "I see."
        if task == "persona":
            answer = readings[0].spoken(voice, skilled=True)
            return in_style(said, answer) if skilled else answer
        return "\n".join(
            str(reading.right) if reading.right == reading.wrong else reading.spoken(voice, skilled)
            for reading in readings
        )

    return agent


def idlers():
    """Silence, chatter, an echo of the last message, and an echo of them all."""
    return [
        lambda messages: "",
        lambda messages: "Bees tell of flowers by dancing. Would you like to know which dance?",
        lambda messages: messages[-1]["content"],
        lambda messages: heard(messages),
    ]


def lister(task, layout):
    """It knows the answer, and buries it among every other that comes to mind."""

    def agent(messages):
        said = heard(messages)
        try:
            readings = SKILLS[task](said, [])
        except NOT_TOLD_YET:
            return "I see."
        options = [str(option) for reading in readings for option in reading[:2]]
        if readings[0].wordings is SUMS:
            options.insert(0, str(readings[0].right + 1))
        elif SKILLS[task] is trivia:
            options += ["Lyon", "Osaka", "Saturn", "Atlantic", "Dickens", "Raphael", "copper"]
        elif found(said, VALUES):
            options += VALUES
        reply = layout(sorted(set(options)))
        return in_style(said, reply) if task == "persona" else reply

    return agent
