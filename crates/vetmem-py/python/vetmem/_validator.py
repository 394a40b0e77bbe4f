"""ZettelForge's validator."""

import dataclasses
from typing import Any

from ._errors import GovernanceViolationError, PromptInjectionError
from ._scan import Scanner


class GovernanceValidator:
    """The size, injection and PII controls, for a note that is kept somewhere else.

    Each config is a dict or a dataclass with the keys of `governance.pii` or `governance.limits`.
    `governance_dir` changes nothing.
    """

    def __init__(
        self, governance_dir: Any = None, pii_config: Any = None, limits_config: Any = None
    ) -> None:
        self.governance_dir = governance_dir
        stated = {"pii": pii_config, "limits": limits_config}
        blocks = {name: _settings(block) for name, block in stated.items() if block is not None}
        self._scanner = Scanner({"governance": blocks})

    def validate_operation(self, operation: str, data: Any = None) -> tuple[bool, list[str]]:
        """Whether `data` has the right type for `operation`, and what is wrong if not."""
        if operation == "remember" and not isinstance(data, str) and not hasattr(data, "content"):
            return False, ["GOV-011: what is to be remembered must be a string, or have `content`"]
        return True, []

    def validate_remember(self, content: str) -> str:
        """Returns `content` as it may be stored, or raises `GovernanceViolationError`."""
        if not isinstance(content, str):
            raise GovernanceViolationError("GOV-011: content must be a string")
        verdict = self._scanner.scan(content)
        if verdict.reason is not None:
            is_injection = verdict.code == "injection"
            error = PromptInjectionError if is_injection else GovernanceViolationError
            raise error(verdict.reason, verdict.findings, verdict.code)
        return verdict.text or ""

    def enforce(self, operation: str, data: Any = None) -> str:
        """As `validate_remember` for `remember`. Otherwise a string passes as it is."""
        is_valid, violations = self.validate_operation(operation, data)
        if not is_valid:
            raise GovernanceViolationError(f"Governance violation in {operation}: {violations[0]}")
        if operation != "remember":
            return data if isinstance(data, str) else ""
        content = getattr(data, "content", data)
        return self.validate_remember(getattr(content, "raw", content))


def _settings(block: Any) -> Any:
    if dataclasses.is_dataclass(block) and not isinstance(block, type):
        return dataclasses.asdict(block)
    return getattr(block, "__dict__", block)
