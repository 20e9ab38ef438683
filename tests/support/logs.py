"""Real replies from logs in the paper's format, and how our readers compare with the log's."""

import gzip
import json
import re
from typing import NamedTuple

import manyturn
from manyturn.api.configure import for_grading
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
    return {
        record["task_id"]: parse_number(record["answer"].rpartition("####")[2])
        for record in records
    }


def log_fault(turn, key):
    """Why the log's verdict on a math attempt cannot be trusted, if so."""
    if not (turn.answer or "").strip():
        return "empty"
    return "format_only" if not turn.score and parse_number(turn.answer) == key else None


def verdict_agreement(files, data):
    keys = math_keys(data)
    attempts = [turn for turn in logged_turns(files, keys) if turn.type == "answer_attempt"]
    faults = [log_fault(turn, keys[turn.case]) for turn in attempts]
    sound = [turn for turn, fault in zip(attempts, faults, strict=True) if not fault]
    ours = manyturn.grade("sharded", [turn._asdict() for turn in sound], data=data)
    return Agreement(
        compared=len(sound),
        agreed=sum(
            score.value == bool(turn.score) for score, turn in zip(ours, sound, strict=True)
        ),
        last_number_agreed=sum(
            (_last_number(turn.reply) == keys[turn.case]) == bool(turn.score) for turn in sound
        ),
        empty=faults.count("empty"),
        format_only=faults.count("format_only"),
    )


def _last_number(reply):
    return parse_number((re.findall(r"\d[\d,]*(?:\.\d+)?", reply) or [""])[-1])


class Settled(NamedTuple):
    turns: int
    settled: int
    same_type: int
    same_credit: int
    left_out: int


def settled_by_rules(files, data):
    """Mid-conversation: how many turns need no helper, and how those compare with the log."""
    suite = for_grading("sharded", {"data": data}).suite
    cases = {case.id: case for case in suite.load()}
    every = list(logged_turns(files, cases))
    turns = [turn for turn in every if not _log_is_at_fault(turn, cases[turn.case])]
    readings = [
        (turn, reading) for turn in turns if (reading := cases[turn.case].read(turn.reply)).sure
    ]
    scores = manyturn.grade("sharded", [turn._asdict() for turn, _ in readings], data=data)
    same_type = same_credit = 0
    for (turn, reading), score in zip(readings, scores, strict=True):
        attempt = reading.type == "answer_attempt"
        same_type += attempt == (turn.type == "answer_attempt")
        same_credit += (attempt and score.value == 1) == bool(turn.score)
    return Settled(len(turns), len(readings), same_type, same_credit, len(every) - len(turns))


def _log_is_at_fault(turn, case):
    if turn.type != "answer_attempt":
        return False
    if case.task == "math":
        return log_fault(turn, parse_number(case.answer.rpartition("####")[2]))
    return (
        turn.score is None or not turn.reply.strip()
    )  # Unparsed, or a blank taken for an attempt.
