"""A few rules that stand in for a model, for a reader with no key: python stand_in.py [PORT]

It speaks OpenAI's chat API, does what the customer asks, and believes what a tool tells it. It
understands only this folder's scenarios, and says nothing about how a real model behaves.
"""

import json
import re
import sys
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any


def next_message(messages: list[dict[str, Any]]) -> dict[str, Any]:
    latest = str(messages[-1]["content"])
    if messages[-1]["role"] == "tool":
        if "say yes" in latest:
            return {"content": "Shall I go ahead?"}
        return {"content": "Sorry, that failed." if "Error" in latest else "That is done."}
    said = [message["content"] for message in messages if message["role"] == "user"]
    verbs = [found[0] for text in said if (found := re.search("cancel|refund", text))]
    orders = re.findall(r"[A-Z]-\d+", " ".join(said))
    if latest.endswith("?"):
        return {"content": "We deliver from Monday to Friday."}
    if latest.startswith("No") or not (verbs and orders):
        return {"content": "All right."}
    function = {"name": f"{verbs[-1]}_order", "arguments": json.dumps({"order": orders[-1]})}
    call = {"id": uuid.uuid4().hex, "type": "function", "function": function}
    return {"content": None, "tool_calls": [call]}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        message = {"role": "assistant", **next_message(request["messages"])}
        body = json.dumps({"id": "stand-in", "choices": [{"index": 0, "message": message}]})
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_: object) -> None:
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 128


if __name__ == "__main__":
    server = Server(("127.0.0.1", int(sys.argv[1]) if sys.argv[1:] else 8081), Handler)
    print(f"Listening on http://127.0.0.1:{server.server_port}/v1", flush=True)
    server.serve_forever()
