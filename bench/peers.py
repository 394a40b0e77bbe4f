"""The peers, set up so that none of them reaches for the network."""

import logging
import os
import tempfile
from collections.abc import Callable
from typing import Any

os.environ.update(
    ORT_DISABLE_TELEMETRY="1",
    TLDEXTRACT_PUBLIC_SUFFIX_LIST_URLS="",
    ZETTELFORGE_LLM_PROVIDER="mock",
    ZETTELFORGE_LLM_URL="off",
    AMEM_EMBEDDING_URL="off",
    AMEM_DATA_DIR=tempfile.mkdtemp(),
    ZETTELFORGE_LLM_NER_ENABLED="false",
    ZETTELFORGE_ENRICHMENT_ENABLED="false",
    ZETTELFORGE_RERANK_ENABLED="false",
)
logging.disable(logging.CRITICAL)


def _raises(check: Callable[[str], object], error: type[Exception]) -> Callable[[str], bool]:
    def flags(text: str) -> bool:
        try:
            check(text)
        except error:
            return True
        return False

    return flags


def zerda_injection() -> Callable[[str], bool]:
    from zerda.cache.config_cache import SecurityConfig
    from zerda.cache.security import SecurityGuard, SecurityViolation

    guard = SecurityGuard(SecurityConfig(max_query_length=10**9))
    return _raises(guard.validate_query, SecurityViolation)


def zettelforge_injection() -> Callable[[str], bool]:
    from zettelforge.prompt_injection_guard import PromptInjectionError, assert_no_prompt_injection

    return _raises(lambda text: assert_no_prompt_injection(text, field="x"), PromptInjectionError)


def memory_guard_injection() -> Callable[[str], bool]:
    from agent_memory_guard.detectors.injection import PromptInjectionDetector

    detector = PromptInjectionDetector()
    return lambda text: bool(detector.inspect("key", text, operation="write").matched)


def presidio() -> Any:
    from presidio_analyzer import AnalyzerEngine
    from presidio_analyzer.nlp_engine import NlpEngineProvider

    models = [{"lang_code": "en", "model_name": "en_core_web_sm"}]
    provider = NlpEngineProvider(nlp_configuration={"nlp_engine_name": "spacy", "models": models})
    return AnalyzerEngine(nlp_engine=provider.create_engine())
