"""Notes."""

import copy
from collections.abc import Iterable, Mapping
from datetime import datetime, timezone
from itertools import islice
from typing import Any

from ._bridge import Config, Embed, Path, Store, awaitable
from ._errors import GovernanceViolationError, MemoryAnomalyError, PromptInjectionError, from_code
from ._results import (
    Forgotten,
    Json,
    Note,
    NoteList,
    Remembered,
    build,
    decision_of,
    findings_of,
    note_of,
)

# Python looks for Ctrl-C between batches.
_BATCH = 32


class MemoryManager:
    """One tenant's notes. Threads can share one, and processes can share its store.

    `config` is a YAML file's path, or a dict of the same shape that wins over the environment.
    `embed` turns a list of texts into a list of vectors, and `embed_id` names its model.
    """

    def __init__(
        self,
        data_dir: Path | None = None,
        *,
        tenant: str = "default",
        writer: str | None = None,
        config: Config = None,
        embed: Embed | None = None,
        embed_id: str | None = None,
    ) -> None:
        self._store = Store(data_dir, config, embed, embed_id, writer)
        self.tenant = tenant

    def for_tenant(self, tenant: str) -> "MemoryManager":
        """A manager for another tenant, which shares this one's store and models."""
        other = copy.copy(self)
        other.tenant = tenant
        return other

    def remember(
        self,
        content: str,
        source_type: str = "conversation",
        source_ref: str = "",
        domain: str = "general",
        evolve: bool = False,
        sync: bool = False,
        *,
        key: str | None = None,
        metadata: Any = None,
    ) -> tuple[Note, str]:
        """Screens a note and stores it durably. Returns it as kept, with the status "created".

        Raises `GovernanceViolationError` or `MemoryAnomalyError` if a control refuses.
        """
        if evolve:
            raise from_code("invalid_input", "vetmem has no `evolve`; replace a note by its `key`")
        if not isinstance(content, str):
            raise GovernanceViolationError("content must be a string")
        note = {
            "text": content,
            "source_type": source_type,
            "source_ref": source_ref,
            "domain": domain,
            "key": key,
            "metadata": metadata,
        }
        [outcome] = self.remember_many([note])
        if outcome.error or not outcome.note:
            raise outcome.error or from_code("not_found", "the note was stored, and then erased")
        return outcome.note, "created"

    def remember_many(self, notes: Iterable[str | Mapping[str, Any]]) -> list[Remembered]:
        """Remembers texts, or dicts with `text` and the other fields, using every core.

        A refusal is an outcome here, and not an exception. After Ctrl-C, what was stored stays.
        """
        if isinstance(notes, str):
            raise from_code("invalid_input", "expected several notes; use `remember` for one")
        rows = ({"text": note} if isinstance(note, str) else note for note in notes)
        outcomes: list[Remembered] = []
        while batch := list(islice(rows, _BATCH)):
            outcomes += map(_outcome, self._call("remember", batch))
        return outcomes

    def recall(
        self,
        query: str,
        domain: str | None = None,
        k: int = 10,
        include_links: bool = True,
        exclude_superseded: bool = True,
        include_expired: bool = False,
        caller: str | None = None,
        actor: str | None = None,
    ) -> NoteList:
        """The `k` best notes, by meaning and keyword. Later arguments are accepted and unused.

        Raises `GovernanceViolationError` if the query is refused, and `RecallTimeoutError`.
        """
        recalled = self._call("recall", {"query": query, "domain": domain, "k": k})
        if recalled["status"] != "ok":
            raise _violation(recalled)
        return NoteList(recalled["results"], recalled["withheld"])

    def get(self, note_id: str) -> Note:
        """One stored note. Raises `NotFoundError`."""
        return note_of(self._call("get", {"id": note_id}))

    def notes(
        self,
        *,
        domain: str | None = None,
        key: str | None = None,
        source_ref: str | None = None,
        writer: str | None = None,
    ) -> NoteList:
        """Every stored note that meets the conditions given, newest first."""
        return self._all(
            "list", {"domain": domain, "key": key, "source_ref": source_ref, "writer": writer}
        )

    def forget(
        self,
        note_id: str | None = None,
        *,
        source_ref: str | None = None,
        writer: str | None = None,
        since: datetime | None = None,
        all: bool = False,
        dry_run: bool = False,
    ) -> Forgotten:
        """Erases one note, or all notes and cache entries of a source, a writer or the tenant."""
        start = since and since.astimezone(timezone.utc).isoformat()
        which = {
            "id": note_id,
            "source_ref": source_ref,
            "writer": writer,
            "since": start,
            "all": all,
        }
        return build(Forgotten, self._call("preview_forget" if dry_run else "forget", which))

    def quarantine(self) -> NoteList:
        """The notes that wait for review, each with its `anomaly`."""
        return self._all("quarantine", {})

    def release(self, note_id: str) -> Note:
        """Moves a note from the quarantine into memory."""
        return note_of(self._call("release", {"id": note_id}))

    def reject(self, note_id: str) -> Forgotten:
        """Erases a quarantined note."""
        return build(Forgotten, self._call("reject", {"id": note_id}))

    def stats(self) -> dict[str, Any]:
        """Counts of the tenant's notes, as `vetmem stats --json` gives them."""
        return dict(self._call("stats", {}))

    aremember = awaitable(remember)
    aremember_many = awaitable(remember_many)
    arecall = awaitable(recall)
    aforget = awaitable(forget)
    aquarantine = awaitable(quarantine)
    arelease = awaitable(release)
    areject = awaitable(reject)

    def __repr__(self) -> str:
        return f"MemoryManager({self._store.data_dir!r}, tenant={self.tenant!r})"

    def _call(self, operation: str, arguments: object) -> Any:
        return self._store.call(operation, self.tenant, arguments)

    def _all(self, operation: str, conditions: Json) -> NoteList:
        notes, withheld, cursor = [], [], None
        while True:
            page = self._call(operation, {**conditions, "limit": 1000, "cursor": cursor})
            notes += page["notes"]
            withheld += page["withheld"]
            if (cursor := page["next"]) is None:
                return NoteList(notes, withheld)


def _violation(refusal: Json) -> GovernanceViolationError:
    findings = findings_of(refusal)
    is_injection = any(it.control == "injection" and it.severity == "high" for it in findings)
    return (PromptInjectionError if is_injection else GovernanceViolationError)(
        refusal["reason"], findings
    )


def _outcome(json: Json) -> Remembered:
    if "error" in json:
        return Remembered(status="failed", error=from_code(*json["error"]))
    error: Exception | None = None
    if json["status"] != "stored":
        decision = decision_of(json)
        error = (
            MemoryAnomalyError(json["reason"], decision, json["id"])
            if decision
            else _violation(json)
        )
    note = json["note"] and note_of(json["note"])
    return Remembered(status=json["status"], note=note, findings=findings_of(json), error=error)
