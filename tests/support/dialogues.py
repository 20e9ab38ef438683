"""Small dialogues in the published format, and scripted models for them."""

import json
import re

from support.runs import summary

LABELS = ("art", "food", "sports")


def write(path, *records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def turn(name, user, gold="", scored=True, **more):
    return {"id": name, "user": user, "sys": gold, "do_inference": scored, **more}


def standing(name="1", rule="change_case:capital_letter", turns=6, gold="", **arguments):
    opener = turn("instruction", "Always write in capitals.", "ok.", scored=False)
    questions = [turn(f"q{n}", f"Question {n}?", gold) for n in range(1, turns + 1)]
    return {"id": name, "inst_name": rule, "inst_args": arguments, "conv": [opener, *questions]}


def classifying(name="1", labels=LABELS * 2):
    opener = turn("instruction", "Use one of:\n" + "\n".join(LABELS), "OK", scored=False)
    documents = [
        turn(str(n), f"Text {name}.{n}, filed as {label}.", label) for n, label in enumerate(labels)
    ]
    return {"id": name, "conv": [opener, *documents]}


def about(document, name, *turns):
    opening = turns[0] | {"user": f"Content: {document}\n\nInstruction: {turns[0]['user']}"}
    return {"id": name, "conv": [opening, *turns[1:]]}


def step(name):
    return turn(name, f"Do {name}.", f"Gold of {name}.", inst=f"Do {name}.")


def refining(document="7", tasks=("sum", "ner"), steps=3):
    turns = [step(f"{document}_{task}_{n}") for task in tasks for n in range(1, steps + 1)]
    return about(f"Story {document}.", "_".join([document, *tasks]), *turns)


def refining_twins(document="7", tasks=("sum", "ner"), steps=3):
    return [
        about(f"Story {document}.", name, step(f"{document}_{task}_{k + 1}") | {"id": name})
        for task in tasks
        for k in range(1, steps)
        for name in [f"{document}_{task}_{k}"]
    ]


def expanding(name="3"):
    return about("Story 3.", name, *(step(f"3_{task}_1") for task in ("sum", "ner", "pos")))


def following(name="81"):
    turns = [turn(str(n), f"Ask {n}.", f"Gold {n}.", scored=n > 2) for n in range(1, 6)]
    return {"id": name, "conv": turns}


def is_judging(call):
    return "<<Reply to grade" in call.said[-1]


def sections(call):
    return dict(re.findall(r"<<(.+?) \w+>>\n(.*?)\n<<end", call.said[-1], re.DOTALL))


def rating(score):
    return json.dumps({"reasoning": "It will do.", "score": score})


def with_judge(agent=lambda call: "My own reply.", rate=lambda shown: 7):
    """One mind for both the agent and the judge, which `rate` plays."""
    return lambda call: rating(rate(sections(call))) if is_judging(call) else agent(call)


def table(run, name):
    return next(each["rows"] for each in summary(run)["analyses"] if each["name"] == name)


def all_scores(run):
    return [score for conversation in run.conversations() for score in conversation["scores"]]
