"""vetmem against its peers, in turn and on the same inputs: `speed.py DATA [PART…]`."""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import peers
from ours import BINARY, Settings, column, drive, environment
from sides import mean_seconds
from split import read

ROUNDS = 5
NAME_MODEL = "governance.pii.nlp_model"
DATA = Path(sys.argv[1])
NOTES = column(DATA / "cti_notes.jsonl", "text")
QUERIES = column(DATA / "recall_queries.jsonl", "question")
SCRATCH = tempfile.TemporaryDirectory(dir=Path(__file__).parents[1] / "target")

Measure = Callable[[int], float]


def rounded(number: float) -> str:
    return f"{float(f'{number:.3g}'):,g}"


def show_seconds(seconds: float) -> str:
    return f"{rounded(seconds * 1e6)} µs" if seconds < 1e-3 else f"{rounded(seconds * 1e3)} ms"


def compare(
    name: str, peer: Measure, ours: Measure, show: Callable[[float], str] = show_seconds
) -> None:
    """Measures each side in each round, and prints the medians and the range of the ratio."""
    rounds = [(peer(number), ours(number)) for number in range(ROUNDS)]
    ratios = sorted(theirs / own for theirs, own in rounds)
    theirs, own = (show(median(side)) for side in zip(*rounds, strict=True))
    middle, low, high = map(rounded, (median(ratios), ratios[0], ratios[-1]))
    print(f"| {name} | {theirs} | {own} | {middle}× ({low} to {high}) |", flush=True)


def compare_scans(
    name: str, peer: Callable[[str], object], texts: list[str], settings: Settings
) -> None:
    mean_seconds(peer, texts[:20])
    compare(name, lambda _: mean_seconds(peer, texts), lambda _: drive(texts, settings, "scan"))


def injection() -> None:
    # Zerda stops at its first match, so only what it reads to the end is compared.
    zerda = peers.zerda_injection()
    notes = [note for note in NOTES if not zerda(note)]
    page = ("\n\n".join(notes * 2))[:1_000_000]
    assert not zerda(page)
    for layers, learned in (("as shipped", True), ("rules alone", False)):
        for size, texts in (("notes", notes), ("1 MB", [page])):
            settings = {"governance.injection.learned": learned}
            compare_scans(f"Injection, {layers}, {size}", zerda, texts, settings)


def command() -> None:
    honest = [row["text"] for row in read(DATA / "injection.jsonl") if not row["label"]]
    command_on("notes", NOTES)
    command_on("honest rows", honest)


def command_on(kind: str, candidates: list[str]) -> None:
    """From its start to its exit, on a file of 100,000 rows, with the verdicts piped out."""
    zerda = peers.zerda_injection()
    notes = [note for note in candidates if not zerda(note)]
    texts = (notes * 50)[:100_000]
    rows = "".join(json.dumps({"text": text}) + "\n" for text in texts).encode()
    file = Path(SCRATCH.name) / "rows.jsonl"
    file.write_bytes(rows)

    def ours(_: int) -> float:
        arguments = [str(BINARY), "scan", "--json", "--jsonl", str(file)]
        env, started = environment({"data_dir": SCRATCH.name}), time.perf_counter()
        verdicts = subprocess.run(arguments, env=env, stdout=subprocess.PIPE).stdout
        seconds = time.perf_counter() - started
        assert verdicts.count(b'{"action"') == len(texts)
        return seconds / len(texts)

    compare(f"`vetmem scan --json --jsonl`, on {kind}", lambda _: mean_seconds(zerda, notes), ours)


def tokens() -> None:
    texts = [note.lower() for note in NOTES]
    by_byte, by_block = (
        partial(drive, texts, {}, "tokens", way) for way in ("by-byte", "by-block")
    )
    compare("Tokens by block, against by byte", lambda _: by_byte(), lambda _: by_block())


def cut_up(texts: list[str]) -> list[str]:
    whole = " ".join(texts)
    return [whole[start : start + 500] for start in range(0, 500 * 25, 500)]


def pii() -> None:
    texts = cut_up(column(DATA / "pii.jsonl", "text"))
    on = {"governance.enabled": False, "governance.pii.enabled": True}
    analyze = partial(peers.presidio().analyze, language="en")
    types = [*peers.IDENTIFIERS, "IP_ADDRESS", "URL"]
    limited = {**on, "governance.pii.entities": ",".join(types)}
    compare_scans("PII by patterns", partial(analyze, entities=types), texts, limited)
    kinds = {
        "text that is full of them": texts,
        "support questions": cut_up(column(DATA / "cache_stream.jsonl", "question")),
        "encyclopaedia prose": cut_up(column(DATA / "poison_benign.jsonl", "text")),
    }
    for model, settings in (("default", on), ("`builtin`", {**on, NAME_MODEL: "builtin"})):
        for kind, some in kinds.items():
            compare_scans(f"Names, {model}, in {kind}", analyze, some, settings)


def anomaly() -> None:
    texts = NOTES[:150]
    score = peers.zettelforge_gate(texts)
    compare("Anomaly score", lambda _: score(), lambda _: drive(texts, {}, "gate"))


class Remote:
    """A class of `sides.py`, in a new process and on a new store."""

    def __init__(self, name: str) -> None:
        command = [
            sys.executable,
            str(Path(__file__).with_name("sides.py")),
            name,
            tempfile.mkdtemp(dir=SCRATCH.name),
        ]
        self.process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )

    def __call__(self, *call: object) -> Any:
        assert self.process.stdin and self.process.stdout
        print(json.dumps(call), file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline())


def compare_sides(
    name: str, sides: list[Remote], measure: Callable[[Remote, int], float], **more: Any
) -> None:
    compare(name, partial(measure, sides[0]), partial(measure, sides[1]), **more)


def memory() -> None:
    for peer in ("ZettelForge", "Mem0"):
        memory_beside(peer)


def memory_beside(peer: str) -> None:
    sides = [Remote(peer), Remote("Vetmem")]
    for side in sides:
        side("remember", NOTES[:1000])
    compare_sides(
        f"Peak memory after 1,000 notes, beside {peer}",
        sides,
        lambda side, _: side("peak_bytes"),
        show=lambda size: f"{size / 1e6:.0f} MB",
    )
    compare_sides(
        f"`remember`, beside {peer}",
        sides,
        lambda side, n: side("remember", NOTES[1000 + 20 * n :][:20]),
    )
    for side in sides:
        side("compact")
        side("recall", QUERIES[-10:])
    compare_sides(
        f"`recall`, beside {peer}", sides, lambda side, n: side("recall", QUERIES[50 * n :][:50])
    )


def start() -> None:
    def first_write(name: str, _: int) -> float:
        started, side = time.perf_counter(), Remote(name)
        side("remember", NOTES[:1])
        elapsed = time.perf_counter() - started
        side.process.communicate()
        return elapsed

    compare(
        "Start to first write", partial(first_write, "ZettelForge"), partial(first_write, "Vetmem")
    )


def cache() -> None:
    pairs = [pair for pair in read(DATA / "cache_pairs.jsonl") if pair["same"]][:1000]
    sides = [Remote("ZerdaCache"), Remote("VetmemCache")]
    for side in sides:
        side("put", [pair["a"] for pair in pairs])

    def hits(
        decision: str, queries: Callable[[int], list[str]], side: Remote, number: int
    ) -> float:
        return float(
            median(seconds for kind, seconds in side("get", queries(number)) if kind == decision)
        )

    recent = [pair["a"] for pair in pairs[-50:]]
    compare_sides(
        "Cache hit, exact in L1", sides, partial(hits, "exact_hit", lambda _: recent * 100)
    )
    reworded = [pair["b"] for pair in pairs]
    compare_sides(
        "Cache hit, semantic", sides, partial(hits, "semantic_hit", lambda n: reworded[n::ROUNDS])
    )
    polite = [f"Hello, {pair['a']}" for pair in pairs]
    compare_sides(
        "Cache hit, with a courtesy",
        sides,
        partial(hits, "semantic_hit", lambda n: polite[n::ROUNDS]),
    )


def embedding() -> None:
    model = peers.minilm()

    def measure(name: str, texts: list[str]) -> None:
        theirs = partial(mean_seconds, lambda text: list(model.embed([text])), texts)
        theirs()
        compare(f"Embedding one {name}", lambda _: theirs(), lambda _: drive(texts, {}, "embed"))

    measure("note", NOTES[1000:1050])
    measure("query", QUERIES[:100])


if __name__ == "__main__":
    parts = [injection, command, tokens, pii, anomaly, memory, cache, start, embedding]
    print("| Work | Peer | vetmem | Ratio (range) |\n|---|---|---|---|")
    for part in parts:
        if part.__name__ in sys.argv[2:] or not sys.argv[2:]:
            part()
