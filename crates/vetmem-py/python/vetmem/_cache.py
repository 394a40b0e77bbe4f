"""The response cache."""

import functools
import json
import logging
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar, cast

from ._bridge import (
    UNSET,
    Config,
    Embed,
    Path,
    Store,
    Time,
    Trust,
    Unset,
    awaitable,
    encode,
    native,
    seconds_ago,
    stated,
    tenant_or_default,
    with_times_as_text,
)
from ._decorator import Decorator, Question
from ._errors import InvalidInputError, SecurityViolation, from_code
from ._flights import NO_ANSWER
from ._memory import store_all
from ._results import Export, Remembered, build

F = TypeVar("F", bound=Callable[..., Any])

_DECISIONS = {
    "exact": "exact_hit",
    "semantic": "semantic_hit",
    "consensus": "semantic_hit",
    None: "llm_fallback",
}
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
    match: str | None = None
    """How a hit matched: `exact`, `semantic` or `consensus`."""
    matched_query: str | None = None
    """The cached question, unless that is another tenant's."""
    scrubbed: bool = False
    """Whether personal data was taken out of the answer."""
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
        tenant_id: str | None = None,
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
        cost_tokens: int | None = None,
        cost_s: float | None = None,
        asked_at: Time | None = None,
    ) -> CacheEntry:
        """Caches any JSON as the answer to `query` in `context`. Raises `SecurityViolation`.

        With a `subject`, it answers that subject alone. `stats` adds up the cost for each hit, and
        `cost_tokens` is by default the two token counts together. The score is accepted and unused.
        With `asked_at`, an answer that an erasure has overtaken is refused.
        """
        tenant_id = tenant_or_default(tenant_id)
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
            "cost_tokens": cost_tokens
            or int(response_tokens or 0) + int(input_tokens or 0)
            or None,
            "cost_s": cost_s,
            "asked_at": with_times_as_text(asked_at),
        }
        put = self._store.call("cache_put", tenant_id, entry)
        if put["status"] != "stored":
            raise SecurityViolation(put["reason"], tenant_id, put["code"])
        return self._entry(put["id"], tenant_id, query, response, is_shared)

    def get(
        self,
        query: str,
        tenant_id: str | None = None,
        top_k: int = 1,
        *,
        context: Any = None,
        subject: str | None = None,
        trust: Trust | None = None,
    ) -> CacheResult:
        """Looks for the answer to `query` in an equal `context`.

        It looks among the entries of `subject`, and then among those that have none. It weighs
        every near entry and gives one answer, so `top_k` must be 1.
        """
        started = time.perf_counter()
        if not isinstance(query, str):
            raise InvalidInputError("`query`: expected a string")
        if top_k != 1:
            raise from_code("invalid_input", "`top_k` must be 1: a lookup gives one answer")
        encoded = None if context is None else encode(context)
        tenant = tenant_or_default(tenant_id)
        found = native(self._store.opened.cache_get, tenant, query, encoded, subject, trust)
        text = found.response
        response = json.loads(text) if text and found.is_json else text
        return CacheResult(
            hit=found.status == "hit",
            decision=_DECISIONS[found.matched],
            response=response,
            similarity=found.similarity,
            status=found.status,
            reason=found.reason,
            match=found.matched,
            matched_query=found.matched_query,
            scrubbed=found.scrubbed,
            trust=found.trust,
            latency_ms=(time.perf_counter() - started) * 1000,
            _entry=lambda: self._entry(found.id or "", tenant, query, response, False),
        )

    def invalidate(
        self,
        query: str | None = None,
        tenant_id: str | None = None,
        *,
        entry_id: str | None = None,
        all: bool = False,
        subject: str | Unset = UNSET,
    ) -> int:
        """Removes the entries for one query, one entry, or all, of the tenant or of `subject`.

        Says how many.
        """
        request = stated(
            query=UNSET if query is None else query,
            id=UNSET if entry_id is None else entry_id,
            all=all,
            subject=subject,
        )
        return int(self._store.call("cache_invalidate", tenant_id, request)["invalidated"])

    def reject(
        self,
        query: str,
        tenant_id: str | None = None,
        *,
        context: Any = None,
        subject: str | None = None,
        trust: Trust | None = None,
    ) -> dict[str, Any]:
        """Reports the hit for this `get` as wrong, so that the two questions never match again.

        Raises `NotFoundError` if there is no hit.
        """
        request = {"query": query, "context": context, "subject": subject, "trust": trust}
        return dict(self._store.call("cache_reject", tenant_id, request))

    def reject_entry(self, entry_id: str, tenant_id: str | None = None) -> dict[str, Any]:
        """Removes the entry with this id, such as a reply's `X-Vetmem-Entry`, as wrong."""
        return dict(self._store.call("cache_reject_entry", tenant_id, {"id": entry_id}))

    def entries(self, tenant_id: str | None = None, *, subject: str | None = None) -> Export:
        """The live entries, newest first, as `vetmem cache list --json` gives them."""
        page = self._store.call("cache_list", tenant_id, {"subject": subject})
        return Export(page["entries"], page["withheld"])

    def export(self, tenant_id: str | None = None, *, subject: str | Unset = UNSET) -> Export:
        """The live entries and the rejections, as rows that `import_rows` reads."""
        exported = self._store.call("cache_export", tenant_id, stated(subject=subject))
        return Export(exported["rows"], exported["withheld"])

    def import_rows(
        self,
        rows: Iterable[Mapping[str, Any]],
        tenant_id: str | None = None,
        *,
        restore: bool = False,
    ) -> list[Remembered]:
        """Puts the rows of an export through the controls, into this tenant."""
        return store_all(self._store, "import", tenant_id, rows, restore=restore)

    def stats(self, tenant_id: str | None = None) -> dict[str, Any]:
        """The tenant's entries and what they saved, as `vetmem cache stats --json` gives them."""
        return dict(self._store.call("cache_stats", tenant_id, {}))

    def offer(
        self,
        query: str,
        response: Any,
        tenant_id: str | None = None,
        ttl_s: float | None = None,
        *,
        context: Any = None,
        subject: str | None = None,
        trust: Trust | None = None,
        cost_tokens: int | None = None,
        cost_s: float | None = None,
        asked_at: Time | None = None,
    ) -> bool:
        """As `put`, but a refusal or a failure is only logged. Says whether it was cached."""
        try:
            # A tuple or a number as a key would come back as something else.
            if json.loads(encode(response)) != response:
                raise InvalidInputError("the answer would not come back from JSON unchanged")
            self.put(
                query,
                response,
                tenant_id,
                ttl_s,
                context=context,
                subject=subject,
                trust=trust,
                cost_tokens=cost_tokens,
                cost_s=cost_s,
                asked_at=asked_at,
            )
        except Exception as cause:
            _log.warning("not cached: %s", cause)
            return False
        return True

    def cached(
        self,
        *,
        tenant_id: str | None = None,
        ttl_s: float | None = None,
        context: Any = None,
        subject: str | Callable[..., str | None] | None = None,
        trust: Trust | None = None,
    ) -> Callable[[F], F]:
        """Decorates a function, plain or async, whose first argument is a question for a model.

        Its name and its other arguments, which must be JSON, join `context` and match exactly.
        `subject` may be a function of the same arguments. Concurrent calls with one question make
        one call. If the cache fails or refuses, the caller still gets the function's answer.
        """

        def look_up(question: Question) -> Any:
            found = self._try_get(
                question.query, tenant_id, question.context, question.subject, trust
            )
            return found.response if found else NO_ANSWER

        def offer(question: Question, answer: Any, seconds: float) -> bool:
            return self.offer(
                question.query,
                answer,
                tenant_id,
                ttl_s,
                context=question.context,
                subject=question.subject,
                trust=trust,
                cost_s=seconds,
                asked_at=seconds_ago(seconds),
            )

        return cast(Callable[[F], F], Decorator(look_up, offer, context, subject))

    areject = awaitable(reject)
    aput = awaitable(put)
    aget = awaitable(get)
    ainvalidate = awaitable(invalidate)
    put_sync = put
    get_sync = get

    def __repr__(self) -> str:
        return f"CacheManager({self._store.data_dir!r})"

    def _try_get(
        self,
        query: str,
        tenant_id: str | None,
        context: Any,
        subject: str | None,
        trust: Trust | None,
    ) -> CacheResult | None:
        """A hit, for a caller that will see only its answer. A failure is a miss."""
        try:
            found = self.get(query, tenant_id, context=context, subject=subject, trust=trust)
        except Exception as cause:
            _log.warning("the cache was not read: %s", cause)
            return None
        if found.scrubbed:
            _log.warning("a cached answer was served with personal data scrubbed from it")
        return found if found.hit else None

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
        signed = native(self._store.opened.signed_entry, str(tenant_id), encode(entry))
        return build(CacheEntry, json.loads(signed), entry_id=entry_id)
