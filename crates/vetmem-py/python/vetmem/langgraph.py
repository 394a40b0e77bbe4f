"""A LangGraph store: `pip install 'vetmem[langgraph]'`.

An item is a note. Its namespace is a nested subject, so two users' items neither merge nor count as
one flood. Its value is the note's metadata, and is screened with the text.
"""

import asyncio
import copy
import inspect
import json
import re
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import datetime, timezone
from typing import Any

from langgraph.store.base import (
    BaseStore,
    GetOp,
    IndexConfig,
    Item,
    ListNamespacesOp,
    MatchCondition,
    Op,
    PutOp,
    Result,
    SearchItem,
    SearchOp,
    TTLConfig,
    ensure_embeddings,
    get_text_at_path,
)

from ._bridge import Trust
from ._errors import NotFoundError
from ._item_filter import matches
from ._memory import MemoryManager, results_of
from ._results import Note, NoteList

Namespace = tuple[str, ...]

_PREFIX = "langgraph:"
_MOST_RECALLED = 1000
# Ends the key that a search or an export gives for an item whose own key was redacted.
_ALIAS = re.compile(r"#k[0-9a-f]{16,48}\Z")


class VetmemStore(BaseStore):
    """A `BaseStore` whose every `put` passes the controls, and raises as `remember` does.

    `index` is LangGraph's: `fields` are the parts of a value to search by, and `embed` takes the
    place of the memory's own model. Without it, all of a value is searched with that model.
    `trust` is that of every value and query.
    """

    supports_ttl = True

    def __init__(
        self,
        memory: MemoryManager,
        *,
        ttl: TTLConfig | None = None,
        index: IndexConfig | None = None,
        trust: Trust | None = None,
    ) -> None:
        self._memory = _with_embedder(memory, index) if index and "embed" in index else memory
        self._fields = (index or {}).get("fields") or ["$"]
        self._trust = trust
        self.ttl_config = ttl
        self.index_config = index

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        # As in LangGraph's own stores, a batch's reads come before its writes.
        ops = list(ops)
        results = [self._read(op) for op in ops]
        for put in {(op.namespace, op.key): op for op in ops if isinstance(op, PutOp)}.values():
            self._put(put)
        return results

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        return await asyncio.to_thread(self.batch, list(ops))

    def sweep_ttl(self) -> int:
        """Erases what has expired in the tenant, which reads already pass over. Says how many."""
        swept = self._memory.sweep().notes
        for note in self._items(()):
            if _is_item(note) and not _is_live(note):
                with suppress(NotFoundError):
                    swept += self._memory.forget(note.id).notes
        return swept

    def __repr__(self) -> str:
        return f"VetmemStore({self._memory!r})"

    def _read(self, op: Op) -> Result:
        if isinstance(op, GetOp):
            note = self._find(op.namespace, op.key)
            if note is None:
                return None
            self._refresh(note, op.refresh_ttl)
            return Item(key=op.key, **_fields(note))
        if isinstance(op, SearchOp):
            return self._search(op)
        if isinstance(op, ListNamespacesOp):
            return self._list_namespaces(op)
        return None

    def _find(self, namespace: Namespace, key: str) -> Note | None:
        notes = self._memory.notes(key=_key(namespace, key), subject=_domain(namespace))
        return next((note for note in notes if _is_item(note) and _is_live(note)), None)

    def _put(self, op: PutOp) -> None:
        key, domain = _key(op.namespace, op.key), _domain(op.namespace)
        if op.value is None:
            self._memory.forget(key=key, subject=domain)
            return
        earlier, now, shown = self._find(op.namespace, op.key), time.time(), _ALIAS.sub("", op.key)
        paths = self._fields if op.index is None else op.index or []
        texts = [text for path in paths for text in _texts_at(op.value, path)]
        kept = {
            "key": shown,
            "value": op.value,
            "created": earlier.metadata["created"] if earlier else now,
            "updated": now,
            "ttl": op.ttl,
            "indexed": bool(texts),
        }
        # The key keeps two items with one value from collapsing as repeats.
        text = "\n".join([*texts, f"({op.key})"])
        ttl_s = op.ttl and 60 * op.ttl
        self._within(op.namespace).remember(
            text, "langgraph", domain=domain, key=key, metadata=kept, ttl_s=ttl_s, trust=self._trust
        )

    def _search(self, op: SearchOp) -> list[SearchItem]:
        def is_wanted(note: Note) -> bool:
            is_live = _is_item(note) and _is_live(note)
            return is_live and matches(note.metadata["value"], op.filter or {})

        end = op.offset + op.limit
        found: list[Note] = []
        if op.query:
            query = {
                "query": op.query,
                "trust": self._trust,
                "k": _MOST_RECALLED if op.filter else min(max(end, 1), _MOST_RECALLED),
                "filter": {"metadata.indexed": {"$ne": False}},
            }
            recalled = self._within(op.namespace_prefix)._call("recall", query)
            found += filter(is_wanted, results_of(recalled))
        if len(found) < end:
            ranked = {(note.domain, note.key_alias or note.key) for note in found}
            rest = [
                note
                for note in self._items(op.namespace_prefix)
                if is_wanted(note) and (note.domain, note.key_alias or note.key) not in ranked
            ]
            found += sorted(rest, key=lambda note: note.metadata["created"])
        page = found[op.offset : end]
        for note in page:
            self._refresh(note, op.refresh_ttl)
        return [
            SearchItem(key=self._key_of(note), **_fields(note), score=note.score) for note in page
        ]

    def _list_namespaces(self, op: ListNamespacesOp) -> list[Namespace]:
        domains = self._memory.stats()["domains"]
        namespaces = [_namespace(domain) for domain in domains if _is_namespace(domain)]
        fitting = {
            namespace[: op.max_depth]
            for namespace in namespaces
            if all(_fits(namespace, rule) for rule in op.match_conditions or ())
        }
        return sorted(fitting)[op.offset : op.offset + op.limit]

    def _items(self, prefix: Namespace) -> NoteList:
        return self._within(prefix).notes()

    def _within(self, namespace: Namespace) -> MemoryManager:
        nested = copy.copy(self._memory)
        nested._store = nested._store.nested_in(namespace)
        return nested

    def _key_of(self, note: Note) -> str:
        """A key that finds the item again, even if its own was redacted."""
        if note.key_alias is None:
            path = _ALIAS.sub("", note.key or "")
            return _namespace(path)[-1] + (note.key or "").removeprefix(path)
        shown: str = note.metadata["key"]
        found = self._find(_namespace(note.domain), shown)
        is_intact = found is not None and found.id == note.id
        return shown if is_intact else shown + note.key_alias.removeprefix(note.key or "")

    def _refresh(self, note: Note, is_wanted: bool) -> None:
        if is_wanted and note.metadata["ttl"] is not None:
            with suppress(NotFoundError):
                self._memory._call("renew", {"id": note.id})


def _with_embedder(memory: MemoryManager, index: IndexConfig) -> MemoryManager:
    model = index["embed"]
    embeddings = ensure_embeddings(model)

    def embed(texts: list[str]) -> list[list[float]]:
        if inspect.iscoroutinefunction(model):
            return asyncio.run(embeddings.aembed_documents(texts))
        return embeddings.embed_documents(texts)

    def embed_queries(texts: list[str]) -> list[list[float]]:
        if inspect.iscoroutinefunction(model):
            return [asyncio.run(embeddings.aembed_query(text)) for text in texts]
        return [embeddings.embed_query(text) for text in texts]

    # The store keeps this name, and refuses vectors from a model with another.
    names = (getattr(model, name, None) for name in ("model", "model_name", "__qualname__"))
    name = next((name for name in (model, *names) if isinstance(name, str)), type(model).__name__)
    other = copy.copy(memory)
    other._store = memory._store.with_embedder(embed, embed_queries, f"langgraph:{name}")
    return other


def _domain(namespace: Namespace) -> str:
    return _PREFIX + json.dumps(namespace, ensure_ascii=False, separators=(",", ":"))


def _namespace(domain: str) -> Namespace:
    return tuple(json.loads(domain.removeprefix(_PREFIX)))


def _key(namespace: Namespace, key: str) -> str:
    shown = _ALIAS.sub("", key)
    return _domain((*namespace, shown)) + key.removeprefix(shown)


def _is_namespace(domain: str) -> bool:
    try:
        return _domain(_namespace(domain)) == domain
    except (ValueError, TypeError):
        return False


def _is_item(note: Note) -> bool:
    """Any writer can choose a domain, so not every note in a namespace's is an item."""
    kept = note.metadata
    has_fields = isinstance(kept, dict) and {"key", "value", "created", "updated", "ttl"} <= {*kept}
    return has_fields and note.subject is not None and note.key is not None


def _is_live(note: Note) -> bool:
    """An item from an export of release 0.1.0 has its time to live only in its metadata."""
    minutes = None if note.expires_at else note.metadata["ttl"]
    return minutes is None or time.time() < note.created_at.timestamp() + 60 * minutes


def _fields(note: Note) -> dict[str, Any]:
    kept = note.metadata
    created, updated = (
        datetime.fromtimestamp(kept[name], timezone.utc) for name in ("created", "updated")
    )
    return {
        "namespace": _namespace(note.domain),
        "value": kept["value"],
        "created_at": created,
        "updated_at": updated,
    }


def _texts_at(value: Any, path: str) -> list[str]:
    return _strings(value) if path == "$" else get_text_at_path(value, path)


def _strings(value: Any) -> list[str]:
    if isinstance(value, Mapping):
        value = list(value.values())
    return (
        [text for part in value for text in _strings(part)]
        if isinstance(value, list)
        else [str(value)]
    )


def _fits(namespace: Namespace, condition: MatchCondition) -> bool:
    step = 1 if condition.match_type == "prefix" else -1
    pairs = zip(namespace[::step], condition.path[::step], strict=False)
    return len(namespace) >= len(condition.path) and all(
        wanted in ("*", label) for label, wanted in pairs
    )
