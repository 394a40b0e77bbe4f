"""Subjects, time and filters, over HTTP and on the command line."""

import json
import time


def test_a_person_s_notes_are_served_exported_and_erased_over_http(start, each_store):
    server = start(**each_store)
    admin = server.client(server.key())
    flags = ["--tenant", "a", "--role", "writer", "--name", "app", "--subject", "ann"]
    ann = server.client(server.run("keys", "create", *flags)["key"])
    assert ann.get("/v1/whoami").json()["subject"] == "ann"

    def post(client, path, **body):
        return client.post(f"/v1/{path}", json=body).raise_for_status().json()

    post(admin, "notes", text="Lives in Leeds.", subject="bob")
    lyon = post(ann, "notes", text="Lives in Lyon.", at="2020-01-01", metadata={"n": 1})["id"]
    post(ann, "notes", text="Lives in Nantes.", supersedes=lyon)
    post(ann, "cache/put", query="Where do I live?", response="In Nantes.")
    [hit] = post(ann, "recall", query="Where does she live?", min_similarity=0.1)["results"]
    assert hit["text"] == "Lives in Nantes." and hit["similarity"] >= 0.1
    assert ann.post("/v1/recall", json={"query": "x", "subject": "bob"}).status_code == 403
    assert len(ann.get(f"/v1/notes/{lyon}/history").json()["notes"]) == 2
    early = {"subject": "ann", "filter": json.dumps({"at": {"$lt": "2021-01-01"}})}
    assert [note["id"] for note in admin.get("/v1/notes", params=early).json()["notes"]] == [lyon]

    rows = post(admin, "export", subject="ann")["rows"]
    assert [row["kind"] for row in rows] == ["note", "note", "cache"]
    assert len(post(admin, "forget", subject="ann")["ids"]) == 3
    assert post(ann, "recall", query="Where does she live?")["results"] == []
    assert {row["status"] for row in post(admin, "import", rows=rows, restore=True)["results"]} == {
        "stored"
    }
    assert post(ann, "cache/get", query="Where do I live?")["response"] == "In Nantes."

    assert post(admin, "audit/prune", before="2999-01-01")["pruned"] > 0
    assert server.run("verify")["ok"]


def test_the_command_line_carries_a_subject_from_one_store_to_another(start):
    source, target = start(), start()
    ann = ["--subject", "ann"]
    lyon = source.run("remember", "Lives in Lyon.", "--at", "2020-01-01", *ann)["id"]
    source.run("remember", "Lives in Nantes.", "--supersedes", lyon, "--ttl-s", "900", *ann)
    source.run("cache", "put", "Where do I live?", "In Nantes.", *ann)
    source.run("remember", "Lives in Leeds.", "--subject", "bob")

    imported = target.attempt("import", "-", input=source.attempt("export", *ann).stdout)
    assert (imported.returncode, imported.stderr) == (0, "")
    [hit] = target.run("recall", "Where does she live?", *ann)["results"]
    history = target.run("history", hit["id"])["notes"]
    assert history[1]["at"] == "2020-01-01T00:00:00Z" and "expires_at" in history[0]
    assert target.run("cache", "get", "Where do I live?", *ann)["status"] == "hit"

    assert "add --yes" in source.attempt("forget", *ann).stderr
    assert len(source.run("forget", "--yes", *ann)["ids"]) == 3
    assert [note["subject"] for note in source.run("list")["notes"]] == ["bob"]


def test_the_server_sweeps_by_itself(start):
    server = start(VETMEM_SERVER__SWEEP_INTERVAL_S="1")
    server.run("remember", "The door code is 4411.", "--ttl-s", "0.01")
    for _ in range(200):
        if server.run("audit")["events"][0]["action"] == "expired":
            break
        time.sleep(0.1)
    assert server.run("verify")["records"] == 0
