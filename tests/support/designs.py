"""Whole runs whose scores are drawn from a known truth, without a model or a store."""

from pathlib import Path
from random import Random

from manyturn.api import runs
from manyturn.core.case import Case, Score
from manyturn.core.config import Config
from manyturn.core.job import Job, Status
from manyturn.engine.plan import Plan
from manyturn.report.comparison.differences import Side, Stored, compare_lines
from manyturn.report.figures import Figures
from manyturn.stats.agreement import corrected_mean
from manyturn.stats.intervals import mean_interval
from manyturn.store.reader import JobState

SETTINGS = ("full", "concat", "sharded")


def chances(random, cases, rate=0.7, correlation=0.5):
    strength = 1 / correlation - 1
    return [random.betavariate(rate * strength, (1 - rate) * strength) for _ in range(cases)]


def job(case, setting, repeat):
    name = f"{case} {setting} {repeat}"
    return Job(id=name, case=str(case), setting=setting, agent="model", repeat=repeat)


def drawn(random, played, chance):
    return Score(task="task", case=played.case, value=float(random.random() < chance))


def gate_fails(seed, drop, settings=SETTINGS):
    """100 cases, 3 repeats, a rate of 0.7. The drop is in the last setting alone."""
    random = Random(seed)
    truth = chances(random, 100)
    sides = []
    for kept in (1, 1 - drop / 0.7):
        figures = Figures("suite", settings[0])
        for case, chance in enumerate(truth):
            for played in (job(case, it, n) for it in settings for n in (1, 2, 3)):
                factor = kept if played.setting == settings[-1] else 1
                figures.add(played, drawn(random, played, chance * factor))
        sides.append(Side(Stored(Path(), "", figures, {}, {}), "model"))
    return bool(compare_lines([sides], tolerance=0).regressions)


def stopped_early(seed, cases, precision, rate=0.7, kept=0.6, correlation=0.5):
    """Whether the gap's interval covers the truth, and the share of 10 repeats that was played."""
    random = Random(seed)
    truth = chances(random, cases, rate, correlation)
    jobs = [
        job(case, it, n)
        for n in range(1, 11)
        for case in range(cases)
        for it in ("full", "sharded")
    ]
    plan = Plan({str(case): Case(id=str(case), task="task") for case in range(cases)}, jobs)
    config = Config(suite="suite", precision=precision, repeats=10, seed=seed)
    latest, figures, played = [], Figures("suite", "full"), 0
    for part in runs.parts_until_precise(plan, config, "full", lambda: latest):
        latest.clear()
        for it in part.jobs:
            score = drawn(
                random, it, truth[int(it.case)] * (kept if it.setting == "sharded" else 1)
            )
            latest.append((JobState(it, Status.DONE, None), [score]))
            figures.add(it, score)
        played += len(part.jobs)
    (gap,) = figures.gaps()
    return gap.low <= rate * (kept - 1) <= gap.high, played / len(jobs)


def correction(seed, rate, judged, labels=100, false_passes=0.15, false_failures=0.0):
    """Whether the corrected interval covers the truth, and its width over that of labels alone."""
    random = Random(seed)
    truths = [random.random() < rate for _ in range(judged)]
    scores = [
        float(random.random() < (1 - false_failures if it else false_passes)) for it in truths
    ]
    sample = [(case, scores[case], float(truths[case])) for case in range(labels)]
    _, low, high = corrected_mean(list(enumerate(scores)), sample)
    alone = mean_interval([label] for _, _, label in sample)
    return low <= rate <= high, (high - low) / (alone.high - alone.low)
