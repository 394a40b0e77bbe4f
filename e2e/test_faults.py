"""Each fault gives a clear error, stores nothing half-way, and ends when its cause does."""

import http.server
import shutil
import subprocess
import threading
from pathlib import Path

import pytest
from conftest import Command


@pytest.fixture
def small_disk(tmp_path):
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=4m", "tmpfs", tmp_path]).returncode:
        pytest.skip("needs the right to mount a tmpfs")
    yield tmp_path
    subprocess.run(["umount", "--lazy", tmp_path], check=True)


def remount(disk, options):
    subprocess.run(["mount", "-o", f"remount,{options}", disk], check=True)


def refuses(command, *args):
    done = command.attempt(*args)
    assert done.returncode == 2, done.stdout
    return done.stderr


def assert_recovered(command, notes):
    command.run("remember", "All is well again.")
    assert command.run("stats")["notes"] == notes + 1
    assert command.run("verify")["ok"]


def test_a_full_disk(start, small_disk):
    server = start(small_disk)
    client = server.client(server.key(tenant="default"))
    for stored in range(500):
        reply = client.post(
            "/v1/notes", json={"text": f"{stored} {'walrus ' * 100}", "metadata": "-" * 50_000}
        )
        if reply.status_code != 200:
            break
    assert reply.status_code == 503
    assert "full" in server.log.read_text()
    assert client.post("/v1/recall", json={"query": "walrus"}).json()["results"]

    remount(small_disk, "size=64m")
    assert client.post("/v1/notes", json={"text": "There is room."}).status_code == 200
    assert_recovered(server, stored + 1)


def test_a_read_only_directory(small_disk):
    command = Command(small_disk, {})
    command.run("remember", "Tea is at four.")
    remount(small_disk, "ro")
    assert "read-only" in refuses(command, "remember", "Lunch is at noon.").lower()
    assert "read-only" in refuses(Command(small_disk / "new", {}), "remember", "Hello.").lower()
    remount(small_disk, "rw")
    assert_recovered(command, 1)


@pytest.mark.parametrize(
    "damage",
    [
        lambda whole: b"not a database" + whole[14:],
        lambda whole: whole[: len(whole) // 2],
        lambda whole: whole[:8192] + b"\xff" * (len(whole) - 8192),
    ],
    ids=["header", "cut short", "pages"],
)
def test_a_damaged_database(tmp_path, damage):
    command, database = Command(tmp_path, {}), tmp_path / "vetmem.db"
    command.run("remember", "Tea is at four.")
    command.run("backup", tmp_path / "copy")
    database.write_bytes(damaged := damage(database.read_bytes()))
    for args in (["remember", "Lunch is at noon."], ["recall", "tea"], ["verify"]):
        assert "restore a backup" in refuses(command, *args)
    assert database.read_bytes() == damaged
    shutil.copy(tmp_path / "copy", database)
    assert_recovered(command, 1)


class Hub(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        whole = (self.server.folder / self.path.split("/", 5)[5]).read_bytes()
        self.send_response(200)
        self.send_header("Content-Length", len(whole))
        self.end_headers()
        self.wfile.write(self.server.damage(whole))


def test_a_broken_download(tmp_path):
    hub = http.server.HTTPServer(("127.0.0.1", 0), Hub)
    [hub.folder] = map(Path, Command(tmp_path, {}).attempt("models", "pull").stdout.splitlines())
    threading.Thread(target=hub.serve_forever, daemon=True).start()
    models, endpoint = tmp_path / "models", f"http://127.0.0.1:{hub.server_port}"
    settings = {"HF_ENDPOINT": endpoint, "NO_PROXY": "127.0.0.1", "VETMEM_MODELS__DIR": str(models)}
    command = Command(tmp_path, settings)
    for hub.damage in (lambda whole: whole[:100_000], lambda whole: whole[::-1]):
        assert "downloading it failed" in refuses(command, "remember", "Tea is at four.")
        assert {path.suffix for path in models.rglob("*") if path.is_file()} == {".partial"}
    hub.damage = bytes
    assert_recovered(command, 0)
    hub.shutdown()


def test_a_restart_of_postgresql(start, postgres):
    server = start(**postgres.settings)
    client = server.client(server.key(tenant="default"))
    assert client.post("/v1/notes", json={"text": "Tea is at four."}).status_code == 200
    postgres.control("stop")
    try:
        assert client.post("/v1/notes", json={"text": "Lunch is at noon."}).status_code == 503
        assert "PostgreSQL" in refuses(server, "stats")
    finally:
        postgres.control("resume")
    assert len(client.post("/v1/recall", json={"query": "tea"}).json()["results"]) == 1
    assert_recovered(server, 1)
