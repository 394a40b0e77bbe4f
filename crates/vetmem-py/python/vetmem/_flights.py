"""Lets concurrent misses on one question wait for one call."""

import asyncio
import threading
import time
from collections.abc import Hashable
from concurrent.futures import Future, wait
from dataclasses import dataclass, field
from typing import Any

NO_ANSWER = object()
"""What a call that failed leaves for those who waited. One of them then makes the next."""


@dataclass
class Flight:
    """A call that is under way."""

    owner: object
    outcome: "Future[Any]" = field(default_factory=Future)
    thread: threading.Thread = field(default_factory=threading.current_thread)
    started: float = field(default_factory=time.monotonic)

    def wait(self, timeout: float | None = None) -> Any:
        done, _ = wait([self.outcome], timeout)
        return self.outcome.result() if done else NO_ANSWER

    async def await_(self, timeout: float | None = None) -> Any:
        """A waiter that is cancelled does not cancel the call."""
        done, _ = await asyncio.wait([asyncio.wrap_future(self.outcome)], timeout=timeout)
        return self.outcome.result() if done else NO_ANSWER


def caller() -> object:
    """The task that is running, or else the thread."""
    try:
        return asyncio.current_task() or threading.current_thread()
    except RuntimeError:
        return threading.current_thread()


class Flights:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._under_way: dict[Hashable, Flight] = {}

    def join(self, key: Hashable, *, will_block: bool) -> Flight | None:
        """Another caller's flight to wait for. With None, the caller calls and then lands."""
        own = Flight(caller())
        own.outcome.set_running_or_notify_cancel()
        with self._lock:
            flight = self._under_way.setdefault(key, own)
        # A task on this thread cannot go on while a plain call waits for it here.
        is_own = flight.owner is own.owner or (will_block and flight.thread is own.thread)
        return None if is_own else flight

    def age(self, key: Hashable) -> float | None:
        flight = self._under_way.get(key)
        return time.monotonic() - flight.started if flight else None

    def land(self, key: Hashable, answer: Any = NO_ANSWER) -> None:
        with self._lock:
            flight = self._under_way.pop(key, None)
        if flight:
            flight.outcome.set_result(answer)

    def abandon(self, owner: object) -> None:
        with self._lock:
            lost = [key for key, flight in self._under_way.items() if flight.owner is owner]
        for key in lost:
            self.land(key)
