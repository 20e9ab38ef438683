"""An OpenAI-style server that answers at once. It prints its port, and ends with its input."""

import asyncio
import sys

from aiohttp import web


async def complete(request: web.Request) -> web.Response:
    size = len(await request.read())
    # A wrong answer, so that every turn is read and graded, and no conversation stops early.
    reply = f"With what I know so far, the crates hold {size} apples in total."
    usage = {"prompt_tokens": size // 4, "completion_tokens": 18}
    choice = {"message": {"role": "assistant", "content": reply}, "finish_reason": "stop"}
    return web.json_response({"choices": [choice], "usage": usage})


async def main() -> None:
    app = web.Application()
    app.router.add_post("/v1/chat/completions", complete)
    runner = web.AppRunner(app, access_log=None)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    print(runner.addresses[0][1], flush=True)
    await asyncio.to_thread(sys.stdin.read)
    await runner.cleanup()


asyncio.run(main())
