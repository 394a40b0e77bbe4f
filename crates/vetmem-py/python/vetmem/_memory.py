"""Notes."""

import asyncio
import copy
import os
from collections.abc import Iterable, Mapping
from datetime import datetime
from itertools import islice
from typing import Any, overload

from ._bridge import (
    UNSET,
    Config,
    Embed,
    Kind,
    Path,
    Progress,
    Store,
    Time,
    Trust,
    Unset,
    awaitable,
    stated,
    tenant_or_default,
    with_times_as_text,
)
from ._calls import CheckedCalls, as_message, checked_of, request_of
from ._errors import GovernanceViolationError, MemoryAnomalyError, PromptInjectionError, from_code
from ._ingested import Ingested, ingested_of
from ._results import (
    Export,
    Forgotten,
    Json,
    Note,
    NoteList,
    Remembered,
    Verdict,
    build,
    decision_of,
    findings_of,
    note_of,
    verdict_of,
)

# Python looks for Ctrl-C between batches.
_BATCH = 32


class MemoryManager:
    """One tenant's notes. Threads can share one, and processes can share its store.

    With no `tenant`, it is `VETMEM_TENANT`, or else "default".
    `config` is a YAML file's path, or a dict of the same shape that wins over the environment.
    `embed` turns a list of texts into a list of vectors, and `embed_id` names its model.
    """

    def __init__(
        self,
        data_dir: Path | None = None,
        *,
        tenant: str | None = None,
        writer: str | None = None,
        config: Config = None,
        embed: Embed | None = None,
        embed_id: str | None = None,
    ) -> None:
        self._store = Store(data_dir, config, embed, embed_id, writer)
        self.tenant = tenant_or_default(tenant)

    def for_tenant(self, tenant: str) -> "MemoryManager":
        """A manager for another tenant, which shares this one's store and models."""
        other = copy.copy(self)
        other.tenant = tenant
        return other

    @overload
    def remember(
        self,
        content: str,
        source_type: str = ...,
        source_ref: str = ...,
        domain: str = ...,
        evolve: bool = ...,
        sync: bool = ...,
        *,
        key: str | None = ...,
        metadata: Any = ...,
        subject: str | None = ...,
        at: Time | None = ...,
        ttl_s: float | None = ...,
        supersedes: str | None = ...,
        trust: Trust | None = ...,
    ) -> tuple[Note, str]: ...

    @overload
    def remember(
        self,
        *,
        messages: Iterable[Any],
        source_type: str = ...,
        source_ref: str = ...,
        domain: str = ...,
        metadata: Any = ...,
        subject: str | None = ...,
        at: Time | None = ...,
        ttl_s: float | None = ...,
        trust: Trust | None = ...,
    ) -> list[Remembered]: ...

    def remember(
        self,
        content: str | None = None,
        source_type: str = "conversation",
        source_ref: str = "",
        domain: str = "general",
        evolve: bool = False,
        sync: bool = False,
        *,
        key: str | None = None,
        metadata: Any = None,
        subject: str | None = None,
        at: Time | None = None,
        ttl_s: float | None = None,
        supersedes: str | None = None,
        trust: Trust | None = None,
        messages: Iterable[Any] | None = None,
    ) -> tuple[Note, str] | list[Remembered]:
        """Screens a note and stores it durably. Returns it as kept, with the status "created".

        `subject` is whom it belongs to, `trust` who is speaking, `at` when it happened, and
        `supersedes` the id of a note that it outdates. The returned note's `related` are the
        likely ones.
        Raises `GovernanceViolationError` or `MemoryAnomalyError` if a control refuses.

        With `messages` in OpenAI's shape, each new turn becomes a note at its role's trust, and
        this returns the outcome of each turn, as `remember_many` does.
        """
        if evolve:
            raise from_code("invalid_input", "vetmem has no `evolve`; replace a note by its `key`")
        if messages is None and not isinstance(content, str):
            raise GovernanceViolationError("content must be a string")
        note = {
            "text": content,
            "source_type": source_type,
            "source_ref": source_ref,
            "domain": domain,
            "key": key,
            "metadata": metadata,
            "subject": subject,
            "at": at,
            "ttl_s": ttl_s,
            "supersedes": supersedes,
            "trust": trust,
        }
        if messages is not None:
            note["messages"] = with_times_as_text([as_message(message) for message in messages])
        [outcome] = self.remember_many([note])
        if outcome.turns:
            return list(outcome.turns)
        if outcome.error or not outcome.note:
            raise outcome.error or from_code("not_found", "the note was stored, and then erased")
        return outcome.note, "created"

    def remember_many(self, notes: Iterable[str | Mapping[str, Any]]) -> list[Remembered]:
        """Remembers texts, or dicts with `text` and the other fields, using every core.

        A refusal is an outcome here, and not an exception. After Ctrl-C, what was stored stays.
        """
        if isinstance(notes, str):
            raise from_code("invalid_input", "expected several notes; use `remember` for one")
        return store_all(self._store, "remember_many", self.tenant, map(_row, notes))

    def ingest(
        self,
        paths: Path | Iterable[Path],
        *,
        subject: str | None = None,
        trust: Trust | None = None,
        domain: str | None = None,
        at: Time | None = None,
        prune: bool = False,
        dry_run: bool = False,
        restore: bool = False,
        progress: Progress | None = None,
    ) -> Ingested:
        """Reads files and folders into notes. Run again, it stores only what has changed.

        `at` is the time of all but mail and chats. `prune` also forgets the files under `paths`
        that are gone, and `restore` takes in the passages that were erased. `progress` is given
        the file at hand, the files done and their number. A refused passage or a broken file is
        an outcome, and not an exception. After Ctrl-C, what was stored stays.
        """
        listed = [paths] if isinstance(paths, str | os.PathLike) else paths
        request = {
            "paths": [os.path.expanduser(path) for path in listed],
            "subject": subject,
            "trust": trust,
            "domain": domain,
            "at": with_times_as_text(at),
            "prune": prune,
            "restore": restore,
            "dry_run": dry_run,
        }
        return ingested_of(self._store.ingest(self.tenant, request, progress))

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
        *,
        subject: str | None = None,
        filter: Mapping[str, Any] | None = None,
        min_similarity: float | None = None,
        trust: Trust | None = None,
        reveal: bool = False,
        as_of: Time | None = None,
        all_subjects: bool = False,
    ) -> NoteList:
        """The `k` best of the common notes and those of `subject`, by meaning and keyword.

        `filter` is such as `{"metadata.plan": "pro", "at": {"$lt": "2025-01-01"}}`. `reveal` puts
        back the originals of each result's own pseudonyms, and is audited. Superseded and
        expired notes are never given, and asking for them is an error. vetmem has no links, and
        takes the writer from the manager, so `include_links`, `caller` and `actor` change nothing.
        `as_of` leaves out what happened later, and counts as current what was current then.
        `all_subjects` searches everyone's notes, and is audited.

        Raises `GovernanceViolationError` if the query is refused, and `RecallTimeoutError`.
        """
        if not exclude_superseded:
            raise from_code("invalid_input", "`exclude_superseded` must be true; use `history`")
        if include_expired:
            raise from_code(
                "invalid_input", "`include_expired` must be false: such notes are erased"
            )
        request = {
            "query": query,
            "domain": domain,
            "k": k,
            "subject": subject,
            "filter": with_times_as_text(filter),
            "min_similarity": min_similarity,
            "trust": trust,
            "reveal": reveal,
            "as_of": with_times_as_text(as_of),
            "all_subjects": all_subjects,
        }
        return results_of(self._call("recall", request))

    def scan(
        self, text: str, kind: Kind = "note", *, trust: Trust | None = None, clean: bool = False
    ) -> Verdict:
        """As `Scanner.scan`, under this tenant's settings."""
        request = {"text": text, "as": kind, "trust": trust, "clean": clean}
        return verdict_of(self._call("scan", request), text)

    def check_calls(
        self,
        messages: Iterable[Any],
        *,
        tools: Iterable[Json] = (),
        subject: str | None = None,
        confirm: str | Iterable[str] = (),
        clean: bool = False,
    ) -> CheckedCalls:
        """As `Scanner.check_calls`. What is held is audited, and a code holds in every process."""
        return checked_of(
            self._call("check_calls", request_of(messages, tools, subject, confirm, clean))
        )

    def rescan(self, *, dry_run: bool = True) -> dict[str, Any]:
        """What these settings withhold or redact of what is stored, as `vetmem rescan` gives it.

        Unless it is a `dry_run`, the records are redacted on disk too.
        """
        return dict(self._call("rescan", {"dry_run": dry_run}))

    def get(self, note_id: str) -> Note:
        """One stored note. Raises `NotFoundError`."""
        return note_of(self._call("get_note", {"id": note_id}))

    def history(self, note_id: str) -> NoteList:
        """A note with those that it supersedes or that supersede it, newest first."""
        return self._notes("history", {"id": note_id})

    def notes(
        self,
        *,
        domain: str | None = None,
        key: str | None = None,
        source_ref: str | None = None,
        writer: str | None = None,
        subject: str | None = None,
        filter: Mapping[str, Any] | None = None,
    ) -> NoteList:
        """Every stored note that meets the conditions given, at one moment, newest first."""
        conditions = {
            "domain": domain,
            "key": key,
            "source_ref": source_ref,
            "writer": writer,
            "subject": subject,
            "filter": with_times_as_text(filter),
        }
        return self._notes("list_notes", conditions)

    def forget(
        self,
        note_id: str | Unset = UNSET,
        *,
        source_ref: str | Unset = UNSET,
        writer: str | Unset = UNSET,
        since: datetime | Unset = UNSET,
        all: bool = False,
        dry_run: bool = False,
        subject: str | Unset = UNSET,
        key: str | Unset = UNSET,
        token: str | Unset = UNSET,
    ) -> Forgotten:
        """Erases one note, or the notes and cache entries of a subject, source, writer or tenant.

        With another argument, `subject` narrows it. An argument that is None or empty is an error.
        A `dry_run` gives a `token`. With that, nothing is erased if the records have changed since,
        and the error's `code` is `conflict`.
        """
        request = stated(
            id=note_id,
            key=key,
            source_ref=source_ref,
            writer=writer,
            since=with_times_as_text(since),
            subject=subject,
            all=all,
            dry_run=dry_run,
            token=token,
        )
        return build(Forgotten, self._call("forget_many", request))

    def sweep(self) -> Forgotten:
        """Erases the tenant's notes and cache entries that have expired."""
        return build(Forgotten, self._call("sweep", {}))

    def export(self, *, subject: str | Unset = UNSET, reveal: bool = False) -> Export:
        """The tenant's notes, or all that is kept about `subject`, as `vetmem export` gives it.

        `reveal` puts back the originals of each note's own pseudonyms, and is audited.
        """
        exported = self._call("export", stated(subject=subject, reveal=reveal))
        return Export(exported["rows"], exported["withheld"])

    def import_rows(
        self, rows: Iterable[Mapping[str, Any]], *, restore: bool = False
    ) -> list[Remembered]:
        """Puts the rows of an export through the controls, into this tenant.

        What was erased is left out, with the code `erased`, unless `restore` is true.
        """
        return store_all(self._store, "import", self.tenant, rows, restore=restore)

    def quarantine(self) -> NoteList:
        """The notes that wait for review, each with its `anomaly` or `held_by`."""
        return self._notes("list_quarantine", {})

    def review(self, note_id: str) -> dict[str, Any]:
        """A held `note`, with the stored one that it `replaces` and a `token` for `release`."""
        return dict(self._call("review", {"id": note_id}))

    def release(self, note_id: str, *, token: str | None = None) -> Note:
        """Moves a note from the quarantine into memory. With a token, only as it was reviewed."""
        return note_of(self._call("release", {"id": note_id, "token": token}))

    def reject(self, note_id: str) -> Forgotten:
        """Erases a quarantined note."""
        return build(Forgotten, self._call("reject", {"id": note_id}))

    def audit(
        self,
        *,
        action: str | None = None,
        writer: str | None = None,
        rule: str | None = None,
        since: datetime | None = None,
        until: datetime | None = None,
        limit: int = 50,
    ) -> list[dict[str, Any]]:
        """The tenant's latest decisions that meet the conditions given, newest first."""
        wanted = {"action": action, "writer": writer, "rule": rule, "since": since, "until": until}
        request = {**with_times_as_text(wanted), "limit": limit}
        return list(self._call("audit", request)["events"])

    def incidents(self, request: str | None = None, *, limit: int = 50) -> list[dict[str, Any]]:
        """What the gateway found lately, or in the request with this `X-Vetmem-Request`."""
        return list(self._call("incidents", {"request": request, "limit": limit})["incidents"])

    def stats(self) -> dict[str, Any]:
        """Counts of the tenant's notes, as `vetmem stats --json` gives them."""
        return dict(self._call("stats", {}))

    async def aremember(self, *args: Any, **kwargs: Any) -> Any:
        """As `remember`, on a thread."""
        return await asyncio.to_thread(self.remember, *args, **kwargs)

    aremember_many = awaitable(remember_many)
    aingest = awaitable(ingest)
    arecall = awaitable(recall)
    acheck_calls = awaitable(check_calls)
    ahistory = awaitable(history)
    asweep = awaitable(sweep)
    aexport = awaitable(export)
    aimport_rows = awaitable(import_rows)
    aforget = awaitable(forget)
    aquarantine = awaitable(quarantine)
    arelease = awaitable(release)
    areject = awaitable(reject)

    def __repr__(self) -> str:
        return f"MemoryManager({self._store.data_dir!r}, tenant={self.tenant!r})"

    def _call(self, operation: str, arguments: object) -> Any:
        return self._store.call(operation, self.tenant, arguments)

    def _notes(self, operation: str, arguments: Json) -> NoteList:
        page = self._call(operation, arguments)
        return NoteList(page["notes"], page["withheld"])


def store_all(
    store: Store, operation: str, tenant: str | None, rows: Iterable[Json], **options: object
) -> list[Remembered]:
    outcomes: list[Remembered] = []
    waiting = iter(rows)
    while batch := list(islice(waiting, _BATCH)):
        outcomes += map(
            _outcome, store.call(operation, tenant, {"rows": batch, **options})["results"]
        )
    return outcomes


def _row(note: str | Json) -> Json:
    if isinstance(note, str):
        return {"text": note}
    has_time = isinstance(note, Mapping) and "at" in note
    return {**note, "at": with_times_as_text(note["at"])} if has_time else note


def results_of(recalled: Json) -> NoteList:
    if recalled["status"] != "ok":
        raise _violation(recalled)
    return NoteList(recalled["results"], recalled["withheld"])


def _violation(refusal: Json) -> GovernanceViolationError:
    if refusal["code"] != "injection":
        return GovernanceViolationError(refusal["reason"], findings_of(refusal), refusal["code"])
    error = PromptInjectionError(refusal["reason"], findings_of(refusal), refusal["code"])
    error.note_id = refusal.get("id")
    return error


def _outcome(json: Json) -> Remembered:
    if "error" in json:
        return Remembered(status="failed", error=from_code(**json["error"]))
    error: Exception | None = None
    if json["status"] != "stored":
        decision = decision_of(json)
        error = (
            MemoryAnomalyError(json["reason"], decision, json["id"])
            if decision and json["code"] == "anomaly"
            else _violation(json)
        )
    related = [note_of(hit) for hit in json.get("related", ())]
    note = note_of(json["note"], related) if json.get("note") else None
    return Remembered(
        status=json["status"],
        code=json.get("code"),
        unchanged=json.get("unchanged", False),
        turns=[_outcome(turn) for turn in json.get("turns", ())],
        note=note,
        findings=findings_of(json),
        error=error,
        related=related,
    )
