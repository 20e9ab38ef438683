"""Failed conversations written out for a person: in a test's message, a pull request or JUnit."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from manyturn.core.text import printable, shorten

Conversation = dict[str, Any]
"""One of the objects that `export.conversations` yields."""

_LONGEST_MESSAGE = 600
_MOST_MESSAGES = 24
_TAG_COUNTS = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}


def failed_scores(conversation: Conversation) -> list[dict[str, Any]]:
    scores = conversation["scores"]
    return [score for score in scores if score["value"] is not None and score["value"] < 1]


def failures(conversations: Iterable[Conversation]) -> list[Conversation]:
    """The conversations with a failed score, those with a critical failure first."""
    failed = filter(failed_scores, conversations)
    return sorted(failed, key=lambda row: not any(bad["critical"] for bad in failed_scores(row)))


def title(conversation: Conversation) -> str:
    repeat = f", repeat {conversation['repeat']}" * (conversation["repeat"] > 1)
    name = conversation["case"] or conversation["suite"]
    return printable(f"{name} ({conversation['setting']}{repeat})")


def reasons(conversation: Conversation) -> Iterator[str]:
    for score in failed_scores(conversation):
        where = f"Turn {score['turn']}" if score["turn"] else score["case"]
        yield printable(f"{where}: {shorten(score['reason'], _LONGEST_MESSAGE)}")


def written_out(conversation: Conversation) -> str:
    lines = [f"{message['role']:>9}: {_gist(message)}" for message in conversation["messages"]]
    if len(lines) > _MOST_MESSAGES:
        half = _MOST_MESSAGES // 2
        lines[half:-half] = [f"           … {len(lines) - _MOST_MESSAGES} more messages …"]
    heading = f"{title(conversation)}, {conversation['agent']}"
    return printable("\n".join([heading, *lines, *reasons(conversation)]))


def _gist(message: dict[str, Any]) -> str:
    functions = (call["function"] for call in message.get("tool_calls", ()))
    calls = ", ".join(f"{function['name']}({function['arguments']})" for function in functions)
    return shorten(f"{message['content']} {calls}", _LONGEST_MESSAGE)


def to_junit(conversations: Iterable[Conversation]) -> str:
    """JUnit XML with one test suite for each agent, and one test for each conversation."""
    from xml.etree.ElementTree import Element, SubElement, indent, tostring

    root = Element("testsuites", name="manyturn")
    suites: dict[str, Element] = {}
    for row in conversations:
        agent = printable(str(row["agent"]))
        if agent not in suites:
            suites[agent] = SubElement(root, "testsuite", name=agent)
        seconds = f"{sum(turn['latency'] for turn in row['turns']):.3f}"
        group = printable(f"{row['suite']}.{row['task'] or row['setting']}")
        test = SubElement(suites[agent], "testcase", classname=group, name=title(row), time=seconds)
        if why := next(reasons(row), None):
            SubElement(test, "failure", message=why).text = written_out(row)
        elif missing := [score for score in row["scores"] if score["value"] is None]:
            kind = "skipped" if row["status"] == "done" else "error"
            SubElement(test, kind, message=printable(missing[0]["reason"]))
    for element in (root, *suites.values()):
        for attribute, tag in _TAG_COUNTS.items():
            element.set(attribute, str(len(list(element.iter(tag)))))
    indent(root)
    return re.sub("[\ufffe\uffff]", "", tostring(root, encoding="unicode", xml_declaration=True))
