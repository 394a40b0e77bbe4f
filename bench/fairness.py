"""A quiet tenant's `recall` while another uploads large notes: `fairness.py DATA`."""

import random
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from statistics import quantiles

from ours import column
from served import Client, Server, repeating

DATA = Path(sys.argv[1])
NOTES = column(DATA / "cti_notes.jsonl", "text")
QUERIES = column(DATA / "recall_queries.jsonl", "question")[:400]


def median_and_p99(client: Client) -> list[float]:
    milliseconds = []
    for query in QUERIES:
        started = time.perf_counter()
        status, _ = client.ask("POST", "/v1/recall", {"query": query})
        milliseconds.append((time.perf_counter() - started) * 1e3)
        assert status in (200, 422)
        time.sleep(0.01)
    percentiles = quantiles(milliseconds, n=100)
    return [percentiles[49], percentiles[98]]


def upload(client: Client, statuses: list[int]) -> None:
    text = "\n\n".join(random.sample(NOTES, 150))[:32_000]
    statuses.append(client.ask("POST", "/v1/notes", {"text": text})[0])


with tempfile.TemporaryDirectory() as folder, Server({"data_dir": folder}) as server:
    quiet, busy = Client(server.address, server.key("quiet")), server.key("busy")
    for note in NOTES[:200]:
        quiet.ask("POST", "/v1/notes", {"text": note})
    idle = median_and_p99(quiet)
    uploads: list[int] = []
    with repeating([partial(upload, Client(server.address, busy), uploads) for _ in range(16)]):
        time.sleep(2)
        loaded = median_and_p99(quiet)
    print("| The quiet tenant's recall | Idle | Under load | Ratio |\n|---|---|---|---|")
    for name, before, after in zip(("Median", "p99"), idle, loaded, strict=True):
        print(f"| {name} | {before:.1f} ms | {after:.1f} ms | {after / before:.1f}× |")
    print(f"\nMeanwhile {uploads.count(200)} of {len(uploads)} uploads were stored.")
