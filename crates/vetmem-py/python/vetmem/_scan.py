"""The controls on their own, for text that is kept somewhere else."""

import functools
import json
from collections.abc import Iterable
from typing import Any

from . import _native
from ._bridge import Config, Kind, Trust, awaitable, encode, native, sources, tenant_or_default
from ._calls import CheckedCalls, checked_of, request_of
from ._errors import GovernanceViolationError, PromptInjectionError
from ._results import Json, Verdict, verdict_of


class Scanner:
    """One policy, from a file, a dict or the environment. It opens no store."""

    def __init__(self, config: Config = None, *, tenant: str | None = None) -> None:
        self._scanner = native(_native.Scanner, *sources(config))
        self._tenant = tenant_or_default(tenant)

    def scan(
        self, text: str, kind: Kind = "note", *, trust: Trust | None = None, clean: bool = False
    ) -> Verdict:
        """Screens a `note` under `governance:`, or a `query` or `response` under `security:`.

        `trust` says who is speaking. With `clean`, each paragraph that holds an injection is
        replaced by a marker, and the verdict's `text` is the rest.
        """
        verdict = native(self._scanner.scan, text, kind, trust, clean, self._tenant)
        return verdict_of(json.loads(verdict), text)

    def check_calls(
        self,
        messages: Iterable[Any],
        *,
        tools: Iterable[Json] = (),
        subject: str | None = None,
        confirm: str | Iterable[str] = (),
        clean: bool = False,
    ) -> CheckedCalls:
        """Traces the tool calls of the last of `messages`, which are in OpenAI's shape.

        `confirm` has the codes that the user has given. They hold only for this scanner and
        `subject`. With `clean`, the result has the messages without their attacks.
        """
        request = encode(request_of(messages, tools, subject, confirm, clean))
        return checked_of(json.loads(native(self._scanner.check_calls, request, self._tenant)))

    ascan = awaitable(scan)
    acheck_calls = awaitable(check_calls)

    def __repr__(self) -> str:
        return "Scanner()"


@functools.cache
def _default() -> Scanner:
    return Scanner()


@functools.cache
def _injection_only() -> Scanner:
    enforced = {"enabled": True, "min_content_length": 0, "injection": {"mode": "block"}}
    return Scanner({"governance": {**enforced, "pii": {"enabled": False}}})


def scan(
    text: str,
    kind: Kind = "note",
    *,
    config: Config = None,
    trust: Trust | None = None,
    clean: bool = False,
) -> Verdict:
    """Says what would become of `text`. To use one `config` often, keep a `Scanner`."""
    scanner = _default() if config is None else Scanner(config)
    return scanner.scan(text, kind, trust=trust, clean=clean)


def check_calls(
    messages: Iterable[Any],
    *,
    tools: Iterable[Json] = (),
    subject: str | None = None,
    confirm: str | Iterable[str] = (),
    clean: bool = False,
) -> CheckedCalls:
    """As `Scanner.check_calls`, under the default settings. Its codes hold within this process."""
    return _default().check_calls(
        messages, tools=tools, subject=subject, confirm=confirm, clean=clean
    )


def require_no_prompt_injection(content: str, *, trust: Trust | None = None) -> str:
    """Returns `content`, or raises `PromptInjectionError`."""
    verdict = _injection_only().scan(content, trust=trust)
    if verdict.reason is None:
        return content
    error = PromptInjectionError if verdict.code == "injection" else GovernanceViolationError
    raise error(verdict.reason, verdict.findings, verdict.code)
