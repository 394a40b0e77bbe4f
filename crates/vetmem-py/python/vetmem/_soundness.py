"""Whether one of LangChain's answers is worth giving again."""

import json
import re

from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, Generation

# Each provider has its own key and its own words for an answer that the model itself ended.
_ENDING_KEYS = ("finish_reason", "stop_reason", "stopReason", "done_reason", "status")
_GOOD_ENDINGS = {
    *("stop", "end_turn", "stop_sequence", "eos", "eos_token", "complete", "completed"),
    *("tool_calls", "tool_call", "tool_use", "function_call"),
}

# How a model's settings, as LangChain prints them, ask for JSON.
_ASKS_FOR_JSON = re.compile(
    r"""["'](json_object|json_schema|application/json)["']"""
    r"""|'response_format', <class|["']format["'][:,] ["']json["']"""
)


def is_sound(generation: Generation, settings: str) -> bool:
    about = dict(generation.generation_info or {})
    has_calls = False
    if isinstance(generation, ChatGeneration) and isinstance(
        message := generation.message, AIMessage
    ):
        if message.invalid_tool_calls or _is_refusal(message):
            return False
        about |= message.response_metadata
        has_calls = bool(message.tool_calls or message.additional_kwargs.get("function_call"))
    endings = (about.get(key) for key in _ENDING_KEYS)
    if any(isinstance(ending, str) and ending.lower() not in _GOOD_ENDINGS for ending in endings):
        return False
    if has_calls:
        return True
    return (
        _is_json(generation.text)
        if _ASKS_FOR_JSON.search(settings)
        else bool(generation.text.strip())
    )


def _is_refusal(message: AIMessage) -> bool:
    parts = [part for part in message.content if isinstance(part, dict)]
    return bool(message.additional_kwargs.get("refusal")) or any(
        part.get("type") == "refusal" for part in parts
    )


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except ValueError:
        return False
    return True
