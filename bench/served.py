"""A server to put load on, and a client for it."""

import http.client
import json
import socket
import subprocess
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ours import BINARY, Settings, environment


class Client:
    def __init__(self, address: str, key: str) -> None:
        self.address, self.key = address, key
        self.connection = http.client.HTTPConnection(address, timeout=120)
        self.headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/json"}

    def ask(self, method: str, path: str, body: object = None) -> tuple[int, Any]:
        """The status is 0 if the connection failed."""
        try:
            self.connection.request(method, path, json.dumps(body) if body else None, self.headers)
            reply = self.connection.getresponse()
            return reply.status, json.load(reply)
        except (OSError, http.client.HTTPException):
            self.connection.close()
            return 0, None


class Server:
    def __init__(self, settings: Settings) -> None:
        self.env = environment({"server.request_quota_rpm": 0, "log": "error", **settings})
        with socket.create_server(("127.0.0.1", 0)) as listener:
            self.address = f"127.0.0.1:{listener.getsockname()[1]}"

    def __enter__(self) -> "Server":
        command = [str(BINARY), "serve", "--listen", self.address]
        self.process = subprocess.Popen(command, env=self.env, stderr=subprocess.PIPE, text=True)
        assert self.process.stderr
        next(line for line in self.process.stderr if "listening on" in line)
        threading.Thread(target=self.process.stderr.read, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.process.terminate()
        self.process.wait()

    def run(self, *args: str) -> Any:
        command = [str(BINARY), "--json", *args]
        return json.loads(subprocess.run(command, env=self.env, capture_output=True).stdout)

    def key(self, tenant: str) -> str:
        return str(
            self.run("--tenant", tenant, "keys", "create", "--role=admin", "--name=x")["key"]
        )


def megabytes(pid: int) -> int:
    return int(Path(f"/proc/{pid}/status").read_text().split("VmRSS:")[1].split()[0]) // 1024


@contextmanager
def repeating(steps: list[Callable[[], object]]) -> Iterator[None]:
    """Runs each step over and over, on a thread of its own."""
    stop = threading.Event()

    def repeat(step: Callable[[], object]) -> None:
        while not stop.is_set():
            step()

    threads = [threading.Thread(target=repeat, args=[step]) for step in steps]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        stop.set()
        for thread in threads:
            thread.join()
