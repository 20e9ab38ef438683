"""A small memory system, as a class and as a server.

manyturn run recall --model openai/gpt-6-luna --policy overlap.py:Overlap

python overlap.py 8000 &
manyturn run recall --model openai/gpt-6-luna --policy http://127.0.0.1:8000,version=1
"""

import json
import re
import sys
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Overlap:
    """Finds the turns that share the most words with the query."""

    def __init__(self):
        self.lines = []

    def add(self, turns):
        self.lines += [f"[{turn['time']}] {turn['speaker']}: {turn['text']}" for turn in turns]

    def search(self, query, k):
        wanted = words(query)
        return sorted(self.lines, key=lambda line: len(wanted & words(line)), reverse=True)[:k]

    def memories(self):
        return self.lines


def words(text):
    return set(re.findall(r"\w+", text.lower()))


def make_server(port):
    systems = defaultdict(Overlap)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            fields = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            history, method = fields.pop("history"), self.path.rpartition("/")[2]
            if method == "close":
                systems.pop(history, None)
                result = None
            elif method in ("add", "search", "memories"):
                result = getattr(systems[history], method)(**fields)
            else:
                return self.send_error(404)
            self.send_response(200)
            self.end_headers()
            return self.wfile.write(json.dumps(result).encode())

        def log_message(self, *_):
            pass

    return ThreadingHTTPServer(("127.0.0.1", port), Handler)


if __name__ == "__main__":
    make_server(int(sys.argv[1])).serve_forever()
