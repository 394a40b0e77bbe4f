"""Zerda's security guard."""

import json
import os
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

from . import _native
from ._bridge import Path, encode, encode_settings, native
from ._cache import CacheEntry
from ._errors import InvalidInputError, SecurityViolation


def _secret_from_environment() -> str | None:
    return os.environ.get("VETMEM_SECURITY__HMAC_SECRET") or os.environ.get("ZERDA_HMAC_SECRET")


@dataclass
class SecurityConfig:
    """The `security:` block. Lengths count characters."""

    max_query_length: int = 8192
    max_response_length: int = 65536
    enable_injection_check: bool = True
    injection_patterns_path: Path | None = None
    enable_pii_scrub: bool = False
    hmac_secret: str | None = field(default_factory=_secret_from_environment, repr=False)
    injection: Mapping[str, Any] = field(default_factory=dict)
    """`mode`, `literal`, `rules_path`, `disabled_rules`, `learned` and `threshold`."""


class SecurityGuard:
    """Validates, scrubs and signs what goes into a cache. Threads can share one."""

    def __init__(self, config: SecurityConfig | None = None) -> None:
        config = config or SecurityConfig()
        self._guard = native(_native.Guard, encode_settings(asdict(config)))
        self._shown = repr(config)

    def validate_query(self, query: str, tenant_id: str = "default") -> None:
        """Raises `SecurityViolation` unless `query` is a string, short enough and no injection."""
        if not isinstance(query, str):
            raise SecurityViolation("Query must be a string", tenant_id)
        _require(lambda: self._guard.validate_query(query, str(tenant_id)), tenant_id)

    def validate_response(self, response: Any, tenant_id: str = "default") -> None:
        """The same for a response. Whatever is not JSON is checked as `str` gives it."""
        try:
            encoded = encode(response)
        except InvalidInputError:
            encoded = json.dumps(str(response), ensure_ascii=False)
        _require(lambda: self._guard.validate_response(encoded, str(tenant_id)), tenant_id)

    def enforce_tenant_access(
        self, requesting_tenant: str, entry_tenant: str, is_shared: bool
    ) -> None:
        """Raises `SecurityViolation` unless the entry is the tenant's own, or shared."""
        # A row from a database has 0 and 1 for its flags, and may number its tenants.
        asker, owner = str(requesting_tenant), str(entry_tenant)
        _require(lambda: self._guard.enforce_tenant_access(asker, owner, bool(is_shared)), asker)

    def scrub_pii(self, text: str) -> str:
        """Replaces PII with placeholders such as `[EMAIL]`, if `enable_pii_scrub` is set."""
        return native(self._guard.scrub_pii, text)

    def sign_content(self, content: str) -> str:
        """The HMAC-SHA256 of `content` in hex, or "" if there is no secret."""
        return native(self._guard.sign_content, content)

    def verify_content(self, content: str, signature: str) -> bool:
        """Checks a signature in constant time. With no secret, every signature passes."""
        try:
            return native(self._guard.verify_content, content, signature)
        except InvalidInputError:
            return False

    def verify_entry_integrity(self, entry: Any) -> bool:
        """Whether `entry` is a `CacheEntry` as a manager with this guard's secret gave it."""
        if not isinstance(entry, CacheEntry):
            return False
        plain = {"tenant_id": str(entry.tenant_id), "is_shared": bool(entry.is_shared)}
        try:
            return native(self._guard.verify_entry, encode(vars(entry) | plain))
        except InvalidInputError:
            return False

    def __repr__(self) -> str:
        return f"SecurityGuard({self._shown})"


def _require(check: Callable[[], tuple[str, str] | None], tenant_id: str) -> None:
    try:
        refusal = native(check)
    except InvalidInputError as error:
        refusal = str(error), error.code
    if refusal is not None:
        reason, code = refusal
        raise SecurityViolation(reason, tenant_id, code)
