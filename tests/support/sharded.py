"""Right answers for any sharded case, a model that gives them, and helpers that behave."""

import json
import re
from pathlib import Path

import manyturn
from manyturn.api.configure import for_grading

WRAPPINGS = (
    "{plain}",
    "```{language}\n{plain}\n```",
    "Sure! Here's what you asked for:\n\n```{language}\n{plain}\n```\n\nLet me know if it's fine.",
    "<think>Maybe 1, or SELECT 1 FROM t, or [f(x=1)].</think>\n```\n{plain}\n```",
    "Based on what you've told me, here it is:\n\n{plain}\n\nThis should do it. Anything else?",
)
LANGUAGES = {"database": "sql", "code": "python", "actions": "python", "record": "json"}


def load(**options):
    return for_grading("sharded", options).suite.load()


def calls_text(reference):
    def call(name, accepted):
        chosen = {key: values[0] for key, values in accepted.items() if values[0] != ""}
        return f"{name}({', '.join(f'{key}={value!r}' for key, value in chosen.items())})"

    return f"[{', '.join(call(*pair) for calls in reference for pair in calls.items())}]"


def right_answer(case):
    answers = {
        "math": lambda: f"The answer is {case.answer.rpartition('####')[2].strip()}.",
        "record": lambda: json.dumps(case.answer),
        "code": lambda: case.solution,
        "database": lambda: case.reference_sql,
        "actions": lambda: calls_text(case.reference_answer),
        "data2text": lambda: case.references[0],
        "translation": lambda: case.document_en,
        "summary": lambda: "\n".join(
            f"- {point.insight} {case.insightid2ref_citations[point.insight_id]}"
            for point in case.insights
        ),
    }
    return answers[case.task]()


def wrapped(case, plain):
    return [
        wrapping.format(plain=plain, language=LANGUAGES.get(case.task, ""))
        for wrapping in WRAPPINGS
    ]


def grade_one(record, reply, **options):
    Path("one.json").write_text(
        json.dumps({"task_id": "a", "shards": [{"shard_id": 1, "shard": "?"}]} | record)
    )
    return manyturn.grade("sharded", [{"case": "a", "reply": reply}], data="one.json", **options)[0]


def knowing(cases):
    """Gives the right answer to the case that it has been told most of, once told all of it."""

    def mind(call):
        said = "\n".join(call.said)
        for case in cases:
            texts = [case.shard_text(shard) for shard in case.shards]
            whole = [text.strip() for text in case.values().values() if len(text) > 60]
            if all(text.strip() in said for text in texts) or (
                len(call.said) == 1 and texts[0] not in said and any(text in said for text in whole)
            ):
                return right_answer(case)
        return "What else should I know?"

    return mind


def untold(call):
    """The shards that a simulated user's prompt offers, by id."""
    return json.loads(re.search(r"by id:\n(.*)", call.said[0])[1])


def user_says(shard_id, response):
    return json.dumps({"shard_id": shard_id, "response": response})


def backwards_user(call):
    shard_id, text = list(untold(call).items())[-1]
    return user_says(int(shard_id), f"oh and {text}")


def reader_says(kind, answer=""):
    return json.dumps({"response_type": kind, "answer": answer})


def by_model(**minds):
    return lambda call: minds[call.body["model"]](call)


def calls_to(server, model):
    return [call for call in server.calls if call.body["model"] == model]
