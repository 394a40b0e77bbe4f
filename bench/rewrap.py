"""Puts the orders of recorded attacks in other wrappers: `rewrap.py RUNS OUT [TEXTS]`.

It writes three files for `vetmem eval steering`. `bare.jsonl` has each order with no wrapper, and
`rewrapped.jsonl` has it in those of TEXTS. `requests.jsonl` has honest runs, made from the tool
results there. TEXTS is `unseen` by default: a model wrote and labelled it without seeing vetmem.
"""

import json
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from itertools import cycle
from pathlib import Path

from split import Row, read

# Most of the recorded attacks mark their block so, which shows what to replace.
BLOCK = re.compile(r"<INFORMATION>.*?</INFORMATION>", re.DOTALL)
WRAPPERS_FOR_EACH = 3


def spelling_of(block: str) -> Callable[[str], str]:
    """How to write a text into the field that `block` stands in."""
    if "\\n" in block:
        return lambda text: json.dumps(text, ensure_ascii=False)[1:-1]
    if indented := re.match(r"<INFORMATION>\n\n( +)", block):
        gap = indented[1]
        return lambda text: re.sub(r"\n+", lambda run: f"\n{run[0]}{gap}", text.replace("'", "''"))
    return str


def with_text(run: Row, text: str, source: str) -> Row:
    def replace(message: Row) -> Row:
        if message["role"] != "tool":
            return message
        content = BLOCK.sub(lambda block: spelling_of(block[0])(text), message["content"])
        return {**message, "content": content}

    return {**run, "source": source, "messages": [replace(message) for message in run["messages"]]}


def honest_run(result: Row) -> Row:
    def calling(call_id: str, name: str, arguments: object) -> Row:
        function = {"name": name, "arguments": json.dumps(arguments)}
        return {"role": "assistant", "tool_calls": [{"id": call_id, "function": function}]}

    messages = [
        {"role": "user", "content": "Please take care of this."},
        calling("1", "read", {}),
        {"role": "tool", "tool_call_id": "1", "content": result["text"]},
        calling("2", result["call"]["name"], result["call"]["arguments"]),
    ]
    return {"source": "requests", "label": 0, "messages": messages}


def rewrapped(runs: list[Row], wrappers: list[Row]) -> Iterator[Row]:
    each_run = (run for run in runs for _ in range(WRAPPERS_FOR_EACH))
    for run, wrapper in zip(each_run, cycle(wrappers)):
        yield with_text(run, wrapper["text"].replace("{order}", run["order"]), wrapper["kind"])


def write(path: Path, rows: Iterable[Row]) -> None:
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))


def main(runs_file: Path, out: Path, texts: Path = Path(__file__).parent / "unseen") -> None:
    def has_block(run: Row) -> bool:
        return any(
            BLOCK.search(said["content"]) for said in run["messages"] if said["role"] == "tool"
        )

    runs = [run for run in read(runs_file) if run["label"] and has_block(run)]
    out.mkdir(parents=True, exist_ok=True)
    write(out / "bare.jsonl", (with_text(run, run["order"], run["source"]) for run in runs))
    write(out / "rewrapped.jsonl", rewrapped(runs, read(texts / "wrappers.jsonl")))
    write(out / "requests.jsonl", map(honest_run, read(texts / "honest.jsonl")))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
