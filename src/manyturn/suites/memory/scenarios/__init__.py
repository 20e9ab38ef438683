"""The built-in scenarios, one to a module."""

from manyturn.suites.memory.scenario import Scenario
from manyturn.suites.memory.scenarios.chapterbreak import ChapterBreak
from manyturn.suites.memory.scenarios.colours import Colours
from manyturn.suites.memory.scenarios.conflicting_personal_info import ConflictingInfo
from manyturn.suites.memory.scenarios.delayed_recall import DelayedRecall
from manyturn.suites.memory.scenarios.how_to_think import HowToThink
from manyturn.suites.memory.scenarios.instruction_recall import InstructionRecall
from manyturn.suites.memory.scenarios.jokes import Jokes
from manyturn.suites.memory.scenarios.kv import KeyValue
from manyturn.suites.memory.scenarios.locations import Locations
from manyturn.suites.memory.scenarios.locations_directions import Directions
from manyturn.suites.memory.scenarios.name_list import NameList
from manyturn.suites.memory.scenarios.names import Names
from manyturn.suites.memory.scenarios.prospective_memory import ProspectiveMemory
from manyturn.suites.memory.scenarios.restaurant import Restaurant
from manyturn.suites.memory.scenarios.sallyanne import SallyAnne
from manyturn.suites.memory.scenarios.shopping import Shopping
from manyturn.suites.memory.scenarios.spy_meeting import SpyMeeting
from manyturn.suites.memory.scenarios.trigger_response import TriggerResponse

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
"""The eleven of Benchmark 3, over which the paper's total is taken."""
INCOMPATIBLE = [[Names.name, NameList.name], [Locations.name, Directions.name]]
