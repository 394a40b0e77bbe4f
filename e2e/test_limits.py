"""Nothing that a client or the database does holds the server for ever."""

import json
import os
import subprocess
import time


def fill(client, megabytes):
    for number in range(2 * megabytes):
        note = {"text": f"Report {number}.", "metadata": "-" * 500_000}
        client.post("/v1/notes", json=note).raise_for_status()


def test_a_reply_before_the_body_closes_the_connection(start):
    server = start()
    assert b"connection: close" in server.send("vm_00", "POST /v1/notes", length=99).recv(4096)
    after_the_body = server.send(server.key(), "POST /v1/notes", b"{}").recv(4096)
    assert b" 400 " in after_the_body and b"connection: close" not in after_the_body


def test_a_body_of_many_small_values_is_refused(start):
    server = start()
    reply = server.client(server.key()).post(
        "/v1/notes", json={"text": "Readings.", "metadata": [0] * 300_000}
    )
    assert (reply.status_code, reply.json()["error"]["code"]) == (413, "too_large")


def test_a_listing_stops_at_the_limit_and_an_export_is_refused(start):
    server = start(VETMEM_SERVER__MAX_REPLY_BYTES="1200000")
    client = server.client(server.key())
    fill(client, 2)
    first = client.get("/v1/notes").json()
    second = client.get("/v1/notes", params={"cursor": first["next"]}).json()
    assert [len(first["notes"]), len(second["notes"])] == [2, 2]
    assert client.post("/v1/export", json={}).status_code == 413


def test_a_client_that_stops_reading_is_dropped(start):
    server = start(VETMEM_SERVER__WRITE_TIMEOUT_S="1")
    key = server.key()
    fill(server.client(key), 12)
    stalled = server.send(key, "GET /v1/notes")
    stalled.recv(1)
    while "vetmem_requests_under_way 0" not in server.client().get("/metrics").text:
        time.sleep(0.2)
    assert len(stalled.makefile("rb").read()) < 12_000_000


def test_shutdown_does_not_wait_for_such_a_client(start):
    server = start(VETMEM_SERVER__SHUTDOWN_TIMEOUT_S="1", VETMEM_SERVER__WRITE_TIMEOUT_S="3600")
    key = server.key()
    fill(server.client(key), 12)
    stalled = server.send(key, "GET /v1/notes")
    stalled.recv(1)
    server.process.terminate()
    assert server.process.wait(60) == 0
    assert "cut off" in server.log.read_text()


def test_idle_connections_cannot_take_them_all(start):
    server = start(VETMEM_SERVER__MAX_CONNECTIONS="8")
    key, idle = server.key(), []
    for _ in range(12):
        idle.append(server.send(key, "GET /v1/whoami"))
        idle[-1].settimeout(10)
        assert b" 200 " in idle[-1].recv(4096)


def test_a_stuck_database_fails_requests_and_readiness_until_it_is_free(start, postgres):
    server = start(**postgres.settings, VETMEM_STORE__TIMEOUT_S="1")
    client = server.client(server.key())
    prefix = os.environ.get("PG_PREFIX", f"{postgres.folder}/install")
    command = [f"{prefix}/bin/psql", "-qAt", postgres.settings["VETMEM_STORE__URL"]]
    with subprocess.Popen(command, stdin=-1, stdout=-1, text=True, bufsize=1) as holder:
        holder.stdin.write("BEGIN; LOCK records, meta, audit; SELECT 'locked';\n")
        assert holder.stdout.readline() == "locked\n"
        assert client.post("/v1/notes", json={"text": "Tea is at four."}).status_code in (503, 504)
        assert client.get("/readyz").status_code in (503, 504)
        assert client.get("/healthz").status_code == 200
    assert client.get("/readyz").status_code == 200
    assert json.loads(client.get("/v1/stats").text)["notes"] == 0
