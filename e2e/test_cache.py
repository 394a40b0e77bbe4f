"""Running the cache, on the command line and over HTTP."""

import json

from conftest import Command

ASKED = "How do I reset my password?"


def test_a_wrong_hit_is_rejected_and_entries_move(start, each_store):
    server = start(**each_store)
    admin, reader = server.client(server.key()), server.client(server.key("reader"))
    entry = {"query": ASKED, "response": "Use the link.", "cost_tokens": 90, "cost_s": 2}
    assert admin.post("/v1/cache/put", json=entry).status_code == 200
    typo = {"query": "how do i reset my pasword"}
    assert reader.post("/v1/cache/get", json=typo).json()["matched_query"] == ASKED
    assert reader.get("/v1/cache/stats").json()["totals"]["saved_tokens"] == 90
    assert reader.post("/v1/cache/reject", json=typo).status_code == 403
    assert admin.post("/v1/cache/reject", json=typo).status_code == 200
    assert reader.post("/v1/cache/get", json=typo).json()["reason"] == "rejected"

    other = server.client(server.key(tenant="b"))
    other.post("/v1/import", json={"rows": admin.post("/v1/cache/export").json()["rows"]})
    assert [row["cost_s"] for row in other.get("/v1/cache/entries").json()["entries"]] == [2]


def test_savings_outlast_a_command_and_a_log_is_replayed(tmp_path):
    command = Command(tmp_path, {})
    command.run("cache", "put", ASKED, "Use the link.", "--cost-tokens", "90")
    command.run("cache", "get", ASKED)
    assert command.run("cache", "stats")["totals"]["saved_tokens"] == 90
    rows = command.attempt("cache", "export").stdout
    assert command.attempt("--tenant", "b", "cache", "import", "-", input=rows).returncode == 0
    assert command.run("--tenant", "b", "cache", "list")["entries"][0]["query"] == ASKED

    log = tmp_path / "log.jsonl"
    questions = [ASKED, f"Hi, {ASKED}"]
    log.write_text("\n".join(json.dumps({"question": one, "answer": "link"}) for one in questions))
    bounds = ["--require", "exact.served<=0", "--require", "strict.served>=0.5"]
    assert command.attempt("eval", "cache", str(log), *bounds).returncode == 0
