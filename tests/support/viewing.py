"""The viewer in a process of its own, a plain client for it, and a browser."""

import contextlib
import http.client
import os
import shutil
from typing import NamedTuple
from urllib.parse import urlencode, urlsplit

from support.commands import start

_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


class Answer(NamedTuple):
    status: int
    text: str
    headers: dict


class Viewer(NamedTuple):
    url: str

    def ask(self, path, form=None, **headers):
        """A form is posted as the viewer's own page would post it. Redirects are not followed."""
        port = urlsplit(self.url).port
        if form is not None:
            kind = {"Content-Type": "application/x-www-form-urlencoded"}
            headers = {"Origin": f"http://127.0.0.1:{port}", **kind, **headers}
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=60)) as link:
            sent = {name: value for name, value in headers.items() if value}
            link.request("GET" if form is None else "POST", path, form and urlencode(form), sent)
            reply = link.getresponse()
            return Answer(reply.status, reply.read().decode(), dict(reply.getheaders()))

    def text(self, path):
        answer = self.ask(path)
        assert answer.status == 200, answer.text
        return answer.text


@contextlib.contextmanager
def viewing(*arguments):
    with start("view", *arguments, "--port", "0") as process:
        try:
            url = process.stdout.readline().strip()
            assert url, process.stderr.read()
            yield Viewer(url)
        finally:
            process.terminate()
        assert "Traceback" not in (said := process.stderr.read()), said


def browser_path():
    names = ("chromium", "chromium-browser", "google-chrome")
    return os.getenv("MANYTURN_BROWSER") or next(filter(None, map(shutil.which, names)), None)


@contextlib.contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=browser_path(), args=_QUIET)
        with contextlib.closing(browser):
            yield browser


@contextlib.contextmanager
def watched_page(browser, **options):
    """A page that must see no error, not even a thing that the content policy had to block."""
    errors = []
    with browser.new_context(**options) as context:
        context.set_default_timeout(20_000)
        page = context.new_page()
        page.on("pageerror", errors.append)
        page.on("console", lambda line: errors.extend([line.text] * (line.type == "error")))
        yield page
    # A page that is still open goes on asking a viewer that the test has stopped.
    assert [error for error in errors if "ERR_CONNECTION_" not in str(error)] == []
