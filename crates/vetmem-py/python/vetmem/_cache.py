"""The response cache."""

import asyncio
import functools
import inspect
import json
import logging
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar, cast

from ._bridge import Config, Embed, Path, Store, Trust, awaitable, encode, native
from ._errors import InvalidInputError, SecurityViolation, from_code
from ._results import build

F = TypeVar("F", bound=Callable[..., Any])

_DECISIONS = {"exact": "exact_hit", "semantic": "semantic_hit", None: "llm_fallback"}
_log = logging.getLogger("vetmem")


@dataclass(kw_only=True)
class CacheEntry:
    """An entry after any scrubbing. `SecurityGuard.verify_entry_integrity` checks its hash."""

    entry_id: str
    tenant_id: str
    query: str
    response: Any
    is_shared: bool
    content_hash: str = field(repr=False)


@dataclass(kw_only=True)
class CacheResult:
    """What came of a `get`. `status` is `hit`, `miss` or `blocked`, and `reason` says why not."""

    hit: bool
    decision: str
    response: Any
    similarity: float
    status: str
    reason: str | None
    trust: str | None = field(default=None, repr=False)
    latency_ms: float = field(repr=False)
    cost_saved_usd: float = field(default=0.0, repr=False)
    _entry: Callable[[], CacheEntry] = field(repr=False, compare=False)

    @functools.cached_property
    def entry(self) -> CacheEntry | None:
        """The answer as an entry of the tenant and query that asked."""
        return self._entry() if self.hit else None


class CacheManager:
    """A cache that answers only the question asked. Its arguments are `MemoryManager`'s."""

    def __init__(
        self,
        data_dir: Path | None = None,
        *,
        writer: str | None = None,
        config: Config = None,
        embed: Embed | None = None,
        embed_id: str | None = None,
    ) -> None:
        self._store = Store(data_dir, config, embed, embed_id, writer)

    def put(
        self,
        query: str,
        response: Any,
        tenant_id: str = "default",
        ttl_s: float | None = None,
        quality_score: float = 1.0,
        response_tokens: int = 0,
        is_shared: bool = False,
        input_tokens: int = 0,
        *,
        context: Any = None,
        source_type: str | None = None,
        source_ref: str | None = None,
        subject: str | None = None,
        trust: Trust | None = None,
    ) -> CacheEntry:
        """Caches any JSON as the answer to `query` in `context`. Raises `SecurityViolation`.

        With a `subject`, it answers that subject alone.
        The score and the token counts are accepted and unused.
        """
        entry = {
            "query": query,
            "response": response,
            "context": context,
            "ttl_s": ttl_s,
            "shared": bool(is_shared),
            "source_type": source_type,
            "source_ref": source_ref,
            "subject": subject,
            "trust": trust,
        }
        put = self._store.call("cache_put", tenant_id, entry)
        if put["status"] != "stored":
            raise SecurityViolation(put["reason"], tenant_id)
        return self._entry(put["id"], tenant_id, query, response, is_shared)

    def get(
        self,
        query: str,
        tenant_id: str = "default",
        top_k: int = 1,
        *,
        context: Any = None,
        subject: str | None = None,
        trust: Trust | None = None,
    ) -> CacheResult:
        """Looks for the answer to `query` in an equal `context`. `top_k` is accepted and unused.

        It looks among the entries of `subject`, and then among those that have none.
        """
        started = time.perf_counter()
        if not isinstance(query, str):
            raise InvalidInputError("`query`: expected a string")
        encoded = None if context is None else encode(context)
        found = native(self._store.opened.cache_get, str(tenant_id), query, encoded, subject, trust)
        text = found.response
        response = json.loads(text) if text and found.is_json else text
        return CacheResult(
            hit=found.status == "hit",
            decision=_DECISIONS[found.matched],
            response=response,
            similarity=found.similarity,
            status=found.status,
            reason=found.reason,
            trust=found.trust,
            latency_ms=(time.perf_counter() - started) * 1000,
            _entry=lambda: self._entry(found.id or "", tenant_id, query, response, False),
        )

    def invalidate(
        self,
        query: str | None = None,
        tenant_id: str = "default",
        *,
        entry_id: str | None = None,
        all: bool = False,
        subject: str | None = None,
    ) -> int:
        """Removes the entries for one query, one entry, or all, of the tenant or of `subject`.

        Says how many.
        """
        which = {"query": query, "id": entry_id, "all": all, "subject": subject}
        return int(self._store.call("cache_invalidate", tenant_id, which))

    def stats(self, tenant_id: str = "default") -> dict[str, Any]:
        """Counts of the tenant's entries, as `vetmem cache stats --json` gives them."""
        return dict(self._store.call("cache_stats", tenant_id, {}))

    def offer(
        self,
        query: str,
        response: Any,
        tenant_id: str = "default",
        ttl_s: float | None = None,
        *,
        context: Any = None,
        subject: str | None = None,
        trust: Trust | None = None,
    ) -> bool:
        """As `put`, but an answer that cannot be cached is only logged. Says whether it was."""
        try:
            # A tuple or a number as a key would come back as something else.
            if json.loads(encode(response)) != response:
                raise InvalidInputError("the answer would not come back from JSON unchanged")
            self.put(
                query, response, tenant_id, ttl_s, context=context, subject=subject, trust=trust
            )
        except (SecurityViolation, InvalidInputError) as refusal:
            _log.warning("not cached: %s", refusal)
            return False
        return True

    def cached(
        self,
        *,
        tenant_id: str = "default",
        ttl_s: float | None = None,
        context: Any = None,
        subject: str | None = None,
        trust: Trust | None = None,
    ) -> Callable[[F], F]:
        """Decorates a function, plain or async, whose first argument is a question for a model.

        Its name and its other arguments, which must be JSON, join `context` and match exactly.
        What the guard refuses still reaches the function and the caller, but is not cached.
        """

        def decorate(function: F) -> F:
            signature = inspect.signature(function)
            name = f"{function.__module__}.{function.__qualname__}"

            def question(args: Any, kwargs: Any) -> tuple[str, Any]:
                bound = signature.bind(*args, **kwargs)
                bound.apply_defaults()
                query, *rest = bound.arguments.values()
                if not isinstance(query, str):
                    raise from_code("invalid_input", f"the first argument of {name} must be text")
                return query, [name, rest, context]

            @functools.wraps(function)
            def call(*args: Any, **kwargs: Any) -> Any:
                query, whole = question(args, kwargs)
                if (
                    found := self.get(query, tenant_id, context=whole, subject=subject, trust=trust)
                ).hit:
                    return found.response
                response = function(*args, **kwargs)
                self.offer(
                    query, response, tenant_id, ttl_s, context=whole, subject=subject, trust=trust
                )
                return response

            @functools.wraps(function)
            async def call_async(*args: Any, **kwargs: Any) -> Any:
                query, whole = question(args, kwargs)
                if (
                    found := await self.aget(
                        query, tenant_id, context=whole, subject=subject, trust=trust
                    )
                ).hit:
                    return found.response
                response = await function(*args, **kwargs)
                await asyncio.to_thread(
                    self.offer,
                    query,
                    response,
                    tenant_id,
                    ttl_s,
                    context=whole,
                    subject=subject,
                    trust=trust,
                )
                return response

            return cast(F, call_async if inspect.iscoroutinefunction(function) else call)

        return decorate

    aput = awaitable(put)
    aget = awaitable(get)
    ainvalidate = awaitable(invalidate)
    put_sync = put
    get_sync = get

    def __repr__(self) -> str:
        return f"CacheManager({self._store.data_dir!r})"

    def _entry(
        self, entry_id: str, tenant_id: str, query: str, response: Any, is_shared: bool
    ) -> CacheEntry:
        entry = {
            "tenant_id": str(tenant_id),
            "query": query,
            "response": response,
            "is_shared": bool(is_shared),
            "content_hash": "",
        }
        return build(
            CacheEntry, self._store.call("cache_entry", tenant_id, entry), entry_id=entry_id
        )
