"""A LangGraph store: `pip install 'vetmem[langgraph]'`.

An item is a note. Its namespace is the note's domain, which is never redacted, so two users'
namespaces cannot merge. Its value is the note's metadata, and is screened with the text.
"""

import asyncio
import json
import operator
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import datetime, timezone
from typing import Any

from langgraph.store.base import (
    BaseStore,
    GetOp,
    Item,
    ListNamespacesOp,
    MatchCondition,
    Op,
    PutOp,
    Result,
    SearchItem,
    SearchOp,
    TTLConfig,
    get_text_at_path,
)

from ._errors import NotFoundError
from ._memory import MemoryManager
from ._results import Note

Namespace = tuple[str, ...]

_PREFIX = "langgraph:"
_MOST_RECALLED = 1000
_ORDERINGS = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}


class VetmemStore(BaseStore):
    """A `BaseStore` whose every `put` passes the controls, and raises as `remember` does."""

    supports_ttl = True

    def __init__(self, memory: MemoryManager, *, ttl: TTLConfig | None = None) -> None:
        self._memory = memory
        self.ttl_config = ttl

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
        """Erases the items that have expired, which reads already pass over. Says how many."""
        notes = [note for domain in self._domains() for note in self._memory.notes(domain=domain)]
        expired = [note for note in notes if not _is_live(note)]
        self._forget(expired)
        return len(expired)

    def __repr__(self) -> str:
        return f"VetmemStore({self._memory!r})"

    def _read(self, op: Op) -> Result:
        if isinstance(op, GetOp):
            for note in filter(_is_live, self._memory.notes(key=_key(op.namespace, op.key))):
                self._refresh(note, op.refresh_ttl)
                return Item(**{**_fields(note), "key": op.key})
        if isinstance(op, SearchOp):
            return self._search(op)
        if isinstance(op, ListNamespacesOp):
            conditions = op.match_conditions or ()
            domains = [
                it
                for it in self._domains()
                if all(_fits(_namespace(it), rule) for rule in conditions)
            ]
            live = (it for it in domains if any(map(_is_live, self._memory.notes(domain=it))))
            return sorted({_namespace(it)[: op.max_depth] for it in live})[
                op.offset : op.offset + op.limit
            ]
        return None

    def _put(self, op: PutOp) -> None:
        key = _key(op.namespace, op.key)
        earlier = self._memory.notes(key=key)
        if op.value is None:
            self._forget([*earlier, *earlier.withheld])
            return
        now = time.time()
        kept = {
            "key": op.key,
            "value": op.value,
            "created": next((it.metadata["created"] for it in earlier if _is_live(it)), now),
            "updated": now,
            "ttl": op.ttl,
        }
        paths = ["$"] if op.index is None else op.index or []
        texts = (
            _strings(op.value)
            if paths == ["$"]
            else [it for path in paths for it in get_text_at_path(op.value, path)]
        )
        # The key keeps two items with one value from collapsing as repeats.
        text = "\n".join([*texts, f"({op.key})"])
        self._memory.remember(
            text, "langgraph", domain=_domain(op.namespace), key=key, metadata=kept
        )

    def _search(self, op: SearchOp) -> list[SearchItem]:
        prefix, end = op.namespace_prefix, op.offset + op.limit
        domains = [it for it in self._domains() if _namespace(it)[: len(prefix)] == prefix]

        def is_wanted(note: Note) -> bool:
            return (
                note.domain in domains
                and _is_live(note)
                and _matches(note.metadata["value"], op.filter or {})
            )

        found: list[Note] = []
        if op.query and domains:
            only = domains[0] if len(domains) == 1 else None
            k = min(max(end, 1), _MOST_RECALLED) if only and not op.filter else _MOST_RECALLED
            found += filter(is_wanted, self._memory.recall(op.query, only, k))
        if len(found) < end:
            ranked = {note.id for note in found}
            rest = [
                it
                for domain in domains
                for it in self._memory.notes(domain=domain)
                if it.id not in ranked
            ]
            found += sorted(filter(is_wanted, rest), key=lambda note: note.metadata["created"])
        for note in found[op.offset : end]:
            self._refresh(note, op.refresh_ttl)
        return [SearchItem(**_fields(note), score=note.score) for note in found[op.offset : end]]

    def _refresh(self, note: Note, is_wanted: bool) -> None:
        """Writes the item again, since its time runs from its last write."""
        if not is_wanted or note.metadata["ttl"] is None:
            return
        # Under a redacted key, this would make a second item.
        for current in self._memory.notes(key=note.key):
            if current.id == note.id:
                row = {"text": current.text, "source_type": "langgraph", "domain": current.domain}
                self._memory.remember_many(
                    [{**row, "key": current.key, "metadata": current.metadata}]
                )

    def _forget(self, notes: Iterable[Any]) -> None:
        for note in notes:
            with suppress(NotFoundError):
                self._memory.forget(note.id)

    def _domains(self) -> list[str]:
        return [domain for domain in self._memory.stats()["domains"] if domain.startswith(_PREFIX)]


def _domain(namespace: Namespace) -> str:
    return _PREFIX + json.dumps(namespace, ensure_ascii=False, separators=(",", ":"))


def _namespace(domain: str) -> Namespace:
    return tuple(json.loads(domain.removeprefix(_PREFIX)))


def _key(namespace: Namespace, key: str) -> str:
    return _domain((*namespace, key))


def _is_live(note: Note) -> bool:
    minutes = note.metadata["ttl"]
    return minutes is None or time.time() < note.created_at.timestamp() + 60 * minutes


def _fields(note: Note) -> dict[str, Any]:
    kept = note.metadata
    created, updated = (
        datetime.fromtimestamp(kept[it], timezone.utc) for it in ("created", "updated")
    )
    return {
        "namespace": _namespace(note.domain),
        "key": kept["key"],
        "value": kept["value"],
        "created_at": created,
        "updated_at": updated,
    }


def _strings(value: Any) -> list[str]:
    if isinstance(value, Mapping):
        value = list(value.values())
    return (
        [it for part in value for it in _strings(part)] if isinstance(value, list) else [str(value)]
    )


def _fits(namespace: Namespace, condition: MatchCondition) -> bool:
    step = 1 if condition.match_type == "prefix" else -1
    pairs = zip(namespace[::step], condition.path[::step], strict=False)
    return len(namespace) >= len(condition.path) and all(
        wanted in ("*", label) for label, wanted in pairs
    )


def _matches(value: Any, wanted: Any) -> bool:
    if not isinstance(wanted, Mapping):
        return bool(value == (list(wanted) if isinstance(wanted, tuple) else wanted))
    if any(name.startswith("$") for name in wanted):
        return all(_compares(value, name, operand) for name, operand in wanted.items())
    return isinstance(value, Mapping) and all(
        _matches(value.get(name), it) for name, it in wanted.items()
    )


def _compares(value: Any, name: str, operand: Any) -> bool:
    if name in ("$eq", "$ne"):
        return bool(value == operand) == (name == "$eq")
    if name not in _ORDERINGS:
        raise ValueError(f"Unsupported operator: {name}")
    try:
        return bool(_ORDERINGS[name](float(value), float(operand)))
    except (TypeError, ValueError):
        return False
