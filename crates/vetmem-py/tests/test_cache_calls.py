"""The cache in front of a model: one call for concurrent misses, and no answer lost."""

import asyncio
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from langchain_core.language_models import LLM, BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from vetmem import CacheManager, NotFoundError
from vetmem.langchain import VetmemCache

QUESTION = "How do I reset my router?"


class Model(BaseChatModel):
    calls: list = []
    failures: int = 0
    answer: str = "Hold the button."

    @property
    def _llm_type(self):
        return "slow"

    def _generate(self, messages, stop=None, run_manager=None, **kwargs):
        self.calls.append(messages)
        time.sleep(0.2)
        if len(self.calls) <= self.failures:
            raise ConnectionError
        usage = {"input_tokens": 7, "output_tokens": 3, "total_tokens": 10}
        message = AIMessage(self.answer, usage_metadata=usage)
        return ChatResult(generations=[ChatGeneration(message=message)])


def together(function):
    def outcome(_):
        try:
            return function()
        except ConnectionError:
            return "failed"

    with ThreadPoolExecutor(6) as pool:
        return sorted(pool.map(outcome, range(6)))


def together_async(function):
    async def run():
        outcomes = await asyncio.gather(*(function() for _ in range(6)), return_exceptions=True)
        return sorted("failed" if isinstance(one, ConnectionError) else one for one in outcomes)

    return asyncio.run(run())


@pytest.mark.parametrize("failures", [0, 1])
@pytest.mark.parametrize("way", ["plain", "async", "invoke", "ainvoke"])
def test_concurrent_misses_make_one_call_and_a_failure_costs_only_its_caller(fake, way, failures):
    cache = CacheManager(**fake)
    adapter = VetmemCache(cache, wait_s=600) if "invoke" in way else None
    model = Model(calls=[], failures=failures, cache=adapter)

    def ask(question):
        return model.invoke(question).content

    async def ask_async(question):
        return (await model.ainvoke(question)).content

    if not adapter:
        ask, ask_async = cache.cached()(ask), cache.cached()(ask_async)
    if way in ("plain", "invoke"):
        answers = together(lambda: ask(QUESTION))
    else:
        answers = together_async(lambda: ask_async(QUESTION))
    assert answers == [model.answer] * (6 - failures) + ["failed"] * failures
    assert len(model.calls) == 1 + failures


def test_a_cache_that_fails_loses_no_answer(fake):
    def broken(texts):
        raise OSError("the model is gone")

    cache = CacheManager(**{**fake, "embed": broken})
    assert cache.cached()(lambda question: "paid for")(QUESTION) == "paid for"
    assert Model(cache=VetmemCache(cache)).invoke(QUESTION).content == "Hold the button."


def test_a_hit_says_that_it_was_scrubbed_and_what_it_saved(fake):
    cache = CacheManager(**{**fake, "config": {"security": {"enable_pii_scrub": True}}})
    model = Model(cache=VetmemCache(cache), answer="Write to kim@example.org.")
    first, second = model.invoke(QUESTION), model.invoke(QUESTION)
    assert "vetmem_scrubbed" not in first.response_metadata
    assert second.content == "Write to [EMAIL]." and second.response_metadata["vetmem_scrubbed"]
    totals = cache.stats()["totals"]
    assert (totals["hits"], totals["saved_tokens"]) == (1, 10) and totals["saved_s"] > 0


def test_a_subject_can_follow_from_the_arguments(fake):
    cache = CacheManager(**fake)
    ask = cache.cached(subject=lambda question, user: user)(lambda question, user: f"for {user}")
    assert [ask(QUESTION, "ann"), ask(QUESTION, "bob")] == ["for ann", "for bob"]
    assert [entry["response"] for entry in cache.entries(subject="ann")] == ["for ann"]


def test_entries_move_between_tenants_and_a_wrong_hit_is_rejected(fake):
    cache = CacheManager(**fake)
    cache.put(QUESTION, "Hold the button.", context={"model": "m"})
    assert [row.status for row in cache.import_rows(cache.export(), "b")] == ["stored"]
    asked = {"query": f"Hi, {QUESTION}", "tenant_id": "b", "context": {"model": "m"}}
    assert cache.get(**asked).matched_query == QUESTION
    cache.reject(**asked)
    assert cache.get(**asked).reason == "rejected"
    with pytest.raises(NotFoundError):
        cache.reject(**asked)


def test_a_call_that_retries_itself_in_another_task_does_not_wait_for_itself(fake):
    tries = []

    @CacheManager(**fake).cached()
    async def ask(question):
        tries.append(question)
        return await asyncio.create_task(ask(question)) if len(tries) == 1 else "second try"

    assert asyncio.run(asyncio.wait_for(ask(QUESTION), 60)) == "second try"


def test_a_completion_that_failed_leaves_nobody_waiting(fake):
    class Completion(LLM):
        calls: list = []

        @property
        def _llm_type(self):
            return "completion"

        def _call(self, prompt, stop=None, run_manager=None, **kwargs):
            self.calls.append(prompt)
            if len(self.calls) == 1:
                raise ConnectionError
            return "done"

    model = Completion(cache=VetmemCache(CacheManager(**fake), wait_s=600))

    async def run():
        with pytest.raises(ConnectionError):
            await model.ainvoke(QUESTION)
        other = asyncio.get_running_loop().run_in_executor(None, model.invoke, QUESTION)
        return await asyncio.wait_for(other, 60)

    assert asyncio.run(run()) == "done"
