"""All that there is to say about a run, as data. Its JSON is the `report --json` contract."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from msgspec import Struct

from manyturn.core.messages import Flag
from manyturn.core.text import count
from manyturn.report.figures import Figures, Gap, Row
from manyturn.store.reader import Launch, Reader, Spending

_WARNINGS = {
    Flag.TRUNCATED: "The token cap cut a reply behind {scores}. Raise --max-tokens in a new run "
    "to see whether that matters.",
    Flag.OVERFLOW: "The model's context overflowed behind {scores}. What it left unanswered "
    "counts 0. Check the server's context size.",
    Flag.HISTORY_DROPPED: "The server seems to have dropped history behind {scores}: its input "
    "count stalled or fell as the conversation grew. That looks like forgetting, and is not. "
    "Raise the server's context size.",
    Flag.REFUSED: "The model or its filter refused a reply behind {scores}.",
    Flag.EMPTY: "The model gave an empty reply behind {scores}.",
}


class Unscored(Struct, frozen=True):
    cause: str
    count: int


class Sent(Struct, frozen=True):
    model: str
    role: str
    served_by: str | None
    parameters: dict[str, Any]


class Summary(Struct, frozen=True, kw_only=True):
    rows: list[Row]
    gaps: list[Gap]
    complete: bool
    unscored: list[Unscored]
    warnings: list[str]
    spending: list[Spending]
    sent: list[Sent]
    launches: list[Launch]


def summarise(store: Reader) -> Summary:
    figures = Figures(store.config().suite, store.definition()["baseline"])
    causes: Counter[str] = Counter()
    for state, scores in store.scored_jobs():
        for score in scores:
            figures.add(state.job, score)
            if score.value is None:
                causes[score.reason] += 1
    rows = figures.rows()
    return Summary(
        rows=rows,
        gaps=figures.gaps(),
        complete=store.is_complete(),
        unscored=[Unscored(*pair) for pair in causes.most_common()],
        warnings=_warnings(rows),
        spending=store.spending(),
        sent=[Sent(*sent) for sent in store.parameters_sent()],
        launches=store.launches(),
    )


def _warnings(rows: Sequence[Row]) -> list[str]:
    agents = list(dict.fromkeys(row.agent for row in rows))
    warnings = []
    for agent in agents:
        for flag, warning in _WARNINGS.items():
            if flagged := sum(row.flags.get(flag, 0) for row in rows if row.agent == agent):
                whose = f"{agent}: " if len(agents) > 1 else ""
                warnings.append(whose + warning.format(scores=count(flagged, "score")))
    return warnings
