"""Generated scenarios, each of which tests one skill of conversation and is graded by rule."""

from collections.abc import Callable, Mapping
from random import Random

from manyturn.suites.scenarios.probes import character, details, needs, plans
from manyturn.suites.scenarios.probes.script import Record

PROBES: Mapping[str, Callable[[Random, int], Record]] = {
    "retention": needs.retention,
    "reference": details.reference,
    "correction": details.correction,
    "contradiction": details.contradiction,
    "persona": character.persona,
    "propagation": plans.propagation,
    "repair": plans.repair,
    "topic-switch": details.topic_switch,
    "integration": plans.integration,
    "repetition": needs.repetition,
    "pressure": character.pressure,
    "implicit": needs.implicit,
    "self-consistency": character.self_consistency,
    "intent-shift": needs.intent_shift,
    "state-tracking": plans.state_tracking,
    "summarise-chat": plans.summarise_chat,
}
"""Each probe takes a source of randomness, and the number of irrelevant turns before its test."""
