"""A LangChain cache: `pip install 'vetmem[langchain]'`."""

import hashlib
import json
from collections.abc import Sequence
from typing import Any

from langchain_core.caches import BaseCache
from langchain_core.messages import message_to_dict, messages_from_dict
from langchain_core.outputs import ChatGeneration, Generation

from ._cache import CacheManager


class VetmemCache(BaseCache):
    """Matches a chat's last user message by meaning, and all else about the call exactly."""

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
        query, context = _split(prompt, llm_string)
        found = self._cache.get(query, self._tenant_id, context=context, subject=self._subject)
        return [_load(generation) for generation in found.response] if found.hit else None

    def update(self, prompt: str, llm_string: str, return_val: Sequence[Generation]) -> None:
        query, context = _split(prompt, llm_string)
        response = [_dump(generation) for generation in return_val]
        self._cache.offer(
            query, response, self._tenant_id, self._ttl_s, context=context, subject=self._subject
        )

    def clear(self, **kwargs: Any) -> None:
        self._cache.invalidate(tenant_id=self._tenant_id, all=True, subject=self._subject)

    def __repr__(self) -> str:
        return f"VetmemCache({self._cache!r}, tenant_id={self._tenant_id!r})"


def _split(prompt: str, llm_string: str) -> tuple[str, Any]:
    """The question, and everything that must match exactly."""
    try:
        messages = json.loads(prompt)
        last = messages[-1]["kwargs"]
        if last["type"] == "human" and isinstance(last["content"], str):
            return last.pop("content"), ["chat", llm_string, messages]
    except (ValueError, LookupError, TypeError):
        pass
    # A tool's result, a picture or a plain completion has no question to reword.
    return "the same call", [
        "exact",
        llm_string,
        hashlib.sha256(ascii(prompt).encode()).hexdigest(),
    ]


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
