"""What the gateway adds to a request, and to memory, beside LiteLLM's proxy: `gateway.py DATA`."""

import asyncio
import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from multiprocessing import Process
from pathlib import Path
from statistics import median

from ours import column
from served import Client, Server, megabytes

NOTES = column(Path(sys.argv[1]) / "recall_docs.jsonl", "text")
ROUNDS, STREAMS = 300, 500
CHOICE = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": "Yes."}}
REPLY = json.dumps({"id": "1", "object": "chat.completion", "model": "m", "choices": [CHOICE]})
CHUNK = json.dumps({"id": "1", "model": "m", "choices": [{"index": 0, "delta": {"content": "a"}}]})
PSEUDONYMS = {
    "governance.pii.enabled": True,
    "governance.pii.action": "pseudonymize",
    "governance.pii.nlp_model": "none",
}


async def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    """The upstream. It answers at once, or streams a chunk a second for ever."""
    try:
        while head := (await reader.readuntil(b"\r\n\r\n")).lower():
            length = int((head + b"content-length: 0").split(b"content-length:")[1].split()[0])
            if b'"stream"' in await reader.readexactly(length):
                break
            reply = f"Content-Type: application/json\r\nContent-Length: {len(REPLY)}\r\n\r\n{REPLY}"
            writer.write(f"HTTP/1.1 200 OK\r\n{reply}".encode())
        writer.write(b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\n")
        while not writer.is_closing():
            writer.write(f"data: {CHUNK}\n\n".encode())
            await asyncio.sleep(1)
    except (OSError, asyncio.IncompleteReadError):
        writer.close()


def run_upstream(listener: socket.socket) -> None:
    async def serve() -> None:
        await (await asyncio.start_server(answer, sock=listener, backlog=STREAMS)).serve_forever()

    asyncio.run(serve())


def conversation(number: int, addition: str, is_new: bool = True) -> dict[str, object]:
    """20 KB in ten messages, of which all are new or only the last."""
    roles = ["system", *["user", "assistant"] * 4, "user"]
    texts = (f"{number * is_new}. {' '.join(NOTES[at : at + 9])}"[:2000] for at in range(0, 90, 9))
    messages = [{"role": role, "content": text} for role, text in zip(roles, texts, strict=True)]
    messages[-1]["content"] += f" {number}.{addition}"
    return {"model": "m", "messages": messages}


def added(direct: Client, through: Client, addition: str = "") -> str:
    def once(client: Client, number: int, is_new: bool) -> float:
        request, started = conversation(number, addition, is_new), time.perf_counter()
        status, reply = client.ask("POST", "/v1/chat/completions", request)
        assert status == 200, reply
        return (time.perf_counter() - started) * 1e3

    def cell(is_new: bool, numbers: range) -> str:
        differences = (once(through, n, is_new) - once(direct, n, is_new) for n in numbers)
        return f"{median(differences):.2f} ms"

    return f"{cell(False, range(ROUNDS))} | {cell(True, range(ROUNDS, 2 * ROUNDS))}"


def megabytes_with_streams(client: Client, pid: int) -> int:
    streams = [Client(client.address, client.key) for _ in range(STREAMS)]
    for number, stream in enumerate(streams, 2 * ROUNDS):
        body = json.dumps({**conversation(number, ""), "stream": True})
        stream.connection.request("POST", "/v1/chat/completions", body, stream.headers)
    replies = [stream.connection.getresponse() for stream in streams]
    assert all(reply.readline().startswith(b"data:") for reply in replies)
    time.sleep(5)
    return megabytes(pid)


@contextmanager
def litellm(upstream: str, folder: str) -> Iterator[tuple[Client, int]]:
    model = {"model": "openai/m", "api_base": upstream, "api_key": "k"}
    config = {"model_list": [{"model_name": "m", "litellm_params": model}]}
    Path(folder, "litellm.yaml").write_text(json.dumps(config))
    client = Client(Server({}).address, "sk-" + "t" * 32)
    host, port = client.address.split(":")
    command = ["litellm", "--config", f"{folder}/litellm.yaml", "--host", host, "--port", port]
    env = {**os.environ, "LITELLM_LOCAL_MODEL_COST_MAP": "True", "LITELLM_MASTER_KEY": client.key}
    with subprocess.Popen(command, env=env, stdout=subprocess.DEVNULL) as proxy:
        try:
            while client.ask("GET", "/health/liveliness")[0] != 200 and proxy.poll() is None:
                time.sleep(0.5)
            yield client, proxy.pid
        finally:
            proxy.kill()


def main(listener: socket.socket, folder: str) -> None:
    direct = Client(f"127.0.0.1:{listener.getsockname()[1]}", "")
    upstream = f"http://{direct.address}/v1"
    print(f"| Proxy | Last message new | All new | With {STREAMS} streams |\n|---|---|---|---|")
    for name, settings, addition in (
        ("vetmem", {}, ""),
        ("vetmem, pseudonymizing", PSEUDONYMS, ""),
        ("The same, with a value to hide and audit", PSEUDONYMS, " Mail ann@example.org."),
    ):
        common = {"data_dir": folder, "gateway.upstream": upstream}
        with Server({**common, **settings}) as server:
            client = Client(server.address, server.key("a"))
            times = added(direct, client, addition)
            memory = megabytes_with_streams(client, server.process.pid)
            print(f"| {name} | {times} | {memory} MiB |", flush=True)
    with litellm(upstream, folder) as (client, pid):
        times, memory = added(direct, client), megabytes_with_streams(client, pid)
        print(f"| LiteLLM, with no guardrail | {times} | {memory} MiB |")


with socket.create_server(("127.0.0.1", 0)) as listening, tempfile.TemporaryDirectory() as scratch:
    Process(target=run_upstream, args=[listening], daemon=True).start()
    main(listening, scratch)
