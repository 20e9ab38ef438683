"""An OpenAI-style server that answers after so many seconds. It ends with its input."""

import asyncio
import sys

from aiohttp import web

LATENCY = float(sys.argv[1])


async def complete(request: web.Request) -> web.Response:
    size = len(await request.read())
    if LATENCY:
        await asyncio.sleep(LATENCY)
    # A wrong answer, so that no conversation stops early.
    reply = f"With what I know so far, the crates hold {size} apples in total."
    usage = {"prompt_tokens": size // 4, "completion_tokens": 18, "total_tokens": size // 4 + 18}
    choice = {
        "index": 0,
        "message": {"role": "assistant", "content": reply},
        "finish_reason": "stop",
    }
    head = {"id": "1", "object": "chat.completion", "created": 1, "model": "gpt-4o-mini"}
    return web.json_response({**head, "choices": [choice], "usage": usage})


async def main() -> None:
    app = web.Application()
    app.router.add_post("/v1/chat/completions", complete)
    runner = web.AppRunner(app, access_log=None)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0, backlog=1024).start()
    print(runner.addresses[0][1], flush=True)
    await asyncio.to_thread(sys.stdin.read)
    await runner.cleanup()


asyncio.run(main())
