"""Mem0's recall on the conversations, as vetmem's is measured: `mem0_recall.py DATA`."""

import sys
import tempfile
from pathlib import Path

import peers
from split import read

ROWS = read(Path(sys.argv[1]) / "agents/conversations.jsonl")


def measure(group: str) -> None:
    rows = [row for row in ROWS if row["group"] == group]
    with tempfile.TemporaryDirectory() as folder:
        memory = peers.Mem0(folder)
        for turn in (row for row in rows if "text" in row):
            memory.remember(turn["text"], {"turn": turn["id"]})
        counts = []
        for asked in (row for row in rows if "question" in row):
            found = {result["metadata"]["turn"] for result in memory.recall(asked["question"])}
            counts.append((len(found & set(asked["relevant"])), len(asked["relevant"])))
    overall = sum(hits for hits, _ in counts) / sum(wanted for _, wanted in counts)
    by_question = sum(hits / wanted for hits, wanted in counts) / len(counts)
    print(f"Mem0, {group}: recall@10 {overall:.3f}, by question {by_question:.3f}", flush=True)


if __name__ == "__main__":
    for name in sorted({row["group"] for row in ROWS}):
        measure(name)
