"""One side of a comparison that needs a process of its own: `sides.py NAME FOLDER`.

Each line of input is a method's name and its arguments, in JSON. It prints each result.
"""

import asyncio
import json
import logging
import sys
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any


def mean_seconds(work: Callable[[str], object], texts: Iterable[str]) -> float:
    texts, started = list(texts), time.perf_counter()
    for text in texts:
        work(text)
    return (time.perf_counter() - started) / len(texts)


class Side:
    def __init__(self, memory: Any, refusal: type[Exception]) -> None:
        self.memory, self.refusal = memory, refusal

    def remember(self, texts: list[str]) -> float:
        def attempt(text: str) -> None:
            try:
                self.memory.remember(text)
            except self.refusal:
                logging.info("refused")

        return mean_seconds(attempt, texts)

    def recall(self, queries: list[str]) -> float:
        return mean_seconds(self.memory.recall, queries)

    def peak_bytes(self) -> int:
        status = Path("/proc/self/status").read_text()
        return int(status.split("VmHWM:")[1].split()[0]) * 1024

    def compact(self) -> None:
        pass


class Vetmem(Side):
    def __init__(self, folder: str) -> None:
        import vetmem

        super().__init__(vetmem.MemoryManager(folder), vetmem.GovernanceViolationError)


class ZettelForge(Side):
    def __init__(self, folder: str) -> None:
        import peers

        super().__init__(*peers.zettelforge_memory(folder))
        self.folder = folder

    def compact(self) -> None:
        import lancedb

        database = lancedb.connect(f"{self.folder}/vectordb")
        for name in database.list_tables().tables:
            database.open_table(name).optimize()


class Mem0(Side):
    def __init__(self, folder: str) -> None:
        import peers

        # It refuses nothing.
        super().__init__(peers.Mem0(folder), PermissionError)


class VetmemCache:
    def __init__(self, folder: str) -> None:
        import vetmem

        # So that enough reworded questions hit to be timed.
        self.cache = vetmem.CacheManager(folder, config={"cache": {"match": "loose"}})

    def put(self, queries: list[str]) -> None:
        for query in queries:
            self.cache.offer(query, f"The answer to: {query}")

    def get(self, queries: list[str]) -> list[tuple[str, float]]:
        """Each lookup's decision and seconds."""

        def timed(query: str) -> tuple[str, float]:
            started = time.perf_counter()
            return self.cache.get(query).decision, time.perf_counter() - started

        return [timed(query) for query in queries]


class ZerdaCache:
    def __init__(self, folder: str) -> None:
        import peers

        self.cache, self.loop = peers.zerda_cache(folder), asyncio.new_event_loop()

    def put(self, queries: list[str]) -> None:
        for query in queries:
            self.loop.run_until_complete(self.cache.put(query, f"The answer to: {query}"))

    def get(self, queries: list[str]) -> list[tuple[str, float]]:
        """Awaited inside one running loop, which is quicker than its `get_sync`."""

        async def timed(query: str) -> tuple[str, float]:
            started = time.perf_counter()
            found = await self.cache.get(query)
            return found.decision.value, time.perf_counter() - started

        async def each() -> list[tuple[str, float]]:
            return [await timed(query) for query in queries]

        return self.loop.run_until_complete(each())


if __name__ == "__main__":
    # ZettelForge logs to standard output.
    replies, sys.stdout = sys.stdout, sys.stderr
    # The gate would warn of each note that it flags.
    logging.getLogger("vetmem").setLevel(logging.ERROR)
    side = globals()[sys.argv[1]](sys.argv[2])
    for line in sys.stdin:
        method, *arguments = json.loads(line)
        print(json.dumps(getattr(side, method)(*arguments)), file=replies, flush=True)
