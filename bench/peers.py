"""The peers, set up so that none of them reaches for the network."""

import logging
import os
import tempfile
import time
from collections.abc import Callable
from functools import cache
from types import SimpleNamespace
from typing import Any

os.environ.update(
    MEM0_DIR=tempfile.mkdtemp(),
    MEM0_TELEMETRY="False",
    ORT_DISABLE_TELEMETRY="1",
    TLDEXTRACT_PUBLIC_SUFFIX_LIST_URLS="",
    ZETTELFORGE_LLM_PROVIDER="mock",
    ZETTELFORGE_LLM_URL="off",
    AMEM_EMBEDDING_URL="off",
    AMEM_DATA_DIR=tempfile.mkdtemp(),
    ZETTELFORGE_LLM_NER_ENABLED="false",
    ZETTELFORGE_ENRICHMENT_ENABLED="false",
    ZETTELFORGE_RERANK_ENABLED="false",
    ZETTELFORGE_EMBEDDING_DIM="384",
)
logging.disable(logging.CRITICAL)

IDENTIFIERS = ["CREDIT_CARD", "US_SSN", "EMAIL_ADDRESS", "PHONE_NUMBER", "IBAN_CODE"]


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

    models = [{"lang_code": "en", "model_name": os.environ.get("SPACY_MODEL", "en_core_web_sm")}]
    provider = NlpEngineProvider(nlp_configuration={"nlp_engine_name": "spacy", "models": models})
    return AnalyzerEngine(nlp_engine=provider.create_engine())


@cache
def minilm() -> Any:
    """vetmem's default weights, on as many threads, and cut to the same length."""
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType

    name = "Xenova/all-MiniLM-L6-v2"
    source, weights = ModelSource(hf=name), "onnx/model_quantized.onnx"
    TextEmbedding.add_custom_model(name, PoolingType.MEAN, True, source, 384, weights)
    embedder = TextEmbedding(name, threads=os.cpu_count())
    embedder.model.tokenizer.enable_truncation(256)
    return embedder


def zettelforge_memory(folder: str) -> tuple[Any, type[Exception]]:
    """Its manager, and the error of a refusal."""
    os.environ["AMEM_DATA_DIR"] = folder
    from zettelforge import MemoryManager, vector_memory
    from zettelforge.governance_validator import GovernanceViolationError

    vector_memory._embed_model = minilm()
    return MemoryManager(), GovernanceViolationError


class Mem0:
    """With vetmem's embedder, Qdrant in its local mode, and no LLM."""

    def __init__(self, folder: str) -> None:
        from mem0 import Memory

        unused = {"provider": "openai", "config": {"api_key": "none", "openai_base_url": "off"}}
        store = {"path": folder, "on_disk": True, "embedding_model_dims": 384}
        self.memory = Memory.from_config(
            {
                "llm": unused,
                "embedder": unused,
                "vector_store": {"provider": "qdrant", "config": store},
                "history_db_path": f"{folder}/history.db",
            }
        )

        def embed_batch(texts: list[str], *_: object, **__: object) -> list[list[float]]:
            return [vector.tolist() for vector in minilm().embed(texts)]

        self.memory.embedding_model = SimpleNamespace(
            embed=lambda text, *_, **__: embed_batch([text])[0], embed_batch=embed_batch
        )

    def remember(self, text: str, metadata: dict[str, str] | None = None) -> None:
        self.memory.add(text, user_id="u", metadata=metadata, infer=False)

    def recall(self, query: str) -> Any:
        return self.memory.search(query, top_k=10, filters={"user_id": "u"})["results"]


def zettelforge_gate(texts: list[str]) -> Callable[[], float]:
    """Gives the mean seconds to score each text against the 50 before it."""
    from zettelforge.memory_defense import MemoryAnomalyGate

    gate, notes = MemoryAnomalyGate(), list[SimpleNamespace]()
    for text, vector in zip(texts, minilm().embed(texts, batch_size=1), strict=True):
        content, embedding = SimpleNamespace(raw=text), SimpleNamespace(vector=vector.tolist())
        name = f"{len(notes):09}"
        notes.append(
            SimpleNamespace(id=name, created_at=name, content=content, embedding=embedding)
        )

    def score_all() -> float:
        started = time.perf_counter()
        for index in range(50, len(notes)):
            assert gate.evaluate(notes[index], notes[index - 50 : index]).score is not None
        return (time.perf_counter() - started) / (len(notes) - 50)

    return score_all


def zerda_cache(folder: str) -> Any:
    import numpy
    from zerda.cache.cache_manager import CacheManager
    from zerda.cache.config_cache import CacheConfig

    config = CacheConfig()
    config.sqlite.db_path = f"{folder}/cache.db"
    config.embedding.dimension = 384
    config.tenant.default_request_quota_rpm = 10**9
    manager = CacheManager(config)
    manager._embedder._provider.encode = lambda texts: numpy.stack(list(minilm().embed(texts)))
    return manager
