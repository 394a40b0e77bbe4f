"""Stores that releases wrote, on both databases, opened whole and killed on the way."""

import random
import re
import shutil
import sqlite3
import subprocess
import time

import pytest
from conftest import BINARY, KILLS, ROOT, Command, Postgres

STORES = ROOT / "crates/vetmem-cli/tests/stores"
REDACTING = {
    "VETMEM_GOVERNANCE__PII__ENABLED": "true",
    "VETMEM_GOVERNANCE__PII__ACTION": "redact",
    "VETMEM_GOVERNANCE__PII__NLP_MODEL": "none",
    "VETMEM_SECURITY__HMAC_SECRET": "fixture",
}


def literal(value):
    if isinstance(value, bytes):
        return f"'\\x{value.hex()}'"
    return str(value) if isinstance(value, int) else "'" + value.replace("'", "''") + "'"


class OldStore(Command):
    """A copy of a store that the first release wrote, in SQLite or in a new `Postgres`."""

    def __init__(self, name, folder, postgres):
        folder.mkdir()
        self.folder, self.postgres = folder, postgres
        self.head = (STORES / name / "head").read_text().strip()
        self.settings = {**(postgres.settings if postgres else {}), **REDACTING}
        super().__init__(folder, self.settings)
        file = shutil.copy(STORES / name / "vetmem.db", folder)
        if postgres:
            statements = [(STORES / "1/postgres.sql").read_text()]
            statements.append("CREATE TABLE meta (name TEXT PRIMARY KEY, value TEXT NOT NULL);")
            source = sqlite3.connect(file)
            for table in ("meta", "records", "sketches", "audit"):
                rows = source.execute(f"SELECT * FROM {table}")
                columns = ", ".join(column[0] for column in rows.description)
                values = ", ".join(f"({', '.join(map(literal, row))})" for row in rows)
                statements.append(f"INSERT INTO {table} ({columns}) VALUES {values};")
            source.close()
            (folder / "vetmem.db").unlink()
            postgres.client("psql", "-v", "ON_ERROR_STOP=1", input="\n".join(statements))

    def holds_readable(self, text):
        if self.postgres:
            return text in self.postgres.client("pg_dump")
        return any(text.encode() in file.read_bytes() for file in self.folder.glob("vetmem.db*"))


@pytest.fixture(params=["sqlite", "postgres"])
def old_store(request, tmp_path):
    server = request.param == "postgres" and request.getfixturevalue("postgres").folder
    folders = (tmp_path / str(number) for number in range(10**6))
    return lambda name: OldStore(name, next(folders), server and Postgres(server))


def test_what_was_found_by_a_hash_or_a_namespace_still_is(old_store, start):
    store = old_store("1-redacted")
    assert store.holds_readable("window seats")
    first = store.attempt("verify", "--expect-head", store.head)
    assert first.returncode == 0 and "upgraded 7 of 7 records" in first.stderr
    assert not any(map(store.holds_readable, ["window seats", "Nine pounds", "langgraph"]))

    def texts(*args):
        return [note["text"] for note in store.run("list", *args)["notes"]]

    assert texts("--key", "kim@example.org") == ["Prefers window seats."]
    assert texts("--source-ref", "mailto:lee@example.org") == ["Prefers aisle seats."]
    for question in ("What is the balance of {}?", "What's the balance of {}?"):
        assert store.run("cache", "get", question.format("kim@example.org"))["status"] == "hit"
        assert store.attempt("cache", "get", question.format("lee@example.org")).returncode == 1

    assert texts("--subject", 'langgraph:["users","bob"]') == ["Eats no meat.\n(diet)"]
    assert len(store.run("recall", "meat")["results"]) == 2
    assert store.run("sweep")["notes"] == 1

    client = start(store.folder, **store.settings).client(
        (STORES / "1-redacted/api-key").read_text().strip()
    )
    assert client.get("/v1/whoami").json() == {
        "tenant": "default",
        "writer": "bot",
        "role": "reader",
        "reveal": False,
        "trust": "unknown",
    }


def test_a_killed_upgrade_is_finished_by_the_next_command(old_store):
    def upgrade(store):
        process = subprocess.Popen([BINARY, "stats"], env=store.env, stderr=subprocess.PIPE)
        assert b"upgrading" in process.stderr.readline()
        return process

    process, started = upgrade(old_store("1")), time.monotonic()
    process.communicate()
    duration, chance = time.monotonic() - started, random.Random(5)
    for _ in range(KILLS):
        store = old_store("1")
        process = upgrade(store)
        time.sleep(chance.uniform(0, duration))
        process.kill()
        process.communicate()
        assert store.run("verify", "--expect-head", store.head)["ok"]
        assert exported_without_kinds(store) == (STORES / "1/export.jsonl").read_text()
        assert not store.holds_readable("staging database")


@pytest.mark.parametrize("vectors", ["encrypted", "pgvector"])
@pytest.mark.parametrize("format", ["2", "3"])
def test_a_postgresql_store_opens_whole(postgres, tmp_path, format, vectors):
    fixture = STORES / format
    postgres.settings["VETMEM_STORE__VECTORS"] = vectors
    postgres.client("psql", "-q", "-v", "ON_ERROR_STOP=1", "-f", fixture / "postgres.sql")
    store = Command(tmp_path, {**postgres.settings, "VETMEM_SECURITY__HMAC_SECRET": "fixture"})
    assert store.run("verify", "--expect-head", (fixture / "head").read_text().strip())["ok"]
    exported = store.attempt("export").stdout if format == "3" else exported_without_kinds(store)
    assert exported == (fixture / "export.jsonl").read_text()
    found = store.run("recall", "Where do I write to?", "--subject", "kim", "--reveal")
    assert found["results"][0]["text"] == "Write to me at kim@example.org."


def exported_without_kinds(store):
    """As the releases that wrote the fixtures gave it."""
    return re.sub(r'(?m)^\{"kind":"(note|quarantined)",', "{", store.attempt("export").stdout)
