"""The stand-in's Responses and Messages. Each puts its request to the script as chat messages."""

import json
import re

THINKING = {"type": "thinking", "thinking": "Hm, <EMAIL_0123456789>.", "signature": "c2ln"}


def pieces(text):
    return re.findall("(?s).{1,3}", text)


def text_of(content):
    return (
        content if isinstance(content, str) else "".join(part.get("text", "") for part in content)
    )


def scripted(handler, request, messages):
    tools = [{"function": tool} for tool in request.get("tools", [])]
    return handler.server.script({"messages": messages, "tools": tools})


def response(handler, request):
    given = request["input"]
    items = [{"role": "user", "content": given}] if isinstance(given, str) else given
    messages = [
        {
            "role": item.get("role", "tool"),
            "content": text_of(item.get("output") or item["content"]),
        }
        for item in items
        if "role" in item or "output" in item
    ]
    said, output = scripted(handler, request, messages), []
    if said["content"]:
        part = {"type": "output_text", "text": said["content"], "annotations": []}
        output.append(
            {
                "id": "msg_1",
                "type": "message",
                "role": "assistant",
                "status": "completed",
                "content": [part],
            }
        )
    for call in said.get("tool_calls", []):
        output.append(
            {"id": "fc_1", "type": "function_call", "call_id": call["id"], **call["function"]}
        )
    echoes = {"tools": request.get("tools", []), "metadata": request.get("metadata", {})}
    envelope = {"id": "resp_1", "object": "response", "created_at": 1, "model": "m"}
    return {**envelope, **echoes, "status": "completed", "output": output}


def response_events(whole):
    yield "response.created", {"response": {**whole, "status": "in_progress", "output": []}}
    for index, item in enumerate(whole["output"]):
        place = {"output_index": index, "item_id": item["id"]}
        if item["type"] == "message":
            [part] = item["content"]
            inner = {**place, "content_index": 0}
            yield (
                "response.output_item.added",
                {"output_index": index, "item": {**item, "content": []}},
            )
            yield "response.content_part.added", {**inner, "part": {**part, "text": ""}}
            for piece in pieces(part["text"]):
                yield "response.output_text.delta", {**inner, "delta": piece, "logprobs": []}
            yield "response.output_text.done", {**inner, "text": part["text"], "logprobs": []}
            yield "response.content_part.done", {**inner, "part": part}
        else:
            yield (
                "response.output_item.added",
                {"output_index": index, "item": {**item, "arguments": ""}},
            )
            for piece in pieces(item["arguments"]):
                yield "response.function_call_arguments.delta", {**place, "delta": piece}
            yield "response.function_call_arguments.done", {**place, "arguments": item["arguments"]}
        yield "response.output_item.done", {"output_index": index, "item": item}
    yield "response.completed", {"response": whole}


def message(handler, request):
    def as_chat(said):
        first = said["content"][0]
        if isinstance(first, dict) and first["type"] == "tool_result":
            return {"role": "tool", "content": text_of(first["content"])}
        return {"role": said["role"], "content": text_of(said["content"])}

    said = scripted(handler, request, [as_chat(one) for one in request["messages"]])
    content = [THINKING] + ([{"type": "text", "text": said["content"]}] if said["content"] else [])
    for call in said.get("tool_calls", []):
        name, given = call["function"]["name"], json.loads(call["function"]["arguments"])
        content.append({"type": "tool_use", "id": call["id"], "name": name, "input": given})
    return {
        **{"id": "msg_1", "type": "message", "role": "assistant", "model": "m", "content": content},
        "stop_reason": "tool_use" if "tool_calls" in said else "end_turn",
        "stop_sequence": None,
        "usage": {"input_tokens": 7, "output_tokens": 3},
    }


def message_events(whole):
    yield "message_start", {"message": {**whole, "content": [], "stop_reason": None}}
    for index, block in enumerate(whole["content"]):
        if block["type"] == "tool_use":
            empty = {"input": {}}
            deltas = [
                {"type": "input_json_delta", "partial_json": one}
                for one in pieces(json.dumps(block["input"]))
            ]
        else:
            empty = {key: "" for key in block if key != "type"}
            deltas = [
                {"type": f"{block['type']}_delta", block["type"]: one}
                for one in pieces(block[block["type"]])
            ]
            deltas += [
                {"type": "signature_delta", "signature": block[key]}
                for key in empty
                if key == "signature"
            ]
        yield "content_block_start", {"index": index, "content_block": block | empty}
        yield from (("content_block_delta", {"index": index, "delta": delta}) for delta in deltas)
        yield "ping", {}
        yield "content_block_stop", {"index": index}
    yield (
        "message_delta",
        {"delta": {"stop_reason": whole["stop_reason"]}, "usage": {"output_tokens": 3}},
    )
    yield "message_stop", {}


def answer(handler, request):
    """Says whether the route was one of these."""
    route = handler.path.split("?")[0].rsplit("/")[-1]
    if route in ("input_tokens", "count_tokens", "embeddings"):
        handler.reply(200, {"input_tokens": 7, "data": [{"index": 0, "embedding": [0.5]}]})
        return True
    makers = {"responses": (response, response_events), "messages": (message, message_events)}
    if route not in makers:
        return False
    make, stream = makers[route]
    whole = make(handler, request)
    if not request.get("stream"):
        handler.reply(200, whole)
        return True
    handler.reply(200, None, {"Content-Type": "text/event-stream"})
    for number, (kind, fields) in enumerate(stream(whole)):
        if kind in ("response.completed", "message_stop") and handler.server.before_the_end(
            handler
        ):
            break
        data = {"type": kind, **fields} | (
            {"sequence_number": number} if route == "responses" else {}
        )
        handler.wfile.write(f"event: {kind}\ndata: {json.dumps(data)}\n\n".encode())
    return True
