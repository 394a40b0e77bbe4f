"""How vetmem's times grow with a store: `growth.py DATA [PART…]`. It redraws `docs/growth.png`.

Stores are filled in memory, with spliced texts and synthetic vectors, and timed on disk with the
real embedder.
"""

import http.client
import json
import random
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from ours import BINARY, Settings, column, drive, environment

ROOT = Path(__file__).parents[1]
DATA = Path(sys.argv[1])
NOTES = column(DATA / "cti_notes.jsonl", "text")
QUERIES = column(DATA / "recall_queries.jsonl", "question")
QUESTIONS = column(DATA / "cache_pairs.jsonl", "a")
SIZES = [1_000, 10_000, 100_000]
INPUTS = {"recall": QUERIES[:200], "get": QUESTIONS[-200:], "remember": NOTES[-200:]}

ROOMY = {"cache.max_entries": 10**6, "cache.default_ttl_s": 10**6, "store.index_memory_mb": 4096}
FILLING = {**ROOMY, "governance.memory_defense.enabled": False}

ON_DISK = tempfile.TemporaryDirectory(dir=ROOT / "target")
IN_MEMORY = tempfile.TemporaryDirectory(dir="/dev/shm")

Times = dict[str, dict[str, float]]


def fill(store: Settings, size: int) -> None:
    drive(NOTES, {**FILLING, **store}, "fill", "notes", size, 1)
    drive(QUESTIONS[:-200], {**FILLING, **store}, "fill", "cache", size, 1)


def cold_recall(store: Settings) -> float:
    def once(query: str) -> float:
        started = time.perf_counter()
        command = [str(BINARY), "--tenant", "t0", "recall", query]
        subprocess.run(command, env=environment(store), check=True, stdout=subprocess.DEVNULL)
        return time.perf_counter() - started

    return median(map(once, QUERIES[:11]))


def measure(name: str, store: Settings) -> Times:
    cold = cold_recall(store)
    times = {
        operation: drive(INPUTS[operation], {**ROOMY, **store}, "time", operation)
        for operation in INPUTS
    }
    cells = [
        f"{took['whole'] * 1e3:.2f} ({took['without_embedding'] * 1e3:.2f})"
        for took in times.values()
    ]
    print(f"| {name} | {' | '.join(cells)} | {cold * 1e3:.0f} |", flush=True)
    return times


def plot(results: list[Times]) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 3), layout="constrained")
    for axes, operation in zip(figure.subplots(1, 3, sharey=True), INPUTS, strict=True):
        for part in ("whole", "without_embedding"):
            milliseconds = [times[operation][part] * 1e3 for times in results]
            axes.semilogx(SIZES, milliseconds, "o-", label=part.replace("_", " "))
        axes.set(title=operation, xlabel="records in the tenant")
        axes.grid(alpha=0.3)
    figure.axes[0].set(ylabel="median, ms", ylim=(0, None))
    figure.axes[0].legend()
    figure.savefig(ROOT / "docs/growth.png", dpi=100)


def sqlite() -> None:
    source, results = Path(IN_MEMORY.name) / "growing", []
    for size in SIZES:
        fill({"data_dir": source}, size)
        store = shutil.copytree(source, Path(ON_DISK.name) / str(size))
        subprocess.run(["sync"], check=True)
        results.append(measure(f"{size:,}", {"data_dir": store}))
        if size == SIZES[0]:
            unsynced = shutil.copytree(source, Path(IN_MEMORY.name) / "copy")
            measure(f"{size:,}, on tmpfs and so with no fsync", {"data_dir": unsynced})
    plot(results)


def postgresql() -> None:
    source = {"data_dir": Path(IN_MEMORY.name) / "moving", "security.hmac_secret": "bench"}
    fill(source, SIZES[-1])
    with tempfile.TemporaryDirectory() as folder:
        server = [str(ROOT / ".ci/postgres")]
        url = subprocess.check_output([*server, "start", folder], text=True).strip()
        url += "/postgres?sslmode=disable&options=-c%20maintenance_work_mem%3D1GB"
        try:
            subprocess.run(
                [BINARY, "migrate", "--to", url],
                env=environment(source),
                check=True,
                stdout=sys.stderr,
            )
            for vectors in ("encrypted", "pgvector"):
                store = {**source, "store.url": url, "store.vectors": vectors}
                measure(f"{SIZES[-1]:,}, on PostgreSQL, `{vectors}`", store)
        finally:
            subprocess.run([*server, "stop", folder], check=True)


def compare_searches(name: str, store: Settings, queries: list[str]) -> None:
    """Times a search with a shortlist and an exact one, and counts the results that they share."""
    quick, exact = (
        drive(queries, {**store, "store.exact_search_up_to": limit}, "time", "recall")
        for limit in (0, 10**9)
    )
    pairs = zip(quick["found"], exact["found"], strict=True)
    shared = sum(len(set(ours) & set(right)) for ours, right in pairs)
    agreement = shared / sum(map(len, exact["found"]))
    with_list, without = (times["without_embedding"] * 1e3 for times in (quick, exact))
    print(f"\n{name}: {with_list:.1f} ms, exactly {without:.1f} ms, {agreement:.3f} of the top ten")


def million() -> None:
    store = {**FILLING, "data_dir": Path(IN_MEMORY.name) / "million"}
    drive(NOTES, store, "fill", "notes", 10**6, 1)
    compare_searches("1,000,000 synthetic notes", store, INPUTS["recall"])
    shutil.rmtree(str(store["data_dir"]))


def shortlist() -> None:
    """Every sentence of the data that is no query, with its real vector."""
    files = ["cti_notes", "documents", "injection", "poison_benign", "recall_docs"]
    texts = [text for name in files for text in column(DATA / f"{name}.jsonl", "text")]
    texts += column(DATA / "cache_stream.jsonl", "question") + QUESTIONS
    queries = {"threats": QUERIES[::5], "questions": column(DATA / "cache_pairs.jsonl", "b")[::10]}
    parts = {part.strip() for text in texts for part in re.split(r"(?<=[.?!]) |\n", text)}
    parts -= {query for some in queries.values() for query in some}
    sentences = sorted(part for part in parts if 20 <= len(part) <= 200)
    random.Random(1).shuffle(sentences)
    store = {**FILLING, "governance.enabled": False, "data_dir": Path(IN_MEMORY.name) / "real"}
    drive(sentences, store, "fill", "as-given")
    for kind, some in queries.items():
        compare_searches(f"{len(sentences):,} real sentences, {kind}", store, some)


def forgetting() -> None:
    source, seconds = Path(IN_MEMORY.name) / "forgetting", []
    for size in (1_000, 20_000):
        drive(NOTES, {**FILLING, "data_dir": source}, "fill", "notes", size, 1)
        store = {"data_dir": shutil.copytree(source, Path(ON_DISK.name) / f"forgetting {size}")}
        subprocess.run(["sync"], check=True)
        seconds.append(drive(INPUTS["remember"][:50], store, "time", "forget")["whole"] * 1e3)
    print(f"\nForgetting one of 1,000 notes: {seconds[0]:.2f} ms; of 20,000: {seconds[1]:.2f} ms")


def bulk() -> None:
    """On disk, with the gate as it ships and with no time spent on embedding."""
    for size in (4_000, 40_000):
        store = {"data_dir": Path(ON_DISK.name) / f"bulk {size}"}
        each = drive(NOTES, store, "load", size)
        milliseconds, kilobytes = each["seconds"] * 1e3, each["bytes"] / 1e3
        print(f"\nA load of {size:,}: {milliseconds:.2f} ms and {kilobytes:.1f} KB a note")
    erased = drive(NOTES, store, "erase")
    longest = erased["longest"] * 1e3
    print(f"\nErasing them: {erased['seconds']:.1f} s; another's longest write {longest:.0f} ms")
    for size in (200, 10_000):
        holding = {"governance.memory_defense.mode": "quarantine"}
        holding["governance.memory_defense.signals"] = "flood"
        store = {"data_dir": Path(ON_DISK.name) / f"held {size}"}
        rejected = drive(NOTES, {**store, **holding}, "reject", size)
        print(f"\nRejecting one of {rejected['held']:,}: {rejected['seconds'] * 1e3:.1f} ms")


def subjects() -> None:
    """Times a recall among 10 notes of a subject. Of many subjects, each is new to the process."""
    for count in (1, 10_000):
        store = {"data_dir": Path(IN_MEMORY.name) / f"subjects {count}"}
        drive(NOTES, {**FILLING, **store}, "fill", "subjects", 10, count)
        times = drive(INPUTS["recall"], store, "time", "recall", count)
        whole, rest = times["whole"] * 1e3, times["without_embedding"] * 1e3
        print(f"\nA recall in a tenant of {count:,} subjects: {whole:.2f} ms ({rest:.2f})")


def tenants() -> None:
    """Serves a recall for each of 10,000 tenants of 20 notes, under two budgets."""
    store, count = {"data_dir": Path(IN_MEMORY.name) / "tenants"}, 10_000
    drive(NOTES, {**FILLING, **store}, "fill", "notes", 20, count)
    keys = drive([], store, "keys", count)
    for budget in (32, 1024):
        env = environment({**store, "store.index_memory_mb": budget})
        command = [str(BINARY), "serve", "--listen", "127.0.0.1:0"]
        with subprocess.Popen(command, env=env, stderr=subprocess.PIPE, text=True) as server:
            assert server.stderr
            line = next(line for line in server.stderr if "listening on" in line)
            client = http.client.HTTPConnection(line.split("http://")[1].split()[0])
            peaks = []
            for some in (keys[:10], keys):
                for key in some:
                    headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/json"}
                    client.request("POST", "/v1/recall", json.dumps({"query": "malware"}), headers)
                    assert json.load(client.getresponse())["results"]
                status = Path(f"/proc/{server.pid}/status").read_text()
                peaks.append(int(status.split("VmHWM:")[1].split()[0]) // 1024)
            server.terminate()
        few, many = peaks
        print(f"\nBudget of {budget} MiB: {few} MiB after 10 tenants, {many} after {count:,}")


if __name__ == "__main__":
    print(f"| Records | {' | '.join(INPUTS)} | Cold recall |\n|---|---|---|---|---|")
    for part in (sqlite, postgresql, million, shortlist, forgetting, bulk, subjects, tenants):
        if part.__name__ in sys.argv[2:] or not sys.argv[2:]:
            part()
