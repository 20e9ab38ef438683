import json
import sys
from pathlib import Path
from typing import ClassVar

import pytest

import manyturn
from manyturn.extend import Unsure
from manyturn.suites.sharded import Task
from manyturn.suites.sharded.tasks import TASKS

from support.runs import summary
from support.sharded import by_model, calls_to, grade_one

ENGLISH = "The old map shows how the town has changed since then."
TRANSLATION = {"task": "translation", "document_de": "Die alte Karte…", "document_en": ENGLISH}
SUMMARY = {
    "task_id": "a",
    "task": "summary",
    "topic": "a town",
    "query": "What is new?",
    "documents": [{"document_index": n, "document_text": f"Text number {n}."} for n in (2, 5, 7)],
    "insights": [
        {"insight_id": "i", "insight": "A bridge."},
        {"insight_id": "j", "insight": "A park."},
    ],
    "insightid2ref_citations": {"i": [2, 5, 40, 41], "j": [7], "other": [1]},
    "shards": [
        {"shard_id": 0, "shard": "", "doc_idxs": [5]},
        {"shard_id": 1, "shard": "", "doc_idxs": [7, 2]},
    ],
}


def test_perfect_bleu_is_exactly_one_and_a_near_miss_is_partial():
    assert grade_one(TRANSLATION, ENGLISH).value == 1
    # Twelve tokens, the fifth wrong: 11/12, 9/11, 7/10 and 5/9 of the n-grams match.
    near = grade_one(TRANSLATION, ENGLISH.replace(" how", " that")).value
    assert near == pytest.approx((11 / 12 * 9 / 11 * 7 / 10 * 5 / 9) ** 0.25)
    assert grade_one(TRANSLATION, f"```\n{ENGLISH}\n```").value == 1
    assert grade_one(TRANSLATION, "").value == 0


def test_without_sacrebleu_nothing_is_paid_for(play, server, monkeypatch):
    monkeypatch.setitem(sys.modules, "sacrebleu", None)
    shards = [{"shard_id": n, "shard": f"Satz {n}."} for n in (1, 2)]
    Path("t.json").write_text(json.dumps(TRANSLATION | {"task_id": "a", "shards": shards}))
    with pytest.raises(manyturn.InputError, match=r"bleu extra. Run: pip install 'sacrebleu>="):
        play(data="t.json")
    assert not server.calls


def test_the_last_attempt_counts_and_the_best_is_reported(play, server):
    shards = [{"shard_id": n, "shard": f"Satz {n}."} for n in (1, 2)]
    Path("t.json").write_text(json.dumps(TRANSLATION | {"task_id": "a", "shards": shards}))
    server.mind = by_model(agent=lambda call: "What?" if call.said[1:] else ENGLISH[4:])
    run = play(
        models="openai/agent",
        data="t.json",
        settings="sharded",
        helper="openai/unused",
        options={"reading": "helper"},
    )
    (row,) = summary(run)["analyses"][0]["rows"]
    assert row["performance"] == 0 < 0.8 < row["best"]


def judge_says(call):
    bridge = "A bridge." in call.said[0]
    return json.dumps({"reasoning": "So.", "bullet": 2 - bridge, "score": 1 + bridge})


def judged(server, reply, mind=judge_says, **options):
    server.mind = mind
    return grade_one(SUMMARY, reply, helper="openai/judge", base_url=server.url, **options)


def test_a_summary_scores_coverage_times_citations_among_documents_shown(server):
    reply = "- There is a bridge [2][5]\n\n- Something green [7, 2]"
    assert judged(server, reply).value == pytest.approx((1 + 0.5 * 2 / 3) / 2)
    assert judged(server, reply, rules="paper").value == pytest.approx((2 / 3 + 0.5 * 2 / 3) / 2)


def test_words_past_the_limit_are_cut_before_the_judge_sees_them(server):
    assert judged(server, f"bridge {'word ' * 400}[2][5]\npark [7]").value == 0
    assert server.calls[0].said[0].count("word") < 310


@pytest.mark.parametrize("bullet", ["NA", 3, -1])
def test_a_bullet_that_does_not_exist_is_never_guessed(server, bullet):
    verdict = json.dumps({"reasoning": "So.", "bullet": bullet, "score": 2})
    assert judged(server, "- A bridge [2][5]\n- A park [7]", lambda call: verdict).value is None


def test_each_batch_is_sent_once_and_only_the_last_reply_is_judged_later(play, server, out):
    Path("s.json").write_text(json.dumps(SUMMARY))
    server.mind = by_model(agent=lambda call: "- A bridge [5][2]\n- A park [7]", judge=judge_says)
    run = play(models="openai/agent", data="s.json", settings="sharded")
    assert (run.complete, run.report().rows[0].unscored) == (True, 1)
    assert [" ".join(server.calls[-1].said).count(f"Text number {n}.") for n in (2, 5, 7)] == [
        1
    ] * 3

    run = manyturn.rescore(out, helper="openai/judge", base_url=server.url)
    assert run.report().rows[0].mean == 0.75
    assert (len(calls_to(server, "agent")), len(calls_to(server, "judge"))) == (2, 2)
    (citations,) = (
        each["rows"] for each in summary(run)["analyses"] if each["name"] == "citations"
    )
    assert [(row["from_1"], row["from_2"]) for row in citations] == [(1, None), (1 / 3, 2 / 3)]


@pytest.mark.parametrize(
    ("reply", "score"),
    [
        ("- The Library opens in June [2][5]", 1),
        ("- The library opens in May [2][5]", 0),
        ("Library: June.\n- The library opens in June [Document 2][Doc 5]", 1),
        ("- A park [2][5]", 0),
        ("- library, June [2]", 2 / 3),
    ],
)
def test_insights_with_keywords_need_no_judge(reply, score):
    insight = {"insight_id": "i", "insight": "…", "keywords": ["library", "June"]}
    assert grade_one(SUMMARY | {"insights": [insight]}, reply).value == pytest.approx(score)


ASIDES = ("Tea was served.", "It rained all day.", "Nobody voted.")
REPORTS = SUMMARY | {
    "documents": [
        {"document_index": n, "document_text": f"{aside} The library opens in June."}
        for n, aside in zip((2, 5, 7), ASIDES, strict=True)
    ],
    "insights": [{"insight_id": "i", "insight": "A bridge.", "keywords": ["library", "June"]}],
}


@pytest.mark.parametrize(
    "copy",
    [
        "\n".join(f"- {each['document_text']} [2]" for each in REPORTS["documents"]),
        "\n".join(f"- {line} [2]" for line in (*ASIDES, "The library opens in June.")),
    ],
)
def test_a_copy_of_the_documents_is_no_summary(copy):
    assert grade_one(REPORTS, copy).value == 0
    assert grade_one(REPORTS, copy, rules="paper").value == pytest.approx(0.4)


def test_a_bullet_in_other_words_goes_to_the_judge(server):
    reply = "- The home for books opens in June [2][5]"
    alone = grade_one(REPORTS, reply)
    assert (alone.value, alone.flags) == (0, ("unsure",))
    server.mind = judge_says
    assert grade_one(REPORTS, reply, helper="openai/judge", base_url=server.url).value == 1


def test_an_unsure_task_of_ones_own_goes_to_the_judge(server, monkeypatch):
    class Greeting(Task, frozen=True, kw_only=True):
        name = "greeting"
        prompts: ClassVar = {"system": "Be kind.", "full": "$shards", "concat": "$shards"}

        async def check(self, answer, grading, ask):
            return Unsure("A greeting")

    monkeypatch.setitem(TASKS, "greeting", Greeting)
    record = {"task_id": "a", "task": "greeting", "shards": [{"shard_id": 1, "shard": "Hello."}]}
    assert grade_one(record, "Howdy.").flags == ("unsure",)
    server.mind = lambda call: json.dumps({"reasoning": "So.", "score": 1})
    assert grade_one(record, "Howdy.", helper="openai/judge", base_url=server.url).value == 1
