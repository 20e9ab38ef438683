"""A run's scores, turns, means and gaps as pandas data frames."""

from collections.abc import Iterator
from statistics import fmean
from typing import TYPE_CHECKING, Literal, get_args

from msgspec.structs import asdict

from manyturn.core.errors import InputError
from manyturn.core.plugins import require_extra
from manyturn.core.table import collect
from manyturn.report.export import SCORE_COLUMNS, score_rows
from manyturn.report.figures import Figures, Gap, Row
from manyturn.report.guidance import guidance
from manyturn.store.reader import Reader
from manyturn.suites.registry import suite_of

if TYPE_CHECKING:
    from pandas import DataFrame

TableName = Literal["scores", "turns", "means", "gaps"]

_TURN_COLUMNS = (
    "conversation agent case turn setting repeat kind user reply inserted tools latency score flags"
).split()
_MAY_BE_MISSING = ("mean", "low", "high", "aptitude", "unreliability", "pass_k")


def data_frame(store: Reader, table: TableName) -> "DataFrame":
    """One of the run's tables. What has no score is NaN."""
    if table not in get_args(TableName):
        raise InputError(f"There is no table {table!r}. Choose {', '.join(get_args(TableName))}.")
    require_extra("pandas", "to_pandas")
    from pandas import DataFrame

    match table:
        case "scores":
            frame = DataFrame(score_rows(store), columns=SCORE_COLUMNS)
            return frame.astype({"score": float, "turn": "Int64"})
        case "turns":
            return DataFrame(_turn_rows(store), columns=_TURN_COLUMNS).astype({"score": float})
        case "means":
            frame = DataFrame(map(asdict, Figures.of(store).rows()), columns=Row.__struct_fields__)
            return frame.astype(dict.fromkeys(_MAY_BE_MISSING, float))
        case "gaps":
            return DataFrame(map(asdict, Figures.of(store).gaps()), columns=Gap.__struct_fields__)


def _turn_rows(store: Reader) -> Iterator[tuple[object, ...]]:
    """A score goes with the last turn that it grades, as in the viewer."""
    suite = suite_of(store)
    for state, scores in store.scored_jobs():
        job, transcript = state.job, store.transcript(state.job.id)
        foci = guidance(store, suite, job.id, transcript, scores[0], scores).others
        values = collect(
            (max(focus.judged), score.value)
            for score, focus in zip(scores, foci, strict=True)
            if focus and score.value is not None
        )
        for index, turn in enumerate(transcript.turns):
            place = (job.id, job.agent, turn.case, index + 1, job.setting, job.repeat)
            said = (turn.kind, turn.user, turn.reply, turn.inserted)
            tools = [call.name for call in turn.tool_calls]
            score = fmean(values[index]) if index in values else None
            yield (*place, *said, tools, turn.latency, score, " ".join(turn.flags))
