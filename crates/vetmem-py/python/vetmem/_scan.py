"""The controls on their own, for text that is kept somewhere else."""

import functools
import json
from typing import Literal

from . import _native
from ._bridge import Config, awaitable, native, sources
from ._errors import GovernanceViolationError, PromptInjectionError
from ._results import Verdict, build, findings_of

Kind = Literal["note", "query", "response"]


class Scanner:
    """One policy, from a file, a dict or the environment. It opens no store."""

    def __init__(self, config: Config = None) -> None:
        self._scanner = native(_native.Scanner, *sources(config))

    def scan(self, text: str, kind: Kind = "note") -> Verdict:
        """Screens a `note` under `governance:`, or a `query` or `response` under `security:`."""
        verdict = json.loads(native(self._scanner.scan, text, kind))
        kept = text if verdict["action"] == "allow" else verdict.get("text")
        return build(Verdict, verdict, text=kept, findings=findings_of(verdict))

    ascan = awaitable(scan)

    def __repr__(self) -> str:
        return "Scanner()"


@functools.cache
def _default() -> Scanner:
    return Scanner()


@functools.cache
def _injection_only() -> Scanner:
    return Scanner(
        {"governance": {"enabled": True, "min_content_length": 0, "pii": {"enabled": False}}}
    )


def scan(text: str, kind: Kind = "note", *, config: Config = None) -> Verdict:
    """Says what would become of `text`. To use one `config` often, keep a `Scanner`."""
    return (_default() if config is None else Scanner(config)).scan(text, kind)


def require_no_prompt_injection(content: str) -> str:
    """Returns `content`, or raises `PromptInjectionError`."""
    verdict = _injection_only().scan(content)
    if verdict.reason is None:
        return content
    is_injection = verdict.findings[0].control == "injection"
    error = PromptInjectionError if is_injection else GovernanceViolationError
    raise error(verdict.reason, verdict.findings)
