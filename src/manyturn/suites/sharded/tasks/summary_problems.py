"""Generated documents, in which each insight is stated twice among unrelated sentences."""

from random import Random
from typing import Any, NamedTuple

from manyturn.suites.pools import CITIES, MONTHS, PEOPLE


class _Subject(NamedTuple):
    """A subject for generated documents. Each insight pairs one of `things` with a value."""

    topic: str
    query: str
    things: list[str]
    values: list[str]
    wordings: tuple[str, ...]


_SUBJECTS = (
    _Subject(
        "building work in {city}",
        "In which month does each new building open?",
        "library stadium hospital museum theatre school airport market".split(),
        [*MONTHS, "December"],
        (
            "The new {thing} opens in {value}.",
            "In {value} the city will open its new {thing}.",
            "The opening of the new {thing} is set for {value}.",
        ),
    ),
    _Subject(
        "a festival in {city}",
        "Who is in charge of each part of the festival?",
        "catering parking lighting security tickets music publicity cleaning".split(),
        PEOPLE,
        (
            "{value} is in charge of {thing}.",
            "The person responsible for {thing} is {value}.",
            "All {thing} questions go to {value}, who runs that part.",
        ),
    ),
    _Subject(
        "a company based in {city}",
        "To which city is each department moving?",
        "accounting design engineering legal marketing research sales support".split(),
        CITIES,
        (
            "The {thing} department is moving to {value}.",
            "{value} will be the new home of the {thing} department.",
            "Staff in {thing} are relocating to {value}.",
        ),
    ),
)
_ASIDES = (
    "The meeting began late because of heavy rain.",
    "Several people asked for the minutes to be sent out sooner.",
    "Coffee was served in the hall.",
    "Attendance was a little higher than last time.",
    "The chair thanked everyone for their patience.",
    "A lost umbrella is waiting at the front desk.",
    "No vote was taken.",
    "The projector failed and the slides were skipped.",
)


def haystack(random: Random, difficulty: int) -> dict[str, Any]:
    subject = random.choice(_SUBJECTS)
    city, count = random.choice(CITIES), difficulty + 1
    values = random.sample([value for value in subject.values if value != city], count)
    insights = list(zip(random.sample(subject.things, count), values, strict=True))
    # Every batch gets two documents that matter, so each is needed for the citations.
    about: list[int | None] = random.sample([*range(count)] * 2, 2 * count)
    batches = [about[at : at + 2] + [None] * random.randint(0, 1) for at in range(0, 2 * count, 2)]

    documents: list[dict[str, Any]] = []
    cited: dict[str, list[int]] = {}
    shards = []
    for batch in batches:
        first = len(documents) + 1
        for index, insight in enumerate(random.sample(batch, len(batch)), first):
            sentences = random.sample(_ASIDES, 2)
            if insight is not None:
                thing, value = insights[insight]
                told = random.choice(subject.wordings).format(thing=thing, value=value)
                sentences.insert(random.randint(0, 2), told)
                cited.setdefault(thing, []).append(index)
            documents.append({"document_index": index, "document_text": " ".join(sentences)})
        shards.append({"shard": "", "doc_idxs": list(range(first, len(documents) + 1))})
    return {
        "topic": subject.topic.format(city=city),
        "query": subject.query,
        "documents": documents,
        "insights": [
            {"insight_id": thing, "keywords": [thing.removesuffix("s"), value]}
            | {"insight": subject.wordings[0].format(thing=thing, value=value)}
            for thing, value in insights
        ],
        "insightid2ref_citations": cited,
        "shards": shards,
    }
