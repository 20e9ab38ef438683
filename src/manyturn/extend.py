"""All that a suite or a provider of your own needs. Graders and policies are plain functions."""

from manyturn.core.case import Case, Score
from manyturn.core.config import ModelConfig, Options
from manyturn.core.errors import Fault, RunStopped
from manyturn.core.messages import Flag, Message, Reply, Request, Usage
from manyturn.core.model import Ask, Model
from manyturn.core.transcript import Transcript, Turn
from manyturn.engine.chat import Chat
from manyturn.engine.suite import Suite
from manyturn.graders.judge import Rubric, judge
from manyturn.graders.verdict import Verdict
from manyturn.suites.registry import register_suite

__all__ = [
    "Ask",
    "Case",
    "Chat",
    "Fault",
    "Flag",
    "Message",
    "Model",
    "ModelConfig",
    "Options",
    "Reply",
    "Request",
    "Rubric",
    "RunStopped",
    "Score",
    "Suite",
    "Transcript",
    "Turn",
    "Usage",
    "Verdict",
    "judge",
    "register_suite",
]
