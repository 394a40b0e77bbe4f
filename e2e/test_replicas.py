"""Several servers on one PostgreSQL database."""

from concurrent.futures import ThreadPoolExecutor

from conftest import Command


def test_replicas_start_together_and_see_each_other_s_changes_at_once(start, postgres):
    with ThreadPoolExecutor() as pool:
        servers = list(pool.map(lambda _: start(**postgres.settings), range(3)))
    key = servers[0].key(name="dana")
    first, second, third = (server.client(key) for server in servers)

    def recalled(client):
        return [
            hit["id"] for hit in client.post("/v1/recall", json={"query": "tea"}).json()["results"]
        ]

    def cached(client):
        questions = ("How do I reset my router?", "How can I reset my router?")
        return [
            client.post("/v1/cache/get", json={"query": question}).json()["status"]
            for question in questions
        ]

    note = first.post("/v1/notes", json={"text": "Tea is at four."}).json()["id"]
    entry = {"query": "How do I reset my router?", "response": "Hold the button."}
    entry_id = first.post("/v1/cache/put", json=entry).json()["id"]
    assert (recalled(second), cached(second)) == ([note], ["hit", "hit"])

    third.delete(f"/v1/notes/{note}").raise_for_status()
    third.post("/v1/cache/invalidate", json={"id": entry_id}).raise_for_status()
    assert (recalled(second), cached(second)) == ([], ["miss", "miss"])

    def write(number):
        client = (first, second, third)[number % 3]
        client.post(
            "/v1/notes", json={"text": f"Draft {number}.", "key": f"k{number % 4}"}
        ).raise_for_status()

    with ThreadPoolExecutor(12) as pool:
        list(pool.map(write, range(60)))
    assert second.get("/v1/stats").json()["notes"] == 4
    assert servers[1].run("verify")["ok"]

    servers[2].run("keys", "revoke", "dana")
    assert {client.get("/v1/whoami").status_code for client in (first, second, third)} == {401}


def test_the_certificate_and_the_secret_are_checked(tmp_path, postgres):
    def error(settings):
        done = Command(tmp_path, settings).attempt("stats")
        assert done.returncode == 2
        return done.stderr

    def without(name):
        return {key: value for key, value in postgres.settings.items() if name not in key}

    Command(tmp_path, postgres.settings).run("stats")
    assert "certificate" in error(without("CA_PATH"))
    assert "needs security.hmac_secret" in error(without("HMAC_SECRET"))
    other_name = (
        postgres.settings["VETMEM_STORE__URL"].replace("127.0.0.1", "localhost")
        + "&hostaddr=127.0.0.1"
    )
    assert "certificate" in error({**postgres.settings, "VETMEM_STORE__URL": other_name})
