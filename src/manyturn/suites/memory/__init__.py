"""Long-term memory: one long conversation with many tests woven through it.

The names here are all that a scenario of your own needs.
"""

from manyturn.core.case import Verdict
from manyturn.suites.memory.draw import Draw
from manyturn.suites.memory.hearing import Hearing
from manyturn.suites.memory.scenario import Scenario, Scene
from manyturn.suites.memory.script import Line, Script, Wait, fact, question, quiz, spread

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
