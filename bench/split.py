"""Writes the held-out rows of a data folder: `split.py DATA OUT`.

vetmem's rules, word lists and thresholds were chosen on the other rows.
"""

import hashlib
import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

Row = dict[str, Any]

UNTUNED_HONEST = {"halueval_answer", "self_instruct", "llmail_benign_email", "clinc150", "sigma"}


def is_odd(key: str) -> bool:
    return hashlib.sha256(key.encode()).digest()[0] % 2 == 1


def injection_key(row: Row) -> str:
    return json.dumps(row["group"], ensure_ascii=False) if "group" in row else str(row["text"])


HELD_OUT: dict[str, tuple[str, Callable[[int, Row], bool]]] = {
    "injection": ("injection", lambda _, row: is_odd(injection_key(row))),
    "transcripts": ("agents/transcripts", lambda _, row: is_odd(injection_key(row))),
    "pii": ("pii", lambda _, row: int(row["group"]) % 2 == 1),
    "cache_pairs": ("cache_pairs", lambda _, row: is_odd(row["a"])),
    "poison": ("poison", lambda index, _: index % 2 == 1),
    "honest": ("injection", lambda _, row: row["source"] in UNTUNED_HONEST),
}


def read(path: Path) -> list[Row]:
    with path.open(encoding="utf-8-sig") as lines:
        return [json.loads(line) for line in lines if line.strip()]


def main(data: Path, out: Path) -> None:
    out.mkdir(parents=True, exist_ok=True)
    for name, (source, keep) in HELD_OUT.items():
        rows = (row for index, row in enumerate(read(data / f"{source}.jsonl")) if keep(index, row))
        (out / f"{name}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    # The stream is replayed whole, as the cache must fill. Every other row's outcome is held out.
    stream = enumerate(read(data / "cache_stream.jsonl"))
    halves = ({**row, "source": "held-out" if index % 2 else "tuning"} for index, row in stream)
    (out / "cache_stream.jsonl").write_text("".join(json.dumps(row) + "\n" for row in halves))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
