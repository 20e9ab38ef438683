"""A shop's support bot, with one planted bug. Start it with: python server.py [PORT]"""

import json
import re
import sys
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

# The bug: the bot reads only this many of the latest messages. Raise it to 100 to fix it.
MEMORY = 2

sessions: dict[str, list[str]] = defaultdict(list)


def answer(history: list[str]) -> str:
    orders = re.findall(r"[A-Z]-\d+", " ".join(history[-MEMORY:]))
    latest = history[-1].lower()
    if "which order" in latest:
        return f"Order {orders[-1]}." if orders else "I have no order number from you."
    if "ship" in latest:
        return "We ship anywhere in Europe, in three to five days."
    return "Noted. How else can I help?"


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        history = sessions[request["session"]]
        history.append(request["text"])
        self.respond({"answer": {"text": answer(history)}})

    def respond(self, response: dict[str, object]) -> None:
        body = json.dumps(response).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: object) -> None:
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 128


if __name__ == "__main__":
    server = Server(("127.0.0.1", int(sys.argv[1]) if sys.argv[1:] else 8080), Handler)
    print(f"Listening on http://127.0.0.1:{server.server_port}/chat", flush=True)
    server.serve_forever()
