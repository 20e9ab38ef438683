"""A shop's bot, made of a few rules so that it needs no key. It has one bug."""

import re

FACTS = {
    "saturday": "We deliver on Saturdays too.",
    "return": "Returns are free for 30 days.",
    "pay": "We take cards and bank transfers.",
    "open": "The shop is open from nine to six.",
}


def reply(messages):
    return model(messages[-3:])  # The bug: to save tokens, it drops the earlier turns.


def model(messages):
    """Stands in for a language model: it knows only what is in `messages`."""
    said = [message["content"].lower() for message in messages if message["role"] == "user"]
    orders = re.findall(r"\ba-\d+", " ".join(said))
    answers = [fact for word, fact in FACTS.items() if word in said[-1]]
    if "where" in said[-1] and orders:
        answers.append(f"Order {orders[-1].upper()} arrives tomorrow.")
    elif "where" in said[-1]:
        answers.append("Which order do you mean?")
    if answers:
        return " ".join(answers)
    if re.search(r"\ba-\d+", said[-1]):
        return "I have found it. How can I help?"
    return "Sorry, I can't help with that."
