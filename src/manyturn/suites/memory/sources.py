"""Where a run's tests come from: generators, and whatever `--data` and `--plugin` name."""

import functools
import inspect
from collections.abc import Iterator
from pathlib import Path

import msgspec
from msgspec.structs import asdict

from manyturn.core.config import Config
from manyturn.core.errors import InputError, suggest, unknown
from manyturn.files import records
from manyturn.files.code import load_module
from manyturn.files.shapes import Origin, convert
from manyturn.files.text import expand, missing_file
from manyturn.suites.memory import published
from manyturn.suites.memory.options import MemoryOptions
from manyturn.suites.memory.scenario import Scenario, generate, make_test
from manyturn.suites.memory.scenarios import BENCHMARK, BUILT_IN, INCOMPATIBLE
from manyturn.suites.memory.scenarios.chapterbreak import ChapterBreak, read_breaks
from manyturn.suites.memory.scenarios.questions import ComposedQuestion, read_composed
from manyturn.suites.memory.script import Draw, MemoryTest

EVERY_TASK = "all"
TESTS_BY_DEFAULT = 3
_MOST_TESTS = 1000
_CONFIG, _BOOK = (".yml", ".yaml"), (".txt", ".md")


class Sources:
    """A run's scenarios and data. Each is read lazily, so a rescore works without the files."""

    def __init__(self, config: Config, options: MemoryOptions) -> None:
        self._config, self._options = config, options

    @functools.cached_property
    def kinds(self) -> dict[str, type[Scenario]]:
        return BUILT_IN | {ComposedQuestion.name: ComposedQuestion} | self._plugin_kinds

    @functools.cached_property
    def files(self) -> list[Path]:
        files = (file for name in self._config.data for file in _files(Path(name)))
        return list(dict.fromkeys(files))

    @functools.cached_property
    def benchmark(self) -> published.Benchmark:
        configs = self._files_ending(_CONFIG)
        if len(configs) > 1:
            raise InputError(f"{configs[0]} and {configs[1]} are both configurations. Name one.")
        if configs:
            return published.read_benchmark(configs[0], self.kinds)
        return published.Benchmark({}, {}, None, INCOMPATIBLE)

    def scenario_of(self, test: MemoryTest) -> Scenario:
        return msgspec.convert(test.arguments, self.kinds[test.task])

    def tests(self, tasks: list[str]) -> list[MemoryTest]:
        for name in self._options.arguments.keys() - self.kinds.keys():
            raise unknown("scenario", name, self.kinds)
        definitions = self._definitions()
        in_data = [*definitions, *self._plugin_kinds]
        in_data += [ChapterBreak.name] * bool(self._files_ending(_BOOK))
        in_data += [ComposedQuestion.name] * bool(self._composed)
        offered = list(dict.fromkeys([*self.benchmark.scenarios, *in_data]))
        if EVERY_TASK in tasks:
            tasks = offered if definitions else list(dict.fromkeys([*BUILT_IN, *offered]))
        if ComposedQuestion.name in tasks and not self._composed:
            raise InputError("The task questions needs --data that `manyturn compose` wrote.")
        if definitions and (absent := [task for task in tasks if task not in offered]):
            raise InputError(f"The data has no {absent[0]} test. Its tasks: {', '.join(offered)}.")
        tests: dict[str, MemoryTest] = {}
        for name in sorted(tasks or offered or BENCHMARK):
            for test in self._tests_of(self._configured(name), definitions.get(name, [])):
                if tests.setdefault(test.id, test) != test:
                    raise InputError(
                        f"The data defines {test.id!r} twice. Name one of the folders."
                    )
        return list(tests.values())

    def _tests_of(self, scenario: Scenario, definitions: list[Path]) -> list[MemoryTest]:
        limit = self._config.limit
        if scenario.name == ComposedQuestion.name:
            return [test for file in self._composed for test in read_composed(file)][:limit]
        books = self._files_ending(_BOOK) if scenario.name == ChapterBreak.name else []
        draw_for = functools.partial(Draw, self._config.seed, scenario.name)
        if definitions and not books:
            files = enumerate(definitions)
            tests = [published.read_definition(file, scenario, draw_for(n)) for n, file in files]
            return tests[:limit]
        count = limit or self.benchmark.counts.get(scenario.name) or TESTS_BY_DEFAULT
        if count > _MOST_TESTS:
            raise InputError(f"A scenario can have {_MOST_TESTS:,} tests. Lower --limit.")
        draws = list(map(draw_for, range(count)))
        if isinstance(scenario, ChapterBreak) and books:
            breaks = [found for path in books for found in read_breaks(path)]
            scripts = [scenario.from_break(draw.own(breaks), draw) for draw in draws[: len(breaks)]]
        else:
            scripts = [generate(scenario, draw) for draw in draws]
        return [make_test(scenario, str(n), script) for n, script in enumerate(scripts)]

    @functools.cached_property
    def _plugin_kinds(self) -> dict[str, type[Scenario]]:
        plugins = self._config.plugins
        kinds = {kind.name: kind for plugin in plugins for kind in _scenarios_in(plugin)}
        if plugins and not kinds:
            raise InputError(
                f"{plugins[0]} has no scenario. Subclass Scenario, and set its `name`."
            )
        return kinds

    @property
    def _composed(self) -> list[Path]:
        definitions = self._files_ending((published.DEFINITION,))
        return [file for file in self._files_ending(records.SUFFIXES) if file not in definitions]

    def _configured(self, name: str) -> Scenario:
        """The scenario with its arguments. The run's own override those of a `config.yml`."""
        base = self.benchmark.scenarios.get(name)
        arguments = (asdict(base) if base else {}) | self._options.arguments.get(name, {})
        return convert(arguments, self.kinds[name], Origin(), ("options", "arguments", name))

    def _definitions(self) -> dict[str, list[Path]]:
        found: dict[str, list[Path]] = {}
        for path in sorted(self._files_ending((published.DEFINITION,)), key=_in_natural_order):
            if not (name := published.scenario_of(path.parent, self.kinds)):
                titles = [kind.title or kind.name for kind in self.kinds.values()]
                hint = suggest(path.parent.name, titles)
                raise InputError(f"{path}: its folder must be named for a scenario. {hint}")
            found.setdefault(name, []).append(path)
        return found

    def _files_ending(self, suffixes: tuple[str, ...]) -> list[Path]:
        return [file for file in self.files if file.name.lower().endswith(suffixes)]


def _files(path: Path) -> list[Path]:
    published_kinds = (published.DEFINITION, *_CONFIG)
    if path.is_dir():
        return expand(path, published_kinds)
    if not path.exists():
        raise missing_file(path)
    if not path.name.lower().endswith((*published_kinds, *_BOOK, *records.SUFFIXES)):
        raise InputError(
            f"{path} is not data for this suite, which takes a config.yml, a folder of "
            "definitions, a book (.txt), or what `manyturn compose` wrote. For filler, use "
            "--option trivia=FILE."
        )
    # The authors keep a run's definitions in folders beside its configuration.
    beside = path.parent.glob(f"*/*{published.DEFINITION}") if path.name == "config.yml" else ()
    return [path, *sorted(beside)]


def _in_natural_order(path: Path) -> tuple[int, str]:
    return len(path.name), path.name


def _scenarios_in(file: str) -> Iterator[type[Scenario]]:
    module, taken = load_module(file), (*BUILT_IN, ComposedQuestion.name, EVERY_TASK)
    for _, kind in inspect.getmembers(module, inspect.isclass):
        if not issubclass(kind, Scenario) or kind.__module__ != module.__name__:
            continue
        if not isinstance(getattr(kind, "name", None), str):
            continue
        if kind.name in taken or kind.name != kind.name.lower():
            raise InputError(f"{file}: give {kind.__name__} a `name` of its own, in lower case.")
        yield kind
