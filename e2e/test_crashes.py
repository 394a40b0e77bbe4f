"""`kill -9` at random moments. `VETMEM_TEST_KILLS` sets how often."""

import json
import random
import subprocess
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
from conftest import BINARY, KILLS, Command

SETTINGS = {
    "VETMEM_SERVER__REQUEST_QUOTA_RPM": "0",
    "VETMEM_GOVERNANCE__MEMORY_DEFENSE__ENABLED": "false",
}
HOLDING_EVERY_PARCEL = {
    "VETMEM_GOVERNANCE__MEMORY_DEFENSE__ENABLED": "true",
    "VETMEM_GOVERNANCE__MEMORY_DEFENSE__MODE": "quarantine",
    "VETMEM_GOVERNANCE__MEMORY_DEFENSE__SIGNALS": "query_echo",
    "VETMEM_GOVERNANCE__MEMORY_DEFENSE__QUERY_ECHO_SIMILARITY": "0.2",
}


def text_of(name):
    return f"Parcel {name} is at the depot."


def note_of(name, **more):
    """Each note has a subject of its own, which any note that supersedes it shares."""
    return {"text": text_of(name), "subject": subject_of(name), **more}


def subject_of(name):
    return name.removesuffix("newer")


class Ledger:
    """What the server has acknowledged. A request that got no answer may have gone either way."""

    def __init__(self):
        self.may_be = {}
        self.ids = {}
        self.unchecked = set()
        self.acknowledged = Counter()
        self.names = map("p{}x".format, range(10**9)).__next__

    def change(self, name, to, send):
        self.may_be.setdefault(name, {"absent"}).add(to)
        self.unchecked.add(name)
        reply = send().raise_for_status()
        self.may_be[name] = {to}
        return reply.json()

    def work(self, client, action, names):
        try:
            for name in names:
                self.step(client, action, name)
                self.acknowledged[action] += 1
        except httpx.TransportError:
            pass

    def step(self, client, action, name):
        def write(name, becomes, **more):
            self.change(name, becomes, lambda: client.post("/v1/notes", json=note_of(name, **more)))

        if action == "write":
            write(name, "stored")
        elif action == "expire":
            write(name, "absent", ttl_s=1e-6)
            client.post("/v1/sweep").raise_for_status()
        elif action == "supersede":
            self.unchecked.add(name)
            write(f"{name}newer", "stored", supersedes=self.ids[name])
        elif action == "forget":
            self.unchecked.add(subject_of(name))
            self.change(name, "absent", lambda: client.delete(f"/v1/notes/{self.ids[name]}"))
        elif action == "forget subject":
            self.change(name, "absent", lambda: client.post("/v1/forget", json={"subject": name}))
        else:
            url = f"/v1/quarantine/{self.ids[name]}/release"
            self.change(name, "stored", lambda: client.post(url))

    def wait_for_each(self, running):
        """On a slow machine, some kind of work may have been killed in every round so far."""
        for action, job in running.items():
            while not self.acknowledged[action] and not job.done():
                time.sleep(0.01)

    def those(self, status):
        return [name for name, states in self.may_be.items() if states == {status}]

    def top_up_quarantine(self, server):
        names = [self.names() for _ in range(40 - len(self.those("quarantined")))]
        gated = Command(server.env["VETMEM_DATA_DIR"], {**server.env, **HOLDING_EVERY_PARCEL})
        gated.run("recall", text_of("p"), "--tenant", "a")
        rows = "\n".join(json.dumps(note_of(name)) for name in names)
        gated.attempt("remember", "--tenant", "a", "--jsonl", "-", input=rows)
        self.may_be.update({name: {"quarantined"} for name in names})

    def check(self, server, client):
        assert server.run("verify")["ok"]
        rows = map(json.loads, server.attempt("export", "--tenant", "a").stdout.splitlines())
        kept = {row["text"].split()[1]: row for row in rows}
        assert kept.keys() <= self.may_be.keys()
        for name, states in self.may_be.items():
            status = kept[name]["status"] if name in kept else "absent"
            assert status in states, name
            self.may_be[name] = {status}
        self.ids = {name: row["id"] for name, row in kept.items()}
        while self.unchecked:
            name = self.unchecked.pop()
            query = {"query": text_of(name), "subject": subject_of(name)}
            found = client.post("/v1/recall", json=query).json()["results"]
            is_current = self.may_be[name] == {"stored"} and f"{name}newer" not in kept
            assert (text_of(name) in [hit["text"] for hit in found]) == is_current, name
        mirror = Path(server.env["VETMEM_GOVERNANCE__MEMORY_DEFENSE__QUARANTINE_PATH"])
        mirrored = [json.loads(line)["raw_content"] for line in mirror.read_text().splitlines()]
        assert sorted(mirrored) == sorted(map(text_of, self.those("quarantined")))


def test_a_killed_server_loses_nothing_that_it_acknowledged(start, each_store, tmp_path):
    mirror = {"VETMEM_GOVERNANCE__MEMORY_DEFENSE__QUARANTINE_PATH": str(tmp_path / "held.jsonl")}
    server, ledger, chance = start(**SETTINGS, **each_store, **mirror), Ledger(), random.Random(7)
    key = server.key()
    for kills_left in range(KILLS, 0, -1):
        ledger.top_up_quarantine(server)
        ledger.check(server, server.client(key))
        stored = ledger.those("stored")
        alone = [name for name in stored if f"{subject_of(name)}newer" not in ledger.may_be]
        jobs = {
            "write": iter(ledger.names, None),
            "expire": iter(ledger.names, None),
            "supersede": alone[0::3],
            "forget subject": alone[1::3],
            "forget": [name for name in stored if name not in alone] + alone[2::3],
            "release": ledger.those("quarantined"),
        }
        clients = {action: server.client(key) for action in jobs}
        with ThreadPoolExecutor(len(jobs)) as pool:
            running = [pool.submit(ledger.work, clients[job], job, jobs[job]) for job in jobs]
            if kills_left == 1:
                ledger.wait_for_each(dict(zip(jobs, running, strict=True)))
            time.sleep(chance.uniform(0.005, 0.4))
            server.process.kill()
            server.process.wait()
        for job in running:
            job.result()
        server.launch()
    ledger.check(server, server.client(key))
    assert set(ledger.acknowledged) == set(jobs)
    print(f"{KILLS} kills; acknowledged: {dict(ledger.acknowledged)}")


def test_a_killed_rotation_leaves_one_secret_that_opens_everything(tmp_path, each_store):
    def under(secret, **more):
        settings = {**SETTINGS, **each_store, "VETMEM_SECURITY__HMAC_SECRET": secret}
        return Command(tmp_path, {**settings, **more})

    def rotation(old, new):
        arguments = [BINARY, "rotate-secret", "--renew-seal-key"]
        return subprocess.Popen(arguments, env=under(old, VETMEM_NEW_SECRET=new).env)

    rows = "\n".join(json.dumps({"text": text_of(number)}) for number in range(200))
    assert under("first").attempt("remember", "--jsonl", "-", input=rows).returncode == 0
    started, secret = time.monotonic(), "second"
    assert rotation("first", secret).wait() == 0
    duration = time.monotonic() - started

    for step in range(KILLS):
        new = f"secret {step}"
        process = rotation(secret, new)
        time.sleep(duration * (0.3 + step / KILLS))
        process.kill()
        process.wait()
        [secret] = [
            tried for tried in (secret, new) if under(tried).attempt("stats").returncode == 0
        ]
        verified = under(secret).run("verify")
        assert (verified["ok"], verified["records"]) == (True, 200)
