"""The viewer on 100,000 conversations, and scrolling through one of 500k tokens in Chromium."""

import json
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

CONVERSATIONS = int(sys.argv[1]) if sys.argv[1:] else 100_000
PAGES = {
    "Overview": "",
    "All conversations": "conversations",
    "Lost over turns": "conversations?outcome=lost",
    "Setting and outcome, far down": "conversations?setting=sharded&outcome=passed&start=30000",
    "A search with many hits": "conversations?q=holds+42",
    "A search with none, to its first pause": "conversations?q=zebra",
    "Review": "review?reviewer=Ann",
}
SCROLL = """async () => {
  const frames = [];
  for (let last = performance.now(), rest = 0; rest < 30; ) {
    const before = scrollY;
    scrollBy(0, 400);
    const now = await new Promise(requestAnimationFrame);
    rest = scrollY === before ? rest + 1 : 0;
    frames.push(now - last);
    last = now;
  }
  return [frames, document.querySelectorAll(".turn").length];
}"""


def timed(viewer, path):
    began = time.perf_counter()
    viewer.text(path)
    return time.perf_counter() - began


def many(folder):
    options = cases_for("sharded", folder, CONVERSATIONS // 20) | {
        "repeats": 10,
        "out": folder / "many",
    }
    job = next(
        iter(manyturn.run("sharded", agents=faulty(None, slip=0.2), **options).conversations())
    )["id"]
    began = time.perf_counter()
    with viewing(folder / "many") as viewer:
        print(f"{CONVERSATIONS:,} conversations, read in {time.perf_counter() - began:.1f} s\n")
        print("| Page | Slowest of 5, seconds |\n|---|--:|")
        for name, path in (PAGES | {"One conversation": f"conversations/{job}"}).items():
            print(f"| {name} | {max(timed(viewer, f'/many/{path}') for _ in range(5)):.2f} |")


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
            page.evaluate(
                "document.querySelectorAll('.fold:not([data-eager])').forEach(it => it.open = true)"
            )
            page.wait_for_load_state("networkidle")
            frames, seen = page.evaluate(SCROLL)
            tokens = sum(count_tokens(it["content"]) for it in played["messages"])
            pace = f"{median(frames):.0f} | {quantiles(frames, n=100)[-1]:.0f}"
            print(f"| {run.path.name} | {tokens:,} | {opened:.2f} | {seen:,} | {pace} |")


with tempfile.TemporaryDirectory() as scratch:
    many(Path(scratch))
    long(Path(scratch))
