"""The peers' detection figures on the rows that `split.py` wrote: `accuracy.py HELD_OUT`."""

import sys
from collections import defaultdict
from pathlib import Path
from statistics import mean

import peers
from peers import IDENTIFIERS
from split import Row, read


def injection(rows: list[Row]) -> None:
    for peer in (peers.zettelforge_injection, peers.zerda_injection, peers.memory_guard_injection):
        flags = peer()
        by_kind: dict[str, dict[str, list[bool]]] = defaultdict(lambda: defaultdict(list))
        for row in rows:
            by_kind[row.get("kind", "honest")][row["source"]].append(flags(row["text"]))
        for kind, sources in sorted(by_kind.items()):
            by_source = mean(mean(flagged) for flagged in sources.values())
            pooled = mean(flag for flagged in sources.values() for flag in flagged)
            print(f"{peer.__name__} {kind}: mean {by_source:.2%}, all rows {pooled:.2%}")


def overlaps(span: Row, others: list[Row]) -> bool:
    return any(other["start"] < span["end"] and span["start"] < other["end"] for other in others)


def pii(rows: list[Row]) -> None:
    """Counts as `vetmem eval pii` does."""
    analyzer = peers.presidio()
    hits: dict[str, list[bool]] = defaultdict(list)
    for row in rows:
        results = [result.to_dict() for result in analyzer.analyze(row["text"], language="en")]
        for entity in [*IDENTIFIERS, "PERSON", "LOCATION", "ORGANIZATION"]:
            wanted = [span for span in row["spans"] if span["type"] == entity]
            found = [span for span in results if span["entity_type"] == entity]
            found = [
                span
                for span in found
                if overlaps(span, wanted) or not overlaps(span, row["other_spans"])
            ]
            group = hits["identifiers" if entity in IDENTIFIERS else entity]
            group += [overlaps(span, found) for span in wanted]
            group += [overlaps(span, wanted) for span in found]
    for name, outcomes in hits.items():
        print(f"presidio {name}.f1: {mean(outcomes):.3f}")


if __name__ == "__main__":
    injection(read(Path(sys.argv[1]) / "injection.jsonl"))
    pii(read(Path(sys.argv[1]) / "pii.jsonl"))
