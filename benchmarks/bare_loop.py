"""The least that a harness could do: hold the conversations, and store nothing."""

import asyncio
import json
import sys
from pathlib import Path

import aiohttp


async def main(url: str, data: str, concurrency: str) -> None:
    cases = map(json.loads, Path(data).read_text().splitlines())

    async def work(session: aiohttp.ClientSession) -> None:
        for case in cases:
            messages = []
            for turn in case["turns"]:
                messages.append({"role": "user", "content": turn["user"]})
                body = {"model": "gpt-4o-mini", "messages": messages}
                async with session.post(f"{url}/chat/completions", json=body) as response:
                    messages.append((await response.json())["choices"][0]["message"])

    async with aiohttp.ClientSession() as session:
        await asyncio.gather(*(work(session) for _ in range(int(concurrency))))


asyncio.run(main(*sys.argv[1:]))
