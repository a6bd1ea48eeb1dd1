"""How services with OpenAI's API differ from it, going by their own documentation and clients."""

import json
import re
from urllib.parse import parse_qs, urlsplit

from server import KEY, Http

NOT_FOUND = Http(404, {"error": {"code": "404", "message": "Resource not found"}})
THINKING_TOKENS = 500


def _has_bearer(headers):
    return headers.get("authorization") == f"Bearer {KEY}"


def azure(server, path, body, headers):
    """Its deployment is of a reasoning model."""
    url = urlsplit(path)
    is_v1 = url.path == "/openai/v1/chat/completions"
    is_deployment = re.fullmatch(r"/openai/deployments/[\w-]+/chat/completions", url.path)
    if not (is_v1 or (is_deployment and re.fullmatch(r"[\w-]+", parse_qs(url.query).get("api-version", [""])[0]))):
        return NOT_FOUND
    if not (headers.get("api-key") == KEY or (is_v1 and _has_bearer(headers))):
        return Http(401, {"error": {"code": "401", "message": "Access denied due to invalid subscription key."}})
    if "max_tokens" in body:
        words = "Unsupported parameter: 'max_tokens' is not supported. Use 'max_completion_tokens' instead."
        return Http(400, {"error": {"code": "unsupported_parameter", "message": words}})
    if "FORBIDDEN" in str(body):
        return Http(400, {"error": {"code": "content_filter", "message": "The response was filtered."}})
    return server.answer("openai", body, headers)


def gemini(server, path, body, headers):
    """Errors come in a list, a wait is in the body, and thinking is counted in the total alone."""
    if path != "/v1beta/openai/chat/completions":
        return NOT_FOUND
    if not _has_bearer(headers):
        return Http(400, [{"error": {"code": 400, "message": "Please pass a valid API key"}}])
    if len(server.paths) == 1:
        words = "You exceeded your current quota, please check your plan and billing details."
        return Http(429, [{"error": {"code": 429, "message": words, "details": [{"retryDelay": "0.3s"}]}}])
    if "FORBIDDEN" in str(body):
        return Http(200, {"choices": [{"finish_reason": "content_filter: PROHIBITED_CONTENT"}]})
    reply = server.answer("openai", body, headers)
    reply.body["usage"]["total_tokens"] = sum(reply.body["usage"].values()) + THINKING_TOKENS
    return reply


def openrouter(server, path, body, headers):
    """It sends its 200 and some blank lines before the provider behind it has answered."""
    if path != "/api/v1/chat/completions":
        return NOT_FOUND
    if not _has_bearer(headers):
        return Http(401, {"error": {"code": 401, "message": "No auth credentials found"}})
    if len(server.paths) == 1:
        error = {"code": 502, "message": "Provider returned error"}
        return Http(200, {"choices": [{"message": {"content": ""}, "finish_reason": "error", "error": error}]})
    if "FORBIDDEN" in str(body):
        return Http(403, {"error": {"code": 403, "message": "It requires moderation. Your input was flagged."}})
    reply = server.answer("openai", body, headers)
    reply.body["usage"]["cost"] = 0.004
    return Http(200, "\n   \n" + json.dumps(reply.body), {"content-type": "application/json"})


def vllm(server, path, body, headers):
    """Thinking is in `reasoning`, and some versions' errors have no envelope."""
    if path != "/v1/chat/completions":
        return NOT_FOUND
    if not _has_bearer(headers):
        return Http(401, {"error": "Unauthorized"})
    if "FORBIDDEN" in str(body):
        return Http(400, {"object": "error", "message": "This model's maximum context length is 8192 tokens."})
    reply = server.answer("openai", body, headers)
    message = reply.body["choices"][0]["message"]
    message["reasoning"] = message.pop("reasoning_content")
    return reply


def litellm(server, path, body, headers):
    """It gives a call's cost in a header."""
    if path not in ("/chat/completions", "/v1/chat/completions"):
        return NOT_FOUND
    if not _has_bearer(headers):
        return Http(401, {"error": {"message": "Authentication Error", "type": "auth_error", "code": "401"}})
    if "FORBIDDEN" in str(body):
        return Http(400, {"error": {"message": "litellm.ContentPolicyViolationError", "type": None, "code": "400"}})
    reply = server.answer("openai", body, headers)
    return Http(200, reply.body, {"x-litellm-response-cost": "4e-05"})
