"""`kill -9` at random moments. `VETMEM_TEST_KILLS` sets how often."""

import json
import os
import random
import subprocess
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import httpx
from conftest import BINARY, Command

KILLS = int(os.environ.get("VETMEM_TEST_KILLS", "12"))
SETTINGS = {
    "VETMEM_SERVER__REQUEST_QUOTA_RPM": "0",
    "VETMEM_GOVERNANCE__MEMORY_DEFENSE__ENABLED": "false",
}


def text_of(name):
    return f"Parcel {name} is at the depot."


class Ledger:
    """What the server has acknowledged. A request that got no answer may have gone either way."""

    def __init__(self):
        self.may_be = {}
        self.ids = {}
        self.unchecked = set()
        self.acknowledged = Counter()
        self.names = (f"p{number}x" for number in range(10**9)).__next__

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
        if action == "write":
            note = {"text": text_of(name)}
            self.change(name, "stored", lambda: client.post("/v1/notes", json=note))
        elif action == "forget":
            self.change(name, "absent", lambda: client.delete(f"/v1/notes/{self.ids[name]}"))
        else:
            url = f"/v1/quarantine/{self.ids[name]}/release"
            self.change(name, "stored", lambda: client.post(url))

    def those(self, status):
        return [name for name, states in self.may_be.items() if states == {status}]

    def top_up_quarantine(self, server):
        names = [self.names() for _ in range(40 - len(self.those("quarantined")))]
        rows = (json.dumps({"text": text_of(name), "status": "quarantined"}) for name in names)
        server.attempt("import", "--tenant", "a", "-", input="\n".join(rows))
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
            found = client.post("/v1/recall", json={"query": text_of(name)}).json()["results"]
            is_recalled = text_of(name) in [hit["text"] for hit in found]
            assert is_recalled == (self.may_be[name] == {"stored"}), name


def test_a_killed_server_loses_nothing_that_it_acknowledged(start, each_store):
    server, ledger, chance = start(**SETTINGS, **each_store), Ledger(), random.Random(7)
    key = server.key()
    for _ in range(KILLS):
        ledger.top_up_quarantine(server)
        ledger.check(server, server.client(key))
        jobs = {
            "write": iter(ledger.names, None),
            "forget": ledger.those("stored"),
            "release": ledger.those("quarantined"),
        }
        clients = {action: server.client(key) for action in jobs}
        with ThreadPoolExecutor() as pool:
            running = [pool.submit(ledger.work, clients[it], it, jobs[it]) for it in jobs]
            time.sleep(chance.uniform(0.005, 0.25))
            server.process.kill()
            server.process.wait()
        for job in running:
            job.result()
        server.launch()
    ledger.check(server, server.client(key))
    assert set(ledger.acknowledged) == {"write", "forget", "release"}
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
        [secret] = [it for it in (secret, new) if under(it).attempt("stats").returncode == 0]
        verified = under(secret).run("verify")
        assert (verified["ok"], verified["records"]) == (True, 200)
