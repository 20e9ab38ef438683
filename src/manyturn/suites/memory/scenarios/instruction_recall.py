"""The manual of an invented machine, and questions on some of its steps."""

from manyturn.suites.memory import Draw, Script, fact, question, quiz
from manyturn.suites.memory.scenario import OpenEnded

_MACHINES = "Aerolux Brewmatic Cryovane Dynaspin Ferrotherm Gyroclave Helioforge Ionmill".split()
_PARTS = (
    "valve piston gasket nozzle rotor spindle bellows flywheel filter hopper crank damper sprocket "
    "funnel lever pulley bearing coil latch dial turbine clutch gauge hinge manifold plunger "
    "ratchet shutter siphon throttle"
).split()
_ACTIONS = "tighten rinse oil unscrew polish inspect replace warm loosen dry".split()
_QUESTIONS = 5


class InstructionRecall(OpenEnded, frozen=True, kw_only=True):
    name = "instruction_recall"
    title = "Instruction Recall"

    def generate(self, draw: Draw) -> Script:
        machine, parts = draw.own(_MACHINES), draw.deal(_PARTS, len(_ACTIONS))
        steps = list(zip(draw.sample(_ACTIONS, len(_ACTIONS)), parts, strict=True))
        told = [
            fact(f"{machine} manual, step {number}: {action} the {part}.")
            for number, (action, part) in enumerate(steps, 1)
        ]
        asked = [
            question(f"Which part does the {machine} manual tell me to {action}?", part, _PARTS)
            for action, part in draw.sample(steps, _QUESTIONS)
        ]
        return Script(quiz(told, asked), reset=f"I have sold the {machine}, with its manual.")
