"""Reads the authors' `config.yml` and test definitions."""

from pathlib import Path
from typing import Annotated, Any, NamedTuple

from msgspec import Meta, Struct, ValidationError, field

from manyturn.core.errors import suggest
from manyturn.files.records import read_records
from manyturn.files.shapes import Origin, convert
from manyturn.suites.memory.scenario import Scenario, generate, make_test
from manyturn.suites.memory.script import Draw, Line, MemoryTest, Script, Wait

DEFINITION = ".def.json"

_Count = Annotated[int, Meta(ge=0, le=10**9)]


class _SharedArguments(Struct):
    memory_span: _Count | None = None
    dataset_examples: Annotated[int, Meta(ge=1, le=1000)] | None = None


class _Dataset(Struct):
    name: str
    args: dict[str, Any] = {}


class _Datasets(Struct):
    datasets: Annotated[list[_Dataset], Meta(min_length=1)]
    args: _SharedArguments = field(default_factory=_SharedArguments)


class _RunConfig(Struct):
    incompatibilities: list[list[str]] = []


class _ConfigFile(Struct):
    datasets: _Datasets
    config: _RunConfig = field(default_factory=_RunConfig)


class Benchmark(NamedTuple):
    """The contents of a `config.yml`."""

    scenarios: dict[str, Scenario]
    counts: dict[str, int | None]
    span: int | None
    incompatible: list[list[str]]


def read_benchmark(path: Path, known: dict[str, type[Scenario]]) -> Benchmark:
    from manyturn.files.yaml import read_yaml  # Slow to import.

    written, origin = read_yaml(path)
    file = convert(written, _ConfigFile, origin)
    shared = file.datasets.args
    benchmark = Benchmark({}, {}, shared.memory_span, file.config.incompatibilities)
    for index, entry in enumerate(file.datasets.datasets):
        at, name = ("datasets", "datasets", index), entry.name.strip().lower()
        if name not in known:
            raise origin.error(f"unknown scenario {entry.name!r}. {suggest(name, known)}", at)
        own = convert(entry.args, _SharedArguments, origin, (*at, "args"))
        if name in benchmark.scenarios:
            raise origin.error(f"{name} is listed twice. Remove one.", at)
        if own.memory_span not in (None, shared.memory_span):
            raise origin.error("all scenarios share one span. Remove this `memory_span`.", at)
        arguments = {k: v for k, v in entry.args.items() if k not in own.__struct_fields__}
        benchmark.scenarios[name] = convert(arguments, known[name], origin, (*at, "args"))
        benchmark.counts[name] = own.dataset_examples or shared.dataset_examples
    return benchmark


class _PublishedWait(Struct):
    percentage_finished: Annotated[float, Meta(ge=0, le=100)] = 0.0
    tokens: _Count = 0
    time: Annotated[float, Meta(ge=0, le=1e9)] = 0.0


class _Definition(Struct):
    script: list[str]
    is_question: list[bool]
    expected_responses: list[Any]
    waits: list[_PublishedWait] = []
    is_temporal: bool = False


def read_definition(path: Path, scenario: Scenario, draw: Draw) -> MemoryTest:
    (record, origin), *others = read_records(path)
    if others:
        raise others[0][1].error("a definition file holds one test. Split it.")
    definition = convert(record, _Definition, origin)
    example = path.name[: -len(DEFINITION)]
    if not definition.script:  # Its lines depend on the replies.
        return make_test(scenario, example, generate(scenario, draw))
    # A question about time is composed when it is asked, so the file has no text for it.
    unwritten = definition.is_temporal and len(definition.script) < len(definition.is_question)
    texts = [*definition.script, *[""] * unwritten]
    afters = definition.waits or [_PublishedWait()] * len(texts)
    if not len(texts) == len(definition.is_question) == len(afters):
        raise origin.error("`script`, `is_question` and `waits` must be equally long. Mend them.")
    befores = [None, *map(_wait, afters)]
    lines = [
        Line(text, "question" if asks else "fact", wait=wait)
        for text, asks, wait in zip(texts, definition.is_question, befores, strict=False)
    ]
    return adopted(scenario, example, Script(lines, definition.expected_responses), origin)


def adopted(scenario: Scenario, example: str, script: Script, origin: Origin) -> MemoryTest:
    try:
        if not script.questions:
            raise ValueError("it asks no question")
        ready = scenario.adopt(script)
    except (ValueError, ValidationError) as error:
        raise origin.error(f"this is no test of {scenario.name}: {error}.") from None
    return make_test(scenario, example, ready)


def scenario_of(folder: Path, known: dict[str, type[Scenario]]) -> str | None:
    """The scenario that a folder is named for, by its title or its key."""
    titles = ((title, name) for name, kind in known.items() for title in (name, kind.title))
    return {_bare(title): name for title, name in titles if title}.get(_bare(folder.name))


def _bare(name: str) -> str:
    return "".join(filter(str.isalnum, name.lower()))


def _wait(written: _PublishedWait) -> Wait | None:
    share = written.percentage_finished / 100
    wait = Wait(share=share, tokens=written.tokens, seconds=written.time)
    return None if wait == Wait() else wait
