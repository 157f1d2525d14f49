"""Scripted stand-ins for the model APIs, served on loopback.

A script is a list of steps: a `Call`, or a string that ends the turn. Each request takes the next
step, so the steps after a string play only if a hook sends the agent back.
"""

import json
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

LAST_WORD = "Finished."


@dataclass
class Call:
    tool: str
    input: dict | str  # a string for the tools of Codex that take free text


def strings(value):
    """Every string inside a JSON value."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        yield from strings(list(value.values()))
    elif isinstance(value, list):
        for item in value:
            yield from strings(item)


def _text(content):
    if isinstance(content, str):
        return content
    return "\n".join(block["text"] for block in content if "text" in block)


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        model = self.server.model
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if not self.path.partition("?")[0].endswith(model.endpoint):
            self.send_error(404)
            return
        events = model.answer(json.loads(body))
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in events:
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())

    def log_message(self, *args):
        pass


class Model:
    """Serves one script for the length of a `with` block. A subclass speaks one API."""

    def __init__(self, steps):
        self.steps = iter(steps)
        self.requests = []
        self.results = {}  # by call id, as every request repeats the whole conversation

    def __enter__(self):
        self.server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self.server.model = self
        self.url = f"http://127.0.0.1:{self.server.server_port}"
        threading.Thread(target=self.server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *exc):
        self.server.shutdown()
        self.server.server_close()

    def answer(self, request):
        if self.is_aside(request):
            return self.events(LAST_WORD, "aside")
        self.requests.append(request)
        for call_id, text in self.tool_results(request):
            self.results.setdefault(call_id, text)
        return self.events(next(self.steps, LAST_WORD), f"call_{len(self.requests)}")

    def is_aside(self, request):
        """A client's own errand, such as naming the chat, must not use up a step."""
        return not request.get("tools")


class MessagesModel(Model):
    """Anthropic's Messages API."""

    endpoint = "/v1/messages"

    def tool_results(self, request):
        for message in request["messages"]:
            for block in message["content"]:
                if isinstance(block, dict) and block["type"] == "tool_result":
                    yield block["tool_use_id"], _text(block.get("content", ""))

    def events(self, step, call_id):
        if isinstance(step, Call):
            block = {"type": "tool_use", "id": call_id, "name": step.tool, "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(step.input)}
            stop = "tool_use"
        else:
            block = {"type": "text", "text": ""}
            delta = {"type": "text_delta", "text": step}
            stop = "end_turn"
        usage = {"input_tokens": 0, "output_tokens": 0}
        head = {"id": f"msg_{call_id}", "role": "assistant", "model": "mock", "content": []}
        return [
            {"type": "message_start", "message": {**head, "usage": usage}},
            {"type": "content_block_start", "index": 0, "content_block": block},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage},
            {"type": "message_stop"},
        ]


class ResponsesModel(Model):
    """OpenAI's Responses API."""

    endpoint = "/responses"

    def is_aside(self, request):
        return False  # `codex exec` has no errands, and may list its tools among the input

    def tool_results(self, request):
        for item in request["input"]:
            if item.get("type", "").endswith("_call_output"):
                yield item["call_id"], _text(item["output"])

    def events(self, step, call_id):
        if isinstance(step, str):
            content = [{"type": "output_text", "text": step}]
            item = {"type": "message", "role": "assistant", "content": content}
        else:
            item = {"call_id": call_id, "name": step.tool}
            if isinstance(step.input, str):
                item.update(type="custom_tool_call", input=step.input)
            else:
                item.update(type="function_call", arguments=json.dumps(step.input))
        response = {"id": f"resp_{call_id}"}
        return [
            {"type": "response.created", "response": response},
            {"type": "response.output_item.done", "item": item, "output_index": 0},
            {"type": "response.completed", "response": {**response, "output": [item]}},
        ]


class ChatModel(Model):
    """OpenAI's Chat Completions API."""

    endpoint = "/chat/completions"

    def tool_results(self, request):
        for message in request["messages"]:
            if message["role"] == "tool":
                yield message["tool_call_id"], _text(message["content"])

    def events(self, step, call_id):
        if isinstance(step, Call):
            function = {"name": step.tool, "arguments": json.dumps(step.input)}
            call = {"index": 0, "id": call_id, "type": "function", "function": function}
            delta, reason = {"tool_calls": [call]}, "tool_calls"
        else:
            delta, reason = {"content": step}, "stop"
        head = {"id": call_id, "object": "chat.completion.chunk", "created": 1, "model": "mock"}
        usage = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
        choice = {"index": 0, "delta": {"role": "assistant", **delta}, "finish_reason": None}
        ended = {"index": 0, "delta": {}, "finish_reason": reason}
        return [{**head, "choices": [choice]}, {**head, "choices": [ended], "usage": usage}]


class GenerateContentModel(Model):
    """Google's Gemini API."""

    endpoint = ":streamGenerateContent"

    def tool_results(self, request):
        for content in request["contents"]:
            for part in content["parts"]:
                if result := part.get("functionResponse"):
                    yield result["id"], "\n".join(strings(result["response"]))

    def events(self, step, call_id):
        if isinstance(step, Call):
            part = {"functionCall": {"id": call_id, "name": step.tool, "args": step.input}}
        else:
            part = {"text": step}
        content = {"role": "model", "parts": [part]}
        return [{"candidates": [{"content": content, "finishReason": "STOP"}]}]
