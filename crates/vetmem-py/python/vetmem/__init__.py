"""Long-term memory and a response cache for LLM agents, which vet everything going in and out."""

from ._cache import CacheEntry, CacheManager, CacheResult
from ._calls import CheckedCall, CheckedCalls, FlaggedBlock, Reason
from ._errors import (
    ConfigError,
    GovernanceViolationError,
    InvalidInputError,
    MemoryAnomalyError,
    NotFoundError,
    PromptInjectionError,
    RecallTimeoutError,
    SecurityViolation,
    VetmemError,
)
from ._ingested import Ingested, IngestedFile, Remark
from ._memory import MemoryManager
from ._native import VERSION as __version__
from ._pseudonyms import Pseudonymized, Pseudonymizer, restore
from ._results import (
    Export,
    Finding,
    Forgotten,
    MemoryAnomalyDecision,
    Note,
    NoteList,
    Remembered,
    Verdict,
    Withheld,
)
from ._scan import Scanner, check_calls, require_no_prompt_injection, scan
from ._security import IntelligentCacheEntry, SecurityConfig, SecurityGuard
from ._validator import GovernanceValidator

__all__ = [
    "CacheEntry",
    "CacheManager",
    "CacheResult",
    "CheckedCall",
    "CheckedCalls",
    "ConfigError",
    "Export",
    "Finding",
    "FlaggedBlock",
    "Forgotten",
    "GovernanceValidator",
    "GovernanceViolationError",
    "Ingested",
    "IngestedFile",
    "IntelligentCacheEntry",
    "InvalidInputError",
    "MemoryAnomalyDecision",
    "MemoryAnomalyError",
    "MemoryManager",
    "NotFoundError",
    "Note",
    "NoteList",
    "PromptInjectionError",
    "Pseudonymized",
    "Pseudonymizer",
    "Reason",
    "RecallTimeoutError",
    "Remark",
    "Remembered",
    "Scanner",
    "SecurityConfig",
    "SecurityGuard",
    "SecurityViolation",
    "Verdict",
    "VetmemError",
    "Withheld",
    "__version__",
    "check_calls",
    "require_no_prompt_injection",
    "restore",
    "scan",
]
