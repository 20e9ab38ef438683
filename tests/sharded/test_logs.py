import gzip
import json
from pathlib import Path

import pytest

import manyturn

from support.commands import manyturn_command
from support.logs import settled_by_rules
from support.minds import sum_record
from support.reenactment import calls_by_role
from support.runs import summary

ANSWER = sum_record(0)["answer"].split()[-1]


def logged(number, replies, case="sum-0", setting="sharded"):
    """`replies` holds each reply with its logged score, or None if it was no attempt."""
    trace = [{"role": "system", "content": "Be good."}]
    for turn, (reply, score) in enumerate(replies, 1):
        kind = "discussion" if score is None else "answer_attempt"
        trace += [
            {"role": "user", "content": f"shard {turn}"},
            {"role": "log", "content": {"type": "shard_revealed", "shard_id": turn}},
            {"role": "assistant", "content": reply, "cost_usd": 0.1},
            {
                "role": "log",
                "content": {"type": "system-verification", "response": {"response_type": kind}},
            },
        ]
        if score is not None:
            event = {"type": "answer-evaluation", "exact_answer": reply, "score": score}
            trace.append({"role": "log", "content": event})
    names = {"conv_id": str(number), "conv_type": setting, "task": "math", "task_id": case}
    return json.dumps(names | {"assistant_model": "m", "trace": trace, "score": replies[-1][1]})


def imported(out, *lines):
    Path("log.jsonl").write_text("\n".join(lines))
    return manyturn.import_logs(["log.jsonl"], out)


def test_logs_keep_their_scores_until_a_rescore_with_their_cases(out, sums):
    lines = (
        logged(1, [(f"{ANSWER}.00", 0)]),
        logged(2, [(None, None)]),
        logged(3, [("7", 1)], "other"),
    )
    imported(out, *lines)
    run = imported(out, *lines)
    repeats = [(played["repeat"], played["score"]) for played in run.conversations()]
    assert repeats == [(1, 0), (2, 0), (1, 1)]
    with pytest.raises(manyturn.InputError, match="--data"):
        manyturn.rescore(out)
    rescored = manyturn.rescore(out, data=sums)
    assert [played["score"] for played in rescored.conversations()] == [1, 0, None]
    assert [played["score"] for played in manyturn.rescore(out, rules="paper").conversations()] == [
        0,
        0,
        None,
    ]


def test_a_bad_line_is_named_and_nothing_is_stored(out):
    with pytest.raises(manyturn.InputError, match=r"line 2, record 2: in 'score'"):
        imported(out, logged(1, [("7", 1)]), logged(2, [("7", 50)]))
    assert not out.exists()


def test_what_is_not_a_log_is_refused(out, sums):
    assert (
        "no logs that manyturn knows"
        in manyturn_command("import", sums, "--out", out, status=2).stderr
    )


def test_the_analyses_of_known_conversations(out):
    wait, guess = ("Tell me more.", None), ("5", 0)
    run = imported(
        out,
        logged(1, [guess, wait, wait, wait, ("12345", 0)]),
        logged(2, [("Hm.", None)] * 4 + [("123", 1)]),
        logged(3, [("123", 1)], setting="full"),
    )
    tables = {table["name"]: table["rows"] for table in summary(run)["analyses"]}

    def cells(name, *keys):
        return [tuple(row[key] for key in keys) for row in tables[name]]

    assert cells("retention", "setting", "performance", "aptitude", "retention") == [
        ("sharded", 0.5, 0.9, 0.5),
        ("full", 1, None, 1),
    ]
    assert cells("first-attempt", "bin", "mean") == [("0–20%", 0), ("80–100%", 1)]
    assert cells("bloat", "attempt", "length", "length_if_right") == [
        (1, 3, 3),
        (1, 2, 3),
        (2, 5, None),
    ]
    assert cells("verbosity", "bin", "mean") == [("short", 1), ("long", 0)]
    assert cells("reply-types", "answer_attempt", "discussion") == [(0.3, 0.7)]
    assert cells("published", "setting", "published") == [
        ("sharded", pytest.approx(0.587)),
        ("full", pytest.approx(0.881)),
    ]
    assert "Score by first attempt" in manyturn_command("report", out).stdout


def test_the_sample_logs_import_and_the_papers_rules_give_their_scores_back(samples, out):
    folder = samples / "sharded"
    run = manyturn.import_logs([folder / "logs"], out)
    lines = [
        line
        for file in sorted((folder / "logs").iterdir())
        for line in gzip.decompress(file.read_bytes()).splitlines()
    ]
    before = list(run.conversations())
    assert [played["score"] for played in before] == [
        json.loads(line)["score"] or 0 for line in lines
    ]
    assert len(before) == 658

    data = [folder / f"instructions/{task}.json" for task in ("math", "actions")]
    after = manyturn.rescore(out, rules="paper", data=data).conversations()
    pairs = [(old, new) for old, new in zip(before, after, strict=True) if new["score"] is not None]
    assert len(pairs) == 9 * 31
    for old, new in pairs:
        turns = [
            [turn.get("score") for turn in played["scores"][0]["details"]["turns"]]
            for played in (old, new)
        ]
        assert (new["score"], turns[1]) == (old["score"], turns[0])


@pytest.mark.parametrize(
    ("task", "share", "on_type", "on_credit"),
    [("math", 0.8, 0.95, 0.97), ("actions", 0.95, 0.98, 0.98)],
)
@pytest.mark.slow
def test_rules_settle_most_real_turns_as_the_log_did(samples, task, share, on_type, on_credit):
    files = sorted((samples / "sharded/logs").glob(f"{task}_*"))
    rules = settled_by_rules(files, samples / f"sharded/instructions/{task}.json")
    assert rules.settled / rules.turns >= share
    assert rules.same_type / rules.settled >= on_type
    assert rules.same_credit / rules.settled >= on_credit


def test_a_real_math_conversation_takes_about_two_calls_a_turn(samples):
    log = samples / "sharded/logs/math_meta-llama_llama-4-scout.jsonl.gz"
    calls = calls_by_role(log, samples / "sharded/instructions/math.json")
    assert calls.total() / calls["agent"] <= 2.2
