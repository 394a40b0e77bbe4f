"""What calls return. Later releases may add fields."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from datetime import datetime, timezone
from functools import cache
from json import dumps
from typing import Any, NamedTuple, TypeVar

from . import _native

T = TypeVar("T")
Json = Mapping[str, Any]


@cache
def _field_names(kind: type) -> list[str]:
    return [known.name for known in fields(kind)]


def build(kind: type[T], json: Json, **converted: Any) -> T:
    """The dataclass `kind`, from those of its fields that `json` has."""
    names = _field_names(kind)  # type: ignore[arg-type]
    return kind(**{name: json[name] for name in names if name in json} | converted)


@dataclass(frozen=True, kw_only=True)
class Finding:
    """One thing that a control found, at `text[start:end]` of the string that `field` points to."""

    control: str
    category: str
    rule: str
    severity: str
    score: float
    field: str
    start: int
    end: int
    message: str = ""
    """One sentence for the writer: what was seen, and what they can do about it."""


def findings_of(json: Json) -> list[Finding]:
    return [build(Finding, finding) for finding in json["findings"]]


@dataclass(frozen=True, kw_only=True)
class Verdict:
    """What would become of a text: `allow`, `redact` or `block`."""

    action: str
    text: str | None
    """What may be kept: the text itself, its redacted form, or None if it is blocked."""
    findings: list[Finding]
    findings_total: int
    code: str | None = None
    """If it is blocked, the stable name of the refusal: `size`, `injection` or `pii`."""
    reason: str | None = None


def verdict_of(json: Json, text: str) -> Verdict:
    kept = text if json["action"] == "allow" else json.get("text")
    return build(Verdict, json, text=kept, findings=findings_of(json))


@dataclass(frozen=True, kw_only=True)
class MemoryAnomalyDecision:
    """The anomaly gate's decision. The scores are None if it stopped short of scoring."""

    enabled: bool
    mode: str
    action: str
    flagged: bool
    reason: str
    content_hash: str
    score: float | None
    threshold: float | None
    memsad_score: float | None
    lexical_jsd: float | None
    max_similarity: float | None
    mean_similarity: float | None
    calibration_mean: float | None
    calibration_std: float | None
    reference_count: int
    signals: list[str]
    flood: dict[str, float] | None
    query_echo: dict[str, float] | None


def decision_of(json: Json) -> MemoryAnomalyDecision | None:
    return build(MemoryAnomalyDecision, json["anomaly"]) if json.get("anomaly") else None


class Content(NamedTuple):
    raw: str
    source_type: str
    source_ref: str


@dataclass(frozen=True, kw_only=True)
class Note:
    """A note as it is kept, after any redaction. Found ones have `score` and `similarity`."""

    id: str
    text: str
    domain: str
    key: str | None
    writer: str
    subject: str | None = None
    score: float | None = None
    status: str = field(repr=False)
    tenant: str = field(repr=False)
    source_type: str = field(repr=False)
    source_ref: str | None = field(repr=False)
    metadata: Any = field(repr=False)
    created_at: datetime = field(repr=False)
    anomaly: MemoryAnomalyDecision | None = field(repr=False)
    truncated: bool = field(default=False, repr=False)
    similarity: float | None = field(default=None, repr=False)
    trust: str = field(default="unknown", repr=False)
    at: datetime | None = field(default=None, repr=False)
    expires_at: datetime | None = field(default=None, repr=False)
    supersedes: str | None = field(default=None, repr=False)
    superseded_by: str | None = field(default=None, repr=False)
    held_by: str | None = field(default=None, repr=False)
    """The injection rule that sent it to quarantine, if one did."""
    key_alias: str | None = field(default=None, repr=False)
    """If its key was redacted, what can be given as `key` in place of the original."""
    source_alias: str | None = field(default=None, repr=False)
    subject_alias: str | None = field(default=None, repr=False)
    flood: str | None = field(default=None, repr=False)
    """If it was held as one of a flood, what all the notes of that flood have here."""
    related: Sequence["Note"] = field(default=(), repr=False, compare=False)
    """On a note that was just stored, the few of its subject that are most like it."""

    @property
    def content(self) -> Content:
        """The text and its source, in ZettelForge's shape."""
        return Content(self.text, self.source_type, self.source_ref or "")


def note_of(json: Json, related: Sequence[Note] = ()) -> Note:
    times = {name: _time(json[name]) for name in ("created_at", "at", "expires_at") if name in json}
    return build(Note, json, **times, anomaly=decision_of(json), related=related)


def _time(text: str) -> datetime:
    # Python 3.10 reads neither "Z" nor a fraction of just any length.
    seconds, _, fraction = text.removesuffix("Z").partition(".")
    try:
        return datetime.fromisoformat(f"{seconds}.{fraction[:6]:0<6}+00:00")
    except ValueError:
        # RFC 3339 has a year 0, and Python has not.
        return datetime.min.replace(tzinfo=timezone.utc)


@dataclass(frozen=True, kw_only=True)
class Withheld:
    """A note that was not served: `bad_seal` if tampered with, `policy` under today's rules."""

    id: str
    reason: str
    findings: list[Finding]


def _withheld(rows: Iterable[Json]) -> list[Withheld]:
    return [build(Withheld, row, findings=findings_of(row)) for row in rows]


class Export(list[dict[str, Any]]):
    """Rows of plain JSON. `withheld` names the records whose seal is broken."""

    def __init__(self, rows: Iterable[dict[str, Any]] = (), withheld: Iterable[Json] = ()) -> None:
        super().__init__(rows)
        self.withheld = _withheld(withheld)


def _quotation(note: Note) -> Json:
    role = note.metadata.get("role") if isinstance(note.metadata, dict) else None
    return {
        "at": (note.at or note.created_at).isoformat(),
        "source": note.source_ref or note.source_type,
        "trust": note.trust,
        "role": role if isinstance(role, str) else None,
        "text": note.text,
    }


class NoteList(list[Note]):
    """A list of notes. `withheld` names those that would have been among them."""

    def __init__(self, notes: Iterable[Json] = (), withheld: Iterable[Json] = ()) -> None:
        super().__init__(map(note_of, notes))
        self.withheld = _withheld(withheld)

    def to_prompt(self, max_chars: int = 4000) -> str:
        """The notes that fit, as a block for a prompt, each with its date, source and trust.

        No note can close the block, or pose as another. With no notes it is empty.
        """
        return _native.prompt_of(dumps([_quotation(note) for note in self]), max_chars)

    def __repr__(self) -> str:
        return f"NoteList({super().__repr__()}, withheld={self.withheld})"


@dataclass(frozen=True, kw_only=True)
class Remembered:
    """One note of a batch: `stored`, `blocked`, `quarantined`, or `failed` with its `error`."""

    status: str
    code: str | None = None
    """If it was refused or held, the stable name of the refusal."""
    unchanged: bool = False
    """Whether it was imported or is a turn of a chat, and the store has it already."""
    turns: Sequence["Remembered"] = ()
    """For a chat, the outcome of each turn."""
    note: Note | None = None
    findings: list[Finding] = field(default_factory=list)
    error: Exception | None = None
    """What `remember` would have raised."""
    related: Sequence[Note] = ()
    """If it was stored, the few notes of its subject that are most like it."""


@dataclass(frozen=True, kw_only=True)
class Forgotten:
    """What was erased, or would be."""

    notes: int
    quarantined: int
    cache_entries: int
    ids: list[str]
    token: str | None = field(default=None, repr=False, compare=False)
    """Of a dry run: it binds a later `forget` to exactly these records."""
    current_again: Sequence[str] = field(default=(), compare=False)
    """Of a dry run: the ids of the older notes that would be current again."""
