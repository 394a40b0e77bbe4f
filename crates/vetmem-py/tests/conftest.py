import zlib

import pytest


def word_counts(texts):
    vectors = [[0.001] * 128 for _ in texts]
    for vector, text in zip(vectors, texts, strict=True):
        for word in text.lower().split():
            vector[zlib.crc32(word.encode()) % 128] += 1
    return vectors


@pytest.fixture
def fake():
    return {"embed": word_counts, "embed_id": "word-counts"}


@pytest.fixture(autouse=True)
def data_dir(tmp_path, monkeypatch):
    monkeypatch.setenv("VETMEM_DATA_DIR", str(tmp_path))
