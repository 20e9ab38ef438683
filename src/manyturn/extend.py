"""All that a suite, a check or a provider of your own needs. Built-in suites use the same."""

from manyturn.core.case import Case, Score, Verdict
from manyturn.core.config import ModelConfig, Options
from manyturn.core.description import Description
from manyturn.core.errors import Fault, RunStopped
from manyturn.core.memory import Entry, Recalled
from manyturn.core.messages import Flag, Message, Reply, Request, Tool, ToolCall, Usage
from manyturn.core.model import Ask, Model
from manyturn.core.table import Column, Table
from manyturn.core.transcript import Round, Transcript, Turn
from manyturn.engine.chat import Chat
from manyturn.engine.scoring import ScorePlan
from manyturn.engine.suite import Focus, Guide, Imported, Logs, Preset, Suite
from manyturn.environments.environment import Environment, ToolError, tool
from manyturn.environments.mcp import McpEnvironment
from manyturn.environments.session import EnvironmentSpec
from manyturn.files.downloads import DataSet, RemoteFile
from manyturn.graders.checks.base import Check, CheckContext, Unsure
from manyturn.graders.checks.registry import named_check, register_check
from manyturn.graders.judge import Rubric, judge
from manyturn.suites.registry import register_suite
from manyturn.suites.simulated_user import SimulatedUser

__all__ = [
    "Ask",
    "Case",
    "Chat",
    "Check",
    "CheckContext",
    "Column",
    "DataSet",
    "Description",
    "Entry",
    "Environment",
    "EnvironmentSpec",
    "Fault",
    "Flag",
    "Focus",
    "Guide",
    "Imported",
    "Logs",
    "McpEnvironment",
    "Message",
    "Model",
    "ModelConfig",
    "Options",
    "Preset",
    "Recalled",
    "RemoteFile",
    "Reply",
    "Request",
    "Round",
    "Rubric",
    "RunStopped",
    "Score",
    "ScorePlan",
    "SimulatedUser",
    "Suite",
    "Table",
    "Tool",
    "ToolCall",
    "ToolError",
    "Transcript",
    "Turn",
    "Unsure",
    "Usage",
    "Verdict",
    "judge",
    "named_check",
    "register_check",
    "register_suite",
    "tool",
]
