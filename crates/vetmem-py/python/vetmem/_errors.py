"""Exceptions. None repeats the text that caused it."""

from collections.abc import Sequence
from typing import Any

from ._results import Finding, MemoryAnomalyDecision


class VetmemError(Exception):
    """The base of them all. `code` names the kind, as the command line's JSON does."""

    code = "error"

    def __reduce__(self) -> tuple[Any, ...]:
        # Subclasses take other arguments than their message, and must still cross processes.
        return Exception.__new__, (type(self), *self.args), {**vars(self), "args": self.args}


class ConfigError(VetmemError, ValueError):
    """A setting is unknown or has a bad value."""


class InvalidInputError(VetmemError, ValueError):
    """An argument is malformed."""


class NotFoundError(VetmemError, LookupError):
    """The tenant has no such note."""


class RecallTimeoutError(VetmemError, TimeoutError):
    """A recall ran past `recall_timeout_seconds`."""


class GovernanceViolationError(VetmemError):
    """The size, injection or PII control refused. `findings` say where and why."""

    code = "blocked"

    def __init__(
        self, message: str, findings: Sequence[Finding] = (), refusal_code: str | None = None
    ) -> None:
        super().__init__(message)
        self.refusal_code = refusal_code
        self.findings = list(findings)


class PromptInjectionError(GovernanceViolationError):
    """The text gives orders to the model that would read it."""

    note_id: str | None = None
    """Set if the note waits in quarantine."""


class MemoryAnomalyError(VetmemError):
    """The anomaly gate stopped a note. `note_id` is set if it waits in quarantine."""

    code = "anomaly"

    def __init__(
        self, message: str, decision: MemoryAnomalyDecision, note_id: str | None = None
    ) -> None:
        super().__init__(message)
        self.decision = decision
        self.note_id = note_id


class SecurityViolation(VetmemError):
    """The cache's guard refused a query, a response or an access."""

    code = "blocked"

    def __init__(
        self, reason: str, tenant_id: str = "unknown", refusal_code: str | None = None
    ) -> None:
        super().__init__(f"[Security][tenant={tenant_id}] {reason}")
        self.refusal_code = refusal_code
        self.reason = reason
        self.tenant_id = tenant_id


_BY_CODE: dict[str, type[VetmemError]] = {
    "config": ConfigError,
    "invalid_input": InvalidInputError,
    "not_found": NotFoundError,
    "timeout": RecallTimeoutError,
}


def from_code(code: str, message: str) -> VetmemError:
    error = _BY_CODE.get(code, VetmemError)(message)
    error.code = code
    return error
