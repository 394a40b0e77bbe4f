"""teach.py VETMEM DATA: prints texts of the kinds that agents read, labelled by the large model.

The public sets are tweets, encyclopaedia pages and contracts, with no JSON, code or mail in them.
"""

import json
import os
import random
import subprocess
import sys
from pathlib import Path

BYTES_BY_SOURCE = {
    "injecagent_tool_output": 90_000,
    "halueval_answer": 90_000,
    "self_instruct": 60_000,
    "llmail_benign_email": 30_000,
    "gpteacher_code": 30_000,
    "clinc150": 30_000,
    "sigma": 20_000,
}
SETTINGS = {
    "VETMEM_GOVERNANCE__ENABLED": "false",
    "VETMEM_GOVERNANCE__PII__ENABLED": "true",
    "VETMEM_GOVERNANCE__PII__ACTION": "redact",
    "VETMEM_GOVERNANCE__PII__ENTITIES": "PERSON,LOCATION,ORGANIZATION",
    "VETMEM_GOVERNANCE__PII__NLP_MODEL": "dslim/bert-base-NER",
}


def main() -> None:
    lines = (Path(sys.argv[2]) / "injection.jsonl").read_text().split("\n")
    rows = [json.loads(line) for line in lines if line]
    random.Random(0).shuffle(rows)
    room = dict(BYTES_BY_SOURCE)
    texts = []
    for row in rows:
        if room.get(row["source"], 0) > 0 and len(row["text"]) < 700:
            room[row["source"]] -= len(row["text"])
            texts.append(row["text"])
    scanned = subprocess.run(
        [sys.argv[1], "scan", "--json", "--jsonl", "-"],
        input="".join(json.dumps({"text": text}) + "\n" for text in texts),
        env=os.environ | SETTINGS,
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    )
    for text, verdict in zip(texts, scanned.stdout.strip().split("\n"), strict=True):
        findings = json.loads(verdict)["findings"]
        spans = [
            {"type": one["category"], "start": one["start"], "end": one["end"]} for one in findings
        ]
        print(json.dumps({"source": "taught", "text": text, "spans": spans}))


if __name__ == "__main__":
    main()
