"""A LangChain cache, and a middleware for its agents: `pip install 'vetmem[langchain]'`."""

import asyncio
import copy
import hashlib
import json
import logging
import time
from collections.abc import Sequence
from contextvars import ContextVar
from typing import Any, NamedTuple

from langchain_core.caches import BaseCache
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import message_to_dict, messages_from_dict
from langchain_core.outputs import ChatGeneration, Generation
from langchain_core.tracers.context import register_configure_hook

from ._bridge import UNSET, Trust, seconds_ago, tenant_or_default
from ._cache import CacheManager
from ._errors import VetmemError
from ._flights import NO_ANSWER, Flights
from ._middleware import VetmemMiddleware
from ._soundness import is_sound

__all__ = ["VetmemCache", "VetmemMiddleware"]

_log = logging.getLogger("vetmem")
_flights = Flights()


class _FreesWaiters(BaseCallbackHandler):
    """LangChain tells a cache of an answer, but only a callback of a failure."""

    run_inline = True

    def on_llm_error(self, error: BaseException, **kwargs: Any) -> None:
        _flights.abandon(_flights.led())


_HANDLER = _FreesWaiters()
register_configure_hook(ContextVar("vetmem_flights", default=_HANDLER), inheritable=True)


class _Call(NamedTuple):
    question: str
    context: Any
    """Everything that must match exactly."""
    trust: Trust
    tool_results: list[str]


class VetmemCache(BaseCache):
    """Matches a chat's last user message by meaning, and all else about the call exactly.

    That message and its answer are screened as the user's, and a tool's result as untrusted: an
    answer that was shaped by an injected result is not cached. While one caller asks the model,
    others with the same prompt wait for its answer, for at most `wait_s`.
    """

    def __init__(
        self,
        cache: CacheManager,
        *,
        tenant_id: str | None = None,
        ttl_s: float | None = None,
        subject: str | None = None,
        wait_s: float = 120,
    ) -> None:
        self._cache = cache
        self._tenant_id = tenant_or_default(tenant_id)
        self._ttl_s = ttl_s
        self._subject = subject
        self._wait_s = wait_s

    def lookup(self, prompt: str, llm_string: str) -> Sequence[Generation] | None:
        key, deadline = (self, prompt, llm_string), time.monotonic() + self._wait_s
        while (flight := _flights.join(key, will_block=True)) and time.monotonic() < deadline:
            if (shared := flight.wait(deadline - time.monotonic())) is not NO_ANSWER:
                return _load_all(shared)
        return self._read(prompt, llm_string)

    async def alookup(self, prompt: str, llm_string: str) -> Sequence[Generation] | None:
        key, deadline = (self, prompt, llm_string), time.monotonic() + self._wait_s
        while (flight := _flights.join(key, will_block=False)) and time.monotonic() < deadline:
            if (shared := await flight.await_(deadline - time.monotonic())) is not NO_ANSWER:
                return _load_all(shared)
        if task := asyncio.current_task():
            led = [flight for flight in _flights.led() if flight.key == key]
            task.add_done_callback(lambda _: _flights.abandon(led))
        return await asyncio.to_thread(self._read, prompt, llm_string)

    def update(self, prompt: str, llm_string: str, return_val: Sequence[Generation]) -> None:
        key, call = (self, prompt, llm_string), _split(prompt, llm_string)
        seconds, answer = _flights.age(key), NO_ANSWER
        try:
            answer = [_dump(generation) for generation in return_val]
            if not return_val or not all(is_sound(one, llm_string) for one in return_val):
                _log.info("not cached: the answer is empty, cut off, broken or a refusal")
                return
            if not all(map(self._is_harmless, call.tool_results)):
                _log.warning("not cached: a tool's result was refused")
                return
            self._cache.offer(
                call.question,
                answer,
                self._tenant_id,
                self._ttl_s,
                context=call.context,
                subject=self._subject,
                trust=call.trust,
                cost_tokens=_tokens(return_val),
                cost_s=seconds,
                asked_at=None if seconds is None else seconds_ago(seconds),
            )
        finally:
            _flights.land(key, answer)

    def clear(self, **kwargs: Any) -> None:
        subject = UNSET if self._subject is None else self._subject
        self._cache.invalidate(tenant_id=self._tenant_id, all=True, subject=subject)

    def __repr__(self) -> str:
        return f"VetmemCache({self._cache!r}, tenant_id={self._tenant_id!r})"

    def _read(self, prompt: str, llm_string: str) -> Sequence[Generation] | None:
        call = _split(prompt, llm_string)
        found = self._cache._try_get(
            call.question, self._tenant_id, call.context, self._subject, call.trust
        )
        if not found:
            return None
        if found.scrubbed:
            for dumped in found.response:
                dumped["info"] = {**(dumped["info"] or {}), "vetmem_scrubbed": True}
                if "message" in dumped:
                    dumped["message"]["data"]["response_metadata"]["vetmem_scrubbed"] = True
        _flights.land((self, prompt, llm_string), found.response)
        return _load_all(found.response)

    def _is_harmless(self, tool_result: str) -> bool:
        request = {"text": tool_result, "as": "response", "trust": "untrusted"}
        try:
            verdict = self._cache._store.call("scan", self._tenant_id, request)
            return verdict["action"] in ("allow", "redact")
        except VetmemError:
            return False


def _split(prompt: str, llm_string: str) -> _Call:
    results = []
    try:
        messages = json.loads(prompt)
        fields = [message["kwargs"] for message in messages]
        results = [_text(one["content"]) for one in fields if one["type"] in ("tool", "function")]
        last = fields[-1]
        if last["type"] == "human" and isinstance(last["content"], str):
            return _Call(last.pop("content"), ["chat", llm_string, messages], "user", results)
    except (ValueError, LookupError, TypeError):
        pass
    # A tool's result, a picture or a plain completion has no question to reword.
    digest = hashlib.sha256(ascii(prompt).encode()).hexdigest()
    return _Call("the same call", ["exact", llm_string, digest], "unknown", results)


def _text(content: Any) -> str:
    return content if isinstance(content, str) else json.dumps(content, ensure_ascii=False)


def _tokens(generations: Sequence[Generation]) -> int | None:
    messages = [one.message for one in generations if isinstance(one, ChatGeneration)]
    usages = [getattr(message, "usage_metadata", None) or {} for message in messages]
    return max((usage.get("total_tokens", 0) for usage in usages), default=0) or None


def _dump(generation: Generation) -> dict[str, Any]:
    dumped: dict[str, Any] = {"info": generation.generation_info}
    if not isinstance(generation, ChatGeneration):
        return {**dumped, "text": generation.text}
    # With its old id, a repeated answer would replace the first in a graph's history.
    return {
        **dumped,
        "message": message_to_dict(generation.message.model_copy(update={"id": None})),
    }


def _load_all(answer: list[dict[str, Any]]) -> list[Generation]:
    return [_load(dumped) for dumped in copy.deepcopy(answer)]


def _load(dumped: dict[str, Any]) -> Generation:
    """Builds only messages, where LangChain's `loads` would build whatever the JSON names."""
    if "message" not in dumped:
        return Generation(text=dumped["text"], generation_info=dumped["info"])
    [message] = messages_from_dict([dumped["message"]])
    return ChatGeneration(message=message, generation_info=dumped["info"])
