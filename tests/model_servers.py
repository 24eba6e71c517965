"""Loopback stand-ins for the providers' APIs. Their bodies are checked against the SDKs' types."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

HANG = object()
"""In place of an answer: say nothing until the server is closed."""


def anthropic_message(text, stop="end_turn"):
    return {
        "id": "msg_1",
        "type": "message",
        "role": "assistant",
        "model": "claude-test",
        "content": [
            {"type": "thinking", "thinking": "Let me see.", "signature": "s"},
            {"type": "text", "text": text},
        ],
        "stop_reason": stop,
        "stop_sequence": None,
        "usage": {"input_tokens": 7, "cache_read_input_tokens": 4, "output_tokens": 5},
    }


def anthropic_error(message, kind="invalid_request_error"):
    return {"type": "error", "error": {"type": kind, "message": message}, "request_id": "req_1"}


def openai_completion(text, stop="stop", refusal=None):
    message = {"role": "assistant", "content": text, "refusal": refusal}
    return {
        "id": "chatcmpl-1",
        "object": "chat.completion",
        "created": 1,
        "model": "test",
        "choices": [{"index": 0, "finish_reason": stop, "logprobs": None, "message": message}],
        "usage": {"prompt_tokens": 11, "completion_tokens": 5, "total_tokens": 16},
    }


def openai_response(text, incomplete=None, refusal=None):
    """An answer of the Responses API. With no `text`, the model only thought."""

    def message(phase, part):
        head = {"id": f"msg_{phase}", "type": "message", "role": "assistant", "phase": phase}
        return head | {"status": "completed", "content": [part]}

    def said(words):
        return {"type": "output_text", "text": words, "annotations": []}

    output = [{"id": "rs_1", "type": "reasoning", "summary": []}]
    if text or refusal:
        answer = {"type": "refusal", "refusal": refusal} if refusal else said(text)
        output += [message("commentary", said("Let me see.")), message("final_answer", answer)]
    return {
        "id": "resp_1",
        "object": "response",
        "created_at": 1,
        "model": "test",
        "status": "incomplete" if incomplete else "completed",
        "incomplete_details": incomplete and {"reason": incomplete},
        "output": output,
        "parallel_tool_calls": False,
        "tool_choice": "auto",
        "tools": [],
        "usage": {
            "input_tokens": 11,
            "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
            "output_tokens": 5,
            "output_tokens_details": {"reasoning_tokens": 2},
            "total_tokens": 16,
        },
    }


def openai_error(message, kind="invalid_request_error"):
    return {"error": {"message": message, "type": kind, "param": None, "code": None}}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append({"path": self.path, "headers": self.headers, "body": body})
        answers = self.server.answers
        answer = answers.pop(0) if len(answers) > 1 else answers[0]
        if answer is HANG:
            self.server.closing.wait()
            return
        status, content = answer if isinstance(answer, tuple) else (200, answer)
        raw = isinstance(content, bytes)
        data = content if raw else json.dumps(content).encode()
        self.send_response(status)
        self.send_header(
            "Content-Type", "text/html" if content == b"<html>" else "application/json"
        )
        self.send_header("Content-Length", str(len(data)))
        self.send_header("retry-after-ms", "1")
        if status == 307:
            self.send_header("Location", f"{self.server.url}/elsewhere")
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass


@contextmanager
def model_server(*answers):
    """Gives `answers` in turn, then the last again. Each is a body, (status, body) or HANG."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
    server.answers, server.requests, server.closing = list(answers), [], threading.Event()
    server.url = f"http://127.0.0.1:{server.server_port}"
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    try:
        yield server
    finally:
        server.closing.set()
        server.shutdown()
        server.server_close()
