"""A loopback server that speaks each provider's API, with a scripted mind behind it."""

import asyncio
import json
import threading
from dataclasses import dataclass, field

from aiohttp import web


@dataclass
class Call:
    path: str
    query: dict
    headers: dict
    body: dict

    @property
    def messages(self):
        return self.body["messages"]

    @property
    def said(self):
        return [message["content"] for message in self.messages if message["role"] == "user"]


@dataclass
class Raw:
    """A response to send just as it is."""

    body: object
    status: int = 200
    headers: dict = field(default_factory=dict)


DROP = object()


def error(status, message, headers=None, **fields):
    return Raw({"error": {"message": message, **fields}}, status, headers or {})


def completion(text, finish="stop", usage=None, **message):
    choice = {"message": {"role": "assistant", "content": text, **message}, "finish_reason": finish}
    envelope = {"id": "reply-1", "object": "chat.completion", "created": 1, "model": "served-1"}
    return Raw(envelope | {"choices": [choice | {"index": 0}], "usage": usage})


class Server:
    """`mind` takes a `Call`, and gives text, a `Raw` or `DROP`. It may be async."""

    def __init__(self, mind, tls=None):
        self.mind = mind
        self.calls = []
        self.models = ["test-model"]
        self.active = self.peak = 0
        self._tls = tls
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)

    def __enter__(self):
        self._thread.start()
        asyncio.run_coroutine_threadsafe(self._start(), self._loop).result()
        return self

    def __exit__(self, *_):
        asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _start(self):
        app = web.Application(client_max_size=2**26)
        app.router.add_route("*", "/{path:.*}", self._handle)
        self._runner = web.AppRunner(app, shutdown_timeout=0.1, handler_cancellation=True)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0, ssl_context=self._tls).start()
        scheme = "https" if self._tls else "http"
        self.root = f"{scheme}://127.0.0.1:{self._runner.addresses[0][1]}"
        self.url = f"{self.root}/v1"

    async def _handle(self, request):
        if request.method == "GET":
            return web.json_response({"data": [{"id": name} for name in self.models]})
        text = await request.text()
        body = json.loads(text) if text.startswith("{") else text
        call = Call(request.path, dict(request.query), request.headers.copy(), body)
        self.calls.append(call)
        self.active += 1
        self.peak = max(self.peak, self.active)
        try:
            answer = self.mind(call)
            answer = await answer if asyncio.iscoroutine(answer) else answer
        finally:
            self.active -= 1
        if answer is DROP:
            request.transport.abort()
            return web.Response()
        raw = answer if isinstance(answer, Raw) else _wrap(answer, call)
        body = raw.body if isinstance(raw.body, str) else json.dumps(raw.body)
        return web.Response(text=body, status=raw.status, headers=raw.headers)


def _wrap(text, call):
    read, written = len(json.dumps(call.messages)) // 4, len(text) // 4 + 1
    if call.path.endswith("/messages"):
        usage = {"input_tokens": read, "output_tokens": written}
        content = [{"type": "text", "text": text}]
        return Raw({"content": content, "stop_reason": "end_turn", "usage": usage})
    if call.path.endswith("/api/chat"):
        counts = {"prompt_eval_count": read, "eval_count": written}
        return Raw({"message": {"content": text}, "done": True, "done_reason": "stop", **counts})
    usage = {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}
    return completion(text, usage=usage)
