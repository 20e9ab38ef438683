"""The suite's own tables: pass^k, faults that are not the agent's, and how well a log replayed."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

from manyturn.core.case import CAN_ONLY_FAIL, Score
from manyturn.core.job import Job
from manyturn.core.messages import Flag
from manyturn.core.table import SETTING, TASK, Column, Table
from manyturn.core.text import count
from manyturn.stats.agreement import pass_k

_MOST_K = 8
_OTHER_CAUSES: Mapping[str, str] = {
    "unfinished": "Unfinished",
    Flag.TASK_FAULT: "Task's fault",
    Flag.USER_FAULT: "Simulator's fault",
    Flag.HARNESS_FAULT: "Harness's fault",
}
_REPLAY = {
    "results": "Logged results",
    "reproduced": "Reproduced",
    "errors": "Logged errors",
    "failed_again": "Failed again",
}


@dataclass
class _Group:
    """The totals of one domain in one setting."""

    values: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    is_free: dict[str, bool] = field(default_factory=dict)
    causes: Counter[str] = field(default_factory=Counter)
    replay: Counter[str] = field(default_factory=Counter)
    rules: set[str] = field(default_factory=set)
    can_only_fail: set[str] = field(default_factory=set)
    """The cases in which a pass is unscored. Counting their failures would bias pass^k."""

    def add(self, score: Score) -> None:
        details = score.details
        if score.value is not None:
            self.values[score.case].append(score.value)
        # Scores that an older release stored have only the flag.
        if CAN_ONLY_FAIL in details or Flag.NO_JUDGE in score.flags:
            self.can_only_fail.add(score.case)
        if "rules" in details:
            self.rules.add(details["rules"])
        if "do_nothing_passes" in details:
            self.is_free[score.case] = details["do_nothing_passes"]
        self.replay.update(details.get("replay", {}))
        self.causes.update([*score.flags, *["unfinished"] * ("unfinished" in details)])

    def pass_rates(self) -> dict[str, Any]:
        cases = [own for case, own in self.values.items() if case not in self.can_only_fail]
        trials = min(map(len, cases), default=0)
        rates = {f"pass_{k}": pass_k(cases, k) for k in _ks(trials)}
        free = fmean(self.is_free.values()) if self.is_free else None
        about = {"rules": ", ".join(sorted(self.rules)), "cases": len(cases)}
        return {**about, "trials": trials, **rates, "do_nothing": free}


def tables(results: Iterable[tuple[Job, Score]]) -> Iterator[Table]:
    groups: dict[tuple[str, str], _Group] = defaultdict(_Group)
    for job, score in results:
        groups[score.task, job.setting].add(score)
    named = [({"task": key[0], "setting": key[1]}, group) for key, group in sorted(groups.items())]

    rows: list[dict[str, Any]]
    rows = [name | group.pass_rates() for name, group in named if group.values]
    most = max((row["trials"] for row in rows), default=0)
    rates = [Column(f"pass_{k}", f"pass^{k}", "percent") for k in _ks(most)]
    columns = [TASK, SETTING, Column("rules", "Rules"), Column("cases", "Cases", "count"), *rates]
    columns.append(Column("do_nothing", "Doing nothing", "percent"))
    note = (
        "pass^k is the chance that k trials of a case all pass. Doing nothing is the share of "
        "cases that the paper's rules pass with no call and no fact."
    )
    if left_out := {case for group in groups.values() for case in group.can_only_fail}:
        note += (
            f" pass^k leaves out {count(len(left_out), 'case')} that can fail here but not pass, "
            "for lack of a judge or of an assertion to judge. The other tables count the failures "
            "of those cases, so their scores are likely too low."
        )
    blank = dict.fromkeys(rate.key for rate in rates)
    # With one trial and nothing to warn of, it only repeats the scores in the paper's form.
    only_repeats = most <= 1 and not left_out
    yield Table("pass_k", "pass^k", columns, [blank | r for r in rows], note, paper=only_repeats)

    note = (
        "An unfinished conversation scores 0. Strict rules leave the faults unscored, and the "
        "paper's leave out only infrastructure errors."
    )
    counts = [(name, group.causes) for name, group in named]
    yield _counts("faults", "Unfinished conversations and faults", _OTHER_CAUSES, counts, note)
    note = "If any differ, the log was made with another database or other tools."
    counts = [(name, group.replay) for name, group in named]
    yield _counts("replay", "Logged tool calls, run again", _REPLAY, counts, note)


def _ks(trials: int) -> range:
    return range(1, min(trials, _MOST_K) + 1)


def _counts(
    name: str,
    title: str,
    headings: Mapping[str, str],
    groups: Iterable[tuple[dict[str, Any], Counter[str]]],
    note: str,
) -> Table:
    keys = {kind: kind.replace("-", "_") for kind in headings}
    columns = [Column(keys[kind], heading, "count") for kind, heading in headings.items()]
    rows = [
        place | {key: counts[kind] for kind, key in keys.items()}
        for place, counts in groups
        if any(counts[kind] for kind in keys)
    ]
    return Table(name, title, [TASK, SETTING, *columns], rows, note)
