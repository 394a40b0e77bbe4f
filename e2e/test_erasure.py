"""A person's data comes in by every way, is erased once, and does not come back."""

import asyncio
import json
import signal
import sqlite3
import subprocess
import time

import pytest
import vetmem
from conftest import BINARY, CACHING, FLOOD, HOLDING, Command
from mcp import Client, StdioServerParameters

# Each person's own word is in all that they say.
PEOPLE = {"Zo\u00eb": "quokka", "bob": "walrus"}
ERASED, KEPT = PEOPLE


def over_mcp(command, subject, tool, arguments):
    async def call():
        args = ["mcp", "--subject", subject]
        server = StdioServerParameters(command=BINARY, args=args, env=command.env)
        async with Client(server) as client:
            return (await client.call_tool(tool, arguments)).structured_content

    return asyncio.run(call())


def write_everywhere(server, client, files, subject, word):
    decomposed = subject.replace("\u00eb", "e\u0308")
    first = server.run("remember", f"Keeps a {word} in Lyon.", "--subject", decomposed)["id"]
    newer = {"text": f"The {word} has moved to Metz.", "subject": subject, "supersedes": first}
    assert client.post("/v1/notes", json=newer).status_code == 200
    assert over_mcp(server, subject, "remember", {"text": f"Draws a {word} each day."})["id"]
    vetmem.MemoryManager().remember(f"Owns a book on the {word}.", subject=subject)
    vetmem.CacheManager().put("Which pet?", f"The {word}.", subject=subject)
    chat = {"model": "m", "user": subject, "messages": [{"role": "user", "content": word}]}
    assert client.post("/v1/chat/completions", json=chat).status_code == 200
    for text in FLOOD:
        client.post("/v1/notes", json={"text": f"{text} ({word})", "subject": subject})
    (files / f"{word}.md").write_text(f"# Diary\n\nFed the {word} at noon.\n")
    assert server.run("ingest", str(files / f"{word}.md"), "--subject", subject)["stored"] == 1


def read_everywhere(server, client, subject):
    lists = [["list"], ["quarantine", "list"], ["cache", "list"], ["export"], ["cache", "export"]]
    reads = [server.attempt("--json", *args).stdout for args in [*lists, ["audit"]]]
    reads.append(client.post("/v1/recall", json={"query": "pet", "subject": subject}).text)
    reads.append(json.dumps(over_mcp(server, subject, "recall", {"query": "pet"})))
    reads.append(repr(vetmem.MemoryManager().recall("pet", subject=subject)))
    reads.append(repr(vetmem.CacheManager().get("Which pet?", subject=subject)))
    return "".join(reads)


def test_an_erased_person_stays_erased(each_store, gateway, tmp_path, monkeypatch):
    data, files = tmp_path / "data", tmp_path / "files"
    files.mkdir()
    mirror = {"VETMEM_GOVERNANCE__MEMORY_DEFENSE__QUARANTINE_PATH": str(data / "held.jsonl")}
    settings = {**each_store, **HOLDING, **CACHING, **mirror, "VETMEM_TENANT": "a"}
    server = gateway(folder=data, **settings)
    for name, value in {**settings, "VETMEM_DATA_DIR": str(data)}.items():
        monkeypatch.setenv(name, value)
    key = server.key()
    for subject, word in PEOPLE.items():
        write_everywhere(server, server.client(key), files, subject, word)
    exports = [["export"], ["export", "--subject", ERASED], ["cache", "export"]]
    exported = "".join(server.attempt(*args).stdout for args in exports)
    others = server.attempt("export", "--subject", KEPT).stdout
    assert PEOPLE[ERASED] in (data / "held.jsonl").read_text()

    erased = server.run("forget", "--subject", ERASED, "--yes")
    assert (erased["notes"], erased["quarantined"], erased["cache_entries"]) == (5, 3, 2)
    server.process.terminate()
    server.process.wait()
    server.launch()
    imported = server.attempt("import", "-", input=exported)
    assert "20 were left out, as they were erased" in imported.stdout
    for subject, word in PEOPLE.items():
        again = server.run("ingest", str(files / f"{word}.md"), "--subject", subject)
        assert (again["stored"], again["erased"]) == (0, subject == ERASED)

    seen = read_everywhere(server, server.client(key), ERASED)
    assert PEOPLE[ERASED] not in seen and PEOPLE[KEPT] in seen
    for file in filter(lambda path: path.is_file(), data.rglob("*")):
        grep = ["grep", "-qaE", f"{PEOPLE[ERASED]}|{ERASED}", file]
        assert subprocess.run(grep).returncode == 1, file
    now = server.attempt("export", "--subject", KEPT).stdout
    assert sorted(map(content_of, now.splitlines())) == sorted(map(content_of, others.splitlines()))
    assert server.run("verify")["ok"]

    server.attempt("import", "--restore", "-", input=exported)
    assert len(server.attempt("export", "--subject", ERASED).stdout.splitlines()) == 10


def content_of(line):
    row = json.loads(line)
    return json.dumps([row["kind"], row.get("text"), row.get("response")])


@pytest.mark.parametrize(
    "args", [["recall", "tea"], ["list"], ["cache", "get", "tea"], ["export"], ["keys", "list"]]
)
def test_reading_and_erasing_make_no_store(each_store, tmp_path, args):
    command = Command(tmp_path / "mistyped", each_store)
    assert "there is no store" in command.attempt(*args).stderr
    forgotten = command.attempt("forget", "--subject", "ivo")
    assert forgotten.returncode == 1 and "there is no store" in forgotten.stderr
    assert not (tmp_path / "mistyped").exists()


def test_mcp_and_python_erase_what_has_expired(tmp_path):
    command = Command(tmp_path, {})
    openers = [
        lambda: over_mcp(command, "ann", "recall", {"query": "tea"}),
        lambda: vetmem.MemoryManager(tmp_path),
    ]
    for open_store in openers:
        command.run("remember", "Tea is at four.", "--ttl-s", "0.001")
        open_store()
        assert command.run("sweep")["notes"] == 0

    memory = vetmem.MemoryManager(tmp_path, config={"server": {"sweep_interval_s": 1}})
    memory.remember_many([{"text": "Tea is at five.", "ttl_s": 0.001}])
    deadline = time.monotonic() + 60
    while len(memory.audit(action="expired")) < 3:
        assert time.monotonic() < deadline
        time.sleep(0.1)


def test_a_killed_backup_leaves_nothing(tmp_path):
    command, backups = Command(tmp_path / "data", {}), tmp_path / "backups"
    backups.mkdir()
    command.run("remember", "Tea is at four.")
    database = sqlite3.connect(tmp_path / "data/vetmem.db")
    database.executescript("CREATE TABLE ballast AS SELECT zeroblob(300000000)")
    database.close()

    def copied(process):
        with open(f"/proc/{process.pid}/io") as counts:
            return int(dict(map(str.split, counts))["wchar:"])

    for written in (1e6, 3.1e8):
        process = subprocess.Popen([BINARY, "backup", backups / "b.db"], env=command.env)
        while copied(process) < written:
            assert process.poll() is None
        process.kill()
        assert process.wait() == -signal.SIGKILL and list(backups.iterdir()) == []
