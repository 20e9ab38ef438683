"""The built-in scenarios."""

from manyturn.suites.memory.scenario import Scenario
from manyturn.suites.memory.scenarios.chapterbreak import ChapterBreak
from manyturn.suites.memory.scenarios.facts import (
    Colours,
    ConflictingInfo,
    DelayedRecall,
    HowToThink,
    InstructionRecall,
    KeyValue,
)
from manyturn.suites.memory.scenarios.jokes import Jokes
from manyturn.suites.memory.scenarios.locations import Directions, Locations
from manyturn.suites.memory.scenarios.names import NameList, Names
from manyturn.suites.memory.scenarios.requests import ProspectiveMemory, TriggerResponse
from manyturn.suites.memory.scenarios.restaurant import Restaurant
from manyturn.suites.memory.scenarios.sallyanne import SallyAnne
from manyturn.suites.memory.scenarios.shopping import Shopping
from manyturn.suites.memory.scenarios.spy_meeting import SpyMeeting

_BENCHMARK: tuple[type[Scenario], ...] = (
    ChapterBreak,
    Colours,
    Jokes,
    Directions,
    NameList,
    ProspectiveMemory,
    Restaurant,
    SallyAnne,
    Shopping,
    SpyMeeting,
    TriggerResponse,
)
_OTHERS: tuple[type[Scenario], ...] = (
    ConflictingInfo,
    DelayedRecall,
    HowToThink,
    InstructionRecall,
    KeyValue,
    Locations,
    Names,
)

BUILT_IN = {kind.name: kind for kind in (*_BENCHMARK, *_OTHERS)}
BENCHMARK = [kind.name for kind in _BENCHMARK]
"""The eleven scenarios of Benchmark 3, over which the paper's total is taken."""
INCOMPATIBLE = [[Names.name, NameList.name], [Locations.name, Directions.name]]
