"""Outcomes as files in the published layout: `test.jsonl`, and one for each mode."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from manyturn.authoring.evolution.invariants import DUPLICATE, nearly_same
from manyturn.authoring.generator import CaseAttempt, Flaw, Record
from manyturn.graders.similarity import stems
from manyturn.suites.questions.question import ORIGINAL, Question, lineage, parent_of
from manyturn.suites.questions.sources import SEEDS, SUFFIX

Evolved = CaseAttempt[Question, Question]


def without_duplicates(results: Sequence[Evolved]) -> Iterator[Evolved]:
    """The results, with a flaw on each item that an earlier mode or round has also made."""
    by_seed: dict[str, list[Question]] = defaultdict(list)
    texts: dict[tuple[str, ...], Question] = {}
    for result in results:
        item = result.outcome.made
        if item and (result.setting == ORIGINAL or not result.outcome.flaws):
            others = (old for old in by_seed[item.seed] if old.setting != parent_of(item.setting))
            twin = next((old for old in others if nearly_same(old, item)), None)
            twin = twin or texts.setdefault(tuple(stems(f"{item.context} {item.question}")), item)
            by_seed[item.seed].append(item)
            if twin is not item and result.setting != ORIGINAL:
                flaws = (Flaw(DUPLICATE, f"of {twin.id}"),)
                result = result._replace(outcome=replace(result.outcome, flaws=flaws))
        yield result


def to_files(
    out: Path, seeds: Sequence[Question], results: Sequence[Evolved]
) -> dict[Path, list[Record]]:
    """The records to write, by file. With several data sets, each gets a folder."""
    tasks = {seed.task for seed in seeds}
    files: dict[Path, list[Record]] = defaultdict(list)
    lines: dict[str, int] = {}

    def file(task: str, stem: str) -> list[Record]:
        return files[out / (task if len(tasks) > 1 else "") / f"{stem}{SUFFIX}"]

    for seed in seeds:
        lines[seed.id] = len(file(seed.task, SEEDS))
        answer = f"{seed.working}\n#### {seed.key.text}" if seed.working else seed.key.text
        facts = {"facts": seed.facts} if seed.facts else {}
        file(seed.task, SEEDS).append({"id": seed.id, **_fields(seed), "answer": answer, **facts})
    for case, setting, outcome in results:
        if setting != ORIGINAL and case.seed in lines:
            blank = dict.fromkeys(("context", "question", "answer"), "")
            record = {
                "id": lines[case.seed],
                "status": "fail" if outcome.flaws else "pass",
                "cause": "; ".join(map(str, outcome.flaws)),
                **(_fields(outcome.made) if outcome.made else blank),
                "option": outcome.made.option if outcome.made else "",
                "lineage": lineage(setting),
            }
            file(case.task, setting).append(record)
    return files


def _fields(item: Question) -> Record:
    return {
        "context": item.context,
        "question": item.question,
        **({"choices": item.key.choices} if item.key.choices else {}),
        "answer": item.key.text,
        "answer_type": item.key.type,
    }
