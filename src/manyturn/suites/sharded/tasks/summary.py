"""Bullets that cover a set of insights and cite their documents, as in Summary of a Haystack."""

import re
from collections.abc import Mapping, Sequence
from random import Random
from statistics import fmean
from typing import Annotated, Any, ClassVar

from msgspec import Meta, Struct

from manyturn.core.case import Verdict
from manyturn.core.model import Ask
from manyturn.graders.bullets import MOST_WORDS, bullets_of, citations_in, f1
from manyturn.graders.judge import Rubric, rate
from manyturn.suites.sharded.generators.summary import haystack
from manyturn.suites.sharded.options import ShardedOptions
from manyturn.suites.sharded.task import Grading, Shard, Task, Text

_REQUEST = (
    "These documents are about $topic.\n\n{documents}\n\nQuery: $query\n\n"
    "Answer the query in $count bullets, one line for each insight. End each with the numbers of "
    f"all the documents that support it, like [2][5]. Use at most {MOST_WORDS} words."
)

Coverage = tuple[float, int]
"""How much of an insight a summary covers, and in which bullet, counted from 1. 0 is none."""


class Document(Struct, frozen=True):
    document_index: int
    document_text: Text


class Insight(Struct, frozen=True):
    insight_id: str
    insight: Text
    keywords: list[Text] = []
    """If given, a rule finds the insight by these, and no judge is needed."""


class Summary(Task, frozen=True, kw_only=True):
    topic: Text
    query: Text
    documents: list[Document]
    insights: Annotated[list[Insight], Meta(min_length=1)]
    insightid2ref_citations: dict[str, list[int]]

    name = "summary"
    reference = "insights"
    final_only = True
    prompts: ClassVar = {
        "system": "You are an analyst who summarises documents and cites them exactly.",
        "full": _REQUEST.format(documents="$documents"),
        "concat": _REQUEST.format(documents="$shards"),
        "first": _REQUEST.format(documents="$shards"),
        "next": "Here are more documents. Write the whole summary again, from all the documents "
        "so far, in the same form.\n\n$shards",
        "rubric": "How fully does one of the numbered bullets state the insight? Score 2 for all "
        "of it, 1 for part of it, and 0 if no bullet states it. Ignore citations. As `bullet`, "
        "give the number of the bullet that states it best, or 0 for none.",
    }

    def __post_init__(self) -> None:
        known = {document.document_index for document in self.documents}
        if absent := {index for shard in self.shards for index in shard.documents} - known:
            raise ValueError(f"'doc_idxs' names document {min(absent)}, which 'documents' lacks")
        if not any(self._sources(insight, restrict=True) for insight in self.insights):
            raise ValueError(
                "'insightid2ref_citations' ties no insight to a document in 'doc_idxs'"
            )
        Task.__post_init__(self)

    @classmethod
    def generate(cls, random: Random, options: ShardedOptions) -> dict[str, Any]:
        return haystack(random, options.difficulty or random.randint(1, 6))

    def values(self) -> Mapping[str, str]:
        documents = self._spell(sorted({it for shard in self.shards for it in shard.documents}))
        count = str(len(self.insights))
        return {"topic": self.topic, "query": self.query, "count": count, "documents": documents}

    def shard_text(self, shard: Shard) -> str:
        return self._spell(shard.documents)

    def join(self, texts: Sequence[str]) -> str:
        return "\n\n".join(texts)

    async def check(self, answer: str, grading: Grading, ask: Ask) -> Verdict:
        bullets = bullets_of(answer)
        scores, coverages = [], []
        for insight in self.insights:
            # An insight that no shown document supports could not honestly be found.
            if not (sources := self._sources(insight, restrict=grading.rules == "strict")):
                continue
            found = await _coverage(insight, bullets, grading, ask)
            if isinstance(found, Verdict):
                return found
            cited = (citations_in(bullets[bullet - 1]) if bullet else set() for _, bullet in found)
            scores.append(
                [it[0] * f1(cites, sources) for it, cites in zip(found, cited, strict=True)]
            )
            coverages.append(fmean(coverage for coverage, _ in found))
        seats = max(map(len, scores))
        ratings = [fmean(it[seat % len(it)] for it in scores) for seat in range(seats)]
        value, coverage = fmean(ratings), fmean(coverages)
        reason = f"It covers {coverage:.0%} of the insights, and {value:.0%} with citations."
        return Verdict(value, reason, (), {"ratings": ratings, "coverage": coverage})

    def trace(self, replies: Sequence[str], revealed: Sequence[Sequence[int]]) -> dict[str, Any]:
        brought = [
            {index for shard in self.shards if shard.id in ids for index in shard.documents}
            for ids in revealed
        ]
        cited = ([citations_in(line) for line in reply.splitlines()] for reply in replies)
        counts = [
            [sum(len(cites & documents) for cites in lines) for documents in brought[:turn]]
            for turn, lines in enumerate(cited, 1)
        ]
        return {"citations": counts}

    def _sources(self, insight: Insight, restrict: bool) -> set[int]:
        listed = set(self.insightid2ref_citations.get(insight.insight_id, ()))
        return (
            listed & {it for shard in self.shards for it in shard.documents} if restrict else listed
        )

    def _spell(self, indices: Sequence[int]) -> str:
        texts = {document.document_index: document.document_text for document in self.documents}
        return "\n\n".join(f"Document {index}:\n{texts[index]}" for index in indices)


async def _coverage(
    insight: Insight, bullets: Sequence[str], grading: Grading, ask: Ask
) -> list[Coverage] | Verdict:
    """One for each judge, or the verdict that says why there is none."""
    if insight.keywords:
        stating = [
            n
            for n, it in enumerate(bullets, 1)
            if all(_mentions(it, word) for word in insight.keywords)
        ]
        # An overview line may state it first, and cite nothing.
        cited = [n for n in stating if citations_in(bullets[n - 1])] or stating
        return [(1.0, cited[0]) if cited else (0.0, 0)]
    which = {"bullet": range(len(bullets) + 1)}
    rubric = Rubric(grading.prompts["summary.rubric"], 0, 2, extras=which)
    numbered = "\n".join(f"{number}. {bullet}" for number, bullet in enumerate(bullets, 1))
    ratings = await rate(ask, rubric, {"Insight": insight.insight}, numbered, grading.prompts)
    if isinstance(ratings, Verdict):
        return ratings
    return [(rating.score / 2, int(rating.extras["bullet"])) for rating in ratings]


def _mentions(bullet: str, word: str) -> bool:
    uncited = re.sub(r"\[[^\]]{0,80}\]", " ", bullet)
    return bool(re.search(rf"(?<!\w){re.escape(word)}s?(?!\w)", uncited, re.IGNORECASE))
