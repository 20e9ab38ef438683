"""Bullets that cover a set of insights and cite their documents, as in Summary of a Haystack."""

import re
from collections.abc import Mapping, Sequence, Set
from random import Random
from statistics import fmean
from typing import Annotated, Any, ClassVar, NamedTuple

from msgspec import Meta, Struct

from manyturn.core.case import Verdict
from manyturn.core.messages import Flag
from manyturn.core.model import Ask
from manyturn.graders import judge
from manyturn.graders.checks.base import JUDGED
from manyturn.graders.options.reader import clipped
from manyturn.graders.prose import Status, readable, sentences, status
from manyturn.graders.recital import without_recital
from manyturn.graders.similarity import normalised
from manyturn.suites.sharded.task import Grading, Shard, ShardedOptions, Task, Text
from manyturn.suites.sharded.tasks.summary_problems import haystack

MOST_WORDS = 300

_MOST_BULLETS = 300
_REACH = 40
_CITATION = re.compile(r"\[((?:[\d, ]|doc(?:ument)?s?\.?){1,200})\]", re.ASCII | re.IGNORECASE)
_ONLY_CITATIONS = re.compile(r"\n[ \t]*+(?=(?:\w{1,10}: )?\[[][\d, ]++\.?$)", re.MULTILINE)
_AND_IN_CITATION = re.compile(r"(?<=\d),? (?:and|&)(?= \d{1,4}\])")


def bullets_of(summary: str) -> list[str]:
    """The summary's lines. Past the word limit each is cut in proportion, to reward no padding."""
    lines = [words for line in summary.splitlines() if (words := line.split())][:_MOST_BULLETS]
    kept = min(1.0, MOST_WORDS / max(1, sum(map(len, lines))))
    return [" ".join(words[: max(1, int(len(words) * kept))]) for words in lines]


def citations_in(bullet: str) -> set[int]:
    """The document numbers cited as `[1][4]`, `[1, 4]` or `[Document 4]`."""
    return set(map(int, re.findall(r"\d+", " ".join(_CITATION.findall(bullet)))))


def f1(given: Set[int], expected: Set[int]) -> float:
    return 2 * len(given & expected) / (len(given) + len(expected)) if given else 0.0


_REQUEST = (
    "These documents are about $topic.\n\n{documents}\n\nQuery: $query\n\n"
    "Answer the query in $count bullets, one line for each insight. End each with the numbers of "
    f"all the documents that support it, like [2][5]. Use at most {MOST_WORDS} words."
)


class Coverage(NamedTuple):
    """How much of an insight a summary covers, and in which bullet, counted from 1. 0 is none."""

    share: float
    bullet: int


class SourceDocument(Struct, frozen=True):
    document_index: int
    document_text: Text


class Insight(Struct, frozen=True):
    insight_id: str
    insight: Text
    keywords: list[Text] = []
    """Words by which a rule can find the insight, so that no judge is needed."""


class SummaryTask(Task, frozen=True, kw_only=True):
    topic: Text
    query: Text
    documents: list[SourceDocument]
    insights: Annotated[list[Insight], Meta(min_length=1)]
    insightid2ref_citations: dict[str, list[int]]

    name = "summary"
    version = "2"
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
        if absent := self._shown_documents() - known:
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
        documents = self._format_documents(sorted(self._shown_documents()))
        count = str(len(self.insights))
        return {"topic": self.topic, "query": self.query, "count": count, "documents": documents}

    def gold_reply(self) -> str:
        sources = ((insight, self._sources(insight, restrict=True)) for insight in self.insights)
        return "\n".join(f"- {each.insight} {sorted(cited)}" for each, cited in sources if cited)

    def shard_text(self, shard: Shard) -> str:
        return self._format_documents(shard.documents)

    def join(self, texts: Sequence[str]) -> str:
        return "\n\n".join(texts)

    async def check(self, answer: str, grading: Grading, ask: Ask) -> Verdict:
        strict = grading.rules == "strict"
        if strict and self._copies_documents(answer := clipped(answer)):
            return Verdict(0.0, "It copies the documents, and does not summarise them.")
        bullets = self._own_bullets(answer) if strict else bullets_of(answer)
        cited = [set(), *map(citations_in, bullets)]  # By the bullet's number, where 0 is none.
        scores, coverages, doubted = [], [], False
        for insight in self.insights:
            # An insight that no shown document supports could not honestly be found.
            if not (sources := self._sources(insight, restrict=strict)):
                continue
            by_rule = self._by_keywords(insight, bullets, strict) if insight.keywords else None
            in_doubt = by_rule is None and bool(insight.keywords)
            doubted |= in_doubt
            if by_rule or (in_doubt and not ask.has(judge.ROLE)):
                found: list[Coverage] | Verdict = [by_rule or Coverage(0.0, 0)]
            else:
                found = await _by_judge(insight, bullets, grading, ask)
            if isinstance(found, Verdict):
                return found
            scores.append([share * f1(cited[bullet], sources) for share, bullet in found])
            coverages.append(fmean(coverage for coverage, _ in found))
        judges = range(max(map(len, scores)))
        ratings = [fmean(row[number % len(row)] for row in scores) for number in judges]
        value, coverage = fmean(ratings), fmean(coverages)
        reason = f"It covers {coverage:.0%} of the insights, and {value:.0%} with citations."
        details: dict[str, Any] = {"ratings": ratings, "coverage": coverage}
        if doubted and not ask.has(judge.ROLE):
            return Verdict(value, reason, (Flag.UNSURE,), details)
        return Verdict(value, reason, (), details | ({JUDGED: True} if doubted else {}))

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

    def _asides(self) -> set[str]:
        """The documents' sentences that have no keyword, if every insight has keywords."""
        if not all(insight.keywords for insight in self.insights):
            return set()
        keywords = [word for insight in self.insights for word in insight.keywords]
        texts = (document.document_text for document in self.documents)
        return {
            normalised(sentence.text)
            for text in texts
            for sentence in sentences(text, last=len(text))
            if not any(_mention(sentence.text, word) for word in keywords)
        }

    def _copies_documents(self, summary: str) -> bool:
        """Whether the summary repeats half of the sentences that have nothing to do with it."""
        asides, text = self._asides(), normalised(summary)
        return sum(aside in text for aside in asides) >= max(2, len(asides) / 2)

    def _own_bullets(self, summary: str) -> list[str]:
        """The bullets, each with its citations, less any that copy a document or list words."""
        asides, texts = self._asides(), [document.document_text for document in self.documents]
        # A document with no aside may be the very sentence that a bullet should be.
        padded = [text for text in texts if any(map(normalised(text).__contains__, asides))]
        own = without_recital(summary, [*padded, self.query])
        bullets = bullets_of(_AND_IN_CITATION.sub(",", _ONLY_CITATIONS.sub(" ", own)))
        return [line for line in bullets if sum(map(normalised(line).__contains__, asides)) < 2]

    def _by_keywords(
        self, insight: Insight, bullets: Sequence[str], strict: bool
    ) -> Coverage | None:
        """The insight's coverage by rule, or None if a bullet may state it in other words."""
        stating, near = [], False
        keywords = {word for each in self.insights for word in each.keywords}
        for number, bullet in enumerate(bullets, 1):
            text = re.sub(r"\[[^][]{0,80}\]", " ", bullet)
            found = [_mention(text, word, any_ending=strict) for word in insight.keywords]
            places = [place.span() for place in found if place]
            if len(places) == len(found):
                denied = strict and _denies(text, places)
                stating += [] if denied else [number]
                near |= denied
            elif strict and citations_in(bullet) and (places or not readable(text)):
                near |= not any(_mention(text, word) for word in keywords - {*insight.keywords})
        # An overview line may state it first, and cite nothing.
        if cited := [n for n in stating if citations_in(bullets[n - 1])] or stating:
            return Coverage(1.0, cited[0])
        return None if near else Coverage(0.0, 0)

    def _sources(self, insight: Insight, restrict: bool) -> set[int]:
        listed = set(self.insightid2ref_citations.get(insight.insight_id, ()))
        return listed & self._shown_documents() if restrict else listed

    def _shown_documents(self) -> set[int]:
        return {index for shard in self.shards for index in shard.documents}

    def _format_documents(self, indices: Sequence[int]) -> str:
        texts = {document.document_index: document.document_text for document in self.documents}
        return "\n\n".join(f"Document {index}:\n{texts[index]}" for index in indices)


async def _by_judge(
    insight: Insight, bullets: Sequence[str], grading: Grading, ask: Ask
) -> list[Coverage] | Verdict:
    """The insight's coverage by each judge, or a verdict that says why it cannot be judged."""
    which = {"bullet": range(len(bullets) + 1)}
    rubric = judge.Rubric(grading.prompts["summary.rubric"], 0, 2, extras=which)
    numbered = "\n".join(f"{number}. {bullet}" for number, bullet in enumerate(bullets, 1))
    shown = {"Insight": insight.insight}
    ratings = await judge.rate(ask, rubric, shown, numbered, grading.prompts)
    if isinstance(ratings, Verdict):
        return ratings
    return [Coverage(rating.score / 2, int(rating.extras["bullet"])) for rating in ratings]


def _denies(bullet: str, places: Sequence[tuple[int, int]]) -> bool:
    """Whether the bullet denies a keyword, or a word that leads to the last: "not in charge of"."""
    start, end = min(places)[1], max(places)[0]
    clause = max(start, bullet.rfind(",", 0, end), end - _REACH)
    leading = (word.span() for word in re.compile(r"\w+").finditer(bullet, clause, end))
    return any(status(bullet, *place) is Status.DENIED for place in (*places, *leading))


def _mention(text: str, word: str, any_ending: bool = True) -> re.Match[str] | None:
    ending = "(?:e?s|ing)?" if any_ending else "s?"
    return re.search(rf"(?<!\w){re.escape(word)}{ending}(?!\w)", text, re.IGNORECASE)
