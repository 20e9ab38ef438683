"""`--precision`: a run that is played in parts, until its gaps are known well enough."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence

from manyturn.core.case import Score
from manyturn.core.config import Config
from manyturn.core.hashing import digest
from manyturn.core.job import Job
from manyturn.engine.plan import Plan
from manyturn.report.figures import Figures
from manyturn.report.precision import outlooks
from manyturn.store.reader import JobState

FEWEST_CASES = 30
_GROWTH = 1.25

Results = Callable[[], Iterable[tuple[JobState, Sequence[Score]]]]


def parts_until_precise(
    plan: Plan, config: Config, baseline: str, results: Results
) -> Iterator[Plan]:
    """The plan in parts, which end once each gap is known as well as `--precision` asks.

    Only an interval's width decides, so stopping favours no result. Each part must be played
    before the next is asked for. `results` gives all scores so far.
    """
    blanks = {name: case.unscored("") for name, case in plan.cases.items()}
    figures = Figures(config.suite, baseline)
    settled: set[tuple[str | None, str]] = set()
    for batch in _batches(plan, blanks, config.seed):
        jobs = {
            job.id: job
            for job in batch
            if any((job.agent, blank.task) not in settled for blank in blanks[job.case])
        }
        if not jobs:
            continue
        yield Plan({job.case: plan.cases[job.case] for job in jobs.values()}, [*jobs.values()])
        for state, scores in results():
            for score in scores if state.job.id in jobs else ():
                figures.add(state.job, score)
        settled = _settled(figures, config)


def _settled(figures: Figures, config: Config) -> set[tuple[str | None, str]]:
    assert config.precision
    verdicts = defaultdict(list)
    for outlook in outlooks(figures, config.repeats):
        done = outlook.margin <= config.precision or outlook.is_out_of_reach(config.precision)
        verdicts[outlook.gap.agent, outlook.gap.task].append(done)
    return {place for place, done in verdicts.items() if all(done)}


def _batches(plan: Plan, blanks: dict[str, list[Score]], seed: int) -> Iterator[list[Job]]:
    """First more cases, which narrow an interval most, and then one repeat after another."""
    rounds: dict[int, list[Job]] = defaultdict(list)
    for job in plan.jobs:
        rounds[job.repeat].append(job)
    places = _places(blanks, seed)
    start, stop = 0, FEWEST_CASES
    while start <= max(places.values()):
        yield [job for job in rounds[1] if start <= places[job.case] < stop]
        start, stop = stop, round(stop * _GROWTH)
    yield from (jobs for repeat, jobs in rounds.items() if repeat > 1)


def _places(blanks: dict[str, list[Score]], seed: int) -> dict[str, int]:
    """Each case's place in its task. The order is random, since a file may begin with easy ones."""
    clusters = {
        name: {(blank.task, blank.unit.cluster) for blank in due} for name, due in blanks.items()
    }
    if any(len(own) != 1 for own in clusters.values()):  # One conversation holds many tests.
        return dict.fromkeys(blanks, 0)
    by_task: dict[str, dict[str, int]] = defaultdict(dict)
    for task, cluster in sorted(set().union(*clusters.values()), key=lambda key: digest(seed, key)):
        by_task[task][cluster] = len(by_task[task])
    return {name: by_task[task][cluster] for name, ((task, cluster),) in clusters.items()}
