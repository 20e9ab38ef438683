"""The suite's own tables, on the paper's 10-point scale."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from itertools import product
from statistics import fmean
from typing import Any

from msgspec.structs import replace

from manyturn.core.case import Score
from manyturn.core.config import Config
from manyturn.core.job import Job
from manyturn.core.table import SETTING, TASK, Column, Table, group_by, interval_column
from manyturn.stats.intervals import difference_interval
from manyturn.suites.dialogues.dialogue import (
    GOLD,
    MULTI,
    PAPER_TASKS,
    SINGLE,
    TASKS,
    TOP_RATING,
    is_label_ablation,
)

Row = dict[str, Any]
Key = Callable[[Score], Hashable]
BySetting = dict[str, list[Score]]

_COMPARED_IN_THE_PAPER = PAPER_TASKS[:3]
_SCALE = "On this scale, which is that of MT-Eval's paper, 10 is 100%."


def tables(config: Config, results: Iterable[tuple[Job, Score]]) -> Iterator[Table]:
    played: BySetting = defaultdict(list)
    for job, score in results:
        played[job.setting].append(score)
    ablations = [name for name in played if "@" in name]
    ablations.sort(key=lambda name: (name[0], len(name), name))
    yield _paper(played, config)
    yield _single_to_multi(played)
    yield _by_turn(played)
    yield _by_rule(played)
    yield _first_to_second(played)
    yield _own_to_gold(played, config)
    yield _labels(played, [name for name in ablations if is_label_ablation(name)])
    yield _distractions(played, [name for name in ablations if not is_label_ablation(name)])


def _paper(played: BySetting, config: Config) -> Table:
    rows = []
    for setting in (SINGLE, MULTI):
        means = {task: _mean(_of_task(played[setting], task)) for task in PAPER_TASKS}
        three = [means[task] for task in _COMPARED_IN_THE_PAPER]
        totals = {"mean": _mean_of_all(list(means.values())), "first_three": _mean_of_all(three)}
        if any(mean is not None for mean in means.values()):
            rows.append({"setting": setting, **totals, **means})
    columns = [SETTING, Column("mean", "Mean", "fine")]
    columns += [Column(task, task.capitalize(), "fine") for task in PAPER_TASKS]
    if config.rules == "paper":  # Its two rows cover different turns, so it is not a fair gap.
        columns.append(Column("first_three", "First three", "fine"))
    rows = [{column.key: row[column.key] for column in columns} for row in rows]
    notes = []
    if any(row["mean"] is None for row in rows):
        notes.append("The mean needs all four tasks.")
    if any(score.value is None for score in (*played[SINGLE], *played[MULTI])):
        notes.append("Unscored turns are left out.")
    if not config.data:
        notes.append("Generated dialogues do not compare with the paper's.")
    return Table(
        "paper", "The paper's table, out of 10", columns, rows, " ".join(notes), paper=True
    )


def _single_to_multi(played: BySetting) -> Table:
    rows = _by_task(played[SINGLE], played[MULTI], lambda score: score.twin)
    three = [row for row in rows if row["task"] in _COMPARED_IN_THE_PAPER]
    if len(three) == len(_COMPARED_IN_THE_PAPER):
        means = {key: fmean(row[key] for row in three) for key in ("before", "after", "difference")}
        pairs = sum(row["pairs"] for row in three)
        # Tasks share documents. The mean of their bounds allows for any correlation among them.
        interval = tuple(fmean(row["interval"][end] for row in three) for end in (0, 1))
        rows.append({"task": "mean of three", **means, "interval": interval, "pairs": pairs})
    title = "Each turn against its twin"
    table = _comparison("single_to_multi", title, [TASK], ("Single", "Multi"), rows)
    return replace(table, paper=True)  # It is the report's own gap, on the paper's scale.


def _by_turn(played: BySetting) -> Table:
    groups = {
        (form, setting): group_by(scores, lambda score: score.turn or 1)
        for setting in (MULTI, GOLD)
        for form, scores in group_by(played[setting], lambda score: score.details["form"]).items()
    }
    numbers = sorted({number for turns in groups.values() for number in turns})
    rows = [
        {"form": form, "setting": setting} | {str(n): _mean(turns.get(n, ())) for n in numbers}
        for (form, setting), turns in sorted(groups.items(), key=lambda group: group[0][0])
        if _mean(score for scores in turns.values() for score in scores) is not None
    ]
    columns = [Column("form", "Dialogue"), SETTING]
    columns += [Column(str(number), str(number), "decimal") for number in numbers]
    note = "A row is a kind of dialogue, and a column its first, second or later scored turn."
    return Table("by_turn", "By scored turn, out of 10", columns, rows, f"{note} {_SCALE}")


def _by_rule(played: BySetting) -> Table:
    settings = [setting for setting in (SINGLE, MULTI, GOLD) if played[setting]]
    rules = {score.details.get("rule", "") for name in settings for score in played[name]} - {""}
    rows = [
        {"rule": rule, "rule_in_words": rule.rpartition(":")[2].replace("_", " ")}
        | {name: _mean(_where(played[name], "rule", rule)) for name in settings}
        for rule in sorted(rules)
    ]
    columns = [Column("rule_in_words", "Rule")]
    columns += (Column(name, name.title(), "fine") for name in settings)
    note = f"A rule is set in the first turn, and every later reply must keep to it. {_SCALE}"
    return Table("by_rule", "By standing instruction, out of 10", columns, rows, note, detail=True)


def _first_to_second(played: BySetting) -> Table:
    rows = []
    for setting in (MULTI, GOLD):
        first, second = (_where(played[setting], "part", part) for part in (1, 2))
        if row := _compare(first, second, lambda score: (score.case, score.details["step"])):
            rows.append({"setting": setting, **row})
    title = "Refinement's second task against its first"
    table = _comparison("first_to_second", title, [SETTING], ("First", "Second"), rows)
    return replace(table, paper=True)


def _own_to_gold(played: BySetting, config: Config) -> Table:
    own = played[MULTI]
    if not config.options.get("own_follow_ups"):
        own = [score for score in own if score.task != "follow-up"]
    rows = _by_task(own, played[GOLD], lambda score: (score.case, score.turn))
    title = "Gold history against the agent's own"
    note = "A gain is what its own earlier mistakes cost. Only dialogues with gold replies count."
    return _comparison("own_to_gold", title, [TASK], ("Own", "Gold"), rows, note)


def _labels(played: BySetting, settings: Iterable[str]) -> Table:
    rows = []
    for setting in settings:
        row = _compare(played[SINGLE], played[setting], lambda score: score.twin)
        rows.append({"setting": setting, **(row or _unpaired_row(played[setting]))})
    title = "Classification after a history of labels"
    note = "Single is a document alone, and After is the same one after other labelled documents."
    return _comparison("labels", title, [SETTING], ("Single", "After"), rows, note)


def _distractions(played: BySetting, settings: Iterable[str]) -> Table:
    rows = []
    for task, setting in product(TASKS, settings):
        if scores := _of_task(played[setting], task):
            row = _compare(played[MULTI], scores, lambda score: (score.twin, score.details["part"]))
            rows.append({"task": task, "setting": setting, **(row or _unpaired_row(scores))})
    title = "With irrelevant turns against without"
    note = "The same turns are scored without irrelevant turns in the dialogue, and with them."
    return _comparison("distractions", title, [TASK, SETTING], ("Without", "With"), rows, note)


def _comparison(
    name: str,
    title: str,
    leading: Sequence[Column],
    sides: tuple[str, str],
    rows: Sequence[Row],
    note: str = "",
) -> Table:
    columns = (
        *leading,
        Column("before", sides[0], "fine"),
        Column("after", sides[1], "fine"),
        Column("difference", "Change", "fine"),
        interval_column("fine"),
        Column("pairs", "Pairs", "count"),
    )
    return Table(name, f"{title}, out of 10", columns, rows, f"{note} {_SCALE}".strip())


def _by_task(before: Sequence[Score], after: Sequence[Score], key: Key) -> list[Row]:
    rows = ((task, _compare(before, _of_task(after, task), key)) for task in TASKS)
    return [{"task": task, **row} for task, row in rows if row]


def _compare(before: Iterable[Score], after: Iterable[Score], key: Key) -> Row | None:
    """A row that compares each turn of `after` with the turn of `before` that has its key."""
    partners = {name: _share(scores) for name, scores in _grouped(before, key).items()}
    clusters: dict[str | None, list[tuple[float, float]]] = defaultdict(list)
    for repeats in _grouped(after, lambda score: (score.case, score.turn)).values():
        if (partner := partners.get(key(repeats[0]))) is not None:
            clusters[repeats[0].cluster].append((partner, _share(repeats)))
    if not (pairs := [pair for cluster in clusters.values() for pair in cluster]):
        return None
    change = difference_interval([now - was for was, now in group] for group in clusters.values())
    return {
        "before": TOP_RATING * fmean(was for was, _ in pairs),
        "after": TOP_RATING * fmean(now for _, now in pairs),
        "difference": TOP_RATING * change.estimate,
        "interval": (TOP_RATING * change.low, TOP_RATING * change.high),
        "pairs": len(pairs),
    }


def _unpaired_row(scores: Iterable[Score]) -> Row:
    nothing = dict.fromkeys(("before", "difference", "interval"))
    return {**nothing, "after": _mean(scores), "pairs": 0}


def _grouped(scores: Iterable[Score], key: Key) -> dict[Hashable, list[Score]]:
    return group_by((score for score in scores if score.value is not None), key)


def _of_task(scores: Iterable[Score], task: str) -> list[Score]:
    return [score for score in scores if score.task == task]


def _where(scores: Iterable[Score], detail: str, value: object) -> list[Score]:
    return [score for score in scores if score.details.get(detail) == value]


def _share(scores: Iterable[Score]) -> float:
    return fmean(score.value for score in scores if score.value is not None)


def _mean(scores: Iterable[Score]) -> float | None:
    """The mean out of 10."""
    scored = [score for score in scores if score.value is not None]
    return TOP_RATING * _share(scored) if scored else None


def _mean_of_all(means: Sequence[float | None]) -> float | None:
    known = [mean for mean in means if mean is not None]
    return fmean(known) if len(known) == len(means) else None
