"""A stand-in for a model, which answers the generated questions of `recall` with no key.

It is a few patterns for the generator's own wording, so it cannot read any other history.
"""

import datetime
import re

REFUSAL = "Not mentioned."
NAME = r"[A-Z][a-z]+ [A-Z][a-z]+"
_VERBS = {
    "city": "has settled in|has moved to",
    "work": "got a job at|has quit and joined",
    "car": "bought a used|has swapped the car for a new",
    "dog": "adopted a dog and named it|has renamed the dog",
}
_DAYS_AGO = {"today": 0, "yesterday": 1, "two days ago": 2, "three days ago": 3}


def reply(messages):
    """The right answer if the prompt holds it. It works from the text alone, and knows no key."""
    question = messages[-1]["content"]
    notes = "\n".join(message["content"] for message in messages)
    person, ties = re.search(rf"({NAME})((?:'s \w+)*)", question).groups()
    for tie in re.findall(r"'s (\w+)", ties):
        if not (found := re.search(rf"({NAME}) is the {tie} of {person}", notes)):
            return REFUSAL
        person = found[1]
    if "date" in question:
        found = _said(notes, rf"{person} .*?({'|'.join(_DAYS_AGO)})\.")
        day = found and found[0] - datetime.timedelta(_DAYS_AGO[found[1]])
        return f"{day:%B} {day.day}, {day.year}" if day else REFUSAL
    verbs = next(verbs for word, verbs in _VERBS.items() if re.search(rf"\b{word}\b", question))
    found = _said(notes, rf"{person} (?:{verbs}) (\w+)")
    return found[1] if found else REFUSAL


def _said(notes, pattern):
    """The date and the value of the latest line that matches."""
    found = re.findall(rf"\[(\d+ \w+ \d+)\] .*?{pattern}", notes)
    dated = ((datetime.datetime.strptime(f"{day} Z", "%d %B %Y %z"), said) for day, said in found)
    return max(dated, default=None)
