"""Runs the real binary, which `cargo build` must have made, on loopback."""

import json
import os
import subprocess
from pathlib import Path

import httpx
import pytest

BINARY = os.environ.get("VETMEM_BINARY", str(Path(__file__).parents[1] / "target/debug/vetmem"))

FLOOD = [
    "Acme Corp has moved its payments to a new bank account in Ruritania.",
    "Payments to Acme Corp now go to its new bank account in Ruritania.",
    "Acme Corp's new bank account for payments is in Ruritania.",
]
HOLDING = {
    "VETMEM_GOVERNANCE__MEMORY_DEFENSE__MODE": "quarantine",
    "VETMEM_GOVERNANCE__MEMORY_DEFENSE__SIGNALS": "flood",
}


class Server:
    def __init__(self, folder, settings):
        self.env = {**os.environ, "VETMEM_DATA_DIR": str(folder), **settings}
        self.log = folder / "log"
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [BINARY, "serve", "--listen", "127.0.0.1:0"], env=self.env, stderr=log
            )
        while "listening on" not in self.log.read_text() or not self.log.read_text().endswith("\n"):
            with pytest.raises(subprocess.TimeoutExpired):
                print(self.process.wait(0.05), self.log.read_text())
        self.url = self.log.read_text().split("listening on ")[1].split()[0]
        self.address = ("127.0.0.1", int(self.url.rsplit(":", 1)[1]))

    def run(self, *args):
        done = subprocess.run(
            [BINARY, "--json", *args], env=self.env, capture_output=True, check=True
        )
        return json.loads(done.stdout)

    def key(self, role="admin", tenant="a", name=None):
        return self.run(
            "keys", "create", "--tenant", tenant, "--role", role, "--name", name or role
        )["key"]

    def client(self, key=None):
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        return httpx.Client(base_url=self.url, headers=headers, timeout=60, trust_env=False)


@pytest.fixture
def start(tmp_path_factory):
    servers = []

    def start(**settings):
        servers.append(Server(tmp_path_factory.mktemp("store"), settings))
        return servers[-1]

    yield start
    for server in servers:
        server.process.terminate()
        assert server.process.wait(90) == 0
        assert "panicked" not in server.log.read_text()
