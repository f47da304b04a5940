"""A real HTTP server on loopback that answers with a function and keeps every request."""

import json
import threading
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Request:
    method: str
    path: str
    headers: Message
    raw: bytes

    @property
    def body(self):
        return json.loads(self.raw)


@dataclass
class Reply:
    content: bytes | str | dict = b""
    status: int = 200
    headers: dict = field(default_factory=dict)


class Server:
    def __init__(self, answer):
        self.answer = answer
        self.requests = []
        owner = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                raw = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                request = Request(self.command, self.path, self.headers, raw)
                owner.requests.append(request)
                reply = owner.answer(request)
                content, headers = reply.content, reply.headers
                if isinstance(content, dict):
                    content = json.dumps(content)
                    headers = {"Content-Type": "application/json", **headers}
                if isinstance(content, str):
                    content = content.encode()
                self.send_response(reply.status)
                for name, value in {**headers, "Content-Length": len(content)}.items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(content)

            do_GET = do_HEAD = do_PUT = do_POST

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._server.handle_error = lambda *_: None  # clients hang up on purpose in some tests
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.003,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()


def event_stream(events):
    text = "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)
    return Reply(text, headers={"Content-Type": "text/event-stream"})
