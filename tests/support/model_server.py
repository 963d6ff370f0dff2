"""A scripted model that speaks as each vendor does, under a path of that vendor's own."""

import json
import select
import time
from dataclasses import dataclass, field

from .network import LoopbackServer
from .vendors import VENDORS
from .vendors.base import WINDOW, Rejection

MODEL = "scripted"


@dataclass
class Reply:
    text: str = ""
    calls: list = field(default_factory=list)  # (name, arguments), where the arguments may be raw text
    reasoning: str = ""
    # "stop", "length", "refusal", "cut" (the connection drops), "error" (in mid-stream), "hang" (silence), or
    # "malformed" (the server cannot read the model's call)
    ending: str = "stop"
    seconds_per_piece: float = 0
    is_counted: bool = True
    # The text of a call that Ollama could not match to an offered tool, and so leaves out of the reply.
    dropped_call: str = ""


@dataclass
class Refusal:
    status: int
    body: str
    content_type: str = "application/json"
    headers: dict = field(default_factory=dict)


@dataclass
class Fault:
    """An error reply, by its name in the vendor's `errors`."""

    name: str
    retry_after: str | None = "0"


def calling(tool, **arguments):
    return Reply(calls=[(tool, arguments)])


class ModelServer(LoopbackServer):
    def __init__(self):
        # What to answer with. A function gets the request, as a Seen, and returns that.
        self.script = []
        self.vendors = {provider: vendor() for provider, vendor in VENDORS.items()}
        self.supports_tools = self.can_see = True
        self.percent_on_gpu = 100
        self.parameters = 135_000_000
        # Where Ollama says that it passes the model's requests on to.
        self.remote_host = ""
        # Accepted requests, as sent and as a Seen; why others were rejected; the provider and headers of all.
        self.requests, self.seen, self.rejections, self.headers = [], [], [], []
        self.request_at = self.text_at = 0

    def address_for(self, provider):
        return self.address + self.vendors[provider].path

    def flags(self, provider="compatible"):
        model = self.vendors[provider].typed_model
        return ["--provider", provider, "--model", model, "--base-url", self.address_for(provider)]

    def last_report(self):
        return json.loads(self.seen[-1].results[-1])

    def handle(self, exchange):
        def respond(content, status=200, headers=None):
            exchange.respond(status, json.dumps(content).encode(), headers=headers)

        arrived_at, path = time.time(), "/" + exchange.path.removeprefix("http://").partition("/")[2].partition("?")[0]
        provider = next((name for name, v in self.vendors.items() if v.path and path.startswith(v.path)), "ollama")
        vendor, body = self.vendors[provider], json.loads(exchange.body or "{}")
        self.headers.append((provider, {name.lower(): value for name, value in exchange.headers.items()}))
        if path == "/api/v0/models":
            own_listing = getattr(self.vendors["compatible"], "own_listing", None)
            return respond(own_listing()) if own_listing else respond({}, 404)
        if path.endswith(("/models", "/api/tags")):
            return respond(vendor.listing([vendor.model]))
        if path == "/api/version":
            return respond({"version": "0.24.0"})
        if path == "/api/ps":
            return respond({"models": [{"name": vendor.model, "size": 100, "size_vram": self.percent_on_gpu}]})
        if vendor.model_of(path, body) != vendor.model:
            return respond(vendor.error_body(404, "", f"model '{vendor.model_of(path, body)}' not found"), 404)
        if path == "/api/show":
            abilities = {"completion": True, "tools": self.supports_tools, "vision": self.can_see, "thinking": True}
            capabilities = [name for name, has_it in abilities.items() if has_it]
            facts = {"llama.context_length": WINDOW, "general.parameter_count": self.parameters}
            return respond({"capabilities": capabilities, "model_info": facts, "remote_host": self.remote_host})
        if provider == "ollama" and vendor.load(body):
            return respond({"done": True, "done_reason": "load"})
        try:
            reply = self.accept(vendor, body)
        except Rejection as rejection:
            self.rejections.append(str(rejection))
            return respond(
                vendor.error_body(rejection.status, "invalid_request_error", str(rejection)), rejection.status
            )
        self.request_at = arrived_at
        if isinstance(reply, Refusal):
            return exchange.respond(reply.status, reply.body.encode(), reply.content_type, reply.headers)
        if isinstance(reply, Fault):
            status, content = vendor.error(reply.name, vendor.key_of(self.headers[-1][1]))
            has_wait = reply.name in ("rate limit", "overload") and reply.retry_after
            return respond(content, status, {"retry-after": reply.retry_after} if has_wait else {})
        return self.stream(exchange, vendor, reply, body)

    def accept(self, vendor, body):
        seen = vendor.read(body)
        if seen.tools and not self.supports_tools:
            raise Rejection(f"{vendor.model} does not support tools")
        if seen.pictures and not self.can_see:
            raise Rejection(f"{vendor.model} does not support image input")
        self.requests.append(body)
        self.seen.append(seen)
        reply = self.script.pop(0) if self.script else Refusal(400, '{"error": "the script has ended"}')
        return reply(seen) if callable(reply) else reply

    def stream(self, exchange, vendor, reply, body):
        self.text_at = 0
        exchange.begin(200, vendor.content_type)
        for line in vendor.lines(reply, body):
            self.text_at = self.text_at or (reply.text in line and time.time())
            exchange.wfile.write(line.encode())
            time.sleep(reply.seconds_per_piece)
        if reply.ending == "error":
            exchange.wfile.write(vendor.error_line().encode())
        while reply.ending == "hang" and not self.closing.is_set():
            if select.select([exchange.connection], [], [], 0.02)[0]:
                raise ConnectionError
