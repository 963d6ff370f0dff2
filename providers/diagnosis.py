"""Classifies a server's error or an SDK's exception as one of the errors in faults.py.

Vendors agree on little: no credit is a 402, a 400 or a 429, and a bad key can be a 400. So the text is matched too.
"""

import json
import re
import ssl
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from email.utils import parsedate_to_datetime
from typing import Any

from ..core.errors import AxiomError
from ..storage.chatgpt_account import USAGE_PAGE
from . import faults
from .endpoint import Endpoint
from .http import BadResponse, error_in, is_web_page
from .keys import redact

_MAX_READ_CHARACTERS = 8_000
_MAX_SHOWN_CHARACTERS = 300
_BUSY_WAITS = (2, 4, 8)
_BROKEN_STREAM = {"TransportError", "DecodingError", "JSONDecodeError", "UnicodeDecodeError"}
_LITELLM_PREAMBLE = r"^(?:(?:litellm\.)?\w+Error: |\w+Exception - )+"

_BAD_KEY = r"api_key_invalid|invalid[ _](x-)?api[ _-]key|api key (not valid|expired)|incorrect api key|authentication_e"
# Gemini reports a used-up daily quota, and a model outside the free tier, in the words of a rate limit.
_NO_CREDIT = (
    r"insufficient[ _](quota|balance|credit)|credit balance|billing_(error|hard)|usage limits|limit: 0\b|PerDay"
)
_OVERFLOW = (
    r"context[ _](length|size|window|limit)|(prompt|input) is too long|input token count.*exceeds|request.too.large"
    r"|>= ?n_ctx"
)
_WINDOW = (
    r"maximum context length is (\d+)|> (\d+) maximum|tokens allowed \((\d+)\)|n_ctx\W{1,4}(\d+)|\(TPM\): Limit (\d+)"
    r"|context length of only (\d+)"
)
# Ollama's, llama.cpp's and Groq's words.
_MALFORMED_CALL = (
    r"XML syntax error|(error parsing|failed to parse) (tool.?call|JSON|input at)|tool.?call pars|tool_use_failed"
    r"|^\W*error\W*(unexpected end of JSON|invalid character .{1,12} (looking for|after|in) |expected element type)"
)
_UNSUPPORTED = r"support|requires|enable|unknown|permitted|not allowed|multimodal"
_REFUSAL = r"content[ _](policy|filter|management|exists risk)|moderation|was flagged|invalid_prompt|_policy"
_NO_MODEL = r"model_not_found|model.{0,80}(not exist|not found|decommissioned|retired|no longer)|not a valid model"
_BUSY = r"overloaded|unavailable|server_error|api_error|internal|timeout|disconnected"


@contextmanager
def diagnosing(endpoint: Endpoint) -> Iterator[None]:
    """Turns what goes wrong in talking to a server into a ModelError, with no trace of the request's headers."""
    try:
        yield
    except Exception as error:
        if fault := _from_exception(endpoint, error):
            raise fault from None
        raise


def _causes(error: BaseException | None) -> list[Any]:
    chain: list[BaseException] = []
    while error and error not in chain:
        chain.append(error)
        error = error.__cause__ or error.__context__
    return chain


def _from_exception(endpoint: Endpoint, error: Exception) -> AxiomError | None:
    causes = _causes(error)
    for cause in causes:
        if isinstance(cause, AxiomError):
            return cause
        if isinstance(cause, BadResponse):
            return diagnose(endpoint, cause.status, cause.text, cause.retry_after)
    # Exceptions are matched by name, since each SDK has its own classes, and litellm another HTTP library.
    kinds = {kind.__name__ for cause in causes for kind in type(cause).__mro__}
    if any(isinstance(cause, ssl.SSLCertVerificationError) for cause in causes):
        return faults.ModelError(
            f"The certificate of {endpoint.name} is not trusted; if your network has its own, "
            "choose it as the Certificate File in Axiom's preferences."
        )
    if "ProxyError" in kinds:
        return _proxy_refusal(endpoint)
    if kinds & {"ConnectError", "ConnectTimeout"}:
        advice = (
            "that the server is running there" if endpoint.vendor.is_self_hosted else "the connection and any proxy"
        )
        return faults.ModelError(f"Axiom cannot reach {endpoint.name}; check {advice}.")
    if "TimeoutException" in kinds:
        cause = f"{endpoint.name} sent nothing for {endpoint.timeout_seconds} s"
        return faults.Transient(
            cause, "send the request again, or raise the Silence Limit in Axiom's preferences", (0,)
        )
    if kinds & _BROKEN_STREAM or "ended before a finish_reason" in str(error):
        return faults.cut_off()
    if type(error).__name__ == "APIConnectionError":  # With no network fault behind it, litellm could not begin.
        cause = _unwrap(0, str(causes[-1]))[1]
        return faults.ModelError(f"Axiom could not ask {endpoint.name} ({cause}); check the model's name and the key.")
    if "APIError" in kinds:  # An error in mid-stream, or litellm's own.
        body = getattr(error, "body", None) or getattr(error, "message", "")
        response = getattr(error, "response", None)
        retry_after = response.headers.get("retry-after") if response is not None else None
        text = body if isinstance(body, str) else json.dumps(body)
        return diagnose(endpoint, getattr(error, "status_code", 200), text, retry_after)
    return None


def _proxy_refusal(endpoint: Endpoint) -> faults.ModelError:
    return faults.ModelError(f"The proxy will not connect to {endpoint.name}; check its address, user and password.")


def diagnose(endpoint: Endpoint, status: int, body: str, retry_after: str | None = None) -> faults.ModelError:
    """Returns the error for a server's response. `status` is 200 for an error that came inside a reply."""
    status, words = _unwrap(status, body)
    text, name = redact(body)[:_MAX_READ_CHARACTERS], endpoint.name
    wait = _asked_wait(retry_after, text)

    def matches(*patterns: str) -> bool:
        return all(re.search(pattern, text, re.IGNORECASE) for pattern in patterns)

    if status == 407:
        return _proxy_refusal(endpoint)
    if is_web_page(body) or 300 <= status < 400:
        cause = (
            f"{name} sent {'a redirect' if 300 <= status < 400 else 'a web page'} in place of a reply (HTTP {status})"
        )
        advice = "check the address, and any proxy or network sign-in"
        if status in (429, 502, 503, 504) or status >= 520:
            return faults.Transient(cause, advice, _BUSY_WAITS, wait)
        return faults.ModelError(f"{cause}; {advice}.")
    # Before the others, since this quotes the model's own words. With 400, "parse JSON" is about the request.
    if matches(_MALFORMED_CALL) and (status != 400 or matches("tool_use_failed")):
        return faults.MalformedCall(words)
    if endpoint.vendor.name == "chatgpt" and (fault := _plan_fault(status, text, words)):
        return fault
    if status == 401 or matches(_BAD_KEY):
        if not endpoint.key.secret:
            return missing_key(endpoint)
        return faults.BadKey(f"{name} did not accept the key from {endpoint.key.source}; replace it with a valid one.")
    if (status == 402 and wait is None) or matches(_NO_CREDIT):
        affordable = re.search(r"can only afford (\d[\d,]{0,12})", text, re.ASCII)
        return faults.NoCredit(name, int(affordable[1].replace(",", "")) if affordable else 0)
    if status == 413 or matches(_OVERFLOW):
        window = re.search(_WINDOW, text)
        return faults.ContextOverflow(int(next(filter(None, window.groups()))) if window else None)
    if status in (402, 429) or matches("rate.limit"):
        return faults.Transient(
            f"{name} is limiting your requests", "wait a little, then send again", _BUSY_WAITS, wait
        )
    rejection = f"{name} refused the request ({words}); check the model and the address, or try another model."
    if matches(r"role \W*user\W* after role \W*tool"):
        return faults.UserAfterTool(rejection, text)
    if matches("signature|encrypted.content"):
        return faults.StaleReasoning(rejection, text)
    if matches("image|vision", _UNSUPPORTED):
        return faults.PicturesUnsupported(rejection, text)
    if matches("tool|function", _UNSUPPORTED):
        return faults.ToolsUnsupported(rejection, text)
    if matches(_REFUSAL):
        return faults.Refused()
    if status in (404, 410) or matches(_NO_MODEL):
        return faults.UnknownModel(endpoint.model, name, [])
    if status >= 500 or status == 408 or (status == 200 and matches(_BUSY)):
        cause = f"{name} is overloaded or failed ({words})"
        return faults.Transient(cause, "try again soon, or choose another model", _BUSY_WAITS, wait)
    return faults.Rejected(rejection, text)


def _plan_fault(status: int, text: str, words: str) -> faults.ModelError | None:
    if "usage_limit_exceeded" in text:
        return faults.ModelError(
            f"Your ChatGPT plan's allowance, or Axiom's share of it, is used up; see {USAGE_PAGE}, "
            "or choose another model."
        )
    if "user_not_eligible" in text:
        return faults.ModelError("Your ChatGPT plan cannot be used in other apps; choose another account or provider.")
    if status == 401 or "invalid_user" in text:
        return faults.SignedOut("ChatGPT no longer accepts your sign-in")
    if status == 403:
        return faults.ModelError(f"ChatGPT does not allow this use of your plan ({words}); choose another provider.")
    return None


def missing_key(endpoint: Endpoint) -> faults.BadKey:
    variables = endpoint.vendor.key_variables
    variable = f", or set {variables[0]}" if variables else ""
    return faults.BadKey(f"{endpoint.name} needs a key; paste one in Axiom's preferences{variable}.")


def _unwrap(status: int, body: str) -> tuple[int, str]:
    """Returns the status that the error's body gives, and its message, shortened and without keys."""
    error = error_in(body) or error_in(f'{{"error": {body}}}') or body
    if isinstance(error, dict):
        if status == 200 and str(error.get("code")).isdecimal():
            status = int(error["code"])
        error = error.get("message") or error.get("detail") or body
    words = re.sub(_LITELLM_PREAMBLE, "", redact(str(error))[:_MAX_READ_CHARACTERS])
    return status, " ".join(words[:_MAX_SHOWN_CHARACTERS].split()).rstrip(".") or f"HTTP {status}"


def _asked_wait(retry_after: str | None, text: str) -> float | None:
    """The seconds to wait, from Retry-After (a number or a date), or from the text, where Gemini and OpenAI put it."""
    if retry_after:
        if re.fullmatch(r"\d{1,9}(\.\d+)?", retry_after.strip(), re.ASCII):
            return float(retry_after)
        with suppress(ValueError, OverflowError):
            return max(0, parsedate_to_datetime(retry_after).timestamp() - time.time())
    found = re.search(r"(?:retry in |try again in |retryDelay\W+)(\d{1,9}(?:\.\d+)?)(ms|s)", text, re.ASCII)
    return float(found[1]) / (1000 if found[2] == "ms" else 1) if found else None
