"""A stand-in for a model's server, which answers by a script and keeps what it was sent."""

import http.server
import json
import re
import threading

import typed_upstream

TOKEN = re.compile(r"<[A-Z_]+_[0-9a-f]{10}>")
USAGE = {"prompt_tokens": 7, "completion_tokens": 3, "total_tokens": 10}


def scripted(request):
    """Calls the first tool with the pseudonym that it was given, and then repeats the result."""
    last = request["messages"][-1]
    if request.get("tools") and last["role"] == "user":
        arguments = json.dumps({"to": [*TOKEN.findall(last["content"]), "nobody"][0]})
        function = {"name": request["tools"][0]["function"]["name"], "arguments": arguments}
        call = {"id": "call_1", "type": "function", "function": function}
        return {"role": "assistant", "content": None, "tool_calls": [call]}
    return {"role": "assistant", "content": f"Heard: {last['content']}", "mood": "calm"}


def deltas(message):
    """Three characters at a time."""
    yield {"role": "assistant", "mood": message.get("mood")}
    yield from ({"content": piece} for piece in re.findall("(?s).{1,3}", message["content"] or ""))
    for index, call in enumerate(message.get("tool_calls", [])):
        yield {
            "tool_calls": [
                {**call, "index": index, "function": {**call["function"], "arguments": ""}}
            ]
        }
        for piece in re.findall(".{1,3}", call["function"]["arguments"]):
            yield {"tool_calls": [{"index": index, "function": {"arguments": piece}}]}


class Handler(http.server.BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def reply(self, status, body, headers=()):
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", **dict(headers)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode() if body else b"")

    def do_GET(self):
        model = {"id": "m", "object": "model", "created": 1, "owned_by": "us"}
        self.server.paths.append(self.path)
        self.reply(
            200, {"object": "list", "data": [model]} if self.path.endswith("models") else model
        )

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        self.server.headers.append(self.headers)
        self.server.paths.append(self.path)
        if self.server.before(self) or typed_upstream.answer(self, request):
            return
        message = self.server.script(request)
        reason = self.server.finish_reason or ("tool_calls" if "tool_calls" in message else "stop")
        envelope = {"id": "c1", "created": 1, "model": "m", "novel": [1]}
        if not request.get("stream"):
            choices = [{"index": 0, "message": message, "finish_reason": reason}]
            body = {**envelope, "object": "chat.completion", "choices": choices, "usage": USAGE}
            return self.reply(200, body)

        def send(choices, **more):
            chunk = {**envelope, "object": "chat.completion.chunk", "choices": choices, **more}
            self.wfile.write(f"data: {json.dumps(chunk)}\n\n".encode())

        self.reply(200, None, {"Content-Type": "text/event-stream"})
        for delta in deltas(message):
            send([{"index": 0, "delta": delta, "finish_reason": None}])
        if self.server.before_the_end(self):
            return
        send([{"index": 0, "delta": {}, "finish_reason": reason}])
        if request.get("stream_options", {}).get("include_usage"):
            send([], usage=USAGE)
        self.wfile.write(b"data: [DONE]\n\n")


class Upstream(http.server.ThreadingHTTPServer):
    """A hook that gives a true value ends the reply."""

    request_queue_size = 256

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.requests, self.headers, self.paths, self.finish_reason = [], [], [], None
        self.script = scripted
        self.before = self.before_the_end = lambda handler: False
        threading.Thread(target=self.serve_forever, daemon=True).start()
