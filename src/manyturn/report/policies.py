"""Several agents side by side: their scores, their ranking, and what each policy wins back."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from statistics import fmean
from typing import Any

from manyturn.agents.policies.choice import DEFAULT, read_policy
from manyturn.core.table import AGENT, SETTING, TASK, Column, Table, collect, interval_column
from manyturn.core.text import listed
from manyturn.report.figures import Figures, Pair, Row
from manyturn.stats.intervals import difference_interval, share_interval
from manyturn.store.ledger import Effort

_POLICY_COLUMNS = (
    SETTING,
    Column("policy", "Policy"),
    Column("mean", "Score", "percent"),
    Column("gain", "Gain", "points"),
    Column("recovered", "Of the gap", "share"),
    interval_column("share"),
    Column("tokens", "Tokens", "change"),
    Column("cost", "Cost", "change"),
    Column("seconds", "Time", "change"),
)


def scores_by_agent(rows: Sequence[Row], figures: Figures) -> Table:
    """A row for each agent and a column for each setting and task, as in Lost in Conversation."""
    baseline = figures.baseline
    means = {(row.agent, row.setting, row.task): row.mean for row in rows}
    places = dict.fromkeys((row.setting, row.task) for row in rows)
    settings = sorted(dict.fromkeys(name for name, _ in places), key=lambda name: name != baseline)
    tasks = list(dict.fromkeys(task for _, task in places))
    scored = [(name, task) for name in settings for task in tasks if (name, task) in places]
    others = settings[1:] if baseline in settings else []

    def kept(agent: str, setting: str) -> float | None:
        by_task = (figures.pairs(agent, task, setting).values() for task in tasks)
        ratios = [
            sum(pair.setting for pair in pairs) / before
            for pairs in by_task
            if (before := sum(pair.baseline for pair in pairs))
        ]
        return fmean(ratios) if ratios else None

    columns = [
        AGENT,
        *(Column(f"{name}/{task}", task, "percent", group=name) for name, task in scored),
        *(
            Column(f"share of {name}", name, "percent", group=f"Share of {baseline}")
            for name in others
        ),
    ]
    table = [
        {"agent": agent}
        | {f"{name}/{task}": means.get((agent, name, task)) for name, task in scored}
        | {f"share of {name}": kept(agent, name) for name in others}
        for agent in dict.fromkeys(row.agent for row in rows)
    ]
    notes = []
    if others:
        notes.append(
            f"Share of {baseline} is a setting's score divided by the score in {baseline} on the "
            "same cases, averaged over the tasks. It leaves out a task that scores 0 in "
            f"{baseline}."
        )
    if missing := collect((row.agent, row.unscored) for row in rows if row.unscored):
        lacks = listed([f"{sum(counts):,} of {agent}" for agent, counts in missing.items()])
        notes.append(f"Each mean leaves out the scores that are missing: {lacks}.")
    return Table("by_agent", "Scores by setting and task", columns, table, " ".join(notes))


def rankings(figures: Figures, settings: Sequence[str]) -> Iterator[Table]:
    """The ranking and spread tables, over shared pairs so that no agent gets easier cases."""
    rows = [row for task in figures.tasks() for row in _ranked(figures, task, settings)]
    beyond = settings[0] if len(settings) == 1 else "other settings"
    before = Column("before", figures.baseline, "percent")
    after = Column("after", beyond, "percent")
    ranks = (Column("rank_before", "Rank", "count"), Column("rank_after", "Rank", "count"))
    note = (
        "The means are over the cases that were scored for every agent. `manyturn compare` says "
        "which differences are beyond noise."
    )
    yield Table("ranking", "Ranking", (TASK, AGENT, before, ranks[0], after, ranks[1]), rows, note)
    spreads = [
        {"task": task, **{side: _spread(rows, task, side) for side in ("before", "after")}}
        for task in dict.fromkeys(row["task"] for row in rows)
    ]
    note = "The best agent's score less the worst one's."
    yield Table("spread", "From the best agent to the worst", (TASK, before, after), spreads, note)


def _ranked(figures: Figures, task: str, settings: Sequence[str]) -> list[dict[str, Any]]:
    pairs: dict[str, dict[object, Pair]] = {
        agent: {
            (setting, unit): pair
            for setting in settings
            for unit, pair in figures.pairs(agent, task, setting).items()
        }
        for agent in figures.agents()
    }
    pairs = {agent: own for agent, own in pairs.items() if own}
    if len(pairs) < 2 or not (shared := set.intersection(*map(set, pairs.values()))):
        return []
    before = {agent: fmean(own[key].baseline for key in shared) for agent, own in pairs.items()}
    after = {agent: fmean(own[key].setting for key in shared) for agent, own in pairs.items()}
    return [
        {
            "task": task,
            "agent": agent,
            "before": before[agent],
            "rank_before": _rank(agent, before),
            "after": after[agent],
            "rank_after": _rank(agent, after),
        }
        for agent in sorted(pairs, key=lambda agent: -after[agent])
    ]


def _rank(agent: str, means: Mapping[str, float]) -> int:
    return 1 + sum(mean > means[agent] + 1e-9 for mean in means.values())


def _spread(rows: Sequence[dict[str, Any]], task: str, side: str) -> float:
    means: list[float] = [row[side] for row in rows if row["task"] == task]
    return max(means) - min(means)


def families(agents: Iterable[str], policies: Iterable[str]) -> dict[str, dict[str, str]]:
    """For each model, its agents by their policy."""
    labels = [read_policy(spec).label for spec in policies]
    found: dict[str, dict[str, str]] = defaultdict(dict)
    for agent in agents:
        policy = next((label for label in labels if agent.endswith(f"+{label}")), DEFAULT)
        found[agent.removesuffix(f"+{policy}")][policy] = agent
    return found


def policy_table(
    model: str,
    agents: Mapping[str, str],
    figures: Figures,
    settings: Sequence[str],
    efforts: Sequence[Effort],
) -> Table:
    spent = {(effort.agent, effort.setting): effort for effort in efforts}
    rows = [
        row | _extra(spent.get((agents[row["policy"]], setting)), spent.get((model, setting)))
        for setting in settings
        for row in sorted(_rows(model, agents, figures, setting), key=lambda row: -row["mean"])
    ]
    note = (
        "Each policy is compared with `all`, which shows the whole history, over all tasks. Gain "
        "is in percentage points. Of the gap is the share of the loss that it wins back, with its "
        "interval, unless that loss may be chance. Tokens, cost and time are the change for each "
        "conversation."
        if DEFAULT in agents
        else "Add --policy all, to see how much of the gap each one wins back."
    )
    return Table("policies", f"Policies of {model}", _POLICY_COLUMNS, rows, note)


def _rows(
    model: str, agents: Mapping[str, str], figures: Figures, setting: str
) -> Iterator[dict[str, Any]]:
    plain = {
        (task, unit): pair
        for task in figures.tasks()
        for unit, pair in figures.pairs(model, task, setting).items()
    }
    for policy, agent in agents.items():
        own = {
            (task, unit): fmean(values)
            for task in figures.tasks()
            for unit, values in figures.values(agent, task, setting).items()
        }
        clusters = defaultdict(list)
        for task, unit in (key for key in own if key in plain):
            baseline, before = plain[task, unit]
            clusters[unit.cluster].append((own[task, unit] - before, baseline - before))
        compared = list(clusters.values()) if policy != DEFAULT else []
        share = share_interval(compared) if compared else None
        gains = [[gain for gain, _ in pairs] for pairs in compared]
        gain = difference_interval(gains) if gains else None
        if own:
            yield {
                "model": model,
                "setting": setting,
                "policy": policy,
                "mean": fmean(own.values()),
                "gain": gain and gain.estimate,
                "gain_interval": gain and (gain.low, gain.high),
                "recovered": share and share.estimate,
                "interval": share and (share.low, share.high),
            }


def _extra(own: Effort | None, plain: Effort | None) -> dict[str, float | None]:
    """The change in tokens, cost and time per conversation, relative to the plain model."""

    def change(name: str) -> float | None:
        if not (own and plain and own is not plain and getattr(plain, name)):
            return None
        if (amount := getattr(own, name)) is None:
            return None
        return float(amount / own.conversations / (getattr(plain, name) / plain.conversations) - 1)

    return {name: change(name) for name in ("tokens", "cost", "seconds")}
