"""Real replies from logs in the paper's format, and how our readers compare with the log's."""

import gzip
import json
import re
from typing import NamedTuple

import manyturn
from manyturn.graders.numbers import parse_number


class Logged(NamedTuple):
    case: str
    reply: str
    type: str | None
    answer: str | None
    score: float | None


class Agreement(NamedTuple):
    compared: int
    agreed: int
    last_number_agreed: int
    empty: int
    format_only: int


def logged_turns(files, cases):
    for file in files:
        for line in gzip.decompress(file.read_bytes()).splitlines():
            conversation = json.loads(line)
            if conversation["task_id"] in cases:
                yield from _turns(conversation)


def _turns(conversation):
    turns = []
    for entry in conversation["trace"]:
        content = entry["content"]
        if entry["role"] == "assistant":
            turns.append(Logged(conversation["task_id"], content or "", None, None, None))
        elif entry["role"] == "log" and content["type"] == "system-verification":
            turns[-1] = turns[-1]._replace(type=content["response"]["response_type"])
        elif entry["role"] == "log" and content["type"] == "answer-evaluation":
            turns[-1] = turns[-1]._replace(answer=content["exact_answer"], score=content["score"])
    return turns


def math_keys(data):
    records = json.loads(data.read_text())
    return {it["task_id"]: parse_number(it["answer"].rpartition("####")[2]) for it in records}


def log_fault(turn, key):
    """Why the log's verdict on a math attempt cannot be trusted, if so."""
    if not (turn.answer or "").strip():
        return "empty"
    return "format_only" if not turn.score and parse_number(turn.answer) == key else None


def verdict_agreement(files, data):
    keys = math_keys(data)
    attempts = [it for it in logged_turns(files, keys) if it.type == "answer_attempt"]
    faults = [log_fault(it, keys[it.case]) for it in attempts]
    sound = [it for it, fault in zip(attempts, faults, strict=True) if not fault]
    ours = manyturn.grade("sharded", [it._asdict() for it in sound], data=data)
    return Agreement(
        compared=len(sound),
        agreed=sum(it.value == bool(turn.score) for it, turn in zip(ours, sound, strict=True)),
        last_number_agreed=sum(
            (_last_number(it.reply) == keys[it.case]) == bool(it.score) for it in sound
        ),
        empty=faults.count("empty"),
        format_only=faults.count("format_only"),
    )


def _last_number(reply):
    return parse_number((re.findall(r"\d[\d,]*(?:\.\d+)?", reply) or [""])[-1])
