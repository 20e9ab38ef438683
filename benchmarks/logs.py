"""Import and triage of 5,000 logged chats and of 50,000. Each has six turns and a tool call."""

import contextlib
import csv
import json
import random
import resource
import tempfile
from collections.abc import Iterator
from pathlib import Path

from rig import MANYTURN, measure

TURNS = 6
WORDS = "my order parcel refund is late please check the invoice again café thanks 🙂".split()


def messages(number: int) -> Iterator[dict[str, object]]:
    draw = random.Random(number)
    for turn in range(TURNS):
        yield {"role": "user", "content": " ".join(draw.choices(WORDS, k=15))}
        if turn == 1:
            call = {"name": "find_order", "arguments": json.dumps({"order": number})}
            yield {"role": "assistant", "content": "", "tool_calls": [call]}
            yield {"role": "tool", "content": json.dumps({"status": "shipped"})}
        sorry = "Sorry. " * (draw.random() < 0.05)
        yield {"role": "assistant", "content": sorry + " ".join(draw.choices(WORDS, k=40))}


def write_lists(chats: int) -> Path:
    with (path := Path("chats.jsonl")).open("w", encoding="utf-8") as file:
        for number in range(chats):
            about = {"id": number, "plan": "ab"[number % 2], "csat": 1 + number % 5}
            record = about | {"messages": list(messages(number))}
            print(json.dumps(record, ensure_ascii=False), file=file)
    return path


def write_rows(chats: int) -> Path:
    with (path := Path("chats.csv")).open("w", encoding="utf-8", newline="") as file:
        (writer := csv.writer(file)).writerow(["chat_id", "role", "content", "tool_calls"])
        for number in range(chats):
            for message in messages(number):
                calls = json.dumps(message.get("tool_calls", []))
                writer.writerow([number, message["role"], message["content"], calls])
    return path


def cpu_and_memory(*arguments: object) -> str:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    taken = measure(MANYTURN, *arguments)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return f"{seconds:.1f} | {taken.mebibytes:.0f}"


print("| Log | Chats | File, MiB | `import`, CPU seconds | MiB | `triage`, CPU seconds | MiB |")
print("|---|--:|--:|--:|--:|--:|--:|")
with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
    Path("checks.yaml").write_text("every_turn: [{not_contains: sorry}]")
    for layout, write in (("JSON Lines", write_lists), ("CSV", write_rows)):
        for chats in (5_000, 50_000):
            log = write(chats)
            out, size = f"run-{chats}{log.suffix}", log.stat().st_size / 2**20
            imported = cpu_and_memory("import", log, "--checks", "checks.yaml", "--out", out)
            triaged = cpu_and_memory("triage", out, "--json")
            print(f"| {layout} | {chats:,} | {size:.0f} | {imported} | {triaged} |", flush=True)
