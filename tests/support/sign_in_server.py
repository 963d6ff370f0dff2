"""OpenAI's and OpenRouter's sign-in on loopback, with the rules that their docs state, in front of a scripted model."""

import base64
import hashlib
import json
import re
import secrets
import sys
import threading
import time
from urllib.parse import parse_qsl, urlencode, urlsplit

import jwt
from cryptography.hazmat.primitives.asymmetric import rsa

from .model_server import ModelServer
from .vendors.base import Rejection, require
from .vendors.responses import Responses

# Every token and key that the server issues begins with this.
PLANTED = "planted-secret-"
EMAIL = "artist@example.com"
MODELS = ["scripted", "scripted-mini"]
PLAN_SCOPE = "chatgpt.tokens.use.direct"
SCOPES = {"openid", "profile", "email", "offline_access", "resource.invoke", PLAN_SCOPE}
_REFUSED_FIELDS = {
    "max_output_tokens",
    "temperature",
    "top_p",
    "metadata",
    "user",
    "truncation",
    "previous_response_id",
}
_SIGNING_KEY, OTHER_KEY = (rsa.generate_private_key(65537, 2048) for _ in range(2))


class Plan(Responses):
    path = "/v1"
    errors = Responses.errors | {
        "used up": (429, "subscription_sharing_usage_limit_exceeded", "Usage limit reached."),
        "not eligible": (403, "subscription_sharing_user_not_eligible", "Not eligible."),
        "region": (403, "forbidden", "This region is not served, {key}."),
    }

    def listing(self, names):
        facts = {"context_window": 272_000, "input_modalities": ["text", "image"]}
        listed = [{"slug": name, "visibility": "list", **facts} for name in MODELS]
        return {"models": [{"slug": "internal", "visibility": "hide"}, *listed]}

    def error_line(self):
        return super().error_line().replace("server_error", self.errors["used up"][1])

    def read(self, body):
        require(body.get("stream") is True and not _REFUSED_FIELDS & set(body), "An unsupported capability.")
        require(all(item.get("role") != "system" for item in body["input"]), "System items are refused.")
        groups = body.get("tools", [])
        require(all(group["type"] == "namespace" for group in groups), "Functions must be in a namespace.")
        calls = [item for item in body["input"] if item.get("type") == "function_call"]
        require(all(call.get("namespace") for call in calls), "A call lacks its namespace.")
        return super().read(body | {"tools": [tool for group in groups for tool in group["tools"]]})

    def call_fields(self, body):
        return {"namespace": body["tools"][0]["name"]}


def browser_in(folder):
    """The variables for a browser that goes wherever it is sent, and keeps the last page in `folder`/page."""
    program = folder / "browser"
    program.write_text(
        f"#!{sys.executable}\nimport sys, urllib.request\n"
        f"page = urllib.request.urlopen(sys.argv[1]).read()\nopen({str(folder / 'page')!r}, 'wb').write(page)\n"
    )
    program.chmod(0o755)
    return {"BROWSER": str(program)}


def files_with_a_token(folder):
    """The files under `folder`, but for installed packages and caches, that hold a token as plain text."""
    files = (path for path in folder.rglob("*") if not {"extensions", "cache"} & set(path.parts) and path.is_file())
    return [path.name for path in files if PLANTED.encode() in path.read_bytes()]


class SignInServer(ModelServer):
    def __init__(self):
        super().__init__()
        self.vendors["compatible"] = Plan()
        # What the user does in the browser: "agrees", "declines", "withholds the plan", or "waits".
        self.user, self.subject = "agrees", "user-1"
        # Changes to the browser's answer and to the ID token's claims.
        self.answer_changes, self.claim_changes, self.signing_key = {}, {}, _SIGNING_KEY
        self.is_eligible, self.lifetime, self.seconds_to_renew = True, 3600, 0
        # The paths that answer with a 503.
        self.failing = set()
        self.authorizations, self.clients, self.renewals, self.replays = [], set(), 0, 0
        # Each live token's client, and the refresh tokens that were used.
        self.access_tokens, self.refresh_tokens, self._spent = {}, {}, {}
        self._codes, self._lock = {}, threading.Lock()

    def revoke(self, client=None):
        for tokens in (self.access_tokens, self.refresh_tokens):
            for token in [token for token, owner in tokens.items() if client in (None, owner)]:
                del tokens[token]

    def handle(self, exchange):
        path, query = urlsplit(exchange.path).path, dict(parse_qsl(urlsplit(exchange.path).query))
        routes = {
            "/api/accounts/authorize": lambda: self._authorize(query),
            "/api/accounts/oauth/token": lambda: self._token(dict(parse_qsl(exchange.body.decode()))),
            "/api/accounts/oauth/revoke": lambda: self._revocation(dict(parse_qsl(exchange.body.decode()))),
            "/.well-known/jwks.json": self._signing_keys,
            "/auth": lambda: self._authorize_key(query),
            self.vendors["openrouter"].path + "/auth/keys": lambda: self._key(json.loads(exchange.body)),
        }
        token = exchange.headers.get("authorization", "").removeprefix("Bearer ")
        if path in self.failing:
            return exchange.respond(503, b'{"detail": "Unavailable"}')
        if path not in routes:
            if token not in self.access_tokens:
                return exchange.respond(401, json.dumps({"detail": f"{token} is not accepted"}).encode())
            return super().handle(exchange)
        try:
            with self._lock:
                answer = routes[path]()
        except Rejection as rejection:
            self.rejections.append(str(rejection))
            return exchange.respond(400, json.dumps({"error": str(rejection)}).encode())
        if isinstance(answer, str):
            return exchange.respond(302, b"", headers={"location": answer})
        return exchange.respond(200, json.dumps(answer).encode())

    def _authorize(self, query):
        is_new = query["client_id"] == "dynamic_agent_client"
        require(is_new or query["client_id"] in self.clients, "invalid_client")
        require(("agent_name_hint" in query) == is_new, "The name goes with a registration, and only then.")
        require(re.fullmatch(r"urn:uuid:[0-9a-f-]{36}", query["ext_agent_host_id"]), "The host id is malformed.")
        require(re.fullmatch(r"http://127\.0\.0\.1:\d+/auth/callback", query["redirect_uri"]), "A wrong redirect.")
        require(set(query["scope"].split()) == SCOPES and query["resource"] == f"{self.address}/v1", "invalid_scope")
        require(query["response_type"] == "code" and query["nonce"], "invalid_request")
        client = f"oaiapp_{secrets.token_hex(8)}" if is_new else query["client_id"]
        self.clients.add(client)
        return self._redirect(
            query["redirect_uri"], query | {"issued": client}, {"client_id": client} if is_new else {}
        )

    def _authorize_key(self, query):
        require(re.match(r"http://localhost:\d+/", query["callback_url"]), "A wrong callback.")
        return query["callback_url"] if self.user == "declines" else self._redirect(query["callback_url"], query, {})

    def _redirect(self, address, query, more):
        require(query["code_challenge_method"] == "S256" and query["state"], "PKCE and a state are required.")
        self.authorizations.append(query)
        self._codes[code := secrets.token_hex(8)] = query
        if self.user == "waits":
            return {}
        answer = {"error": "access_denied"} if self.user == "declines" else {"code": code, **more}
        return f"{address}?{urlencode({'state': query['state'], **answer, **self.answer_changes})}"

    def _redeemed(self, form):
        asked = self._codes.pop(form["code"], None)
        digest = base64.urlsafe_b64encode(hashlib.sha256(form["code_verifier"].encode()).digest()).rstrip(b"=")
        require(asked and digest.decode() == asked["code_challenge"] and self.is_eligible, "invalid_grant")
        return asked

    def _key(self, form):
        self._redeemed(form)
        self.access_tokens[key := PLANTED + secrets.token_hex(16)] = "openrouter"
        return {"key": key}

    def _token(self, form):
        client = form["client_id"]
        require(client in self.clients and "client_secret" not in form, "invalid_client")
        require(form["resource"] == f"{self.address}/v1" and "scope" not in form, "invalid_request")
        if form["grant_type"] == "refresh_token":
            return self._renewed(client, form["refresh_token"])
        asked = self._redeemed(form)
        require((client, form["redirect_uri"]) == (asked["issued"], asked["redirect_uri"]), "invalid_grant")
        now = int(time.time())
        claims = {"iss": self.address, "aud": [client], "sub": self.subject, "email": EMAIL, "nonce": asked["nonce"]}
        claims |= {"iat": now, "exp": now + 3600, **self.claim_changes}
        return self._issued(client) | {"id_token": jwt.encode(claims, self.signing_key, "RS256", {"kid": "one"})}

    def _renewed(self, client, token):
        if token in self._spent:
            self.replays += 1
            self.revoke(self._spent[token])
            raise Rejection("refresh_token_reused")
        require(self.refresh_tokens.get(token) == client, "invalid_grant")
        self._spent[token] = self.refresh_tokens.pop(token)
        self.renewals += 1
        time.sleep(self.seconds_to_renew)
        return self._issued(client) | {"expires_in": 3600}

    def _issued(self, client):
        # Longer than Windows's keychain takes.
        access, refresh = (PLANTED + secrets.token_urlsafe(size) for size in (1800, 100))
        self.access_tokens[access] = self.refresh_tokens[refresh] = client
        scopes = SCOPES - {PLAN_SCOPE} if self.user == "withholds the plan" else SCOPES
        tokens = {"access_token": access, "refresh_token": refresh, "token_type": "Bearer"}
        return tokens | {"expires_in": self.lifetime, "scope": " ".join(scopes)}

    def _revocation(self, form):
        require(form["token_type_hint"] == "refresh_token" and form["client_id"] in self.clients, "invalid_request")
        if self.refresh_tokens.get(form["token"]) == form["client_id"]:
            self.revoke(form["client_id"])
        return {}

    def _signing_keys(self):
        key = jwt.algorithms.RSAAlgorithm.to_jwk(_SIGNING_KEY.public_key(), as_dict=True)
        return {"keys": [key | {"kid": "one", "alg": "RS256"}]}
