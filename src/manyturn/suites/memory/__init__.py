"""Long-term memory: one long conversation with many tests interleaved in it.

The names here are all that a scenario of your own needs.
"""

from manyturn.core.case import Verdict
from manyturn.suites.memory.scenario import Hearing, Scenario, Scene
from manyturn.suites.memory.script import Draw, Line, Script, Wait, fact, question, quiz, spread

__all__ = [
    "Draw",
    "Hearing",
    "Line",
    "Scenario",
    "Scene",
    "Script",
    "Verdict",
    "Wait",
    "fact",
    "question",
    "quiz",
    "spread",
]
