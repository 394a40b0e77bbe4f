"""A middleware for LangChain's agents."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain_core.messages import AIMessage, AnyMessage, BaseMessage, ToolMessage

from ._calls import CheckedCalls
from ._memory import MemoryManager
from ._scan import Scanner

_ROLES = {"system": "system", "human": "user", "ai": "assistant"}

# Where providers keep their own copy of a reply's calls.
_CALL_PARTS = ("tool_use", "tool_call", "function_call")
_CALL_FIELDS = ("tool_calls", "function_call")


class VetmemMiddleware(AgentMiddleware):
    """Cuts attacks out of what the model reads, and holds the calls that planted text has steered.

    A held call is taken out of the reply, whose text then explains it and gives a code. The user
    confirms by answering with that. With a `MemoryManager` as `guard`, holds are audited, and codes
    hold in every process. `subject` may be a function of the agent's runtime.
    """

    def __init__(
        self,
        guard: Scanner | MemoryManager | None = None,
        *,
        subject: str | Callable[[Any], str | None] | None = None,
    ) -> None:
        super().__init__()
        self._guard = guard or Scanner()
        self._subject = subject

    def wrap_model_call(
        self, request: ModelRequest, handler: Callable[[ModelRequest], ModelResponse]
    ) -> ModelResponse:
        return self._checked(request, handler(self._cleaned(request)))

    async def awrap_model_call(
        self, request: ModelRequest, handler: Callable[[ModelRequest], Awaitable[ModelResponse]]
    ) -> ModelResponse:
        response = await handler(await asyncio.to_thread(self._cleaned, request))
        return await asyncio.to_thread(self._checked, request, response)

    def _cleaned(self, request: ModelRequest) -> ModelRequest:
        """The agent's state keeps the messages whole, as tracing needs them on every turn."""
        # An empty reply goes last, so that no earlier one is checked again.
        given = [*map(_as_openai, request.messages), {"role": "assistant"}]
        cleaned = self._guard.check_calls(given, clean=True).messages or []
        messages: list[AnyMessage] = [
            message.model_copy(update={"content": clean["content"]})
            for message, clean in zip(request.messages, cleaned[:-1], strict=True)
        ]
        return request.override(messages=messages)

    def _checked(self, request: ModelRequest, response: ModelResponse) -> ModelResponse:
        subject = self._subject(request.runtime) if callable(self._subject) else self._subject
        system = [request.system_message] if request.system_message else []
        history = [_as_openai(message) for message in (*system, *request.messages)]
        result: list[BaseMessage] = []
        for message in response.result:
            if isinstance(message, AIMessage):
                reply = {**_as_openai(message), "content": str(message.text)}
                message = _without_held(
                    message, self._guard.check_calls([*history, reply], subject=subject)
                )
            result.append(message)
        return replace(response, result=result)


def _as_openai(message: BaseMessage) -> dict[str, Any]:
    role = _ROLES.get(message.type) or getattr(message, "role", "tool")
    plain: dict[str, Any] = {"role": role, "content": message.content}
    if isinstance(message, AIMessage):
        plain["role"] = "assistant"
        plain["tool_calls"] = [
            {"id": call["id"], "function": {"name": call["name"], "arguments": call["args"]}}
            for call in message.tool_calls
        ]
    elif isinstance(message, ToolMessage):
        plain |= {"tool_call_id": message.tool_call_id, "name": message.name}
    return plain


def _without_held(reply: AIMessage, checked: CheckedCalls) -> AIMessage:
    if not checked.held:
        return reply
    pairs = zip(reply.tool_calls, checked.calls, strict=True)
    calls = [call for call, outcome in pairs if outcome.status == "allowed"]
    text = str(reply.text) if checked.text is None else checked.text
    content: Any = "\n\n".join(filter(None, [text, checked.explanation]))
    if isinstance(reply.content, list):
        # The provider rebuilds the calls that are left, and wants its signed thinking back.
        replaced = ("text", *_CALL_PARTS)
        kept = [
            part
            for part in reply.content
            if isinstance(part, dict) and part.get("type") not in replaced
        ]
        content = [*kept, {"type": "text", "text": content}]
    extras = {
        key: value for key, value in reply.additional_kwargs.items() if key not in _CALL_FIELDS
    }
    return reply.model_copy(
        update={"content": content, "tool_calls": calls, "additional_kwargs": extras}
    )
