"""Lets concurrent misses on one question wait for one call."""

import asyncio
import threading
import time
from collections.abc import Hashable
from concurrent.futures import Future, wait
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

NO_ANSWER = object()
"""What a call that failed leaves for those who waited. One of them then makes the next."""


@dataclass
class Flight:
    """A call that is under way."""

    key: Hashable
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


_led: ContextVar[tuple[Flight, ...]] = ContextVar("vetmem_flights_led", default=())
"""The flights that this caller started, or the caller that started it."""


class Flights:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._under_way: dict[Hashable, Flight] = {}

    def join(self, key: Hashable, *, will_block: bool) -> Flight | None:
        """Another caller's flight to wait for. With None, the caller calls and then lands."""
        own = Flight(key)
        own.outcome.set_running_or_notify_cancel()
        with self._lock:
            flight = self._under_way.setdefault(key, own)
        if flight is own:
            _led.set((*(led for led in _led.get() if not led.outcome.done()), own))
        # One who is waited for never waits, so no two can wait for each other. A task on this
        # thread cannot go on while a plain call waits for it here.
        may_wait = not self.led() and not (will_block and flight.thread is own.thread)
        return flight if may_wait else None

    def led(self) -> list[Flight]:
        return [flight for flight in _led.get() if self._under_way.get(flight.key) is flight]

    def age(self, key: Hashable) -> float | None:
        flight = self._under_way.get(key)
        return time.monotonic() - flight.started if flight else None

    def land(self, key: Hashable, answer: Any = NO_ANSWER) -> None:
        with self._lock:
            flight = self._under_way.pop(key, None)
        if flight:
            flight.outcome.set_result(answer)

    def abandon(self, flights: list[Flight]) -> None:
        for flight in flights:
            if self._under_way.get(flight.key) is flight:
                self.land(flight.key)
