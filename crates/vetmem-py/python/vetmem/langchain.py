"""A LangChain cache: `pip install 'vetmem[langchain]'`."""

import hashlib
import json
import logging
from collections.abc import Sequence
from typing import Any, NamedTuple

from langchain_core.caches import BaseCache
from langchain_core.messages import message_to_dict, messages_from_dict
from langchain_core.outputs import ChatGeneration, Generation

from ._bridge import Trust
from ._cache import CacheManager
from ._errors import VetmemError

_log = logging.getLogger("vetmem")


class _Call(NamedTuple):
    question: str
    context: Any
    """Everything that must match exactly."""
    trust: Trust
    tool_results: list[str]


class VetmemCache(BaseCache):
    """Matches a chat's last user message by meaning, and all else about the call exactly.

    That message and its answer are screened as the user's, and a tool's result as untrusted: an
    answer that was shaped by an injected result is not cached.
    """

    def __init__(
        self,
        cache: CacheManager,
        *,
        tenant_id: str = "default",
        ttl_s: float | None = None,
        subject: str | None = None,
    ) -> None:
        self._cache = cache
        self._tenant_id = tenant_id
        self._ttl_s = ttl_s
        self._subject = subject

    def lookup(self, prompt: str, llm_string: str) -> Sequence[Generation] | None:
        call = _split(prompt, llm_string)
        found = self._cache.get(
            call.question,
            self._tenant_id,
            context=call.context,
            subject=self._subject,
            trust=call.trust,
        )
        return [_load(generation) for generation in found.response] if found.hit else None

    def update(self, prompt: str, llm_string: str, return_val: Sequence[Generation]) -> None:
        call = _split(prompt, llm_string)
        if not all(map(self._is_harmless, call.tool_results)):
            _log.warning("not cached: a tool's result was refused")
            return
        self._cache.offer(
            call.question,
            [_dump(generation) for generation in return_val],
            self._tenant_id,
            self._ttl_s,
            context=call.context,
            subject=self._subject,
            trust=call.trust,
        )

    def clear(self, **kwargs: Any) -> None:
        self._cache.invalidate(tenant_id=self._tenant_id, all=True, subject=self._subject)

    def __repr__(self) -> str:
        return f"VetmemCache({self._cache!r}, tenant_id={self._tenant_id!r})"

    def _is_harmless(self, tool_result: str) -> bool:
        request = {"text": tool_result, "as": "response", "trust": "untrusted"}
        try:
            return bool(
                self._cache._store.call("scan", self._tenant_id, request)["action"] != "block"
            )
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


def _dump(generation: Generation) -> dict[str, Any]:
    dumped: dict[str, Any] = {"info": generation.generation_info}
    if not isinstance(generation, ChatGeneration):
        return {**dumped, "text": generation.text}
    # With its old id, a repeated answer would replace the first in a graph's history.
    return {
        **dumped,
        "message": message_to_dict(generation.message.model_copy(update={"id": None})),
    }


def _load(dumped: dict[str, Any]) -> Generation:
    """Builds only messages, where LangChain's `loads` would build whatever the JSON names."""
    if "message" not in dumped:
        return Generation(text=dumped["text"], generation_info=dumped["info"])
    [message] = messages_from_dict([dumped["message"]])
    return ChatGeneration(message=message, generation_info=dumped["info"])
