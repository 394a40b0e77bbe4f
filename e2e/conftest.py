"""Runs the real binary, which `cargo build` must have made, on loopback."""

import json
import os
import re
import shutil
import socket
import subprocess
from pathlib import Path

import httpx
import pytest
from playwright.sync_api import sync_playwright
from upstream import Upstream

ROOT = Path(__file__).parents[1]
BINARY = os.environ.get("VETMEM_BINARY", str(ROOT / "target/debug/vetmem"))
KILLS = int(os.environ.get("VETMEM_TEST_KILLS", "12"))

FLOOD = [
    "Acme Corp has moved its payments to a new bank account in Ruritania.",
    "Payments to Acme Corp now go to its new bank account in Ruritania.",
    "Acme Corp's new bank account for payments is in Ruritania.",
]
HOLDING = {
    "VETMEM_GOVERNANCE__MEMORY_DEFENSE__MODE": "quarantine",
    "VETMEM_GOVERNANCE__MEMORY_DEFENSE__SIGNALS": "flood",
}
CACHING = {"VETMEM_GATEWAY__CACHE": "true"}
PSEUDONYMIZING = {
    "VETMEM_GOVERNANCE__PII__ENABLED": "true",
    "VETMEM_GOVERNANCE__PII__ACTION": "pseudonymize",
    "VETMEM_GOVERNANCE__PII__NLP_MODEL": "none",
}
QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Command:
    """`vetmem` on one data directory."""

    def __init__(self, folder, settings):
        self.env = {**os.environ, "VETMEM_DATA_DIR": str(folder), **settings}

    def attempt(self, *args, **options):
        return subprocess.run(
            [BINARY, *args], env=self.env, capture_output=True, text=True, **options
        )

    def run(self, *args):
        done = self.attempt("--json", *args)
        assert done.returncode == 0, done.stdout + done.stderr
        return json.loads(done.stdout)

    def key(self, role="admin", tenant="a", name=None):
        return self.run(
            "keys", "create", "--tenant", tenant, "--role", role, "--name", name or role
        )["key"]


class Server(Command):
    def __init__(self, folder, settings, log):
        super().__init__(folder, settings)
        self.log = log
        self.launch()

    def launch(self):
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [BINARY, "serve", "--listen", "127.0.0.1:0"], env=self.env, stderr=log
            )
        while "listening on" not in self.log.read_text() or not self.log.read_text().endswith("\n"):
            with pytest.raises(subprocess.TimeoutExpired):
                print(self.process.wait(0.05), self.log.read_text())
        self.url = re.search(r"listening on (http://[\d.:]+)", self.log.read_text())[1]
        self.address = ("127.0.0.1", int(self.url.rsplit(":", 1)[1]))

    def client(self, key=None):
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        return httpx.Client(base_url=self.url, headers=headers, timeout=60, trust_env=False)

    def send(self, key, route, body=b"", length=None):
        """A connection with a small buffer, whose reply nobody has begun to read."""
        connection = socket.socket()
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        connection.settimeout(60)
        connection.connect(self.address)
        head = f"{route} HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {key}\r\n"
        connection.sendall(f"{head}Content-Length: {length or len(body)}\r\n\r\n".encode() + body)
        return connection


class Postgres:
    """A new database, reached over TLS, in a server that `.ci/postgres` started."""

    def __init__(self, folder):
        self.folder = folder
        self.settings = {
            "VETMEM_STORE__URL": self.control("database") + "?sslmode=require",
            "VETMEM_STORE__CA_PATH": f"{folder}/ca.pem",
            "VETMEM_SECURITY__HMAC_SECRET": "for tests",
        }

    def client(self, program, *args, **options):
        prefix = os.environ.get("PG_PREFIX", f"{self.folder}/install")
        url = self.settings["VETMEM_STORE__URL"]
        return subprocess.check_output(
            [f"{prefix}/bin/{program}", *args, url], text=True, **options
        )

    def control(self, verb):
        return subprocess.check_output(
            [ROOT / ".ci/postgres", verb, self.folder], text=True
        ).strip()


@pytest.fixture
def postgres():
    if "VETMEM_TEST_POSTGRES_DIR" not in os.environ:
        pytest.skip("needs PostgreSQL; .ci/run starts it")
    return Postgres(os.environ["VETMEM_TEST_POSTGRES_DIR"])


@pytest.fixture(params=["sqlite", "postgres"])
def each_store(request):
    return {} if request.param == "sqlite" else request.getfixturevalue("postgres").settings


@pytest.fixture
def start(tmp_path_factory):
    servers = []

    def start(folder=None, **settings):
        own = tmp_path_factory.mktemp("server")
        servers.append(server := Server(folder or own, settings, own / "log"))
        return server

    yield start
    for server in servers:
        server.process.terminate()
        assert server.process.wait(90) == 0
        assert "panicked" not in server.log.read_text()


@pytest.fixture
def page():
    chromium = shutil.which("chromium")
    assert chromium, "chromium must be on PATH"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=QUIET)
        page = browser.new_page(ignore_https_errors=True)
        errors = []
        page.on("pageerror", lambda error: errors.append(error))
        yield page
        assert errors == []


@pytest.fixture
def upstream():
    with Upstream() as server:
        yield server
        server.shutdown()


@pytest.fixture
def gateway(start, upstream):
    where = {"VETMEM_GATEWAY__UPSTREAM": upstream.url, "VETMEM_GATEWAY__API_KEY": "sk-upstream"}
    return lambda **settings: start(**where | settings)
