"""OpenRouter's sign-in, which ends in an ordinary key. It is OAuth's PKCE under other names."""

import asyncio
from collections.abc import Callable
from urllib.parse import urlencode, urljoin

from authlib.oauth2.rfc7636 import create_s256_code_challenge

from ...core.errors import AxiomError
from .. import keys
from ..diagnosis import diagnosing
from ..endpoint import Endpoint
from ..http import LISTING_SECONDS, client_for
from .browser import PATH, listening


async def sign_in(endpoint: Endpoint, port: int, show_link: Callable[[str], None]) -> str:
    async with listening(endpoint.vendor.label, port) as callback:
        query = {
            "callback_url": f"http://localhost:{callback.port}{PATH}",
            "code_challenge": create_s256_code_challenge(callback.verifier),
            "code_challenge_method": "S256",
            "state": callback.state,
            "key_label": "Axiom",
        }
        show_link(urljoin(endpoint.address, f"/auth?{urlencode(query)}"))
        proof = {"code": (await callback.answer())["code"], "code_verifier": callback.verifier}
        with diagnosing(endpoint):
            response = await client_for(endpoint.address).post(
                f"{endpoint.address}/auth/keys", json=proof | {"code_challenge_method": "S256"}, timeout=LISTING_SECONDS
            )
        try:
            secret = response.json()["key"].strip()
        except (ValueError, LookupError, TypeError, AttributeError):
            secret = ""
        if not secret:
            raise AxiomError(f"{endpoint.name} issued no key (HTTP {response.status_code}); sign in again.")
        await asyncio.to_thread(keys.save_key, endpoint.vendor.name, secret)
    return f"Signed in to OpenRouter.{await _overriding_key(endpoint)}"


async def sign_out(endpoint: Endpoint) -> str:
    """Only the account's owner can revoke a key."""
    await asyncio.to_thread(keys.save_key, endpoint.vendor.name, "")
    return (
        "Axiom has no saved OpenRouter key now. An app cannot revoke one, so delete it at "
        f"https://openrouter.ai/settings/keys.{await _overriding_key(endpoint)}"
    )


async def _overriding_key(endpoint: Endpoint) -> str:
    source = (await asyncio.to_thread(keys.find_key, endpoint.vendor.name)).source
    return f" The key in {source} is still the one that is used." if source in endpoint.vendor.key_variables else ""
