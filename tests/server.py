"""A loopback server that plays Anthropic, Ollama and an OpenAI-compatible server, as strictly as they behave."""

import gzip
import json
import os
import re
import socket
import threading
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import pairwise

KEY = "dummy-key-0123456789abcdef"
UNSUPPORTED_IN_SCHEMAS = {"minimum", "maximum", "multipleOf", "minLength", "maxLength", "oneOf", "not"}


@dataclass
class Say:
    text: str = ""
    stop: str = "stop"  # or length, refusal
    thinking: str = ""
    tools: list = field(default_factory=list)
    usage: tuple = (1000, 100)
    cached: tuple = (0, 0)  # read, written
    served: dict = field(default_factory=dict)  # how the provider names the model


@dataclass
class Http:
    status: int
    body: object = None
    headers: dict = field(default_factory=dict)


DROP = Http(0)
DRIP = Http(200, "a byte at a time")


@dataclass
class Asked:
    api: str
    body: dict
    attempt: int
    headers: dict

    @property
    def user(self):
        return self.body["messages"][-1]["content"]

    @property
    def schema(self):
        body = self.body
        anthropic = body.get("output_config", {}).get("format", {}).get("schema")
        return anthropic or body.get("format") or body.get("response_format", {}).get("json_schema", {}).get("schema")

    @property
    def output(self):
        return re.search(r"<output-(\w+)>\n(.*)\n</output-\1>", self.user, re.DOTALL)[2]


def normal(asked):
    """The target echoes. The judge gives the top level, unless the output holds BAD."""
    if not asked.schema:
        return Say(f"echo {asked.user}")
    pick = min if "BAD" in asked.output else max
    criteria = asked.schema["properties"]["scores"]["properties"]
    scores = {
        name: {"claims": _claims(asked)}
        if "claims" in c["properties"]
        else {"evidence": asked.output[:20], "reason": "Compared.", "level": pick(c["properties"]["level"]["enum"])}
        for name, c in criteria.items()
    }
    return Say(json.dumps({"scores": scores}))


def _claims(asked):
    """Each sentence is a claim, which the context supports if it holds those words."""
    context = asked.user.partition("</retrieved_context")[0].partition("<retrieved_context")[2]
    sentences = re.findall(r"\S[^.]*\.", " ".join(asked.output.replace("*", "").split()))
    return [{"claim": each, "support": each if each in context else ""} for each in sentences]


def refusal(status, message, code=None, **headers):
    error = {"type": "error", "message": message, "details": {"error_code": code}}
    return Http(status, {"type": "error", "error": error}, {k.replace("_", "-"): v for k, v in headers.items()})


def _schema_fault(schema):
    if unsupported := UNSUPPORTED_IN_SCHEMAS & schema.keys():
        return f"unsupported: {unsupported}"
    if schema.get("type") == "object" and schema.get("additionalProperties") is not False:
        return "additionalProperties must be false"
    return next(filter(None, map(_schema_fault, schema.get("properties", {}).values())), None)


def _ids(turn, kind, key):
    return [block[key] for block in turn["content"] if isinstance(block, dict) and block["type"] == kind]


def _lacks_results(turns):
    return any(_ids(a, "tool_use", "id") != _ids(b, "tool_result", "tool_use_id") for a, b in pairwise(turns))


def _lacks_tool_messages(turns):
    called = [call["id"] for turn in turns for call in turn.get("tool_calls", ())]
    return called != [turn.get("tool_call_id") for turn in turns if turn["role"] == "tool"]


def _call_id():
    return f"id_{os.urandom(6).hex()}"


def _anthropic_fault(asked):
    body, roles = asked.body, [turn["role"] for turn in asked.body["messages"]]
    faults = {
        "sampling fields are not accepted": {"temperature", "top_p", "top_k"} & body.keys(),
        "max_tokens is required": "max_tokens" not in body,
        "system is no role": "system" in roles,
        "prefill is not accepted": roles[-1] != "user",
        "tool_use ids were found without tool_result blocks immediately after": _lacks_results(body["messages"]),
        "forced tool use is not accepted": body.get("tool_choice", {}).get("type") in ("any", "tool"),
    }
    return next((words for words, found in faults.items() if found), None) or _schema_fault(asked.schema or {})


def _as_anthropic(say):
    blocks = [{"type": "thinking", "thinking": say.thinking, "signature": "s"}] * bool(say.thinking)
    blocks += [{"type": "text", "text": say.text}] * bool(say.text)
    blocks += [{"type": "tool_use", "id": _call_id(), "name": name, "input": given} for name, given in say.tools]
    usage = dict(zip(("input_tokens", "output_tokens"), say.usage, strict=True))
    usage |= {"cache_read_input_tokens": say.cached[0] or None, "cache_creation_input_tokens": say.cached[1] or None}
    stop = {"stop": "end_turn", "length": "max_tokens"}.get(say.stop, say.stop)
    return {"id": "m", "type": "message", "role": "assistant", "content": blocks, "stop_reason": stop, "usage": usage}


def _as_ollama(say):
    calls = [{"function": {"name": name, "arguments": given}} for name, given in say.tools]
    message = {"role": "assistant", "content": say.text, "thinking": say.thinking, "tool_calls": calls}
    return {"message": message, "done_reason": say.stop, "prompt_eval_count": say.usage[0], "eval_count": say.usage[1]}


def _as_openai(say):
    functions = [{"name": name, "arguments": json.dumps(given)} for name, given in say.tools]
    calls = [{"id": _call_id(), "type": "function", "function": function} for function in functions]
    message = {"role": "assistant", "content": say.text or None, "reasoning_content": say.thinking, "tool_calls": calls}
    usage = {"prompt_tokens": say.usage[0], "completion_tokens": say.usage[1]}
    return {"choices": [{"message": message, "finish_reason": say.stop}], "usage": usage}


APIS = {"/v1/messages": "anthropic", "/api/chat": "ollama", "/v1/chat/completions": "openai"}
FORMS = {"anthropic": _as_anthropic, "ollama": _as_ollama, "openai": _as_openai}


class Server(ThreadingHTTPServer):
    daemon_threads = True
    request_queue_size = 1024

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"http{'s' if tls else ''}://127.0.0.1:{self.server_port}"
        self.key, self.gateway, self.on_poll = KEY, None, lambda: None
        self.paths, self.embedded = [], []
        self.respond = normal
        self.asked, self.billed, self.attempts = [], [], Counter()
        self.in_flight = self.most_in_flight = 0
        self.context = 10**9
        self.batches, self.batches_end, self.on_batch = [], True, lambda batch: None
        self.lock = threading.Lock()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    @property
    def environment(self):
        urls = {"ANTHROPIC_BASE_URL": self.url, "OLLAMA_HOST": self.url, "OPENAI_BASE_URL": f"{self.url}/v1"}
        return urls | {"ANTHROPIC_API_KEY": KEY, "OPENAI_API_KEY": KEY}

    def handle_error(self, *_):
        pass  # clients that tests kill

    def close(self):
        self.shutdown()
        self.server_close()

    def _fault(self, asked):
        if asked.api == "anthropic" and (fault := _anthropic_fault(asked)):
            return refusal(400, fault)
        if asked.api == "openai" and _lacks_tool_messages(asked.body["messages"]):
            return refusal(400, "a message with tool_calls must be followed by a tool message for each tool_call_id")
        if asked.api == "ollama" and asked.body.get("stream", True):
            return Http(200, '{"message": {"content": "a"}, "done": false}\n{"done": true}')
        if asked.api == "ollama" and len(asked.user) > self.context and asked.body.get("truncate") is False:
            return Http(400, {"error": "the input length exceeds the context length"})
        return None

    def answer(self, api, body, headers):
        with self.lock:
            self.attempts[same := json.dumps(body)] += 1
            self.asked.append(asked := Asked(api, body, self.attempts[same], headers))
            self.in_flight += 1
            self.most_in_flight = max(self.most_in_flight, self.in_flight)
        try:
            reply = self._fault(asked) or self.respond(asked)
        finally:
            with self.lock:
                self.in_flight -= 1
        if isinstance(reply, Http):
            return reply
        self.billed.append(asked)
        return Http(200, FORMS[api](reply) | reply.served)

    def embed(self, path, body):
        """A text's vector counts its letters a, b and c."""
        self.embedded.append(text := body["input"])
        if len(text) > self.context and body.get("truncate", path != "/v1/embeddings") is False:
            return refusal(400, "the input length exceeds the context length")
        vector = [text.count(letter) for letter in "abc"]
        if path == "/api/embed":
            return Http(200, {"embeddings": [vector], "prompt_eval_count": 1000})
        return Http(200, {"data": [{"embedding": vector}], "usage": {"prompt_tokens": 1000}})

    def _describe(self, batch):
        counts = {"processing": len(batch["results"]), "succeeded": 0, "errored": 0, "canceled": 0, "expired": 0}
        return {
            "id": batch["id"],
            "type": "message_batch",
            "created_at": batch["at"],
            "processing_status": "ended" if self.batches_end else "in_progress",
            "request_counts": counts,
            "results_url": f"{self.url}/v1/messages/batches/{batch['id']}/results" if self.batches_end else None,
        }

    def create_batch(self, requests):
        ids = [request["custom_id"] for request in requests]
        if len(set(ids)) < len(ids) or not all(re.fullmatch(r"[\w-]{1,64}", each) for each in ids):
            return refusal(400, "bad custom_id")
        results = []
        for request in reversed(requests):
            reply = self.answer("anthropic", request["params"], {})
            kind = "invalid_request_error" if reply.status == 400 else "api_error"
            failed = {"type": "errored", "error": {"type": "error", "error": {"type": kind, "message": "no"}}}
            result = {200: {"type": "succeeded", "message": reply.body}, 0: {"type": "expired"}}.get(
                reply.status, failed
            )
            results.append({"custom_id": request["custom_id"], "result": result})
        self.batches.append(batch := {"id": f"b{len(self.batches)}", "at": datetime.now(UTC).isoformat()})
        batch["results"] = results
        return self.on_batch(batch) or Http(200, self._describe(batch))

    def route(self, method, path, body, headers):
        self.paths.append(path)
        path = re.sub("^http://[^/]+", "", path)  # as a proxy is asked
        if self.gateway:
            return self.gateway(self, path, body, headers)
        if path.startswith("/v1") and self.key and headers.get("authorization") != f"Bearer {self.key}":
            return refusal(401, f"invalid key: {headers.get('authorization')}")
        if path in ("/v1/embeddings", "/api/embed"):
            return self.embed(path, body)
        if not path.startswith("/v1/messages/batches"):
            return self.answer(APIS.get(path, path), body, headers)
        if method == "POST":
            return self.create_batch(body["requests"])
        name, _, results = path.partition("?")[0].removeprefix("/v1/messages/batches").strip("/").partition("/")
        if not name:
            return Http(200, {"data": [self._describe(batch) for batch in self.batches[::-1]], "has_more": False})
        batch = self.batches[int(name[1:])]
        return self.on_poll() or Http(
            200, "\n".join(map(json.dumps, batch["results"])) if results else self._describe(batch)
        )


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        content = self.rfile.read(int(self.headers.get("content-length", 0)))
        headers = {name.lower(): value for name, value in self.headers.items()}
        reply = self.server.route(self.command, self.path, json.loads(content or "null"), headers)
        if reply is DROP:
            self.close_connection = True
            with suppress(OSError):
                self.connection.shutdown(socket.SHUT_RDWR)
            return
        if reply is DRIP:
            self.wfile.write(b"HTTP/1.1 200 OK\r\ncontent-length: 100000\r\n\r\n")
            for _ in range(600):
                self.wfile.write(b" ")
                time.sleep(0.05)
            return
        is_text = isinstance(reply.body, str)
        content = (reply.body if is_text else json.dumps(reply.body)).encode()
        if reply.headers.get("content-encoding") == "gzip":
            content = gzip.compress(content)
        self.send_response(reply.status)
        kind = "text/html" if is_text else "application/json"
        for name, value in {"content-type": kind, "content-length": len(content), **reply.headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST  # noqa: N815

    def log_message(self, *_):
        pass


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)
