"""Sign in with ChatGPT, as developers.openai.com/siwc/token-sharing-open-source describes it for open-source apps.

Whatever changes the tokens runs in a thread, which Stop and Cancel cannot interrupt between the server and the disk.
"""

import asyncio
import secrets
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial

import httpx2
from authlib.common.errors import AuthlibBaseError
from authlib.integrations.httpx_client import OAuth2Client
from authlib.oidc.core import CodeIDToken
from joserfc import jwt
from joserfc.errors import JoseError
from joserfc.jwk import KeySet

from ...core.errors import AxiomError
from ...core.network import is_loopback
from ...core.report import Json
from ...storage.chatgpt_account import USAGE_PAGE, Account, save_account
from .. import faults
from ..diagnosis import diagnosing
from ..endpoint import Endpoint
from ..http import BadResponse, with_users_network
from .browser import PATH, Callback, listening
from .token_store import Tokens, locked_account, read_tokens, write_tokens

_NEW_CLIENT = "dynamic_agent_client"
_PLAN_SCOPE = "chatgpt.tokens.use.direct"
_SCOPES = f"openid profile email offline_access resource.invoke {_PLAN_SCOPE}"
_AUTHORIZE, _TOKEN, _REVOKE = "/api/accounts/authorize", "/api/accounts/oauth/token", "/api/accounts/oauth/revoke"
_SIGNING_KEYS = "/.well-known/jwks.json"
_DEAD_GRANT = (
    "invalid_client",
    "invalid_grant",
    "invalid_refresh_token",
    "token_expired",
    "refresh_token_expired",
    "refresh_token_invalidated",
    "refresh_token_reused",
)
_UNREADABLE = "ChatGPT's sign-in gave an answer that Axiom cannot use; try again later."
_ANSWER_SECONDS = 20
_USUAL_LIFETIME_SECONDS = 3600
_RENEW_BEFORE_SECONDS = 120
_CLOCK_ERROR_SECONDS = 300
_REVOCATION_WAITS = (0, 1, 2)


class _DeadGrant(AxiomError):
    """The server will never accept this code or refresh token. Its text is the server's code for why."""

    def what_remains(self, account: Account) -> Account:
        return account.unregistered() if str(self) == "invalid_client" else replace(account, tokens="")


async def sign_in(endpoint: Endpoint, port: int, show_link: Callable[[str], None], *, is_another_account: bool) -> str:
    account = await asyncio.to_thread(_account_with_host_id)
    if is_another_account:
        account = account.unregistered()
    nonce = secrets.token_urlsafe(32)
    async with listening(endpoint.name, port) as callback:
        with _client(endpoint, account.client_id or _NEW_CLIENT) as client:
            link, _ = client.create_authorization_url(
                account.issuer + _AUTHORIZE,
                callback.state,
                callback.verifier,
                redirect_uri=_redirect(callback),
                scope=_SCOPES,
                resource=endpoint.address,
                nonce=nonce,
                ext_agent_host_id=account.host_id,
                agent_name_hint=None if account.client_id else "Axiom",
                login_hint=account.email or None,
                prompt="consent" if account.needs_consent else None,
            )
        show_link(link)
        answer = await callback.answer()
        issued = answer.get("client_id", account.client_id)
        if issued in ("", _NEW_CLIENT) or account.client_id not in ("", issued):
            raise AxiomError("ChatGPT did not register Axiom for this account; sign in again.")
        account = replace(account, client_id=issued)
        account = await asyncio.to_thread(_redeem, endpoint, account, callback, answer["code"], nonce)
    return f"Signed in as {account.email or 'your account'}. Requests now count against your ChatGPT plan."


def _account_with_host_id() -> Account:
    with locked_account() as account:
        if not account.host_id:
            save_account(account := replace(account, host_id=uuid.uuid4().urn))
        return account


def _redirect(callback: Callback) -> str:
    return f"http://127.0.0.1:{callback.port}{PATH}"


def _redeem(endpoint: Endpoint, account: Account, callback: Callback, code: str, nonce: str) -> Account:
    """A sign-in that fails leaves a working one as it is."""
    with locked_account() as earlier:
        earlier_tokens = read_tokens(earlier)  # None also for a working sign-in whose keychain is out of reach.
        if not earlier.tokens:  # The next attempt then uses this client, and does not register one more.
            save_account(replace(account, tokens=""))
        try:
            with _client(endpoint, account.client_id) as client:
                proof: Json = {"code": code, "code_verifier": callback.verifier, "redirect_uri": _redirect(callback)}
                granted = client.fetch_token(account.issuer + _TOKEN, resource=endpoint.address, **proof)
        except _DeadGrant as dead:  # This is all that the server is reported to say to a free account.
            if not earlier.tokens:
                save_account(dead.what_remains(account))
            raise AxiomError(
                "ChatGPT did not complete the sign-in; check that your plan is Plus or Pro, and sign in again."
            ) from None
        tokens = _tokens_in(granted)
        try:
            account = _verified(endpoint, account, granted, nonce)
            if _PLAN_SCOPE not in str(granted.get("scope", _SCOPES)).split():
                if not earlier.tokens:
                    save_account(replace(account, needs_consent=True, tokens=""))
                raise AxiomError("Axiom was not allowed to use your ChatGPT plan; sign in again, and allow that.")
            if callback.is_closed:
                raise AxiomError("The sign-in was cancelled.")
            write_tokens(replace(account, needs_consent=False), tokens)
        except AxiomError:
            if not (earlier.tokens and earlier.client_id == account.client_id):  # That could end the working one too.
                _revoke(endpoint, account, tokens)
            raise
    if earlier_tokens and earlier.client_id != account.client_id:
        _revoke(endpoint, earlier, earlier_tokens)
    return account


def _verified(endpoint: Endpoint, account: Account, granted: Json, nonce: str) -> Account:
    """The account with the identity in the ID token, which must be signed, and meant for this very attempt."""
    with _client(endpoint, account.client_id) as client:
        signing_keys = client.request("GET", account.issuer + _SIGNING_KEYS, withhold_token=True).json()
    try:
        token = jwt.decode(granted["id_token"], KeySet.import_key_set(signing_keys), algorithms=["RS256"])
        expected: Json = {"iss": {"essential": True, "value": account.issuer}}
        claims = CodeIDToken(token.claims, token.header, expected, {"client_id": account.client_id, "nonce": nonce})
        claims.validate(leeway=_CLOCK_ERROR_SECONDS)
    except (JoseError, ValueError, LookupError, TypeError):
        raise AxiomError(
            "The proof of who signed in is not valid, so it was not used; check your clock, and sign in again."
        ) from None
    if account.subject not in ("", claims["sub"]):
        raise AxiomError("That is not the account that signed in before; choose Use Another Account to change it.")
    return replace(account, subject=str(claims["sub"]), email=str(claims.get("email") or ""))


def _tokens_in(granted: Json) -> Tokens:
    match granted:
        case {"access_token": str(access), "refresh_token": str(refresh)}:
            return Tokens(access, refresh, granted.get("expires_at") or time.time() + _USUAL_LIFETIME_SECONDS)
    raise faults.ModelError(_UNREADABLE)


def access_token(endpoint: Endpoint, refused: str = "") -> str:
    """A token that is good for the next request. One that the server has `refused` is renewed, however young."""
    with locked_account() as account:
        if not (tokens := read_tokens(account)):
            if account.tokens:  # They are kept, since a Blender that reaches the keychain can still use them.
                raise faults.ModelError(
                    "The key to your ChatGPT sign-in is not in a keychain that Axiom can reach here; "
                    "sign out, and sign in again."
                )
            raise faults.SignedOut("You are not signed in to ChatGPT")
        if tokens.access == refused or tokens.expires_at - time.time() < _RENEW_BEFORE_SECONDS:
            try:
                with _client(endpoint, account.client_id) as client:
                    granted = client.refresh_token(account.issuer + _TOKEN, tokens.refresh, resource=endpoint.address)
            except _DeadGrant as dead:
                save_account(dead.what_remains(account))
                raise faults.SignedOut("Your ChatGPT sign-in has expired or was revoked") from None
            write_tokens(account, tokens := _tokens_in(granted))
        return tokens.access


def sign_out(endpoint: Endpoint, *, may_connect: bool) -> str:
    with locked_account() as account:
        if not account.tokens:
            return "You are not signed in to ChatGPT."
        tokens = read_tokens(account)
        save_account(replace(account, tokens=""))  # First, since the server may take a minute to fail.
        is_revoked = tokens and may_connect and _revoke(endpoint, account, tokens)
    if is_revoked:
        return "Signed out of ChatGPT."
    return f"Signed out on this computer, but ChatGPT did not confirm it; disconnect Axiom at {USAGE_PAGE}."


def _revoke(endpoint: Endpoint, account: Account, tokens: Tokens) -> bool:
    for wait in _REVOCATION_WAITS:
        time.sleep(wait)
        with suppress(AxiomError), _client(endpoint, account.client_id) as client:
            client.revoke_token(account.issuer + _REVOKE, tokens.refresh, "refresh_token")
            return True
    return False


@contextmanager
def _client(endpoint: Endpoint, client_id: str) -> Iterator[OAuth2Client]:
    hooks = {"response": [_check_response]}
    make = partial(OAuth2Client, client_id, code_challenge_method="S256", timeout=_ANSWER_SECONDS, event_hooks=hooks)
    try:
        with (
            diagnosing(replace(endpoint, silence_seconds=_ANSWER_SECONDS)),
            with_users_network(make, httpx2, uses_proxy=not is_loopback(endpoint.address)) as client,
        ):
            yield client
    except (AuthlibBaseError, ValueError, faults.UnknownModel, faults.Rejected, faults.SignedOut):
        raise faults.ModelError(_UNREADABLE) from None


def _check_response(response: httpx2.Response) -> None:
    """OpenAI gives an error's code either as OAuth does, or nested as its API does."""
    response.read()
    if response.is_client_error and (codes := [code for code in _DEAD_GRANT if f'"{code}"' in response.text]):
        raise _DeadGrant(codes[0])
    if not response.is_success or response.headers.get("content-type", "").startswith("text/html"):
        raise BadResponse(response.status_code, response.text, response.headers.get("retry-after"))
