"""An embeddings endpoint and a model hub, as local stand-ins that behave as their docs say."""

import http.server
import json
import threading
from pathlib import Path

import pytest
from conftest import Command, free_port


class Endpoint(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        texts = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["input"]
        self.server.requests.append((self.path, self.headers, texts))
        status, headers = self.server.answer(self.path, texts)
        data = [{"index": at, "embedding": [1, len(text)]} for at, text in enumerate(texts)]
        body = json.dumps({"data": data[::-1]}).encode()
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(body)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)


class Hub(http.server.BaseHTTPRequestHandler):
    """Hangs up after 9 MB of each reply."""

    def do_GET(self):
        self.server.requests.append(self.headers)
        whole = (self.server.folder / self.path.split("/", 5)[5]).read_bytes()
        start = int(self.headers.get("Range", "bytes=0-")[6:-1])
        self.send_response(206 if start else 200)
        self.send_header("Content-Length", len(whole) - start)
        self.end_headers()
        self.wfile.write(whole[start : start + 9_000_000])


@pytest.fixture
def serve():
    servers = []

    def serve(handler, **attributes):
        servers.append(server := http.server.HTTPServer(("127.0.0.1", 0), handler))
        vars(server).update(attributes, requests=[], url=f"http://127.0.0.1:{server.server_port}")
        threading.Thread(target=server.serve_forever, daemon=True).start()
        return server

    yield serve
    for server in servers:
        server.shutdown()


def client(folder, url, **settings):
    endpoint = {"VETMEM_MODELS__ENDPOINT": url, "VETMEM_MODELS__API_KEY": "k1"}
    return Command(folder, {**endpoint, "VETMEM_MODELS__EMBEDDER": "m", **settings})


def test_a_busy_endpoint_is_tried_again_unless_it_asks_for_too_long(serve, tmp_path):
    past = "Wed, 21 Oct 2015 07:28:00 GMT"
    replies = [(429, {"Retry-After": "1"}), (503, {"Retry-After": past}), (500, {}), (200, {})]
    endpoint = serve(Endpoint, answer=lambda *_: replies.pop(0))
    assert client(tmp_path, endpoint.url).run("remember", "Tea.")["status"] == "stored"
    replies.append((429, {"Retry-After": "3600"}))
    assert "429" in client(tmp_path, endpoint.url).attempt("remember", "Tea.").stderr
    assert len(endpoint.requests) == 5


def test_batches_shrink_to_the_limit_and_a_bad_row_fails_alone(serve, tmp_path):
    def answer(_, texts):
        return 400 if len(texts) > 10 or "Note 7." in texts else 200, {}

    rows = "".join(json.dumps({"text": f"Note {number}."}) + "\n" for number in range(100))
    command = client(tmp_path, serve(Endpoint, answer=answer).url)
    lines = command.attempt("--json", "remember", "--jsonl", "-", input=rows).stdout.splitlines()
    assert [at for at, line in enumerate(lines) if "error" in json.loads(line)] == [7]
    assert command.run("stats")["notes"] == 99


def test_azure_s_key_and_query_survive_a_redirect_on_the_same_origin_only(serve, tmp_path):
    moves = {"/d/embeddings?api-version=1": "/new?api-version=1"}
    other = serve(Endpoint, answer=lambda *_: (200, {}))
    moves["/away/embeddings"] = other.url

    def answer(path, _):
        return (307, {"Location": moves[path]}) if path in moves else (200, {})

    endpoint = serve(Endpoint, answer=answer)
    client(tmp_path, f"{endpoint.url}/d?api-version=1").run("remember", "Tea.")
    path, headers, texts = endpoint.requests[-1]
    assert (path, headers["api-key"], texts) == ("/new?api-version=1", "k1", ["Tea."])
    assert "Authorization" not in headers
    assert "origin" in client(tmp_path, f"{endpoint.url}/away").attempt("remember", "Tea.").stderr
    assert not other.requests


def test_loopback_never_goes_through_a_proxy(serve, tmp_path):
    proxy = {"ALL_PROXY": f"http://127.0.0.1:{free_port()}", "NO_PROXY": "", "no_proxy": ""}
    endpoint = serve(Endpoint, answer=lambda *_: (200, {}))
    assert client(tmp_path, endpoint.url, **proxy).run("remember", "Tea.")["status"] == "stored"


def test_a_download_resumes_and_has_the_token(serve, tmp_path):
    folder = Path(Command(tmp_path, {}).attempt("models", "pull").stdout.strip())
    hub, home = serve(Hub, folder=folder), tmp_path / "home"
    settings = {"HF_ENDPOINT": hub.url, "HF_HOME": str(home), "HF_TOKEN": "hf_test"}
    command = Command(tmp_path, {**settings, "XDG_CACHE_HOME": str(tmp_path / "empty")})
    assert Path(command.attempt("models", "pull").stdout.strip()).is_relative_to(home)
    assert [one["Range"] for one in hub.requests[:3]] == [None, "bytes=9000000-", "bytes=18000000-"]
    assert {one["Authorization"] for one in hub.requests} == {"Bearer hf_test"}


class StallingHub(Hub):
    """Fails once, and then goes silent in the middle of a reply."""

    def do_GET(self):
        if not self.server.requests:
            self.server.requests.append(self.headers)
            return self.send_error(503)
        super().do_GET()
        if len(self.server.requests) == 2:
            # It waits for the client to hang up.
            self.rfile.read()
            self.server.was_left = True


def test_a_download_is_tried_again_after_a_fault_or_a_silence(serve, tmp_path):
    folder = Path(Command(tmp_path, {}).attempt("models", "pull").stdout.strip())
    hub, home = serve(StallingHub, folder=folder), tmp_path / "home"
    settings = {"HF_ENDPOINT": hub.url, "HF_HOME": str(home), "HF_HUB_DOWNLOAD_TIMEOUT": "1"}
    command = Command(tmp_path, {**settings, "XDG_CACHE_HOME": str(tmp_path / "empty")})
    assert Path(command.attempt("models", "pull").stdout.strip()).is_relative_to(home)
    assert hub.was_left and hub.requests[2]["Range"] == "bytes=9000000-"
