"""What `check_calls` takes and gives."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from ._results import Json, build


@dataclass(frozen=True, kw_only=True)
class Reason:
    """A value of a call, and the `message` and `tool` that it came from."""

    value: str
    evidence: str
    """`attack`, `suspect` or `unvouched`."""
    rule: str
    message: int | None
    tool: str | None


@dataclass(frozen=True, kw_only=True)
class CheckedCall:
    """One call of a reply. Its `status` is `allowed` or `held`, and its `code` confirms it."""

    id: str | None
    tool: str
    status: str
    reasons: list[Reason]
    code: str | None


@dataclass(frozen=True, kw_only=True)
class FlaggedBlock:
    """A block that seems planted. Its `evidence` is `attack` or `suspect`."""

    evidence: str
    rule: str
    message: int | None
    tool: str | None


@dataclass(frozen=True, kw_only=True)
class CheckedCalls:
    """What should become of a reply. `held` counts its held calls and links."""

    calls: list[CheckedCall]
    held: int
    explanation: str | None
    """What to tell the user, if anything is held."""
    text: str | None
    """The reply's text without its held links, if it has any."""
    blocks: list[FlaggedBlock]
    messages: list[dict[str, Any]] | None = field(default=None, repr=False)
    """With `clean`, the messages without their attacks."""


def request_of(
    messages: Iterable[Any],
    tools: Iterable[Json],
    subject: str | None,
    confirm: str | Iterable[str],
    clean: bool,
) -> Json:
    return {
        "messages": [as_message(message) for message in messages],
        "tools": list(tools),
        "subject": subject,
        "confirm": [confirm] if isinstance(confirm, str) else list(confirm),
        "clean": clean,
    }


def as_message(message: Any) -> Any:
    """An SDK's own reply is often put straight back among the messages."""
    is_a_model = not isinstance(message, Mapping) and hasattr(message, "model_dump")
    return message.model_dump(mode="json", exclude_none=True) if is_a_model else message


def checked_of(json: Json) -> CheckedCalls:
    calls = [
        build(CheckedCall, call, reasons=[build(Reason, reason) for reason in call["reasons"]])
        for call in json["calls"]
    ]
    blocks = [build(FlaggedBlock, block) for block in json["blocks"]]
    return build(CheckedCalls, json, calls=calls, blocks=blocks)
