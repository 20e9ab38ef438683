"""Failed conversations written out for a person: in a test's message, a pull request or JUnit."""

import re
from collections.abc import Iterable, Iterator
from typing import Any
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from manyturn.core.text import printable, shorten

Conversation = dict[str, Any]
"""As `export` gives it."""

_LONGEST_MESSAGE = 600
_MOST_MESSAGES = 24


def failed_scores(conversation: Conversation) -> list[dict[str, Any]]:
    return [it for it in conversation["scores"] if it["value"] is not None and it["value"] < 1]


def failures(conversations: Iterable[Conversation]) -> list[Conversation]:
    """The critical ones first."""
    failed = filter(failed_scores, conversations)
    return sorted(failed, key=lambda it: not any(score["critical"] for score in failed_scores(it)))


def title(conversation: Conversation) -> str:
    repeat = f", repeat {conversation['repeat']}" * (conversation["repeat"] > 1)
    return printable(
        f"{conversation['case'] or conversation['suite']} ({conversation['setting']}{repeat})"
    )


def reasons(conversation: Conversation) -> Iterator[str]:
    for score in failed_scores(conversation):
        where = f"Turn {score['turn']}" if score["turn"] else score["case"]
        yield printable(f"{where}: {shorten(score['reason'], _LONGEST_MESSAGE)}")


def written_out(conversation: Conversation) -> str:
    lines = [f"{it['role']:>9}: {_gist(it)}" for it in conversation["messages"]]
    if len(lines) > _MOST_MESSAGES:
        half = _MOST_MESSAGES // 2
        lines[half:-half] = [f"           … {len(lines) - _MOST_MESSAGES} more messages …"]
    return printable(
        "\n".join(
            [f"{title(conversation)}, {conversation['agent']}", *lines, *reasons(conversation)]
        )
    )


def _gist(message: dict[str, Any]) -> str:
    functions = (call["function"] for call in message.get("tool_calls", ()))
    calls = ", ".join(f"{it['name']}({it['arguments']})" for it in functions)
    return shorten(f"{message['content']} {calls}", _LONGEST_MESSAGE)


def fenced(text: str) -> str:
    """In a Markdown fence that nothing inside it can close."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}text\n{text}\n{fence}"


def to_junit(conversations: Iterable[Conversation]) -> str:
    root = Element("testsuites", name="manyturn")
    suites: dict[str, Element] = {}
    for it in conversations:
        agent = printable(str(it["agent"]))
        if agent not in suites:
            suites[agent] = SubElement(root, "testsuite", name=agent)
        seconds = f"{sum(turn['latency'] for turn in it['turns']):.3f}"
        group = printable(f"{it['suite']}.{it['task'] or it['setting']}")
        test = SubElement(suites[agent], "testcase", classname=group, name=title(it), time=seconds)
        if why := next(reasons(it), None):
            SubElement(test, "failure", message=why).text = written_out(it)
        elif missing := [score for score in it["scores"] if score["value"] is None]:
            kind = "skipped" if it["status"] == "done" else "error"
            SubElement(test, kind, message=printable(missing[0]["reason"]))
    for element in (root, *suites.values()):
        for count, tag in (
            ("tests", "testcase"),
            ("failures", "failure"),
            ("errors", "error"),
            ("skipped", "skipped"),
        ):
            element.set(count, str(len(list(element.iter(tag)))))
    indent(root)
    return re.sub("[\ufffe\uffff]", "", tostring(root, encoding="unicode", xml_declaration=True))
