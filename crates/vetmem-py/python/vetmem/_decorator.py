"""Puts the cache in front of a function."""

import asyncio
import copy
import functools
import inspect
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ._bridge import encode
from ._errors import from_code
from ._flights import NO_ANSWER, Flights


@dataclass(frozen=True)
class Question:
    query: str
    context: Any
    subject: str | None

    def key(self) -> str:
        return encode([self.query, self.context, self.subject])


@dataclass(frozen=True)
class Decorator:
    look_up: Callable[[Question], Any]
    """Gives the answer, or `NO_ANSWER`."""
    offer: Callable[[Question, Any, float], object]
    """Takes an answer, with the seconds that it took."""
    context: Any
    subject: str | Callable[..., str | None] | None

    def __call__(self, function: Callable[..., Any]) -> Callable[..., Any]:
        signature, flights = inspect.signature(function), Flights()
        name = f"{function.__module__}.{function.__qualname__}"

        def question_of(args: Any, kwargs: Any) -> Question:
            bound = signature.bind(*args, **kwargs)
            bound.apply_defaults()
            query, *rest = bound.arguments.values()
            if not isinstance(query, str):
                raise from_code("invalid_input", f"the first argument of {name} must be text")
            subject = self.subject(*args, **kwargs) if callable(self.subject) else self.subject
            return Question(query, [name, rest, self.context], subject)

        @functools.wraps(function)
        def call(*args: Any, **kwargs: Any) -> Any:
            question = question_of(args, kwargs)
            key, answer = question.key(), NO_ANSWER
            while flight := flights.join(key, will_block=True):
                if (shared := flight.wait()) is not NO_ANSWER:
                    return _own_copy(shared)
            try:
                if (answer := self.look_up(question)) is NO_ANSWER:
                    started = time.perf_counter()
                    answer = function(*args, **kwargs)
                    self.offer(question, answer, time.perf_counter() - started)
                return answer
            finally:
                flights.land(key, _own_copy(answer))

        @functools.wraps(function)
        async def call_async(*args: Any, **kwargs: Any) -> Any:
            question = question_of(args, kwargs)
            key, answer = question.key(), NO_ANSWER
            while flight := flights.join(key, will_block=False):
                if (shared := await flight.await_()) is not NO_ANSWER:
                    return _own_copy(shared)
            try:
                if (answer := await asyncio.to_thread(self.look_up, question)) is NO_ANSWER:
                    started = time.perf_counter()
                    answer = await function(*args, **kwargs)
                    seconds = time.perf_counter() - started
                    await asyncio.to_thread(self.offer, question, answer, seconds)
                return answer
            finally:
                flights.land(key, _own_copy(answer))

        return call_async if inspect.iscoroutinefunction(function) else call


def _own_copy(answer: Any) -> Any:
    """A stream or a connection cannot be shared, so each caller must make its own call."""
    try:
        return answer if answer is NO_ANSWER else copy.deepcopy(answer)
    except Exception:
        return NO_ANSWER
