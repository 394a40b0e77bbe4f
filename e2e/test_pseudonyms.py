"""Pseudonyms, and who may see their originals."""

import asyncio

from conftest import BINARY, PSEUDONYMIZING, Command
from mcp import Client, StdioServerParameters

NOTE = "The contact for the lease is ann@example.org."


def test_reveal_needs_a_key_made_for_it(start, each_store):
    server = start(**each_store, **PSEUDONYMIZING)
    plain = server.client(server.key())
    flags = ["--tenant", "a", "--role", "reader", "--name", "desk", "--reveal"]
    desk = server.client(server.run("keys", "create", *flags)["key"])
    for text in (NOTE.replace("ann", "bob"), NOTE, NOTE.replace("ann", "cy")):
        assert plain.post("/v1/notes", json={"text": text}).json()["redacted"]

    query = {"query": "Who is ann@example.org?", "reveal": True}
    assert plain.post("/v1/recall", json=query).status_code == 403
    assert desk.post("/v1/recall", json=query).json()["results"][0]["text"] == NOTE
    assert plain.get("/v1/audit").json()["events"][0]["action"] == "revealed"
    hidden = desk.post("/v1/recall", json={**query, "reveal": False}).json()["results"][0]["text"]
    assert server.run("--tenant", "a", "scan", NOTE)["text"] == hidden != NOTE


def test_an_agent_sees_originals_only_by_its_flags(tmp_path):
    command = Command(tmp_path, PSEUDONYMIZING)
    command.run("remember", NOTE)

    async def recall(*flags, **more):
        args = ["mcp", "--data-dir", str(tmp_path), *flags]
        async with Client(
            StdioServerParameters(command=BINARY, args=args, env=PSEUDONYMIZING)
        ) as client:
            return await client.call_tool("recall", {"query": "lease", **more})

    assert "ann@" not in str(asyncio.run(recall()).structured_content)
    assert asyncio.run(recall(reveal=True)).is_error
    assert asyncio.run(recall("--reveal")).structured_content["results"][0]["text"] == NOTE


def test_names_are_hidden_on_a_machine_with_no_model(gateway, upstream, tmp_path):
    server = gateway(
        **{**PSEUDONYMIZING, "VETMEM_GOVERNANCE__PII__NLP_MODEL": "builtin"},
        VETMEM_MODELS__DIR=str(tmp_path / "models"),
        HF_HOME=str(tmp_path / "hub"),
        VETMEM_GATEWAY__CACHE="true",
        HF_HUB_OFFLINE="1",
    )
    seen = []

    def echo(request):
        seen.append(request["messages"][-1]["content"])
        return {"role": "assistant", "content": seen[-1]}

    upstream.script = echo
    said = "Please tell Marta Kowalczyk that the lease is signed."
    body = {"model": "m", "messages": [{"role": "user", "content": said}]}
    client = server.client(server.key())
    for outcome in ("miss", "hit"):
        reply = client.post("/v1/chat/completions", json=body)
        assert reply.headers["x-vetmem-cache"] == outcome
        assert reply.json()["choices"][0]["message"]["content"] == said
    assert "Marta" not in seen[0] and "<PERSON_" in seen[0]
    assert "notes need a model" in server.log.read_text()
    refused = server.client(server.key(name="other")).post("/v1/notes", json={"text": "Hello."})
    assert refused.status_code == 503
