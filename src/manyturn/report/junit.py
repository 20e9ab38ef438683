"""A run as JUnit XML, with one test for each conversation."""

import re
from collections.abc import Iterable
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from manyturn.core.text import printable
from manyturn.report.failures import Conversation, reasons, title, written_out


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
