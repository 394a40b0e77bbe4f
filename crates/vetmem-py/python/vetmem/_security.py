"""Zerda's security guard."""

import hashlib
import hmac
import json
import logging
import os
import time
import uuid
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field, replace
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


@dataclass
class IntelligentCacheEntry:
    """An entry in a cache of your own. It starts with Zerda's hash, which anyone can compute.

    A guard that has a secret accepts it only after `SecurityGuard.sign_entry`.
    """

    entry_id: str = field(default_factory=lambda: str(uuid.uuid4()))
    tenant_id: str = "default"
    namespace: str = "global"
    raw_query: str = ""
    normalized_query: str = ""
    response: Any = None
    response_tokens: int = 0
    query_tokens: int = 0
    embedding: Any = field(default=None, repr=False)
    embedding_model: str = ""
    created_at: float = field(default_factory=time.time, kw_only=True)
    ttl_s: float | None = field(default=None, kw_only=True)
    is_shared: bool = field(default=False, kw_only=True)
    content_hash: str = field(default="", repr=False, kw_only=True)

    def __post_init__(self) -> None:
        self.content_hash = self.content_hash or self._compute_hash()

    def _compute_hash(self) -> str:
        content = f"{self.normalized_query}:{self.response}"
        return hashlib.sha256(content.encode(errors="surrogatepass")).hexdigest()


class SecurityGuard:
    """Validates, scrubs and signs what goes into a cache. Threads can share one."""

    def __init__(self, config: SecurityConfig | None = None) -> None:
        config = config or SecurityConfig()
        self._guard = native(_native.Guard, encode_settings(asdict(config)))
        self._has_secret = bool(config.hmac_secret)
        self._shown = repr(config)

    def validate_query(self, query: str, tenant_id: str = "default") -> None:
        """Raises `SecurityViolation` unless `query` is a string, short enough and no injection."""
        if not isinstance(query, str):
            raise SecurityViolation("Query must be a string", tenant_id)
        _require(lambda: self._guard.validate_query(query, str(tenant_id)), tenant_id)

    def validate_response(self, response: Any, tenant_id: str = "default") -> None:
        """The same for a response. Its length is that of `str(response)`."""
        shown = str(response)
        try:
            encoded = encode(response)
        except InvalidInputError:
            encoded = json.dumps(shown, ensure_ascii=False)
        _require(lambda: self._guard.validate_response(encoded, shown, str(tenant_id)), tenant_id)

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

    def sign_entry(self, entry: IntelligentCacheEntry) -> IntelligentCacheEntry:
        """A copy with this guard's hash. With a secret, that covers its tenant and sharing too."""
        return replace(entry, content_hash=self._hash_of(entry))

    def _hash_of(self, entry: IntelligentCacheEntry) -> str:
        if not self._has_secret:
            return entry._compute_hash()
        query = ascii([entry.namespace, entry.raw_query, entry.normalized_query])
        content = query, ascii(str(entry.response))
        return native(self._guard.hash_entry, str(entry.tenant_id), *content, bool(entry.is_shared))

    def verify_entry_integrity(self, entry: Any) -> bool:
        """Whether `entry` is as this guard signed it, or as a manager with its secret gave it."""
        if isinstance(entry, IntelligentCacheEntry):
            stored, computed = ascii(entry.content_hash)[1:-1], self._hash_of(entry)
            is_intact = hmac.compare_digest(stored, computed)
            if not is_intact:
                # With more digits, the log would sign a forged entry.
                message = "entry_integrity_failed stored=%s computed=%s"
                logging.getLogger("vetmem").error(message, stored[:8], computed[:8])
            return is_intact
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
