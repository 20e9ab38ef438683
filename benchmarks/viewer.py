"""How fast the viewer is on a run of 100,000 conversations, and on long ones in Chromium."""

import argparse
import html
import json
import re
import sys
import tempfile
import time
from pathlib import Path
from statistics import median, quantiles

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

import manyturn
from manyturn.core.tokens import count_tokens

from support.faults import cases_for, faulty
from support.memory import play_memory
from support.viewing import chromium, viewing

PAGES = {
    "Start page": "/",
    "Overview": "/many/",
    "All conversations": "/many/conversations",
    "Lost over turns": "/many/conversations?outcome=lost",
    "A filter, far down": "/many/conversations?setting=sharded&outcome=passed&start=30000",
    "A search with many hits": "/many/conversations?q=holds+42",
    "A search with none": "/many/conversations?q=zebra",
    "Comparison": "/many/compare?old=earlier",
    "Triage": "/many/triage",
    "Review": "/many/review?reviewer=Ann",
}
LINKS = {
    "A conversation": ("Lost over turns", r'href="(/many/conversations/[^"#]+)'),
    "A baseline's conversation": ("All conversations", r'href="(/many/conversations/[^"#]+)'),
    "A search hit": ("A search with many hits", r'href="(/many/conversations/[^"#]+)'),
    "A conversation beside its earlier self": ("Comparison", r'href="(/many/compare/[^"]+)'),
}
"""Pages that are reached by the first such link on another."""
LOADED = "performance.getEntriesByType('navigation')[0].loadEventStart / 1000"
SCROLL = """async () => {
  const frames = [];
  for (let last = performance.now(), rest = 0; rest < 30; ) {
    const before = scrollY;
    scrollBy(0, 400);
    const now = await new Promise(requestAnimationFrame);
    const isLoading = document.querySelector(".fold[open] > div:empty");
    rest = scrollY === before && !isLoading ? rest + 1 : 0;
    frames.push(now - last);
    last = now;
  }
  return [frames, document.querySelectorAll(".turn").length];
}"""


def timed(viewer, path):
    began = time.perf_counter()
    text = viewer.text(path)
    return time.perf_counter() - began, text


def measure(viewer, name, path):
    """Loads a page as a browser does until it is filled in, and then five more times."""
    began, (first, text) = time.perf_counter(), timed(viewer, path)
    others = []
    while "data-waiting" in text:
        time.sleep(0.3)
        others.append(timed(viewer, PAGES["All conversations"])[0])
        text = viewer.text(path)
    filled = time.perf_counter() - began
    later = max(timed(viewer, path)[0] for _ in range(5))
    meanwhile = f"{max(others):.2f}" if others else ""
    print(f"| {name} | {first:.2f} | {filled:.2f} | {later:.2f} | {meanwhile} |", flush=True)
    return text


def many(folder, conversations):
    cases = cases_for("sharded", folder, conversations // 20)
    for name, repeats, slip in (("earlier", 1, 0.1), ("many", 10, 0.2)):
        if not (out := folder / "runs" / name).exists():
            options = cases | {"repeats": repeats, "out": out}
            manyturn.run("sharded", agents=faulty(None, slip=slip), **options)
    began = time.perf_counter()
    with viewing(folder / "runs") as viewer:
        print(f"{conversations:,} conversations, read in {time.perf_counter() - began:.1f} s\n")
        print("| Page | First load, s | Filled in | Slowest of 5 more | Slowest list meanwhile |")
        print("|---|--:|--:|--:|--:|")
        texts = {name: measure(viewer, name, path) for name, path in PAGES.items()}
        for name, (source, pattern) in LINKS.items():
            measure(viewer, name, html.unescape(re.search(pattern, texts[source])[1]))


def timeline(folder):
    run = play_memory(folder / "woven", span="32k", settings="interleaved")
    (played,), seconds = run.conversations(), []
    with viewing(run.path) as viewer, chromium() as browser:
        page = browser.new_page()
        page.goto(f"{viewer.url}woven/conversations/{played['id']}")
        rows = page.locator(".timeline .wide a")
        for row in range(1, rows.count()):
            with page.expect_navigation():
                rows.nth(row).click()
            seconds.append(page.evaluate(LOADED))
    print(f"\n{len(seconds)} clicks on a 32k timeline of {len(played['turns'])} turns:", end=" ")
    print(f"median {median(seconds):.2f} s, slowest {max(seconds):.2f} s")


def long(folder):
    async def talker(messages):
        return (
            "Here is **the plan**, which has a few steps:\n\n"
            + "- Do one more thing, with care.\n" * 50
        )

    turns = [{"user": f"Question {n}. " + "Some words go here. " * 10} for n in range(1000)]
    turns[-1]["expect"] = [{"contains": "plan"}]
    (folder / "long.json").write_text(json.dumps({"scenarios": [{"id": "long", "turns": turns}]}))
    runs = (
        manyturn.run(
            "scenarios",
            data=folder / "long.json",
            settings="multi",
            agents=talker,
            out=folder / "talk",
        ),
        play_memory(folder / "memory", span="500k", limit=1, settings="interleaved"),
    )
    print("\n| Conversation | Tokens | Opens in, s | Turns | Median frame, ms | 99th percentile |")
    print("|---|--:|--:|--:|--:|--:|")
    with viewing(*(run.path for run in runs)) as viewer, chromium() as browser:
        for run in runs:
            (played,), page, began = run.conversations(), browser.new_page(), time.perf_counter()
            page.goto(f"{viewer.url}{run.path.name}/conversations/{played['id']}")
            opened = time.perf_counter() - began
            folds = page.locator(".fold:not([data-eager])")
            folds.evaluate_all("folds => folds.forEach(fold => fold.open = true)")
            page.wait_for_load_state("networkidle")
            frames, seen = page.evaluate(SCROLL)
            tokens = sum(count_tokens(message["content"]) for message in played["messages"])
            pace = f"{median(frames):.0f} | {quantiles(frames, n=100)[-1]:.0f}"
            print(f"| {run.path.name} | {tokens:,} | {opened:.2f} | {seen:,} | {pace} |")


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("conversations", nargs="?", type=int, default=100_000)
parser.add_argument("--keep", type=Path, help="a folder in which to keep and reuse the large runs")
arguments = parser.parse_args()
with tempfile.TemporaryDirectory() as scratch:
    (kept := arguments.keep or Path(scratch)).mkdir(exist_ok=True)
    many(kept, arguments.conversations)
    timeline(Path(scratch))
    long(Path(scratch))
