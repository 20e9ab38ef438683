"""A run's whole report as data. Its JSON is the `report --json` contract."""

from collections import Counter, defaultdict, deque
from collections.abc import Container, Iterator, Mapping, Sequence
from itertools import chain, islice
from pathlib import Path
from statistics import fmean

from msgspec import Struct
from msgspec.structs import replace

from manyturn.agents.policies.choice import DEFAULT
from manyturn.core.case import Score
from manyturn.core.config import EXAMPLE_HELPER, Config
from manyturn.core.description import Description
from manyturn.core.job import Job
from manyturn.core.messages import Flag
from manyturn.core.model import role_of
from manyturn.core.plugins import wrap_plugin_errors
from manyturn.core.table import SETTING, TASK, Column, Table, collect
from manyturn.core.text import count, shorten
from manyturn.engine.imports import is_imported
from manyturn.graders import judge
from manyturn.graders.checks.outcome import BLAMES, outcome_details
from manyturn.report.example import Example, example_of
from manyturn.report.facts import RunFacts
from manyturn.report.figures import Figures, Gap, Headline, Row, cases_tested
from manyturn.report.gate import passed_for_lack_of_calls, unfailable_tool_checks
from manyturn.report.opening import Opening, opening_of
from manyturn.report.phrases import as_argument
from manyturn.report.policies import families, policy_table, rankings, scores_by_agent
from manyturn.report.precision import shortfalls
from manyturn.review.labels import read_labels
from manyturn.review.summary import Review, review_of
from manyturn.stats.agreement import percentile
from manyturn.store.ledger import Effort, Sent, Spending
from manyturn.store.reader import Launch, Outcomes, Reader
from manyturn.suites.registry import BUILT_IN, suite_of

_VERSIONS_NAMED = 5
_LOGGED = ("logged", "published")
"""The `grader` of a score that an imported log gave."""
_CHATS = Description(
    case="conversation",
    scoring="A score is the share of checked replies that passed.",
    settings={"multi": "in the conversation as it was logged"},
)
_WARNINGS = {
    Flag.TRUNCATED: "{conversations} had a reply cut off at {limit}. To see whether that matters, "
    "raise --max-tokens in a new run.",
    Flag.OVERFLOW: "{conversations} overflowed the model's context. What it left unanswered "
    "counts 0. Reasoning takes up context too. Check the server's context size.",
    Flag.HISTORY_DROPPED: "In {conversations}, the server seems to have dropped history or cut a "
    "message: it counted fewer tokens than it was sent. That looks like forgetting, and is not. "
    "Raise the server's context size.",
    Flag.REFUSED: "In {conversations}, the model or its content filter refused to reply.",
    Flag.TOOL_LIMIT: "In {conversations}, the model was still calling tools at the limit of "
    "rounds. Such a turn fails. If it needs more, start a new run with a higher --max-tool-rounds.",
    Flag.BAD_TOOL_CALL: "In {conversations}, the provider rejected a tool call of the model's.",
    Flag.EMPTY: "In {conversations}, the model gave an empty reply.",
    Flag.UNSURE: "In {conversations}, the grading rules were unsure of {scores}. An unsure reply "
    "counts as a failure. To have a judge model read those: "
    f"manyturn rescore {{folder}} --helper {EXAMPLE_HELPER}",
}


class Unscored(Struct, frozen=True):
    cause: str
    count: int


class Analysis(Struct, frozen=True):
    agent: str | None
    """None for a table of all agents."""
    table: Table


class Agreement(Struct, frozen=True):
    """The agreement among several judges, over the scores that they all rated."""

    scores: int
    unanimous: float
    spread: float
    """The mean distance between the highest rating and the lowest, on the 0–1 scale."""


class Latency(Struct, frozen=True):
    """The seconds that an agent took for a turn, over all settings."""

    agent: str
    turns: int
    p50: float
    p95: float


class Summary(Struct, frozen=True, kw_only=True):
    opening: Opening
    description: Description
    baseline: str
    headlines: list[Headline]
    example: Example | None
    rows: list[Row]
    gaps: list[Gap]
    complete: bool
    restarts: int
    """Attempts that were abandoned, so that a conversation could begin again in a new session."""
    unscored: list[Unscored]
    warnings: list[str]
    spending: list[Spending]
    efforts: list[Effort]
    latencies: list[Latency]
    sent: list[Sent]
    launches: list[Launch]
    analyses: list[Analysis]
    judges: Agreement | None
    review: Review | None
    outcomes: list[Outcomes]
    """For an imported run, how many conversations failed."""
    logged_scores: int
    """How many of the scores are as an imported log gave them, and were not graded here."""

    @property
    def cases(self) -> int:
        """How many cases the opening says were tested."""
        return cases_tested(self.headlines)

    @property
    def follows_a_paper(self) -> bool:
        """Whether the run sets out to reproduce a paper, whose tables its reader then wants."""
        config = self.launches[-1].config
        return bool(config.preset or self.outcomes) or config.rules == "paper"


class _Totals:
    """Totals from one pass over the scores, which are not kept, so a large run fits in memory."""

    def __init__(self, store: Reader, config: Config) -> None:
        self.figures = Figures(config.suite, store.definition()["baseline"])
        self.causes: Counter[str] = Counter()
        self.flagged: dict[str, Counter[Flag]] = {}
        """How many of each agent's conversations have a score with each flag."""
        self.flagged_scores: Counter[tuple[str, Flag]] = Counter()
        self.critical: dict[str, None] = {}
        """The critical cases that failed, as an ordered set."""
        self.repeats = 0
        self.reasons: Counter[str] = Counter()
        """For imported chats, the reasons of the failed scores."""
        self.are_chats = is_imported(store) and any(
            store.logged(state.job.case) for state in islice(store.jobs(), 1)
        )
        actions = {launch.action for launch in store.launches()}
        self._only_logged = actions == {"import"} and not self.are_chats
        self.logged = 0
        self.spreads: list[float] = []
        """For each score that several judges rated, the highest rating less the lowest."""
        self.passed_without_calls: set[str] = set()
        self.analyses: list[Analysis] = []
        self.suite = suite = suite_of(store)
        for agent in store.agents():
            self.flagged[agent] = Counter()
            self._blames: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
            results = self._results(store, agent)
            self.analyses += [Analysis(agent, table) for table in suite.analyse(config, results)]
            deque(results, maxlen=0)  # Counts whatever the suite did not read.
            self.analyses.append(Analysis(agent, _blame_table(self._blames)))
        settings = (name for name in self.figures.settings() if name != self.figures.baseline)
        self.tested = [setting for setting in settings if suite.is_under_test(setting)]

    def _results(self, store: Reader, agent: str) -> Iterator[tuple[Job, Score]]:
        """The agent's scores, each of which is added to the totals as it is yielded."""
        for state, scores in store.scored_jobs(agent=agent):
            self.flagged[agent].update({flag for score in scores for flag in score.flags})
            self.flagged_scores.update((agent, flag) for one in scores for flag in set(one.flags))
            self.repeats = max(self.repeats, state.job.repeat)
            for score in scores:
                self.figures.add(state.job, score)
                is_logged = self._only_logged or score.grader in _LOGGED
                self.logged += is_logged and score.value is not None
                if score.failed and self.are_chats:
                    self.reasons[score.reason] += 1
                if score.critical and score.failed and self.suite.is_under_test(state.job.setting):
                    self.critical[score.case] = None
                if score.value is None:
                    self.causes[score.reason] += 1
                elif "blame" in score.details and (blame := outcome_details(score).blame):
                    self._blames[score.task, state.job.setting][blame] += 1
                if passed_for_lack_of_calls(score):
                    self.passed_without_calls.add(agent)
                if len(ratings := score.details.get("ratings", ())) > 1:
                    self.spreads.append(max(ratings) - min(ratings))
                yield state.job, score


@wrap_plugin_errors()
def summarise(store: Reader, folder: Path, typical: Container[tuple[str, str]] = ()) -> Summary:
    """`typical` has the conversation and case of the failures to prefer as the example."""
    launches, config, complete = store.launches(), store.config(), store.is_complete()
    review, totals = _review(store, folder), _Totals(store, config)
    figures, spreads = totals.figures, totals.spreads
    rows, spending, sent = figures.rows(), store.spending(), store.parameters_sent()
    seconds = store.latencies()
    efforts = [_with_percentiles(effort, seconds) for effort in store.efforts()]
    imprecise = shortfalls(figures, config.precision, config.repeats) if config.precision else ()
    results = ((state.job, score) for state, scores in store.scored_jobs() for score in scores)
    compared = list(totals.suite.compare_agents(config, results, efforts))
    policies = {spec for launch in launches for spec in launch.config.policies}
    models = families(figures.agents(), policies)
    # A suite's own comparison of agents comes first, and the general one is then a detail.
    tables = (*compared, *_of_all_agents(totals, models, rows, efforts, detail=bool(compared)))
    shared = (Analysis(None, table) for table in tables)
    imported, suite = is_imported(store), totals.suite
    limit = "the limit on tokens" if imported else f"the limit of {config.max_tokens or 0:,} tokens"
    warnings = [
        *_warnings(totals, limit, as_argument(folder)),
        *_changes_of_version(sent),
        *unfailable_tool_checks(store, totals.passed_without_calls),
        *_self_judging(spending),
        *(imprecise if complete else ()),
    ]
    outcomes = store.outcomes() if imported else []
    files = dict.fromkeys(
        path for each in launches for path in (each.data if imported else each.config.data)
    )
    facts = RunFacts(
        folder=folder,
        suite=config.suite,
        description=_CHATS if totals.are_chats else Description.of(suite.description),
        baseline=figures.baseline,
        files=[Path(path).name for path in files],
        is_generated=config.suite in BUILT_IN and not (imported or files),
        is_imported=imported,
        can_diagnose=suite.multi_turn,
        complete=complete,
        repeats=totals.repeats,
        limit=config.limit,
        policies=list(
            dict.fromkeys(name for own in models.values() for name in own if name != DEFAULT)
        ),
        headlines=figures.headlines(suite.is_under_test),
        rows=rows,
        gaps=(gaps := figures.gaps()),
        by_turn=figures.by_turn,
        chats=outcomes if totals.are_chats else [],
        commonest_failure=next(iter(totals.reasons.most_common(1)), None),
        critical=list(totals.critical),
        causes=dict(totals.causes.most_common()),
        warnings=warnings,
    )
    return Summary(
        opening=opening_of(facts),
        description=facts.description,
        baseline=facts.baseline,
        headlines=list(facts.headlines),
        example=_example(store, totals, facts, typical),
        rows=rows,
        gaps=gaps,
        restarts=store.abandoned(),
        complete=complete,
        unscored=[Unscored(*pair) for pair in totals.causes.most_common()],
        warnings=warnings,
        spending=spending,
        efforts=efforts,
        latencies=_latencies(seconds),
        sent=sent,
        launches=launches,
        analyses=[analysis for analysis in (*totals.analyses, *shared) if analysis.table.rows],
        judges=Agreement(len(spreads), spreads.count(0) / len(spreads), fmean(spreads))
        if spreads
        else None,
        review=review,
        outcomes=outcomes,
        logged_scores=totals.logged,
    )


def _example(
    store: Reader, totals: _Totals, facts: RunFacts, typical: Container[tuple[str, str]]
) -> Example | None:
    """A failure from the result that the report opens with, or else from any other."""
    tested = (headline for headline in facts.headlines if headline.under_test)
    for headline in filter(None, (facts.worst, *tested)):
        if pair := totals.figures.clearest_failure(headline.agent, headline.setting, typical):
            return example_of(store, totals.suite, facts.description, *pair)
    return None


def _review(store: Reader, folder: Path) -> Review | None:
    labels = read_labels(folder, store)
    # The scores of unlabelled conversations are needed only to extrapolate from a random sample.
    is_sampled = any(label.sampled for label in labels)
    jobs = None if is_sampled else {label.conversation for label in labels}
    return review_of(store.index(jobs), labels) if labels else None


def _of_all_agents(
    totals: _Totals,
    models: Mapping[str, Mapping[str, str]],
    rows: Sequence[Row],
    efforts: Sequence[Effort],
    detail: bool,
) -> Iterator[Table]:
    for model, agents in models.items():
        if len(agents) > 1:
            table = policy_table(model, agents, totals.figures, totals.tested, efforts)
            yield replace(table, detail=detail)
    if len(models) > 1:
        yield replace(scores_by_agent(rows, totals.figures), detail=detail)
        yield from rankings(totals.figures, totals.tested)


def _blame_table(blames: Mapping[tuple[str, str], Counter[str]]) -> Table:
    columns = [Column(blame.replace(" ", "_"), blame.capitalize(), "count") for blame in BLAMES]
    rows = [
        {"task": task, "setting": setting}
        | {column.key: counts[blame] for column, blame in zip(columns, BLAMES, strict=True)}
        for (task, setting), counts in blames.items()
    ]
    note = (
        "Wrong write: a tool call made a change that was not wanted, and that cannot be undone. "
        "Missing write: a change that was needed was never made. Unsaid fact: the data is right, "
        "and the agent did not tell the user something that it should have. Each failure counts "
        "once, under the first of these that applies."
    )
    return Table("blame", "Why outcomes failed", [TASK, SETTING, *columns], rows, note)


def _with_percentiles(effort: Effort, seconds: Mapping[tuple[str, str], Sequence[float]]) -> Effort:
    if not (own := seconds.get((effort.agent, effort.setting))):
        return effort
    return replace(effort, p50=percentile(own, 0.5), p95=percentile(own, 0.95))


def _latencies(seconds: Mapping[tuple[str, str], Sequence[float]]) -> list[Latency]:
    by_agent = collect((agent, own) for (agent, _), own in seconds.items())
    pooled = ((agent, list(chain(*parts))) for agent, parts in by_agent.items())
    return [
        Latency(agent, len(own), percentile(own, 0.5), percentile(own, 0.95))
        for agent, own in pooled
        if own
    ]


def _changes_of_version(sent: Sequence[Sent]) -> Iterator[str]:
    served = collect((row.model, row.served_by) for row in sent if row.served_by)
    for model, names in served.items():
        if len(versions := sorted(set(names))) > 1:
            named = [shorten(name, 80) for name in versions[:_VERSIONS_NAMED]]
            more = f", and {len(versions) - len(named):,} more" * (len(versions) > len(named))
            yield (
                f"{model} was served by {len(versions):,} versions within this run: "
                f"{', '.join(named)}{more}. The scores mix them. To keep to one, name it as the "
                "model in a new run."
            )


def _self_judging(spending: Sequence[Spending]) -> Iterator[str]:
    tested = {row.model for row in spending if row.role == "agent"}
    judges = {row.model for row in spending if role_of(row.role) == judge.ROLE}
    for model in sorted(tested & judges):
        yield f"{model} judged its own replies, which models tend to favour."


def _warnings(totals: _Totals, limit: str, folder: str) -> Iterator[str]:
    for agent, counts in totals.flagged.items():
        whose = f"{agent}: " if len(totals.flagged) > 1 else ""
        for flag, warning in _WARNINGS.items():
            if counts[flag]:
                conversations = count(counts[flag], "conversation")
                scores = count(totals.flagged_scores[agent, flag], "score")
                yield whose + warning.format(
                    conversations=conversations, scores=scores, limit=limit, folder=folder
                )
