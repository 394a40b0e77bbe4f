"""Mixed load on both stores at once, with slow clients and a restart: `soak.py DATA [MINUTES]`.

Half-way, PostgreSQL is stopped without warning and started again. SQLite lives in the server, so
that server is killed instead. It fails if an acknowledged change is lost.
"""

import random
import socket
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path

from ours import Settings, column
from served import Client, Server, megabytes, repeating

NOTES = column(Path(sys.argv[1]) / "cti_notes.jsonl", "text")
SECONDS = 60 * float(sys.argv[2]) if sys.argv[2:] else 600
POSTGRES = Path(__file__).parents[1] / ".ci/postgres"

# Each worker forgets past this many, so that the store stops growing and memory should too.
KEPT = 40


class Worker:
    def __init__(self, server: Server, key: str) -> None:
        self.client = Client(server.address, key)
        self.stored: list[str] = []
        self.forgotten: list[str] = []
        self.statuses: Counter[int] = Counter()

    def step(self) -> None:
        text = "\n".join(random.sample(NOTES, random.choice([1] * 19 + [20])))
        status, reply = self.client.ask("POST", "/v1/notes", {"text": text})
        self.statuses[status] += 1
        if status == 200:
            self.stored.append(reply["id"])
        question = {"query": random.choice(NOTES[:50])[:100]}
        for path, body in (
            ("recall", question),
            ("cache/put", {**question, "response": text}),
            ("cache/get", question),
        ):
            self.statuses[self.client.ask("POST", f"/v1/{path}", body)[0]] += 1
        if len(self.stored) > KEPT:
            old = self.stored.pop(0)
            if self.client.ask("DELETE", f"/v1/notes/{old}")[0] == 200:
                self.forgotten.append(old)
        time.sleep(0.3)

    def count_lost(self) -> int:
        expected = {**dict.fromkeys(self.stored, 200), **dict.fromkeys(self.forgotten, 404)}
        self.client.connection.close()
        return sum(self.client.ask("GET", f"/v1/notes/{id}")[0] != expected[id] for id in expected)


def dawdle(server: Server, key: str, request: str) -> None:
    """Sends part of a request or all of one, and reads nothing."""
    host, port = server.address.split(":")
    head = f"{request} HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {key}\r\n"
    length = "Content-Length: 999\r\n" if request.startswith("POST") else ""
    with suppress(OSError), socket.create_connection((host, int(port))) as connection:
        connection.sendall(f"{head}{length}\r\n".encode())
        time.sleep(min(40, SECONDS / 10))
    time.sleep(1)


def soak(name: str, settings: Settings, restart: Callable[[Server], object]) -> bool:
    with (
        tempfile.TemporaryDirectory() as folder,
        Server({"data_dir": folder, **settings}) as server,
    ):
        keys = [server.key(tenant) for tenant in "abcd"]
        workers, memory = [Worker(server, key) for key in keys * 2], []
        requests = ["POST /v1/notes", "GET /v1/notes?limit=1000"] * 4
        slow = [partial(dawdle, server, keys[0], request) for request in requests]
        with repeating([*(worker.step for worker in workers), *slow]):
            for tenth in range(10):
                time.sleep(SECONDS / 10)
                memory.append(megabytes(server.process.pid))
                if tenth == 4:
                    restart(server)
        lost, is_clean = sum(map(Worker.count_lost, workers)), server.run("verify")["ok"]
    statuses = dict(sum((worker.statuses for worker in workers), Counter[int]()))
    print(f"{name}: statuses {statuses}; {lost} lost; verify {is_clean}; MiB {memory}")
    return is_clean and not lost


def restart_server(server: Server) -> None:
    server.process.kill()
    server.process.wait()
    server.__enter__()


def restart_postgresql(folder: str, _: Server) -> None:
    subprocess.run([POSTGRES, "stop", folder], check=True)
    time.sleep(5)
    subprocess.run([POSTGRES, "resume", folder], check=True)


with tempfile.TemporaryDirectory() as database, ThreadPoolExecutor() as pool:
    url = subprocess.check_output([POSTGRES, "start", database], text=True).strip()
    shared = {"store.url": f"{url}/postgres?sslmode=disable", "security.hmac_secret": "s" * 32}
    try:
        sqlite = pool.submit(soak, "SQLite", {}, restart_server)
        passed = soak("PostgreSQL", shared, partial(restart_postgresql, database))
    finally:
        subprocess.run([POSTGRES, "stop", database], check=True)
    sys.exit(0 if sqlite.result() and passed else 1)
