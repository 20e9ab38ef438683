"""Whole runs whose scores are drawn from a known truth, without a model or a store."""

from itertools import product
from pathlib import Path
from random import Random
from typing import NamedTuple

from manyturn.api import runs
from manyturn.core.case import Case, Score
from manyturn.core.config import Config
from manyturn.core.job import Job, Status
from manyturn.engine.plan import Plan
from manyturn.report.comparison.differences import Side, Stored, compare_lines
from manyturn.report.comparison.falls import Scores
from manyturn.report.comparison.verdict import judge_comparison
from manyturn.report.figures import Figures
from manyturn.stats.agreement import corrected_mean
from manyturn.stats.intervals import mean_interval
from manyturn.store.reader import JobState

SETTINGS = ("full", "concat", "sharded")


def chances(random, cases, rate=0.7, correlation=0.5):
    strength = 1 / correlation - 1
    return [random.betavariate(rate * strength, (1 - rate) * strength) for _ in range(cases)]


def job(case, setting, repeat, agent="model"):
    name = f"{agent} {case} {setting} {repeat}"
    return Job(id=name, case=str(case), setting=setting, agent=agent, repeat=repeat)


def drawn(random, played, chance):
    return Score(task="task", case=played.case, value=float(random.random() < chance))


class Design(NamedTuple):
    """Two runs of a noisy agent. The first of several settings is the baseline."""

    cases: int = 50
    repeats: tuple[int, int] = (8, 8)
    rate: float = 0.7
    turns: int = 1
    """The scores of a conversation, which mostly pass or fail together."""
    partial: bool = False
    unscored: float = 0
    tasks: int = 1
    settings: tuple[str, ...] = ("sharded",)
    agents: int = 1


def gate_on(design, seed, drop=0, broken=0):
    """The gate's verdict, if the last agent and setting lose `drop` or have `broken` cases."""
    random = Random(seed)
    truth = [1.0] * broken + chances(random, design.cases - broken, design.rate)
    worse = [0.0] * broken + [chance * (1 - drop / design.rate) for chance in truth[broken:]]
    agents = [f"agent {number}" for number in range(design.agents)]
    runs = []
    for repeats, last in zip(design.repeats, (truth, worse), strict=True):
        results = []
        for agent, setting in product(agents, design.settings):
            own = last if (agent, setting) == (agents[-1], design.settings[-1]) else truth
            for case, repeat in product(range(design.cases), range(repeats)):
                played = job(case, setting, repeat, agent)
                results += [(played, one) for one in _scores(random, design, case, own[case])]
        runs.append(stored(results))
    return gate_between(*runs, allow_unscored=1)


def _scores(random, design, case, chance):
    shared = random.random()
    for turn in range(1, design.turns + 1):
        luck = shared if random.random() < 0.7 else random.random()
        # Partial credit has the same mean as a pass or a failure would.
        credit = chance + min(chance, 1 - chance) * (1 - 2 * luck)
        value = credit if design.partial else float(luck < chance)
        value = None if random.random() < design.unscored else value
        yield Score(task=f"task {case % design.tasks}", case=str(case), turn=turn, value=value)


def stored(results):
    """A run that holds these (job, score) pairs, with `full` as its baseline."""
    figures, scores = Figures("suite", "full"), Scores(lambda setting: setting != "full")
    for played, score in results:
        figures.add(played, score)
        scores.add(played, score)
    return Stored(Path(), "", figures, scores, {}, {})


def gate_between(old, new, tolerance=0, allow_unscored=0):
    lines = [[Side(old, agent), Side(new, agent)] for agent in old.figures.agents()]
    return judge_comparison(lines, compare_lines(lines, tolerance), allow_unscored).gate


def stopped_early(seed, cases, precision, rate=0.7, kept=0.6, correlation=0.5):
    """Whether the gap's interval covers the truth, and the share of 10 repeats that was played."""
    random = Random(seed)
    truth = chances(random, cases, rate, correlation)
    jobs = [
        job(case, setting, n)
        for n in range(1, 11)
        for case in range(cases)
        for setting in ("full", "sharded")
    ]
    plan = Plan({str(case): Case(id=str(case), task="task") for case in range(cases)}, jobs)
    config = Config(suite="suite", precision=precision, repeats=10, seed=seed)
    latest, figures, played = [], Figures("suite", "full"), 0
    for part in runs.parts_until_precise(plan, config, "full", lambda: latest):
        latest.clear()
        for planned in part.jobs:
            score = drawn(
                random,
                planned,
                truth[int(planned.case)] * (kept if planned.setting == "sharded" else 1),
            )
            latest.append((JobState(planned, Status.DONE, None), [score]))
            figures.add(planned, score)
        played += len(part.jobs)
    (gap,) = figures.gaps()
    return gap.low <= rate * (kept - 1) <= gap.high, played / len(jobs)


def correction(seed, rate, judged, labels=100, false_passes=0.15, false_failures=0.0):
    """Whether the corrected interval covers the truth, and its width over that of labels alone."""
    random = Random(seed)
    truths = [random.random() < rate for _ in range(judged)]
    scores = [
        float(random.random() < (1 - false_failures if passed else false_passes))
        for passed in truths
    ]
    sample = [(case, scores[case], float(truths[case])) for case in range(labels)]
    _, low, high = corrected_mean(list(enumerate(scores)), sample)
    alone = mean_interval([label] for _, _, label in sample)
    return low <= rate <= high, (high - low) / (alone.high - alone.low)
